// clock.h: from the ring buffer's stamps to the times that `trace-cmd report` shows. A zeroed struct changes
// nothing.
#pragma once

#include "import/ftrace/output.h"
#include "import/tracepoints/byte_source.h"

// How a guest's clock stood to its host's, from `time` on.
struct sxt_dat_shift {
    uint32_t cpu;
    int64_t time, offset;
    uint64_t scale, fraction_bits;
};

struct sxt_dat_clock {
    char name[32]; // As in the kernel's trace_clock; or empty.
    bool listed;   // The file has a list of clocks.
    bool on_wall_time, interpolates;
    uint64_t offset;                        // Nanoseconds, in two's complement.
    uint32_t multiplier, shift;             // From cycles to nanoseconds, unless the first is 0.
    SXT_ARRAY(struct sxt_dat_shift) shifts; // By CPU and time.
};

void sxt_dat_clock_deinit(struct sxt_dat_clock *clock);

void sxt_dat_clock_name(struct sxt_dat_clock *clock, struct sxt_str name);
// Takes the name in brackets, if there is one.
void sxt_dat_clock_choose(struct sxt_dat_clock *clock, struct sxt_str list);
// The options TSC2NSEC and TIME_SHIFT.
SXT_MUST_USE struct sxt_error *sxt_dat_clock_read_rate(struct sxt_dat_clock *clock,
                                                       struct sxt_byte_source *option);
SXT_MUST_USE struct sxt_error *sxt_dat_clock_read_shifts(struct sxt_dat_clock *clock,
                                                         struct sxt_byte_source *option);

// Gives the trace its clock's name and offset.
SXT_MUST_USE struct sxt_error *sxt_dat_clock_declare(const struct sxt_dat_clock *clock,
                                                     struct sxt_ftrace_output *output);

uint64_t sxt_dat_clock_correct(const struct sxt_dat_clock *clock, uint32_t cpu, uint64_t stamp);

// In nanoseconds, without the offset.
static inline uint64_t sxt_dat_time(const struct sxt_dat_clock *clock, uint32_t cpu, uint64_t stamp)
{
    return clock->multiplier || clock->shifts.count ? sxt_dat_clock_correct(clock, cpu, stamp) : stamp;
}
