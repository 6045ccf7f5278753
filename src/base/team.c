#include "base/team.h"

struct sxt_error *sxt_post_init(struct sxt_post *post, struct sxt_team *team)
{
    struct sxt_text *buffers = SXT_TRY_ALLOC(calloc(team->size, 2 * sizeof(*buffers)));
    *post = (struct sxt_post){team, buffers, buffers + team->size};
    return NULL;
}

struct sxt_error *sxt_post_exchange(struct sxt_post *post)
{
    for (uint32_t peer = 0; peer < post->team->size; peer++)
        SXT_TRY(sxt_text_error(&post->out[peer]));
    SXT_TRY(post->team->exchange(post->team, post->out, post->in));
    for (uint32_t peer = 0; peer < post->team->size; peer++)
        post->out[peer].length = 0;
    return NULL;
}

void sxt_post_deinit(struct sxt_post *post)
{
    for (uint32_t peer = 0; post->out && peer < post->team->size; peer++) {
        sxt_text_deinit(&post->out[peer]);
        sxt_text_deinit(&post->in[peer]);
    }
    free(post->out);
    *post = (struct sxt_post){0};
}

struct sxt_error *sxt_team_sum(struct sxt_team *team, uint64_t *counts, size_t count)
{
    return team ? team->reduce(team, SXT_SUM, (int64_t *)counts, count) : NULL;
}

struct sxt_error *sxt_team_any(struct sxt_team *team, bool *flag)
{
    uint64_t count = *flag;
    SXT_TRY(sxt_team_sum(team, &count, 1));
    *flag = count;
    return NULL;
}

struct sxt_error *sxt_team_broadcast(struct sxt_team *team, struct sxt_text *bytes)
{
    SXT_TRY(sxt_text_error(bytes));
    return team ? team->broadcast(team, bytes) : NULL;
}

// Neighbours merge, then pairs of them, and so on. So the leader absorbs the others in order of rank.
struct sxt_error *sxt_team_merge(struct sxt_team *team, struct sxt_mergeable kind, void *state)
{
    for (uint32_t step = 1; team && step < team->size; step *= 2) {
        SXT_AUTO(sxt_post) struct sxt_post post = {0};
        SXT_TRY(sxt_post_init(&post, team));
        uint32_t place = team->rank % (2 * step);
        if (place == step)
            SXT_TRY(kind.pack(state, &post.out[team->rank - step]));
        SXT_TRY(sxt_post_exchange(&post));
        if (place == 0 && team->rank + step < team->size)
            SXT_TRY(kind.absorb(state, sxt_packed(&post.in[team->rank + step])));
    }
    return NULL;
}

struct sxt_error *sxt_team_unite(struct sxt_team *team, struct sxt_mergeable kind, void *state)
{
    if (!team)
        return NULL;
    SXT_TRY(sxt_team_merge(team, kind, state));
    SXT_AUTO(sxt_text) struct sxt_text whole = {0};
    if (sxt_team_leads(team))
        SXT_TRY(kind.pack(state, &whole));
    SXT_TRY(sxt_team_broadcast(team, &whole));
    return sxt_team_leads(team) ? NULL : kind.absorb(state, sxt_packed(&whole));
}

static struct sxt_error *pack_strings(void *state, struct sxt_text *out)
{
    const struct sxt_interner *set = state;
    for (size_t i = 0; i < set->strings.count; i++)
        sxt_pack_bytes(out, set->strings.items[i]);
    return NULL;
}

static struct sxt_error *absorb_strings(void *set, struct sxt_str packed)
{
    while (packed.length)
        SXT_TRY(sxt_intern(set, sxt_unpack_bytes(&packed), NULL));
    return NULL;
}

struct sxt_error *sxt_team_unite_strings(struct sxt_team *team, struct sxt_interner *strings)
{
    return sxt_team_unite(team, (struct sxt_mergeable){pack_strings, absorb_strings}, strings);
}

static struct sxt_error *append(void *bytes, struct sxt_str packed)
{
    sxt_text_append(bytes, packed.data, packed.length);
    return sxt_text_error(bytes);
}

static struct sxt_error *copy(void *bytes, struct sxt_text *out)
{
    return append(out, sxt_packed(bytes));
}

struct sxt_error *sxt_team_gather_all(struct sxt_team *team, struct sxt_text *bytes)
{
    SXT_TRY(sxt_text_error(bytes));
    SXT_TRY(sxt_team_merge(team, (struct sxt_mergeable){copy, append}, bytes));
    return sxt_team_broadcast(team, bytes);
}
