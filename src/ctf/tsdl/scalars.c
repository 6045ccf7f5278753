// Integers, floating-point numbers, strings, and the labels of enumerations.
#include "ctf/tsdl/parser.h"

enum { WIDEST_INTEGER = 1 << 16, LONGEST_REMEMBERED = 256 };

struct float_type {
    struct tsdl_type type;
    uint64_t exponent_digits, mantissa_digits;
};

static struct sxt_error *apply_layout(struct tsdl_parser *parser, const struct tsdl_attribute *attribute,
                                      struct tsdl_type *type)
{
    if (attribute->key == WORD_BYTE_ORDER)
        return sxt_tsdl_as_order(parser, attribute, &type->order);
    if (attribute->key != WORD_ALIGN)
        return sxt_tsdl_ignore(parser, attribute);
    uint64_t bits = 0;
    SXT_TRY(sxt_tsdl_as_unsigned(parser, attribute, &bits));
    type->alignment = (uint32_t)bits;
    return sxt_tsdl_place(parser->syntax, attribute->value_at, sxt_check_alignment(bits));
}

static struct sxt_error *apply_encoding(struct tsdl_parser *parser, const struct tsdl_attribute *attribute,
                                        struct tsdl_type *type)
{
    static const struct tsdl_choice encodings[] = {{"none", 0}, {"utf8", 1}, {"utf-8", 1}, {"ascii", 1}, {0}};
    uint8_t encoded = 0;
    SXT_TRY(sxt_tsdl_as_choice(parser, attribute, encodings, "none, UTF8 or ASCII", &encoded));
    type->encoded = encoded;
    return NULL;
}

static struct sxt_error *apply_to_integer(struct tsdl_parser *parser, const struct tsdl_attribute *attribute,
                                          void *target)
{
    static const struct tsdl_choice bases[] = {{"10", 10},          {"decimal", 10}, {"dec", 10}, {"d", 10},
                                               {"i", 10},           {"u", 10},       {"16", 16},  {"hex", 16},
                                               {"hexadecimal", 16}, {"x", 16},       {"p", 16},   {"8", 8},
                                               {"octal", 8},        {"oct", 8},      {"o", 8},    {"2", 2},
                                               {"binary", 2},       {"bin", 2},      {"b", 2},    {0}};
    struct tsdl_type *type = target;
    bool is_signed = false;
    switch (attribute->key) {
    case WORD_SIZE:
        return sxt_tsdl_as_unsigned(parser, attribute, &type->length);
    case WORD_SIGNED:
        SXT_TRY(sxt_tsdl_as_bool(parser, attribute, &is_signed));
        type->kind = is_signed ? SXT_FIELD_SIGNED : SXT_FIELD_UNSIGNED;
        return NULL;
    case WORD_BASE:
        return sxt_tsdl_as_choice(parser, attribute, bases, "2, 8, 10 or 16, or a name of one", &type->base);
    case WORD_ENCODING:
        return apply_encoding(parser, attribute, type);
    case WORD_MAP:
        type->clock = attribute->clock;
        return type->clock ? NULL : sxt_tsdl_must_be(parser, attribute, "of the form clock.NAME.value");
    default:
        return apply_layout(parser, attribute, type);
    }
}

static struct sxt_error *read_integer(struct tsdl_parser *parser, uint32_t at, uint32_t *end,
                                      const struct tsdl_type **ret)
{
    struct tsdl_type type = {.kind = SXT_FIELD_UNSIGNED, .base = 10, .at = at};
    SXT_TRY(sxt_tsdl_attributes(parser, apply_to_integer, &type, end));
    if (!type.length)
        return sxt_tsdl_fail(parser->syntax, at, "an integer needs a `size` above 0");
    if (type.length > WIDEST_INTEGER)
        return sxt_tsdl_place(parser->syntax, at, sxt_metadata_limit(WIDEST_INTEGER, "bits in an integer"));
    if (type.length > 64)
        type.kind = SXT_FIELD_BITS;
    if (!type.alignment)
        type.alignment = type.length % 8 ? 1 : 8;
    return sxt_tsdl_new_type(parser, &type, ret);
}

