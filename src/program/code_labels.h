// code_labels.h: places in code that a trace gives as text, as RTEMS traces do: "0x1139", or
// "function at file.c:12". Each named function gets a stand-in address, so that the rest deals in numbers.
#pragma once

#include "base/intern.h"

// A zeroed one is empty.
struct sxt_code_labels {
    struct sxt_interner functions;   // Name and file, with a zero byte between.
    SXT_ARRAY(const char *) sources; // Where each was first seen, or NULL.
};

SXT_MUST_USE struct sxt_error *sxt_code_labels_address(struct sxt_code_labels *labels, struct sxt_str text,
                                                       uint64_t *ret);
// False if the address is no stand-in. The text lives as long as the labels.
bool sxt_code_labels_find(const struct sxt_code_labels *labels, uint64_t address, const char **function,
                          const char **source);
void sxt_code_labels_deinit(struct sxt_code_labels *labels);
