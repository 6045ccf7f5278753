#include "import/rtems/converter.h"

#include <inttypes.h>
#include <stdio.h>

#include "import/rtems/events.h"

#define MAGIC UINT32_C(0x82e14ec1)

// The format word is one of these bytes, four times.
enum { LE32 = 0x11, LE64 = 0x22, BE32 = 0x33, BE64 = 0x44 };
enum { VERSION_NUMBER = 1 };

// The CPUs share this much memory for their packets.
enum { ALL_PACKETS_BYTES = 8 << 20, LARGEST_PACKET_BYTES = 256 << 10 };

static size_t item_bytes(uint8_t format)
{
    return format == LE64 || format == BE64 ? 12 : 8;
}

bool sxt_rtems_is_header(const void *bytes, size_t size)
{
    const uint8_t *header = bytes;
    if (size < SXT_RTEMS_HEADER_SIZE || memcmp(header, header + 1, 3) != 0)
        return false;
    if (*header == LE32 || *header == LE64)
        return sxt_load_le32(header + 4) == MAGIC;
    return (*header == BE32 || *header == BE64) && sxt_load_be32(header + 4) == MAGIC;
}

struct sxt_error *sxt_rtems_converter_create(const struct sxt_rtems_options *options,
                                             struct sxt_rtems_converter **converter)
{
    *converter = SXT_TRY_ALLOC(calloc(1, sizeof(**converter)));
    (*converter)->options = *options;
    return NULL;
}

static void forget_run(struct sxt_rtems_converter *c, struct rtems_run *run)
{
    free(rtems_take_queue(c, &run->held).items);
    free(rtems_take_queue(c, &run->ring.chunk).items);
    *run = (struct rtems_run){0};
}

void sxt_rtems_converter_destroy(struct sxt_rtems_converter *converter)
{
    if (!converter)
        return;
    for (size_t i = 0; i < converter->cpus.count; i++) {
        forget_run(converter, &converter->cpus.items[i].run);
        sxt_ctf_stream_deinit(&converter->cpus.items[i].stream);
    }
    free(converter->cpus.items);
    free(converter->threads.items);
    sxt_map_deinit(&converter->thread_indexes);
    sxt_trace_class_destroy(converter->trace);
    free(converter);
}

struct sxt_rtems_counts sxt_rtems_count(const struct sxt_rtems_converter *converter)
{
    return converter->counts;
}

static struct sxt_error *set_cpu_count(struct sxt_rtems_converter *c, uint32_t count)
{
    SXT_TRY(SXT_RESERVE(&c->cpus, count));
    for (; c->cpus.count < count; c->cpus.count++) {
        struct rtems_cpu *cpu = &c->cpus.items[c->cpus.count];
        cpu->number = (uint32_t)c->cpus.count;
        char name[32], cpu_id[4];
        snprintf(name, sizeof(name), "stream_%u", cpu->number);
        sxt_store_le32(cpu_id, cpu->number);
        struct sxt_ctf_stream_options options = {
            .folder = c->options.folder,
            .withheld = c->options.withheld,
            .name = name,
            .cls = c->trace->streams,
            .id = cpu->number,
            .extras = {cpu_id, sizeof(cpu_id)},
            .packet_bytes = SXT_MIN(ALL_PACKETS_BYTES / count, (uint32_t)LARGEST_PACKET_BYTES),
        };
        SXT_TRY(sxt_ctf_stream_init(&cpu->stream, &options));
    }
    c->dump.cpu_count = count;
    return NULL;
}

static struct sxt_error *take_version(struct sxt_rtems_converter *c, struct rtems_item item)
{
    if (rtems_number(item) != VERSION_NUMBER)
        return sxt_fail(SXT_E_CORRUPT, "the first item is not VERSION");
    if (!item.data || item.data > SXT_RTEMS_LATEST_VERSION)
        return sxt_fail(SXT_E_CORRUPT, "the format version is %" PRIu64 ", but only 1 to %d are known",
                        item.data, SXT_RTEMS_LATEST_VERSION);
    if (c->trace && item.data != c->version)
        return sxt_error_hint(
            sxt_fail(SXT_E_CORRUPT, "this dump is of version %" PRIu64 ", unlike the first", item.data),
            "convert it on its own");
    if (!c->trace) {
        c->version = (unsigned)item.data;
        c->modern = c->version >= RTEMS_FIRST_MODERN_VERSION;
        SXT_TRY(sxt_rtems_declare(c));
        SXT_TRY(sxt_ctf_write_metadata(c->options.folder, c->options.withheld, c->trace));
    }
    SXT_TRY(set_cpu_count(c, 1));
    c->dump.has_version = true;
    return NULL;
}

static struct sxt_error *take_maximum(struct sxt_rtems_converter *c, uint64_t maximum)
{
    if (c->dump.has_maximum)
        return sxt_fail(SXT_E_CORRUPT, "there is a second PROCESSOR_MAXIMUM item");
    if (maximum >= SXT_RTEMS_MAX_CPUS)
        return sxt_fail(SXT_E_LIMIT, "the highest CPU is number %" PRIu64 ", but the limit is %d CPUs",
                        maximum, SXT_RTEMS_MAX_CPUS);
    c->dump.has_maximum = true;
    return set_cpu_count(c, (uint32_t)maximum + 1);
}

