// hosts.h: which traces come from the same machine.
// LTTng's clock has the machine's boot id as its UUID, and that holds in a container too, whose `hostname` is
// its own. Other traces have only their `hostname` to go by, or for recordings what they hold (relations.h).
#pragma once

#include "trace/set.h"

// Fills in the set's hosts, and the host of each trace and stream. `partners` is NULL, or has for each trace
// another of its machine, or SXT_NONE.
SXT_MUST_USE struct sxt_error *sxt_assign_hosts(struct sxt_set *set, const uint32_t *partners);

// NULL if it names none.
const char *sxt_hostname_of(const struct sxt_trace_class *trace);

// Whether Sextant made it of a perf, ftrace or capture file.
bool sxt_is_recording(const struct sxt_trace_class *trace);

bool sxt_is_on_wall_time(const struct sxt_trace_class *trace);
// The wall time at which its clock read 0; or 0 if it does not say.
sxt_ns sxt_boot_time(const struct sxt_trace_class *trace);
// From one trace's times to another's, were they of one machine.
sxt_ns sxt_clock_shift_between(const struct sxt_trace_class *from, const struct sxt_trace_class *to);
// Whether that is exact: they read one clock, or both are on wall time.
bool sxt_clocks_are_comparable(const struct sxt_trace_class *a, const struct sxt_trace_class *b);

// What brings its times in line with those of its host's kernel trace, where the two read one clock.
sxt_ns sxt_trace_offset_to_kernel(const struct sxt_trace *trace);

// Numbers hosts in order of first appearance, from the metadata alone. `index` is the trace's in its set.
SXT_MUST_USE struct sxt_error *sxt_host_number(struct sxt_interner *identities,
                                               const struct sxt_trace_class *trace, uint32_t index,
                                               uint32_t *ret);
