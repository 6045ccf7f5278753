#include "query/notices.h"

#include "base/time_text.h"
#include "table/human.h"
#include "trace/cursor.h"
#include "trace/stretches.h"

enum { DAMAGED_PLACES_TOLD = 20 };

void sxt_text_span(struct sxt_text *out, struct sxt_span span)
{
    if (span.begin != SXT_NS_MIN) {
        sxt_text_add(out, "from ");
        sxt_text_time(out, span.begin);
    }
    if (span.end == SXT_NS_MAX) {
        sxt_text_add(out, " on");
        return;
    }
    sxt_text_add(out, span.begin == SXT_NS_MIN ? "up to " : " to ");
    sxt_text_time(out, span.end);
}

// Appends why the span can hold no event; nothing if it can.
static struct sxt_error *describe_if_outside(const struct sxt_query *query, struct sxt_text *out)
{
    if (sxt_span_is_all(query->span))
        return NULL;
    struct sxt_span trace;
    SXT_TRY(sxt_set_span(query->set, &trace));
    if (sxt_span_is_empty(trace)) {
        sxt_text_add(out, "no event in the trace has a time, so --begin and --end cannot choose among them");
    } else if (sxt_span_is_empty(sxt_span_intersection(trace, query->span))) {
        sxt_text_add(out, "the span ");
        sxt_text_span(out, sxt_recorded_span(query->set, query->span));
        sxt_text_add(out, " lies outside the trace,\n  which runs ");
        sxt_text_span(out, sxt_recorded_span(query->set, trace));
    }
    return sxt_text_error(out);
}

struct sxt_error *sxt_tell_if_outside(const struct sxt_query *query)
{
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    SXT_TRY(describe_if_outside(query, &text));
    if (text.length)
        sxt_say(query->monitor, SXT_WARNING, "%s", sxt_text_string(&text));
    return NULL;
}

static struct sxt_error *span_has_events(const struct sxt_query *query, bool *ret)
{
    SXT_AUTO(sxt_cursor) struct sxt_cursor *cursor = NULL;
    struct sxt_batch batch;
    SXT_TRY(sxt_cursor_create(query->set, &(struct sxt_selection){.span = query->span}, &cursor));
    SXT_TRY(sxt_cursor_read(cursor, &batch));
    *ret = batch.count;
    return sxt_team_any(query->set->team, ret);
}

struct sxt_error *sxt_tell_why_empty(const struct sxt_query *query)
{
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    SXT_TRY(describe_if_outside(query, &text));
    if (text.length) // That has been told.
        return NULL;
    bool has_events;
    SXT_TRY(span_has_events(query, &has_events));
    if (has_events && !query->filter)
        return NULL;
    sxt_text_add(&text, has_events ? "nothing passes --filter" : "the trace has no events");
    if (!sxt_span_is_all(query->span)) {
        sxt_text_char(&text, ' ');
        sxt_text_span(&text, sxt_recorded_span(query->set, query->span));
    }
    sxt_say(query->monitor, SXT_NOTE, "%s", sxt_text_string(&text));
    return NULL;
}

struct lost {
    uint64_t count;
    bool uncounted; // There is more, but the trace does not say how much.
};

static struct lost sum_losses(const struct sxt_set *set, struct sxt_span span, enum sxt_loss_kind kind)
{
    struct lost lost = {0};
    SXT_EACH_OF(stream, set->streams, set->stream_count) {
        SXT_EACH(loss, &stream->losses) {
            if (loss->kind != kind ||
                sxt_span_is_empty(sxt_span_intersection(span, sxt_stream_span(stream, loss->span))))
                continue;
            lost.count += SXT_MIN(loss->count, UINT64_MAX - lost.count);
            lost.uncounted |= !loss->count;
        }
    }
    return lost;
}

static void describe_lost(struct lost lost, const char *verb, const char *noun, struct sxt_text *out)
{
    if (!lost.count && !lost.uncounted)
        return;
    sxt_text_printf(out, "%s%s ", out->length ? " and " : "", verb);
    if (!lost.count) {
        sxt_text_printf(out, "some %ss", noun);
        return;
    }
    sxt_text_add(out, lost.uncounted ? "at least " : "");
    sxt_text_counted(out, lost.count, noun);
}

static void tell_losses(const struct sxt_set *set, struct sxt_span span, struct sxt_monitor *monitor)
{
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    describe_lost(sum_losses(set, span, SXT_LOST_EVENTS), "discarded", "event", &text);
    describe_lost(sum_losses(set, span, SXT_LOST_PACKETS), "lost", "packet", &text);
    if (text.length)
        sxt_say(monitor, SXT_WARNING, "the tracer %s; 'sextant info --table losses' says when",
                sxt_text_string(&text));
}

void sxt_tell_gaps(const struct sxt_set *set, struct sxt_span span, struct sxt_monitor *monitor)
{
    sxt_oddity_report(set->damage, monitor);
    tell_losses(set, span, monitor);
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    SXT_AUTO_FREE struct sxt_damage_list places = {0};
    struct sxt_error *err = sxt_damage_list(set->damage, &places);
    if (err)
        sxt_say_error(monitor, SXT_DAMAGE, sxt_error_wrap(err, "cannot list the damaged places"));
    for (size_t i = 0; i < places.count && i <= DAMAGED_PLACES_TOLD; i++) {
        text.length = 0;
        if (i < DAMAGED_PLACES_TOLD) {
            sxt_error_describe(places.items[i].error, &text);
        } else {
            sxt_text_counted(&text, places.count - i, "more place");
            sxt_text_add(&text, "; 'sextant info --table damage' lists them all");
        }
        sxt_say(monitor, SXT_DAMAGE, "%s", sxt_text_string(&text));
    }
}

void sxt_ignore_filter(struct sxt_query *query, const char *advice)
{
    if (query->filter)
        sxt_say(query->monitor, SXT_WARNING, "--filter changes nothing here: %s", advice);
    query->filter = NULL;
}
