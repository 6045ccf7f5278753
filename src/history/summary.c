#include "history/summary.h"

#include "history/reader.h"
#include "history/tally.h"

enum { MAX_VALUES = 500000 };

// One pass down the tree in time order. It opens only the blocks that cross the edge of a bucket.
struct bucket_sweep {
    const struct sxt_history *history;
    sxt_ns start, end;
    struct sxt_bucket *buckets; // NULL to tally the whole stretch, and exactly.
    size_t count, done;
    sxt_ns low, high; // The bucket at hand.
    sxt_ns next_edge;
    struct sxt_time_tally *tally;
    struct sxt_sketch_options options;
    uint64_t blur; // The longest block that may cross the edge of a bucket unopened.
};

static sxt_ns edge(const struct bucket_sweep *sweep, size_t index)
{
    sxt_u128 offset = (sxt_u128)sxt_distance(sweep->start, sweep->end) * index / sweep->count;
    return (sxt_ns)((uint64_t)sweep->start + (uint64_t)offset);
}

static void enter_bucket(struct bucket_sweep *sweep)
{
    sweep->low = sweep->done ? sweep->next_edge : sweep->start;
    sweep->next_edge = edge(sweep, sweep->done + 1);
    sweep->high = SXT_MAX(sweep->next_edge, sweep->low + 1);
}

SXT_ALWAYS_INLINE struct sxt_bucket bucket_of(const struct bucket_sweep *sweep)
{
    const struct sxt_time_tally *tally = sweep->tally;
    struct sxt_state focus = sweep->options.focus;
    uint64_t nonzero_time = 0;
    struct sxt_bucket bucket = {
        .start = sweep->low,
        .end = sweep->high,
        .total_time = tally->unset + tally->unknown + tally->left_out,
        .unset_time = tally->unset,
        .unknown_time = tally->unknown,
        .min = tally->min,
        .max = tally->max,
    };
    for (size_t i = 0; i < tally->values.count; i++) {
        struct sxt_state state = tally->values.items[i].state;
        uint32_t bit = sweep->options.marks && state.kind == SXT_STATE_STRING
                           ? sxt_map_get(sweep->options.marks, state.u)
                           : SXT_NONE;
        bucket.marks |= bit < 64 ? UINT64_C(1) << bit : 0;
        if (tally->values.items[i].time > nonzero_time && (state.kind != SXT_STATE_INT || state.i)) {
            bucket.nonzero = state;
            nonzero_time = tally->values.items[i].time;
        }
        bucket.total_time += tally->values.items[i].time;
        if (tally->values.items[i].time > bucket.value_time &&
            (focus.kind == SXT_STATE_UNSET || sxt_state_equal(focus, state))) {
            bucket.value = state;
            bucket.value_time = tally->values.items[i].time;
        }
    }
    uint64_t longest = SXT_MAX(bucket.value_time, SXT_MAX(tally->unset, tally->unknown));
    bucket.mixed = longest < SXT_MAX(bucket.total_time, sxt_distance(sweep->low, sweep->high));
    if (longest == bucket.value_time)
        bucket.dominant = bucket.value;
    else if (longest == tally->unknown)
        bucket.dominant = SXT_UNKNOWN;
    return bucket;
}

static bool is_done(const struct bucket_sweep *sweep)
{
    return sweep->done == sweep->count;
}

static void close_bucket(struct bucket_sweep *sweep)
{
    if (sweep->buckets) {
        sweep->buckets[sweep->done] = bucket_of(sweep);
        sxt_time_tally_clear(sweep->tally);
    }
    sweep->done++;
    if (!is_done(sweep))
        enter_bucket(sweep);
}

SXT_ALWAYS_INLINE void add_interval(struct bucket_sweep *sweep, struct sxt_interval interval)
{
    while (!is_done(sweep) && interval.end > sweep->low) {
        sxt_ns from = SXT_MAX(interval.start, sweep->low), to = SXT_MIN(interval.end, sweep->high);
        sxt_time_tally_add(sweep->tally, interval.state, sxt_distance(from, to));
        if (to < sweep->high)
            return;
        close_bucket(sweep);
    }
}

// A block that reaches the end of the bucket is opened, since it takes an interval to close a bucket.
static bool digest_will_do(const struct bucket_sweep *sweep, const struct sxt_entry *entry)
{
    const struct sxt_interval *block = &entry->interval;
    bool fits = block->start >= sweep->low &&
                (block->end < sweep->high ||
                 (block->end < sweep->end && sxt_distance(block->start, block->end) <= sweep->blur));
    return fits && (!sweep->options.thorough || sxt_digest_is_whole(entry->digest));
}

// Closes the buckets that end in a block which was not opened.
static void blur_until(struct bucket_sweep *sweep, sxt_ns end)
{
    struct sxt_bucket bucket = bucket_of(sweep);
    bucket.mixed = true;
    sxt_time_tally_clear(sweep->tally);
    for (; sweep->high <= end; enter_bucket(sweep)) {
        bucket.start = sweep->low;
        bucket.end = sweep->high;
        sweep->buckets[sweep->done++] = bucket;
    }
}

