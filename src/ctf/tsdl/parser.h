// parser.h: the first pass, a recursive descent with one token of look-ahead.
#pragma once

#include "ctf/tsdl/syntax.h"

// Punctuation of one character is its own kind.
enum tsdl_token_kind {
    TOKEN_END = 256,
    TOKEN_BAD, // The lexer failed. Nothing accepts this, and sxt_tsdl_expected gives the reason.
    TOKEN_WORD,
    TOKEN_STRING,
    TOKEN_NUMBER,
    TOKEN_TYPE_ASSIGN, // :=
    TOKEN_ELLIPSIS,
};

struct tsdl_token {
    int kind;
    uint32_t at, end;
    uint32_t name; // Of a word or string.
    uint64_t number;
};

// A name's meaning outside the scope that declares it anew.
struct tsdl_shadowed {
    const struct tsdl_type *type;
    uint32_t name, scope;
};

struct tsdl_parser {
    struct tsdl_syntax *syntax;
    struct tsdl_token token;
    struct sxt_error *failure; // Why the token is bad.

    unsigned depth; // Of types inside types.
    uint32_t scope;
    SXT_ARRAY(struct tsdl_shadowed) shadowed;
    SXT_ARRAY(struct tsdl_member) members; // Of all the structures and variants that are open.
    struct sxt_interner integer_texts; // The bodies of the integers read so far; `integers` has their types.
    SXT_ARRAY(const struct tsdl_type *) integers;

    size_t unknown_count; // Of attributes that were ignored.
    uint32_t unknown_name, unknown_at;
};

// lexer.c

// Reads the first token at or after `offset`.
void sxt_tsdl_seek(struct tsdl_parser *parser, uint32_t offset);
// "expected WHAT, found ...".
SXT_ERROR_MAKER struct sxt_error *sxt_tsdl_expected(struct tsdl_parser *parser, const char *what);

static inline void sxt_tsdl_next(struct tsdl_parser *parser)
{
    sxt_tsdl_seek(parser, parser->token.end);
}

static inline bool sxt_tsdl_at_word(const struct tsdl_parser *parser, enum tsdl_word word)
{
    return parser->token.kind == TOKEN_WORD && parser->token.name == word;
}

static inline bool sxt_tsdl_accept(struct tsdl_parser *parser, int kind)
{
    if (parser->token.kind != kind)
        return false;
    sxt_tsdl_next(parser);
    return true;
}

SXT_MUST_USE static inline struct sxt_error *sxt_tsdl_expect(struct tsdl_parser *parser, char punctuation)
{
    if (sxt_tsdl_accept(parser, punctuation))
        return NULL;
    return sxt_tsdl_expected(parser, (const char[]){'`', punctuation, '`', '\0'});
}

// attributes.c

// `key = value;` or `key := type;`.
struct tsdl_attribute {
    uint32_t key, at, value_at;
    enum { VALUE_NUMBER, VALUE_TEXT, VALUE_TYPE } kind;
    sxt_i128 number;
    uint32_t text;  // Quoted or bare.
    uint32_t clock; // NAME, if the text is clock.NAME.value.
    const struct tsdl_type *type;
};

typedef struct sxt_error *tsdl_attribute_fn(struct tsdl_parser *parser,
                                            const struct tsdl_attribute *attribute, void *target);

// One of the words that an attribute may have as its value. A list ends with a NULL word.
struct tsdl_choice {
    const char *word;
    unsigned value;
};

// Reads `{ ... }` as a scope, and calls `apply` for each attribute. `end`, if not NULL, gets the offset after
// it.
SXT_MUST_USE struct sxt_error *sxt_tsdl_attributes(struct tsdl_parser *parser, tsdl_attribute_fn *apply,
                                                   void *target, uint32_t *end);
// Notes an attribute for the warning, and gives NULL.
struct sxt_error *sxt_tsdl_ignore(struct tsdl_parser *parser, const struct tsdl_attribute *attribute);
// "KEY must be WHAT".
SXT_ERROR_MAKER struct sxt_error *sxt_tsdl_must_be(struct tsdl_parser *parser,
                                                   const struct tsdl_attribute *attribute, const char *what);
