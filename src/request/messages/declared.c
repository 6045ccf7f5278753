// The source whose requests are the messages that a model declares, and chains of them (docs/models.md).
#include <inttypes.h>

#include "index/flows/flows.h"
#include "request/described.h"
#include "request/messages/beats.h"

#define LINK " -> "

enum { UNHEARD_SHOWN = 5 };

// The messages of one name.
struct topic {
    const char *name;
    uint64_t deliveries, admitted, unheard; // The last two are of the latest reading.
    sxt_ns total;
    struct sxt_flow_end receiver; // The latest.
    bool is_broadcast;            // Nobody owes them a receive.
};

struct declared_messages {
    struct sxt_models *models;
    struct sxt_flows *flows;
    struct sxt_gaps gaps;
    struct sxt_beats beats;
    struct topic *topics; // By the number of the name.
    uint32_t chosen;      // The one to explain; or SXT_NONE for all that the options admit.
    struct sxt_text chain_name;
};

static void close_messages(void *state)
{
    struct declared_messages *self = state;
    sxt_flows_destroy(self->flows);
    sxt_models_destroy(self->models);
    sxt_gaps_deinit(&self->gaps);
    sxt_beats_deinit(&self->beats);
    sxt_text_deinit(&self->chain_name);
    free(self->topics);
    free(self);
}

static bool mark_classes(const struct sxt_set *set, const struct sxt_models *models, bool *classes)
{
    bool any = false;
    SXT_EACH_OF(host, set->hosts, set->host_count)
        any |= sxt_models_mark_message_classes(models, host, classes);
    return any;
}

static bool wants_chain(const struct sxt_service *service)
{
    return service->options.service && strstr(service->options.service, LINK);
}

// `hops` go backwards. The name is good until the next call.
static struct sxt_error *describe(struct declared_messages *self, const struct sxt_delivery *hops,
                                  size_t count, struct sxt_request_description *ret)
{
    self->chain_name.length = 0;
    for (size_t i = count; count > 1 && i--;) {
        sxt_text_add(&self->chain_name, hops[i].name);
        sxt_text_add(&self->chain_name, i ? LINK : "");
    }
    *ret = (struct sxt_request_description){count > 1 ? SXT_KIND_CHAIN : SXT_KIND_MESSAGE,
                                            hops->to.host,
                                            count > 1 ? sxt_text_string(&self->chain_name) : hops->name,
                                            hops->to.label,
                                            .client = hops[count - 1].from.label,
                                            .tid = hops->to.tid,
                                            .comm = hops->to.comm};
    return sxt_text_error(&self->chain_name);
}

// A chain that --service names may start at any hop. Gives 0 if `step` does not end it.
static struct sxt_error *find_chain(const struct sxt_service *service, uint32_t step,
                                    struct sxt_delivery *hops, size_t *ret)
{
    struct declared_messages *self = service->state;
    *ret = sxt_flows_chain(self->flows, step, hops);
    for (; *ret && wants_chain(service); --*ret) {
        struct sxt_request_description description;
        SXT_TRY(describe(self, hops, *ret, &description));
        if (sxt_service_is_chosen(service, description.service, 0))
            break;
    }
    return NULL;
}

// Gives whether there is anything that the options ask for.
static struct sxt_error *survey(struct sxt_service *service, bool *ret)
{
    struct declared_messages *self = service->state;
    self->topics = SXT_TRY_ALLOC(calloc(sxt_flows_name_count(self->flows), sizeof(*self->topics)));
    bool chooses = !service->options.service && !service->options.all_services;
    self->chosen = SXT_NONE;
    *ret = service->options.all_services && !service->options.service && self->beats.list.count;
    for (uint32_t step = 0; step < sxt_flows_step_count(self->flows); step++) {
        struct sxt_delivery hops[SXT_MAX_HOPS];
        if (sxt_flows_delivery(self->flows, step, hops) != SXT_STEP_DELIVERS)
            continue;
        struct topic *topic = &self->topics[hops->name_number];
        topic->name = hops->name;
        topic->deliveries++;
        topic->receiver = hops->to;
        topic->is_broadcast |= hops->is_copy;
        if (sxt_span_holds(service->query->span, hops->from.time))
            topic->total = sxt_ns_add(topic->total, sxt_ns_sub(hops->to.time, hops->from.time));
        if (chooses && (self->chosen == SXT_NONE || topic->total > self->topics[self->chosen].total))
            self->chosen = hops->name_number;
        size_t count = 0;
        SXT_TRY(!*ret && wants_chain(service) ? find_chain(service, step, hops, &count) : NULL);
        *ret |= count || sxt_service_is_chosen(service, hops->name, 0);
    }
    return NULL;
}

