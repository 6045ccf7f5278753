// The top level: trace, env, clock, stream, event and callsite blocks.
#include <ctype.h>

#include "base/hash.h"
#include "ctf/tsdl/emit.h"
#include "ctf/tsdl/parser.h"

enum { LEAST_SEVERE_LOG_LEVEL = 14 };

static struct sxt_error *as_root(struct tsdl_parser *parser, const struct tsdl_attribute *attribute,
                                 const struct tsdl_type **root)
{
    if (attribute->kind != VALUE_TYPE || attribute->type->kind != SXT_FIELD_STRUCT)
        return sxt_tsdl_must_be(parser, attribute, "a structure, given with `:=`");
    if (*root)
        return sxt_tsdl_must_be(parser, attribute, "given only once");
    *root = attribute->type;
    return NULL;
}

static struct sxt_error *as_kept_text(struct tsdl_parser *parser, const struct tsdl_attribute *attribute,
                                      const char **ret)
{
    uint32_t text = 0;
    SXT_TRY(sxt_tsdl_as_text(parser, attribute, &text));
    return sxt_tsdl_keep(parser->syntax, text, ret);
}

static struct sxt_error *as_version(struct tsdl_parser *parser, const struct tsdl_attribute *attribute,
                                    unsigned *ret)
{
    if (attribute->kind != VALUE_NUMBER || attribute->number < 0 || attribute->number > UINT8_MAX)
        return sxt_tsdl_must_be(parser, attribute, "a number from 0 to 255");
    *ret = (unsigned)attribute->number;
    return NULL;
}

static struct sxt_error *apply_to_trace(struct tsdl_parser *parser, const struct tsdl_attribute *attribute,
                                        void *target)
{
    struct sxt_trace_class *trace = target;
    uint8_t order = ORDER_NATIVE;
    switch (attribute->key) {
    case WORD_MAJOR:
        return as_version(parser, attribute, &trace->major);
    case WORD_MINOR:
        return as_version(parser, attribute, &trace->minor);
    case WORD_UUID:
        trace->has_uuid = sxt_uuid_parse(sxt_tsdl_text(parser->syntax, attribute->text), trace->uuid);
        return trace->has_uuid ? NULL : sxt_tsdl_must_be(parser, attribute, "a UUID in its usual form");
    case WORD_BYTE_ORDER:
        SXT_TRY(sxt_tsdl_as_order(parser, attribute, &order));
        parser->syntax->order = order;
        return order ? NULL : sxt_tsdl_must_be(parser, attribute, "le, be or network in the trace block");
    case WORD_PACKET_HEADER:
        return as_root(parser, attribute, &parser->syntax->packet_header);
    case WORD_NAME:
        return NULL;
    default:
        return sxt_tsdl_ignore(parser, attribute);
    }
}

static struct sxt_error *read_trace(struct tsdl_parser *parser, uint32_t at)
{
    struct tsdl_syntax *syntax = parser->syntax;
    struct sxt_trace_class *trace = syntax->builder->trace, read = {.major = 1, .minor = 8};
    const struct tsdl_type *header = SXT_TAKE(syntax->packet_header);
    enum tsdl_order order = syntax->order;
    SXT_TRY(sxt_tsdl_attributes(parser, apply_to_trace, &read, NULL));
    if (syntax->has_trace &&
        (read.major != trace->major || read.minor != trace->minor || order != syntax->order ||
         memcmp(read.uuid, trace->uuid, sizeof(read.uuid)) != 0 ||
         !sxt_tsdl_same_type(syntax, header, syntax->packet_header)))
        return sxt_tsdl_fail(syntax, at, "there is more than one trace block, and they differ");
    syntax->has_trace = true;
    trace->major = read.major;
    trace->minor = read.minor;
    trace->has_uuid = read.has_uuid;
    memcpy(trace->uuid, read.uuid, sizeof(read.uuid));
    return NULL;
}

static struct sxt_error *apply_to_env(struct tsdl_parser *parser, const struct tsdl_attribute *attribute,
                                      void *target)
{
    struct sxt_builder *builder = target;
    struct sxt_env_entry entry;
    if (attribute->kind == VALUE_TYPE)
        return sxt_tsdl_ignore(parser, attribute);
    if (attribute->kind == VALUE_NUMBER) {
        sxt_i128 number = attribute->number;
        entry.value = number > INT64_MAX ? sxt_uint((uint64_t)number) : sxt_int((int64_t)number);
    } else {
        const char *text = NULL;
        SXT_TRY(as_kept_text(parser, attribute, &text));
        entry.value = sxt_string(text);
    }
    SXT_TRY(sxt_tsdl_count(parser->syntax, attribute->at));
    SXT_TRY(sxt_tsdl_keep(parser->syntax, attribute->key, &entry.name));
    SXT_TRY(sxt_map_put(&parser->syntax->env_names, attribute->key, (uint32_t)builder->env.count));
    return SXT_PUSH(&builder->env, entry);
}

