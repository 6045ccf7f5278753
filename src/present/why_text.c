// The findings of `why`, in sentences.
#include <ctype.h>

#include "base/escape.h"
#include "base/time_text.h"
#include "explain/explain.h"
#include "query/needs.h"
#include "table/human.h"
#include "trace/stretches.h"

// A further cause is worth a sentence if it has a tenth of the pair's excess.
enum { CAUSES_TOLD = 3, LEAST_PART = 10, MILD_TIMES = 4, OPEN_TOLD = 3 };

struct story {
    const struct sxt_why *why;
    struct sxt_str noun;
    bool some_are_unended;
    struct sxt_text text;
};

static void story_cleanup(struct story *story)
{
    sxt_text_deinit(&story->text);
}

static const char *without_provider(const char *name)
{
    const char *colon = strrchr(name, ':');
    return colon ? colon + 1 : name;
}

// "request" for app:request_begin and app:request_end, and "pair" where the names give no such word.
static struct sxt_str choose_noun(const struct sxt_matcher *matcher)
{
    const char *from = without_provider(matcher->from.name), *to = without_provider(matcher->to.name);
    size_t length = strspn(from, "abcdefghijklmnopqrstuvwxyz");
    bool shared = length > 2 && from[length] == '_' && strncmp(from, to, length + 1) == 0;
    bool is_span = matcher->rules.within_host && !matcher->kernel;
    return shared && is_span && !strchr(from + length + 1, '_') ? (struct sxt_str){from, length}
                                                                : sxt_str("pair");
}

static void add_nouns(struct story *story, uint64_t count)
{
    struct sxt_str noun = story->noun;
    char last = noun.data[noun.length - 1], before = noun.data[noun.length - 2];
    bool ies = count != 1 && last == 'y' && !strchr("aeou", before);
    bool es = strchr("sxz", last) || (last == 'h' && strchr("cs", before));
    sxt_text_append(&story->text, noun.data, noun.length - ies);
    sxt_text_add(&story->text, count == 1 ? "" : ies ? "ies" : es ? "es" : "s");
}

static void add_duration(struct story *story, const char *before, sxt_ns duration, const char *after)
{
    sxt_text_add(&story->text, before);
    sxt_text_duration(&story->text, duration);
    sxt_text_add(&story->text, after);
}

static struct sxt_error *end_paragraph(struct story *story)
{
    const char *text = sxt_text_string(&story->text);
    SXT_TRY(sxt_text_error(&story->text));
    story->text.length = 0;
    return sxt_report_prose(story->why->scene.query->report, "%s", text);
}

static void add_pair_count(struct story *story)
{
    sxt_text_count(&story->text, story->why->pairs);
    sxt_text_char(&story->text, ' ');
    add_nouns(story, story->why->pairs);
}

static void add_verdict(struct story *story)
{
    const struct sxt_why *why = story->why;
    struct sxt_text *out = &story->text;
    if (story->some_are_unended) {
        sxt_text_add(out, "Of the ");
        add_pair_count(story);
        sxt_text_add(out, " that ended, ");
    }
    if (why->slow_count) {
        sxt_text_add(out, !why->more_are_slow ? "" : story->some_are_unended ? "at least " : "At least ");
        sxt_text_count(out, why->slow_count);
    } else {
        sxt_text_add(out, story->some_are_unended ? "none" : "None");
    }
    if (!story->some_are_unended) {
        sxt_text_add(out, " of ");
        add_pair_count(story);
    }
    if (why->latency.over != SXT_NS_MIN)
        add_duration(story, " took over ", why->latency.over, "");
    else
        sxt_text_add(out, why->slow_count > 1 ? " were slow" : " was slow");
}

