// lower.h: the second pass, from shared types to the trees of the class model.
#pragma once

#include "ctf/tsdl/syntax.h"

// A type, and the field class made from it. That field is complete once it has an alignment.
struct tsdl_node {
    const struct tsdl_type *type;
    struct sxt_field_class *field;
};

struct tsdl_lowering {
    struct tsdl_syntax *syntax;
    struct sxt_owner owner;
    enum sxt_scope scope;
    struct tsdl_node roots[SXT_SCOPE_COUNT]; // Good up to `scope`.
    struct tsdl_node open[SXT_MAX_DEPTH];    // The containers around the field in hand, from its root.
    unsigned depth;
    size_t searches;    // Members looked for so far.
    uint32_t roles;     // All that were given out since this was cleared.
    uint32_t member_at; // The place of the member in hand.
};

// lower.c

SXT_MUST_USE struct sxt_error *sxt_tsdl_lower(struct tsdl_syntax *syntax);

// resolve.c

// Gives a sequence, or the string made from one, its extent.
SXT_MUST_USE struct sxt_error *sxt_tsdl_resolve_length(struct tsdl_lowering *lowering, struct tsdl_node node);
// Links a variant to its tag, and its options, which must exist by now, to the tag's labels.
SXT_MUST_USE struct sxt_error *sxt_tsdl_resolve_tag(struct tsdl_lowering *lowering, struct tsdl_node node);

// roles.c

// Gives the integer in hand the role that its name and place call for, and its stream the clock it maps to.
SXT_MUST_USE struct sxt_error *sxt_tsdl_assign_role(struct tsdl_lowering *lowering, struct tsdl_node node);
// Whether the array in hand is the packet header's UUID.
bool sxt_tsdl_is_uuid(const struct tsdl_lowering *lowering, struct tsdl_node node);
// Gives a clock to a stream whose times are mapped to none.
SXT_MUST_USE struct sxt_error *sxt_tsdl_default_clock(struct tsdl_syntax *syntax, uint32_t at,
                                                      struct sxt_stream_class *stream);
// LTTng's clocks count from 1970, though its older versions do not say so.
void sxt_tsdl_mark_epoch(struct tsdl_syntax *syntax);
