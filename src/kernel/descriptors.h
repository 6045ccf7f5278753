// descriptors.h: follows what each process's file descriptors stand for, so that reads and writes can be put
// down to a file. Its owner observes a machine and passes the news on. A descriptor whose origin was not seen
// has no name. One thread at a time.
#pragma once

#include "kernel/machine.h"

#define SXT_DESCRIPTOR_KINDS                                                                                 \
    (SXT_KIND(SYSCALL_ENTRY) | SXT_KIND(SYSCALL_EXIT) | SXT_KIND(FORK) | SXT_KIND(EXEC) |                    \
     SXT_KIND(DUMP_THREAD) | SXT_KIND(DUMP_FILE))

enum { SXT_READ, SXT_WRITTEN };

// The entry of a call that moves data, or its exit if it succeeded.
struct sxt_transfer {
    unsigned ways;     // A bit for each of SXT_READ and SXT_WRITTEN. None for any other event.
    uint32_t files[2]; // For sxt_descriptors_name, or SXT_NONE.
    uint64_t bytes;    // At the exit.
};

struct sxt_descriptors;

// The machine is borrowed.
SXT_MUST_USE struct sxt_error *sxt_descriptors_create(const struct sxt_machine *machine,
                                                      struct sxt_descriptors **ret);
void sxt_descriptors_destroy(struct sxt_descriptors *descriptors);
SXT_DEFINE_AUTO(sxt_descriptors)

// Takes each event of SXT_DESCRIPTOR_KINDS.
SXT_MUST_USE struct sxt_error *sxt_descriptors_follow(struct sxt_descriptors *descriptors,
                                                      const struct sxt_kernel_event *event,
                                                      struct sxt_transfer *ret);
// For a thread that is gone.
void sxt_descriptors_end_thread(struct sxt_descriptors *descriptors, const struct sxt_thread *thread);
// For when a CPU enters a gap, since anything may be closed unseen.
void sxt_descriptors_forget(struct sxt_descriptors *descriptors);

// Empty for SXT_NONE. One name may have several numbers.
struct sxt_str sxt_descriptors_name(const struct sxt_descriptors *descriptors, uint32_t file);
// Whether some were left without a name to bound the memory.
bool sxt_descriptors_overflowed(const struct sxt_descriptors *descriptors);
