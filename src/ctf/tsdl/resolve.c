// Finds the fields that give sequences their lengths and variants their tags.
#include "ctf/tsdl/lower.h"

// Aliases multiply references, and each searches every structure around it.
enum { MAX_SEARCHES = 1 << 24 };

static const struct {
    uint32_t count, words[3];
} prefixes[SXT_SCOPE_COUNT] = {
    [SXT_PACKET_HEADER] = {3, {WORD_TRACE, WORD_PACKET, WORD_HEADER}},
    [SXT_PACKET_CONTEXT] = {3, {WORD_STREAM, WORD_PACKET, WORD_CONTEXT}},
    [SXT_EVENT_HEADER] = {3, {WORD_STREAM, WORD_EVENT, WORD_HEADER}},
    [SXT_COMMON_CONTEXT] = {3, {WORD_STREAM, WORD_EVENT, WORD_CONTEXT}},
    [SXT_SPECIFIC_CONTEXT] = {2, {WORD_EVENT, WORD_CONTEXT}},
    [SXT_PAYLOAD] = {2, {WORD_EVENT, WORD_FIELDS}},
};

static bool is_complete(const struct sxt_field_class *field)
{
    return field->alignment;
}

// Follows `parts` down from *node. False unless they lead to a field that is read before the one in hand.
static bool descend(struct tsdl_lowering *lowering, const uint32_t *parts, size_t count,
                    struct tsdl_node *node)
{
    if (!node->field)
        return false;
    for (size_t i = 0; i < count; i++) {
        // An array can be crossed only from inside, and then stands for its current element.
        while (node->type->kind == SXT_FIELD_ARRAY && node->field->children && !is_complete(node->field)) {
            *node = (struct tsdl_node){node->type->element, node->field->children};
            lowering->searches++;
        }
        if (!node->field->children)
            return false;
        lowering->searches++;
        const struct tsdl_members *members = &node->type->members;
        uint32_t index = sxt_tsdl_find(lowering->syntax, members, parts[i]);
        if (index == SXT_NONE)
            index = sxt_tsdl_find(lowering->syntax, members, sxt_tsdl_twin(lowering->syntax, parts[i]));
        if (index == SXT_NONE)
            return false;
        *node = (struct tsdl_node){members->items[index].type, &node->field->children[index]};
    }
    return is_complete(node->field);
}

static bool search(struct tsdl_lowering *lowering, struct tsdl_path path, enum sxt_scope *scope,
                   struct tsdl_node *ret)
{
    for (*scope = 0; *scope < SXT_SCOPE_COUNT; ++*scope) {
        size_t skip = prefixes[*scope].count;
        if (path.count > skip &&
            memcmp(path.parts, prefixes[*scope].words, skip * sizeof(*path.parts)) == 0) {
            *ret = lowering->roots[*scope];
            return *scope <= lowering->scope && descend(lowering, path.parts + skip, path.count - skip, ret);
        }
    }
    *scope = lowering->scope;
    for (unsigned level = lowering->depth; level-- > 0;) {
        *ret = lowering->open[level];
        if (ret->type->kind != SXT_FIELD_STRUCT)
            lowering->searches++;
        else if (descend(lowering, path.parts, path.count, ret))
            return true;
    }
    while (*scope > 0) {
        *ret = lowering->roots[--*scope];
        if (descend(lowering, path.parts, path.count, ret))
            return true;
    }
    return false;
}

static struct sxt_error *bad_reference(struct tsdl_syntax *syntax, struct tsdl_path path, const char *what,
                                       const char *fault)
{
    uint32_t name;
    SXT_TRY(sxt_tsdl_join(syntax, path.parts, path.count, '.', &name));
    return sxt_tsdl_fail(syntax, path.at, "the %s %s %s", what, sxt_tsdl_quote(syntax, name), fault);
}

// Makes the integer that `node` refers to its source, and gives that integer.
static struct sxt_error *link_source(struct tsdl_lowering *lowering, struct tsdl_node node, const char *what,
                                     struct tsdl_node *source)
{
    struct tsdl_syntax *syntax = lowering->syntax;
    struct tsdl_path path = node.type->reference;
    enum sxt_scope scope;
    if (lowering->searches > MAX_SEARCHES)
        return sxt_tsdl_place(syntax, path.at,
                              sxt_metadata_limit(MAX_SEARCHES, "steps in finding its lengths and tags"));
    if (!search(lowering, path, &scope, source))
        return bad_reference(syntax, path, what, "names no field that comes before it");
    if (!sxt_field_is_integer(source->field))
        return bad_reference(syntax, path, what, "is not an integer of at most 64 bits");
    SXT_TRY(sxt_tsdl_place(syntax, path.at,
                           sxt_builder_slot(syntax->builder, lowering->owner, scope, source->field)));
    node.field->source = source->field->slot;
    return NULL;
}

struct sxt_error *sxt_tsdl_resolve_length(struct tsdl_lowering *lowering, struct tsdl_node node)
{
    struct tsdl_syntax *syntax = lowering->syntax;
    struct tsdl_path path = node.type->reference;
    if (path.count != 2 || path.parts[0] != WORD_ENV) {
        struct tsdl_node source;
        node.field->extent = SXT_EXTENT_DYNAMIC;
        return link_source(lowering, node, "length", &source);
    }
    uint32_t index = sxt_map_get(&syntax->env_names, path.parts[1]);
    if (index == SXT_NONE)
        return bad_reference(syntax, path, "length", "is not in the env block");
    const struct sxt_value *value = &syntax->builder->env.items[index].value;
    if (value->kind == SXT_STRING || (value->kind == SXT_INT && value->i < 0))
        return bad_reference(syntax, path, "length", "must be a number that is not negative");
    node.field->length = value->u;
    return NULL;
}

struct sxt_error *sxt_tsdl_resolve_tag(struct tsdl_lowering *lowering, struct tsdl_node node)
{
    struct tsdl_syntax *syntax = lowering->syntax;
    const struct tsdl_members *options = &node.type->members;
    if (!node.type->reference.count)
        return sxt_error_hint(sxt_tsdl_fail(syntax, lowering->member_at, "this variant has no tag"),
                              "name an earlier enumeration, as in `variant <TAG> { ... }`");
    if (!options->count)
        return sxt_tsdl_fail(syntax, node.type->at, "this variant has no options");
    struct tsdl_node source = node;
    SXT_TRY(link_source(lowering, node, "tag", &source));
    const struct tsdl_type *tag = source.type;
    if (!tag->members.count)
        return bad_reference(syntax, node.type->reference, "tag", "is not an enumeration");

    node.field->signed_source = tag->kind == SXT_FIELD_SIGNED;
    for (uint32_t i = 0; i < options->count; i++) {
        uint32_t name = options->items[i].name, twin = sxt_tsdl_twin(syntax, name);
        uint32_t label = sxt_tsdl_find(syntax, &tag->members, name);
        if (label == SXT_NONE && twin && sxt_tsdl_find(syntax, options, twin) == SXT_NONE)
            label = sxt_tsdl_find(syntax, &tag->members, twin);
        if (label != SXT_NONE)
            node.field->children[i].chosen_by = tag->mappings[label].ranges;
    }
    return NULL;
}
