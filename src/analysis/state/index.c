// index: builds ahead of time what other commands would build when first asked.
#include <sys/stat.h>

#include "analysis/state/answer.h"

static const struct sxt_option options[] = {SXT_MODEL_OPTION, {0}};

static const struct sxt_table index_table = {
    .name = "index",
    .title = "Files in the cache",
    .columns =
        (const struct sxt_column[]){
            {"host", SXT_COLUMN_TEXT, 0},
            {"content", SXT_COLUMN_TEXT, 0},
            {"status", SXT_COLUMN_TEXT, 0},
            {"size", SXT_COLUMN_BYTES, 0},
            {"path", SXT_COLUMN_TEXT, SXT_COLUMN_LONG},
            {0},
        },
};

static struct sxt_error *report_file(struct sxt_state_answer *answer, const struct sxt_host_history *history)
{
    const struct sxt_cache_entry *entry = &history->file.entry;
    const char *content = history->models ? "declared state" : "kernel state";
    if (entry->temporary)
        sxt_say(answer->query->monitor, SXT_WARNING, "the %s of %s was not kept: %s", content,
                history->host->name,
                entry->final_path
                    ? "its trace is damaged, or the cache changed meanwhile"
                    : "the cache is full or cannot be written; set SEXTANT_CACHE to another folder");
    struct stat file;
    const char *status = history->file.built ? "built" : "cached";
    struct sxt_value cells[] = {sxt_string(history->host->name), sxt_string(content),
                                sxt_string(entry->temporary ? "not kept" : status),
                                fstat(entry->fd, &file) == 0 ? sxt_int(file.st_size) : sxt_null(),
                                sxt_string(entry->temporary ? NULL : entry->path)};
    return sxt_state_answer_row(answer, cells);
}

static struct sxt_error *run(struct sxt_query *query, const void *arguments)
{
    struct sxt_state_args args = {.models = ((const struct sxt_state_args *)arguments)->models,
                                  .at = SXT_NO_TIME};
    SXT_AUTO(sxt_states) struct sxt_states states = {0};
    SXT_TRY(sxt_states_init(&states, query->set, args.models.items, args.models.count, SXT_STATES_ALL));
    if (!states.histories.count && !args.models.count) {
        sxt_say(query->monitor, SXT_NOTE, "there is nothing to build: no model applies to this trace");
        return NULL;
    }
    return sxt_state_answer_run(&(struct sxt_state_answer){
        .query = query, .args = &args, .table = &index_table, .rows = report_file});
}

const struct sxt_analysis sxt_index_analysis = {
    .name = "index",
    .summary = "build the cache ahead of time",
    .description =
        "Builds each host's state histories, which other commands would build when they first need "
        "them, and says what it built. They go in $SEXTANT_CACHE, or else ~/.cache/sextant, and "
        "always cover the whole trace.",
    .examples = "sextant index my-trace/\n"
                "sextant index --model semaphores.yaml my-trace/",
    .options = options,
    .args_size = sizeof(struct sxt_state_args),
    .tables = (const struct sxt_table *const[]){&index_table, NULL},
    .run = run,
};
