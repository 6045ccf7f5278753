#include "ctf/tsdl/tsdl.h"

#include "ctf/tsdl/lower.h"
#include "ctf/tsdl/parser.h"

static void parser_cleanup(struct tsdl_parser *parser)
{
    sxt_tsdl_syntax_deinit(parser->syntax);
    sxt_error_destroy(parser->failure);
    sxt_interner_deinit(&parser->integer_texts);
    free(parser->integers.items);
    free(parser->shadowed.items);
    free(parser->members.items);
}

static void warn_of_unknown_attributes(struct tsdl_parser *parser, struct sxt_monitor *monitor)
{
    struct tsdl_syntax *syntax = parser->syntax;
    sxt_say_error(monitor, SXT_WARNING,
                  sxt_tsdl_fail(syntax, parser->unknown_at, "ignoring the unknown attribute %s%s",
                                sxt_tsdl_quote(syntax, parser->unknown_name),
                                parser->unknown_count > 1 ? ", and others after it" : ""));
}

struct sxt_error *sxt_tsdl_parse(const char *path, struct sxt_str text, struct sxt_monitor *monitor,
                                 struct sxt_builder *builder)
{
    struct tsdl_syntax syntax = {.path = path, .text = text, .builder = builder};
    SXT_AUTO(parser) struct tsdl_parser parser = {.syntax = &syntax};
    SXT_TRY(sxt_tsdl_syntax_init(&syntax));
    sxt_tsdl_seek(&parser, 0);
    SXT_TRY(sxt_tsdl_top_level(&parser));
    SXT_TRY(sxt_tsdl_lower(&syntax));
    if (parser.unknown_count)
        warn_of_unknown_attributes(&parser, monitor);
    if (syntax.streams.items->has_stream_id && !syntax.packets_name_stream)
        sxt_say_error(monitor, SXT_WARNING,
                      sxt_tsdl_fail(&syntax, syntax.streams.items->at,
                                    "this stream has an id, but the packet header has no `stream_id`; "
                                    "all packets are read as this stream's"));
    return NULL;
}

// The place just after `closer`, or the end of the text.
static size_t skip_past(struct sxt_str text, size_t at, const char *closer, bool has_escapes)
{
    size_t length = strlen(closer);
    while (at + length <= text.length && memcmp(text.data + at, closer, length) != 0)
        at += has_escapes && text.data[at] == '\\' ? 2 : 1;
    return SXT_MIN(at + length, text.length);
}

size_t sxt_tsdl_whole_length(struct sxt_str text)
{
    size_t whole = 0;
    for (size_t at = 0, depth = 0; at < text.length;) {
        char c = text.data[at++];
        if (c == '"' || c == '\'')
            at = skip_past(text, at, c == '"' ? "\"" : "'", true);
        else if (c == '/' && at < text.length && (text.data[at] == '*' || text.data[at] == '/'))
            at = skip_past(text, at + 1, text.data[at] == '*' ? "*/" : "\n", false);
        else if (c == ';' && !depth)
            whole = at;
        depth += (size_t)(c == '{') - (c == '}' && depth);
    }
    return whole;
}
