#include "kernel/block_requests.h"

#include <stdio.h>

#include "import/saved_state.h"

#include <inttypes.h>

enum { MINOR_BITS = 20 };

// LTTng's flags. Its first versions have the flush where later ones have a rarer flag; either way it only
// matters for a request with no data.
enum { FLAG_WRITE = 1, FLAG_DISCARD = 2, FLAG_READ = 4, FLAGS_FLUSH = 128 | 256 | 1024 };

// perf's flags are letters: an F for a flush beforehand, then one for the operation, then others.
static int64_t flags_of_letters(struct sxt_str letters)
{
    int64_t flags = 0;
    for (size_t i = 0; i < letters.length; i++) {
        switch (letters.data[i]) {
        case 'F':
            flags |= FLAGS_FLUSH;
            continue;
        case 'W':
            return flags | FLAG_WRITE;
        case 'D':
            return flags | FLAG_DISCARD;
        case 'R':
            return flags | FLAG_READ;
        default:
            return flags;
        }
    }
    return flags;
}

static enum sxt_direction direction_of(const struct sxt_kernel_event *event, bool empty)
{
    int64_t flags = sxt_integer_of(event, SXT_K_FLAGS);
    if (flags == SXT_UNKNOWN_ID)
        flags = flags_of_letters(sxt_kernel_text(event->cls, event->event, SXT_K_FLAGS));
    if (empty)
        return flags & FLAGS_FLUSH ? SXT_BLOCK_FLUSH : SXT_BLOCK_OTHER;
    if (flags & FLAG_DISCARD)
        return SXT_BLOCK_DISCARD;
    if (flags & FLAG_WRITE)
        return SXT_BLOCK_WRITE;
    return flags & FLAG_READ ? SXT_BLOCK_READ : SXT_BLOCK_OTHER;
}

bool sxt_read_extent(const struct sxt_kernel_event *event, struct sxt_block_extent *ret)
{
    int64_t device = sxt_integer_of(event, SXT_K_DEVICE);
    int64_t sector = sxt_integer_of(event, SXT_K_SECTOR);
    int64_t sectors = sxt_integer_of(event, SXT_K_SECTORS);
    *ret = (struct sxt_block_extent){(uint64_t)device, (uint64_t)sector, (uint64_t)sectors,
                                     direction_of(event, !sectors)};
    return device != SXT_UNKNOWN_ID && sector != SXT_UNKNOWN_ID && sectors >= 0 && sectors <= UINT32_MAX;
}

void sxt_text_device(struct sxt_text *out, uint64_t device)
{
    sxt_text_printf(out, "%" PRIu64 ":%" PRIu64, device >> MINOR_BITS, device & ((1U << MINOR_BITS) - 1));
}

const char *sxt_saved_disk_name(const struct sxt_machine *machine, uint64_t device)
{
    char key[32];
    snprintf(key, sizeof(key), SXT_DISK_KEY, (unsigned)(device >> MINOR_BITS),
             (unsigned)device & ((1U << MINOR_BITS) - 1));
    return sxt_env_string(machine->host->kernel->cls, key);
}

// Of one key. More than that have lost their completions.
enum { MAX_ALIKE = 256 };

// A request with no data has no sector either: its events give 0 or -1, and not both the same.
static uint64_t key_of(const struct sxt_block_extent *extent, uint64_t done)
{
    return sxt_hash_u64(extent->device * (SXT_BLOCK_OTHER + 1) + extent->direction) +
           (extent->sectors ? extent->sector + done : UINT64_MAX);
}

static struct sxt_error *link_last(struct sxt_block_requests *requests, uint32_t number)
{
    struct sxt_pending_block *pool = requests->pool.items;
    uint64_t key = key_of(&pool[number].whole, pool[number].done);
    uint32_t last = sxt_map_get(&requests->oldest, key);
    pool[number].next = SXT_NONE;
    if (last == SXT_NONE)
        return sxt_map_put(&requests->oldest, key, number);
    while (pool[last].next != SXT_NONE)
        last = pool[last].next;
    pool[last].next = number;
    return NULL;
}

static void unlink_from(struct sxt_block_requests *requests, uint64_t key, uint32_t number)
{
    uint32_t *link = &sxt_map_probe(&requests->oldest, key)->value, next = requests->pool.items[number].next;
    if (*link == number && next == SXT_NONE) {
        sxt_map_remove(&requests->oldest, key);
        return;
    }
    while (*link != number)
        link = &requests->pool.items[*link].next;
    *link = next;
}

