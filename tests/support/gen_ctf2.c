// Describes a random trace in the JSON fragments of CTF 2.
#include "support/gen.h"

struct ctf2 {
    struct sxt_text *out; // Whole fragments, so that an alias lands before the one that uses it.
    bool aliased;
    unsigned alias_count;
};

static const struct {
    const char *origin, *property;
} scopes[SXT_SCOPE_COUNT] = {
    {"packet-header", "packet-header"},
    {"packet-context", "packet-context"},
    {"event-record-header", "event-record-header"},
    {"event-record-common-context", "event-record-common-context"},
    {"event-record-specific-context", "specific-context"},
    {"event-record-payload", "payload"},
};

static const char *const role_names[GEN_ROLE_COUNT] = {
    [GEN_MAGIC] = "packet-magic-number",
    [GEN_STREAM_CLASS] = "data-stream-class-id",
    [GEN_STREAM_ID] = "data-stream-id",
    [GEN_BEGIN] = "default-clock-timestamp",
    [GEN_END] = "packet-end-default-clock-timestamp",
    [GEN_CONTENT_SIZE] = "packet-content-length",
    [GEN_PACKET_SIZE] = "packet-total-length",
    [GEN_DISCARDED] = "discarded-event-record-counter-snapshot",
    [GEN_SEQUENCE] = "packet-sequence-number",
    [GEN_SHORT_ID] = "event-record-class-id",
    [GEN_EVENT_ID] = "event-record-class-id",
    [GEN_TIME] = "default-clock-timestamp",
};

// Only the members of structures are named: a path sees through arrays and variants.
static void write_names(struct sxt_text *out, const struct gen_field *field)
{
    if (!field->parent)
        return;
    write_names(out, field->parent);
    if (field->parent->kind == GEN_STRUCT)
        sxt_text_printf(out, "%s\"%s\"", field->parent->parent ? "," : "", field->name);
}

static void write_location(const struct ctf2 *ctf2, struct sxt_text *out, const char *what,
                           const struct gen_field *field)
{
    sxt_text_printf(out, ",\"%s-field-location\":{", what);
    if (field->absolute || !ctf2->aliased) {
        sxt_text_printf(out, "\"origin\":\"%s\",\"path\":[", scopes[field->source->scope].origin);
        write_names(out, field->source);
    } else {
        sxt_text_add(out, "\"path\":[");
        for (const struct gen_field *up = field->parent; up != field->source->parent; up = up->parent)
            sxt_text_add(out, up->kind == GEN_STRUCT ? "null," : "");
        sxt_text_printf(out, "\"%s\"", field->source->name);
    }
    sxt_text_add(out, "]}");
}

static void write_range(struct sxt_text *out, const char *key, const struct gen_label *label)
{
    sxt_text_printf(out, "\"%s\":[[%" PRId64 ",%" PRId64 "]]", key, label->low, label->high);
}

// Leaves out what is the default, so that defaults are tested too.
static void write_number(struct sxt_text *out, const char *type, const struct gen_field *field)
{
    sxt_text_printf(out, "\"fixed-length-%s\",\"length\":%u,\"byte-order\":\"%s-endian\"", type,
                    field->length, field->big_endian ? "big" : "little");
    if (field->alignment > 1)
        sxt_text_printf(out, ",\"alignment\":%u", field->alignment);
    if (role_names[field->role])
        sxt_text_printf(out, ",\"roles\":[\"%s\"]", role_names[field->role]);
    for (size_t i = 0; i < field->label_count; i++) {
        sxt_text_add(out, i ? "," : ",\"mappings\":{");
        write_range(out, field->labels[i].name, &field->labels[i]);
    }
    sxt_text_add(out, field->label_count ? "}" : "");
}

static void write_sized(const struct ctf2 *ctf2, struct sxt_text *out, const char *type,
                        const struct gen_field *field)
{
    sxt_text_printf(out, "\"%s-length-%s\"", field->source ? "dynamic" : "static", type);
    if (field->source)
        write_location(ctf2, out, "length", field);
    else
        sxt_text_printf(out, ",\"length\":%u", field->length);
}

static void write_class(struct ctf2 *ctf2, struct sxt_text *out, const struct gen_field *field);

static void write_children(struct ctf2 *ctf2, struct sxt_text *out, const char *key,
                           const struct gen_field *field)
{
    sxt_text_printf(out, ",\"%s\":[", key);
    for (size_t i = 0; i < field->child_count; i++) {
        sxt_text_printf(out, "%s\n{\"name\":\"%s\",\"field-class\":", i ? "," : "", field->children[i]->name);
        write_class(ctf2, out, field->children[i]);
        if (field->kind == GEN_VARIANT) {
            sxt_text_char(out, ',');
            write_range(out, "selector-field-ranges", &field->source->labels[i]);
        }
        sxt_text_char(out, '}');
    }
    sxt_text_char(out, ']');
}

