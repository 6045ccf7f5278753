// Compares types. Metadata that was put together from pieces repeats some declarations, which is allowed.
#include "ctf/tsdl/syntax.h"

static bool same_path(struct tsdl_path a, struct tsdl_path b)
{
    return a.count == b.count && (!a.count || memcmp(a.parts, b.parts, a.count * sizeof(*a.parts)) == 0);
}

static bool same_type(struct tsdl_syntax *syntax, const struct tsdl_type *a, const struct tsdl_type *b,
                      unsigned depth)
{
    if (a == b || !a || !b)
        return a == b;
    // Aliases let a short text declare a huge type.
    syntax->compared += 1 + a->members.count;
    if (depth > SXT_MAX_DEPTH || syntax->compared > SXT_MAX_FIELD_CLASSES)
        return false;
    if (a->kind != b->kind ||
        (a->order ? a->order : syntax->order) != (b->order ? b->order : syntax->order) ||
        a->base != b->base || a->encoded != b->encoded || a->alignment != b->alignment ||
        a->clock != b->clock || a->length != b->length || !same_path(a->reference, b->reference) ||
        a->members.count != b->members.count)
        return false;
    for (uint32_t i = 0; i < a->members.count; i++) {
        const struct tsdl_member *one = &a->members.items[i], *other = &b->members.items[i];
        bool is_label = a->kind <= SXT_FIELD_SIGNED;
        if (one->name != other->name ||
            !(is_label ? sxt_ranges_equal(a->mappings[i].ranges, b->mappings[i].ranges)
                       : same_type(syntax, one->type, other->type, depth + 1)))
            return false;
    }
    return a->kind != SXT_FIELD_ARRAY || same_type(syntax, a->element, b->element, depth + 1);
}

bool sxt_tsdl_same_type(struct tsdl_syntax *syntax, const struct tsdl_type *a, const struct tsdl_type *b)
{
    return same_type(syntax, a, b, 0);
}

bool sxt_tsdl_same_block(struct tsdl_syntax *syntax, const struct tsdl_block *a, const struct tsdl_block *b)
{
    bool same = a->id == b->id && a->stream_id == b->stream_id && a->log_level == b->log_level &&
                a->name == b->name && a->emf_uri == b->emf_uri;
    for (enum sxt_scope scope = 0; same && scope < SXT_SCOPE_COUNT; scope++)
        same = same_type(syntax, a->roots[scope], b->roots[scope], 0);
    return same;
}