static struct sxt_error *tell_opening(struct story *story)
{
    const struct sxt_why *why = story->why;
    struct sxt_text *out = &story->text;
    bool untied = sxt_latency_add_up(&why->latency).untied;
    if (untied) {
        sxt_text_add(out, "How many of ");
        add_pair_count(story);
        sxt_text_add(out,
                     " were slow is unknown: they pass between hosts whose clocks are not tied together");
    } else if (why->pairs == 1 && why->latency.over == SXT_NS_MIN) {
        sxt_text_add(out, "There is only one ");
        add_nouns(story, 1);
        sxt_text_add(out, story->some_are_unended ? " that ended" : "");
    } else {
        add_verdict(story);
    }
    sxt_text_add(out, " (");
    sxt_printable(out, sxt_str(why->latency.matcher.from.name));
    sxt_text_add(out, " to ");
    sxt_printable(out, sxt_str(why->latency.matcher.to.name));
    sxt_text_add(out, ").");
    uint64_t untimed = sxt_latency_add_up(&why->latency).untimed;
    if (untimed) {
        sxt_text_add(out, " How long ");
        sxt_text_count(out, untimed);
        sxt_text_add(out, " more took is unknown: the clock stepped back meanwhile.");
    }
    if (!untied && !why->slow_count && why->slowest_count > why->open_count) {
        const struct sxt_case *slowest = &why->cases.items[why->open_count];
        add_duration(story, " The slowest took ", slowest->latency, "");
        add_duration(story, " where ", why->groups.items[slowest->group].median,
                     " is typical. To have some explained all the same, give --over.");
    }
    return end_paragraph(story);
}

// "Request 84", or "Pair (source 3, number 12)".
static void add_title(struct story *story, const struct sxt_case *pair)
{
    const struct sxt_latency *latency = &story->why->latency;
    struct sxt_text *out = &story->text;
    sxt_text_char(out, (char)toupper((unsigned char)story->noun.data[0]));
    sxt_text_append(out, story->noun.data + 1, story->noun.length - 1);
    bool plain = latency->label_count == 1 &&
                 (strcmp(latency->labels[0].name, "id") == 0 || strcmp(latency->labels[0].name, "name") == 0);
    for (size_t i = 0; i < latency->label_count; i++) {
        sxt_text_add(out, plain ? " " : i ? ", " : " (");
        if (!plain)
            sxt_text_printf(out, "%s ", latency->labels[i].name);
        sxt_text_cell(out, SXT_COLUMN_ANY, &pair->labels[i], story->why->scene.trace);
    }
    sxt_text_add(out, latency->label_count && !plain ? ")" : "");
    if (!latency->label_count) {
        sxt_text_add(out, " at ");
        sxt_text_time_within(out, sxt_recorded_time(story->why->scene.query->set, pair->from.time),
                             story->why->scene.trace);
    }
}

static void add_share(struct story *story, const struct sxt_case *pair, const struct sxt_share *share,
                      bool first)
{
    const struct sxt_scene *scene = &story->why->scene;
    struct sxt_text *out = &story->text;
    if (pair->kind == SXT_CASE_SPANS) {
        add_duration(story, "\n", share->time, first ? " of that passed from " : " passed from ");
        sxt_printable(out, sxt_str(share->longest.what));
        if (scene->query->set->host_count > 1) {
            sxt_text_add(out, " on ");
            sxt_printable(out, sxt_str(scene->query->set->hosts[share->longest.host].name));
        }
    } else {
        add_duration(story, first ? "\nFor " : "\nFor another ", share->time, first ? " of that, " : ", ");
        sxt_text_clause(out, scene, &share->longest);
    }
    if (share->typical > share->time / LEAST_PART || (pair->kind == SXT_CASE_SPANS && share->typical >= 0))
        add_duration(story, " (typically ", share->typical, ")");
    sxt_text_char(out, '.');
}

static void add_causes(struct story *story, const struct sxt_case *pair)
{
    const struct sxt_why_group *group = &story->why->groups.items[pair->group];
    sxt_ns least = sxt_ns_sub(pair->latency, group->count > 1 ? group->median : 0) / LEAST_PART;
    bool spans = pair->kind == SXT_CASE_SPANS;
    size_t told = 0;
    // Spans overlap, so a second one would tell of the same time again.
    for (; told < pair->shares.count && told < (spans ? 1 : CAUSES_TOLD); told++) {
        const struct sxt_share *share = &pair->shares.items[told];
        if ((told || spans) && sxt_share_excess(share) <= SXT_MAX(least, (sxt_ns)0))
            break;
        add_share(story, pair, share, told == 0);
    }
    if (!told && pair->shares.count)
        sxt_text_add(&story->text, "\nNo span inside it grew by much.");
}

