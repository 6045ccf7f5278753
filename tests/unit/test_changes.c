// Many pairs of simulated recordings. SEXTANT_PAIRS=N draws N pairs for each case, and prints the rates that
// docs/diff.md gives.
#include "support/testing.h"

#include <math.h>
#include <stdio.h>

#include "compare/changes.h"
#include "compare/gatherer.h"
#include "support/rng.h"

enum { LABELS = 4, FUNCTIONS = 8, USUAL_PAIRS = 100 };
#define GAP (10 * SXT_MILLISECOND)

// What differs from the usual service. All of it is in the commonest label, which has half of the requests.
struct build {
    double slower;      // A part of its latency.
    double repeats;     // The part of its requests that make nine more calls.
    double more_in_one; // A part of one function's time.
};

static double uniform(struct rng *rng)
{
    return ((double)(rng_next(rng) >> 11) + 0.5) / 0x1p53;
}

static double normal(struct rng *rng)
{
    double radius = sqrt(-2 * log(uniform(rng)));
    return radius * cos(2 * M_PI * uniform(rng));
}

static uint32_t series(struct sxt_gatherer *gatherer, struct sxt_subject subject, uint32_t owner)
{
    uint32_t number;
    assert_null(sxt_gather_series(gatherer, subject, owner, &number));
    gatherer->draft.series.items[number].role = SXT_SERVICE_OUTER;
    return number;
}

static void add_request(struct sxt_gatherer *gatherer, const char *label, size_t serial, size_t slice,
                        double latency, int64_t calls)
{
    uint32_t owner = series(gatherer, sxt_latency_of("web", label), SXT_NONE);
    assert_null(sxt_gather_value(gatherer, owner, serial, slice, (int64_t)latency));
    struct sxt_subject call = {SXT_CHANGE_CALL, SXT_MEASURE_COUNT, "web", label, "web", "db"};
    if (calls)
        assert_null(sxt_gather_value(gatherer, series(gatherer, call, owner), serial, slice, calls));
}

// Latency varies by a quarter, and by a tenth more in spells of about 20 requests. One request in 200 starts
// a stall, which holds up the next ten. Functions are sampled, so their times come in lumps.
static void record(struct rng *rng, size_t requests, struct build build, struct sxt_digest *digest)
{
    static const char *const labels[LABELS] = {"a", "b", "c", "d"};
    static const char *const functions[FUNCTIONS] = {"f0", "f1", "f2", "f3", "f4", "f5", "f6", "f7"};
    SXT_AUTO(sxt_gatherer)
    struct sxt_gatherer gatherer = {
        .span = {0, (sxt_ns)requests * GAP},
        .draft = {"", (sxt_ns)requests * GAP, .shows = SXT_SHOWS_CALLS | SXT_SHOWS_SAMPLES}};
    struct sxt_subject arrivals = sxt_latency_of("web", "");
    arrivals.measure = SXT_MEASURE_COUNT;
    double spell = normal(rng), stall = 0;
    for (size_t i = 0; i < requests; i++) {
        size_t label = (size_t)__builtin_ctzll(rng_next(rng) | 1 << (LABELS - 1));
        size_t slice = sxt_slice_of(&gatherer, (sxt_ns)i * GAP);
        spell = 0.95 * spell + sqrt(1 - 0.95 * 0.95) * normal(rng);
        stall = rng_below(rng, 200) ? fmax(stall - GAP, 0) : 10.0 * GAP;
        int64_t calls = (int64_t)rng_below(rng, 3);
        calls += !label && uniform(rng) < build.repeats ? 9 : 0;
        double latency = 5e6 * (double)(1 + label) * exp(0.25 * normal(rng) + 0.1 * spell);
        latency = latency * (label ? 1 : 1 + build.slower) + stall;
        add_request(&gatherer, "", i, slice, latency, calls);
        add_request(&gatherer, labels[label], i, slice, latency, calls);
        sxt_gather_amount(&gatherer, series(&gatherer, arrivals, SXT_NONE), slice, 1);
        for (size_t f = 0; f < FUNCTIONS; f++) {
            struct sxt_subject function = {SXT_CHANGE_FUNCTION, SXT_MEASURE_TIME, "", "", "", functions[f]};
            double chance = 0.4 / (double)(1 << f) * exp(0.1 * spell) * (f ? 1 : 1 + build.more_in_one);
            if (uniform(rng) < chance)
                sxt_gather_amount(&gatherer, series(&gatherer, function, SXT_NONE), slice, GAP);
        }
    }
    assert_null(sxt_gather_finish(&gatherer, digest));
}

