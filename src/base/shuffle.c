#include "base/shuffle.h"

#include "base/heap.h"

// A batch grows with the team, so that its messages stay worth sending. But all peers may send to the same
// one, so the share of a batch that one peer may have shrinks.
enum {
    BATCH_BYTES = 1 << 20,
    MESSAGE_BYTES = 1 << 10,
    ARRIVING_BYTES = 32 << 20,
    LEAST_SHARE_BYTES = 8 << 10
};

// It goes before each record. In a batch, the peer that it is for goes before that.
struct record_head {
    sxt_ns time;
    uint32_t stream, size;
};

// What one peer sent in this round, and the head of the first record that is left.
struct sxt_shuffle_input {
    struct record_head head;
    struct sxt_str rest;
};

static bool is_before(struct sxt_turn a, struct sxt_turn b)
{
    return a.time != b.time ? a.time < b.time : a.stream < b.stream;
}

static struct sxt_turn turn_of(struct record_head head)
{
    return (struct sxt_turn){head.time, head.stream};
}

struct sxt_error *sxt_shuffle_init(struct sxt_shuffle *shuffle, struct sxt_team *team,
                                   sxt_deliver_fn *deliver, void *context)
{
    *shuffle = (struct sxt_shuffle){.deliver = deliver, .context = context, .latest = {SXT_NS_MIN, 0}};
    shuffle->inputs = calloc(team->size, sizeof(*shuffle->inputs));
    shuffle->waiting = calloc(team->size, sizeof(*shuffle->waiting));
    shuffle->most_bytes = SXT_MAX((size_t)BATCH_BYTES, (size_t)MESSAGE_BYTES * team->size);
    shuffle->most_for_one = SXT_MAX(ARRIVING_BYTES / team->size, (uint32_t)LEAST_SHARE_BYTES);
    return shuffle->inputs && shuffle->waiting ? sxt_post_init(&shuffle->post, team) : sxt_no_memory();
}

void sxt_shuffle_deinit(struct sxt_shuffle *shuffle)
{
    sxt_post_deinit(&shuffle->post);
    sxt_text_deinit(&shuffle->batch);
    free(shuffle->inputs);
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
        struct record_head head = SXT_GET(&next, struct record_head);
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

// Restores a heap whose earliest record is first.
static void sift_down(struct sxt_shuffle_input *inputs, size_t count, size_t at)
{
    SXT_HEAP_SIFT(inputs, count, at, is_before(turn_of(a->head), turn_of(b->head)));
}

static struct sxt_error *deliver_in_order(struct sxt_shuffle *shuffle)
{
    struct sxt_shuffle_input *inputs = shuffle->inputs;
    size_t count = 0;
    for (uint32_t peer = 0; peer < shuffle->post.team->size; peer++) {
        struct sxt_str rest = sxt_packed(&shuffle->post.in[peer]);
        if (!rest.length)
            continue;
        inputs[count].head = SXT_GET(&rest, struct record_head);
        inputs[count++].rest = rest;
    }
    for (size_t i = count; i-- > 0;)
        sift_down(inputs, count, i);
    while (count && !shuffle->enough) {
        SXT_TRY(shuffle->deliver(shuffle->context, sxt_unpack_span(&inputs->rest, inputs->head.size)));
        if (inputs->rest.length)
            inputs->head = SXT_GET(&inputs->rest, struct record_head);
        else
            inputs[0] = inputs[--count];
        sift_down(inputs, count, 0);
    }
    return NULL;
}

// Each peer in turn may have a large message. Room for that is not kept for all of them.
static void give_back_room(struct sxt_post *post)
{
    size_t fair = SXT_MAX(4 * (uint32_t)BATCH_BYTES / post->team->size, 4 * (uint32_t)MESSAGE_BYTES);
    for (uint32_t peer = 0; peer < post->team->size; peer++) {
        if (post->out[peer].capacity > fair)
            sxt_text_deinit(&post->out[peer]);
        if (post->in[peer].capacity > fair)
            sxt_text_deinit(&post->in[peer]);
    }
}

static struct sxt_error *run_round(struct sxt_shuffle *shuffle, bool finished)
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
    SXT_PUT(&shuffle->batch, struct record_head,
            {shuffle->latest.time, shuffle->latest.stream, (uint32_t)record.length});
    sxt_text_append(&shuffle->batch, record.data, record.length);
    shuffle->waiting[peer] += record.length + sizeof(struct record_head);
    while (!shuffle->closed &&
           (shuffle->batch.length >= shuffle->most_bytes || shuffle->waiting[peer] >= shuffle->most_for_one))
        SXT_TRY(run_round(shuffle, false));
    return NULL;
}

struct sxt_error *sxt_shuffle_finish(struct sxt_shuffle *shuffle)
{
    while (!shuffle->closed)
        SXT_TRY(run_round(shuffle, true));
    return NULL;
}

struct spool_move {
    struct sxt_shuffle shuffle;
    struct sxt_spool arrived;
    uint64_t (*hash)(const void *record);
};

static void spool_move_cleanup(struct spool_move *spool_move)
{
    sxt_shuffle_deinit(&spool_move->shuffle);
    sxt_spool_deinit(&spool_move->arrived);
}

static struct sxt_error *send_records(void *context, const void *records, size_t count)
{
    struct spool_move *spool_move = context;
    const struct sxt_team *team = spool_move->shuffle.post.team;
    size_t size = spool_move->arrived.record_size;
    for (const char *record = records; count--; record += size) {
        uint32_t peer = spool_move->hash ? sxt_team_peer_for(team, spool_move->hash(record)) : SXT_LEADER;
        SXT_TRY(peer == team->rank ? sxt_spool_add(&spool_move->arrived, record)
                                   : sxt_shuffle_put(&spool_move->shuffle, peer, (struct sxt_turn){0},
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
    SXT_AUTO(spool_move)
    struct spool_move spool_move = {.arrived = sxt_spool_like(spool), .hash = hash};
    SXT_TRY(sxt_shuffle_init(&spool_move.shuffle, team, keep_record, &spool_move.arrived));
    SXT_TRY(sxt_spool_read(spool, send_records, &spool_move));
    SXT_TRY(sxt_shuffle_finish(&spool_move.shuffle));
    struct sxt_spool sent = *spool;
    *spool = spool_move.arrived;
    spool_move.arrived = sent;
    return NULL;
}
