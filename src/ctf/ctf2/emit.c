#include "ctf/ctf2/emit.h"

#include <inttypes.h>

#include "base/escape.h"
#include "ctf/ctf2/ctf2.h"

// A member of a structure, or a root. Locations name nothing else.
struct json_place {
    const struct json_place *parent;
    const char *name; // A root's is its origin.
};

struct json_emitter {
    struct sxt_text *out;
    struct sxt_arena arena;
    struct sxt_map clocks; // From a clock's address to its number.
    struct {
        const struct json_place *place;
        const struct sxt_field_class *field;
    } slots[SXT_SLOT_COUNT];
};

// A property after an object's first; nothing if `value` is NULL.
static void put_text(struct sxt_text *out, const char *key, const char *value)
{
    if (!value)
        return;
    sxt_text_printf(out, ", \"%s\": ", key);
    sxt_json_string(out, sxt_str(value));
}

static void put_count(struct sxt_text *out, const char *key, uint64_t value)
{
    sxt_text_printf(out, ", \"%s\": %" PRIu64, key, value);
}

static void put_ranges(struct sxt_text *out, struct sxt_ranges ranges, bool is_signed)
{
    sxt_text_char(out, '[');
    for (size_t i = 0; i < ranges.count; i++) {
        struct sxt_range range = ranges.items[i];
        sxt_text_add(out, i ? ", " : "");
        if (is_signed)
            sxt_text_printf(out, "[%" PRId64 ", %" PRId64 "]", (int64_t)range.low, (int64_t)range.high);
        else
            sxt_text_printf(out, "[%" PRIu64 ", %" PRIu64 "]", range.low, range.high);
    }
    sxt_text_char(out, ']');
}

static void put_path(struct sxt_text *out, const struct json_place *place)
{
    if (!place->parent) {
        sxt_text_printf(out, "{\"origin\": \"%s\", \"path\": [", place->name);
        return;
    }
    put_path(out, place->parent);
    sxt_text_add(out, place->parent->parent ? ", " : "");
    sxt_json_string(out, sxt_str(place->name));
}

static void put_roles(struct sxt_text *out, unsigned roles)
{
    const char *before = ", \"roles\": [";
    for (unsigned bit = 0; roles >> bit; bit++) {
        if (roles >> bit & 1) {
            sxt_text_printf(out, "%s\"%s\"", before, sxt_ctf2_role_names[bit]);
            before = ", ";
        }
    }
    sxt_text_add(out, roles ? "]" : "");
}

static void put_number(struct sxt_text *out, const struct sxt_field_class *field)
{
    if (field->extent == SXT_EXTENT_STATIC) {
        put_count(out, "length", field->length);
        put_count(out, "alignment", field->alignment);
        put_text(out, "byte-order", field->big_endian ? "big-endian" : "little-endian");
        if (field->reversed)
            put_text(out, "bit-order", field->big_endian ? "first-to-last" : "last-to-first");
    }
    if (sxt_field_is_integer(field) && field->base && field->base != 10)
        put_count(out, "preferred-display-base", field->base);
    if (!field->mapping_count)
        return;
    sxt_text_printf(out, ", \"%s\": {", field->kind == SXT_FIELD_BITS ? "flags" : "mappings");
    for (uint32_t i = 0; i < field->mapping_count; i++) {
        sxt_text_add(out, i ? ", " : "");
        sxt_json_string(out, sxt_str(field->mappings[i].label));
        sxt_text_add(out, ": ");
        put_ranges(out, field->mappings[i].ranges, field->kind == SXT_FIELD_SIGNED);
    }
    sxt_text_char(out, '}');
}

static void put_type(struct sxt_text *out, const struct sxt_field_class *field)
{
    static const char *const kinds[] = {
        "unsigned-integer", "signed-integer", "boolean",   "bit-array", "floating-point-number",
        "string",           "blob",           "structure", "array",     "optional",
        "variant"};
    static const char *const extents[] = {"static-length-", "dynamic-length-", "null-terminated-"};
    const char *prefix = "";
    if (sxt_field_is_number(field))
        prefix = field->extent == SXT_EXTENT_STATIC ? "fixed-length-" : "variable-length-";
    else if (!sxt_field_is_compound(field) || field->kind == SXT_FIELD_ARRAY)
        prefix = extents[field->extent];
    bool is_map = field->kind == SXT_FIELD_BITS && field->mapping_count;
    sxt_text_printf(out, "{\"type\": \"%s%s\"", prefix, is_map ? "bit-map" : kinds[field->kind]);
}

static struct sxt_error *put_field(struct json_emitter *emitter, const char *key,
                                   const struct sxt_field_class *field, const struct json_place *place);