// Most of LTTng's metadata is the same few integers spelt out in full, so a body is only parsed once.
struct sxt_error *sxt_tsdl_integer(struct tsdl_parser *parser, const struct tsdl_type **ret)
{
    struct sxt_str text = parser->syntax->text;
    uint32_t at = parser->token.at, start = parser->token.end, end = 0;
    const char *brace =
        memchr(text.data + start, '}', SXT_MIN(text.length - start, (size_t)LONGEST_REMEMBERED));
    struct sxt_str body = {text.data + start, brace ? (size_t)(brace + 1 - text.data) - start : 0};
    uint32_t number = sxt_interner_find(&parser->integer_texts, body);
    if (number != SXT_NONE) {
        *ret = parser->integers.items[number];
        sxt_tsdl_seek(parser, start + (uint32_t)body.length);
        return NULL;
    }

    size_t declarations = parser->syntax->declarations;
    sxt_tsdl_next(parser);
    SXT_TRY(read_integer(parser, at, &end, ret));
    // The body may be long, that brace may have been in a comment, and a declaration depends on its scope.
    if (end != start + body.length || parser->syntax->declarations != declarations + 1)
        return NULL;
    SXT_TRY(sxt_intern(&parser->integer_texts, body, &number));
    return SXT_PUSH(&parser->integers, *ret);
}

static struct sxt_error *apply_to_float(struct tsdl_parser *parser, const struct tsdl_attribute *attribute,
                                        void *target)
{
    struct float_type *scalar = target;
    if (attribute->key == WORD_EXP_DIG)
        return sxt_tsdl_as_unsigned(parser, attribute, &scalar->exponent_digits);
    if (attribute->key == WORD_MANT_DIG)
        return sxt_tsdl_as_unsigned(parser, attribute, &scalar->mantissa_digits);
    return apply_layout(parser, attribute, &scalar->type);
}

struct sxt_error *sxt_tsdl_float(struct tsdl_parser *parser, const struct tsdl_type **ret)
{
    static const struct {
        unsigned exponent, mantissa;
    } formats[] = {{5, 11}, {8, 24}, {11, 53}, {15, 113}};
    struct float_type scalar = {
        .type = {.kind = SXT_FIELD_FLOAT, .base = 10, .alignment = 8, .at = parser->token.at}};
    sxt_tsdl_next(parser);
    SXT_TRY(sxt_tsdl_attributes(parser, apply_to_float, &scalar, NULL));
    if (!scalar.exponent_digits || !scalar.mantissa_digits)
        return sxt_tsdl_fail(parser->syntax, scalar.type.at,
                             "a floating_point needs `exp_dig` and `mant_dig`");
    for (size_t i = 0; i < SXT_COUNT(formats); i++) {
        if (formats[i].exponent == scalar.exponent_digits && formats[i].mantissa == scalar.mantissa_digits) {
            scalar.type.length = formats[i].exponent + formats[i].mantissa;
            return sxt_tsdl_new_type(parser, &scalar.type, ret);
        }
    }
    return sxt_tsdl_place(parser->syntax, scalar.type.at,
                          sxt_fail(SXT_E_UNSUPPORTED, "this floating_point is not an IEEE 754 number of 16, "
                                                      "32, 64 or 128 bits"));
}

static struct sxt_error *apply_to_string(struct tsdl_parser *parser, const struct tsdl_attribute *attribute,
                                         void *target)
{
    return attribute->key == WORD_ENCODING ? apply_encoding(parser, attribute, target)
                                           : sxt_tsdl_ignore(parser, attribute);
}

struct sxt_error *sxt_tsdl_string(struct tsdl_parser *parser, const struct tsdl_type **ret)
{
    static const struct tsdl_type string = {.kind = SXT_FIELD_STRING, .alignment = 8};
    struct tsdl_type unused = string; // Every encoding reads as UTF-8.
    *ret = &string;
    sxt_tsdl_next(parser);
    return parser->token.kind == '{' ? sxt_tsdl_attributes(parser, apply_to_string, &unused, NULL) : NULL;
}

