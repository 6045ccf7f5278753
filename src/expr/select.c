// Chooses event classes by name.
#include "base/escape.h"
#include "base/names.h"
#include "base/odd_character.h"
#include "expr/expr.h"
#include "import/alias.h"

static const char *without_provider(const char *name)
{
    const char *colon = strrchr(name, ':');
    return colon ? colon + 1 : name;
}

static bool matches(const char *pattern, const char *name)
{
    return strcmp(pattern, name) == 0 || sxt_wildcard_match(sxt_str(pattern), sxt_str(name));
}

static bool select_matching(const struct sxt_set *set, const char *pattern, bool short_names, bool *classes)
{
    bool any = false;
    for (size_t i = 0; i < set->class_count; i++) {
        const char *name = set->classes[i]->name;
        if (!classes[i - set->classes[i]->original_gap] && set->classes[i]->original_gap)
            continue;
        if (matches(pattern, short_names ? without_provider(name) : name) ||
            strcmp(pattern, sxt_class_alias(set->classes[i])) == 0)
            any = classes[i] = true;
    }
    return any;
}

// Without its provider, a name must not reach into two.
static bool is_ambiguous(const struct sxt_set *set, const char *pattern)
{
    struct sxt_str first = {0};
    for (size_t i = 0; i < set->class_count; i++) {
        const char *name = set->classes[i]->name, *rest = without_provider(name);
        if (set->classes[i]->original_gap || !matches(pattern, rest))
            continue;
        struct sxt_str provider = {name, (size_t)(rest - name)};
        if (first.data && !sxt_str_equal(first, provider))
            return true;
        first = provider;
    }
    return false;
}

bool sxt_try_select_classes(const struct sxt_set *set, const char *pattern, bool *classes)
{
    return select_matching(set, pattern, false, classes) ||
           (!is_ambiguous(set, pattern) && select_matching(set, pattern, true, classes));
}

struct sxt_error *sxt_select_classes(const struct sxt_set *set, const char *pattern, bool *classes)
{
    if (sxt_try_select_classes(set, pattern, classes))
        return NULL;

    bool ambiguous = is_ambiguous(set, pattern);
    struct sxt_suggestions nearest = {.typed = pattern};
    for (size_t i = 0; i < set->class_count; i++) {
        if (!set->classes[i]->original_gap)
            sxt_suggestions_offer(&nearest, set->classes[i]->name);
    }
    SXT_AUTO(sxt_text) struct sxt_text typed = {0};
    sxt_printable(&typed, sxt_str(pattern));
    struct sxt_error *err = sxt_fail(
        SXT_E_NOT_FOUND, "%s %s", ambiguous ? "several providers have an event named" : "no event is named",
        sxt_text_string(&typed));
    err = nearest.count ? sxt_error_suggest(err, &nearest, "")
                        : sxt_error_hint(err, "`sextant info` lists the events");
    return sxt_blame_paste(err, sxt_str(pattern));
}
