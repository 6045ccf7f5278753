// observers.h: where each kind of duration starts and ends. Each is a `replay` of a struct sxt_timing_kind.
#pragma once

#include "timing/timing.h"

#define SXT_IRQ_ENTRIES (SXT_KIND(IRQ_ENTRY) | SXT_KIND(VECTOR_ENTRY) | SXT_KIND(SOFTIRQ_ENTRY))
#define SXT_IRQ_EXITS (SXT_KIND(IRQ_EXIT) | SXT_KIND(VECTOR_EXIT) | SXT_KIND(SOFTIRQ_EXIT))

SXT_MUST_USE struct sxt_error *sxt_syscalls_replay(struct sxt_timing *timing);
SXT_MUST_USE struct sxt_error *sxt_cpu_waits_replay(struct sxt_timing *timing);
SXT_MUST_USE struct sxt_error *sxt_interrupts_replay(struct sxt_timing *timing);

// Zephyr has no Linux model.
SXT_MUST_USE struct sxt_error *sxt_zephyr_irqs_declared(const struct sxt_set *set, bool *ret);
// Replays all hosts that have such events.
SXT_MUST_USE struct sxt_error *sxt_zephyr_irqs_replay(struct sxt_timing *timing);
