#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <time.h>

#include <cmocka.h>

#include "base/hash.h"
#include "base/time_text.h"

#define HOUR (3600 * SXT_SECOND)

// Rules are spelled out, so that no zone database is needed. The seconds below come from GNU date.
static const char MONTREAL[] = "EST5EDT,M3.2.0,M11.1.0";
static const sxt_ns MIDNIGHT = 1413604800 * SXT_SECOND;    // 2014-10-18 00:00 there.
static const sxt_ns CLOCKS_BACK = 1414908000 * SXT_SECOND; // 2014-11-02, when 02:00 became 01:00.
static const sxt_ns CLOCKS_ON = 1394348400 * SXT_SECOND;   // 2014-03-09, when 02:00 became 03:00.

static void live_in(const char *zone)
{
    setenv("TZ", zone, 1);
    tzset();
}

static sxt_ns parse(const char *text, struct sxt_span trace)
{
    struct sxt_moment moment;
    SXT_AUTO(sxt_error) struct sxt_error *err = sxt_parse_moment(text, &moment);
    assert_string_equal(err ? err->message : "", "");
    return sxt_moment_resolve(moment, trace);
}

static void every_form_of_a_time_is_exact(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        sxt_ns time;
    } cases[] = {
        {"18:12:43.647017211", 1413583963647017211},
        {"[18:12:43.647017211]", 1413583963647017211},
        {"18:12", 1413583920000000000},
        {"22:12:43Z", 1413583963000000000},
        {"03:42:43+05:30", 1413583963000000000},
        {"2014-10-17 18:12:43.6", 1413583963600000000},
        {"2014-10-17T22:12:43.6Z", 1413583963600000000},
        {"2014-10-18T00:12:43+02:00", 1413583963000000000},
        {"2014-10-17 15:12:43 -0700", 1413583963000000000},
        {"2014-10-18", 1413604800000000000},
        {"1413583963.647", 1413583963647000000},
        {"1413583963.647017211", 1413583963647017211},
        {"1413583963647017211ns", 1413583963647017211},
        {"1413583963647017211", 1413583963647017211},
        {"9223372036", 9223372036000000000},
        {"9223372037", 9223372037},
        {"-0.5", -500000000},
        {"+1.5s", 1413583961500000000},
        {"+0", 1413583960000000000},
    };
    live_in(MONTREAL);
    struct sxt_span trace = {1413583960 * SXT_SECOND, 1413583970 * SXT_SECOND};
    for (size_t i = 0; i < SXT_COUNT(cases); i++)
        assert_int_equal(parse(cases[i].text, trace), cases[i].time);
}

static void what_is_no_time_is_refused(void **state)
{
    (void)state;
    static const char *const cases[] = {
        "",           ".",          "+",          "+1.5",
        "noon",       "24:00",      "12:60",      "12:3",
        "12:30.5",    "12:30:00.",  "12:30:00 ",  "1:00:00.1234567891",
        "2014-02-30", "2014-00-10", "2014-10-00", "2014-10-17T",
        "9999-01-01", "1.5ns",      "1e9",        "9223372036854775808",
        "1.2.3",      "12:30+2",    "[]",         "99999999999999999999999999999999999999999999h",
    };
    for (size_t i = 0; i < SXT_COUNT(cases); i++) {
        SXT_AUTO(sxt_error) struct sxt_error *err = sxt_parse_moment(cases[i], &(struct sxt_moment){0});
        assert_string_equal(err && err->code == SXT_E_USAGE ? "refused" : cases[i], "refused");
    }
}

