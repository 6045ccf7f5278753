// An MPI call waited for another rank. Evidence: while it lasted, that rank was the last to enter the same
// collective, or sent the message that it received.
#include <inttypes.h>

#include "explain/cause.h"
#include "explain/spans.h"
#include "spans/otf2.h"

struct rank_search {
    struct sxt_spans *spans;
    const struct sxt_finding *finding;
    struct sxt_value fields[SXT_MPI_FIELDS]; // Of its own call.
    uint32_t late;                           // A thread; or SXT_NONE.
    sxt_ns arrival;
};

static struct sxt_error *find_own_call(void *context, const struct sxt_indexed_span *span)
{
    struct rank_search *self = context;
    if (span->kind == self->finding->from.tag && span->start == self->finding->from.time)
        sxt_get_span_values(span->values, SXT_MPI_FIELDS, self->fields);
    return NULL;
}

static struct sxt_error *offer_arrival(void *context, const struct sxt_indexed_span *span)
{
    struct rank_search *self = context;
    const struct sxt_span_thread *thread = sxt_spans_thread(self->spans, span->thread);
    const struct sxt_value *root = &self->fields[SXT_MPI_ROOT];
    if (span->kind != self->finding->from.tag || span->start <= self->arrival ||
        thread->host != self->finding->to.host || (root->kind != SXT_NULL && root->i != thread->tid))
        return NULL;
    struct sxt_value fields[SXT_MPI_ROOT];
    sxt_get_span_values(span->values, SXT_COUNT(fields), fields);
    if (!SXT_ANY(i, SXT_COUNT(fields),
                 fields[i].kind == SXT_NULL || sxt_value_compare(&fields[i], &self->fields[i]))) {
        self->late = span->thread;
        self->arrival = span->start;
    }
    return NULL;
}

static struct sxt_error *share_wait(struct sxt_explainer *explainer, struct sxt_finding *finding,
                                    bool is_shown)
{
    struct sxt_spans *spans = explainer->service->spans;
    struct rank_search self = {spans, finding, .late = SXT_NONE, .arrival = finding->from.time};
    struct sxt_span time = {finding->from.time, finding->to.time};
    const struct sxt_span_kind *kind;
    SXT_TRY(sxt_spans_kind(spans, finding->from.tag, &kind));
    bool is_collective = sxt_is_mpi_collective(kind);
    if (!is_collective && !sxt_is_mpi_receive(kind))
        return NULL;
    SXT_TRY(sxt_spans_read(spans,
                           (struct sxt_span_choice){{time.end, time.end}, finding->to.tag, finding->latency},
                           find_own_call, &self));
    if (is_collective) {
        SXT_TRY(sxt_spans_read(spans, (struct sxt_span_choice){time, SXT_NONE, 0}, offer_arrival, &self));
    } else if (self.fields[SXT_MPI_SENT_AFTER].kind == SXT_INT && self.fields[SXT_MPI_SENT_AFTER].i > 0) {
        self.late = sxt_spans_find_thread(spans, finding->to.host, self.fields[SXT_MPI_SENDER].i);
        self.arrival = sxt_ns_add(time.begin, self.fields[SXT_MPI_SENT_AFTER].i);
    }
    struct sxt_span wait = {time.begin, SXT_MIN(self.arrival, time.end)};
    struct sxt_share rest = {.time = sxt_ns_sub(time.end, self.late == SXT_NONE ? time.begin : wait.end),
                             .blame.hold = SXT_PHRASE({" was in ", SXT_TERM_NAME, .name = kind->name},
                                                      {.words = ", and no rank is known to have been late"}),
                             .waiting_in = kind->name};
    if (self.late != SXT_NONE)
        rest.blame.hold.terms[1].words = " after that rank had come";
    SXT_TRY(sxt_add_span_share(explainer, finding, &sxt_inner_span_cause, finding->to.tag,
                               SXT_PHRASE({"", SXT_TERM_NAME, .name = kind->name}), rest));
    if (self.late == SXT_NONE)
        return NULL;
    const struct sxt_span_thread *late = sxt_spans_thread(spans, self.late);
    const char *doing = NULL;
    const char *who =
        late->comm ? late->comm
                   : SXT_TRY_ALLOC(sxt_arena_printf(&explainer->arena, "location %" PRId64, late->tid));
    SXT_TRY(is_shown ? sxt_main_function(spans, self.late, wait, &doing) : NULL);
    const char *how =
        is_collective ? (self.fields[SXT_MPI_ROOT].kind == SXT_NULL ? ", which arrived last" : ", the root")
                      : ", which sent late";
    struct sxt_share share = {
        .time = sxt_ns_sub(wait.end, wait.begin),
        .span = wait,
        .predicate = SXT_PHRASE({"waits for ", SXT_TERM_NAME, .name = who}, {.words = how},
                                {" and was in ", SXT_TERM_NAME, .name = doing}),
        .blame.hold = SXT_PHRASE({" waited for ", SXT_TERM_NAME, .name = who}, {.words = how},
                                 {.words = doing ? ": it was in " : ""}),
        .blame.behind = SXT_PHRASE({"", SXT_TERM_NAME, .name = doing}),
        .culprit = {late->host, sxt_tid_value(late->tid), late->comm},
        .waiting_in = kind->name};
    return sxt_add_span_share(explainer, finding, &sxt_late_rank_cause, finding->to.tag,
                              SXT_PHRASE({is_collective ? "a late rank in " : "a late sender in ",
                                          SXT_TERM_NAME, .name = kind->name}),
                              share);
}

static struct sxt_error *share_waits(struct sxt_explainer *explainer)
{
    for (size_t i = 0; i < explainer->result.findings.count; i++) {
        struct sxt_finding *finding = &explainer->result.findings.items[i];
        if (finding->description.kind == SXT_KIND_SPAN && finding->basis == SXT_FROM_SPANS && !finding->open)
            SXT_TRY(share_wait(explainer, finding, i < explainer->result.slowest_count));
    }
    return NULL;
}

const struct sxt_cause_type sxt_late_rank_cause = {
    .word = "lock",
    .advice = "Spread that work more evenly over the ranks.",
    .without_path = share_waits,
};
