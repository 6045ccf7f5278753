// What route.h offers to routes.
#include <errno.h>
#include <inttypes.h>

#include "server/dataset.h"

const char *sxt_call_text(const struct sxt_call *call, const char *name)
{
    for (size_t i = call->parameter_count; i-- > 0;) {
        if (strcmp(call->parameters[i].name, name) == 0)
            return call->parameters[i].value ? call->parameters[i].value : "";
    }
    return NULL;
}

struct sxt_error *sxt_call_integer(const struct sxt_call *call, const char *name, int64_t least, int64_t most,
                                   int64_t *value)
{
    const char *text = sxt_call_text(call, name);
    if (!text)
        return NULL;
    char *end;
    errno = 0;
    int64_t number = strtoll(text, &end, 10);
    if (errno || end == text || *end || number < least || number > most)
        return sxt_fail(SXT_E_USAGE, "%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%.40s'",
                        name, least, most, text);
    *value = number;
    return NULL;
}

struct sxt_error *sxt_call_time(const struct sxt_call *call, const char *name, sxt_ns *value)
{
    struct sxt_error *err = sxt_call_integer(call, name, SXT_NS_MIN + 1, SXT_NS_MAX - 1, value);
    return err ? sxt_error_hint(err, "a time is in nanoseconds, as status gives them") : NULL;
}

struct sxt_error *sxt_call_span(const struct sxt_call *call, struct sxt_span *ret)
{
    *ret = sxt_span_is_empty(call->timeline.span) ? (struct sxt_span){0, 0} : call->timeline.span;
    SXT_TRY(sxt_call_time(call, "begin", &ret->begin));
    SXT_TRY(sxt_call_time(call, "end", &ret->end));
    if (sxt_span_is_empty(*ret))
        return sxt_fail(SXT_E_USAGE, "begin is after end");
    // Routes may then subtract one from the other.
    if ((sxt_i128)ret->end - ret->begin >= SXT_NS_MAX)
        return sxt_fail(SXT_E_USAGE, "begin and end are more than 292 years apart");
    return NULL;
}

static const char *unless_empty(const struct sxt_call *call, const char *name)
{
    const char *text = sxt_call_text(call, name);
    return text && *text ? text : NULL;
}

struct sxt_question sxt_call_question(const struct sxt_call *call)
{
    return (struct sxt_question){.from = unless_empty(call, "from"),
                                 .to = unless_empty(call, "to"),
                                 .key = unless_empty(call, "key"),
                                 .to_key = unless_empty(call, "to-key")};
}

struct sxt_error *sxt_call_await_index(struct sxt_call *call)
{
    return call->dataset->settled ? NULL : sxt_fail(SXT_E_CANCELLED, "the traces are still being indexed");
}
