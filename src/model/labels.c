#include "model/labels.h"

#include "base/array.h"

#include <inttypes.h>

static bool has_range_of_one(const struct sxt_field_class *field, const struct sxt_mapping *mapping,
                             uint64_t value)
{
    if (field->kind == SXT_FIELD_BITS)
        return sxt_mapping_holds(field, mapping, value);
    return SXT_ANY(i, mapping->ranges.count,
                   mapping->ranges.items[i].low == value && mapping->ranges.items[i].high == value);
}

// False if no mapping `fits` the value.
static bool add_labels(const struct sxt_field_class *field, uint64_t value,
                       __typeof__(sxt_mapping_holds) *fits, struct sxt_text *out)
{
    size_t count = SXT_SUM(i, field->mapping_count, fits(field, &field->mappings[i], value));
    const char *separator = count > 1 ? "[" : "";
    for (uint32_t i = 0; i < field->mapping_count; i++) {
        if (!fits(field, &field->mappings[i], value))
            continue;
        sxt_text_add(out, separator);
        sxt_text_add(out, field->mappings[i].label);
        separator = ", ";
    }
    sxt_text_add(out, count > 1 ? "]" : "");
    return count;
}

void sxt_enumeration_text(const struct sxt_field_class *field, uint64_t value, struct sxt_text *out)
{
    if (field->kind != SXT_FIELD_BITS && add_labels(field, value, sxt_mapping_holds, out))
        return;
    size_t start = out->length;
    for (uint64_t rest = value; rest && add_labels(field, rest & -rest, has_range_of_one, out);) {
        if (!(rest &= rest - 1))
            return;
        sxt_text_add(out, " | ");
    }
    out->length = start;
    sxt_text_printf(out, "<unknown> (%" PRId64 ")", (int64_t)value);
}
