#include "present/why_text.h"

#include <ctype.h>

#include "base/escape.h"
#include "base/time_text.h"
#include "present/request_text.h"
#include "table/human.h"

// A further cause is worth a sentence if it has a tenth of the request's excess.
enum { CAUSES_TOLD = 3, LEAST_PART = 10, MILD_TIMES = 4, OPEN_TOLD = 3 };

const char *sxt_no_cause_reason(enum sxt_basis basis)
{
    static const char *const reasons[] = {
        [SXT_FROM_SPANS] = "there is no kernel trace",
        [SXT_NO_CAUSE_DOUBTFUL] = "the pair spans lost events",
        [SXT_NO_CAUSE_MOSTLY_UNKNOWN] = "most of the path is unknown",
        [SXT_NO_CAUSE_NO_THREAD] = "the second event has no known thread",
        [SXT_NO_CAUSE_TOO_LONG] = "the path is too long to follow",
        [SXT_NO_CAUSE_CLOCKS] = "its path passes between hosts whose clocks contradict their packets",
        [SXT_NO_CAUSE_UNTIED] = "its two events are on hosts whose clocks are not tied together",
        [SXT_NO_CAUSE_HANDED_ON] = "the trace does not show which thread was to end it",
    };
    return reasons[basis];
}

void sxt_text_cause(struct sxt_text *comm, struct sxt_text *detail, const struct sxt_scene *scene,
                    const struct sxt_delay_cause *cause, const struct sxt_delay_cause *far)
{
    if (far->is_pool)
        sxt_text_printf(comm, "%.*s*", SXT_STR_ARGS(sxt_name_stem(far->comm)));
    else if (far->comm)
        sxt_text_add(comm, far->comm);
    if (cause->basis > SXT_FROM_SPANS)
        sxt_text_add(detail, sxt_no_cause_reason(cause->basis));
    sxt_text_phrase(detail, scene, &far->detail, false);
    if (far != cause) {
        sxt_text_add(detail, detail->length ? ", " : "");
        sxt_text_phrase(detail, scene, &cause->detail, false);
    }
}

static void add_duration(struct sxt_text *out, const char *before, sxt_ns duration, const char *after)
{
    sxt_text_add(out, before);
    sxt_text_duration(out, duration);
    sxt_text_add(out, after);
}

static struct sxt_error *end_paragraph(struct sxt_text *out, struct sxt_report *report)
{
    const char *text = sxt_text_string(out);
    SXT_TRY(sxt_text_error(out));
    out->length = 0;
    return *text ? sxt_report_prose(report, "%s", text) : NULL;
}

static void add_ended(struct sxt_text *out, const struct sxt_why_story *story, const char *before,
                      const char *after)
{
    sxt_text_add(out, before);
    sxt_text_count(out, story->why->ended);
    sxt_text_char(out, ' ');
    sxt_text_noun(out, story->names->noun, story->why->ended);
    const struct sxt_finding *any = story->why->findings.items;
    if (any && any->description.kind == SXT_KIND_SOCKET && any->description.service) {
        sxt_text_add(out, " to ");
        sxt_printable(out, sxt_str(any->description.service));
    }
    sxt_text_add(out, after);
}

static void add_slow_count(struct sxt_text *out, const struct sxt_why_story *story, bool some_are_unended)
{
    const struct sxt_explanation *why = story->why;
    if (some_are_unended)
        add_ended(out, story, "Of the ", " that ended, ");
    if (why->slow_count) {
        sxt_text_add(out, !why->more_are_slow ? "" : some_are_unended ? "at least " : "At least ");
        sxt_text_count(out, why->slow_count);
    } else {
        sxt_text_add(out, some_are_unended ? "none" : "None");
    }
    if (!some_are_unended)
        add_ended(out, story, " of ", "");
    if (why->over != SXT_NS_MIN)
        add_duration(out, " took over ", why->over, "");
    else
        sxt_text_add(out, why->slow_count > 1 ? " were slow" : " was slow");
    if (why->incidents < why->slow_count) {
        sxt_text_add(out, ", in ");
        sxt_text_count(out, why->incidents);
        sxt_text_add(out, why->incidents > 1 ? " incidents" : " incident");
    }
}

