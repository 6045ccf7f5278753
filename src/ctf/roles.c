#include "ctf/roles.h"

#include <inttypes.h>

static uint64_t wrap_mask(uint64_t field_mask, uint64_t period)
{
    return period ? SXT_MIN(field_mask, period - 1) : field_mask;
}

// A counter of some bits may have been extended by its sign, and a scaled one rounded up to its period.
static bool fits(struct sxt_narrow stamp, uint64_t period)
{
    if (period & (period - 1))
        return stamp.value <= period;
    return !period || stamp.value < period || stamp.value >= stamp.mask - (period - 1) / 2;
}

// The first clock from `previous` on that gives this stamp.
static uint64_t next_clock(uint64_t previous, struct sxt_narrow stamp, uint64_t period)
{
    if (!period)
        return sxt_widen(previous, stamp.value, stamp.mask);
    uint64_t within = previous % period, value = stamp.value % period;
    if (stamp.mask >= period - 1)
        return previous - within + value + (value < within ? period : 0);
    // The field is narrower than the counter, and wraps on its own too.
    uint64_t next = sxt_widen(within, value, stamp.mask);
    bool steps_back = stamp.mask - (next - within) < sxt_largest_step_back(stamp.mask);
    return previous - within + (next >= period && !steps_back ? period + value : next);
}

uint64_t sxt_packet_clock(uint64_t previous, struct sxt_narrow stamp, uint64_t period)
{
    uint64_t next = next_clock(previous, stamp, period), mask = wrap_mask(stamp.mask, period);
    bool steps_back =
        mask != UINT64_MAX && next > mask && mask - (next - previous) < sxt_largest_step_back(mask);
    return steps_back ? next - mask - 1 : next;
}

static void read_role(struct sxt_walk *walk, const struct sxt_field_class *field, struct sxt_roles *roles)
{
    uint64_t start = sxt_walk_take(walk, field, 0), value = sxt_walk_integer(walk, field);
    uint64_t bits = field->extent == SXT_EXTENT_STATIC ? field->length : (walk->at - start) / 8 * 7;
    if (walk->fault)
        return;
    struct sxt_narrow narrow = {value, sxt_low_mask((unsigned)SXT_MIN(bits, UINT64_C(64)))};
    if (field->roles & SXT_ROLE_MAGIC)
        roles->magic = value & narrow.mask;
    if (field->roles & (SXT_ROLE_STREAM_CLASS_ID | SXT_ROLE_EVENT_CLASS_ID))
        roles->class_id = value;
    if (field->roles & SXT_ROLE_STREAM_ID)
        roles->stream_id = value;
    if (field->roles & SXT_ROLE_PACKET_BITS)
        roles->packet_bits = value;
    if (field->roles & SXT_ROLE_CONTENT_BITS)
        roles->content_bits = value;
    if (field->roles & SXT_ROLE_CLOCK) {
        narrow.value &= narrow.mask;
        roles->clock = next_clock(roles->clock, narrow, roles->period);
        roles->clock_mask = wrap_mask(narrow.mask, roles->period);
        roles->whole_clock |= roles->clock_mask == UINT64_MAX;
        roles->misfit = fits(narrow, roles->period) ? 0 : narrow.value;
    }
    if (field->roles & SXT_ROLE_END_CLOCK)
        roles->end_clock = narrow;
    if (field->roles & SXT_ROLE_DISCARDED)
        roles->discarded = narrow;
    if (field->roles & SXT_ROLE_SEQUENCE)
        roles->sequence = narrow;
    roles->seen |= field->roles;
}

void sxt_walk_roles(struct sxt_walk *walk, const struct sxt_field_class *field, struct sxt_roles *roles)
{
    if (!field)
        return;
    if (field->kind == SXT_FIELD_STRUCT) {
        sxt_walk_struct(walk, field);
        for (uint32_t i = 0; i < field->child_count; i++)
            sxt_walk_roles(walk, &field->children[i], roles);
    } else if (field->kind >= SXT_FIELD_OPTIONAL) {
        sxt_walk_roles(walk, sxt_walk_choice(walk, field), roles);
    } else if (field->roles && sxt_field_is_integer(field)) {
        read_role(walk, field, roles);
    } else if ((field->roles & SXT_ROLE_UUID) && field->kind == SXT_FIELD_BLOB) {
        struct sxt_str bytes = sxt_walk_bytes(walk, field);
        if (bytes.length == sizeof(roles->uuid)) {
            memcpy(roles->uuid, bytes.data, bytes.length);
            roles->seen |= SXT_ROLE_UUID;
        }
    } else {
        sxt_walk_skip(walk, field);
    }
}

struct sxt_error *sxt_walk_error(const struct sxt_walk *walk, const char *whole)
{
    const char *name = walk->culprit && walk->culprit->name ? walk->culprit->name : "(unnamed)";
    switch (walk->fault) {
    case SXT_FAULT_NO_OPTION:
        return sxt_fail(SXT_E_CORRUPT, "variant `%s` of the %s has no option for the selector %" PRId64, name,
                        whole, (int64_t)walk->slots[walk->culprit ? walk->culprit->source : 0]);
    case SXT_FAULT_WIDE_NUMBER:
        return sxt_fail(SXT_E_UNSUPPORTED, "integer `%s` of the %s needs more than 64 bits", name, whole);
    case SXT_FAULT_TOO_MANY:
        return sxt_fail(SXT_E_LIMIT, "array `%s` of the %s passes the limit of %d elements of no size", name,
                        whole, SXT_MAX_EMPTY_ELEMENTS);
    default:
        if (walk->culprit && walk->culprit->name)
            return sxt_fail(SXT_E_CORRUPT, "the data ends inside field `%s` of the %s", name, whole);
        return sxt_fail(SXT_E_CORRUPT, "the data ends inside the %s", whole);
    }
}