struct clock_block {
    struct sxt_clock_class clock;
    uint32_t name;
    sxt_i128 seconds, cycles;
};

static struct sxt_error *apply_to_clock(struct tsdl_parser *parser, const struct tsdl_attribute *attribute,
                                        void *target)
{
    struct clock_block *block = target;
    switch (attribute->key) {
    case WORD_NAME:
        return sxt_tsdl_as_text(parser, attribute, &block->name);
    case WORD_UUID:
        return as_kept_text(parser, attribute, &block->clock.uid);
    case WORD_FREQ:
        SXT_TRY(sxt_tsdl_as_unsigned(parser, attribute, &block->clock.frequency));
        return block->clock.frequency ? NULL : sxt_tsdl_must_be(parser, attribute, "above 0");
    case WORD_OFFSET:
    case WORD_OFFSET_S:
        *(attribute->key == WORD_OFFSET ? &block->cycles : &block->seconds) = attribute->number;
        return attribute->kind == VALUE_NUMBER ? NULL : sxt_tsdl_must_be(parser, attribute, "a number");
    case WORD_ABSOLUTE:
        return sxt_tsdl_as_bool(parser, attribute, &block->clock.unix_epoch);
    case WORD_DESCRIPTION:
    case WORD_PRECISION:
        return NULL;
    default:
        return sxt_tsdl_ignore(parser, attribute);
    }
}

// Equal texts are kept once, so they have one address.
static bool same_clock(const struct sxt_clock_class *a, const struct sxt_clock_class *b)
{
    return a->uid == b->uid && a->frequency == b->frequency && a->offset_seconds == b->offset_seconds &&
           a->offset_cycles == b->offset_cycles && a->unix_epoch == b->unix_epoch;
}

static struct sxt_error *read_clock(struct tsdl_parser *parser, uint32_t at)
{
    struct tsdl_syntax *syntax = parser->syntax;
    struct clock_block block = {.clock.frequency = SXT_SECOND};
    SXT_TRY(sxt_tsdl_attributes(parser, apply_to_clock, &block, NULL));
    if (!block.name)
        return sxt_tsdl_fail(syntax, at, "a clock needs a `name`");
    SXT_TRY(sxt_tsdl_keep(syntax, block.name, &block.clock.name));
    SXT_TRY(sxt_tsdl_place(syntax, at, sxt_clock_set_offset(&block.clock, block.seconds, block.cycles)));
    uint32_t known = sxt_map_get(&syntax->clock_names, block.name);
    if (known != SXT_NONE)
        return same_clock(syntax->clocks.items[known], &block.clock)
                   ? NULL
                   : sxt_tsdl_fail(syntax, at, "two clocks are named %s", sxt_tsdl_quote(syntax, block.name));

    struct sxt_clock_class *clock =
        SXT_TRY_ALLOC(sxt_arena_copy(&syntax->builder->trace->arena, &block.clock, sizeof(*clock)));
    SXT_TRY(sxt_map_put(&syntax->clock_names, block.name, (uint32_t)syntax->clocks.count));
    return SXT_PUSH(&syntax->clocks, clock);
}

static struct sxt_error *apply_to_stream(struct tsdl_parser *parser, const struct tsdl_attribute *attribute,
                                         void *target)
{
    struct tsdl_block *block = target;
    switch (attribute->key) {
    case WORD_ID:
        block->has_stream_id = true;
        return sxt_tsdl_as_unsigned(parser, attribute, &block->id);
    case WORD_PACKET_CONTEXT:
        return as_root(parser, attribute, &block->roots[SXT_PACKET_CONTEXT]);
    case WORD_EVENT_HEADER:
        return as_root(parser, attribute, &block->roots[SXT_EVENT_HEADER]);
    case WORD_EVENT_CONTEXT:
        return as_root(parser, attribute, &block->roots[SXT_COMMON_CONTEXT]);
    default:
        return sxt_tsdl_ignore(parser, attribute);
    }
}

