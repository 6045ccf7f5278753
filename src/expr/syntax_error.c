// Errors that point into an expression.
#include "base/escape.h"
#include "base/odd_character.h"
#include "expr/lexer.h"

// How much of a long expression is shown on each side of the place.
enum { SURROUNDING_BYTES = 60 };

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

// Appends the bytes, and gives the columns that they take.
static size_t show(struct sxt_text *line, const char *text, size_t begin, size_t end)
{
    size_t columns = 0, at = line->length;
    sxt_printable(line, (struct sxt_str){text + begin, end - begin});
    for (; at < line->length; at++)
        columns += !continues_character(line->data[at]);
    return columns;
}

// The error's own place comes first. Elsewhere, text in quotes may hold anything.
static struct sxt_str suspect_part(const char *text, size_t begin, size_t end)
{
    struct sxt_str all = sxt_str(text);
    size_t at = sxt_find_pasted(all, begin);
    if (at > end || at == all.length) {
        bool quoted = false;
        for (at = 0; at < all.length; at++) {
            if (!quoted && *sxt_odd_character((struct sxt_str){text + at, all.length - at}).remedy)
                break;
            quoted ^= text[at] == '"';
            at += quoted && text[at] == '\\' && text[at + 1];
        }
    }
    return (struct sxt_str){text + at, all.length - at};
}

struct sxt_error *sxt_expr_show_place(struct sxt_error *err, const char *text, size_t begin, size_t end)
{
    err = sxt_blame_paste(err, suspect_part(text, begin, end));
    end = SXT_MIN(end, begin + SURROUNDING_BYTES);
    size_t first = begin > SURROUNDING_BYTES ? begin - SURROUNDING_BYTES : 0;
    size_t last = end + strnlen(text + end, SURROUNDING_BYTES);

    SXT_AUTO(sxt_text) struct sxt_text lines = {0};
    sxt_text_add(&lines, first ? "  ..." : "  ");
    size_t indent = lines.length;
    indent += show(&lines, text, first, begin);
    size_t width = show(&lines, text, begin, end);
    show(&lines, text, end, last);
    sxt_text_add(&lines, text[last] ? "...\n" : "\n");
    sxt_text_repeat(&lines, ' ', indent);
    sxt_text_char(&lines, '^');
    sxt_text_repeat(&lines, '~', width ? width - 1 : 0);
    err = sxt_error_at_line(err, NULL, 0, begin + 1); // For a caller who knows where the text came from.
    return sxt_error_hint(err, "%s%s%s", sxt_text_string(&lines), err->hint ? "\n" : "",
                          err->hint ? err->hint : "");
}

struct sxt_error *sxt_expr_advise(struct sxt_error *err, const char *advice)
{
    return err->hint ? sxt_error_hint(err, "%s\n%s", err->hint, advice) : sxt_error_hint(err, "%s", advice);
}

struct sxt_error *sxt_expr_syntax_error(const char *text, size_t begin, size_t end, const char *problem,
                                        const char *advice)
{
    struct sxt_error *err = sxt_fail(SXT_E_USAGE, "bad expression: %s", problem);
    err = sxt_expr_show_place(err, text, begin, end);
    return advice ? sxt_expr_advise(err, advice) : err;
}
