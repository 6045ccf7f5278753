#include "ctf/metadata.h"

#include <inttypes.h>

#include "base/bytes.h"
#include "base/file.h"
#include "base/odd_character.h"
#include "ctf/builder.h"
#include "ctf/ctf2/ctf2.h"
#include "ctf/tsdl/tsdl.h"

enum { MAX_METADATA_BYTES = 64 << 20, PACKET_MAGIC = 0x75d11d57 };

// Offsets in the header of a metadata packet.
enum {
    CONTENT_BITS_AT = 24,
    PACKET_BITS_AT = 28,
    SCHEMES_AT = 32, // Compression, encryption and checksum, a byte each.
    MAJOR_AT = 35,
    SHORT_HEADER = 37,
    HEADER_BITS_AT = 40,
    LONG_HEADER = 44,
};

struct packet {
    size_t header, content, size; // In bytes from its start.
};

static uint32_t load_u32(const char *from, bool big_endian)
{
    return big_endian ? sxt_load_be32(from) : sxt_load_le32(from);
}

static bool has_magic(struct sxt_str bytes)
{
    return bytes.length >= 4 &&
           (sxt_load_le32(bytes.data) == PACKET_MAGIC || sxt_load_be32(bytes.data) == PACKET_MAGIC);
}

static bool is_all_zero(struct sxt_str bytes)
{
    return !bytes.length || (!bytes.data[0] && memcmp(bytes.data, bytes.data + 1, bytes.length - 1) == 0);
}

static bool is_ctf2(struct sxt_str text)
{
    size_t at = 0;
    while (at + 1 < text.length && (text.data[at] == '\n' || text.data[at] == '\r' || text.data[at] == ' '))
        at++;
    return text.data[at] == SXT_CTF2_SEPARATOR;
}

static struct sxt_error *read_packet_header(struct sxt_str bytes, struct packet *ret)
{
    if (bytes.length < SHORT_HEADER) {
        *ret = (struct packet){SHORT_HEADER, SHORT_HEADER, SHORT_HEADER};
        return NULL;
    }
    if (!has_magic(bytes))
        return sxt_fail(SXT_E_CORRUPT, "a metadata packet does not start with the magic number");
    if (bytes.data[SCHEMES_AT] || bytes.data[SCHEMES_AT + 1])
        return sxt_fail(SXT_E_UNSUPPORTED, "the metadata is compressed or encrypted");

    bool big_endian = sxt_load_be32(bytes.data) == PACKET_MAGIC;
    bool is_long = bytes.data[MAJOR_AT] == 2 && bytes.length >= LONG_HEADER &&
                   load_u32(bytes.data + HEADER_BITS_AT, big_endian) == 8 * LONG_HEADER;
    uint32_t content_bits = load_u32(bytes.data + CONTENT_BITS_AT, big_endian);
    uint32_t packet_bits = load_u32(bytes.data + PACKET_BITS_AT, big_endian);
    *ret = (struct packet){is_long ? LONG_HEADER : SHORT_HEADER, content_bits / 8, packet_bits / 8};
    if (content_bits % 8 || packet_bits % 8 || ret->content < ret->header || ret->content > ret->size)
        return sxt_fail(SXT_E_CORRUPT, "a metadata packet has impossible sizes: %u bits of content in %u",
                        content_bits, packet_bits);

    return NULL;
}

// Joins, in place, the contents of the packets that lie in `text` from `start` on.
static struct sxt_error *unwrap_packets(const char *path, struct sxt_monitor *monitor, struct sxt_text *text,
                                        size_t start)
{
    struct sxt_str rest = {text->data + start, text->length - start};
    char *out = text->data + start;
    while (!is_all_zero(rest)) {
        struct packet packet = {0};
        struct sxt_error *err = read_packet_header(rest, &packet);
        if (err)
            return sxt_error_at_offset(err, path, text->length - start - rest.length);
        bool cut = packet.content > rest.length;
        size_t length = SXT_MIN(packet.content, rest.length) - SXT_MIN(packet.header, rest.length);
        memmove(out, rest.data + SXT_MIN(packet.header, rest.length), length);
        out += length;
        if (cut) {
            err = sxt_fail(SXT_E_CORRUPT, "a metadata packet claims %zu bytes but %zu remain", packet.content,
                           rest.length);
            sxt_say_error(monitor, SXT_DAMAGE,
                          sxt_error_at_offset(err, path, text->length - start - rest.length));
            struct sxt_str joined = {text->data + start, (size_t)(out - text->data) - start};
            if (joined.length && !is_ctf2(joined))
                out = text->data + start + sxt_tsdl_whole_length(joined);
        }
        size_t size = SXT_MIN(packet.size, rest.length); // The last padding may be missing.
        rest = (struct sxt_str){rest.data + size, rest.length - size};
    }
    sxt_text_commit(text, out);
    return NULL;
}

