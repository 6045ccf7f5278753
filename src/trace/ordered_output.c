#include "trace/ordered_output.h"

#include <pthread.h>

#include "base/bytes.h"
#include "base/parallel.h"
#include "trace/cursor.h"

enum {
    LEG_EVENTS = 8192,
    LEG_BYTES = 1280 << 10,   // Of copies.
    LARGEST_COPY = 128 << 10, // An event and its packet's head.
    LONE_TEXT = 64 << 10,     // Stays in the processor's cache, and fits a pipe.
    LEG_TEXT = 3 << 20,       // Usually a whole leg, so that a worker seldom waits before its end.
    COPY_CHUNK = 32,
};

struct race {
    const struct sxt_set *set;
    const struct sxt_ordered_output *ordered;
    bool lone;

    pthread_mutex_t reading; // Guards the members down to the next lock.
    struct sxt_cursor *cursor;
    struct sxt_batch unused; // The rest of the cursor's last batch.
    struct sxt_leg next;     // What comes before the next leg.
    uint64_t legs_taken;
    bool ended;
    struct sxt_error *read_error;

    pthread_mutex_t writing;
    pthread_cond_t turn_changed;
    uint64_t turn; // The leg that may write.
    atomic_bool failed;
};

// A worker's latest copy of a packet of one stream.
struct packet_copy {
    uint64_t leg_plus_one;
    const struct sxt_packet *packet;
};

struct runner {
    struct sxt_ordered_buffer output; // First, so that sxt_ordered_output_flush finds the rest.
    struct race *race;
    unsigned worker;
    uint64_t leg_number;
    struct sxt_error *err;

    const struct sxt_event **events;
    uint8_t *copies;
    size_t copied;
    struct packet_copy *packets; // By stream.
};

static void runner_cleanup(struct runner *runner)
{
    sxt_text_deinit(&runner->output.text);
    free((void *)runner->events);
    free(runner->copies);
    free(runner->packets);
}

// Whether there are unused events, after reading more if need be.
static bool refill(struct race *race)
{
    if (race->next.first >= race->ordered->limit)
        race->ended = true;
    if (!race->ended && !race->unused.count) {
        race->read_error = sxt_cursor_read(race->cursor, &race->unused);
        race->ended = race->read_error || !race->unused.count;
    }
    return !race->ended;
}

static void *claim(struct runner *runner, size_t size)
{
    void *room = runner->copies + runner->copied;
    runner->copied += sxt_align_up(size, 8);
    return room;
}

static const struct sxt_packet *copy_packet(struct runner *runner, const struct sxt_packet *packet)
{
    struct packet_copy *known = &runner->packets[packet->stream_index];
    if (SXT_LIKELY(known->leg_plus_one == runner->leg_number + 1 && known->packet->offset == packet->offset &&
                   known->packet->file == packet->file))
        return known->packet;
    size_t size = sxt_packet_head_size(packet);
    struct sxt_packet *copy = claim(runner, sizeof(*copy) + size);
    *copy = *packet;
    copy->head = size ? memcpy(copy + 1, packet->head, size) : copy + 1;
    *known = (struct packet_copy){runner->leg_number + 1, copy};
    return copy;
}

