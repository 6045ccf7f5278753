#include "convert/sources.h"

#include "base/array.h"
#include "ctf/tsdl/emit.h"

// A field as it was, among those around it.
struct field_source {
    const struct sxt_field_class *field;
    const struct field_source *parent;
};

struct rewriter {
    unsigned major;
    struct sxt_arena *arena;
    const struct field_source *fillers[SXT_SLOT_COUNT]; // The latest field to fill each slot; or NULL.
    bool contested[SXT_SLOT_COUNT];                     // Several options of a variant do.
    uint16_t lowest_slot;                               // Copies take theirs from the top.
    const char **first;
};

struct members {
    SXT_ARRAY(struct sxt_field_class) list;
};

static bool is_around(const struct field_source *outer, const struct field_source *place)
{
    while (place && place != outer)
        place = place->parent;
    return place;
}

static bool serves_as_tag(const struct field_source *source, const struct field_source *user)
{
    const struct field_source *around = user->parent;
    while (around && around != source->parent && !sxt_child_find(around->field, source->field->name))
        around = around->parent;
    bool serves = around && around == source->parent;
    SXT_EACH_OF(option, user->field->children, user->field->child_count)
        serves &= !option->chosen_by.count || sxt_tsdl_option_label(source->field, option);
    return serves;
}

static bool is_reachable(const struct rewriter *rewriter, const struct field_source *user)
{
    const struct field_source *source = rewriter->fillers[user->field->source];
    if (!source || rewriter->major == 2)
        return source;
    if (rewriter->contested[user->field->source] || !source->field->name)
        return false;
    if (user->field->kind == SXT_FIELD_VARIANT)
        return serves_as_tag(source, user);
    // A path may only enter the option or the element that is being read.
    for (const struct field_source *outer = source->parent; outer; outer = outer->parent) {
        if (outer->field->kind != SXT_FIELD_STRUCT && !is_around(outer, user))
            return false;
    }
    return source->field->kind == SXT_FIELD_UNSIGNED;
}

static struct sxt_error *label_options(struct sxt_arena *arena, const struct sxt_field_class *variant,
                                       struct sxt_field_class *tag)
{
    struct sxt_mapping *labels = SXT_TRY_NEW_ARRAY(arena, struct sxt_mapping, variant->child_count);
    bool named = !SXT_FIND(child, variant->children, variant->child_count,
                           !child->name || !sxt_tsdl_is_identifier(child->name));
    for (uint32_t i = 0; i < variant->child_count; i++) {
        const struct sxt_field_class *option = &variant->children[i];
        const char *label = named ? option->name : SXT_TRY_ALLOC(sxt_arena_printf(arena, "option_%u", i));
        if (option->chosen_by.count)
            labels[tag->mapping_count++] = (struct sxt_mapping){label, option->chosen_by};
    }
    tag->mappings = labels;
    tag->kind = variant->signed_source ? SXT_FIELD_SIGNED : SXT_FIELD_UNSIGNED;
    return NULL;
}

static bool is_taken(const char *name, const struct field_source *user, const struct members *members)
{
    struct sxt_field_class made = {.children = members->list.items,
                                   .child_count = (uint32_t)members->list.count};
    bool taken = sxt_child_find(&made, name);
    for (const struct field_source *around = user->parent; around; around = around->parent)
        taken |= sxt_child_find(around->field, name) != NULL;
    return taken;
}

