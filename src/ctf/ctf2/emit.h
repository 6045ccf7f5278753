// emit.h: from a trace class to CTF 2 metadata, which describes the very same bytes.
// Any name or string is safe. CTF 2 cannot hide a field that has no role, so such a field shows.
#pragma once

#include "base/text.h"
#include "ctf/class.h"

SXT_MUST_USE struct sxt_error *sxt_ctf2_emit(const struct sxt_trace_class *trace, struct sxt_text *out);
