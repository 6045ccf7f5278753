// file.h: all that a trace.dat says but its events: formats, options, and where each CPU's pages lie.
// trace-cmd.dat.v6(5) and trace-cmd.dat.v7(5) describe it.
#pragma once

#include "import/format.h"
#include "import/trace_dat/clock.h"
#include "import/trace_dat/unpack.h"
#include "import/tracepoints/tracing_data.h"

// The pages of one CPU in one instance.
struct sxt_dat_buffer {
    const char *instance; // Empty for the top one.
    uint32_t cpu, page_size;
    uint64_t offset, size;
    bool compressed;
    bool cut_short; // There was more.
};

// Set `conversion`, and `source.fd` to -1.
struct sxt_dat_file {
    struct sxt_conversion *conversion;
    struct sxt_byte_source source;
    struct sxt_tracing_data data;
    struct sxt_dat_unpacker unpacker;
    struct sxt_dat_clock clock;
    SXT_ARRAY(struct sxt_dat_buffer) buffers;
    const char *uname; // Or NULL.
    bool has_instances, has_latency_text;

    uint32_t cpu_count;
    SXT_ARRAY(uint32_t) busy_cpus;                // Those whose statistics count events.
    uint64_t sections[SXT_TRACING_SECTION_COUNT]; // In version 7; 0 where there is none.
};

// Notes `err` as damage if it is the file's fault, and returns any other. Accepts NULL.
static inline struct sxt_error *sxt_dat_survive(struct sxt_dat_file *file, struct sxt_error *err)
{
    return err && err->code == SXT_E_CORRUPT ? file->conversion->note_damage(file->conversion, err) : err;
}
