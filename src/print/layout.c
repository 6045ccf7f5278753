#include "print/layout.h"

#include "base/escape.h"
#include "ctf/plan.h"
#include "print/heading.h"
#include "table/csv.h"

static const char *const scope_names[SXT_SCOPE_COUNT] = {
    [SXT_PACKET_CONTEXT] = "stream.packet.context = ",
    [SXT_COMMON_CONTEXT] = "stream.event.context = ",
    [SXT_SPECIFIC_CONTEXT] = "event.context = ",
    [SXT_PAYLOAD] = "event.fields = ",
};

static struct sxt_notation notation_of(const struct sxt_print_style *style, const struct sxt_event_class *cls,
                                       enum sxt_scope scope)
{
    return (struct sxt_notation){
        .raw_text = style->raw_text,
        .format = (uint8_t)style->format,
        .names = style->names & (scope == SXT_PAYLOAD ? SXT_NAME_PAYLOAD : SXT_NAME_CONTEXT),
        .ctf2 = cls->stream->trace->major >= 2,
    };
}

// In JSON, the packet's CPU has a key of its own.
static bool is_json_member(const struct sxt_event_class *cls, const struct sxt_field_class *member)
{
    return !member->hidden && member != cls->stream->plan->packet_cpu;
}

static bool shows(const struct sxt_print_style *style, const struct sxt_event_class *cls,
                  enum sxt_scope scope)
{
    const struct sxt_field_class *root = sxt_scope_root(cls, scope);
    if (!root || root->hidden || scope == SXT_EVENT_HEADER)
        return false;
    if (style->format == SXT_FORMAT_TEXT)
        return true;
    return SXT_ANY(i, root->child_count, is_json_member(cls, &root->children[i]));
}

static bool comes_first(const struct sxt_print_style *style, const struct sxt_event_class *cls,
                        enum sxt_scope scope)
{
    for (enum sxt_scope earlier = SXT_PACKET_CONTEXT; earlier < scope; earlier++) {
        if (shows(style, cls, earlier))
            return false;
    }
    return true;
}

static void write_scope_name(const struct sxt_print_style *style, const struct sxt_event_class *cls,
                             enum sxt_scope scope, struct sxt_text *out)
{
    if (!comes_first(style, cls, scope))
        sxt_text_add(out, ", ");
    if (style->names & SXT_NAME_SCOPE)
        sxt_text_add(out, scope_names[scope]);
}

// Keeps the keys of JSON's one context distinct.
static const char *key_prefix(const struct sxt_event_class *cls, enum sxt_scope scope, const char *name)
{
    if (scope == SXT_COMMON_CONTEXT)
        return "";
    bool taken = sxt_child_find(cls->stream->common_context, name);
    if (scope == SXT_PACKET_CONTEXT)
        return taken ? "packet." : "";
    const struct sxt_field_class *in_packet = sxt_child_find(cls->stream->packet_context, name);
    return taken || (in_packet && is_json_member(cls, in_packet)) ? "event." : "";
}

void sxt_write_packet(const struct sxt_print_style *style, const struct sxt_event *event,
                      struct sxt_field_writer *writer)
{
    const struct sxt_event_class *cls = event->cls;
    const struct sxt_field_class *root = cls->stream->packet_context;
    if (!shows(style, cls, SXT_PACKET_CONTEXT))
        return;
    struct sxt_text *out = &writer->output->text;
    writer->notation = notation_of(style, cls, SXT_PACKET_CONTEXT);
    sxt_walk_start(&writer->walk, event, SXT_PACKET_CONTEXT);
    if (style->format == SXT_FORMAT_TEXT) {
        write_scope_name(style, cls, SXT_PACKET_CONTEXT, out);
        sxt_write_field(writer, root);
        return;
    }
    sxt_walk_struct(&writer->walk, root);
    for (uint32_t i = 0, shown = 0; i < root->child_count; i++) {
        const struct sxt_field_class *member = &root->children[i];
        if (is_json_member(cls, member)) {
            const char *prefix = key_prefix(cls, SXT_PACKET_CONTEXT, member->name);
            sxt_write_member_name(writer->notation, prefix, member->name, shown++ == 0, out);
            sxt_write_field(writer, member);
        } else {
            sxt_walk_skip(&writer->walk, member);
        }
    }
}

static struct sxt_error *add_scope(struct sxt_script_builder *builder, const struct sxt_print_style *style,
                                   const struct sxt_event_class *cls, enum sxt_scope scope)
{
    const struct sxt_field_class *root = sxt_scope_root(cls, scope);
    builder->notation = notation_of(style, cls, scope);
    if (!root)
        return NULL;
    if (root->hidden)
        return sxt_script_add(builder, root);
    if (style->format == SXT_FORMAT_TEXT) {
        write_scope_name(style, cls, scope, &builder->literal);
        return sxt_script_add(builder, root);
    }
    bool first = scope == SXT_PAYLOAD || comes_first(style, cls, scope);
    sxt_script_enter(builder, root);
    SXT_EACH_OF(member, root->children, root->child_count) {
        if (!member->hidden) {
            const char *prefix = scope == SXT_PAYLOAD ? "" : key_prefix(cls, scope, member->name);
            sxt_write_member_name(builder->notation, prefix, member->name, first, &builder->literal);
            first = false;
        }
        SXT_TRY(sxt_script_add(builder, member));
    }
    return NULL;
}

