// labels.h: the text that Trace Compass gives to the value of an enumeration.
#pragma once

#include "base/text.h"
#include "ctf/class.h"

// Appends "A"; "[A, B]" where ranges overlap; "A | B" where each bit has a label; or else "<unknown> (7)".
void sxt_enumeration_text(const struct sxt_field_class *field, uint64_t value, struct sxt_text *out);