static struct sxt_error *open_messages(struct sxt_service *service)
{
    const struct sxt_query *query = service->query;
    const struct sxt_set *set = query->set;
    struct declared_messages *self = service->state = SXT_TRY_ALLOC(calloc(1, sizeof(*self)));
    SXT_AUTO_FREE bool *classes = SXT_TRY_ALLOC(calloc(set->class_count + 1, sizeof(*classes)));
    struct sxt_error *err = sxt_models_load(set, query->models.items, query->models.count, &self->models);
    if (err && err->code == SXT_E_NOT_FOUND)
        err->code = SXT_E_USAGE; // No other source is to be tried.
    if (err)
        return err;
    bool found = mark_classes(set, self->models, classes);
    SXT_EACH_OF(host, set->hosts, set->host_count)
        found |= sxt_models_mark_span_classes(self->models, host, classes) && service->options.all_services;
    if (found && !set->team) {
        SXT_TRY(sxt_gaps_init(&self->gaps, set, classes, SXT_ALL_TIME));
        self->beats = (struct sxt_beats){.service = service, .gaps = &self->gaps};
        SXT_TRY(sxt_flows_open(set, self->models, &(struct sxt_span_listener){sxt_beats_take, &self->beats},
                               &self->flows));
        sxt_gaps_deinit(&self->gaps); // Reading may have found damage.
        SXT_TRY(sxt_gaps_init(&self->gaps, set, classes, SXT_ALL_TIME));
        SXT_TRY(survey(service, &found));
    }
    return found && self->flows ? sxt_service_describe(service, "message", "send", "start of its handling")
                                : sxt_fail(SXT_E_NOT_FOUND, "found no messages that a model declares");
}

static struct sxt_end end_of(const struct sxt_flow_end *end, bool is_to)
{
    return (struct sxt_end){end->time, end->tid, .host = end->host, .cpu = SXT_NO_CPU, .is_to = is_to};
}

// The tags of its ends are the number of hops, and the last step.
static struct sxt_error *add_chain(struct sxt_service *service, uint32_t step,
                                   const struct sxt_delivery *hops, size_t count)
{
    struct declared_messages *self = service->state;
    struct sxt_request_description description;
    SXT_TRY(describe(self, hops, count, &description));
    struct sxt_end from = end_of(&hops[count - 1].from, false), to = end_of(&hops->to, true);
    from.tag = (uint32_t)count;
    to.tag = step;
    bool admitted = false;
    SXT_TRY(count == 1 ? sxt_service_admits(service, &description, from.time, &admitted) : NULL);
    self->topics[hops->name_number].admitted += admitted;
    bool doubtful = self->gaps.list.count &&
                    SXT_ANY(i, count,
                            sxt_gaps_touch(&self->gaps, hops[i].from.host, from.time, to.time) ||
                                sxt_gaps_touch(&self->gaps, hops[i].to.host, from.time, to.time));
    return sxt_service_add_described(
        service,
        (struct sxt_request){.from = &from, .to = &to, .doubtful = doubtful, .description = &description});
}

