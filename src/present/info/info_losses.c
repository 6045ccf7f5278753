// What a trace set lacks: the events that were lost, and the places that are damaged.
#include "present/info/info.h"
#include "table/human.h"

enum { OVERVIEW_ROWS = 5 };

static const struct sxt_column info_losses_columns[] = {
    {"begin", SXT_COLUMN_TIME, 0},
    {"end", SXT_COLUMN_TIME, 0},
    {"host", SXT_COLUMN_TEXT, SXT_COLUMN_HOST},
    {"cpu", SXT_COLUMN_ID, SXT_COLUMN_OPTIONAL},
    {"kind", SXT_COLUMN_TEXT, 0},
    {"count", SXT_COLUMN_COUNT, 0},
    {"file", SXT_COLUMN_TEXT, SXT_COLUMN_SPARE},
    {0},
};
const struct sxt_table sxt_info_losses_table = {
    .name = "losses", .title = "Losses", .columns = info_losses_columns};

static const struct sxt_column info_damage_columns[] = {
    {"file", SXT_COLUMN_TEXT, 0},
    {"offset", SXT_COLUMN_ID, 0},
    {"skipped", SXT_COLUMN_BYTES, 0},
    {"cause", SXT_COLUMN_TEXT, SXT_COLUMN_LONG},
    {0},
};
const struct sxt_table sxt_info_damage_table = {
    .name = "damage", .title = "Damaged places", .on_request = true, .columns = info_damage_columns};

struct gap {
    const struct sxt_stream *stream;
    struct sxt_loss loss; // On the set's clock.
};

typedef SXT_ARRAY(struct gap) gap_list;

static struct sxt_error *add_gap(gap_list *gaps, struct sxt_span within, const struct sxt_stream *stream,
                                 struct sxt_loss loss)
{
    loss.span = sxt_stream_span(stream, loss.span);
    if (sxt_span_is_empty(sxt_span_intersection(loss.span, within)))
        return NULL;
    return SXT_PUSH(gaps, (struct gap){stream, loss});
}

// Streams know what their packets declare. Damage inside a packet is only in the log.
static struct sxt_error *collect_gaps(const struct sxt_query *query, gap_list *gaps)
{
    const struct sxt_set *set = query->set;
    SXT_EACH_OF(stream, set->streams, set->stream_count) {
        for (size_t i = 0; i < stream->losses.count; i++)
            SXT_TRY(add_gap(gaps, query->span, stream, stream->losses.items[i]));
    }
    SXT_AUTO_FREE struct sxt_damage_list places = {0};
    SXT_TRY(sxt_damage_list(set->damage, &places));
    for (size_t i = 0; i < places.count; i++) {
        struct sxt_loss loss = {SXT_LOST_TO_DAMAGE, .span = places.items[i].span};
        if (places.items[i].stream)
            SXT_TRY(add_gap(gaps, query->span, places.items[i].stream, loss));
    }
    return NULL;
}

static int compare_gaps(const void *left, const void *right)
{
    const struct gap *a = left, *b = right;
    int order = SXT_COMPARE(a->loss.span.begin, b->loss.span.begin);
    order = order ? order : SXT_COMPARE(a->stream->index, b->stream->index);
    order = order ? order : SXT_COMPARE(a->loss.span.end, b->loss.span.end);
    return order ? order : SXT_COMPARE(a->loss.kind, b->loss.kind);
}

static struct sxt_error *report_gap(const struct sxt_query *query, const struct gap *gap)
{
    static const char *const kinds[] = {[SXT_LOST_EVENTS] = "events",
                                        [SXT_LOST_PACKETS] = "packets",
                                        [SXT_LOST_TO_DAMAGE] = "damage",
                                        [SXT_LOST_TIME] = "time"};
    const struct sxt_stream *stream = gap->stream;
    SXT_AUTO(sxt_text) struct sxt_text file = {0};
    if (stream->files.count)
        sxt_damage_show_path(query->set->damage, stream->files.items[0], &file);
    SXT_TRY(sxt_text_error(&file));
    struct sxt_value cells[] = {
        sxt_time_cell(gap->loss.span.begin),
        sxt_time_cell(gap->loss.span.end),
        sxt_string(stream->trace->host->name),
        stream->cpu == SXT_NO_CPU ? sxt_null() : sxt_int(stream->cpu),
        sxt_string(kinds[gap->loss.kind]),
        gap->loss.count ? sxt_uint(gap->loss.count) : sxt_null(),
        sxt_string(file.length ? sxt_text_string(&file) : NULL),
    };
    return sxt_report_row(query->report, cells);
}

struct sxt_error *sxt_info_losses(const struct sxt_query *query)
{
    if (!sxt_report_wants(query->report, &sxt_info_losses_table))
        return NULL;
    SXT_AUTO_FREE gap_list gaps = {0};
    SXT_TRY(collect_gaps(query, &gaps));
    SXT_SORT(&gaps, compare_gaps);
    size_t room = sxt_report_room(query->report, OVERVIEW_ROWS), shown = SXT_MIN(gaps.count, room);
    SXT_TRY(sxt_report_begin(query->report, &sxt_info_losses_table, NULL, 0));
    for (size_t i = 0; i < shown; i++)
        SXT_TRY(report_gap(query, &gaps.items[i]));
    SXT_TRY(sxt_report_end(query->report));
    if (shown == gaps.count)
        return NULL;
    SXT_AUTO(sxt_text) struct sxt_text more = {0};
    sxt_text_count(&more, gaps.count - shown);
    return sxt_report_prose(query->report, "Not shown: %s more. --table losses lists all.",
                            SXT_TRY_STRING(&more));
}

static struct sxt_error *report_place(struct sxt_report *report, const struct sxt_damage *damage)
{
    SXT_AUTO(sxt_text) struct sxt_text cause = {0};
    const struct sxt_error *place = damage->error;
    while (!place->file && place->cause)
        place = place->cause;
    for (const struct sxt_error *err = damage->error; err; err = err->cause)
        sxt_text_printf(&cause, "%s%s", cause.length ? ": " : "", err->message);
    SXT_TRY(sxt_text_error(&cause));
    struct sxt_value cells[] = {
        sxt_string(place->file),
        place->offset == SXT_NO_OFFSET ? sxt_null() : sxt_uint(place->offset),
        damage->skipped_bytes ? sxt_uint(damage->skipped_bytes) : sxt_null(),
        sxt_string(sxt_text_string(&cause)),
    };
    return sxt_report_row(report, cells);
}

struct sxt_error *sxt_info_damage(const struct sxt_query *query)
{
    if (!sxt_report_wants(query->report, &sxt_info_damage_table))
        return NULL;
    SXT_AUTO_FREE struct sxt_damage_list places = {0};
    SXT_TRY(sxt_damage_list(query->set->damage, &places));
    SXT_TRY(sxt_report_begin(query->report, &sxt_info_damage_table, NULL, 0));
    for (size_t i = 0; i < places.count; i++)
        SXT_TRY(report_place(query->report, &places.items[i]));
    return sxt_report_end(query->report);
}
