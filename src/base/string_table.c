#include "base/string_table.h"

#include "base/bytes.h"

enum { LENGTH_BYTES = 4, SMALL_TABLE = 1 << 15, RECENT = 1 << 16 };

void sxt_string_table_deinit(struct sxt_string_table *table)
{
    sxt_paged_deinit(&table->starts);
    sxt_paged_deinit(&table->bytes);
    sxt_paged_deinit(&table->index.slots);
    free(SXT_TAKE(table->recent));
}

// Only an entry that is longer than a chunk lies in several.
static char *entry_at(const struct sxt_string_table *table, size_t start, size_t size)
{
    for (size_t more = SXT_PAGED_CHUNK; SXT_UNLIKELY(more < size); more += SXT_PAGED_CHUNK)
        (void)SXT_PAGED_AT(&table->bytes, char, start + more);
    return SXT_PAGED_AT(&table->bytes, char, start);
}

struct sxt_str sxt_string_table_get(const struct sxt_string_table *table, uint64_t number)
{
    if (number >= table->starts.count)
        return sxt_str("");
    size_t start = *SXT_PAGED_AT(&table->starts, uint64_t, number);
    const char *entry = SXT_PAGED_AT(&table->bytes, char, start);
    size_t length = sxt_load_le32(entry);
    if (SXT_UNLIKELY(LENGTH_BYTES + length >= SXT_PAGED_CHUNK))
        entry_at(table, start, LENGTH_BYTES + length + 1);
    return (struct sxt_str){entry + LENGTH_BYTES, length};
}

static struct sxt_error *append(struct sxt_string_table *table, struct sxt_str string, uint32_t *ret)
{
    if (table->starts.count >= INT32_MAX - 2 || string.length > INT32_MAX)
        return sxt_fail(SXT_E_LIMIT, "there are more than 2,147,483,645 names, or one is longer than that");
    size_t size = LENGTH_BYTES + string.length + 1, end = table->bytes.chunks.count * SXT_PAGED_CHUNK;
    uint64_t start = table->bytes.count + size <= end ? table->bytes.count : end;
    SXT_TRY(sxt_paged_extend(&table->bytes, start + size));
    char *entry = entry_at(table, start, size);
    sxt_store_le32(entry, (uint32_t)string.length);
    if (string.length)
        memcpy(entry + LENGTH_BYTES, string.data, string.length);
    SXT_TRY(sxt_paged_push(&table->starts, &start));
    *ret = (uint32_t)table->starts.count - 1;
    return NULL;
}

static uint32_t find(const struct sxt_string_table *table, struct sxt_str string, uint32_t hash)
{
    struct sxt_index_search search = {.hash = hash};
    uint32_t number;
    do
        number = sxt_index_next(&table->index, &search);
    while (number != SXT_NONE && !sxt_str_equal(sxt_string_table_get(table, number), string));
    return number;
}

struct sxt_error *sxt_string_table_intern(struct sxt_string_table *table, struct sxt_str string,
                                          uint32_t *ret)
{
    return sxt_string_table_intern_by(table, string, sxt_hash_name(string, 0), ret);
}

struct sxt_error *sxt_string_table_intern_by(struct sxt_string_table *table, struct sxt_str string,
                                             uint32_t hash, uint32_t *ret)
{
    if ((*ret = find(table, string, hash)) != SXT_NONE)
        return NULL;
    SXT_TRY(append(table, string, ret));
    return sxt_index_add(&table->index, hash, *ret);
}

struct sxt_error *sxt_string_table_add(struct sxt_string_table *table, struct sxt_str string, uint32_t *ret)
{
    if (table->starts.count < SMALL_TABLE)
        return sxt_string_table_intern(table, string, ret);
    uint32_t hash = sxt_hash_name(string, 0);
    if ((*ret = find(table, string, hash)) != SXT_NONE)
        return NULL;
    if (!table->recent)
        table->recent = SXT_TRY_ALLOC(calloc(RECENT, sizeof(*table->recent)));
    struct sxt_index_slot *slot = &table->recent[hash % RECENT];
    *ret = slot->successor - 1;
    if (slot->successor && slot->hash == hash && sxt_str_equal(sxt_string_table_get(table, *ret), string))
        return NULL;
    SXT_TRY(append(table, string, ret));
    *slot = (struct sxt_index_slot){hash, *ret + 1};
    return NULL;
}

struct sxt_error *sxt_string_table_save(const struct sxt_string_table *table, struct sxt_file_place *place)
{
    SXT_TRY(sxt_paged_save(&table->starts, place));
    return sxt_paged_save(&table->bytes, place);
}

struct sxt_error *sxt_string_table_load(struct sxt_string_table *table, struct sxt_file_place *place)
{
    SXT_TRY(sxt_paged_load(&table->starts, place));
    return sxt_paged_load(&table->bytes, place);
}
