// Text into tokens. The lexical rules are C's, without floating-point numbers.
#include "base/digits.h"
#include "base/escape.h"
#include "ctf/tsdl/parser.h"

enum { LONGEST_SHOWN = 40 };

enum { OTHER, BLANK, DIGIT, LETTER };

// Some producers end their text, or each piece of it, with a zero byte.
static const uint8_t classes[256] = {
    [0] = BLANK,    ['\t' ... '\r'] = BLANK, [' '] = BLANK, ['0' ... '9'] = DIGIT, ['A' ... 'Z'] = LETTER,
    ['_'] = LETTER, ['a' ... 'z'] = LETTER,
};

struct lexer {
    struct tsdl_syntax *syntax;
    const uint8_t *text;
    uint32_t at, size;
};

// The byte `ahead` of the current one, or 0 past the end.
static uint8_t peek(const struct lexer *lexer, uint32_t ahead)
{
    return lexer->at + ahead < lexer->size ? lexer->text[lexer->at + ahead] : 0;
}

static struct sxt_error *skip_blanks(struct lexer *lexer)
{
    for (;;) {
        while (lexer->at < lexer->size && classes[lexer->text[lexer->at]] == BLANK)
            lexer->at++;
        if (peek(lexer, 0) != '/' || (peek(lexer, 1) != '*' && peek(lexer, 1) != '/'))
            return NULL;
        bool block = peek(lexer, 1) == '*';
        struct sxt_str closer = sxt_str(block ? "*/" : "\n");
        const uint8_t *end =
            memmem(lexer->text + lexer->at + 2, lexer->size - lexer->at - 2, closer.data, closer.length);
        if (!end && block)
            return sxt_tsdl_fail(lexer->syntax, lexer->at, "this comment never ends");
        lexer->at = end ? (uint32_t)(end + closer.length - lexer->text) : lexer->size;
    }
}

static struct sxt_error *read_number(struct lexer *lexer, struct tsdl_token *token)
{
    unsigned base = peek(lexer, 0) == '0' ? 8 : 10;
    if (base == 8 && (peek(lexer, 1) | 0x20) == 'x' && sxt_digit_value(peek(lexer, 2)) < 16) {
        base = 16;
        lexer->at += 2;
    }
    uint64_t value = 0;
    for (unsigned digit; (digit = sxt_digit_value(peek(lexer, 0))) < base; lexer->at++) {
        if (__builtin_mul_overflow(value, base, &value) || __builtin_add_overflow(value, digit, &value))
            return sxt_tsdl_fail(lexer->syntax, token->at, "this number does not fit in 64 bits");
    }
    while ((peek(lexer, 0) | 0x20) == 'u' || (peek(lexer, 0) | 0x20) == 'l')
        lexer->at++;
    if (classes[peek(lexer, 0)] >= DIGIT)
        return sxt_tsdl_fail(lexer->syntax, token->at, "this number is malformed");
    token->kind = TOKEN_NUMBER;
    token->number = value;
    return NULL;
}

static uint32_t read_digits(struct lexer *lexer, unsigned base, unsigned most)
{
    uint32_t value = 0;
    for (; most && sxt_digit_value(peek(lexer, 0)) < base; most--)
        value = value * base + sxt_digit_value(lexer->text[lexer->at++]);
    return value;
}

// What follows a backslash. An escape that C lacks stays as written, as in a Windows path.
static void read_escape(struct lexer *lexer, struct sxt_text *out)
{
    static const char letters[] = "abfnrtv\\'\"?", meanings[] = "\a\b\f\n\r\t\v\\'\"?";
    uint8_t c = peek(lexer, 0);
    const char *letter = c ? strchr(letters, c) : NULL;
    bool hex_follows = sxt_digit_value(peek(lexer, 1)) < 16;
    if (letter) {
        lexer->at++;
        sxt_text_char(out, meanings[letter - letters]);
    } else if (sxt_digit_value(c) < 8) {
        sxt_text_char(out, (char)read_digits(lexer, 8, 3));
    } else if ((c | 0x20) == 'x' && hex_follows) {
        lexer->at++;
        sxt_text_char(out, (char)read_digits(lexer, 16, 2));
    } else if ((c | 0x20) == 'u' && hex_follows) {
        lexer->at++;
        char bytes[4];
        const char *end = sxt_utf8_encode(bytes, read_digits(lexer, 16, c == 'u' ? 4 : 8));
        sxt_text_append(out, bytes, (size_t)(end - bytes));
    } else {
        sxt_text_char(out, '\\');
    }
}

