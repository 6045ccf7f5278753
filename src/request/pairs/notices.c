#include "request/pairs/notices.h"

#include <inttypes.h>

#include "base/escape.h"

enum { CANDIDATES_SHOWN = 8 };

struct sxt_error *sxt_pairs_say_choice(const struct sxt_service *service,
                                       const struct sxt_candidates *candidates)
{
    const struct sxt_query *query = service->query;
    struct sxt_question asked = service->options.pairs;
    if (!sxt_team_leads(query->set->team) || service->options.all_services ||
        (sxt_question_is_complete(&asked) && asked.pairing == candidates->list.items[0].question.pairing))
        return NULL;
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_text_add(&text, "chose ");
    sxt_question_options(&text, &candidates->list.items[0].question);
    size_t count = candidates->list.count;
    if (count > 1)
        sxt_text_add(&text, "\nthe trace has other pairs too:");
    for (size_t i = 1; i < count && i <= CANDIDATES_SHOWN; i++) {
        sxt_text_printf(&text, "\n  sextant %s ", service->options.command);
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

static void explain_no_pairs(const struct sxt_service *service, const struct sxt_request_counts *sum)
{
    const struct sxt_query *query = service->query;
    const char *from = service->names.from, *to = service->names.to;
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

void sxt_pairs_warn(const struct sxt_service *service, enum sxt_pairing pairing)
{
    struct sxt_request_counts sum = sxt_service_sum(service);
    struct sxt_monitor *monitor = service->query->monitor;
    if (!sum.ended)
        explain_no_pairs(service, &sum);
    if (sum.untimed)
        sxt_say(monitor, SXT_WARNING,
                "the latency of %" PRIu64 " of %" PRIu64
                " pairs is unknown: they span a step back of the clock",
                sum.untimed, sum.ended);
    if (sum.doubtful > sum.untimed)
        sxt_say(
            monitor, SXT_WARNING, "%" PRIu64 " of %" PRIu64 " pairs are doubtful: they span lost events%s",
            sum.doubtful - sum.untimed, sum.ended,
            sum.set_aside > sum.untimed ? ", and their key is reused, so the figures leave them out" : "");
    if (sum.negative)
        sxt_say(monitor, SXT_WARNING, "%" PRIu64 " of %" PRIu64 " pairs end before they start%s",
                sum.negative, sum.ended,
                service->query->set->host_count > 1 ? "; the hosts' clocks may disagree" : "");
    if (sum.untied)
        sxt_say(monitor, SXT_WARNING,
                "%" PRIu64 " of %" PRIu64 " pairs pass between hosts whose clocks are not tied together, "
                "so their times include the unknown difference between those",
                sum.untied, sum.ended);
    if (sum.contested && sum.unmatched_from && pairing == SXT_FIFO)
        sxt_say(monitor, SXT_WARNING,
                "%" PRIu64 " of %" PRIu64
                " pairs had a key that was open more than once, and some ends are missing, "
                "which can shift them; add a field to --key",
                sum.contested, sum.ended);
}
