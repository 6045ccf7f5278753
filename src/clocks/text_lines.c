#include "clocks/text_lines.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#include "base/digits.h"
#include "base/file.h"
#include "base/odd_character.h"

enum { BUFFER_BYTES = 1 << 16, SLACK = 16, LONGEST_NUMBER = 400 };

struct sxt_error *sxt_field_fail(const struct sxt_text_line *line, size_t field, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct sxt_error *err = sxt_vfail(SXT_E_CORRUPT, format, arguments);
    va_end(arguments);
    const struct sxt_str *last = &line->fields[line->count - 1];
    const char *at = field < line->count ? line->fields[field].data : last->data + last->length;
    if (field < line->count)
        err = sxt_blame_paste(err, line->fields[field]);
    return sxt_error_at_line(err, line->path, line->number, (uint64_t)(at - line->start) + 1);
}

// The magnitude of a decimal number times 10^`shift`, or more than SXT_NS_MAX. False if it is no such number.
static bool read_decimal(const char *text, long shift, sxt_u128 *ret)
{
    size_t whole = strspn(text, "0123456789");
    const char *fraction = text + whole + (text[whole] == '.');
    size_t count = whole + strspn(fraction, "0123456789");
    const char *rest = fraction + (count - whole);
    if ((*rest | 0x20) == 'e' && isdigit((unsigned char)rest[1 + (rest[1] == '-' || rest[1] == '+')])) {
        char *end;
        long exponent = strtol(rest + 1, &end, 10), most = 2L * LONGEST_NUMBER;
        shift += exponent < -most ? -most : SXT_MIN(exponent, most);
        rest = end;
    }
    *ret = 0;
    // The digit after those that are kept rounds them.
    for (long i = 0, kept = (long)whole + shift; i <= kept && *ret <= SXT_NS_MAX; i++) {
        size_t at = (size_t)i;
        unsigned digit = at < count ? (unsigned)(at < whole ? text[at] : fraction[at - whole]) - '0' : 0;
        *ret = i < kept ? *ret * 10 + digit : *ret + (digit >= 5);
    }
    return count && !*rest;
}

static bool read_hexadecimal(const char *text, int shift, sxt_u128 *ret)
{
    char *end;
    long double value = roundl(sxt_parse_long_double(text, &end) * powl(10, shift));
    *ret = value < 0x1p63L ? (uint64_t)value : UINT64_MAX;
    return !*end;
}

struct sxt_error *sxt_field_time(const struct sxt_text_line *line, size_t field, int digits, const char *what,
                                 sxt_ns *ret)
{
    struct sxt_str typed = line->fields[field];
    char text[LONGEST_NUMBER + 1] = "";
    if (typed.length <= LONGEST_NUMBER && !memchr(typed.data, 0, typed.length))
        memcpy(text, typed.data, typed.length);
    const char *number = text + (*text == '-' || *text == '+');
    sxt_u128 size;
    bool hexadecimal = number[0] == '0' && (number[1] | 0x20) == 'x';
    if (!(hexadecimal ? read_hexadecimal(number, digits, &size) : read_decimal(number, digits, &size))) {
        struct sxt_error *err = sxt_field_fail(line, field, "expected %s, not '%.*s'", what,
                                               (int)SXT_MIN(typed.length, (size_t)40), typed.data);
        return strchr(text, ',') ? sxt_error_hint(err, "write a decimal point, and no commas in a number")
                                 : err;
    }
    if (size >= SXT_NS_MAX)
        return sxt_field_fail(line, field, "%s is more than the 292 years that a time can hold; expected %s",
                              text, what);
    *ret = *text == '-' ? -(sxt_ns)size : (sxt_ns)size;
    return NULL;
}

static bool ends_line(char c)
{
    return c == '\n' || c == '\r';
}

static bool ends_fields(char c)
{
    return ends_line(c) || c == '#' || c == '\x1a'; // DOS ends a file with that.
}

