// Each stream is decoded a batch at a time into its lane, and a tournament tree merges the lanes. Every inner
// node keeps the loser of its match, so replacing the winner replays one path, with no branch that depends on
// the times.
#include "trace/cursor.h"

#include "trace/feed.h"

enum { MERGED_EVENTS = 512, MOST_LANE_EVENTS = 256, LEAST_LANE_EVENTS = 16, LANE_BUDGET = 1 << 16 };

struct lane {
    const struct sxt_event *next, *end;
};

// The time above the lane's number, so that one comparison also settles ties.
typedef sxt_u128 ticket;

#define FINISHED (~(ticket)0)

struct sxt_cursor {
    size_t count; // Of lanes.
    struct lane *lanes;
    struct sxt_feed *feeds;
    struct sxt_event *events;
    size_t lane_events;

    ticket *losers; // Node n has the children 2n and 2n + 1; lane i is the leaf count + i.
    ticket winner;
    bool started;
    const struct sxt_event *merged[MERGED_EVENTS];
};

static inline ticket ticket_for(sxt_ns time, size_t lane)
{
    return (ticket)((uint64_t)time ^ UINT64_C(1) << 63) << 64 | lane;
}

static inline ticket replay(ticket *losers, size_t leaf, ticket challenger)
{
    for (size_t node = leaf / 2; node; node /= 2) {
        ticket holder = losers[node];
        ticket swap = (holder ^ challenger) & -(ticket)(holder < challenger);
        losers[node] = holder ^ swap;
        challenger ^= swap;
    }
    return challenger;
}

static struct sxt_error *refill(struct sxt_cursor *cursor, size_t lane, ticket *ret)
{
    struct sxt_event *events = cursor->events + lane * cursor->lane_events;
    size_t count;
    SXT_TRY(sxt_feed_read(&cursor->feeds[lane], events, cursor->lane_events, &count));
    cursor->lanes[lane] = (struct lane){events, events + count};
    *ret = count ? ticket_for(events->time, lane) : FINISHED;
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
    size_t lane = (size_t)cursor->winner;
    if (cursor->winner == FINISHED || cursor->lanes[lane].next < cursor->lanes[lane].end)
        return NULL;
    ticket challenger = FINISHED;
    SXT_TRY(refill(cursor, lane, &challenger));
    cursor->winner = replay(cursor->losers, cursor->count + lane, challenger);
    return NULL;
}

struct sxt_error *sxt_cursor_read(struct sxt_cursor *cursor, struct sxt_batch *ret)
{
    *ret = (struct sxt_batch){cursor->merged, 0};
    SXT_TRY(settle_winner(cursor));
    ticket winner = cursor->winner;
    if (winner == FINISHED)
        return NULL;
    struct lane *lanes = cursor->lanes;
    ticket *losers = cursor->losers;
    size_t count = 0, leaves = cursor->count;
    while (count < MERGED_EVENTS) {
        size_t number = (size_t)winner;
        const struct sxt_event *event = lanes[number].next++;
        cursor->merged[count++] = event;
        if (event + 1 == lanes[number].end)
            break;
        winner = replay(losers, leaves + number, ticket_for(event[1].time, number));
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
    cursor->lane_events =
        SXT_MAX((size_t)LEAST_LANE_EVENTS, SXT_MIN(LANE_BUDGET / lanes, (size_t)MOST_LANE_EVENTS));
    cursor->lanes = calloc(lanes, sizeof(*cursor->lanes));
    cursor->feeds = calloc(lanes, sizeof(*cursor->feeds));
    cursor->events = calloc(lanes * cursor->lane_events, sizeof(*cursor->events));
    cursor->losers = calloc(lanes, sizeof(*cursor->losers));
    if (!cursor->lanes || !cursor->feeds || !cursor->events || !cursor->losers)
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
    free(cursor->events);
    free(cursor->losers);
    free(cursor);
}
