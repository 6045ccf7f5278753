#include "present/memory_tables.h"

#include "aggregate/top.h"
#include "base/sorter.h"

// clang-format off
#define PROCESS_COLUMNS \
    {"host", SXT_COLUMN_TEXT, SXT_COLUMN_HOST | SXT_COLUMN_SPARE}, \
    {"pid", SXT_COLUMN_ID, SXT_COLUMN_OPTIONAL}, \
    {"tid", SXT_COLUMN_ID, SXT_COLUMN_THREAD | SXT_COLUMN_OPTIONAL}, \
    {"name", SXT_COLUMN_TEXT, SXT_COLUMN_OPTIONAL}
#define AMOUNT_COLUMNS(unit) \
    {"peak", unit, SXT_COLUMN_BAR}, \
    {"peak_time", SXT_COLUMN_TIME, SXT_COLUMN_SPARE}, \
    {"held", unit, 0}, \
    {"allocated", unit, 0}, \
    {"uncertain", unit, SXT_COLUMN_OPTIONAL | SXT_COLUMN_NULL_IS_ZERO}, \
    {"unmatched_frees", SXT_COLUMN_COUNT, SXT_COLUMN_SPARE}
#define TIMELINE_COLUMNS(unit) \
    (const struct sxt_column[]){ \
        PROCESS_COLUMNS, {"start", SXT_COLUMN_TIME, 0}, {"peak", unit, SXT_COLUMN_BAR}, {"held", unit, 0}, {0}}
// clang-format on

static const struct sxt_column memory_heaps_columns[] = {
    PROCESS_COLUMNS,
    AMOUNT_COLUMNS(SXT_COLUMN_BYTES),
    {"allocations", SXT_COLUMN_COUNT, 0},
    {"frees", SXT_COLUMN_COUNT, SXT_COLUMN_DETAIL},
    {"missing_frees", SXT_COLUMN_COUNT, SXT_COLUMN_DETAIL},
    {0},
};
const struct sxt_table sxt_memory_heaps_table = {
    .name = "heaps", .title = "Heap use, by process", .columns = memory_heaps_columns};

static const struct sxt_column memory_unfreed_columns[] = {
    PROCESS_COLUMNS,
    {"bytes", SXT_COLUMN_BYTES, SXT_COLUMN_BAR},
    {"blocks", SXT_COLUMN_COUNT, 0},
    {"first", SXT_COLUMN_TIME, SXT_COLUMN_SPARE},
    {"function", SXT_COLUMN_TEXT, SXT_COLUMN_OPTIONAL},
    {"source", SXT_COLUMN_TEXT, SXT_COLUMN_OPTIONAL | SXT_COLUMN_LONG},
    {"binary", SXT_COLUMN_TEXT, SXT_COLUMN_DETAIL},
    {"address", SXT_COLUMN_TEXT, SXT_COLUMN_DETAIL},
    {"stack", SXT_COLUMN_TEXT, SXT_COLUMN_OPTIONAL | SXT_COLUMN_LONG},
    {0},
};
const struct sxt_table sxt_memory_unfreed_table = {
    .name = "unfreed", .title = "Allocated and never freed", .columns = memory_unfreed_columns};

const struct sxt_table sxt_memory_timeline_table = {
    .name = "timeline", .title = "Heap use over time", .columns = TIMELINE_COLUMNS(SXT_COLUMN_BYTES)};

const struct sxt_table sxt_memory_pages_table = {
    .name = "pages",
    .title = "Kernel pages, by the process that allocated them",
    .columns = (const struct sxt_column[]){PROCESS_COLUMNS, AMOUNT_COLUMNS(SXT_COLUMN_COUNT), {0}},
};

const struct sxt_table sxt_memory_page_timeline_table = {.name = "page_timeline",
                                                         .title = "Kernel pages over time",
                                                         .columns = TIMELINE_COLUMNS(SXT_COLUMN_COUNT),
                                                         .on_request = true};

#define PROCESS_CELLS(answer, account)                                                                       \
    sxt_string((answer)->query->set->hosts[(account)->host].name), sxt_id_or_null((account)->pid),           \
        sxt_id_or_null((account)->tid), sxt_string(*(account)->name ? (account)->name : NULL)

