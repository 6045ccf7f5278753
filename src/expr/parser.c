// Precedence climbing, with one token of look-ahead.
#include <strings.h>

#include "base/escape.h"
#include "base/names.h"
#include "base/odd_character.h"
#include "expr/syntax.h"

const char *const sxt_builtin_names[SXT_BUILTIN_COUNT] = {"$name", "$time", "$host", "$cpu",
                                                          "$tid",  "$pid",  "$comm"};

// LTTng's order, in which the bit operators come before comparisons. Unary operators have none.
static const uint8_t precedence[SXT_OP_PLUS + 1] = {
    [SXT_OP_OR] = 1,          [SXT_OP_AND] = 2,        [SXT_OP_EQUAL] = 3,    [SXT_OP_UNEQUAL] = 3,
    [SXT_OP_LESS] = 4,        [SXT_OP_AT_MOST] = 4,    [SXT_OP_GREATER] = 4,  [SXT_OP_AT_LEAST] = 4,
    [SXT_OP_BIT_OR] = 5,      [SXT_OP_BIT_XOR] = 6,    [SXT_OP_BIT_AND] = 7,  [SXT_OP_SHIFT_LEFT] = 8,
    [SXT_OP_SHIFT_RIGHT] = 8, [SXT_OP_ADD] = 9,        [SXT_OP_SUBTRACT] = 9, [SXT_OP_MULTIPLY] = 10,
    [SXT_OP_DIVIDE] = 10,     [SXT_OP_REMAINDER] = 10,
};

struct expr_parser {
    struct sxt_arena *arena;
    const char *text;
    struct sxt_lexeme token;
    size_t consumed; // The end of the token before.
    unsigned nesting;
    struct sxt_definitions *definitions; // NULL outside a model.
};

static struct sxt_error *advance(struct expr_parser *parser)
{
    parser->consumed = parser->token.end;
    return sxt_expr_lex(parser->arena, parser->text, parser->consumed, &parser->token);
}

static struct sxt_str spelling(const struct expr_parser *parser)
{
    return (struct sxt_str){parser->text + parser->token.begin, parser->token.end - parser->token.begin};
}

static bool at_token(const struct expr_parser *parser, const char *expected)
{
    return sxt_str_equal(spelling(parser), sxt_str(expected));
}

// For the habits that people bring from other languages.
static const char *advice_for(struct sxt_str token)
{
    static const char quotes[] = "text goes in double quotes: --filter '$name == \"provider:event\"'";
    static const char *const advice[][2] = {
        {"=", "to compare, write == (or !=, <=, >=)"},
        {"~", "to match text, use == with a wildcard: name == \"abc*\""},
        {"and", "write && for and"},
        {"or", "write || for or"},
        {",", "only one expression goes here: join conditions with && or ||"},
        {"'", quotes},
        {":", quotes},
        {"*", quotes},
        {"/", quotes},
    };
    for (size_t i = 0; i < SXT_COUNT(advice); i++) {
        if (strlen(advice[i][0]) == token.length && strncasecmp(advice[i][0], token.data, token.length) == 0)
            return advice[i][1];
    }
    return NULL;
}

static struct sxt_error *fail(const struct expr_parser *parser, const char *problem)
{
    return sxt_expr_syntax_error(parser->text, parser->token.begin, parser->token.end, problem,
                                 advice_for(spelling(parser)));
}

static struct sxt_error *expect(struct expr_parser *parser, const char *token, const char *problem)
{
    return at_token(parser, token) ? advance(parser) : fail(parser, problem);
}

// The node ends with the last token that was consumed.
static struct sxt_error *add_node(struct expr_parser *parser, struct sxt_syntax node,
                                  const struct sxt_syntax **ret)
{
    if (node.height > SXT_MAX_EXPR_HEIGHT)
        return fail(parser, "too many operators in a row");
    node.end = parser->consumed;
    *ret = sxt_arena_copy(parser->arena, &node, sizeof(node));
    return *ret ? NULL : sxt_no_memory();
}

