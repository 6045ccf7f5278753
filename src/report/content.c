#include "report/content.h"

#include <inttypes.h>

#include "analysis/options.h"
#include "base/escape.h"
#include "query/notices.h"
#include "report/columns.h"
#include "report/series.h"
#include "report/sketches.h"
#include "server/status.h"
#include "server/table_sink.h"

// In bytes. Rows and paths come with the most important first, so it is the last ones that are left out.
enum {
    INFO_ROOM = 400000,
    SERVICES_ROOM = 300000,
    SERIES_ROOM = 250000,
    WHY_ROOM = 1800000,
    PATHS_ROOM = 1300000,
    CHANGES_ROOM = 100000,
    NOTES_ROOM = 50000,
    LONGEST_NOTE = 2000,
    LONGEST_ARGUMENTS = 4000,
};

// Of paths: in all, and in each.
enum { ALL_PIECES = 25000, LEAST_PIECES = 200, MOST_PIECES = 2000 };

// One command, as the report runs it.
struct report_part {
    const struct sxt_report_order *order;
    const struct sxt_analysis *analysis;
    SXT_ARRAY(struct sxt_setting) settings;
    struct sxt_text command;
    bool is_asked_for; // The user chose its requests, so it is an error if there are none.
};

static void report_part_cleanup(struct report_part *part)
{
    free(part->settings.items);
    sxt_text_deinit(&part->command);
}

static bool is_listed(const char *name, const char *const *names)
{
    while (*names && !sxt_is(name, *names))
        names++;
    return *names;
}

static bool is_option_of(const struct sxt_analysis *analysis, const char *name)
{
    const struct sxt_option *option = analysis->options;
    while (option->name && !sxt_is(option->name, name))
        option++;
    return option->name;
}

static struct sxt_error *add_setting(struct report_part *part, struct sxt_setting setting)
{
    if (setting.form)
        sxt_text_printf(&part->command, " --%s %" PRId64, setting.name, setting.number);
    else
        sxt_shell_option(&part->command, setting.name, setting.value);
    return SXT_PUSH(&part->settings, setting);
}

// It takes the report's options that are `named`; or with NULL, --filter and all that are its own.
static struct sxt_error *start_part(struct report_part *part, const char *name, const char *const *named)
{
    const struct sxt_report_order *order = part->order;
    SXT_TRY(sxt_analysis_find(name, &part->analysis));
    sxt_text_printf(&part->command, "sextant %s", name);
    SXT_EACH_OF(setting, order->settings, order->setting_count) {
        const char *option = setting->name;
        if (named ? is_listed(option, named)
                  : sxt_is(option, "filter") || is_option_of(part->analysis, option)) {
            SXT_TRY(add_setting(part, *setting));
            part->is_asked_for |=
                !is_listed(option, (const char *[]){"top", "over", "elf", "symbols", "sysroot", NULL});
        }
    }
    return NULL;
}

static const char *traces_of(const struct sxt_query *query)
{
    return strlen(query->traces) > LONGEST_ARGUMENTS ? "TRACE..." : query->traces;
}

// What ends each command about these traces.
static void add_traces(struct sxt_text *out, const struct sxt_query *query)
{
    sxt_text_printf(out, "%s %s", query->same_clock, traces_of(query));
}

static struct sxt_error *answer(struct report_part *part, struct sxt_sink *sink)
{
    const struct sxt_report_order *order = part->order;
    struct sxt_query *query = order->query;
    SXT_EACH_OF(setting, order->settings, order->setting_count) {
        if (sxt_is(setting->name, "begin") || sxt_is(setting->name, "end") ||
            sxt_option_has_role(setting->name, SXT_SHAPES_SET))
            SXT_TRY(SXT_PUSH(&part->settings, *setting));
    }
    sxt_shell_span(&part->command, query->set, query->span, SXT_EMPTY_SPAN);
    add_traces(&part->command, query);
    SXT_AUTO(sxt_invocation) struct sxt_invocation *invocation = NULL;
    SXT_TRY(sxt_invocation_create(part->analysis, part->settings.items, part->settings.count, &invocation));
    SXT_TRY(sxt_invocation_answer(invocation, query->set, order->paths, sink, query->monitor));
    query->check_failed |= sxt_invocation_check_failed(invocation);
    return NULL;
}

