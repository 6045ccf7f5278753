#include "explain/explain.h"

// An overview leaves out causes with less than a hundredth of the time.
enum { ROWS_SHOWN = 8, LEAST_PART = 100 };

static const struct sxt_column cause_columns[] = {
    {"keys", SXT_COLUMN_KEYS, 0},
    {"latency", SXT_COLUMN_DURATION, 0},
    {"rank", SXT_COLUMN_ID, 0},
    {"host", SXT_COLUMN_TEXT, SXT_COLUMN_HOST},
    {"tid", SXT_COLUMN_ID, SXT_COLUMN_THREAD},
    {"comm", SXT_COLUMN_TEXT, 0},
    {"state", SXT_COLUMN_TEXT, 0},
    {"detail", SXT_COLUMN_TEXT, SXT_COLUMN_LONG},
    {"time", SXT_COLUMN_DURATION, 0},
    {"typical", SXT_COLUMN_DURATION, 0},
    {"slow", SXT_COLUMN_BOOL, 0},
    {"start", SXT_COLUMN_TIME, SXT_COLUMN_DETAIL},
    {"end", SXT_COLUMN_TIME, SXT_COLUMN_DETAIL},
    {"to_host", SXT_COLUMN_TEXT, SXT_COLUMN_HOST | SXT_COLUMN_DETAIL},
    {"to_tid", SXT_COLUMN_ID, SXT_COLUMN_THREAD | SXT_COLUMN_DETAIL},
    {"to_comm", SXT_COLUMN_TEXT, SXT_COLUMN_DETAIL},
    {"words", SXT_COLUMN_TEXT, SXT_COLUMN_DETAIL},
    {"open", SXT_COLUMN_BOOL, SXT_COLUMN_OPTIONAL},
    {0},
};

// Both have these columns, and then a time.
#define CAUSE_COLUMNS                                                                                        \
    {"host", SXT_COLUMN_TEXT, SXT_COLUMN_HOST | SXT_COLUMN_OPTIONAL},                                        \
        {"comm", SXT_COLUMN_TEXT, SXT_COLUMN_OPTIONAL}, {"state", SXT_COLUMN_TEXT, SXT_COLUMN_OPTIONAL},     \
    {                                                                                                        \
        "detail", SXT_COLUMN_TEXT, SXT_COLUMN_OPTIONAL                                                       \
    }

static const struct sxt_column tail_columns[] = {CAUSE_COLUMNS,
                                                 {"ranked_first", SXT_COLUMN_COUNT, SXT_COLUMN_SPARE},
                                                 {"excess", SXT_COLUMN_DURATION, SXT_COLUMN_BAR},
                                                 {0}};
static const struct sxt_column typical_columns[] = {
    CAUSE_COLUMNS, {"typical", SXT_COLUMN_DURATION, SXT_COLUMN_BAR}, {0}};

const struct sxt_table sxt_causes_table = {
    .name = "causes", .title = "The causes of each of the slowest pairs", .columns = cause_columns};
const struct sxt_table sxt_tail_table = {
    .name = "tail", .title = "What makes the tail", .columns = tail_columns};
const struct sxt_table sxt_typical_table = {
    .name = "typical", .title = "Where the time usually goes", .columns = typical_columns};

const char *sxt_case_reason(enum sxt_case_kind kind)
{
    static const char *const excuses[] = {
        [SXT_CASE_SPANS] = "there is no kernel trace",
        [SXT_CASE_DOUBTFUL] = "the pair spans lost events",
        [SXT_CASE_MOSTLY_UNKNOWN] = "most of the path is unknown",
        [SXT_CASE_NO_THREAD] = "the second event has no known thread",
        [SXT_CASE_TOO_LONG] = "the path is too long to follow",
        [SXT_CASE_CLOCKS] = "its path passes between hosts whose clocks contradict their packets",
        [SXT_CASE_UNTIED] = "its two events are on hosts whose clocks are not tied together",
        [SXT_CASE_HANDED_ON] = "the trace does not show which thread was to end it",
    };
    return excuses[kind];
}

static struct sxt_error *report_share(const struct sxt_why *why, const struct sxt_case *pair, size_t index,
                                      const struct sxt_share *share)
{
    const struct sxt_segment *segment = &share->longest;
    SXT_AUTO(sxt_text) struct sxt_text detail = {0};
    sxt_text_detail(&detail, &why->scene, segment);
    SXT_TRY(sxt_text_error(&detail));
    SXT_AUTO(sxt_text) struct sxt_text words = {0};
    if (pair->kind != SXT_CASE_SPANS && segment->host != SXT_NONE)
        sxt_text_clause(&words, &why->scene, segment);
    SXT_TRY(sxt_text_error(&words));
    struct sxt_value cells[SXT_COUNT(cause_columns) + 2 * (size_t)SXT_MAX_KEYS], *cell = cells;
    for (size_t i = 0; i < why->latency.label_count; i++)
        *cell++ = pair->labels[i];
    *cell++ = sxt_int(pair->latency);
    *cell++ = sxt_uint(index + 1);
    sxt_thread_cells(&why->scene, segment->host, segment->thread, cell);
    if (share->span_tid != SXT_NO_TID)
        cell[1] = sxt_int(share->span_tid);
    cell += 3;
    *cell++ = sxt_string(sxt_path_state_name(segment->state));
    *cell++ = segment->host == SXT_NONE ? sxt_string(sxt_case_reason(pair->kind)) : sxt_text_or_null(&detail);
    *cell++ = sxt_int(share->time);
    *cell++ = sxt_time_cell(share->typical);
    *cell++ = sxt_bool(sxt_case_is_slow(why, pair));
    *cell++ = sxt_int(pair->from.time);
    *cell++ = sxt_int(pair->to.time);
    sxt_thread_cells(&why->scene, pair->to.host, pair->thread, cell);
    if (!pair->thread && pair->to.tid != SXT_NO_TID)
        cell[1] = sxt_int(pair->to.tid);
    cell[3] = sxt_text_or_null(&words);
    cell[4] = sxt_bool(pair->open);
    return sxt_report_row(why->scene.query->report, cells);
}

