#include "import/trace_dat/pages.h"

#include <inttypes.h>

#include "import/tracepoints/take.h"

enum { LONG_RECORD = 0, PADDING = 29, TIME_EXTEND = 30, TIME_STAMP = 31, DELTA_BITS = 27, STAMP_BITS = 59 };
enum { USED_MASK = (1 << 27) - 1, LOST_COUNT_STORED = 1 << 30, READ_BYTES = 256 << 10 };
#define EVENTS_LOST (UINT32_C(1) << 31)

struct page_reader {
    struct sxt_dat_records *records;
    struct sxt_dat_file *file;
    const struct sxt_dat_buffer *buffer;
    struct sxt_ftrace_lane *lane;
    uint64_t stamp;  // Of the last good page.
    bool lost;       // Events are missing before the next one.
    uint64_t missed; // How many, or 0 if that is not known.
    bool damaged;    // So was the page before, which spares a message.
};

static struct sxt_error *write_record(struct page_reader *reader, uint64_t stamp, const uint8_t *record,
                                      size_t size)
{
    uint64_t time = sxt_dat_time(&reader->file->clock, reader->buffer->cpu, stamp);
    if (SXT_UNLIKELY(time >> 62))
        return sxt_fail(SXT_E_CORRUPT, "an event's time is more than a century from the clock's start");
    if (SXT_UNLIKELY(reader->lost))
        SXT_TRY(sxt_ftrace_lose(reader->lane, reader->missed, time));
    reader->lost = false;
    return sxt_dat_write_record(reader->records, reader->lane, time, record, size);
}

static struct sxt_error *read_entries(struct page_reader *reader, uint64_t stamp, const uint8_t *at,
                                      const uint8_t *end)
{
    bool big_endian = reader->file->data.big_endian;
    while (end - at >= 4) {
        uint64_t head = sxt_load_number(at, 4, big_endian);
        uint64_t type = big_endian ? head >> DELTA_BITS : head & 31;
        uint64_t delta = big_endian ? head & sxt_low_mask(DELTA_BITS) : head >> 5, size = 4 * type;
        at += 4;
        if (type == PADDING && !delta) // The rest of the page is unused.
            return NULL;
        if (type == LONG_RECORD || type >= PADDING) {
            if (end - at < 4)
                return type == PADDING ? NULL : sxt_fail(SXT_E_CORRUPT, "a page ends within an entry");
            uint64_t word = sxt_load_number(at, 4, big_endian);
            at += 4;
            size = type >= TIME_EXTEND ? 0 : sxt_align_up(word, 4) - 4; // A length counts its own word.
            if (type >= TIME_EXTEND)
                delta += word << DELTA_BITS;
            if (type == TIME_STAMP)
                stamp &= ~sxt_low_mask(STAMP_BITS);
        }
        stamp += delta;
        if (size > (size_t)(end - at))
            return type == PADDING ? NULL
                                   : sxt_fail(SXT_E_CORRUPT, "a record reaches past the end of its page");
        if (type < PADDING)
            SXT_TRY(write_record(reader, stamp, at, size));
        at += size;
    }
    return NULL;
}

// `rest` is the page and those after it that are at hand. It is less than a page where the file is cut.
static struct sxt_error *read_page(struct page_reader *reader, struct sxt_str rest)
{
    const struct sxt_tracing_data *data = &reader->file->data;
    const uint8_t *page = (const uint8_t *)rest.data;
    size_t page_size = reader->buffer->page_size, head = 8 + data->long_size;
    size_t size = SXT_MIN(rest.length, page_size);
    if (size < head)
        return sxt_fail(SXT_E_CORRUPT, "a page is cut short");
    uint64_t stamp = sxt_load_number(page, 8, data->big_endian),
             commit = sxt_load_number(page + 8, data->long_size, data->big_endian), used = commit & USED_MASK;
    if (used > page_size - head)
        return sxt_fail(SXT_E_CORRUPT, "a page of %zu bytes claims to hold %" PRIu64, page_size, used);
    if (used && reader->stamp && rest.length >= page_size + 8) {
        uint64_t next = sxt_load_number(page + page_size, 8, data->big_endian);
        if (reader->stamp <= next && (stamp < reader->stamp || stamp > next))
            return sxt_fail(SXT_E_CORRUPT, "a page's time does not lie between those of its neighbours");
    }
    reader->stamp = used ? stamp : reader->stamp;
    if (commit & EVENTS_LOST) {
        bool counted = (commit & LOST_COUNT_STORED) && head + used + data->long_size <= size && !reader->lost;
        reader->missed = counted ? sxt_load_number(page + head + used, data->long_size, data->big_endian) : 0;
        reader->lost = true;
    }
    return read_entries(reader, stamp, page + head, page + SXT_MIN(head + used, size));
}

