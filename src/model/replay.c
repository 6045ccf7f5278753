// Feeds a host's events to its interpreter, and its losses in between, each at its time.
#include "base/intern.h"
#include "model/fsm_runner.h"
#include "trace/cursor.h"

struct loss {
    struct sxt_span span;
    const struct sxt_stream *stream;
};

struct model_replay {
    const struct sxt_set *set;
    bool *classes, *streams;
    struct sxt_interpreter interpreter;
    struct sxt_fsm_runner machines;
    SXT_ARRAY(struct loss) losses; // Still to come; the next one is last.
    struct sxt_interner known_losses;
    size_t damage_count;
};

static void model_replay_cleanup(struct model_replay *replay)
{
    free(replay->classes);
    free(replay->streams);
    sxt_fsm_runner_deinit(&replay->machines);
    sxt_interpreter_deinit(&replay->interpreter);
    free(replay->losses.items);
    sxt_interner_deinit(&replay->known_losses);
}

static int latest_first(const void *left, const void *right)
{
    const struct loss *a = left, *b = right;
    return SXT_COMPARE(b->span.begin, a->span.begin) ?: SXT_COMPARE(b->stream->index, a->stream->index);
}

static struct sxt_error *add_loss(struct model_replay *replay, const struct sxt_stream *stream,
                                  struct sxt_span span)
{
    if (!replay->streams[stream->index] || sxt_span_is_empty(span))
        return NULL;
    int64_t key[] = {stream->index, span.begin, span.end};
    size_t known = replay->known_losses.strings.count;
    uint32_t number;
    SXT_TRY(sxt_intern(&replay->known_losses, (struct sxt_str){(const char *)key, sizeof(key)}, &number));
    return number < known
               ? NULL
               : SXT_PUSH(&replay->losses, (struct loss){sxt_stream_own_span(stream, span), stream});
}

// The events at the time when damage begins were read before it.
static struct sxt_span after_last_event(struct sxt_span span)
{
    span.begin += span.begin != SXT_NS_MIN && span.begin < span.end;
    return span;
}

static struct sxt_error *add_damage(void *replay, const struct sxt_damage *damage)
{
    return add_loss(replay, damage->stream, after_last_event(damage->span));
}

// Damage inside a packet is found only by reading, but always before any later event is delivered.
static struct sxt_error *look_for_damage(struct model_replay *replay)
{
    const struct sxt_set *set = replay->set;
    size_t count = sxt_damage_count(set->damage);
    if (count == replay->damage_count)
        return NULL;
    replay->damage_count = count;
    for (size_t i = 0; i < set->stream_count; i++) {
        if (replay->streams[i])
            SXT_TRY(sxt_damage_visit(set->damage, &set->streams[i], add_damage, replay));
    }
    SXT_SORT(&replay->losses, latest_first);
    return NULL;
}

// A stream with none of the model's classes is not read, and its losses do no harm.
static struct sxt_error *choose_streams(struct model_replay *replay)
{
    const struct sxt_set *set = replay->set;
    for (size_t i = 0; i < set->class_count; i++)
        replay->classes[i] = replay->interpreter.programs[i] || replay->machines.by_class[i];
    for (size_t i = 0; i < set->stream_count; i++) {
        const struct sxt_stream *stream = &set->streams[i];
        replay->streams[i] = sxt_stream_class_has_any(stream->cls, replay->classes);
        SXT_EACH(loss, &stream->losses) {
            bool at_event = loss->vague || loss->kind == SXT_LOST_TO_DAMAGE;
            SXT_TRY(add_loss(replay, stream, at_event ? after_last_event(loss->span) : loss->span));
        }
        // LTTng numbers packets from 0, so this is a snapshot or a later chunk, whose start is gone.
        if (stream->continued && sxt_trace_is_lttng(stream->trace))
            SXT_TRY(add_loss(replay, stream, (struct sxt_span){SXT_NS_MIN, stream->span.begin}));
    }
    SXT_SORT(&replay->losses, latest_first);
    return NULL;
}