static struct sxt_error *add_copy(struct rewriter *rewriter, const struct field_source *user,
                                  struct sxt_field_class *field, struct members *members)
{
    const struct field_source *member = user;
    while (member->parent && member->parent->field->kind != SXT_FIELD_STRUCT)
        member = member->parent;
    bool is_tag = field->kind == SXT_FIELD_VARIANT;
    const char *name = SXT_TRY_ALLOC(
        sxt_arena_printf(rewriter->arena, "%s_%s", member->field->name, is_tag ? "tag" : "length"));
    while (is_taken(name, user, members))
        name = SXT_TRY_ALLOC(sxt_arena_printf(rewriter->arena, "%s_", name));
    struct sxt_field_class copy = {.name = name,
                                   .kind = SXT_FIELD_UNSIGNED,
                                   .base = 10,
                                   .alignment = 8,
                                   .length = 64,
                                   .source = field->source,
                                   .slot = --rewriter->lowest_slot};
    if (copy.slot < SXT_FIRST_EVENT_SLOT || rewriter->fillers[copy.slot])
        return sxt_fail(SXT_E_UNSUPPORTED, "too many lengths and selectors need a copy, such as `%s`", name);
    if (is_tag)
        SXT_TRY(label_options(rewriter->arena, field, &copy));
    field->source = copy.slot;
    *rewriter->first = *rewriter->first ? *rewriter->first : name;
    return SXT_PUSH(&members->list, copy);
}

// `around` has the new members of the nearest structure, up to the one that holds the field.
static struct sxt_error *rewrite(struct rewriter *rewriter, const struct sxt_field_class *old,
                                 const struct field_source *parent, struct members *around,
                                 struct sxt_field_class *ret)
{
    struct field_source *place = SXT_TRY_NEW(rewriter->arena, struct field_source);
    *place = (struct field_source){old, parent};
    *ret = *old;
    if (around && old->source && old->kind != SXT_FIELD_OPTIONAL && !is_reachable(rewriter, place))
        SXT_TRY(add_copy(rewriter, place, ret, around));
    if (old->slot) {
        if (old->slot >= rewriter->lowest_slot)
            return sxt_fail(SXT_E_UNSUPPORTED, "too many lengths and selectors need a copy");
        rewriter->contested[old->slot] = rewriter->fillers[old->slot];
        rewriter->fillers[old->slot] = place;
    }
    SXT_AUTO_FREE struct members own = {0};
    for (uint32_t i = 0; i < old->child_count; i++) {
        struct sxt_field_class child;
        SXT_TRY(rewrite(rewriter, &old->children[i], place, old->kind == SXT_FIELD_STRUCT ? &own : around,
                        &child));
        SXT_TRY(SXT_PUSH(&own.list, child));
    }
    ret->child_count = (uint32_t)own.list.count;
    if (own.list.count)
        ret->children = SXT_TRY_NEW_ARRAY(rewriter->arena, struct sxt_field_class, own.list.count);
    for (size_t i = 0; i < own.list.count; i++) {
        ret->children[i] = own.list.items[i];
        if (old->kind == SXT_FIELD_STRUCT || old->kind == SXT_FIELD_ARRAY)
            ret->alignment = SXT_MAX(ret->alignment, ret->children[i].alignment);
    }
    return NULL;
}

static struct sxt_error *rewrite_scope(struct rewriter *rewriter, struct sxt_field_class **root)
{
    const struct sxt_field_class *old = *root;
    if (old)
        *root = SXT_TRY_NEW(rewriter->arena, struct sxt_field_class);
    return old ? rewrite(rewriter, old, NULL, NULL, *root) : NULL;
}

struct sxt_error *sxt_copy_sources(struct sxt_stream_class *stream, unsigned major, struct sxt_arena *arena,
                                   const char **first)
{
    struct rewriter rewriter = {
        .major = major, .arena = arena, .lowest_slot = SXT_SLOT_COUNT, .first = first};
    SXT_TRY(rewrite_scope(&rewriter, &stream->packet_context));
    SXT_TRY(rewrite_scope(&rewriter, &stream->event_header));
    SXT_TRY(rewrite_scope(&rewriter, &stream->common_context));
    struct sxt_event_class *events =
        SXT_TRY_NEW_ARRAY(arena, struct sxt_event_class, stream->event_count + 1);
    for (size_t i = 0; i < stream->event_count; i++) {
        struct rewriter own = rewriter;
        events[i] = stream->events[i];
        events[i].stream = stream;
        SXT_TRY(rewrite_scope(&own, &events[i].specific_context));
        SXT_TRY(rewrite_scope(&own, &events[i].payload));
    }
    stream->events = events;
    return NULL;
}
