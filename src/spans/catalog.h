// catalog.h: the kinds and threads that spans refer to by number, and their form in the file. A function's
// kind has its place in a binary and no name, so the file serves whatever symbols come later.
#pragma once

#include "base/intern.h"
#include "program/sites.h"
#include "spans/records.h"

// A zeroed one is empty.
struct sxt_span_catalog {
    struct sxt_interner kinds; // Packed.
    SXT_ARRAY(struct sxt_span_thread) threads;
    uint64_t threadless; // Events that were left out, as their thread is not known.
    struct sxt_interner comms;
    struct sxt_text packed;
};

void sxt_span_catalog_deinit(struct sxt_span_catalog *catalog);

// Equal kinds get one number. `place` is only for a kind without a name.
SXT_MUST_USE struct sxt_error *sxt_catalog_add_kind(struct sxt_span_catalog *catalog,
                                                    const struct sxt_span_kind *kind,
                                                    const struct sxt_code_place *place, uint32_t *ret);
// Text is borrowed from the catalog.
void sxt_catalog_kind(const struct sxt_span_catalog *catalog, uint32_t number, struct sxt_span_kind *kind,
                      struct sxt_code_place *place);
// Does nothing unless `comm` is some text.
SXT_MUST_USE struct sxt_error *sxt_catalog_name_thread(struct sxt_span_catalog *catalog, uint32_t thread,
                                                       struct sxt_value comm);

void sxt_catalog_pack(const struct sxt_span_catalog *catalog, struct sxt_text *out);
SXT_MUST_USE struct sxt_error *sxt_catalog_unpack(struct sxt_span_catalog *catalog, struct sxt_str packed);
