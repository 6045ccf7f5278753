// Each stream is decoded a batch at a time into its buffer, and a tournament tree merges the buffers. Every
// inner node keeps the loser of its match, so replacing the winner replays one path, with no branch that
// depends on the times.
#include "trace/cursor.h"

#include "trace/stream_cursor.h"

enum { MERGED_EVENTS = 512, MOST_BUFFER_SHIFT = 13, LEAST_BUFFER_SHIFT = 10, BUFFER_BUDGET = 2 << 20 };

// An event's time above its offset in the buffers. One comparison then also settles ties, by buffer, and the
// winner leads straight to the event after it.
typedef sxt_u128 merge_key;

#define FINISHED (~(merge_key)0)

struct sxt_cursor {
    size_t count; // Of buffers.
    struct sxt_stream_cursor *inputs;
    char *buffers; // Each has 1 << buffer_shift bytes for its events.
    unsigned buffer_shift;
    size_t *lasts; // By buffer: the offset of its last event.

    merge_key *losers; // Node n has the children 2n and 2n + 1; buffer i is the leaf count + i.
    merge_key winner;
    bool started, spent; // Spent: the winner was given out, and was the last of its buffer.
    const struct sxt_event *merged[MERGED_EVENTS];
};

static inline struct sxt_event *event_at(char *buffers, size_t offset)
{
    return (struct sxt_event *)(buffers + offset);
}

static inline merge_key key_for(char *buffers, size_t offset)
{
    return (merge_key)((uint64_t)event_at(buffers, offset)->time ^ UINT64_C(1) << 63) << 64 | offset;
}

static inline merge_key replay(merge_key *losers, size_t leaf, merge_key challenger)
{
    uint64_t time = (uint64_t)(challenger >> 64), offset = (uint64_t)challenger;
    for (size_t node = leaf / 2; node; node /= 2) {
        uint64_t held_time = (uint64_t)(losers[node] >> 64), held_offset = (uint64_t)losers[node];
        uint64_t swap = -(uint64_t)(losers[node] < ((merge_key)time << 64 | offset));
        uint64_t time_change = (held_time ^ time) & swap, offset_change = (held_offset ^ offset) & swap;
        losers[node] = (merge_key)(held_time ^ time_change) << 64 | (held_offset ^ offset_change);
        time ^= time_change;
        offset ^= offset_change;
    }
    return (merge_key)time << 64 | offset;
}

static struct sxt_error *refill(struct sxt_cursor *cursor, size_t buffer, merge_key *ret)
{
    size_t first = buffer << cursor->buffer_shift, count;
    size_t capacity = ((size_t)1 << cursor->buffer_shift) / sizeof(struct sxt_event);
    SXT_TRY(
        sxt_stream_cursor_read(&cursor->inputs[buffer], event_at(cursor->buffers, first), capacity, &count));
    cursor->lasts[buffer] = first + (count - 1) * sizeof(struct sxt_event);
    *ret = count ? key_for(cursor->buffers, first) : FINISHED;
    return NULL;
}

static struct sxt_error *play_first_round(struct sxt_cursor *cursor, size_t node, merge_key *winner)
{
    if (node >= cursor->count)
        return refill(cursor, node - cursor->count, winner);
    merge_key left = FINISHED, right = FINISHED;
    SXT_TRY(play_first_round(cursor, 2 * node, &left));
    SXT_TRY(play_first_round(cursor, 2 * node + 1, &right));
    *winner = SXT_MIN(left, right);
    cursor->losers[node] = SXT_MAX(left, right);
    return NULL;
}

