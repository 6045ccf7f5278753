// kernel.h: what the simulated kernels do, as events.
#pragma once

#include "tracer.h"

enum { PRIORITY = 20, PREEMPTED = 0, ASLEEP = 1, ON_DISK = 2, DEAD = 16, NET_RX = 3, BLOCK = 4 };

// Moves the CPU's time on to at least `delay` after the other's.
void wait_for(struct cpu *cpu, const struct cpu *other, uint64_t delay);
void switch_to(struct cpu *cpu, const struct thread *next, uint64_t state);
void wake(struct cpu *cpu, const struct thread *thread, struct cpu *target);
// Leaves the CPU inside it.
void raise_softirq(struct cpu *cpu, uint64_t irq, const char *device, uint64_t vector);
