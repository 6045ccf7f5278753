// A thread waited for one that was not working for its request. Evidence, of which any will do:
// - The wait's arguments are those of a contended lock, or it is on one of the kernel's.
// - Both threads wait on that futex, and wake each other, as with an interpreter's global lock.
// - A futex or a signal ended the wait, and the waiter had neither started that thread nor woken it.
#include "explain/cause.h"

// How many of a thread's edges are searched: for a wait on a futex, and for a sign that it was asked.
enum { NEARBY_EDGES = 64, MOST_EDGES = 4096 };

// A condition variable has two futexes, side by side.
static bool is_same_futex(const struct sxt_resource *a, const struct sxt_resource *b)
{
    return sxt_resource_futex(a) && sxt_resource_futex(a) / 8 == sxt_resource_futex(b) / 8;
}

static struct sxt_error *seek(struct sxt_explainer *explainer, const struct sxt_object *thread, sxt_ns time,
                              struct sxt_edge_reader **edges, const struct sxt_edge **ret)
{
    SXT_TRY(sxt_world_edges(&explainer->reader, thread->host, edges));
    return sxt_edge_seek(*edges, sxt_world_number(explainer->result.world, thread), time, ret);
}

// Whether the thread waits on the futex soon after `time`.
static struct sxt_error *waits_on(struct sxt_explainer *explainer, const struct sxt_object *thread,
                                  const struct sxt_resource *futex, sxt_ns time, bool *ret)
{
    const struct sxt_graph *graph = explainer->result.world->execution[thread->host];
    struct sxt_edge_reader *edges;
    const struct sxt_edge *edge = NULL;
    SXT_TRY(sxt_resource_futex(futex) ? seek(explainer, thread, time, &edges, &edge) : NULL);
    *ret = false;
    for (size_t i = 0; edge && !*ret && i < NEARBY_EDGES; i++) {
        *ret = is_same_futex(futex, sxt_graph_resource(graph, edge->label));
        SXT_TRY(sxt_edge_next(edges, &edge));
    }
    return NULL;
}

// Whether the waiter started the waker, or woke it from anything but a lock, since its leg began.
static struct sxt_error *was_asked(struct sxt_explainer *explainer, const struct sxt_wait_link *link,
                                   bool *ret)
{
    const struct sxt_world *world = explainer->result.world;
    const struct sxt_object *waiter = link->wait.waiter;
    uint32_t asker = sxt_world_number(world, waiter);
    struct sxt_edge_reader *edges;
    const struct sxt_edge *edge;
    struct sxt_edge wait = {.about = SXT_NONE, .label = SXT_NONE};
    SXT_TRY(seek(explainer, link->waker,
                 sxt_transform_invert(world->transforms[waiter->host], link->leg->start), &edges, &edge));
    *ret = true;
    for (size_t i = 0; edge && edge->end <= link->own.end; i++) {
        if (i == MOST_EDGES || (edge->from == asker && edge->kind == SXT_EDGE_FORK))
            return NULL;
        if (edge->from == asker && edge->kind == SXT_EDGE_WAKE && wait.about != edge->to) {
            bool is_shared;
            sxt_ns time = edge->end;
            SXT_TRY(waits_on(explainer, waiter,
                             sxt_graph_resource(world->execution[waiter->host], wait.label), time,
                             &is_shared));
            if (!is_shared)
                return NULL;
            SXT_TRY(seek(explainer, link->waker, sxt_ns_add(time, 1), &edges, &edge));
            continue;
        }
        wait = *edge;
        SXT_TRY(sxt_edge_next(edges, &edge));
    }
    *ret = false;
    return NULL;
}

