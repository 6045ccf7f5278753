#include "base/names.h"
#include "ctf/ctf2/parser.h"

struct sxt_error *sxt_ctf2_place(const struct ctf2_parser *parser, const struct sxt_json *at,
                                 struct sxt_error *err)
{
    return err && !err->line ? sxt_json_place(err, &parser->source, at->offset) : err;
}

struct sxt_error *(sxt_ctf2_fail)(const struct ctf2_parser *parser, const struct sxt_json *at,
                                  const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct sxt_error *err = sxt_vfail(SXT_E_CORRUPT, format, arguments);
    va_end(arguments);
    return sxt_json_place(err, &parser->source, at->offset);
}

struct sxt_error *sxt_ctf2_spend(struct ctf2_parser *parser, const struct sxt_json *at, uint64_t work)
{
    if (work > parser->work_left)
        return sxt_ctf2_place(
            parser, at, sxt_fail(SXT_E_LIMIT, "the metadata's aliases and locations expand past the limit"));
    parser->work_left -= work;
    return NULL;
}

struct sxt_error *sxt_ctf2_get(const struct ctf2_parser *parser, const struct sxt_json *object,
                               const char *key, enum sxt_json_kind kind, enum ctf2_need need,
                               const struct sxt_json **ret)
{
    static const char *const kinds[] = {
        [SXT_JSON_BOOL] = "true or false", [SXT_JSON_UNSIGNED] = "an integer from 0 to 2^64 - 1",
        [SXT_JSON_STRING] = "a string",    [SXT_JSON_ARRAY] = "an array",
        [SXT_JSON_OBJECT] = "an object",
    };
    const struct sxt_json *value = sxt_json_get(object, key);
    if (!value)
        return need == CTF2_REQUIRED
                   ? sxt_ctf2_fail(parser, object, "this object needs the property `%s`", key)
                   : NULL;
    if (value->kind != kind)
        return sxt_ctf2_fail(parser, value, "`%s` must be %s", key, kinds[kind]);
    *ret = value;
    return NULL;
}

struct sxt_error *sxt_ctf2_unsigned(const struct ctf2_parser *parser, const struct sxt_json *object,
                                    const char *key, enum ctf2_need need, uint64_t *ret)
{
    const struct sxt_json *value = NULL;
    SXT_TRY(sxt_ctf2_get(parser, object, key, SXT_JSON_UNSIGNED, need, &value));
    if (value)
        *ret = value->number;
    return NULL;
}

struct sxt_error *sxt_ctf2_string(struct ctf2_parser *parser, const struct sxt_json *object, const char *key,
                                  enum ctf2_need need, const char **ret)
{
    const struct sxt_json *value = NULL;
    SXT_TRY(sxt_ctf2_get(parser, object, key, SXT_JSON_STRING, need, &value));
    if (!value)
        return NULL;
    SXT_TRY(sxt_ctf2_spend(parser, value, strlen(value->string)));
    *ret = sxt_arena_string(&parser->builder->trace->arena, value->string);
    return *ret ? NULL : sxt_no_memory();
}

struct sxt_error *sxt_ctf2_word(const struct ctf2_parser *parser, const struct sxt_json *value,
                                const char *what, const char *const *words, int *ret)
{
    if (value->kind != SXT_JSON_STRING)
        return sxt_ctf2_fail(parser, value, "the %s must be a string", what);
    for (*ret = 0; words[*ret]; ++*ret) {
        if (strcmp(words[*ret], value->string) == 0)
            return NULL;
    }
    struct sxt_suggestions near = {.typed = value->string};
    for (; *words; words++)
        sxt_suggestions_offer(&near, *words);
    return sxt_error_suggest(sxt_ctf2_fail(parser, value, "CTF 2 has no %s `%.100s`", what, value->string),
                             &near, "");
}

static bool is_integer(const struct sxt_json *value)
{
    return value->kind == SXT_JSON_UNSIGNED || value->kind == SXT_JSON_NEGATIVE;
}

static sxt_i128 exact_value(const struct sxt_json *value)
{
    return value->kind == SXT_JSON_NEGATIVE ? (sxt_i128)(int64_t)value->number : (sxt_i128)value->number;
}

struct sxt_error *sxt_ctf2_ranges(struct ctf2_parser *parser, const struct sxt_json *set, bool is_signed,
                                  struct sxt_ranges *ret)
{
    if (set->kind != SXT_JSON_ARRAY)
        return sxt_ctf2_fail(parser, set, "a range set must be an array of [low, high] pairs");
    SXT_TRY(sxt_ctf2_spend(parser, set, sizeof(struct sxt_range) * set->count));
    struct sxt_range *ranges =
        SXT_TRY_NEW_ARRAY(&parser->builder->trace->arena, struct sxt_range, set->count);
    *ret = (struct sxt_ranges){ranges, 0};
    sxt_i128 least = is_signed ? INT64_MIN : 0, most = is_signed ? (sxt_i128)INT64_MAX : (sxt_i128)UINT64_MAX;
    for (const struct sxt_json *pair = set->first; pair; pair = pair->next) {
        if (pair->kind != SXT_JSON_ARRAY || pair->count != 2 || !is_integer(pair->first) ||
            !is_integer(pair->first->next))
            return sxt_ctf2_fail(parser, pair, "a range must be two integers of up to 64 bits: [low, high]");
        sxt_i128 low = exact_value(pair->first), high = exact_value(pair->first->next);
        if (low > high)
            return sxt_ctf2_fail(parser, pair, "this range ends before it starts");
        // What lies beyond the integer's own range can never match.
        if (high >= least && low <= most)
            ranges[ret->count++] =
                (struct sxt_range){(uint64_t)SXT_MAX(low, least), (uint64_t)SXT_MIN(high, most)};
    }
    return NULL;
}

struct sxt_error *sxt_ctf2_object(struct ctf2_parser *parser, const struct sxt_json *value, const char *what)
{
    if (value->kind != SXT_JSON_OBJECT)
        return sxt_ctf2_fail(parser, value, "%s must be a JSON object", what);
    SXT_TRY(sxt_ctf2_spend(parser, value, 8 * (uint64_t)value->count));
    const struct sxt_json *extensions = NULL;
    SXT_TRY(sxt_ctf2_get(parser, value, "extensions", SXT_JSON_OBJECT, CTF2_OPTIONAL, &extensions));
    for (const struct sxt_json *space = extensions ? extensions->first : NULL; space; space = space->next) {
        SXT_TRY(sxt_ctf2_spend(parser, space, 8));
        if (space->kind == SXT_JSON_OBJECT && space->first)
            return sxt_ctf2_place(
                parser, space->first,
                sxt_fail(
                    SXT_E_UNSUPPORTED,
                    "the trace uses the CTF 2 extension `%.100s` of `%.100s`, which Sextant does not know",
                    space->first->key, space->key));
    }
    return NULL;
}
