#include "base/shuffle.h"

// A batch grows with the team, so that its parcels stay worth sending. But all peers may send to the same
// one, so the share of a batch that one peer may have shrinks.
enum {
    BATCH_BYTES = 1 << 20,
    PARCEL_BYTES = 1 << 10,
    ARRIVING_BYTES = 32 << 20,
    LEAST_SHARE_BYTES = 8 << 10
};

// It goes before each record. In a batch, the peer that it is for goes before that.
struct head {
    sxt_ns time;
    uint32_t stream, size;
};

// What one peer sent in this round, and the head of the first record that is left.
struct sxt_shuffle_lane {
    struct head head;
    struct sxt_str rest;
};

static bool is_before(struct sxt_turn a, struct sxt_turn b)
{
    return a.time != b.time ? a.time < b.time : a.stream < b.stream;
}

static struct sxt_turn turn_of(struct head head)
{
    return (struct sxt_turn){head.time, head.stream};
}

struct sxt_error *sxt_shuffle_init(struct sxt_shuffle *shuffle, struct sxt_team *team,
                                   sxt_deliver_fn *deliver, void *context)
{
    *shuffle = (struct sxt_shuffle){.deliver = deliver, .context = context, .latest = {SXT_NS_MIN, 0}};
    shuffle->lanes = calloc(team->size, sizeof(*shuffle->lanes));
    shuffle->waiting = calloc(team->size, sizeof(*shuffle->waiting));
    shuffle->most_bytes = SXT_MAX((size_t)BATCH_BYTES, (size_t)PARCEL_BYTES * team->size);
    shuffle->most_for_one = SXT_MAX(ARRIVING_BYTES / team->size, (uint32_t)LEAST_SHARE_BYTES);
    return shuffle->lanes && shuffle->waiting ? sxt_post_init(&shuffle->post, team) : sxt_no_memory();
}

void sxt_shuffle_deinit(struct sxt_shuffle *shuffle)
{
    sxt_post_deinit(&shuffle->post);
    sxt_text_deinit(&shuffle->batch);
    free(shuffle->lanes);
    free(shuffle->waiting);
}

// Finds the earliest of the peers' turns, and whether this round is the last.
static struct sxt_error *agree(struct sxt_shuffle *shuffle, bool finished, struct sxt_turn *ret)
{
    struct sxt_team *team = shuffle->post.team;
    struct sxt_turn own = finished ? (struct sxt_turn){SXT_NS_MAX, UINT32_MAX} : shuffle->latest;
    enum { TIME, ALL_FINISHED, ALL_WANT_MORE };
    int64_t least[] = {[TIME] = own.time, [ALL_FINISHED] = finished, [ALL_WANT_MORE] = !shuffle->enough};
    SXT_TRY(team->reduce(team, SXT_LEAST, least, SXT_COUNT(least)));
    int64_t stream = own.time == least[TIME] ? own.stream : UINT32_MAX;
    SXT_TRY(team->reduce(team, SXT_LEAST, &stream, 1));
    *ret = (struct sxt_turn){least[TIME], (uint32_t)stream};
    shuffle->closed = least[ALL_FINISHED] || !least[ALL_WANT_MORE];
    if (!least[ALL_WANT_MORE])
        shuffle->batch.length = 0;
    return NULL;
}

static void address_up_to(struct sxt_shuffle *shuffle, struct sxt_turn last)
{
    struct sxt_str left = sxt_packed(&shuffle->batch);
    for (struct sxt_str next = left; next.length; left = next) {
        uint32_t peer = SXT_GET(&next, uint32_t);
        const char *start = next.data;
        struct head head = SXT_GET(&next, struct head);
        if (is_before(last, turn_of(head)))
            break;
        shuffle->waiting[peer] -= sizeof(head) + head.size;
        sxt_text_append(&shuffle->post.out[peer], start,
                        sizeof(head) + sxt_unpack_span(&next, head.size).length);
    }
    if (left.length)
        memmove(shuffle->batch.data, left.data, left.length);
    shuffle->batch.length = left.length;
}

// Restores a heap whose earliest lane is first.
static void sift_down(struct sxt_shuffle_lane *lanes, size_t count, size_t at)
{
    struct sxt_shuffle_lane moving = lanes[at];
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && is_before(turn_of(lanes[child + 1].head), turn_of(lanes[child].head));
        if (!is_before(turn_of(lanes[child].head), turn_of(moving.head)))
            break;
        lanes[at] = lanes[child];
    }
    lanes[at] = moving;
}

