// fields.h: the fields of an event that tell one span or message from another, and their text.
#pragma once

#include "ctf/accessor.h"
#include "spans/records.h"

struct sxt_field_reader {
    struct sxt_span_kind kind; // It has only the fields, and the label.
    const struct sxt_accessor *accessors[SXT_MAX_SPAN_FIELDS];
    unsigned plain; // A bit for each that is a single load, and no enumeration.
};

// Takes the first numbers and strings of the payload. The first string or enumeration is the label.
SXT_MUST_USE struct sxt_error *sxt_field_reader_init(struct sxt_field_reader *reader, struct sxt_arena *arena,
                                                     const struct sxt_event_class *cls);
// Packs them into `room`, of SXT_MAX_PACKED_VALUES.
struct sxt_str sxt_field_reader_pack(const struct sxt_field_reader *reader, const struct sxt_event *event,
                                     struct sxt_arena *scratch, uint8_t *room);

// Appends "actor 1, kind compact". Strings stay raw.
void sxt_text_span_values(struct sxt_text *out, const struct sxt_span_kind *kind, struct sxt_str packed);
// Appends "handle (actor 1, kind compact)".
void sxt_text_named_span(struct sxt_text *out, const struct sxt_span_kind *kind, struct sxt_str packed);

static inline struct sxt_value sxt_span_label(const struct sxt_span_kind *kind, struct sxt_str packed)
{
    struct sxt_value values[SXT_SPAN_VALUES];
    if (kind->label == SXT_NO_LABEL)
        return sxt_null();
    sxt_get_span_values(packed, kind->label + 1, values);
    return values[kind->label].kind == SXT_STRING && values[kind->label].s.length ? values[kind->label]
                                                                                  : sxt_null();
}
