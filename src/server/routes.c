#include "server/route.h"

// NAME stands for sxt_NAME_route.
// clang-format off
#define ROUTES(X) \
    X(status) \
    X(cancel) \
    X(run) \
    X(sql) \
    X(pairs) \
    X(rows) \
    X(slices) \
    X(arrows) \
    X(flames) \
    X(clocks) \
    X(density) \
    X(events) \
    X(matches)
// clang-format on

#define DECLARE(name) extern const struct sxt_http_route sxt_##name##_route;
#define LIST(name) &sxt_##name##_route,

ROUTES(DECLARE)

const struct sxt_http_route *const sxt_routes[] = {ROUTES(LIST) NULL};
