#include "ctf/tsdl/emit.h"

#include <inttypes.h>

#include "base/array.h"
#include "base/digits.h"

#define LETTERS "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

// A field that has been written, or is being written.
struct tsdl_place {
    const struct sxt_field_class *field;
    const struct tsdl_place *parent; // The structure or variant around it.
    const char *name;                // As written. A root's is the path of its scope.
};

struct tsdl_emitter {
    struct sxt_text *out;
    struct sxt_arena arena;
    struct sxt_map clocks; // From a clock's address to its index in `clock_names`.
    SXT_ARRAY(const char *) clock_names;
    const char *clock; // Of the stream class in hand, or NULL.
    enum sxt_scope scope;
    const struct tsdl_place *slots[SXT_SLOT_COUNT];
};

void sxt_uuid_text(const uint8_t uuid[16], char text[SXT_UUID_TEXT_SIZE])
{
    for (unsigned i = 0; i < 16; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10)
            *text++ = '-';
        text = sxt_put_hex_byte(text, uuid[i]);
    }
    *text = '\0';
}

bool sxt_uuid_parse(const char *text, uint8_t uuid[16])
{
    for (unsigned i = 0; i < 16; i++, text += 2) {
        if ((i == 4 || i == 6 || i == 8 || i == 10) && *text++ != '-')
            return false;
        if (sxt_digit_value(text[0]) >= 16 || sxt_digit_value(text[1]) >= 16)
            return false;
        uuid[i] = (uint8_t)(sxt_digit_value(text[0]) << 4 | sxt_digit_value(text[1]));
    }
    return !*text;
}

static void put_string(struct sxt_text *out, struct sxt_str string)
{
    sxt_text_char(out, '"');
    for (size_t i = 0; i < string.length; i++) {
        uint8_t c = (uint8_t)string.data[i];
        if (c < ' ')
            sxt_text_printf(out, "\\%03o", c);
        else if (c == '"' || c == '\\')
            sxt_text_printf(out, "\\%c", c);
        else
            sxt_text_char(out, (char)c);
    }
    sxt_text_char(out, '"');
}

static void put_attribute(struct sxt_text *out, const char *key, struct sxt_str value)
{
    sxt_text_printf(out, "\t%s = ", key);
    put_string(out, value);
    sxt_text_add(out, ";\n");
}

bool sxt_tsdl_is_identifier(const char *name)
{
    static const char *const keywords[] = {
        "align",   "callsite", "char",    "clock",  "const",   "double",   "enum",
        "env",     "event",    "float",   "int",    "integer", "long",     "floating_point",
        "short",   "signed",   "stream",  "string", "struct",  "trace",    "typealias",
        "typedef", "unsigned", "variant", "void",   "_Bool",   "_Complex", "_Imaginary"};
    if (SXT_ANY(i, SXT_COUNT(keywords), sxt_is(name, keywords[i])))
        return false;
    return strspn(name, LETTERS) && !name[strspn(name, LETTERS DIGITS)];
}

// `name` if it is an identifier, else a likeness that `number` keeps apart from others. NULL without memory.
static const char *as_identifier(struct tsdl_emitter *emitter, const char *name, size_t number)
{
    if (!name || sxt_tsdl_is_identifier(name))
        return name;
    char *made =
        sxt_arena_printf(&emitter->arena, "%s%s_%zu", strspn(name, LETTERS) ? "" : "_", name, number);
    for (char *c = made; c && *c; c++)
        *c = strchr(LETTERS DIGITS, *c) ? *c : '_';
    return made;
}

static struct sxt_error *inexpressible(const struct tsdl_place *place, const char *what)
{
    return sxt_fail(SXT_E_UNSUPPORTED, "CTF 1.8 cannot describe the field `%s`: %s",
                    place->field->name ? place->field->name : place->name, what);
}

const char *sxt_tsdl_option_label(const struct sxt_field_class *tag, const struct sxt_field_class *option)
{
    const char *found = NULL;
    for (uint32_t i = 0; i < tag->mapping_count; i++) {
        const char *label = tag->mappings[i].label;
        if (sxt_tsdl_is_identifier(label) && sxt_ranges_equal(tag->mappings[i].ranges, option->chosen_by) &&
            (!found || (option->name && strcmp(label + (*label == '_'), option->name) == 0)))
            found = label;
    }
    return found;
}

// Readers take one underscore off a name, which is how it stays clear of keywords.
static const char *member_name(struct tsdl_emitter *emitter, const struct sxt_field_class *parent,
                               uint32_t index)
{
    const struct sxt_field_class *field = &parent->children[index];
    const char *name = field->name ? field->name : "-",
               *role = sxt_tsdl_role_name(emitter->scope, field->roles);
    bool mapped = emitter->scope == SXT_EVENT_HEADER && field->roles == SXT_ROLE_CLOCK;
    if (role && !mapped)
        return role;
    if (emitter->scope <= SXT_EVENT_HEADER && *name != '_' && sxt_tsdl_is_identifier(name))
        return name;
    const char *plain = sxt_arena_printf(&emitter->arena, "_%s", name);
    const char *made = as_identifier(emitter, plain, index);
    while (made && made != plain && sxt_child_find(parent, made + 1))
        made = sxt_arena_printf(&emitter->arena, "%s_", made);
    return made;
}

