#include "compare/gather.h"

#include "compare/syscalls.h"
#include "kernel/profile.h"
#include "match/gaps.h"

// Reading may find damage, so this comes last.
static struct sxt_error *note_losses(struct sxt_gatherer *self)
{
    SXT_AUTO(sxt_gaps) struct sxt_gaps gaps = {0};
    SXT_TRY(sxt_gaps_init(&gaps, self->query->set, NULL, self->span));
    self->draft.lost_events = sxt_ns_clamp(gaps.lost_events);
    SXT_EACH(gap, &gaps.list) {
        struct sxt_span lost = sxt_span_intersection(gap->span, self->span);
        if (!sxt_span_is_empty(lost))
            self->draft.lost_time = sxt_ns_add(self->draft.lost_time, sxt_ns_sub(lost.end, lost.begin));
    }
    return NULL;
}

struct sxt_error *sxt_gather_digest(const struct sxt_query *query, const struct sxt_digest_options *options,
                                    struct sxt_digest *digest)
{
    const struct sxt_set *set = query->set;
    SXT_AUTO(sxt_gatherer) struct sxt_gatherer self = {query, options, .draft.tracer = ""};
    SXT_TRY(sxt_set_span(set, &self.span));
    self.span = sxt_span_intersection(self.span, query->span);
    if (sxt_span_is_empty(self.span))
        return sxt_gather_finish(&self, digest);
    self.draft.duration = sxt_ns_sub(self.span.end, self.span.begin);
    const struct sxt_host *host = SXT_FIND(one, set->hosts, set->host_count, one->kernel);
    self.draft.tracer = !host ? "" : sxt_host_profile(host)->tracer == &sxt_lttng_tracer ? "lttng" : "other";
    SXT_AUTO(sxt_syscall_tally) struct sxt_syscall_tally syscalls = {.gatherer = &self};
    SXT_TRY(sxt_syscall_tally_open(&syscalls));
    SXT_TRY(sxt_gather_requests(&self, &syscalls.guest));
    if (!query->filter_text) {
        SXT_TRY(sxt_gather_functions(&self));
        SXT_TRY(sxt_gather_heaps(&self));
        SXT_TRY(sxt_gather_syscalls(&syscalls));
    }
    SXT_TRY(note_losses(&self));
    return sxt_gather_finish(&self, digest);
}
