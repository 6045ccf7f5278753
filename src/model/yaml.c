// Reads a model from YAML.
#include <yaml.h>

#include "base/escape.h"
#include "base/names.h"
#include "base/odd_character.h"
#include "model/source.h"

enum { MAX_DEPTH = 16, MAX_ANCHORS_AND_ALIASES = 2000 };

struct yaml_reader {
    struct sxt_source *source;
    yaml_document_t document;
    const uint32_t *offsets; // The byte at which each of libyaml's characters starts; NULL for UTF-16.
};

static struct sxt_origin origin_of(yaml_mark_t mark)
{
    return (struct sxt_origin){.line = mark.line + 1, .column = mark.column + 1};
}

// One after some text, which stands between double quotes or has no space after its `#`.
static bool has_doubtful_comment(struct sxt_str line)
{
    bool quoted = false;
    for (size_t at = strspn(line.data, " \t"), start = at; at < line.length; at++) {
        if (line.data[at] == '#' && (at == start || line.data[at - 1] == ' '))
            return at > start && (quoted || !strchr(" #\r\n", line.data[at + 1]));
        quoted ^= line.data[at] == '"';
    }
    return false;
}

// Where YAML's structure is not the one that was meant, the cause is often on the same line or next to it.
static struct sxt_error *at_mark(const struct sxt_source *source, yaml_mark_t mark, struct sxt_error *err)
{
    struct sxt_str line = sxt_source_line(source, mark.line + 1);
    struct sxt_str before = mark.line ? sxt_source_line(source, mark.line) : line;
    struct sxt_str after = sxt_source_line(source, mark.line + 2);
    struct sxt_str all = {before.data, (size_t)(after.data + after.length - before.data)};
    struct sxt_origin origin = origin_of(mark);
    origin.cut = has_doubtful_comment(line) || has_doubtful_comment(before);
    return sxt_source_locate(source, origin, sxt_blame_paste(err, all));
}

static struct sxt_error *at_node(const struct yaml_reader *reader, const yaml_node_t *node,
                                 struct sxt_error *err)
{
    return at_mark(reader->source, node->start_mark, err);
}

static struct sxt_error *advise_quotes(struct sxt_error *err)
{
    return sxt_error_hint(
        err, "indent with spaces, and put single quotes around what starts with * or {, or has \": \" in it");
}

static struct sxt_error *parser_error(const struct sxt_source *source, const yaml_parser_t *parser)
{
    if (parser->error == YAML_MEMORY_ERROR || !parser->problem)
        return sxt_no_memory();
    struct sxt_error *err = sxt_fail(SXT_E_USAGE, "bad YAML: %s", parser->problem);
    if (parser->error == YAML_READER_ERROR)
        return sxt_error_hint(sxt_error_at_offset(err, source->file, parser->problem_offset),
                              "a model is text in UTF-8");
    return at_mark(source, parser->problem_mark, advise_quotes(err));
}

static struct sxt_error *start_parser(const struct sxt_source *source, yaml_parser_t *parser)
{
    if (!yaml_parser_initialize(parser))
        return sxt_no_memory();
    yaml_parser_set_input_string(parser, (const unsigned char *)source->text.data, source->text.length);
    return NULL;
}

static bool has_anchor(const yaml_event_t *event)
{
    return event->type == YAML_ALIAS_EVENT ||
           (event->type == YAML_SCALAR_EVENT && event->data.scalar.anchor) ||
           (event->type == YAML_SEQUENCE_START_EVENT && event->data.sequence_start.anchor) ||
           (event->type == YAML_MAPPING_START_EVENT && event->data.mapping_start.anchor);
}

// Loading takes time with the square of the depth and of the anchors, so these are counted first.
static struct sxt_error *check_limits(const struct sxt_source *source)
{
    __attribute__((cleanup(yaml_parser_delete))) yaml_parser_t parser = {0};
    SXT_TRY(start_parser(source, &parser));
    for (int depth = 0, anchors = 0;;) {
        __attribute__((cleanup(yaml_event_delete))) yaml_event_t event = {0};
        if (!yaml_parser_parse(&parser, &event))
            return parser_error(source, &parser);
        if (event.type == YAML_STREAM_END_EVENT)
            return NULL;
        depth += event.type == YAML_SEQUENCE_START_EVENT || event.type == YAML_MAPPING_START_EVENT;
        depth -= event.type == YAML_SEQUENCE_END_EVENT || event.type == YAML_MAPPING_END_EVENT;
        anchors += has_anchor(&event);
        if (depth > MAX_DEPTH || anchors > MAX_ANCHORS_AND_ALIASES)
            return sxt_source_locate(source, origin_of(event.start_mark),
                                     sxt_fail(SXT_E_LIMIT, depth > MAX_DEPTH
                                                               ? "nested too deeply"
                                                               : "too many anchors and aliases"));
    }
}

static const yaml_node_t *node_at(struct yaml_reader *reader, int index)
{
    return yaml_document_get_node(&reader->document, index);
}

