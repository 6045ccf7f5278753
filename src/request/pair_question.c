// The options of `latency` and `why`, the question that they ask, and the warnings about its pairs.
#include <errno.h>
#include <inttypes.h>

#include "base/escape.h"
#include "base/time_text.h"
#include "match/infer.h"
#include "request/pairs.h"

enum { DEFAULT_TOP = 10, CANDIDATES_SHOWN = 8 };

void sxt_latency_deinit(struct sxt_latency *latency)
{
    sxt_latency_forget(latency);
    sxt_expr_list_deinit(&latency->by);
    sxt_matcher_deinit(&latency->matcher);
    sxt_candidates_deinit(&latency->candidates);
    sxt_checks_deinit(&latency->checks);
}

// The arguments that can be read without a trace.
static struct sxt_error *read_settings(const struct sxt_latency_args *args, struct sxt_latency *latency)
{
    latency->top = DEFAULT_TOP;
    latency->over = SXT_NS_MIN;
    if (args->to_key && !args->key)
        return sxt_fail(SXT_E_USAGE, "--to-key needs --key, for the first event");
    if (args->top) {
        char *end;
        errno = 0;
        long long top = strtoll(args->top, &end, 10);
        if (errno || end == args->top || *end || top < 0)
            return sxt_fail(SXT_E_USAGE, "--top takes a number of rows, not '%s'", args->top);
        latency->top = (uint64_t)top;
    }
    latency->listed = args->over && !args->top ? SXT_MAX_LISTED : latency->top;
    struct sxt_error *err = args->over ? sxt_parse_duration(args->over, &latency->over) : NULL;
    return err ? sxt_error_wrap(err, "cannot read --over")
               : sxt_checks_init(&latency->checks, sxt_latency_figures, args->check);
}

struct sxt_error *sxt_latency_prepare(const void *args, struct sxt_open_options *open)
{
    (void)open;
    SXT_AUTO(sxt_latency) struct sxt_latency latency = {0};
    return read_settings(args, &latency);
}

static struct sxt_question question_of(const struct sxt_latency_args *args)
{
    return (struct sxt_question){
        args->from, args->to, args->key, args->to_key, (enum sxt_pairing)args->pairing, NULL};
}

static struct sxt_error *say_choice(const struct sxt_latency *latency)
{
    const struct sxt_query *query = latency->query;
    const struct sxt_candidates *candidates = &latency->candidates;
    struct sxt_question asked = question_of(latency->args);
    if (!sxt_team_leads(query->set->team) ||
        (sxt_question_is_complete(&asked) && asked.pairing == candidates->list.items[0].question.pairing))
        return NULL;
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_text_add(&text, "chose ");
    sxt_question_options(&text, &candidates->list.items[0].question);
    size_t count = candidates->list.count;
    if (count > 1)
        sxt_text_add(&text, "\nthe trace has other pairs too:");
    for (size_t i = 1; i < count && i <= CANDIDATES_SHOWN; i++) {
        sxt_text_printf(&text, "\n  sextant %s ", latency->command);
        struct sxt_question other = sxt_candidate_offer(&candidates->list.items[i]);
        sxt_question_options(&text, &other);
        sxt_shell_span(&text, query->set, query->span, SXT_EMPTY_SPAN);
        if (query->filter_text)
            sxt_shell_option(&text, "filter", query->filter_text);
        sxt_text_printf(&text, "%s %s", query->same_clock, query->traces);
    }
    if (count - 1 > CANDIDATES_SHOWN)
        sxt_text_printf(&text, "\n  and %zu more", count - 1 - CANDIDATES_SHOWN);
    sxt_say(query->monitor, SXT_NOTE, "%s", sxt_text_string(&text));
    return sxt_text_error(&text);
}

static struct sxt_error *choose_labels(struct sxt_latency *latency)
{
    const struct sxt_expr_list *key = &latency->matcher.from.key, *by = &latency->by;
    if (by->count > SXT_MAX_KEYS)
        return sxt_fail(SXT_E_USAGE, "--by can have at most %d parts", SXT_MAX_KEYS);
    for (size_t i = 0; i < key->count; i++)
        latency->labels[latency->label_count++] = sxt_key_column(key, i);
    for (size_t i = 0; i < by->count; i++) {
        bool known = false;
        for (size_t j = 0; j < latency->label_count; j++)
            known |= strcmp(latency->labels[j].name, by->names[i]) == 0;
        if (!known) {
            latency->labelled_by[latency->label_count - key->count] = i;
            latency->labels[latency->label_count++] = sxt_key_column(by, i);
        }
    }
    return NULL;
}

struct sxt_error *sxt_latency_messages(const struct sxt_set *set, const void *args,
                                       struct sxt_candidates *ret)
{
    struct sxt_question asked = question_of(args);
    return sxt_candidates_init(ret, set, &asked);
}

static struct sxt_error *compile(struct sxt_latency *latency)
{
    const struct sxt_set *set = latency->query->set;
    sxt_expr_list_deinit(&latency->by);
    sxt_matcher_deinit(&latency->matcher);
    latency->label_count = 0;
    SXT_TRY(sxt_matcher_init(&latency->matcher, set, &latency->candidates.list.items[0].question));
    SXT_TRY(sxt_expr_list_init(&latency->by, set, latency->matcher.classes, latency->args->by));
    return choose_labels(latency);
}

