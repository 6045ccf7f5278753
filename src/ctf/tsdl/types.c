// Type specifiers: structures, variants, enumerations, and the names of types declared before.
#include "ctf/tsdl/parser.h"

enum { MAX_WORDS = 16 };

struct sxt_error *sxt_tsdl_new_type(struct tsdl_parser *parser, const struct tsdl_type *type,
                                    const struct tsdl_type **ret)
{
    SXT_TRY(sxt_tsdl_count(parser->syntax, type->at));
    struct tsdl_type *copy = SXT_TRY_NEW(&parser->syntax->arena, struct tsdl_type);
    *copy = *type;
    *ret = copy;
    return NULL;
}

// Users see a name without its leading underscore, unless a sibling is already seen by that name.
static uint32_t shown_name(const struct tsdl_syntax *syntax, const struct tsdl_members *list, uint32_t name)
{
    const struct tsdl_name *names = syntax->names.items;
    for (uint32_t shorter = names[name].bare; shorter; shorter = names[shorter].bare) {
        if (names[shorter].last_list != list->number)
            return names[name].bare;
    }
    return name;
}

static struct sxt_error *read_members(struct tsdl_parser *parser, struct tsdl_members *ret)
{
    struct tsdl_syntax *syntax = parser->syntax;
    size_t first = parser->members.count, mark = sxt_tsdl_open_scope(parser);
    SXT_TRY(sxt_tsdl_expect(parser, '{'));
    while (!sxt_tsdl_accept(parser, '}')) {
        if (!sxt_tsdl_accept(parser, ';'))
            SXT_TRY(sxt_tsdl_declaration(parser, true));
    }
    sxt_tsdl_close_scope(parser, mark);

    size_t count = parser->members.count - first;
    const struct tsdl_member *members = count ? parser->members.items + first : NULL;
    parser->members.count = first;
    SXT_TRY(sxt_tsdl_list(syntax, members, count, ret));
    for (size_t i = 0; i < count; i++) {
        if (syntax->names.items[members[i].name].position != i)
            return sxt_tsdl_fail(syntax, members[i].at, "two members are named %s",
                                 sxt_tsdl_quote(syntax, members[i].name));
        ret->items[i].shown = shown_name(syntax, ret, members[i].name);
    }
    return NULL;
}

// Passes `struct`, `variant` or `enum`, and the name after it if there is one.
static struct sxt_error *read_tag_name(struct tsdl_parser *parser, struct tsdl_specifier *specifier)
{
    uint32_t words[2] = {parser->token.name};
    sxt_tsdl_next(parser);
    if (parser->token.kind != TOKEN_WORD)
        return NULL;
    words[1] = parser->token.name;
    sxt_tsdl_next(parser);
    return sxt_tsdl_join(parser->syntax, words, 2, ' ', &specifier->name);
}

static struct sxt_error *define(struct tsdl_parser *parser, const struct tsdl_type *type,
                                struct tsdl_specifier *specifier)
{
    SXT_TRY(sxt_tsdl_new_type(parser, type, &specifier->type));
    return specifier->name ? sxt_tsdl_bind(parser, specifier->name, specifier->at, specifier->type) : NULL;
}

// A copy of the type that "struct x" or "variant x" names, for a use that adds to it.
static struct sxt_error *copy_named(struct tsdl_parser *parser, const struct tsdl_specifier *specifier,
                                    struct tsdl_type *type)
{
    const struct tsdl_type *named;
    SXT_TRY(sxt_tsdl_look_up(parser, specifier, &named));
    if (named->kind != type->kind)
        return sxt_tsdl_fail(parser->syntax, specifier->at, "%s is an alias of another kind of type",
                             sxt_tsdl_quote(parser->syntax, specifier->name));
    *type = *named;
    return NULL;
}

// Reads any `align(N)`, and leaves a member that is merely named `align`.
static struct sxt_error *read_alignment(struct tsdl_parser *parser, uint32_t *ret)
{
    uint32_t at = parser->token.at;
    if (!sxt_tsdl_at_word(parser, WORD_ALIGN))
        return NULL;
    sxt_tsdl_next(parser);
    if (!sxt_tsdl_accept(parser, '(')) {
        sxt_tsdl_seek(parser, at);
        return NULL;
    }
    if (parser->token.kind != TOKEN_NUMBER)
        return sxt_tsdl_expected(parser, "a number of bits");
    SXT_TRY(sxt_tsdl_place(parser->syntax, parser->token.at, sxt_check_alignment(parser->token.number)));
    *ret = (uint32_t)parser->token.number;
    sxt_tsdl_next(parser);
    return sxt_tsdl_expect(parser, ')');
}

static struct sxt_error *read_struct(struct tsdl_parser *parser, struct tsdl_specifier *specifier)
{
    struct tsdl_type type = {.kind = SXT_FIELD_STRUCT, .alignment = 1, .at = specifier->at};
    SXT_TRY(read_tag_name(parser, specifier));
    if (parser->token.kind == '{' || !specifier->name) {
        SXT_TRY(read_members(parser, &type.members));
        SXT_TRY(read_alignment(parser, &type.alignment));
        return define(parser, &type, specifier);
    }
    uint32_t alignment = 0;
    SXT_TRY(read_alignment(parser, &alignment));
    if (!alignment)
        return NULL;
    SXT_TRY(copy_named(parser, specifier, &type));
    type.alignment = SXT_MAX(type.alignment, alignment);
    return sxt_tsdl_new_type(parser, &type, &specifier->type);
}

