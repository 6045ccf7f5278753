// sideband.h: reads a trace's sideband records (import/sideband.h) in time order, in flat memory. To have
// them in step with events, take all up to each event's time before the event:
//
//     while (reader.due <= event->time) { use(&reader.record); SXT_TRY(sxt_sideband_next(&reader)); }
#pragma once

#include "import/sideband.h"
#include "trace/set.h"

// The path of one of the trace's hidden files (ctf/origin.h), which the caller frees. NULL without memory.
char *sxt_trace_hidden_file(const struct sxt_trace *trace, const char *name);

struct sxt_sideband_reader {
    struct sxt_sideband record; // Good until the next one is read. Its time is on the host's own clock.
    sxt_ns due;                 // The same time; SXT_NS_MAX after the last record.

    const struct sxt_trace *trace;
    const struct sxt_clock_class *clock;
    unsigned kinds;
    char *path, *buffer; // NULL if the trace has no records.
    int fd;
    size_t at, filled;
    uint64_t offset;
};

// Goes to the first record of one of `kinds`. Most traces have none.
SXT_MUST_USE struct sxt_error *sxt_sideband_reader_init(struct sxt_sideband_reader *reader,
                                                        const struct sxt_trace *trace, unsigned kinds);
// Accepts a zeroed struct.
void sxt_sideband_reader_deinit(struct sxt_sideband_reader *reader);
SXT_DEFINE_AUTO_VALUE(sxt_sideband_reader)

SXT_MUST_USE struct sxt_error *sxt_sideband_next(struct sxt_sideband_reader *reader);

enum sxt_switch_records { SXT_NO_SWITCH_RECORDS, SXT_SWITCHES_OF_THREADS, SXT_SWITCHES_OF_CPUS };

enum sxt_switch_records sxt_switch_records_of(const struct sxt_trace_class *trace);

// From the first switch record to the last, on the host's own clock.
SXT_MUST_USE struct sxt_error *sxt_switch_records_span(const struct sxt_trace *trace, struct sxt_span *ret);
