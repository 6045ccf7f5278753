#include "ctf/ctf2/json.h"

#include "base/digits.h"
#include "base/escape.h"
#include "base/hash.h"

// A level of field classes takes three of JSON.
enum { MOST_DEPTH = 512 };

struct json_parser {
    const struct sxt_json_source *source;
    const char *at, *end;
    struct sxt_arena *arena;
    size_t values;
};

struct sxt_error *sxt_json_place(struct sxt_error *err, const struct sxt_json_source *source, size_t offset)
{
    uint64_t line = 1;
    const char *line_start = source->text.data, *place = line_start + offset;
    for (const char *next; (next = memchr(line_start, '\n', (size_t)(place - line_start))); line++)
        line_start = next + 1;
    return sxt_error_at_line(err, source->path, line, (uint64_t)(place - line_start) + 1);
}

static struct sxt_error *here(const struct json_parser *parser, struct sxt_error *err)
{
    return sxt_json_place(err, parser->source, (size_t)(parser->at - parser->source->text.data));
}

static struct sxt_error *expected(const struct json_parser *parser, const char *what)
{
    const char *why = parser->at < parser->end ? "" : ", but the fragment ends";
    return here(parser, sxt_fail(SXT_E_CORRUPT, "invalid JSON: expected %s%s", what, why));
}

// The next byte, or -1 at the end.
static int peek(const struct json_parser *parser)
{
    return parser->at < parser->end ? (unsigned char)*parser->at : -1;
}

static bool accept(struct json_parser *parser, char c)
{
    bool found = peek(parser) == c;
    parser->at += found;
    return found;
}

static void skip_blanks(struct json_parser *parser)
{
    for (int c; (c = peek(parser)) == ' ' || c == '\n' || c == '\t' || c == '\r';)
        parser->at++;
}

static bool accept_token(struct json_parser *parser, char c)
{
    skip_blanks(parser);
    return accept(parser, c);
}

static bool at_digit(const struct json_parser *parser)
{
    return peek(parser) >= '0' && peek(parser) <= '9';
}

static struct sxt_error *skip_digits(struct json_parser *parser)
{
    if (!at_digit(parser))
        return expected(parser, "a digit");
    while (at_digit(parser))
        parser->at++;
    return NULL;
}

static struct sxt_error *parse_number(struct json_parser *parser, struct sxt_json *value)
{
    bool negative = accept(parser, '-'), exact = true;
    const char *digits = parser->at;
    if (!accept(parser, '0'))
        SXT_TRY(skip_digits(parser));
    uint64_t magnitude = 0;
    for (; digits < parser->at && exact; digits++)
        exact = !__builtin_mul_overflow(magnitude, 10, &magnitude) &&
                !__builtin_add_overflow(magnitude, *digits - '0', &magnitude);
    if (accept(parser, '.')) {
        exact = false;
        SXT_TRY(skip_digits(parser));
    }
    if (accept(parser, 'e') || accept(parser, 'E')) {
        exact = false;
        if (!accept(parser, '+'))
            accept(parser, '-');
        SXT_TRY(skip_digits(parser));
    }
    value->number = negative ? -magnitude : magnitude;
    if (!exact || (negative && magnitude > UINT64_C(1) << 63))
        value->kind = SXT_JSON_REAL;
    else
        value->kind = negative && magnitude ? SXT_JSON_NEGATIVE : SXT_JSON_UNSIGNED;
    return NULL;
}

static struct sxt_error *parse_code_unit(struct json_parser *parser, uint32_t *ret)
{
    *ret = 0;
    for (int i = 0; i < 4; i++, parser->at++) {
        unsigned digit = sxt_digit_value(peek(parser));
        if (digit >= 16)
            return expected(parser, "four hexadecimal digits");
        *ret = *ret << 4 | digit;
    }
    return NULL;
}

static struct sxt_error *parse_escape(struct json_parser *parser, char **out)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    if (!accept(parser, 'u')) {
        const char *letter = peek(parser) > 0 ? strchr(letters, peek(parser)) : NULL;
        if (!letter)
            return expected(parser, "an escape such as \\n");
        parser->at++;
        *(*out)++ = meanings[letter - letters];
        return NULL;
    }
    uint32_t code, second = 0;
    SXT_TRY(parse_code_unit(parser, &code));
    const char *after_first = parser->at;
    if ((code & 0xfc00) == 0xd800 && accept(parser, '\\') && accept(parser, 'u'))
        SXT_TRY(parse_code_unit(parser, &second));
    if ((second & 0xfc00) == 0xdc00)
        code = 0x10000 + ((code & 0x3ff) << 10) + (second & 0x3ff);
    else
        parser->at = after_first;
    *out = sxt_utf8_encode(*out, code ? code : UINT32_MAX);
    return NULL;
}

