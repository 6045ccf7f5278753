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
             "and clear PATH; each may end with `if EXPR`. For spans and messages, see docs/models.md");
}

static const struct {
    const char *word, *form;
} declarations[] = {
    [SXT_VERB_BEGIN] = {"begin", "write begin PATH, and then any of named, label, every and thread EXPR,\n"
                                 "with EXPR,... and anywhere"},
    [SXT_VERB_END] = {"end", "write end PATH, and then any of thread EXPR and anywhere"},
    [SXT_VERB_SPAN] = {"span", "write span PATH since EXPR, and then any of named, label and thread EXPR,\n"
                               "and with EXPR,..."},
    [SXT_VERB_SEND] = {"send", "write send PATH, and then any of named, label and thread EXPR"},
    [SXT_VERB_PASS] = {"pass", "write pass [latest|all] PATH [or PATH] [or new] to PATH, and then any of\n"
                               "named, label and thread EXPR"},
    [SXT_VERB_RECEIVE] = {"receive",
                          "write receive [latest|all] PATH [or PATH], and then any of named, label\n"
                          "and thread EXPR"},
    [SXT_VERB_NOTE] = {"note", "write note EXPR"},
};

static struct sxt_error *fail_declaration(const struct statement_reader *reader, enum sxt_verb verb,
                                          const char *problem)
{
    struct sxt_error *err = sxt_fail(SXT_E_USAGE, "bad statement: %s", problem);
    return sxt_expr_advise(sxt_expr_show_place(err, reader->text, reader->at, reader->at),
                           declarations[verb].form);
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

static bool starts_line(const struct statement_reader *reader)
{
    size_t at = reader->at;
    while (at && strchr(" \t", reader->text[at - 1]))
        at--;
    return at && reader->text[at - 1] == '\n';
}

// Unlike a keyword, it must stay on the line, since the next statement may start with the same word.
static bool take_clause(struct statement_reader *reader, const char *word)
{
    reader->at += strspn(reader->text + reader->at, BLANKS);
    return !starts_line(reader) && take_keyword(reader, word);
}

static struct sxt_error *parse_place(struct statement_reader *reader, bool may_have_time,
                                     const struct sxt_syntax **ret)
{
    reader->at += strspn(reader->text + reader->at, BLANKS);
    SXT_TRY(sxt_expr_parse_attribute(&reader->source->arena, &reader->source->definitions, reader->text,
                                     &reader->at, &ret[0]));
    return may_have_time && take_clause(reader, "at") ? parse_value(reader, &ret[1]) : NULL;
}

static struct sxt_error *parse_sources(struct statement_reader *reader, enum sxt_verb verb,
                                       struct sxt_declaration *declaration)
{
    for (size_t i = 0; !i || take_clause(reader, "or"); i++) {
        if (i && verb == SXT_VERB_PASS && (declaration->may_be_new = take_clause(reader, "new")))
            return NULL;
        if (i == SXT_COUNT(declaration->takings))
            return fail_declaration(reader, verb, "a step takes from at most two places");
        declaration->takings[i] = take_clause(reader, "latest") ? SXT_TAKE_LATEST
                                  : take_clause(reader, "all")  ? SXT_TAKE_COPY
                                                                : SXT_TAKE_OLDEST;
        SXT_TRY(parse_place(reader, true, &declaration->parts[i ? SXT_PART_OR : SXT_PART_FROM]));
    }
    return NULL;
}

static struct sxt_error *parse_fields(struct statement_reader *reader, enum sxt_verb verb,
                                      struct sxt_declaration *declaration)
{
    do {
        if (declaration->field_count == SXT_MAX_SPAN_FIELDS)
            return fail_declaration(reader, verb, "a span has at most 8 fields");
        size_t field = declaration->field_count++,
               begin = reader->at + strspn(reader->text + reader->at, BLANKS);
        SXT_TRY(parse_value(reader, &declaration->parts[SXT_PART_FIELDS + field]));
        size_t end = reader->at;
        while (strchr(BLANKS, reader->text[end - 1]))
            end--;
        begin += reader->text[begin] == '$';
        declaration->field_names[field] =
            SXT_TRY_ALLOC(sxt_arena_copy(&reader->source->arena, reader->text + begin, end - begin));
    } while (take(reader, ","));
    return NULL;
}

// Gives whether there was one.
static struct sxt_error *parse_clause(struct statement_reader *reader, enum sxt_verb verb,
                                      struct sxt_declaration *declaration, bool *ret)
{
    bool starts_span = verb == SXT_VERB_BEGIN || verb == SXT_VERB_SPAN;
    const char *const words[] = {
        [SXT_PART_NAME] = verb != SXT_VERB_END ? "named" : NULL,
        [SXT_PART_LABEL] = verb != SXT_VERB_END ? "label" : NULL,
        [SXT_PART_PERIOD] = verb == SXT_VERB_BEGIN ? "every" : NULL,
        [SXT_PART_SINCE] = verb == SXT_VERB_SPAN ? "since" : NULL,
        [SXT_PART_THREAD] = "thread",
    };
    *ret = true;
    for (size_t part = 0; part < SXT_COUNT(words); part++) {
        if (words[part] && !declaration->parts[part] && take_clause(reader, words[part]))
            return parse_value(reader, &declaration->parts[part]);
    }
    if (starts_span && !declaration->field_count && take_clause(reader, "with"))
        return parse_fields(reader, verb, declaration);
    struct statement_reader ahead = *reader;
    *ret = verb <= SXT_VERB_END && !declaration->any_thread && !starts_line(reader) &&
           take(&ahead, "anywhere") && strchr(BLANKS ";", ahead.text[ahead.at]);
    declaration->any_thread |= *ret;
    reader->at = *ret ? ahead.at : reader->at;
    return NULL;
}

static struct sxt_error *parse_declaration(struct statement_reader *reader, struct sxt_statement *statement)
{
    enum sxt_verb verb = statement->verb;
    struct sxt_declaration *declaration = SXT_TRY_NEW(&reader->source->arena, struct sxt_declaration);
    statement->declaration = declaration;
    if (verb == SXT_VERB_NOTE)
        return parse_value(reader, &declaration->parts[SXT_PART_NAME]);
    declaration->may_be_new = verb == SXT_VERB_SEND;
    SXT_TRY(verb >= SXT_VERB_PASS ? parse_sources(reader, verb, declaration) : NULL);
    if (verb == SXT_VERB_PASS && !take_clause(reader, "to"))
        return fail_declaration(reader, verb, "expected `to` and a place");
    if (verb != SXT_VERB_RECEIVE)
        SXT_TRY(parse_place(reader, verb >= SXT_VERB_SEND, &declaration->parts[SXT_PART_TO]));
    for (bool more = true; more;)
        SXT_TRY(parse_clause(reader, verb, declaration, &more));
    return verb == SXT_VERB_SPAN && !declaration->parts[SXT_PART_SINCE]
               ? fail_declaration(reader, verb, "expected `since` and the time when the span began")
               : NULL;
}

static struct sxt_error *parse_action(struct statement_reader *reader, struct sxt_statement *statement)
{
    for (statement->verb = SXT_VERB_BEGIN; statement->verb <= SXT_VERB_NOTE; statement->verb++) {
        if (take_keyword(reader, declarations[statement->verb].word))
            return parse_declaration(reader, statement);
    }
    statement->survives_loss = take_keyword(reader, "keep");
    SXT_TRY(parse_change(reader, statement));
    return take_keyword(reader, "since") ? parse_value(reader, &statement->time) : NULL;
}

static struct sxt_error *create(struct statement_reader *reader, struct sxt_statement statement,
                                struct sxt_statement **ret)
{
    statement.origin = reader->origin;
    *ret = sxt_arena_copy(&reader->source->arena, &statement, sizeof(statement));
    return *ret ? NULL : sxt_no_memory();
}

static struct sxt_error *parse_statement(struct statement_reader *reader, struct sxt_statement **ret)
{
    SXT_TRY(create(reader, (struct sxt_statement){0}, ret));
    SXT_TRY(parse_action(reader, *ret));
    if (take_keyword(reader, "if")) {
        SXT_TRY(create(reader, (struct sxt_statement){.verb = SXT_VERB_IF, .then = *ret}, ret));
        SXT_TRY(parse_value(reader, &(*ret)->value));
    }
    if (take(reader, ";") || !reader->text[reader->at] || starts_line(reader))
        return NULL;
    if ((*ret)->verb == SXT_VERB_IF)
        return sxt_expr_unexpected(reader->text, reader->at);
    const char *problem = "expected `if` or the end of the statement";
    return (*ret)->declaration ? fail_declaration(reader, (*ret)->verb, problem) : fail(reader, problem);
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
