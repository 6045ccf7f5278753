// ftrace's text: the kernel's `trace` file, the output of `trace-cmd report`, and that of atrace, which
// systrace puts in a page.
#include <inttypes.h>

#include "base/pack.h"
#include "import/ftrace_text/body.h"
#include "import/ftrace_text/events.h"
#include "import/ftrace_text/lines.h"
#include "import/tracepoints/take.h"

// How much text may come before the first sign of ftrace. A page has its viewer there.
enum { LONGEST_PREAMBLE = 64 << 10, LONGEST_PAGE_PREAMBLE = 32 << 20 };

struct text_import {
    struct sxt_conversion *conversion;
    struct sxt_line_reader lines;
    struct sxt_text_events events;
    bool recognized, inside;        // Outside a trace, what is no event is passed over.
    bool damaged;                   // So was the line before, which spares a message.
    struct sxt_error *early_damage; // It is noted once there is an event.
    uint64_t overwritten;

    // The last event, which the next line may continue.
    uint64_t held_line; // Or 0.
    struct sxt_line_heading heading;
    struct sxt_text body;
    bool unended;
};

static void text_import_cleanup(struct text_import *import)
{
    sxt_line_reader_deinit(&import->lines);
    sxt_text_events_deinit(&import->events);
    sxt_text_deinit(&import->body);
    sxt_error_destroy(import->early_damage);
}

// Takes the outcome of a line.
static struct sxt_error *survive(struct text_import *import, struct sxt_error *err, uint64_t line)
{
    bool told = import->damaged;
    import->damaged = err;
    if (!err || err->code != SXT_E_CORRUPT)
        return err;
    err = sxt_error_at_line(err, import->conversion->path, line, 0);
    if (!import->events.output.events)
        sxt_error_keep_first(&import->early_damage, err);
    else if (told)
        sxt_error_destroy(err);
    else
        return import->conversion->note_damage(import->conversion, err);
    return NULL;
}

static struct sxt_error *release(struct text_import *import)
{
    uint64_t line = import->held_line;
    import->held_line = 0;
    if (!line)
        return NULL;
    SXT_TRY(sxt_text_error(&import->body));
    return survive(
        import, sxt_text_event(&import->events, &import->heading, sxt_packed(&import->body), import->unended),
        line);
}

//     CPU:2 [LOST 12 EVENTS]    CPU:2 [12 EVENTS DROPPED]    and either without the count
static bool parse_loss(struct sxt_str line, uint64_t *cpu, uint64_t *count)
{
    const char *start = sxt_str_find(line, "CPU:");
    line = sxt_str_between(start ? start + 4 : line.data, sxt_str_end(line));
    if (!start || !sxt_take_digits(&line, 10, cpu) || *cpu >= SXT_FTRACE_MOST_CPUS ||
        !sxt_take_literal(&line, " ["))
        return false;
    sxt_take_literal(&line, "LOST ");
    *count = 0;
    sxt_take_digits(&line, 10, count);
    sxt_take_blanks(&line);
    return sxt_str_is(line, "EVENTS]") || sxt_str_is(line, "EVENTS DROPPED]");
}

// What the tools write around events. Gives whether the line is such.
static bool read_remark(struct text_import *import, struct sxt_str line)
{
    uint64_t kept, written;
    if (sxt_str_starts(line, "# tracer: ") ||
        (sxt_take_literal(&line, "cpus=") && sxt_take_digits(&line, 10, &kept) && !line.length))
        return import->recognized = import->inside = true;
    if (sxt_take_literal(&line, "# entries-in-buffer/entries-written: ") &&
        sxt_take_digits(&line, 10, &kept) && sxt_take_literal(&line, "/") &&
        sxt_take_digits(&line, 10, &written)) {
        import->overwritten += written > kept ? written - kept : 0;
        import->events.wrapped |= written > kept;
        return true;
    }
    import->events.wrapped |= sxt_str_starts(line, "##### CPU ");
    if (sxt_str_starts(line, "</script") || sxt_str_starts(line, "<!-- END TRACE")) {
        import->inside = false;
        return true;
    }
    return sxt_str_starts(line, "#") || sxt_str_starts(line, "--------") ||
           sxt_str_starts(line, "version = ") || sxt_str_is(line, "TRACE:") ||
           (sxt_str_starts(line, "CPU ") && sxt_str_find(line, " is empty"));
}

// A line that has the time of a heading, but not the rest of one, is a damaged event.
static bool continues(const struct text_import *import, struct sxt_str line)
{
    if (!import->held_line || import->body.length > SXT_LONGEST_LINE || memchr(line.data, 0, line.length))
        return false;
    for (size_t i = 7; i < line.length; i++) {
        struct sxt_str fraction = {line.data + i - 6, 6};
        uint64_t ignored;
        if (line.data[i] == ':' && sxt_take_digits(&fraction, 10, &ignored) && !fraction.length)
            return false;
    }
    return *line.data == '\t' || sxt_body_may_continue(sxt_packed(&import->body));
}

