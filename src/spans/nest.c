#include "spans/nest.h"

#include "base/pack.h"

enum { MAX_THREADS = 300000, MAX_OPEN = 250000, MOST_STEPS = 1000 };

// Two lists run through the open frames, from the latest back.
enum { ON_THREAD, WITH_KEY };

struct frame_link {
    uint32_t earlier, later;
};

struct sxt_nest_frame {
    struct sxt_indexed_span span; // Its `thread` is SXT_NONE while the frame is free.
    uint64_t key, address;
    struct frame_link links[2];
    char *room; // For its values. It stays with the frame.
    size_t room_size;
};

struct sxt_nest_thread {
    sxt_ns now;      // Of its last mark.
    sxt_ns next_gap; // When events may next be missing.
    uint32_t top, depth;
};

void sxt_nest_deinit(struct sxt_nest *nest)
{
    SXT_EACH(frame, &nest->frames)
        free(frame->room);
    free(nest->frames.items);
    free(nest->free_frames.items);
    free(nest->threads.items);
    sxt_map_deinit(&nest->thread_numbers);
    sxt_map_deinit(&nest->latest);
    sxt_span_catalog_deinit(&nest->catalog);
}

struct sxt_error *sxt_nest_add_thread(struct sxt_nest *nest, uint32_t host, int64_t tid, uint32_t apart,
                                      uint32_t *ret)
{
    uint64_t key = sxt_hash_u64((uint64_t)host << 32 | apart) + (uint64_t)tid;
    *ret = sxt_map_get(&nest->thread_numbers, key);
    if (SXT_LIKELY(*ret != SXT_NONE))
        return NULL;
    if (nest->threads.count == MAX_THREADS)
        return sxt_too_many("threads with spans", MAX_THREADS,
                            "Record a shorter stretch, or fewer programs.");
    *ret = (uint32_t)nest->threads.count;
    SXT_TRY(SXT_PUSH(&nest->catalog.threads, (struct sxt_span_thread){host, tid, NULL}));
    SXT_TRY(SXT_PUSH(&nest->threads, (struct sxt_nest_thread){SXT_NS_MIN, SXT_NS_MIN, SXT_NONE, 0}));
    return sxt_map_put(&nest->thread_numbers, key, *ret);
}

static void link_frame(struct sxt_nest *nest, int list, uint32_t number, uint32_t latest)
{
    nest->frames.items[number].links[list] = (struct frame_link){latest, SXT_NONE};
    if (latest != SXT_NONE)
        nest->frames.items[latest].links[list].later = number;
}

// Returns whether it was the latest.
static bool unlink_frame(struct sxt_nest *nest, int list, struct frame_link link)
{
    if (link.earlier != SXT_NONE)
        nest->frames.items[link.earlier].links[list].later = link.later;
    if (link.later != SXT_NONE)
        nest->frames.items[link.later].links[list].earlier = link.earlier;
    return link.later == SXT_NONE;
}

static sxt_ns next_gap(const struct sxt_nest *nest, uint32_t thread, sxt_ns time)
{
    return sxt_next_gap(nest->gaps, nest->catalog.threads.items[thread].host, time).begin;
}

static struct sxt_error *close_frame(struct sxt_nest *nest, uint32_t number, sxt_ns end,
                                     enum sxt_span_ending ending)
{
    struct sxt_nest_frame *frame = &nest->frames.items[number];
    struct sxt_indexed_span *span = &frame->span;
    struct sxt_nest_thread *thread = &nest->threads.items[span->thread];
    sxt_ns gap = nest->gaps->list.count ? next_gap(nest, span->thread, span->start) : SXT_NS_MAX;
    span->ending = (gap <= end && gap != SXT_NS_MAX) || end < span->start ? SXT_SPAN_CUT : ending;
    span->end = SXT_MAX(SXT_MIN(end, gap), span->start);
    sxt_ns duration = sxt_ns_sub(span->end, span->start);
    span->self = span->nests ? SXT_MIN(span->self, duration) : duration;
    SXT_TRY(sxt_span_store_add(nest->store, span));
    thread->depth -= span->nests;
    if (span->nests && unlink_frame(nest, ON_THREAD, frame->links[ON_THREAD]))
        thread->top = frame->links[ON_THREAD].earlier;
    span->thread = SXT_NONE;
    if (unlink_frame(nest, WITH_KEY, frame->links[WITH_KEY])) {
        if (frame->links[WITH_KEY].earlier == SXT_NONE)
            sxt_map_remove(&nest->latest, frame->key);
        else
            sxt_map_probe(&nest->latest, frame->key)->value = frame->links[WITH_KEY].earlier;
    }
    return SXT_PUSH(&nest->free_frames, number);
}

static struct sxt_error *cut_at(struct sxt_nest *nest, const struct sxt_nest_thread *thread, sxt_ns time)
{
    while (thread->top != SXT_NONE)
        SXT_TRY(close_frame(nest, thread->top, time, SXT_SPAN_CUT));
    return NULL;
}

struct sxt_error *sxt_nest_cut(struct sxt_nest *nest, uint32_t thread)
{
    return cut_at(nest, &nest->threads.items[thread], nest->threads.items[thread].now);
}

// The time since the thread's last mark was its innermost span's own. A thread's time never goes back.
SXT_ALWAYS_INLINE struct sxt_error *advance(struct sxt_nest *nest, uint32_t number, sxt_ns *time)
{
    struct sxt_nest_thread *thread = &nest->threads.items[number];
    *time = SXT_MAX(*time, thread->now);
    if (SXT_UNLIKELY(*time >= thread->next_gap)) {
        SXT_TRY(cut_at(nest, thread, *time));
        thread->next_gap = next_gap(nest, number, *time);
    }
    if (thread->top != SXT_NONE) {
        sxt_ns *self = &nest->frames.items[thread->top].span.self;
        *self = sxt_ns_add(*self, sxt_ns_sub(*time, thread->now));
    }
    thread->now = *time;
    return NULL;
}

