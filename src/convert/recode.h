// recode.h: copies fields to another position in another packet, where their padding differs. Their new
// classes are the old ones, with the copies of sources.h among them.
#pragma once

#include "ctf/walk.h"

struct sxt_recoder {
    uint8_t *packet; // Zeroed from `at` on. With none, `at` grows by the most that the fields can take.
    uint64_t at;     // In bits.
};

// Copies all that follows an event's header, as the class `made` has it.
void sxt_recode_body(const struct sxt_event *event, const struct sxt_event_class *made,
                     struct sxt_recoder *to);
// Copies the members of a packet's context that are not hidden. `made` is the first of them in the new
// context.
void sxt_recode_extras(const struct sxt_packet *packet, const struct sxt_field_class *made,
                       struct sxt_recoder *to);
