#include "support/testing.h"

#include "base/hash.h"
#include "base/histogram.h"

enum { MOST = 34000 };
static const size_t sizes[] = {1, 2, 10, 255, 256, 257, 600, 16384, 16385, MOST};

static int compare(const void *a, const void *b)
{
    return SXT_COMPARE(*(const sxt_ns *)a, *(const sxt_ns *)b);
}

// Of either sign and any magnitude.
static sxt_ns draw(uint64_t seed)
{
    return (sxt_ns)sxt_hash_u64(seed) >> sxt_hash_u64(~seed) % 64;
}

static void expect_like_sorted(struct sxt_histogram *histogram, sxt_ns *values, size_t count)
{
    qsort(values, count, sizeof(*values), compare);
    sxt_i128 total = 0;
    for (size_t i = 0; i < count; i++)
        total += values[i];
    assert_int_equal(histogram->count, count);
    assert_true(histogram->total == total && histogram->min == values[0] &&
                histogram->max == values[count - 1]);
    for (unsigned per_mille = 1; per_mille <= 1000; per_mille += 9) {
        sxt_i128 truth = values[(count * per_mille + 999) / 1000 - 1];
        sxt_i128 miss = sxt_histogram_quantile(histogram, per_mille) - truth;
        assert_true((miss < 0 ? -miss : miss) * 1000 <= (truth < 0 ? -truth : truth));
    }
    uint64_t octaves[SXT_OCTAVES];
    sxt_histogram_octaves(histogram, octaves);
    size_t at = 0;
    for (unsigned octave = 0; octave < SXT_OCTAVES; octave++) {
        size_t first = at;
        while (at < count && (octave + 1 == SXT_OCTAVES || values[at] < sxt_octave_start(octave + 1)))
            at++;
        assert_int_equal(octaves[octave], at - first);
    }
}

static void agrees_with_sorted_values_however_it_was_merged(void **state)
{
    (void)state;
    static sxt_ns values[MOST];
    for (size_t s = 0; s < SXT_COUNT(sizes); s++) {
        for (size_t quarters = 0; quarters <= 4; quarters++) {
            SXT_AUTO(sxt_histogram) struct sxt_histogram first = {0}, second = {0};
            for (size_t i = 0; i < sizes[s]; i++) {
                values[i] = draw(s << 32 | quarters << 24 | i);
                assert_null(sxt_histogram_add(i < sizes[s] * quarters / 4 ? &first : &second, values[i]));
            }
            assert_null(sxt_histogram_merge(&first, &second));
            expect_like_sorted(&first, values, sizes[s]);
        }
    }
}

static void takes_the_extremes_without_overflow(void **state)
{
    (void)state;
    static sxt_ns values[MOST];
    SXT_AUTO(sxt_histogram) struct sxt_histogram histogram = {0};
    for (size_t i = 0; i < MOST; i++) {
        values[i] = i % 4 ? SXT_NS_MAX : SXT_NS_MIN;
        assert_null(sxt_histogram_add(&histogram, values[i]));
    }
    expect_like_sorted(&histogram, values, MOST);
}

static void is_small_with_few_values_and_rounds_its_mean(void **state)
{
    (void)state;
    SXT_AUTO(sxt_histogram) struct sxt_histogram histogram = {0};
    assert_null(sxt_histogram_add(&histogram, 1));
    assert_null(sxt_histogram_add(&histogram, 1));
    assert_null(sxt_histogram_add(&histogram, SXT_SECOND * 3));
    assert_int_equal(sxt_histogram_mean(&histogram), SXT_SECOND + 1);
    assert_in_range(histogram.bytes, 24, 256);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_sorted_values_however_it_was_merged),
        cmocka_unit_test(takes_the_extremes_without_overflow),
        cmocka_unit_test(is_small_with_few_values_and_rounds_its_mean),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