static void apply_losses(struct model_replay *replay, sxt_ns time)
{
    while (replay->losses.count && replay->losses.items[replay->losses.count - 1].span.begin <= time) {
        const struct loss *loss = &replay->losses.items[--replay->losses.count];
        sxt_interpreter_lose(&replay->interpreter, loss->stream, loss->span);
        sxt_fsm_runner_lose(&replay->machines, loss->stream, loss->span);
    }
}

static struct sxt_error *first_failure(struct model_replay *replay)
{
    struct sxt_attributes *attributes = &replay->interpreter.attributes;
    return attributes->error ? SXT_TAKE(attributes->error) : sxt_writer_error(attributes->writer);
}

static struct sxt_error *replay_host(const struct sxt_models *models, const struct sxt_host *host,
                                     struct sxt_history_writer *writer, struct sxt_model_observer observer)
{
    const struct sxt_set *set = models->set;
    SXT_AUTO(model_replay) struct model_replay replay = {.set = set, .interpreter.observer = observer};
    replay.classes = SXT_TRY_ALLOC(calloc(set->class_count + 1, sizeof(bool)));
    replay.streams = SXT_TRY_ALLOC(calloc(set->stream_count + 1, sizeof(bool)));
    SXT_TRY(sxt_interpreter_init(&replay.interpreter, models, host, writer));
    SXT_TRY(sxt_fsm_runner_init(&replay.machines, &replay.interpreter, models, host));
    SXT_TRY(choose_streams(&replay));

    struct sxt_selection selection = {
        .span = SXT_ALL_TIME, .classes = replay.classes, .streams = replay.streams, .own_clock = true};
    SXT_AUTO(sxt_cursor) struct sxt_cursor *cursor = NULL;
    SXT_TRY(sxt_cursor_create(set, &selection, &cursor));
    struct sxt_batch batch;
    do {
        SXT_TRY(sxt_cursor_read(cursor, &batch));
        SXT_TRY(look_for_damage(&replay));
        for (size_t i = 0; i < batch.count; i++) {
            apply_losses(&replay, batch.events[i]->time);
            sxt_interpreter_step(&replay.interpreter, batch.events[i]);
            if (replay.machines.by_class[batch.events[i]->cls->index])
                sxt_fsm_runner_step(&replay.machines);
        }
        SXT_TRY(first_failure(&replay));
    } while (batch.count);
    apply_losses(&replay, SXT_NS_MAX);
    sxt_interpreter_catch_up(&replay.interpreter, SXT_NS_MAX);
    return first_failure(&replay);
}

struct sxt_error *sxt_models_run(const struct sxt_models *models, const struct sxt_host *host,
                                 struct sxt_history_writer *writer)
{
    return replay_host(models, host, writer, (struct sxt_model_observer){0});
}

struct sxt_error *sxt_models_observe(const struct sxt_models *models, const struct sxt_host *host,
                                     struct sxt_model_observer observer)
{
    SXT_AUTO(sxt_cache_entry) struct sxt_cache_entry file = {0};
    SXT_TRY(sxt_cache_create("scratch", (struct sxt_cache_key){0}, 0, &file));
    SXT_AUTO(sxt_history_writer) struct sxt_history_writer *writer = NULL;
    SXT_TRY(sxt_history_writer_create(file.fd, file.path, &writer));
    SXT_TRY(replay_host(models, host, writer, observer));
    return sxt_thread_lookup_failure(models->set);
}

static struct sxt_error *add_span(void *context, const struct sxt_span_mark *mark, sxt_ns period)
{
    (void)period;
    const struct sxt_span_sink *sink = context;
    return sink->add(sink->context, mark);
}

struct sxt_error *sxt_models_find_spans(const struct sxt_models *models, const struct sxt_host *host,
                                        const struct sxt_span_sink *sink)
{
    struct sxt_span_sink copy = *sink;
    return sxt_models_observe(models, host, (struct sxt_model_observer){add_span, .context = &copy});
}
