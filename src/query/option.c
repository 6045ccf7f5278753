#include "query/option.h"

#include <errno.h>

#include "base/names.h"
#include "expr/expr.h"

static struct sxt_error *parse_flag(struct sxt_setting setting, bool *ret)
{
    const char *text = setting.value;
    *ret = text ? strcmp(text, "true") == 0 : !setting.form || setting.number;
    if (text && !*ret && strcmp(text, "false") != 0)
        return sxt_fail(SXT_E_USAGE, "'%s' is neither true nor false", text);
    return NULL;
}

// `ret` points at an int64_t if `is_signed`, else at a uint64_t.
static struct sxt_error *parse_integer(const char *text, bool is_signed, void *ret)
{
    const char *digits = text + (*text == '+' || (is_signed && *text == '-'));
    if (!*digits || digits[strspn(digits, "0123456789")])
        return sxt_fail(SXT_E_USAGE, "'%s' is not a whole number%s", text, is_signed ? "" : " of 0 or more");
    errno = 0;
    *(uint64_t *)ret = is_signed ? (uint64_t)strtoll(text, NULL, 10) : strtoull(text, NULL, 10);
    return errno ? sxt_fail(SXT_E_USAGE, "%s does not fit in 64 bits", text) : NULL;
}

static struct sxt_error *parse_choice(const char *choices, const char *text, struct sxt_arena *arena,
                                      int *ret)
{
    char *rest = SXT_TRY_ALLOC(sxt_arena_string(arena, choices));
    struct sxt_suggestions near = {.typed = text};
    for (*ret = 1; rest; ++*ret) {
        const char *word = strsep(&rest, "|");
        if (strcmp(word, text) == 0)
            return NULL;
        sxt_suggestions_offer(&near, word);
    }
    return sxt_error_suggest(sxt_fail(SXT_E_USAGE, "'%s' is not one of %s", text, choices), &near, "");
}

// `join` is a format for the earlier value and the new one; NULL replaces the earlier one.
static struct sxt_error *keep_text(const char *text, const char *join, struct sxt_arena *arena,
                                   const char **ret)
{
    *ret = *ret && join ? sxt_arena_printf(arena, join, *ret, text) : sxt_arena_string(arena, text);
    return *ret ? NULL : sxt_no_memory();
}

static struct sxt_error *add_text(const char *text, struct sxt_arena *arena, struct sxt_texts *texts)
{
    const char **items = SXT_TRY_NEW_ARRAY(arena, const char *, texts->count + 1);
    for (size_t i = 0; i < texts->count; i++)
        items[i] = texts->items[i];
    texts->items = items;
    return keep_text(text, NULL, arena, &items[texts->count++]);
}

static struct sxt_error *store_limit(struct sxt_setting setting, struct sxt_arena *arena,
                                     const uint64_t **ret)
{
    uint64_t *limit = SXT_TRY_NEW(arena, uint64_t);
    *limit = (uint64_t)setting.number;
    *ret = limit;
    return setting.form ? NULL : parse_integer(setting.value, false, limit);
}

static struct sxt_error *store(const struct sxt_option *option, struct sxt_setting setting,
                               struct sxt_arena *arena, void *place)
{
    const char *text = setting.value;
    switch (option->type) {
    case SXT_OPTION_FLAG:
        return parse_flag(setting, place);
    case SXT_OPTION_COUNT:
    case SXT_OPTION_INTEGER:
        return parse_integer(text, option->type == SXT_OPTION_INTEGER, place);
    case SXT_OPTION_LIMIT:
        return store_limit(setting, arena, place);
    case SXT_OPTION_TEXT:
    case SXT_OPTION_PATH:
        return keep_text(text, NULL, arena, place);
    case SXT_OPTION_TEXTS:
    case SXT_OPTION_PATHS:
        return add_text(text, arena, place);
    case SXT_OPTION_LIST:
    case SXT_OPTION_PATH_LIST:
        return keep_text(text, "%s,%s", arena, place);
    case SXT_OPTION_CONDITION:
        SXT_TRY(sxt_expr_check(text));
        return keep_text(text, "(%s) && (%s)", arena, place);
    case SXT_OPTION_CHOICE:
        return parse_choice(option->value, text, arena, place);
    case SXT_OPTION_TIME:
        break;
    }
    return sxt_fail(SXT_E_USAGE, "a time needs a trace");
}

struct sxt_error *sxt_option_store(const struct sxt_option *option, struct sxt_setting setting,
                                   struct sxt_arena *arena, void *args)
{
    return sxt_option_blame(option->name, store(option, setting, arena, (char *)args + option->offset));
}

bool sxt_option_names_a_file(const struct sxt_option *option)
{
    return option->type == SXT_OPTION_PATH || option->type == SXT_OPTION_PATH_LIST ||
           option->type == SXT_OPTION_PATHS;
}

bool sxt_option_is_a_count(const struct sxt_option *option)
{
    return option->type == SXT_OPTION_COUNT || option->type == SXT_OPTION_LIMIT;
}
