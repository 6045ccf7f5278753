// state: the value of any attribute at an instant, or its intervals over a span.
#include <fnmatch.h>

#include "analysis/analysis.h"
#include "base/escape.h"
#include "query/state_answer.h"

static const struct sxt_option options[] = {
    SXT_MODEL_OPTION,
    {"attr", SXT_OPTION_TEXTS, offsetof(struct sxt_state_args, attrs), "GLOB",
     "only these attributes, and all below them: 'cpus/*/thread'; may be given again", NULL, 0},
    SXT_AT_OPTION,
    {0},
};

static const struct sxt_column state_columns[] = {
    {"host", SXT_COLUMN_TEXT, SXT_COLUMN_HOST},
    {"attribute", SXT_COLUMN_TEXT, 0},
    {"value", SXT_COLUMN_ANY, 0},
    {"start", SXT_COLUMN_TIME, 0},
    {"end", SXT_COLUMN_TIME, 0},
    {0},
};
static const struct sxt_table state_table = {.name = "state", .title = "State", .columns = state_columns};

enum match { NO_MATCH, MAY_MATCH_BELOW, MATCH };

// Backslashes are literal, so that a path can be pasted as it was shown.
static enum match match_glob(const char *glob, const char *path)
{
    size_t length = strlen(path), literal = strcspn(glob, "*?[");
    bool named = strncmp(glob, path, length) == 0 && (!glob[length] || strcmp(glob + length, "/") == 0);
    if (named || fnmatch(glob, path, FNM_NOESCAPE) == 0)
        return MATCH;
    return strncmp(glob, path, SXT_MIN(literal, length)) == 0 ? MAY_MATCH_BELOW : NO_MATCH;
}

static enum match match_any(struct sxt_texts globs, const char *path)
{
    enum match best = globs.count ? NO_MATCH : MATCH;
    for (size_t i = 0; i < globs.count; i++) {
        enum match match = match_glob(globs.items[i], path);
        best = SXT_MAX(best, match);
    }
    return best;
}

static struct sxt_error *report_attribute(struct sxt_state_answer *answer,
                                          const struct sxt_host_history *source, sxt_attr attr,
                                          struct sxt_str path)
{
    sxt_ns at = answer->args->at;
    struct sxt_span span = at == SXT_NO_TIME ? answer->query->span : (struct sxt_span){at, at};
    if (at == SXT_NO_TIME && !source->models)
        span = sxt_state_answer_span(answer, source);
    SXT_AUTO(sxt_track) struct sxt_track *track = NULL;
    SXT_TRY(sxt_track_create(source->history, attr, &track));
    struct sxt_interval interval = {.end = span.begin};
    while (interval.end <= span.end && interval.end != SXT_NS_MAX) {
        SXT_TRY(sxt_host_track_at(source, track, interval.end, &interval));
        if (interval.state.kind == SXT_STATE_UNSET)
            continue;
        struct sxt_value cells[] = {sxt_string(source->host->name), sxt_bytes(path.data, path.length),
                                    sxt_history_value(source->history, interval.state),
                                    sxt_time_cell(interval.start), sxt_time_cell(interval.end)};
        SXT_TRY(sxt_state_answer_row(answer, cells));
    }
    return NULL;
}

// The next attribute that is not below `attr`. *matched is forgotten on leaving its subtree.
static sxt_attr skip_subtree(const struct sxt_history *history, sxt_attr attr, sxt_attr *matched)
{
    for (; attr != SXT_ROOT_ATTR && attr != SXT_NONE; attr = sxt_attr_parent(history, attr)) {
        if (attr == *matched)
            *matched = SXT_NONE;
        sxt_attr sibling = sxt_attr_next_sibling(history, attr);
        if (sibling != SXT_NONE)
            return sibling;
    }
    return SXT_NONE;
}

static struct sxt_error *report_history(struct sxt_state_answer *answer,
                                        const struct sxt_host_history *source)
{
    const struct sxt_history *history = source->history;
    SXT_AUTO(sxt_text) struct sxt_text path = {0};
    sxt_attr matched = SXT_NONE; // The attribute at or above this one that a glob chose.
    for (sxt_attr attr = sxt_attr_first_child(history, SXT_ROOT_ATTR); attr != SXT_NONE;) {
        path.length = 0;
        sxt_attr_path(history, attr, &path);
        enum match match =
            matched != SXT_NONE ? MATCH : match_any(answer->args->attrs, sxt_text_string(&path));
        SXT_TRY(sxt_text_error(&path));
        if (match == MATCH) {
            matched = SXT_MIN(matched, attr);
            answer->tally++;
            SXT_TRY(report_attribute(answer, source, attr, (struct sxt_str){path.data, path.length}));
        }
        sxt_attr child = match == NO_MATCH ? SXT_NONE : sxt_attr_first_child(history, attr);
        attr = child != SXT_NONE ? child : skip_subtree(history, attr, &matched);
    }
    return NULL;
}

static struct sxt_error *check_matches(const struct sxt_state_answer *answer, const struct sxt_states *states)
{
    enum { MOST_NAMES = 8 };
    if (answer->tally || !answer->args->attrs.count)
        return NULL;
    SXT_AUTO(sxt_text) struct sxt_text names = {0};
    const struct sxt_host_history *first = states->histories.items, *end = first + states->histories.count;
    for (const struct sxt_host_history *source = first; source < end && source->host == first->host;
         source++) {
        sxt_attr attr = sxt_attr_first_child(source->history, SXT_ROOT_ATTR);
        for (int i = 0; attr != SXT_NONE && i < MOST_NAMES; i++) {
            sxt_text_add(&names, names.length ? ", " : "");
            sxt_printable(&names, sxt_attr_name(source->history, attr));
            attr = sxt_attr_next_sibling(source->history, attr);
        }
    }
    struct sxt_error *err = sxt_fail(SXT_E_NOT_FOUND, "no attribute matches --attr");
    return names.length ? sxt_error_hint(err, "paths begin with: %s", sxt_text_string(&names)) : err;
}

static struct sxt_error *run(struct sxt_query *query, const void *args)
{
    return sxt_state_answer_run(&(struct sxt_state_answer){
        .query = query, .args = args, .table = &state_table, .rows = report_history, .check = check_matches});
}

const struct sxt_analysis sxt_state_analysis = {
    .name = "state",
    .summary = "show the value of anything at any time",
    .description =
        "A model says what events do to a tree of attributes. Linux's, the trace's own and the built-in ones "
        "apply by themselves. With --at, this shows each attribute's value at that instant; without, every "
        "interval that touches --begin to --end, whole. An unknown value is null, and an attribute that has "
        "no value is left out. --filter chooses rows, by $host.",
    .examples = "sextant state --at +1.5s my-trace/\n"
                "sextant state --attr 'threads/4211' --begin +1s --end +2s my-trace/\n"
                "sextant state --model semaphores.yaml --attr 'semaphores/*' --at +1s my-trace/",
    .options = options,
    .args_size = sizeof(struct sxt_state_args),
    .tables = (const struct sxt_table *const[]){&state_table, NULL},
    .run = run,
    .missing = sxt_state_missing,
};
