#include "sync/evidence.h"

struct sxt_error *sxt_evidence_init(struct sxt_evidence *evidence, uint32_t host_count)
{
    *evidence = (struct sxt_evidence){
        .host_count = host_count,
        .messages = SXT_SPOOL(struct sxt_message),
        .exchanges = SXT_SPOOL(struct sxt_clock_exchange),
        .receptions = SXT_SPOOL(struct sxt_reception),
    };
    evidence->traced = SXT_NEW_ARRAY(&evidence->arena, struct sxt_span, host_count);
    for (uint32_t host = 0; evidence->traced && host < host_count; host++)
        evidence->traced[host] = SXT_EMPTY_SPAN;
    return evidence->traced ? NULL : sxt_no_memory();
}

void sxt_evidence_deinit(struct sxt_evidence *evidence)
{
    free(evidence->routes.items);
    free(evidence->tallies.items);
    sxt_spool_deinit(&evidence->messages);
    sxt_spool_deinit(&evidence->exchanges);
    sxt_spool_deinit(&evidence->receptions);
    sxt_arena_deinit(&evidence->arena);
}

struct renumbering {
    const uint32_t *numbers; // By the old number.
    size_t offset;           // Of the route in a record.
    struct sxt_spool renumbered;
};

static struct sxt_error *renumber_records(void *context, const void *records, size_t count)
{
    struct renumbering *job = context;
    size_t size = job->renumbered.record_size;
    for (const char *record = records; count--; record += size) {
        char copy[sizeof(struct sxt_clock_exchange)];
        _Static_assert(sizeof(struct sxt_message) <= sizeof(copy), "it holds either kind of record");
        uint32_t route;
        memcpy(copy, record, size);
        memcpy(&route, record + job->offset, sizeof(route));
        memcpy(copy + job->offset, &job->numbers[route], sizeof(route));
        SXT_TRY(sxt_spool_add(&job->renumbered, copy));
    }
    return NULL;
}

static struct sxt_error *renumber(struct sxt_spool *spool, size_t offset, const uint32_t *numbers)
{
    struct renumbering job = {numbers, offset, sxt_spool_like(spool)};
    struct sxt_error *err = sxt_spool_read(spool, renumber_records, &job);
    sxt_spool_deinit(spool);
    *spool = job.renumbered;
    return err;
}

static struct sxt_error *add_route(struct sxt_evidence *evidence, struct sxt_str packed)
{
    packed.data = SXT_TRY_ALLOC(sxt_arena_copy(&evidence->arena, packed.data, packed.length));
    struct sxt_route_ends ends = {.from = SXT_GET(&packed, uint32_t)};
    ends.to = SXT_GET(&packed, uint32_t);
    ends.from_address = sxt_unpack_string(&packed);
    ends.to_address = sxt_unpack_string(&packed);
    return SXT_PUSH(&evidence->routes, ends);
}

static struct sxt_error *intern_route(struct sxt_interner *routes, const struct sxt_route_ends *ends,
                                      uint32_t *ret)
{
    SXT_AUTO(sxt_text) struct sxt_text packed = {0};
    SXT_PUT(&packed, uint32_t, ends->from);
    SXT_PUT(&packed, uint32_t, ends->to);
    sxt_pack_string(&packed, ends->from_address);
    sxt_pack_string(&packed, ends->to_address);
    SXT_TRY(sxt_text_error(&packed));
    return sxt_intern(routes, sxt_packed(&packed), ret);
}

static int compare_packed(const void *a, const void *b)
{
    return sxt_str_compare(*(const struct sxt_str *)a, *(const struct sxt_str *)b);
}

struct sxt_error *sxt_evidence_join(struct sxt_evidence *evidence, struct sxt_team *team)
{
    if (!(evidence->team = team))
        return NULL;
    size_t own = evidence->routes.count;
    SXT_AUTO(sxt_interner) struct sxt_interner routes = {0};
    SXT_AUTO_FREE uint32_t *numbers = SXT_TRY_ALLOC(calloc(own + 1, sizeof(*numbers)));
    for (size_t i = 0; i < own; i++)
        SXT_TRY(intern_route(&routes, &evidence->routes.items[i], &numbers[i]));
    SXT_TRY(sxt_team_unite_strings(team, &routes));

    // Sorted, they are numbered alike by all.
    SXT_AUTO_ARRAY(struct sxt_str) sorted = {0};
    for (size_t i = 0; i < routes.strings.count; i++)
        SXT_TRY(SXT_PUSH(&sorted, routes.strings.items[i]));
    SXT_SORT(&sorted, compare_packed);
    for (size_t i = 0; i < own && sorted.count; i++) {
        const struct sxt_str *found = bsearch(&routes.strings.items[numbers[i]], sorted.items, sorted.count,
                                              sizeof(*found), compare_packed);
        numbers[i] = (uint32_t)(found - sorted.items);
    }
    evidence->routes.count = 0;
    for (size_t i = 0; i < sorted.count; i++)
        SXT_TRY(add_route(evidence, sorted.items[i]));
    SXT_TRY(renumber(&evidence->messages, offsetof(struct sxt_message, route), numbers));
    return renumber(&evidence->exchanges, offsetof(struct sxt_clock_exchange, route), numbers);
}