static void put_path(struct sxt_text *out, const struct tsdl_place *place)
{
    if (place->parent) {
        put_path(out, place->parent);
        sxt_text_char(out, '.');
    }
    sxt_text_add(out, place->name);
}

// A bare name where that finds the field, as only such a name works inside an array for every reader.
static struct sxt_error *put_source(struct tsdl_emitter *emitter, const struct tsdl_place *user,
                                    uint16_t slot)
{
    const struct tsdl_place *source = emitter->slots[slot], *around = user->parent;
    if (!source)
        return inexpressible(user, "its length or selector is no earlier field");
    while (around && around != source->parent && !sxt_child_find(around->field, source->field->name))
        around = around->parent;
    if (around == source->parent)
        sxt_text_add(emitter->out, source->name);
    else
        put_path(emitter->out, source);
    return NULL;
}

static void put_labels(struct sxt_text *out, const struct sxt_field_class *field)
{
    const char *separator = " { ";
    SXT_EACH_OF(mapping, field->mappings, field->mapping_count) {
        for (size_t i = 0; i < mapping->ranges.count; i++, separator = ", ") {
            struct sxt_range range = mapping->ranges.items[i];
            sxt_text_add(out, separator);
            put_string(out, sxt_str(mapping->label));
            if (field->kind == SXT_FIELD_SIGNED)
                sxt_text_printf(out, " = %" PRId64 " ... %" PRId64, (int64_t)range.low, (int64_t)range.high);
            else
                sxt_text_printf(out, " = %" PRIu64 " ... %" PRIu64, range.low, range.high);
        }
    }
    sxt_text_add(out, " }");
}

static struct sxt_error *put_number(struct tsdl_emitter *emitter, const struct tsdl_place *place,
                                    const struct sxt_field_class *field)
{
    struct sxt_text *out = emitter->out;
    uint64_t bits = field->length;
    bool labelled = sxt_field_is_integer(field) && field->mapping_count;
    if (field->extent != SXT_EXTENT_STATIC || field->reversed)
        return inexpressible(place, "its length varies, or its bits are reversed");
    if (field->kind == SXT_FIELD_FLOAT) {
        if (bits > 128)
            return inexpressible(place, "it is wider than 128 bits");
        unsigned exponent = bits == 16 ? 5 : bits == 32 ? 8 : bits == 64 ? 11 : 15;
        sxt_text_printf(out, "floating_point { exp_dig = %u; mant_dig = %" PRIu64 ";", exponent,
                        bits - exponent);
    } else {
        sxt_text_printf(out, "%sinteger { size = %" PRIu64 "; signed = %d; base = %d;",
                        labelled ? "enum : " : "", bits, field->kind == SXT_FIELD_SIGNED,
                        field->base ? field->base : 10);
    }
    bool hidden_time = field->hidden && emitter->scope > SXT_EVENT_HEADER && sxt_field_is_integer(field);
    if (emitter->clock && (hidden_time || (field->roles & (SXT_ROLE_CLOCK | SXT_ROLE_END_CLOCK))))
        sxt_text_printf(out, " map = clock.%s.value;", emitter->clock);
    sxt_text_printf(out, " align = %u;%s }", field->alignment, field->big_endian ? " byte_order = be;" : "");
    if (labelled)
        put_labels(out, field);
    return NULL;
}

static struct sxt_error *put_type(struct tsdl_emitter *emitter, const struct tsdl_place *place,
                                  unsigned depth);

// As in C, an array's lengths follow its name.
static struct sxt_error *put_lengths(struct tsdl_emitter *emitter, const struct tsdl_place *place,
                                     const struct sxt_field_class *field)
{
    for (; field; field = field->children) {
        bool bytes = field->kind == SXT_FIELD_STRING || field->kind == SXT_FIELD_BLOB;
        if (bytes ? field->extent == SXT_EXTENT_TERMINATED : field->kind != SXT_FIELD_ARRAY)
            break;
        if (!bytes && field->alignment > field->children->alignment)
            return inexpressible(place, "it is aligned more strictly than its elements");
        sxt_text_char(emitter->out, '[');
        if (field->extent == SXT_EXTENT_DYNAMIC)
            SXT_TRY(put_source(emitter, place, field->source));
        else
            sxt_text_printf(emitter->out, "%" PRIu64, field->length);
        sxt_text_char(emitter->out, ']');
    }
    return NULL;
}

