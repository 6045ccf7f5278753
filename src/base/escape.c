#include "base/escape.h"

#include <math.h>

#include "base/digits.h"

enum { REPLACEMENT = 0xfffd };

static bool is_character(uint32_t code_point)
{
    return code_point < 0xd800 || (code_point >= 0xe000 && code_point <= 0x10ffff);
}

size_t sxt_utf8_decode(struct sxt_str bytes, uint32_t *code_point)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    uint8_t first = (uint8_t)bytes.data[0];
    if (first < 0x80) {
        *code_point = first;
        return 1;
    }
    size_t length = (size_t)(first >= 0xc0) + (first >= 0xe0) + (first >= 0xf0) + 1;
    if (length == 1 || first >= 0xf8 || length > bytes.length)
        return 0;
    uint32_t value = first & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        uint8_t next = (uint8_t)bytes.data[i];
        if ((next & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (next & 0x3fU);
    }
    *code_point = value;
    return value >= least[length] && is_character(value) ? length : 0;
}

char *sxt_utf8_encode(char *out, uint32_t code_point)
{
    if (!is_character(code_point))
        code_point = REPLACEMENT;
    if (code_point < 0x80) {
        *out = (char)code_point;
        return out + 1;
    }
    unsigned trailing = 1U + (code_point >= 0x800) + (code_point >= 0x10000);
    *out++ = (char)((0xff80U >> trailing) | code_point >> (6 * trailing));
    while (trailing--)
        *out++ = (char)(0x80 | ((code_point >> (6 * trailing)) & 0x3f));
    return out;
}

static char short_escape(uint8_t byte)
{
    switch (byte) {
    case '\n':
        return 'n';
    case '\t':
        return 't';
    case '\r':
        return 'r';
    default:
        return 0;
    }
}

static char *put_json_escape(char *out, uint8_t byte)
{
    char letter = (char)(byte == '"' || byte == '\\' ? byte : short_escape(byte));
    *out++ = '\\';
    if (!letter)
        return sxt_put_hex_byte(mempcpy(out, "u00", 3), byte);
    *out++ = letter;
    return out;
}

void sxt_json_characters(struct sxt_text *out, struct sxt_str string)
{
    char *at = sxt_text_reserve(out, 6 * string.length);
    if (!at)
        return;
    for (size_t i = 0; i < string.length; i++) {
        uint8_t byte = (uint8_t)string.data[i];
        if (SXT_LIKELY(byte >= 0x20 && byte < 0x7f && byte != '"' && byte != '\\')) {
            *at++ = (char)byte;
        } else if (byte < 0x80) {
            at = put_json_escape(at, byte);
        } else {
            uint32_t code_point;
            size_t length =
                sxt_utf8_decode((struct sxt_str){string.data + i, string.length - i}, &code_point);
            at = sxt_utf8_encode(at, length ? code_point : REPLACEMENT);
            i += length ? length - 1 : 0;
        }
    }
    sxt_text_commit(out, at);
}

void sxt_json_string(struct sxt_text *out, struct sxt_str string)
{
    sxt_text_char(out, '"');
    sxt_json_characters(out, string);
    sxt_text_char(out, '"');
}

static char *put_json_double(char *out, double value)
{
    if (isfinite(value))
        return sxt_put_double(out, value);
    *out = '"';
    out = sxt_put_double(out + 1, value);
    *out = '"';
    return out + 1;
}

void sxt_json_value(struct sxt_text *out, const struct sxt_value *value)
{
    char *at = sxt_text_reserve(out, SXT_DIGITS_ROOM + 2);
    if (!at)
        return;
    switch (value->kind) {
    case SXT_NULL:
        sxt_text_add(out, "null");
        break;
    case SXT_INT:
        sxt_text_commit(out, sxt_put_i64(at, value->i));
        break;
    case SXT_UINT:
        sxt_text_commit(out, sxt_put_u64(at, value->u));
        break;
    case SXT_FLOAT:
        sxt_text_commit(out, put_json_double(at, value->f));
        break;
    case SXT_BOOL:
        sxt_text_add(out, value->u ? "true" : "false");
        break;
    case SXT_STRING:
        sxt_json_string(out, value->s);
        break;
    }
}

// The length of the character that starts `bytes`, if a terminal can show it; or 0.
static size_t printable_length(struct sxt_str bytes)
{
    uint32_t code_point = 0;
    size_t length = sxt_utf8_decode(bytes, &code_point);
    return code_point >= 0x20 && (code_point < 0x7f || code_point >= 0xa0) ? length : 0;
}

void sxt_printable(struct sxt_text *out, struct sxt_str string)
{
    char *at = sxt_text_reserve(out, 4 * string.length);
    if (!at)
        return;
    size_t i = 0;
    for (; i < string.length && (uint8_t)(string.data[i] - ' ') < 0x7f - ' '; i++)
        *at++ = string.data[i];
    while (i < string.length) {
        size_t length = printable_length((struct sxt_str){string.data + i, string.length - i});
        if (length) {
            at = mempcpy(at, string.data + i, length);
            i += length;
            continue;
        }
        uint8_t byte = (uint8_t)string.data[i++];
        char letter = short_escape(byte);
        *at++ = '\\';
        *at++ = (char)(letter ? letter : 'x');
        if (!letter)
            at = sxt_put_hex_byte(at, byte);
    }
    sxt_text_commit(out, at);
}

// How many bytes from the start single quotes hold alike in every shell. fish reads a backslash in them.
static size_t quotable_length(struct sxt_str word)
{
    size_t at = 0;
    for (size_t length = 1; length && at < word.length && !strchr("'\\", word.data[at]); at += length)
        length = printable_length((struct sxt_str){word.data + at, word.length - at});
    return at;
}

// The shells share no escape for such bytes. They drop a line break at the end of a substitution, so it takes
// what follows along.
static size_t add_unprintable(struct sxt_text *out, struct sxt_str word)
{
    size_t at = 0;
    sxt_text_add(out, "\"$(printf '");
    do {
        sxt_text_printf(out, "\\%03o", (uint8_t)word.data[at++]);
    } while (at < word.length && (word.data[at - 1] == '\n' ||
                                  !printable_length((struct sxt_str){word.data + at, word.length - at})));
    sxt_text_add(out, "')\"");
    return at;
}

void sxt_shell_word(struct sxt_text *out, const char *word)
{
    // Not `=`, which zsh expands to a program's path, nor `%`, for fish's %self.
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,:/@";
    if (!word[strspn(word, plain)]) {
        sxt_text_add(out, *word ? word : "''");
        return;
    }
    for (struct sxt_str rest = sxt_str(word); rest.length;) {
        size_t length = quotable_length(rest);
        if (length)
            sxt_text_printf(out, "'%.*s'", (int)length, rest.data);
        else if ((length = printable_length(rest)))
            sxt_text_printf(out, "\\%c", rest.data[0]);
        else
            length = add_unprintable(out, rest);
        rest = (struct sxt_str){rest.data + length, rest.length - length};
    }
}

void sxt_shell_option(struct sxt_text *out, const char *name, const char *value)
{
    sxt_text_printf(out, " --%s", name);
    if (value) {
        sxt_text_char(out, *value == '-' ? '=' : ' ');
        sxt_shell_word(out, value);
    }
}