struct sxt_error *sxt_why_report_causes(const struct sxt_why *why)
{
    struct sxt_report *report = why->scene.query->report;
    SXT_TRY(sxt_report_begin(report, &sxt_causes_table, why->latency.labels, why->latency.label_count));
    for (size_t i = 0; i < why->listed; i++) {
        const struct sxt_case *pair = &why->cases.items[i];
        for (size_t j = 0; j < pair->shares.count; j++)
            SXT_TRY(report_share(why, pair, j, &pair->shares.items[j]));
        if (!pair->shares.count) {
            struct sxt_share nothing = {.time = pair->latency,
                                        .typical = SXT_NO_TIME,
                                        .longest = {.state = SXT_PATH_UNKNOWN, .host = SXT_NONE},
                                        .span_tid = SXT_NO_TID};
            SXT_TRY(report_share(why, pair, 0, &nothing));
        }
    }
    return sxt_report_end(report);
}

struct sum {
    uint32_t cause;
    uint64_t pairs;
    sxt_ns time;
};

static int compare_sums(const void *left, const void *right)
{
    const struct sum *a = left, *b = right;
    return a->time != b->time ? SXT_COMPARE(b->time, a->time) : SXT_COMPARE(a->cause, b->cause);
}

static struct sxt_error *report_sum(const struct sxt_why *why, const struct sxt_table *table,
                                    const struct sum *sum)
{
    const struct sxt_query *query = why->scene.query;
    const struct sxt_delay_cause *cause = &why->causes.items[sum->cause];
    SXT_AUTO(sxt_text) struct sxt_text name = {0};
    if (*cause->stem)
        sxt_text_printf(&name, "%s%s", cause->name ? cause->name : cause->stem, cause->name ? "" : "*");
    SXT_TRY(sxt_text_error(&name));
    // A person needs no column that names the only host, or that says "unknown" of every span.
    bool overview = sxt_report_is_overview(query->report);
    bool has_host = cause->host != SXT_NONE && !(overview && query->set->host_count == 1);
    struct sxt_value cells[] = {
        has_host ? sxt_string(query->set->hosts[cause->host].name) : sxt_null(),
        sxt_text_or_null(&name),
        overview && !why->scene.world ? sxt_null() : sxt_string(sxt_path_state_name(cause->state)),
        *cause->detail ? sxt_string(cause->detail) : sxt_null(),
        table == &sxt_tail_table ? sxt_uint(sum->pairs) : sxt_int(sum->time),
        sxt_int(sum->time),
    };
    return sxt_report_row(query->report, cells);
}

// `sums` has one for each cause.
static struct sxt_error *report_sums(const struct sxt_why *why, const struct sxt_table *table,
                                     struct sum *sums)
{
    struct sxt_report *report = why->scene.query->report;
    bool overview = sxt_report_is_overview(report);
    sxt_ns total = 0;
    for (size_t i = 0; i < why->causes.count; i++) {
        sums[i].cause = (uint32_t)i;
        total = sxt_ns_add(total, sums[i].time);
    }
    if (overview && !total)
        return NULL;
    sxt_sort(sums, why->causes.count, sizeof(*sums), compare_sums);
    SXT_TRY(sxt_report_begin(report, table, NULL, 0));
    for (size_t i = 0; i < why->causes.count && sums[i].time > 0; i++) {
        if (overview && i && (i == ROWS_SHOWN || sums[i].time < total / LEAST_PART))
            break;
        SXT_TRY(report_sum(why, table, &sums[i]));
    }
    return sxt_report_end(report);
}

struct sxt_error *sxt_why_report_tail(const struct sxt_why *why)
{
    SXT_AUTO_FREE struct sum *sums = calloc(why->causes.count + 1, sizeof(*sums));
    if (!sums)
        return sxt_no_memory();
    for (size_t i = 0; i < why->slowest_count; i++) {
        const struct sxt_case *pair = &why->cases.items[i];
        for (size_t j = 0; sxt_case_is_slow(why, pair) && j < pair->shares.count; j++) {
            const struct sxt_share *share = &pair->shares.items[j];
            struct sum *sum = &sums[share->cause];
            // Spans overlap, so only one of a pair's can count.
            if (sxt_share_excess(share) > 0 && (j == 0 || pair->kind != SXT_CASE_SPANS))
                sum->time = sxt_ns_add(sum->time, sxt_share_excess(share));
            sum->pairs += j == 0;
        }
    }
    return report_sums(why, &sxt_tail_table, sums);
}

// Groups have no typical time in common, so with --by this is empty.
struct sxt_error *sxt_why_report_typical(const struct sxt_why *why)
{
    SXT_AUTO_FREE struct sum *sums = calloc(why->causes.count + 1, sizeof(*sums));
    if (!sums)
        return sxt_no_memory();
    for (uint32_t i = 0; !why->latency.by.count && i < why->causes.count; i++) {
        sxt_ns on_path = sxt_why_typical(why, 0, SXT_CASE_PATH, i);
        sxt_ns in_span = sxt_why_typical(why, 0, SXT_CASE_SPANS, i);
        sums[i].time = on_path > 0 ? on_path : in_span > 0 ? in_span : 0;
    }
    return report_sums(why, &sxt_typical_table, sums);
}
