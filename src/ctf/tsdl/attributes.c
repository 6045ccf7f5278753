// The `key = value;` lists of blocks and of scalar types, and the forms that values take.
#include <strings.h>

#include "base/digits.h"
#include "ctf/tsdl/parser.h"

// Enough for a scope's prefix and the deepest field.
enum { MAX_PARTS = SXT_MAX_DEPTH + 3 };

struct sxt_error *sxt_tsdl_number(struct tsdl_parser *parser, sxt_i128 *ret)
{
    uint32_t at = parser->token.at;
    bool negative = false;
    for (; parser->token.kind == '-' || parser->token.kind == '+'; sxt_tsdl_next(parser))
        negative ^= parser->token.kind == '-';
    if (parser->token.kind != TOKEN_NUMBER)
        return sxt_tsdl_expected(parser, "a number");
    *ret = negative ? -(sxt_i128)parser->token.number : (sxt_i128)parser->token.number;
    if (*ret < INT64_MIN)
        return sxt_tsdl_fail(parser->syntax, at, "this number does not fit in 64 bits");
    sxt_tsdl_next(parser);
    return NULL;
}

static struct sxt_error *read_parts(struct tsdl_parser *parser, const char *what, uint32_t parts[MAX_PARTS],
                                    uint32_t *count)
{
    *count = 0;
    do {
        if (parser->token.kind != TOKEN_WORD && parser->token.kind != TOKEN_STRING)
            return sxt_tsdl_expected(parser, what);
        if (*count == MAX_PARTS)
            return sxt_tsdl_place(parser->syntax, parser->token.at,
                                  sxt_metadata_limit(MAX_PARTS, "names in a path"));
        parts[(*count)++] = parser->token.name;
        sxt_tsdl_next(parser);
    } while (sxt_tsdl_accept(parser, '.'));
    return NULL;
}

struct sxt_error *sxt_tsdl_path(struct tsdl_parser *parser, struct tsdl_path *ret)
{
    uint32_t parts[MAX_PARTS];
    ret->at = parser->token.at;
    SXT_TRY(read_parts(parser, "the name of a field", parts, &ret->count));
    for (uint32_t i = 0; i < ret->count; i++)
        SXT_TRY(sxt_tsdl_link_bare(parser->syntax, parts[i]));
    ret->parts = sxt_arena_copy(&parser->syntax->arena, parts, ret->count * sizeof(*parts));
    return ret->parts ? NULL : sxt_no_memory();
}

// Names joined by dots, as one name. *clock is the NAME of clock.NAME.value, or 0.
static SXT_NOINLINE struct sxt_error *read_dotted(struct tsdl_parser *parser, const char *what, uint32_t *ret,
                                                  uint32_t *clock)
{
    uint32_t parts[MAX_PARTS], count;
    SXT_TRY(read_parts(parser, what, parts, &count));
    *clock = count == 3 && parts[0] == WORD_CLOCK && parts[2] == WORD_VALUE ? parts[1] : 0;
    return sxt_tsdl_join(parser->syntax, parts, count, '.', ret);
}

static struct sxt_error *read_attribute(struct tsdl_parser *parser, struct tsdl_attribute *ret)
{
    *ret = (struct tsdl_attribute){.at = parser->token.at};
    uint32_t no_clock;
    SXT_TRY(read_dotted(parser, "an attribute or `}`", &ret->key, &no_clock));
    bool is_type = sxt_tsdl_accept(parser, TOKEN_TYPE_ASSIGN);
    if (!is_type && !sxt_tsdl_accept(parser, '='))
        return sxt_tsdl_expected(parser, "`=` or `:=`");

    ret->value_at = parser->token.at;
    int first = parser->token.kind;
    if (is_type) {
        ret->kind = VALUE_TYPE;
        SXT_TRY(sxt_tsdl_type(parser, &ret->type));
    } else if (first == TOKEN_NUMBER || first == '-' || first == '+') {
        ret->kind = VALUE_NUMBER;
        SXT_TRY(sxt_tsdl_number(parser, &ret->number));
    } else {
        ret->kind = VALUE_TEXT;
        SXT_TRY(read_dotted(parser, "a value", &ret->text, &ret->clock));
    }
    return sxt_tsdl_expect(parser, ';');
}