static struct sxt_error *put_members(struct json_emitter *emitter, const struct sxt_field_class *field,
                                     const struct json_place *parent)
{
    sxt_text_add(emitter->out, ", \"member-classes\": [");
    for (uint32_t i = 0; i < field->child_count; i++) {
        struct json_place *place = SXT_TRY_NEW(&emitter->arena, struct json_place);
        *place = (struct json_place){parent, field->children[i].name};
        sxt_text_printf(emitter->out, "%s\n  {\"name\": ", i ? "," : "");
        sxt_json_string(emitter->out, sxt_str(place->name));
        SXT_TRY(put_field(emitter, "field-class", &field->children[i], place));
        sxt_text_char(emitter->out, '}');
    }
    sxt_text_char(emitter->out, ']');
    return NULL;
}

static struct sxt_error *put_options(struct json_emitter *emitter, const struct sxt_field_class *field,
                                     const struct json_place *place)
{
    const char *separator = "";
    sxt_text_add(emitter->out, ", \"options\": [");
    SXT_EACH_OF(option, field->children, field->child_count) {
        if (!option->chosen_by.count)
            continue;
        sxt_text_printf(emitter->out, "%s\n  {\"selector-field-ranges\": ", separator);
        put_ranges(emitter->out, option->chosen_by, field->signed_source);
        put_text(emitter->out, "name", option->name);
        SXT_TRY(put_field(emitter, "field-class", option, place));
        sxt_text_char(emitter->out, '}');
        separator = ",";
    }
    sxt_text_char(emitter->out, ']');
    return NULL;
}

static struct sxt_error *put_children(struct json_emitter *emitter, const struct sxt_field_class *field,
                                      const struct json_place *place)
{
    if (field->alignment > 1)
        put_count(emitter->out, "minimum-alignment", field->alignment);
    if (field->kind == SXT_FIELD_STRUCT)
        return put_members(emitter, field, place);
    if (field->kind == SXT_FIELD_VARIANT)
        return put_options(emitter, field, place);
    if (field->kind == SXT_FIELD_ARRAY)
        return put_field(emitter, "element-field-class", field->children, place);
    if (emitter->slots[field->source].field->kind != SXT_FIELD_BOOL) {
        sxt_text_add(emitter->out, ", \"selector-field-ranges\": ");
        put_ranges(emitter->out, field->children->chosen_by, field->signed_source);
    }
    return put_field(emitter, "field-class", field->children, place);
}

static struct sxt_error *put_field(struct json_emitter *emitter, const char *key,
                                   const struct sxt_field_class *field, const struct json_place *place)
{
    static const char *const encodings[] = {NULL, "utf-16le", "utf-16be", "utf-32le", "utf-32be"};
    struct sxt_text *out = emitter->out;
    bool is_choice = field->kind >= SXT_FIELD_OPTIONAL;
    sxt_text_printf(out, ", \"%s\": ", key);
    put_type(out, field);
    put_roles(out, field->roles);
    if (is_choice || field->extent == SXT_EXTENT_DYNAMIC) {
        if (!emitter->slots[field->source].place)
            return sxt_fail(
                SXT_E_UNSUPPORTED,
                "CTF 2 cannot describe the field `%s`: its length or selector is no earlier field",
                place->name);
        sxt_text_printf(out, ", \"%s-field-location\": ", is_choice ? "selector" : "length");
        put_path(out, emitter->slots[field->source].place);
        sxt_text_add(out, "]}");
    } else if (sxt_field_is_number(field)) {
        put_number(out, field);
    } else if (field->kind != SXT_FIELD_STRUCT && field->extent == SXT_EXTENT_STATIC) {
        put_count(out, "length", field->length);
    }
    if (field->kind == SXT_FIELD_STRING)
        put_text(out, "encoding", encodings[field->encoding]);
    if (sxt_field_is_compound(field))
        SXT_TRY(put_children(emitter, field, place));
    if (field->slot) {
        emitter->slots[field->slot].place = place;
        emitter->slots[field->slot].field = field;
    }
    sxt_text_char(out, '}');
    return NULL;
}

static struct sxt_error *put_scope(struct json_emitter *emitter, enum sxt_scope scope,
                                   const struct sxt_field_class *root)
{
    if (!root)
        return NULL;
    struct json_place *place = SXT_TRY_NEW(&emitter->arena, struct json_place);
    place->name = sxt_ctf2_origins[scope];
    return put_field(emitter, sxt_ctf2_root_keys[scope], root, place);
}

// Ends the fragment before.
static void next_fragment(struct sxt_text *out, const char *type)
{
    sxt_text_printf(out, "}\n%c{\"type\": \"%s\"", SXT_CTF2_SEPARATOR, type);
}

