// recode.h: copies fields to another position in another packet, where their padding differs.
#pragma once

#include "ctf/walk.h"

struct sxt_recoder {
    uint8_t *packet; // Zeroed from `at` on. With none, `at` grows by the most that the fields can take.
    uint64_t at;     // In bits.
};

// Copies the field that the walk has come to, which may be NULL.
void sxt_recode(struct sxt_walk *walk, const struct sxt_field_class *field, struct sxt_recoder *to);
// Copies all that follows an event's header.
void sxt_recode_body(const struct sxt_event *event, struct sxt_recoder *to);
// Copies the members of a packet's context that are not hidden.
void sxt_recode_extras(const struct sxt_packet *packet, struct sxt_recoder *to);
