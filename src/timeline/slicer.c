#include "timeline/slicer.h"

// Changes that draw nothing new, such as other interrupts, are allowed for before exactness is given up.
enum { STEPS_PER_PIXEL = 4 };
// While the window moves, the eye gains little from a summary of each pixel, at three times the cost.
enum { PIXELS_PER_BUCKET = 3 };
// How many more stretches are read to choose the look of a mixed pixel.
enum { LOOK_AHEAD = 1, FINE_LOOK_AHEAD = 16 };

struct attr_follower {
    struct sxt_track *track;
    struct sxt_interval now;
};

struct cutter {
    struct sxt_slicer *slicer;
    struct sxt_viewport viewport;
    struct sxt_span bounds;
    SXT_ARRAY(struct attr_follower) followers;
};

static void cutter_cleanup(struct cutter *cutter)
{
    for (size_t i = 0; i < cutter->followers.count; i++)
        sxt_track_destroy(cutter->followers.items[i].track);
    free(cutter->followers.items);
}

void sxt_slicer_deinit(struct sxt_slicer *slicer)
{
    free(slicer->attrs.items);
    free(slicer->slices.items);
}

// The stretch around `time` in which no attribute changes.
static struct sxt_error *exact_at(struct cutter *cutter, sxt_ns time, struct sxt_slice *ret)
{
    const struct sxt_slicer *slicer = cutter->slicer;
    *ret = (struct sxt_slice){.start = SXT_NS_MIN, .end = SXT_NS_MAX};
    for (size_t i = 0; i < cutter->followers.count; i++) {
        struct attr_follower *follower = &cutter->followers.items[i];
        if (!sxt_interval_holds(&follower->now, time))
            SXT_TRY(slicer->owner ? sxt_host_track_at(slicer->owner, follower->track, time, &follower->now)
                                  : sxt_track_at(follower->track, time, &follower->now));
        ret->start = SXT_MAX(ret->start, follower->now.start);
        ret->end = SXT_MIN(ret->end, follower->now.end);
        slicer->fold(slicer, i, follower->now.state, &ret->look);
    }
    return NULL;
}

// Where it overlaps the last, an exact slice wins over a merged one.
static struct sxt_error *append(struct cutter *cutter, struct sxt_slice slice)
{
    struct sxt_slicer *slicer = cutter->slicer;
    struct sxt_slice *last = slicer->slices.count ? &slicer->slices.items[slicer->slices.count - 1] : NULL;
    if (last && last->merged && !slice.merged && last->end > slice.start) {
        last->end = slice.start;
        if (last->end <= last->start)
            last = --slicer->slices.count ? last - 1 : NULL;
    }
    slice.start = SXT_MAX(slice.start, last ? last->end : cutter->bounds.begin);
    slice.end = SXT_MIN(slice.end, cutter->bounds.end);
    if (!slice.look.state || slice.start >= slice.end)
        return NULL;
    if (!last || last->end != slice.start || last->merged != slice.merged || last->sparse != slice.sparse ||
        last->look.state != slice.look.state || !sxt_state_equal(last->look.detail, slice.look.detail))
        return SXT_PUSH(&slicer->slices, slice);
    last->end = slice.end;
    return NULL;
}

static struct sxt_error *cut_exactly(struct cutter *cutter, bool *done)
{
    size_t pixels = cutter->viewport.pixels;
    struct sxt_slice slice = {.end = cutter->viewport.begin};
    *done = false;
    for (size_t steps = 0; slice.end < cutter->viewport.end; steps++) {
        SXT_TRY(exact_at(cutter, slice.end, &slice));
        SXT_TRY(append(cutter, slice));
        if (cutter->slicer->slices.count > pixels || steps > STEPS_PER_PIXEL * pixels)
            return NULL;
    }
    *done = true;
    return NULL;
}

static sxt_ns own_time(const struct sxt_host_history *owner, sxt_ns time)
{
    return owner ? sxt_host_own_time(owner->host, time) : time;
}

struct sxt_error *sxt_sketch_pixels(const struct sxt_history *history, const struct sxt_host_history *owner,
                                    sxt_attr attr, struct sxt_viewport viewport,
                                    struct sxt_sketch_options options, struct sxt_bucket *ret)
{
    sxt_ns begin = own_time(owner, viewport.begin);
    sxt_ns end = own_time(owner, viewport.end);
    begin = SXT_MIN(begin, SXT_NS_MAX - 1);
    return sxt_history_sketch(history, attr, begin, SXT_MAX(end, begin + 1), viewport.pixels, options, ret);
}

