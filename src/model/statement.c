// The syntax of statements. Paths and expressions are the expression parser's.
#include "base/odd_character.h"
#include "model/source.h"

#define BLANKS " \t\r\n"

// A statement costs a piece, and one more for so many bytes.
enum { BYTES_PER_PIECE = 16 };

struct statement_reader {
    struct sxt_source *source;
    struct sxt_origin origin;
    const char *text;
    size_t at;
};

static struct sxt_error *fail(const struct statement_reader *reader, const char *problem)
{
    struct sxt_error *err = sxt_fail(SXT_E_USAGE, "bad statement: %s", problem);
    err = sxt_expr_show_place(err, reader->text, reader->at, reader->at);
    return sxt_expr_advise(
        err, "statements are PATH = EXPR, PATH += EXPR, PATH -= EXPR, push PATH EXPR, pop PATH\n"
             "and clear PATH; each may end with `if EXPR`");
}

static bool take(struct statement_reader *reader, const char *spelling)
{
    reader->at += strspn(reader->text + reader->at, BLANKS);
    size_t length = strlen(spelling);
    if (strncmp(reader->text + reader->at, spelling, length) != 0)
        return false;
    reader->at += length;
    return true;
}

// An attribute may be named like a keyword, which then has `/` or an assignment after it.
static bool take_keyword(struct statement_reader *reader, const char *keyword)
{
    struct statement_reader ahead = *reader;
    if (!take(&ahead, keyword) || !strchr(BLANKS "(", ahead.text[ahead.at]))
        return false;
    if (take(&ahead, "=") || take(&ahead, "+=") || take(&ahead, "-="))
        return false;
    *reader = ahead;
    return true;
}

static struct sxt_error *parse_target(struct statement_reader *reader, struct sxt_statement *statement)
{
    return sxt_expr_parse_attribute(&reader->source->arena, &reader->source->definitions, reader->text,
                                    &reader->at, &statement->target);
}

static struct sxt_error *parse_value(struct statement_reader *reader, const struct sxt_syntax **ret)
{
    return sxt_expr_parse(&reader->source->arena, &reader->source->definitions, reader->text, &reader->at,
                          ret);
}

static struct sxt_error *parse_change(struct statement_reader *reader, struct sxt_statement *statement)
{
    static const char *const spellings[] = {
        [SXT_VERB_SET] = "=",     [SXT_VERB_ADD] = "+=",  [SXT_VERB_SUBTRACT] = "-=",
        [SXT_VERB_PUSH] = "push", [SXT_VERB_POP] = "pop", [SXT_VERB_CLEAR] = "clear",
    };
    for (statement->verb = SXT_VERB_PUSH; statement->verb <= SXT_VERB_CLEAR; statement->verb++) {
        if (take_keyword(reader, spellings[statement->verb])) {
            SXT_TRY(parse_target(reader, statement));
            return statement->verb == SXT_VERB_PUSH ? parse_value(reader, &statement->value) : NULL;
        }
    }
    SXT_TRY(parse_target(reader, statement));
    for (statement->verb = SXT_VERB_SET; statement->verb <= SXT_VERB_SUBTRACT; statement->verb++) {
        if (take(reader, spellings[statement->verb]))
            return parse_value(reader, &statement->value);
    }
    return fail(reader, "expected =, += or -=");
}

static struct sxt_error *create(struct statement_reader *reader, struct sxt_statement statement,
                                struct sxt_statement **ret)
{
    statement.origin = reader->origin;
    *ret = sxt_arena_copy(&reader->source->arena, &statement, sizeof(statement));
    return *ret ? NULL : sxt_no_memory();
}

static bool starts_line(const struct statement_reader *reader)
{
    size_t at = reader->at;
    while (at && strchr(" \t", reader->text[at - 1]))
        at--;
    return at && reader->text[at - 1] == '\n';
}