static struct sxt_error *parse_member(struct expr_parser *parser, struct sxt_path_step *ret)
{
    if (parser->token.kind != SXT_LEXEME_NAME)
        return fail(parser, "expected the name of a field");
    struct sxt_str name = spelling(parser);
    *ret = (struct sxt_path_step){.name = sxt_arena_copy(parser->arena, name.data, name.length)};
    return ret->name ? advance(parser) : sxt_no_memory();
}

static struct sxt_error *parse_index(struct expr_parser *parser, struct sxt_path_step *ret)
{
    if (!sxt_value_is_integer(&parser->token.value))
        return fail(parser, "expected an index, which is a whole number from 0");
    *ret = (struct sxt_path_step){.index = parser->token.value.u};
    SXT_TRY(advance(parser));
    return expect(parser, "]", "expected ]");
}

static struct sxt_error *parse_path(struct expr_parser *parser, struct sxt_field_path *path)
{
    struct sxt_path_step steps[SXT_MAX_DEPTH];
    SXT_TRY(parse_member(parser, steps));
    for (path->count = 1; at_token(parser, ".") || at_token(parser, "["); path->count++) {
        if (path->count == SXT_COUNT(steps))
            return fail(parser, "no field is nested this deeply");
        bool member = at_token(parser, ".");
        SXT_TRY(advance(parser));
        SXT_TRY((member ? parse_member : parse_index)(parser, &steps[path->count]));
    }
    path->steps = sxt_arena_copy(parser->arena, steps, path->count * sizeof(*steps));
    return path->steps ? NULL : sxt_no_memory();
}

// Where names must be identifiers, LTTng records `$app.provider:name` as `_app_provider_name`.
static struct sxt_error *parse_application_context(struct expr_parser *parser, struct sxt_field_path *path)
{
    struct sxt_str typed = spelling(parser);
    struct sxt_path_step *step = SXT_TRY_NEW(parser->arena, struct sxt_path_step);
    char *name = SXT_TRY_ALLOC(sxt_arena_copy(parser->arena, typed.data, typed.length));
    const char *alias = SXT_TRY_ALLOC(sxt_arena_copy(parser->arena, typed.data, typed.length));
    for (char *at = name; (at = strpbrk(at, "$.:"));)
        *at = '_';
    step->name = name;
    *path = (struct sxt_field_path){.steps = step, .count = 1, .context_only = true, .alias = alias};
    return advance(parser);
}

static struct sxt_error *unknown_builtin(struct expr_parser *parser)
{
    struct sxt_str typed = spelling(parser);
    struct sxt_suggestions nearest = {
        .typed = SXT_TRY_ALLOC(sxt_arena_copy(parser->arena, typed.data, typed.length))};
    for (size_t i = 0; i < SXT_BUILTIN_COUNT; i++)
        sxt_suggestions_offer(&nearest, sxt_builtin_names[i]);
    struct sxt_error *err =
        sxt_error_suggest(sxt_fail(SXT_E_USAGE, "bad expression: no such built-in"), &nearest, "");
    err = sxt_expr_show_place(err, parser->text, parser->token.begin, parser->token.end);
    return sxt_expr_advise(err, "there are $name, $time, $host, $cpu, $tid, $pid and $comm; "
                                "a context field is $ctx.NAME");
}

static struct sxt_error *parse_dollar_name(struct expr_parser *parser, struct sxt_syntax *node)
{
    for (enum sxt_builtin builtin = 0; builtin < SXT_BUILTIN_COUNT; builtin++) {
        if (at_token(parser, sxt_builtin_names[builtin])) {
            node->kind = SXT_SYNTAX_BUILTIN;
            node->builtin = builtin;
            return advance(parser);
        }
    }
    node->kind = SXT_SYNTAX_FIELD;
    if (strncmp(spelling(parser).data, "$app.", 5) == 0)
        return parse_application_context(parser, &node->path);
    if (!at_token(parser, "$ctx"))
        return unknown_builtin(parser);
    node->path = (struct sxt_field_path){.context_only = true};
    SXT_TRY(advance(parser));
    SXT_TRY(expect(parser, ".", "expected a dot and a name, as in $ctx.vpid"));
    return parse_path(parser, &node->path);
}

