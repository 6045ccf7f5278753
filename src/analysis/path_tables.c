#include "analysis/path_tables.h"

#include "graph/path_totals.h"
#include "table/human.h"

enum { SEGMENTS_SHOWN = 15, TOTALS_SHOWN = 10 };

static const struct sxt_column path_columns[] = {
    {"start", SXT_COLUMN_TIME, 0},
    {"end", SXT_COLUMN_TIME, SXT_COLUMN_DETAIL},
    {"host", SXT_COLUMN_TEXT, SXT_COLUMN_HOST},
    {"tid", SXT_COLUMN_ID, SXT_COLUMN_THREAD | SXT_COLUMN_SPARE},
    {"comm", SXT_COLUMN_TEXT, 0},
    {"state", SXT_COLUMN_TEXT, 0},
    {"detail", SXT_COLUMN_TEXT, SXT_COLUMN_LONG | SXT_COLUMN_OPTIONAL},
    {"time", SXT_COLUMN_DURATION, 0},
    {0},
};

static const struct sxt_column summary_columns[] = {
    {"host", SXT_COLUMN_TEXT, SXT_COLUMN_HOST},
    {"tid", SXT_COLUMN_ID, SXT_COLUMN_THREAD},
    {"comm", SXT_COLUMN_TEXT, 0},
    {"state", SXT_COLUMN_TEXT, 0},
    {"time", SXT_COLUMN_DURATION, SXT_COLUMN_BAR},
    {0},
};

const struct sxt_table sxt_path_table = {.name = "path", .title = "Segments", .columns = path_columns};
const struct sxt_table sxt_path_summary_table = {
    .name = "summary", .title = "Where the time went", .columns = summary_columns};

static struct sxt_error *report_summary(struct sxt_report *report, const struct sxt_scene *scene,
                                        const struct sxt_path *path)
{
    SXT_AUTO(sxt_totals) struct sxt_totals totals = {0};
    SXT_TRY(sxt_path_add_up(path, true, &totals));
    uint64_t count = totals.ranked.count, room = sxt_report_room(report, TOTALS_SHOWN);
    SXT_TRY(sxt_report_begin(report, &sxt_path_summary_table, NULL, 0));
    for (size_t i = 0; i < count && i < room; i++) {
        struct sxt_str record;
        SXT_TRY(sxt_sorter_next(&totals.ranked, &record));
        const struct sxt_path_total *total = sxt_record_head(record);
        struct sxt_value cells[] = {[3] = sxt_string(sxt_path_state_name(total->state)),
                                    sxt_int(total->time)};
        sxt_thread_cells(scene, total->host, total->thread, cells);
        SXT_TRY(sxt_report_row(report, cells));
    }
    return sxt_report_end_cut(report, &sxt_path_summary_table, count, room);
}

// The length of the shortest segment that an overview shows, and how many of just that length it has room
// for.
static sxt_ns shortest_shown(const struct sxt_path *path, size_t *ties)
{
    sxt_ns longest[SEGMENTS_SHOWN] = {0};
    for (size_t i = 0; i < path->count; i++) {
        sxt_ns length = sxt_segment_length(sxt_path_at(path, i));
        size_t at = SEGMENTS_SHOWN - 1;
        if (length <= longest[at])
            continue;
        for (; at && longest[at - 1] < length; at--)
            longest[at] = longest[at - 1];
        longest[at] = length;
    }
    *ties = 0;
    for (size_t i = 0; i < SEGMENTS_SHOWN; i++)
        *ties += longest[i] == longest[SEGMENTS_SHOWN - 1];
    return longest[SEGMENTS_SHOWN - 1];
}

static struct sxt_error *report_segments(struct sxt_report *report, const struct sxt_scene *scene,
                                         const struct sxt_path *path)
{
    size_t ties = 0;
    sxt_ns shortest = sxt_report_is_overview(report) ? shortest_shown(path, &ties) : 0;
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    SXT_TRY(sxt_report_begin(report, &sxt_path_table, NULL, 0));
    for (size_t i = 0; i < path->count; i++) {
        const struct sxt_segment *segment = sxt_path_at(path, i);
        sxt_ns length = sxt_segment_length(segment);
        if (length < shortest || (length == shortest && !ties))
            continue;
        ties -= length == shortest;
        text.length = 0;
        sxt_text_detail(&text, scene, segment);
        SXT_TRY(sxt_text_error(&text));
        struct sxt_value cells[] = {
            sxt_int(segment->start),
            sxt_int(segment->end), [5] = sxt_string(sxt_path_state_name(segment->state)),
            sxt_text_or_null(&text), sxt_int(length)};
        sxt_thread_cells(scene, segment->host, segment->thread, cells + 2);
        SXT_TRY(sxt_report_row(report, cells));
    }
    SXT_TRY(sxt_report_end(report));
    if (path->count <= SEGMENTS_SHOWN)
        return NULL;
    text.length = 0;
    sxt_text_count(&text, path->count);
    return sxt_report_prose(report, "These are the %d longest of %s segments: --table path lists them all.",
                            SEGMENTS_SHOWN, sxt_text_string(&text));
}

struct sxt_error *sxt_path_report_tables(struct sxt_report *report, const struct sxt_scene *scene,
                                         const struct sxt_path *path)
{
    if (sxt_report_wants(report, &sxt_path_summary_table))
        SXT_TRY(report_summary(report, scene, path));
    return sxt_report_wants(report, &sxt_path_table) ? report_segments(report, scene, path) : NULL;
}
