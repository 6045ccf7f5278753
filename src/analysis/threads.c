// threads: how each thread spent its time, or what it was doing at an instant.
#include "analysis/analysis.h"
#include "present/thread_tables.h"

static const struct sxt_option options[] = {SXT_AT_OPTION, SXT_MODEL_OPTION, {0}};

const struct sxt_analysis sxt_threads_analysis = {
    .name = "threads",
    .summary = "show how long each thread ran and waited, or what it was doing",
    .description =
        "Gives each thread's time on a CPU, waiting for one, and blocked, clipped to --begin and --end, and "
        "how often it left a CPU. A reused tid has a row for each life, and 0 is the idle thread. With --at, "
        "shows each thread's status at that instant. --filter chooses rows, by $host, $tid, $pid and $comm.",
    .examples = "sextant threads --begin +1s --end +2s my-trace/\n"
                "sextant threads --filter '$comm == \"db-*\"' my-trace/\n"
                "sextant threads --at +1.5s my-trace/",
    .options = options,
    .args_size = sizeof(struct sxt_state_args),
    .tables = (const struct sxt_table *const[]){&sxt_thread_totals_table, NULL},
    .tables_at = (const struct sxt_table *const[]){&sxt_thread_instant_table, NULL},
    .run = sxt_report_threads,
    .missing = sxt_schedule_missing,
};