static struct sxt_error *keep_values(struct sxt_nest_frame *frame, struct sxt_str values)
{
    if (values.length > frame->room_size) {
        frame->room = SXT_TRY_ALLOC(realloc(frame->room, values.length));
        frame->room_size = values.length;
    }
    if (values.length)
        memcpy(frame->room, values.data, values.length);
    frame->span.values = (struct sxt_str){frame->room, values.length};
    return NULL;
}

struct sxt_error *sxt_nest_begin(struct sxt_nest *nest, struct sxt_nest_mark mark, uint32_t kind, bool nests,
                                 struct sxt_str values)
{
    SXT_TRY(nests ? advance(nest, mark.thread, &mark.time) : NULL);
    uint32_t number = nest->free_frames.count ? nest->free_frames.items[--nest->free_frames.count]
                                              : (uint32_t)nest->frames.count;
    if (number == MAX_OPEN)
        return sxt_too_many("spans open at once", MAX_OPEN, "Record the events that end them too.");
    SXT_TRY(SXT_REACH(&nest->frames, number));
    struct sxt_nest_frame *frame = &nest->frames.items[number];
    struct sxt_nest_thread *thread = &nest->threads.items[mark.thread];
    frame->span = (struct sxt_indexed_span){mark.time, .kind = kind, .thread = mark.thread,
                                            .depth = nests ? thread->depth++ : 0, .nests = nests};
    frame->key = mark.key;
    frame->address = mark.address;
    SXT_TRY(keep_values(frame, values));
    if (nests) {
        link_frame(nest, ON_THREAD, number, thread->top);
        thread->top = number;
    }
    link_frame(nest, WITH_KEY, number, sxt_map_get(&nest->latest, mark.key));
    return sxt_map_put(&nest->latest, mark.key, number);
}

static uint32_t earlier_with_key(const struct sxt_nest *nest, uint32_t number)
{
    return nest->frames.items[number].links[WITH_KEY].earlier;
}

static struct sxt_error *end_frame(struct sxt_nest *nest, uint32_t number, sxt_ns time)
{
    const struct sxt_indexed_span *span = &nest->frames.items[number].span;
    SXT_TRY(span->nests ? advance(nest, span->thread, &time) : NULL);
    return span->thread == SXT_NONE ? NULL
                                    : close_frame(nest, number, time, SXT_SPAN_ENDED); // Or a gap cut it.
}

struct sxt_error *sxt_nest_end(struct sxt_nest *nest, struct sxt_nest_mark mark)
{
    uint32_t latest = sxt_map_get(&nest->latest, mark.key), at = latest;
    for (int step = 0; at != SXT_NONE && step < MOST_STEPS; step++, at = earlier_with_key(nest, at)) {
        if (nest->frames.items[at].span.thread == mark.thread)
            return end_frame(nest, at, mark.time);
    }
    return latest == SXT_NONE ? NULL : end_frame(nest, latest, mark.time);
}

struct sxt_error *sxt_nest_return(struct sxt_nest *nest, struct sxt_nest_mark mark)
{
    uint32_t latest = sxt_map_get(&nest->latest, mark.key), at = latest;
    for (int step = 0; at != SXT_NONE && mark.address && nest->frames.items[at].address != mark.address;
         step++)
        at = step < MOST_STEPS ? earlier_with_key(nest, at) : SXT_NONE;
    if (at == SXT_NONE)
        return NULL;
    while (latest != at) { // As after a longjmp.
        uint32_t earlier = earlier_with_key(nest, latest);
        SXT_TRY(close_frame(nest, latest, nest->threads.items[mark.thread].now, SXT_SPAN_CUT));
        latest = earlier;
    }
    return end_frame(nest, at, mark.time);
}

const struct sxt_indexed_span *sxt_nest_innermost(const struct sxt_nest *nest, uint32_t thread)
{
    uint32_t top = nest->threads.items[thread].top;
    return top == SXT_NONE ? NULL : &nest->frames.items[top].span;
}

struct sxt_error *sxt_nest_amend(struct sxt_nest *nest, uint32_t thread, uint32_t kind, struct sxt_str values)
{
    struct sxt_nest_frame *frame = &nest->frames.items[nest->threads.items[thread].top];
    frame->span.kind = kind;
    return keep_values(frame, values);
}

struct sxt_error *sxt_nest_finish(struct sxt_nest *nest)
{
    for (uint32_t i = 0; i < nest->threads.count; i++) {
        sxt_ns end = nest->trace_end;
        SXT_TRY(advance(nest, i, &end));
        while (nest->threads.items[i].top != SXT_NONE)
            SXT_TRY(close_frame(nest, nest->threads.items[i].top, end, SXT_SPAN_OPEN));
    }
    for (uint32_t i = 0; i < nest->frames.count; i++) {
        if (nest->frames.items[i].span.thread != SXT_NONE)
            SXT_TRY(close_frame(nest, i, nest->trace_end, SXT_SPAN_OPEN));
    }
    SXT_AUTO(sxt_text) struct sxt_text catalog = {0};
    sxt_catalog_pack(&nest->catalog, &catalog);
    SXT_TRY(sxt_text_error(&catalog));
    return sxt_span_store_finish(nest->store, sxt_packed(&catalog));
}