static struct sxt_error *judge(struct sxt_explainer *explainer, const struct sxt_finding *finding,
                               struct sxt_wait_link *link)
{
    const struct sxt_leg *leg = link->leg;
    bool signalled = sxt_resource_is(link->how, SXT_RESOURCE_SIGNAL), is_lock = link->wait.for_lock, asked;
    if (!link->waker || sxt_resource_is(link->how, SXT_RESOURCE_EXIT))
        return NULL;
    if (!is_lock && link->waker->makes_calls)
        SXT_TRY(waits_on(explainer, link->waker, link->wait.resource, link->own.begin, &is_lock));
    if (!is_lock && link->waker->makes_calls)
        SXT_TRY(waits_on(explainer, link->waker, link->wait.resource, link->own.end, &is_lock));
    if (is_lock) {
        link->verdict = SXT_WAIT_FOR_LOCK;
        return NULL;
    }
    // A thread that has yet to take the request waits for work, and all of a process's threads work for it.
    if (!(signalled || sxt_resource_is(link->wait.resource, SXT_RESOURCE_FUTEX)) ||
        !link->waker->makes_calls || leg->kind == SXT_LEG_READY || leg->kind == SXT_LEG_BUSY ||
        finding->description.kind == SXT_KIND_PROCESS)
        return NULL;
    if (sxt_transform_apply(explainer->result.world->transforms[link->waker->host], link->own.begin) <
            leg->start &&
        leg->kind == SXT_LEG_WORK)
        return NULL;
    if (leg->request != SXT_NONE && leg->host == link->waker->host &&
        sxt_traffic_request(explainer->service->traffic, leg->host, link->waker->id, link->own.end) ==
            leg->request)
        return NULL;
    SXT_TRY(was_asked(explainer, link, &asked));
    link->verdict = asked ? SXT_WAIT_FOR_HELP : signalled ? SXT_WAIT_FOR_LOCK : SXT_WAIT_UNASKED;
    return NULL;
}

static struct sxt_error *prepare(struct sxt_explainer *explainer, const struct sxt_finding *finding,
                                 struct sxt_path *path)
{
    for (size_t i = 0; i < path->links.count; i++)
        SXT_TRY(judge(explainer, finding, SXT_PAGED_AT(&path->links, struct sxt_wait_link, i)));
    return NULL;
}

// A lock passes along its waiters. One that waits on a futex of its own has the same name as the others.
static bool is_same_lock(const struct sxt_world *world, const struct sxt_wait_link *a,
                         const struct sxt_wait_link *b)
{
    if (b->waker && is_same_futex(a->wait.resource, b->wait.resource))
        return true;
    if (b->verdict != a->verdict)
        return false;
    const char *first = sxt_world_name(world, a->wait.waiter),
               *second = sxt_world_name(world, b->wait.waiter);
    return a->wait.for_lock ? sxt_same_resource(a->wait.resource, b->wait.resource)
                            : sxt_str_equal(sxt_name_stem(first), sxt_name_stem(second));
}

static bool holds(const struct sxt_path_place *at, size_t depth, struct sxt_cause_description *ret)
{
    if (depth == at->link_count || at->links[depth]->verdict == SXT_WAIT_FOR_HELP)
        return false;
    const struct sxt_wait_link *link = at->links[depth];
    while (depth + 1 < at->link_count && is_same_lock(at->world, link, at->links[depth + 1]))
        depth++;
    const struct sxt_object *holder = at->links[depth]->waker;
    ret->detail = SXT_PHRASE({.words = "while another waits for a lock"});
    ret->blame = (struct sxt_blame){link->wait.waiter, holder, .holder = holder};
    if (link->verdict == SXT_WAIT_FOR_LOCK)
        ret->blame.hold =
            SXT_PHRASE({" waited for a lock that ", SXT_TERM_THREAD, .object = holder}, {.words = " held"});
    else
        ret->blame.hold = SXT_PHRASE({" waited on a futex for ", SXT_TERM_THREAD, .object = holder});
    return true;
}

const struct sxt_cause_type sxt_lock_cause = {
    .word = "lock",
    .advice = "See whether the holder needs the lock for all that time.",
    .prepare = prepare,
    .holds = holds,
};