static struct sxt_error *put_member(struct tsdl_emitter *emitter, const struct tsdl_place *parent,
                                    uint32_t index, unsigned depth)
{
    const struct sxt_field_class *field = &parent->field->children[index], *core = field;
    while (core->kind == SXT_FIELD_ARRAY)
        core = core->children;
    const char *name = SXT_TRY_ALLOC(member_name(emitter, parent->field, index));
    if (parent->field->kind == SXT_FIELD_VARIANT && field->chosen_by.count) {
        name = sxt_tsdl_option_label(emitter->slots[parent->field->source]->field, field);
        if (!name)
            return inexpressible(parent, "its selector has no label for one of its options");
    }
    struct tsdl_place *place = SXT_TRY_NEW(&emitter->arena, struct tsdl_place);
    *place = (struct tsdl_place){core, parent, name};
    sxt_text_repeat(emitter->out, '\t', depth);
    SXT_TRY(put_type(emitter, place, depth));
    sxt_text_printf(emitter->out, " %s", name);
    SXT_TRY(put_lengths(emitter, place, field));
    sxt_text_add(emitter->out, ";\n");
    if (field->slot)
        emitter->slots[field->slot] = place;
    return NULL;
}

static struct sxt_error *put_members(struct tsdl_emitter *emitter, const struct tsdl_place *place,
                                     unsigned depth)
{
    sxt_text_add(emitter->out, " {\n");
    for (uint32_t i = 0; i < place->field->child_count; i++)
        SXT_TRY(put_member(emitter, place, i, depth + 1));
    sxt_text_repeat(emitter->out, '\t', depth);
    sxt_text_char(emitter->out, '}');
    return NULL;
}

static struct sxt_error *put_type(struct tsdl_emitter *emitter, const struct tsdl_place *place,
                                  unsigned depth)
{
    const struct sxt_field_class *field = place->field;
    struct sxt_text *out = emitter->out;
    switch (field->kind) {
    case SXT_FIELD_STRING:
        if (field->encoding != SXT_UTF8)
            return inexpressible(place, "its text is not UTF-8");
        sxt_text_add(out, field->extent == SXT_EXTENT_TERMINATED
                              ? "string"
                              : "integer { size = 8; signed = 0; encoding = UTF8; align = 8; }");
        return NULL;
    case SXT_FIELD_BLOB:
        sxt_text_add(out, "integer { size = 8; signed = 0; base = 16; align = 8; }");
        return NULL;
    case SXT_FIELD_STRUCT:
        sxt_text_add(out, "struct");
        SXT_TRY(put_members(emitter, place, depth));
        if (field->alignment > 1)
            sxt_text_printf(out, " align(%u)", field->alignment);
        return NULL;
    case SXT_FIELD_VARIANT:
        sxt_text_add(out, "variant <");
        SXT_TRY(put_source(emitter, place, field->source));
        sxt_text_char(out, '>');
        return put_members(emitter, place, depth);
    case SXT_FIELD_OPTIONAL:
        return inexpressible(place, "it is optional");
    default:
        return put_number(emitter, place, field);
    }
}

static struct sxt_error *put_scope(struct tsdl_emitter *emitter, enum sxt_scope scope,
                                   const struct sxt_field_class *root)
{
    static const char *const paths[SXT_SCOPE_COUNT] = {"trace.packet.header", "stream.packet.context",
                                                       "stream.event.header", "stream.event.context",
                                                       "event.context",       "event.fields"};
    if (!root)
        return NULL;
    struct tsdl_place *place = SXT_TRY_NEW(&emitter->arena, struct tsdl_place);
    *place = (struct tsdl_place){.field = root, .name = paths[scope]};
    emitter->scope = scope;
    sxt_text_printf(emitter->out, "\t%s := ", strchr(paths[scope], '.') + 1);
    SXT_TRY(put_type(emitter, place, 1));
    sxt_text_add(emitter->out, ";\n");
    return NULL;
}

// Makes `clock` the one in hand, and declares it unless an earlier stream class has.
static struct sxt_error *use_clock(struct tsdl_emitter *emitter, const struct sxt_clock_class *clock)
{
    uint32_t index = sxt_map_get(&emitter->clocks, (uintptr_t)clock);
    emitter->clock = index == SXT_NONE ? NULL : emitter->clock_names.items[index];
    if (!clock || emitter->clock)
        return NULL;
    index = (uint32_t)emitter->clock_names.count;
    emitter->clock = SXT_TRY_ALLOC(as_identifier(emitter, clock->name ? clock->name : "clock", index));
    SXT_TRY(SXT_PUSH(&emitter->clock_names, emitter->clock));
    sxt_text_printf(emitter->out, "clock {\n\tname = \"%s\";\n", emitter->clock);
    if (clock->uid && sxt_uuid_parse(clock->uid, (uint8_t[16]){0}))
        put_attribute(emitter->out, "uuid", sxt_str(clock->uid));
    sxt_text_printf(emitter->out,
                    "\tfreq = %" PRIu64 ";\n\toffset_s = %" PRId64 ";\n\toffset = %" PRIu64 ";\n%s};\n\n",
                    clock->frequency, clock->offset_seconds, clock->offset_cycles,
                    clock->unix_epoch ? "\tabsolute = true;\n" : "");
    return sxt_map_put(&emitter->clocks, (uintptr_t)clock, index);
}

