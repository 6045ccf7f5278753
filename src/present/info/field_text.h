// field_text.h: an event's fields and their types on one line, as `info` lists them:
//
//     fd: i32, comm: string, args: u64[6], address: {host: u8[4], port: u16}
#pragma once

#include "base/text.h"
#include "ctf/class.h"

// Appends the members of a structure, which may be NULL. Each name gets `prefix`, and a comma goes before
// each unless `out` is empty.
void sxt_text_fields(struct sxt_text *out, const struct sxt_field_class *structure, const char *prefix);