static struct sxt_error *compile_common(const struct sxt_print_style *style,
                                        const struct sxt_event_class *cls, struct sxt_arena *arena,
                                        struct sxt_script *ret)
{
    SXT_AUTO(sxt_script_builder) struct sxt_script_builder builder = {0};
    SXT_TRY(add_scope(&builder, style, cls, SXT_COMMON_CONTEXT));
    return sxt_script_finish(&builder, arena, ret);
}

static struct sxt_error *compile_own(const struct sxt_print_style *style, const struct sxt_event_class *cls,
                                     struct sxt_arena *arena, struct sxt_script *ret)
{
    static const struct {
        const char *before_payload, *after_payload;
    } punctuation[] = {
        [SXT_FORMAT_TEXT] = {"", "\n"},
        [SXT_FORMAT_CSV] = {"}\",\"{", "}\"\n"},
        [SXT_FORMAT_JSON] = {"},\"fields\":{", "}}\n"},
    };
    SXT_AUTO(sxt_script_builder) struct sxt_script_builder builder = {0};
    SXT_TRY(add_scope(&builder, style, cls, SXT_SPECIFIC_CONTEXT));
    sxt_text_add(&builder.literal, punctuation[style->format].before_payload);
    SXT_TRY(add_scope(&builder, style, cls, SXT_PAYLOAD));
    sxt_text_add(&builder.literal, punctuation[style->format].after_payload);
    return sxt_script_finish(&builder, arena, ret);
}

// Moves the text into the arena.
static struct sxt_error *keep_padded(struct sxt_text *text, struct sxt_arena *arena, struct sxt_str *ret)
{
    ret->length = text->length;
    sxt_text_repeat(text, 0, SXT_LITERAL_CHUNK);
    SXT_TRY(sxt_text_error(text));
    ret->data = sxt_arena_copy(arena, text->data, text->length);
    text->length = 0;
    return ret->data ? NULL : sxt_no_memory();
}

// A column of JSON or CSV that is not the first, and the start of the next.
static void write_column(enum sxt_format format, const char *key, const char *value, const char *next_key,
                         struct sxt_text *out)
{
    if (format == SXT_FORMAT_JSON) {
        sxt_text_printf(out, ",\"%s\":", key);
        sxt_json_string(out, sxt_str(value));
        sxt_text_printf(out, ",\"%s\":", next_key);
    } else {
        sxt_text_char(out, ',');
        struct sxt_value cell = sxt_string(value);
        sxt_csv_cell(out, &cell);
        sxt_text_char(out, ',');
    }
}

static struct sxt_error *compile_names(const struct sxt_print_style *style, const struct sxt_event *event,
                                       struct sxt_arena *arena, struct sxt_layout *layout)
{
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    const struct sxt_trace *trace = event->packet->stream->trace;
    if (style->format == SXT_FORMAT_TEXT) {
        sxt_write_heading(style, trace, event->cls, &text);
        return keep_padded(&text, arena, &layout->heading);
    }
    write_column(style->format, "host", trace->host->name, "cpu", &text);
    SXT_TRY(keep_padded(&text, arena, &layout->heading));
    write_column(style->format, "name", event->cls->name, "context", &text);
    sxt_text_add(&text, style->format == SXT_FORMAT_CSV ? "\"{" : "{");
    return keep_padded(&text, arena, &layout->name);
}

struct sxt_error *sxt_layout_create(const struct sxt_print_style *style, const struct sxt_event *event,
                                    struct sxt_script *common, struct sxt_arena *arena,
                                    const struct sxt_layout **ret)
{
    struct sxt_layout *layout = SXT_TRY_NEW(arena, struct sxt_layout);
    if (!common->steps)
        SXT_TRY(compile_common(style, event->cls, arena, common));
    layout->common = *common;
    SXT_TRY(compile_own(style, event->cls, arena, &layout->own));
    SXT_TRY(compile_names(style, event, arena, layout));
    layout->room = layout->heading.length + layout->name.length + common->room + layout->own.room;
    layout->walks = common->walks || layout->own.walks;
    const struct sxt_field_class *context = event->cls->stream->common_context;
    if (context && !common->walks && context->alignment <= 8 && context->fixed_bits % 8 == 0 &&
        context->fixed_bits / 8 <= sizeof(layout->context_masks)) {
        layout->context_bits = context->fixed_bits;
        memset(layout->context_masks, 0xff, context->fixed_bits / 8);
    }
    *ret = layout;
    return NULL;
}
