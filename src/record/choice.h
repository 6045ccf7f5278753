// choice.h: perf's options for the events that the analyses need (kernel/profile.h) and this kernel has.
#pragma once

#include "base/monitor.h"
#include "record/child.h"
#include "record/readiness.h"

// Appends them, and warns of what is lacking. The system calls of `recorder`, a thread, are left out.
SXT_MUST_USE struct sxt_error *sxt_choose_perf_events(const struct sxt_recorded_machine *machine,
                                                      pid_t recorder, struct sxt_monitor *monitor,
                                                      struct sxt_words *words);

// The size of each CPU's buffer: a power of two, from 1 MiB.
uint64_t sxt_buffer_bytes(uint64_t memory, uint64_t cpus);
