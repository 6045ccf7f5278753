// Declarators, typedef and typealias, and the lexical scopes that their names live in.
#include "base/names.h"
#include "ctf/tsdl/parser.h"

enum { MAX_ALIAS_WORDS = 24, MOST_SUGGESTED_FROM = 1000 };

size_t sxt_tsdl_open_scope(struct tsdl_parser *parser)
{
    parser->scope++;
    return parser->shadowed.count;
}

void sxt_tsdl_close_scope(struct tsdl_parser *parser, size_t mark)
{
    parser->scope--;
    while (parser->shadowed.count > mark) {
        const struct tsdl_shadowed *outer = &parser->shadowed.items[--parser->shadowed.count];
        struct tsdl_name *name = &parser->syntax->names.items[outer->name];
        name->type = outer->type;
        name->scope = outer->scope;
    }
}

struct sxt_error *sxt_tsdl_bind(struct tsdl_parser *parser, uint32_t name, uint32_t at,
                                const struct tsdl_type *type)
{
    struct tsdl_name *known = &parser->syntax->names.items[name];
    if (known->type && known->scope == parser->scope)
        return sxt_tsdl_same_type(parser->syntax, known->type, type)
                   ? NULL
                   : sxt_tsdl_fail(parser->syntax, at, "the type %s is declared twice, and not alike",
                                   sxt_tsdl_quote(parser->syntax, name));
    SXT_TRY(sxt_tsdl_count(parser->syntax, at));
    SXT_TRY(SXT_PUSH(&parser->shadowed, (struct tsdl_shadowed){known->type, name, known->scope}));
    known->type = type;
    known->scope = parser->scope;
    return NULL;
}

static struct sxt_error *unknown_type(struct tsdl_parser *parser, const struct tsdl_specifier *specifier)
{
    struct tsdl_syntax *syntax = parser->syntax;
    if (parser->token.kind == TOKEN_END || parser->token.kind == TOKEN_BAD)
        return sxt_tsdl_expected(parser, "the rest of a declaration");
    struct sxt_suggestions suggestions = {.typed = sxt_tsdl_text(syntax, specifier->name)};
    for (size_t i = 0; i < parser->shadowed.count && i < MOST_SUGGESTED_FROM; i++)
        sxt_suggestions_offer(&suggestions, sxt_tsdl_text(syntax, parser->shadowed.items[i].name));
    return sxt_error_suggest(sxt_tsdl_fail(syntax, specifier->at, "the type %s is not declared",
                                           sxt_tsdl_quote(syntax, specifier->name)),
                             &suggestions, "");
}

struct sxt_error *sxt_tsdl_look_up(struct tsdl_parser *parser, const struct tsdl_specifier *specifier,
                                   const struct tsdl_type **ret)
{
    const struct tsdl_name *names = parser->syntax->names.items;
    *ret = specifier->type ? specifier->type : names[specifier->name].type;
    if (!*ret)
        *ret = names[specifier->plain_name].type;
    return *ret ? NULL : unknown_type(parser, specifier);
}

// A pointer has no layout of its own: "void *" is just a name, which an alias must have declared.
static struct sxt_error *read_stars(struct tsdl_parser *parser, struct tsdl_specifier *specifier)
{
    uint32_t words[MAX_ALIAS_WORDS] = {specifier->name}, count = 1;
    if (!specifier->name)
        return sxt_tsdl_fail(parser->syntax, parser->token.at, "only a named type can have a pointer");
    while (count < MAX_ALIAS_WORDS && sxt_tsdl_accept(parser, '*')) {
        words[count++] = WORD_STAR;
        while (sxt_tsdl_at_word(parser, WORD_CONST))
            sxt_tsdl_next(parser);
    }
    specifier->type = NULL;
    SXT_TRY(sxt_tsdl_count(parser->syntax, specifier->at));
    // Every declarator of a list repeats this work, so it must not grow with the name.
    if (parser->syntax->interner.strings.items[specifier->name].length > UINT8_MAX)
        return sxt_tsdl_place(parser->syntax, specifier->at,
                              sxt_metadata_limit(UINT8_MAX, "bytes in the name of a pointer's type"));
    SXT_TRY(sxt_tsdl_join(parser->syntax, words, count, ' ', &specifier->name));
    words[0] = specifier->plain_name;
    return words[0] ? sxt_tsdl_join(parser->syntax, words, count, ' ', &specifier->plain_name) : NULL;
}

// Wraps *type in the dimensions that come next, the first outermost. `open` counts unclosed parentheses.
static struct sxt_error *read_dimensions(struct tsdl_parser *parser, size_t open, unsigned depth,
                                         const struct tsdl_type **type)
{
    while (open && sxt_tsdl_accept(parser, ')'))
        open--;
    if (parser->token.kind != '[')
        return open ? sxt_tsdl_expected(parser, "`)`") : NULL;

    struct tsdl_type array = {.kind = SXT_FIELD_ARRAY, .alignment = 1, .at = parser->token.at};
    SXT_TRY(sxt_tsdl_place(parser->syntax, array.at, sxt_check_depth(depth)));
    sxt_tsdl_next(parser);
    if (parser->token.kind == TOKEN_NUMBER) {
        array.length = parser->token.number;
        sxt_tsdl_next(parser);
    } else if (parser->token.kind == TOKEN_WORD) {
        SXT_TRY(sxt_tsdl_path(parser, &array.reference));
    } else {
        return sxt_tsdl_expected(parser, "a length, or the name of a field");
    }
    SXT_TRY(sxt_tsdl_expect(parser, ']'));
    SXT_TRY(read_dimensions(parser, open, depth + 1, type));
    array.element = *type;
    return sxt_tsdl_new_type(parser, &array, type);
}