static struct sxt_state shown_state(const struct sxt_slicer *slicer, size_t index,
                                    const struct sxt_bucket *bucket)
{
    if (!index && slicer->zero_is_rest && bucket->dominant.kind == SXT_STATE_INT &&
        bucket->nonzero.kind != SXT_STATE_UNSET)
        return bucket->nonzero;
    if ((index && slicer->rest_are_details) || bucket->dominant.kind != SXT_STATE_UNSET)
        return bucket->dominant;
    return bucket->unknown_time > bucket->value_time ? SXT_UNKNOWN : bucket->value;
}

void sxt_occurrences_deinit(struct sxt_occurrences *occurrences)
{
    sxt_map_deinit(&occurrences->marks);
    free(SXT_TAKE(occurrences->buckets));
}

static struct sxt_error *find_occurrences(const struct cutter *cutter, struct sxt_bucket *room)
{
    const struct sxt_slicer *slicer = cutter->slicer;
    struct sxt_sketch_options options = {.thorough = true, .marks = &slicer->occurrences->marks};
    SXT_AUTO_FREE struct sxt_bucket *all = SXT_TRY_ALLOC(calloc(cutter->viewport.pixels, sizeof(*all)));
    for (size_t i = 0; i < slicer->attrs.count; i++) {
        SXT_TRY(sxt_sketch_pixels(slicer->history, slicer->owner, slicer->attrs.items[i], cutter->viewport,
                                  options, i ? room : all));
        for (size_t x = 0; i && x < cutter->viewport.pixels; x++) {
            all[x].marks |= room[x].marks;
            all[x].unknown_time |= room[x].unknown_time;
            if (room[x].dominant.kind != SXT_STATE_UNSET)
                all[x].dominant = room[x].dominant;
        }
    }
    slicer->occurrences->buckets = SXT_TAKE(all);
    return NULL;
}

static struct sxt_error *summarize_focus(const struct cutter *cutter, struct sxt_bucket *buckets,
                                         struct sxt_slice *pixels)
{
    const struct sxt_slicer *slicer = cutter->slicer;
    SXT_TRY(slicer->occurrences->buckets ? NULL : find_occurrences(cutter, buckets));
    uint64_t mark = UINT64_C(1) << (sxt_map_get(&slicer->occurrences->marks, slicer->focus.u) % 64);
    for (size_t x = 0; x < cutter->viewport.pixels; x++) {
        buckets[x] = slicer->occurrences->buckets[x];
        struct sxt_state otherwise = buckets[x].unknown_time ? SXT_UNKNOWN : SXT_UNSET;
        slicer->fold(slicer, 0, buckets[x].marks & mark ? slicer->focus : otherwise, &pixels[x].look);
        pixels[x].merged = true;
        pixels[x].sparse = buckets[x].marks & mark && !sxt_state_equal(buckets[x].dominant, slicer->focus);
    }
    return NULL;
}

// `pixels` start out zeroed, and get all but their times.
static struct sxt_error *summarize(const struct cutter *cutter, struct sxt_bucket *buckets,
                                   struct sxt_slice *pixels)
{
    const struct sxt_slicer *slicer = cutter->slicer;
    for (size_t i = 0; i < slicer->attrs.count; i++) {
        SXT_TRY(sxt_sketch_pixels(slicer->history, slicer->owner, slicer->attrs.items[i], cutter->viewport,
                                  (struct sxt_sketch_options){0}, buckets));
        for (size_t x = 0; x < cutter->viewport.pixels; x++) {
            struct sxt_state shown = shown_state(slicer, i, &buckets[x]);
            slicer->fold(slicer, i, shown, &pixels[x].look);
            if (slicer->owner && shown.kind > SXT_STATE_UNKNOWN)
                pixels[x].sparse = !sxt_state_equal(shown, buckets[x].dominant);
            pixels[x].merged |= buckets[x].mixed;
        }
    }
    return NULL;
}

// Of the first few stretches from `next` on that differ from `calm`, the look of the longest. The very first
// is mostly a brief wait for a CPU, which would say little.
static struct sxt_error *look_after_calm(struct cutter *cutter, const char *calm, struct sxt_slice next,
                                         struct sxt_slice *pixel)
{
    sxt_ns longest = 0;
    for (int left = cutter->viewport.fine ? FINE_LOOK_AHEAD : LOOK_AHEAD;; left--) {
        sxt_ns length = sxt_ns_sub(SXT_MIN(next.end, pixel->end), next.start);
        if (next.look.state && next.look.state != calm && length > longest) {
            longest = length;
            pixel->look = next.look;
        }
        if (!left || next.end >= pixel->end)
            return NULL;
        SXT_TRY(exact_at(cutter, next.end, &next));
    }
}

