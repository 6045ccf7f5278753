#include "trace/sideband.h"

#include <stdio.h>
#include <unistd.h>

#include "base/file.h"

enum { BUFFER_BYTES = 1 << 18 }; // A record has less than 64 KiB of text.

char *sxt_trace_hidden_file(const struct sxt_trace *trace, const char *name)
{
    char *path;
    int folder = (int)(sxt_file_name(trace->metadata) - trace->metadata);
    return asprintf(&path, "%.*s%s", folder, trace->metadata, name) < 0 ? NULL : path;
}

struct sxt_error *sxt_sideband_reader_init(struct sxt_sideband_reader *reader, const struct sxt_trace *trace,
                                           unsigned kinds)
{
    *reader = (struct sxt_sideband_reader){.due = SXT_NS_MAX, .trace = trace, .kinds = kinds};
    for (size_t i = 0; i < trace->cls->stream_count && !reader->clock; i++)
        reader->clock = trace->cls->streams[i].clock;
    SXT_AUTO_FREE char *path = SXT_TRY_ALLOC(sxt_trace_hidden_file(trace, SXT_SIDEBAND_FILE));
    if (access(path, F_OK) != 0)
        return NULL;
    uint64_t size;
    SXT_TRY(sxt_file_open(path, &reader->fd, &size));
    reader->path = SXT_TAKE(path);
    reader->buffer = SXT_TRY_ALLOC(malloc(BUFFER_BYTES));
    return sxt_sideband_next(reader);
}

void sxt_sideband_reader_deinit(struct sxt_sideband_reader *reader)
{
    if (reader->path)
        close(reader->fd);
    free(reader->path);
    free(reader->buffer);
}

// Tries to have `size` bytes in the buffer.
static struct sxt_error *fill(struct sxt_sideband_reader *reader, size_t size)
{
    if (reader->filled - reader->at >= size)
        return NULL;
    reader->filled -= reader->at;
    memmove(reader->buffer, reader->buffer + reader->at, reader->filled);
    reader->at = 0;
    size_t got;
    SXT_TRY(sxt_read_at(reader->fd, reader->path, reader->buffer + reader->filled,
                        BUFFER_BYTES - reader->filled, reader->offset, &got));
    reader->offset += got;
    reader->filled += got;
    return NULL;
}

struct sxt_error *sxt_sideband_next(struct sxt_sideband_reader *reader)
{
    struct sxt_sideband *record = &reader->record;
    struct sxt_sideband_head *head = &record->head;
    reader->due = SXT_NS_MAX;
    do {
        SXT_TRY(fill(reader, sizeof(*head)));
        if (reader->filled - reader->at < sizeof(*head))
            return NULL;
        memcpy(head, reader->buffer + reader->at, sizeof(*head));
        size_t size = sizeof(*head) + head->build_id_length + head->text_length + 1;
        SXT_TRY(fill(reader, size));
        const char *bytes = reader->buffer + reader->at;
        if (reader->filled - reader->at < size || bytes[size - 1] || head->kind > SXT_SIDEBAND_SWITCH_OUT)
            return sxt_error_at_offset(sxt_fail(SXT_E_CORRUPT, "a sideband record is damaged"), reader->path,
                                       reader->offset - (reader->filled - reader->at));
        record->build_id = (struct sxt_str){bytes + sizeof(*head), head->build_id_length};
        record->text = (struct sxt_str){record->build_id.data + head->build_id_length, head->text_length};
        reader->at += size;
    } while (!(reader->kinds >> head->kind & 1));
    if (head->time != SXT_NS_MIN && reader->clock)
        head->time = sxt_ns_add(sxt_clock_time(reader->clock, (uint64_t)head->time), reader->trace->shift);
    reader->due = head->time = SXT_MIN(head->time, SXT_NS_MAX - 1);
    return NULL;
}

enum sxt_switch_records sxt_switch_records_of(const struct sxt_trace_class *trace)
{
    const char *whose = sxt_env_string(trace, SXT_SIDEBAND_SWITCHES);
    return !whose                       ? SXT_NO_SWITCH_RECORDS
           : strcmp(whose, "cpus") == 0 ? SXT_SWITCHES_OF_CPUS
                                        : SXT_SWITCHES_OF_THREADS;
}

struct sxt_error *sxt_switch_records_span(const struct sxt_trace *trace, struct sxt_span *ret)
{
    *ret = SXT_EMPTY_SPAN;
    SXT_AUTO(sxt_sideband_reader) struct sxt_sideband_reader reader;
    SXT_TRY(sxt_sideband_reader_init(&reader, trace, SXT_SIDEBAND(SWITCH_IN) | SXT_SIDEBAND(SWITCH_OUT)));
    while (reader.due != SXT_NS_MAX) {
        if (reader.due != SXT_NS_MIN)
            *ret = sxt_span_union(*ret, (struct sxt_span){reader.due, reader.due});
        SXT_TRY(sxt_sideband_next(&reader));
    }
    return NULL;
}
