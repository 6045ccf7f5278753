// A caller's attributes are the children of the root, so their numbers are the inner ones less one.
#include <inttypes.h>

#include "api/api.h"
#include "history/writer.h"

struct opened_attribute {
    const char *name;
    sxt_ns latest; // When it was last set.
};

struct sextant_history {
    struct sxt_cache_entry file;
    struct sxt_history_writer *writer; // Until it is finished.
    struct sxt_history *reader;        // From then on.
    SXT_ARRAY(struct opened_attribute) attributes;
    struct sxt_span span;
    struct sxt_value value;
    struct sxt_arena names;
};

static struct sxt_error *start_writing(sextant_history *history)
{
    history->span = SXT_EMPTY_SPAN;
    // It is never committed, so it goes when it is closed.
    SXT_TRY(sxt_cache_create("history", (struct sxt_cache_key){0}, 0, &history->file));
    return sxt_history_writer_create(history->file.fd, history->file.path, &history->writer);
}

sextant_error *sextant_history_create(sextant_history **ret)
{
    sextant_history *history = calloc(1, sizeof(*history));
    struct sxt_error *err = history ? start_writing(history) : sxt_no_memory();
    if (err)
        sextant_history_free(history);
    else
        *ret = history;
    return sxt_public_error(err);
}

void sextant_history_free(sextant_history *history)
{
    if (!history)
        return;
    sxt_history_writer_destroy(history->writer);
    sxt_history_destroy(history->reader);
    sxt_cache_entry_deinit(&history->file);
    free(history->attributes.items);
    sxt_arena_deinit(&history->names);
    free(history);
}

// A writer that has failed has lost changes, so it must never be finished.
static struct sxt_error *check_writer(sextant_history *history)
{
    struct sxt_error *err = sxt_writer_error(history->writer);
    if (err)
        sxt_history_writer_destroy(SXT_TAKE(history->writer));
    return err;
}

static struct sxt_error *add_attribute(sextant_history *history, const char *name, sxt_attr *ret)
{
    struct opened_attribute attribute = {sxt_arena_string(&history->names, name), SXT_NS_MIN};
    SXT_TRY(attribute.name ? SXT_PUSH(&history->attributes, attribute) : sxt_no_memory());
    *ret = sxt_writer_attr(history->writer, SXT_ROOT_ATTR, sxt_str(name));
    return check_writer(history);
}

static struct sxt_error *find_attribute(sextant_history *history, const char *name, uint32_t *ret)
{
    sxt_attr attr = SXT_NONE;
    if (history->reader)
        attr = sxt_attr_child(history->reader, SXT_ROOT_ATTR, sxt_str(name));
    else if (history->writer)
        attr = sxt_writer_find(history->writer, SXT_ROOT_ATTR, sxt_str(name));
    if (attr == SXT_NONE && history->writer)
        SXT_TRY(add_attribute(history, name, &attr));
    if (attr == SXT_NONE)
        return sxt_fail(SXT_E_NOT_FOUND, "the history has no attribute '%s'", name);
    *ret = attr - 1;
    return NULL;
}

sextant_error *sextant_history_attribute(sextant_history *history, const char *name, uint32_t *ret)
{
    return sxt_public_error(find_attribute(history, name, ret));
}

const char *sextant_history_name(const sextant_history *history, uint32_t attribute)
{
    return attribute < history->attributes.count ? history->attributes.items[attribute].name : NULL;
}

static struct sxt_error *check_attribute(const sextant_history *history, uint32_t attribute)
{
    return attribute < history->attributes.count
               ? NULL
               : sxt_fail(SXT_E_NOT_FOUND, "the history has no attribute number %" PRIu32, attribute);
}

static struct sxt_error *set(sextant_history *history, uint32_t attribute, sxt_ns time,
                             struct sxt_value value)
{
    if (!history->writer)
        return sxt_fail(SXT_E_USAGE, "the history is finished or has failed, and cannot change");
    SXT_TRY(check_attribute(history, attribute));
    if (time == SXT_NS_MAX)
        return sxt_fail(SXT_E_USAGE, "nothing can change at INT64_MAX, where the last interval ends");
    struct opened_attribute *known = &history->attributes.items[attribute];
    if (time < known->latest)
        return sxt_fail(SXT_E_USAGE, "'%s' cannot change at %" PRId64 ", since it was set at %" PRId64,
                        known->name, time, known->latest);
    known->latest = time;
    history->span = sxt_span_union(history->span, (struct sxt_span){time, time});
    sxt_writer_set(history->writer, attribute + 1, time,
                   value.kind == SXT_NULL ? SXT_UNSET : sxt_writer_state(history->writer, value));
    return check_writer(history);
}

sextant_error *sextant_history_set(sextant_history *history, uint32_t attribute, int64_t time,
                                   const sextant_value *value)
{
    return sxt_public_error(set(history, attribute, time, sxt_inner_value(value)));
}

sextant_error *sextant_history_set_int(sextant_history *history, uint32_t attribute, int64_t time,
                                       int64_t value)
{
    return sxt_public_error(set(history, attribute, time, sxt_int(value)));
}

sextant_error *sextant_history_set_real(sextant_history *history, uint32_t attribute, int64_t time,
                                        double value)
{
    return sxt_public_error(set(history, attribute, time, sxt_float(value)));
}

sextant_error *sextant_history_set_text(sextant_history *history, uint32_t attribute, int64_t time,
                                        const char *value)
{
    return sxt_public_error(set(history, attribute, time, sxt_string(value)));
}

static struct sxt_error *finish(sextant_history *history)
{
    SXT_AUTO(sxt_history_writer) struct sxt_history_writer *writer = SXT_TAKE(history->writer);
    if (!writer)
        return sxt_fail(SXT_E_USAGE, "the history is finished already, or has failed");
    SXT_TRY(sxt_writer_finish(writer, history->span));
    return sxt_history_open(history->file.fd, history->file.path, &history->reader);
}

sextant_error *sextant_history_finish(sextant_history *history)
{
    return sxt_public_error(finish(history));
}

static struct sxt_error *look_up(const sextant_history *history, uint32_t attribute, sxt_ns time,
                                 struct sxt_interval *ret)
{
    if (!history->reader)
        return sxt_fail(SXT_E_USAGE, "a history must be finished before it is queried");
    SXT_TRY(check_attribute(history, attribute));
    return sxt_history_at(history->reader, attribute + 1, time, ret);
}

sextant_error *sextant_history_query(sextant_history *history, uint32_t attribute, int64_t time,
                                     int64_t *start, int64_t *end, const sextant_value **ret)
{
    struct sxt_interval interval;
    struct sxt_error *err = look_up(history, attribute, time, &interval);
    if (err)
        return sxt_public_error(err);
    if (start)
        *start = interval.start;
    if (end)
        *end = interval.end;
    history->value = sxt_history_value(history->reader, interval.state);
    *ret = sxt_public_value(&history->value);
    return NULL;
}