static struct sxt_error *add_block(struct bucket_sweep *sweep, struct sxt_entries entries)
{
    for (struct sxt_entry entry; !is_done(sweep) && sxt_entries_next(&entries, &entry);) {
        if (entry.interval.end <= sweep->low)
            continue;
        if (!entries.height) {
            add_interval(sweep, entry.interval);
        } else if (digest_will_do(sweep, &entry)) {
            entries.scan.bad |= !sxt_time_tally_add_digest(sweep->tally, entry.digest);
            if (sweep->buckets && entry.interval.end >= sweep->high)
                blur_until(sweep, entry.interval.end);
        } else {
            uint8_t room[SXT_BLOCK_ROOM];
            struct sxt_entries child;
            SXT_TRY(sxt_read_child(sweep->history, &entry, entries.height, room, &child));
            SXT_TRY(add_block(sweep, child));
        }
    }
    if (sweep->tally->values.count > MAX_VALUES)
        return sxt_fail(SXT_E_LIMIT, "an attribute takes more than %d values in the range", MAX_VALUES);
    return entries.scan.bad ? sxt_fail_block(sweep->history) : NULL;
}

static struct sxt_error *run(struct bucket_sweep sweep, sxt_attr attr)
{
    uint8_t room[SXT_BLOCK_ROOM];
    struct sxt_entries root;
    SXT_TRY(sxt_read_root(sweep.history, attr, room, &root));
    enter_bucket(&sweep);
    add_interval(&sweep, (struct sxt_interval){SXT_NS_MIN, root.next, SXT_UNSET});
    SXT_TRY(add_block(&sweep, root));
    return sweep.tally->failed ? sxt_no_memory() : NULL;
}

struct sxt_error *sxt_history_sketch(const struct sxt_history *history, sxt_attr attr, sxt_ns start,
                                     sxt_ns end, size_t count, struct sxt_sketch_options options,
                                     struct sxt_bucket *ret)
{
    if (start >= end)
        return sxt_fail(SXT_E_USAGE, "the range to summarize is empty");
    if (!count)
        return NULL;
    SXT_AUTO(sxt_time_tally) struct sxt_time_tally tally = {0};
    uint64_t blur = SXT_MIN(sxt_distance(start, end) / count, UINT64_MAX / SXT_SKETCH_BLUR) * SXT_SKETCH_BLUR;
    return run((struct bucket_sweep){history, start, end, ret, count, .tally = &tally, .options = options,
                                     .blur = blur},
               attr);
}

static struct sxt_error *count_inside(const struct sxt_history *history, struct sxt_entries entries,
                                      sxt_ns start, sxt_ns end, uint64_t *count)
{
    uint64_t each = SXT_LEAF_CHANGES;
    for (unsigned height = 1; height < entries.height && each < UINT32_MAX; height++)
        each *= SXT_NODE_CHILDREN;
    for (struct sxt_entry entry;
         entries.height && sxt_entries_next(&entries, &entry) && entry.interval.start < end;) {
        if (entry.interval.start >= start && entry.interval.end < end) {
            *count += each;
        } else if (entry.interval.end > start && entries.height > 1) {
            uint8_t room[SXT_BLOCK_ROOM];
            struct sxt_entries child;
            SXT_TRY(sxt_read_child(history, &entry, entries.height, room, &child));
            SXT_TRY(count_inside(history, child, start, end, count));
        }
    }
    return NULL;
}

struct sxt_error *sxt_history_count_roughly(const struct sxt_history *history, sxt_attr attr, sxt_ns start,
                                            sxt_ns end, uint64_t *ret)
{
    uint8_t room[SXT_BLOCK_ROOM];
    struct sxt_entries root;
    *ret = 0;
    SXT_TRY(sxt_read_root(history, attr, room, &root));
    return count_inside(history, root, start, end, ret);
}

static int longest_first(const void *left, const void *right)
{
    const struct sxt_state_time *a = left, *b = right;
    if (a->time != b->time)
        return SXT_COMPARE(b->time, a->time);
    if (a->state.kind != b->state.kind)
        return SXT_COMPARE(a->state.kind, b->state.kind);
    return SXT_COMPARE(a->state.i, b->state.i);
}

struct sxt_error *sxt_history_state_times(const struct sxt_history *history, sxt_attr attr, sxt_ns start,
                                          sxt_ns end, sxt_state_times *ret)
{
    ret->count = 0;
    if (start >= end)
        return NULL;
    SXT_AUTO(sxt_time_tally) struct sxt_time_tally tally = {0};
    SXT_TRY(
        run((struct bucket_sweep){history, start, end, .count = 1, .tally = &tally, .options.thorough = true},
            attr));
    if (tally.unset)
        SXT_TRY(SXT_PUSH(ret, (struct sxt_state_time){SXT_UNSET, tally.unset}));
    if (tally.unknown)
        SXT_TRY(SXT_PUSH(ret, (struct sxt_state_time){SXT_UNKNOWN, tally.unknown}));
    SXT_EACH(item, &tally.values)
        SXT_TRY(SXT_PUSH(ret, (struct sxt_state_time){item->state, item->time}));
    SXT_SORT(ret, longest_first);
    return NULL;
}