// The opening quote has been read.
static struct sxt_error *parse_string(struct json_parser *parser, const char **ret)
{
    size_t length = 0, most = (size_t)(parser->end - parser->at);
    while (length < most && parser->at[length] != '"')
        length += 1 + (parser->at[length] == '\\');
    char *out = SXT_TRY_ALLOC(
        sxt_arena_alloc(parser->arena, length + 1, 1)); // No escape is shorter than what it means.
    for (*ret = out; !accept(parser, '"');) {
        if (peek(parser) < ' ')
            return expected(parser, "the end of the string");
        if (accept(parser, '\\'))
            SXT_TRY(parse_escape(parser, &out));
        else
            *out++ = *parser->at++;
    }
    return NULL;
}

static struct sxt_error *parse_word(struct json_parser *parser, const char *word)
{
    for (; *word; word++) {
        if (!accept(parser, *word))
            return expected(parser, "a value");
    }
    return NULL;
}

static struct sxt_error *parse_value(struct json_parser *parser, unsigned depth, struct sxt_json **ret);

static struct sxt_error *parse_key(struct json_parser *parser, const char **ret)
{
    if (!accept_token(parser, '"'))
        return expected(parser, "a name in quotes");
    SXT_TRY(parse_string(parser, ret));
    return accept_token(parser, ':') ? NULL : expected(parser, "`:`");
}

static struct sxt_error *parse_children(struct json_parser *parser, unsigned depth, struct sxt_json *parent)
{
    bool is_object = parent->kind == SXT_JSON_OBJECT;
    char closer = is_object ? '}' : ']';
    if (depth >= MOST_DEPTH)
        return here(parser,
                    sxt_fail(SXT_E_LIMIT, "the JSON passes the limit of %d levels of nesting", MOST_DEPTH));
    if (accept_token(parser, closer))
        return NULL;
    const struct sxt_json **link = &parent->first;
    do {
        const char *key = NULL;
        struct sxt_json *child;
        if (is_object)
            SXT_TRY(parse_key(parser, &key));
        SXT_TRY(parse_value(parser, depth + 1, &child));
        child->key = key;
        *link = child;
        link = &child->next;
        parent->count++;
    } while (accept_token(parser, ','));
    return accept(parser, closer) ? NULL : expected(parser, is_object ? "`,` or `}`" : "`,` or `]`");
}

static struct sxt_error *parse_value(struct json_parser *parser, unsigned depth, struct sxt_json **ret)
{
    skip_blanks(parser);
    if (++parser->values > SXT_JSON_MOST_VALUES)
        return here(parser, sxt_fail(SXT_E_LIMIT, "the fragment passes the limit of %d JSON values",
                                     SXT_JSON_MOST_VALUES));
    struct sxt_json *value = *ret = SXT_TRY_NEW(parser->arena, struct sxt_json);
    value->offset = (uint32_t)(parser->at - parser->source->text.data);
    int first = peek(parser);
    if (accept(parser, '{') || accept(parser, '[')) {
        value->kind = first == '{' ? SXT_JSON_OBJECT : SXT_JSON_ARRAY;
        return parse_children(parser, depth, value);
    }
    if (accept(parser, '"')) {
        value->kind = SXT_JSON_STRING;
        return parse_string(parser, &value->string);
    }
    if (first == '-' || at_digit(parser))
        return parse_number(parser, value);
    if (first == 'n')
        return parse_word(parser, "null");
    value->kind = SXT_JSON_BOOL;
    value->number = first == 't';
    return parse_word(parser, first == 't' ? "true" : "false");
}

struct sxt_error *sxt_json_parse(const struct sxt_json_source *source, size_t begin, size_t end,
                                 struct sxt_arena *arena, bool *cut, const struct sxt_json **ret)
{
    struct json_parser parser = {source, source->text.data + begin, source->text.data + end, arena, 0};
    struct sxt_json *value = NULL;
    struct sxt_error *err = parse_value(&parser, 0, &value);
    *cut = err && parser.at == parser.end;
    if (err)
        return err;
    skip_blanks(&parser);
    *ret = value;
    return parser.at == parser.end ? NULL : expected(&parser, "the end of the fragment");
}

const struct sxt_json *sxt_json_get(const struct sxt_json *object, const char *key)
{
    if (!object || object->kind != SXT_JSON_OBJECT)
        return NULL;
    const struct sxt_json *child = object->first;
    while (child && (child->key[0] != key[0] || strcmp(child->key, key) != 0))
        child = child->next;
    return child;
}

uint64_t sxt_json_hash(const struct sxt_json *value)
{
    if (value->kind == SXT_JSON_STRING)
        return sxt_hash_bytes(value->string, strlen(value->string), value->kind);
    if (value->kind < SXT_JSON_STRING)
        return sxt_hash_bytes(&value->number, sizeof(value->number), value->kind);
    uint64_t sum = 0, place = 0;
    for (const struct sxt_json *child = value->first; child; child = child->next) {
        const uint64_t parts[] = {child->key ? sxt_hash_bytes(child->key, strlen(child->key), 0) : place++,
                                  sxt_json_hash(child)};
        sum += sxt_hash_bytes(parts, sizeof(parts), 0);
    }
    return sxt_hash_bytes(&sum, sizeof(sum), value->kind);
}
