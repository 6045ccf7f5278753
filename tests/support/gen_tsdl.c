// Describes a random trace in TSDL, the metadata language of CTF 1.8.
#include "support/gen.h"

struct tsdl {
    const struct gen_trace *trace;
    struct sxt_text *out;
};

static const char *const scope_paths[SXT_SCOPE_COUNT] = {"trace.packet.header", "stream.packet.context",
                                                         "stream.event.header", "stream.event.context",
                                                         "event.context",       "event.fields"};

static void write_path(struct sxt_text *out, const struct gen_field *field)
{
    if (!field->parent) {
        sxt_text_add(out, scope_paths[field->scope]);
        return;
    }
    write_path(out, field->parent);
    sxt_text_printf(out, ".%s", field->name);
}

static void write_source(struct sxt_text *out, const struct gen_field *field)
{
    if (field->absolute)
        write_path(out, field->source);
    else
        sxt_text_add(out, field->source->name);
}

static const char *order_name(bool big_endian)
{
    return big_endian ? "be" : "le";
}

// Leaves out what is the default, so that defaults are tested too.
static void write_layout(const struct tsdl *tsdl, const struct gen_field *number)
{
    if (number->kind == GEN_FLOAT || number->alignment != (number->length % 8 ? 1 : 8))
        sxt_text_printf(tsdl->out, " align = %u;", number->alignment);
    if (number->big_endian != tsdl->trace->big_endian)
        sxt_text_printf(tsdl->out, " byte_order = %s;", order_name(number->big_endian));
    sxt_text_add(tsdl->out, " }");
}

static void write_integer(const struct tsdl *tsdl, const struct gen_field *field)
{
    sxt_text_printf(tsdl->out, "%sinteger { size = %u;%s", field->label_count ? "enum : " : "", field->length,
                    field->is_signed ? " signed = true;" : "");
    if (field->role == GEN_TIME || field->role == GEN_BEGIN || field->role == GEN_END)
        sxt_text_add(tsdl->out, " map = clock.ticks.value;");
    write_layout(tsdl, field);
    for (size_t i = 0; i < field->label_count; i++) {
        const struct gen_label *label = &field->labels[i];
        sxt_text_printf(tsdl->out, "%s %s = %" PRId64, i ? "," : " {", label->name, label->low);
        if (label->high != label->low)
            sxt_text_printf(tsdl->out, " ... %" PRId64, label->high);
    }
    sxt_text_add(tsdl->out, field->label_count ? " }" : "");
}

static void write_type(const struct tsdl *tsdl, const struct gen_field *field, unsigned depth);

// As in C, an array's lengths follow its name.
static void write_lengths(struct sxt_text *out, const struct gen_field *field)
{
    for (; field && (field->kind == GEN_ARRAY || field->kind == GEN_TEXT); field = field->children[0]) {
        sxt_text_char(out, '[');
        if (field->source)
            write_source(out, field);
        else
            sxt_text_printf(out, "%u", field->length);
        sxt_text_char(out, ']');
    }
}

static void write_children(const struct tsdl *tsdl, const struct gen_field *field, unsigned depth)
{
    sxt_text_add(tsdl->out, " {\n");
    for (size_t i = 0; i < field->child_count; i++) {
        sxt_text_repeat(tsdl->out, '\t', depth + 1);
        write_type(tsdl, field->children[i], depth + 1);
        sxt_text_printf(tsdl->out, " %s", field->children[i]->name);
        write_lengths(tsdl->out, field->children[i]);
        sxt_text_add(tsdl->out, ";\n");
    }
    sxt_text_repeat(tsdl->out, '\t', depth);
    sxt_text_char(tsdl->out, '}');
}

static void write_type(const struct tsdl *tsdl, const struct gen_field *field, unsigned depth)
{
    switch (field->kind) {
    case GEN_INTEGER:
        write_integer(tsdl, field);
        break;
    case GEN_FLOAT:
        sxt_text_printf(tsdl->out, "floating_point { %s",
                        field->length == 32 ? "exp_dig = 8; mant_dig = 24;" : "exp_dig = 11; mant_dig = 53;");
        write_layout(tsdl, field);
        break;
    case GEN_STRING:
        sxt_text_add(tsdl->out, "string");
        break;
    case GEN_TEXT:
        sxt_text_add(tsdl->out, "integer { size = 8; encoding = UTF8; }");
        break;
    case GEN_ARRAY:
        write_type(tsdl, field->children[0], depth);
        break;
    case GEN_STRUCT:
        sxt_text_add(tsdl->out, "struct");
        write_children(tsdl, field, depth);
        if (field->alignment > 1)
            sxt_text_printf(tsdl->out, " align(%u)", field->alignment);
        break;
    case GEN_VARIANT:
        sxt_text_add(tsdl->out, "variant <");
        write_source(tsdl->out, field);
        sxt_text_char(tsdl->out, '>');
        write_children(tsdl, field, depth);
        break;
    }
}

static void write_scope(const struct tsdl *tsdl, const struct gen_field *root)
{
    if (!root)
        return;
    sxt_text_printf(tsdl->out, "\t%s := ", strchr(scope_paths[root->scope], '.') + 1);
    write_type(tsdl, root, 1);
    sxt_text_add(tsdl->out, ";\n");
}

static void write_stream_class(const struct tsdl *tsdl, const struct gen_stream_class *stream)
{
    sxt_text_printf(tsdl->out, "stream {\n\tid = %" PRIu64 ";\n", stream->id);
    write_scope(tsdl, stream->packet_context);
    write_scope(tsdl, stream->header);
    write_scope(tsdl, stream->context);
    sxt_text_add(tsdl->out, "};\n");
    for (const struct gen_event_class *cls = stream->events; cls < stream->events + stream->event_count;
         cls++) {
        sxt_text_printf(tsdl->out, "event {\n\tname = \"%s\"; id = %" PRIu64 "; stream_id = %" PRIu64 ";\n",
                        cls->name, cls->id, stream->id);
        write_scope(tsdl, cls->context);
        write_scope(tsdl, cls->payload);
        sxt_text_add(tsdl->out, "};\n");
    }
}

void gen_write_tsdl(const struct gen_trace *trace, struct sxt_text *out)
{
    const struct tsdl tsdl = {trace, out};
    sxt_text_printf(out, "/* CTF 1.8 */\ntrace {\n\tmajor = 1; minor = 8; byte_order = %s;\n",
                    order_name(trace->big_endian));
    write_scope(&tsdl, trace->packet_header);
    sxt_text_add(out, "};\n");
    if (trace->frequency)
        sxt_text_printf(out,
                        "clock { name = ticks; freq = %" PRIu64 "; offset_s = %" PRId64 "; offset = %" PRIu64
                        "; };\n",
                        trace->frequency, trace->offset_seconds, trace->offset_cycles);
    for (size_t i = 0; i < trace->class_count; i++)
        write_stream_class(&tsdl, &trace->classes[i]);
}
