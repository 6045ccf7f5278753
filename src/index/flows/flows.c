#include "index/flows/flows.h"

#include "base/escape.h"
#include "base/intern.h"
#include "base/pager.h"
#include "index/flows/places.h"

enum { MOST_STEPS_IN_A_ROW = 64, DEEPEST = 8, MOST_NAMES = 200000, LONGEST_NAME = 255, MOST_NOTES = 10 };

struct flow_step {
    sxt_ns time;
    int64_t tid;
    uint32_t host;
    uint32_t
        earlier; // The step that it took the message from, or SXT_NONE. In the end a receive has its first.
    uint32_t cause;
    uint32_t name, label, comm, kind; // Numbered; 0 for none.
    bool may_be_new, receives, is_copy, is_heard;
};

struct sxt_flows {
    struct sxt_pager pager;
    struct sxt_paged steps;
    struct sxt_interner names;
};

// The declared spans that a thread is in, and the message that each handles.
struct handler_stack {
    size_t depth;
    uint64_t keys[DEEPEST];
    uint32_t received[DEEPEST];
};

struct flow_recorder {
    struct sxt_flows *flows;
    const struct sxt_span_listener *listener;
    const struct sxt_host *host;
    struct sxt_spool visits, links;
    struct sxt_map stack_of; // By thread, for those that are in a span.
    SXT_ARRAY(struct handler_stack) stacks;
    SXT_ARRAY(uint32_t) spare_stacks;
    struct sxt_monitor *monitor;
    uint32_t notes[MOST_NOTES];
    size_t note_count;
};

static void flow_recorder_cleanup(struct flow_recorder *recorder)
{
    sxt_spool_deinit(&recorder->visits);
    sxt_spool_deinit(&recorder->links);
    sxt_map_deinit(&recorder->stack_of);
    free(recorder->stacks.items);
    free(recorder->spare_stacks.items);
}

void sxt_flows_destroy(struct sxt_flows *flows)
{
    if (!flows)
        return;
    sxt_paged_deinit(&flows->steps);
    sxt_pager_deinit(&flows->pager);
    sxt_interner_deinit(&flows->names);
    free(flows);
}

static struct flow_step *step_at(const struct sxt_flows *flows, uint32_t step)
{
    return SXT_PAGED_AT(&flows->steps, struct flow_step, step);
}

static struct sxt_error *number(struct sxt_flows *flows, struct sxt_str text, uint32_t *ret)
{
    *ret = 0;
    if (flows->names.strings.count > MOST_NAMES)
        return sxt_error_hint(sxt_fail(SXT_E_LIMIT, "the messages have over %d names and labels", MOST_NAMES),
                              "a name is for like messages to share; put an identifier in the path");
    text.length = text.length ? strnlen(text.data, SXT_MIN(text.length, (size_t)LONGEST_NAME)) : 0;
    return text.length ? sxt_intern(&flows->names, text, ret) : NULL;
}

static struct sxt_error *add_stack(struct flow_recorder *recorder, int64_t tid, uint32_t *ret)
{
    if (recorder->spare_stacks.count) {
        *ret = recorder->spare_stacks.items[--recorder->spare_stacks.count];
    } else {
        *ret = (uint32_t)recorder->stacks.count;
        SXT_TRY(SXT_PUSH(&recorder->stacks, (struct handler_stack){0}));
    }
    return sxt_map_put(&recorder->stack_of, (uint64_t)tid, *ret);
}

static struct sxt_error *take_span(void *context, const struct sxt_span_mark *mark, sxt_ns period)
{
    struct flow_recorder *recorder = context;
    if (recorder->listener)
        SXT_TRY(recorder->listener->span(recorder->listener->context, recorder->host, mark, period));
    if (mark->type == SXT_MARK_WHOLE || mark->any_thread || mark->tid == INT64_MIN)
        return NULL;
    uint32_t index = sxt_map_get(&recorder->stack_of, (uint64_t)mark->tid);
    SXT_TRY(index == SXT_NONE ? add_stack(recorder, mark->tid, &index) : NULL);
    struct handler_stack *stack = &recorder->stacks.items[index];
    // One that begins again has lost its end.
    for (size_t i = 0; i < stack->depth; i++)
        stack->depth = stack->keys[i] == mark->key ? i : stack->depth;
    if (mark->type == SXT_MARK_BEGIN && stack->depth < DEEPEST) {
        stack->keys[stack->depth] = mark->key;
        stack->received[stack->depth] = stack->depth ? stack->received[stack->depth - 1] : SXT_NONE;
        stack->depth++;
    }
    return stack->depth
               ? NULL
               : SXT_PUSH(&recorder->spare_stacks, sxt_map_remove(&recorder->stack_of, (uint64_t)mark->tid));
}

