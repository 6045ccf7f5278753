#include "spans/fields.h"

#include "table/human.h"

static bool is_enumeration(const struct sxt_field_class *field)
{
    return sxt_field_is_integer(field) && field->mapping_count;
}

struct sxt_error *sxt_field_reader_init(struct sxt_field_reader *reader, struct sxt_arena *arena,
                                        const struct sxt_event_class *cls)
{
    struct sxt_span_kind *kind = &reader->kind;
    *reader = (struct sxt_field_reader){.kind = {cls->name, .label = SXT_NO_LABEL}};
    SXT_EACH_OF(field, cls->payload->children, cls->payload ? cls->payload->child_count : 0) {
        bool is_text = field->kind == SXT_FIELD_STRING;
        // LTTng names the length of a sequence `_NAME_length`.
        if (kind->field_count == SXT_MAX_SPAN_FIELDS || !field->name || field->hidden ||
            field->name[0] == '_' || !(is_text || sxt_field_is_number(field)))
            continue;
        const struct sxt_accessor **accessor = &reader->accessors[kind->field_count];
        SXT_TRY(sxt_accessor_create(arena, cls, SXT_PAYLOAD, &(struct sxt_path_step){.name = field->name}, 1,
                                    accessor));
        if (!*accessor)
            continue;
        if (kind->label == SXT_NO_LABEL && (is_text || is_enumeration(field)))
            kind->label = kind->field_count;
        kind->hex |= (unsigned)(sxt_field_is_integer(field) && field->base == 16) << kind->field_count;
        reader->plain |= (unsigned)((*accessor)->access == SXT_ACCESS_INTEGER &&
                                    sxt_field_is_integer(field) && !is_enumeration(field))
                         << kind->field_count;
        kind->fields[kind->field_count++] = field->name;
    }
    return NULL;
}

static struct sxt_value read_value(const struct sxt_accessor *accessor, const struct sxt_event *event,
                                   struct sxt_arena *scratch)
{
    struct sxt_value value;
    const struct sxt_field_class *field = sxt_accessor_read(accessor, event, scratch, &value);
    if (!field)
        return sxt_null();
    const struct sxt_mapping *mapping =
        is_enumeration(field)
            ? SXT_FIND(each, field->mappings, field->mapping_count, sxt_mapping_holds(field, each, value.u))
            : NULL;
    return mapping ? sxt_string(mapping->label) : value;
}

struct sxt_str sxt_field_reader_pack(const struct sxt_field_reader *reader, const struct sxt_event *event,
                                     struct sxt_arena *scratch, uint8_t *room)
{
    uint8_t *out = room;
    const uint8_t *body = event->data + (event->body + 7) / 8;
    for (unsigned i = 0, count = reader->kind.field_count, plain = reader->plain; i < count; i++) {
        const struct sxt_accessor *accessor = reader->accessors[i];
        if (!(plain >> i & 1)) {
            out = sxt_put_span_value(out, read_value(accessor, event, scratch));
            continue;
        }
        uint64_t sign = accessor->sign,
                 bits = ((sxt_load_le64(body + accessor->offset) & accessor->mask) ^ sign) - sign;
        *out = sign ? SXT_INT : SXT_UINT;
        out = sxt_put_varint(out + 1, sign ? sxt_zigzag(bits) : bits);
    }
    return (struct sxt_str){(const char *)room, (size_t)(out - room)};
}

void sxt_text_span_values(struct sxt_text *out, const struct sxt_span_kind *kind, struct sxt_str packed)
{
    struct sxt_value values[SXT_SPAN_VALUES];
    sxt_get_span_values(packed, kind->field_count, values);
    for (size_t i = 0, start = out->length; i < kind->field_count; i++) {
        const struct sxt_value *value = &values[i];
        if (value->kind == SXT_NULL || (value->kind == SXT_STRING && !value->s.length))
            continue;
        sxt_text_printf(out, "%s%s%s", out->length > start ? ", " : "", kind->fields[i],
                        *kind->fields[i] ? " " : "");
        if (value->kind == SXT_STRING)
            sxt_text_append(out, value->s.data, value->s.length);
        else
            sxt_text_column_cell(
                out, &(struct sxt_column){NULL, SXT_COLUMN_ANY, kind->hex >> i & 1 ? SXT_COLUMN_HEX : 0},
                value, SXT_EMPTY_SPAN);
    }
}

void sxt_text_named_span(struct sxt_text *out, const struct sxt_span_kind *kind, struct sxt_str packed)
{
    sxt_text_printf(out, "%s (", kind->name);
    size_t start = out->length;
    sxt_text_span_values(out, kind, packed);
    if (out->length > start || out->failed)
        sxt_text_char(out, ')');
    else
        out->length -= 2;
}
