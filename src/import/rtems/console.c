#include "import/rtems/console.h"

#include <inttypes.h>

#include "base/array.h"
#include "base/text.h"
#include "base/value.h"

#define BEGIN_MARKER "*** BEGIN OF RECORDS BASE64 "
#define END_MARKER "*** END OF RECORDS BASE64 "

enum {
    TARGET_WIDTH = 76,
    LEAST_DATA_RUN = TARGET_WIDTH / 2, // One half of a torn line has this many digits; ordinary words do not.
    LONGEST_LINE = 16 << 20,
    MOST_ODD_LINES = 16,
};

// A line in a dump that is not one of the full width.
struct odd_line {
    struct sxt_text run; // The base64 that it starts with.
    bool pure;           // There is nothing else in it.
    bool suspect;        // Some of it looks like data.
    uint64_t number;
};

struct sxt_rtems_console {
    const char *name;
    const struct sxt_rtems_sink *sink;

    struct sxt_text line;
    uint64_t line_number;
    char previous;
    enum { TEXT, ESCAPE, SEQUENCE } escape;

    uint64_t dumps;
    enum { OUTSIDE, INSIDE, SKIPPING } place;
    bool stamped; // Something comes before the marker, and so perhaps before every line.
    size_t width; // 0 before the first full line.
    struct sxt_rtems_decoder decoder;
    struct odd_line odd[MOST_ODD_LINES];
    size_t odd_count;
};

struct sxt_error *sxt_rtems_console_create(const char *name, const struct sxt_rtems_sink *sink,
                                           struct sxt_rtems_console **ret)
{
    *ret = SXT_TRY_ALLOC(malloc(sizeof(**ret)));
    **ret = (struct sxt_rtems_console){.name = name, .sink = sink, .line_number = 1};
    return NULL;
}

void sxt_rtems_console_destroy(struct sxt_rtems_console *console)
{
    if (!console)
        return;
    for (size_t i = 0; i < MOST_ODD_LINES; i++)
        sxt_text_deinit(&console->odd[i].run);
    sxt_text_deinit(&console->line);
    sxt_rtems_decoder_deinit(&console->decoder);
    free(console);
}

static struct sxt_error *report(struct sxt_rtems_console *console, uint64_t line, struct sxt_error *err)
{
    return console->sink->flaw(console->sink->context, sxt_error_at_line(err, console->name, line, 0));
}

static struct sxt_error *give_up_dump(struct sxt_rtems_console *console, uint64_t line, struct sxt_error *err)
{
    console->place = SKIPPING;
    return report(console, line, err);
}

static struct sxt_error *garbled(struct sxt_rtems_console *console, uint64_t line)
{
    return give_up_dump(console, line,
                        sxt_fail(SXT_E_CORRUPT, "this line is garbled, so the rest of its dump is left out"));
}

static struct sxt_error *decode(struct sxt_rtems_console *console, const char *digits, size_t count)
{
    if (console->place != INSIDE)
        return NULL;
    struct sxt_error *err = sxt_rtems_decode(&console->decoder, digits, count);
    if (!err || err->code != SXT_E_CORRUPT)
        return err;
    return give_up_dump(console, console->line_number,
                        sxt_error_wrap(err, "the rest of this dump is left out"));
}

static bool is_digit(char c)
{
    return sxt_base64_digit((unsigned char)c) >= 0;
}

// Counts the padding too.
static size_t leading_run(const char *text, size_t length)
{
    size_t digits = 0;
    while (digits < length && is_digit(text[digits]))
        digits++;
    size_t run = digits;
    while (run < length && text[run] == '=' && digits % 4 >= 2 && run % 4)
        run++;
    return run;
}

// Paths and hashes are long too, but have no capitals.
static bool looks_like_data(const char *text, size_t length)
{
    bool capital = false;
    for (size_t i = 0, run = 0; i < length; i++) {
        run = is_digit(text[i]) ? run + 1 : 0;
        capital = run && (capital || (text[i] >= 'A' && text[i] <= 'Z'));
        if (capital && run >= LEAST_DATA_RUN)
            return true;
    }
    return false;
}

static const struct odd_line *suspect_besides(const struct sxt_rtems_console *console,
                                              const struct odd_line *one, const struct odd_line *other)
{
    return SXT_FIND(odd, console->odd, console->odd_count, odd->suspect && odd != one && odd != other);
}

