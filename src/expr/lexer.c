#include "expr/lexer.h"

#include <math.h>

#include "base/digits.h"
#include "base/escape.h"

#define DIGITS "0123456789"
#define WORD_BYTES DIGITS "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

// Longer spellings come before their prefixes.
static const struct {
    const char *spelling;
    enum sxt_operator op;
} operators[] = {
    {"||", SXT_OP_OR},         {"&&", SXT_OP_AND},         {"==", SXT_OP_EQUAL},   {"!=", SXT_OP_UNEQUAL},
    {"<<", SXT_OP_SHIFT_LEFT}, {">>", SXT_OP_SHIFT_RIGHT}, {"<=", SXT_OP_AT_MOST}, {">=", SXT_OP_AT_LEAST},
    {"<", SXT_OP_LESS},        {">", SXT_OP_GREATER},      {"|", SXT_OP_BIT_OR},   {"^", SXT_OP_BIT_XOR},
    {"&", SXT_OP_BIT_AND},     {"+", SXT_OP_ADD},          {"-", SXT_OP_SUBTRACT}, {"*", SXT_OP_MULTIPLY},
    {"/", SXT_OP_DIVIDE},      {"%", SXT_OP_REMAINDER},    {"!", SXT_OP_NOT},      {"~", SXT_OP_COMPLEMENT},
};

static struct sxt_error *bad_number(const char *text, const struct sxt_lexeme *token, const char *advice)
{
    size_t end = token->begin + strspn(text + token->begin, WORD_BYTES ".");
    return sxt_expr_syntax_error(text, token->begin, end, "this is not a number", advice);
}

static struct sxt_error *lex_integer(const char *text, struct sxt_lexeme *token)
{
    const char *at = text + token->begin;
    unsigned base = *at == '0' ? 8 : 10;
    const char *prefixes = "xXoObB", *prefix = *at == '0' && at[1] ? strchr(prefixes, at[1]) : NULL;
    if (prefix) {
        base = (const unsigned[]){16, 8, 2}[(prefix - prefixes) / 2];
        at += 2;
    }
    if (sxt_digit_value(*at) >= base)
        return bad_number(text, token, NULL);
    sxt_i128 value = 0;
    for (; sxt_digit_value(*at) < base; at++) {
        if (value <= (sxt_i128)UINT64_MAX)
            value = value * base + sxt_digit_value(*at);
    }
    if (base == 8 && sxt_digit_value(*at) < 10)
        return bad_number(text, token, "a leading 0 makes a number octal");
    token->end = (size_t)(at - text);
    token->value = sxt_value_narrow(value);
    return NULL;
}

static struct sxt_error *lex_number(const char *text, struct sxt_lexeme *token)
{
    const char *start = text + token->begin;
    char after_digits = start[strspn(start, DIGITS)];
    token->kind = SXT_LEXEME_CONSTANT;
    if (after_digits == '.' || after_digits == 'e' || after_digits == 'E') {
        char *end;
        double real = sxt_parse_double(start, &end);
        token->value = isfinite(real) ? sxt_float(real) : sxt_null();
        token->end = (size_t)(end - text);
    } else {
        SXT_TRY(lex_integer(text, token));
    }
    if (strspn(text + token->end, WORD_BYTES "."))
        return bad_number(text, token,
                          "numbers take no unit (times are nanoseconds); text goes in double quotes");
    if (token->value.kind == SXT_NULL)
        return sxt_expr_syntax_error(text, token->begin, token->end, "this number does not fit in 64 bits",
                                     NULL);
    return NULL;
}

// `at` is just after a backslash. Gives the bytes used, or 0 for an unknown escape.
static size_t unescape(const char *at, char *ret)
{
    static const char letters[] = "\\\"'*abfnrtv0", meanings[] = "\\\"'*\a\b\f\n\r\t\v\0";
    if (*at == 'x' && sxt_digit_value(at[1]) < 16 && sxt_digit_value(at[2]) < 16) {
        *ret = (char)(sxt_digit_value(at[1]) * 16 + sxt_digit_value(at[2]));
        return 3;
    }
    const char *letter = strchr(letters, *at);
    if (letter)
        *ret = meanings[letter - letters];
    return letter != NULL;
}

static struct sxt_error *lex_string(struct sxt_arena *arena, const char *text, struct sxt_lexeme *token)
{
    size_t close = token->begin + 1;
    for (; text[close] != '"'; close += text[close] == '\\' && text[close + 1] ? 2 : 1) {
        if (!text[close])
            return sxt_expr_syntax_error(text, token->begin, close, "this string has no closing quote", NULL);
    }
    // Neither form is ever longer than what was typed.
    char *plain = SXT_TRY_ALLOC(sxt_arena_alloc(arena, close - token->begin, 1));
    char *pattern = SXT_TRY_ALLOC(sxt_arena_alloc(arena, close - token->begin, 1));
    size_t length = 0, pattern_length = 0;
    bool wild = false;
    for (size_t at = token->begin + 1; at < close; at++) {
        char byte = text[at];
        wild |= byte == '*';
        if (byte == '\\') {
            size_t used = unescape(text + at + 1, &byte);
            if (!used)
                return sxt_expr_syntax_error(text, at, at + 2, "unknown escape",
                                             "for a backslash, write \\\\");
            at += used;
            if (byte == '*' || byte == '\\')
                pattern[pattern_length++] = '\\';
        }
        plain[length++] = pattern[pattern_length++] = byte;
    }
    token->kind = SXT_LEXEME_CONSTANT;
    token->end = close + 1;
    token->value = sxt_bytes(plain, length);
    token->pattern = (struct sxt_str){pattern, wild ? pattern_length : 0};
    return NULL;
}

static void lex_word(const char *start, struct sxt_lexeme *token)
{
    bool dollar = *start == '$';
    const char *allowed = strncmp(start, "$app.", 5) == 0 ? WORD_BYTES ".:" : WORD_BYTES;
    struct sxt_str word = {start, dollar + strspn(start + dollar, allowed)};
    token->kind = dollar ? SXT_LEXEME_DOLLAR_NAME : SXT_LEXEME_NAME;
    token->end = token->begin + word.length;
}

static void lex_symbol(const char *start, struct sxt_lexeme *token)
{
    for (size_t i = 0; i < SXT_COUNT(operators); i++) {
        size_t length = strlen(operators[i].spelling);
        if (strncmp(start, operators[i].spelling, length) == 0) {
            token->kind = SXT_LEXEME_OPERATOR;
            token->op = operators[i].op;
            token->end = token->begin + length;
            return;
        }
    }
    uint32_t code_point;
    size_t length = sxt_utf8_decode((struct sxt_str){start, strnlen(start, 4)}, &code_point);
    token->kind = SXT_LEXEME_CHARACTER;
    token->end = token->begin + (length ? length : 1);
}

struct sxt_error *sxt_expr_lex(struct sxt_arena *arena, const char *text, size_t at, struct sxt_lexeme *ret)
{
    at += strspn(text + at, " \t\r\n");
    *ret = (struct sxt_lexeme){.kind = SXT_LEXEME_END, .begin = at, .end = at};
    const char *start = text + at;
    if (sxt_digit_value(start[*start == '.']) < 10)
        return lex_number(text, ret);
    if (*start == '"')
        return lex_string(arena, text, ret);
    if (*start == '$' || strspn(start, WORD_BYTES))
        lex_word(start, ret);
    else if (*start)
        lex_symbol(start, ret);
    return NULL;
}
