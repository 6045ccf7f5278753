#include "index/schedule.h"

#include "base/digits.h"

#include <inttypes.h>
#include <stdio.h>

static int by_number(const void *left, const void *right)
{
    return sxt_value_compare(&((const struct sxt_numbered *)left)->number,
                             &((const struct sxt_numbered *)right)->number);
}

struct sxt_error *sxt_list_cpus(const struct sxt_history *history, struct sxt_numbered_list *out)
{
    SXT_EACH_FOLDER(attr, history, SXT_ATTR_CPUS) {
        struct sxt_value number = sxt_attr_number(history, attr);
        if (number.kind != SXT_NULL)
            SXT_TRY(SXT_PUSH(out, (struct sxt_numbered){number, attr}));
    }
    SXT_SORT(out, by_number);
    return NULL;
}

struct sxt_error *sxt_track_child(const struct sxt_history *history, sxt_attr parent, const char *name,
                                  struct sxt_track **ret)
{
    return sxt_track_create(history, sxt_attr_named(history, parent, name), ret);
}

static sxt_attr thread_attr(const struct sxt_history *history, struct sxt_value tid)
{
    if (tid.kind != SXT_INT && tid.kind != SXT_UINT)
        return SXT_NONE;
    char digits[24];
    snprintf(digits, sizeof(digits), tid.kind == SXT_INT ? "%" PRId64 : "%" PRIu64, tid.u);
    return sxt_attr_named(history, sxt_attr_named(history, SXT_ROOT_ATTR, SXT_ATTR_THREADS), digits);
}

struct sxt_error *sxt_thread_name(const struct sxt_host_history *history, struct sxt_value tid, sxt_ns time,
                                  struct sxt_value *ret)
{
    SXT_TRY(sxt_child_value(history, thread_attr(history->history, tid), SXT_ATTR_NAME, time, ret));
    if (ret->kind == SXT_NULL && (tid.kind == SXT_INT || tid.kind == SXT_UINT) && !tid.u)
        *ret = sxt_string("idle");
    return NULL;
}

struct sxt_error *sxt_child_value(const struct sxt_host_history *history, sxt_attr parent, const char *name,
                                  sxt_ns time, struct sxt_value *ret)
{
    struct sxt_interval interval;
    SXT_TRY(sxt_host_history_at(history, sxt_attr_named(history->history, parent, name), time, &interval));
    *ret = sxt_history_value(history->history, interval.state);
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
