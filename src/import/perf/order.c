#include "import/perf/order.h"

#include "base/file.h"
#include "base/heap.h"
#include "base/sorter.h"

enum { MOST_LOADED_BYTES = 40 << 20 };

struct block_entry {
    uint64_t time;
    uint32_t at, attr;
};

// The block's bytes follow its entries.
struct loaded_block {
    struct sxt_perf_block block;
    const uint8_t *bytes;
    struct block_entry *next, *end;
    struct block_entry entries[];
};

struct block_front {
    uint64_t time, number;
    struct loaded_block *loaded;
};

static bool precedes(const struct block_front *a, const struct block_front *b)
{
    return a->time != b->time ? a->time < b->time : a->number < b->number;
}

struct block_merge {
    const struct sxt_perf_recording *recording;
    const struct sxt_perf_survey *survey;
    sxt_perf_ordered_fn *take;
    void *context;
    SXT_ARRAY(struct block_front) heap;
    size_t loaded_bytes;
    bool on_disk;
    struct sxt_sorter sorter;
};

// In the sorter, the record's bytes follow.
struct sorted_record {
    struct sxt_perf_ordered ordered;
    uint64_t sequence;
};

static void block_merge_cleanup(struct block_merge *merge)
{
    for (size_t i = 0; i < merge->heap.count; i++)
        free(merge->heap.items[i].loaded);
    free(merge->heap.items);
    sxt_sorter_deinit(&merge->sorter);
}

static size_t loaded_size(const struct sxt_perf_block *block)
{
    return sizeof(struct loaded_block) + block->records * sizeof(struct block_entry) + block->size;
}

static int by_time(const void *left, const void *right)
{
    const struct block_entry *a = left, *b = right;
    return a->time != b->time ? SXT_COMPARE(a->time, b->time) : SXT_COMPARE(a->at, b->at);
}

static struct sxt_error *fill(const struct block_merge *merge, struct loaded_block *loaded)
{
    const struct sxt_perf_block *block = &loaded->block;
    const struct sxt_perf_file *file = &merge->recording->files.items[block->file];
    const struct sxt_cache_entry *unpacked = &merge->survey->unpacked;
    uint8_t *bytes = (uint8_t *)(loaded->entries + block->records);
    size_t got;
    SXT_TRY(sxt_read_at(block->packed ? unpacked->fd : file->fd, block->packed ? unpacked->path : file->path,
                        bytes, block->size, block->offset, &got));
    loaded->bytes = bytes;
    loaded->next = loaded->entries;
    loaded->end = loaded->entries + block->records;
    uint32_t at = 0;
    bool sorted = true;
    for (struct block_entry *entry = loaded->entries; entry < loaded->end; entry++) {
        struct sxt_perf_record record = {0};
        if (got - at >= SXT_PERF_HEAD_BYTES)
            record = sxt_perf_record_at(merge->recording, bytes + at);
        if (record.size < SXT_PERF_HEAD_BYTES || record.size > got - at ||
            !sxt_perf_identify(merge->recording, record, &entry->attr, &entry->time))
            return sxt_error_at_offset(sxt_fail(SXT_E_CORRUPT,
                                                "the file changed while it was read, or lists an "
                                                "event after its samples"),
                                       file->path, SXT_NO_OFFSET);
        entry->at = at;
        at += record.size;
        sorted &= entry == loaded->entries || entry[-1].time <= entry->time;
    }
    if (!sorted)
        sxt_sort(loaded->entries, block->records, sizeof(struct block_entry), by_time);
    return NULL;
}

static struct sxt_error *load(struct block_merge *merge, const struct sxt_perf_block *block)
{
    SXT_TRY(SXT_RESERVE(&merge->heap, merge->heap.count + 1));
    SXT_AUTO_FREE struct loaded_block *loaded = SXT_TRY_ALLOC(malloc(loaded_size(block)));
    loaded->block = *block;
    SXT_TRY(fill(merge, loaded));
    struct block_front front = {loaded->next->time, block->number, NULL};
    front.loaded = SXT_TAKE(loaded);
    SXT_HEAP_ADD(merge->heap.items, merge->heap.count, front, precedes(a, b));
    merge->heap.count++;
    merge->loaded_bytes += loaded_size(block);
    return NULL;
}

static struct sxt_error *put_on_disk(struct block_merge *merge, const struct sxt_perf_ordered *next,
                                     uint64_t sequence)
{
    struct sorted_record head = {*next, sequence};
    return sxt_sorter_add(&merge->sorter, &head, sizeof(head),
                          (struct sxt_str){(const char *)next->record.bytes, next->record.size});
}

