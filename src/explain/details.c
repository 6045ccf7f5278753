// Looks into the shares that will be shown: the functions that their threads were in, and whatever else their
// causes find.
#include "explain/cause.h"
#include "explain/spans.h"
#include "stacks/thread_samples.h"

// Each search reads part of the trace again, so a share with less of its request's time goes without.
enum { LEAST_PART = 10 };

struct wait_search {
    const struct sxt_stacks *stacks;
    const char *function;
};

static struct sxt_error *take_switch(void *context, const struct sxt_event *event,
                                     const struct sxt_stack *stack)
{
    (void)event;
    struct wait_search *search = context;
    const struct sxt_named_function *function =
        stack->depth
            ? sxt_stacks_function(search->stacks, stack->frames[sxt_waiting_frame(search->stacks, stack)])
            : NULL;
    search->function = function && function->named ? function->name : NULL;
    return NULL;
}

static struct sxt_error *find_functions(struct sxt_explainer *explainer, struct sxt_share *share)
{
    const struct sxt_set *set = explainer->service->query->set;
    const struct sxt_segment *segment = &share->longest;
    const struct sxt_object *waiter = share->blame.waiter;
    SXT_TRY(explainer->stacks ? NULL : sxt_stacks_create(set, explainer->symbols, &explainer->stacks));
    if (segment->state == SXT_PATH_RUNNING && segment->thread) {
        struct sxt_span span = {SXT_MAX(share->span.begin, share->sampled.begin),
                                SXT_MIN(share->span.end, share->sampled.end)};
        struct sxt_hottest hottest;
        SXT_TRY(sxt_hottest_function(explainer->stacks, set, &set->hosts[segment->host], segment->thread->id,
                                     span, &hottest));
        // One sample, or a few among many, would be chance.
        if (hottest.samples > 1 && hottest.samples >= hottest.all_samples / 4) {
            share->running_in = hottest.function.name;
            share->caller = hottest.caller;
        }
    }
    if (!waiter || (waiter == segment->thread && segment->state == SXT_PATH_RUNNING))
        return NULL;
    // Its own edge starts with the switch that it was still waiting after.
    const struct sxt_host *host = &set->hosts[waiter->host];
    struct sxt_arrival wait;
    SXT_TRY(sxt_world_look(&explainer->reader, waiter->host,
                           sxt_world_number(explainer->result.world, waiter),
                           sxt_host_own_time(host, segment->start + sxt_segment_length(segment) / 2), &wait));
    if (wait.own.to == SXT_NONE || wait.own.kind <= SXT_EDGE_RUNNING)
        return NULL;
    struct wait_search search = {explainer->stacks, NULL};
    struct sxt_span at = {sxt_host_time(host, wait.own.start), sxt_host_time(host, wait.own.start)};
    SXT_TRY(
        sxt_visit_thread_stacks(explainer->stacks, set, host, waiter->id, at, true, take_switch, &search));
    share->waiting_in = search.function;
    return NULL;
}

static struct sxt_error *add_to_share(struct sxt_explainer *explainer, struct sxt_share *share)
{
    const struct sxt_cause_type *type = sxt_type_of_cause(explainer, share->cause);
    SXT_TRY(type->add_details ? type->add_details(explainer, share) : NULL);
    SXT_TRY(find_functions(explainer, share));
    return sxt_find_called_functions(explainer, share);
}

struct sxt_error *sxt_add_details(struct sxt_explainer *explainer)
{
    const struct sxt_explanation *result = &explainer->result;
    size_t listed_incidents = result->listed - result->open_count;
    for (size_t i = 0; i < result->slowest_count; i++) {
        struct sxt_finding *finding = &result->findings.items[i];
        bool is_shown = i < result->listed ||
                        (finding->incident && !finding->follows && finding->incident <= listed_incidents);
        SXT_EACH(share, &finding->shares) {
            if (finding->basis == SXT_FROM_PATH && share->time >= finding->latency / LEAST_PART &&
                (is_shown || result->causes.items[share->cause].example == share))
                SXT_TRY(add_to_share(explainer, share));
        }
    }
    return NULL;
}
