#include "trace/ordered_output.h"

#include <pthread.h>

#include "base/bytes.h"
#include "base/parallel.h"
#include "trace/cursor.h"

enum {
    SLICE_EVENTS = 2048,      // So that their copies and their text fit a core's cache.
    SLICE_BYTES = 1280 << 10, // Of copies.
    LARGEST_COPY = 128 << 10, // An event and its packet's head.
    LONE_TEXT = 64 << 10,     // Stays in the processor's cache, and fits a pipe.
    SLICE_TEXT = 3 << 20,     // Usually a whole slice, so that a worker seldom waits before its end.
    COPY_CHUNK = 32,
};

struct output_state {
    const struct sxt_set *set;
    const struct sxt_ordered_output *ordered;
    bool lone;

    pthread_mutex_t reading; // Guards the members down to the next lock.
    struct sxt_cursor *cursor;
    struct sxt_batch unused;     // The rest of the cursor's last batch.
    struct sxt_event_slice next; // What comes before the next slice.
    uint64_t slices_taken;
    bool ended;
    struct sxt_error *read_error;

    pthread_mutex_t writing;
    pthread_cond_t turn_changed;
    uint64_t turn; // The slice that may write.
    atomic_bool failed;
};

// A worker's latest copy of a packet of one stream.
struct packet_copy {
    uint64_t slice_plus_one;
    const struct sxt_packet *packet;
};

struct output_worker {
    struct sxt_ordered_buffer output; // First, so that sxt_ordered_output_flush finds the rest.
    struct output_state *state;
    unsigned number;
    uint64_t slice_number;
    struct sxt_error *err;

    const struct sxt_event **events;
    uint8_t *copies;
    size_t copied;
    struct packet_copy *packets; // By stream.
};

static void output_worker_cleanup(struct output_worker *worker)
{
    sxt_text_deinit(&worker->output.text);
    free((void *)worker->events);
    free(worker->copies);
    free(worker->packets);
}

// Whether there are unused events, after reading more if need be.
static bool refill(struct output_state *state)
{
    if (state->next.first >= state->ordered->limit)
        state->ended = true;
    if (!state->ended && !state->unused.count) {
        state->read_error = sxt_cursor_read(state->cursor, &state->unused);
        state->ended = state->read_error || !state->unused.count;
    }
    return !state->ended;
}

static void *allocate(struct output_worker *worker, size_t size)
{
    void *room = worker->copies + worker->copied;
    worker->copied += sxt_align_up(size, 8);
    return room;
}

static const struct sxt_packet *copy_packet(struct output_worker *worker, const struct sxt_packet *packet)
{
    struct packet_copy *known = &worker->packets[packet->stream_index];
    if (SXT_LIKELY(known->slice_plus_one == worker->slice_number + 1 &&
                   known->packet->offset == packet->offset && known->packet->file == packet->file))
        return known->packet;
    size_t size = sxt_packet_head_size(packet);
    struct sxt_packet *copy = allocate(worker, sizeof(*copy) + size);
    *copy = *packet;
    copy->head = size ? memcpy(copy + 1, packet->head, size) : copy + 1;
    *known = (struct packet_copy){worker->slice_number + 1, copy};
    return copy;
}

static const struct sxt_event *copy_event(struct output_worker *worker, const struct sxt_event *event)
{
    const struct sxt_packet *packet = copy_packet(worker, event->packet);
    size_t size = sxt_event_size(event);
    struct sxt_event *copy = allocate(worker, sizeof(*copy) + size);
    uint8_t *data = (uint8_t *)(copy + 1);
    *copy = *event;
    copy->packet = packet;
    copy->data = data;
    // Both sides have slack, and most events need no more than this.
    memcpy(data, event->data, SXT_READ_SLACK);
    for (size_t at = SXT_READ_SLACK; at < size; at += COPY_CHUNK)
        memcpy(data + at, event->data + at, COPY_CHUNK);
    return copy;
}

// Moves unused events into the slice. Gives whether the last of them is still the cursor's own.
static bool take_from_batch(struct output_worker *worker, struct sxt_event_slice *slice)
{
    struct output_state *state = worker->state;
    const struct sxt_ordered_output *ordered = state->ordered;
    size_t most = (size_t)SXT_MIN(ordered->limit - slice->first, (uint64_t)SLICE_EVENTS);
    size_t count = slice->count, used = 0;
    const struct sxt_batch batch = state->unused;
    bool borrowed = false;
    while (used < batch.count && count < most && worker->copied < SLICE_BYTES && !borrowed) {
        const struct sxt_event *event = batch.events[used++];
        if (ordered->keep && !ordered->keep(ordered->context, event))
            continue;
        if (!state->lone) {
            borrowed = ((uint64_t)event->end + event->packet->head_bits) / 8 > LARGEST_COPY;
            event = borrowed ? event : copy_event(worker, event);
        }
        worker->events[count++] = event;
    }
    state->unused = (struct sxt_batch){batch.events + used, batch.count - used};
    slice->count = count;
    state->next.first = slice->first + count;
    return borrowed || (state->lone && count);
}

