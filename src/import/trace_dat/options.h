// options.h: the options of a trace.dat, and the tables of CPUs that they lead to.
#pragma once

#include "import/trace_dat/file.h"

// In version 7 these also name the sections that they point to.
enum sxt_dat_option {
    SXT_DAT_DONE = 0,
    SXT_DAT_DATE = 1,
    SXT_DAT_CPUSTAT = 2,
    SXT_DAT_BUFFER = 3,
    SXT_DAT_TRACECLOCK = 4,
    SXT_DAT_UNAME = 5,
    SXT_DAT_OFFSET = 7,
    SXT_DAT_TIME_SHIFT = 12,
    SXT_DAT_TSC2NSEC = 14,
    SXT_DAT_FIRST_SECTION = 16, // And so on, as enum sxt_tracing_section.
    SXT_DAT_BUFFER_TEXT = 22,
};

struct sxt_dat_section {
    uint64_t id, start, size;
    bool compressed;
};

// Leaves the file's source at the section's start.
SXT_MUST_USE struct sxt_error *sxt_dat_read_section_head(struct sxt_dat_file *file, uint64_t offset,
                                                         struct sxt_dat_section *ret);
// Reads up to the last of a run of options. In version 7, *next gets the place of the next run, or 0.
SXT_MUST_USE struct sxt_error *sxt_dat_read_options(struct sxt_dat_file *file, struct sxt_byte_source *source,
                                                    uint64_t *next);
// Reads version 6's `flyrecord` and its table, at `offset`.
SXT_MUST_USE struct sxt_error *sxt_dat_read_flyrecord(struct sxt_dat_file *file, uint64_t offset,
                                                      const char *instance);
SXT_MUST_USE struct sxt_error *sxt_dat_add_buffer(struct sxt_dat_file *file, struct sxt_dat_buffer buffer);
