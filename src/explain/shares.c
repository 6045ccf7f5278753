// Divides a request's time among the causes.
#include "base/pack.h"
#include "explain/cause.h"

static const struct sxt_cause_type *const types[] = {
#define SXT_CAUSE(name) &sxt_##name##_cause,
#include "explain/cause_list.def"
#undef SXT_CAUSE
};

static void pack_name(struct sxt_text *key, struct sxt_str name)
{
    sxt_text_append(key, name.data, name.length);
    sxt_text_char(key, '\0');
}

static void pack_term(struct sxt_text *key, const struct sxt_phrase_term *term)
{
    struct sxt_flow flow;
    sxt_text_char(key, (char)term->type);
    if (term->type == SXT_TERM_NAME) {
        pack_name(key, sxt_str(term->name ? term->name : ""));
    } else if (term->type == SXT_TERM_POOL) {
        struct sxt_str stem = sxt_name_stem(term->name);
        pack_name(key, stem);
        SXT_PUT(key, bool, stem.data[stem.length]);
    } else if (term->type == SXT_TERM_ALIKE && sxt_resource_flow(term->resource, &flow)) {
        sxt_text_append(key, flow.source, sizeof(flow.source));
    } else if (term->type == SXT_TERM_ALIKE) {
        bool is_futex = term->resource && term->resource->kind == SXT_RESOURCE_FUTEX;
        SXT_PUT(key, bool, is_futex);
        pack_name(key, sxt_str(term->resource && !is_futex ? term->resource->name : ""));
    } else if (term->type != SXT_TERM_WORDS) {
        SXT_PUT(key, uintptr_t, term->type == SXT_TERM_HOST ? term->host : (uintptr_t)term->object);
    }
}

struct sxt_error *sxt_find_cause(struct sxt_explainer *explainer, const struct sxt_cause_type *type,
                                 const struct sxt_delay_cause *cause, uint32_t *ret)
{
    struct sxt_text *key = &explainer->key;
    uintptr_t head[] = {(uintptr_t)type, cause->basis, cause->host, cause->state};
    key->length = 0;
    sxt_text_append(key, head, sizeof(head));
    pack_name(key, sxt_name_stem(cause->comm));
    for (size_t i = 0; i < SXT_MAX_TERMS && cause->detail.terms[i].words; i++)
        pack_term(key, &cause->detail.terms[i]);
    SXT_TRY(sxt_text_error(key));
    SXT_TRY(sxt_intern(&explainer->cause_keys, sxt_packed(key), ret));
    if (*ret == explainer->result.causes.count)
        return SXT_PUSH(&explainer->result.causes, *cause);
    struct sxt_delay_cause *known = &explainer->result.causes.items[*ret];
    known->is_pool |= known->comm && cause->comm && strcmp(known->comm, cause->comm) != 0;
    return NULL;
}

struct sxt_error *sxt_share_unknown(struct sxt_explainer *explainer, struct sxt_finding *finding,
                                    enum sxt_basis basis, sxt_ns time)
{
    struct sxt_share share = {.time = time, .longest = {.state = SXT_PATH_UNKNOWN, .host = SXT_NONE}};
    struct sxt_delay_cause cause = {.basis = basis, .host = SXT_NONE, .state = SXT_PATH_UNKNOWN};
    finding->basis = basis;
    SXT_TRY(sxt_find_cause(explainer, &sxt_unknown_cause, &cause, &share.cause));
    return SXT_PUSH(&finding->shares, share);
}

// `places` leads from a cause to its share. *ret is the share's index.
static struct sxt_error *add_segment(struct sxt_explainer *explainer, struct sxt_finding *finding,
                                     const struct sxt_path_place *at, struct sxt_map *places, uint32_t *ret)
{
    const struct sxt_segment *segment = at->segment;
    const struct sxt_cause_type *const *type = types;
    struct sxt_cause_description description = {0};
    while (!(*type)->recognize || !(*type)->recognize(at, &description)) // The last takes anything.
        type++;
    struct sxt_delay_cause cause = {SXT_FROM_PATH, segment->host, segment->state,
                                    sxt_world_name(at->world, segment->thread), .detail = description.detail};
    uint32_t number;
    SXT_TRY(sxt_find_cause(explainer, *type, &cause, &number));
    if ((*ret = sxt_map_get(places, number)) == SXT_NONE) {
        *ret = (uint32_t)finding->shares.count;
        SXT_TRY(sxt_map_put(places, number, *ret));
        SXT_TRY(SXT_PUSH(&finding->shares, (struct sxt_share){.cause = number}));
    }
    struct sxt_share *share = &finding->shares.items[*ret];
    share->time = sxt_ns_add(share->time, sxt_segment_length(segment));
    if (sxt_segment_length(segment) > sxt_segment_length(&share->longest)) {
        share->longest = *segment;
        share->predicate = description.predicate;
    }
    return NULL;
}

// A share is told by its longest segment, whose waiter may have waited for little of the rest.
static struct sxt_error *drop_minor_waiters(struct sxt_finding *finding, const struct sxt_path *path,
                                            const uint32_t *share_of)
{
    SXT_AUTO_FREE sxt_ns *waited = SXT_TRY_ALLOC(calloc(finding->shares.count + 1, sizeof(*waited)));
    for (size_t i = 0; i < path->count; i++) {
        const struct sxt_segment *segment = sxt_path_at(path, i);
        if (segment->wait.waiter == finding->shares.items[share_of[i]].longest.wait.waiter)
            waited[share_of[i]] = sxt_ns_add(waited[share_of[i]], sxt_segment_length(segment));
    }
    for (size_t i = 0; i < finding->shares.count; i++) {
        struct sxt_share *share = &finding->shares.items[i];
        if (waited[i] < share->time - share->time / 4 && !sxt_segment_holds_lock(&share->longest))
            share->longest.wait.waiter = NULL;
    }
    return NULL;
}

struct sxt_error *sxt_share_path(struct sxt_explainer *explainer, struct sxt_finding *finding,
                                 struct sxt_path *path)
{
    SXT_AUTO(sxt_map) struct sxt_map places = {0};
    SXT_AUTO_FREE uint32_t *share_of = SXT_TRY_ALLOC(calloc(path->count + 1, sizeof(*share_of)));
    for (size_t i = 0; i < SXT_COUNT(types); i++) {
        if (types[i]->relabel)
            types[i]->relabel(path);
    }
    for (size_t i = 0; i < path->count; i++) {
        struct sxt_path_place at = {sxt_path_at(path, i), path, i, explainer->result.world};
        SXT_TRY(add_segment(explainer, finding, &at, &places, &share_of[i]));
    }
    return drop_minor_waiters(finding, path, share_of);
}

struct sxt_error *sxt_share_without_paths(struct sxt_explainer *explainer)
{
    bool wanted = false;
    for (size_t i = 0; i < explainer->result.findings.count; i++)
        wanted |= explainer->result.findings.items[i].basis == SXT_FROM_SPANS;
    for (size_t i = 0; wanted && i < SXT_COUNT(types); i++)
        SXT_TRY(types[i]->without_path ? types[i]->without_path(explainer) : NULL);
    return NULL;
}