static struct sxt_error *put_stream(struct tsdl_emitter *emitter, const struct sxt_stream_class *stream,
                                    bool has_id)
{
    struct sxt_text *out = emitter->out;
    SXT_TRY(use_clock(emitter, stream->clock));
    sxt_text_add(out, "stream {\n");
    if (has_id)
        sxt_text_printf(out, "\tid = %" PRIu64 ";\n", stream->id);
    SXT_TRY(put_scope(emitter, SXT_PACKET_CONTEXT, stream->packet_context));
    SXT_TRY(put_scope(emitter, SXT_EVENT_HEADER, stream->event_header));
    SXT_TRY(put_scope(emitter, SXT_COMMON_CONTEXT, stream->common_context));
    sxt_text_add(out, "};\n\n");
    SXT_EACH_OF(event, stream->events, stream->event_count) {
        sxt_text_add(out, "event {\n");
        put_attribute(out, "name", sxt_str(event->name));
        sxt_text_printf(out, "\tid = %" PRIu64 ";\n", event->id);
        if (has_id)
            sxt_text_printf(out, "\tstream_id = %" PRIu64 ";\n", stream->id);
        if (event->log_level != SXT_NO_LOG_LEVEL)
            sxt_text_printf(out, "\tloglevel = %d;\n", event->log_level);
        if (event->emf_uri)
            put_attribute(out, "model.emf.uri", sxt_str(event->emf_uri));
        SXT_TRY(put_scope(emitter, SXT_SPECIFIC_CONTEXT, event->specific_context));
        SXT_TRY(put_scope(emitter, SXT_PAYLOAD, event->payload));
        sxt_text_add(out, "};\n\n");
    }
    return NULL;
}

static struct sxt_error *put_env(struct tsdl_emitter *emitter, const struct sxt_trace_class *trace)
{
    sxt_text_add(emitter->out, "env {\n");
    for (size_t i = 0; i < trace->env_count; i++) {
        const struct sxt_value *value = &trace->env[i].value;
        const char *name = SXT_TRY_ALLOC(as_identifier(emitter, trace->env[i].name, i));
        if (value->kind == SXT_STRING)
            put_attribute(emitter->out, name, value->s);
        else if (value->kind == SXT_INT)
            sxt_text_printf(emitter->out, "\t%s = %" PRId64 ";\n", name, value->i);
        else
            sxt_text_printf(emitter->out, "\t%s = %" PRIu64 ";\n", name, value->u);
    }
    sxt_text_add(emitter->out, "};\n\n");
    return NULL;
}

static struct sxt_error *put_trace(struct tsdl_emitter *emitter, const struct sxt_trace_class *trace)
{
    sxt_text_add(emitter->out, "/* CTF 1.8 */\n\ntrace {\n\tmajor = 1;\n\tminor = 8;\n\tbyte_order = le;\n");
    if (trace->has_uuid) {
        char uuid[SXT_UUID_TEXT_SIZE];
        sxt_uuid_text(trace->uuid, uuid);
        put_attribute(emitter->out, "uuid", sxt_str(uuid));
    }
    SXT_TRY(put_scope(emitter, SXT_PACKET_HEADER, trace->packet_header));
    sxt_text_add(emitter->out, "};\n\n");
    if (trace->env_count)
        SXT_TRY(put_env(emitter, trace));
    // babeltrace2 refuses a stream class's id when packets do not carry one.
    bool has_ids = trace->streams->id;
    for (uint32_t i = 0; trace->packet_header && i < trace->packet_header->child_count; i++)
        has_ids |= trace->packet_header->children[i].roles & SXT_ROLE_STREAM_CLASS_ID;
    for (size_t i = 0; i < trace->stream_count; i++)
        SXT_TRY(put_stream(emitter, &trace->streams[i], has_ids));
    return sxt_text_error(emitter->out);
}

struct sxt_error *sxt_tsdl_emit(const struct sxt_trace_class *trace, struct sxt_text *out)
{
    struct tsdl_emitter emitter = {.out = out};
    struct sxt_error *err = put_trace(&emitter, trace);
    sxt_arena_deinit(&emitter.arena);
    sxt_map_deinit(&emitter.clocks);
    free(emitter.clock_names.items);
    return err;
}