static bool is_scalar(const yaml_node_t *node, const char *text)
{
    return node->type == YAML_SCALAR_NODE && strcmp((const char *)node->data.scalar.value, text) == 0;
}

static bool is_nothing(const yaml_node_t *node)
{
    return is_scalar(node, "") || is_scalar(node, "~") || is_scalar(node, "null");
}

// The comment that ends a scalar without quotes, from its `#`; or NULL.
static const char *comment_after(const struct yaml_reader *reader, const yaml_node_t *node)
{
    if (!reader->offsets || node->data.scalar.style != YAML_PLAIN_SCALAR_STYLE ||
        node->end_mark.index > reader->source->text.length)
        return NULL;
    const char *rest = reader->source->text.data + reader->offsets[node->end_mark.index];
    rest += strspn(rest, " \t");
    return *rest == '#' ? rest : NULL;
}

// A remark starts with a space or a word. This starts as a name or a number does, and so may not be one.
static bool looks_like_code(const char *comment)
{
    size_t word = strcspn(comment, " \t\r\n");
    const char *next = comment + word + strspn(comment + word, " \t");
    return word > 1 &&
           ((comment[1] >= '0' && comment[1] <= '9') || strcspn(comment, "/={\"") < word || *next == '=' ||
            (*next && next[1] == '=') || strncmp(comment, "#if ", 4) == 0 || strncmp(next, "if ", 3) == 0);
}

static struct sxt_error *read_scalar(struct yaml_reader *reader, const yaml_node_t *node,
                                     const char *expected, struct sxt_origin *ret)
{
    *ret = origin_of(node->start_mark);
    if (node->type != YAML_SCALAR_NODE)
        return at_node(reader, node, advise_quotes(sxt_fail(SXT_E_USAGE, "expected %s", expected)));
    size_t length = node->data.scalar.length;
    ret->cut = comment_after(reader, node);
    if (memchr(node->data.scalar.value, 0, length))
        return at_node(reader, node, sxt_fail(SXT_E_USAGE, "this text has a zero byte in it"));
    SXT_TRY(sxt_source_spend(reader->source, *ret, length / 256));
    ret->text = sxt_arena_copy(&reader->source->arena, node->data.scalar.value, length);
    return ret->text ? NULL : sxt_no_memory();
}

// Lists may nest, so that one can bring in another by its alias.
static struct sxt_error *read_statements(struct yaml_reader *reader, const yaml_node_t *node, unsigned depth,
                                         struct sxt_statement ***tail)
{
    SXT_TRY(sxt_source_spend(reader->source, origin_of(node->start_mark), 1));
    if (node->type != YAML_SEQUENCE_NODE) {
        struct sxt_origin origin;
        SXT_TRY(read_scalar(reader, node, "a statement or a list of them", &origin));
        if (!is_nothing(node))
            SXT_TRY(sxt_parse_statements(reader->source, origin, tail));
        if (!origin.cut || !looks_like_code(comment_after(reader, node)))
            return NULL;
        struct sxt_origin end = origin_of(node->end_mark);
        end.cut = true;
        return sxt_source_warn(
            reader->source,
            sxt_source_locate(reader->source, end,
                              sxt_fail(SXT_E_USAGE, "the statement ends here, before the #")));
    }
    if (depth == MAX_DEPTH)
        return at_node(reader, node,
                       sxt_fail(SXT_E_LIMIT, "this list holds itself, or is nested too deeply"));
    for (const yaml_node_item_t *item = node->data.sequence.items.start; item < node->data.sequence.items.top;
         item++)
        SXT_TRY(read_statements(reader, node_at(reader, *item), depth + 1, tail));
    return NULL;
}

static struct sxt_error *read_handler(struct yaml_reader *reader, const yaml_node_t *name,
                                      const yaml_node_t *body)
{
    struct sxt_handler handler = {.required = !body};
    SXT_TRY(read_scalar(reader, name, "the name of an event", &handler.origin));
    handler.pattern = handler.origin.text;
    struct sxt_statement **tail = &handler.statements;
    if (body)
        SXT_TRY(read_statements(reader, body, 0, &tail));
    return sxt_source_add_handler(reader->source, handler);
}

static struct sxt_error *read_requirements(struct yaml_reader *reader, const yaml_node_t *node)
{
    if (node->type != YAML_SEQUENCE_NODE)
        return read_handler(reader, node, NULL);
    for (const yaml_node_item_t *item = node->data.sequence.items.start; item < node->data.sequence.items.top;
         item++)
        SXT_TRY(read_handler(reader, node_at(reader, *item), NULL));
    return NULL;
}

