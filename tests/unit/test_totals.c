#include "base/totals.h"
#include "support/rng.h"
#include "support/testing.h"

enum { KEYS = 3000, LONGEST_KEY = 40000 };

static void add(void *sum, const void *part)
{
    *(uint64_t *)sum += *(const uint64_t *)part;
}

static int greatest_first(struct sxt_str a, struct sxt_str b)
{
    return SXT_COMPARE(*(const uint64_t *)sxt_record_head(b), *(const uint64_t *)sxt_record_head(a));
}

// Its number, and then zeros. A few are longer than a run's buffer.
static struct sxt_str key_of(uint32_t number, char *room)
{
    memcpy(room, &number, sizeof(number));
    return (struct sxt_str){room, number % 500 ? sizeof(number) + number % 23 : LONGEST_KEY};
}

static void check_with(size_t memory_bytes, size_t parts)
{
    static const struct sxt_totals_kind kind = {sizeof(uint64_t), add, greatest_first};
    static char room[LONGEST_KEY];
    uint64_t truth[KEYS] = {0}, keys = 0;
    struct rng rng = {parts};
    SXT_AUTO(sxt_totals) struct sxt_totals totals = {.kind = &kind, .memory_bytes = memory_bytes};
    while (parts--) {
        uint32_t number = (uint32_t)rng_below(&rng, KEYS);
        uint64_t part = 1 + rng_below(&rng, 1000);
        keys += !truth[number];
        truth[number] += part;
        assert_ok(sxt_totals_add(&totals, key_of(number, room), &part));
    }
    assert_ok(sxt_totals_rank(&totals));
    assert_int_equal(totals.ranked.count, keys);
    struct sxt_str record;
    for (uint64_t previous = UINT64_MAX; keys--;) {
        assert_ok(sxt_sorter_next(&totals.ranked, &record));
        uint64_t sum = *(const uint64_t *)sxt_record_head(record);
        struct sxt_str key = sxt_record_tail(record, sizeof(sum));
        uint32_t number;
        memcpy(&number, key.data, sizeof(number));
        assert_true(sxt_str_equal(key, key_of(number, room)));
        assert_int_equal(sum, truth[number]);
        assert_true(sum <= previous);
        previous = sum;
        truth[number] = 0;
    }
    assert_ok(sxt_sorter_next(&totals.ranked, &record));
    assert_null(record.data);
}

static void sums_equal_a_plain_array_whatever_the_memory(void **state)
{
    (void)state;
    const size_t budgets[] = {0, 1, 5000, 100000}, parts[] = {0, 1, 2, 700, 8000};
    for (size_t i = 0; i < SXT_COUNT(budgets); i++) {
        for (size_t j = 0; j < SXT_COUNT(parts); j++)
            check_with(budgets[i], parts[j]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(sums_equal_a_plain_array_whatever_the_memory)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
