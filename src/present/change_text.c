#include "present/change_text.h"

#include <math.h>

#include "base/escape.h"
#include "base/time_text.h"
#include "table/human.h"

static void add_name(struct sxt_text *out, const char *before, const char *name)
{
    sxt_text_add(out, *name ? before : "");
    sxt_printable(out, sxt_str(name));
}

void sxt_text_subject(struct sxt_text *out, const struct sxt_subject *subject)
{
    const char *actor = subject->actor, *part = subject->part;
    sxt_text_printf(out, "%s%s%s%s", subject->service, *subject->label ? " " : "", subject->label,
                    *subject->service && *part ? ": " : "");
    if (subject->kind == SXT_CHANGE_CALL)
        sxt_text_printf(out, "%s -> %s", actor, part);
    else
        sxt_text_printf(out, "%s%s%s", part, *part && *actor ? " in " : "", actor);
}

void sxt_text_amount(struct sxt_text *out, enum sxt_change_measure measure, double amount)
{
    double size = fmin(fabs(amount), 9e18);
    sxt_text_add(out, amount < 0 ? "-" : "");
    if (measure == SXT_MEASURE_BYTES)
        sxt_text_size(out, (uint64_t)llround(size));
    else if (measure != SXT_MEASURE_COUNT)
        sxt_text_duration(out, llround(size));
    else if (size >= 100)
        sxt_text_count(out, (uint64_t)llround(size));
    else
        sxt_text_printf(out, "%g", round(size * 100) / 100);
}

static void add_from_to(struct sxt_text *out, const struct sxt_change *change)
{
    sxt_text_add(out, " went from ");
    sxt_text_amount(out, change->subject.measure, change->before);
    sxt_text_add(out, " to ");
    sxt_text_amount(out, change->subject.measure, change->after);
}

void sxt_text_change(struct sxt_text *out, const struct sxt_change *change)
{
    SXT_AUTO(sxt_text) struct sxt_text name = {0};
    sxt_text_subject(&name, &change->subject);
    sxt_text_add(out, sxt_change_kind_name(change->subject.kind));
    add_name(out, " ", sxt_text_string(&name));
    sxt_text_printf(out, ": %s", sxt_change_measure_name(change->subject.measure));
    add_from_to(out, change);
    out->failed |= name.failed;
}

static void add_requests(struct sxt_text *out, const struct sxt_subject *subject)
{
    add_name(out, "", subject->label);
    add_name(out, *subject->label ? " in " : "", subject->service);
}

static void add_latency(struct sxt_text *out, const struct sxt_change *change, bool leads)
{
    if (change->subject.measure == SXT_MEASURE_P99)
        sxt_text_add(out, leads ? "The p99 of " : "the p99 of ");
    add_requests(out, &change->subject);
    add_from_to(out, change);
}

static void add_calls(struct sxt_text *out, const struct sxt_change *change)
{
    // Where only some requests changed, the mean is nobody's count.
    bool varies =
        change->high_after > change->high_before && (double)change->high_after > 1.5 * change->after;
    double after = varies ? (double)change->high_after : change->after;
    add_name(out, "", change->subject.actor);
    sxt_text_add(out, varies ? " now makes up to " : " now makes ");
    sxt_text_amount(out, SXT_MEASURE_COUNT, after);
    add_name(out, after == 1 ? " call to " : " calls to ", change->subject.part);
    sxt_text_add(out, varies && change->high_before ? " where it made up to " : " where it made ");
    sxt_text_amount(out, SXT_MEASURE_COUNT, varies ? (double)change->high_before : change->before);
    if (varies) {
        sxt_text_add(out, " (the mean");
        add_from_to(out, change);
        sxt_text_add(out, ")");
    }
}

static void add_explanation(struct sxt_text *out, const struct sxt_change *change, bool leads)
{
    const struct sxt_subject *subject = &change->subject;
    bool is_count = subject->measure == SXT_MEASURE_COUNT;
    if (subject->measure <= SXT_MEASURE_P99) {
        add_latency(out, change, leads);
        return;
    }
    if (subject->kind == SXT_CHANGE_CALL && is_count) {
        add_calls(out, change);
        return;
    }
    sxt_text_add(out, leads ? "The " : "the ");
    if (subject->kind == SXT_CHANGE_CALL) {
        add_name(out, "time in calls from ", subject->actor);
        add_name(out, " to ", subject->part);
    } else if (subject->kind == SXT_CHANGE_CAUSE) {
        add_name(out, "time with the cause ", subject->part);
        add_name(out, " in ", subject->actor);
    } else if (subject->kind == SXT_CHANGE_MEMORY) {
        sxt_text_add(out, "memory never freed");
        add_name(out, " from ", subject->part);
        add_name(out, " in ", subject->actor);
    } else {
        add_name(out, is_count ? "calls of " : "time in ", subject->part);
        add_name(out, " by ", subject->actor);
    }
    add_from_to(out, change);
    sxt_text_add(out, (const char *[]){" a request", " a call", " a second"}[change->per]);
}

void sxt_text_doubt(struct sxt_text *out, const struct sxt_comparison *comparison)
{
    const uint64_t *lost = comparison->lost_events;
    if (comparison->doubt == SXT_DOUBT_LOST_EVENTS) {
        sxt_text_printf(
            out, "%s lost events. Record with larger buffers, or leave the loss out with --begin and --end",
            lost[0] && lost[1] ? "both recordings"
            : lost[0]          ? "BEFORE"
                               : "AFTER");
    } else if (comparison->doubt == SXT_DOUBT_NOTHING_SHARED) {
        sxt_text_add(out, "the recordings have no service in common. 'sextant requests' lists those of each");
    } else if (comparison->doubt == SXT_DOUBT_TOO_FEW) {
        sxt_text_add(out, "there are too few requests");
        add_name(out, " of ", comparison->service ? comparison->service : "");
        sxt_text_add(out, ": ");
        sxt_text_count(out, comparison->requests[SXT_BEFORE]);
        sxt_text_add(out, " before and ");
        sxt_text_count(out, comparison->requests[SXT_AFTER]);
        sxt_text_printf(out, " after, where %d of each are needed", SXT_ENOUGH_REQUESTS);
    }
}

void sxt_text_headline(struct sxt_text *out, const struct sxt_comparison *comparison)
{
    const struct sxt_change *first = comparison->changes.items, *request = comparison->request;
    if (!comparison->regressions && comparison->doubt) {
        sxt_text_add(out, "Sextant cannot tell whether anything got slower, since ");
        sxt_text_doubt(out, comparison);
    } else if (!comparison->regressions && !comparison->improvements) {
        sxt_text_add(out, "No regression: nothing changed by more than chance and the threshold allow");
    } else {
        sxt_text_add(out, comparison->regressions ? "" : "No regression. ");
        bool has_context = request != first && (request || (*first->subject.service && *first->subject.part));
        if (has_context && request) {
            add_latency(out, request, true);
        } else if (has_context) {
            sxt_text_add(out, "For ");
            add_requests(out, &first->subject);
        }
        sxt_text_add(out, !has_context ? "" : request ? ": " : ", ");
        add_explanation(out, first, !has_context);
    }
    sxt_text_char(out, '.');
}
