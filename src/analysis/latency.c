// latency: how long it took from one kind of event to another (docs/latency.md).
#include "analysis/latency.h"

#include <errno.h>
#include <inttypes.h>

#include "base/time_text.h"
#include "match/infer.h"

enum { DEFAULT_TOP = 10, CANDIDATES_SHOWN = 8 };

struct args {
    const char *from, *to, *key, *to_key, *by, *check;
    const char *top, *over; // Text, since zero is not the same as absent.
    int pairing;            // enum sxt_pairing
};

// The arguments that can be read without a trace.
struct settings {
    uint64_t top;
    sxt_ns over;
    struct sxt_checks checks;
};

static void settings_cleanup(struct settings *settings)
{
    sxt_checks_deinit(&settings->checks);
}

static void sxt_latency_cleanup(struct sxt_latency *latency)
{
    sxt_latency_forget(latency);
    sxt_expr_list_deinit(&latency->by);
    sxt_matcher_deinit(&latency->matcher);
}

static struct sxt_error *read_settings(const struct args *args, struct settings *settings)
{
    *settings = (struct settings){.top = DEFAULT_TOP, .over = SXT_NS_MIN};
    if (args->to_key && !args->key)
        return sxt_fail(SXT_E_USAGE, "--to-key needs --key, for the first event");
    if (args->top) {
        char *end;
        errno = 0;
        long long top = strtoll(args->top, &end, 10);
        if (errno || end == args->top || *end || top < 0)
            return sxt_fail(SXT_E_USAGE, "--top takes a number of rows, not '%s'", args->top);
        settings->top = (uint64_t)top;
    }
    struct sxt_error *err = args->over ? sxt_parse_duration(args->over, &settings->over) : NULL;
    return err ? sxt_error_wrap(err, "cannot read --over")
               : sxt_checks_init(&settings->checks, sxt_latency_figures, args->check);
}

static struct sxt_error *prepare(const void *args, struct sxt_open_options *open)
{
    (void)open;
    SXT_AUTO(settings) struct settings settings = {0};
    return read_settings(args, &settings);
}

