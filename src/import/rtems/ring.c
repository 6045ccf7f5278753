// Before version 10 a target does not say what it lost. Each chunk gives the ring's tail and head instead,
// and the target goes on recording while the chunk is sent. So a chunk from a ring that was full is in doubt
// until the next head shows how much of it was overwritten on the way.
#include "import/rtems/state.h"

struct sxt_error *sxt_rtems_ring_release(struct sxt_rtems_converter *c, struct rtems_cpu *cpu,
                                         uint64_t overwritten)
{
    struct rtems_ring *ring = &cpu->run.ring;
    if (!ring->doubtful)
        return NULL;
    SXT_AUTO_FREE struct rtems_queue chunk = rtems_take_queue(c, &ring->chunk);
    ring->lost += SXT_MIN(overwritten, (uint64_t)chunk.count);
    if (overwritten && overwritten >= chunk.count)
        return NULL;
    ring->doubtful = false;
    if (ring->lost)
        SXT_TRY(sxt_rtems_timeline_add(c, cpu, (struct rtems_item){c->numbers[KIND_OVERFLOW], ring->lost}));
    ring->lost = 0;
    for (size_t i = overwritten; i < chunk.count; i++)
        SXT_TRY(sxt_rtems_timeline_add(c, cpu, chunk.items[i]));
    return NULL;
}

static void doubt(struct sxt_rtems_converter *c, struct rtems_ring *ring, uint64_t lost)
{
    c->distrusted += ring->chunk.count;
    free(rtems_take_queue(c, &ring->chunk).items);
    ring->lost += lost;
    ring->doubtful = true;
}

static struct sxt_error *start_chunk(struct sxt_rtems_converter *c, struct rtems_cpu *cpu, uint32_t head)
{
    uint64_t size = c->dump.ring_size;
    if (!size || size > UINT32_MAX || (size & (size - 1)))
        return sxt_fail(SXT_E_CORRUPT, "a chunk starts, but no ring size that is a power of two was given");
    struct rtems_ring *ring = &cpu->run.ring;
    uint32_t content = head - ring->tail, produced = head - ring->last_head;
    uint32_t spare = (ring->last_tail - ring->last_head - 1) & (uint32_t)(size - 1);
    uint32_t overwritten = produced > spare ? produced - spare : 0;
    bool was_empty = ring->last_tail == ring->last_head;
    ring->last_tail = content >= size ? head + 1 : ring->tail;
    ring->last_head = head;
    if (content >= size)
        doubt(c, ring, content - size + 1);
    else if (was_empty && !cpu->run.anchored)
        ring->doubtful = true;
    else if (was_empty || ring->doubtful || !overwritten)
        return sxt_rtems_ring_release(c, cpu, overwritten);
    else
        doubt(c, ring, overwritten);
    return NULL;
}

struct sxt_error *sxt_rtems_ring_add(struct sxt_rtems_converter *c, struct rtems_cpu *cpu,
                                     struct rtems_item item)
{
    struct rtems_ring *ring = &cpu->run.ring;
    switch (rtems_kind(c, item)) {
    case KIND_RING_TAIL:
        ring->tail = (uint32_t)item.data;
        return NULL;
    case KIND_RING_HEAD:
        return start_chunk(c, cpu, (uint32_t)item.data);
    default:
        return ring->doubtful ? rtems_enqueue(c, &ring->chunk, item) : sxt_rtems_timeline_add(c, cpu, item);
    }
}