static void put_note(struct sxt_text *out, const char *key, struct sxt_text *text)
{
    sxt_put_brief(out, key, sxt_text_or_null(text), LONGEST_NOTE + 2 * LONGEST_ARGUMENTS);
    out->failed |= text->failed;
}

static struct sxt_error *end_part(struct report_part *part, struct sxt_text *out)
{
    put_note(out, "command", &part->command);
    sxt_put_close(out, '}');
    return sxt_text_error(out);
}

static void init_sink(struct sxt_table_sink *sink, struct sxt_text *out, size_t room)
{
    sxt_table_sink_init(sink, SXT_FORMAT_JSON);
    sink->out = out;
    sink->most_rows = UINT64_MAX;
    sink->room = room;
    sink->longest_text = SXT_REPORT_LONGEST_TEXT;
}

// A trace with no requests still has a report, which says so. `answered` may be NULL.
static struct sxt_error *put_tables(struct report_part *part, size_t room, struct sxt_text *out,
                                    bool *answered)
{
    SXT_AUTO(sxt_text) struct sxt_text tables = {0}, reason = {0};
    SXT_AUTO(sxt_table_sink) struct sxt_table_sink sink;
    init_sink(&sink, &tables, room);
    SXT_AUTO(sxt_error) struct sxt_error *err = answer(part, &sink.sink);
    if (err && (part->is_asked_for || !answered || err->code != SXT_E_NOT_FOUND))
        return SXT_TAKE(err);
    if (err)
        sxt_error_describe(err, &reason);
    if (answered)
        *answered = !err;
    sxt_put_open(out, part->analysis->name, '{');
    put_note(out, "error", &reason);
    sxt_put_open(out, "tables", '{');
    sxt_text_append(out, tables.data, err ? 0 : tables.length);
    sxt_put_close(out, '}');
    return end_part(part, out);
}

static struct sxt_error *put_info(const struct sxt_report_order *order, struct sxt_text *out)
{
    SXT_AUTO(report_part) struct report_part part = {.order = order};
    SXT_TRY(start_part(&part, "info", (const char *[]){NULL}));
    SXT_TRY(order->query->solution ? add_setting(&part, (struct sxt_setting){.name = "sync"}) : NULL);
    return put_tables(&part, INFO_ROOM, out, NULL);
}

static struct sxt_error *put_services(const struct sxt_report_order *order, struct sxt_span span,
                                      struct sxt_text *out)
{
    // Without these, activations and processes are listed only where there is nothing else.
    static const char *const named[] = {"thread", "process", NULL};
    SXT_AUTO(report_part) struct report_part services = {.order = order}, each = {.order = order};
    bool answered;
    SXT_TRY(start_part(&services, "requests", named));
    SXT_TRY(put_tables(&services, SERVICES_ROOM, out, &answered));
    if (!answered)
        return NULL;
    SXT_AUTO(sxt_trends) struct sxt_trends series;
    sxt_trends_init(&series, span);
    SXT_TRY(start_part(&each, "requests", named));
    SXT_TRY(add_setting(&each, (struct sxt_setting){"table", .value = "requests"}));
    SXT_TRY(answer(&each, &series.sink));
    sxt_put_open(out, "series", '{');
    sxt_put_trends(out, &series, SERIES_ROOM);
    return end_part(&each, out);
}

static struct sxt_error *start_why(struct report_part *part)
{
    SXT_TRY(start_part(part, "why", NULL));
    return part->order->top
               ? NULL
               : add_setting(part, (struct sxt_setting){"top", NULL, SXT_AS_NUMBER, SXT_REPORT_USUAL_TOP});
}

static struct sxt_error *put_causes(const struct sxt_report_order *order, struct sxt_text *out)
{
    SXT_AUTO(report_part) struct report_part causes = {.order = order}, paths = {.order = order};
    bool answered;
    SXT_TRY(start_why(&causes));
    SXT_TRY(put_tables(&causes, WHY_ROOM, out, &answered));
    if (!answered)
        return NULL;
    uint64_t pieces = ALL_PIECES / SXT_MAX(order->top ? *order->top : SXT_REPORT_USUAL_TOP, (uint64_t)1);
    SXT_AUTO(sxt_sketches) struct sxt_sketches sketches;
    sxt_sketches_init(&sketches, SXT_MIN(SXT_MAX(pieces, (uint64_t)LEAST_PIECES), (uint64_t)MOST_PIECES),
                      PATHS_ROOM);
    SXT_TRY(start_why(&paths));
    SXT_TRY(add_setting(&paths, (struct sxt_setting){"table", .value = "paths"}));
    SXT_AUTO(sxt_error) struct sxt_error *err = answer(&paths, &sketches.sink);
    if (err && !sketches.truncated)
        return SXT_TAKE(err);
    sxt_put_open(out, "sketches", '{');
    sxt_put_sketches(out, &sketches);
    return end_part(&paths, out);
}