// Declares the clock unless an earlier stream class has.
static struct sxt_error *use_clock(struct json_emitter *emitter, const struct sxt_clock_class *clock,
                                   uint32_t *ret)
{
    struct sxt_text *out = emitter->out;
    *ret = sxt_map_get(&emitter->clocks, (uintptr_t)clock);
    if (!clock || *ret != SXT_NONE)
        return NULL;
    *ret = (uint32_t)emitter->clocks.count;
    next_fragment(out, "clock-class");
    sxt_text_printf(out, ", \"id\": \"clock%u\"", *ret);
    put_text(out, "name", clock->name);
    put_text(out, "uid", clock->uid);
    put_text(out, "origin", clock->unix_epoch ? "unix-epoch" : NULL);
    put_count(out, "frequency", clock->frequency);
    sxt_text_printf(out, ", \"offset-from-origin\": {\"seconds\": %" PRId64 ", \"cycles\": %" PRIu64 "}",
                    clock->offset_seconds, clock->offset_cycles);
    return sxt_map_put(&emitter->clocks, (uintptr_t)clock, *ret);
}

static void put_attributes(struct sxt_text *out, const struct sxt_event_class *event)
{
    bool has_level = event->log_level >= 0 && event->log_level < SXT_CTF2_LOG_LEVELS;
    if (!has_level && !event->emf_uri && !event->statements)
        return;
    sxt_text_add(out, ", \"attributes\": {\"babeltrace.org,2020\": {");
    if (has_level)
        sxt_text_printf(out, "\"log-level\": \"%s\"", sxt_ctf2_log_levels[event->log_level]);
    if (event->emf_uri) {
        sxt_text_printf(out, "%s\"emf-uri\": ", has_level ? ", " : "");
        sxt_json_string(out, sxt_str(event->emf_uri));
    }
    if (event->statements) {
        sxt_text_add(out, "}, \"sextant\": {\"state\": ");
        sxt_json_string(out, sxt_str(event->statements));
    }
    sxt_text_add(out, "}}");
}

static struct sxt_error *put_stream(struct json_emitter *emitter, const struct sxt_stream_class *stream)
{
    struct sxt_text *out = emitter->out;
    uint32_t clock;
    SXT_TRY(use_clock(emitter, stream->clock, &clock));
    next_fragment(out, "data-stream-class");
    put_count(out, "id", stream->id);
    if (stream->clock)
        sxt_text_printf(out, ", \"default-clock-class-id\": \"clock%u\"", clock);
    SXT_TRY(put_scope(emitter, SXT_PACKET_CONTEXT, stream->packet_context));
    SXT_TRY(put_scope(emitter, SXT_EVENT_HEADER, stream->event_header));
    SXT_TRY(put_scope(emitter, SXT_COMMON_CONTEXT, stream->common_context));
    SXT_EACH_OF(event, stream->events, stream->event_count) {
        next_fragment(out, "event-record-class");
        put_count(out, "id", event->id);
        put_count(out, "data-stream-class-id", stream->id);
        put_text(out, "name", *event->name ? event->name : NULL);
        put_attributes(out, event);
        SXT_TRY(put_scope(emitter, SXT_SPECIFIC_CONTEXT, event->specific_context));
        SXT_TRY(put_scope(emitter, SXT_PAYLOAD, event->payload));
    }
    return NULL;
}

static struct sxt_error *put_trace(struct json_emitter *emitter, const struct sxt_trace_class *trace)
{
    struct sxt_text *out = emitter->out;
    sxt_text_printf(out, "%c{\"type\": \"preamble\", \"version\": 2", SXT_CTF2_SEPARATOR);
    for (unsigned i = 0; trace->has_uuid && i < sizeof(trace->uuid); i++)
        sxt_text_printf(out, "%s%u", i ? ", " : ", \"uuid\": [", trace->uuid[i]);
    sxt_text_add(out, trace->has_uuid ? "]" : "");
    next_fragment(out, "trace-class");
    sxt_text_add(out, ", \"environment\": {");
    for (size_t i = 0; i < trace->env_count; i++) {
        sxt_text_add(out, i ? ",\n  " : "\n  ");
        sxt_json_string(out, sxt_str(trace->env[i].name));
        sxt_text_add(out, ": ");
        sxt_json_value(out, &trace->env[i].value);
    }
    sxt_text_char(out, '}');
    SXT_TRY(put_scope(emitter, SXT_PACKET_HEADER, trace->packet_header));
    for (size_t i = 0; i < trace->stream_count; i++)
        SXT_TRY(put_stream(emitter, &trace->streams[i]));
    sxt_text_add(out, "}\n");
    return sxt_text_error(out);
}

struct sxt_error *sxt_ctf2_emit(const struct sxt_trace_class *trace, struct sxt_text *out)
{
    struct json_emitter emitter = {.out = out};
    struct sxt_error *err = put_trace(&emitter, trace);
    sxt_arena_deinit(&emitter.arena);
    sxt_map_deinit(&emitter.clocks);
    return err;
}
