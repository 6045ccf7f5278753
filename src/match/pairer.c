// Each open key has a slot in a hash table, and a queue of ends: a ring that the slot enters at its tail.
// A queue is one of three things:
//
//     starts            waiting for their ends;
//     early ends        waiting for their starts;
//     an early end and a start: an inverted pair, held back in case a better end follows.
//
// With SXT_ALL it is one start, or early ends.
#include "match/pairer.h"

enum { FIRST_SLOTS = 4096, ROOMY_SLOTS = 65536, FIRST_SWEEP = 4096 };

struct node {
    struct sxt_key key; // Owns its packed bytes.
    struct sxt_end end;
    uint32_t spare, next;
};

_Static_assert(sizeof(struct node) % SXT_CACHE_LINE == 0, "a node should not straddle cache lines");

struct slot {
    uint32_t hash;
    uint32_t tail; // 0 in a free slot: node 0 is never used.
};

struct sxt_pairer {
    struct sxt_pairing_rules rules;
    bool one_host;
    const struct sxt_gaps *gaps;
    struct sxt_pair_sink sink;
    struct sxt_pairing_tally tally;

    struct slot *slots;
    size_t mask, keys, most_keys;
    struct node *nodes; // Room for all at once; only the pages in use are ever touched.
    uint32_t nodes_used, free_nodes;
    size_t load, next_sweep; // In nodes; a packed key counts as the nodes that it would fill.
};

static size_t load_of(const struct sxt_key *key)
{
    return key->shape == SXT_KEY_PACKED ? 2 + key->packed.length / sizeof(struct node) : 1;
}

static struct node *head_of(const struct sxt_pairer *pairer, const struct slot *slot)
{
    return &pairer->nodes[pairer->nodes[slot->tail].next];
}

static bool has_several(const struct sxt_pairer *pairer, const struct slot *slot)
{
    return pairer->nodes[slot->tail].next != slot->tail;
}

SXT_ALWAYS_INLINE struct slot *find_slot(const struct sxt_pairer *pairer, const struct sxt_key *key,
                                         uint32_t hash)
{
    for (size_t at = hash;; at++) {
        struct slot *slot = &pairer->slots[at & pairer->mask];
        if (!slot->tail || (slot->hash == hash && sxt_key_equal(&pairer->nodes[slot->tail].key, key)))
            return slot;
    }
}

// Moves later slots back, so that no probe stops short at the emptied one.
SXT_ALWAYS_INLINE void release_slot(struct sxt_pairer *pairer, struct slot *slot)
{
    struct slot *slots = pairer->slots;
    size_t mask = pairer->mask, hole = (size_t)(slot - slots);
    for (size_t at = (hole + 1) & mask; slots[at].tail; at = (at + 1) & mask) {
        if (((at - slots[at].hash) & mask) >= ((at - hole) & mask)) {
            slots[hole] = slots[at];
            hole = at;
        }
    }
    slots[hole].tail = 0;
    pairer->keys--;
}

static struct sxt_error *resize_slots(struct sxt_pairer *pairer, size_t mask)
{
    struct slot *slots = SXT_TRY_ALLOC(calloc(mask + 1, sizeof(*slots)));
    for (size_t i = 0; i <= pairer->mask; i++) {
        if (!pairer->slots[i].tail)
            continue;
        size_t at = pairer->slots[i].hash;
        while (slots[at & mask].tail)
            at++;
        slots[at & mask] = pairer->slots[i];
    }
    free(pairer->slots);
    pairer->slots = slots;
    pairer->mask = mask;
    // Collisions cost mispredicted branches, so a table that fits in the cache is kept emptier.
    pairer->most_keys = mask < ROOMY_SLOTS ? mask / 4 : mask / 2;
    return NULL;
}

struct sxt_error *sxt_skip_pair(void *context, const struct sxt_pair *pair)
{
    (void)context, (void)pair;
    return NULL;
}

struct sxt_error *sxt_skip_unmatched(void *context, const struct sxt_key *key, const struct sxt_end *end)
{
    (void)context, (void)key, (void)end;
    return NULL;
}