// Refilling a buffer ends the life of its events, so that waits until the caller is done with the last batch.
static struct sxt_error *refresh_winner(struct sxt_cursor *cursor)
{
    if (!cursor->started) {
        cursor->started = true;
        return cursor->count ? play_first_round(cursor, 1, &cursor->winner) : NULL;
    }
    if (!cursor->spent)
        return NULL;
    size_t buffer = (size_t)cursor->winner >> cursor->buffer_shift;
    merge_key challenger = FINISHED;
    SXT_TRY(refill(cursor, buffer, &challenger));
    cursor->winner = replay(cursor->losers, cursor->count + buffer, challenger);
    cursor->spent = false;
    return NULL;
}

struct sxt_error *sxt_cursor_read(struct sxt_cursor *cursor, struct sxt_batch *ret)
{
    *ret = (struct sxt_batch){cursor->merged, 0};
    SXT_TRY(refresh_winner(cursor));
    merge_key winner = cursor->winner;
    if (winner == FINISHED)
        return NULL;
    char *buffers = cursor->buffers;
    const size_t *lasts = cursor->lasts;
    merge_key *losers = cursor->losers;
    const unsigned buffer_shift = cursor->buffer_shift;
    size_t count = 0, leaves = cursor->count;
    while (count < MERGED_EVENTS) {
        size_t offset = (size_t)winner, buffer = offset >> buffer_shift;
        cursor->merged[count++] = event_at(buffers, offset);
        if (offset == lasts[buffer]) {
            cursor->spent = true;
            break;
        }
        winner = replay(losers, leaves + buffer, key_for(buffers, offset + sizeof(struct sxt_event)));
    }
    cursor->winner = winner;
    ret->count = count;
    return NULL;
}

struct sxt_error *sxt_cursor_create(const struct sxt_set *set, const struct sxt_selection *selection,
                                    struct sxt_cursor **ret)
{
    SXT_AUTO(sxt_cursor) struct sxt_cursor *cursor = SXT_TRY_ALLOC(calloc(1, sizeof(*cursor)));
    SXT_AUTO_FREE struct sxt_chunk_range *ranges =
        SXT_TRY_ALLOC(calloc(set->stream_count + 1, sizeof(*ranges)));
    size_t count = 0;
    uint64_t bytes = 0;
    for (size_t i = 0; i < set->stream_count; i++) {
        ranges[i] = sxt_select_chunks(&set->streams[i], selection);
        count += ranges[i].first < ranges[i].end;
        bytes += ranges[i].bytes;
    }
    count = SXT_MAX(count, (size_t)1);
    cursor->winner = FINISHED;
    cursor->buffer_shift = MOST_BUFFER_SHIFT;
    while (cursor->buffer_shift > LEAST_BUFFER_SHIFT && count << cursor->buffer_shift > BUFFER_BUDGET)
        cursor->buffer_shift--;
    cursor->buffers = SXT_TRY_ALLOC(calloc(count, (size_t)1 << cursor->buffer_shift));
    cursor->inputs = SXT_TRY_ALLOC(calloc(count, sizeof(*cursor->inputs)));
    cursor->lasts = SXT_TRY_ALLOC(calloc(count, sizeof(*cursor->lasts)));
    cursor->losers = SXT_TRY_ALLOC(calloc(count, sizeof(*cursor->losers)));

    for (size_t i = 0; i < set->stream_count; i++) {
        if (ranges[i].first >= ranges[i].end)
            continue;
        struct sxt_stream_cursor *input = &cursor->inputs[cursor->count++];
        sxt_stream_cursor_init(input, set, selection, count);
        sxt_reader_seek(&input->reader, &set->streams[i], ranges[i].first, ranges[i].end);
    }
    sxt_progress_start(set->monitor, "reading events", bytes);
    *ret = SXT_TAKE(cursor);
    return NULL;
}

void sxt_cursor_destroy(struct sxt_cursor *cursor)
{
    if (!cursor)
        return;
    for (size_t i = 0; i < cursor->count; i++)
        sxt_stream_cursor_deinit(&cursor->inputs[i]);
    free(cursor->buffers);
    free(cursor->inputs);
    free(cursor->lasts);
    free(cursor->losers);
    free(cursor);
}