struct sxt_error *sxt_latency_init(struct sxt_latency *latency, struct sxt_query *query,
                                   const struct sxt_latency_args *args, const char *command)
{
    latency->query = query;
    latency->args = args;
    latency->command = command;
    SXT_TRY(read_settings(args, latency));
    SXT_TRY(sxt_latency_messages(query->set, args, &latency->candidates));
    return sxt_latency_blame_choice(latency, compile(latency));
}

struct sxt_error *sxt_latency_blame_choice(const struct sxt_latency *latency, struct sxt_error *err)
{
    if (err && err->code != SXT_E_CANCELLED)
        sxt_error_destroy(say_choice(latency));
    return err;
}

struct sxt_error *sxt_latency_settle_question(struct sxt_latency *latency,
                                              const struct sxt_pairing_tally *seen, bool *changed)
{
    const struct sxt_question *now = &latency->candidates.list.items[0].question, before = *now;
    SXT_TRY(sxt_candidates_verify_first(&latency->candidates, latency->query->set, seen));
    *changed = now->from != before.from || now->to != before.to || now->key != before.key ||
               now->pairing != before.pairing;
    SXT_TRY(say_choice(latency));
    return *changed ? compile(latency) : NULL;
}

static void explain_no_pairs(const struct sxt_latency *latency, const struct sxt_pair_counts *sum)
{
    const struct sxt_query *query = latency->query;
    const char *from = latency->matcher.from.name, *to = latency->matcher.to.name;
    if (sum->unmatched_from && sum->unmatched_to) {
        sxt_say(query->monitor, SXT_WARNING,
                "no pairs: no %s follows a %s with the same key; the unmatched events show their keys", to,
                from);
        return;
    }
    const char *where = query->filter                  ? "that passes --filter"
                        : sxt_span_is_all(query->span) ? "in the trace"
                                                       : "between --begin and --end";
    sxt_say(query->monitor, SXT_WARNING, "no pairs: there is no %s %s", sum->unmatched_from ? to : from,
            where);
}

void sxt_latency_warn(const struct sxt_latency *latency)
{
    struct sxt_pair_counts sum = sxt_latency_add_up(latency);
    struct sxt_monitor *monitor = latency->query->monitor;
    if (!sum.pairs)
        explain_no_pairs(latency, &sum);
    if (sum.untimed)
        sxt_say(monitor, SXT_WARNING,
                "the latency of %" PRIu64 " of %" PRIu64
                " pairs is unknown: they span a step back of the clock",
                sum.untimed, sum.pairs);
    if (sum.doubtful > sum.untimed)
        sxt_say(
            monitor, SXT_WARNING, "%" PRIu64 " of %" PRIu64 " pairs are doubtful: they span lost events%s",
            sum.doubtful - sum.untimed, sum.pairs,
            sum.set_aside > sum.untimed ? ", and their key is reused, so the figures leave them out" : "");
    if (sum.negative)
        sxt_say(monitor, SXT_WARNING, "%" PRIu64 " of %" PRIu64 " pairs end before they start%s",
                sum.negative, sum.pairs,
                latency->query->set->host_count > 1 ? "; the hosts' clocks may disagree" : "");
    if (sum.untied)
        sxt_say(monitor, SXT_WARNING,
                "%" PRIu64 " of %" PRIu64 " pairs pass between hosts whose clocks are not tied together, "
                "so their times include the unknown difference between those",
                sum.untied, sum.pairs);
    if (sum.contested && sum.unmatched_from && latency->matcher.rules.pairing == SXT_FIFO)
        sxt_say(monitor, SXT_WARNING,
                "%" PRIu64 " of %" PRIu64
                " pairs had a key that was open more than once, and some ends are missing, "
                "which can shift them; add a field to --key",
                sum.contested, sum.pairs);
}

struct sxt_error *sxt_latency_missing(const struct sxt_set *set, struct sxt_lack *lack)
{
    bool suggested;
    SXT_TRY(sxt_names_suggest_pairs(set, &suggested));
    if (!suggested)
        sxt_text_add(&lack->reason,
                     "events named like a pair (send and receive, begin and end), or else --from and --to");
    return NULL;
}

#define OPTION(member, option_name, option_type, value_name, text)                                           \
    {                                                                                                        \
        .name = (option_name), .type = (option_type), .offset = offsetof(struct sxt_latency_args, member),   \
        .value = (value_name), .help = (text)                                                                \
    }

const struct sxt_option sxt_latency_options[] = {
    OPTION(from, "from", SXT_OPTION_TEXT, "EVENT", "the event that starts a pair; * is a wildcard"),
    OPTION(to, "to", SXT_OPTION_TEXT, "EVENT", "the event that ends it"),
    OPTION(key, "key", SXT_OPTION_LIST, "EXPR,...", "what the two have in common"),
    OPTION(to_key, "to-key", SXT_OPTION_LIST, "EXPR,...", "the key as the second event spells it"),
    OPTION(pairing, "pairing", SXT_OPTION_CHOICE, "fifo|lifo|latest",
           "which start an end takes when several are open (default: by the events' names)"),
    OPTION(by, "by", SXT_OPTION_LIST, "EXPR,...", "sum up each group of pairs apart"),
    OPTION(top, "top", SXT_OPTION_LIMIT, "N", "list the N slowest pairs (default: 10, or all with --over)"),
    OPTION(over, "over", SXT_OPTION_TEXT, "DURATION", "list the pairs that took longer than this"),
    OPTION(check, "check", SXT_OPTION_LIST, "CONDITION", "exit with status 4 unless it holds: 'p99 < 2ms'"),
    {0},
};
