#include "present/info/field_text.h"

#include <inttypes.h>

static void add_type(struct sxt_text *out, const struct sxt_field_class *field);

static void add_member(struct sxt_text *out, const struct sxt_field_class *member)
{
    if (member->name)
        sxt_text_printf(out, "%s: ", member->name);
    add_type(out, member);
}

static void add_children(struct sxt_text *out, const struct sxt_field_class *parent, const char *between)
{
    sxt_text_char(out, '{');
    for (uint32_t i = 0; i < parent->child_count; i++) {
        sxt_text_add(out, i ? between : "");
        add_member(out, &parent->children[i]);
    }
    sxt_text_char(out, '}');
}

static void add_sized(struct sxt_text *out, const char *before, const struct sxt_field_class *field,
                      const char *after)
{
    sxt_text_add(out, before);
    if (field->extent == SXT_EXTENT_STATIC)
        sxt_text_printf(out, "%" PRIu64, field->length);
    sxt_text_add(out, after);
}

static void add_type(struct sxt_text *out, const struct sxt_field_class *field)
{
    switch ((enum sxt_field_kind)field->kind) {
    case SXT_FIELD_UNSIGNED:
    case SXT_FIELD_SIGNED:
        sxt_text_add(out, field->mapping_count ? "enum " : "");
        add_sized(out, field->kind == SXT_FIELD_SIGNED ? "i" : "u", field,
                  field->extent == SXT_EXTENT_STATIC ? "" : "var");
        break;
    case SXT_FIELD_BOOL:
        sxt_text_add(out, "bool");
        break;
    case SXT_FIELD_BITS:
        add_sized(out, "bits", field, "");
        break;
    case SXT_FIELD_FLOAT:
        add_sized(out, "f", field, "");
        break;
    case SXT_FIELD_STRING:
        sxt_text_add(out, "string");
        break;
    case SXT_FIELD_BLOB:
        add_sized(out, "blob[", field, "]");
        break;
    case SXT_FIELD_STRUCT:
        add_children(out, field, ", ");
        break;
    case SXT_FIELD_ARRAY:
        add_type(out, field->children);
        add_sized(out, "[", field, "]");
        break;
    case SXT_FIELD_OPTIONAL:
        add_type(out, field->children);
        sxt_text_char(out, '?');
        break;
    case SXT_FIELD_VARIANT:
        add_children(out, field, " | ");
        break;
    }
}

void sxt_text_fields(struct sxt_text *out, const struct sxt_field_class *structure, const char *prefix)
{
    for (uint32_t i = 0; structure && i < structure->child_count; i++) {
        if (structure->children[i].hidden)
            continue;
        sxt_text_printf(out, "%s%s", out->length ? ", " : "", prefix);
        add_member(out, &structure->children[i]);
    }
}
