#include "base/odd_character.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/escape.h"

static const struct {
    uint32_t first, last;
    const char *name, *plain; // What was meant; NULL for nothing.
} known[] = {
    {0x00a0, 0x00a0, "a no-break space", "a plain space"},
    {0x202f, 0x202f, "a narrow no-break space", "a plain space"},
    {0x2000, 0x200a, "a typographic space", "a plain space"},
    {0x205f, 0x205f, "a typographic space", "a plain space"},
    {0x3000, 0x3000, "a full-width space", "a plain space"},
    {0x0085, 0x0085, "a line separator", "a plain line break"},
    {0x2028, 0x2029, "a line separator", "a plain line break"},
    {0x200b, 0x200b, "a zero-width space", NULL},
    {0x200c, 0x200c, "a zero-width non-joiner", NULL},
    {0x200d, 0x200d, "a zero-width joiner", NULL},
    {0x2060, 0x2060, "a zero-width word joiner", NULL},
    {0x200e, 0x200f, "an invisible direction mark", NULL},
    {0x202a, 0x202e, "an invisible direction mark", NULL},
    {0x2066, 0x2069, "an invisible direction mark", NULL},
    {0x00ad, 0x00ad, "a soft hyphen", NULL},
    {0xfeff, 0xfeff, "a byte order mark", NULL},
    {0x2018, 0x201b, "a curly quote", "a straight one: '"},
    {0x201c, 0x201f, "a curly quote", "a straight one: \""},
    {0x00ab, 0x00ab, "an angle quote", "a straight one: \""},
    {0x00bb, 0x00bb, "an angle quote", "a straight one: \""},
    {0x00b4, 0x00b4, "an acute accent", "a straight quote: '"},
    {0x2032, 0x2032, "a prime", "a straight quote: '"},
    {0x2033, 0x2033, "a double prime", "a straight quote: \""},
    {0x2010, 0x2012, "a typographic hyphen", "-"},
    {0x2013, 0x2013, "an en dash", "-"},
    {0x2014, 0x2015, "an em dash", "-"},
    {0x2212, 0x2212, "a typographic minus sign", "-"},
    {0x2026, 0x2026, "an ellipsis", "three dots"},
    {0x00d7, 0x00d7, "a multiplication sign", "* or x"},
    {0x2260, 0x2260, "a not-equal sign", "!="},
    {0x2264, 0x2264, "a less-or-equal sign", "<="},
    {0x2265, 0x2265, "a greater-or-equal sign", ">="},
    {0x2192, 0x2192, "an arrow", "->"},
    {0x037e, 0x037e, "a Greek question mark", "a semicolon"},
    {0xff01, 0xff5e, "a full-width character", "the plain one"},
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
        snprintf(odd.name, sizeof(odd.name), "%s (U+%04" PRIX32 ")", known[i].name, code);
        snprintf(odd.remedy, sizeof(odd.remedy), "%s%s", known[i].plain ? "replace it with " : "delete it",
                 known[i].plain ? known[i].plain : "");
    }
    return odd;
}
