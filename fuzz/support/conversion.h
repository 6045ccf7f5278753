// conversion.h: fuzzing an input format.
#pragma once

#include "import/format.h"

// Converts the bytes as a file. Unless they are refused, the result must open undamaged, with each event in
// order of time.
void fuzz_conversion(const struct sxt_input_format *format, const uint8_t *data, size_t size);
