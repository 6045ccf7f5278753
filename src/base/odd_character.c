#include "base/odd_character.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/escape.h"

static const struct {
    uint32_t first, last;
    bool blank;
    const char *name, *plain; // What was meant; NULL for nothing.
} known[] = {
    {0x00a0, 0x00a0, true, "a no-break space", "a plain space"},
    {0x202f, 0x202f, true, "a narrow no-break space", "a plain space"},
    {0x2000, 0x200a, true, "a typographic space", "a plain space"},
    {0x205f, 0x205f, true, "a typographic space", "a plain space"},
    {0x3000, 0x3000, true, "a full-width space", "a plain space"},
    {0x0085, 0x0085, true, "a line separator", "a plain line break"},
    {0x2028, 0x2029, true, "a line separator", "a plain line break"},
    {0x200b, 0x200b, true, "a zero-width space", NULL},
    {0x200c, 0x200c, true, "a zero-width non-joiner", NULL},
    {0x200d, 0x200d, true, "a zero-width joiner", NULL},
    {0x2060, 0x2060, true, "a zero-width word joiner", NULL},
    {0x200e, 0x200f, true, "an invisible direction mark", NULL},
    {0x202a, 0x202e, true, "an invisible direction mark", NULL},
    {0x2066, 0x2069, true, "an invisible direction mark", NULL},
    {0x00ad, 0x00ad, true, "a soft hyphen", NULL},
    {0xfeff, 0xfeff, true, "a byte order mark", NULL},
    {0x2018, 0x201b, false, "a curly quote", "a straight one: '"},
    {0x201c, 0x201f, false, "a curly quote", "a straight one: \""},
    {0x00ab, 0x00ab, false, "an angle quote", "a straight one: \""},
    {0x00bb, 0x00bb, false, "an angle quote", "a straight one: \""},
    {0x00b4, 0x00b4, false, "an acute accent", "a straight quote: '"},
    {0x2032, 0x2032, false, "a prime", "a straight quote: '"},
    {0x2033, 0x2033, false, "a double prime", "a straight quote: \""},
    {0x2010, 0x2012, false, "a typographic hyphen", "-"},
    {0x2013, 0x2013, false, "an en dash", "-"},
    {0x2014, 0x2015, false, "an em dash", "-"},
    {0x2212, 0x2212, false, "a typographic minus sign", "-"},
    {0x2026, 0x2026, false, "an ellipsis", "three dots"},
    {0x00d7, 0x00d7, false, "a multiplication sign", "* or x"},
    {0x2260, 0x2260, false, "a not-equal sign", "!="},
    {0x2264, 0x2264, false, "a less-or-equal sign", "<="},
    {0x2265, 0x2265, false, "a greater-or-equal sign", ">="},
    {0x2192, 0x2192, false, "an arrow", "->"},
    {0x037e, 0x037e, false, "a Greek question mark", "a semicolon"},
    {0xff01, 0xff5e, false, "a full-width character", "the plain one"},
};

struct sxt_odd_character sxt_odd_character(struct sxt_str text)
{
    struct sxt_odd_character odd = {0};
    uint32_t code;
    if (!text.length || (uint8_t)*text.data < 0x80 || !(odd.length = sxt_utf8_decode(text, &code)))
        return odd;
    snprintf(odd.name, sizeof(odd.name), "the character U+%04" PRIX32, code);
    for (size_t i = 0; i < SXT_COUNT(known); i++) {
        if (code < known[i].first || code > known[i].last)
            continue;
        odd.blank = known[i].blank;
        snprintf(odd.name, sizeof(odd.name), "%s (U+%04" PRIX32 ")", known[i].name, code);
        snprintf(odd.remedy, sizeof(odd.remedy), "%s%s", known[i].plain ? "replace it with " : "delete it",
                 known[i].plain ? known[i].plain : "");
    }
    return odd;
}

size_t sxt_find_pasted(struct sxt_str text, size_t at)
{
    while (at < text.length && !*sxt_odd_character((struct sxt_str){text.data + at, text.length - at}).remedy)
        at++;
    return at;
}

struct sxt_error *sxt_blame_paste(struct sxt_error *err, struct sxt_str text)
{
    size_t at = sxt_find_pasted(text, 0);
    if (at == text.length)
        return err;
    struct sxt_odd_character odd = sxt_odd_character((struct sxt_str){text.data + at, text.length - at});
    return sxt_error_hint(err, "%s%sthis has %s: %s", err->hint ? err->hint : "", err->hint ? "\n" : "",
                          odd.name, odd.remedy);
}