struct sxt_error *sxt_tsdl_attributes(struct tsdl_parser *parser, tsdl_attribute_fn *apply, void *target,
                                      uint32_t *end)
{
    SXT_TRY(sxt_tsdl_expect(parser, '{'));
    size_t mark = sxt_tsdl_open_scope(parser);
    while (parser->token.kind != '}') {
        if (sxt_tsdl_at_declaration(parser)) {
            SXT_TRY(sxt_tsdl_declaration(parser, false));
        } else if (!sxt_tsdl_accept(parser, ';')) {
            struct tsdl_attribute attribute;
            SXT_TRY(read_attribute(parser, &attribute));
            SXT_TRY(apply(parser, &attribute, target));
        }
    }
    sxt_tsdl_close_scope(parser, mark);
    if (end)
        *end = parser->token.end;
    sxt_tsdl_next(parser);
    return NULL;
}

struct sxt_error *sxt_tsdl_ignore(struct tsdl_parser *parser, const struct tsdl_attribute *attribute)
{
    if (!parser->unknown_count++) {
        parser->unknown_name = attribute->key;
        parser->unknown_at = attribute->at;
    }
    return NULL;
}

struct sxt_error *sxt_tsdl_must_be(struct tsdl_parser *parser, const struct tsdl_attribute *attribute,
                                   const char *what)
{
    return sxt_tsdl_fail(parser->syntax, attribute->value_at, "%s must be %s",
                         sxt_tsdl_quote(parser->syntax, attribute->key), what);
}

struct sxt_error *sxt_tsdl_as_unsigned(struct tsdl_parser *parser, const struct tsdl_attribute *attribute,
                                       uint64_t *ret)
{
    if (attribute->kind != VALUE_NUMBER || attribute->number < 0)
        return sxt_tsdl_must_be(parser, attribute, "a number that is not negative");
    *ret = (uint64_t)attribute->number;
    return NULL;
}

struct sxt_error *sxt_tsdl_as_text(struct tsdl_parser *parser, const struct tsdl_attribute *attribute,
                                   uint32_t *ret)
{
    if (attribute->kind != VALUE_TEXT)
        return sxt_tsdl_must_be(parser, attribute, "a string");
    *ret = attribute->text;
    return NULL;
}

struct sxt_error *sxt_tsdl_as_choice(struct tsdl_parser *parser, const struct tsdl_attribute *attribute,
                                     const struct tsdl_choice *choices, const char *what, uint8_t *ret)
{
    char digits[SXT_DIGITS_ROOM];
    const char *word = sxt_tsdl_text(parser->syntax, attribute->text);
    if (attribute->kind == VALUE_NUMBER) {
        *sxt_put_u64(digits, (uint64_t)attribute->number) = '\0';
        word = digits;
    }
    for (; choices->word; choices++) {
        if (strcasecmp(choices->word, word) == 0) {
            *ret = (uint8_t)choices->value;
            return NULL;
        }
    }
    return sxt_tsdl_must_be(parser, attribute, what);
}

struct sxt_error *sxt_tsdl_as_bool(struct tsdl_parser *parser, const struct tsdl_attribute *attribute,
                                   bool *ret)
{
    static const struct tsdl_choice choices[] = {{"0", 0}, {"1", 1}, {"false", 0}, {"true", 1}, {0}};
    uint8_t value = 0;
    SXT_TRY(sxt_tsdl_as_choice(parser, attribute, choices, "true or false", &value));
    *ret = value;
    return NULL;
}

struct sxt_error *sxt_tsdl_as_order(struct tsdl_parser *parser, const struct tsdl_attribute *attribute,
                                    uint8_t *ret)
{
    static const struct tsdl_choice choices[] = {
        {"le", ORDER_LITTLE}, {"be", ORDER_BIG}, {"network", ORDER_BIG}, {"native", ORDER_NATIVE}, {0}};
    return sxt_tsdl_as_choice(parser, attribute, choices, "le, be, network or native", ret);
}
