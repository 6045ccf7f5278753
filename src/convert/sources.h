// sources.h: makes each length and selector reachable in a converted trace. A variant of CTF 1.8 can only
// name a tag in a structure around it, which must have a label for each option. Where the field that is
// needed is out of reach, or is left behind with the old headers, a copy of it goes just before the field
// that needs it.
//
// A copy is an integer of 64 bits whose `source` is the slot of the original.
#pragma once

#include "base/arena.h"
#include "ctf/class.h"

static inline bool sxt_field_is_copy(const struct sxt_field_class *field)
{
    return field->source && sxt_field_is_integer(field);
}

// Gives `stream`, which has the writer's framing, fields of its own with such copies, in `arena`. `major` is
// the version of CTF. *first is set to the name of a copy, if there is one and it was NULL.
SXT_MUST_USE struct sxt_error *sxt_copy_sources(struct sxt_stream_class *stream, unsigned major,
                                                struct sxt_arena *arena, const char **first);