static struct sxt_error *take_step(void *context, const struct sxt_message_step *told)
{
    struct flow_recorder *recorder = context;
    struct sxt_flows *flows = recorder->flows;
    uint32_t index = (uint32_t)flows->steps.count;
    if (index == SXT_NONE)
        return sxt_fail(SXT_E_LIMIT, "the messages have too many steps");
    struct flow_step step = {sxt_host_time(recorder->host, told->time),
                             told->tid,
                             recorder->host->index,
                             SXT_NONE,
                             SXT_NONE,
                             .may_be_new = told->may_be_new,
                             .receives = told->receives};
    SXT_TRY(number(flows, told->name, &step.name));
    SXT_TRY(number(flows, told->label, &step.label));
    SXT_TRY(step.may_be_new || step.receives ? number(flows, told->comm, &step.comm) : NULL);
    SXT_TRY(step.may_be_new ? number(flows, told->kind, &step.kind) : NULL);
    uint32_t in_span = sxt_map_get(&recorder->stack_of, (uint64_t)told->tid);
    if (in_span != SXT_NONE) {
        struct handler_stack *stack = &recorder->stacks.items[in_span];
        step.cause = stack->received[stack->depth - 1];
        stack->received[stack->depth - 1] = step.receives ? index : step.cause;
    }
    const struct sxt_message_place *places[] = {&told->from[0], &told->from[1], &told->to};
    for (size_t i = 0; i < SXT_COUNT(places); i++) {
        const struct sxt_message_place *place = places[i];
        bool is_timed = place->at != SXT_NO_TIME;
        struct sxt_place_visit visit = {place->key, is_timed ? place->at : step.time, index,
                                        step.host,  step.receives ? 0 : step.name,    place == &told->to,
                                        is_timed,   (uint8_t)place->taking,           (uint8_t)i};
        SXT_TRY(place->key ? sxt_spool_add(&recorder->visits, &visit) : NULL);
    }
    return sxt_paged_push(&flows->steps, &step);
}

static struct sxt_error *take_note(void *context, struct sxt_str text)
{
    struct flow_recorder *recorder = context;
    uint32_t note = 0;
    SXT_TRY(recorder->note_count < MOST_NOTES ? number(recorder->flows, text, &note) : NULL);
    if (!note || SXT_ANY(i, recorder->note_count, recorder->notes[i] == note))
        return NULL;
    recorder->notes[recorder->note_count++] = note;
    SXT_AUTO(sxt_text) struct sxt_text shown = {0};
    sxt_printable(&shown, recorder->flows->names.strings.items[note]);
    sxt_say(recorder->monitor, SXT_NOTE, "%s", SXT_TRY_STRING(&shown));
    return NULL;
}

static struct sxt_error *apply_links(void *flows, const void *records, size_t count)
{
    SXT_EACH_OF(link, (const struct sxt_step_link *)records, count) {
        struct flow_step *step = step_at(flows, link->taker);
        if (step->earlier == SXT_NONE) {
            step->earlier = link->giver;
            step->is_copy = link->is_copy;
        }
    }
    return NULL;
}

// The step at which the message of `index` began; or SXT_NONE if it was not seen, or if its steps disagree
// about its name.
static uint32_t find_first(const struct sxt_flows *flows, uint32_t index, bool *is_copy)
{
    uint32_t name = 0;
    for (unsigned walked = 0; walked < MOST_STEPS_IN_A_ROW; walked++) {
        const struct flow_step *step = step_at(flows, index);
        if (name && step->name && step->name != name)
            return SXT_NONE;
        name = name || step->receives ? name : step->name;
        *is_copy |= step->is_copy;
        if (step->earlier == SXT_NONE)
            return step->may_be_new ? index : SXT_NONE;
        index = step->earlier;
    }
    return SXT_NONE;
}

