#include "base/totals.h"

// A key costs its bytes and its share of the interner's tables.
enum { MEMORY_BYTES = 24 << 20, KEY_COST = 48 };

// What is set aside is this, the sum, and the key.
struct sum_head {
    uint32_t hash, key_start;
};

static struct sxt_str key_in(struct sxt_str record)
{
    return sxt_record_tail(record, ((const struct sum_head *)sxt_record_head(record))->key_start);
}

static int by_key(struct sxt_str a, struct sxt_str b)
{
    int order = SXT_COMPARE(((const struct sum_head *)sxt_record_head(a))->hash,
                            ((const struct sum_head *)sxt_record_head(b))->hash);
    return order ? order : sxt_str_compare(key_in(a), key_in(b));
}

static void empty_table(struct sxt_totals *totals)
{
    sxt_interner_deinit(&totals->keys);
    sxt_text_deinit(&totals->sums);
}

static struct sxt_error *set_aside(struct sxt_totals *totals)
{
    size_t size = totals->kind->value_size;
    SXT_AUTO(sxt_text) struct sxt_text front = {0};
    totals->set_aside.compare = by_key;
    totals->set_aside.memory_bytes = totals->memory_bytes;
    for (size_t i = 0; i < totals->keys.strings.count; i++) {
        struct sxt_str key = totals->keys.strings.items[i];
        struct sum_head head = {(uint32_t)sxt_hash_bytes(key.data, key.length, 0),
                                (uint32_t)(sizeof(head) + size)};
        front.length = 0;
        sxt_text_append(&front, &head, sizeof(head));
        sxt_text_append(&front, totals->sums.data + i * size, size);
        SXT_TRY(sxt_text_error(&front));
        SXT_TRY(sxt_sorter_add(&totals->set_aside, front.data, front.length, key));
    }
    empty_table(totals);
    return NULL;
}

struct sxt_error *sxt_totals_add(struct sxt_totals *totals, struct sxt_str key, const void *value)
{
    size_t size = totals->kind->value_size, known = totals->keys.strings.count;
    uint32_t number;
    SXT_TRY(sxt_intern(&totals->keys, key, &number));
    if (SXT_LIKELY(number < known)) {
        totals->kind->add(totals->sums.data + number * size, value);
        return NULL;
    }
    sxt_text_append(&totals->sums, value, size);
    SXT_TRY(sxt_text_error(&totals->sums));
    size_t bytes = totals->keys.arena.size + totals->sums.length + known * KEY_COST;
    return bytes > (totals->memory_bytes ? totals->memory_bytes : MEMORY_BYTES) ? set_aside(totals) : NULL;
}

static struct sxt_error *join_parts(struct sxt_totals *totals)
{
    SXT_AUTO(sxt_text) struct sxt_text open = {0};
    struct sxt_str part;
    SXT_TRY(sxt_sorter_next(&totals->set_aside, &part));
    while (part.data) {
        open.length = 0;
        sxt_text_append(&open, part.data, part.length);
        SXT_TRY(sxt_text_error(&open));
        struct sxt_str sum = {open.data, open.length};
        SXT_TRY(sxt_sorter_next(&totals->set_aside, &part));
        while (part.data && !by_key(sum, part)) {
            totals->kind->add(open.data + sizeof(struct sum_head), part.data + sizeof(struct sum_head));
            SXT_TRY(sxt_sorter_next(&totals->set_aside, &part));
        }
        SXT_TRY(sxt_sorter_add(&totals->ranked, sum.data + sizeof(struct sum_head), totals->kind->value_size,
                               key_in(sum)));
    }
    sxt_sorter_deinit(&totals->set_aside);
    return NULL;
}

struct sxt_error *sxt_totals_rank(struct sxt_totals *totals)
{
    size_t size = totals->kind->value_size;
    totals->ranked.compare = totals->kind->rank;
    totals->ranked.memory_bytes = totals->memory_bytes;
    if (totals->set_aside.count) {
        SXT_TRY(set_aside(totals));
        return join_parts(totals);
    }
    for (size_t i = 0; i < totals->keys.strings.count; i++)
        SXT_TRY(sxt_sorter_add(&totals->ranked, totals->sums.data + i * size, size,
                               totals->keys.strings.items[i]));
    empty_table(totals);
    return NULL;
}

void sxt_totals_deinit(struct sxt_totals *totals)
{
    empty_table(totals);
    sxt_sorter_deinit(&totals->set_aside);
    sxt_sorter_deinit(&totals->ranked);
}