static void a_time_of_day_falls_in_or_nearest_to_the_trace(void **state)
{
    (void)state;
    live_in(MONTREAL);
    struct sxt_span over_midnight = {MIDNIGHT - 5 * SXT_SECOND, MIDNIGHT + 5 * SXT_SECOND};
    assert_int_equal(parse("23:59:58", over_midnight), MIDNIGHT - 2 * SXT_SECOND);
    assert_int_equal(parse("00:00:02", over_midnight), MIDNIGHT + 2 * SXT_SECOND);
    assert_int_equal(parse("23:00", over_midnight), MIDNIGHT - HOUR);
    assert_int_equal(parse("01:00", over_midnight), MIDNIGHT + HOUR);
    struct sxt_span week = {MIDNIGHT + 12 * HOUR, MIDNIGHT + 168 * HOUR};
    assert_int_equal(parse("11:00", week), MIDNIGHT + 35 * HOUR);
    struct sxt_span repeated_hour = {CLOCKS_BACK, CLOCKS_BACK + HOUR};
    assert_int_equal(parse("01:30", repeated_hour), CLOCKS_BACK + HOUR / 2);
}

static void check_round_trip(sxt_ns time, struct sxt_span trace)
{
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_text_time_within(&text, time, trace);
    assert_int_equal(parse(sxt_text_string(&text), trace), time);
    text.length = 0;
    sxt_text_time(&text, time);
    assert_int_equal(parse(sxt_text_string(&text), SXT_EMPTY_SPAN), time);
}

static void a_time_that_is_shown_parses_back(void **state)
{
    (void)state;
    const char *const zones[] = {"UTC0", MONTREAL, "<+1345>-13:45"};
    const sxt_ns centres[] = {0, MIDNIGHT, CLOCKS_BACK, CLOCKS_ON};
    uint64_t random = 1;
    for (size_t zone = 0; zone < SXT_COUNT(zones); zone++) {
        live_in(zones[zone]);
        check_round_trip(SXT_NS_MIN + 1, SXT_ALL_TIME);
        check_round_trip(SXT_NS_MAX, (struct sxt_span){SXT_NS_MAX - 1, SXT_NS_MAX});
        for (size_t i = 0; i < 2000; i++) {
            sxt_ns begin = centres[i % SXT_COUNT(centres)] - (sxt_ns)(sxt_hash_u64(random++) % (30 * HOUR));
            uint64_t length = 1 + sxt_hash_u64(random++) % (40 * HOUR);
            check_round_trip(begin + (sxt_ns)(sxt_hash_u64(random++) % length),
                             (struct sxt_span){begin, begin + (sxt_ns)length});
        }
    }
}

static void durations_are_read_exactly_and_shown_to_three_digits(void **state)
{
    (void)state;
    static const struct {
        const char *typed;
        sxt_ns duration;
        const char *shown;
    } cases[] = {
        {"0", 0, "0 ns"},
        {"999ns", 999, "999 ns"},
        {"8.038 us", 8038, "8.04 us"},
        {"9.995µs", 9995, "10.0 us"},
        {"999.5us", 999500, "1.00 ms"},
        {"-1.5ms", -1500000, "-1.50 ms"},
        {".157331639s", 157331639, "157 ms"},
        {"1.5min", 90000000000, "90.0 s"},
        {"2h", 7200000000000, "7200 s"},
        {"9223372036.854775807s", SXT_NS_MAX, "9223372037 s"},
    };
    for (size_t i = 0; i < SXT_COUNT(cases); i++) {
        sxt_ns duration;
        assert_null(sxt_parse_duration(cases[i].typed, &duration));
        assert_int_equal(duration, cases[i].duration);
        SXT_AUTO(sxt_text) struct sxt_text text = {0};
        sxt_text_duration(&text, duration);
        assert_string_equal(sxt_text_string(&text), cases[i].shown);
    }
    SXT_AUTO(sxt_error) struct sxt_error *no_unit = sxt_parse_duration("15", &(sxt_ns){0});
    assert_non_null(no_unit);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_of_a_time_is_exact),
        cmocka_unit_test(what_is_no_time_is_refused),
        cmocka_unit_test(a_time_of_day_falls_in_or_nearest_to_the_trace),
        cmocka_unit_test(a_time_that_is_shown_parses_back),
        cmocka_unit_test(durations_are_read_exactly_and_shown_to_three_digits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
