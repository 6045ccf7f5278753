// Compares the slowest requests with the ordinary ones.
#include "explain/explainer.h"

static int compare_times(const void *left, const void *right)
{
    return SXT_COMPARE(*(const sxt_ns *)left, *(const sxt_ns *)right);
}

static int compare_causes(const void *left, const void *right)
{
    const struct sxt_share *a = left, *b = right;
    return SXT_COMPARE(a->cause, b->cause);
}

static int compare_excess(const void *left, const void *right)
{
    sxt_ns a = sxt_share_excess(left), b = sxt_share_excess(right);
    return a != b ? SXT_COMPARE(b, a) : compare_causes(left, right);
}

// The median time on a cause, over those of the group's ordinary requests that could have it; or SXT_NO_TIME.
static sxt_ns typical_time(const struct sxt_explainer *self, uint32_t group, uint32_t cause)
{
    const struct sxt_baseline *baseline = &self->baselines.items[group];
    enum sxt_basis basis = self->result.causes.items[cause].basis;
    const struct sxt_share wanted = {.cause = cause};
    sxt_ns times[SXT_ORDINARY_SAMPLE];
    size_t count = 0;
    for (size_t i = 0; basis <= SXT_FROM_SPANS && i < baseline->count; i++) {
        const struct sxt_finding *ordinary = &self->result.findings.items[baseline->first + i];
        if (ordinary->basis != basis)
            continue;
        const struct sxt_share *share = ordinary->shares.count
                                            ? bsearch(&wanted, ordinary->shares.items, ordinary->shares.count,
                                                      sizeof(wanted), compare_causes)
                                            : NULL;
        times[count++] = share ? share->time : 0;
    }
    sxt_sort(times, count, sizeof(*times), compare_times);
    return count ? times[(count - 1) / 2] : SXT_NO_TIME;
}

static bool says_more(const struct sxt_share *a, const struct sxt_share *b)
{
    return sxt_has_culprit(a) != sxt_has_culprit(b) ? sxt_has_culprit(a) : a->time < b->time;
}

// A span grows with any span inside it. Of those that grew about as much as any, the shortest says most,
// unless one has a culprit.
static void put_innermost_first(struct sxt_share *shares, size_t count)
{
    sxt_ns most = sxt_share_excess(&shares[0]);
    size_t innermost = 0;
    for (size_t i = 1; i < count && sxt_share_excess(&shares[i]) >= most - most / 5; i++)
        innermost = says_more(&shares[i], &shares[innermost]) ? i : innermost;
    struct sxt_share first = shares[innermost];
    memmove(shares + 1, shares, innermost * sizeof(*shares));
    shares[0] = first;
}

static void add_to_tail(struct sxt_explanation *result, const struct sxt_finding *slow)
{
    // Spans overlap, so only one of a request's can count.
    for (size_t i = 0; i < slow->shares.count && (i == 0 || slow->basis != SXT_FROM_SPANS); i++) {
        const struct sxt_share *share = &slow->shares.items[i];
        struct sxt_delay_cause *cause = &result->causes.items[share->cause];
        cause->excess = sxt_ns_add(cause->excess, SXT_MAX(sxt_share_excess(share), (sxt_ns)0));
        cause->ranked_first += i == 0;
        if (!cause->example || sxt_share_excess(share) > sxt_share_excess(cause->example))
            cause->example = share;
    }
}

struct sxt_error *sxt_rank_causes(struct sxt_explainer *self)
{
    struct sxt_explanation *result = &self->result;
    for (size_t i = result->slowest_count; i < result->findings.count; i++)
        SXT_SORT(&result->findings.items[i].shares, compare_causes);
    SXT_AUTO(sxt_map) struct sxt_map known = {0};
    SXT_AUTO_ARRAY(sxt_ns) medians = {0};
    for (size_t i = 0; i < result->slowest_count; i++) {
        struct sxt_finding *finding = &result->findings.items[i];
        for (size_t j = 0; j < finding->shares.count; j++) {
            struct sxt_share *share = &finding->shares.items[j];
            uint64_t key = (uint64_t)finding->group << 32 | share->cause;
            uint32_t at = sxt_map_get(&known, key);
            if (at >= medians.count) {
                at = (uint32_t)medians.count;
                SXT_TRY(SXT_PUSH(&medians, typical_time(self, finding->group, share->cause)));
                SXT_TRY(sxt_map_put(&known, key, at));
            }
            share->typical = medians.items[at];
        }
        SXT_SORT(&finding->shares, compare_excess);
        if (finding->basis == SXT_FROM_SPANS && finding->shares.count)
            put_innermost_first(finding->shares.items, finding->shares.count);
        if (finding->slow)
            add_to_tail(result, finding);
    }
    for (size_t i = result->slowest_count; i < result->findings.count; i++) {
        SXT_EACH(share, &result->findings.items[i].shares) {
            struct sxt_delay_cause *cause = &result->causes.items[share->cause];
            cause->example = cause->example ? cause->example : share;
        }
    }
    for (uint32_t i = 0; !self->service->by.count && i < result->causes.count; i++)
        result->causes.items[i].typical = SXT_MAX(typical_time(self, 0, i), (sxt_ns)0);
    return NULL;
}
