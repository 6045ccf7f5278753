// ctf2_sample.h: a small trace with what only CTF 2 has, and the generator therefore never writes.
#pragma once

#include "base/text.h"

void ctf2_sample_metadata(struct sxt_text *out);
void ctf2_sample_stream(struct sxt_text *out);