// Takes the outcome of reading what lies at `offset`.
static struct sxt_error *survive(struct page_reader *reader, struct sxt_error *err, uint64_t offset)
{
    bool told = reader->damaged;
    reader->damaged = err;
    if (!err || err->code != SXT_E_CORRUPT)
        return err;
    reader->lost = true;
    reader->missed = 0;
    if (told) {
        sxt_error_destroy(err);
        return NULL;
    }
    return sxt_dat_survive(reader->file,
                           err->file ? err : sxt_error_at_offset(err, reader->file->source.path, offset));
}

static struct sxt_error *read_run(struct page_reader *reader, struct sxt_str pages, uint64_t offset)
{
    while (pages.length) {
        SXT_TRY(survive(reader, read_page(reader, pages), offset));
        size_t size = sxt_take_bytes(&pages, SXT_MIN(pages.length, reader->buffer->page_size)).length;
        offset += reader->buffer->compressed ? 0 : size;
    }
    return NULL;
}

static struct sxt_error *read_chunks(struct page_reader *reader, struct sxt_byte_source *source, uint64_t end)
{
    uint64_t count;
    SXT_TRY(sxt_source_number(source, 4, &count));
    for (; count && source->at < end; count--) {
        uint64_t offset = source->at;
        struct sxt_str pages;
        struct sxt_error *err = sxt_dat_unpack(&reader->file->unpacker, source, &pages);
        SXT_TRY(err ? survive(reader, err, offset) : read_run(reader, pages, offset));
        SXT_TRY(sxt_progress_add(reader->file->conversion->monitor, source->at - offset));
    }
    return count ? sxt_fail(SXT_E_CORRUPT, "CPU %" PRIu32 " lacks %" PRIu64 " blocks", reader->buffer->cpu,
                            count)
                 : NULL;
}

static struct sxt_error *read_plain(struct page_reader *reader, struct sxt_byte_source *source, uint64_t end)
{
    uint64_t page_size = reader->buffer->page_size, most = (READ_BYTES / page_size + 1) * page_size;
    while (source->at < end) {
        uint64_t offset = source->at;
        struct sxt_str pages;
        SXT_TRY(sxt_source_bytes(source, SXT_MIN(most, end - offset), &pages));
        SXT_TRY(read_run(reader, pages, offset));
        SXT_TRY(sxt_progress_add(reader->file->conversion->monitor, pages.length));
    }
    return NULL;
}

struct sxt_error *sxt_dat_read_pages(struct sxt_dat_records *records, const struct sxt_dat_buffer *buffer)
{
    struct sxt_byte_source *source = &records->file->source;
    struct page_reader reader = {.records = records, .file = records->file, .buffer = buffer};
    SXT_TRY(sxt_ftrace_lane(records->output, buffer->instance, buffer->cpu, &reader.lane));
    source->at = SXT_MIN(buffer->offset, source->end);
    uint64_t size = SXT_MIN(buffer->size, source->end - source->at), end = source->at + size;
    if (size < buffer->size) {
        struct sxt_error *cut = sxt_fail(
            SXT_E_CORRUPT, "the file is cut short: CPU %" PRIu32 " has %" PRIu64 " of its %" PRIu64 " bytes",
            buffer->cpu, size, buffer->size);
        SXT_TRY(sxt_dat_survive(records->file, sxt_error_at_offset(cut, source->path, end)));
    }
    struct sxt_error *err =
        !size ? NULL : (buffer->compressed ? read_chunks : read_plain)(&reader, source, end);
    SXT_TRY(survive(&reader, err, source->at));
    reader.lane->cut_short = buffer->cut_short || size < buffer->size || reader.lost;
    return NULL;
}
