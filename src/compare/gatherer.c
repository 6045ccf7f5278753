#include "compare/gatherer.h"

void sxt_gather_again(struct sxt_gatherer *self, size_t first)
{
    for (size_t i = first; i < self->growing.count; i++) {
        struct sxt_growing_series *growing = &self->growing.items[i];
        sxt_histogram_deinit(&growing->values);
        free(growing->picks.items);
        *growing = (struct sxt_growing_series){.owner = growing->owner};
        self->draft.series.items[i] = (struct sxt_series){.subject = self->draft.series.items[i].subject};
    }
}

void sxt_gatherer_cleanup(struct sxt_gatherer *self)
{
    sxt_gather_again(self, 0);
    free(self->growing.items);
    sxt_digest_deinit(&self->draft);
    sxt_interner_deinit(&self->servers);
}

struct sxt_error *sxt_gather_series(struct sxt_gatherer *self, struct sxt_subject subject, uint32_t owner,
                                    uint32_t *ret)
{
    SXT_TRY(sxt_digest_add(&self->draft, subject, ret));
    return *ret == self->growing.count ? SXT_PUSH(&self->growing, (struct sxt_growing_series){.owner = owner})
                                       : NULL;
}

static int compare_hashes(const void *left, const void *right)
{
    return SXT_COMPARE(((const struct sxt_pick *)left)->hash, ((const struct sxt_pick *)right)->hash);
}

static int compare_serials(const void *left, const void *right)
{
    return SXT_COMPARE(((const struct sxt_pick *)left)->serial, ((const struct sxt_pick *)right)->serial);
}

static void drop_picks(struct sxt_growing_series *growing)
{
    if (growing->picks.count <= SXT_SERIES_SAMPLE)
        return;
    SXT_SORT(&growing->picks, compare_hashes);
    growing->picks.count = SXT_SERIES_SAMPLE;
    growing->hash_limit = growing->picks.items[SXT_SERIES_SAMPLE].hash;
}

struct sxt_error *sxt_gather_value(struct sxt_gatherer *self, uint32_t number, uint64_t serial, size_t slice,
                                   int64_t value)
{
    if (number == SXT_NONE)
        return NULL;
    struct sxt_series *series = &self->draft.series.items[number];
    struct sxt_growing_series *growing = &self->growing.items[number];
    series->total = sxt_ns_add(series->total, value);
    series->slices[slice] = SXT_MAX(series->slices[slice], value);
    struct sxt_pick pick = {sxt_hash_u64(serial + 1), serial, value};
    if (!growing->hash_limit || pick.hash < growing->hash_limit)
        SXT_TRY(SXT_PUSH(&growing->picks, pick));
    if (growing->picks.count == 2 * (size_t)SXT_SERIES_SAMPLE)
        drop_picks(growing);
    return sxt_histogram_add(&growing->values, value);
}

void sxt_gather_amount(struct sxt_gatherer *self, uint32_t number, size_t slice, int64_t amount)
{
    if (number == SXT_NONE)
        return;
    struct sxt_series *series = &self->draft.series.items[number];
    series->total = sxt_ns_add(series->total, amount);
    series->slices[slice] = sxt_ns_add(series->slices[slice], amount);
}

// The values that were never added are zeros, and so come last.
static int64_t from_top(struct sxt_histogram *values, int64_t rank)
{
    return (uint64_t)rank > values->count ? 0
                                          : sxt_histogram_at_rank(values, values->count + 1 - (uint64_t)rank);
}

// A request in the owner's sample has one of the least hashes among any part of them, so its value was kept.
static void describe(struct sxt_series *series, struct sxt_growing_series *own,
                     const struct sxt_growing_series *owner)
{
    series->count = (int64_t)owner->values.count;
    series->p50 = from_top(&own->values, series->count / 2 + 1);
    series->p99 = from_top(&own->values, series->count / 100 + 1);
    for (int64_t rank = 1; rank <= series->count / 2 + 1 && series->tail_count < SXT_SERIES_TAIL;
         rank = sxt_next_tail_rank(rank))
        series->tail[series->tail_count++] = from_top(&own->values, rank);
    SXT_EACH(pick, &owner->picks) {
        const struct sxt_pick *found =
            bsearch(pick, own->picks.items, own->picks.count, sizeof(*pick), compare_serials);
        series->sample[series->sample_count++] = found ? found->value : 0;
    }
}

struct sxt_error *sxt_gather_finish(struct sxt_gatherer *self, struct sxt_digest *digest)
{
    const struct sxt_digest *draft = &self->draft;
    *digest = (struct sxt_digest){draft->tracer,      draft->duration,  draft->shows,
                                  draft->lost_events, draft->lost_time, .unnamed = draft->unnamed};
    SXT_EACH(growing, &self->growing) {
        drop_picks(growing);
        SXT_SORT(&growing->picks, compare_serials);
    }
    for (size_t i = 0; i < self->growing.count; i++) {
        struct sxt_series *series = &draft->series.items[i];
        struct sxt_growing_series *own = &self->growing.items[i];
        if (!series->total)
            continue;
        if (sxt_is_distribution(&series->subject))
            describe(series, own, own->owner == SXT_NONE ? own : &self->growing.items[own->owner]);
        if (*series->subject.label && series->count < SXT_FEWEST_REQUESTS)
            continue;
        uint32_t number;
        SXT_TRY(sxt_digest_add(digest, series->subject, &number));
        series->subject = digest->series.items[number].subject;
        digest->series.items[number] = *series;
    }
    return NULL;
}
