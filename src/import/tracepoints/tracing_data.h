// tracing_data.h: the description of a kernel's events that perf.data and trace.dat both embed, as
// trace-cmd.dat.v6(5) lays it out. A zeroed struct is empty. Once read, any number of threads may use it.
#pragma once

#include "import/tracepoints/byte_source.h"
#include "import/tracepoints/tracepoint.h"

#define SXT_TRACING_MAGIC "\027\010\104tracing"

// In their order in the file. Version 7 of trace.dat stores each apart.
enum sxt_tracing_section {
    SXT_TRACING_HEADERS,
    SXT_TRACING_FTRACE_FORMATS,
    SXT_TRACING_FORMATS,
    SXT_TRACING_KALLSYMS,
    SXT_TRACING_PRINTK,
    SXT_TRACING_CMDLINES,
    SXT_TRACING_SECTION_COUNT,
};

struct sxt_tracing_data {
    char version[8]; // "0.5" or "0.6" from perf; "6" or "7" from trace-cmd.
    bool big_endian;
    unsigned long_size; // The kernel's, once the headers are read.
    uint32_t page_size;
    SXT_ARRAY(struct sxt_tracepoint *) tracepoints; // By id, with NULL where there is none.
    // As the kernel's files kallsyms, printk_formats and saved_cmdlines have them. Any may be empty.
    struct sxt_text kallsyms, printk_formats, cmdlines;
    struct sxt_arena arena;
};

void sxt_tracing_data_deinit(struct sxt_tracing_data *data);
SXT_DEFINE_AUTO_VALUE(sxt_tracing_data)

// Reads all of it, from the magic on, and sets the source's byte order. A format that makes no sense is left
// out. What was read before a failure stays.
SXT_MUST_USE struct sxt_error *sxt_tracing_data_read(struct sxt_tracing_data *data,
                                                     struct sxt_byte_source *source);

// The same in parts: the start, which ends with the page size, and then each section.
SXT_MUST_USE struct sxt_error *sxt_tracing_data_read_start(struct sxt_tracing_data *data,
                                                           struct sxt_byte_source *source);
SXT_MUST_USE struct sxt_error *sxt_tracing_data_read_section(struct sxt_tracing_data *data,
                                                             enum sxt_tracing_section section,
                                                             struct sxt_byte_source *source);

// NULL if there is none.
static inline struct sxt_tracepoint *sxt_tracepoint_find(const struct sxt_tracing_data *data, uint64_t id)
{
    return id < data->tracepoints.count ? data->tracepoints.items[id] : NULL;
}
