#include "base/spool.h"

#include <string.h>

#include "base/array.h"
#include "base/file.h"
#include "base/heap.h"

enum { READ_BYTES = 1 << 16, MOST_RUNS = 64 };

static size_t most_held(const struct sxt_spool *spool)
{
    return SXT_MAX(spool->memory_bytes / spool->record_size, (size_t)2);
}

static struct sxt_error *append_to_file(struct sxt_spool *spool, const void *records, size_t count)
{
    if (!spool->file.path)
        SXT_TRY(sxt_cache_create("spool", (struct sxt_cache_key){0}, 0, &spool->file));
    return sxt_write_all(spool->file.fd, spool->file.path, records, count * spool->record_size);
}

static struct sxt_error *make_room(struct sxt_spool *spool)
{
    if (spool->held_count < most_held(spool))
        return sxt_array_grow(&spool->held, &spool->held_capacity, spool->held_count + 1, spool->record_size);
    SXT_TRY(append_to_file(spool, spool->held, spool->held_count));
    spool->held_count = 0;
    return NULL;
}

struct sxt_error *sxt_spool_add(struct sxt_spool *spool, const void *record)
{
    if (SXT_UNLIKELY(spool->held_count == spool->held_capacity))
        SXT_TRY(make_room(spool));
    memcpy(spool->held + spool->held_count++ * spool->record_size, record, spool->record_size);
    spool->count++;
    return NULL;
}

static struct sxt_error *get_records(const struct sxt_spool *spool, uint64_t first, size_t count,
                                     void *records)
{
    uint64_t filed = spool->count - spool->held_count;
    size_t size = spool->record_size,
           from_file = first < filed ? (size_t)SXT_MIN(filed - first, (uint64_t)count) : 0, got = 0;
    if (from_file)
        SXT_TRY(sxt_read_at(spool->file.fd, spool->file.path, records, from_file * size, first * size, &got));
    if (got < from_file * size)
        return sxt_error_at_offset(sxt_fail(SXT_E_IO, "a temporary file was cut short"), spool->file.path,
                                   first * size + got);
    if (count > from_file)
        memcpy((char *)records + got, spool->held + (first + from_file - filed) * size,
               (count - from_file) * size);
    return NULL;
}

static size_t records_per_read(const struct sxt_spool *spool)
{
    return READ_BYTES / spool->record_size + 1;
}

struct sxt_error *sxt_spool_read(const struct sxt_spool *spool, sxt_spool_fn *visit, void *context)
{
    uint64_t filed = spool->count - spool->held_count;
    SXT_AUTO_FREE char *buffer = filed ? calloc(records_per_read(spool), spool->record_size) : NULL;
    for (uint64_t first = 0; first < filed; first += records_per_read(spool)) {
        size_t count = (size_t)SXT_MIN(filed - first, (uint64_t)records_per_read(spool));
        SXT_TRY(buffer ? get_records(spool, first, count, buffer) : sxt_no_memory());
        SXT_TRY(visit(context, buffer, count));
    }
    return spool->held_count ? visit(context, spool->held, spool->held_count) : NULL;
}

// A sorted stretch of a spool, as it is being merged.
struct spool_run {
    uint64_t next, end;
    char *buffer;
    const char *at, *buffer_end;
};

static struct sxt_error *refill(const struct sxt_spool *spool, struct spool_run *run)
{
    size_t count = (size_t)SXT_MIN(run->end - run->next, (uint64_t)records_per_read(spool));
    run->at = run->buffer;
    run->buffer_end = run->buffer + count * spool->record_size;
    run->next += count;
    return get_records(spool, run->next - count, count, run->buffer);
}

// Restores a heap whose least record is first.
static void sift_down(struct spool_run *heap, size_t count, size_t at,
                      int (*compare)(const void *, const void *))
{
    SXT_HEAP_SIFT(heap, count, at, compare(a->at, b->at) < 0);
}

// Merges up to MOST_RUNS runs of `length` records, from record `first` on.
static struct sxt_error *merge(const struct sxt_spool *from, uint64_t first, uint64_t length,
                               int (*compare)(const void *, const void *), struct sxt_spool *to)
{
    size_t buffer_bytes = records_per_read(from) * from->record_size, count = 0;
    SXT_AUTO_FREE char *buffers = SXT_TRY_ALLOC(calloc(MOST_RUNS, buffer_bytes));
    struct spool_run heap[MOST_RUNS];
    for (; count < MOST_RUNS && first < from->count; count++, first += length) {
        heap[count] = (struct spool_run){first, SXT_MIN(first + length, from->count),
                                         .buffer = buffers + count * buffer_bytes};
        SXT_TRY(refill(from, &heap[count]));
    }
    for (size_t i = count; i-- > 0;)
        sift_down(heap, count, i, compare);
    while (count) {
        SXT_TRY(sxt_spool_add(to, heap->at));
        heap->at += from->record_size;
        if (heap->at == heap->buffer_end && heap->next < heap->end)
            SXT_TRY(refill(from, heap));
        else if (heap->at == heap->buffer_end)
            heap[0] = heap[--count];
        sift_down(heap, count, 0, compare);
    }
    return NULL;
}

static void replace(struct sxt_spool *spool, struct sxt_spool *with)
{
    sxt_spool_deinit(spool);
    struct sxt_spool emptied = *spool;
    *spool = *with;
    *with = emptied;
}

struct sxt_error *sxt_spool_sort(struct sxt_spool *spool, int (*compare)(const void *, const void *))
{
    if (spool->count == spool->held_count) {
        sxt_sort(spool->held, spool->held_count, spool->record_size, compare);
        return NULL;
    }
    // With every record in the file, the memory is free to sort them a run at a time.
    SXT_TRY(append_to_file(spool, spool->held, spool->held_count));
    spool->held_count = 0;
    SXT_AUTO(sxt_spool)
    struct sxt_spool sorted = sxt_spool_like(spool);
    uint64_t length = spool->held_capacity;
    while (sorted.count < spool->count) {
        size_t count = (size_t)SXT_MIN(spool->count - sorted.count, length);
        SXT_TRY(get_records(spool, sorted.count, count, spool->held));
        sxt_sort(spool->held, count, spool->record_size, compare);
        SXT_TRY(append_to_file(&sorted, spool->held, count));
        sorted.count += count;
    }
    for (replace(spool, &sorted); length < spool->count; length *= MOST_RUNS) {
        while (sorted.count < spool->count)
            SXT_TRY(merge(spool, sorted.count, length, compare, &sorted));
        replace(spool, &sorted);
    }
    return NULL;
}

void sxt_spool_deinit(struct sxt_spool *spool)
{
    free(spool->held);
    sxt_cache_entry_deinit(&spool->file);
    *spool = sxt_spool_like(spool);
}
