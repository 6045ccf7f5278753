#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

#include <cmocka.h>

#include "base/digits.h"
#include "base/escape.h"
#include "base/intern.h"
#include "base/names.h"
#include "base/ns.h"
#include "base/parallel.h"

static void check_digits(uint64_t value)
{
    char ours[SXT_DIGITS_ROOM], theirs[SXT_DIGITS_ROOM];
    *sxt_put_u64(ours, value) = '\0';
    snprintf(theirs, sizeof(theirs), "%" PRIu64, value);
    assert_string_equal(ours, theirs);
    *sxt_put_i64(ours, (int64_t)value) = '\0';
    snprintf(theirs, sizeof(theirs), "%" PRId64, (int64_t)value);
    assert_string_equal(ours, theirs);
    *sxt_put_hex(ours, value) = '\0';
    snprintf(theirs, sizeof(theirs), "%" PRIX64, value);
    assert_string_equal(ours, theirs);
    *sxt_put_9_digits(ours, value % 1000000000) = '\0';
    snprintf(theirs, sizeof(theirs), "%09" PRIu64, value % 1000000000);
    assert_string_equal(ours, theirs);
}

static void numbers_are_written_as_printf_writes_them(void **state)
{
    (void)state;
    for (uint64_t i = 0; i < 20000; i++) {
        check_digits(i * 10001);
        check_digits(sxt_hash_u64(i) >> (i % 64));
    }
    for (uint64_t power = 1, i = 0; i < 20; i++, power *= 10) {
        check_digits(power - 1);
        check_digits(power);
    }
    check_digits(UINT64_MAX);
    check_digits(UINT64_C(1) << 63);
}

static void a_map_equals_an_array_under_puts_and_removes(void **state)
{
    (void)state;
    uint32_t expected[500];
    memset(expected, 0xff, sizeof(expected));
    SXT_AUTO(sxt_map) struct sxt_map map = {0};
    for (uint32_t step = 0; step < 50000; step++) {
        uint64_t host_names = sxt_hash_u64(step), key = (host_names >> 8) % SXT_COUNT(expected);
        assert_int_equal(sxt_map_get(&map, key << 32), expected[key]);
        if (host_names & 1)
            assert_null(sxt_map_put(&map, key << 32, step));
        else
            assert_int_equal(sxt_map_remove(&map, key << 32), expected[key]);
        expected[key] = host_names & 1 ? step : SXT_NONE;
    }
}

static void strings_are_numbered_in_order_of_first_sight(void **state)
{
    (void)state;
    SXT_AUTO(sxt_interner) struct sxt_interner interner = {0};
    for (uint32_t i = 0, number; i < 3000; i++) {
        char name[16];
        snprintf(name, sizeof(name), "%.0u", i % 1000);
        assert_null(sxt_intern(&interner, sxt_str(name), &number));
        assert_int_equal(number, i % 1000);
        assert_string_equal(interner.strings.items[number].data, name);
    }
    assert_int_equal(sxt_interner_find(&interner, sxt_str("1000")), SXT_NONE);
}

static void numbers_compare_by_exact_value(void **state)
{
    (void)state;
    const struct sxt_value rising[] = {
        sxt_null(),
        sxt_float(-1e300),
        sxt_int(INT64_MIN),
        sxt_float(-0.5),
        sxt_uint(0),
        sxt_float(0x1p53),
        sxt_int((INT64_C(1) << 53) + 1),
        sxt_uint(UINT64_MAX),
        sxt_float(0x1p64),
        sxt_string(""),
        sxt_string("a"),
        sxt_string("ab"),
    };
    for (size_t i = 0; i < SXT_COUNT(rising); i++) {
        for (size_t j = 0; j < SXT_COUNT(rising); j++) {
            int order = sxt_value_compare(&rising[i], &rising[j]);
            assert_int_equal(SXT_COMPARE(order, 0), SXT_COMPARE(i, j));
        }
    }
}