static struct sxt_error *give_up(struct sxt_pairer *pairer, const struct sxt_key *key, struct sxt_end end,
                                 enum sxt_fate fate)
{
    struct sxt_pairing_tally *tally = &pairer->tally;
    end.fate = (uint8_t)fate;
    tally->unmatched[end.is_to]++;
    if (end.is_to) {
        tally->last_stray_end = SXT_MAX(tally->last_stray_end, end.time);
    } else if (!tally->lossy || !sxt_gap_after(pairer->gaps, end.host, end.time)) {
        tally->first_stray_start = SXT_MIN(tally->first_stray_start, end.time);
        tally->open += fate == SXT_NEVER_MET;
        tally->open_since += fate == SXT_NEVER_MET ? end.time : 0;
    }
    return pairer->sink.unmatched(pairer->sink.context, key, &end);
}

static SXT_COLD struct sxt_error *too_many_open(struct sxt_pairer *pairer, const struct sxt_keyed_end *keyed)
{
    if (pairer->rules.never_full)
        return give_up(pairer, &keyed->key, keyed->end, SXT_NEVER_MET);
    return sxt_error_hint(
        sxt_fail(SXT_E_LIMIT,
                 "too many events wait for their other end (the limit is %d, fewer with long keys)",
                 SXT_MAX_OPEN),
        "check that both events give the key the same value; --to-key is for one that they spell "
        "differently");
}

SXT_ALWAYS_INLINE struct sxt_error *push(struct sxt_pairer *pairer, struct slot *slot,
                                         const struct sxt_keyed_end *keyed)
{
    const struct sxt_key *key = &keyed->key;
    if (SXT_UNLIKELY(pairer->load + load_of(key) > SXT_MAX_OPEN))
        return too_many_open(pairer, keyed);
    char *copy = NULL;
    if (SXT_UNLIKELY(key->shape == SXT_KEY_PACKED))
        copy = SXT_TRY_ALLOC(malloc(key->packed.length));
    pairer->load += load_of(key);

    uint32_t index = pairer->free_nodes;
    if (index)
        pairer->free_nodes = pairer->nodes[index].next;
    else
        index = ++pairer->nodes_used;
    struct node *node = &pairer->nodes[index];
    *node = (struct node){*key, keyed->end, keyed->spare, index};
    if (copy)
        node->key.packed.data = memcpy(copy, key->packed.data, key->packed.length);
    if (slot->tail) {
        node->next = pairer->nodes[slot->tail].next;
        pairer->nodes[slot->tail].next = index;
    }
    if (!slot->tail || pairer->rules.pairing != SXT_LIFO)
        slot->tail = index;
    return NULL;
}

// The caller releases the slot if this empties it.
SXT_ALWAYS_INLINE void pop(struct sxt_pairer *pairer, struct slot *slot)
{
    uint32_t index = pairer->nodes[slot->tail].next;
    struct node *node = &pairer->nodes[index];
    pairer->nodes[slot->tail].next = node->next;
    if (index == slot->tail)
        slot->tail = 0;
    pairer->load -= load_of(&node->key);
    if (SXT_UNLIKELY(node->key.shape == SXT_KEY_PACKED))
        free((void *)node->key.packed.data);
    node->next = pairer->free_nodes;
    pairer->free_nodes = index;
}

static struct sxt_error *give_up_head(struct sxt_pairer *pairer, struct slot *slot, enum sxt_fate fate)
{
    const struct node *head = head_of(pairer, slot);
    SXT_TRY(head->end.fate == SXT_SERVED ? NULL : give_up(pairer, &head->key, head->end, fate));
    pop(pairer, slot);
    return NULL;
}

// Notes that the key alone does not say whether `keyed` belongs with the head.
static void count_contest(struct sxt_pairer *pairer, const struct slot *slot,
                          const struct sxt_keyed_end *keyed)
{
    struct sxt_pairing_tally *tally = &pairer->tally;
    const struct node *head = head_of(pairer, slot);
    if (tally->lossy && sxt_gaps_touch(pairer->gaps, keyed->end.host, keyed->end.time, head->end.time))
        return;
    sxt_ns latency = sxt_ns_sub(keyed->end.time, head->end.time);
    tally->contested++;
    tally->crossed += head->spare != keyed->spare;
    tally->contested_total += latency;
    tally->newest_total += sxt_ns_sub(keyed->end.time, pairer->nodes[slot->tail].end.time);
    tally->least_contested = SXT_MIN(tally->least_contested, latency);
}