// Passes on a block's next record, and those after it that are earlier than `until`.
static struct sxt_error *pass_run(struct block_merge *merge, struct loaded_block *loaded, uint64_t until)
{
    const struct sxt_perf_block *block = &loaded->block;
    struct sxt_perf_ordered next = {.file = block->file, .breaks = block->breaks};
    do {
        const struct block_entry *entry = loaded->next++;
        next.record = sxt_perf_record_at(merge->recording, loaded->bytes + entry->at);
        next.time = entry->time;
        next.attr = entry->attr;
        next.offset = block->packed ? block->packed - 1 : block->offset + entry->at;
        SXT_TRY(SXT_UNLIKELY(merge->on_disk) ? put_on_disk(merge, &next, block->number << 20 | entry->at)
                                             : merge->take(merge->context, &next));
    } while (loaded->next < loaded->end && loaded->next->time < until);
    return NULL;
}

// Passes on all that is loaded and comes before `limit`.
static struct sxt_error *drain(struct block_merge *merge, const struct block_front *limit)
{
    for (struct block_front *least = merge->heap.items; merge->heap.count && precedes(least, limit);) {
        struct loaded_block *loaded = least->loaded;
        uint64_t until = limit->time;
        for (size_t child = 1; child < SXT_MIN(merge->heap.count, (size_t)3); child++)
            until = SXT_MIN(until, least[child].time);
        SXT_TRY(pass_run(merge, loaded, until));
        if (SXT_LIKELY(loaded->next < loaded->end)) {
            least->time = loaded->next->time;
        } else {
            merge->loaded_bytes -= loaded_size(&loaded->block);
            free(loaded);
            *least = merge->heap.items[--merge->heap.count];
        }
        SXT_HEAP_SIFT(merge->heap.items, merge->heap.count, 0, precedes(a, b));
    }
    return NULL;
}

static const struct block_front end_of_time = {.time = UINT64_MAX};

static struct sxt_error *merge_blocks(void *context, const void *records, size_t count)
{
    struct block_merge *merge = context;
    const struct sxt_perf_block *blocks = records;
    for (const struct sxt_perf_block *block = blocks; block < blocks + count; block++) {
        struct block_front front = {block->earliest, block->number, NULL};
        SXT_TRY(drain(merge, merge->on_disk ? &end_of_time : &front));
        merge->on_disk |= merge->loaded_bytes > MOST_LOADED_BYTES;
        SXT_TRY(load(merge, block));
        SXT_TRY(sxt_progress_add(merge->recording->conversion->monitor, 1));
    }
    return NULL;
}

static int by_earliest(const void *left, const void *right)
{
    const struct sxt_perf_block *a = left, *b = right;
    return a->earliest != b->earliest ? SXT_COMPARE(a->earliest, b->earliest)
                                      : SXT_COMPARE(a->number, b->number);
}

static int by_time_and_sequence(struct sxt_str left, struct sxt_str right)
{
    const struct sorted_record *a = sxt_record_head(left), *b = sxt_record_head(right);
    return a->ordered.time != b->ordered.time ? SXT_COMPARE(a->ordered.time, b->ordered.time)
                                              : SXT_COMPARE(a->sequence, b->sequence);
}

struct sxt_error *sxt_perf_read_in_order(const struct sxt_perf_recording *recording,
                                         struct sxt_perf_survey *survey, sxt_perf_ordered_fn *take,
                                         void *context)
{
    SXT_AUTO(block_merge)
    struct block_merge merge = {recording, survey, take, context,
                                .sorter = {.compare = by_time_and_sequence}};
    sxt_progress_start(recording->conversion->monitor, "converting perf's records", survey->blocks.count);
    SXT_TRY(sxt_spool_sort(&survey->blocks, by_earliest));
    SXT_TRY(sxt_spool_read(&survey->blocks, merge_blocks, &merge));
    SXT_TRY(drain(&merge, &end_of_time));
    for (struct sxt_str sorted;;) {
        SXT_TRY(sxt_sorter_next(&merge.sorter, &sorted));
        if (!sorted.data)
            return NULL;
        struct sxt_perf_ordered next = ((const struct sorted_record *)sxt_record_head(sorted))->ordered;
        next.record.bytes = (const uint8_t *)sxt_record_tail(sorted, sizeof(struct sorted_record)).data;
        SXT_TRY(take(context, &next));
        SXT_TRY(sxt_progress_add(recording->conversion->monitor, 0));
    }
}
