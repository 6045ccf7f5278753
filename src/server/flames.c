// flames: a thread's calls over time. The first call for it follows every stack once, into a history in which
// `HOST/TID/DEPTH` holds the function's name; from then on each depth is cut like any other row.
#include "program/call_stacks.h"
#include "server/scratch.h"
#include "timeline/slicer.h"

enum { MAX_DEPTH = 200, MAX_FRAMES = 200000, MAX_LISTED_THREADS = 10000 };

struct recording {
    struct sxt_call_stacks stacks; // First, so that its callback finds the rest.
    struct sxt_call *call;
    struct sxt_history_writer *writer;
    SXT_ARRAY(struct sxt_state) names; // By site.
};

static void recording_cleanup(struct recording *recording)
{
    sxt_call_stacks_deinit(&recording->stacks);
    free(recording->names.items);
}

static struct sxt_error *record_frame(struct sxt_call_stacks *stacks, const struct sxt_function_call *frame)
{
    struct recording *recording = (struct recording *)stacks;
    struct sxt_history_writer *writer = recording->writer;
    if (frame->depth > MAX_DEPTH || frame->start == SXT_NO_TIME)
        return NULL;
    SXT_TRY(SXT_REACH(&recording->names, frame->site));
    struct sxt_state *name = &recording->names.items[frame->site];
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
    return sxt_call_check(recording->call);
}

static struct sxt_error *fill(struct sxt_call *call, struct sxt_history_writer *writer, void *context)
{
    (void)context;
    bool declared;
    SXT_TRY(sxt_probes_declared(call->set, sxt_call_probes, &declared));
    if (!declared)
        return NULL;
    const struct sxt_query query = {.set = call->set, .span = SXT_ALL_TIME, .monitor = call->monitor};
    const struct sxt_symbol_sources sources = {0};
    SXT_AUTO(sxt_probes) struct sxt_probes probes = {0};
    SXT_AUTO(sxt_sites) struct sxt_sites *sites = NULL;
    SXT_TRY(sxt_probes_init(&probes, call->set, sxt_call_probes));
    SXT_TRY(sxt_probes_follow_threads(&probes));
    SXT_TRY(sxt_sites_create(call->set, &sources, SXT_ADDRESS_ENTRY, &sites));
    SXT_AUTO(recording) struct recording recording = {.call = call, .writer = writer};
    recording.stacks = (struct sxt_call_stacks){.query = &query,
                                                .probes = &probes,
                                                .sites = sites,
                                                .finished = record_frame,
                                                .cut_short = record_frame};
    return sxt_call_stacks_follow(&recording.stacks);
}

static struct sxt_error *create(struct sxt_call *call, void **ret)
{
    return sxt_scratch_create(call, fill, NULL, ret);
}

// Finds the first that has the `host` and `tid` that were given, if they were.
static struct sxt_error *put_threads(struct sxt_call *call, const struct sxt_history *history,
                                     sxt_attr *chosen)
{
    int64_t wanted_host = -1, wanted_tid = SXT_NO_ID;
    SXT_TRY(sxt_call_integer(call, "host", 0, (int64_t)call->set->host_count - 1, &wanted_host));
    SXT_TRY(sxt_call_integer(call, "tid", INT64_MIN, INT64_MAX, &wanted_tid));
    size_t listed = 0;
    *chosen = SXT_NONE;
    sxt_put_open(&call->out, "threads", '[');
    for (sxt_attr attr = 1; attr < sxt_history_attr_count(history); attr++) {
        if (listed >= MAX_LISTED_THREADS && *chosen != SXT_NONE)
            break;
        sxt_attr parent = sxt_attr_parent(history, attr);
        if (parent == SXT_ROOT_ATTR || sxt_attr_parent(history, parent) != SXT_ROOT_ATTR)
            continue;
        int64_t host = sxt_attr_number(history, parent).i, tid = sxt_attr_number(history, attr).i;
        if (*chosen == SXT_NONE && (wanted_host < 0 || wanted_host == host) &&
            (wanted_tid == SXT_NO_ID || wanted_tid == tid))
            *chosen = attr;
        if (listed++ >= MAX_LISTED_THREADS)
            continue;
        sxt_put_open(&call->out, NULL, '{');
        sxt_put_int(&call->out, "host", host);
        sxt_put_int(&call->out, "tid", tid);
        sxt_put_close(&call->out, '}');
    }
    sxt_put_close(&call->out, ']');
    return NULL;
}

static void fold_frame(const struct sxt_slicer *strip, size_t index, struct sxt_state state,
                       struct sxt_look *look)
{
    (void)strip;
    (void)index;
    if (state.kind == SXT_STATE_STRING)
        *look = (struct sxt_look){"call", state};
}

static struct sxt_error *put_frames(struct sxt_call *call, const struct sxt_history *history, sxt_attr thread,
                                    struct sxt_viewport viewport)
{
    SXT_AUTO(sxt_slicer) struct sxt_slicer strip = {.history = history, .fold = fold_frame};
    SXT_TRY(SXT_REACH(&strip.attrs, 0));
    size_t depths = 0;
    for (sxt_attr at = sxt_attr_first_child(history, thread); at != SXT_NONE;
         at = sxt_attr_next_sibling(history, at))
        depths++;
    viewport.pixels = SXT_MIN(viewport.pixels, MAX_FRAMES / SXT_MAX(depths, (size_t)1));
    for (int64_t depth = 0; depth < (int64_t)depths; depth++) {
        strip.attrs.items[0] = sxt_numbered_child(history, thread, depth);
        SXT_TRY(sxt_slicer_cut(&strip, viewport, SXT_ALL_TIME));
        for (size_t i = 0; i < strip.slices.count; i++) {
            const struct sxt_slice *frame = &strip.slices.items[i];
            sxt_put_open(&call->out, NULL, '[');
            sxt_put_int(&call->out, NULL, depth);
            sxt_put_ns(&call->out, NULL, frame->start);
            sxt_put_ns(&call->out, NULL, frame->end);
            sxt_put_value(&call->out, NULL, sxt_history_value(history, frame->look.detail));
            sxt_put_bool(&call->out, NULL, frame->merged);
            sxt_put_close(&call->out, ']');
        }
        SXT_TRY(sxt_call_check(call));
    }
    return NULL;
}

static struct sxt_error *answer(struct sxt_call *call)
{
    static const struct sxt_cached_result frames = {create, sxt_scratch_destroy};
    struct sxt_viewport viewport;
    void *kept;
    SXT_TRY(sxt_call_viewport(call, &viewport));
    SXT_TRY(sxt_call_keep(call, &frames, &kept));
    const struct sxt_history *history = ((const struct sxt_scratch *)kept)->history;
    sxt_attr thread;
    sxt_put_open(&call->out, NULL, '{');
    SXT_TRY(put_threads(call, history, &thread));
    sxt_put_open(&call->out, "frames", '[');
    SXT_TRY(put_frames(call, history, thread, viewport));
    sxt_put_close(&call->out, ']');
    sxt_put_close(&call->out, '}');
    return NULL;
}

const struct sxt_route sxt_flames_route = {.name = "flames", .needs = SXT_NEEDS_INDEX, .answer = answer};