struct sxt_error *sxt_metadata_read(const char *path, struct sxt_monitor *monitor, struct sxt_text *out)
{
    SXT_TRY(sxt_progress_add(monitor, 0));
    SXT_AUTO(sxt_fd) int fd = -1;
    uint64_t size;
    SXT_TRY(sxt_file_open(path, &fd, &size));
    if (size > MAX_METADATA_BYTES)
        return sxt_error_at_offset(sxt_metadata_limit(MAX_METADATA_BYTES, "bytes"), path, SXT_NO_OFFSET);

    size_t start = out->length, got;
    char *room = SXT_TRY_ALLOC(sxt_text_reserve(out, size));
    SXT_TRY(sxt_read_at(fd, path, room, size, 0, &got));
    sxt_text_commit(out, room + got);
    return has_magic((struct sxt_str){room, got}) ? unwrap_packets(path, monitor, out, start) : NULL;
}

// Nanoseconds given as seconds would put every event at the last time that we can hold, and all durations at
// 0.
static void drop_impossible_offsets(const char *path, struct sxt_monitor *monitor,
                                    struct sxt_trace_class *trace)
{
    const int64_t most = SXT_NS_MAX / SXT_SECOND;
    for (size_t i = 0; i < trace->stream_count; i++) {
        struct sxt_clock_class *clock = (struct sxt_clock_class *)trace->streams[i].clock;
        if (!clock || (clock->offset_seconds > -most && clock->offset_seconds < most))
            continue;
        struct sxt_error *what = sxt_fail(SXT_E_CORRUPT,
                                          "ignoring the clock's offset of %" PRId64
                                          " seconds, which is outside the years 1678 to 2262; "
                                          "times count from the clock's own zero",
                                          clock->offset_seconds);
        sxt_say_error(monitor, SXT_WARNING, sxt_error_at_offset(what, path, SXT_NO_OFFSET));
        clock->offset_seconds = 0;
        clock->offset_cycles = 0;
        clock->unix_epoch = false;
    }
}

static struct sxt_error *parse(const char *path, struct sxt_str text, struct sxt_monitor *monitor,
                               struct sxt_trace_class **ret)
{
    if (text.length > MAX_METADATA_BYTES)
        return sxt_metadata_limit(MAX_METADATA_BYTES, "bytes");
    if (is_all_zero(text))
        return sxt_error_hint(
            sxt_fail(SXT_E_CORRUPT, "the metadata is empty"),
            "if LTTng is still recording, run 'lttng stop' or 'lttng rotate' first\n"
            "if the tracer was killed, the metadata of another run with the same settings may fit");

    if (text.length >= 2 && (memcmp(text.data, "\xff\xfe", 2) == 0 || memcmp(text.data, "\xfe\xff", 2) == 0))
        return sxt_error_hint(
            sxt_fail(SXT_E_UNSUPPORTED, "the metadata starts with the byte order mark of UTF-16 or UTF-32"),
            "save it as UTF-8");
    if (*text.data == '{' && memmem(text.data, text.length, "\"preamble\"", strlen("\"preamble\"")))
        return sxt_error_hint(sxt_fail(SXT_E_CORRUPT, "the CTF 2 metadata lacks its record separators"),
                              "put the byte 0x1e before each fragment; copying the text often drops it");

    SXT_AUTO(sxt_builder) struct sxt_builder builder = {0};
    SXT_TRY(sxt_builder_init(&builder));
    SXT_TRY((is_ctf2(text) ? sxt_ctf2_parse : sxt_tsdl_parse)(path, text, monitor, &builder));
    SXT_TRY(sxt_builder_finish(&builder, ret));
    drop_impossible_offsets(path, monitor, *ret);
    return NULL;
}