static struct sxt_error *deliver_in_order(struct sxt_shuffle *shuffle)
{
    struct sxt_shuffle_lane *lanes = shuffle->lanes;
    size_t count = 0;
    for (uint32_t peer = 0; peer < shuffle->post.team->size; peer++) {
        struct sxt_str rest = sxt_packed(&shuffle->post.in[peer]);
        if (!rest.length)
            continue;
        lanes[count].head = SXT_GET(&rest, struct head);
        lanes[count++].rest = rest;
    }
    for (size_t i = count; i-- > 0;)
        sift_down(lanes, count, i);
    while (count && !shuffle->enough) {
        SXT_TRY(shuffle->deliver(shuffle->context, sxt_unpack_span(&lanes->rest, lanes->head.size)));
        if (lanes->rest.length)
            lanes->head = SXT_GET(&lanes->rest, struct head);
        else
            lanes[0] = lanes[--count];
        sift_down(lanes, count, 0);
    }
    return NULL;
}

// Each peer in turn may have a large parcel. Room for that is not kept for all of them.
static void give_back_room(struct sxt_post *post)
{
    size_t fair = SXT_MAX(4 * (uint32_t)BATCH_BYTES / post->team->size, 4 * (uint32_t)PARCEL_BYTES);
    for (uint32_t peer = 0; peer < post->team->size; peer++) {
        if (post->out[peer].capacity > fair)
            sxt_text_deinit(&post->out[peer]);
        if (post->in[peer].capacity > fair)
            sxt_text_deinit(&post->in[peer]);
    }
}

static struct sxt_error *play_round(struct sxt_shuffle *shuffle, bool finished)
{
    struct sxt_turn last;
    SXT_TRY(sxt_text_error(&shuffle->batch));
    SXT_TRY(agree(shuffle, finished, &last));
    address_up_to(shuffle, last);
    SXT_TRY(sxt_post_exchange(&shuffle->post));
    SXT_TRY(deliver_in_order(shuffle));
    give_back_room(&shuffle->post);
    return NULL;
}

struct sxt_error *sxt_shuffle_put(struct sxt_shuffle *shuffle, uint32_t peer, struct sxt_turn turn,
                                  struct sxt_str record)
{
    if (shuffle->closed)
        return NULL;
    if (is_before(shuffle->latest, turn))
        shuffle->latest = turn;
    SXT_PUT(&shuffle->batch, uint32_t, peer);
    SXT_PUT(&shuffle->batch, struct head,
            {shuffle->latest.time, shuffle->latest.stream, (uint32_t)record.length});
    sxt_text_append(&shuffle->batch, record.data, record.length);
    shuffle->waiting[peer] += record.length + sizeof(struct head);
    while (!shuffle->closed &&
           (shuffle->batch.length >= shuffle->most_bytes || shuffle->waiting[peer] >= shuffle->most_for_one))
        SXT_TRY(play_round(shuffle, false));
    return NULL;
}

struct sxt_error *sxt_shuffle_finish(struct sxt_shuffle *shuffle)
{
    while (!shuffle->closed)
        SXT_TRY(play_round(shuffle, true));
    return NULL;
}

struct removal {
    struct sxt_shuffle shuffle;
    struct sxt_spool arrived;
    uint64_t (*hash)(const void *record);
};

static void removal_cleanup(struct removal *removal)
{
    sxt_shuffle_deinit(&removal->shuffle);
    sxt_spool_deinit(&removal->arrived);
}

static struct sxt_error *send_records(void *context, const void *records, size_t count)
{
    struct removal *removal = context;
    const struct sxt_team *team = removal->shuffle.post.team;
    size_t size = removal->arrived.record_size;
    for (const char *record = records; count--; record += size) {
        uint32_t peer = removal->hash ? sxt_team_peer_for(team, removal->hash(record)) : SXT_LEADER;
        SXT_TRY(peer == team->rank ? sxt_spool_add(&removal->arrived, record)
                                   : sxt_shuffle_put(&removal->shuffle, peer, (struct sxt_turn){0},
                                                     (struct sxt_str){record, size}));
    }
    return NULL;
}

static struct sxt_error *keep_record(void *arrived, struct sxt_str record)
{
    return sxt_spool_add(arrived, record.data);
}

struct sxt_error *sxt_shuffle_spool(struct sxt_team *team, struct sxt_spool *spool,
                                    uint64_t (*hash)(const void *record))
{
    if (!team)
        return NULL;
    SXT_AUTO(removal)
    struct removal removal = {.arrived = sxt_spool_like(spool), .hash = hash};
    SXT_TRY(sxt_shuffle_init(&removal.shuffle, team, keep_record, &removal.arrived));
    SXT_TRY(sxt_spool_read(spool, send_records, &removal));
    SXT_TRY(sxt_shuffle_finish(&removal.shuffle));
    struct sxt_spool sent = *spool;
    *spool = removal.arrived;
    removal.arrived = sent;
    return NULL;
}
