#include "import/perf/recording.h"

#include <unistd.h>

enum { MOST_COMPLAINTS = 10, MOST_ATTRS = 1 << 15, MOST_IDS = 1 << 20 };

void sxt_perf_recording_deinit(struct sxt_perf_recording *recording)
{
    for (size_t i = 0; i < recording->files.count; i++)
        close(recording->files.items[i].fd);
    free(recording->files.items);
    free(recording->attrs.items);
    free(recording->ids.items);
    sxt_map_deinit(&recording->id_places);
    sxt_tracing_data_deinit(&recording->tracing);
    sxt_interner_deinit(&recording->binaries);
    free(recording->build_ids.items);
    sxt_saved_state_deinit(&recording->saved);
    sxt_arena_deinit(&recording->arena);
}

struct sxt_error *sxt_perf_complain(struct sxt_perf_recording *recording, struct sxt_error *err)
{
    if (!err || err->code != SXT_E_CORRUPT)
        return err;
    if (recording->complaints < MOST_COMPLAINTS) {
        recording->complaints++;
        return recording->conversion->note_damage(recording->conversion, err);
    }
    sxt_error_destroy(err);
    return NULL;
}

uint64_t sxt_perf_mirror_fields(uint64_t word, const uint8_t *widths)
{
    uint64_t mirrored = 0;
    for (unsigned at = 0; *widths; at += *widths++)
        mirrored |= (word >> (64 - at - *widths) & sxt_low_mask(*widths)) << at;
    return mirrored;
}

static uint8_t bytes_of(uint64_t sample_type, uint64_t fields)
{
    return (uint8_t)(8 * __builtin_popcountll(sample_type & fields));
}

// Gives the next word of a sample to `field`, if it is there.
static uint8_t place(struct sxt_perf_attr *attr, uint64_t field)
{
    uint8_t at = attr->fixed_end;
    attr->fixed_end += bytes_of(attr->sample_type, field);
    return attr->sample_type & field ? at : 0;
}

static void find_places(struct sxt_perf_recording *recording, struct sxt_perf_attr *attr)
{
    uint64_t trailer = attr->flags & SXT_PERF_SAMPLE_ID_ALL ? attr->sample_type : 0;
    uint64_t from_id = PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
    attr->fixed_end = SXT_PERF_HEAD_BYTES;
    uint8_t identifier_at = place(attr, PERF_SAMPLE_IDENTIFIER);
    attr->ip_at = place(attr, PERF_SAMPLE_IP);
    attr->thread_at = place(attr, PERF_SAMPLE_TID);
    attr->time_at = place(attr, PERF_SAMPLE_TIME);
    attr->addr_at = place(attr, PERF_SAMPLE_ADDR);
    uint8_t id_at = place(attr, PERF_SAMPLE_ID);
    place(attr, PERF_SAMPLE_STREAM_ID);
    attr->cpu_at = place(attr, PERF_SAMPLE_CPU);
    attr->period_at = place(attr, PERF_SAMPLE_PERIOD);
    attr->time_from_end = attr->time_at ? bytes_of(trailer, PERF_SAMPLE_TIME | from_id) : 0;
    if (recording->attrs.count || !(identifier_at || id_at))
        return;
    recording->id_at = identifier_at ? identifier_at : id_at;
    recording->id_from_end = bytes_of(trailer, identifier_at ? PERF_SAMPLE_IDENTIFIER : from_id);
}

struct sxt_error *sxt_perf_add_attr(struct sxt_perf_recording *recording, struct sxt_str bytes,
                                    struct sxt_str ids)
{
    static const uint8_t flag_widths[] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,
                                          1, 1, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0};
    if (recording->attrs.count >= MOST_ATTRS || recording->ids.count + ids.length / 8 > MOST_IDS)
        return sxt_error_at_offset(
            sxt_fail(SXT_E_LIMIT, "the recording has more than 32,768 kinds of event, or 1,048,576 counters"),
            recording->conversion->path, SXT_NO_OFFSET);
    uint8_t all[PERF_ATTR_SIZE_VER4] = {0};
    memcpy(all, bytes.data, SXT_MIN(bytes.length, sizeof(all)));
#define FIELD(name)                                                                                          \
    sxt_load_number(all + offsetof(struct perf_event_attr, name), sizeof((struct perf_event_attr){0}.name),  \
                    recording->big_endian)
    uint64_t flags = sxt_perf_u64(recording, all + offsetof(struct perf_event_attr, read_format) + 8);
    struct sxt_perf_attr attr = {
        .type = (uint32_t)FIELD(type),
        .breakpoint_type = (uint32_t)FIELD(bp_type),
        .clock = (int32_t)FIELD(clockid),
        .config = FIELD(config),
        .config1 = FIELD(config1),
        .period = FIELD(sample_period),
        .sample_type = FIELD(sample_type),
        .read_format = FIELD(read_format),
        .branch_type = FIELD(branch_sample_type),
        .user_regs = FIELD(sample_regs_user),
        .interrupt_regs = FIELD(sample_regs_intr),
        .flags = recording->big_endian ? sxt_perf_mirror_fields(flags, flag_widths) : flags,
    };
#undef FIELD
    find_places(recording, &attr);
    // Older versions write no list of threads.
    recording->follows_threads |= attr.type == PERF_TYPE_TRACEPOINT && attr.flags & SXT_PERF_ENABLE_ON_EXEC;
    SXT_TRY(SXT_PUSH(&recording->attrs, attr));
    for (size_t at = 0; at + 8 <= ids.length; at += 8) {
        uint64_t id = sxt_perf_u64(recording, ids.data + at);
        uint32_t index = (uint32_t)recording->attrs.count - 1;
        SXT_TRY(SXT_PUSH(&recording->ids, (struct sxt_perf_id){index, -1}));
        SXT_TRY(sxt_map_put(&recording->id_places, id, (uint32_t)recording->ids.count - 1));
        recording->attr_of_id[id % SXT_PERF_QUICK_IDS] = (struct sxt_map_slot){id, index};
    }
    return NULL;
}