static void write_object(struct ctf2 *ctf2, struct sxt_text *out, const struct gen_field *field)
{
    sxt_text_add(out, "{\"type\":");
    switch (field->kind) {
    case GEN_INTEGER:
        write_number(out, field->is_signed ? "signed-integer" : "unsigned-integer", field);
        break;
    case GEN_FLOAT:
        write_number(out, "floating-point-number", field);
        break;
    case GEN_STRING:
        sxt_text_add(out, "\"null-terminated-string\"");
        break;
    case GEN_TEXT:
        write_sized(ctf2, out, "string", field);
        break;
    case GEN_ARRAY:
        write_sized(ctf2, out, "array", field);
        sxt_text_add(out, ",\"element-field-class\":");
        write_class(ctf2, out, field->children[0]);
        break;
    case GEN_STRUCT:
        sxt_text_add(out, "\"structure\"");
        if (field->alignment > 1)
            sxt_text_printf(out, ",\"minimum-alignment\":%u", field->alignment);
        write_children(ctf2, out, "member-classes", field);
        break;
    case GEN_VARIANT:
        sxt_text_add(out, "\"variant\"");
        write_location(ctf2, out, "selector", field);
        write_children(ctf2, out, "options", field);
        break;
    }
    sxt_text_char(out, '}');
}

// Takes `properties`.
static void write_fragment(const struct ctf2 *ctf2, const char *type, struct sxt_text *properties)
{
    assert_ok(sxt_text_error(properties));
    sxt_text_printf(ctf2->out, "\x1e{\"type\":\"%s\"%s}\n", type, sxt_text_string(properties));
    sxt_text_deinit(properties);
}

static void write_class(struct ctf2 *ctf2, struct sxt_text *out, const struct gen_field *field)
{
    if (!ctf2->aliased) {
        write_object(ctf2, out, field);
        return;
    }
    struct sxt_text alias = {0};
    sxt_text_printf(out, "\"t%u\"", ctf2->alias_count);
    sxt_text_printf(&alias, ",\"name\":\"t%u\",\"field-class\":", ctf2->alias_count++);
    write_object(ctf2, &alias, field);
    write_fragment(ctf2, "field-class-alias", &alias);
}

static void write_scope(struct ctf2 *ctf2, struct sxt_text *out, const struct gen_field *root)
{
    if (!root)
        return;
    sxt_text_printf(out, ",\n\"%s-field-class\":", scopes[root->scope].property);
    write_class(ctf2, out, root);
}

static void write_event_class(struct ctf2 *ctf2, uint64_t stream_id, const struct gen_event_class *cls)
{
    struct sxt_text text = {0};
    sxt_text_printf(&text, ",\"name\":\"%s\",\"id\":%" PRIu64 ",\"data-stream-class-id\":%" PRIu64, cls->name,
                    cls->id, stream_id);
    write_scope(ctf2, &text, cls->context);
    write_scope(ctf2, &text, cls->payload);
    write_fragment(ctf2, "event-record-class", &text);
}

static void write_stream_class(struct ctf2 *ctf2, bool timed, const struct gen_stream_class *stream)
{
    struct sxt_text text = {0};
    sxt_text_printf(&text, ",\"id\":%" PRIu64 "%s", stream->id,
                    timed ? ",\"default-clock-class-id\":\"ticks\"" : "");
    write_scope(ctf2, &text, stream->packet_context);
    write_scope(ctf2, &text, stream->header);
    write_scope(ctf2, &text, stream->context);
    write_fragment(ctf2, "data-stream-class", &text);
    for (size_t i = 0; i < stream->event_count; i++)
        write_event_class(ctf2, stream->id, &stream->events[i]);
}

static void write_trace(struct ctf2 *ctf2, const struct gen_trace *trace)
{
    sxt_text_add(ctf2->out, "\x1e{\"type\":\"preamble\",\"version\":2}\n");
    struct sxt_text text = {0};
    write_scope(ctf2, &text, trace->packet_header);
    write_fragment(ctf2, "trace-class", &text);
    if (trace->frequency)
        sxt_text_printf(ctf2->out,
                        "\x1e{\"type\":\"clock-class\",\"id\":\"ticks\",\"frequency\":%" PRIu64
                        ",\"offset-from-origin\":{\"seconds\":%" PRId64 ",\"cycles\":%" PRIu64 "}}\n",
                        trace->frequency, trace->offset_seconds, trace->offset_cycles);
    for (size_t i = 0; i < trace->class_count; i++)
        write_stream_class(ctf2, trace->frequency != 0, &trace->classes[i]);
}

void gen_write_ctf2(const struct gen_trace *trace, struct sxt_text *out)
{
    write_trace(&(struct ctf2){.out = out}, trace);
}

void gen_write_ctf2_aliased(const struct gen_trace *trace, struct sxt_text *out)
{
    write_trace(&(struct ctf2){.out = out, .aliased = true}, trace);
}
