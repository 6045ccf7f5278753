// info: what a trace set holds, what it lacks, and what can be asked of it.
#include "present/info/info.h"
#include "analysis/analysis.h"
#include "query/count.h"

struct info_args {
    bool quick;
};

static const struct sxt_option options[] = {
    {"quick", SXT_OPTION_FLAG, offsetof(struct info_args, quick), NULL,
     "do not read the events: there are no counts, and damage inside packets goes unseen", NULL, 0},
    {0},
};

static struct sxt_error *run(struct sxt_query *query, const void *arguments)
{
    const struct info_args *args = arguments;
    SXT_AUTO_FREE uint64_t *counts = NULL;
    if (!args->quick)
        SXT_TRY(sxt_count_by_class(query, &counts));
    SXT_TRY(sxt_info_headline(query, counts));
    SXT_TRY(sxt_info_traces(query, counts));
    SXT_TRY(sxt_info_events(query, counts));
    SXT_TRY(sxt_info_losses(query));
    SXT_TRY(sxt_info_damage(query));
    SXT_AUTO_ARRAY(struct sxt_info_command) commands = {0};
    for (const struct sxt_analysis *const *at = sxt_analyses; *at; at++)
        SXT_TRY(SXT_PUSH(&commands, (struct sxt_info_command){(*at)->name, (*at)->missing,
                                                              (*at)->records || (*at)->compares}));
    return sxt_info_analyses(query, commands.items, commands.count);
}

const struct sxt_analysis sxt_info_analysis = {
    .name = "info",
    .summary = "show what traces hold, what they lost, and what can be asked of them",
    .description =
        "Lists the traces, their events with the fields of each, where the tracer lost events, and "
        "which analyses have what they need. Text shows the most frequent events; --table events "
        "lists all that are declared.",
    .examples = "sextant info my-trace/\n"
                "sextant info --table events --filter '$name == \"sched_*\"' my-trace/\n"
                "sextant info --quick --format json my-trace/",
    .options = options,
    .args_size = sizeof(struct info_args),
    .tables = (const struct sxt_table *const[]){&sxt_info_traces_table, &sxt_info_events_table,
                                                &sxt_info_losses_table, &sxt_info_analyses_table,
                                                &sxt_info_damage_table, NULL},
    .clocks = SXT_CLOCKS_AS_RECORDED,
    .run = run,
};
