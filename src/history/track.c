// Point queries: one at a time, or through a track that keeps its place.
#include "base/array.h"
#include "history/history.h"
#include "history/reader.h"

struct sxt_track {
    const struct sxt_history *history;
    sxt_attr attr;
    SXT_ARRAY(struct sxt_interval) leaf;
    size_t at; // The last answer.
    // The node entry that leads to the leaf's parent, which saves most of the way down to a neighbour.
    struct sxt_entry parent;
};

// The last interval holds the last instant too.
static sxt_ns before_the_end(sxt_ns time)
{
    return SXT_MIN(time, SXT_NS_MAX - 1);
}

static struct sxt_error *find_entry(const struct sxt_history *history, struct sxt_entries entries,
                                    sxt_ns time, struct sxt_entry *ret)
{
    for (struct sxt_entry entry; sxt_entries_next(&entries, &entry);) {
        if (time < entry.interval.end) {
            *ret = entry;
            return NULL;
        }
    }
    return sxt_fail_block(history);
}

// Reads the leaf that holds `time`, unless that is before the first change, and so before `ret->next`.
// Starts from `parent` if that holds `time`, and updates it.
static struct sxt_error *find_leaf(const struct sxt_history *history, sxt_attr attr, sxt_ns time,
                                   struct sxt_entry *parent, uint8_t *room, struct sxt_entries *ret)
{
    if (sxt_interval_holds(&parent->interval, time))
        SXT_TRY(sxt_read_child(history, parent, 2, room, ret));
    else
        SXT_TRY(sxt_read_root(history, attr, room, ret));
    while (ret->height && time >= ret->next) {
        struct sxt_entry entry = {0};
        SXT_TRY(find_entry(history, *ret, time, &entry));
        if (ret->height == 2)
            *parent = (struct sxt_entry){.interval = entry.interval, .child = entry.child};
        SXT_TRY(sxt_read_child(history, &entry, ret->height, room, ret));
    }
    return NULL;
}

struct sxt_error *sxt_history_at(const struct sxt_history *history, sxt_attr attr, sxt_ns time,
                                 struct sxt_interval *ret)
{
    uint8_t room[SXT_BLOCK_ROOM];
    struct sxt_entries leaf;
    struct sxt_entry parent = {0};
    time = before_the_end(time);
    SXT_TRY(find_leaf(history, attr, time, &parent, room, &leaf));
    struct sxt_entry entry = {.interval = {SXT_NS_MIN, leaf.next, SXT_UNSET}};
    if (time >= leaf.next)
        SXT_TRY(find_entry(history, leaf, time, &entry));
    *ret = entry.interval;
    return NULL;
}

struct sxt_error *sxt_track_create(const struct sxt_history *history, sxt_attr attr, struct sxt_track **ret)
{
    *ret = SXT_TRY_ALLOC(malloc(sizeof(**ret)));
    **ret = (struct sxt_track){.history = history, .attr = attr};
    return NULL;
}

void sxt_track_destroy(struct sxt_track *track)
{
    if (track)
        free(track->leaf.items);
    free(track);
}

static struct sxt_error *load_leaf(struct sxt_track *track, sxt_ns time)
{
    uint8_t room[SXT_BLOCK_ROOM];
    struct sxt_entries found;
    track->leaf.count = track->at = 0;
    SXT_TRY(find_leaf(track->history, track->attr, time, &track->parent, room, &found));
    if (time < found.next)
        return SXT_PUSH(&track->leaf, (struct sxt_interval){SXT_NS_MIN, found.next, SXT_UNSET});
    struct sxt_entries leaf = found; // A copy that can stay in registers.
    size_t count = 0;
    for (struct sxt_entry entry; sxt_entries_next(&leaf, &entry); count++) {
        SXT_TRY(SXT_RESERVE(&track->leaf, count + 1));
        // Member by member, as in sxt_entries_next.
        struct sxt_interval *kept = &track->leaf.items[count];
        kept->start = entry.interval.start;
        kept->end = entry.interval.end;
        kept->state.kind = entry.interval.state.kind;
        kept->state.u = entry.interval.state.u;
    }
    if (leaf.scan.bad || !count)
        return sxt_fail_block(track->history);
    track->leaf.count = count;
    return NULL;
}

static SXT_NOINLINE struct sxt_error *seek(struct sxt_track *track, sxt_ns time)
{
    if (!track->leaf.count || time < track->leaf.items[0].start ||
        time >= track->leaf.items[track->leaf.count - 1].end)
        SXT_TRY(load_leaf(track, time));
    track->at = SXT_PARTITION_POINT(i, track->leaf.count - 1, track->leaf.items[i].end <= time);
    return NULL;
}

struct sxt_error *sxt_track_at(struct sxt_track *track, sxt_ns time, struct sxt_interval *ret)
{
    time = before_the_end(time);
    if (track->at + 1 < track->leaf.count && time >= track->leaf.items[track->at].end)
        track->at++;
    if (!track->leaf.count || !sxt_interval_holds(&track->leaf.items[track->at], time))
        SXT_TRY(seek(track, time));
    *ret = track->leaf.items[track->at];
    return NULL;
}
