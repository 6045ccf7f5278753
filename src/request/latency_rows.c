// The rows of the tables that list pairs and unmatched events.
#include "index/clocks.h"
#include "index/threads/lookup.h"
#include "request/pairs.h"

static const struct sxt_column pair_columns[] = {
    {"latency", SXT_COLUMN_DURATION, 0},
    {"start", SXT_COLUMN_TIME, 0},
    {"end", SXT_COLUMN_TIME, SXT_COLUMN_DETAIL},
    {"keys", SXT_COLUMN_KEYS, 0},
    {"from_host", SXT_COLUMN_TEXT, SXT_COLUMN_HOST | SXT_COLUMN_OPTIONAL},
    {"from_tid", SXT_COLUMN_ID, SXT_COLUMN_THREAD | SXT_COLUMN_OPTIONAL},
    {"to_host", SXT_COLUMN_TEXT, SXT_COLUMN_HOST | SXT_COLUMN_OPTIONAL},
    {"to_tid", SXT_COLUMN_ID, SXT_COLUMN_THREAD | SXT_COLUMN_OPTIONAL},
    {"error", SXT_COLUMN_DURATION, SXT_COLUMN_OPTIONAL},
    {"doubtful", SXT_COLUMN_BOOL, SXT_COLUMN_OPTIONAL},
    {0},
};

static const struct sxt_column unmatched_columns[] = {
    {"time", SXT_COLUMN_TIME, 0},
    {"event", SXT_COLUMN_TEXT, 0},
    {"keys", SXT_COLUMN_KEYS, 0},
    {"host", SXT_COLUMN_TEXT, SXT_COLUMN_HOST | SXT_COLUMN_OPTIONAL},
    {"tid", SXT_COLUMN_ID, SXT_COLUMN_THREAD | SXT_COLUMN_OPTIONAL},
    {"age", SXT_COLUMN_DURATION, SXT_COLUMN_OPTIONAL},
    {0},
};

const struct sxt_table sxt_worst_table = {.name = "worst", .title = "Slowest", .columns = pair_columns};
const struct sxt_table sxt_pairs_table = {
    .name = "pairs", .title = "Every pair", .columns = pair_columns, .on_request = true};
const struct sxt_table sxt_unmatched_table = {
    .name = "unmatched", .title = "Never matched", .columns = unmatched_columns};

enum { MAX_CELLS = SXT_COUNT(pair_columns) + 2 * SXT_MAX_KEYS, MAX_ENDS = 2 };

struct sxt_value *sxt_latency_labels(const struct sxt_latency *latency, const struct sxt_key *key,
                                     uint32_t group, struct sxt_value *cells)
{
    size_t key_count = latency->matcher.from.key.count;
    struct sxt_value name[SXT_MAX_KEYS];
    sxt_key_values(key, key_count, cells);
    sxt_distributions_name(&latency->groups, group, name);
    for (size_t i = key_count; i < latency->label_count; i++)
        cells[i] = name[latency->labelled_by[i - key_count]];
    return cells + latency->label_count;
}

// Writes two cells, and returns the place for the next. The second borrows `copy`.
static struct sxt_value *put_place(const struct sxt_latency *latency, const struct sxt_end *end,
                                   struct sxt_end *copy, struct sxt_value *cells)
{
    const struct sxt_set *set = latency->query->set;
    // A person needs no column that names the only host.
    bool obvious = set->host_count == 1 && sxt_report_format(latency->query->report) == SXT_FORMAT_TEXT;
    *cells++ = obvious ? sxt_null() : sxt_string(set->hosts[end->host].name);
    // Cells settle ties, so the copy has neither stray padding nor a tag, which each peer numbers for itself.
    memset(copy, 0, sizeof(*copy));
    memcpy(copy, end, offsetof(struct sxt_end, is_to) + sizeof(end->is_to));
    copy->tag = 0;
    *cells++ = sxt_bytes((const char *)copy, sizeof(*copy));
    return cells;
}

struct sxt_error *sxt_latency_thread_of(const struct sxt_latency *latency, const struct sxt_end *end,
                                        struct sxt_value *ret)
{
    const struct sxt_set *set = latency->query->set;
    struct sxt_event_ref event_ref = {set->classes[end->class_index], end->time, end->cpu,
                                      end->tid == SXT_NO_TID ? sxt_null() : sxt_int(end->tid)};
    return sxt_thread_lookup_tid(set, &event_ref, ret);
}

