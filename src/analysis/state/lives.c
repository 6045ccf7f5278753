#include "analysis/state/lives.h"

struct census {
    const struct sxt_host_history *source;
    struct sxt_span span;
    struct sxt_life_list *lives; // Those of one tid follow each other in time order.
    struct sxt_map first_life;   // By tid.
};

static struct sxt_error *begin_life(struct census *census, struct sxt_life life)
{
    if (sxt_map_get(&census->first_life, life.thread.number.u) == SXT_NONE)
        SXT_TRY(sxt_map_put(&census->first_life, life.thread.number.u, (uint32_t)census->lives->count));
    return SXT_PUSH(census->lives, life);
}

static struct sxt_error *add_statuses(struct census *census, struct sxt_numbered thread)
{
    const struct sxt_history *history = census->source->history;
    sxt_attr attr = sxt_attr_named(history, thread.attr, SXT_ATTR_STATUS);
    if (attr == SXT_NONE)
        return begin_life(census,
                          (struct sxt_life){.thread = thread, .start = SXT_NS_MIN, .end = SXT_NS_MAX});
    SXT_AUTO(sxt_track) struct sxt_track *track = NULL;
    SXT_TRY(sxt_track_create(history, attr, &track));
    // Starting an instant early finds a thread whose last switch is the span's first event.
    struct sxt_interval status = {.end = sxt_ns_sub(census->span.begin, 1)};
    for (bool alive = false; status.end <= census->span.end && status.end != SXT_NS_MAX;) {
        SXT_TRY(sxt_host_track_at(census->source, track, status.end, &status));
        bool was_alive = alive;
        if (!(alive = status.state.kind != SXT_STATE_UNSET))
            continue;
        if (!was_alive)
            SXT_TRY(begin_life(
                census, (struct sxt_life){.thread = thread, .start = status.start, .has_status = true}));
        struct sxt_life *life = &census->lives->items[census->lives->count - 1];
        struct sxt_value word = sxt_history_value(history, status.state);
        sxt_ns time = sxt_time_within(census->span, status.start, status.end);
        life->end = status.end;
        if (word.kind == SXT_NULL)
            life->unknown = sxt_ns_add(life->unknown, time);
        else if (sxt_is_word(word, "runnable"))
            life->runnable = sxt_ns_add(life->runnable, time);
        else if (sxt_is_word(word, "blocked"))
            life->blocked = sxt_ns_add(life->blocked, time);
    }
    return NULL;
}

// The life of `tid` that had begun last by `time`.
static struct sxt_error *find_life(struct census *census, struct sxt_value tid, sxt_ns time,
                                   struct sxt_life **ret)
{
    struct sxt_life_list *lives = census->lives;
    size_t at = sxt_map_get(&census->first_life, tid.u);
    if (at == SXT_NONE) {
        at = lives->count;
        SXT_TRY(begin_life(
            census, (struct sxt_life){.thread = {tid, SXT_NONE}, .start = SXT_NS_MIN, .end = SXT_NS_MAX}));
    }
    while (at + 1 < lives->count && lives->items[at + 1].thread.number.u == tid.u &&
           lives->items[at + 1].start <= time)
        at++;
    *ret = &lives->items[at];
    return NULL;
}

// The thread, if any, that the trace's very first event takes off this CPU.
static struct sxt_error *find_first_to_leave(struct census *census, struct sxt_track *track,
                                             struct sxt_life **ret)
{
    sxt_ns first = sxt_history_span(census->source->history).begin;
    struct sxt_interval turn;
    SXT_TRY(sxt_track_at(track, sxt_ns_sub(first, 1), &turn));
    if (turn.state.kind != SXT_STATE_INT || turn.end != first)
        return NULL;
    return find_life(census, sxt_int(turn.state.i), census->span.begin, ret);
}

static struct sxt_error *add_turns(struct census *census, sxt_attr cpu)
{
    const struct sxt_host_history *source = census->source;
    SXT_AUTO(sxt_track) struct sxt_track *track = NULL;
    SXT_TRY(sxt_track_child(source->history, cpu, SXT_ATTR_THREAD, &track));
    struct sxt_life *leaving = NULL;
    struct sxt_interval turn = {.end = sxt_ns_sub(census->span.begin, 1)};
    if (!source->models && census->span.begin == sxt_host_history_span(source).begin) {
        SXT_TRY(find_first_to_leave(census, track, &leaving));
        turn.end = census->span.begin;
    }
    while (turn.end <= census->span.end && turn.end != SXT_NS_MAX) {
        SXT_TRY(sxt_host_track_at(source, track, turn.end, &turn));
        // Losing sight of a CPU is no switch.
        if (leaving && turn.state.kind != SXT_STATE_UNKNOWN)
            leaving->switches++;
        leaving = NULL;
        if (turn.state.kind != SXT_STATE_INT && turn.state.kind != SXT_STATE_UINT)
            continue;
        SXT_TRY(find_life(census, sxt_history_value(source->history, turn.state), turn.end - 1, &leaving));
        leaving->running = sxt_ns_add(leaving->running, sxt_time_within(census->span, turn.start, turn.end));
    }
    return NULL;
}

static struct sxt_error *take_census(struct census *census)
{
    SXT_AUTO_FREE struct sxt_numbered_list threads = {0};
    SXT_AUTO_FREE struct sxt_numbered_list cpus = {0};
    SXT_TRY(sxt_list_numbered(census->source->history, SXT_ATTR_THREADS, &threads));
    SXT_TRY(sxt_list_numbered(census->source->history, SXT_ATTR_CPUS, &cpus));
    for (size_t i = 0; i < threads.count; i++)
        SXT_TRY(add_statuses(census, threads.items[i]));
    for (size_t i = 0; i < cpus.count; i++)
        SXT_TRY(add_turns(census, cpus.items[i].attr));
    return NULL;
}

struct sxt_error *sxt_list_lives(const struct sxt_host_history *history, struct sxt_span span,
                                 struct sxt_life_list *out)
{
    struct census census = {.source = history, .span = span, .lives = out};
    struct sxt_error *err = sxt_span_is_empty(span) ? NULL : take_census(&census);
    sxt_map_deinit(&census.first_life);
    return err;
}
