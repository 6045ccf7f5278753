#include "support/classes.h"

#include <inttypes.h>
#include <setjmp.h>

#include <cmocka.h>

struct sxt_error *try_metadata(struct sxt_str text, struct sxt_monitor *monitor, struct sxt_trace_class **ret)
{
    SXT_AUTO_FREE char *copy = malloc(SXT_MAX(text.length, (size_t)1));
    if (!copy)
        return sxt_no_memory();
    memcpy(copy, text.data, text.length);
    return sxt_metadata_parse("metadata", (struct sxt_str){copy, text.length}, monitor, ret);
}

struct sxt_trace_class *load_metadata(const char *text)
{
    struct sxt_trace_class *trace = NULL;
    SXT_AUTO(sxt_error) struct sxt_error *err = try_metadata(sxt_str(text), NULL, &trace);
    if (err)
        fail_msg("%" PRIu64 ":%" PRIu64 ": %s, in: %.900s", err->line, err->column, err->message, text);
    return trace;
}

void assert_refused(const char *text, enum sxt_code code, const char *cause)
{
    SXT_AUTO(sxt_trace_class) struct sxt_trace_class *trace = NULL;
    SXT_AUTO(sxt_error) struct sxt_error *err = try_metadata(sxt_str(text), NULL, &trace);
    SXT_AUTO(sxt_text) struct sxt_text said = {0};
    if (err)
        sxt_error_describe(err, &said);
    if (!err || err->code != code || !strstr(sxt_text_string(&said), cause))
        fail_msg("wanted \"%s\" but got \"%s\", for: %.900s", cause, sxt_text_string(&said), text);
}

static void sketch_ranges(struct sxt_text *out, struct sxt_ranges ranges)
{
    for (size_t i = 0; i < ranges.count; i++) {
        sxt_text_printf(out, "%c%" PRId64, i ? '|' : '=', (int64_t)ranges.items[i].low);
        if (ranges.items[i].high != ranges.items[i].low)
            sxt_text_printf(out, "..%" PRId64, (int64_t)ranges.items[i].high);
    }
}

static void sketch_number(struct sxt_text *out, const struct sxt_field_class *field)
{
    static const char *const kinds[] = {"u", "s", "bool", "bits", "f"};
    sxt_text_printf(out, "%s%" PRIu64 "%s", kinds[field->kind], field->length, field->big_endian ? "be" : "");
    if (field->base != 10)
        sxt_text_printf(out, "#%u", field->base);
    for (uint32_t i = 0; i < field->mapping_count; i++) {
        sxt_text_printf(out, "%c%s", i ? ' ' : '(', field->mappings[i].label);
        sketch_ranges(out, field->mappings[i].ranges);
    }
    sxt_text_add(out, field->mapping_count ? ")" : "");
}

static void sketch_extent(struct sxt_text *out, const struct sxt_field_class *field)
{
    if (field->extent == SXT_EXTENT_STATIC)
        sxt_text_printf(out, "[%" PRIu64 "]", field->length);
    else if (field->extent == SXT_EXTENT_DYNAMIC)
        sxt_text_printf(out, "[<%u]", field->source);
}

static void sketch_field(struct sxt_text *out, const struct sxt_field_class *field)
{
    if (sxt_field_is_number(field)) {
        sketch_number(out, field);
    } else if (!sxt_field_is_compound(field)) {
        sxt_text_add(out, field->kind == SXT_FIELD_STRING ? "text" : "blob");
        sketch_extent(out, field);
    } else if (field->kind == SXT_FIELD_ARRAY) {
        sketch_extent(out, field);
        sketch_field(out, field->children);
    } else {
        if (field->source)
            sxt_text_printf(out, "<%u", field->source);
        sxt_text_char(out, '{');
        for (uint32_t i = 0; i < field->child_count; i++) {
            const struct sxt_field_class *child = &field->children[i];
            sxt_text_printf(out, "%s%s", i ? " " : "", child->name ? child->name : "");
            sketch_ranges(out, child->chosen_by);
            sxt_text_char(out, ':');
            sketch_field(out, child);
        }
        sxt_text_char(out, '}');
    }
    if (field->alignment != (field->kind >= SXT_FIELD_OPTIONAL ? 1 : 8))
        sxt_text_printf(out, "@%u", field->alignment);
    if (field->slot)
        sxt_text_printf(out, ">%u", field->slot);
    if (field->roles)
        sxt_text_printf(out, "!%x", field->roles);
    sxt_text_add(out, field->hidden ? "~" : "");
}

void assert_field(const struct sxt_field_class *field, const char *sketch)
{
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    if (field)
        sketch_field(&text, field);
    assert_string_equal(sxt_text_string(&text), sketch);
}