static void add_opening(struct sxt_text *out, const struct sxt_why_story *story)
{
    const struct sxt_explanation *why = story->why;
    const struct sxt_request_counts *sum = &story->sum;
    bool some_are_unended = sum->starts[SXT_REQUEST_OPEN] || sum->starts[SXT_REQUEST_LOST];
    if (sum->untied) {
        add_ended(out, story, "How many of ",
                  " were slow is unknown: they pass between hosts whose clocks are not tied together");
    } else if (why->ended == 1 && why->over == SXT_NS_MIN) {
        sxt_text_add(out, "There is only one ");
        sxt_text_noun(out, story->names->noun, 1);
        sxt_text_add(out, some_are_unended ? " that ended" : "");
    } else {
        add_slow_count(out, story, some_are_unended);
    }
    sxt_text_add(out, " (");
    sxt_printable(out, sxt_str(story->names->from));
    sxt_text_add(out, " to ");
    sxt_printable(out, sxt_str(story->names->to));
    sxt_text_add(out, ").");
    if (sum->untimed) {
        sxt_text_add(out, " How long ");
        sxt_text_count(out, sum->untimed);
        sxt_text_add(out, " more took is unknown: the clock stepped back meanwhile.");
    }
    if (!sum->untied && !why->slow_count && why->slowest_count > why->open_count) {
        const struct sxt_finding *slowest = &why->findings.items[why->open_count];
        add_duration(out, " The slowest took ", slowest->latency, "");
        add_duration(out, " where ", slowest->median,
                     " is typical. To have some explained all the same, give --over.");
    }
}

// "GET /item/3", "Request 84", "Activation at 10:15:02.5", or "Pair (source 3, number 12)".
static void add_title(struct sxt_text *out, const struct sxt_why_story *story,
                      const struct sxt_finding *finding)
{
    if (finding->description.title) {
        sxt_printable(out, sxt_str(finding->description.title));
        return;
    }
    const struct sxt_request_names *names = story->names;
    size_t labels = finding->description.kind == SXT_KIND_EVENTS ? names->label_count : 0;
    sxt_text_char(out, (char)toupper((unsigned char)names->noun.data[0]));
    sxt_text_append(out, names->noun.data + 1, names->noun.length - 1);
    bool plain = labels == 1 &&
                 (strcmp(names->labels[0].name, "id") == 0 || strcmp(names->labels[0].name, "name") == 0);
    for (size_t i = 0; i < labels; i++) {
        sxt_text_add(out, plain ? " " : i ? ", " : " (");
        if (!plain)
            sxt_text_printf(out, "%s ", names->labels[i].name);
        sxt_text_column_cell(out, &names->labels[i], &finding->labels[i], story->scene->trace);
    }
    sxt_text_add(out, labels && !plain ? ")" : "");
    if (!labels) {
        sxt_text_add(out, " at ");
        sxt_text_time_within(out, finding->recorded_start, story->scene->trace);
    }
}

static void add_share(struct sxt_text *out, const struct sxt_scene *scene, const struct sxt_share *share,
                      bool first, bool is_span)
{
    if (is_span && !share->blame.hold.terms[0].words) {
        add_duration(out, "\n", share->time, " of that passed from ");
        sxt_text_phrase(out, scene, &share->predicate, true);
        if (scene->host_count > 1) {
            sxt_text_add(out, " on ");
            sxt_printable(out, sxt_str(scene->hosts[share->longest.host]));
        }
    } else {
        add_duration(out, first ? "\nFor " : "\nFor another ", share->time, ", ");
        sxt_text_clause(out, scene, share);
    }
    if (share->typical > share->time / LEAST_PART ||
        (is_span && !sxt_share_is_placed(share) && share->typical >= 0))
        add_duration(out, " (typically ", share->typical, ")");
    sxt_text_char(out, '.');
}

static void add_causes(struct sxt_text *out, const struct sxt_why_story *story,
                       const struct sxt_finding *finding)
{
    sxt_ns least = sxt_ns_sub(finding->latency, finding->has_peers ? finding->median : 0) / LEAST_PART;
    bool spans = finding->basis == SXT_FROM_SPANS;
    size_t told = 0;
    // Spans overlap, so a second one would tell of the same time again.
    for (; told < finding->shares.count && told < (spans ? 1 : CAUSES_TOLD); told++) {
        const struct sxt_share *share = &finding->shares.items[told];
        if ((told || spans) && sxt_share_excess(share) <= SXT_MAX(least, (sxt_ns)0))
            break;
        add_share(out, story->scene, share, told == 0, spans);
        const char *advice = story->why->causes.items[share->cause].advice;
        if (advice)
            sxt_text_printf(out, "\n  %s", advice);
    }
    if (!told && finding->shares.count)
        sxt_text_add(out, "\nNo span inside it grew by much.");
}

