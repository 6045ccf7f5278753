// In CTF 1.8 a field's meaning comes from its name. This is the only place that knows those names.
#include "ctf/tsdl/emit.h"
#include "ctf/tsdl/lower.h"

// In the event header these apply at any depth, elsewhere only to the root's own members.
static const struct {
    const char *name;
    enum sxt_scope scope;
    enum sxt_role role;
} meanings[] = {
    {"magic", SXT_PACKET_HEADER, SXT_ROLE_MAGIC},
    {"stream_id", SXT_PACKET_HEADER, SXT_ROLE_STREAM_CLASS_ID},
    {"stream_instance_id", SXT_PACKET_HEADER, SXT_ROLE_STREAM_ID},
    {"packet_size", SXT_PACKET_CONTEXT, SXT_ROLE_PACKET_BITS},
    {"content_size", SXT_PACKET_CONTEXT, SXT_ROLE_CONTENT_BITS},
    {"timestamp_begin", SXT_PACKET_CONTEXT, SXT_ROLE_CLOCK},
    {"timestamp_end", SXT_PACKET_CONTEXT, SXT_ROLE_END_CLOCK},
    {"events_discarded", SXT_PACKET_CONTEXT, SXT_ROLE_DISCARDED},
    {"packet_seq_num", SXT_PACKET_CONTEXT, SXT_ROLE_SEQUENCE},
    {"id", SXT_EVENT_HEADER, SXT_ROLE_EVENT_CLASS_ID},
    {"timestamp", SXT_EVENT_HEADER, SXT_ROLE_CLOCK},
};

const char *sxt_tsdl_role_name(enum sxt_scope scope, unsigned roles)
{
    for (size_t i = 0; i < SXT_COUNT(meanings); i++) {
        if (meanings[i].scope == scope && (meanings[i].role & roles))
            return meanings[i].name;
    }
    return roles & SXT_ROLE_UUID ? "uuid" : NULL;
}

static uint16_t role_by_name(const struct tsdl_lowering *lowering, const struct sxt_field_class *field)
{
    enum sxt_scope scope = lowering->scope;
    if (scope > SXT_EVENT_HEADER || !field->name || (scope != SXT_EVENT_HEADER && lowering->depth != 1))
        return 0;
    for (size_t i = 0; i < SXT_COUNT(meanings); i++) {
        if (meanings[i].scope == scope && strcmp(meanings[i].name, field->name) == 0)
            return meanings[i].role == SXT_ROLE_MAGIC && field->length != 32 ? 0 : meanings[i].role;
    }
    return 0;
}

static struct sxt_error *map_to_clock(struct tsdl_lowering *lowering, struct tsdl_node node)
{
    struct tsdl_syntax *syntax = lowering->syntax;
    uint32_t index = sxt_map_get(&syntax->clock_names, node.type->clock);
    if (index == SXT_NONE)
        return sxt_tsdl_fail(syntax, node.type->at,
                             "this integer is mapped to the clock %s, which is not declared",
                             sxt_tsdl_quote(syntax, node.type->clock));
    node.field->hidden = true; // Even in a payload, as in babeltrace2.
    if (lowering->scope == SXT_EVENT_HEADER)
        node.field->roles |= SXT_ROLE_CLOCK;
    if (!(node.field->roles & (SXT_ROLE_CLOCK | SXT_ROLE_END_CLOCK)))
        return NULL;

    struct sxt_stream_class *stream = &lowering->owner.stream->cls;
    if (stream->clock && stream->clock != syntax->clocks.items[index])
        return sxt_tsdl_place(syntax, lowering->member_at,
                              sxt_fail(SXT_E_UNSUPPORTED, "the times of one stream come from two clocks"));
    stream->clock = syntax->clocks.items[index];
    return NULL;
}

struct sxt_error *sxt_tsdl_assign_role(struct tsdl_lowering *lowering, struct tsdl_node node)
{
    node.field->roles = role_by_name(lowering, node.field);
    if (node.type->clock)
        SXT_TRY(map_to_clock(lowering, node));
    lowering->roles |= node.field->roles;
    return NULL;
}

bool sxt_tsdl_is_uuid(const struct tsdl_lowering *lowering, struct tsdl_node node)
{
    return lowering->scope == SXT_PACKET_HEADER && lowering->depth == 1 && node.field->length == 16 &&
           strcmp(node.field->name, "uuid") == 0;
}

struct sxt_error *sxt_tsdl_default_clock(struct tsdl_syntax *syntax, uint32_t at,
                                         struct sxt_stream_class *stream)
{
    if (syntax->clocks.count > 1)
        return sxt_error_hint(sxt_tsdl_fail(syntax, at, "this stream's times could be from any of %zu clocks",
                                            syntax->clocks.count),
                              "give its timestamp's type `map = clock.NAME.value;`");
    if (!syntax->clocks.count) {
        struct sxt_clock_class *implied = SXT_TRY_NEW(&syntax->builder->trace->arena, struct sxt_clock_class);
        *implied = (struct sxt_clock_class){.name = "default", .frequency = SXT_SECOND};
        SXT_TRY(SXT_PUSH(&syntax->clocks, implied));
    }
    stream->clock = syntax->clocks.items[0];
    return NULL;
}

void sxt_tsdl_mark_epoch(struct tsdl_syntax *syntax)
{
    uint32_t index = sxt_map_get(&syntax->env_names, WORD_TRACER_NAME);
    if (index == SXT_NONE)
        return;
    const struct sxt_value *tracer = &syntax->builder->env.items[index].value;
    if (tracer->kind != SXT_STRING || strncmp(tracer->s.data, "lttng", strlen("lttng")) != 0)
        return;
    for (size_t i = 0; i < syntax->clocks.count; i++)
        syntax->clocks.items[i]->unix_epoch = true;
}