// The part of the pairs that have a regression of this kind; or with no kind, any significant change. With 0
// requests, each recording has from 30 to 2,000.
static double rate_found(const char *title, size_t requests, struct build after, double threshold, int kind)
{
    const char *wanted = getenv("SEXTANT_PAIRS");
    size_t pairs = wanted ? strtoul(wanted, NULL, 10) : USUAL_PAIRS, found = 0;
    struct rng rng = {21};
    for (size_t i = 0; i < pairs; i++) {
        struct sxt_digest digests[SXT_SIDES];
        for (size_t side = 0; side < SXT_SIDES; side++) {
            size_t count = requests ? requests : (size_t)(30 * pow(2000.0 / 30, uniform(&rng)));
            record(&rng, count, side == SXT_AFTER ? after : (struct build){0}, &digests[side]);
        }
        SXT_AUTO(sxt_comparison) struct sxt_comparison result = {0};
        assert_null(
            sxt_compare_digests(digests, (struct sxt_compare_options){.threshold = threshold}, &result));
        found += kind < 0
                     ? result.regressions + result.improvements > 0
                     : SXT_ANY(at, result.regressions, (int)result.changes.items[at].subject.kind == kind);
        sxt_digest_deinit(&digests[SXT_BEFORE]);
        sxt_digest_deinit(&digests[SXT_AFTER]);
    }
    if (wanted)
        printf("%s, %zu requests: %zu of %zu pairs\n", title, requests, found, pairs);
    return (double)found / (double)pairs;
}

static void one_source_gives_no_false_alarms(void **state)
{
    (void)state;
    assert_true(rate_found("false alarms", 0, (struct build){0}, 0.1, -1) <= 0.01);
    assert_true(rate_found("false alarms with no threshold", 0, (struct build){0}, 0, -1) <= 0.05);
}

static void a_change_within_the_threshold_does_not_matter(void **state)
{
    (void)state;
    assert_true(rate_found("5 % slower", 1000, (struct build){.slower = 0.05}, 0.1, -1) <= 0.02);
}

static void a_slower_label_is_found(void **state)
{
    (void)state;
    assert_true(rate_found("80 % slower", 100, (struct build){.slower = 0.8}, 0.1, SXT_CHANGE_REQUEST) >=
                0.7);
    assert_true(rate_found("30 % slower", 1000, (struct build){.slower = 0.3}, 0.1, SXT_CHANGE_REQUEST) >=
                0.7);
}

static void calls_that_only_some_requests_repeat_are_found(void **state)
{
    (void)state;
    assert_true(rate_found("6 % repeat", 1000, (struct build){.repeats = 0.06}, 0.1, SXT_CHANGE_CALL) >= 0.7);
}

static void a_slower_function_is_found(void **state)
{
    (void)state;
    assert_true(rate_found("a function 55 % slower", 1000, (struct build){.more_in_one = 0.55}, 0.1,
                           SXT_CHANGE_FUNCTION) >= 0.7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_source_gives_no_false_alarms),
        cmocka_unit_test(a_change_within_the_threshold_does_not_matter),
        cmocka_unit_test(a_slower_label_is_found),
        cmocka_unit_test(calls_that_only_some_requests_repeat_are_found),
        cmocka_unit_test(a_slower_function_is_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