// Both recordings are compared whole, as a time in one means nothing in the other.
static struct sxt_error *put_changes(const struct sxt_report_order *order, struct sxt_text *out)
{
    SXT_AUTO(report_part) struct report_part part = {.order = order};
    static const char *const named[] = {"service", "thread",  "process", "filter",
                                        "elf",     "symbols", "sysroot", NULL};
    SXT_TRY(start_part(&part, "diff", named));
    SXT_EACH_OF(setting, order->settings, order->setting_count) {
        if (sxt_option_has_role(setting->name, SXT_SHAPES_SET | SXT_READS_FILES))
            SXT_TRY(add_setting(&part, *setting));
    }
    SXT_AUTO_ARRAY(const char *) paths = {0};
    SXT_TRY(SXT_PUSH(&paths, order->before));
    SXT_EACH_OF(path, order->paths.items, order->paths.count)
        SXT_TRY(SXT_PUSH(&paths, *path));
    sxt_text_add(&part.command, order->before[0] == '-' ? " ./" : " ");
    sxt_shell_word(&part.command, order->before);
    sxt_text_printf(&part.command, " %s", traces_of(order->query));

    SXT_AUTO(sxt_invocation) struct sxt_invocation *invocation = NULL;
    SXT_TRY(sxt_invocation_create(part.analysis, part.settings.items, part.settings.count, &invocation));
    SXT_AUTO(sxt_table_sink) struct sxt_table_sink sink;
    init_sink(&sink, out, out->length + CHANGES_ROOM);
    sxt_put_open(out, "diff", '{');
    sxt_put_open(out, "tables", '{');
    SXT_TRY(sxt_invocation_run(invocation, (struct sxt_paths){paths.items, paths.count}, &sink.sink,
                               order->query->monitor));
    sxt_put_close(out, '}');
    return end_part(&part, out);
}

static void put_notes(struct sxt_text *out, const char *key, const struct sxt_notes *notes, bool warnings)
{
    size_t limit = out->length + NOTES_ROOM;
    sxt_put_open(out, key, '[');
    for (size_t i = 0; i < notes->texts.strings.count && out->length < limit; i++) {
        if ((notes->severities[i] != SXT_NOTE) == warnings)
            sxt_put_brief(out, NULL, sxt_string(notes->texts.strings.items[i].data), LONGEST_NOTE);
    }
    sxt_put_close(out, ']');
}

struct sxt_error *sxt_report_content(const struct sxt_report_order *order, struct sxt_text *out)
{
    const struct sxt_query *query = order->query;
    struct sxt_span span;
    SXT_TRY(sxt_set_span(query->set, &span));
    span = sxt_span_intersection(span, query->span);
    sxt_put_open(out, NULL, '{');
    sxt_put_string(out, "version", SXT_VERSION);
    sxt_put_ns(out, "begin", sxt_span_is_empty(span) ? SXT_NO_TIME : span.begin);
    sxt_put_ns(out, "end", sxt_span_is_empty(span) ? SXT_NO_TIME : span.end);
    sxt_put_bool(out, "unix_epoch", sxt_counts_from_1970(query->set));
    sxt_put_value(out, "top", sxt_uint(order->top ? *order->top : SXT_REPORT_USUAL_TOP));
    SXT_AUTO(sxt_text) struct sxt_text traces = {0};
    add_traces(&traces, query);
    put_note(out, "traces", &traces);
    SXT_TRY(order->before ? put_changes(order, out) : NULL);
    SXT_TRY(put_causes(order, out));
    SXT_TRY(put_services(order, span, out));
    SXT_TRY(put_info(order, out));
    sxt_tell_gaps(query->set, query->span, query->monitor);
    put_notes(out, "warnings", order->notes, true);
    put_notes(out, "notes", order->notes, false);
    sxt_put_close(out, '}');
    return sxt_text_error(out);
}
