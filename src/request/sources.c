// The sources of requests, in the order in which they are tried.
#include "request/source.h"

#define EACH_SOURCE(X) X(pair)

#define DECLARE(name) extern const struct sxt_request_source sxt_##name##_source;
#define LIST(name) &sxt_##name##_source,
EACH_SOURCE(DECLARE)
static const struct sxt_request_source *const sources[] = {EACH_SOURCE(LIST)};

// If none has any, the first says why.
struct sxt_error *sxt_service_open(struct sxt_service *service, const struct sxt_query *query,
                                   struct sxt_service_options options)
{
    SXT_AUTO(sxt_error) struct sxt_error *first = NULL;
    for (size_t i = 0; i < SXT_COUNT(sources); i++) {
        sxt_service_deinit(service);
        *service = (struct sxt_service){.query = query, .options = options, .source = sources[i]};
        SXT_AUTO(sxt_error) struct sxt_error *err = sources[i]->open(service);
        if (!err || err->code != SXT_E_NOT_FOUND)
            return SXT_TAKE(err);
        first = first ? first : SXT_TAKE(err);
    }
    return SXT_TAKE(first);
}
