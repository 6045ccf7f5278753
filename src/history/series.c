#include "history/series.h"

// An unfinished block: the bytes of its fragments, if it has been set aside, and then its own.
// A fragment is a block that holds the first five members as varints, and then the bytes.
struct open_block {
    sxt_block_ref fragment; // The latest, or 0.
    sxt_series above;
    sxt_ns time; // Of the latest entry.
    struct sxt_state state;
    uint16_t count, size, capacity;
    uint8_t bytes[];
};

enum {
    FIRST_CAPACITY = 32,
    MALLOC_OVERHEAD = 16,
    MAX_FRAGMENT_HEAD = 5 * SXT_MAX_VARINT,
};

_Static_assert(SXT_MAX_BLOCK >= MAX_FRAGMENT_HEAD + SXT_NODE_CHILDREN * SXT_MAX_CHILD, "a fragment fits");

// NULL unless it is in memory.
static struct open_block *in_memory(sxt_series series)
{
    return series & 1 ? NULL : (struct open_block *)(uintptr_t)series;
}

static size_t cost_of(const struct open_block *block)
{
    return block ? sizeof(*block) + block->capacity + MALLOC_OVERHEAD : 0;
}

sxt_series sxt_series_take(sxt_series *series)
{
    sxt_series taken = *series;
    if (in_memory(taken))
        *series = 0;
    return taken;
}

void sxt_series_drop(struct sxt_series_pool *pool, sxt_series *series)
{
    struct open_block *block = in_memory(*series);
    if (block) {
        sxt_series_drop(pool, &block->above);
        pool->open_bytes -= cost_of(block);
        free(block);
    }
    *series = 0;
}

struct sxt_error *sxt_series_set_aside(struct sxt_series_pool *pool, sxt_series *series)
{
    struct open_block *block = in_memory(*series);
    if (!block)
        return NULL;
    SXT_TRY(sxt_series_set_aside(pool, &block->above));
    uint8_t fragment[SXT_MAX_BLOCK];
    uint8_t *out = sxt_put_varint(sxt_put_varint(fragment, block->fragment), block->above);
    out = sxt_put_varint(out, sxt_zigzag(sxt_distance(pool->origin, block->time)));
    out = sxt_put_varint(sxt_put_state(out, block->state), block->count);
    memcpy(out, block->bytes, block->size);
    sxt_block_ref ref;
    SXT_TRY(sxt_store_put(&pool->store, fragment, (size_t)(out - fragment) + block->size, &ref));
    sxt_series_drop(pool, series);
    *series = ref << 1 | 1;
    return NULL;
}

static struct sxt_error *read_fragment(struct sxt_series_pool *pool, sxt_block_ref ref, uint8_t *room,
                                       struct open_block *head, struct sxt_scan *bytes)
{
    SXT_TRY(sxt_store_get(&pool->store, ref, room, bytes));
    head->fragment = sxt_scan_varint(bytes);
    head->above = sxt_scan_varint(bytes);
    head->time = (sxt_ns)((uint64_t)pool->origin + sxt_unzigzag(sxt_scan_varint(bytes)));
    head->state = sxt_scan_state(bytes);
    head->count = (uint16_t)sxt_scan_varint(bytes);
    if (bytes->bad || head->fragment >= ref || in_memory(head->above))
        return sxt_store_damage(&pool->store, sxt_ref_offset(ref), "it changed while it was being written");
    return NULL;
}

// Brings the block into memory, with room for `extra` more bytes.
static SXT_NOINLINE struct sxt_error *make_room(struct sxt_series_pool *pool, sxt_series *series,
                                                size_t extra, struct open_block **ret)
{
    struct open_block *old = in_memory(*series), head = {0};
    if (old) {
        head = *old;
    } else if (*series) {
        uint8_t room[SXT_BLOCK_ROOM];
        struct sxt_scan bytes;
        SXT_TRY(read_fragment(pool, *series >> 1, room, &head, &bytes));
        head.fragment = *series >> 1;
    }
    size_t old_cost = cost_of(old);
    head.capacity = (uint16_t)SXT_MAX(head.size + head.size / 2 + extra, (size_t)FIRST_CAPACITY);
    struct open_block *block = SXT_TRY_ALLOC(realloc(old, sizeof(*block) + head.capacity));
    memcpy(block, &head, offsetof(struct open_block, bytes));
    pool->open_bytes += cost_of(block) - old_cost;
    *series = (uintptr_t)block;
    *ret = block;
    return NULL;
}

static inline struct sxt_error *reserve(struct sxt_series_pool *pool, sxt_series *series, size_t extra,
                                        struct open_block **ret)
{
    struct open_block *block = in_memory(*series);
    if (SXT_UNLIKELY(!block || block->size + extra > block->capacity))
        return make_room(pool, series, extra, ret);
    *ret = block;
    return NULL;
}

