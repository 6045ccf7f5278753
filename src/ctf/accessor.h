// accessor.h: reads one field of an event. The way to it is worked out once per event class; for most fields
// that leaves a single load. An accessor never changes, so threads may share it.
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "ctf/event.h"

// One step of `a.b[2]`: a member by name, or with no name an element. A path may name a variant's option,
// which makes the field absent from events that chose another, or leave it out and go through any option that
// fits.
struct sxt_path_step {
    const char *name;
    uint64_t index;
};

enum sxt_access {
    SXT_ACCESS_INTEGER, // A little-endian integer, `offset` bytes into the event's body.
    SXT_ACCESS_TEXT,    // A static UTF-8 string there.
    SXT_ACCESS_WALK,
};

struct sxt_accessor {
    enum sxt_access access;
    uint32_t offset;
    uint64_t mask, sign; // The integer's bits, and its sign bit if it has one.

    // What the path leads to. Where several options have it, the first.
    const struct sxt_field_class *field;
    enum sxt_scope scope;
    const struct sxt_plan *plan; // To where the route starts; NULL to start at the scope's root.
    const struct sxt_field_route *route;
};

// *ret lives in `arena`, and is NULL if the scope has no such field.
SXT_MUST_USE struct sxt_error *sxt_accessor_create(struct sxt_arena *arena, const struct sxt_event_class *cls,
                                                   enum sxt_scope scope, const struct sxt_path_step *path,
                                                   size_t steps, const struct sxt_accessor **ret);

// The same, for names joined by dots: "network_header.ipv4.id".
SXT_MUST_USE struct sxt_error *sxt_accessor_named(struct sxt_arena *arena, const struct sxt_event_class *cls,
                                                  enum sxt_scope scope, const char *names,
                                                  const struct sxt_accessor **ret);

// Reads the field as sxt_walk_value does, and gives its class, or NULL when this event lacks it. Text is
// borrowed from the event or from `scratch`. With no `scratch`, what would need it is null.
const struct sxt_field_class *sxt_accessor_read(const struct sxt_accessor *accessor,
                                                const struct sxt_event *event, struct sxt_arena *scratch,
                                                struct sxt_value *ret);

static inline const uint8_t *sxt_accessor_address(const struct sxt_accessor *accessor,
                                                  const struct sxt_event *event)
{
    return event->data + (event->body + 7) / 8 + accessor->offset;
}

bool sxt_accessor_walk_integer(const struct sxt_accessor *accessor, const struct sxt_event *event,
                               uint64_t *ret);

// An integer or boolean, sign-extended if signed. False when the field is absent or of another kind.
static inline bool sxt_accessor_integer(const struct sxt_accessor *accessor, const struct sxt_event *event,
                                        uint64_t *ret)
{
    if (SXT_UNLIKELY(accessor->access != SXT_ACCESS_INTEGER))
        return sxt_accessor_walk_integer(accessor, event, ret);
    uint64_t bits = sxt_load_le64(sxt_accessor_address(accessor, event)) & accessor->mask;
    *ret = (bits ^ accessor->sign) - accessor->sign;
    return true;
}
