#include "table/human.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <wchar.h>

#include "base/digits.h"
#include "base/escape.h"
#include "base/time_text.h"

void sxt_text_count(struct sxt_text *out, uint64_t count)
{
    char digits[SXT_DIGITS_ROOM];
    size_t length = (size_t)(sxt_put_u64(digits, count) - digits);
    for (size_t i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            sxt_text_char(out, ',');
        sxt_text_char(out, digits[i]);
    }
}

void sxt_text_counted(struct sxt_text *out, uint64_t count, const char *noun)
{
    sxt_text_count(out, count);
    sxt_text_printf(out, " %s%s", noun, count == 1 ? "" : "s");
}

void sxt_text_size(struct sxt_text *out, uint64_t bytes)
{
    if (bytes < 1024) {
        sxt_text_printf(out, "%u B", (unsigned)bytes);
        return;
    }
    const char *prefix = "KMGTPE";
    double size = (double)bytes / 1024;
    for (; size >= 1023.5; prefix++)
        size /= 1024;
    // Integers, since printf's decimal point follows the locale.
    unsigned hundredths = (unsigned)lround(size * 100), tenths = (unsigned)lround(size * 10);
    if (hundredths < 1000)
        sxt_text_printf(out, "%u.%02u", hundredths / 100, hundredths % 100);
    else if (tenths < 1000)
        sxt_text_printf(out, "%u.%u", tenths / 10, tenths % 10);
    else
        sxt_text_printf(out, "%ld", lround(size));
    sxt_text_printf(out, " %ciB", *prefix);
}

static void add_integer(struct sxt_text *out, enum sxt_column_type type, const struct sxt_value *value,
                        struct sxt_span trace)
{
    bool negative = value->kind == SXT_INT && value->i < 0;
    bool fits_ns = value->kind == SXT_INT || value->u <= SXT_NS_MAX;
    if (type == SXT_COLUMN_TIME && fits_ns) {
        sxt_text_time_within(out, value->i, trace);
    } else if (type == SXT_COLUMN_DURATION && fits_ns) {
        sxt_text_duration(out, value->i);
    } else if (type == SXT_COLUMN_COUNT || type == SXT_COLUMN_BYTES) {
        sxt_text_repeat(out, '-', negative);
        (type == SXT_COLUMN_COUNT ? sxt_text_count : sxt_text_size)(out, negative ? -value->u : value->u);
    } else {
        sxt_json_value(out, value);
    }
}

static void add_real(struct sxt_text *out, enum sxt_column_type type, double value)
{
    if (type == SXT_COLUMN_DURATION && fabs(value) < 9e18) {
        sxt_text_duration(out, llround(value));
        return;
    }
    // A trace's own value is shown in full, so that distinct keys look distinct.
    char digits[SXT_DIGITS_ROOM];
    char *end = type == SXT_COLUMN_ANY ? sxt_put_double(digits, value) : sxt_put_rounded(digits, value, 6);
    sxt_text_append(out, digits, (size_t)(end - digits));
}

void sxt_text_cell(struct sxt_text *out, enum sxt_column_type type, const struct sxt_value *value,
                   struct sxt_span trace)
{
    switch (value->kind) {
    case SXT_NULL:
        sxt_text_char(out, '-');
        break;
    case SXT_INT:
    case SXT_UINT:
        add_integer(out, type, value, trace);
        break;
    case SXT_FLOAT:
        add_real(out, type, value->f);
        break;
    case SXT_BOOL:
        sxt_text_add(out, value->u ? "yes" : "no");
        break;
    case SXT_STRING:
        sxt_printable(out, value->s);
        break;
    }
}

void sxt_text_column_cell(struct sxt_text *out, const struct sxt_column *column,
                          const struct sxt_value *value, struct sxt_span trace)
{
    if (column->flags & SXT_COLUMN_HEX &&
        (value->kind == SXT_UINT || (value->kind == SXT_INT && value->i >= 0)))
        sxt_text_printf(out, "0x%" PRIx64, value->u);
    else
        sxt_text_cell(out, column->type, value, trace);
}

void sxt_printable_lines(struct sxt_text *out, const char *text)
{
    while (*text) {
        size_t length = strcspn(text, "\n");
        sxt_printable(out, (struct sxt_str){text, length});
        text += length;
        if (*text)
            sxt_text_char(out, *text++);
    }
}

// Takes characters while they fit in `limit` columns. Gives their bytes, and their columns in *width.
static size_t measure(struct sxt_str text, size_t limit, size_t *width)
{
    size_t at = 0;
    while (at < text.length && at < limit && (unsigned char)text.data[at] < 0x80)
        at++;
    *width = at;
    if (at == text.length || (unsigned char)text.data[at] < 0x80)
        return at;

    // Trace text is UTF-8 whatever the process's locale, which is not ours to change.
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    locale_t previous = uselocale(utf8);
    while (at < text.length) {
        uint32_t code_point = 0;
        size_t length = sxt_utf8_decode((struct sxt_str){text.data + at, text.length - at}, &code_point);
        int known = length ? wcwidth((wchar_t)code_point) : -1;
        size_t columns = known < 0 ? 1 : (size_t)known;
        if (columns > limit - *width)
            break;
        *width += columns;
        at += length ? length : 1;
    }
    uselocale(previous);
    if (utf8)
        freelocale(utf8);
    return at;
}

size_t sxt_display_width(struct sxt_str text)
{
    size_t width;
    measure(text, SIZE_MAX, &width);
    return width;
}

size_t sxt_display_fit(struct sxt_str text, size_t width)
{
    size_t used;
    return measure(text, width, &used);
}

void sxt_text_wrap(struct sxt_text *out, struct sxt_str text, size_t width, size_t indent)
{
    for (size_t fit; (fit = sxt_display_fit(text, width)) < text.length;) {
        const char *space = memrchr(text.data, ' ', fit + 1);
        if (!space)
            space = memchr(text.data + fit, ' ', text.length - fit);
        if (!space)
            break;
        size_t length = (size_t)(space - text.data);
        sxt_text_append(out, text.data, length);
        sxt_text_char(out, '\n');
        sxt_text_repeat(out, ' ', indent);
        text = (struct sxt_str){space + 1, text.length - length - 1};
    }
    sxt_text_append(out, text.data, text.length);
}
