#include "compare/baseline.h"

#include <ctype.h>
#include <inttypes.h>
#include <zlib.h>

#include "base/file.h"

#define MAGIC "sextant-baseline"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
enum { VERSION = 1, LARGEST_FILE = 64 << 20, HEAD = 512 };

struct baseline_reader {
    const char *path, *at, *end;
    uint64_t line;
    struct sxt_str word; // The next; empty at the end.
    uint32_t checksum;   // Of those before it.
    struct sxt_text names[4];
};

static void baseline_reader_cleanup(struct baseline_reader *reader)
{
    for (size_t i = 0; i < SXT_COUNT(reader->names); i++)
        sxt_text_deinit(&reader->names[i]);
}

static bool is_blank(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static void advance(struct baseline_reader *reader)
{
    if (reader->word.length) {
        uLong sum = crc32_z(reader->checksum, (const Bytef *)reader->word.data, reader->word.length);
        reader->checksum = (uint32_t)crc32_z(sum, (const Bytef *)" ", 1);
    }
    for (; reader->at < reader->end && is_blank(*reader->at); reader->at++)
        reader->line += *reader->at == '\n';
    const char *start = reader->at;
    while (reader->at < reader->end && !is_blank(*reader->at))
        reader->at++;
    reader->word = (struct sxt_str){start, (size_t)(reader->at - start)};
}

static struct baseline_reader start_reading(struct sxt_str text, const char *path)
{
    size_t mark = text.length >= 3 && memcmp(text.data, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;
    struct baseline_reader reader = {path, text.data + mark, text.data + text.length, .line = 1};
    advance(&reader);
    return reader;
}

static bool accept(struct baseline_reader *reader, const char *word)
{
    bool found = sxt_str_equal(reader->word, sxt_str(word));
    if (found)
        advance(reader);
    return found;
}

// One that a merge or an editor has spoilt still counts, so that its error is about a baseline.
bool sxt_is_baseline(const char *path)
{
    char head[HEAD];
    size_t size = sxt_read_head(path, head, sizeof(head)), kept = 0;
    for (size_t i = 0; i < size; i++) { // UTF-16 has zeros between the letters.
        head[kept] = head[i];
        kept += head[i] != '\0';
    }
    const char *found = memmem(head, kept, MAGIC " ", sizeof(MAGIC));
    return found && (found - head <= 3 || found[-1] == '\n');
}

static struct sxt_error *damaged(const struct baseline_reader *reader, const char *what)
{
    struct sxt_error *err = reader->word.length
                                ? sxt_fail(SXT_E_CORRUPT, "the baseline is damaged: expected %s", what)
                                : sxt_fail(SXT_E_CORRUPT, "the baseline is cut short");
    return sxt_error_hint(sxt_error_at_line(err, reader->path, reader->line, 0),
                          "It cannot be edited, merged or saved in another encoding. Restore it, or make it "
                          "again with 'sextant baseline'.");
}

static struct sxt_error *expect(struct baseline_reader *reader, const char *word)
{
    return accept(reader, word) ? NULL : damaged(reader, word);
}

static bool at_number(const struct baseline_reader *reader)
{
    return reader->word.length && isdigit((unsigned char)*reader->word.data);
}

static struct sxt_error *read_number(struct baseline_reader *reader, int64_t *ret)
{
    bool valid = at_number(reader);
    int64_t value = 0;
    for (size_t i = 0; valid && i < reader->word.length; i++) {
        unsigned char c = (unsigned char)reader->word.data[i];
        valid = isdigit(c) && !__builtin_mul_overflow(value, 10, &value) &&
                !__builtin_add_overflow(value, c - '0', &value);
    }
    *ret = valid ? value : 0;
    if (!valid)
        return damaged(reader, "a number");
    advance(reader);
    return NULL;
}

static struct sxt_error *read_numbers(struct baseline_reader *reader, int64_t *const *places, size_t count)
{
    for (size_t i = 0; i < count; i++)
        SXT_TRY(read_number(reader, places[i]));
    return NULL;
}

static struct sxt_error *read_list(struct baseline_reader *reader, const char *title, int64_t *items,
                                   size_t most, size_t *count)
{
    SXT_TRY(expect(reader, title));
    for (*count = 0; *count < most && at_number(reader);) {
        int64_t value, times = 1;
        SXT_TRY(read_number(reader, &value));
        SXT_TRY(accept(reader, "x") ? read_number(reader, &times) : NULL);
        if ((uint64_t)times > most - *count)
            return damaged(reader, "a shorter list");
        while (times--)
            items[(*count)++] = value;
    }
    return NULL;
}

static struct sxt_error *read_name(struct baseline_reader *reader, struct sxt_text *out, const char **ret)
{
    struct sxt_str word = reader->word;
    out->length = 0;
    if (!word.length)
        return damaged(reader, "a name");
    for (size_t i = 0; i < word.length && !sxt_str_equal(word, sxt_str("-")); i++) {
        char c = word.data[i];
        if (c == '%') {
            if (word.length - i < 3 || !isxdigit((unsigned char)word.data[i + 1]) ||
                !isxdigit((unsigned char)word.data[i + 2]))
                return damaged(reader, "a name");
            c = (char)strtol((char[]){word.data[i + 1], word.data[i + 2], '\0'}, NULL, 16);
            i += 2;
        }
        sxt_text_char(out, c);
    }
    advance(reader);
    *ret = SXT_TRY_STRING(out);
    return NULL;
}

static struct sxt_error *read_series(struct baseline_reader *reader, struct sxt_digest *digest)
{
    struct sxt_subject subject = {0};
    while (subject.kind < SXT_CHANGE_KINDS && !accept(reader, sxt_change_kind_name(subject.kind)))
        subject.kind++;
    if (subject.kind == SXT_CHANGE_KINDS)
        return damaged(reader, "a series, or the end");
    while (subject.measure < SXT_MEASURES && !accept(reader, sxt_change_measure_name(subject.measure)))
        subject.measure++;
    if (subject.measure == SXT_MEASURES)
        return damaged(reader, "a measure");
    const char **names[] = {&subject.service, &subject.label, &subject.actor, &subject.part};
    for (size_t i = 0; i < SXT_COUNT(names); i++)
        SXT_TRY(read_name(reader, &reader->names[i], names[i]));
    uint32_t number;
    size_t known = digest->series.count, slices;
    SXT_TRY(sxt_digest_add(digest, subject, &number));
    if (number != known)
        return damaged(reader, number == SXT_NONE ? "fewer series" : "each series once");
    struct sxt_series *series = &digest->series.items[number];
    SXT_TRY(expect(reader, "total"));
    SXT_TRY(read_number(reader, &series->total));
    SXT_TRY(read_list(reader, "slices", series->slices, SXT_SLICES, &slices));
    if (!sxt_is_distribution(&subject))
        return NULL;
    int64_t *figures[] = {&series->count, &series->p50,  &series->p99,
                          &series->role,  &series->port, &series->followed};
    SXT_TRY(expect(reader, "count"));
    SXT_TRY(read_numbers(reader, figures, SXT_COUNT(figures)));
    SXT_TRY(read_list(reader, "sample", series->sample, SXT_SERIES_SAMPLE, &series->sample_count));
    return read_list(reader, "tail", series->tail, SXT_SERIES_TAIL, &series->tail_count);
}

struct sxt_error *sxt_baseline_parse(struct sxt_str text, const char *path, struct sxt_digest *digest)
{
    SXT_AUTO(baseline_reader) struct baseline_reader reader = start_reading(text, path);
    int64_t version, checksum;
    SXT_TRY(expect(&reader, MAGIC));
    SXT_TRY(read_number(&reader, &version));
    if (version > VERSION)
        return sxt_error_hint(
            sxt_error_at_line(sxt_fail(SXT_E_UNSUPPORTED,
                                       "the baseline has version %" PRId64
                                       ", and is from a newer Sextant: this one reads up to version %d",
                                       version, VERSION),
                              path, 1, 0),
            "Upgrade Sextant, or make the baseline again with 'sextant baseline'.");
    int64_t *figures[] = {&digest->duration, &digest->shows, &digest->lost_events, &digest->lost_time,
                          &digest->unnamed};
    SXT_TRY(expect(&reader, "recording"));
    SXT_TRY(read_name(&reader, reader.names, &digest->tracer));
    digest->tracer = SXT_TRY_ALLOC(sxt_arena_string(&digest->arena, digest->tracer));
    SXT_TRY(read_numbers(&reader, figures, SXT_COUNT(figures)));
    while (!accept(&reader, "end"))
        SXT_TRY(read_series(&reader, digest));
    struct baseline_reader at_checksum = reader;
    SXT_TRY(read_number(&reader, &checksum));
    if (checksum != at_checksum.checksum)
        return damaged(&at_checksum, "a checksum that matches what comes before it");
    return reader.word.length ? damaged(&reader, "nothing after the end") : NULL;
}

struct sxt_error *sxt_baseline_read(const char *path, struct sxt_digest *digest)
{
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    SXT_TRY(sxt_read_file(path, LARGEST_FILE, &text));
    const char *bytes = SXT_TRY_STRING(&text);
    return sxt_baseline_parse((struct sxt_str){bytes, text.length}, path, digest);
}

static void write_name(struct sxt_text *out, const char *name)
{
    sxt_text_add(out, *name ? " " : " -");
    for (const char *at = name; *at; at++) {
        unsigned char c = (unsigned char)*at;
        bool is_plain = c > ' ' && c <= '~' && c != '%' && (c != '-' || at > name);
        sxt_text_printf(out, is_plain ? "%c" : "%%%02X", c);
    }
}

static void write_numbers(struct sxt_text *out, const char *title, const int64_t *items, size_t count)
{
    sxt_text_add(out, title);
    for (size_t i = 0; i < count; i++)
        sxt_text_printf(out, " %" PRId64, items[i]);
    sxt_text_char(out, '\n');
}

static void write_list(struct sxt_text *out, const char *title, const int64_t *items, size_t count)
{
    sxt_text_add(out, title);
    for (size_t i = 0, run; i < count; i += run) {
        for (run = 1; i + run < count && items[i + run] == items[i];)
            run++;
        sxt_text_printf(out, " %" PRId64, items[i]);
        if (run > 2)
            sxt_text_printf(out, " x %zu", run);
        else
            run = 1;
    }
    sxt_text_char(out, '\n');
}

struct sxt_error *sxt_baseline_write(const struct sxt_digest *digest, struct sxt_text *out)
{
    sxt_text_printf(out, MAGIC " %d\nrecording", VERSION);
    write_name(out, digest->tracer);
    int64_t figures[] = {digest->duration, digest->shows, digest->lost_events, digest->lost_time,
                         digest->unnamed};
    write_numbers(out, "", figures, SXT_COUNT(figures));
    SXT_EACH(series, &digest->series) {
        const struct sxt_subject *subject = &series->subject;
        const char *names[] = {subject->service, subject->label, subject->actor, subject->part};
        sxt_text_printf(out, "%s %s", sxt_change_kind_name(subject->kind),
                        sxt_change_measure_name(subject->measure));
        for (size_t i = 0; i < SXT_COUNT(names); i++)
            write_name(out, names[i]);
        write_numbers(out, "\n  total", &series->total, 1);
        write_list(out, "  slices", series->slices, SXT_SLICES);
        if (!sxt_is_distribution(subject))
            continue;
        int64_t counts[] = {series->count, series->p50,  series->p99,
                            series->role,  series->port, series->followed};
        write_numbers(out, "  count", counts, SXT_COUNT(counts));
        write_list(out, "  sample", series->sample, series->sample_count);
        write_list(out, "  tail", series->tail, series->tail_count);
    }
    sxt_text_add(out, "end");
    const char *words = SXT_TRY_STRING(out);
    struct baseline_reader reader = start_reading((struct sxt_str){words, out->length}, NULL);
    while (reader.word.length)
        advance(&reader);
    sxt_text_printf(out, " %" PRIu32 "\n", reader.checksum);
    return sxt_text_error(out);
}
