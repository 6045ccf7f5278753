// sites.h: places in a program's code. An address means something only in one process at one time. LTTng's
// state dump and dlopen events say which binary was there, so that one function is one site, wherever each
// process loaded it. A trace's sites depend on that trace alone. One thread at a time.
#pragma once

#include "program/probes.h"
#include "symbols/symbols.h"

// The options that fill a `struct sxt_symbol_sources names` in the arguments.
// clang-format off
#define SXT_NAMING_OPTIONS(args) SXT_NAMING_OPTIONS_AT(offsetof(args, names))
#define SXT_NAMING_OPTIONS_AT(offset) \
    {"elf", SXT_OPTION_PATH_LIST, (offset) + offsetof(struct sxt_symbol_sources, elf_files), "FILE", \
     "take names from this binary or debug file", NULL, 0}, \
    {"symbols", SXT_OPTION_PATH_LIST, (offset) + offsetof(struct sxt_symbol_sources, listings), "FILE", \
     "take names from this output of nm, or kallsyms", NULL, 0}, \
    {"sysroot", SXT_OPTION_PATH, (offset) + offsetof(struct sxt_symbol_sources, sysroot), "DIR", \
     "look for the trace's binaries under this folder", NULL, 0}
// clang-format on

// Text lives as long as the sites do.
struct sxt_site {
    const char *name;    // The function, or else "libfoo.so+0x1139" or "0x401136".
    const char *source;  // "file:line", or NULL.
    const char *binary;  // Or NULL.
    const char *address; // In hexadecimal; from the start of a position-independent binary.
};

struct sxt_sites;

// Reads the set's events about binaries, if it has any. Without a set, sites come from sxt_sites_find_place.
// `sources` may be NULL.
SXT_MUST_USE struct sxt_error *sxt_sites_create(const struct sxt_set *set,
                                                const struct sxt_symbol_sources *sources,
                                                enum sxt_address_kind kind, struct sxt_sites **ret);
void sxt_sites_destroy(struct sxt_sites *sites);
SXT_DEFINE_AUTO(sxt_sites)

// The address in a field, which may be NULL. Text is an address in hexadecimal, or else `function at
// file:line`, for which each function is given an address that no code has.
SXT_MUST_USE struct sxt_error *sxt_sites_address_of_text(struct sxt_sites *sites,
                                                         const struct sxt_accessor *field,
                                                         const struct sxt_event *event, uint64_t *ret);
static inline struct sxt_error *sxt_sites_address(struct sxt_sites *sites, const struct sxt_accessor *field,
                                                  const struct sxt_event *event, uint64_t *ret)
{
    *ret = 0;
    return !field || sxt_accessor_integer(field, event, ret)
               ? NULL
               : sxt_sites_address_of_text(sites, field, event, ret);
}

// The number of the site at `address` in the event's process. Numbers are dense from 0.
SXT_MUST_USE struct sxt_error *sxt_sites_find(struct sxt_sites *sites, const struct sxt_probe *probe,
                                              const struct sxt_event *event, uint64_t address, uint32_t *ret);
SXT_MUST_USE struct sxt_error *sxt_sites_describe(struct sxt_sites *sites, uint32_t site,
                                                  struct sxt_site *ret);

// A site as it can be kept, before any symbols are read.
struct sxt_code_place {
    const char *function;     // If the trace gave it; or NULL.
    struct sxt_binary binary; // It has no path if it is not known.
    uint64_t address;
};

struct sxt_code_place sxt_sites_place(const struct sxt_sites *sites, uint32_t site);
SXT_MUST_USE struct sxt_error *sxt_sites_find_place(struct sxt_sites *sites,
                                                    const struct sxt_code_place *place, uint32_t *ret);

// How the sites described so far were named, and what would name the rest of one binary. That text may be
// NULL, and may be in `out`.
const struct sxt_symbols *sxt_sites_symbols(const struct sxt_sites *sites);
const char *sxt_sites_advice(const struct sxt_sites *sites, const struct sxt_naming *naming,
                             struct sxt_text *out);