static struct sxt_error *parse_statement(struct statement_reader *reader, struct sxt_statement **ret)
{
    SXT_TRY(create(reader, (struct sxt_statement){0}, ret));
    SXT_TRY(parse_change(reader, *ret));
    if (take_keyword(reader, "since"))
        SXT_TRY(parse_value(reader, &(*ret)->time));
    if (take_keyword(reader, "if")) {
        SXT_TRY(create(reader, (struct sxt_statement){.verb = SXT_VERB_IF, .then = *ret}, ret));
        SXT_TRY(parse_value(reader, &(*ret)->value));
    }
    if (take(reader, ";") || !reader->text[reader->at] || starts_line(reader))
        return NULL;
    if ((*ret)->verb == SXT_VERB_IF)
        return sxt_expr_unexpected(reader->text, reader->at);
    return fail(reader, "expected `if` or the end of the statement");
}

struct sxt_error *sxt_parse_statements(struct sxt_source *source, struct sxt_origin origin,
                                       struct sxt_statement ***tail)
{
    struct statement_reader reader = {source, origin, origin.text, 0};
    source->definitions.used = 0;
    SXT_TRY(sxt_source_spend(source, origin, 1 + strlen(origin.text) / BYTES_PER_PIECE));
    while (reader.text[reader.at += strspn(reader.text + reader.at, BLANKS ";")]) {
        struct sxt_error *err = parse_statement(&reader, *tail);
        if (err)
            return sxt_source_locate(source, origin, err);
        *tail = &(**tail)->next;
    }
    return sxt_source_spend(source, origin, source->definitions.used / BYTES_PER_PIECE);
}

static struct sxt_error *check_name(const struct sxt_source *source, const char *name)
{
    SXT_AUTO(sxt_arena) struct sxt_arena arena = {0};
    struct sxt_lexeme word;
    SXT_TRY(sxt_expr_lex(&arena, name, 0, &word));
    if (word.kind != SXT_LEXEME_NAME || word.begin || name[word.end])
        return sxt_blame_paste(sxt_fail(SXT_E_USAGE, "expected a name of letters, digits and _"),
                               sxt_str(name));
    if (SXT_ANY(i, source->definitions.list.count, strcmp(source->definitions.list.items[i].name, name) == 0))
        return sxt_fail(SXT_E_USAGE, "%s is defined twice", name);
    if (source->definitions.list.count == SXT_MAX_MODEL_DEFINITIONS)
        return sxt_fail(SXT_E_LIMIT, "a model may define %d names", SXT_MAX_MODEL_DEFINITIONS);
    return NULL;
}

// *tree comes in as the choices after this one, or NULL.
static struct sxt_error *parse_choice(struct sxt_source *source, struct sxt_origin origin,
                                      const struct sxt_syntax **tree)
{
    struct statement_reader reader = {source, origin, origin.text, 0};
    struct sxt_syntax node = {.kind = SXT_SYNTAX_DEFINED, .right = *tree};
    SXT_TRY(parse_value(&reader, &node.left));
    if (reader.text[reader.at])
        return sxt_expr_unexpected(reader.text, reader.at);
    source->definitions.used += reader.at;
    node.height = 1 + SXT_MAX(node.left->height, node.right ? node.right->height : 0);
    if (node.height > SXT_MAX_EXPR_NESTING)
        return sxt_fail(SXT_E_LIMIT, "this definition is nested too deeply");
    if (!node.right)
        SXT_TRY(SXT_PUSH(&source->fallbacks, (struct sxt_fallback){node.left, origin}));
    bool bare = !node.right && node.left->kind == SXT_SYNTAX_CONSTANT; // So that a wildcard stays one.
    *tree = bare ? node.left : sxt_arena_copy(&source->arena, &node, sizeof(node));
    return *tree ? NULL : sxt_no_memory();
}

struct sxt_error *sxt_parse_definition(struct sxt_source *source, struct sxt_origin name,
                                       const struct sxt_origin *choices, size_t count)
{
    struct sxt_error *err =
        count ? check_name(source, name.text) : sxt_fail(SXT_E_USAGE, "this list is empty");
    if (err)
        return sxt_source_locate(source, name, err);
    struct sxt_definition definition = {.name = name.text};
    source->definitions.used = 0;
    while (count--) {
        if ((err = parse_choice(source, choices[count], &definition.syntax)))
            return sxt_source_locate(source, choices[count], err);
    }
    definition.size = source->definitions.used;
    SXT_TRY(sxt_source_spend(source, name, definition.size / BYTES_PER_PIECE));
    return SXT_PUSH(&source->definitions.list, definition);
}
