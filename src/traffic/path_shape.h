// path_shape.h: the path of a URL, with all that is not a plain word replaced by `*`.
#pragma once

#include "base/value.h"

// Appends to the string `out`, which has room for `size` bytes, and at least 5 more than it holds. `path`
// starts with a slash, and has no query. If it `is_cut`, or is too long, the shape ends in `/...`.
void sxt_append_path_shape(char *out, size_t size, struct sxt_str path, bool is_cut, bool keep_short_numbers);
