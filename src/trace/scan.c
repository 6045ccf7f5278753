#include "trace/scan.h"

#include "base/parallel.h"
#include "trace/stream_cursor.h"

// A batch stays in the first-level cache between being decoded and being visited.
enum { BATCH_EVENTS = 256 };

struct piece {
    const struct sxt_stream *stream;
    size_t first_chunk, end_chunk;
};

struct scan_worker {
    struct sxt_stream_cursor input;
    struct sxt_event events[BATCH_EVENTS];
};

struct scan {
    SXT_ARRAY(struct piece) pieces;
    struct scan_worker *workers;
    size_t worker_count;
    sxt_scan_fn *visit;
    void *context;
};

static void scan_cleanup(struct scan *scan)
{
    for (size_t i = 0; i < scan->worker_count; i++)
        sxt_stream_cursor_deinit(&scan->workers[i].input);
    free(scan->workers);
    free(scan->pieces.items);
}

static struct sxt_error *scan_piece(void *context, unsigned number, size_t task)
{
    const struct scan *scan = context;
    const struct piece *piece = &scan->pieces.items[task];
    struct scan_worker *worker = &scan->workers[number];
    sxt_reader_seek(&worker->input.reader, piece->stream, piece->first_chunk, piece->end_chunk);
    for (;;) {
        size_t count;
        SXT_TRY(sxt_stream_cursor_read(&worker->input, worker->events, BATCH_EVENTS, &count));
        if (!count)
            return NULL;
        SXT_TRY(scan->visit(scan->context, number, worker->events, count));
    }
}

static struct sxt_error *prepare(struct scan *scan, const struct sxt_set *set,
                                 const struct sxt_selection *selection)
{
    uint64_t bytes = 0;
    SXT_EACH_OF(stream, set->streams, set->stream_count) {
        struct sxt_chunk_range range = sxt_select_chunks(stream, selection);
        size_t step = stream->independent ? 1 : range.end - range.first;
        for (size_t first = range.first; first < range.end; first += step)
            SXT_TRY(SXT_PUSH(&scan->pieces, (struct piece){stream, first, first + step}));
        bytes += range.bytes;
    }
    size_t jobs = SXT_MIN((size_t)set->jobs, scan->pieces.count);
    if (!jobs)
        return NULL;
    scan->workers = SXT_TRY_ALLOC(reallocarray(NULL, jobs, sizeof(*scan->workers)));
    for (; scan->worker_count < jobs; scan->worker_count++)
        sxt_stream_cursor_init(&scan->workers[scan->worker_count].input, set, selection, jobs);
    sxt_progress_start(set->monitor, "reading events", bytes);
    return NULL;
}

static struct sxt_error *run(struct scan *scan)
{
    return sxt_parallel_for((unsigned)scan->worker_count, scan->pieces.count, scan_piece, scan);
}

struct sxt_error *sxt_scan(const struct sxt_set *set, const struct sxt_selection *selection,
                           sxt_scan_fn *visit, void *context)
{
    SXT_AUTO(scan) struct scan scan = {.visit = visit, .context = context};
    SXT_TRY(prepare(&scan, set, selection));
    return run(&scan);
}

struct sxt_error *sxt_scan_tally(const struct sxt_set *set, uint64_t **ret)
{
    SXT_AUTO(scan) struct scan scan = {0};
    SXT_TRY(prepare(&scan, set, &SXT_EVERYTHING));
    size_t stride = set->class_count + SXT_CACHE_LINE / sizeof(uint64_t);
    SXT_AUTO_FREE uint64_t *tallies =
        SXT_TRY_ALLOC(calloc(SXT_MAX(scan.worker_count, (size_t)1), stride * sizeof(*tallies)));
    for (size_t worker = 0; worker < scan.worker_count; worker++)
        scan.workers[worker].input.reader.tally = tallies + worker * stride;
    SXT_TRY(run(&scan));
    for (size_t worker = 1; worker < scan.worker_count; worker++) {
        for (size_t i = 0; i < set->class_count; i++)
            tallies[i] += tallies[worker * stride + i];
    }
    *ret = SXT_TAKE(tallies);
    return NULL;
}
