// Cursors, their events, and expressions over those.
#include "api/api.h"
#include "trace/cursor.h"
#include "trace/stretches.h"

struct sextant_expr {
    const struct sxt_set *set;
    struct sxt_expr *inner;
    struct sxt_expr_env env;
    struct sxt_value value;
};

struct sextant_cursor {
    const struct sxt_set *set;
    sextant_expr *filter;     // Or NULL.
    bool *classes;            // Those that it can hold for; or NULL.
    struct sxt_cursor *inner; // NULL until the first seek or read.
    struct sxt_batch rest;    // Read, and not yet given.
    sxt_ns earliest;          // Of the latest seek.
};

static const struct sxt_event *inner_event(const sextant_event *event)
{
    return (const struct sxt_event *)event;
}

int64_t sextant_event_time(const sextant_event *event)
{
    return sxt_event_recorded_time(inner_event(event));
}

const char *sextant_event_name(const sextant_event *event)
{
    return inner_event(event)->cls->name;
}

static struct sxt_error *create_expr(const struct sxt_set *set, const char *text, sextant_expr **ret)
{
    SXT_AUTO_FREE sextant_expr *expr = SXT_TRY_ALLOC(calloc(1, sizeof(*expr)));
    expr->set = set;
    SXT_TRY(sxt_expr_create(set, NULL, text, &expr->inner));
    *ret = SXT_TAKE(expr);
    return NULL;
}

sextant_error *sextant_expr_create(const sextant_traces *traces, const char *text, sextant_expr **ret)
{
    return sxt_public_error(create_expr(traces->set, text, ret));
}

void sextant_expr_free(sextant_expr *expr)
{
    if (!expr)
        return;
    sxt_expr_env_deinit(&expr->env);
    sxt_expr_destroy(expr->inner);
    free(expr);
}

const sextant_value *sextant_expr_eval(sextant_expr *expr, const sextant_event *event)
{
    const struct sxt_event_class *cls = inner_event(event)->cls;
    bool is_ours = cls->index < expr->set->class_count && expr->set->classes[cls->index] == cls;
    sxt_arena_reset(&expr->env.scratch);
    expr->value = is_ours ? sxt_expr_eval(expr->inner, inner_event(event), &expr->env) : sxt_null();
    return sxt_public_value(&expr->value);
}

static struct sxt_error *set_filter(sextant_cursor *cursor, const char *text)
{
    SXT_TRY(create_expr(cursor->set, text, &cursor->filter));
    return sxt_query_classes(&(struct sxt_query){.set = cursor->set, .filter = cursor->filter->inner},
                             &cursor->classes);
}

sextant_error *sextant_cursor_open(const sextant_traces *traces, const char *filter, sextant_cursor **ret)
{
    sextant_cursor *cursor = calloc(1, sizeof(*cursor));
    if (!cursor)
        return sxt_public_error(sxt_no_memory());
    cursor->set = traces->set;
    struct sxt_error *err = filter ? set_filter(cursor, filter) : NULL;
    if (err)
        sextant_cursor_close(cursor);
    else
        *ret = cursor;
    return sxt_public_error(err);
}

void sextant_cursor_close(sextant_cursor *cursor)
{
    if (!cursor)
        return;
    sxt_cursor_destroy(cursor->inner);
    sextant_expr_free(cursor->filter);
    free(cursor->classes);
    free(cursor);
}

static struct sxt_error *seek(sextant_cursor *cursor, sxt_ns time)
{
    sxt_ns begin = sxt_set_moves_events(cursor->set) ? SXT_NS_MIN : time;
    struct sxt_selection selection = {.span = {begin, SXT_NS_MAX}, .classes = cursor->classes};
    struct sxt_cursor *moved;
    SXT_TRY(sxt_cursor_create(cursor->set, &selection, &moved));
    sxt_cursor_destroy(cursor->inner);
    cursor->inner = moved;
    cursor->earliest = time;
    cursor->rest.count = 0;
    return NULL;
}

sextant_error *sextant_cursor_seek(sextant_cursor *cursor, int64_t time)
{
    return sxt_public_error(seek(cursor, time));
}

static struct sxt_error *refill(sextant_cursor *cursor)
{
    if (!cursor->inner)
        SXT_TRY(seek(cursor, SXT_NS_MIN));
    // Evaluating $tid cannot fail, so this is where a failure to work it out comes to light.
    SXT_TRY(sxt_thread_lookup_failure(cursor->set));
    struct sxt_batch batch;
    SXT_TRY(sxt_cursor_read(cursor->inner, &batch));
    cursor->rest = batch;
    return NULL;
}

sextant_error *sextant_cursor_next(sextant_cursor *cursor, const sextant_event **ret)
{
    const struct sxt_event *event;
    do {
        struct sxt_error *err = cursor->rest.count ? NULL : refill(cursor);
        if (err)
            return sxt_public_error(err);
        if (!cursor->rest.count) {
            *ret = NULL;
            return NULL;
        }
        cursor->rest.count--;
        event = *cursor->rest.events++;
    } while (sxt_event_recorded_time(event) < cursor->earliest ||
             (cursor->filter && !sxt_filter_passes(cursor->filter->inner, event, &cursor->filter->env)));
    *ret = (const sextant_event *)event;
    return NULL;
}