SXT_ALWAYS_INLINE struct sxt_error *give_pair(struct sxt_pairer *pairer, const struct slot *slot,
                                              const struct sxt_end *end, bool doubtful)
{
    const struct node *head = head_of(pairer, slot);
    struct sxt_pair pair = {.key = &head->key,
                            .from = end->is_to ? &head->end : end,
                            .to = end->is_to ? end : &head->end,
                            .contested = end->is_to && has_several(pairer, slot)};
    if (SXT_UNLIKELY(pairer->tally.lossy))
        pair.doubtful = doubtful || sxt_gaps_touch(pairer->gaps, end->host, end->time, head->end.time) ||
                        sxt_gaps_touch(pairer->gaps, head->end.host, end->time, head->end.time);
    pairer->tally.pairs++;
    // It only steers guesses, so absurd times may wrap.
    sxt_ns latency = (sxt_ns)((uint64_t)pair.to->time - (uint64_t)pair.from->time);
    pairer->tally.total += latency;
    if (SXT_UNLIKELY(latency > pairer->tally.most_uncontested) && !pair.contested)
        pairer->tally.most_uncontested = latency;
    return pairer->sink.pair(pairer->sink.context, &pair);
}

SXT_ALWAYS_INLINE struct sxt_error *pair_with_head(struct sxt_pairer *pairer, struct slot *slot,
                                                   const struct sxt_end *end, bool doubtful)
{
    SXT_TRY(give_pair(pairer, slot, end, doubtful));
    pop(pairer, slot);
    return NULL;
}

static bool holds_inverted_pair(const struct sxt_pairer *pairer, const struct slot *slot)
{
    return slot->tail && head_of(pairer, slot)->end.is_to && !pairer->nodes[slot->tail].end.is_to;
}

// Until then, a later end suits the start better than the early one does: between hosts if it is nearer, and
// on one clock, where inversions are rare, even if it is not.
static sxt_ns inverted_pair_deadline(const struct sxt_pairer *pairer, const struct slot *slot)
{
    const struct sxt_end *to = &head_of(pairer, slot)->end, *from = &pairer->nodes[slot->tail].end;
    return sxt_ns_add(from->time,
                      to->host == from->host ? SXT_MAX_INVERSION : sxt_ns_sub(from->time, to->time));
}

static struct sxt_error *settle_inverted_pair(struct sxt_pairer *pairer, struct slot *slot)
{
    SXT_TRY(pair_with_head(pairer, slot, &pairer->nodes[slot->tail].end, false));
    pop(pairer, slot);
    return NULL;
}

static bool is_too_early(const struct sxt_end *early, sxt_ns start)
{
    return sxt_ns_sub(start, early->time) > SXT_MAX_INVERSION;
}

static struct sxt_error *add_start_after_early_end(struct sxt_pairer *pairer, struct slot *slot,
                                                   const struct sxt_keyed_end *keyed)
{
    const struct sxt_end *start = &keyed->end;
    if (holds_inverted_pair(pairer, slot))
        SXT_TRY(settle_inverted_pair(pairer, slot));
    while (slot->tail && head_of(pairer, slot)->end.host == start->host &&
           (has_several(pairer, slot) || is_too_early(&head_of(pairer, slot)->end, start->time)))
        SXT_TRY(give_up_head(pairer, slot, SXT_NEVER_MET));
    if (!slot->tail || !has_several(pairer, slot))
        return push(pairer, slot, keyed);
    count_contest(pairer, slot, keyed);
    return pair_with_head(pairer, slot, start, false);
}

SXT_ALWAYS_INLINE struct sxt_error *add_start(struct sxt_pairer *pairer, struct slot *slot,
                                              const struct sxt_keyed_end *keyed)
{
    if (slot->tail && head_of(pairer, slot)->end.is_to)
        return add_start_after_early_end(pairer, slot, keyed);
    if (slot->tail && pairer->rules.pairing == SXT_LATEST) {
        count_contest(pairer, slot, keyed);
        SXT_TRY(give_up_head(pairer, slot, SXT_REPLACED));
    }
    return push(pairer, slot, keyed);
}

// Whether the oldest start has been open through a loss, and its key was used again afterwards. Its end was
// then probably lost, and waiting for it would shift every later pair of the key.
static bool head_lost_its_end(const struct sxt_pairer *pairer, const struct slot *slot, uint32_t host)
{
    if (SXT_LIKELY(!pairer->gaps->list.count) || pairer->rules.pairing != SXT_FIFO)
        return false;
    const struct sxt_span *gap = sxt_gap_after(pairer->gaps, host, head_of(pairer, slot)->end.time);
    return gap && gap->end < pairer->nodes[slot->tail].end.time;
}

