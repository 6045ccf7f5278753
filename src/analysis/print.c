// The `print` command: its options, and which events it shows. The lines are made in print/.
#include <time.h>

#include "analysis/analysis.h"
#include "base/names.h"
#include "print/printer.h"
#include "query/notices.h"

struct print_args {
    bool cycles, date, gmt, seconds, no_delta, raw_text, intersection;
    const char *names, *fields;
    int64_t offset_seconds, offset_ns;
    const uint64_t *limit;
    struct sxt_texts models;
};

struct word {
    const char *text;
    unsigned flags;
};

static const struct word name_words[] = {
    {"payload", SXT_NAME_PAYLOAD},
    {"args", SXT_NAME_PAYLOAD},
    {"arg", SXT_NAME_PAYLOAD},
    {"context", SXT_NAME_CONTEXT},
    {"ctx", SXT_NAME_CONTEXT},
    {"scope", SXT_NAME_SCOPE},
    {"header", SXT_NAME_HEADER},
    {"all", ~0U},
    {"none", 0},
    {0},
};

static const struct word field_words[] = {
    {"trace", SXT_EXTRA_TRACE},
    {"trace:hostname", SXT_EXTRA_HOSTNAME},
    {"trace:domain", SXT_EXTRA_DOMAIN},
    {"trace:procname", SXT_EXTRA_PROCNAME},
    {"trace:vpid", SXT_EXTRA_VPID},
    {"loglevel", SXT_EXTRA_LOG_LEVEL},
    {"emf", SXT_EXTRA_EMF},
    {"callsite", 0}, // babeltrace2 accepts it, and shows nothing.
    {"all", ~0U},
    {0},
};

static struct sxt_error *add_word(const char *option, const struct word *words, const char *typed,
                                  unsigned *flags)
{
    struct sxt_suggestions near = {.typed = typed};
    for (; words->text; words++) {
        if (strcmp(words->text, typed) == 0) {
            *flags |= words->flags;
            return NULL;
        }
        sxt_suggestions_offer(&near, words->text);
    }
    return sxt_error_suggest(sxt_fail(SXT_E_USAGE, "--%s has no value '%s'", option, typed), &near, "");
}

// With no list, the flags stay as they are.
static struct sxt_error *read_words(const char *option, const struct word *words, const char *list,
                                    unsigned *flags)
{
    if (!list)
        return NULL;
    SXT_AUTO_FREE char *copy = SXT_TRY_ALLOC(strdup(list));
    *flags = 0;
    char *rest;
    for (char *typed = strtok_r(copy, ", ", &rest); typed; typed = strtok_r(NULL, ", ", &rest))
        SXT_TRY(add_word(option, words, typed, flags));
    return NULL;
}

static struct sxt_error *read_style(const struct print_args *args, struct sxt_print_style *ret)
{
    *ret = (struct sxt_print_style){
        .names = SXT_NAME_PAYLOAD | SXT_NAME_CONTEXT,
        .extras = SXT_EXTRA_HOSTNAME | SXT_EXTRA_PROCNAME | SXT_EXTRA_VPID,
        .cycles = args->cycles,
        .date = args->date,
        .gmt = args->gmt,
        .seconds = args->seconds,
        .no_delta = args->no_delta,
        .raw_text = args->raw_text,
    };
    SXT_TRY(read_words("names", name_words, args->names, &ret->names));
    return read_words("fields", field_words, args->fields, &ret->extras);
}

static struct sxt_error *prepare(const void *arguments, struct sxt_open_options *open)
{
    const struct print_args *args = arguments;
    sxt_i128 offset = (sxt_i128)args->offset_seconds * SXT_SECOND + args->offset_ns;
    open->keep_offsets = true;
    open->clock_offset = sxt_ns_clamp(offset);
    if (open->clock_offset != offset)
        return sxt_fail(SXT_E_USAGE, "the clock offset is more than the 292 years that a time can hold");
    struct sxt_print_style style;
    return read_style(args, &style);
}

struct print {
    const struct sxt_query *query;
    struct sxt_print_style style;
    struct sxt_span *intersections; // By trace; or NULL.
    bool *tested;                   // By class, whether its events need the filter; NULL if none do.
    struct sxt_expr_env env;
    struct sxt_printer *printers[SXT_ORDERED_OUTPUT_MOST_WORKERS];
};

static void print_cleanup(struct print *print)
{
    free(print->intersections);
    free(print->tested);
    sxt_expr_env_deinit(&print->env);
    for (size_t i = 0; i < SXT_COUNT(print->printers); i++)
        sxt_printer_destroy(print->printers[i]);
}

// The stretch in which all of a trace's streams were recording.
static struct sxt_span intersection_of(const struct sxt_trace *trace, struct sxt_monitor *monitor)
{
    struct sxt_span common = SXT_ALL_TIME;
    bool untimed = false;
    SXT_EACH_OF(stream, trace->streams, trace->stream_count) {
        if (stream->span.begin <= stream->span.end)
            common = sxt_span_intersection(common, sxt_stream_span(stream, stream->span));
        else
            untimed |= stream->packets > 0;
    }
    if (untimed)
        sxt_say(monitor, SXT_WARNING,
                "%s: streams whose packets have no times do not narrow the intersection", trace->path);
    return common;
}

static struct sxt_error *intersect_streams(struct print *print, struct sxt_span *span)
{
    const struct sxt_set *set = print->query->set;
    print->intersections = SXT_TRY_ALLOC(calloc(set->trace_count + 1, sizeof(*print->intersections)));
    struct sxt_span hull = SXT_EMPTY_SPAN;
    for (size_t i = 0; i < set->trace_count; i++) {
        print->intersections[i] = intersection_of(&set->traces[i], print->query->monitor);
        hull = sxt_span_union(hull, print->intersections[i]);
    }
    *span = sxt_span_intersection(*span, hull);
    return NULL;
}