// Noise in the middle of a line leaves its head before the noise, and its tail on a line of its own.
static struct sxt_error *settle_odd_lines(struct sxt_rtems_console *console)
{
    const struct odd_line *suspect = suspect_besides(console, NULL, NULL), *head = NULL, *tail = NULL;
    if (!suspect)
        return NULL;
    tail = &console->odd[console->odd_count - 1];
    for (const struct odd_line *odd = console->odd; odd < tail; odd++)
        head = !head || odd->run.length > head->run.length ? odd : head;
    if (!head || !tail->pure || tail->run.length >= console->width ||
        head->run.length + tail->run.length < console->width || suspect_besides(console, head, tail))
        return garbled(console, suspect->number);
    // The noise itself may look like base64, so the place of the tear is a guess.
    SXT_TRY(report(
        console, head->number,
        sxt_fail(SXT_E_CORRUPT,
                 "other output interrupts this line of the dump; it is taken to go on in line %" PRIu64,
                 tail->number)));
    SXT_TRY(decode(console, head->run.data, console->width - tail->run.length));
    return decode(console, tail->run.data, tail->run.length);
}

static size_t rank_as_last(const struct odd_line *odd, bool marked)
{
    if (!odd->pure || (marked && odd->run.length % 4))
        return 0;
    return odd->run.data[odd->run.length - 1] == '=' ? SIZE_MAX : odd->run.length;
}

// The last line of a dump is short.
static struct sxt_error *settle_last_line(struct sxt_rtems_console *console, bool marked)
{
    const struct odd_line *last = NULL;
    for (const struct odd_line *odd = console->odd; odd < console->odd + console->odd_count; odd++) {
        if (rank_as_last(odd, marked) > (last ? rank_as_last(last, marked) : 0))
            last = odd;
    }
    const struct odd_line *suspect = suspect_besides(console, last, NULL);
    if (suspect)
        return garbled(console, suspect->number);
    return last && !console->decoder.inflated ? decode(console, last->run.data, last->run.length) : NULL;
}

static struct sxt_error *close_dump(struct sxt_rtems_console *console, bool marked)
{
    if (console->place == INSIDE)
        SXT_TRY(settle_last_line(console, marked));
    struct sxt_error *err = NULL;
    if (console->place == INSIDE && !marked && !console->decoder.inflated)
        err = sxt_fail(SXT_E_CORRUPT, "the dump breaks off here, without its end marker");
    else if (console->place == INSIDE)
        err = sxt_rtems_decode_end(&console->decoder);
    console->place = OUTSIDE;
    return err ? report(console, console->line_number, err) : NULL;
}

static struct sxt_error *open_dump(struct sxt_rtems_console *console, bool zlib, bool stamped)
{
    SXT_TRY(close_dump(console, false));
    sxt_rtems_decoder_deinit(&console->decoder);
    console->decoder = (struct sxt_rtems_decoder){.sink = console->sink, .base64 = true, .zlib = zlib};
    console->place = INSIDE;
    console->stamped = stamped;
    console->width = console->odd_count = 0;
    console->dumps++;
    return console->sink->restart(console->sink->context);
}

static struct sxt_error *hold_odd_line(struct sxt_rtems_console *console, const char *text, size_t length,
                                       bool suspect)
{
    if (console->odd_count == MOST_ODD_LINES) { // In a flood of noise, the latest line replaces the last.
        if (console->odd[--console->odd_count].suspect)
            return garbled(console, console->odd[console->odd_count].number);
    }
    struct odd_line *odd = &console->odd[console->odd_count++];
    odd->run.length = 0;
    sxt_text_append(&odd->run, text, leading_run(text, length));
    odd->pure = odd->run.length == length;
    odd->suspect = suspect;
    odd->number = console->line_number;
    return sxt_text_error(&odd->run);
}

static struct sxt_error *take_full_line(struct sxt_rtems_console *console, const char *digits, size_t width)
{
    console->width = width;
    SXT_TRY(settle_odd_lines(console));
    console->odd_count = 0;
    return decode(console, digits, width);
}

