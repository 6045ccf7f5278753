#include "import/perf/converter.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "import/perf/comms.h"
#include "import/perf/other_records.h"

enum { MOST_CPUS = 1 << 14, SIDEBAND_BYTES = 1 << 16, MOST_COUNTERS = 1 << 20 };

struct perf_stream {
    struct sxt_ctf_stream out;
    uint32_t breaks; // As its latest record had them.
    // What the kernel said it had lost as it went on, and what it said when perf asked at the end.
    uint64_t lost, lost_in_all;
};

struct perf_converter {
    struct sxt_perf_recording *recording;
    const char *folder;
    struct sxt_perf_classes classes;
    SXT_ARRAY(struct perf_stream *) streams[SXT_PERF_STREAM_KINDS]; // By CPU.
    size_t stream_count;
    uint64_t first, latest; // Of the records' times.

    struct sxt_perf_comms comms;
    struct sxt_map counter_places;
    SXT_ARRAY(uint64_t) counters; // What each was last read as.
    struct sxt_text sideband, sideband_path;
    int sideband_fd;
};

static void perf_converter_cleanup(struct perf_converter *converter)
{
    for (unsigned kind = 0; kind < SXT_PERF_STREAM_KINDS; kind++) {
        for (size_t i = 0; i < converter->streams[kind].count; i++) {
            struct perf_stream *stream = converter->streams[kind].items[i];
            if (stream)
                sxt_ctf_stream_deinit(&stream->out);
            free(stream);
        }
        free(converter->streams[kind].items);
    }
    sxt_perf_classes_deinit(&converter->classes);
    sxt_perf_comms_deinit(&converter->comms);
    sxt_map_deinit(&converter->counter_places);
    free(converter->counters.items);
    sxt_text_deinit(&converter->sideband);
    sxt_text_deinit(&converter->sideband_path);
    sxt_fd_cleanup(&converter->sideband_fd);
}

SXT_COLD static struct sxt_error *add_stream(struct perf_converter *converter, unsigned kind, uint32_t cpu)
{
    SXT_TRY(SXT_REACH(&converter->streams[kind], cpu));
    struct perf_stream *stream = SXT_TRY_ALLOC(calloc(1, sizeof(*stream)));
    converter->streams[kind].items[cpu] = stream;
    char name[32], extras[4];
    snprintf(name, sizeof(name), "%s%s_%u", kind & SXT_PERF_NO_TIME ? "untimed_" : "",
             kind & SXT_PERF_NO_CPU ? "samples" : "cpu", cpu);
    sxt_store_le32(extras, cpu);
    size_t count = converter->stream_count++;
    struct sxt_ctf_stream_options options = {
        .folder = converter->folder,
        .name = name,
        .cls = converter->classes.streams[kind],
        .id = cpu,
        .extras = {extras, kind & SXT_PERF_NO_CPU ? 0 : sizeof(extras)},
        // So that the packets in hand fit in memory, however many CPUs there are.
        .packet_bytes = count < 32    ? 256 << 10
                        : count < 512 ? 16 << 10
                                      : 1 << 10,
        .withheld = SXT_PRIVATE,
        .untimed = kind & SXT_PERF_NO_TIME,
    };
    return sxt_ctf_stream_init(&stream->out, &options);
}

// `cpu` is below MOST_CPUS.
SXT_ALWAYS_INLINE struct sxt_error *find_stream(struct perf_converter *converter, unsigned kind, uint32_t cpu,
                                                struct perf_stream **ret)
{
    if (SXT_UNLIKELY(cpu >= converter->streams[kind].count || !converter->streams[kind].items[cpu]))
        SXT_TRY(add_stream(converter, kind, cpu));
    *ret = converter->streams[kind].items[cpu];
    return NULL;
}

// A loss before a stream's first event may have begun with the recording.
static struct sxt_error *begin_loss(const struct perf_converter *converter, struct perf_stream *stream)
{
    return stream->out.started ? NULL : sxt_ctf_cut(&stream->out, converter->first);
}

