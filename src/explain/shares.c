// Divides a request's time among the causes.
#include "explain/cause.h"

static const struct sxt_cause_type *const types[] = {
#define SXT_CAUSE(name) &sxt_##name##_cause,
#include "explain/cause_list.def"
#undef SXT_CAUSE
};

struct sxt_error *sxt_share_unknown(struct sxt_explainer *explainer, struct sxt_finding *finding,
                                    enum sxt_basis basis, sxt_ns time)
{
    struct sxt_share share = {.time = time, .longest = {.state = SXT_PATH_UNKNOWN, .host = SXT_NONE}};
    struct sxt_delay_cause cause = {.basis = basis, .host = SXT_NONE, .state = SXT_PATH_UNKNOWN};
    finding->basis = basis;
    finding->shares.count = 0;
    SXT_TRY(sxt_find_cause(explainer, &sxt_unknown_cause, &cause, &share.cause));
    share.far_cause = share.cause;
    return SXT_PUSH(&finding->shares, share);
}

// There is a share for each cause and each far cause behind it, until those of one cause are merged.
struct division {
    struct sxt_explainer *explainer;
    struct sxt_finding *finding;
    struct sxt_map places;
    SXT_ARRAY(uint32_t) share_of; // By segment.
    SXT_ARRAY(const struct sxt_wait_link *) links;
    sxt_ns unknown, beyond_clocks;
};

static void division_cleanup(struct division *self)
{
    sxt_map_deinit(&self->places);
    free(self->share_of.items);
    free(self->links.items);
}

static struct sxt_error *list_links(struct division *self, struct sxt_path_place *at)
{
    for (const struct sxt_wait_link *link = at->segment->link; link; link = link->outer)
        at->link_count++;
    SXT_TRY(SXT_RESERVE(&self->links, at->link_count));
    size_t place = at->link_count;
    for (const struct sxt_wait_link *link = at->segment->link; link; link = link->outer)
        self->links.items[--place] = link;
    at->links = self->links.items;
    return NULL;
}

// The last thread on the way that is not one of the kernel's own.
static const struct sxt_object *find_waiter(const struct sxt_path_place *at)
{
    const struct sxt_object *thread = at->segment->thread;
    for (size_t i = at->link_count; i-- > 0 && !(thread && thread->makes_calls);)
        thread = !thread || at->links[i]->wait.waiter->makes_calls ? at->links[i]->wait.waiter : thread;
    return thread;
}

static const struct sxt_cause_type *find_hold(const struct sxt_path_place *at,
                                              struct sxt_cause_description *ret)
{
    for (size_t depth = 0; depth <= at->link_count; depth++) {
        for (size_t i = 0; i < SXT_COUNT(types); i++) {
            if (types[i]->holds && types[i]->holds(at, depth, ret))
                return types[i];
        }
    }
    return NULL;
}

// Makes a share of one segment.
static struct sxt_error *classify(struct division *self, const struct sxt_path_place *at,
                                  struct sxt_share *ret)
{
    const struct sxt_segment *segment = at->segment;
    const struct sxt_cause_type *const *type = types;
    struct sxt_cause_description far = {0}, held = {0};
    while (!(*type)->recognize || !(*type)->recognize(at, &far)) // The last takes anything.
        type++;
    *ret = (struct sxt_share){.time = sxt_segment_length(segment),
                              .longest = *segment,
                              .span = {segment->start, segment->end},
                              .sampled = {segment->leg->start, segment->leg->end},
                              .is_client = segment->leg->for_client &&
                                           (!segment->link || segment->link->leg != segment->leg),
                              .predicate = far.predicate,
                              .blame = far.blame};
    ret->longest.leg = NULL; // These last only as long as the path.
    ret->longest.link = NULL;
    ret->blame.waiter = far.blame.waiter ? far.blame.waiter : find_waiter(at);
    struct sxt_delay_cause cause = {SXT_FROM_PATH, segment->host, segment->state,
                                    sxt_world_name(at->world, segment->thread), .detail = far.detail};
    SXT_TRY(sxt_find_cause(self->explainer, *type, &cause, &ret->far_cause));
    ret->cause = ret->far_cause;
    const struct sxt_cause_type *hold = find_hold(at, &held);
    if (!hold) {
        bool is_blind = segment->state == SXT_PATH_UNKNOWN && !segment->still_waiting &&
                        (*type == &sxt_unknown_cause || segment->clocks_disagree) &&
                        (segment->leg->kind != SXT_LEG_UNKNOWN || !segment->thread);
        self->unknown = sxt_ns_add(self->unknown, is_blind ? ret->time : 0);
        self->beyond_clocks = sxt_ns_add(self->beyond_clocks, segment->clocks_disagree ? ret->time : 0);
        return NULL;
    }
    ret->blame = held.blame;
    cause = (struct sxt_delay_cause){SXT_FROM_PATH,         held.blame.waiter->host,
                                     SXT_PATH_UNKNOWN,      sxt_world_name(at->world, held.blame.waiter),
                                     .detail = held.detail, sxt_world_name(at->world, held.blame.culprit)};
    return sxt_find_cause(self->explainer, hold, &cause, &ret->cause);
}

