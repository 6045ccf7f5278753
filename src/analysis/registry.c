#include "analysis/analysis.h"
#include "base/names.h"

// Give ANY_DOOR only to one that makes tables, and writes no file unless an option names one: a browser or
// SQL may then run it.
enum reach { NOT_SERVED, ANY_DOOR };

// In the order of --help. NAME stands for sxt_NAME_analysis.
// clang-format off
#define ANALYSES(X) \
    X(why, ANY_DOOR) \
    X(requests, ANY_DOOR) \
    X(diff, NOT_SERVED) \
    X(latency, ANY_DOOR) \
    X(spans, ANY_DOOR) \
    X(path, ANY_DOOR) \
    X(info, ANY_DOOR) \
    X(print, NOT_SERVED) \
    X(stats, ANY_DOOR) \
    X(threads, ANY_DOOR) \
    X(cpus, ANY_DOOR) \
    X(syscalls, ANY_DOOR) \
    X(sched, ANY_DOOR) \
    X(irqs, ANY_DOOR) \
    X(io, ANY_DOOR) \
    X(memory, ANY_DOOR) \
    X(calls, ANY_DOOR) \
    X(state, ANY_DOOR) \
    X(sync, ANY_DOOR) \
    X(convert, NOT_SERVED) \
    X(baseline, NOT_SERVED) \
    X(rtems, NOT_SERVED) \
    X(edges, ANY_DOOR) \
    X(index, NOT_SERVED)
// clang-format on

#define DECLARE(name, reach) extern const struct sxt_analysis sxt_##name##_analysis;
#define LIST(name, reach) &sxt_##name##_analysis,
#define REACH(name, reach) reach,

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

bool sxt_analysis_only_reads(const struct sxt_analysis *analysis)
{
    static const enum reach reaches[] = {ANALYSES(REACH)};
    return SXT_ANY(i, SXT_COUNT(reaches), sxt_analyses[i] == analysis && reaches[i] == ANY_DOOR);
}