static struct sxt_error *read_variant(struct tsdl_parser *parser, struct tsdl_specifier *specifier)
{
    struct tsdl_type type = {.kind = SXT_FIELD_VARIANT, .alignment = 1, .at = specifier->at};
    struct tsdl_path tag = {0};
    SXT_TRY(read_tag_name(parser, specifier));
    if (sxt_tsdl_accept(parser, '<')) {
        SXT_TRY(sxt_tsdl_path(parser, &tag));
        SXT_TRY(sxt_tsdl_expect(parser, '>'));
    }
    if (parser->token.kind == '{' || !specifier->name) {
        SXT_TRY(read_members(parser, &type.members));
        type.reference = tag;
        return define(parser, &type, specifier);
    }
    if (!tag.count)
        return NULL;
    SXT_TRY(copy_named(parser, specifier, &type));
    type.reference = tag;
    return sxt_tsdl_new_type(parser, &type, &specifier->type);
}

static struct sxt_error *read_enum(struct tsdl_parser *parser, struct tsdl_specifier *specifier)
{
    SXT_TRY(read_tag_name(parser, specifier));
    struct tsdl_specifier container = {.name = WORD_INT, .at = specifier->at};
    if (sxt_tsdl_accept(parser, ':'))
        SXT_TRY(sxt_tsdl_specifier(parser, false, &container));
    else if (parser->token.kind != '{' && specifier->name)
        return NULL;
    else if (!parser->syntax->names.items[WORD_INT].type)
        return sxt_error_hint(
            sxt_tsdl_fail(parser->syntax, container.at, "this enumeration has no container"),
            "write `enum : TYPE { ... }`, or declare the type `int`, which is the default");

    const struct tsdl_type *integer;
    SXT_TRY(sxt_tsdl_look_up(parser, &container, &integer));
    if (integer->kind != SXT_FIELD_UNSIGNED && integer->kind != SXT_FIELD_SIGNED)
        return sxt_tsdl_fail(parser->syntax, container.at,
                             "an enumeration's container must be an integer of at most 64 bits");
    struct tsdl_type type = *integer;
    type.at = specifier->at;
    SXT_TRY(sxt_tsdl_labels(parser, &type));
    return define(parser, &type, specifier);
}

// A name such as `uint8_t` or `const unsigned long`.
static SXT_NOINLINE struct sxt_error *read_words(struct tsdl_parser *parser, bool named,
                                                 struct tsdl_specifier *specifier)
{
    uint32_t words[MAX_WORDS], count = 0, last_at = 0;
    for (; parser->token.kind == TOKEN_WORD && count < MAX_WORDS; sxt_tsdl_next(parser)) {
        if (parser->token.name == WORD_TYPEDEF)
            break;
        words[count++] = parser->token.name;
        last_at = parser->token.at;
    }
    if (!count || parser->token.kind == TOKEN_BAD)
        return sxt_tsdl_expected(parser, "a type");
    int next = parser->token.kind;
    if (named && count > 1 && next != '*' && next != '(' && next != TOKEN_WORD) {
        count--;
        sxt_tsdl_seek(parser, last_at);
    }
    SXT_TRY(sxt_tsdl_join(parser->syntax, words, count, ' ', &specifier->name));

    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (words[i] != WORD_CONST)
            words[kept++] = words[i];
    }
    return kept < count ? sxt_tsdl_join(parser->syntax, words, kept, ' ', &specifier->plain_name) : NULL;
}

static void skip_const(struct tsdl_parser *parser)
{
    while (sxt_tsdl_at_word(parser, WORD_CONST))
        sxt_tsdl_next(parser);
}

static struct sxt_error *read_specifier(struct tsdl_parser *parser, bool named, struct tsdl_specifier *ret)
{
    skip_const(parser);
    switch (parser->token.kind == TOKEN_WORD ? parser->token.name : WORD_EMPTY) {
    case WORD_INTEGER:
        return sxt_tsdl_integer(parser, &ret->type);
    case WORD_FLOATING_POINT:
        return sxt_tsdl_float(parser, &ret->type);
    case WORD_STRING:
        return sxt_tsdl_string(parser, &ret->type);
    case WORD_STRUCT:
        return read_struct(parser, ret);
    case WORD_VARIANT:
        return read_variant(parser, ret);
    case WORD_ENUM:
        return read_enum(parser, ret);
    default:
        if (parser->token.at != ret->at) // `const` may be part of an alias's name.
            sxt_tsdl_seek(parser, ret->at);
        return read_words(parser, named, ret);
    }
}

struct sxt_error *sxt_tsdl_specifier(struct tsdl_parser *parser, bool named, struct tsdl_specifier *ret)
{
    *ret = (struct tsdl_specifier){.at = parser->token.at};
    SXT_TRY(sxt_tsdl_place(parser->syntax, ret->at, sxt_check_depth(++parser->depth)));
    SXT_TRY(read_specifier(parser, named, ret));
    parser->depth--;
    skip_const(parser);
    return NULL;
}
