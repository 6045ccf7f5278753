#include "import/trace_dat/printk.h"

#include <inttypes.h>
#include <stdio.h>

#include "import/tracepoints/take.h"

enum { WIDEST = 256, LONGEST_MESSAGE = 1 << 16 };

struct printk_state {
    struct sxt_dat_names *names;
    struct sxt_str format, arguments;
    size_t used; // Of the arguments.
    struct sxt_text *out;

    // The conversion in hand.
    char flags[8];
    int width, precision;
    unsigned size;
};

// A number is aligned to its size, but to no more than 4 bytes.
static bool take_number(struct printk_state *state, unsigned size, uint64_t *ret)
{
    size_t at = sxt_align_up(state->used, SXT_MIN(size, 4U));
    if (at + size > state->arguments.length)
        return false;
    *ret = sxt_load_number(state->arguments.data + at, size, state->names->data->big_endian);
    state->used = at + size;
    return true;
}

static bool put_string(struct printk_state *state)
{
    const char *text = state->arguments.data + state->used;
    size_t left = state->arguments.length - state->used, length = strnlen(text, left);
    if (length == left)
        return false;
    state->used += length + 1;
    sxt_text_printf(state->out, "%*.*s", strchr(state->flags, '-') ? -abs(state->width) : state->width,
                    state->precision, text);
    return true;
}

static bool take_extent(struct printk_state *state, int *ret)
{
    uint64_t value = 0;
    if (!sxt_take_literal(&state->format, "*"))
        sxt_take_digits(&state->format, 10, &value);
    else if (!take_number(state, 4, &value))
        return false;
    *ret = SXT_MAX(SXT_MIN((int32_t)value, WIDEST), -WIDEST);
    return true;
}

static bool take_modifiers(struct printk_state *state)
{
    struct sxt_str *format = &state->format;
    size_t count = 0;
    while (format->length && *format->data && strchr("-+ #0", *format->data) &&
           count + 1 < sizeof(state->flags))
        state->flags[count++] = *sxt_take_bytes(format, 1).data;
    state->flags[count] = '\0';
    state->precision = -1;
    if (!take_extent(state, &state->width) ||
        (sxt_take_literal(format, ".") && !take_extent(state, &state->precision)))
        return false;
    if (sxt_take_literal(format, "ll") || sxt_take_literal(format, "L"))
        state->size = 8;
    else if (sxt_take_literal(format, "l") || sxt_take_literal(format, "z") ||
             sxt_take_literal(format, "Z") || sxt_take_literal(format, "t"))
        state->size = state->names->data->long_size;
    else
        state->size = sxt_take_literal(format, "hh") ? 1 : sxt_take_literal(format, "h") ? 2 : 4;
    return format->length;
}

static bool put_integer(struct printk_state *state, char conversion)
{
    uint64_t value;
    if (!take_number(state, state->size, &value))
        return false;
    if (conversion == 'd' || conversion == 'i')
        value = (uint64_t)sxt_sign_extend(value, 8 * state->size);
    char format[24];
    snprintf(format, sizeof(format), "%%%s*.*ll%c", state->flags, conversion);
    sxt_text_printf(state->out, format, state->width, state->precision, (unsigned long long)value);
    return true;
}

// Since Linux 4.16, what would be read through the pointer is stored as text.
static struct sxt_error *put_pointer(struct printk_state *state, bool *good)
{
    struct sxt_str suffix = {state->format.data, 0}, name = {0};
    while (state->format.length && sxt_is_word_character(*state->format.data) && *state->format.data != '_')
        suffix.length += sxt_take_bytes(&state->format, 1).length;
    char kind = (char)(suffix.length ? *suffix.data : 'x');
    uint64_t address, start = 0;
    if (!strchr("SsFfxKe", kind)) {
        state->width = 0;
        *good = put_string(state);
        return NULL;
    }
    if (!(*good = take_number(state, state->names->data->long_size, &address)))
        return NULL;
    if (strchr("SsFf", kind))
        SXT_TRY(sxt_dat_function_at(state->names, address, &name, &start));
    if (!name.length)
        sxt_text_printf(state->out, "0x%" PRIx64, address);
    else if (kind == 'S' || kind == 'F')
        sxt_text_printf(state->out, "%s+0x%" PRIx64, name.data, address - start);
    else
        sxt_text_add(state->out, name.data);
    return NULL;
}

static struct sxt_error *put_conversion(struct printk_state *state, bool *good)
{
    if (!(*good = take_modifiers(state)))
        return NULL;
    char conversion = *sxt_take_bytes(&state->format, 1).data;
    uint64_t value = '%';
    if (conversion == 'p')
        return put_pointer(state, good);
    if (conversion == 's')
        *good = put_string(state);
    else if (conversion == '%' || (conversion == 'c' && take_number(state, 1, &value)))
        sxt_text_char(state->out, (char)value);
    else
        *good = conversion && strchr("diuoxX", conversion) && put_integer(state, conversion);
    return NULL;
}

struct sxt_error *sxt_dat_printk(struct sxt_dat_names *names, struct sxt_str format, struct sxt_str arguments,
                                 struct sxt_text *out)
{
    format.length = SXT_MIN(format.length, (size_t)LONGEST_MESSAGE);
    struct printk_state state = {.names = names, .format = format, .arguments = arguments, .out = out};
    const char *rest = format.data, *percent;
    for (bool good = true; good && (percent = memchr(rest, '%', (size_t)(sxt_str_end(format) - rest)));) {
        sxt_text_append(out, rest, (size_t)(percent - rest));
        state.format = sxt_str_between(percent + 1, sxt_str_end(format));
        SXT_TRY(put_conversion(&state, &good));
        rest = good ? state.format.data : percent;
        good &= out->length < LONGEST_MESSAGE;
    }
    sxt_text_append(out, rest, (size_t)(sxt_str_end(format) - rest));
    return NULL;
}
