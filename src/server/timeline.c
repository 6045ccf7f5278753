#include "server/timeline.h"

#include <errno.h>

#include "base/digits.h"
#include "history/schema.h"

enum { USUAL_PIXELS = 1000, MAX_PIXELS = 8192 };

struct sxt_error *sxt_call_viewport(const struct sxt_call *call, struct sxt_viewport *ret)
{
    struct sxt_span span;
    int64_t pixels = USUAL_PIXELS;
    SXT_TRY(sxt_call_span(call, &span));
    SXT_TRY(sxt_call_integer(call, "pixels", 1, MAX_PIXELS, &pixels));
    // The two extremes stand for "no time", and leave no room for a window.
    sxt_ns begin = SXT_MAX(SXT_NS_MIN + 1, SXT_MIN(span.begin, SXT_NS_MAX - 2));
    *ret = (struct sxt_viewport){begin, SXT_MAX(begin + 1, SXT_MIN(span.end, SXT_NS_MAX - 1)), (size_t)pixels,
                                 false};
    return NULL;
}

static bool has_number(enum sxt_row_kind kind)
{
    return kind != SXT_ROW_NETWORK && kind != SXT_ROW_CPU_USE;
}

static bool take_number(const char **text, int64_t *ret)
{
    const char *digits = *text + 1;
    if (**text != '/' || !strspn(digits, "-0123456789"))
        return false;
    char *end;
    errno = 0;
    *ret = strtoll(digits, &end, 10);
    *text = end;
    return !errno && end != digits;
}

static bool take_row(const struct sxt_set *set, const char **text, struct sxt_row *ret)
{
    int64_t host;
    *ret = (struct sxt_row){.kind = (enum sxt_row_kind)(unsigned char)**text};
    if (!strchr("tcidavenu", *(*text)++) || !take_number(text, &host) || (uint64_t)host >= set->host_count)
        return false;
    ret->host = (uint32_t)host;
    return (!has_number(ret->kind) || take_number(text, &ret->number)) && (!**text || *(*text)++ == ',');
}

static bool holds(const struct sxt_rows *rows, struct sxt_row row)
{
    for (const struct sxt_row *at = rows->items; at < rows->items + rows->count; at++)
        if (sxt_row_equal(*at, row))
            return true;
    return false;
}

struct sxt_error *sxt_call_rows(const struct sxt_call *call, struct sxt_rows *ret)
{
    ret->count = 0;
    for (const char *text = sxt_call_text(call, "rows"); text && *text;) {
        const char *id = text;
        struct sxt_row row;
        if (!take_row(call->set, &text, &row))
            return sxt_error_hint(sxt_fail(SXT_E_USAGE, "rows: '%.*s' is no row's id",
                                           (int)SXT_MIN(strcspn(id, ","), (size_t)SXT_ROW_ID_ROOM), id),
                                  "/api/rows lists them");
        if (holds(ret, row))
            continue;
        if (ret->count == SXT_MAX_ROWS)
            return sxt_fail(SXT_E_USAGE, "rows: ask for at most %d at a time", SXT_MAX_ROWS);
        ret->items[ret->count++] = row;
    }
    return NULL;
}

const char *sxt_row_id(struct sxt_row row, char room[SXT_ROW_ID_ROOM])
{
    char id[2 * SXT_DIGITS_ROOM] = {(char)row.kind, '/'}, *end = sxt_put_i64(id + 2, row.host);
    if (has_number(row.kind)) {
        *end++ = '/';
        end = sxt_put_i64(end, row.number);
    }
    *end = '\0';
    return memcpy(room, id, (size_t)(end - id) + 1);
}

const struct sxt_host_history *sxt_schedule_of(const struct sxt_call *call, uint32_t host)
{
    const struct sxt_host_history *found = NULL;
    for (size_t i = 0; i < call->states->histories.count; i++) {
        const struct sxt_host_history *at = &call->states->histories.items[i];
        if (at->host->index != host)
            continue;
        if (sxt_attr_named(at->history, SXT_ROOT_ATTR, SXT_ATTR_CPUS) != SXT_NONE)
            return at;
        found = found ? found : at;
    }
    return found;
}

const struct sxt_host_history *sxt_declared_of(const struct sxt_call *call, uint32_t host)
{
    for (size_t i = 0; i < call->states->histories.count; i++) {
        const struct sxt_host_history *at = &call->states->histories.items[i];
        if (at->host->index == host && at->models)
            return at;
    }
    return NULL;
}

sxt_attr sxt_numbered_child(const struct sxt_history *history, sxt_attr parent, int64_t number)
{
    char digits[SXT_DIGITS_ROOM];
    *sxt_put_i64(digits, number) = '\0';
    return sxt_attr_named(history, parent, digits);
}

sxt_attr sxt_numbered_attr(const struct sxt_history *history, const char *top, int64_t number)
{
    return sxt_numbered_child(history, sxt_attr_named(history, SXT_ROOT_ATTR, top), number);
}