static void add_others(struct sxt_text *out, const struct sxt_why_story *story,
                       const struct sxt_finding *finding)
{
    const struct sxt_share *share = finding->second->shares.items;
    sxt_text_add(out, "\nThe same incident slowed ");
    sxt_text_count(out, finding->others);
    sxt_text_add(out, " more ");
    sxt_text_noun(out, story->names->noun, finding->others);
    add_duration(out, finding->others > 1 ? ", of which the slowest took " : ", which took ",
                 finding->second->latency, "");
    if (share->blame.behind.terms[0].words && share->blame.waiter) {
        sxt_text_add(out, " and queued at ");
        sxt_text_thread(out, story->scene, share->blame.waiter);
    }
    sxt_text_char(out, '.');
}

static void add_finding(struct sxt_text *out, const struct sxt_why_story *story,
                        const struct sxt_finding *finding)
{
    add_title(out, story, finding);
    add_duration(out, finding->open ? " had not ended after " : " took ", finding->latency, "");
    if (finding->has_peers)
        add_duration(out, " where ", finding->median, " is typical");
    sxt_text_char(out, '.');
    if (finding->basis <= SXT_FROM_SPANS)
        add_causes(out, story, finding);
    else if (finding->basis == SXT_NO_CAUSE_DOUBTFUL)
        sxt_text_add(out,
                     "\nIt is doubtful: events were lost meanwhile, so its two may not belong together.");
    else if (finding->basis == SXT_NO_CAUSE_MOSTLY_UNKNOWN)
        add_duration(out, "\nNo cause can be named: ", finding->shares.items[0].time,
                     " of its path is unknown, as events were lost or not recorded.");
    else
        sxt_text_printf(out, "\nNo cause can be named: %s.", sxt_no_cause_reason(finding->basis));
    if (finding->others)
        add_others(out, story, finding);
    story->suggest(story->context, out, finding);
}

// A request that is only somewhat slow, from a little of everything, has nothing to point at.
static bool is_diffuse(const struct sxt_explanation *why, const struct sxt_finding *finding)
{
    if (finding->basis != SXT_FROM_PATH || why->over != SXT_NS_MIN || !finding->has_peers)
        return false;
    sxt_ns excess = sxt_ns_sub(finding->latency, finding->median);
    return finding->latency / MILD_TIMES < finding->median &&
           sxt_share_excess(finding->shares.items) < excess / 3 * 2;
}

static struct sxt_error *tell_slowest(struct sxt_text *out, const struct sxt_why_story *story,
                                      struct sxt_report *report)
{
    const struct sxt_explanation *why = story->why;
    uint64_t told = 0, diffuse = 0, incidents = 0;
    sxt_ns slowest_diffuse = 0;
    for (size_t i = why->open_count; i < why->slowest_count && why->open_count + incidents < why->listed;
         i++) {
        const struct sxt_finding *finding = &why->findings.items[i];
        if (!finding->slow || finding->follows)
            continue;
        incidents++;
        if (is_diffuse(why, finding)) {
            slowest_diffuse = diffuse ? slowest_diffuse : finding->latency;
            diffuse += 1 + finding->others;
            continue;
        }
        // Findings that name no cause need no space between them.
        bool brief = finding->basis == SXT_FROM_SPANS && !finding->shares.count;
        SXT_TRY(brief ? NULL : end_paragraph(out, report));
        sxt_text_add(out, out->length ? "\n" : "");
        add_finding(out, story, finding);
        SXT_TRY(brief ? NULL : end_paragraph(out, report));
        told += 1 + finding->others;
    }
    SXT_TRY(end_paragraph(out, report));
    if (diffuse) {
        sxt_text_count(out, diffuse);
        sxt_text_add(out, told ? " more" : "");
        add_duration(out, diffuse > 1 ? " took up to " : " took ", slowest_diffuse,
                     ", with no one cause: --table causes has the details.\n");
    }
    if (told + diffuse < why->slow_count) {
        sxt_text_add(out, why->more_are_slow ? "At least " : "");
        sxt_text_count(out, why->slow_count - told - diffuse);
        sxt_text_add(out, " not shown: --top raises the limit.");
    }
    return end_paragraph(out, report);
}

struct sxt_error *sxt_tell_why(const struct sxt_why_story *story, struct sxt_report *report)
{
    const struct sxt_explanation *why = story->why;
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    // Requests tend to hang alike, so a few stand for all.
    size_t open = story->all_open ? why->open_count : SXT_MIN(why->open_count, (size_t)OPEN_TOLD);
    for (size_t i = 0; i < open; i++) {
        add_finding(&text, story, &why->findings.items[i]);
        if (i + 1 == open && open < why->open_count)
            sxt_text_add(&text, "\nMore that never ended are not shown: --top raises the limit.");
        SXT_TRY(end_paragraph(&text, report));
    }
    if (!why->ended)
        return NULL;
    add_opening(&text, story);
    SXT_TRY(end_paragraph(&text, report));
    return tell_slowest(&text, story, report);
}
