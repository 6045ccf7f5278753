#include "kernel.h"

void wait_for(struct cpu *cpu, const struct cpu *other, uint64_t delay)
{
    cpu->now = SXT_MAX(cpu->now, other->now + delay);
}

void switch_to(struct cpu *cpu, const struct thread *next, uint64_t state)
{
    const struct thread *last = cpu->current;
    if (last->tid)
        TRACE(cpu, RUNTIME, TEXT(last->name), last->tid, random_below(100000), cpu->now);
    TRACE(cpu, SWITCH, TEXT(last->name), last->tid, PRIORITY, state, TEXT(next->name), next->tid, PRIORITY);
    cpu->current = next;
}

void wake(struct cpu *cpu, const struct thread *thread, struct cpu *target)
{
    wait_for(cpu, target, 0);
    TRACE(cpu, WAKING, TEXT(thread->name), thread->tid, PRIORITY, target->id);
    TRACE(cpu, WAKEUP, TEXT(thread->name), thread->tid, PRIORITY, target->id);
    wait_for(target, cpu, 0);
}

void raise_softirq(struct cpu *cpu, uint64_t irq, const char *device, uint64_t vector)
{
    TRACE(cpu, IRQ, irq, TEXT(device));
    TRACE(cpu, SOFTIRQ_RAISE, vector);
    TRACE(cpu, IRQ_EXIT, irq, 1);
    TRACE(cpu, SOFTIRQ, vector);
}
