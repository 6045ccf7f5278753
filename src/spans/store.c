#include "spans/store.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/pack.h"

enum {
    BLOCK_BYTES = 16 << 10,
    MAX_SPAN_BYTES = 7 * SXT_MAX_VARINT + SXT_MAX_PACKED_VALUES,
    MAX_BLOCK_BYTES = BLOCK_BYTES + MAX_SPAN_BYTES,
    WRITE_BYTES = 256 << 10,
    NESTS = 4, // The ending is below it, and the depth above.
    DEPTH_SHIFT = 3,
};

struct span_footer {
    uint64_t blocks, offset, hash;
};

void sxt_span_store_deinit(struct sxt_span_store *store)
{
    free(store->blocks.items);
    sxt_text_deinit(&store->bytes);
    *store = (struct sxt_span_store){0};
}

static struct sxt_error *write_out(struct sxt_span_store *store)
{
    SXT_TRY(sxt_text_error(&store->bytes));
    SXT_TRY(sxt_write_all(store->file.fd, store->file.path, store->bytes.data, store->bytes.length));
    store->bytes.length = 0;
    return NULL;
}

static struct sxt_error *end_block(struct sxt_span_store *store)
{
    struct sxt_span_block block = store->next;
    block.offset = store->file.offset;
    block.hash = sxt_hash_bytes(store->bytes.data + store->bytes.length - block.size, block.size, 0);
    store->file.offset += block.size;
    store->next = (struct sxt_span_block){0};
    store->last_end = 0;
    SXT_TRY(SXT_PUSH(&store->blocks, block));
    return store->bytes.length >= WRITE_BYTES ? write_out(store) : NULL;
}

struct sxt_error *sxt_span_store_add(struct sxt_span_store *store, const struct sxt_indexed_span *span)
{
    struct sxt_span_block *block = &store->next;
    uint8_t *first = (uint8_t *)SXT_TRY_ALLOC(sxt_text_reserve(&store->bytes, MAX_SPAN_BYTES)), *out = first;
    uint64_t duration = (uint64_t)span->end - (uint64_t)span->start;
    out = sxt_put_varint(out, span->kind);
    out = sxt_put_varint(out, span->thread);
    out =
        sxt_put_varint(out, (uint64_t)span->depth << DEPTH_SHIFT | (span->nests ? NESTS : 0) | span->ending);
    out = sxt_put_varint(out, sxt_zigzag((uint64_t)span->end - (uint64_t)store->last_end));
    out = sxt_put_varint(out, duration);
    out = sxt_put_varint(out, duration - (uint64_t)span->self);
    out = sxt_put_varint(out, span->values.length);
    if (span->values.length)
        out = mempcpy(out, span->values.data, span->values.length);
    sxt_text_commit(&store->bytes, (char *)out);
    struct sxt_span time = {span->start, span->end};
    block->time = block->size ? sxt_span_union(block->time, time) : time;
    block->size += (uint64_t)(out - first);
    block->longest = SXT_MAX(block->longest, sxt_ns_sub(span->end, span->start));
    block->threads |= UINT64_C(1) << span->thread % 64;
    store->last_end = span->end;
    return block->size >= BLOCK_BYTES ? end_block(store) : NULL;
}

struct sxt_error *sxt_span_store_finish(struct sxt_span_store *store, struct sxt_str catalog)
{
    SXT_TRY(store->next.size ? end_block(store) : NULL);
    SXT_TRY(write_out(store));
    struct sxt_text *bytes = &store->bytes;
    sxt_text_append(bytes, store->blocks.items, store->blocks.count * sizeof(struct sxt_span_block));
    sxt_text_append(bytes, catalog.data, catalog.length);
    uint64_t hash = sxt_hash_bytes(SXT_TRY_STRING(bytes), bytes->length, store->blocks.count);
    SXT_PUT(bytes, struct span_footer, {store->blocks.count, store->file.offset, hash});
    return write_out(store);
}

static struct sxt_error *fail_damaged(const struct sxt_span_store *store)
{
    return sxt_fail(SXT_E_CORRUPT, "%s does not match its checksum", store->file.path);
}

static struct sxt_error *read_exactly(const struct sxt_span_store *store, void *buffer, size_t size,
                                      uint64_t offset)
{
    size_t got;
    SXT_TRY(sxt_read_at(store->file.fd, store->file.path, buffer, size, offset, &got));
    return got == size ? NULL : fail_damaged(store);
}