static struct sxt_error *add_unheard(struct sxt_service *service, struct sxt_delivery *message,
                                     sxt_ns trace_end)
{
    struct declared_messages *self = service->state;
    struct topic *topic = &self->topics[message->name_number];
    if (!topic->deliveries)
        return NULL;
    message->to = (struct sxt_flow_end){.host = topic->receiver.host, .tid = SXT_NO_TID};
    struct sxt_request_description description;
    SXT_TRY(describe(self, message, 1, &description));
    struct sxt_end from = end_of(&message->from, false);
    if (topic->is_broadcast) {
        bool admitted;
        SXT_TRY(sxt_service_admits(service, &description, from.time, &admitted));
        topic->unheard += admitted;
        return NULL;
    }
    bool lost = sxt_gap_after(&self->gaps, from.host, from.time) ||
                sxt_gap_after(&self->gaps, description.host, from.time);
    return sxt_service_add_described(
        service, (struct sxt_request){.from = &from,
                                      .duration = SXT_MAX(0, sxt_ns_sub(trace_end, from.time)),
                                      .status = lost ? SXT_REQUEST_LOST : SXT_REQUEST_OPEN,
                                      .description = &description});
}

static struct sxt_error *read_messages(struct sxt_service *service)
{
    struct declared_messages *self = service->state;
    struct sxt_span trace;
    SXT_TRY(sxt_set_span(service->query->set, &trace));
    SXT_TRY(sxt_service_begin(service));
    // A gap that could be anywhere says nothing against any one message.
    service->distrust_doubtful =
        SXT_ANY(i, self->gaps.list.count, !sxt_span_is_all(self->gaps.list.items[i].span));
    for (uint32_t i = 0; i < sxt_flows_name_count(self->flows); i++)
        self->topics[i].admitted = self->topics[i].unheard = 0;
    for (uint32_t step = 0; step < sxt_flows_step_count(self->flows); step++) {
        struct sxt_delivery hops[SXT_MAX_HOPS];
        enum sxt_step_outcome outcome = sxt_flows_delivery(self->flows, step, hops);
        if (outcome == SXT_STEP_OTHER || (self->chosen != SXT_NONE && hops->name_number != self->chosen))
            continue;
        SXT_TRY(outcome == SXT_STEP_UNHEARD ? add_unheard(service, hops, trace.end)
                                            : add_chain(service, step, hops, 1));
        size_t count = 0;
        SXT_TRY(self->chosen == SXT_NONE ? find_chain(service, step, hops, &count) : NULL);
        SXT_TRY(count > 1 ? add_chain(service, step, hops, count) : NULL);
        SXT_TRY(step % 1024 ? NULL : sxt_progress_add(service->query->monitor, 0));
    }
    return service->options.all_services ? sxt_beats_add_periods(&self->beats, service) : NULL;
}

static void warn(const struct sxt_service *service)
{
    const struct declared_messages *self = service->state;
    struct sxt_monitor *monitor = service->query->monitor;
    SXT_AUTO(sxt_text) struct sxt_text unheard = {0};
    size_t names = 0, heard = 0;
    SXT_EACH_OF(topic, self->topics, sxt_flows_name_count(self->flows)) {
        heard += topic->deliveries != 0;
        if (topic->unheard && names++ < UNHEARD_SHOWN)
            sxt_text_printf(&unheard, "%s%" PRIu64 " of %s", unheard.length ? ", " : "", topic->unheard,
                            topic->name);
    }
    if (self->chosen != SXT_NONE && heard > 1)
        sxt_say(monitor, SXT_NOTE,
                "chose the messages of %s; 'sextant requests' lists the others, for --service",
                self->topics[self->chosen].name);
    if (names)
        sxt_say(monitor, SXT_NOTE, "some messages reached no receiver in the trace: %s%s",
                sxt_text_string(&unheard), names > UNHEARD_SHOWN ? ", and more" : "");
    struct sxt_request_counts sum = sxt_service_sum(service);
    if (sum.doubtful)
        sxt_say(monitor, SXT_WARNING,
                "%" PRIu64 " of %" PRIu64 " messages are doubtful: they span lost events%s", sum.doubtful,
                sum.ended, sum.set_aside ? ", so the figures leave them out" : "");
    if (sum.negative)
        sxt_say(monitor, SXT_WARNING,
                "%" PRIu64 " of %" PRIu64 " messages arrive before they are sent; the hosts' clocks disagree",
                sum.negative, sum.ended);
    if (sum.untied)
        sxt_say(monitor, SXT_WARNING,
                "%" PRIu64 " of %" PRIu64 " messages pass between hosts whose clocks are not tied together, "
                "so their times include the unknown difference between those",
                sum.untied, sum.ended);
}