static struct sxt_error *say_choice(const struct sxt_query *query, const struct sxt_candidates *candidates)
{
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_text_add(&text, "chose ");
    sxt_question_options(&text, &candidates->list.items[0].question);
    size_t count = candidates->list.count;
    if (count > 1)
        sxt_text_add(&text, "\nthe trace has other pairs too:");
    for (size_t i = 1; i < count && i <= CANDIDATES_SHOWN; i++) {
        sxt_text_add(&text, "\n  sextant latency ");
        sxt_question_options(&text, &candidates->list.items[i].question);
        sxt_text_printf(&text, " %s", query->traces);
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
        latency->labels[latency->label_count++] = key->names[i];
    for (size_t i = 0; i < by->count; i++) {
        bool known = false;
        for (size_t j = 0; j < latency->label_count; j++)
            known |= strcmp(latency->labels[j], by->names[i]) == 0;
        if (!known) {
            latency->labelled_by[latency->label_count - key->count] = i;
            latency->labels[latency->label_count++] = by->names[i];
        }
    }
    return NULL;
}

static bool shows_only(const struct sxt_report *report, const struct sxt_table *table)
{
    return sxt_report_wants(report, table) && !sxt_report_wants(report, &sxt_latency_summary_table);
}

static void choose_limits(struct sxt_latency *latency, const struct args *args, uint64_t top)
{
    const struct sxt_report *report = latency->query->report;
    if (sxt_report_wants(report, &sxt_worst_table))
        latency->worst.limit = args->over && !args->top ? SXT_MAX_LISTED : top;
    bool brief = sxt_report_format(report) == SXT_FORMAT_TEXT && !shows_only(report, &sxt_unmatched_table);
    if (sxt_report_wants(report, &sxt_unmatched_table))
        latency->unmatched.limit = brief ? top : SXT_MAX_LISTED;
}

static struct sxt_pair_counts add_up(const struct sxt_latency *latency, uint64_t *pairs)
{
    struct sxt_pair_counts sum = {0};
    *pairs = 0;
    for (size_t i = 0; i < latency->counts.count; i++) {
        const struct sxt_pair_counts *counts = &latency->counts.items[i];
        *pairs += latency->groups.histograms.items[i].count;
        sum.unmatched_from += counts->unmatched_from;
        sum.unmatched_to += counts->unmatched_to;
        sum.doubtful += counts->doubtful;
        sum.negative += counts->negative;
        sum.over += counts->over;
        sum.contested += counts->contested;
    }
    return sum;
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

static void give_warnings(const struct sxt_latency *latency, const struct sxt_pair_counts *sum,
                          uint64_t pairs)
{
    struct sxt_monitor *monitor = latency->query->monitor;
    if (!pairs)
        explain_no_pairs(latency, sum);
    if (sum->doubtful)
        sxt_say(monitor, SXT_WARNING, "%" PRIu64 " of %" PRIu64 " pairs are doubtful: they span lost events",
                sum->doubtful, pairs);
    if (sum->negative)
        sxt_say(monitor, SXT_WARNING, "%" PRIu64 " of %" PRIu64 " pairs end before they start%s",
                sum->negative, pairs,
                latency->query->set->host_count > 1 ? "; the hosts' clocks may disagree" : "");
    if (sum->contested && sum->unmatched_from && latency->matcher.rules.pairing == SXT_FIFO)
        sxt_say(monitor, SXT_WARNING,
                "%" PRIu64 " of %" PRIu64
                " pairs had a key that was open more than once, and some ends are missing, "
                "which can shift them; add a field to --key, or try --pairing latest",
                sum->contested, pairs);
}

// An empty list is worth a table to a program, but not to a person.
static struct sxt_error *report_list(struct sxt_latency *latency, const struct sxt_table *table,
                                     struct sxt_top *rows)
{
    struct sxt_report *report = latency->query->report;
    if (!rows->heap.count && sxt_report_format(report) == SXT_FORMAT_TEXT && !shows_only(report, table))
        return NULL;
    for (size_t i = 0; sxt_report_wants(report, table) && i < rows->heap.count; i++)
        SXT_TRY(sxt_latency_find_threads(latency, table, rows->heap.items[i].cells));
    SXT_TRY(sxt_report_begin(report, table, latency->labels, latency->label_count));
    SXT_TRY(sxt_top_report(rows, report));
    return sxt_report_end(report);
}

static struct sxt_error *report_unmatched(struct sxt_latency *latency, uint64_t count)
{
    const struct sxt_query *query = latency->query;
    uint64_t left_out = count - latency->unmatched.heap.count;
    if (left_out && shows_only(query->report, &sxt_unmatched_table))
        return sxt_latency_stream_unmatched(latency);
    SXT_TRY(report_list(latency, &sxt_unmatched_table, &latency->unmatched));
    if (!left_out || !latency->unmatched.limit)
        return NULL;
    if (sxt_report_format(query->report) != SXT_FORMAT_TEXT)
        sxt_say(query->monitor, SXT_WARNING,
                "only the first %d unmatched events are listed; --table unmatched lists all", SXT_MAX_LISTED);
    return sxt_report_prose(query->report, "And %" PRIu64 " more: --table unmatched lists them all.",
                            left_out);
}

static struct sxt_error *report_answer(struct sxt_latency *latency, const struct args *args,
                                       const struct sxt_checks *checks)
{
    const struct sxt_query *query = latency->query;
    uint64_t pairs;
    struct sxt_pair_counts sum = add_up(latency, &pairs);
    give_warnings(latency, &sum, pairs);
    SXT_TRY(sxt_report_prose(query->report, "Latency from %s to %s", latency->matcher.from.name,
                             latency->matcher.to.name));
    SXT_TRY(sxt_latency_summarize(latency, checks));
    SXT_TRY(sxt_report_histogram(query->report, &latency->groups));
    SXT_TRY(report_list(latency, &sxt_worst_table, &latency->worst));
    if (args->over && !args->top && latency->worst.limit && sum.over > latency->worst.limit)
        sxt_say(query->monitor, SXT_WARNING,
                "only the slowest %d of %" PRIu64 " pairs over %s are listed; --table pairs lists all",
                SXT_MAX_LISTED, sum.over, args->over);
    return report_unmatched(latency, sum.unmatched_from + sum.unmatched_to);
}

static struct sxt_question question_of(const struct args *args)
{
    return (struct sxt_question){args->from, args->to, args->key, args->to_key,
                                 (enum sxt_pairing)args->pairing};
}

static struct sxt_error *messages(const struct sxt_set *set, const void *args, struct sxt_candidates *ret)
{
    struct sxt_question asked = question_of(args);
    return sxt_candidates_init(ret, set, &asked);
}

static struct sxt_error *run(struct sxt_query *query, const void *arguments)
{
    const struct args *args = arguments;
    SXT_AUTO(settings) struct settings settings = {0};
    SXT_TRY(read_settings(args, &settings));