static void add_commands(struct story *story, const struct sxt_case *pair)
{
    const struct sxt_object *thread = pair->kind == SXT_CASE_TOO_LONG ? NULL : pair->thread;
    // On uncorrected clocks a pair can end before it starts.
    struct sxt_span span = {SXT_MIN(pair->from.time, pair->to.time), SXT_MAX(pair->from.time, pair->to.time)};
    // With no wake-ups, `path` would refuse the trace.
    if (thread && !sxt_host_profile(&story->why->scene.query->set->hosts[thread->host])->no_waits) {
        sxt_text_add(&story->text, "\n  ");
        sxt_text_command(&story->text, "path", &story->why->scene, thread, span);
    }
    sxt_text_add(&story->text, "\n  ");
    sxt_text_command(&story->text, "view", &story->why->scene, thread, span);
}

static void add_finding(struct story *story, const struct sxt_case *pair)
{
    const struct sxt_why_group *group = &story->why->groups.items[pair->group];
    struct sxt_text *out = &story->text;
    add_title(story, pair);
    add_duration(story, pair->open ? " had not ended after " : " took ", pair->latency, "");
    if (group->count > 1)
        add_duration(story, " where ", group->median, " is typical");
    sxt_text_char(out, '.');
    if (pair->kind <= SXT_CASE_SPANS)
        add_causes(story, pair);
    else if (pair->kind == SXT_CASE_DOUBTFUL)
        sxt_text_add(out,
                     "\nIt is doubtful: events were lost meanwhile, so its two may not belong together.");
    else if (pair->kind == SXT_CASE_MOSTLY_UNKNOWN)
        add_duration(story, "\nNo cause can be named: ", pair->shares.items[0].time,
                     " of its path is unknown, as events were lost or not recorded.");
    else
        sxt_text_printf(out, "\nNo cause can be named: %s.", sxt_case_reason(pair->kind));
    add_commands(story, pair);
}

static bool has_findings(const struct sxt_case *pair)
{
    return pair->kind != SXT_CASE_SPANS || pair->shares.count;
}

// A pair that is only somewhat slow, from a little of everything, has nothing to point at.
static bool is_diffuse(const struct sxt_why *why, const struct sxt_case *pair)
{
    const struct sxt_why_group *group = &why->groups.items[pair->group];
    if (pair->kind != SXT_CASE_PATH || why->latency.over != SXT_NS_MIN || group->count == 1)
        return false;
    sxt_ns excess = sxt_ns_sub(pair->latency, group->median);
    return pair->latency / MILD_TIMES < group->median &&
           sxt_share_excess(pair->shares.items) < excess / 3 * 2;
}

static struct sxt_error *tell_the_rest(struct story *story, uint64_t told, uint64_t diffuse,
                                       sxt_ns slowest_diffuse)
{
    const struct sxt_why *why = story->why;
    struct sxt_text *out = &story->text;
    if (diffuse) {
        sxt_text_count(out, diffuse);
        sxt_text_add(out, told ? " more" : "");
        add_duration(story, diffuse > 1 ? " took up to " : " took ", slowest_diffuse,
                     ", with no one cause: --table causes has the details.\n");
    }
    if (told + diffuse < why->slow_count) {
        sxt_text_add(out, why->more_are_slow ? "At least " : "");
        sxt_text_count(out, why->slow_count - told - diffuse);
        sxt_text_add(out, " not shown: --top raises the limit.");
    }
    return out->length ? end_paragraph(story) : NULL;
}