static uint64_t row_limit(const struct sxt_usage_answer *answer)
{
    return sxt_report_room(answer->query->report, answer->top);
}

static struct sxt_error *tell_of_more(const struct sxt_usage_answer *answer, const struct sxt_table *table,
                                      size_t count)
{
    return count > row_limit(answer)
               ? sxt_report_prose(answer->query->report, "--table %s lists all %zu.", table->name, count)
               : NULL;
}

struct ranked_account {
    uint64_t peak, number;
};

static int compare_peaks(struct sxt_str left, struct sxt_str right)
{
    const struct ranked_account *a = sxt_record_head(left), *b = sxt_record_head(right);
    return a->peak != b->peak ? SXT_COMPARE(b->peak, a->peak) : SXT_COMPARE(a->number, b->number);
}

// Those that did anything, the highest peak first.
static struct sxt_error *rank_accounts(const struct sxt_usage *usage, struct sxt_sorter *order)
{
    order->compare = compare_peaks;
    for (size_t i = 0; i < usage->accounts.count; i++) {
        const struct sxt_account *account = sxt_account_at(usage, i);
        struct ranked_account ranked = {account->peak, i};
        if (account->peak || account->allocated || account->allocations || account->unmatched_frees)
            SXT_TRY(sxt_sorter_add(order, &ranked, sizeof(ranked), sxt_str("")));
    }
    return NULL;
}

static struct sxt_error *next_account(const struct sxt_usage *usage, struct sxt_sorter *order,
                                      const struct sxt_account **ret)
{
    struct sxt_str record;
    SXT_TRY(sxt_sorter_next(order, &record));
    *ret = sxt_account_at(usage, ((const struct ranked_account *)sxt_record_head(record))->number);
    return NULL;
}

struct sxt_error *sxt_report_memory_accounts(const struct sxt_usage_answer *answer,
                                             const struct sxt_table *table)
{
    struct sxt_report *report = answer->query->report;
    SXT_AUTO(sxt_sorter) struct sxt_sorter order = {0};
    if (sxt_report_wants(report, table))
        SXT_TRY(rank_accounts(answer->usage, &order));
    SXT_TRY(sxt_report_begin(report, table, NULL, 0));
    uint64_t given = sxt_report_rows_to_give(report, table, answer->top);
    for (size_t i = 0; i < order.count && i < given; i++) {
        const struct sxt_account *account;
        SXT_TRY(next_account(answer->usage, &order, &account));
        const struct sxt_value cells[] = {
            PROCESS_CELLS(answer, account),
            sxt_uint(account->peak),
            sxt_time_cell(account->peak_time),
            sxt_uint(account->held),
            sxt_uint(account->allocated),
            account->uncertain ? sxt_uint(account->uncertain) : sxt_null(),
            sxt_uint(account->unmatched_frees),
            sxt_uint(account->allocations),
            sxt_uint(account->frees),
            sxt_uint(account->missing_frees),
        };
        SXT_TRY(sxt_report_row(report, cells));
    }
    SXT_TRY(sxt_report_end(report));
    return tell_of_more(answer, table, order.count);
}

struct sxt_error *sxt_report_memory_timeline(const struct sxt_usage_answer *answer,
                                             const struct sxt_table *table)
{
    const struct sxt_usage *usage = answer->usage;
    struct sxt_report *report = answer->query->report;
    SXT_AUTO(sxt_sorter) struct sxt_sorter order = {0};
    SXT_TRY(rank_accounts(usage, &order));
    uint64_t limit = sxt_report_is_overview(report) ? 1 : answer->top;
    SXT_TRY(sxt_report_begin(report, table, NULL, 0));
    for (size_t i = 0; i < order.count && i < limit; i++) {
        const struct sxt_account *account;
        SXT_TRY(next_account(usage, &order, &account));
        if (!account->peak)
            break;
        struct sxt_usage_step step = {.held = account->held_before};
        for (size_t s = 0; s < usage->step_count; s++) {
            sxt_ns start = sxt_usage_step_start(usage, s);
            step.peak = step.held;
            if (account->steps_end && sxt_step_at(usage, account, s)->changed)
                step = *sxt_step_at(usage, account, s);
            const struct sxt_value cells[] = {PROCESS_CELLS(answer, account), sxt_time_cell(start),
                                              sxt_uint(step.peak), sxt_uint(step.held)};
            if (start <= usage->span.end)
                SXT_TRY(sxt_report_row(report, cells));
        }
    }
    return sxt_report_end(report);
}

