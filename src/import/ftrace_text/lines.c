#include "import/ftrace_text/lines.h"

#include "base/file.h"
#include "import/tracepoints/take.h"

enum { RAW_BYTES = 1 << 16, TEXT_BYTES = 2 * SXT_LONGEST_LINE, HEAD_BYTES = 256 };

// Where the compressed data starts, or NULL.
static const char *find_deflated(struct sxt_str head)
{
    const char *mark = sxt_str_find(head, "TRACE:\n\x78");
    if (mark && mark + 9 <= sxt_str_end(head) && (0x7800 + (uint8_t)mark[8]) % 31 == 0)
        return mark + 7;
    return sxt_str_starts(head, "\x1f\x8b") ? head.data : NULL;
}

static const char *wide_encoding(struct sxt_str head)
{
    if (sxt_str_starts(head, "\xff\xfe") ||
        (head.length > 3 && head.data[0] && !head.data[1] && !head.data[3]))
        return "UTF-16LE";
    if (sxt_str_starts(head, "\xfe\xff") ||
        (head.length > 3 && head.data[1] && !head.data[0] && !head.data[2]))
        return "UTF-16BE";
    return NULL;
}

struct sxt_error *sxt_line_reader_init(struct sxt_line_reader *reader, const char *path,
                                       struct sxt_monitor *monitor)
{
    reader->path = path;
    reader->monitor = monitor;
    SXT_TRY(sxt_file_open(path, &reader->fd, &reader->size));
    reader->raw = SXT_TRY_ALLOC(malloc(RAW_BYTES));
    reader->text = SXT_TRY_ALLOC(malloc(TEXT_BYTES));
    struct sxt_str head = {reader->raw, 0};
    SXT_TRY(sxt_read_at(reader->fd, path, reader->raw, HEAD_BYTES, 0, &head.length));
    const char *deflated = find_deflated(head), *encoding = wide_encoding(head);
    if (deflated) {
        if (inflateInit2(&reader->inflater, MAX_WBITS + 32) != Z_OK) // With either header.
            return sxt_no_memory();
        reader->form = SXT_DEFLATED_LINES;
        reader->offset = (uint64_t)(deflated - head.data);
    } else if (encoding) {
        reader->converter = iconv_open("UTF-8", encoding);
        if ((intptr_t)reader->converter == -1)
            return sxt_fail_errno(path, "read UTF-16");
        reader->form = SXT_WIDE_LINES;
    }
    return NULL;
}

void sxt_line_reader_deinit(struct sxt_line_reader *reader)
{
    if (reader->form == SXT_DEFLATED_LINES)
        inflateEnd(&reader->inflater);
    if (reader->form == SXT_WIDE_LINES)
        iconv_close(reader->converter);
    sxt_fd_cleanup(&reader->fd);
    sxt_error_destroy(reader->flaw);
    free(reader->raw);
    free(reader->text);
}

static void end_early(struct sxt_line_reader *reader, const char *what)
{
    reader->ended = true;
    reader->flaw = sxt_error_at_offset(sxt_fail(SXT_E_CORRUPT, "the %s is damaged or cut short", what),
                                       reader->path, reader->offset);
}

// What is not used of the raw bytes is read again next time.
static void decode(struct sxt_line_reader *reader, size_t got, char *out, size_t *room)
{
    size_t left = got, wanted = *room;
    if (reader->form == SXT_WIDE_LINES) {
        char *in = reader->raw;
        iconv(reader->converter, &in, &left, &out, room);
        reader->offset += got - left;
        reader->ended = !got;
        if (got && left == got)
            end_early(reader, "UTF-16 text");
        return;
    }
    z_stream *inflater = &reader->inflater;
    inflater->next_in = (Bytef *)reader->raw;
    inflater->avail_in = (uInt)got;
    inflater->next_out = (Bytef *)out;
    inflater->avail_out = (uInt)wanted;
    int status = inflate(inflater, Z_NO_FLUSH);
    reader->offset += got - inflater->avail_in;
    *room = inflater->avail_out;
    uint8_t next[2] = {0};
    size_t count;
    if (status == Z_STREAM_END) { // gzip files may be joined.
        sxt_error_destroy(sxt_read_at(reader->fd, reader->path, next, 2, reader->offset, &count));
        reader->ended = next[0] != 0x1f || next[1] != 0x8b || inflateReset(inflater) != Z_OK;
    } else if (status != Z_OK) {
        end_early(reader, "compressed text");
    }
}

static struct sxt_error *refill(struct sxt_line_reader *reader)
{
    reader->filled -= reader->at;
    memmove(reader->text, reader->text + reader->at, reader->filled);
    reader->at = 0;
    char *out = reader->text + reader->filled;
    size_t room = TEXT_BYTES - reader->filled, got;
    uint64_t before = reader->offset;
    if (reader->form == SXT_PLAIN_LINES) {
        SXT_TRY(sxt_read_at(reader->fd, reader->path, out, room, reader->offset, &got));
        reader->offset += got;
        reader->ended = !got;
        room -= got;
    } else {
        SXT_TRY(sxt_read_at(reader->fd, reader->path, reader->raw, RAW_BYTES, reader->offset, &got));
        decode(reader, got, out, &room);
    }
    reader->filled = TEXT_BYTES - room;
    // A carriage return ends a line, unless more of the line's end follows.
    for (char *end = reader->text + reader->filled; (out = memchr(out, '\r', (size_t)(end - out)));)
        *out = (char)(out + 1 < end && (out[1] == '\n' || out[1] == '\r') ? ' ' : '\n');
    return sxt_progress_add(reader->monitor, reader->offset - before);
}

struct sxt_error *sxt_line_next(struct sxt_line_reader *reader, struct sxt_str *ret)
{
    for (;;) {
        const char *start = reader->text + reader->at;
        size_t left = reader->filled - reader->at;
        const char *end = memchr(start, '\n', left);
        if (!end && !reader->ended && left < SXT_LONGEST_LINE) {
            SXT_TRY(refill(reader));
            continue;
        }
        *ret = (struct sxt_str){left ? start : NULL, end ? (size_t)(end - start) : left};
        reader->at += ret->length + (end != NULL);
        bool skipped = reader->skipping;
        reader->skipping = !end && !reader->ended;
        if (!left)
            return NULL;
        if (skipped)
            continue;
        reader->number++;
        reader->too_long = ret->length >= SXT_LONGEST_LINE;
        reader->unended = !end;
        sxt_take_literal(ret, "\xef\xbb\xbf");
        while (ret->length && (sxt_is_blank(sxt_str_end(*ret)[-1]) || sxt_str_end(*ret)[-1] == '\x1a'))
            ret->length--;
        return NULL;
    }
}
