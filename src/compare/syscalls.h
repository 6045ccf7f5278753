// syscalls.h: the count and the time of system calls, by name and by pool of threads. They are tallied in the
// replay that finds a host's traffic, if there is one, since a second would cost as much again.
#pragma once

#include "compare/gatherer.h"

// Start from {.gatherer = ...}. Hosts may be replayed in parallel.
struct sxt_syscall_tally {
    struct sxt_replay_guest guest; // First, so that its callbacks find the rest.
    struct sxt_gatherer *gatherer;
    struct sxt_host_syscalls *hosts;
};

SXT_MUST_USE struct sxt_error *sxt_syscall_tally_open(struct sxt_syscall_tally *tally);
// After the requests. Replays the hosts that have not been.
SXT_MUST_USE struct sxt_error *sxt_gather_syscalls(struct sxt_syscall_tally *tally);
void sxt_syscall_tally_cleanup(struct sxt_syscall_tally *tally);