static struct sxt_error *parse_binary(struct expr_parser *parser, unsigned weakest,
                                      const struct sxt_syntax **ret);

// Paths are not made of tokens. Here and below, `consumed` is the place in one.
static struct sxt_error *fail_in_path(const struct expr_parser *parser, const char *problem,
                                      const char *advice)
{
    return sxt_expr_syntax_error(parser->text, parser->consumed, parser->consumed, problem, advice);
}

static struct sxt_error *parse_computed_part(struct expr_parser *parser, const struct sxt_syntax **ret)
{
    if (++parser->nesting > SXT_MAX_EXPR_NESTING)
        return fail_in_path(parser, "nested too deeply", NULL);
    parser->token.end = parser->consumed + 1;
    SXT_TRY(advance(parser));
    SXT_TRY(parse_binary(parser, 1, ret));
    if (!at_token(parser, "}"))
        return fail(parser, "expected an operator or }");
    parser->consumed = parser->token.end;
    parser->nesting--;
    return NULL;
}

static size_t name_length(const char *start)
{
    size_t length = strcspn(start, " \t\r\n/{}=;\"@$*\\");
    return length - (length && start[length] == '=' && strchr("+-", start[length - 1]));
}

// A name may be in any script, but pasting must not make one that only looks like another, or swallow a `-=`.
static size_t pasted_in_name(const char *start, size_t length)
{
    for (size_t at = 0; at < length; at++) {
        struct sxt_str rest = {start + at, length - at};
        uint32_t code = 0;
        size_t size = sxt_utf8_decode(rest, &code);
        bool dash_or_quote = size && ((code >= 0x2010 && code <= 0x201f) || code == 0x2212);
        if (sxt_odd_character(rest).blank || (dash_or_quote && (!at || size == rest.length)))
            return at;
    }
    return length;
}

static struct sxt_error *parse_part(struct expr_parser *parser, const struct sxt_syntax **ret)
{
    const char *start = parser->text + parser->consumed;
    if (*start == '{')
        return parse_computed_part(parser, ret);
    size_t length = name_length(start);
    if (!length)
        return fail_in_path(parser, "expected the name of an attribute",
                            "a path is names and {EXPR} with / between them, as in cpus/{$cpu}/thread");
    size_t odd = parser->consumed + pasted_in_name(start, length);
    if (odd < parser->consumed + length)
        return sxt_expr_syntax_error(parser->text, odd, odd, "this cannot be in a plain name",
                                     "if it is meant, write the name as {\"NAME\"}");
    struct sxt_syntax node = {.kind = SXT_SYNTAX_CONSTANT, .begin = parser->consumed};
    node.value = sxt_bytes(sxt_arena_copy(parser->arena, start, length), length);
    parser->consumed += length;
    return node.value.s.data ? add_node(parser, node, ret) : sxt_no_memory();
}

static struct sxt_error *parse_attribute(struct expr_parser *parser, struct sxt_syntax *node)
{
    const struct sxt_syntax *parts[SXT_MAX_ATTR_DEPTH];
    size_t count = 0;
    for (;; parser->consumed++) {
        if (count == SXT_COUNT(parts))
            return fail_in_path(parser, "the path has too many levels", NULL);
        SXT_TRY(parse_part(parser, &parts[count]));
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it takes a syntax error for success.
        node->height = SXT_MAX(node->height, parts[count]->height + 1);
        count++;
        if (parser->text[parser->consumed] != '/')
            break;
    }
    if (parser->text[parser->consumed] == '{' || name_length(parser->text + parser->consumed))
        return fail_in_path(parser, "expected /", "{EXPR} is a whole level: write cpu/{$cpu}, not cpu{$cpu}");
    node->kind = SXT_SYNTAX_ATTRIBUTE;
    node->attribute = (struct sxt_attr_syntax){sxt_arena_copy(parser->arena, parts, count * sizeof(*parts)),
                                               .count = count};
    return node->attribute.parts ? NULL : sxt_no_memory();
}