// The item has no event, but in version 10 it reads the clock, and so may cause a TIME_ADJUSTMENT.
static struct sxt_error *take_processor(struct sxt_rtems_converter *c, struct rtems_item item)
{
    if (item.data >= c->dump.cpu_count)
        return sxt_fail(SXT_E_CORRUPT, "a chunk is of CPU %" PRIu64 ", but the highest is number %u",
                        item.data, c->dump.cpu_count - 1);
    bool was_flowing = c->cpus.items[c->dump.cpu].run.flowing;
    c->dump.cpu = (uint32_t)item.data;
    c->dump.in_body = true;
    struct rtems_cpu *cpu = &c->cpus.items[c->dump.cpu];
    if (!c->modern)
        return NULL;
    if (was_flowing)
        return cpu->run.flowing || cpu->run.anchored ? sxt_rtems_deliver(c, cpu, item) : NULL;
    cpu->run.strays += cpu->run.flowing;
    return cpu->run.flowing ? NULL : sxt_rtems_timeline_add(c, cpu, item);
}

static struct sxt_error *release_cpu(struct sxt_rtems_converter *c, struct rtems_cpu *cpu)
{
    SXT_TRY(sxt_rtems_ring_release(c, cpu, 0));
    return sxt_rtems_timeline_guess(c, cpu);
}

static size_t held_by(const struct rtems_cpu *cpu)
{
    return cpu->run.held.count + cpu->run.ring.chunk.count;
}

static struct sxt_error *release_fullest(struct sxt_rtems_converter *c)
{
    struct rtems_cpu *fullest = c->cpus.items;
    for (size_t i = 1; i < c->cpus.count; i++)
        fullest = held_by(&c->cpus.items[i]) > held_by(fullest) ? &c->cpus.items[i] : fullest;
    return release_cpu(c, fullest);
}

// Any item at all, which starts at `bytes`.
SXT_NOINLINE static struct sxt_error *take_item(struct sxt_rtems_converter *c, const uint8_t *bytes,
                                                struct rtems_item item)
{
    if (*bytes == c->dump.format && sxt_rtems_is_header(bytes, SXT_RTEMS_HEADER_SIZE))
        return sxt_error_hint(sxt_fail(SXT_E_CORRUPT, "a second header starts here"),
                              "split the input at this byte, and convert each part on its own");
    if (!c->dump.has_version)
        return take_version(c, item);
    switch (rtems_kind(c, item)) {
    case KIND_VERSION:
        return sxt_fail(SXT_E_CORRUPT, "there is a second VERSION item");
    case KIND_PROCESSOR_MAXIMUM:
        return take_maximum(c, item.data);
    case KIND_PROCESSOR:
        SXT_TRY(take_processor(c, item));
        return c->held < SXT_RTEMS_MAX_HELD ? NULL : release_fullest(c);
    case KIND_FREQUENCY:
        if (!item.data || item.data > INT64_MAX)
            return sxt_fail(SXT_E_CORRUPT, "the counter's frequency is given as %" PRIu64 " Hz", item.data);
        c->dump.scale = ((UINT64_C(1) << 63) + (c->modern ? item.data / 2 : item.data - 1)) / item.data;
        break;
    case KIND_RING_SIZE:
        c->dump.ring_size = item.data;
        break;
    default:
        break;
    }
    struct rtems_cpu *cpu = &c->cpus.items[c->dump.cpu];
    SXT_TRY(c->modern ? sxt_rtems_timeline_add(c, cpu, item) : sxt_rtems_ring_add(c, cpu, item));
    return c->held < SXT_RTEMS_MAX_HELD ? NULL : release_fullest(c);
}

// The CPU whose plain items can be written as they come, or NULL.
static struct rtems_cpu *flowing_cpu(struct sxt_rtems_converter *c)
{
    struct rtems_cpu *cpu = c->dump.has_version ? &c->cpus.items[c->dump.cpu] : NULL;
    return cpu && cpu->run.flowing && !cpu->run.ring.doubtful ? cpu : NULL;
}

SXT_ALWAYS_INLINE struct rtems_item load_item(const uint8_t *at, uint8_t format)
{
    if (format == LE32 || format == LE64)
        return (struct rtems_item){sxt_load_le32(at),
                                   format == LE32 ? sxt_load_le32(at + 4) : sxt_load_le64(at + 4)};
    return (struct rtems_item){sxt_load_be32(at),
                               format == BE32 ? sxt_load_be32(at + 4) : sxt_load_be64(at + 4)};
}

