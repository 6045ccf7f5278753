#include "analysis/request/options.h"

#include <errno.h>

#include "base/names.h"
#include "base/time_text.h"

#define COMMON(member) offsetof(struct sxt_common_args, member)

const struct sxt_option sxt_common_options[] = {
    {"format", SXT_OPTION_CHOICE, COMMON(format), "text|csv|json", "how to write the answer", "text", 0},
    {"table", SXT_OPTION_TEXT, COMMON(table), "NAME", "only this table", NULL, 0},
    {"begin", SXT_OPTION_TIME, COMMON(begin), "TIME",
     "only from this time on: 18:12:43.6, 2014-10-17T18:12:43, 1413583963.6 or +1.5s", NULL, 0},
    {"end", SXT_OPTION_TIME, COMMON(end), "TIME", "only up to this time, which is included", NULL, 0},
    {"filter", SXT_OPTION_CONDITION, COMMON(filter), "EXPR",
     "only events for which this holds: '$name == \"sched_*\" && $cpu == 0'", NULL, 0},
    {"sync", SXT_OPTION_FLAG, COMMON(clocks.sync), NULL,
     "put all hosts on one clock (the default, except in print, convert and info)", NULL, 0},
    {"no-sync", SXT_OPTION_FLAG, COMMON(clocks.no_sync), NULL, "leave each host on its own clock", NULL, 0},
    {"sync-from", SXT_OPTION_TEXT, COMMON(clocks.messages.from), "EVENT",
     "synchronize on the messages that this event sends, not on packets", NULL, 0},
    {"sync-to", SXT_OPTION_TEXT, COMMON(clocks.messages.to), "EVENT", "the event that receives them", NULL,
     0},
    {"sync-key", SXT_OPTION_LIST, COMMON(clocks.messages.key), "EXPR,...",
     "what tells one message from all others", NULL, 0},
    {"sync-to-key", SXT_OPTION_LIST, COMMON(clocks.messages.to_key), "EXPR,...",
     "that key as the receiving event spells it", NULL, 0},
    {"reference", SXT_OPTION_TEXT, COMMON(clocks.reference), "HOST",
     "whose clock to use (default: the best connected host)", NULL, 0},
    {"metadata", SXT_OPTION_TEXT, COMMON(metadata), "FILE", "the metadata, for streams saved without it",
     NULL, 0},
    {"unwrap", SXT_OPTION_TEXT, COMMON(unwrap), "BITS|DURATION",
     "timestamps come from a counter that wraps: its width, or the time that it takes", NULL, 0},
    {"reordered", SXT_OPTION_FLAG, COMMON(reordered), NULL,
     "a step of almost a full wrap is a step back, even if the packets or the tracer say otherwise", NULL, 0},
    {"jobs", SXT_OPTION_COUNT, COMMON(jobs), "N", "threads to read with (default: the cores available)", NULL,
     'j'},
    {"offset", SXT_OPTION_TEXTS, COMMON(clocks.offsets), "HOST=DURATION",
     "add this to a host's clock, as in db=-1.5s; may be repeated", NULL, 0},
    {0},
};

// The analysis's own options and then the common ones, by number; NULL after the last.
static const struct sxt_option *option_at(const struct sxt_analysis *analysis, size_t index)
{
    for (const struct sxt_option *own = analysis ? analysis->options : NULL; own && own->name; own++) {
        if (index-- == 0)
            return own;
    }
    if (analysis && analysis->records)
        return NULL;
    return sxt_common_options[index].name ? &sxt_common_options[index] : NULL;
}

struct sxt_error *sxt_option_find(const struct sxt_analysis *analysis, const char *name,
                                  const struct sxt_option **ret)
{
    struct sxt_suggestions near = {.typed = name};
    for (size_t i = 0; (*ret = option_at(analysis, i)); i++) {
        if (strcmp((*ret)->name, name) == 0)
            return NULL;
        sxt_suggestions_offer(&near, (*ret)->name);
    }
    struct sxt_error *err = analysis ? sxt_fail(SXT_E_USAGE, "%s has no option --%s", analysis->name, name)
                                     : sxt_fail(SXT_E_USAGE, "there is no common option --%s", name);
    return sxt_error_suggest(err, &near, "--");
}

const struct sxt_option *sxt_option_by_letter(const struct sxt_analysis *analysis, char letter)
{
    const struct sxt_option *option;
    for (size_t i = 0; (option = option_at(analysis, i)) && option->letter != letter;)
        i++;
    return option;
}

struct sxt_error *sxt_option_blame(const char *name, struct sxt_error *err)
{
    if (!err || err->code == SXT_E_NO_MEMORY)
        return err;
    struct sxt_error *prefixed = sxt_fail(err->code, "--%s: %s", name, err->message);
    if (prefixed->code != SXT_E_NO_MEMORY) {
        char *plain = err->message;
        err->message = prefixed->message;
        prefixed->message = plain;
    }
    sxt_error_destroy(prefixed);
    return err;
}

static struct sxt_error *parse_flag(const char *text, bool *ret)
{
    *ret = !text || strcmp(text, "true") == 0;
    if (!*ret && strcmp(text, "false") != 0)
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
    char *rest = sxt_arena_string(arena, choices);
    if (!rest)
        return sxt_no_memory();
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
    const char **items = SXT_NEW_ARRAY(arena, const char *, texts->count + 1);
    if (!items)
        return sxt_no_memory();
    for (size_t i = 0; i < texts->count; i++)
        items[i] = texts->items[i];
    texts->items = items;
    return keep_text(text, NULL, arena, &items[texts->count++]);
}

static struct sxt_error *store(const struct sxt_option *option, const char *text, struct sxt_arena *arena,
                               void *place)
{
    switch (option->type) {
    case SXT_OPTION_FLAG:
        return parse_flag(text, place);
    case SXT_OPTION_COUNT:
    case SXT_OPTION_INTEGER:
        return parse_integer(text, option->type == SXT_OPTION_INTEGER, place);
    case SXT_OPTION_DURATION:
        return sxt_parse_duration(text, place);
    case SXT_OPTION_TEXT:
        return keep_text(text, NULL, arena, place);
    case SXT_OPTION_TEXTS:
        return add_text(text, arena, place);
    case SXT_OPTION_LIST:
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

struct sxt_error *sxt_option_store(const struct sxt_option *option, const char *text, struct sxt_arena *arena,
                                   void *args)
{
    return sxt_option_blame(option->name, store(option, text, arena, (char *)args + option->offset));
}

bool sxt_option_names_a_file(const struct sxt_option *option)
{
    return option->value && (strstr(option->value, "FILE") || strstr(option->value, "DIR"));
}

bool sxt_option_is_a_count(const struct sxt_option *option)
{
    return option->type == SXT_OPTION_COUNT || (option->value && strcmp(option->value, "N") == 0);
}

bool sxt_option_shapes_the_set(const char *name)
{
    static const char *const others[] = {"format", "table", "begin", "end", "filter", "jobs"};
    bool shapes = false;
    for (const struct sxt_option *option = sxt_common_options; option->name; option++)
        shapes |= strcmp(name, option->name) == 0;
    for (size_t i = 0; i < SXT_COUNT(others); i++)
        shapes &= strcmp(name, others[i]) != 0;
    return shapes;
}