// The line on which a parser notices that the text is cut: the last, or where a comment opens and never
// closes.
static uint64_t line_of_cut(struct sxt_str text)
{
    uint64_t line = 1, comment_line = 0;
    for (size_t i = 0; i < text.length; i++) {
        line += text.data[i] == '\n';
        if (i && memcmp(text.data + i - 1, comment_line ? "*/" : "/*", 2) == 0)
            comment_line = comment_line ? 0 : line;
    }
    return comment_line ? comment_line : line;
}

// A tracer that is still running, or was killed, leaves its last declaration unfinished. Those before it
// still serve. Takes `err`, and gives it back if that is not what happened.
static struct sxt_error *parse_before_cut(const char *path, struct sxt_str text, struct sxt_error *err,
                                          struct sxt_monitor *monitor, struct sxt_trace_class **ret)
{
    if (err->code != SXT_E_CORRUPT || !err->line || is_ctf2(text))
        return err;
    struct sxt_str whole = {text.data, sxt_tsdl_whole_length(text)}, trimmed = text;
    while (trimmed.length && (uint8_t)trimmed.data[trimmed.length - 1] <= ' ')
        trimmed.length--;
    if (whole.length >= trimmed.length || err->line < line_of_cut(trimmed))
        return err;
    SXT_AUTO(sxt_trace_class) struct sxt_trace_class *trace = NULL;
    SXT_AUTO(sxt_error) struct sxt_error *again = parse(path, whole, monitor, &trace);
    if (again || !trace || !trace->streams->event_count)
        return err;
    struct sxt_error *cut =
        sxt_fail(SXT_E_CORRUPT, "the last declaration is unfinished (%s); skipped %zu bytes", err->message,
                 text.length - whole.length);
    sxt_say_error(monitor, SXT_DAMAGE, sxt_error_at_line(cut, path, err->line, err->column));
    sxt_error_destroy(err);
    *ret = SXT_TAKE(trace);
    return NULL;
}

// Names a pasted character at the place of `err`, which it takes, or else hints at one on its line or
// anywhere. *certain says that it is at the place.
static struct sxt_error *name_odd_character(struct sxt_str text, struct sxt_error *err, bool *certain)
{
    struct sxt_odd_character suspect = {0};
    uint64_t line = 1, column = 1, suspect_line = 0, suspect_column = 0;
    for (size_t at = 0; at < text.length; at++, column++) {
        if (text.data[at] == '\n') {
            line++;
            column = 0;
        }
        if ((uint8_t)text.data[at] < 0x80)
            continue;
        struct sxt_odd_character odd = sxt_odd_character((struct sxt_str){text.data + at, text.length - at});
        if ((*certain = odd.length && line == err->line && column == err->column)) {
            SXT_AUTO(sxt_error) struct sxt_error *vague = err;
            struct sxt_error *named = sxt_error_at_line(
                sxt_fail(SXT_E_CORRUPT, "%s cannot stand here", odd.name), vague->file, line, column);
            return *odd.remedy ? sxt_error_hint(named, "%s", odd.remedy) : named;
        }
        if (*odd.remedy && (!suspect.length || (line == err->line && suspect_line != line))) {
            suspect = odd;
            suspect_line = line;
            suspect_column = column;
        }
    }
    if (!suspect.length || (err->hint && suspect_line != err->line))
        return err;
    return sxt_error_hint(err, "line %" PRIu64 ", column %" PRIu64 " has %s; if that is the cause, %s",
                          suspect_line, suspect_column, suspect.name, suspect.remedy);
}

struct sxt_error *sxt_metadata_parse(const char *path, struct sxt_str text, struct sxt_monitor *monitor,
                                     struct sxt_trace_class **ret)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (text.length >= 3 && memcmp(text.data, byte_order_mark, 3) == 0)
        text = (struct sxt_str){text.data + 3, text.length - 3};
    struct sxt_error *err = parse(path, text, monitor, ret);
    bool pasted = false;
    if (err && err->line && err->code != SXT_E_LIMIT)
        err = name_odd_character(text, err, &pasted);
    if (err && !pasted)
        err = parse_before_cut(path, text, err, monitor, ret);
    return err && !err->file ? sxt_error_at_offset(err, path, SXT_NO_OFFSET) : err;
}
