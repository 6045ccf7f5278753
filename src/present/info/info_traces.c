// The part of `info` that sums up the set, and lists its traces.
#include "base/map.h"
#include "base/time_text.h"
#include "present/info/info.h"
#include "query/notices.h"
#include "table/human.h"
#include "trace/stretches.h"

enum { OVERVIEW_TRACES = 12 };

static const struct sxt_column info_traces_columns[] = {
    {"path", SXT_COLUMN_TEXT, 0},
    {"host", SXT_COLUMN_TEXT, SXT_COLUMN_HOST},
    {"tracer", SXT_COLUMN_TEXT, SXT_COLUMN_OPTIONAL | SXT_COLUMN_SPARE},
    {"ctf", SXT_COLUMN_TEXT, SXT_COLUMN_SPARE},
    {"begin", SXT_COLUMN_TIME, SXT_COLUMN_SPARE},
    {"end", SXT_COLUMN_TIME, SXT_COLUMN_SPARE},
    {"streams", SXT_COLUMN_COUNT, SXT_COLUMN_SPARE},
    {"packets", SXT_COLUMN_COUNT, SXT_COLUMN_SPARE},
    {"discarded_events", SXT_COLUMN_COUNT, SXT_COLUMN_OPTIONAL | SXT_COLUMN_SPARE},
    {"lost_packets", SXT_COLUMN_COUNT, SXT_COLUMN_OPTIONAL | SXT_COLUMN_SPARE},
    {"events", SXT_COLUMN_COUNT, SXT_COLUMN_OPTIONAL},
    {"bytes", SXT_COLUMN_BYTES, SXT_COLUMN_SPARE},
    {"tracer_version", SXT_COLUMN_TEXT, SXT_COLUMN_OPTIONAL | SXT_COLUMN_SPARE},
    {"cpus", SXT_COLUMN_COUNT, SXT_COLUMN_OPTIONAL},
    {"context", SXT_COLUMN_TEXT, SXT_COLUMN_OPTIONAL | SXT_COLUMN_SPARE},
    {0},
};
const struct sxt_table sxt_info_traces_table = {
    .name = "traces", .title = "Traces", .record = true, .columns = info_traces_columns};

struct totals {
    uint64_t events, bytes, packets, discarded_events, lost_packets;
};

static void add_up(uint64_t *total, uint64_t more)
{
    *total += SXT_MIN(more, UINT64_MAX - *total);
}

static void add_trace(struct totals *totals, const struct sxt_trace *trace, const uint64_t *counts)
{
    for (size_t i = 0; i < trace->stream_count; i++) {
        add_up(&totals->bytes, trace->streams[i].bytes);
        add_up(&totals->packets, trace->streams[i].packets);
        add_up(&totals->discarded_events, trace->streams[i].discarded_events);
        add_up(&totals->lost_packets, trace->streams[i].lost_packets);
    }
    for (size_t i = 0; counts && i < trace->class_count; i++)
        totals->events += counts[trace->classes[i]->index];
}

struct sxt_error *sxt_info_headline(const struct sxt_query *query, const uint64_t *counts)
{
    if (!sxt_report_is_overview(query->report))
        return NULL;
    const struct sxt_set *set = query->set;
    struct totals totals = {0};
    for (size_t i = 0; i < set->trace_count; i++)
        add_trace(&totals, &set->traces[i], counts);
    struct sxt_span span;
    SXT_TRY(sxt_set_span(set, &span));

    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_text_counted(&text, set->trace_count, "trace");
    sxt_text_add(&text, " from ");
    sxt_text_counted(&text, set->host_count, "host");
    sxt_text_add(&text, ": ");
    sxt_text_size(&text, totals.bytes);
    if (counts) {
        sxt_text_add(&text, ", ");
        sxt_text_counted(&text, totals.events,
                         query->filter || !sxt_span_is_all(query->span) ? "selected event" : "event");
    }
    if (!sxt_span_is_empty(span)) {
        sxt_text_add(&text, ", ");
        sxt_text_add(&text, query->set->stretches.count ? "at least " : "");
        sxt_text_duration(&text, sxt_ns_sub(span.end, span.begin));
        sxt_text_char(&text, '\n');
        sxt_text_span(&text, sxt_recorded_span(query->set, span));
    }
    return sxt_report_prose(query->report, "%s", SXT_TRY_STRING(&text));
}

static void add_tracer_version(const struct sxt_trace_class *cls, struct sxt_text *out)
{
    // LTTng and barectf give it in parts; DPDK and perf give it whole.
    static const char *const parts[] = {"tracer_major", "tracer_minor", "tracer_patchlevel", "tracer_patch"};
    static const char *const wholes[] = {"tracer_version", "dpdk_version", "version"};
    for (size_t i = 0; i < SXT_COUNT(parts); i++) {
        const struct sxt_value *part = sxt_env_find(cls, parts[i]);
        if (!part)
            continue;
        sxt_text_add(out, out->length ? "." : "");
        sxt_text_cell(out, SXT_COLUMN_ID, part, SXT_EMPTY_SPAN);
    }
    for (size_t i = 0; i < SXT_COUNT(wholes) && !out->length && sxt_env_find(cls, "tracer_name"); i++) {
        const char *whole = sxt_env_string(cls, wholes[i]);
        sxt_text_add(out, whole ? whole : "");
    }
}

