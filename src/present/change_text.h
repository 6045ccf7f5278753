// change_text.h: a comparison's changes in words. Text from a trace is made printable.
#pragma once

#include "base/text.h"
#include "findings/changes.h"

// Such as "nginx GET /cart: gunicorn -> postgres". It is as the trace has it, and so not printable.
void sxt_text_subject(struct sxt_text *out, const struct sxt_subject *subject);
// With its unit.
void sxt_text_amount(struct sxt_text *out, enum sxt_change_measure measure, double amount);
// One row of `changes` on one line.
void sxt_text_change(struct sxt_text *out, const struct sxt_change *change);
// The sentence that leads the answer.
void sxt_text_headline(struct sxt_text *out, const struct sxt_comparison *comparison);
// A clause; nothing if there is no doubt.
void sxt_text_doubt(struct sxt_text *out, const struct sxt_comparison *comparison);
