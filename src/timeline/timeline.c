#include "timeline/timeline.h"

#include "base/lock.h"
#include "history/schema.h"

struct sxt_kept {
    const struct sxt_cached_result *kind;
    pthread_mutex_t lock; // Held while `value` is made.
    void *value;
    struct sxt_kept *next;
};

void sxt_results_deinit(struct sxt_results *results)
{
    for (struct sxt_kept *kept = results->first, *next; kept; kept = next) {
        next = kept->next;
        if (kept->value && kept->kind->deinit)
            kept->kind->deinit(kept->value);
        free(kept->value);
        pthread_mutex_destroy(&kept->lock);
        free(kept);
    }
    pthread_mutex_destroy(&results->lock);
}

// NULL for lack of memory.
static struct sxt_kept *place_for(struct sxt_results *results, const struct sxt_cached_result *kind)
{
    SXT_LOCK(&results->lock);
    struct sxt_kept *kept = results->first;
    while (kept && kept->kind != kind)
        kept = kept->next;
    if (!kept && (kept = malloc(sizeof(*kept)))) {
        *kept = (struct sxt_kept){.kind = kind, .next = results->first};
        pthread_mutex_init(&kept->lock, NULL);
        results->first = kept;
    }
    return kept;
}

static struct sxt_error *create(struct sxt_timeline *timeline, struct sxt_kept *kept)
{
    kept->value = SXT_TRY_ALLOC(calloc(1, kept->kind->size));
    // The result may point at the set, and outlives the caller's copy of it.
    const struct sxt_set *copy = timeline->set;
    timeline->set = timeline->results->set;
    struct sxt_error *err = kept->kind->init(timeline, kept->value);
    timeline->set = copy;
    if (err && kept->kind->deinit)
        kept->kind->deinit(kept->value);
    if (err)
        free(SXT_TAKE(kept->value));
    return err;
}

struct sxt_error *sxt_timeline_keep(struct sxt_timeline *timeline, const struct sxt_cached_result *kind,
                                    void **ret)
{
    struct sxt_kept *kept = SXT_TRY_ALLOC(place_for(timeline->results, kind));
    SXT_LOCK(&kept->lock);
    struct sxt_error *err = kept->value ? NULL : create(timeline, kept);
    *ret = kept->value;
    return err;
}

bool sxt_rows_hold(const struct sxt_rows *rows, struct sxt_row row)
{
    return SXT_ANY(i, rows->count, sxt_row_equal(rows->items[i], row));
}

const struct sxt_host_history *sxt_schedule_of(const struct sxt_timeline *timeline, uint32_t host)
{
    const struct sxt_host_history *found = NULL;
    SXT_EACH(at, &timeline->states->histories) {
        if (at->host->index != host)
            continue;
        if (sxt_attr_named(at->history, SXT_ROOT_ATTR, SXT_ATTR_CPUS) != SXT_NONE)
            return at;
        found = found ? found : at;
    }
    return found;
}

const struct sxt_host_history *sxt_declared_of(const struct sxt_timeline *timeline, uint32_t host)
{
    const struct sxt_states *states = timeline->states;
    return SXT_FIND(at, states->histories.items, states->histories.count,
                    at->host->index == host && at->models);
}
