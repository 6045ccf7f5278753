#include "sql/row_thread.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>

#include "base/escape.h"

enum { BATCH_BYTES = 8 << 20 };

struct sxt_row_thread {
    struct sxt_sink sink;
    struct sxt_invocation *invocation;
    const struct sxt_set *set;
    struct sxt_monitor *monitor;

    pthread_t thread;
    sem_t wanted, filled; // Whoever has not posted its own may touch what follows.
    bool started, stopping, ended;
    struct sxt_error *failure;
    SXT_ARRAY(struct sxt_value) cells;
    struct sxt_arena texts;
};

static void await(sem_t *turn)
{
    while (sem_wait(turn) != 0 && errno == EINTR)
        continue;
}

static struct sxt_error *keep(struct sxt_row_thread *producer, struct sxt_value cell)
{
    if (cell.kind == SXT_STRING && cell.s.length)
        cell.s.data = SXT_TRY_ALLOC(sxt_arena_copy(&producer->texts, cell.s.data, cell.s.length));
    return SXT_PUSH(&producer->cells, cell);
}

static struct sxt_error *keep_keys(struct sxt_row_thread *producer, const struct sxt_value *cells,
                                   size_t first, size_t count)
{
    SXT_AUTO(sxt_text) struct sxt_text json = {0};
    sxt_text_char(&json, '{');
    for (size_t i = first; i < first + count; i++) {
        sxt_text_add(&json, i > first ? "," : "");
        sxt_json_string(&json, sxt_str(producer->sink.heading.columns[i].name));
        sxt_text_char(&json, ':');
        sxt_json_value(&json, &cells[i]);
    }
    sxt_text_char(&json, '}');
    SXT_TRY(sxt_text_error(&json));
    return keep(producer, sxt_bytes(json.data, json.length));
}

static struct sxt_error *take_row(struct sxt_sink *sink, const struct sxt_value *cells)
{
    struct sxt_row_thread *producer = (struct sxt_row_thread *)sink;
    if (!producer->stopping && producer->cells.count * sizeof(*cells) + producer->texts.size >= BATCH_BYTES) {
        sem_post(&producer->filled);
        await(&producer->wanted);
    }
    if (producer->stopping)
        return sxt_fail(SXT_E_CANCELLED, "no more rows are wanted");
    const struct sxt_column *columns = sink->heading.table->columns;
    size_t declared = 0;
    while (columns[declared].name)
        declared++;
    for (size_t i = 0, at = 0; i < declared; i++) {
        bool is_keys = columns[i].type == SXT_COLUMN_KEYS;
        size_t width = is_keys ? sink->heading.count + 1 - declared : 1;
        SXT_TRY(is_keys ? keep_keys(producer, cells, at, width) : keep(producer, cells[at]));
        at += width;
    }
    return NULL;
}

static void *work(void *context)
{
    struct sxt_row_thread *producer = context;
    await(&producer->wanted);
    if (!producer->stopping)
        producer->failure = sxt_invocation_answer(producer->invocation, producer->set, (struct sxt_paths){0},
                                                  &producer->sink, producer->monitor);
    producer->ended = true;
    sem_post(&producer->filled);
    return NULL;
}

struct sxt_error *sxt_row_thread_create(struct sxt_invocation *invocation, const struct sxt_set *set,
                                        struct sxt_monitor *monitor, struct sxt_row_thread **ret)
{
    static const struct sxt_sink_ops ops = {.row = take_row};
    struct sxt_row_thread *producer = malloc(sizeof(*producer));
    if (!producer) {
        sxt_invocation_destroy(invocation);
        return sxt_no_memory();
    }
    *producer = (struct sxt_row_thread){.sink = {.ops = &ops, .format = SXT_FORMAT_JSON},
                                        .invocation = invocation,
                                        .set = set,
                                        .monitor = monitor};
    sem_init(&producer->wanted, 0, 0);
    sem_init(&producer->filled, 0, 0);
    int refusal = pthread_create(&producer->thread, NULL, work, producer);
    producer->started = !refusal;
    if (refusal) {
        sxt_row_thread_destroy(producer);
        errno = refusal;
        return sxt_fail_errno(NULL, "start a thread");
    }
    *ret = producer;
    return NULL;
}

struct sxt_error *sxt_row_thread_read(struct sxt_row_thread *producer, struct sxt_row_batch *ret)
{
    producer->cells.count = 0;
    sxt_arena_deinit(&producer->texts);
    sem_post(&producer->wanted);
    await(&producer->filled);
    *ret = (struct sxt_row_batch){producer->cells.items, producer->cells.count, producer->ended};
    return SXT_TAKE(producer->failure);
}

void sxt_row_thread_destroy(struct sxt_row_thread *producer)
{
    if (!producer)
        return;
    producer->stopping = true;
    sem_post(&producer->wanted);
    if (producer->started)
        pthread_join(producer->thread, NULL);
    sem_destroy(&producer->wanted);
    sem_destroy(&producer->filled);
    sxt_invocation_destroy(producer->invocation);
    sxt_error_destroy(producer->failure);
    free(producer->cells.items);
    sxt_arena_deinit(&producer->texts);
    free(producer);
}
