// The sources of requests, in the order in which they are tried. Some pair of events can be guessed in almost
// any trace, so `pair` stays last.
#include "query/needs.h"
#include "request/source.h"

// clang-format off
#define EACH_SOURCE(X) \
    X(declared_message) \
    X(own_pair) \
    X(socket) \
    X(span) \
    X(activation) \
    X(process) \
    X(pair)
// clang-format on

#define DECLARE(name) extern const struct sxt_request_source sxt_##name##_source;
#define LIST(name) &sxt_##name##_source,
EACH_SOURCE(DECLARE)
static const struct sxt_request_source *const sources[] = {EACH_SOURCE(LIST)};

// A source is not asked if the options call for another kind of request.
static bool suits(const struct sxt_request_source *source, const struct sxt_service_options *options)
{
    const struct sxt_question *pairs = &options->pairs;
    if (options->only_pairs || pairs->from || pairs->to || pairs->key || pairs->pairing)
        return source == &sxt_pair_source;
    if (options->thread || options->process)
        return source->kind == (options->thread ? SXT_KIND_ACTIVATION : SXT_KIND_PROCESS);
    return source != &sxt_pair_source || !(options->service || options->all_services);
}

static struct sxt_error *find_none(const struct sxt_set *set, const char *name)
{
    if (name)
        return sxt_error_hint(sxt_fail(SXT_E_NOT_FOUND, "there is no service '%s'", name),
                              "'sextant requests' lists them");
    SXT_AUTO(sxt_text) struct sxt_text lack = {0};
    SXT_TRY(sxt_explain_missing(set, sxt_path_missing, &lack));
    if (lack.length)
        return sxt_fail(SXT_E_NOT_FOUND, "found no requests: no events are named like a pair, and %s",
                        sxt_text_string(&lack));
    return sxt_error_hint(sxt_fail(SXT_E_NOT_FOUND, "found no requests"), "give --thread or --process");
}

struct sxt_error *sxt_service_open_next(struct sxt_service *service, const struct sxt_query *query,
                                        struct sxt_service_options options, size_t *next)
{
    static const struct sxt_expr_list no_key;
    SXT_AUTO(sxt_error) struct sxt_error *refusal = NULL;
    bool has_requests = false;
    while (*next < SXT_COUNT(sources)) {
        const struct sxt_request_source *source = sources[(*next)++];
        if (!suits(source, &options))
            continue;
        sxt_service_deinit(service);
        *service = (struct sxt_service){.query = query, .options = options, .source = source, .key = &no_key};
        struct sxt_error *err = source->open(service);
        // A source that has come as far as naming its requests has some, and fails for another reason.
        if (!err || err->code != SXT_E_NOT_FOUND || (service->names.from && !options.all_services))
            return err;
        sxt_error_destroy(has_requests ? err : refusal);
        refusal = has_requests ? refusal : err;
        has_requests |= service->names.from != NULL;
    }
    bool by_service = !options.thread && !options.process && (options.service || options.all_services);
    return refusal && (has_requests || !by_service) ? SXT_TAKE(refusal)
                                                    : find_none(query->set, options.service);
}

struct sxt_error *sxt_service_open(struct sxt_service *service, const struct sxt_query *query,
                                   struct sxt_service_options options)
{
    return sxt_service_open_next(service, query, options, &(size_t){0});
}

struct sxt_error *sxt_requests_are_likely(const struct sxt_set *set, bool *ret)
{
    *ret = false;
    for (size_t i = 0; i < SXT_COUNT(sources) && !*ret; i++)
        SXT_TRY(sources[i]->is_likely ? sources[i]->is_likely(set, ret) : NULL);
    return NULL;
}
