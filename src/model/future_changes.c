#include "model/future_changes.h"

#include "base/heap.h"

enum { MAX_WAITING = 1000000 };

struct sxt_future_change {
    struct sxt_change change;
    uint64_t number;
};

static bool precedes(const struct sxt_future_change *a, const struct sxt_future_change *b)
{
    return a->change.time != b->change.time ? a->change.time < b->change.time : a->number < b->number;
}

struct sxt_error *sxt_future_changes_add(struct sxt_future_changes *future, struct sxt_change change)
{
    if (future->heap.count == MAX_WAITING)
        return sxt_error_hint(
            sxt_fail(SXT_E_LIMIT, "over %d changes wait for their <futureTime>", MAX_WAITING),
            "it is in nanoseconds, on the clock of the field `timestamp`");
    struct sxt_future_change entry = {change, future->added++};
    SXT_TRY(SXT_RESERVE(&future->heap, future->heap.count + 1));
    SXT_HEAP_ADD(future->heap.items, future->heap.count++, entry, precedes(a, b));
    return NULL;
}

bool sxt_future_changes_take(struct sxt_future_changes *future, sxt_ns time, struct sxt_change *ret)
{
    struct sxt_future_change *heap = future->heap.items;
    if (!future->heap.count || heap->change.time > time)
        return false;
    *ret = heap->change;
    heap[0] = heap[--future->heap.count];
    SXT_HEAP_SIFT(heap, future->heap.count, 0, precedes(a, b));
    return true;
}
