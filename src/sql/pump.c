#include "sql/pump.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>

#include "base/escape.h"

enum { BATCH_BYTES = 8 << 20 };

struct sxt_pump {
    struct sxt_sink sink;
    struct sxt_request *request;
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

static struct sxt_error *keep(struct sxt_pump *pump, struct sxt_value cell)
{
    if (cell.kind == SXT_STRING && cell.s.length &&
        !(cell.s.data = sxt_arena_copy(&pump->texts, cell.s.data, cell.s.length)))
        return sxt_no_memory();
    return SXT_PUSH(&pump->cells, cell);
}

static struct sxt_error *keep_keys(struct sxt_pump *pump, const struct sxt_value *cells, size_t first,
                                   size_t count)
{
    SXT_AUTO(sxt_text) struct sxt_text json = {0};
    sxt_text_char(&json, '{');
    for (size_t i = first; i < first + count; i++) {
        sxt_text_add(&json, i > first ? "," : "");
        sxt_json_string(&json, sxt_str(pump->sink.heading.columns[i].name));
        sxt_text_char(&json, ':');
        sxt_json_value(&json, &cells[i]);
    }
    sxt_text_char(&json, '}');
    SXT_TRY(sxt_text_error(&json));
    return keep(pump, sxt_bytes(json.data, json.length));
}

static struct sxt_error *take_row(struct sxt_sink *sink, const struct sxt_value *cells)
{
    struct sxt_pump *pump = (struct sxt_pump *)sink;
    if (!pump->stopping && pump->cells.count * sizeof(*cells) + pump->texts.size >= BATCH_BYTES) {
        sem_post(&pump->filled);
        await(&pump->wanted);
    }
    if (pump->stopping)
        return sxt_fail(SXT_E_CANCELLED, "no more rows are wanted");
    const struct sxt_column *columns = sink->heading.table->columns;
    size_t declared = 0;
    while (columns[declared].name)
        declared++;
    for (size_t i = 0, at = 0; i < declared; i++) {
        bool is_keys = columns[i].type == SXT_COLUMN_KEYS;
        size_t width = is_keys ? sink->heading.count + 1 - declared : 1;
        SXT_TRY(is_keys ? keep_keys(pump, cells, at, width) : keep(pump, cells[at]));
        at += width;
    }
    return NULL;
}

static struct sxt_error *ignore(struct sxt_sink *sink)
{
    (void)sink;
    return NULL;
}

static struct sxt_error *ignore_bytes(struct sxt_sink *sink, const char *bytes, size_t length)
{
    (void)bytes, (void)length;
    return ignore(sink);
}

static void *work(void *context)
{
    struct sxt_pump *pump = context;
    await(&pump->wanted);
    if (!pump->stopping)
        pump->failure =
            sxt_request_answer(pump->request, pump->set, (struct sxt_paths){0}, &pump->sink, pump->monitor);
    pump->ended = true;
    sem_post(&pump->filled);
    return NULL;
}

struct sxt_error *sxt_pump_create(struct sxt_request *request, const struct sxt_set *set,
                                  struct sxt_monitor *monitor, struct sxt_pump **ret)
{
    static const struct sxt_sink_ops ops = {
        .begin = ignore, .row = take_row, .end = ignore, .write = ignore_bytes, .finish = ignore};
    struct sxt_pump *pump = malloc(sizeof(*pump));
    if (!pump) {
        sxt_request_destroy(request);
        return sxt_no_memory();
    }
    *pump = (struct sxt_pump){
        .sink = {.ops = &ops, .format = SXT_FORMAT_JSON}, .request = request, .set = set, .monitor = monitor};
    sem_init(&pump->wanted, 0, 0);
    sem_init(&pump->filled, 0, 0);
    int refusal = pthread_create(&pump->thread, NULL, work, pump);
    pump->started = !refusal;
    if (refusal) {
        sxt_pump_destroy(pump);
        errno = refusal;
        return sxt_fail_errno(NULL, "start a thread");
    }
    *ret = pump;
    return NULL;
}

struct sxt_error *sxt_pump_read(struct sxt_pump *pump, struct sxt_pumped *ret)
{
    pump->cells.count = 0;
    sxt_arena_deinit(&pump->texts);
    pump->texts = (struct sxt_arena){0};
    sem_post(&pump->wanted);
    await(&pump->filled);
    *ret = (struct sxt_pumped){pump->cells.items, pump->cells.count, pump->ended};
    return SXT_TAKE(pump->failure);
}

void sxt_pump_destroy(struct sxt_pump *pump)
{
    if (!pump)
        return;
    pump->stopping = true;
    sem_post(&pump->wanted);
    if (pump->started)
        pthread_join(pump->thread, NULL);
    sem_destroy(&pump->wanted);
    sem_destroy(&pump->filled);
    sxt_request_destroy(pump->request);
    sxt_error_destroy(pump->failure);
    free(pump->cells.items);
    sxt_arena_deinit(&pump->texts);
    free(pump);
}