SXT_MUST_USE struct sxt_error *sxt_tsdl_as_unsigned(struct tsdl_parser *parser,
                                                    const struct tsdl_attribute *attribute, uint64_t *ret);
SXT_MUST_USE struct sxt_error *sxt_tsdl_as_text(struct tsdl_parser *parser,
                                                const struct tsdl_attribute *attribute, uint32_t *ret);
SXT_MUST_USE struct sxt_error *sxt_tsdl_as_bool(struct tsdl_parser *parser,
                                                const struct tsdl_attribute *attribute, bool *ret);
SXT_MUST_USE struct sxt_error *sxt_tsdl_as_order(struct tsdl_parser *parser,
                                                 const struct tsdl_attribute *attribute, uint8_t *ret);
// Words match in either case; a number matches its digits. `what` sums up the choices.
SXT_MUST_USE struct sxt_error *sxt_tsdl_as_choice(struct tsdl_parser *parser,
                                                  const struct tsdl_attribute *attribute,
                                                  const struct tsdl_choice *choices, const char *what,
                                                  uint8_t *ret);
// A number with any signs before it, from -2^63 to 2^64 - 1.
SXT_MUST_USE struct sxt_error *sxt_tsdl_number(struct tsdl_parser *parser, sxt_i128 *ret);
SXT_MUST_USE struct sxt_error *sxt_tsdl_path(struct tsdl_parser *parser, struct tsdl_path *ret);

// scalars.c: each starts at its keyword, but for the labels, which start at their brace.

SXT_MUST_USE struct sxt_error *sxt_tsdl_integer(struct tsdl_parser *parser, const struct tsdl_type **ret);
SXT_MUST_USE struct sxt_error *sxt_tsdl_float(struct tsdl_parser *parser, const struct tsdl_type **ret);
SXT_MUST_USE struct sxt_error *sxt_tsdl_string(struct tsdl_parser *parser, const struct tsdl_type **ret);
// Turns the integer `type` into an enumeration.
SXT_MUST_USE struct sxt_error *sxt_tsdl_labels(struct tsdl_parser *parser, struct tsdl_type *type);

// types.c

// The start of a declaration: a type, or a name that the declarator may yet add stars to.
struct tsdl_specifier {
    const struct tsdl_type *type;
    uint32_t name, plain_name; // With and without any `const`.
    uint32_t at;
};

// A lasting copy of `type`.
SXT_MUST_USE struct sxt_error *sxt_tsdl_new_type(struct tsdl_parser *parser, const struct tsdl_type *type,
                                                 const struct tsdl_type **ret);
// `named` says that a declarator with a name comes next, so the last of several words is not part of the
// type.
SXT_MUST_USE struct sxt_error *sxt_tsdl_specifier(struct tsdl_parser *parser, bool named,
                                                  struct tsdl_specifier *ret);

// declarations.c

// Gives what sxt_tsdl_close_scope needs.
size_t sxt_tsdl_open_scope(struct tsdl_parser *parser);
void sxt_tsdl_close_scope(struct tsdl_parser *parser, size_t mark);
SXT_MUST_USE struct sxt_error *sxt_tsdl_bind(struct tsdl_parser *parser, uint32_t name, uint32_t at,
                                             const struct tsdl_type *type);
SXT_MUST_USE struct sxt_error *sxt_tsdl_look_up(struct tsdl_parser *parser,
                                                const struct tsdl_specifier *specifier,
                                                const struct tsdl_type **ret);
// A type with no declared name, as after `:=`.
SXT_MUST_USE struct sxt_error *sxt_tsdl_type(struct tsdl_parser *parser, const struct tsdl_type **ret);
// Whether the token starts a typedef, a typealias, or a structure, variant or enumeration.
bool sxt_tsdl_at_declaration(const struct tsdl_parser *parser);
// One of those, with its semicolon; or, if `members` is set, also members, which go to parser->members.
SXT_MUST_USE struct sxt_error *sxt_tsdl_declaration(struct tsdl_parser *parser, bool members);

// blocks.c

SXT_MUST_USE struct sxt_error *sxt_tsdl_top_level(struct tsdl_parser *parser);
