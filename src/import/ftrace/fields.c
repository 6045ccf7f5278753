#include "import/ftrace/fields.h"

#include "base/pack.h"
#include "import/tracepoints/take.h"

enum { MOST_SHAPES = 1 << 14 };

void sxt_ftrace_fields_deinit(struct sxt_ftrace_fields *fields)
{
    sxt_text_deinit(&fields->shape);
    sxt_text_deinit(&fields->payload);
}

static void append_terminated(struct sxt_text *out, struct sxt_str text)
{
    sxt_text_append(out, text.data, text.length ? strnlen(text.data, text.length) : 0);
    sxt_text_char(out, '\0');
}

void sxt_fields_start(struct sxt_ftrace_fields *fields, const char *prefix, struct sxt_str name)
{
    fields->shape.length = fields->payload.length = fields->count = 0;
    fields->alias = NULL;
    sxt_text_add(&fields->shape, prefix);
    append_terminated(&fields->shape, name);
}

static void add_field(struct sxt_ftrace_fields *fields, struct sxt_str name, enum sxt_ftrace_type type,
                      size_t count)
{
    sxt_text_append(&fields->shape, (uint8_t[]){type, (uint8_t)count}, 2);
    append_terminated(&fields->shape, name);
    fields->count++;
}

static void append_number(struct sxt_text *out, uint64_t value, size_t size)
{
    value = htole64(value);
    sxt_text_append(out, &value, size);
}

void sxt_fields_number(struct sxt_ftrace_fields *fields, struct sxt_str name, enum sxt_ftrace_type type,
                       uint64_t value)
{
    add_field(fields, name, type, 0);
    append_number(&fields->payload, value, 8);
}

void sxt_fields_text(struct sxt_ftrace_fields *fields, struct sxt_str name, struct sxt_str text)
{
    add_field(fields, name, SXT_FTRACE_TEXT, 0);
    append_terminated(&fields->payload, text);
}

void sxt_fields_array(struct sxt_ftrace_fields *fields, struct sxt_str name, enum sxt_ftrace_type type,
                      const void *elements, size_t count, bool varies)
{
    add_field(fields, name, type, varies ? SXT_FTRACE_ANY_COUNT : count);
    if (varies)
        append_number(&fields->payload, count, 4);
    if (type == SXT_FTRACE_BYTE) {
        sxt_text_append(&fields->payload, elements, count);
        return;
    }
    for (size_t i = 0; i < count; i++)
        append_number(&fields->payload, ((const uint64_t *)elements)[i], 8);
}

// Takes `|NUMBER` off the end.
static bool take_last_number(struct sxt_str *text, uint64_t *ret)
{
    const char *bar = text->length ? memrchr(text->data, '|', text->length) : NULL;
    if (!bar)
        return false;
    struct sxt_str number = sxt_str_between(bar + 1, sxt_str_end(*text));
    if (!sxt_take_integer(&number, ret) || number.length)
        return false;
    *text = sxt_str_between(text->data, bar);
    return true;
}

//     B|TGID|NAME    E[|TGID]    S|TGID|NAME|COOKIE    F|TGID|NAME|COOKIE    C|TGID|NAME|VALUE
static void add_marker(struct sxt_ftrace_fields *fields, struct sxt_str text)
{
    char kind = *sxt_take_bytes(&text, 1).data;
    if (kind == 'E') {
        fields->alias = SXT_MARKER_END;
        return;
    }
    uint64_t tgid, number;
    if (!sxt_take_literal(&text, "|") || !sxt_take_integer(&text, &tgid) || !sxt_take_literal(&text, "|"))
        return;
    if (kind != 'B' && !take_last_number(&text, &number)) {
        // Chrome adds arguments and a category.
        struct sxt_str rest = text;
        text = sxt_take_until(&rest, '|');
        if (!sxt_take_integer(&rest, &number) || (rest.length && *rest.data != '|'))
            return;
    }
    sxt_fields_number(fields, sxt_str("tgid"), SXT_FTRACE_SIGNED, tgid);
    sxt_fields_text(fields, sxt_str("name"), text);
    if (kind != 'B')
        sxt_fields_number(fields, sxt_str(kind == 'C' ? "value" : "cookie"), SXT_FTRACE_SIGNED, number);
    fields->alias = kind == 'B'   ? SXT_MARKER_BEGIN
                    : kind == 'S' ? SXT_ASYNC_MARKER_START
                    : kind == 'F' ? SXT_ASYNC_MARKER_FINISH
                                  : SXT_MARKER_COUNTER;
}

