// Compares the slowest pairs with the ordinary ones.
#include "explain/explain.h"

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

sxt_ns sxt_why_typical(const struct sxt_why *why, uint32_t group, enum sxt_case_kind kind, uint32_t cause)
{
    const struct sxt_why_group *ordinary = &why->groups.items[group];
    const struct sxt_share wanted = {.cause = cause};
    sxt_ns times[SXT_WHY_SAMPLE];
    size_t count = 0;
    for (size_t i = 0; kind <= SXT_CASE_SPANS && i < ordinary->ordinary_count; i++) {
        const struct sxt_case *pair = &why->cases.items[ordinary->first_ordinary + i];
        if (pair->kind != kind)
            continue;
        const struct sxt_share *share =
            pair->shares.count
                ? bsearch(&wanted, pair->shares.items, pair->shares.count, sizeof(wanted), compare_causes)
                : NULL;
        times[count++] = share ? share->time : 0;
    }
    if (!count)
        return SXT_NO_TIME;
    sxt_sort(times, count, sizeof(*times), compare_times);
    return times[(count - 1) / 2];
}

// A span grows with any span inside it. Of those that grew about as much as any, the shortest says most.
static void put_innermost_first(struct sxt_case *pair)
{
    struct sxt_share *shares = pair->shares.items;
    sxt_ns most = sxt_share_excess(&shares[0]);
    size_t innermost = 0;
    for (size_t i = 1; i < pair->shares.count && sxt_share_excess(&shares[i]) >= most - most / 5; i++)
        innermost = shares[i].time < shares[innermost].time ? i : innermost;
    struct sxt_share first = shares[innermost];
    memmove(shares + 1, shares, innermost * sizeof(*shares));
    shares[0] = first;
}

struct sxt_error *sxt_why_rank(struct sxt_why *why)
{
    for (size_t i = why->slowest_count; i < why->cases.count; i++)
        SXT_SORT(&why->cases.items[i].shares, compare_causes);
    SXT_AUTO(sxt_map) struct sxt_map known = {0};
    SXT_AUTO_ARRAY(sxt_ns) medians = {0};
    for (size_t i = 0; i < why->slowest_count; i++) {
        struct sxt_case *pair = &why->cases.items[i];
        for (size_t j = 0; j < pair->shares.count; j++) {
            struct sxt_share *share = &pair->shares.items[j];
            // A cause belongs to one kind of case.
            uint64_t key = (uint64_t)pair->group << 32 | share->cause;
            uint32_t at = sxt_map_get(&known, key);
            if (at >= medians.count) {
                at = (uint32_t)medians.count;
                SXT_TRY(SXT_PUSH(&medians, sxt_why_typical(why, pair->group, pair->kind, share->cause)));
                SXT_TRY(sxt_map_put(&known, key, at));
            }
            share->typical = medians.items[at];
        }
        SXT_SORT(&pair->shares, compare_excess);
        if (pair->kind == SXT_CASE_SPANS && pair->shares.count)
            put_innermost_first(pair);
    }
    return NULL;
}
