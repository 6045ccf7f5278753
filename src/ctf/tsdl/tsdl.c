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
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    struct tsdl_syntax syntax = {.path = path, .text = text, .builder = builder};
    SXT_AUTO(parser) struct tsdl_parser parser = {.syntax = &syntax};
    SXT_TRY(sxt_tsdl_syntax_init(&syntax));
    sxt_tsdl_seek(&parser, text.length >= 3 && memcmp(text.data, byte_order_mark, 3) == 0 ? 3 : 0);
    SXT_TRY(sxt_tsdl_top_level(&parser));
    SXT_TRY(sxt_tsdl_lower(&syntax));
    if (parser.unknown_count)
        warn_of_unknown_attributes(&parser, monitor);
    return NULL;
}
