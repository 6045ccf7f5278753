#include "base/sorter.h"

#include "base/file.h"
#include "base/heap.h"

enum { MEMORY_BYTES = 12 << 20, WRITE_BYTES = 1 << 18, READ_BYTES = 1 << 14, WORD = sizeof(uint64_t) };

struct sxt_sorted_run {
    uint64_t next, end; // What is still in the file.
    char *buffer;
    size_t at, filled, capacity;
};

static size_t size_with_length(size_t length)
{
    return WORD + (length + WORD - 1) / WORD * WORD;
}

static struct sxt_str record_at(const char *entry)
{
    return (struct sxt_str){entry + WORD, *(const uint64_t *)(const void *)entry};
}

static int compare_held(const void *a, const void *b, void *context)
{
    const struct sxt_sorter *sorter = context;
    return sorter->compare(record_at(sorter->held.data + *(const size_t *)a),
                           record_at(sorter->held.data + *(const size_t *)b));
}

static void sort_held(struct sxt_sorter *sorter)
{
    if (sorter->starts.count > 1)
        qsort_r(sorter->starts.items, sorter->starts.count, sizeof(size_t), compare_held, sorter);
}

static struct sxt_error *write_run(struct sxt_sorter *sorter)
{
    if (!sorter->file.path)
        SXT_TRY(sxt_cache_create("sort", (struct sxt_cache_key){0}, 0, &sorter->file));
    sort_held(sorter);
    SXT_AUTO(sxt_text) struct sxt_text out = {0};
    for (size_t i = 0; i < sorter->starts.count; i++) {
        const char *entry = sorter->held.data + sorter->starts.items[i];
        sxt_text_append(&out, entry, size_with_length(record_at(entry).length));
        if (out.length < WRITE_BYTES && i + 1 < sorter->starts.count)
            continue;
        SXT_TRY(sxt_text_error(&out));
        SXT_TRY(sxt_write_all(sorter->file.fd, sorter->file.path, out.data, out.length));
        out.length = 0;
    }
    struct sxt_sorted_run run = {.next = sorter->file_bytes, .end = sorter->file_bytes + sorter->held.length};
    sorter->file_bytes = run.end;
    sorter->held.length = sorter->starts.count = 0;
    return SXT_PUSH(&sorter->runs, run);
}

struct sxt_error *sxt_sorter_add(struct sxt_sorter *sorter, const void *head, size_t head_size,
                                 struct sxt_str tail)
{
    if (sorter->held.length >= (sorter->memory_bytes ? sorter->memory_bytes : MEMORY_BYTES))
        SXT_TRY(write_run(sorter));
    uint64_t length = head_size + tail.length;
    SXT_TRY(SXT_PUSH(&sorter->starts, sorter->held.length));
    sxt_text_append(&sorter->held, &length, WORD);
    sxt_text_append(&sorter->held, head, head_size);
    sxt_text_append(&sorter->held, tail.data, tail.length);
    sxt_text_append(&sorter->held, &(uint64_t){0}, size_with_length(length) - WORD - length);
    sorter->count++;
    return sxt_text_error(&sorter->held);
}

// Brings `size` bytes from the run's place on into its buffer.
static struct sxt_error *need(const struct sxt_sorter *sorter, struct sxt_sorted_run *run, size_t size)
{
    if (run->filled - run->at >= size)
        return NULL;
    SXT_TRY(sxt_array_reserve(&run->buffer, &run->capacity, SXT_MAX(size, (size_t)READ_BYTES), 1));
    run->filled -= run->at;
    memmove(run->buffer, run->buffer + run->at, run->filled);
    run->at = 0;
    size_t got, wanted = (size_t)SXT_MIN((uint64_t)(run->capacity - run->filled), run->end - run->next);
    SXT_TRY(
        sxt_read_at(sorter->file.fd, sorter->file.path, run->buffer + run->filled, wanted, run->next, &got));
    run->next += got;
    run->filled += got;
    return run->filled >= size ? NULL
                               : sxt_error_at_offset(sxt_fail(SXT_E_IO, "a temporary file was cut short"),
                                                     sorter->file.path, run->next);
}

static struct sxt_str front_of(const struct sxt_sorted_run *run)
{
    return record_at(run->buffer + run->at);
}

static struct sxt_error *load_front(const struct sxt_sorter *sorter, struct sxt_sorted_run *run)
{
    SXT_TRY(need(sorter, run, WORD));
    return need(sorter, run, size_with_length(front_of(run).length));
}

// Restores the heap of runs, whose least front is first.
static void sift_down(struct sxt_sorter *sorter, size_t at)
{
    SXT_HEAP_SIFT(sorter->runs.items, sorter->runs.count, at, sorter->compare(front_of(a), front_of(b)) < 0);
}

static void free_held(struct sxt_sorter *sorter)
{
    sxt_text_deinit(&sorter->held);
    free(SXT_TAKE(sorter->starts.items));
    sorter->starts.count = sorter->starts.capacity = 0;
}

static struct sxt_error *start_reading(struct sxt_sorter *sorter)
{
    sorter->reading = true;
    if (!sorter->runs.count) {
        sort_held(sorter);
        return NULL;
    }
    SXT_TRY(write_run(sorter));
    free_held(sorter);
    for (size_t i = sorter->runs.count; i--;) {
        SXT_TRY(load_front(sorter, &sorter->runs.items[i]));
        sift_down(sorter, i);
    }
    return NULL;
}

static struct sxt_error *drop_least(struct sxt_sorter *sorter)
{
    struct sxt_sorted_run *run = sorter->runs.items;
    run->at += size_with_length(front_of(run).length);
    if (run->at < run->filled || run->next < run->end) {
        SXT_TRY(load_front(sorter, run));
    } else {
        free(run->buffer);
        *run = sorter->runs.items[--sorter->runs.count];
    }
    sift_down(sorter, 0);
    return NULL;
}

struct sxt_error *sxt_sorter_next(struct sxt_sorter *sorter, struct sxt_str *ret)
{
    *ret = (struct sxt_str){0};
    if (!sorter->reading)
        SXT_TRY(start_reading(sorter));
    else if (sorter->runs.count)
        SXT_TRY(drop_least(sorter));
    if (sorter->runs.count)
        *ret = front_of(sorter->runs.items);
    else if (sorter->given < sorter->starts.count)
        *ret = record_at(sorter->held.data + sorter->starts.items[sorter->given++]);
    return NULL;
}

void sxt_sorter_deinit(struct sxt_sorter *sorter)
{
    free_held(sorter);
    for (size_t i = 0; i < sorter->runs.count; i++)
        free(sorter->runs.items[i].buffer);
    free(sorter->runs.items);
    sxt_cache_entry_deinit(&sorter->file);
    *sorter = (struct sxt_sorter){.compare = sorter->compare, .memory_bytes = sorter->memory_bytes};
}