static struct sxt_error *take_items(struct sxt_rtems_converter *c, const uint8_t *bytes, size_t count)
{
    const uint8_t format = c->dump.format;
    const uint32_t format_word = format * UINT32_C(0x01010101);
    const size_t size = item_bytes(format);
    struct rtems_cpu *cpu = flowing_cpu(c);
    struct sxt_error *err = NULL;
    size_t done = 0;
    for (; done < count; done++, bytes += size) {
        struct rtems_item item = load_item(bytes, format);
        enum rtems_kind kind = rtems_kind(c, item);
        if (SXT_LIKELY(cpu && kind <= KIND_IRQ_EXIT && rtems_stamp(item) && item.word != format_word)) {
            rtems_advance(&cpu->run.clock, rtems_stamp(item));
            if (SXT_LIKELY(!(err = rtems_read_clock(c, cpu))))
                err = rtems_write(c, cpu, kind, item);
        } else {
            err = take_item(c, bytes, item);
            cpu = flowing_cpu(c);
        }
        if (SXT_UNLIKELY(err))
            break;
    }
    c->counts.items += done;
    c->dump.offset += done * size;
    return err;
}

static struct sxt_error *take_header(struct sxt_rtems_converter *c)
{
    if (!sxt_rtems_is_header(c->dump.pending, SXT_RTEMS_HEADER_SIZE))
        return sxt_fail(SXT_E_CORRUPT,
                        "this is no RTEMS record stream: the format word or magic number is wrong");
    c->dump.format = *c->dump.pending;
    c->dump.offset = SXT_RTEMS_HEADER_SIZE;
    return NULL;
}

static struct sxt_error *take_bytes(struct sxt_rtems_converter *c, const uint8_t *bytes, size_t size)
{
    struct rtems_dump *dump = &c->dump;
    while (size) {
        size_t unit = dump->format ? item_bytes(dump->format) : SXT_RTEMS_HEADER_SIZE, taken;
        if (dump->format && !dump->pending_bytes && size >= unit) {
            taken = size - size % unit;
            SXT_TRY(take_items(c, bytes, size / unit));
        } else {
            taken = SXT_MIN(size, unit - dump->pending_bytes);
            memcpy(dump->pending + dump->pending_bytes, bytes, taken);
            dump->pending_bytes = (dump->pending_bytes + taken) % unit;
            if (!dump->pending_bytes)
                SXT_TRY(dump->format ? take_items(c, dump->pending, 1) : take_header(c));
        }
        bytes += taken;
        size -= taken;
    }
    return NULL;
}

// Notes a failure, and gives one in the stream its place.
static struct sxt_error *outcome(struct sxt_rtems_converter *c, struct sxt_error *err)
{
    c->failed |= err != NULL;
    if (!err || (err->code != SXT_E_CORRUPT && err->code != SXT_E_LIMIT))
        return err;
    return sxt_error_at_offset(err, c->options.source, c->dump.offset);
}

struct sxt_error *sxt_rtems_feed(struct sxt_rtems_converter *converter, const void *bytes, size_t size)
{
    return outcome(converter, take_bytes(converter, bytes, size));
}

// Here and in end_dump, one CPU's trouble must not cost the others their events, so work goes on.
struct sxt_error *sxt_rtems_flush(struct sxt_rtems_converter *converter)
{
    struct sxt_error *err = NULL;
    SXT_EACH(cpu, &converter->cpus) {
        if (cpu->stream.started && !cpu->stream.failed)
            sxt_error_keep_first(&err, sxt_ctf_cut(&cpu->stream, rtems_nanoseconds(cpu->latest)));
    }
    return outcome(converter, err);
}

static struct sxt_error *end_dump(struct sxt_rtems_converter *c)
{
    struct sxt_error *err = NULL;
    SXT_EACH(cpu, &c->cpus) {
        if (!cpu->stream.failed)
            sxt_error_keep_first(&err, release_cpu(c, cpu));
        forget_run(c, &cpu->run);
    }
    if (err || c->failed)
        return err;
    if (c->dump.pending_bytes)
        return sxt_fail(SXT_E_CORRUPT, "the stream ends inside %s",
                        c->dump.format ? "an item" : "its header");
    return c->trace ? NULL : sxt_fail(SXT_E_CORRUPT, "the stream has no items");
}

struct sxt_error *sxt_rtems_restart(struct sxt_rtems_converter *converter)
{
    if (!converter->dump.format && !converter->dump.pending_bytes)
        return NULL;
    struct sxt_error *err = outcome(converter, end_dump(converter));
    converter->dump = (struct rtems_dump){0};
    converter->failed = false;
    return err;
}

struct sxt_error *sxt_rtems_finish(struct sxt_rtems_converter *converter)
{
    struct sxt_error *ending = outcome(converter, end_dump(converter)), *err = sxt_rtems_flush(converter);
    // A CPU without events still exists, which an empty packet says.
    uint64_t end = 0;
    for (size_t i = 0; i < converter->cpus.count; i++)
        end = SXT_MAX(end, converter->cpus.items[i].latest);
    for (size_t i = 0; i < converter->cpus.count && !err; i++) {
        if (!converter->cpus.items[i].stream.started)
            err = sxt_ctf_cut(&converter->cpus.items[i].stream, rtems_nanoseconds(end));
    }
    if (converter->distrusted)
        sxt_say(converter->options.monitor, SXT_WARNING,
                "%" PRIu64 " items were left out, as the ring may have overwritten them while they were sent",
                converter->distrusted);
    sxt_error_keep_first(&err, ending);
    return err;
}