// Counting those that come with pasted text: the no-break space and the byte order mark.
static size_t blank_length(const char *at)
{
    if (*at == ' ' || *at == '\t' || *at == '\f')
        return 1;
    return memcmp(at, "\xc2\xa0", 2) == 0 ? 2 : memcmp(at, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

static const char *skip_blanks(const char *at)
{
    while (blank_length(at))
        at += blank_length(at);
    return at;
}

static struct sxt_str unquoted(const char *start, const char *end)
{
    bool quoted = end - start >= 2 && *start == '"' && end[-1] == '"';
    return (struct sxt_str){start + quoted, (size_t)(end - start) - (quoted ? 2 : 0)};
}

// What follows the first field decides the separator, so that a decimal comma is never taken for one.
static char separator_of(const char *at)
{
    while (!ends_fields(*at) && !blank_length(at) && *at != ',' && *at != ';')
        at++;
    at = skip_blanks(at);
    return (char)(*at == ',' || *at == ';' ? *at : ' ');
}

// Gives the end of the line.
static const char *split(struct sxt_text_line *line)
{
    const char *at = skip_blanks(line->start);
    char separator = separator_of(at);
    line->count = 0;
    for (size_t i = 0; !ends_fields(*at); i++) {
        const char *start = at, *end = at;
        while (!ends_fields(*at) && *at != separator && !(separator == ' ' && blank_length(at)))
            at = skip_blanks(at) > at ? skip_blanks(at) : (end = at + 1);
        struct sxt_str field = unquoted(start, end);
        size_t place = SXT_MIN(i, (size_t)SXT_MOST_FIELDS - 1);
        if (line->count <= place)
            line->fields[place] = field;
        if (field.length) // Empty ones at the end do not count.
            line->count = place + 1;
        at = skip_blanks(at + (*at == separator));
    }
    while (!ends_line(*at))
        at++;
    return at;
}

static struct sxt_error *take_lines(struct sxt_text_line *line, const struct sxt_line_sink *sink,
                                    const char *at, const char *end)
{
    for (; at < end; at += 1 + (at[0] == '\r' && at[1] == '\n')) {
        line->number++;
        line->start = at;
        if (sink->plain_line)
            SXT_TRY(sink->plain_line(sink->context, &at));
        if (at != line->start)
            continue;
        at = split(line);
        if (line->count)
            SXT_TRY(sink->line(sink->context, line));
    }
    return NULL;
}

// Fills the buffer, unless the file ends.
static struct sxt_error *fill(int fd, const char *path, char *buffer, size_t *length)
{
    while (*length < BUFFER_BYTES) {
        ssize_t got = read(fd, buffer + *length, BUFFER_BYTES - *length);
        if (got < 0 && errno != EINTR)
            return sxt_fail_errno(path, "read");
        if (!got)
            break;
        *length += got < 0 ? 0 : (size_t)got;
    }
    return NULL;
}

struct sxt_error *sxt_read_lines(const char *path, const struct sxt_line_sink *sink,
                                 struct sxt_monitor *monitor)
{
    SXT_AUTO(sxt_fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return sxt_fail_errno(path, "open");
    SXT_AUTO_FREE char *buffer = SXT_TRY_ALLOC(calloc(1, BUFFER_BYTES + SLACK));
    struct sxt_text_line line = {.path = path};
    for (size_t length = 0;;) {
        SXT_TRY(fill(fd, path, buffer, &length));
        if (!line.number && memchr(buffer, 0, SXT_MIN(length, (size_t)8)))
            return sxt_error_at_line(sxt_fail(SXT_E_CORRUPT, "this is UTF-16, or not text; save it as UTF-8"),
                                     path, 1, 1);
        if (length < BUFFER_BYTES) {
            memcpy(buffer + length, "\n", 2);
            return take_lines(&line, sink, buffer, buffer + length);
        }
        size_t whole = length - (buffer[length - 1] == '\r'); // Its LF may be yet to come.
        while (whole && !ends_line(buffer[whole - 1]))
            whole--;
        if (!whole)
            return sxt_error_at_line(sxt_fail(SXT_E_LIMIT, "the line is longer than %d bytes", BUFFER_BYTES),
                                     path, line.number + 1, 1);
        SXT_TRY(take_lines(&line, sink, buffer, buffer + whole));
        SXT_TRY(sxt_progress_add(monitor, whole));
        length -= whole;
        memmove(buffer, buffer + whole, length);
    }
}