static struct sxt_error *parse_attribute_operand(struct expr_parser *parser, struct sxt_syntax *node)
{
    if (parser->text[parser->token.end] != '{')
        return fail(parser, "expected @{ and a path");
    parser->consumed = parser->token.end + 1;
    parser->consumed += strspn(parser->text + parser->consumed, " ");
    SXT_TRY(parse_attribute(parser, node));
    parser->token.end = parser->consumed;
    SXT_TRY(advance(parser));
    return expect(parser, "}", "expected / or }");
}

static const struct sxt_syntax *take_definition(struct expr_parser *parser)
{
    SXT_EACH_OF(definition, parser->definitions->list.items,
                parser->definitions ? parser->definitions->list.count : 0) {
        if (at_token(parser, definition->name)) {
            parser->definitions->used += definition->size;
            return definition->syntax;
        }
    }
    return NULL;
}

static struct sxt_error *parse_leaf(struct expr_parser *parser, const struct sxt_syntax **ret)
{
    struct sxt_syntax node = {.kind = SXT_SYNTAX_CONSTANT, .begin = parser->token.begin};
    const struct sxt_syntax *defined = parser->token.kind == SXT_LEXEME_NAME ? take_definition(parser) : NULL;
    if (defined) {
        node = *defined;
        node.begin = parser->token.begin;
        SXT_TRY(advance(parser));
    } else if (parser->token.kind == SXT_LEXEME_CONSTANT) {
        node.value = parser->token.value;
        node.pattern = parser->token.pattern;
        SXT_TRY(advance(parser));
    } else if (at_token(parser, "true") || at_token(parser, "false")) {
        node.value = sxt_bool(at_token(parser, "true"));
        SXT_TRY(advance(parser));
    } else if (parser->definitions && (at_token(parser, "unset") || at_token(parser, "unknown"))) {
        node.kind = at_token(parser, "unset") ? SXT_SYNTAX_ATTRIBUTE : SXT_SYNTAX_CONSTANT;
        SXT_TRY(advance(parser));
    } else if (at_token(parser, "@")) {
        SXT_TRY(parse_attribute_operand(parser, &node));
    } else if (parser->token.kind == SXT_LEXEME_NAME) {
        node.kind = SXT_SYNTAX_FIELD;
        node.path = (struct sxt_field_path){0};
        SXT_TRY(parse_path(parser, &node.path));
    } else if (parser->token.kind == SXT_LEXEME_DOLLAR_NAME) {
        SXT_TRY(parse_dollar_name(parser, &node));
    } else if (at_token(parser, ",")) {
        return sxt_expr_syntax_error(parser->text, node.begin, node.begin, "expected a value", NULL);
    } else {
        return fail(parser, "expected a value");
    }
    return add_node(parser, node, ret);
}

static struct sxt_error *parse_operand(struct expr_parser *parser, const struct sxt_syntax **ret);

static struct sxt_error *parse_parentheses(struct expr_parser *parser, const struct sxt_syntax **ret)
{
    SXT_TRY(advance(parser));
    SXT_TRY(parse_binary(parser, 1, ret));
    return expect(parser, ")", "expected an operator or )");
}

static struct sxt_error *parse_unary(struct expr_parser *parser, const struct sxt_syntax **ret)
{
    struct sxt_syntax node = {.kind = SXT_SYNTAX_UNARY, .begin = parser->token.begin, .op = parser->token.op};
    if (node.op < SXT_OP_NOT)
        node.op = node.op == SXT_OP_ADD ? SXT_OP_PLUS : SXT_OP_NEGATE;
    SXT_TRY(advance(parser));
    SXT_TRY(parse_operand(parser, &node.left));
    node.height = node.left->height + 1;
    return add_node(parser, node, ret);
}

// SXT_FUNCTIONS if there is no call here.
static enum sxt_expr_function function_at(const struct expr_parser *parser)
{
    static const char *const names[SXT_FUNCTIONS] = {"first", "text", "hex", "brief"};
    enum sxt_expr_function function =
        parser->definitions && parser->text[parser->token.end] == '(' ? 0 : SXT_FUNCTIONS;
    while (function < SXT_FUNCTIONS && !at_token(parser, names[function]))
        function++;
    return function;
}

