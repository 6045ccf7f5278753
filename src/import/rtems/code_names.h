// code_names.h: the text for a code address, from the target's executable: `function at file.c:line`.
#pragma once

#include "base/monitor.h"

struct sxt_code_names;

SXT_MUST_USE struct sxt_error *sxt_code_names_create(const char *elf_path, struct sxt_code_names **ret);
void sxt_code_names_destroy(struct sxt_code_names *names);
SXT_DEFINE_AUTO(sxt_code_names)

// A converter's `resolve`, whose context is the names. Gives NULL when memory runs out.
const char *sxt_code_names_find(void *context, uint64_t address);
// Warns if some addresses were in no function.
void sxt_code_names_tell(const struct sxt_code_names *names, struct sxt_monitor *monitor);
