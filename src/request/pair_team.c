// What a team adds to `latency`: ends take their group's name along, results merge, and threads are asked of
// the peer that has the trace.
#include "request/pairs.h"

// A row of a streamed table cannot wait for an answer from its ends' owners, so their threads go with them.
struct sxt_error *sxt_latency_depart(void *context, const struct sxt_end *end, struct sxt_text *extra)
{
    const struct sxt_latency *latency = context;
    if (latency->streaming) {
        struct sxt_value tid;
        SXT_TRY(sxt_latency_thread_of(latency, end, &tid));
        SXT_PUT(extra, int64_t, tid.kind == SXT_NULL ? SXT_NO_TID : tid.i);
    }
    if (latency->by.count)
        sxt_pack_bytes(extra, sxt_packed_name_of(&latency->groups, end->tag & ~SXT_FILTERED_OUT));
    return NULL;
}

static struct sxt_error *find_packed_group(struct sxt_latency *latency, struct sxt_str packed, uint32_t *ret)
{
    if ((*ret = sxt_interner_find(&latency->groups.names, packed)) != SXT_NONE)
        return NULL;
    struct sxt_value name[SXT_MAX_KEYS];
    sxt_unpack_values(packed, name);
    return sxt_latency_find_group(latency, name, ret);
}

struct sxt_error *sxt_latency_arrive(void *context, struct sxt_end *end, struct sxt_str extra)
{
    struct sxt_latency *latency = context;
    uint32_t group = 0;
    if (latency->streaming)
        end->tid = SXT_GET(&extra, int64_t);
    if (latency->by.count)
        SXT_TRY(find_packed_group(latency, sxt_unpack_bytes(&extra), &group));
    end->tag = (end->tag & SXT_FILTERED_OUT) | group;
    return NULL;
}

static struct sxt_error *pack_groups(void *state, struct sxt_text *out)
{
    const struct sxt_latency *latency = state;
    for (size_t i = 0; i < latency->counts.count; i++) {
        sxt_pack_bytes(out, sxt_packed_name_of(&latency->groups, i));
        SXT_PUT(out, struct sxt_pair_counts, *sxt_counts_of(latency, i));
        sxt_histogram_pack(sxt_histogram_of(&latency->groups, i), out);
        sxt_histogram_pack(&sxt_aside_of(latency, i)->ages, out);
        sxt_histogram_pack(&sxt_aside_of(latency, i)->doubtful, out);
    }
    return NULL;
}

static struct sxt_error *absorb_groups(void *state, struct sxt_str packed)
{
    struct sxt_latency *latency = state;
    while (packed.length) {
        uint32_t group;
        SXT_TRY(find_packed_group(latency, sxt_unpack_bytes(&packed), &group));
        sxt_pair_counts_add(sxt_counts_of(latency, group), SXT_GET(&packed, struct sxt_pair_counts));
        SXT_TRY(sxt_distributions_absorb(&latency->groups, group, &packed));
        SXT_TRY(sxt_histogram_absorb(&sxt_aside_of(latency, group)->ages, &packed));
        SXT_TRY(sxt_histogram_absorb(&sxt_aside_of(latency, group)->doubtful, &packed));
    }
    return NULL;
}

struct sxt_error *sxt_latency_merge(struct sxt_latency *latency)
{
    struct sxt_team *team = latency->query->set->team;
    SXT_TRY(sxt_team_merge(team, (struct sxt_mergeable){pack_groups, absorb_groups}, latency));
    SXT_TRY(sxt_top_merge(&latency->worst, team));
    return sxt_top_merge(&latency->unmatched, team);
}

struct sxt_error *sxt_latency_ask_owners(const struct sxt_latency *latency, struct sxt_value *const *cells,
                                         size_t count)
{
    const struct sxt_set *set = latency->query->set;
    SXT_AUTO(sxt_post) struct sxt_post post = {0};
    SXT_TRY(sxt_post_init(&post, set->team));
    for (size_t i = 0; i < count; i++) {
        struct sxt_end end = sxt_end_in_cell(cells[i]);
        struct sxt_text *out = &post.out[set->hosts[end.host].owner];
        SXT_PUT(out, size_t, i);
        SXT_PUT(out, struct sxt_end, end);
    }
    SXT_TRY(sxt_post_exchange(&post));
    for (struct sxt_str asked = sxt_packed(&post.in[SXT_LEADER]); asked.length;) {
        SXT_PUT(&post.out[SXT_LEADER], size_t, SXT_GET(&asked, size_t));
        struct sxt_end end = SXT_GET(&asked, struct sxt_end);
        struct sxt_value tid;
        SXT_TRY(sxt_latency_thread_of(latency, &end, &tid));
        sxt_pack_value(&post.out[SXT_LEADER], tid);
    }
    SXT_TRY(sxt_post_exchange(&post));
    for (uint32_t peer = 0; count && peer < set->team->size; peer++) {
        for (struct sxt_str answers = sxt_packed(&post.in[peer]); answers.length;) {
            size_t i = SXT_GET(&answers, size_t);
            *cells[i] = sxt_unpack_value(&answers);
        }
    }
    return NULL;
}