static struct sxt_error *add_segment(struct division *self, const struct sxt_segment *segment)
{
    struct sxt_path_place at = {segment, self->explainer->result.world,
                                .traffic = self->explainer->service->traffic};
    struct sxt_share part;
    SXT_TRY(list_links(self, &at));
    SXT_TRY(classify(self, &at, &part));
    const struct sxt_segment_sink *sink = self->explainer->segments;
    SXT_TRY(sink ? sink->take(sink->context, &part) : NULL);
    uint64_t key = (uint64_t)part.cause << 32 | part.far_cause;
    uint32_t place = sxt_map_get(&self->places, key);
    SXT_TRY(SXT_PUSH(&self->share_of, place == SXT_NONE ? (uint32_t)self->finding->shares.count : place));
    if (place == SXT_NONE) {
        SXT_TRY(sxt_map_put(&self->places, key, (uint32_t)self->finding->shares.count));
        return SXT_PUSH(&self->finding->shares, part);
    }
    struct sxt_share *share = &self->finding->shares.items[place];
    sxt_ns time = sxt_ns_add(share->time, part.time);
    struct sxt_span span = {share->span.begin, part.span.end};
    if (part.time > sxt_segment_length(&share->longest))
        *share = part;
    share->time = time;
    share->span = span;
    return NULL;
}

// A share is told by its longest segment, whose waiter may have waited for little of the rest.
static struct sxt_error *drop_minor_waiters(struct division *self, const struct sxt_path *path)
{
    struct sxt_share *shares = self->finding->shares.items;
    SXT_AUTO_FREE sxt_ns *waited = SXT_TRY_ALLOC(calloc(self->finding->shares.count + 1, sizeof(*waited)));
    for (size_t i = 0; i < path->count; i++) {
        const struct sxt_segment *segment = sxt_path_at(path, i);
        uint32_t place = self->share_of.items[i];
        if (segment->wait.waiter == shares[place].longest.wait.waiter)
            waited[place] = sxt_ns_add(waited[place], sxt_segment_length(segment));
    }
    for (size_t i = 0; i < self->finding->shares.count; i++) {
        if (waited[i] < shares[i].time - shares[i].time / 4 && shares[i].cause == shares[i].far_cause)
            shares[i].longest.wait.waiter = NULL;
    }
    return NULL;
}

static int compare_parts(const void *left, const void *right)
{
    const struct sxt_share *a = left, *b = right;
    return a->cause != b->cause ? SXT_COMPARE(a->cause, b->cause)
           : a->time != b->time ? SXT_COMPARE(b->time, a->time)
                                : SXT_COMPARE(a->far_cause, b->far_cause);
}

// The far cause with the most time stands for the others. That leaves the shares in the order of their
// causes.
static void merge_holds(struct sxt_finding *finding)
{
    size_t count = 0;
    SXT_SORT(&finding->shares, compare_parts);
    SXT_EACH(share, &finding->shares) {
        struct sxt_share *last = count ? &finding->shares.items[count - 1] : NULL;
        if (last && last->cause == share->cause)
            last->time = sxt_ns_add(last->time, share->time);
        else
            finding->shares.items[count++] = *share;
    }
    finding->shares.count = count;
}

struct sxt_error *sxt_share_path(struct sxt_explainer *explainer, struct sxt_finding *finding,
                                 struct sxt_path *path)
{
    SXT_AUTO(division) struct division self = {explainer, .finding = finding};
    for (size_t i = 0; i < SXT_COUNT(types); i++)
        SXT_TRY(types[i]->prepare ? types[i]->prepare(explainer, finding, path) : NULL);
    for (size_t i = 0; i < path->count; i++)
        SXT_TRY(add_segment(&self, sxt_path_at(path, i)));
    if (self.unknown > finding->latency / 2)
        return sxt_share_unknown(explainer, finding,
                                 self.beyond_clocks > self.unknown / 2 ? SXT_NO_CAUSE_CLOCKS
                                                                       : SXT_NO_CAUSE_MOSTLY_UNKNOWN,
                                 self.unknown);
    SXT_TRY(drop_minor_waiters(&self, path));
    merge_holds(finding);
    return NULL;
}

struct sxt_error *sxt_share_without_paths(struct sxt_explainer *explainer)
{
    for (size_t i = 0; i < SXT_COUNT(types); i++)
        SXT_TRY(types[i]->without_path ? types[i]->without_path(explainer) : NULL);
    return NULL;
}