// The fields that channels add to all their events, each once.
static struct sxt_error *add_context_names(const struct sxt_trace_class *cls, struct sxt_text *out)
{
    SXT_AUTO(sxt_interner) struct sxt_interner seen = {0};
    for (size_t i = 0; i < cls->stream_count; i++) {
        const struct sxt_field_class *context = cls->streams[i].common_context;
        for (uint32_t j = 0, number; context && j < context->child_count; j++) {
            if (!context->children[j].hidden)
                SXT_TRY(sxt_intern(&seen, sxt_str(context->children[j].name), &number));
        }
    }
    for (size_t i = 0; i < seen.strings.count; i++)
        sxt_text_printf(out, "%s%s", i ? ", " : "", seen.strings.items[i].data);
    return sxt_text_error(out);
}

static struct sxt_error *count_cpus(const struct sxt_trace *trace, size_t *ret)
{
    SXT_AUTO(sxt_map) struct sxt_map seen = {0};
    SXT_EACH_OF(stream, trace->streams, trace->stream_count) {
        if (stream->cpu != SXT_NO_CPU)
            SXT_TRY(sxt_map_put(&seen, (uint64_t)stream->cpu, 0));
    }
    *ret = seen.count;
    return NULL;
}

// An overview leaves out a column of losses that is all zeros.
static struct sxt_value loss_cell(const struct sxt_report *report, uint64_t count)
{
    return count || !sxt_report_is_overview(report) ? sxt_uint(count) : sxt_null();
}

static struct sxt_error *report_trace(const struct sxt_query *query, const struct sxt_trace *trace,
                                      const char *path, const uint64_t *counts)
{
    struct totals totals = {0};
    add_trace(&totals, trace, counts);
    struct sxt_span span;
    SXT_TRY(sxt_trace_span(query->set, trace, &span));
    SXT_AUTO(sxt_text) struct sxt_text ctf = {0};
    SXT_AUTO(sxt_text) struct sxt_text version = {0};
    SXT_AUTO(sxt_text) struct sxt_text context = {0};
    sxt_text_printf(&ctf, trace->cls->major < 2 ? "%u.%u" : "%u", trace->cls->major, trace->cls->minor);
    add_tracer_version(trace->cls, &version);
    SXT_TRY(add_context_names(trace->cls, &context));
    size_t cpus;
    SXT_TRY(count_cpus(trace, &cpus));
    if (ctf.failed || version.failed)
        return sxt_no_memory();
    struct sxt_value cells[] = {
        sxt_string(path),
        sxt_string(trace->host->name),
        sxt_string(sxt_env_string(trace->cls, "tracer_name")),
        sxt_text_or_null(&ctf),
        sxt_time_cell(span.begin),
        sxt_time_cell(span.end),
        sxt_uint(trace->stream_count),
        sxt_uint(totals.packets),
        loss_cell(query->report, totals.discarded_events),
        loss_cell(query->report, totals.lost_packets),
        counts ? sxt_uint(totals.events) : sxt_null(),
        sxt_uint(totals.bytes),
        sxt_text_or_null(&version),
        cpus ? sxt_uint(cpus) : sxt_null(),
        sxt_text_or_null(&context),
    };
    return sxt_report_row(query->report, cells);
}

// The length of the folder that all the traces are below, with its slash.
static size_t common_folder(const struct sxt_set *set)
{
    const char *first = set->traces[0].path;
    size_t length = strlen(first);
    for (size_t i = 1; i < set->trace_count; i++) {
        while (strncmp(first, set->traces[i].path, length) != 0)
            length--;
    }
    while (length && first[length - 1] != '/')
        length--;
    return length;
}

static int compare_paths(const void *left, const void *right)
{
    const struct sxt_trace *a = *(const struct sxt_trace *const *)left,
                           *b = *(const struct sxt_trace *const *)right;
    return strcmp(a->path, b->path) ?: SXT_COMPARE(a->index, b->index);
}

struct sxt_error *sxt_info_traces(const struct sxt_query *query, const uint64_t *counts)
{
    if (!sxt_report_wants(query->report, &sxt_info_traces_table))
        return NULL;
    const struct sxt_set *set = query->set;
    bool brief = sxt_report_is_overview(query->report) && set->trace_count > 1;
    size_t skipped = brief ? common_folder(set) : 0;
    size_t shown = brief ? SXT_MIN(set->trace_count, (size_t)OVERVIEW_TRACES) : set->trace_count;
    SXT_AUTO_ARRAY(const struct sxt_trace *) sorted = {0};
    for (size_t i = 0; i < set->trace_count; i++)
        SXT_TRY(SXT_PUSH(&sorted, &set->traces[i]));
    SXT_SORT(&sorted, compare_paths);
    SXT_TRY(sxt_report_begin(query->report, &sxt_info_traces_table, NULL, 0));
    for (size_t i = 0; i < shown; i++)
        SXT_TRY(report_trace(query, sorted.items[i], sorted.items[i]->path + skipped, counts));
    SXT_TRY(sxt_report_end(query->report));
    if (shown == set->trace_count)
        return NULL;
    return sxt_report_prose(query->report, "Not shown: %zu more. --table traces lists all.",
                            set->trace_count - shown);
}
