#include "match/route.h"

// A record is the end, its spare hash, the key's shape, whether it is complete, the key, and what the
// sink's `depart` added.
static struct sxt_error *receive(void *context, struct sxt_str record)
{
    const struct sxt_router *router = context;
    struct sxt_keyed_end keyed = {.end = SXT_GET(&record, struct sxt_end)};
    keyed.spare = SXT_GET(&record, uint32_t);
    keyed.key.shape = SXT_GET(&record, uint8_t);
    bool complete = SXT_GET(&record, bool);
    if (keyed.key.shape == SXT_KEY_PACKED)
        keyed.key.packed = sxt_unpack_bytes(&record);
    else
        sxt_unpack(&record, keyed.key.integers, sizeof(keyed.key.integers));
    if (record.length)
        SXT_TRY(router->sink->arrive(router->sink->pairs.context, &keyed.end, record));
    return router->take(router->context, &keyed, complete);
}

struct sxt_error *sxt_router_init(struct sxt_router *router, struct sxt_team *team)
{
    return sxt_shuffle_init(&router->shuffle, team, receive, router);
}

struct sxt_error *sxt_router_send(struct sxt_router *router, uint32_t stream, const struct sxt_keyed_end *end,
                                  bool complete)
{
    const struct sxt_match_sink *sink = router->sink;
    struct sxt_text *record = &router->record;
    struct sxt_key key = end->key;
    key.scope = 0; // The pairer's to set.
    record->length = 0;
    SXT_PUT(record, struct sxt_end, end->end);
    SXT_PUT(record, uint32_t, end->spare);
    SXT_PUT(record, uint8_t, (uint8_t)key.shape);
    SXT_PUT(record, bool, complete);
    if (key.shape == SXT_KEY_PACKED)
        sxt_pack_bytes(record, key.packed);
    else
        sxt_text_append(record, key.integers, sizeof(key.integers));
    if (sink->depart)
        SXT_TRY(sink->depart(sink->pairs.context, &end->end, record));
    SXT_TRY(sxt_text_error(record));
    uint32_t peer =
        sink->at_leader ? SXT_LEADER : sxt_team_peer_for(router->shuffle.post.team, sxt_key_hash(&key));
    return sxt_shuffle_put(&router->shuffle, peer, (struct sxt_turn){end->end.time, stream},
                           sxt_packed(record));
}

struct sxt_error *sxt_router_finish(struct sxt_router *router)
{
    return sxt_shuffle_finish(&router->shuffle);
}

void sxt_router_deinit(struct sxt_router *router)
{
    sxt_shuffle_deinit(&router->shuffle);
    sxt_text_deinit(&router->record);
}