    struct sxt_question asked = question_of(args);
    SXT_AUTO(sxt_candidates) struct sxt_candidates candidates = {0};
    SXT_TRY(sxt_candidates_init(&candidates, query->set, &asked));
    if (!sxt_question_is_complete(&asked))
        SXT_TRY(say_choice(query, &candidates));

    SXT_AUTO(sxt_latency) struct sxt_latency latency = {.query = query, .over = settings.over};
    SXT_TRY(sxt_matcher_init(&latency.matcher, query->set, &candidates.list.items[0].question));
    SXT_TRY(sxt_expr_list_init(&latency.by, query->set, latency.matcher.classes, args->by));
    SXT_TRY(choose_labels(&latency));
    choose_limits(&latency, args, settings.top);
    SXT_TRY(sxt_latency_gather(&latency));
    return report_answer(&latency, args, &settings.checks);
}

static struct sxt_error *missing(const struct sxt_set *set, struct sxt_text *out)
{
    bool suggested;
    SXT_TRY(sxt_names_suggest_pairs(set, &suggested));
    if (!suggested)
        sxt_text_add(out,
                     "events named like a pair (send and receive, begin and end), or else --from and --to");
    return sxt_text_error(out);
}

#define OPTION(member, option_name, option_type, value_name, text)                                           \
    {                                                                                                        \
        .name = (option_name), .type = (option_type), .offset = offsetof(struct args, member),               \
        .value = (value_name), .help = (text)                                                                \
    }

static const struct sxt_option options[] = {
    OPTION(from, "from", SXT_OPTION_TEXT, "EVENT", "the event that starts a pair; * is a wildcard"),
    OPTION(to, "to", SXT_OPTION_TEXT, "EVENT", "the event that ends it"),
    OPTION(key, "key", SXT_OPTION_LIST, "EXPR,...", "what the two have in common"),
    OPTION(to_key, "to-key", SXT_OPTION_LIST, "EXPR,...", "the key as the second event spells it"),
    OPTION(pairing, "pairing", SXT_OPTION_CHOICE, "fifo|lifo|latest",
           "which start an end takes when several are open (default: by the events' names)"),
    OPTION(by, "by", SXT_OPTION_LIST, "EXPR,...", "sum up each group of pairs apart"),
    OPTION(top, "top", SXT_OPTION_TEXT, "N", "list the N slowest pairs (default: 10, or all with --over)"),
    OPTION(over, "over", SXT_OPTION_TEXT, "DURATION", "list the pairs that took longer than this"),
    OPTION(check, "check", SXT_OPTION_LIST, "CONDITION", "exit with status 4 unless it holds: 'p99 < 2ms'"),
    {0},
};

static const struct sxt_table *const tables[] = {
    &sxt_worst_table,     &sxt_latency_summary_table, &sxt_histogram_table,
    &sxt_unmatched_table, &sxt_pairs_table,           NULL,
};

const struct sxt_analysis sxt_latency_analysis = {
    .name = "latency",
    .summary = "time from one event to another, and list the slowest",
    .description = "Pairs each start with the end that has the same key, and shows how long the pairs took, "
                   "which were slowest, and what never found its other end. Whatever is left out of --from, "
                   "--to and --key is worked out from the events' names and data.\n\n"
                   "Pairing sees every event. A pair is reported if it starts between --begin and --end, and "
                   "--filter holds for either of its events.",
    .examples = "sextant latency TRACE\n"
                "sextant latency --from app:send --to app:receive --key source,number --over 10ms TRACE\n"
                "sextant latency --from sched_waking --to sched_switch --key tid --to-key next_tid TRACE\n"
                "sextant latency --check 'p99 < 2ms && lost_events == 0' TRACE",
    .options = options,
    .args_size = sizeof(struct args),
    .tables = tables,
    .prepare = prepare,
    .messages = messages,
    .run = run,
    .missing = missing,
};