static const struct sxt_event *copy_event(struct runner *runner, const struct sxt_event *event)
{
    const struct sxt_packet *packet = copy_packet(runner, event->packet);
    size_t size = sxt_event_size(event);
    struct sxt_event *copy = claim(runner, sizeof(*copy) + size);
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

// Moves unused events into the leg. Gives whether the last of them is still the cursor's own.
static bool take_from_batch(struct runner *runner, struct sxt_leg *leg)
{
    struct race *race = runner->race;
    const struct sxt_ordered_output *ordered = race->ordered;
    size_t most = (size_t)SXT_MIN(ordered->limit - leg->first, (uint64_t)LEG_EVENTS);
    size_t count = leg->count, used = 0;
    const struct sxt_batch batch = race->unused;
    bool borrowed = false;
    while (used < batch.count && count < most && runner->copied < LEG_BYTES && !borrowed) {
        const struct sxt_event *event = batch.events[used++];
        if (ordered->keep && !ordered->keep(ordered->context, event))
            continue;
        if (!race->lone) {
            borrowed = ((uint64_t)event->end + event->packet->head_bits) / 8 > LARGEST_COPY;
            event = borrowed ? event : copy_event(runner, event);
        }
        runner->events[count++] = event;
    }
    race->unused = (struct sxt_batch){batch.events + used, batch.count - used};
    leg->count = count;
    race->next.first = leg->first + count;
    return borrowed || (race->lone && count);
}

// Gives whether the leg borrows from the cursor, which must then stay locked. No events means the end.
static bool take_leg(struct runner *runner, struct sxt_leg *leg)
{
    struct race *race = runner->race;
    *leg = race->next;
    leg->events = runner->events;
    runner->leg_number = race->legs_taken++;
    runner->copied = 0;
    bool borrowed = false;
    while (!borrowed && leg->count < LEG_EVENTS && runner->copied < LEG_BYTES && !race->failed &&
           refill(race))
        borrowed = take_from_batch(runner, leg);
    if (leg->count) {
        race->next.previous_time = leg->events[leg->count - 1]->time;
        race->next.previous_cycles = leg->events[leg->count - 1]->cycles;
    }
    return borrowed;
}

static void wait_for_turn(const struct runner *runner)
{
    struct race *race = runner->race;
    pthread_mutex_lock(&race->writing);
    while (race->turn != runner->leg_number && !race->failed)
        pthread_cond_wait(&race->turn_changed, &race->writing);
    pthread_mutex_unlock(&race->writing);
}

static void pass_turn(const struct runner *runner)
{
    struct race *race = runner->race;
    pthread_mutex_lock(&race->writing);
    if (runner->err)
        race->failed = true;
    else
        race->turn++;
    pthread_cond_broadcast(&race->turn_changed);
    pthread_mutex_unlock(&race->writing);
}

void sxt_ordered_output_flush(struct sxt_ordered_buffer *output)
{
    struct runner *runner = (struct runner *)output;
    const struct race *race = runner->race;
    if (!race->lone)
        wait_for_turn(runner);
    if (!runner->err && !race->failed) {
        runner->err = sxt_text_error(&output->text);
        if (!runner->err && output->text.length)
            runner->err =
                race->ordered->write(race->ordered->context, output->text.data, output->text.length);
    }
    output->text.length = 0;
    output->text.failed = runner->err || race->failed;
}

static void format_leg(struct runner *runner, const struct sxt_leg *leg)
{
    const struct sxt_ordered_output *ordered = runner->race->ordered;
    struct sxt_error *err = ordered->format(ordered->context, runner->worker, leg, &runner->output);
    if (runner->err)
        sxt_error_destroy(err);
    else
        runner->err = err;
}

// Gives whether there may be more.
static bool run_leg(struct runner *runner)
{
    struct race *race = runner->race;
    struct sxt_leg leg;
    pthread_mutex_lock(&race->reading);
    bool borrowed = take_leg(runner, &leg);
    if (borrowed)
        format_leg(runner, &leg);
    pthread_mutex_unlock(&race->reading);
    if (!borrowed && leg.count)
        format_leg(runner, &leg);

    // A lone worker's legs are short, so it gathers the text of several.
    if (!race->lone || !leg.count || runner->output.text.failed)
        sxt_ordered_output_flush(&runner->output);
    pass_turn(runner);
    return leg.count && !race->failed;
}

static struct sxt_error *run_legs(void *context, unsigned worker, size_t task)
{
    (void)task;
    struct race *race = context;
    SXT_AUTO(runner) struct runner runner = {.race = race, .worker = worker};
    runner.output.enough = race->lone ? LONE_TEXT : LEG_TEXT;
    runner.events = (const struct sxt_event **)calloc(LEG_EVENTS, sizeof(const struct sxt_event *));
    // The copy that crosses LEG_BYTES is the last.
    runner.copies = calloc(LEG_BYTES + 2 * LARGEST_COPY, 1);
    runner.packets = calloc(race->set->stream_count + 1, sizeof(*runner.packets));
    if (!runner.events || !runner.copies || !runner.packets)
        return sxt_no_memory();
    while (run_leg(&runner))
        continue;
    return runner.err;
}

struct sxt_error *sxt_ordered_output_run(const struct sxt_set *set, const struct sxt_ordered_output *ordered,
                                         uint64_t *ret)
{
    SXT_AUTO(sxt_cursor) struct sxt_cursor *cursor = NULL;
    SXT_TRY(sxt_cursor_create(set, &ordered->selection, &cursor));
    unsigned workers = SXT_MIN(SXT_MAX(set->jobs, 1U), (unsigned)SXT_ORDERED_OUTPUT_MOST_WORKERS);
    struct race race = {
        .set = set,
        .ordered = ordered,
        .lone = workers == 1,
        .reading = PTHREAD_MUTEX_INITIALIZER,
        .cursor = cursor,
        .next.previous_time = SXT_NO_TIME,
        .writing = PTHREAD_MUTEX_INITIALIZER,
        .turn_changed = PTHREAD_COND_INITIALIZER,
    };
    struct sxt_error *err = sxt_parallel_for(workers, workers, run_legs, &race);
    *ret = race.next.first;
    if (!err)
        return race.read_error;
    sxt_error_destroy(race.read_error);
    return err;
}
