// The source whose requests are spans (docs/spans.md). Each name is a service. With none asked for, `why`
// takes an MPI program's communication, each call apart; or else the name whose spans lost most time.
#include "base/escape.h"
#include "request/described.h"
#include "spans/otf2.h"
#include "spans/sums.h"

struct span_source {
    struct sxt_service *service;
    SXT_ARRAY(const struct sxt_span_kind *) kinds; // NULL for those that are not wanted.
    struct sxt_text text;                          // Of --by.
};

static void close_spans(void *state)
{
    struct span_source *self = state;
    free(self->kinds.items);
    sxt_text_deinit(&self->text);
    free(self);
}

static bool is_communication(const struct sxt_span_kind *kind)
{
    return sxt_is_mpi_collective(kind) || sxt_is_mpi_receive(kind);
}

// Other pairs are the first source's. Functions would crowd a list that has anything else.
static bool is_wanted(const struct sxt_service *service, const struct sxt_span_kind *kind, bool is_mpi)
{
    const struct sxt_service_options *options = &service->options;
    if (options->service)
        return sxt_is(kind->name, options->service) &&
               !(options->has_others && kind->origin == SXT_SPAN_PAIR);
    if (is_mpi && !options->all_services)
        return is_communication(kind);
    return kind->origin != SXT_SPAN_PAIR && !(kind->origin == SXT_SPAN_CALL && options->has_others);
}

// Leaves the name with most time beyond its median. That is the outermost of those that repeat and vary.
static struct sxt_error *keep_one_name(struct span_source *self, const char **ret)
{
    const struct sxt_query *query = self->service->query;
    SXT_AUTO(sxt_span_sums) struct sxt_span_sums sums = {self->service->spans, .starts = query->span};
    SXT_TRY(sxt_sum_spans(&sums, query->set));
    sxt_i128 most = -1;
    SXT_EACH(kind, &self->kinds) {
        uint32_t group = *kind ? sxt_span_group_of(&sums, (uint32_t)(kind - self->kinds.items)) : SXT_NONE;
        struct sxt_histogram *durations = group == SXT_NONE ? NULL : sxt_histogram_of(&sums.groups, group);
        if (!durations)
            continue;
        sxt_i128 score = 0; // How much they vary, and then how long they take.
        if (durations->count) {
            sxt_ns median = sxt_histogram_quantile(durations, 500);
            sxt_ns excess = SXT_MAX(sxt_ns_clamp(durations->total - (sxt_i128)median * durations->count),
                                    sxt_ns_sub(durations->max, median));
            score =
                (sxt_i128)(durations->count > 2 ? excess : 0) * SXT_NS_MAX + sxt_ns_clamp(durations->total);
        }
        if (score > most) {
            most = score;
            *ret = (*kind)->name;
        }
    }
    SXT_EACH(kind, &self->kinds)
        *kind = *kind && *ret && sxt_is((*kind)->name, *ret) ? *kind : NULL;
    return NULL;
}

static struct sxt_error *say_choice(const struct sxt_query *query, const char *name)
{
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_shell_option(&text, "service", name);
    sxt_say(query->monitor, SXT_NOTE, "chose%s; 'sextant spans' lists the others", SXT_TRY_STRING(&text));
    return NULL;
}

static struct sxt_error *open_spans(struct sxt_service *service)
{
    struct span_source *self = service->state = SXT_TRY_ALLOC(calloc(1, sizeof(*self)));
    struct sxt_service_options *options = &service->options;
    self->service = service;
    SXT_TRY(sxt_service_find_named_spans(service));
    if (!service->has_named_spans)
        return sxt_fail(SXT_E_NOT_FOUND, "there are no such spans");
    SXT_TRY(sxt_service_open_spans(service));
    bool is_mpi = false;
    for (uint32_t i = 0; i < sxt_spans_kind_count(service->spans); i++) {
        SXT_TRY(SXT_PUSH(&self->kinds, NULL));
        SXT_TRY(sxt_spans_kind(service->spans, i, &self->kinds.items[i]));
        is_mpi |= is_communication(self->kinds.items[i]);
    }
    SXT_EACH(kind, &self->kinds)
        *kind = is_wanted(service, *kind, is_mpi) ? *kind : NULL;
    const char *name = options->service;
    bool chooses = !name && !options->all_services;
    SXT_TRY(chooses && !is_mpi ? keep_one_name(self, &name) : NULL);
    if (!SXT_ANY(i, self->kinds.count, self->kinds.items[i]))
        return sxt_fail(SXT_E_NOT_FOUND, "there are no such spans");
    SXT_TRY(chooses && name ? say_choice(service->query, name) : NULL);
    if (chooses && is_mpi) {
        sxt_text_printf(&self->text, "service%s%s", options->by ? "," : "", options->by ? options->by : "");
        options->by = SXT_TRY_STRING(&self->text);
    }
    return sxt_service_describe(service, is_mpi ? "call" : "span", "entry", "exit");
}

// The tags of its ends are its kind and its thread.
static struct sxt_error *add_span(void *context, const struct sxt_indexed_span *span)
{
    static const enum sxt_request_status statuses[] = {[SXT_SPAN_ENDED] = SXT_REQUEST_ENDED,
                                                       [SXT_SPAN_OPEN] = SXT_REQUEST_OPEN,
                                                       [SXT_SPAN_CUT] = SXT_REQUEST_LOST};
    struct span_source *self = context;
    const struct sxt_span_kind *kind = self->kinds.items[span->kind];
    if (!kind)
        return NULL;
    const struct sxt_span_thread *thread = sxt_spans_thread(self->service->spans, span->thread);
    struct sxt_request_description description = {SXT_KIND_SPAN,      thread->host,
                                                  kind->name,         .title = kind->name,
                                                  .tid = thread->tid, .comm = thread->comm};
    struct sxt_value label = sxt_span_label(kind, span->values);
    char text[SXT_MAX_SPAN_TEXT + 1];
    if (label.kind == SXT_STRING) {
        *(char *)mempcpy(text, label.s.data, sxt_span_text_length(label.s)) = '\0';
        description.label = text;
    }
    struct sxt_end from = {span->start, thread->tid, .host = thread->host, .tag = span->kind,
                           .cpu = SXT_NO_CPU},
                   to = {span->end,           thread->tid,       .host = thread->host,
                         .tag = span->thread, .cpu = SXT_NO_CPU, .is_to = true};
    // Nothing bounds one whose end was lost.
    return sxt_service_add_described(
        self->service,
        (struct sxt_request){.from = &from,
                             .to = span->ending == SXT_SPAN_ENDED ? &to : NULL,
                             .duration = span->ending == SXT_SPAN_CUT ? SXT_NS_MAX
                                                                      : sxt_ns_sub(span->end, span->start),
                             .status = statuses[span->ending],
                             .description = &description});
}

static struct sxt_error *read_spans(struct sxt_service *service)
{
    SXT_TRY(sxt_service_begin(service));
    return sxt_spans_read(service->spans, (struct sxt_span_choice){service->query->span, SXT_NONE, 0},
                          add_span, service->state);
}

static void warn(const struct sxt_service *service)
{
    sxt_spans_warn(service->spans);
}

static struct sxt_error *is_likely(const struct sxt_set *set, bool *ret)
{
    return sxt_spans_are_likely(set, NULL, NULL, ret);
}

const struct sxt_request_source sxt_span_source = {
    .kind = SXT_KIND_SPAN,
    .open = open_spans,
    .read = read_spans,
    .warn = warn,
    .count_losses = sxt_count_any_losses,
    .close = close_spans,
    .is_likely = is_likely,
};