static struct sxt_error *parse_call(struct expr_parser *parser, const struct sxt_syntax **ret)
{
    struct sxt_syntax node = {
        .kind = SXT_SYNTAX_CALL, .begin = parser->token.begin, .function = function_at(parser)};
    bool takes_several = node.function < SXT_FUNCTION_HEX;
    SXT_TRY(advance(parser));
    SXT_TRY(advance(parser));
    SXT_TRY(parse_binary(parser, 1, ret));
    do {
        node.left = *ret;
        if (takes_several) {
            SXT_TRY(expect(parser, ",", "expected a comma and another argument"));
            SXT_TRY(parse_binary(parser, 1, &node.right));
        }
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it takes a syntax error for success.
        node.height = SXT_MAX(node.left->height, node.right ? node.right->height : 0) + 1;
        SXT_TRY(add_node(parser, node, ret));
    } while (takes_several && at_token(parser, ","));
    return at_token(parser, ")") ? advance(parser)
                                 : sxt_expr_syntax_error(parser->text, parser->token.begin, parser->token.end,
                                                         "expected an operator or )", NULL);
}

static struct sxt_error *parse_operand(struct expr_parser *parser, const struct sxt_syntax **ret)
{
    bool unary =
        at_token(parser, "!") || at_token(parser, "~") || at_token(parser, "-") || at_token(parser, "+");
    bool call = function_at(parser) != SXT_FUNCTIONS;
    if (!unary && !call && !at_token(parser, "("))
        return parse_leaf(parser, ret);
    if (++parser->nesting > SXT_MAX_EXPR_NESTING)
        return fail(parser, "nested too deeply");
    SXT_TRY((call ? parse_call : unary ? parse_unary : parse_parentheses)(parser, ret));
    parser->nesting--;
    return NULL;
}

static struct sxt_error *parse_binary(struct expr_parser *parser, unsigned weakest,
                                      const struct sxt_syntax **ret)
{
    struct sxt_syntax node = {.kind = SXT_SYNTAX_BINARY, .begin = parser->token.begin};
    SXT_TRY(parse_operand(parser, ret));
    while (parser->token.kind == SXT_LEXEME_OPERATOR && precedence[parser->token.op] >= weakest) {
        node.op = parser->token.op;
        node.left = *ret;
        SXT_TRY(advance(parser));
        SXT_TRY(parse_binary(parser, precedence[node.op] + 1, &node.right));
        node.height = SXT_MAX(node.left->height, node.right->height) + 1;
        SXT_TRY(add_node(parser, node, ret));
    }
    return NULL;
}

struct sxt_error *sxt_expr_parse(struct sxt_arena *arena, struct sxt_definitions *definitions,
                                 const char *text, size_t *at, const struct sxt_syntax **ret)
{
    struct expr_parser parser = {.arena = arena, .text = text, .token.end = *at, .definitions = definitions};
    SXT_TRY(advance(&parser));
    SXT_TRY(parse_binary(&parser, 1, ret));
    *at = parser.token.begin;
    return NULL;
}

struct sxt_error *sxt_expr_parse_attribute(struct sxt_arena *arena, struct sxt_definitions *definitions,
                                           const char *text, size_t *at, const struct sxt_syntax **ret)
{
    struct expr_parser parser = {.arena = arena, .text = text, .consumed = *at, .definitions = definitions};
    struct sxt_syntax node = {.begin = *at};
    SXT_TRY(parse_attribute(&parser, &node));
    *at = parser.consumed;
    return add_node(&parser, node, ret);
}

struct sxt_error *sxt_expr_unexpected(const char *text, size_t at)
{
    SXT_AUTO(sxt_arena) struct sxt_arena arena = {0};
    struct expr_parser parser = {.arena = &arena, .text = text, .token.end = at};
    SXT_TRY(advance(&parser));
    return fail(&parser, at_token(&parser, ")") ? "this ) closes nothing" : "expected an operator");
}
