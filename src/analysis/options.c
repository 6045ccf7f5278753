#include "analysis/options.h"

#include "base/names.h"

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
    {"metadata", SXT_OPTION_PATH, COMMON(metadata), "FILE", "the metadata, for streams saved without it",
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

static unsigned roles_of(const struct sxt_option *common)
{
    switch (common->offset) {
    case COMMON(jobs):
        return SXT_READS_FILES;
    case COMMON(metadata):
    case COMMON(unwrap):
    case COMMON(reordered):
    case COMMON(clocks.offsets):
        return SXT_READS_FILES | SXT_SHAPES_SET;
    case COMMON(clocks.sync):
        return SXT_SHAPES_SET;
    default:
        return common->offset >= COMMON(clocks) ? SXT_FITS_CLOCKS | SXT_SHAPES_SET : 0;
    }
}

bool sxt_option_has_role(const char *name, unsigned roles)
{
    for (const struct sxt_option *option = sxt_common_options; option->name; option++) {
        if (strcmp(name, option->name) == 0)
            return roles_of(option) & roles;
    }
    return false;
}