// Reads what follows a label. `next` is the value for a label that gives none.
static struct sxt_error *read_range(struct tsdl_parser *parser, const struct tsdl_type *type, uint32_t at,
                                    sxt_i128 *next, struct sxt_range *ret)
{
    sxt_i128 low = *next, high = *next;
    if (sxt_tsdl_accept(parser, '=')) {
        SXT_TRY(sxt_tsdl_number(parser, &low));
        high = low;
        if (sxt_tsdl_accept(parser, TOKEN_ELLIPSIS))
            SXT_TRY(sxt_tsdl_number(parser, &high));
    }
    bool is_signed = type->kind == SXT_FIELD_SIGNED;
    if (low > high)
        return sxt_tsdl_fail(parser->syntax, at, "this label's range ends before it starts");
    if (is_signed ? high > INT64_MAX : low < 0 || high > UINT64_MAX)
        return sxt_tsdl_fail(parser->syntax, at, "this label's value does not fit %s enumeration",
                             is_signed ? "a signed" : "an unsigned");
    *ret = (struct sxt_range){(uint64_t)low, (uint64_t)high};
    *next = high + 1;
    return NULL;
}

// Gathers the ranges of each distinct label. `labels` and `ranges` are as declared, and run in step.
static struct sxt_error *group_labels(struct tsdl_syntax *syntax, const struct tsdl_member *labels,
                                      const struct sxt_range *ranges, size_t count, struct tsdl_type *type)
{
    SXT_TRY(sxt_tsdl_list(syntax, labels, count, &type->members));
    struct sxt_arena *arena = &syntax->builder->trace->arena;
    struct sxt_mapping *mappings = SXT_TRY_NEW_ARRAY(arena, struct sxt_mapping, type->members.count);
    struct sxt_range *grouped = SXT_TRY_NEW_ARRAY(arena, struct sxt_range, count);
    for (size_t i = 0; i < count; i++)
        mappings[syntax->names.items[labels[i].name].position].ranges.count++;
    for (size_t i = 0, start = 0; i < type->members.count; i++) {
        SXT_TRY(sxt_tsdl_keep(syntax, type->members.items[i].name, &mappings[i].label));
        size_t size = mappings[i].ranges.count;
        mappings[i].ranges = (struct sxt_ranges){grouped + start, 0};
        start += size;
    }
    for (size_t i = 0; i < count; i++) {
        struct sxt_ranges *own = &mappings[syntax->names.items[labels[i].name].position].ranges;
        grouped[(size_t)(own->items - grouped) + own->count++] = ranges[i];
    }
    type->mappings = mappings;
    return NULL;
}

struct sxt_error *sxt_tsdl_labels(struct tsdl_parser *parser, struct tsdl_type *type)
{
    SXT_AUTO_ARRAY(struct tsdl_member) labels = {0};
    SXT_AUTO_ARRAY(struct sxt_range) ranges = {0};
    sxt_i128 next = 0;
    SXT_TRY(sxt_tsdl_expect(parser, '{'));
    while (parser->token.kind == TOKEN_WORD || parser->token.kind == TOKEN_STRING) {
        struct tsdl_member label = {.name = parser->token.name, .at = parser->token.at};
        struct sxt_range range = {0};
        sxt_tsdl_next(parser);
        SXT_TRY(sxt_tsdl_count(parser->syntax, label.at));
        SXT_TRY(read_range(parser, type, label.at, &next, &range));
        SXT_TRY(SXT_PUSH(&labels, label));
        SXT_TRY(SXT_PUSH(&ranges, range));
        if (!sxt_tsdl_accept(parser, ','))
            break;
    }
    SXT_TRY(sxt_tsdl_expect(parser, '}'));
    return group_labels(parser->syntax, labels.items, ranges.items, labels.count, type);
}
