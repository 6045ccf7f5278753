#include "request/messages/beats.h"

#include "request/described.h"

enum { MOST_BEATS = 100000 };

struct sxt_beat {
    struct sxt_period row;
    sxt_ns began; // The latest; or SXT_NO_TIME if the next interval does not count.
    struct sxt_histogram jitter;
};

static struct sxt_error *add_beat(struct sxt_beats *beats, uint64_t key, const struct sxt_host *host,
                                  const struct sxt_span_mark *mark, sxt_ns period)
{
    struct sxt_beat beat = {{host->index, mark->tid, .period = period}, .began = SXT_NO_TIME};
    beat.row.service = SXT_TRY_ALLOC(sxt_arena_copy(&beats->arena, mark->name.data, mark->name.length));
    if (mark->comm.length)
        beat.row.comm = SXT_TRY_ALLOC(sxt_arena_copy(&beats->arena, mark->comm.data, mark->comm.length));
    SXT_TRY(SXT_PUSH(&beats->list, beat));
    return sxt_map_put(&beats->by_key, key, (uint32_t)beats->list.count - 1);
}

static struct sxt_error *begin(struct sxt_beats *beats, struct sxt_beat *beat, int64_t tid, sxt_ns time)
{
    sxt_ns before = beat->began, period = beat->row.period;
    beat->began = SXT_NO_TIME;
    if (!sxt_span_holds(beats->service->query->span, time) ||
        !sxt_service_is_chosen(beats->service, beat->row.service, 0))
        return NULL;
    beat->began = time;
    beat->row.activations++;
    beat->row.tid = beat->row.tid == tid ? tid : SXT_NO_TID;
    if (before == SXT_NO_TIME || sxt_gaps_touch(beats->gaps, beat->row.host, before, time))
        return NULL;
    sxt_ns interval = sxt_ns_sub(time, before), late = interval % period;
    return sxt_histogram_add(&beat->jitter, interval < period ? period - late : SXT_MIN(late, period - late));
}

struct sxt_error *sxt_beats_take(void *context, const struct sxt_host *host, const struct sxt_span_mark *mark,
                                 sxt_ns period)
{
    struct sxt_beats *beats = context;
    uint64_t key = mark->key + host->index;
    uint32_t index = sxt_map_get(&beats->by_key, key);
    struct sxt_beat *beat = index == SXT_NONE ? NULL : &beats->list.items[index];
    sxt_ns time = sxt_host_time(host, mark->time);
    if (mark->type == SXT_MARK_END && beat && beat->began != SXT_NO_TIME) {
        bool overran = sxt_ns_sub(time, beat->began) > beat->row.period;
        beat->row.overruns += overran && !sxt_gaps_touch(beats->gaps, host->index, beat->began, time);
        beat->began = overran ? SXT_NO_TIME : beat->began;
    }
    if (mark->type != SXT_MARK_BEGIN)
        return NULL;
    // An address may come to stand for something else.
    if (beat && beat->row.period == period && sxt_str_equal(sxt_str(beat->row.service), mark->name))
        return begin(beats, beat, mark->tid, time);
    if (beat)
        sxt_map_remove(&beats->by_key, key);
    if (!period || beats->list.count == MOST_BEATS)
        return NULL;
    SXT_TRY(add_beat(beats, key, host, mark, period));
    return begin(beats, &beats->list.items[beats->list.count - 1], mark->tid, time);
}

struct sxt_error *sxt_beats_add_periods(const struct sxt_beats *beats, struct sxt_service *service)
{
    SXT_EACH(beat, &beats->list) {
        struct sxt_period row = beat->row;
        row.jitter = beat->jitter.count ? sxt_histogram_quantile(&beat->jitter, 990) : SXT_NO_TIME;
        row.max_jitter = beat->jitter.count ? beat->jitter.max : SXT_NO_TIME;
        SXT_TRY(row.activations ? SXT_PUSH(&service->periods, row) : NULL);
    }
    return NULL;
}

void sxt_beats_deinit(struct sxt_beats *beats)
{
    SXT_EACH(beat, &beats->list)
        sxt_histogram_deinit(&beat->jitter);
    free(beats->list.items);
    sxt_map_deinit(&beats->by_key);
    sxt_arena_deinit(&beats->arena);
}