static struct sxt_error *take_dump_line(struct sxt_rtems_console *console, const char *text, size_t length)
{
    while (length && text[length - 1] == ' ')
        length--;
    for (; length && *text == ' '; length--)
        text++;
    if (!length)
        return NULL;
    const char *blank = memrchr(text, ' ', length), *word = blank ? blank + 1 : text;
    size_t word_length = length - (size_t)(word - text),
           width = console->width ? console->width : TARGET_WIDTH;
    bool is_pure = leading_run(word, word_length) == word_length;
    // A mail program or a script may have wrapped the dump anew.
    if (!console->width && is_pure && word_length % 4 == 0 && looks_like_data(word, word_length) &&
        (!blank || console->stamped) && !suspect_besides(console, NULL, NULL))
        width = word_length;
    if (is_pure && word_length == width)
        return take_full_line(console, word, width);
    size_t run = leading_run(text, length);
    if (run >= width && run < length) // Noise came just before the line's end.
        return take_full_line(console, text, width);
    bool suspect = looks_like_data(text, length);
    return console->stamped ? hold_odd_line(console, word, word_length, suspect)
                            : hold_odd_line(console, text, length, suspect);
}

static struct sxt_error *take_line(struct sxt_rtems_console *console)
{
    const char *text = sxt_text_string(&console->line);
    size_t length = console->line.length;
    SXT_TRY(sxt_text_error(&console->line));
    const char *end = strstr(text, END_MARKER), *begin = strstr(text, BEGIN_MARKER);
    if (end && console->place == OUTSIDE)
        SXT_TRY(report(console, console->line_number,
                       sxt_fail(SXT_E_CORRUPT, "a dump ends here whose begin marker is missing")));
    if (end && console->place == INSIDE && !console->stamped)
        SXT_TRY(take_dump_line(console, text, strcspn(text, "*")));
    if (end)
        SXT_TRY(close_dump(console, true));
    struct sxt_str kind = sxt_str(begin ? begin + strlen(BEGIN_MARKER) : "");
    if (sxt_str_starts(kind, "***") || sxt_str_starts(kind, "ZLIB ***"))
        return open_dump(console, *kind.data == 'Z', text + strspn(text, " *") < begin);
    return console->place == INSIDE ? take_dump_line(console, text, length) : NULL;
}

// Whether the character belongs to a terminal's escape sequence.
static bool is_escaped(struct sxt_rtems_console *console, char c)
{
    bool escaped = console->escape != TEXT || c == '\033';
    if (c == '\033')
        console->escape = ESCAPE;
    else if (console->escape == ESCAPE)
        console->escape = c == '[' ? SEQUENCE : TEXT;
    else if (c >= '@')
        console->escape = TEXT;
    return escaped;
}

struct sxt_error *sxt_rtems_console_read(struct sxt_rtems_console *console, const void *bytes, size_t size)
{
    for (const char *c = bytes; size; c++, size--) {
        if (!*c) // Serial lines pad with these.
            continue;
        if (*c == '\n' || *c == '\r') {
            if (console->line.length)
                SXT_TRY(take_line(console));
            console->line.length = 0;
            console->line_number += console->previous != '\r';
            console->escape = TEXT;
        } else if (*c == '\xa0' && console->previous == '\xc2' && console->line.length) {
            console->line.data[console->line.length - 1] =
                ' '; // A no-break space, as pasted from a web page.
        } else if (!is_escaped(console, *c)) {
            sxt_text_char(&console->line, (char)(*c == '\t' ? ' ' : *c));
        }
        console->previous = *c;
        if (console->line.length == LONGEST_LINE) {
            console->line.length = 0;
            if (console->place == INSIDE)
                SXT_TRY(garbled(console, console->line_number));
        }
    }
    return NULL;
}

struct sxt_error *sxt_rtems_console_end(struct sxt_rtems_console *console)
{
    SXT_TRY(take_line(console));
    SXT_TRY(close_dump(console, false));
    if (console->dumps)
        return NULL;
    struct sxt_error *err =
        sxt_fail(SXT_E_NOT_FOUND, "no RTEMS records here: no record header at the start, and no line "
                                  "`" BEGIN_MARKER "***` or `" BEGIN_MARKER "ZLIB ***`");
    return sxt_error_at_offset(err, console->name, SXT_NO_OFFSET);
}