SXT_ALWAYS_INLINE struct sxt_error *add_end(struct sxt_pairer *pairer, struct slot *slot,
                                            const struct sxt_keyed_end *keyed)
{
    const struct sxt_end *end = &keyed->end;
    if (SXT_UNLIKELY(holds_inverted_pair(pairer, slot)))
        SXT_TRY(end->time <= inverted_pair_deadline(pairer, slot) ? give_up_head(pairer, slot, SXT_NEVER_MET)
                                                                  : settle_inverted_pair(pairer, slot));
    if (!slot->tail || head_of(pairer, slot)->end.is_to)
        return pairer->rules.early_ends ? push(pairer, slot, keyed)
                                        : give_up(pairer, &keyed->key, *end, SXT_NEVER_MET);
    bool doubtful = false;
    if (has_several(pairer, slot)) {
        for (; head_lost_its_end(pairer, slot, end->host); doubtful = true)
            SXT_TRY(give_up_head(pairer, slot, SXT_END_WAS_LOST));
        if (has_several(pairer, slot))
            count_contest(pairer, slot, keyed);
    }
    if (SXT_UNLIKELY(head_of(pairer, slot)->spare != keyed->spare))
        pairer->tally.differing++;
    return pair_with_head(pairer, slot, end, doubtful);
}

static SXT_NOINLINE struct sxt_error *add_to_all(struct sxt_pairer *pairer, struct slot *slot,
                                                 const struct sxt_keyed_end *keyed)
{
    const struct sxt_end *end = &keyed->end;
    if (end->is_to && slot->tail && !head_of(pairer, slot)->end.is_to) {
        head_of(pairer, slot)->end.fate = SXT_SERVED;
        pairer->tally.differing += head_of(pairer, slot)->spare != keyed->spare;
        return give_pair(pairer, slot, end, false);
    }
    if (end->is_to)
        return pairer->rules.early_ends && !pairer->one_host
                   ? push(pairer, slot, keyed)
                   : give_up(pairer, &keyed->key, *end, SXT_NEVER_MET);
    struct sxt_keyed_end start = *keyed;
    while (slot->tail) {
        const struct sxt_end *head = &head_of(pairer, slot)->end;
        bool was_early = head->is_to && head->host != end->host;
        start.end.fate = was_early ? SXT_SERVED : start.end.fate;
        SXT_TRY(was_early ? pair_with_head(pairer, slot, end, false)
                          : give_up_head(pairer, slot, head->is_to ? SXT_NEVER_MET : SXT_REPLACED));
    }
    return push(pairer, slot, &start);
}

// Nothing says that a start has had its last end, so room is made by forgetting the older of those that had
// any.
static void forget_served(struct sxt_pairer *pairer)
{
    sxt_i128 sum = 0, count = 0;
    for (size_t at = 0; at <= pairer->mask; at++) {
        const struct sxt_end *end = &pairer->nodes[pairer->slots[at].tail].end;
        if (pairer->slots[at].tail && end->fate == SXT_SERVED) {
            sum += end->time;
            count++;
        }
    }
    for (size_t at = 0; at <= pairer->mask;) {
        struct slot *slot = &pairer->slots[at];
        const struct sxt_end *end = &pairer->nodes[slot->tail].end;
        if (slot->tail && end->fate == SXT_SERVED && end->time * count <= sum) {
            pop(pairer, slot);
            release_slot(pairer, slot);
        } else {
            at++;
        }
    }
    pairer->next_sweep = SXT_MAX(pairer->load + SXT_MAX_OPEN / 16, (size_t)SXT_MAX_OPEN / 2);
}

// Gives out early what no later end can change, so it only saves memory.
static struct sxt_error *sweep(struct sxt_pairer *pairer, sxt_ns now)
{
    if (pairer->rules.pairing == SXT_ALL) {
        forget_served(pairer);
        return NULL;
    }
    for (size_t at = 0; at <= pairer->mask;) {
        struct slot *slot = &pairer->slots[at];
        bool was_open = slot->tail;
        if (!holds_inverted_pair(pairer, slot)) {
            while (pairer->one_host && slot->tail && head_of(pairer, slot)->end.is_to &&
                   is_too_early(&head_of(pairer, slot)->end, now))
                SXT_TRY(give_up_head(pairer, slot, SXT_NEVER_MET));
        } else if (inverted_pair_deadline(pairer, slot) < now) {
            SXT_TRY(settle_inverted_pair(pairer, slot));
        }
        if (was_open && !slot->tail)
            release_slot(pairer, slot);
        else
            at++;
    }
    pairer->next_sweep = pairer->load + SXT_MAX(pairer->mask / 16, FIRST_SWEEP);
    return NULL;
}

