// The request had arrived, and its server was busy. Evidence: between the arrival of its bytes and their
// reading, or between a hand-over and the next action for it, the thread that took it acted for others.
#include "explain/cause.h"

// A thread that serves no known request may as well be idle, or be kept from its work.
static bool is_busy(const struct sxt_path_place *at, size_t depth)
{
    const struct sxt_segment *segment = at->segment;
    const struct sxt_resource *resource =
        depth < at->link_count ? at->links[depth]->wait.resource : segment->resource;
    if (sxt_resource_is(resource, SXT_RESOURCE_FUTEX) || sxt_resource_is(resource, SXT_RESOURCE_STOP))
        return false;
    if (depth < at->link_count)
        return at->links[depth]->verdict == SXT_WAIT_FOR_HELP;
    return segment->state != SXT_PATH_PREEMPTED && segment->state != SXT_PATH_INTERRUPTED &&
           segment->state != SXT_PATH_UNKNOWN;
}

static struct sxt_phrase describe_request(const struct sxt_traffic *traffic, uint32_t host, uint32_t number)
{
    const struct sxt_exchange *request = sxt_exchange_at(&traffic->logs[host], number),
                              *call = sxt_peer_of(traffic, request);
    const char *title = sxt_io_name(&traffic->logs[host], request->title);
    struct sxt_phrase phrase =
        SXT_PHRASE({title ? "" : "a request", title ? SXT_TERM_NAME : SXT_TERM_WORDS, .name = title});
    if (call) {
        const struct sxt_io_log *log = &traffic->logs[request->peer_host];
        const struct sxt_io_thread *client = sxt_io_thread_at(log, sxt_action_at(log, call->first)->thread);
        phrase.terms[1] =
            (struct sxt_phrase_term){" from ", SXT_TERM_NAME, .name = sxt_io_name(log, client->name)};
    }
    return phrase;
}

static bool holds(const struct sxt_path_place *at, size_t depth, struct sxt_cause_description *ret)
{
    const struct sxt_leg *leg = sxt_leg_at(at, depth);
    if (leg->thread == SXT_NONE || (depth && sxt_leg_at(at, depth - 1) == leg) ||
        (leg->kind != SXT_LEG_QUEUED && !(leg->kind == SXT_LEG_BUSY && is_busy(at, depth))))
        return false;
    const struct sxt_object *server = sxt_graph_object(at->world->execution[leg->host], leg->thread);
    ret->detail = SXT_PHRASE({.words = "while requests queue"});
    ret->blame = (struct sxt_blame){server, server, SXT_PHRASE({.words = " was busy with other work"}),
                                    .holder = server};
    if (leg->behind == SXT_NONE)
        return true;
    ret->blame.behind = describe_request(at->traffic, leg->host, leg->behind);
    ret->blame.hold.terms[0].words = leg->kind == SXT_LEG_BUSY ? " was still busy after " : " was busy with ";
    return true;
}

const struct sxt_cause_type sxt_queue_cause = {
    .word = "queue",
    .advice = "Shorten that work, or move it to another worker.",
    .holds = holds,
};
