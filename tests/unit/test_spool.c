#include "base/spool.h"
#include "support/rng.h"
#include "support/testing.h"

enum { VALUES = 300 };

static int by_value(const void *a, const void *b)
{
    return SXT_COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

struct tally {
    uint32_t left[VALUES], last;
};

static struct sxt_error *check_off(void *context, const void *records, size_t count)
{
    struct tally *tally = context;
    for (const uint32_t *value = records; count--; value++) {
        assert_true(*value >= tally->last && tally->left[*value]-- > 0);
        tally->last = *value;
    }
    return NULL;
}

static void sorting_keeps_every_record_however_little_fits_in_memory(void **state)
{
    (void)state;
    setenv("SEXTANT_CACHE", P_tmpdir, 1);
    static const size_t cases[][2] = {{0, 64}, {1000, 1 << 20}, {17, 64}, {5000, 64}, {100000, 1 << 17}};
    for (size_t i = 0; i < SXT_COUNT(cases); i++) {
        SXT_AUTO(sxt_spool)
        struct sxt_spool spool = {.record_size = sizeof(uint32_t), .memory_bytes = cases[i][1]};
        struct tally tally = {0};
        struct rng rng = {i};
        while (spool.count < cases[i][0]) {
            uint32_t value = (uint32_t)rng_below(&rng, VALUES);
            tally.left[value]++;
            assert_ok(sxt_spool_add(&spool, &value));
        }
        assert_ok(sxt_spool_sort(&spool, by_value));
        assert_ok(sxt_spool_read(&spool, check_off, &tally));
        assert_memory_equal(tally.left, (uint32_t[VALUES]){0}, sizeof(tally.left));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sorting_keeps_every_record_however_little_fits_in_memory)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