static void any_bytes_stay_text(void **state)
{
    (void)state;
    struct sxt_str hostile = sxt_str("\"\\\n\x1b[2J\xc3\xa9\xc2\x9b\xff\xed\xa0\x80");
    SXT_AUTO(sxt_text) struct sxt_text json = {0}, terminal = {0}, shell = {0};
    sxt_json_string(&json, (struct sxt_str){hostile.data, 12});
    assert_string_equal(sxt_text_string(&json), "\"\\\"\\\\\\n\\u001b[2J\xc3\xa9\xc2\x9b\xef\xbf\xbd\"");
    sxt_printable(&terminal, hostile);
    assert_string_equal(sxt_text_string(&terminal), "\"\\\\n\\x1b[2J\xc3\xa9\\xc2\\x9b\\xff\\xed\\xa0\\x80");
    sxt_shell_word(&shell, "it's $HOME");
    assert_string_equal(sxt_text_string(&shell), "'it'\\''s $HOME'");
}

static void a_star_matches_anything_unless_escaped(void **state)
{
    (void)state;
    assert_true(sxt_wildcard_match(sxt_str("a*b*c"), sxt_str("abbcbc")));
    assert_true(sxt_wildcard_match(sxt_str("**"), sxt_str("")));
    assert_true(sxt_wildcard_match(sxt_str("a\\*"), sxt_str("a*")));
    assert_false(sxt_wildcard_match(sxt_str("a\\*"), sxt_str("ab")));
    assert_false(sxt_wildcard_match(sxt_str("a*b"), sxt_str("abc")));
}

static void an_error_shows_its_place_cause_and_nearest_names(void **state)
{
    (void)state;
    struct sxt_suggestions near = {.typed = "actor_sned"};
    sxt_suggestions_offer(&near, "sched_switch");
    sxt_suggestions_offer(&near, "message:actor_send");
    struct sxt_error *cause = sxt_error_at_line(sxt_fail(SXT_E_NOT_FOUND, "no such event"), "model", 3, 7);
    SXT_AUTO(sxt_error)
    struct sxt_error *err = sxt_error_wrap(sxt_error_suggest(cause, &near, ""), "cannot load");
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_error_describe(err, &text);
    assert_int_equal(err->code, SXT_E_NOT_FOUND);
    assert_string_equal(
        sxt_text_string(&text),
        "cannot load\n  caused by: model:3:7: no such event\n  did you mean message:actor_send?");
}

static struct sxt_error *fail_from_100_on(void *context, unsigned worker, size_t task)
{
    (void)worker;
    ((bool *)context)[task] = true;
    return task < 100 ? NULL : sxt_fail(SXT_E_IO, "task %zu", task);
}

static void the_lowest_failing_task_wins_with_any_number_of_jobs(void **state)
{
    (void)state;
    for (unsigned jobs = 1; jobs <= 8; jobs++) {
        bool ran[200] = {0};
        SXT_AUTO(sxt_error)
        struct sxt_error *err = sxt_parallel_for(jobs, SXT_COUNT(ran), fail_from_100_on, ran);
        assert_string_equal(err ? err->message : "", "task 100");
        assert_null(memchr(ran, false, 100));
    }
}

static void sums_of_times_saturate_and_are_always_times(void **state)
{
    (void)state;
    const sxt_ns edges[] = {SXT_NS_MIN, SXT_NS_MIN + 1, SXT_NS_MIN + 2, -2, -1, 0, 1,
                            2,          SXT_NS_MAX - 1, SXT_NS_MAX};
    for (size_t i = 0; i < SXT_COUNT(edges); i++) {
        for (size_t k = 0; k < SXT_COUNT(edges); k++) {
            assert_int_equal(sxt_ns_add(edges[i], edges[k]), sxt_ns_clamp((sxt_i128)edges[i] + edges[k]));
            assert_int_equal(sxt_ns_sub(edges[i], edges[k]), sxt_ns_clamp((sxt_i128)edges[i] - edges[k]));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_written_as_printf_writes_them),
        cmocka_unit_test(a_map_equals_an_array_under_puts_and_removes),
        cmocka_unit_test(strings_are_numbered_in_order_of_first_sight),
        cmocka_unit_test(numbers_compare_by_exact_value),
        cmocka_unit_test(sums_of_times_saturate_and_are_always_times),
        cmocka_unit_test(any_bytes_stay_text),
        cmocka_unit_test(a_star_matches_anything_unless_escaped),
        cmocka_unit_test(an_error_shows_its_place_cause_and_nearest_names),
        cmocka_unit_test(the_lowest_failing_task_wins_with_any_number_of_jobs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
