#include "base/names.h"

#include <ctype.h>
#include <limits.h>

#include "base/escape.h"

bool sxt_wildcard_match(struct sxt_str pattern, struct sxt_str text)
{
    // Only the latest star needs to be tried again, so no recursion is needed.
    size_t p = 0, t = 0, after_star = 0, star_text = 0;
    while (t < text.length) {
        if (p < pattern.length && pattern.data[p] == '*') {
            after_star = ++p;
            star_text = t;
            continue;
        }
        size_t literal = p + (p + 1 < pattern.length && pattern.data[p] == '\\');
        if (p < pattern.length && pattern.data[literal] == text.data[t]) {
            p = literal + 1;
            t++;
        } else if (after_star) {
            p = after_star;
            t = ++star_text;
        } else {
            return false;
        }
    }
    while (p < pattern.length && pattern.data[p] == '*')
        p++;
    return p == pattern.length;
}

enum { LONGEST_COMPARED = 127 };

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

// Insertions, deletions, replacements and swaps of neighbours, ignoring case.
static unsigned edit_distance(struct sxt_str a, struct sxt_str b)
{
    unsigned rows[3][LONGEST_COMPARED + 1] = {0};
    for (unsigned j = 0; j <= b.length; j++)
        rows[0][j] = j;
    for (unsigned i = 1; i <= a.length; i++) {
        unsigned *row = rows[i % 3];
        const unsigned *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (unsigned j = 1; j <= b.length; j++) {
            unsigned best = SXT_MIN(above[j], row[j - 1]) + 1;
            best = SXT_MIN(best, above[j - 1] + !same_letter(a.data[i - 1], b.data[j - 1]));
            if (i > 1 && j > 1 && same_letter(a.data[i - 1], b.data[j - 2]) &&
                same_letter(a.data[i - 2], b.data[j - 1]))
                best = SXT_MIN(best, two_above[j - 2] + 1);
            row[j] = best;
        }
    }
    return rows[a.length % 3][b.length];
}

// UINT_MAX when the name is too far to be worth a mention.
static unsigned distance_to(struct sxt_str typed, struct sxt_str name)
{
    if (typed.length > LONGEST_COMPARED || name.length > LONGEST_COMPARED)
        return UINT_MAX;
    unsigned distance = edit_distance(typed, name);
    // People leave out the provider, so "actor_send" is near "message:actor_send".
    const char *colon = memrchr(name.data, ':', name.length);
    if (colon) {
        unsigned without_provider = edit_distance(typed, sxt_str(colon + 1));
        distance = SXT_MIN(distance, without_provider);
    }
    if (distance <= SXT_MAX(typed.length / 3, (size_t)1) && distance < typed.length)
        return distance;
    if (typed.length >= 3 && strcasestr(name.data, typed.data))
        return (unsigned)(typed.length / 3 + name.length);
    return UINT_MAX;
}

void sxt_suggestions_offer(struct sxt_suggestions *suggestions, const char *name)
{
    unsigned distance = distance_to(sxt_str(suggestions->typed), sxt_str(name));
    if (distance == UINT_MAX)
        return;
    size_t at = 0;
    for (; at < suggestions->count && suggestions->nearest[at].distance <= distance; at++) {
        if (strcmp(suggestions->nearest[at].name, name) == 0)
            return;
    }
    if (at == SXT_SUGGESTIONS)
        return;
    suggestions->count += suggestions->count < SXT_SUGGESTIONS;
    for (size_t i = suggestions->count - 1; i > at; i--)
        suggestions->nearest[i] = suggestions->nearest[i - 1];
    suggestions->nearest[at].name = name;
    suggestions->nearest[at].distance = distance;
}

struct sxt_error *sxt_error_suggest(struct sxt_error *err, const struct sxt_suggestions *suggestions,
                                    const char *prefix)
{
    if (!suggestions->count)
        return err;
    SXT_AUTO(sxt_text) struct sxt_text list = {0};
    for (size_t i = 0; i < suggestions->count; i++) {
        if (i)
            sxt_text_add(&list, i + 1 < suggestions->count ? ", " : " or ");
        sxt_text_add(&list, prefix);
        sxt_printable(&list, sxt_str(suggestions->nearest[i].name));
    }
    return sxt_error_hint(err, "did you mean %s?", sxt_text_string(&list));
}