static struct sxt_error *read_declarator(struct tsdl_parser *parser, struct tsdl_specifier specifier,
                                         bool named, struct tsdl_member *ret)
{
    size_t open = 0;
    while (sxt_tsdl_accept(parser, '('))
        open++;
    if (parser->token.kind == '*')
        SXT_TRY(read_stars(parser, &specifier));
    while (sxt_tsdl_accept(parser, '('))
        open++;
    *ret = (struct tsdl_member){.at = parser->token.at, .name = parser->token.name};
    SXT_TRY(sxt_tsdl_look_up(parser, &specifier, &ret->type));
    if (named && !sxt_tsdl_accept(parser, TOKEN_WORD))
        return sxt_tsdl_expected(parser, "a name");
    if (parser->token.kind == ':')
        return sxt_error_hint(
            sxt_tsdl_place(parser->syntax, parser->token.at,
                           sxt_fail(SXT_E_UNSUPPORTED, "C's bit-field syntax is not supported")),
            "declare the member as `integer { size = BITS; align = 1; }`");
    return read_dimensions(parser, open, 1, &ret->type);
}

struct sxt_error *sxt_tsdl_type(struct tsdl_parser *parser, const struct tsdl_type **ret)
{
    struct tsdl_specifier specifier;
    struct tsdl_member declared;
    SXT_TRY(sxt_tsdl_specifier(parser, false, &specifier));
    SXT_TRY(read_declarator(parser, specifier, false, &declared));
    *ret = declared.type;
    return NULL;
}

// The new name in a typealias: any words, then any stars.
static SXT_NOINLINE struct sxt_error *read_alias_name(struct tsdl_parser *parser, struct tsdl_specifier *ret)
{
    uint32_t words[MAX_ALIAS_WORDS], count = 0;
    *ret = (struct tsdl_specifier){.at = parser->token.at};
    for (; parser->token.kind == TOKEN_WORD && count < MAX_ALIAS_WORDS; sxt_tsdl_next(parser))
        words[count++] = parser->token.name;
    if (!count)
        return sxt_tsdl_expected(parser, "the name of the alias");
    SXT_TRY(sxt_tsdl_join(parser->syntax, words, count, ' ', &ret->name));
    return parser->token.kind == '*' ? read_stars(parser, ret) : NULL;
}

static struct sxt_error *read_typealias(struct tsdl_parser *parser)
{
    const struct tsdl_type *type;
    SXT_TRY(sxt_tsdl_type(parser, &type));
    if (!sxt_tsdl_accept(parser, TOKEN_TYPE_ASSIGN))
        return sxt_tsdl_expected(parser, "`:=`");
    struct tsdl_specifier alias;
    SXT_TRY(read_alias_name(parser, &alias));
    SXT_TRY(sxt_tsdl_expect(parser, ';'));
    return sxt_tsdl_bind(parser, alias.name, alias.at, type);
}

static struct sxt_error *read_declarators(struct tsdl_parser *parser, const struct tsdl_specifier *specifier,
                                          bool is_typedef)
{
    do {
        struct tsdl_member member;
        SXT_TRY(read_declarator(parser, *specifier, true, &member));
        if (is_typedef) {
            SXT_TRY(sxt_tsdl_bind(parser, member.name, member.at, member.type));
        } else {
            SXT_TRY(sxt_tsdl_count(parser->syntax, member.at));
            SXT_TRY(SXT_PUSH(&parser->members, member));
        }
    } while (sxt_tsdl_accept(parser, ','));
    return NULL;
}

static bool at_tagged_type(const struct tsdl_parser *parser)
{
    return sxt_tsdl_at_word(parser, WORD_STRUCT) || sxt_tsdl_at_word(parser, WORD_VARIANT) ||
           sxt_tsdl_at_word(parser, WORD_ENUM);
}

bool sxt_tsdl_at_declaration(const struct tsdl_parser *parser)
{
    return at_tagged_type(parser) || sxt_tsdl_at_word(parser, WORD_TYPEDEF) ||
           sxt_tsdl_at_word(parser, WORD_TYPEALIAS);
}

struct sxt_error *sxt_tsdl_declaration(struct tsdl_parser *parser, bool members)
{
    if (sxt_tsdl_at_word(parser, WORD_TYPEALIAS)) {
        sxt_tsdl_next(parser);
        return read_typealias(parser);
    }
    bool is_typedef = sxt_tsdl_at_word(parser, WORD_TYPEDEF);
    if (is_typedef)
        sxt_tsdl_next(parser);
    struct tsdl_specifier specifier;
    bool tagged = at_tagged_type(parser);
    SXT_TRY(sxt_tsdl_specifier(parser, true, &specifier));
    if (sxt_tsdl_at_word(parser, WORD_TYPEDEF)) { // As in C, it may follow the type.
        is_typedef = true;
        sxt_tsdl_next(parser);
    }
    // A member without a name would be skipped in silence, and all that follows it misread.
    bool only_declares_tag = tagged && specifier.name && parser->token.kind == ';';
    if (is_typedef || (members && !only_declares_tag))
        SXT_TRY(read_declarators(parser, &specifier, is_typedef));
    return sxt_tsdl_expect(parser, ';');
}