static struct sxt_error *is_admitted(const struct sxt_service *service, const struct sxt_delivery *hops,
                                     size_t count, bool *ret)
{
    struct sxt_request_description description;
    SXT_TRY(describe(service->state, hops, count, &description));
    return sxt_service_admits(service, &description, hops[count - 1].from.time, ret);
}

// The last `wanted` of a chain of `count`.
static struct sxt_error *give_hops(const struct sxt_delivery *hops, size_t count, size_t wanted,
                                   sxt_step_fn *take, void *context)
{
    for (size_t i = wanted; i--;) {
        const struct sxt_delivery *hop = &hops[i];
        SXT_TRY(
            take(context, &(struct sxt_request_step){hops[count - 1].from.time, 0, (unsigned)(count - 1 - i),
                                                     hop->name, hop->to.label, hop->from.time, hop->to.time,
                                                     hop->to.host, hop->to.tid, hop->to.comm}));
    }
    return NULL;
}

static struct sxt_error *list_hops(const struct sxt_service *service, uint32_t count, uint32_t step,
                                   sxt_step_fn *take, void *context)
{
    const struct declared_messages *self = service->state;
    struct sxt_delivery hops[SXT_MAX_HOPS];
    size_t found = sxt_flows_chain(self->flows, step, hops);
    return count && count <= found ? give_hops(hops, count, count, take, context) : NULL;
}

// Each delivery once; or for a chain that --service names, each of its hops.
static struct sxt_error *list_steps(struct sxt_service *service, sxt_step_fn *take, void *context)
{
    const struct declared_messages *self = service->state;
    for (uint32_t step = 0; step < sxt_flows_step_count(self->flows); step++) {
        struct sxt_delivery hops[SXT_MAX_HOPS];
        size_t count;
        bool admitted = false;
        SXT_TRY(find_chain(service, step, hops, &count));
        SXT_TRY(count ? is_admitted(service, hops, wants_chain(service) ? count : 1, &admitted) : NULL);
        SXT_TRY(admitted ? give_hops(hops, count, wants_chain(service) ? count : 1, take, context) : NULL);
    }
    return NULL;
}

static struct sxt_error *list_calls(struct sxt_service *service, sxt_call_fn *take, void *context)
{
    const struct declared_messages *self = service->state;
    SXT_AUTO(sxt_map) struct sxt_map numbers = {0};
    SXT_AUTO_ARRAY(struct sxt_service_call) calls = {0};
    for (uint32_t step = 0; step < sxt_flows_step_count(self->flows); step++) {
        struct sxt_delivery message, cause;
        bool admitted = false;
        if (sxt_flows_delivery(self->flows, step, &message) == SXT_STEP_DELIVERS &&
            sxt_flows_delivery(self->flows, message.cause, &cause) == SXT_STEP_DELIVERS)
            SXT_TRY(is_admitted(service, &cause, 1, &admitted));
        if (!admitted)
            continue;
        uint64_t key = (uint64_t)cause.name_number << 32 | message.name_number;
        if (sxt_map_get(&numbers, key) == SXT_NONE) {
            SXT_TRY(sxt_map_put(&numbers, key, (uint32_t)calls.count));
            SXT_TRY(SXT_PUSH(&calls, (struct sxt_service_call){cause.name, message.name, 0,
                                                               self->topics[cause.name_number].admitted}));
        }
        calls.items[sxt_map_get(&numbers, key)].requests++;
    }
    SXT_EACH(call, &calls)
        SXT_TRY(take(context, call));
    return NULL;
}

const struct sxt_request_source sxt_declared_message_source = {
    .kind = SXT_KIND_MESSAGE,
    .open = open_messages,
    .read = read_messages,
    .warn = warn,
    .count_losses = sxt_count_any_losses,
    .close = close_messages,
    .list_calls = list_calls,
    .list_steps = list_steps,
    .list_hops = list_hops,
};