// Nothing says which CPU's records a damaged stretch held, so each may have lost some there.
static struct sxt_error *note_breaks(const struct perf_converter *converter, struct perf_stream *stream,
                                     uint32_t breaks)
{
    if (breaks <= stream->breaks)
        return NULL;
    stream->breaks = breaks;
    SXT_TRY(begin_loss(converter, stream));
    return sxt_ctf_lose_packets(&stream->out, 1, converter->latest);
}

SXT_COLD static struct sxt_error *drop_sample(struct perf_converter *converter,
                                              const struct sxt_perf_ordered *next)
{
    struct sxt_perf_recording *recording = converter->recording;
    return sxt_perf_complain(recording,
                             sxt_error_at_offset(sxt_fail(SXT_E_CORRUPT, "a sample's fields do not fit it"),
                                                 recording->files.items[next->file].path, next->offset));
}

SXT_ALWAYS_INLINE struct sxt_error *write_event(struct perf_converter *converter,
                                                const struct sxt_perf_ordered *next, uint32_t attr,
                                                const struct sxt_perf_sample *sample)
{
    const struct sxt_perf_class *cls = &converter->classes.events[attr];
    unsigned kind = cls->stream_kind;
    // perf's own samples, such as those of `--off-cpu`, may have a place for the CPU and leave it open.
    uint32_t cpu = kind & SXT_PERF_NO_CPU || sample->cpu == -1 ? 0 : (uint32_t)sample->cpu;
    if (SXT_UNLIKELY(cpu >= MOST_CPUS || !cls->declared))
        return drop_sample(converter, next);
    struct perf_stream *stream;
    SXT_TRY(find_stream(converter, kind, cpu, &stream));
    if (SXT_UNLIKELY(next->breaks > stream->breaks))
        SXT_TRY(note_breaks(converter, stream, next->breaks));
    struct sxt_ctf_stream *out = &stream->out;
    SXT_TRY(sxt_ctf_room(out, converter->latest, sxt_perf_event_room(cls, next->record.size)));
    uint64_t clock = out->clock;
    uint8_t *at = out->at + 4;
    if (SXT_UNLIKELY(kind & SXT_PERF_NO_TIME))
        sxt_store_le32(out->at, attr);
    else
        at = sxt_ctf_put_header(out, attr, converter->latest);
    at = sxt_perf_write_event(converter->recording, &converter->classes, cls, sample,
                              sxt_perf_comm_of(&converter->comms, sample->tid), at);
    if (SXT_UNLIKELY(!at)) {
        out->clock = clock;
        return drop_sample(converter, next);
    }
    sxt_ctf_commit(out, at);
    return NULL;
}

// A sample that reads counters is an event of each one that has risen, with the rise as its period.
static struct sxt_error *write_counters(struct perf_converter *converter, const struct sxt_perf_ordered *next,
                                        struct sxt_perf_sample *sample)
{
    const struct sxt_perf_recording *recording = converter->recording;
    const struct sxt_perf_attr *leader = &recording->attrs.items[next->attr];
    if (!(leader->sample_type & SXT_PERF_RARE_FIELDS))
        sample->rare = (struct sxt_perf_rare_fields){0};
    for (size_t i = 0; i < sample->values.count; i++) {
        const uint8_t *entry = sample->values.items + 8 * i * sample->stride;
        const struct sxt_perf_id *id =
            sxt_perf_find_id(recording, sxt_perf_u64(recording, entry + (size_t)8 * sample->id_gap));
        if (!id)
            return drop_sample(converter, next);
        // An inherited counter counts for each thread apart.
        uint64_t key = (uint64_t)(id - recording->ids.items) << 32 |
                       (leader->flags & SXT_PERF_INHERIT ? (uint32_t)sample->tid : 0);
        uint32_t place = sxt_map_get(&converter->counter_places, key);
        if (place == SXT_NONE) {
            place = (uint32_t)converter->counters.count;
            if (place >= MOST_COUNTERS)
                return sxt_error_at_offset(
                    sxt_fail(SXT_E_LIMIT, "the recording has more than 1,048,576 counters"),
                    recording->conversion->path, SXT_NO_OFFSET);
            SXT_TRY(SXT_PUSH(&converter->counters, 0));
            SXT_TRY(sxt_map_put(&converter->counter_places, key, place));
        }
        sample->period = sxt_perf_u64(recording, entry) - converter->counters.items[place];
        converter->counters.items[place] += sample->period;
        SXT_TRY(sample->period ? write_event(converter, next, id->attr, sample) : NULL);
    }
    return NULL;
}