static struct sxt_error *verify(const struct sxt_span_store *store, const struct sxt_span_block *block)
{
    uint8_t buffer[MAX_BLOCK_BYTES];
    SXT_TRY(block->size > sizeof(buffer) ? fail_damaged(store)
                                         : read_exactly(store, buffer, block->size, block->offset));
    return sxt_hash_bytes(buffer, block->size, 0) == block->hash ? NULL : fail_damaged(store);
}

struct sxt_error *sxt_span_store_load(struct sxt_span_store *store, bool is_new, struct sxt_str *catalog)
{
    struct stat status;
    struct span_footer footer;
    if (fstat(store->file.fd, &status) != 0)
        return sxt_fail_errno(store->file.path, "read");
    if ((size_t)status.st_size < sizeof(footer))
        return fail_damaged(store);
    uint64_t end = (uint64_t)status.st_size - sizeof(footer);
    SXT_TRY(read_exactly(store, &footer, sizeof(footer), end));
    if (footer.offset > end || footer.blocks > (end - footer.offset) / sizeof(struct sxt_span_block))
        return fail_damaged(store);
    size_t size = end - footer.offset;
    char *bytes = SXT_TRY_ALLOC(sxt_text_reserve(&store->bytes, size));
    SXT_TRY(read_exactly(store, bytes, size, footer.offset));
    if (sxt_hash_bytes(bytes, size, footer.blocks) != footer.hash)
        return fail_damaged(store);
    *catalog = (struct sxt_str){bytes, size};
    for (uint64_t i = 0; i < footer.blocks; i++) {
        struct sxt_span_block block = SXT_GET(catalog, struct sxt_span_block);
        SXT_TRY(is_new ? NULL : verify(store, &block));
        SXT_TRY(SXT_PUSH(&store->blocks, block));
    }
    return NULL;
}

// `span` has the one before it.
SXT_ALWAYS_INLINE void decode(struct sxt_scan *scan, struct sxt_indexed_span *span)
{
    span->kind = (uint32_t)sxt_scan_varint(scan);
    span->thread = (uint32_t)sxt_scan_varint(scan);
    uint64_t flags = sxt_scan_varint(scan);
    span->depth = (uint32_t)(flags >> DEPTH_SHIFT);
    span->nests = flags & NESTS;
    span->ending = (enum sxt_span_ending)(flags % NESTS);
    span->end = (sxt_ns)((uint64_t)span->end + sxt_unzigzag(sxt_scan_varint(scan)));
    uint64_t duration = sxt_scan_varint(scan);
    span->start = (sxt_ns)((uint64_t)span->end - duration);
    span->self = (sxt_ns)(duration - sxt_scan_varint(scan));
    struct sxt_scan values = sxt_scan_part(scan, sxt_scan_varint(scan));
    span->values = (struct sxt_str){(const char *)values.at, sxt_scan_left(&values)};
}

struct sxt_error *sxt_span_store_read(const struct sxt_span_store *store, size_t kinds, size_t threads,
                                      struct sxt_span_choice choice, sxt_span_fn *take, void *context)
{
    bool any_thread = choice.thread == SXT_NONE;
    uint64_t wanted = any_thread ? UINT64_MAX : UINT64_C(1) << choice.thread % 64;
    SXT_EACH(block, &store->blocks) {
        if (block->time.end < choice.time.begin || block->time.begin > choice.time.end ||
            !(block->threads & wanted) || block->longest < choice.shortest)
            continue;
        uint8_t buffer[MAX_BLOCK_BYTES];
        SXT_TRY(read_exactly(store, buffer, block->size, block->offset));
        struct sxt_indexed_span span = {0};
        for (struct sxt_scan scan = sxt_scan_of(buffer, block->size); sxt_scan_left(&scan);) {
            decode(&scan, &span);
            if (scan.bad || span.kind >= kinds || span.thread >= threads)
                return fail_damaged(store);
            if (span.end >= choice.time.begin && span.start <= choice.time.end &&
                (any_thread || span.thread == choice.thread) &&
                sxt_ns_sub(span.end, span.start) >= choice.shortest)
                SXT_TRY(take(context, &span));
        }
    }
    return NULL;
}
