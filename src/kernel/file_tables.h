// file_tables.h: the kernel's tables of file descriptors, and which threads share each. A process's threads
// usually share one, which lives until the last of them has gone. One thread at a time.
#pragma once

#include "kernel/machine.h"

// An entry is a name's number or SXT_NAMELESS, with a bit for close-on-exec. One that was seen to close
// stays, nameless, so that the state dump, which may be out of date, does not bring it back.
enum { SXT_NAMELESS = (1 << 29) - 1, SXT_CLOSES_ON_EXEC = 1 << 30 };

// A zeroed one is empty. A table is known by a number from 1; 0 is none, on which calls do nothing.
struct sxt_file_tables {
    SXT_ARRAY(struct sxt_file_table) tables;
    uint32_t first_free;
    SXT_ARRAY(uint32_t) by_slot;
    struct sxt_map by_pid, by_address; // For threads whose birth was not seen, and for the state dump.
    size_t entry_count;
    bool forks_show; // Set it if the trace has them.
    bool overflowed; // Some entries were left out to bound the memory.
};

// Each makes the table if it is new. There is none for a thread whose process is not known.
SXT_MUST_USE struct sxt_error *sxt_table_of_thread(struct sxt_file_tables *all,
                                                   const struct sxt_thread *thread, uint32_t *ret);
SXT_MUST_USE struct sxt_error *sxt_table_of_process(struct sxt_file_tables *all, int64_t pid, uint32_t *ret);
// The table that the state dump has given this address.
uint32_t sxt_table_at(const struct sxt_file_tables *all, int64_t address);

SXT_MUST_USE struct sxt_error *sxt_tables_dump(struct sxt_file_tables *all, const struct sxt_thread *thread,
                                               int64_t pid, int64_t address);
// The parent may be NULL.
SXT_MUST_USE struct sxt_error *sxt_tables_fork(struct sxt_file_tables *all, const struct sxt_thread *parent,
                                               const struct sxt_thread *child, bool shares);
// Gives the thread a copy for itself. In an exec, it is all that is left of its process.
SXT_MUST_USE struct sxt_error *sxt_tables_unshare(struct sxt_file_tables *all,
                                                  const struct sxt_thread *thread, bool execs, uint32_t *ret);
// For a thread that is gone. `alone` says that it is taken to be its process's last.
void sxt_tables_leave(struct sxt_file_tables *all, const struct sxt_thread *thread, bool alone);
// Leaves it empty, but for its two flags.
void sxt_file_tables_deinit(struct sxt_file_tables *all);

// SXT_NONE if it has none.
uint32_t sxt_table_entry(const struct sxt_file_tables *all, uint32_t table, int64_t fd);
SXT_MUST_USE struct sxt_error *sxt_table_set(struct sxt_file_tables *all, uint32_t table, int64_t fd,
                                             uint32_t entry);
// Of the entries from `first` to `last` that have all of the bits `having`, adds the bits `more`.
// SXT_NAMELESS closes them.
void sxt_table_mark(struct sxt_file_tables *all, uint32_t table, uint32_t first, uint32_t last,
                    uint32_t having, uint32_t more);