SXT_ALWAYS_INLINE struct sxt_error *add_one(struct sxt_pairer *pairer, const struct sxt_keyed_end *keyed,
                                            uint32_t hash)
{
    if (SXT_UNLIKELY(pairer->load >= pairer->next_sweep))
        SXT_TRY(sweep(pairer, keyed->end.time));
    if (SXT_UNLIKELY(pairer->keys > pairer->most_keys))
        SXT_TRY(resize_slots(pairer, 2 * pairer->mask + 1));
    struct slot *slot = find_slot(pairer, &keyed->key, hash);
    bool was_open = slot->tail;
    SXT_TRY(SXT_UNLIKELY(pairer->rules.pairing == SXT_ALL) ? add_to_all(pairer, slot, keyed)
            : keyed->end.is_to                             ? add_end(pairer, slot, keyed)
                                                           : add_start(pairer, slot, keyed));
    if (was_open && !slot->tail) {
        release_slot(pairer, slot);
    } else if (!was_open && slot->tail) {
        slot->hash = hash;
        pairer->keys++;
    }
    return NULL;
}

struct sxt_error *sxt_pairer_add(struct sxt_pairer *pairer, struct sxt_keyed_end *ends, size_t count)
{
    // A table that grew for a burst would stay too large for the cache.
    if (SXT_UNLIKELY(pairer->keys < pairer->most_keys / 16 && pairer->mask >= FIRST_SLOTS))
        SXT_TRY(resize_slots(pairer, pairer->mask / 2));
    uint32_t hashes[SXT_PAIRER_BATCH];
    for (size_t i = 0; i < count; i++) {
        ends[i].key.scope = pairer->rules.within_host ? ends[i].end.host : 0;
        hashes[i] = (uint32_t)sxt_key_hash(&ends[i].key);
        __builtin_prefetch(&pairer->slots[hashes[i] & pairer->mask]);
    }
    for (size_t i = 0; i < count; i++)
        SXT_TRY(add_one(pairer, &ends[i], hashes[i]));
    return NULL;
}

struct sxt_error *sxt_pairer_finish(struct sxt_pairer *pairer)
{
    for (size_t at = 0; at <= pairer->mask; at++) {
        struct slot *slot = &pairer->slots[at];
        if (holds_inverted_pair(pairer, slot))
            SXT_TRY(settle_inverted_pair(pairer, slot));
        while (slot->tail)
            SXT_TRY(give_up_head(pairer, slot, SXT_NEVER_MET));
    }
    pairer->keys = 0;
    return NULL;
}

const struct sxt_pairing_tally *sxt_pairer_tally(const struct sxt_pairer *pairer)
{
    return &pairer->tally;
}

struct sxt_error *sxt_pairer_create(struct sxt_pairing_rules rules, size_t host_count,
                                    const struct sxt_gaps *gaps, struct sxt_pair_sink sink,
                                    struct sxt_pairer **ret)
{
    SXT_AUTO(sxt_pairer) struct sxt_pairer *pairer = SXT_TRY_ALLOC(malloc(sizeof(*pairer)));
    *pairer =
        (struct sxt_pairer){.rules = rules,
                            .one_host = host_count == 1,
                            .gaps = gaps,
                            .sink = sink,
                            .tally = SXT_EMPTY_TALLY,
                            .slots = calloc(FIRST_SLOTS, sizeof(struct slot)),
                            .mask = FIRST_SLOTS - 1,
                            .most_keys = FIRST_SLOTS / 4,
                            .nodes = aligned_alloc(SXT_CACHE_LINE, (SXT_MAX_OPEN + 1) * sizeof(struct node)),
                            .next_sweep = rules.pairing == SXT_ALL ? SXT_MAX_OPEN / 2
                                          : rules.early_ends       ? FIRST_SWEEP
                                                                   : SIZE_MAX};
    if (!pairer->slots || !pairer->nodes)
        return sxt_no_memory();
    pairer->tally.lossy = gaps->list.count;
    *ret = SXT_TAKE(pairer);
    return NULL;
}

void sxt_pairer_destroy(struct sxt_pairer *pairer)
{
    if (!pairer)
        return;
    for (size_t at = 0; pairer->load && at <= pairer->mask; at++)
        while (pairer->slots[at].tail)
            pop(pairer, &pairer->slots[at]);
    free(pairer->slots);
    free(pairer->nodes);
    free(pairer);
}
