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

// They are named one by one, so that a new analysis is not served until someone has seen that it only reads.
bool sxt_analysis_only_reads(const struct sxt_analysis *analysis)
{
    static const char *const names[] = {"latency", "why",   "path",     "info", "stats", "threads",
                                        "cpus",    "sched", "syscalls", "irqs", "io",    "memory",
                                        "calls",   "state", "sync",     "edges"};
    for (size_t i = 0; i < SXT_COUNT(names); i++) {
        if (strcmp(analysis->name, names[i]) == 0)
            return true;
    }
    return false;
}
