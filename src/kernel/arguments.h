// arguments.h: a system call's arguments, by their place in the kernel's prototype, whichever tracer recorded
// them: in raw_syscalls' array, in the fields of syscalls:sys_enter_*, or under LTTng's names.
#pragma once

#include "kernel/machine.h"

// For the entry of a call; places count from 0. SXT_UNKNOWN_ID where the tracer left the argument out, as
// LTTng does with those that the call only writes to, or gives text in its place.
static inline int64_t sxt_syscall_argument(const struct sxt_kernel_event *entry, unsigned place)
{
    return sxt_integer_of(entry, SXT_K_ARGUMENT + place);
}

// The same for an `int`, such as a descriptor, a pid or a timeout. A register's upper half may hold anything.
static inline int64_t sxt_syscall_int(const struct sxt_kernel_event *entry, unsigned place)
{
    int64_t value = sxt_syscall_argument(entry, place);
    return value == SXT_UNKNOWN_ID ? value : (int32_t)value;
}

// Each may be SXT_UNKNOWN_ID.
struct sxt_futex_call {
    int64_t address, op, value;
};

// All unknown for the entry of any other call.
static inline struct sxt_futex_call sxt_futex_of(const struct sxt_machine *machine,
                                                 const struct sxt_kernel_event *entry)
{
    struct sxt_value name = sxt_machine_name(machine, entry->name);
    if (name.kind != SXT_STRING ||
        !(sxt_str_equal(name.s, sxt_str("futex")) || sxt_str_equal(name.s, sxt_str("futex_time64"))))
        return (struct sxt_futex_call){SXT_UNKNOWN_ID, SXT_UNKNOWN_ID, SXT_UNKNOWN_ID};
    return (struct sxt_futex_call){sxt_syscall_argument(entry, 0), sxt_syscall_int(entry, 1),
                                   sxt_syscall_int(entry, 2)};
}