void sxt_fields_message(struct sxt_ftrace_fields *fields, struct sxt_str message)
{
    while (message.length && sxt_str_end(message)[-1] == '\n')
        message.length--;
    sxt_fields_text(fields, sxt_str("buf"), message);
    sxt_take_literal(&message, "tracing_mark_write: "); // Drivers write that, to pass for programs.
    if (message.length && *message.data && strchr("BESFC", *message.data) &&
        (message.length == 1 || message.data[1] == '|'))
        add_marker(fields, message);
}

static struct sxt_error *declare_shape(const struct sxt_ftrace_fields *fields,
                                       struct sxt_ftrace_output *output)
{
    if (output->shapes.strings.count > MOST_SHAPES || fields->count > SXT_FTRACE_MOST_FIELDS)
        return sxt_fail(SXT_E_LIMIT, "%s has more than %d kinds of event", output->conversion->path,
                        MOST_SHAPES);
    struct sxt_tracepoint_field members[SXT_FTRACE_MOST_FIELDS];
    const char *name = fields->shape.data, *at = name;
    for (unsigned i = 0; i < fields->count; i++, at += 2) {
        at += strlen(at) + 1;
        uint8_t count = (uint8_t)at[1], size = *at == SXT_FTRACE_BYTE || *at == SXT_FTRACE_TEXT ? 1 : 8;
        members[i] = (struct sxt_tracepoint_field){
            .name = at + 2,
            .size = (uint32_t)count * size,
            .place = *at == SXT_FTRACE_TEXT || count == SXT_FTRACE_ANY_COUNT ? SXT_TO_END : SXT_IN_PLACE,
            .element_size = size,
            .is_array = count,
            .is_text = *at == SXT_FTRACE_TEXT,
            .is_signed = *at == SXT_FTRACE_SIGNED,
            .is_address = *at == SXT_FTRACE_ADDRESS,
        };
    }
    uint32_t id;
    SXT_TRY(sxt_ftrace_declare(output, name, NULL, members, fields->count, &id));
    if (fields->alias)
        output->builder.streams.items->events.items[id].emf_uri = SXT_TRY_ALLOC(
            sxt_arena_printf(&output->builder.trace->arena, SXT_ALIAS_SCHEME "%s", fields->alias));
    return SXT_PUSH(&output->shape_classes, id);
}

struct sxt_error *sxt_fields_write(struct sxt_ftrace_fields *fields, struct sxt_ftrace_output *output,
                                   struct sxt_ftrace_lane *lane, const struct sxt_ftrace_context *context)
{
    if (fields->alias)
        sxt_text_add(&fields->shape, fields->alias);
    SXT_TRY(sxt_text_error(&fields->shape));
    SXT_TRY(sxt_text_error(&fields->payload));
    uint32_t shape;
    SXT_TRY(sxt_intern(&output->shapes, sxt_packed(&fields->shape), &shape));
    if (shape == output->shape_classes.count)
        SXT_TRY(declare_shape(fields, output));
    struct sxt_str payload = sxt_packed(&fields->payload);
    uint8_t *out;
    SXT_TRY(
        sxt_ftrace_begin(output, lane, output->shape_classes.items[shape], context, payload.length, &out));
    sxt_ftrace_commit(output, mempcpy(out, payload.data, payload.length));
    return NULL;
}