// A request that the driver turns down is issued again, by the same thread or by a kernel worker. Only
// block_rq_requeue says so for sure. A flush has too little to know it by, so two that may be one are both
// kept. The one that is left when the other has completed makes way for its CPU's next.
static bool makes_way(struct sxt_pending_block *old, struct sxt_pending_block *issued,
                      const struct sxt_kernel_event *event)
{
    if (old->in_doubt && old->overtaken && old->cpu == issued->cpu)
        return true;
    bool may_repeat = old->whole.sectors - old->done == issued->whole.sectors &&
                      (old->tid == issued->tid ||
                       sxt_str_starts(sxt_kernel_text(event->cls, event->event, SXT_K_COMM), "kworker/"));
    if (may_repeat && !issued->whole.sectors)
        old->in_doubt = issued->in_doubt = true;
    return may_repeat && issued->whole.sectors;
}

struct sxt_error *sxt_block_requests_issue(struct sxt_block_requests *requests,
                                           const struct sxt_machine *machine,
                                           const struct sxt_kernel_event *event,
                                           const struct sxt_block_extent *extent, uint32_t *ret)
{
    struct sxt_pending_block issued = {
        .whole = *extent, .tid = sxt_integer_of(event, SXT_K_TID), .cpu = event->cpu->id};
    bool requeues_show = machine->layout.kinds & SXT_KIND(BLOCK_REQUEUE);
    uint64_t key = key_of(extent, 0);
    uint32_t oldest = sxt_map_get(&requests->oldest, key), number = oldest;
    for (unsigned alike = 1; number != SXT_NONE; number = requests->pool.items[number].next) {
        if (!requeues_show && makes_way(&requests->pool.items[number], &issued, event))
            break;
        if (alike++ == MAX_ALIKE) {
            number = oldest;
            break;
        }
    }
    *ret = SXT_NONE;
    if (number != SXT_NONE) {
        unlink_from(requests, key, number);
    } else if (requests->first_free) {
        number = requests->first_free - 1;
        requests->first_free = requests->pool.items[number].next;
        requests->count++;
    } else if (requests->count < SXT_MAX_BLOCK_REQUESTS) {
        number = (uint32_t)requests->pool.count;
        SXT_TRY(SXT_REACH(&requests->pool, number));
        requests->count++;
    } else {
        return NULL;
    }
    requests->pool.items[ *ret = number] = issued;
    return link_last(requests, number);
}

// Each of a disk's queues serves some CPUs, and completes on them what they issued. Failing that, the oldest
// is taken to complete first, and the newest to be turned down.
static uint32_t likeliest(struct sxt_block_requests *requests, uint64_t key,
                          const struct sxt_kernel_event *event, const struct sxt_block_extent *extent)
{
    bool completes = event->cls->kind == SXT_KERNEL_BLOCK_COMPLETE;
    uint32_t best = SXT_NONE;
    int best_score = -1;
    for (uint32_t at = sxt_map_get(&requests->oldest, key); at != SXT_NONE;
         at = requests->pool.items[at].next) {
        struct sxt_pending_block *flight = &requests->pool.items[at];
        int score =
            2 * (flight->whole.sectors - flight->done == extent->sectors) + (flight->cpu == event->cpu->id);
        flight->overtaken |= completes;
        if (score > best_score || (score == best_score && !completes)) {
            best = at;
            best_score = score;
        }
    }
    return best;
}

struct sxt_error *sxt_block_requests_end(struct sxt_block_requests *requests,
                                         const struct sxt_kernel_event *event,
                                         const struct sxt_block_extent *extent, uint32_t *ret)
{
    *ret = SXT_NONE;
    // A write that needed flushes completes once more after them, with no data left.
    if (!extent->sectors && extent->direction != SXT_BLOCK_FLUSH && extent->sector &&
        extent->sector != UINT64_MAX)
        return NULL;
    uint64_t key = key_of(extent, 0);
    uint32_t number = *ret = likeliest(requests, key, event, extent);
    if (number == SXT_NONE)
        return NULL;
    struct sxt_pending_block *flight = &requests->pool.items[number];
    unlink_from(requests, key, number);
    flight->done += extent->sectors;
    if (event->cls->kind == SXT_KERNEL_BLOCK_COMPLETE && flight->done < flight->whole.sectors)
        return link_last(requests, number);
    flight->next = requests->first_free;
    requests->first_free = number + 1;
    requests->count--;
    return NULL;
}

void sxt_block_requests_deinit(struct sxt_block_requests *requests)
{
    free(requests->pool.items);
    sxt_map_deinit(&requests->oldest);
    *requests = (struct sxt_block_requests){0};
}