// A string, which ends at its first zero as in C; or a character constant, which is a number.
static struct sxt_error *read_quoted(struct lexer *lexer, struct tsdl_token *token)
{
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    uint8_t quote = lexer->text[lexer->at++];
    for (;;) {
        if (lexer->at == lexer->size)
            return sxt_tsdl_fail(lexer->syntax, token->at, "this quotation never ends");
        uint8_t c = lexer->text[lexer->at++];
        if (c == quote)
            break;
        if (c == '\\')
            read_escape(lexer, &text);
        else
            sxt_text_char(&text, (char)c);
    }
    const char *string = SXT_TRY_STRING(&text);
    if (quote == '"') {
        token->kind = TOKEN_STRING;
        return sxt_tsdl_place(lexer->syntax, token->at,
                              sxt_tsdl_intern(lexer->syntax, sxt_str(string), &token->name));
    }
    uint32_t character = (uint8_t)string[0];
    if (!text.length || (text.length > 1 &&
                         sxt_utf8_decode((struct sxt_str){string, text.length}, &character) != text.length))
        return sxt_tsdl_fail(lexer->syntax, token->at, "a character constant must hold one character");
    token->kind = TOKEN_NUMBER;
    token->number = character;
    return NULL;
}

static struct sxt_error *read_word(struct lexer *lexer, struct tsdl_token *token)
{
    while (lexer->at < lexer->size && classes[lexer->text[lexer->at]] >= DIGIT)
        lexer->at++;
    token->kind = TOKEN_WORD;
    struct sxt_str word = {(const char *)lexer->text + token->at, lexer->at - token->at};
    struct sxt_error *err = sxt_tsdl_intern(lexer->syntax, word, &token->name);
    return err ? sxt_tsdl_place(lexer->syntax, token->at, err) : NULL;
}

static struct sxt_error *read_token(struct lexer *lexer, struct tsdl_token *token)
{
    struct sxt_error *err = skip_blanks(lexer);
    token->at = lexer->at;
    if (err)
        return err;
    uint8_t c = peek(lexer, 0);
    if (c == 'L' && (peek(lexer, 1) == '"' || peek(lexer, 1) == '\''))
        c = lexer->text[++lexer->at];
    if (classes[c] == LETTER)
        return read_word(lexer, token);
    if (classes[c] == DIGIT)
        return read_number(lexer, token);
    if (c == '"' || c == '\'')
        return read_quoted(lexer, token);

    if (lexer->at == lexer->size) {
        token->kind = TOKEN_END;
    } else if (c == ':' && peek(lexer, 1) == '=') {
        token->kind = TOKEN_TYPE_ASSIGN;
        lexer->at += 2;
    } else if (c == '.' && peek(lexer, 1) == '.' && peek(lexer, 2) == '.') {
        token->kind = TOKEN_ELLIPSIS;
        lexer->at += 3;
    } else if (c == '-' && peek(lexer, 1) == '>') {
        token->kind = '.';
        lexer->at += 2;
    } else {
        token->kind = c;
        lexer->at++;
    }
    return NULL;
}

void sxt_tsdl_seek(struct tsdl_parser *parser, uint32_t offset)
{
    if (parser->token.kind == TOKEN_BAD)
        return;
    struct tsdl_syntax *syntax = parser->syntax;
    struct lexer lexer = {syntax, (const uint8_t *)syntax->text.data, offset, (uint32_t)syntax->text.length};
    parser->failure = read_token(&lexer, &parser->token);
    parser->token.end = lexer.at;
    if (parser->failure)
        parser->token.kind = TOKEN_BAD;
}

struct sxt_error *sxt_tsdl_expected(struct tsdl_parser *parser, const char *what)
{
    const struct tsdl_token *token = &parser->token;
    if (parser->failure)
        return SXT_TAKE(parser->failure);
    if (token->kind == TOKEN_END)
        return sxt_error_hint(
            sxt_tsdl_fail(parser->syntax, token->at, "expected %s, but the text ends", what),
            "the file is cut short: the tracer may still be writing it, or the copy is partial");
    SXT_AUTO(sxt_text) struct sxt_text found = {0};
    sxt_printable(&found, (struct sxt_str){parser->syntax->text.data + token->at,
                                           SXT_MIN(token->end - token->at, (uint32_t)LONGEST_SHOWN)});
    return sxt_tsdl_fail(parser->syntax, token->at, "expected %s, found `%s`", what, sxt_text_string(&found));
}