// All the block's bytes, put together in `whole` if some are in fragments.
static struct sxt_error *gather(struct sxt_series_pool *pool, const struct open_block *block,
                                uint8_t whole[SXT_MAX_BLOCK], struct sxt_scan *ret)
{
    *ret = sxt_scan_of(block->bytes, block->size);
    if (!block->fragment)
        return NULL;
    size_t start = SXT_MAX_BLOCK - block->size;
    memcpy(whole + start, block->bytes, block->size);
    for (struct open_block head = {.fragment = block->fragment}; head.fragment;) {
        uint8_t room[SXT_BLOCK_ROOM];
        struct sxt_scan bytes;
        SXT_TRY(read_fragment(pool, head.fragment, room, &head, &bytes));
        if (sxt_scan_left(&bytes) > start)
            return sxt_store_damage(&pool->store, SXT_NO_OFFSET, "a block's fragments are too long");
        start -= sxt_scan_left(&bytes);
        memcpy(whole + start, bytes.at, sxt_scan_left(&bytes));
    }
    *ret = sxt_scan_of(whole + start, SXT_MAX_BLOCK - start);
    return NULL;
}

// Starts an entry, and returns where the rest of it goes.
static inline uint8_t *put_time(const struct sxt_series_pool *pool, struct open_block *block, sxt_ns time)
{
    uint64_t code =
        block->count ? sxt_distance(block->time, time) : sxt_zigzag(sxt_distance(pool->origin, time));
    block->time = time;
    block->count++;
    return sxt_put_varint(block->bytes + block->size, code);
}

static void tally_entries(struct sxt_time_tally *tally, struct sxt_entries entries)
{
    sxt_time_tally_clear(tally);
    struct sxt_entry entry;
    if (entries.height) {
        while (sxt_entries_next(&entries, &entry))
            sxt_time_tally_add_digest(tally, entry.digest);
    } else {
        while (sxt_entries_next(&entries, &entry))
            sxt_time_tally_add(tally, entry.interval.state,
                               sxt_distance(entry.interval.start, entry.interval.end));
    }
}

// Writes the block, whose last entry lasts until `end`, enters it in the one above, and empties it.
static SXT_NOINLINE struct sxt_error *seal(struct sxt_series_pool *pool, struct open_block *block,
                                           unsigned height, sxt_ns end)
{
    if (height == SXT_MAX_HEIGHT)
        return sxt_fail(SXT_E_LIMIT, "an attribute changes too often for the history's index");
    uint8_t whole[SXT_MAX_BLOCK], digest[SXT_MAX_DIGEST];
    struct sxt_scan bytes;
    sxt_block_ref ref;
    SXT_TRY(gather(pool, block, whole, &bytes));
    SXT_TRY(sxt_store_put(&pool->store, bytes.at, sxt_scan_left(&bytes), &ref));
    struct sxt_entries entries = sxt_entries_of(bytes, height, pool->origin, end);
    tally_entries(&pool->tally, entries);
    if (pool->tally.failed)
        return sxt_no_memory();
    size_t digest_size = (size_t)(sxt_put_digest(digest, &pool->tally) - digest);
    block->fragment = block->count = block->size = 0;

    struct open_block *above;
    SXT_TRY(reserve(pool, &block->above, SXT_MAX_CHILD, &above));
    if (above->count >= pool->node_children)
        SXT_TRY(seal(pool, above, height + 1, entries.next));
    uint8_t *out = sxt_put_varint(sxt_put_varint(put_time(pool, above, entries.next), ref), digest_size);
    memcpy(out, digest, digest_size);
    above->size = (uint16_t)(out + digest_size - above->bytes);
    return NULL;
}

struct sxt_error *sxt_series_add(struct sxt_series_pool *pool, sxt_series *series, sxt_ns time,
                                 struct sxt_state state)
{
    if (SXT_UNLIKELY(!*series)) {
        if (state.kind == SXT_STATE_UNSET)
            return NULL;
        if (!pool->has_origin && time != SXT_NS_MIN)
            pool->origin = time;
        pool->has_origin = true;
    }
    struct open_block *leaf;
    SXT_TRY(reserve(pool, series, SXT_MAX_CHANGE, &leaf));
    if (SXT_UNLIKELY(sxt_state_equal(leaf->state, state)))
        return NULL;
    if (SXT_UNLIKELY(leaf->count >= pool->leaf_changes))
        SXT_TRY(seal(pool, leaf, 0, time));
    leaf->state = state;
    leaf->size = (uint16_t)(sxt_put_state(put_time(pool, leaf, time), state) - leaf->bytes);
    return NULL;
}

struct sxt_error *sxt_series_finish(struct sxt_series_pool *pool, sxt_series *series, uint8_t **out)
{
    if (!*series) {
        *out = sxt_put_varint(*out, 0);
        return NULL;
    }
    struct open_block *root;
    unsigned height = 0;
    SXT_TRY(reserve(pool, series, 0, &root));
    for (; root->above; height++) {
        SXT_TRY(seal(pool, root, height, SXT_NS_MAX));
        SXT_TRY(reserve(pool, &root->above, 0, &root));
    }
    uint8_t whole[SXT_MAX_BLOCK];
    struct sxt_scan bytes;
    SXT_TRY(gather(pool, root, whole, &bytes));
    size_t size = sxt_scan_left(&bytes);
    if (!height && size <= SXT_MAX_INLINE_LEAF) {
        *out = sxt_put_varint(*out, 2 * size);
        memcpy(*out, bytes.at, size);
        *out += size;
    } else {
        sxt_block_ref ref;
        SXT_TRY(sxt_store_put(&pool->store, bytes.at, size, &ref));
        *out = sxt_put_varint(sxt_put_varint(*out, 2 * height + 1), ref);
    }
    sxt_series_drop(pool, series);
    return NULL;
}
