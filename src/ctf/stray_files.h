// stray_files.h: recognises files that are no streams. People keep notes, programs and archives beside their
// streams. Such a file costs no event, so it is no damage; but a stream that has been overwritten must not
// pass for one.
#pragma once

#include "base/value.h"

// Before it is read as a stream. `start` is its first kilobyte or so.
bool sxt_is_plainly_no_stream(const char *path, struct sxt_str start);

// For a file without a single packet: whether it is named as a stream would be, beside the `sound` one.
bool sxt_is_named_like_a_stream(const char *path, const char *sound);
// Whether its name is `stem` and a number.
bool sxt_is_numbered_file(const char *path, const char *stem);