static struct sxt_error *read_definition(struct yaml_reader *reader, const yaml_node_t *key,
                                         const yaml_node_t *value)
{
    SXT_AUTO_ARRAY(struct sxt_origin) choices = {0};
    struct sxt_origin name, choice;
    SXT_TRY(read_scalar(reader, key, "a name", &name));
    bool list = value->type == YAML_SEQUENCE_NODE;
    ptrdiff_t count = list ? value->data.sequence.items.top - value->data.sequence.items.start : 1;
    for (ptrdiff_t i = 0; i < count; i++) {
        SXT_TRY(read_scalar(reader, list ? node_at(reader, value->data.sequence.items.start[i]) : value,
                            "an expression or a list of them", &choice));
        SXT_TRY(SXT_PUSH(&choices, choice));
    }
    return sxt_parse_definition(reader->source, name, choices.items, choices.count);
}

// `form` shows what each line should look like.
static struct sxt_error *read_mapping(struct yaml_reader *reader, const yaml_node_t *node, const char *form,
                                      __typeof__(read_definition) *read_pair)
{
    if (node->type != YAML_MAPPING_NODE)
        return at_node(reader, node, sxt_fail(SXT_E_USAGE, "expected lines of the form `%s`", form));
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start; pair < node->data.mapping.pairs.top;
         pair++)
        SXT_TRY(read_pair(reader, node_at(reader, pair->key), node_at(reader, pair->value)));
    return NULL;
}

static struct sxt_error *read_key(struct yaml_reader *reader, const yaml_node_t *key,
                                  const yaml_node_t *value)
{
    static const char *const keys[] = {"name", "description", "requires", "define", "events"};
    if (is_scalar(key, "events"))
        return read_mapping(reader, value, "EVENT: STATEMENT", read_handler);
    if (is_scalar(key, "define"))
        return read_mapping(reader, value, "NAME: EXPR", read_definition);
    if (is_scalar(key, "requires"))
        return read_requirements(reader, value);
    struct sxt_origin typed;
    SXT_TRY(read_scalar(reader, key, "a key such as `events`", &typed));
    struct sxt_suggestions nearest = {.typed = typed.text};
    for (size_t i = 0; i < SXT_COUNT(keys); i++) {
        if (is_scalar(key, keys[i]))
            return read_scalar(reader, value, "text", &typed);
        sxt_suggestions_offer(&nearest, keys[i]);
    }
    SXT_AUTO(sxt_text) struct sxt_text shown = {0};
    sxt_printable(&shown, sxt_str(typed.text));
    struct sxt_error *err = sxt_fail(SXT_E_USAGE, "a model has no key %s", sxt_text_string(&shown));
    err = sxt_error_suggest(err, &nearest, "");
    return at_node(reader, key,
                   sxt_expr_advise(err, "events and their statements go below `events:`, indented"));
}

static struct sxt_error *not_a_model(const struct sxt_source *source, yaml_mark_t mark)
{
    struct sxt_error *err = sxt_fail(SXT_E_USAGE, "this is not a model: it has no `events`");
    return at_mark(source, mark,
                   sxt_error_hint(err, "a model is YAML (see docs/models.md) or Trace Compass XML"));
}

static struct sxt_error *read_root(struct yaml_reader *reader, const yaml_node_t *root)
{
    if (root->type != YAML_MAPPING_NODE)
        return is_nothing(root) ? NULL : not_a_model(reader->source, root->start_mark);
    // Definitions come first, wherever they stand.
    for (int pass = 0; pass < 2; pass++) {
        for (const yaml_node_pair_t *pair = root->data.mapping.pairs.start;
             pair < root->data.mapping.pairs.top; pair++) {
            if (is_scalar(node_at(reader, pair->key), "define") == !pass)
                SXT_TRY(read_key(reader, node_at(reader, pair->key), node_at(reader, pair->value)));
        }
    }
    return NULL;
}

// libyaml's marks count characters, from after the byte order mark.
static struct sxt_error *find_offsets(struct sxt_str text, uint32_t **ret)
{
    if (memchr(text.data, 0, text.length))
        return NULL;
    *ret = SXT_TRY_ALLOC(calloc(text.length + 1, sizeof(**ret)));
    size_t count = 0;
    for (size_t at = strncmp(text.data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0; at <= text.length; at++) {
        if ((text.data[at] & 0xc0) != 0x80)
            (*ret)[count++] = (uint32_t)at;
    }
    return NULL;
}

struct sxt_error *sxt_source_read_yaml(struct sxt_source *source)
{
    SXT_TRY(check_limits(source));
    __attribute__((cleanup(yaml_parser_delete))) yaml_parser_t parser = {0};
    SXT_TRY(start_parser(source, &parser));
    SXT_AUTO_FREE uint32_t *offsets = NULL;
    SXT_TRY(find_offsets(source->text, &offsets));
    for (bool more = true; more;) {
        struct yaml_reader reader = {.source = source, .offsets = offsets};
        if (!yaml_parser_load(&parser, &reader.document))
            return parser_error(source, &parser);
        const yaml_node_t *root = yaml_document_get_root_node(&reader.document);
        more = root != NULL;
        struct sxt_error *err = root ? read_root(&reader, root) : NULL;
        yaml_document_delete(&reader.document);
        SXT_TRY(err);
    }
    return source->handlers.count ? NULL : not_a_model(source, (yaml_mark_t){0});
}
