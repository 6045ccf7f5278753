#include "analysis/analysis.h"
#include "base/names.h"

extern const struct sxt_analysis sxt_info_analysis;
extern const struct sxt_analysis sxt_print_analysis;
extern const struct sxt_analysis sxt_stats_analysis;
extern const struct sxt_analysis sxt_latency_analysis;
extern const struct sxt_analysis sxt_state_analysis;
extern const struct sxt_analysis sxt_threads_analysis;
extern const struct sxt_analysis sxt_cpus_analysis;
extern const struct sxt_analysis sxt_index_analysis;
extern const struct sxt_analysis sxt_syscalls_analysis;
extern const struct sxt_analysis sxt_sched_analysis;
extern const struct sxt_analysis sxt_irqs_analysis;
extern const struct sxt_analysis sxt_io_analysis;
extern const struct sxt_analysis sxt_sync_analysis;
extern const struct sxt_analysis sxt_calls_analysis;
extern const struct sxt_analysis sxt_memory_analysis;

const struct sxt_analysis *const sxt_analyses[] = {
    // One a line.
    &sxt_info_analysis,  &sxt_print_analysis,   &sxt_stats_analysis, &sxt_latency_analysis,
    &sxt_state_analysis, &sxt_threads_analysis, &sxt_cpus_analysis,  &sxt_syscalls_analysis,
    &sxt_sched_analysis, &sxt_irqs_analysis,    &sxt_io_analysis,    &sxt_index_analysis,
    &sxt_calls_analysis, &sxt_memory_analysis,  &sxt_sync_analysis,  NULL,
};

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
