// Groups the slow requests whose first causes lead to one thing at one time. A request that queued behind a
// victim leads there too, as its path goes on through that victim's.
#include "explain/explainer.h"

struct victim {
    uint64_t origin;
    struct sxt_span span;
    size_t finding;
};

static uint64_t origin_of(const struct sxt_share *share)
{
    const struct sxt_segment *segment = &share->longest;
    if (sxt_has_culprit(share))
        return sxt_hash_u64((uint64_t)share->culprit.host << 40 ^ share->culprit.tid.u);
    if (share->tid.kind != SXT_NULL)
        return sxt_hash_u64(~((uint64_t)segment->host << 40 ^ share->tid.u));
    struct sxt_flow flow;
    uint64_t seed = (uint64_t)segment->host << 8 | segment->state;
    if (segment->passed_over)
        return seed;
    if (sxt_resource_flow(segment->resource, &flow))
        return sxt_hash_bytes(flow.source, sizeof(flow.source), seed);
    if (segment->state == SXT_PATH_DISK && segment->resource)
        return sxt_hash_bytes(segment->resource->name, strlen(segment->resource->name), seed);
    // A thread that runs is the same incident to those who wait for it and to those whom it keeps off a CPU.
    const struct sxt_object *thread = segment->holder ? segment->holder : segment->thread;
    return sxt_hash_u64((uint64_t)segment->host << 40 ^ (thread ? (uint64_t)thread->id : 0));
}

static int compare_victims(const void *left, const void *right)
{
    const struct victim *a = left, *b = right;
    return a->origin != b->origin ? SXT_COMPARE(a->origin, b->origin)
                                  : SXT_COMPARE(a->span.begin, b->span.begin);
}

struct sxt_error *sxt_find_incidents(struct sxt_explanation *result)
{
    struct sxt_finding *findings = result->findings.items;
    SXT_AUTO_ARRAY(struct victim) victims = {0};
    SXT_AUTO_FREE size_t *slowest = SXT_TRY_ALLOC(calloc(result->slowest_count + 1, sizeof(*slowest)));
    for (size_t i = result->open_count; i < result->slowest_count; i++) {
        const struct sxt_share *first = findings[i].shares.items;
        slowest[i] = i;
        if (findings[i].slow && findings[i].shares.count &&
            (findings[i].basis == SXT_FROM_PATH || sxt_share_is_placed(first)) &&
            sxt_share_excess(first) >= sxt_ns_sub(findings[i].latency, findings[i].median) / 3)
            SXT_TRY(SXT_PUSH(&victims, ((struct victim){origin_of(first), first->span, i})));
    }
    SXT_SORT(&victims, compare_victims);
    for (size_t first = 0, end; first < victims.count; first = end) {
        struct victim all = victims.items[first];
        for (end = first + 1; end < victims.count && victims.items[end].origin == all.origin &&
                              victims.items[end].span.begin < all.span.end;
             end++) {
            all.span.end = SXT_MAX(all.span.end, victims.items[end].span.end);
            all.finding = SXT_MIN(all.finding, victims.items[end].finding);
        }
        for (size_t i = first; i < end; i++)
            slowest[victims.items[i].finding] = all.finding;
    }
    for (size_t i = result->open_count; i < result->slowest_count; i++) {
        struct sxt_finding *head = &findings[slowest[i]];
        findings[i].follows = head != &findings[i];
        findings[i].incident = findings[i].follows ? head->incident
                               : findings[i].slow  ? ++result->incidents
                                                   : 0;
        if (findings[i].follows && !head->others++)
            head->second = &findings[i];
    }
    return NULL;
}
