// index: builds ahead of time what other commands would build when first asked.
#include <sys/stat.h>

#include "aggregate/top.h"
#include "analysis/analysis.h"
#include "base/parallel.h"
#include "index/clocks.h"
#include "index/graphs.h"
#include "query/state_answer.h"
#include "traffic/traffic.h"

static const struct sxt_option options[] = {SXT_MODEL_OPTION, {0}};

static const struct sxt_column index_columns[] = {
    {"host", SXT_COLUMN_TEXT, SXT_COLUMN_HOST | SXT_COLUMN_OPTIONAL},
    {"content", SXT_COLUMN_TEXT, 0},
    {"status", SXT_COLUMN_TEXT, 0},
    {"size", SXT_COLUMN_BYTES, 0},
    {"path", SXT_COLUMN_TEXT, SXT_COLUMN_LONG},
    {0},
};
static const struct sxt_table index_table = {
    .name = "index", .title = "Files in the cache", .columns = index_columns};

enum content { KERNEL_STATE, DECLARED_STATE, EXECUTION_GRAPH, PACKET_GRAPH };

// `host` is NULL for what is of the whole set. Each peer lists its own files, so a row has its place in the
// whole table as its rank.
static struct sxt_error *list_file(const struct sxt_query *query, struct sxt_top *rows,
                                   const struct sxt_host *host, enum content kind,
                                   const struct sxt_cached_file *cached)
{
    static const char *const contents[] = {"kernel state", "declared state", "execution graph",
                                           "packet graph"};
    const char *content = contents[kind];
    const struct sxt_cache_entry *entry = &cached->entry;
    if (entry->temporary)
        sxt_say(query->monitor, SXT_WARNING, "the %s of %s was not kept: %s", content,
                host ? host->name : "the traces",
                entry->final_path
                    ? "its trace is damaged, or the cache changed meanwhile"
                    : "the cache is full or cannot be written; set SEXTANT_CACHE to another folder");
    struct stat file;
    const char *status = cached->built ? "built" : "cached";
    struct sxt_value cells[] = {sxt_string(host ? host->name : NULL), sxt_string(content),
                                sxt_string(entry->temporary ? "not kept" : status),
                                fstat(entry->fd, &file) == 0 ? sxt_int(file.st_size) : sxt_null(),
                                sxt_string(entry->temporary ? NULL : entry->path)};
    struct sxt_rank rank = {-(int64_t)SXT_MAX(kind, DECLARED_STATE),
                            host ? 2 * (int64_t)host->index + kind : 0};
    return sxt_top_add(rows, rank, cells, SXT_COUNT(cells));
}

static void keep_own_histories(struct sxt_states *states)
{
    size_t kept = 0;
    for (size_t i = 0; i < states->histories.count; i++)
        if (sxt_host_is_ours(states->set, states->histories.items[i].host))
            states->histories.items[kept++] = states->histories.items[i];
    states->histories.count = kept;
}

struct index_work {
    const struct sxt_query *query;
    struct sxt_states *states;
    struct sxt_graphs **graphs; // NULL if they are not wanted.
};

enum { FIT_CLOCKS, REPLAY_HOSTS, PARTS };

// What is built from a host keeps that host's clock, so neither part waits for the other.
static struct sxt_error *do_part(void *context, unsigned worker, size_t part)
{
    (void)worker;
    const struct index_work *work = context;
    if (part == FIT_CLOCKS)
        return sxt_clocks_prepare(work->query->set, work->query->clock_options);
    struct sxt_replay_partner histories = sxt_states_partner(work->states);
    if (work->graphs)
        SXT_TRY(sxt_traffic_index(work->query->set, &histories, work->graphs));
    return sxt_states_open(work->states);
}

static struct sxt_error *run(struct sxt_query *query, const void *arguments)
{
    const struct sxt_state_args *args = arguments;
    const struct sxt_set *set = query->set;
    SXT_AUTO(sxt_states) struct sxt_states states = {0};
    SXT_AUTO(sxt_graphs) struct sxt_graphs *graphs = NULL;
    SXT_TRY(sxt_states_init(&states, set, args->models.items, args->models.count, SXT_STATES_ALL));
    if (!states.histories.count) {
        sxt_say(query->monitor, SXT_NOTE, "there is nothing to build: no model applies to this trace");
        return sxt_clocks_prepare(set, query->clock_options);
    }
    keep_own_histories(&states);
    struct index_work work = {query, &states, args->models.count ? NULL : &graphs};
    SXT_TRY(sxt_parallel_for(set->team ? 1 : set->jobs, PARTS, do_part, &work));

    SXT_AUTO(sxt_top) struct sxt_top rows = {.limit = UINT64_MAX, .by_cells = true};
    SXT_EACH(history, &states.histories)
        SXT_TRY(list_file(query, &rows, history->host, history->models ? DECLARED_STATE : KERNEL_STATE,
                          &history->file));
    for (size_t i = 0; graphs && i <= set->host_count; i++) {
        const struct sxt_graph_file *file = &sxt_graphs_files(graphs)[i];
        if (file->graph)
            SXT_TRY(list_file(query, &rows, file->host, file->host ? EXECUTION_GRAPH : PACKET_GRAPH,
                              &file->cached));
    }
    SXT_TRY(sxt_top_merge(&rows, set->team));
    return sxt_top_report_table(&rows, query->report, &index_table);
}

const struct sxt_analysis sxt_index_analysis = {
    .name = "index",
    .summary = "build the cache ahead of time",
    .description = "Builds each host's state histories and the graphs that critical paths follow, which "
                   "other commands would build when they first need "
                   "them, and says what it built. They go in $SEXTANT_CACHE, or else ~/.cache/sextant, and "
                   "always cover the whole trace.",
    .examples = "sextant index my-trace/\n"
                "sextant index --model semaphores.yaml my-trace/",
    .options = options,
    .args_size = sizeof(struct sxt_state_args),
    .tables = (const struct sxt_table *const[]){&index_table, NULL},
    .clocks = SXT_CLOCKS_PREPARED,
    .check_for_team = sxt_suits_any_team,
    .run = run,
};
