// names.h: what a trace.dat's tables say of threads, and of addresses in the kernel.
#pragma once

#include "import/ftrace/output.h"
#include "import/tracepoints/tracing_data.h"
#include "symbols/table.h"

struct sxt_dat_comm {
    char text[SXT_COMM_BYTES];
};

struct sxt_dat_names {
    const struct sxt_tracing_data *data;
    SXT_ARRAY(struct sxt_dat_comm) comms;
    SXT_ARRAY(struct sxt_str) strings;
    struct sxt_map comm_by_tid, string_by_address, symbol_by_address;
    struct sxt_symbol_table symbols;
    const char *unread_symbols; // The file to read them from, when the first is needed.
    struct sxt_arena arena;
};

// Also saves the kernel's symbols in the trace's folder, as `.kallsyms`, and frees their text.
SXT_MUST_USE struct sxt_error *sxt_dat_names_init(struct sxt_dat_names *names, struct sxt_tracing_data *data,
                                                  const char *folder);
void sxt_dat_names_deinit(struct sxt_dat_names *names);

// SXT_COMM_BYTES bytes, good until the next offer.
const char *sxt_dat_comm_of(const struct sxt_dat_names *names, int32_t tid);
// Names a thread that has no name yet.
SXT_MUST_USE struct sxt_error *sxt_dat_offer_comm(struct sxt_dat_names *names, int32_t tid,
                                                  struct sxt_str comm);

// A format of trace_printk, or another constant string. Its data is NULL if there is none.
struct sxt_str sxt_dat_string_at(const struct sxt_dat_names *names, uint64_t address);
// Terminated; empty if it is not known. *start, unless that is NULL, gets the function's address.
SXT_MUST_USE struct sxt_error *sxt_dat_function_at(struct sxt_dat_names *names, uint64_t address,
                                                   struct sxt_str *ret, uint64_t *start);
