// Builds the classes from the parsed blocks, expanding each type where it is used.
#include "ctf/tsdl/lower.h"

#include <inttypes.h>

static struct sxt_error *lower_field(struct tsdl_lowering *lowering, struct tsdl_node node);

static struct sxt_error *lower_number(struct tsdl_lowering *lowering, struct tsdl_node node)
{
    enum tsdl_order order = node.type->order ? node.type->order : lowering->syntax->order;
    if (order == ORDER_NATIVE)
        return sxt_error_hint(
            sxt_tsdl_fail(lowering->syntax, lowering->member_at, "this field has no byte order"),
            "add `byte_order = le;` or `byte_order = be;` to the trace block");
    node.field->big_endian = order == ORDER_BIG;
    node.field->base = node.type->base;
    if (!sxt_field_is_integer(node.field))
        return NULL;
    node.field->mapping_count = node.type->members.count;
    node.field->mappings = node.field->mapping_count ? node.type->mappings : NULL;
    return sxt_tsdl_assign_role(lowering, node);
}

static struct sxt_error *add_children(struct tsdl_lowering *lowering, struct tsdl_node node, uint32_t count)
{
    node.field->child_count = count;
    if (!count)
        return NULL;
    return sxt_tsdl_place(
        lowering->syntax, lowering->member_at,
        sxt_builder_fields(lowering->syntax->builder, count, lowering->depth + 2, &node.field->children));
}

static struct sxt_error *lower_members(struct tsdl_lowering *lowering, struct tsdl_node node)
{
    const struct tsdl_members *members = &node.type->members;
    SXT_TRY(add_children(lowering, node, members->count));
    if (node.type->kind == SXT_FIELD_VARIANT)
        SXT_TRY(sxt_tsdl_resolve_tag(lowering, node));
    lowering->open[lowering->depth++] = node;
    for (uint32_t i = 0; i < members->count; i++) {
        struct tsdl_node child = {members->items[i].type, &node.field->children[i]};
        lowering->member_at = members->items[i].at;
        SXT_TRY(sxt_tsdl_keep(lowering->syntax, members->items[i].shown, &child.field->name));
        SXT_TRY(lower_field(lowering, child));
    }
    lowering->depth--;
    return NULL;
}

static bool is_byte(const struct tsdl_type *type)
{
    return type->kind <= SXT_FIELD_SIGNED && type->length == 8 && type->alignment == 8;
}

static struct sxt_error *lower_array(struct tsdl_lowering *lowering, struct tsdl_node node)
{
    const struct tsdl_type *element = node.type->element;
    if (node.type->reference.count)
        SXT_TRY(sxt_tsdl_resolve_length(lowering, node));
    if (is_byte(element) && sxt_tsdl_is_uuid(lowering, node)) {
        node.field->kind = SXT_FIELD_BLOB;
        node.field->roles = SXT_ROLE_UUID;
    } else if (is_byte(element) && element->encoded) {
        node.field->kind = SXT_FIELD_STRING;
    } else {
        SXT_TRY(add_children(lowering, node, 1));
        lowering->open[lowering->depth++] = node;
        SXT_TRY(lower_field(lowering, (struct tsdl_node){element, node.field->children}));
        lowering->depth--;
    }
    return NULL;
}

static struct sxt_error *lower_field(struct tsdl_lowering *lowering, struct tsdl_node node)
{
    struct sxt_field_class *field = node.field;
    field->kind = node.type->kind;
    field->length = node.type->length;
    if (sxt_field_is_number(field))
        SXT_TRY(lower_number(lowering, node));
    else if (field->kind == SXT_FIELD_STRING)
        field->extent = SXT_EXTENT_TERMINATED;
    else if (field->kind == SXT_FIELD_ARRAY)
        SXT_TRY(lower_array(lowering, node));
    else
        SXT_TRY(lower_members(lowering, node));
    bool is_bytes = field->kind == SXT_FIELD_STRING || field->kind == SXT_FIELD_BLOB;
    field->alignment = is_bytes ? 8 : node.type->alignment;
    return NULL;
}

// `type` may be NULL.
static struct sxt_error *lower_root(struct tsdl_lowering *lowering, enum sxt_scope scope,
                                    const struct tsdl_type *type, struct sxt_field_class **ret)
{
    lowering->scope = scope;
    lowering->roots[scope] = (struct tsdl_node){0};
    if (!type)
        return NULL;
    lowering->member_at = type->at;
    SXT_TRY(
        sxt_tsdl_place(lowering->syntax, type->at, sxt_builder_fields(lowering->syntax->builder, 1, 1, ret)));
    lowering->roots[scope] = (struct tsdl_node){type, *ret};
    return lower_field(lowering, lowering->roots[scope]);
}