// Does the same as take_sample, in half the time. False leaves the sample to that.
SXT_ALWAYS_INLINE bool take_usual_sample(struct perf_converter *converter,
                                         const struct sxt_perf_ordered *next)
{
    const struct sxt_perf_class *cls = &converter->classes.events[next->attr];
    const struct sxt_perf_attr *attr = &converter->recording->attrs.items[next->attr];
    const uint8_t *bytes = next->record.bytes;
    size_t size = next->record.size, start = attr->fixed_end + 4U, cgroup_size = cls->fields ? 8 : 0;
    if (!cls->usual || size < start + SXT_COMMON_BYTES)
        return false;
    uint32_t cpu = sxt_load_le32(bytes + attr->cpu_at), raw_size = sxt_load_le32(bytes + attr->fixed_end);
    struct perf_stream *stream = cpu < converter->streams->count ? converter->streams->items[cpu] : NULL;
    if (!stream || next->breaks > stream->breaks || raw_size < SXT_COMMON_BYTES ||
        start + raw_size + cgroup_size > size ||
        (size_t)(stream->out.limit - stream->out.at) < SXT_CTF_HEADER_ROOM + sxt_perf_event_room(cls, size))
        return false;
    uint64_t clock = stream->out.clock;
    uint8_t *at = sxt_ctf_put_header(&stream->out, next->attr, converter->latest);
    int32_t tid = (int32_t)sxt_load_le32(bytes + attr->thread_at + 4);
    at = mempcpy(at, sxt_perf_comm_of(&converter->comms, tid), SXT_PERF_COMM_BYTES);
    at = mempcpy(at, bytes + attr->thread_at, 8);
    *at++ = bytes[start + SXT_COMMON_FLAGS];
    if (!(at = sxt_tracepoint_write(cls->tracepoint, bytes + start, raw_size, at))) {
        stream->out.clock = clock;
        return false;
    }
    sxt_ctf_commit(&stream->out, cgroup_size ? mempcpy(at, bytes + start + raw_size, 8) : at);
    return true;
}

SXT_NOINLINE static struct sxt_error *take_sample(struct perf_converter *converter,
                                                  const struct sxt_perf_ordered *next)
{
    const struct sxt_perf_attr *attr = &converter->recording->attrs.items[next->attr];
    struct sxt_perf_sample sample;
    if (SXT_UNLIKELY(!sxt_perf_parse_sample(converter->recording, attr, &next->record, &sample)))
        return drop_sample(converter, next);
    if (SXT_UNLIKELY(attr->sample_type & PERF_SAMPLE_READ) && sample.id_gap)
        return write_counters(converter, next, &sample);
    return write_event(converter, next, next->attr, &sample);
}

// The kernel says what a buffer has lost when there is room again. Since 6.1 perf also asks each counter at
// the end, and writes the answer with no time, which counts the same records again and perhaps some more.
SXT_NOINLINE static struct sxt_error *take_loss(struct perf_converter *converter,
                                                const struct sxt_perf_ordered *next)
{
    const struct sxt_perf_recording *recording = converter->recording;
    const struct sxt_perf_attr *attr = &recording->attrs.items[next->attr];
    struct sxt_perf_record record = next->record;
    bool of_buffer = record.type == PERF_RECORD_LOST;
    size_t at = SXT_PERF_HEAD_BYTES + (of_buffer ? 8 : 0);
    uint64_t count = at + 8 <= record.size ? sxt_perf_u64(recording, record.bytes + at) : 0;
    if (!count || (!of_buffer && record.misc & SXT_PERF_MISC_FILTERED))
        return NULL;
    struct sxt_perf_sample trailer;
    sxt_perf_parse_trailer(recording, attr, record, &trailer);
    bool is_total = !of_buffer && !next->time && attr->read_format & SXT_PERF_FORMAT_LOST;
    const struct sxt_perf_id *id = sxt_perf_find_id(recording, trailer.id);
    int32_t cpu = id && (is_total || trailer.cpu < 0) ? id->cpu : trailer.cpu;
    unsigned kind = cpu < 0 && converter->classes.streams[SXT_PERF_NO_CPU] ? SXT_PERF_NO_CPU : 0;
    while (!converter->classes.streams[kind])
        kind++;
    struct perf_stream *stream;
    SXT_TRY(find_stream(converter, kind,
                        kind & SXT_PERF_NO_CPU || cpu < 0 || cpu >= MOST_CPUS ? 0 : (uint32_t)cpu, &stream));
    stream->lost_in_all += is_total ? count : 0;
    stream->lost += of_buffer ? count : 0;
    if (is_total)
        return NULL;
    SXT_TRY(begin_loss(converter, stream));
    return sxt_ctf_lose_events(&stream->out, count, converter->latest);
}

