// The sources of requests, in the order in which they are tried. Pairs are guessed in almost any trace, so
// they stay last.
#include "request/source.h"

#define EACH_SOURCE(X) X(pair)

#define DECLARE(name) extern const struct sxt_request_source sxt_##name##_source;
#define LIST(name) &sxt_##name##_source,
EACH_SOURCE(DECLARE)
static const struct sxt_request_source *const sources[] = {EACH_SOURCE(LIST)};

static struct sxt_error *check_options(const struct sxt_service *service)
{
    const char *refused = service->options.by && !service->source->can_group       ? "--by"
                          : service->query->filter && !service->source->can_filter ? "--filter"
                                                                                   : NULL;
    return refused ? sxt_fail(SXT_E_USAGE, "%s does not apply to these requests", refused) : NULL;
}

// If none has any, the last says why.
struct sxt_error *sxt_service_open(struct sxt_service *service, const struct sxt_query *query,
                                   struct sxt_service_options options)
{
    static const struct sxt_expr_list no_key;
    struct sxt_error *err = NULL;
    for (size_t i = 0; i < SXT_COUNT(sources); i++) {
        sxt_error_destroy(err);
        sxt_service_deinit(service);
        *service =
            (struct sxt_service){.query = query, .options = options, .source = sources[i], .key = &no_key};
        err = sources[i]->open(service);
        if (!err || err->code != SXT_E_NOT_FOUND)
            break;
    }
    return err ? err : check_options(service);
}