// A mixed pixel beside a plain one would mostly repeat its neighbour. If it has just one change, both sides
// are given exactly; and otherwise a thread shows what ended the calm.
static struct sxt_error *sharpen(struct cutter *cutter, bool after_plain, struct sxt_slice *pixel)
{
    struct sxt_slice first, second;
    SXT_TRY(exact_at(cutter, pixel->start, &first));
    SXT_TRY(exact_at(cutter, SXT_MIN(first.end, pixel->end - 1), &second));
    if (second.end >= pixel->end) {
        *pixel = second;
        return append(cutter, first);
    }
    if (after_plain && cutter->slicer->rest_are_details && !cutter->slicer->zero_is_rest)
        return look_after_calm(cutter, first.look.state, second, pixel);
    return NULL;
}

static struct sxt_error *cut_by_pixel(struct cutter *cutter)
{
    const struct sxt_host_history *owner = cutter->slicer->owner;
    SXT_AUTO_FREE struct sxt_bucket *buckets =
        SXT_TRY_ALLOC(calloc(cutter->viewport.pixels, sizeof(*buckets)));
    SXT_AUTO_FREE struct sxt_slice *pixels = SXT_TRY_ALLOC(calloc(cutter->viewport.pixels, sizeof(*pixels)));
    SXT_TRY((cutter->slicer->occurrences ? summarize_focus : summarize)(cutter, buckets, pixels));
    struct sxt_span known = owner && !owner->models ? sxt_host_history_span(owner) : SXT_ALL_TIME;
    sxt_ns covered = SXT_NS_MIN;
    for (size_t x = 0; x < cutter->viewport.pixels; x++) {
        struct sxt_slice slice = pixels[x];
        slice.start = owner ? sxt_host_time(owner->host, buckets[x].start) : buckets[x].start;
        slice.end = owner ? sxt_host_time(owner->host, buckets[x].end) : buckets[x].end;
        if (slice.end <= covered)
            continue;
        bool outside = slice.end <= known.begin || slice.start > known.end;
        bool after_plain = x && !pixels[x - 1].merged;
        bool before_plain = x + 1 < cutter->viewport.pixels && !pixels[x + 1].merged;
        // Its last instant, since a pixel's first may round to the one before on the host's clock.
        if (outside || (!slice.merged && slice.look.state))
            SXT_TRY(exact_at(cutter, slice.end - 1, &slice));
        else if (slice.merged && (after_plain || before_plain))
            SXT_TRY(sharpen(cutter, after_plain, &slice));
        covered = slice.end;
        SXT_TRY(append(cutter, slice));
    }
    return NULL;
}

// Whether the index alone shows that cutting exactly would be given up.
static struct sxt_error *is_crowded(const struct sxt_slicer *slicer, struct sxt_viewport viewport, bool *ret)
{
    sxt_ns begin = own_time(slicer->owner, viewport.begin), end = own_time(slicer->owner, viewport.end);
    uint64_t total = 0;
    *ret = false;
    for (size_t i = 0; i < slicer->attrs.count && !*ret; i++) {
        uint64_t changes;
        SXT_TRY(sxt_history_count_roughly(slicer->history, slicer->attrs.items[i], begin, end, &changes));
        total += changes;
        *ret = total > (!i && slicer->rest_are_details ? 1 : STEPS_PER_PIXEL) * viewport.pixels;
    }
    return NULL;
}

struct sxt_error *sxt_slicer_cut(struct sxt_slicer *slicer, struct sxt_viewport viewport,
                                 struct sxt_span bounds)
{
    SXT_AUTO(cutter) struct cutter cutter = {.slicer = slicer, .viewport = viewport, .bounds = bounds};
    slicer->slices.count = 0;
    for (size_t i = 0; i < slicer->attrs.count; i++) {
        SXT_TRY(SXT_REACH(&cutter.followers, i));
        SXT_TRY(sxt_track_create(slicer->history, slicer->attrs.items[i], &cutter.followers.items[i].track));
    }
    bool crowded, done = false;
    SXT_TRY(is_crowded(slicer, viewport, &crowded));
    SXT_TRY(crowded ? NULL : cut_exactly(&cutter, &done));
    if (done)
        return NULL;
    slicer->slices.count = 0;
    if (!viewport.fine)
        cutter.viewport.pixels = (viewport.pixels + PIXELS_PER_BUCKET - 1) / PIXELS_PER_BUCKET;
    return cut_by_pixel(&cutter);
}
