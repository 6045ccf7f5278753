#include "analysis/analysis.h"
#include "base/names.h"

// In the order of --help. NAME stands for sxt_NAME_analysis.
// clang-format off
#define ANALYSES(X) \
    X(why) \
    X(latency) \
    X(path) \
    X(info) \
    X(print) \
    X(stats) \
    X(threads) \
    X(cpus) \
    X(syscalls) \
    X(sched) \
    X(irqs) \
    X(io) \
    X(memory) \
    X(calls) \
    X(state) \
    X(sync) \
    X(convert) \
    X(rtems) \
    X(edges) \
    X(index)
// clang-format on

#define DECLARE(name) extern const struct sxt_analysis sxt_##name##_analysis;
#define LIST(name) &sxt_##name##_analysis,

ANALYSES(DECLARE)

const struct sxt_analysis *const sxt_analyses[] = {ANALYSES(LIST) NULL};

struct sxt_error *sxt_analysis_find(const char *name, const struct sxt_analysis **ret)
{
    struct sxt_suggestions near = {.typed = name};
    for (size_t i = 0; sxt_analyses[i]; i++) {
        if (strcmp(sxt_analyses[i]->name, name) == 0) {
            *ret = sxt_analyses[i];
            return NULL;
        }
        sxt_suggestions_offer(&near, sxt_analyses[i]->name);
    }
    return sxt_error_suggest(sxt_fail(SXT_E_USAGE, "there is no command '%s'", name), &near, "");
}