static struct sxt_error *flush_sideband(struct perf_converter *converter)
{
    struct sxt_text *held = &converter->sideband, *path = &converter->sideband_path;
    SXT_TRY(sxt_text_error(held));
    if (converter->sideband_fd < 0) {
        sxt_text_printf(path, "%s/" SXT_SIDEBAND_FILE, converter->folder);
        const char *name = sxt_text_string(path);
        SXT_TRY(sxt_text_error(path));
        converter->sideband_fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666 & ~SXT_PRIVATE);
        if (converter->sideband_fd < 0)
            return sxt_fail_errno(name, "create");
    }
    SXT_TRY(sxt_write_all(converter->sideband_fd, path->data, held->data, held->length));
    held->length = 0;
    return NULL;
}

static struct sxt_error *take_sideband(void *context, const struct sxt_sideband *record)
{
    struct perf_converter *converter = context;
    SXT_TRY(sxt_perf_comms_update(&converter->comms, record));
    sxt_sideband_append(&converter->sideband, record);
    return converter->sideband.length >= SIDEBAND_BYTES ? flush_sideband(converter) : NULL;
}

static struct sxt_error *take_record(void *context, const struct sxt_perf_ordered *next)
{
    struct perf_converter *converter = context;
    converter->latest = SXT_MAX(converter->latest, next->time);
    if (SXT_UNLIKELY(!converter->first) && next->time) {
        converter->first = next->time;
        // After what perf found at its start, which in a ring may be long ago.
        SXT_EACH(record, &converter->recording->saved.records)
            SXT_TRY(take_sideband(converter, record));
    }
    uint32_t type = next->record.type;
    if (SXT_LIKELY(type == PERF_RECORD_SAMPLE))
        return take_usual_sample(converter, next) ? NULL : take_sample(converter, next);
    if (type == PERF_RECORD_LOST || type == PERF_RECORD_LOST_SAMPLES)
        return take_loss(converter, next);
    return sxt_perf_to_sideband(converter->recording, next, take_sideband, converter);
}

static struct sxt_error *end_stream(const struct perf_converter *converter, struct perf_stream *stream,
                                    uint32_t breaks)
{
    if (stream->lost_in_all > stream->lost) {
        SXT_TRY(begin_loss(converter, stream));
        SXT_TRY(sxt_ctf_lose_events(&stream->out, stream->lost_in_all - stream->lost, converter->latest));
    }
    if (stream->out.clock < converter->latest)
        SXT_TRY(note_breaks(converter, stream, breaks));
    return sxt_ctf_cut(&stream->out, stream->out.clock);
}

struct sxt_error *sxt_perf_write_trace(struct sxt_perf_recording *recording, struct sxt_perf_survey *survey,
                                       const char *folder)
{
    SXT_AUTO(perf_converter) struct perf_converter converter = {recording, folder, .sideband_fd = -1};
    SXT_TRY(sxt_perf_classes_init(&converter.classes, recording));
    SXT_TRY(sxt_ctf_write_metadata(folder, SXT_PRIVATE, converter.classes.trace));
    SXT_TRY(sxt_perf_read_in_order(recording, survey, take_record, &converter));
    for (unsigned kind = 0; kind < SXT_PERF_STREAM_KINDS; kind++) {
        for (size_t i = 0; i < converter.streams[kind].count; i++) {
            struct perf_stream *stream = converter.streams[kind].items[i];
            SXT_TRY(stream ? end_stream(&converter, stream, survey->breaks) : NULL);
        }
    }
    return flush_sideband(&converter);
}