// *has_ids says whether its events tell their class.
static struct sxt_error *lower_stream(struct tsdl_lowering *lowering, const struct tsdl_block *block,
                                      bool *has_ids)
{
    struct tsdl_syntax *syntax = lowering->syntax;
    SXT_TRY(sxt_tsdl_place(syntax, block->at,
                           sxt_builder_add_stream(syntax->builder, block->id, &lowering->owner.stream)));
    struct sxt_stream_class *stream = &lowering->owner.stream->cls;
    lowering->roles = 0;
    SXT_TRY(
        lower_root(lowering, SXT_PACKET_CONTEXT, block->roots[SXT_PACKET_CONTEXT], &stream->packet_context));
    SXT_TRY(lower_root(lowering, SXT_EVENT_HEADER, block->roots[SXT_EVENT_HEADER], &stream->event_header));
    SXT_TRY(
        lower_root(lowering, SXT_COMMON_CONTEXT, block->roots[SXT_COMMON_CONTEXT], &stream->common_context));
    *has_ids = lowering->roles & SXT_ROLE_EVENT_CLASS_ID;
    if (!stream->clock && (lowering->roles & (SXT_ROLE_CLOCK | SXT_ROLE_END_CLOCK)))
        return sxt_tsdl_default_clock(syntax, block->at, stream);
    return NULL;
}

// Makes the event's stream the owner, and its scopes the ones that references see.
static struct sxt_error *enter_stream(struct tsdl_lowering *lowering, const struct tsdl_block *event,
                                      const bool *has_ids)
{
    struct tsdl_syntax *syntax = lowering->syntax;
    if (!event->has_stream_id && syntax->streams.count > 1)
        return sxt_tsdl_fail(syntax, event->at,
                             "this event needs a `stream_id`, as there are several streams");
    uint32_t index = event->has_stream_id ? sxt_map_get(&syntax->builder->stream_ids, event->stream_id) : 0;
    if (index == SXT_NONE)
        return sxt_tsdl_fail(syntax, event->at, "this event is of stream %" PRIu64 ", which is not declared",
                             event->stream_id);
    struct sxt_stream_draft *stream = &syntax->builder->streams.items[index];
    if (stream->events.count && !has_ids[index])
        return sxt_tsdl_fail(
            syntax, event->at,
            "a stream has several events, but no `id` in its event header to tell them apart");

    const struct tsdl_type *const *types = syntax->streams.items[index].roots;
    struct tsdl_node *roots = lowering->roots;
    roots[SXT_PACKET_CONTEXT] = (struct tsdl_node){types[SXT_PACKET_CONTEXT], stream->cls.packet_context};
    roots[SXT_EVENT_HEADER] = (struct tsdl_node){types[SXT_EVENT_HEADER], stream->cls.event_header};
    roots[SXT_COMMON_CONTEXT] = (struct tsdl_node){types[SXT_COMMON_CONTEXT], stream->cls.common_context};
    lowering->owner.stream = stream;
    return NULL;
}

static struct sxt_error *lower_event(struct tsdl_lowering *lowering, const struct tsdl_block *block)
{
    struct tsdl_syntax *syntax = lowering->syntax;
    struct sxt_owner *owner = &lowering->owner;
    SXT_TRY(sxt_tsdl_place(syntax, block->at,
                           sxt_builder_add_event(syntax->builder, owner->stream, block->id, &owner->event)));
    struct sxt_event_class *event = owner->event;
    event->log_level = block->log_level;
    SXT_TRY(sxt_tsdl_keep(syntax, block->name, &event->name));
    if (block->emf_uri)
        SXT_TRY(sxt_tsdl_keep(syntax, block->emf_uri, &event->emf_uri));
    SXT_TRY(lower_root(lowering, SXT_SPECIFIC_CONTEXT, block->roots[SXT_SPECIFIC_CONTEXT],
                       &event->specific_context));
    return lower_root(lowering, SXT_PAYLOAD, block->roots[SXT_PAYLOAD], &event->payload);
}

struct sxt_error *sxt_tsdl_lower(struct tsdl_syntax *syntax)
{
    struct tsdl_lowering lowering = {.syntax = syntax};
    SXT_TRY(lower_root(&lowering, SXT_PACKET_HEADER, syntax->packet_header,
                       &syntax->builder->trace->packet_header));
    syntax->packets_name_stream = lowering.roles & SXT_ROLE_STREAM_CLASS_ID;
    if (syntax->streams.count > 1 && !syntax->packets_name_stream)
        return sxt_tsdl_fail(
            syntax, syntax->streams.items[1].at,
            "there are several streams, but no `stream_id` in the packet header to tell them apart");
    if (!syntax->streams.count) {
        uint64_t id = syntax->events.count ? syntax->events.items[0].stream_id : 0;
        SXT_TRY(SXT_PUSH(&syntax->streams, (struct tsdl_block){.id = id}));
    }

    bool *has_ids = SXT_TRY_NEW_ARRAY(&syntax->arena, bool, syntax->streams.count);
    for (size_t i = 0; i < syntax->streams.count; i++)
        SXT_TRY(lower_stream(&lowering, &syntax->streams.items[i], &has_ids[i]));
    for (size_t i = 0; i < syntax->events.count; i++) {
        SXT_TRY(enter_stream(&lowering, &syntax->events.items[i], has_ids));
        SXT_TRY(lower_event(&lowering, &syntax->events.items[i]));
    }
    sxt_tsdl_mark_epoch(syntax);
    return NULL;
}