struct leak {
    struct sxt_block sum; // Its time is the first block's.
    uint64_t blocks;
    size_t depth; // Of the stack that they share; SIZE_MAX for all of it.
};

static struct sxt_error *offer_leak(const struct sxt_usage_answer *answer, struct sxt_allocators *allocators,
                                    const struct leak *leak, struct sxt_top *rows)
{
    struct sxt_rank rank = {(int64_t)leak->sum.size, leak->sum.time};
    if (!sxt_top_admits(rows, rank))
        return NULL;
    struct sxt_site site = {0};
    SXT_AUTO(sxt_text) struct sxt_text stack = {0};
    if (leak->sum.site != SXT_NONE)
        SXT_TRY(sxt_allocators_describe(allocators, leak->sum.site, leak->depth, &site, &stack));
    const struct sxt_value cells[] = {
        PROCESS_CELLS(answer, sxt_account_at(answer->usage, leak->sum.account)),
        sxt_uint(leak->sum.size),
        sxt_uint(leak->blocks),
        sxt_time_cell(leak->sum.time),
        sxt_string(site.name),
        sxt_string(site.source),
        sxt_string(site.binary),
        sxt_string(site.address),
        sxt_text_or_null(&stack),
    };
    return sxt_top_add(rows, rank, cells, SXT_COUNT(cells));
}

struct sxt_error *sxt_report_memory_unfreed(const struct sxt_usage_answer *answer,
                                            struct sxt_allocators *allocators)
{
    const struct sxt_usage *usage = answer->usage;
    SXT_AUTO_ARRAY(struct leak) leaks = {0};
    SXT_AUTO(sxt_map) struct sxt_map numbers = {0};
    bool siteless = false;
    for (size_t s = 0; s < usage->spaces.count; s++) {
        for (size_t i = 0; i < sxt_space_at(usage, s)->blocks.count; i++) {
            const struct sxt_block *block = &sxt_space_at(usage, s)->blocks.items[i];
            if (!sxt_block_is_unfreed(usage, block))
                continue;
            uint64_t key =
                block->account + (block->site == SXT_NONE ? 0 : allocators->list.items[block->site].way);
            uint32_t number = sxt_map_get(&numbers, key);
            siteless |= block->site == SXT_NONE;
            if (number == SXT_NONE) {
                SXT_TRY(sxt_map_put(&numbers, key, (uint32_t)leaks.count));
                SXT_TRY(SXT_PUSH(&leaks, (struct leak){*block, 1, SIZE_MAX}));
                continue;
            }
            struct leak *leak = &leaks.items[number];
            if (block->site != leak->sum.site)
                leak->depth = SXT_MIN(leak->depth,
                                      sxt_allocators_shared_depth(allocators, block->site, leak->sum.site));
            leak->blocks++;
            leak->sum.size += block->size;
            leak->sum.time = SXT_MIN(leak->sum.time, block->time);
        }
    }
    SXT_AUTO(sxt_top) struct sxt_top rows = {.limit = row_limit(answer)};
    for (size_t i = 0; i < leaks.count; i++)
        SXT_TRY(offer_leak(answer, allocators, &leaks.items[i], &rows));
    SXT_TRY(sxt_top_report_table(&rows, answer->query->report, &sxt_memory_unfreed_table));
    SXT_TRY(tell_of_more(answer, &sxt_memory_unfreed_table, leaks.count));
    return siteless ? sxt_report_prose(answer->query->report, "For call sites, record with: %s",
                                       sxt_record_with(answer->query->set->hosts, SXT_CAP_CALL_SITES))
                    : NULL;
}
