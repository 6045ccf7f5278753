// Each stream is decoded a batch at a time into its lane, and a tournament tree merges the lanes. Every inner
// node keeps the loser of its match, so replacing the winner replays one path, with no branch that depends on
// the times.
#include "trace/cursor.h"

#include "trace/feed.h"

enum { MERGED_EVENTS = 512, MOST_LANE_SHIFT = 13, LEAST_LANE_SHIFT = 10, LANE_BUDGET = 2 << 20 };

// An event's time above its offset in the lanes. One comparison then also settles ties, by lane, and the
// winner leads straight to the event after it.
typedef sxt_u128 ticket;

#define FINISHED (~(ticket)0)

struct sxt_cursor {
    size_t count; // Of lanes.
    struct sxt_feed *feeds;
    char *lanes; // Each has 1 << lane_shift bytes for its events.
    unsigned lane_shift;
    size_t *lasts; // By lane: the offset of its last event.

    ticket *losers; // Node n has the children 2n and 2n + 1; lane i is the leaf count + i.
    ticket winner;
    bool started, spent; // Spent: the winner was given out, and was the last of its lane.
    const struct sxt_event *merged[MERGED_EVENTS];
};

static inline struct sxt_event *event_at(char *lanes, size_t offset)
{
    return (struct sxt_event *)(lanes + offset);
}

static inline ticket ticket_for(char *lanes, size_t offset)
{
    return (ticket)((uint64_t)event_at(lanes, offset)->time ^ UINT64_C(1) << 63) << 64 | offset;
}

static inline ticket replay(ticket *losers, size_t leaf, ticket challenger)
{
    uint64_t time = (uint64_t)(challenger >> 64), offset = (uint64_t)challenger;
    for (size_t node = leaf / 2; node; node /= 2) {
        uint64_t held_time = (uint64_t)(losers[node] >> 64), held_offset = (uint64_t)losers[node];
        uint64_t swap = -(uint64_t)(losers[node] < ((ticket)time << 64 | offset));
        uint64_t time_change = (held_time ^ time) & swap, offset_change = (held_offset ^ offset) & swap;
        losers[node] = (ticket)(held_time ^ time_change) << 64 | (held_offset ^ offset_change);
        time ^= time_change;
        offset ^= offset_change;
    }
    return (ticket)time << 64 | offset;
}

static struct sxt_error *refill(struct sxt_cursor *cursor, size_t lane, ticket *ret)
{
    size_t first = lane << cursor->lane_shift, count;
    size_t capacity = ((size_t)1 << cursor->lane_shift) / sizeof(struct sxt_event);
    SXT_TRY(sxt_feed_read(&cursor->feeds[lane], event_at(cursor->lanes, first), capacity, &count));
    cursor->lasts[lane] = first + (count - 1) * sizeof(struct sxt_event);
    *ret = count ? ticket_for(cursor->lanes, first) : FINISHED;
    return NULL;
}

static struct sxt_error *play_first_round(struct sxt_cursor *cursor, size_t node, ticket *winner)
{
    if (node >= cursor->count)
        return refill(cursor, node - cursor->count, winner);
    ticket left = FINISHED, right = FINISHED;
    SXT_TRY(play_first_round(cursor, 2 * node, &left));
    SXT_TRY(play_first_round(cursor, 2 * node + 1, &right));
    *winner = SXT_MIN(left, right);
    cursor->losers[node] = SXT_MAX(left, right);
    return NULL;
}

// Refilling a lane ends the life of its events, so that waits until the caller is done with the last batch.
static struct sxt_error *settle_winner(struct sxt_cursor *cursor)
{
    if (!cursor->started) {
        cursor->started = true;
        return cursor->count ? play_first_round(cursor, 1, &cursor->winner) : NULL;
    }
    if (!cursor->spent)
        return NULL;
    size_t lane = (size_t)cursor->winner >> cursor->lane_shift;
    ticket challenger = FINISHED;
    SXT_TRY(refill(cursor, lane, &challenger));
    cursor->winner = replay(cursor->losers, cursor->count + lane, challenger);
    cursor->spent = false;
    return NULL;
}

struct sxt_error *sxt_cursor_read(struct sxt_cursor *cursor, struct sxt_batch *ret)
{
    *ret = (struct sxt_batch){cursor->merged, 0};
    SXT_TRY(settle_winner(cursor));
    ticket winner = cursor->winner;
    if (winner == FINISHED)
        return NULL;
    char *lanes = cursor->lanes;
    const size_t *lasts = cursor->lasts;
    ticket *losers = cursor->losers;
    const unsigned lane_shift = cursor->lane_shift;
    size_t count = 0, leaves = cursor->count;
    while (count < MERGED_EVENTS) {
        size_t offset = (size_t)winner, lane = offset >> lane_shift;
        cursor->merged[count++] = event_at(lanes, offset);
        if (offset == lasts[lane]) {
            cursor->spent = true;
            break;
        }
        winner = replay(losers, leaves + lane, ticket_for(lanes, offset + sizeof(struct sxt_event)));
    }
    cursor->winner = winner;
    ret->count = count;
    return NULL;
}

struct sxt_error *sxt_cursor_create(const struct sxt_set *set, const struct sxt_selection *selection,
                                    struct sxt_cursor **ret)
{
    SXT_AUTO(sxt_cursor) struct sxt_cursor *cursor = calloc(1, sizeof(*cursor));
    SXT_AUTO_FREE struct sxt_chunk_range *ranges = calloc(set->stream_count + 1, sizeof(*ranges));
    if (!cursor || !ranges)
        return sxt_no_memory();
    size_t lanes = 0;
    uint64_t bytes = 0;
    for (size_t i = 0; i < set->stream_count; i++) {
        ranges[i] = sxt_select_chunks(&set->streams[i], selection);
        lanes += ranges[i].first < ranges[i].end;
        bytes += ranges[i].bytes;
    }
    lanes = SXT_MAX(lanes, (size_t)1);
    cursor->winner = FINISHED;
    cursor->lane_shift = MOST_LANE_SHIFT;
    while (cursor->lane_shift > LEAST_LANE_SHIFT && lanes << cursor->lane_shift > LANE_BUDGET)
        cursor->lane_shift--;
    cursor->lanes = calloc(lanes, (size_t)1 << cursor->lane_shift);
    cursor->feeds = calloc(lanes, sizeof(*cursor->feeds));
    cursor->lasts = calloc(lanes, sizeof(*cursor->lasts));
    cursor->losers = calloc(lanes, sizeof(*cursor->losers));
    if (!cursor->lanes || !cursor->feeds || !cursor->lasts || !cursor->losers)
        return sxt_no_memory();

    for (size_t i = 0; i < set->stream_count; i++) {
        if (ranges[i].first >= ranges[i].end)
            continue;
        struct sxt_feed *feed = &cursor->feeds[cursor->count++];
        sxt_feed_init(feed, set, selection, lanes);
        sxt_reader_seek(&feed->reader, &set->streams[i], ranges[i].first, ranges[i].end);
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
        sxt_feed_deinit(&cursor->feeds[i]);
    free(cursor->lanes);
    free(cursor->feeds);
    free(cursor->lasts);
    free(cursor->losers);
    free(cursor);
}
