#include "index/state_lookup.h"

#include "base/lock.h"
#include "index/histories.h"

enum { TRACKS = 256 };

struct sxt_state_cache {
    struct state_track {
        const struct sxt_history *history;
        sxt_attr attr;
        struct sxt_track *track;
        struct sxt_interval latest;
    } tracks[TRACKS];
};

struct state_lookup {
    struct sxt_state_lookup base;
    const struct sxt_set *set;
    pthread_mutex_t lock, failure_lock;
    struct sxt_states states; // Empty until an expression asks.
    // By host: that of its declared models, and then Linux's. Each is NULL until it is open.
    _Atomic(const struct sxt_history *) (*open)[2];
    struct sxt_error *failure;
};

static struct sxt_error *choose_histories(struct state_lookup *self)
{
    SXT_AUTO(sxt_states) struct sxt_states states = {0};
    SXT_TRY(sxt_states_init(&states, self->set, self->base.files.items, self->base.files.count,
                            SXT_STATES_WITH_LINUX));
    self->states = states;
    states = (struct sxt_states){0};
    return NULL;
}

static struct sxt_error *prepare(struct sxt_state_lookup *lookup, const char *name)
{
    struct state_lookup *self = (struct state_lookup *)lookup;
    SXT_LOCK(&self->lock);
    SXT_TRY(self->states.set ? NULL : choose_histories(self));
    bool found = self->set->team; // Peers must agree, and each sees only its own hosts.
    SXT_EACH(history, &self->states.histories) {
        bool declared = sxt_models_write(self->states.models, history->host, name);
        if (!sxt_host_is_ours(self->set, history->host) || (name && declared != !!history->models))
            continue;
        SXT_TRY(history->history ? NULL : sxt_host_history_open(history, self->set, NULL, NULL));
        self->open[history->host->index][!history->models] = history->history;
        found |= !name || declared || sxt_attr_named(history->history, SXT_ROOT_ATTR, name) != SXT_NONE;
    }
    return found
               ? NULL
               : sxt_error_hint(sxt_fail(SXT_E_NOT_FOUND, "the state has no attribute %s", name ?: "at all"),
                                "'sextant state' lists them; --model gives a model of your own");
}

static struct sxt_error *state_at(struct sxt_state_cache **cache, const struct sxt_history *history,
                                  sxt_attr attr, sxt_ns time, struct sxt_state *ret)
{
    if (!*cache)
        *cache = SXT_TRY_ALLOC(calloc(1, sizeof(**cache)));
    struct state_track *slot = &(*cache)->tracks[sxt_hash_u64((uintptr_t)history + attr) % TRACKS];
    if (slot->history != history || slot->attr != attr) {
        // A track only pays for an attribute that is asked for again.
        sxt_track_destroy(slot->track);
        *slot = (struct state_track){history, .attr = attr};
        SXT_TRY(sxt_history_at(history, attr, time, &slot->latest));
    } else if (!sxt_interval_holds(&slot->latest, time)) {
        SXT_TRY(slot->track ? NULL : sxt_track_create(history, attr, &slot->track));
        SXT_TRY(sxt_track_at(slot->track, time, &slot->latest));
    }
    *ret = slot->latest.state;
    return NULL;
}

static bool read_state(struct sxt_state_lookup *lookup, struct sxt_state_cache **cache,
                       const struct sxt_event *event, const struct sxt_str *path, size_t depth,
                       struct sxt_value *ret)
{
    struct state_lookup *self = (struct state_lookup *)lookup;
    const struct sxt_trace *trace = event->packet->stream->trace;
    const struct sxt_clock_class *clock = event->cls->stream->clock;
    sxt_ns time = event->time;
    if (trace->host->transform.count && clock) // The event may be on either clock.
        time = sxt_ns_add(sxt_clock_time(clock, event->cycles), trace->shift);
    *ret = sxt_null();
    for (size_t i = 0; i < SXT_COUNT(*self->open); i++) {
        const struct sxt_history *history = self->open[trace->host->index][i];
        sxt_attr attr = history ? SXT_ROOT_ATTR : SXT_NONE;
        for (size_t level = 0; level < depth && attr != SXT_NONE; level++)
            attr = sxt_attr_child(history, attr, path[level]);
        if (attr == SXT_NONE)
            continue;
        struct sxt_state state = SXT_UNKNOWN;
        struct sxt_error *err = state_at(cache, history, attr, time, &state);
        if (err) {
            SXT_LOCK(&self->failure_lock);
            sxt_error_keep_first(&self->failure, err);
        }
        *ret = sxt_history_value(history, state);
        return state.kind != SXT_STATE_UNSET;
    }
    return false;
}

static void release(struct sxt_state_cache *cache)
{
    for (size_t i = 0; i < TRACKS; i++)
        sxt_track_destroy(cache->tracks[i].track);
    free(cache);
}

static struct sxt_error *failure(struct sxt_state_lookup *lookup)
{
    struct state_lookup *self = (struct state_lookup *)lookup;
    SXT_LOCK(&self->failure_lock);
    if (!self->failure)
        return NULL;
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_error_describe(self->failure, &text);
    return sxt_fail(self->failure->code, "cannot read the state: %s", sxt_text_string(&text));
}

static void destroy(struct sxt_state_lookup *lookup)
{
    struct state_lookup *self = (struct state_lookup *)lookup;
    sxt_states_deinit(&self->states);
    sxt_error_destroy(self->failure);
    pthread_mutex_destroy(&self->lock);
    pthread_mutex_destroy(&self->failure_lock);
}

struct sxt_error *sxt_state_lookup_attach(struct sxt_set *set, struct sxt_texts files)
{
    struct state_lookup *self = SXT_TRY_NEW(&set->arena, struct state_lookup);
    const char **copies = SXT_TRY_NEW_ARRAY(&set->arena, const char *, files.count + 1);
    for (size_t i = 0; i < files.count; i++)
        copies[i] = SXT_TRY_ALLOC(sxt_arena_string(&set->arena, files.items[i]));
    *self = (struct state_lookup){{{copies, files.count}, 0, prepare, read_state, release, failure, destroy},
                                  .set = set};
    self->open = SXT_TRY_NEW_ARRAY(&set->arena, __typeof__(*self->open), set->host_count + 1);
    pthread_mutex_init(&self->lock, NULL);
    pthread_mutex_init(&self->failure_lock, NULL);
    set->state = &self->base;
    for (size_t i = 0; i < set->host_count; i++)
        set->hosts[i].state = set->state;
    return NULL;
}
