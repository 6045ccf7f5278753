// recording.h: what is known of a perf.data, whose format the kernel's perf.data-file-format.txt and
// perf_event.h describe.
//
//     header.h ─► survey.h: every record, in file order ─► order.h: in time order ─► converter.h
#pragma once

#include "base/intern.h"
#include "import/format.h"
#include "import/perf/abi.h"
#include "import/saved_state.h"
#include "import/tracepoints/tracing_data.h"

// One `-e` of the recording: a perf_event_attr, and what the rest of the file says of it.
struct sxt_perf_attr {
    const char *name; // NULL if the file gives none.
    uint32_t type, breakpoint_type;
    int32_t clock;
    uint64_t config, config1, period, sample_type, read_format, branch_type, user_regs, interrupt_regs;
    uint64_t flags; // enum sxt_perf_flag
    uint64_t samples;
    // In bytes from a sample's start, and from any other record's end; 0 if there is no time.
    uint8_t time_at, time_from_end;
    // Likewise in a sample, and where its fields of fixed size end.
    uint8_t ip_at, thread_at, addr_at, cpu_at, period_at, fixed_end;
};

// The kernel numbers each attr once for every CPU or thread that it is opened on.
struct sxt_perf_id {
    uint32_t attr;
    int32_t cpu; // Or -1.
};

struct sxt_perf_file {
    const char *path;
    int fd;
    uint64_t begin, end; // Of its records.
};

enum { SXT_PERF_QUICK_IDS = 4096 };

struct sxt_perf_recording {
    struct sxt_conversion *conversion;
    SXT_ARRAY(struct sxt_perf_file) files; // Those after the first come of `--threads`.
    bool big_endian, piped;
    bool cut; // Records are missing at the end, and that has been reported.
    unsigned complaints;

    SXT_ARRAY(struct sxt_perf_attr) attrs;
    SXT_ARRAY(struct sxt_perf_id) ids;
    struct sxt_map id_places;
    struct sxt_map_slot attr_of_id[SXT_PERF_QUICK_IDS]; // By its last bits, as the kernel gives ids in a row.
    uint8_t id_at, id_from_end;                         // As an attr's `time_at`. All attrs have them alike.

    struct sxt_tracing_data tracing;
    struct sxt_interner binaries;
    SXT_ARRAY(struct sxt_str) build_ids;           // By the number of the binary's path.
    const char *hostname, *release, *architecture; // Each may be NULL.
    bool has_wall_time;
    sxt_i128 wall_offset;
    bool follows_threads; // Rather than whole CPUs.
    bool has_hardware_trace, has_counts, has_switches, has_cpu_switches;
    struct sxt_saved_state saved; // Empty unless `sextant record` made it.
    struct sxt_arena arena;
};

void sxt_perf_recording_deinit(struct sxt_perf_recording *recording);
SXT_DEFINE_AUTO_VALUE(sxt_perf_recording)

// Takes an error that cost part of the recording. Only the first few are reported.
SXT_MUST_USE struct sxt_error *sxt_perf_complain(struct sxt_perf_recording *recording, struct sxt_error *err);

// Adds an attr from its bytes, of which older versions have fewer, and `ids` of 8 bytes each.
SXT_MUST_USE struct sxt_error *sxt_perf_add_attr(struct sxt_perf_recording *recording, struct sxt_str bytes,
                                                 struct sxt_str ids);

struct sxt_perf_record {
    const uint8_t *bytes; // With its head.
    uint32_t type;
    uint16_t misc, size;
};

SXT_ALWAYS_INLINE uint64_t sxt_perf_u64(const struct sxt_perf_recording *recording, const void *bytes)
{
    return sxt_load_number(bytes, 8, recording->big_endian);
}

SXT_ALWAYS_INLINE uint32_t sxt_perf_u32(const struct sxt_perf_recording *recording, const void *bytes)
{
    return (uint32_t)sxt_load_number(bytes, 4, recording->big_endian);
}

// Reads only the head.
SXT_ALWAYS_INLINE struct sxt_perf_record sxt_perf_record_at(const struct sxt_perf_recording *recording,
                                                            const uint8_t *bytes)
{
    return (struct sxt_perf_record){bytes, sxt_perf_u32(recording, bytes),
                                    (uint16_t)sxt_load_number(bytes + 4, 2, recording->big_endian),
                                    (uint16_t)sxt_load_number(bytes + 6, 2, recording->big_endian)};
}

// NULL if no attr has that id.
SXT_ALWAYS_INLINE struct sxt_perf_id *sxt_perf_find_id(const struct sxt_perf_recording *recording,
                                                       uint64_t id)
{
    uint32_t place = sxt_map_get(&recording->id_places, id);
    return place == SXT_NONE ? NULL : &recording->ids.items[place];
}

// No clock has run this long, and sums of such times cannot overflow.
#define SXT_PERF_TIME_LIMIT (UINT64_C(1) << 62)

// Finds the attr and the time, or 0, of one of the kernel's records. False if it is damaged.
SXT_ALWAYS_INLINE bool sxt_perf_identify(const struct sxt_perf_recording *recording,
                                         struct sxt_perf_record record, uint32_t *attr, uint64_t *time)
{
    if (SXT_UNLIKELY(!recording->attrs.count))
        return false;
    bool is_sample = record.type == PERF_RECORD_SAMPLE;
    int at = is_sample ? recording->id_at : record.size - recording->id_from_end;
    *attr = 0;
    if (recording->attrs.count > 1 && at >= SXT_PERF_HEAD_BYTES && at + 8 <= record.size) {
        uint64_t number = sxt_perf_u64(recording, record.bytes + at);
        const struct sxt_map_slot *quick = &recording->attr_of_id[number % SXT_PERF_QUICK_IDS];
        const struct sxt_perf_id *id;
        if (SXT_LIKELY(quick->key == number))
            *attr = quick->value;
        else if ((id = sxt_perf_find_id(recording, number)))
            *attr = id->attr;
        else if (is_sample && number) // What perf makes up itself has the id 0.
            return false;
    }
    const struct sxt_perf_attr *own = &recording->attrs.items[*attr];
    at = is_sample ? own->time_at : record.size - own->time_from_end;
    *time =
        at >= SXT_PERF_HEAD_BYTES && at + 8 <= record.size ? sxt_perf_u64(recording, record.bytes + at) : 0;
    if (SXT_LIKELY(*time < SXT_PERF_TIME_LIMIT))
        return true;
    bool is_none = *time == UINT64_MAX;
    *time = 0;
    return is_none || !is_sample;
}

// A big-endian compiler lays bit fields out from the top. Gives those of `widths`, which a 0 ends, as a
// little-endian one has them.
uint64_t sxt_perf_mirror_fields(uint64_t word, const uint8_t *widths);