// Finds the cells of a row that hold an end, and returns how many there are.
static size_t find_ends(const struct sxt_latency *latency, const struct sxt_table *table,
                        struct sxt_value *cells, struct sxt_value **ret)
{
    size_t count = 0;
    for (const struct sxt_column *column = table->columns; column->name; column++) {
        if (column->type == SXT_COLUMN_ID)
            ret[count++] = cells;
        cells += column->type == SXT_COLUMN_KEYS ? latency->label_count : 1;
    }
    return count;
}

static struct sxt_error *ask_witness(const struct sxt_latency *latency, struct sxt_value *const *cells,
                                     size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct sxt_end end = sxt_end_in_cell(cells[i]);
        if (latency->query->set->team) // Its owner has done so already.
            *cells[i] = end.tid == SXT_NO_TID ? sxt_null() : sxt_int(end.tid);
        else
            SXT_TRY(sxt_latency_thread_of(latency, &end, cells[i]));
    }
    return NULL;
}

struct sxt_error *sxt_latency_find_threads(const struct sxt_latency *latency, const struct sxt_table *table,
                                           struct sxt_top *rows)
{
    SXT_AUTO_FREE struct sxt_value **cells =
        calloc(rows->heap.count + 1, MAX_ENDS * sizeof(struct sxt_value *));
    if (!cells)
        return sxt_no_memory();
    size_t count = 0;
    sxt_top_sort(rows);
    for (size_t i = 0; i < rows->heap.count; i++)
        count += find_ends(latency, table, rows->heap.items[i].cells, cells + count);
    return (latency->query->set->team ? sxt_latency_ask_owners : ask_witness)(latency, cells, count);
}

static struct sxt_error *stream_row(const struct sxt_latency *latency, struct sxt_value *cells)
{
    struct sxt_value *ends[MAX_ENDS];
    SXT_TRY(ask_witness(latency, ends, find_ends(latency, latency->streaming, cells, ends)));
    return sxt_report_row(latency->query->report, cells);
}

struct sxt_error *sxt_latency_list_pair(struct sxt_latency *latency, const struct sxt_pair *pair,
                                        uint32_t group, struct sxt_rank rank)
{
    struct sxt_value cells[MAX_CELLS], *cell = cells;
    struct sxt_end from, to;
    *cell++ = sxt_int(rank.score);
    *cell++ = sxt_time_cell(pair->from->time);
    *cell++ = sxt_time_cell(pair->to->time);
    cell = sxt_latency_labels(latency, pair->key, group, cell);
    cell = put_place(latency, pair->from, &from, cell);
    cell = put_place(latency, pair->to, &to, cell);
    sxt_ns error = sxt_clocks_error(latency->query->set, latency->query->solution, pair->from->host,
                                    pair->from->time, pair->to->host, pair->to->time);
    *cell++ = error == SXT_NO_BOUND ? sxt_null() : sxt_int(error);
    *cell++ = sxt_bool(pair->doubtful);
    return latency->streaming ? stream_row(latency, cells)
                              : sxt_top_add(&latency->worst, rank, cells, (size_t)(cell - cells));
}

struct sxt_error *sxt_latency_list_unmatched(struct sxt_latency *latency, const struct sxt_key *key,
                                             const struct sxt_end *end, struct sxt_wait wait,
                                             struct sxt_rank rank)
{
    struct sxt_value cells[MAX_CELLS], *cell = cells;
    struct sxt_end copy;
    *cell++ = sxt_time_cell(end->time);
    *cell++ = sxt_string(latency->query->set->classes[end->class_index]->name);
    cell = sxt_latency_labels(latency, key, end->tag, cell);
    cell = put_place(latency, end, &copy, cell);
    *cell++ = wait.kind == SXT_WAIT_OPEN ? sxt_int(wait.time) : sxt_null();
    return latency->streaming == &sxt_unmatched_table
               ? stream_row(latency, cells)
               : sxt_top_add(&latency->unmatched, rank, cells, (size_t)(cell - cells));
}