static struct sxt_error *read_other_line(struct text_import *import, struct sxt_str line)
{
    struct sxt_line_heading heading;
    struct sxt_graph_line call;
    uint64_t cpu, count, number = import->lines.number;
    if (sxt_parse_graph_line(line, &heading, &call)) {
        SXT_TRY(release(import));
        import->recognized = import->inside = true;
        return survive(import, sxt_text_graph_event(&import->events, heading, &call), number);
    }
    if (parse_loss(line, &cpu, &count)) {
        SXT_TRY(release(import));
        return sxt_text_lose(&import->events, (uint32_t)cpu, count);
    }
    if (read_remark(import, sxt_str_trim(line)) || !import->inside)
        return NULL;
    if (continues(import, line)) {
        sxt_text_char(&import->body, '\n');
        sxt_text_append(&import->body, line.data, line.length);
        return NULL;
    }
    SXT_TRY(release(import));
    const char *cause =
        sxt_str_find(line, "\033[") ? "has a terminal's colour codes" : "is no event of ftrace's";
    return survive(import, sxt_fail(SXT_E_CORRUPT, "the line %s", cause), number);
}

static struct sxt_error *read_line(struct text_import *import, struct sxt_str line)
{
    struct sxt_line_heading heading;
    if (import->lines.too_long && import->inside) {
        SXT_TRY(release(import));
        return survive(import,
                       sxt_fail(SXT_E_CORRUPT, "the line is longer than %d KiB", SXT_LONGEST_LINE >> 10),
                       import->lines.number);
    }
    if (!line.length || import->lines.too_long)
        return NULL;
    // The kernel pads a thread's name, so it is never the start of a line.
    if (*line.data == '#' || !sxt_take_heading(&line, &heading))
        return read_other_line(import, line);
    SXT_TRY(release(import));
    import->recognized = import->inside = true;
    import->held_line = import->lines.number;
    import->unended = import->lines.unended;
    import->heading = heading;
    import->body.length = 0;
    sxt_text_append(&import->body, line.data, line.length);
    return NULL;
}

static struct sxt_error *read_lines(struct text_import *import)
{
    uint64_t passed = 0, most = LONGEST_PREAMBLE;
    bool in_viewer = false;
    for (struct sxt_str line; import->recognized || passed < most; passed += line.length + 1) {
        SXT_TRY(sxt_line_next(&import->lines, &line));
        if (!line.data)
            break;
        if (!passed && (sxt_str_starts(line, "<!") || sxt_str_starts(line, "<html"))) {
            most = LONGEST_PAGE_PREAMBLE;
            in_viewer = true;
        }
        // The viewer's source quotes events.
        in_viewer = in_viewer && !sxt_str_starts(line, "# tracer: ") &&
                    !sxt_str_find(line, "<script class=\"trace-data\"");
        SXT_TRY(in_viewer ? NULL : read_line(import, line));
    }
    return release(import);
}

static struct sxt_error *convert(struct sxt_conversion *conversion)
{
    SXT_AUTO(text_import)
    struct text_import import = {
        .conversion = conversion, .lines.fd = -1, .events.output.conversion = conversion};
    SXT_TRY(sxt_line_reader_init(&import.lines, conversion->path, conversion->monitor));
    sxt_progress_start(conversion->monitor, "reading ftrace text", import.lines.size);
    SXT_TRY(read_lines(&import));
    if (!import.recognized)
        return sxt_fail(SXT_E_NOT_FOUND, "%s holds no ftrace text", conversion->path);
    if (import.early_damage && !import.events.output.events)
        return sxt_error_hint(SXT_TAKE(import.early_damage),
                              "events need their thread, CPU and time: keep the option context-info on, and "
                              "raw, hex, bin and verbose off");
    if (import.early_damage)
        SXT_TRY(conversion->note_damage(conversion, SXT_TAKE(import.early_damage)));
    if (import.lines.flaw)
        SXT_TRY(conversion->note_damage(conversion, SXT_TAKE(import.lines.flaw)));
    if (import.overwritten)
        sxt_say(conversion->remarks, SXT_NOTE,
                "%" PRIu64
                " earlier events were overwritten, so each CPU starts at a time of its own; a larger "
                "buffer_size_kb keeps more",
                import.overwritten);
    return sxt_text_events_finish(&import.events);
}

// The first event may come after any text, and be compressed.
static enum sxt_likelihood probe(struct sxt_str head)
{
    return head.length ? SXT_MAY_BE : SXT_IS_NOT;
}

const struct sxt_input_format sxt_ftrace_text_format = {
    .name = "ftrace",
    .version = 1,
    .contents = "ftrace text",
    .probe = probe,
    .convert = convert,
};