// The first step gets the message's name and its sender's label from whichever step knows them.
static void follow_messages(struct sxt_flows *flows)
{
    for (uint32_t index = 0; index < flows->steps.count; index++) {
        struct flow_step *step = step_at(flows, index);
        if (!step->receives && !step->name && !step->label)
            continue;
        bool is_copy = false;
        uint32_t found = find_first(flows, index, &is_copy);
        struct flow_step *first = found == SXT_NONE ? NULL : step_at(flows, found);
        if (step->receives) {
            step->earlier = found;
            step->is_copy = is_copy;
        }
        if (first) {
            first->is_heard |= step->receives;
            first->name = first->name || step->receives ? first->name : step->name;
            first->label = first->label || step->receives ? first->label : step->label;
        }
    }
}

struct sxt_error *sxt_flows_open(const struct sxt_set *set, const struct sxt_models *models,
                                 const struct sxt_span_listener *listener, struct sxt_flows **ret)
{
    SXT_AUTO(sxt_flows) struct sxt_flows *flows = SXT_TRY_ALLOC(calloc(1, sizeof(*flows)));
    flows->steps = SXT_PAGED(&flows->pager, struct flow_step);
    SXT_TRY(sxt_intern(&flows->names, sxt_str(""), NULL));
    SXT_AUTO(flow_recorder)
    struct flow_recorder recorder = {flows, listener, .visits = SXT_SPOOL(struct sxt_place_visit),
                                     .links = SXT_SPOOL(struct sxt_step_link), .monitor = set->monitor};
    SXT_EACH_OF(host, set->hosts, set->host_count) {
        recorder.host = host;
        recorder.stacks.count = recorder.spare_stacks.count = 0;
        sxt_map_clear(&recorder.stack_of);
        if (sxt_models_mark_message_classes(models, host, NULL) ||
            sxt_models_mark_span_classes(models, host, NULL))
            SXT_TRY(sxt_models_observe(
                models, host, (struct sxt_model_observer){take_span, take_step, &recorder, take_note}));
    }
    SXT_TRY(sxt_link_steps(&recorder.visits, &recorder.links));
    SXT_TRY(sxt_spool_read(&recorder.links, apply_links, flows));
    follow_messages(flows);
    *ret = SXT_TAKE(flows);
    return NULL;
}

uint32_t sxt_flows_step_count(const struct sxt_flows *flows)
{
    return (uint32_t)flows->steps.count;
}

uint32_t sxt_flows_name_count(const struct sxt_flows *flows)
{
    return (uint32_t)flows->names.strings.count;
}

static const char *text_of(const struct sxt_flows *flows, uint32_t name)
{
    return name ? flows->names.strings.items[name].data : NULL;
}

static struct sxt_flow_end end_of(const struct sxt_flows *flows, const struct flow_step *step)
{
    return (struct sxt_flow_end){step->time, step->host, step->tid, text_of(flows, step->comm),
                                 text_of(flows, step->label)};
}

enum sxt_step_outcome sxt_flows_delivery(const struct sxt_flows *flows, uint32_t step,
                                         struct sxt_delivery *ret)
{
    if (step == SXT_NONE)
        return SXT_STEP_OTHER;
    const struct flow_step *last = step_at(flows, step);
    bool delivers = last->receives && last->earlier != SXT_NONE;
    if (!delivers && (!last->may_be_new || last->earlier != SXT_NONE || last->is_heard))
        return SXT_STEP_OTHER;
    const struct flow_step *first = delivers ? step_at(flows, last->earlier) : last;
    uint32_t name = first->name ?: last->name ?: first->kind;
    *ret = (struct sxt_delivery){flows->names.strings.items[name].data,
                                 name,
                                 end_of(flows, first),
                                 end_of(flows, last),
                                 first->cause,
                                 last->is_copy};
    return delivers ? SXT_STEP_DELIVERS : SXT_STEP_UNHEARD;
}

size_t sxt_flows_chain(const struct sxt_flows *flows, uint32_t step, struct sxt_delivery hops[SXT_MAX_HOPS])
{
    size_t count = 0;
    while (count < SXT_MAX_HOPS && sxt_flows_delivery(flows, step, &hops[count]) == SXT_STEP_DELIVERS &&
           !SXT_ANY(i, count, hops[i].name_number == hops[count].name_number))
        step = hops[count++].cause;
    return count;
}