// Gives whether the slice borrows from the cursor, which must then stay locked. No events means the end.
static bool take_slice(struct output_worker *worker, struct sxt_event_slice *slice)
{
    struct output_state *state = worker->state;
    *slice = state->next;
    slice->events = worker->events;
    worker->slice_number = state->slices_taken++;
    worker->copied = 0;
    bool borrowed = false;
    while (!borrowed && slice->count < SLICE_EVENTS && worker->copied < SLICE_BYTES && !state->failed &&
           refill(state))
        borrowed = take_from_batch(worker, slice);
    if (slice->count) {
        state->next.previous_time = slice->events[slice->count - 1]->time;
        state->next.previous_cycles = slice->events[slice->count - 1]->cycles;
    }
    return borrowed;
}

static void wait_for_turn(const struct output_worker *worker)
{
    struct output_state *state = worker->state;
    pthread_mutex_lock(&state->writing);
    while (state->turn != worker->slice_number && !state->failed)
        pthread_cond_wait(&state->turn_changed, &state->writing);
    pthread_mutex_unlock(&state->writing);
}

static void pass_turn(const struct output_worker *worker)
{
    struct output_state *state = worker->state;
    pthread_mutex_lock(&state->writing);
    if (worker->err)
        state->failed = true;
    else
        state->turn++;
    pthread_cond_broadcast(&state->turn_changed);
    pthread_mutex_unlock(&state->writing);
}

void sxt_ordered_output_flush(struct sxt_ordered_buffer *output)
{
    struct output_worker *worker = (struct output_worker *)output;
    const struct output_state *state = worker->state;
    if (!state->lone)
        wait_for_turn(worker);
    if (!worker->err && !state->failed) {
        worker->err = sxt_text_error(&output->text);
        if (!worker->err && output->text.length)
            worker->err =
                state->ordered->write(state->ordered->context, output->text.data, output->text.length);
    }
    output->text.length = 0;
    output->text.failed = worker->err || state->failed;
}

static void format_slice(struct output_worker *worker, const struct sxt_event_slice *slice)
{
    const struct sxt_ordered_output *ordered = worker->state->ordered;
    sxt_error_keep_first(&worker->err,
                         ordered->format(ordered->context, worker->number, slice, &worker->output));
}

// Gives whether there may be more.
static bool run_slice(struct output_worker *worker)
{
    struct output_state *state = worker->state;
    struct sxt_event_slice slice;
    pthread_mutex_lock(&state->reading);
    bool borrowed = take_slice(worker, &slice);
    if (borrowed)
        format_slice(worker, &slice);
    pthread_mutex_unlock(&state->reading);
    if (!borrowed && slice.count)
        format_slice(worker, &slice);

    // A lone worker's slices are short, so it gathers the text of several.
    if (!state->lone || !slice.count || worker->output.text.failed)
        sxt_ordered_output_flush(&worker->output);
    pass_turn(worker);
    return slice.count && !state->failed;
}

static struct sxt_error *run_slices(void *context, unsigned number, size_t task)
{
    (void)task;
    struct output_state *state = context;
    SXT_AUTO(output_worker) struct output_worker worker = {.state = state, .number = number};
    worker.output.enough = state->lone ? LONE_TEXT : SLICE_TEXT;
    worker.events = (const struct sxt_event **)calloc(SLICE_EVENTS, sizeof(const struct sxt_event *));
    // The copy that crosses SLICE_BYTES is the last.
    worker.copies = calloc(SLICE_BYTES + 2 * LARGEST_COPY, 1);
    worker.packets = calloc(state->set->stream_count + 1, sizeof(*worker.packets));
    if (!worker.events || !worker.copies || !worker.packets)
        return sxt_no_memory();
    while (run_slice(&worker))
        continue;
    return worker.err;
}

struct sxt_error *sxt_ordered_output_run(const struct sxt_set *set, const struct sxt_ordered_output *ordered,
                                         uint64_t *ret)
{
    SXT_AUTO(sxt_cursor) struct sxt_cursor *cursor = NULL;
    SXT_TRY(sxt_cursor_create(set, &ordered->selection, &cursor));
    unsigned workers = SXT_MIN(SXT_MAX(set->jobs, 1U), (unsigned)SXT_ORDERED_OUTPUT_MOST_WORKERS);
    struct output_state state = {
        .set = set,
        .ordered = ordered,
        .lone = workers == 1,
        .reading = PTHREAD_MUTEX_INITIALIZER,
        .cursor = cursor,
        .next.previous_time = SXT_NO_TIME,
        .writing = PTHREAD_MUTEX_INITIALIZER,
        .turn_changed = PTHREAD_COND_INITIALIZER,
    };
    struct sxt_error *err = sxt_parallel_for(workers, workers, run_slices, &state);
    *ret = state.next.first;
    sxt_error_keep_first(&err, state.read_error);
    return err;
}
