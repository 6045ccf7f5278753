// Values, and rows of them.
#include <math.h>

#include "api/api.h"

enum sextant_kind sextant_value_kind(const sextant_value *value)
{
    struct sxt_value inner = sxt_inner_value(value);
    switch (inner.kind) {
    case SXT_INT:
        return SEXTANT_INT;
    case SXT_UINT:
        return inner.u > INT64_MAX ? SEXTANT_UINT : SEXTANT_INT;
    case SXT_FLOAT:
        return SEXTANT_REAL;
    case SXT_BOOL:
        return SEXTANT_BOOL;
    case SXT_STRING:
        return SEXTANT_TEXT;
    case SXT_NULL:
        break;
    }
    return SEXTANT_NULL;
}

int64_t sextant_value_int(const sextant_value *value)
{
    struct sxt_value inner = sxt_inner_value(value);
    return inner.kind == SXT_INT || inner.kind == SXT_UINT || inner.kind == SXT_BOOL ? inner.i : 0;
}

double sextant_value_real(const sextant_value *value)
{
    struct sxt_value inner = sxt_inner_value(value);
    if (inner.kind == SXT_INT)
        return (double)inner.i;
    if (inner.kind == SXT_UINT || inner.kind == SXT_BOOL)
        return (double)inner.u;
    return inner.kind == SXT_FLOAT ? inner.f : NAN;
}

const char *sextant_value_text(const sextant_value *value, size_t *length)
{
    struct sxt_value inner = sxt_inner_value(value);
    *length = inner.kind == SXT_STRING ? inner.s.length : 0;
    return *length ? inner.s.data : "";
}

const char *sextant_row_table(const sextant_row *row)
{
    return row->heading->table->name;
}

const char *sextant_row_column(const sextant_row *row, size_t index)
{
    return index < row->heading->count ? row->heading->columns[index].name : NULL;
}

const sextant_value *sextant_row_at(const sextant_row *row, size_t index)
{
    return index < row->heading->count ? sxt_public_value(&row->cells[index]) : NULL;
}

const sextant_value *sextant_row_get(const sextant_row *row, const char *column)
{
    for (size_t i = 0; i < row->heading->count; i++) {
        if (strcmp(row->heading->columns[i].name, column) == 0)
            return sxt_public_value(&row->cells[i]);
    }
    return NULL;
}