static struct sxt_error *apply_to_event(struct tsdl_parser *parser, const struct tsdl_attribute *attribute,
                                        void *target)
{
    struct tsdl_block *block = target;
    switch (attribute->key) {
    case WORD_NAME:
        return sxt_tsdl_as_text(parser, attribute, &block->name);
    case WORD_ID:
        return sxt_tsdl_as_unsigned(parser, attribute, &block->id);
    case WORD_STREAM_ID:
        block->has_stream_id = true;
        return sxt_tsdl_as_unsigned(parser, attribute, &block->stream_id);
    case WORD_LOGLEVEL: // Levels that LTTng does not define mean nothing to us.
        if (attribute->kind == VALUE_NUMBER && attribute->number >= 0 &&
            attribute->number <= LEAST_SEVERE_LOG_LEVEL)
            block->log_level = (int)attribute->number;
        return NULL;
    case WORD_EMF_URI:
        return sxt_tsdl_as_text(parser, attribute, &block->emf_uri);
    case WORD_CONTEXT:
        return as_root(parser, attribute, &block->roots[SXT_SPECIFIC_CONTEXT]);
    case WORD_FIELDS:
        return as_root(parser, attribute, &block->roots[SXT_PAYLOAD]);
    default:
        return sxt_tsdl_ignore(parser, attribute);
    }
}

// One that is like an earlier block declares nothing new.
static struct sxt_error *read_class(struct tsdl_parser *parser, uint32_t at, bool is_event)
{
    struct tsdl_syntax *syntax = parser->syntax;
    struct tsdl_blocks *blocks = is_event ? &syntax->events : &syntax->streams;
    size_t most = is_event ? SXT_MAX_EVENT_CLASSES : SXT_MAX_STREAM_CLASSES;
    if (blocks->count == most)
        return sxt_tsdl_place(syntax, at,
                              sxt_metadata_limit(most, is_event ? "event classes" : "stream classes"));
    struct tsdl_block block = {.at = at, .log_level = SXT_NO_LOG_LEVEL};
    SXT_TRY(sxt_tsdl_attributes(parser, is_event ? apply_to_event : apply_to_stream, &block, NULL));

    uint64_t key = sxt_hash_u64(block.stream_id) ^ block.id;
    uint32_t known = sxt_map_get(&blocks->by_ids, key);
    if (known != SXT_NONE && sxt_tsdl_same_block(syntax, &blocks->items[known], &block))
        return NULL;
    SXT_TRY(sxt_map_put(&blocks->by_ids, key, (uint32_t)blocks->count));
    return SXT_PUSH(blocks, block);
}

static struct sxt_error *apply_to_nothing(struct tsdl_parser *parser, const struct tsdl_attribute *attribute,
                                          void *target)
{
    (void)parser, (void)attribute, (void)target;
    return NULL;
}

static struct sxt_error *read_block(struct tsdl_parser *parser)
{
    struct tsdl_token keyword = parser->token;
    if (keyword.kind != TOKEN_WORD)
        return sxt_tsdl_expected(parser, "a block or a declaration");
    sxt_tsdl_next(parser);
    switch (keyword.name) {
    case WORD_TRACE:
        return read_trace(parser, keyword.at);
    case WORD_ENV:
        return sxt_tsdl_attributes(parser, apply_to_env, parser->syntax->builder, NULL);
    case WORD_CLOCK:
        return read_clock(parser, keyword.at);
    case WORD_STREAM:
    case WORD_EVENT:
        return read_class(parser, keyword.at, keyword.name == WORD_EVENT);
    case WORD_CALLSITE:
        return sxt_tsdl_attributes(parser, apply_to_nothing, NULL, NULL);
    default:
        sxt_tsdl_seek(parser, keyword.at);
        return sxt_tsdl_expected(parser, "a block or a declaration");
    }
}

// Some producers leave one byte of junk after their text.
static bool at_stray_byte(const struct tsdl_parser *parser)
{
    struct sxt_str text = parser->syntax->text;
    if (parser->token.at == text.length)
        return false;
    for (size_t i = parser->token.at + 1; i < text.length; i++) {
        if (text.data[i] && !isspace((uint8_t)text.data[i]))
            return false;
    }
    return true;
}

struct sxt_error *sxt_tsdl_top_level(struct tsdl_parser *parser)
{
    while (parser->token.kind != TOKEN_END && !at_stray_byte(parser)) {
        if (sxt_tsdl_at_declaration(parser)) {
            SXT_TRY(sxt_tsdl_declaration(parser, false));
        } else if (!sxt_tsdl_accept(parser, ';')) {
            SXT_TRY(read_block(parser));
            SXT_TRY(sxt_tsdl_expect(parser, ';'));
        }
    }
    if (!parser->syntax->has_trace)
        return sxt_tsdl_fail(parser->syntax, parser->token.at, "the metadata has no trace block");
    return NULL;
}
