#include "timeline/flames.h"

#include "index/schedule.h"
#include "program/call_stacks.h"
#include "timeline/scratch.h"

enum { MAX_DEPTH = 200, MAX_FRAMES = 200000 };

struct frame_recorder {
    struct sxt_call_stacks stacks; // First, so that its callback finds the rest.
    struct sxt_timeline *timeline;
    struct sxt_history_writer *writer;
    SXT_ARRAY(struct sxt_state) names; // By site.
};

static void frame_recorder_cleanup(struct frame_recorder *recorder)
{
    sxt_call_stacks_deinit(&recorder->stacks);
    free(recorder->names.items);
}

static struct sxt_error *record_frame(struct sxt_call_stacks *stacks, const struct sxt_function_call *frame)
{
    struct frame_recorder *recorder = (struct frame_recorder *)stacks;
    struct sxt_history_writer *writer = recorder->writer;
    if (frame->depth > MAX_DEPTH || frame->start == SXT_NO_TIME)
        return NULL;
    SXT_TRY(SXT_REACH(&recorder->names, frame->site));
    struct sxt_state *name = &recorder->names.items[frame->site];
    if (name->kind == SXT_STATE_UNSET) {
        struct sxt_site site;
        SXT_TRY(sxt_sites_describe(stacks->sites, frame->site, &site));
        *name = sxt_writer_state(writer, sxt_string(site.name));
    }
    sxt_attr thread =
        sxt_writer_numbered(writer, sxt_writer_numbered(writer, SXT_ROOT_ATTR, frame->host), frame->tid);
    sxt_attr level = sxt_writer_numbered(writer, thread, frame->depth - 1);
    sxt_writer_set(writer, level, frame->start, *name);
    sxt_writer_set(writer, level, sxt_ns_add(frame->start, frame->duration), SXT_UNSET);
    return sxt_timeline_check(recorder->timeline);
}

static struct sxt_error *fill(struct sxt_timeline *timeline, struct sxt_history_writer *writer, void *context)
{
    (void)context;
    bool declared;
    SXT_TRY(sxt_probes_declared(timeline->set, sxt_call_probes, &declared));
    if (!declared)
        return NULL;
    const struct sxt_query query = {.set = timeline->set, .span = SXT_ALL_TIME, .monitor = timeline->monitor};
    const struct sxt_symbol_sources sources = {0};
    SXT_AUTO(sxt_probes) struct sxt_probes probes = {0};
    SXT_AUTO(sxt_sites) struct sxt_sites *sites = NULL;
    SXT_TRY(sxt_probes_init(&probes, timeline->set, sxt_call_probes));
    SXT_TRY(sxt_probes_follow_threads(&probes));
    SXT_TRY(sxt_sites_create(timeline->set, &sources, SXT_ADDRESS_ENTRY, &sites));
    SXT_AUTO(frame_recorder) struct frame_recorder recorder = {.timeline = timeline, .writer = writer};
    recorder.stacks = (struct sxt_call_stacks){.query = &query,
                                               .probes = &probes,
                                               .sites = sites,
                                               .finished = record_frame,
                                               .cut_short = record_frame};
    return sxt_call_stacks_follow(&recorder.stacks);
}

static struct sxt_error *init(struct sxt_timeline *timeline, void *scratch)
{
    return sxt_scratch_init(scratch, timeline, fill, NULL);
}

struct sxt_error *sxt_flames_open(struct sxt_timeline *timeline, const struct sxt_history **ret)
{
    static const struct sxt_cached_result frames = {sizeof(struct sxt_scratch), init, sxt_scratch_deinit};
    *ret = ((const struct sxt_scratch *)SXT_TRY_KEEP(timeline, &frames))->history;
    return NULL;
}

bool sxt_flames_next_thread(const struct sxt_history *history, struct sxt_flame_thread *thread)
{
    while (++thread->attr < sxt_history_attr_count(history)) {
        sxt_attr parent = sxt_attr_parent(history, thread->attr);
        if (parent == SXT_ROOT_ATTR || sxt_attr_parent(history, parent) != SXT_ROOT_ATTR)
            continue;
        thread->host = sxt_attr_number(history, parent).i;
        thread->tid = sxt_attr_number(history, thread->attr).i;
        return true;
    }
    return false;
}

static void fold_frame(const struct sxt_slicer *slicer, size_t index, struct sxt_state state,
                       struct sxt_look *look)
{
    (void)slicer;
    (void)index;
    if (state.kind == SXT_STATE_STRING)
        *look = (struct sxt_look){"call", state};
}

struct sxt_error *sxt_visit_frames(struct sxt_timeline *timeline, const struct sxt_history *history,
                                   sxt_attr thread, struct sxt_viewport viewport, sxt_frame_fn *visit,
                                   void *context)
{
    SXT_AUTO(sxt_slicer) struct sxt_slicer slicer = {.history = history, .fold = fold_frame};
    SXT_TRY(SXT_REACH(&slicer.attrs, 0));
    size_t depths = 0;
    SXT_EACH_CHILD(level, history, thread)
        depths++;
    viewport.pixels = SXT_MIN(viewport.pixels, MAX_FRAMES / SXT_MAX(depths, (size_t)1));
    for (int64_t depth = 0; depth < (int64_t)depths; depth++) {
        slicer.attrs.items[0] = sxt_numbered_child(history, thread, depth);
        SXT_TRY(sxt_slicer_cut(&slicer, viewport, SXT_ALL_TIME));
        SXT_EACH(frame, &slicer.slices)
            visit(context, depth, frame, sxt_history_value(history, frame->look.detail));
        SXT_TRY(sxt_timeline_check(timeline));
    }
    return NULL;
}