static struct sxt_error *find_tested_classes(struct print *print)
{
    const struct sxt_set *set = print->query->set;
    for (size_t i = 0; print->query->filter && i < set->class_count; i++) {
        if (sxt_expr_verdict(print->query->filter, set->classes[i]) != SXT_SOMETIMES)
            continue;
        if (!print->tested)
            print->tested = SXT_TRY_ALLOC(calloc(set->class_count, sizeof(*print->tested)));
        print->tested[i] = true;
    }
    return NULL;
}

static bool keep(void *context, const struct sxt_event *event)
{
    struct print *print = context;
    if (print->intersections &&
        !sxt_span_holds(print->intersections[event->packet->stream->trace->index], event->time))
        return false;
    return !print->tested || !print->tested[event->cls->index] ||
           sxt_filter_passes(print->query->filter, event, &print->env);
}

static struct sxt_error *format_lines(void *context, unsigned worker, const struct sxt_event_slice *slice,
                                      struct sxt_ordered_buffer *output)
{
    struct print *print = context;
    if (!print->printers[worker])
        SXT_TRY(sxt_printer_create(print->query->set, &print->style, &print->printers[worker]));
    return sxt_printer_write(print->printers[worker], slice, output);
}

static struct sxt_error *write_lines(void *context, const char *bytes, size_t length)
{
    const struct print *print = context;
    return sxt_report_write(print->query->report, bytes, length);
}

static struct sxt_error *run(struct sxt_query *query, const void *arguments)
{
    const struct print_args *args = arguments;
    SXT_AUTO(print) struct print print = {.query = query};
    SXT_TRY(read_style(args, &print.style));
    print.style.format = sxt_report_format(query->report);
    tzset();

    SXT_AUTO_FREE bool *classes = NULL;
    SXT_TRY(sxt_query_classes(query, &classes));
    SXT_TRY(find_tested_classes(&print));
    struct sxt_ordered_output ordered = {
        .selection = {.span = query->span, .classes = classes},
        .context = &print,
        .keep = print.tested || args->intersection ? keep : NULL,
        .format = format_lines,
        .write = write_lines,
        .limit = args->limit ? *args->limit : UINT64_MAX,
    };
    if (args->intersection)
        SXT_TRY(intersect_streams(&print, &ordered.selection.span));

    struct sxt_str first_line = sxt_print_column_names(&print.style);
    SXT_TRY(sxt_report_write(query->report, first_line.data, first_line.length));
    uint64_t printed;
    SXT_TRY(sxt_ordered_output_run(query->set, &ordered, &printed));
    if (printed || !ordered.limit)
        return NULL;
    sxt_report_set_answered(
        query->report); // The reason is given here, as the names of columns count as an answer.
    if (!args->intersection)
        return sxt_tell_why_empty(query);
    sxt_say(query->monitor, SXT_NOTE, "no selected event lies in the intersection of its trace's streams");
    return NULL;
}

#define ARG(type_name, member) .type = SXT_OPTION_##type_name, .offset = offsetof(struct print_args, member)

static const struct sxt_option options[] = {
    {"clock-cycles", ARG(FLAG, cycles), .help = "show times as the clock's raw cycles"},
    {"clock-date", ARG(FLAG, date), .help = "show the date too"},
    {"clock-gmt", ARG(FLAG, gmt), .help = "show times in UTC, not in the local zone"},
    {"clock-seconds", ARG(FLAG, seconds), .help = "show times as seconds from the clock's origin"},
    {"clock-offset", ARG(INTEGER, offset_seconds), .value = "SECONDS", .help = "add this to every clock"},
    {"clock-offset-ns", ARG(INTEGER, offset_ns), .value = "NS", .help = "the same in nanoseconds"},
    {"no-delta", ARG(FLAG, no_delta), .help = "leave out the time since the line before"},
    {"raw-text", ARG(FLAG, raw_text), .help = "show every byte of a text array, even those after a zero"},
    {"names", ARG(LIST, names), .value = "PART,...", .letter = 'n',
     .help = "what to name: payload, context, scope, header, all or none (default: payload,context)"},
    {"fields", ARG(LIST, fields), .value = "ITEM,...", .letter = 'f',
     .help = "what precedes the event's name: trace, trace:hostname, trace:domain, trace:procname, "
             "trace:vpid, loglevel, emf or all"},
    {"stream-intersection", ARG(FLAG, intersection),
     .help = "only the time in which all of a trace's streams were recording"},
    {"limit", ARG(LIMIT, limit), .value = "N", .help = "stop after N events"},
    {"model", ARG(PATHS, models), .value = "FILE",
     .help = "the model that @{PATH} reads, in place of the usual ones"},
    {0},
};

const struct sxt_analysis sxt_print_analysis = {
    .name = "print",
    .summary = "list the events in time order, as babeltrace2 does",
    .description =
        "Writes a line for each event. The text is babeltrace2's, byte for byte. With --format json "
        "each line is an object with time, host, cpu, name, context and fields; CSV has the same "
        "columns.",
    .examples = "sextant print TRACE\n"
                "sextant print --begin +1.5s --limit 20 TRACE\n"
                "sextant print --format json --filter '$name == \"sched_*\"' TRACE",
    .options = options,
    .args_size = sizeof(struct print_args),
    .prepare = prepare,
    .clocks = SXT_CLOCKS_AS_RECORDED,
    .run = run,
};
