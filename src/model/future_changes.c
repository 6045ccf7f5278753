#include "model/future_changes.h"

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
    SXT_TRY(SXT_PUSH(&future->heap, entry));
    struct sxt_future_change *heap = future->heap.items;
    size_t at = future->heap.count - 1;
    for (; at && precedes(&entry, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = entry;
    return NULL;
}

bool sxt_future_changes_take(struct sxt_future_changes *future, sxt_ns time, struct sxt_change *ret)
{
    struct sxt_future_change *heap = future->heap.items;
    if (!future->heap.count || heap->change.time > time)
        return false;
    *ret = heap->change;
    size_t last = --future->heap.count, at = 0;
    for (size_t child; (child = 2 * at + 1) < last; at = child) {
        child += child + 1 < last && precedes(&heap[child + 1], &heap[child]);
        if (!precedes(&heap[child], &heap[last]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = heap[last];
    return true;
}