static struct sxt_error *tell_findings(struct story *story)
{
    const struct sxt_why *why = story->why;
    uint64_t told = 0, diffuse = 0;
    sxt_ns slowest_diffuse = 0;
    for (size_t i = why->open_count; i < why->slowest_count && why->open_count + told + diffuse < why->listed;
         i++) {
        const struct sxt_case *pair = &why->cases.items[i];
        if (!sxt_case_is_slow(why, pair))
            continue;
        if (is_diffuse(why, pair)) {
            slowest_diffuse = diffuse++ ? slowest_diffuse : pair->latency;
            continue;
        }
        // Findings of one line need no space between them.
        if (story->text.length && has_findings(pair))
            SXT_TRY(end_paragraph(story));
        sxt_text_add(&story->text, story->text.length ? "\n" : "");
        add_finding(story, pair);
        if (has_findings(pair))
            SXT_TRY(end_paragraph(story));
        told++;
    }
    if (story->text.length)
        SXT_TRY(end_paragraph(story));
    return tell_the_rest(story, told, diffuse, slowest_diffuse);
}

// Requests tend to hang alike, so a few stand for all.
static struct sxt_error *tell_open(struct story *story)
{
    const struct sxt_why *why = story->why;
    SXT_AUTO(story) struct story nouns = {.noun = story->noun};
    add_nouns(&nouns, 2);
    SXT_TRY(sxt_latency_tell_open(&why->latency, sxt_text_string(&nouns.text)));
    if (!sxt_report_is_overview(why->scene.query->report))
        return NULL;
    size_t count = why->latency.args->top ? why->open_count : SXT_MIN(why->open_count, (size_t)OPEN_TOLD);
    for (size_t i = 0; i < count; i++) {
        add_finding(story, &why->cases.items[i]);
        if (i + 1 == count && count < why->open_count)
            sxt_text_add(&story->text, "\nMore that never ended are not shown: --top raises the limit.");
        SXT_TRY(end_paragraph(story));
    }
    return sxt_text_error(&nouns.text);
}

static struct sxt_error *tell_what_to_record(struct story *story)
{
    const struct sxt_why *why = story->why;
    const struct sxt_query *query = why->scene.query;
    const struct sxt_host *untraced = NULL;
    for (size_t i = why->cases.count; i-- > 0;) {
        if (why->cases.items[i].kind == SXT_CASE_SPANS)
            untraced = &query->set->hosts[why->cases.items[i].to.host];
    }
    SXT_AUTO(sxt_text) struct sxt_text lack = {0};
    SXT_TRY(sxt_explain_missing(query->set, sxt_path_missing, &lack));
    if (!lack.length && untraced)
        sxt_text_printf(&lack, "%s has no kernel trace. Record one there as on the other hosts",
                        untraced->name);
    if (!lack.length)
        return NULL;
    if (sxt_report_is_overview(query->report))
        return sxt_report_prose(query->report, "What the threads waited for is unknown, since %s",
                                sxt_text_string(&lack));
    sxt_say(query->monitor, SXT_NOTE, "what the threads waited for is unknown, since %s",
            sxt_text_string(&lack));
    return sxt_text_error(&lack);
}

struct sxt_error *sxt_why_tell(const struct sxt_why *why)
{
    struct sxt_report *report = why->scene.query->report;
    SXT_AUTO(story) struct story story = {.why = why, .noun = choose_noun(&why->latency.matcher)};
    struct sxt_pair_counts sum = sxt_latency_add_up(&why->latency);
    story.some_are_unended = sum.waits[SXT_WAIT_OPEN] || sum.waits[SXT_WAIT_LOST];
    if (!why->pairs && !story.some_are_unended)
        return NULL;
    sxt_report_set_answered(report);
    SXT_TRY(tell_open(&story));
    if (sxt_report_is_overview(report) && why->pairs) {
        SXT_TRY(tell_opening(&story));
        SXT_TRY(tell_findings(&story));
        SXT_TRY(why->slow_count || why->open_count ? sxt_why_report_tail(why) : sxt_why_report_typical(why));
    }
    return tell_what_to_record(&story);
}
