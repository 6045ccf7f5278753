// baseline.h: a digest as a text file, which people commit. It is stored data: later versions must read it.
//
//     sextant-baseline 1
//     recording TRACER DURATION SHOWS LOST_EVENTS LOST_TIME UNNAMED
//     KIND MEASURE SERVICE LABEL ACTOR PART     for each series, with these after it:
//       total N  slices N...
//       count N P50 P99 ROLE PORT FOLLOWED  sample N...  tail N...     only for a distribution
//     end CHECKSUM
//
// Any blanks separate words. In a list, `7 x 3` is three sevens. A name is `-` if it is empty, and has %XX
// for each byte that is not plain. The checksum is the CRC-32 of the words before it, each with a space after
// it, so line ends may change.
#pragma once

#include "compare/digest.h"

// Whether the file starts as a baseline does, of any version.
bool sxt_is_baseline(const char *path);

SXT_MUST_USE struct sxt_error *sxt_baseline_write(const struct sxt_digest *digest, struct sxt_text *out);
// Fills a zeroed digest. `path` is for errors.
SXT_MUST_USE struct sxt_error *sxt_baseline_parse(struct sxt_str text, const char *path,
                                                  struct sxt_digest *digest);
SXT_MUST_USE struct sxt_error *sxt_baseline_read(const char *path, struct sxt_digest *digest);
