#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/text.h"
#include "table/report.h"

static const struct sxt_table items = {
    .name = "items",
    .title = "Items",
    .record = true,
    .columns =
        (const struct sxt_column[]){
            {"name", SXT_COLUMN_TEXT, 0},
            {"keys", SXT_COLUMN_KEYS, 0},
            {"count", SXT_COLUMN_COUNT, 0},
            {"odd", SXT_COLUMN_BOOL, SXT_COLUMN_OPTIONAL},
            {0},
        },
};

static const struct sxt_table bars = {
    .name = "bars",
    .title = "Bars",
    .columns = (const struct sxt_column[]){{"took", SXT_COLUMN_DURATION, SXT_COLUMN_BAR}, {0}},
};

static const struct sxt_table notes = {
    .name = "notes",
    .title = "Notes",
    .on_request = true,
    .columns =
        (const struct sxt_column[]){
            {"note", SXT_COLUMN_TEXT, SXT_COLUMN_LONG},
            {"size", SXT_COLUMN_BYTES, 0},
            {"id", SXT_COLUMN_ID, SXT_COLUMN_DETAIL},
            {0},
        },
};

struct fixture {
    struct sxt_text written;
    struct sxt_sink *sink;
    struct sxt_report *report;
};

static void fixture_deinit(struct fixture *fixture)
{
    sxt_report_destroy(fixture->report);
    sxt_sink_destroy(fixture->sink);
    sxt_text_deinit(&fixture->written);
}
SXT_DEFINE_AUTO_VALUE(fixture)

static struct sxt_error *keep(void *written, const char *bytes, size_t length)
{
    sxt_text_append(written, bytes, length);
    return NULL;
}

static void start(struct fixture *fixture, enum sxt_format format, const struct sxt_table *only,
                  struct sxt_output output)
{
    static const struct sxt_table *const tables[] = {&items, &bars, &notes, NULL};
    output.write = keep;
    output.context = &fixture->written;
    assert_null(sxt_sink_create(format, &output, &fixture->sink));
    assert_null(sxt_report_create(fixture->sink, tables, only, &fixture->report));
    assert_null(sxt_report_begin(fixture->report, only ? only : &items, NULL, 0));
}

static void add_item(struct fixture *fixture, const char *name, struct sxt_value count)
{
    assert_null(
        sxt_report_row(fixture->report, (struct sxt_value[]){sxt_string(name), count, sxt_bool(false)}));
}

static void expect(struct fixture *fixture, const char *expected)
{
    assert_null(sxt_report_finish(fixture->report, NULL));
    assert_string_equal(sxt_text_string(&fixture->written), expected);
}

static void text_aligns_by_display_width_and_stays_printable(void **state)
{
    (void)state;
    SXT_AUTO(fixture) struct fixture fixture = {0};
    start(&fixture, SXT_FORMAT_TEXT, NULL, (struct sxt_output){0});
    add_item(&fixture, "日本語", sxt_uint(1234567));
    add_item(&fixture, "e\xcc\x81", sxt_int(-1000));
    add_item(&fixture, "\033[2J", sxt_null());
    assert_null(sxt_report_end(fixture.report));
    assert_null(sxt_report_prose(fixture.report, "a\a\nb"));
    expect(&fixture, "Items\n"
                     "name         count\n"
                     "日本語   1,234,567\n"
                     "e\xcc\x81           -1,000\n"
                     "\\x1b[2J          -\n"
                     "\n"
                     "a\\x07\nb\n");
}

static void one_row_of_a_record_is_a_list(void **state)
{
    (void)state;
    SXT_AUTO(fixture) struct fixture fixture = {0};
    start(&fixture, SXT_FORMAT_TEXT, &items, (struct sxt_output){0});
    add_item(&fixture, "a", sxt_uint(1000));
    expect(&fixture, "name   a\ncount  1,000\n");
}

static void bars_fit_the_terminal_and_mark_the_rarest_row(void **state)
{
    (void)state;
    SXT_AUTO(fixture) struct fixture fixture = {0};
    start(&fixture, SXT_FORMAT_TEXT, &bars, (struct sxt_output){.width = 17, .unicode = true});
    const int64_t durations[] = {8000, 4500, 1, 0};
    for (size_t i = 0; i < SXT_COUNT(durations); i++)
        assert_null(sxt_report_row(fixture.report, (struct sxt_value[]){sxt_int(durations[i])}));
    expect(&fixture, "   took\n8.00 us  ████████\n4.50 us  ████▌\n   1 ns  ▏\n   0 ns\n");
}

static void long_text_comes_last_and_wraps_under_itself(void **state)
{
    (void)state;
    SXT_AUTO(fixture) struct fixture fixture = {0};
    start(&fixture, SXT_FORMAT_TEXT, &notes, (struct sxt_output){.width = 36});
    struct sxt_value cells[] = {sxt_string("one two three four five six seven"), sxt_uint(1536), sxt_int(7)};
    assert_null(sxt_report_row(fixture.report, cells));
    expect(&fixture, "    size  note\n1.50 KiB  one two three four five\n          six seven\n");
}

static void every_format_writes_long_before_a_table_ends(void **state)
{
    (void)state;
    for (enum sxt_format format = SXT_FORMAT_TEXT; format <= SXT_FORMAT_JSON; format++) {
        SXT_AUTO(fixture) struct fixture fixture = {0};
        start(&fixture, format, &items, (struct sxt_output){0});
        for (uint64_t i = 0; i < 50000; i++)
            add_item(&fixture, "some name", sxt_uint(i));
        size_t before = fixture.written.length;
        assert_null(sxt_report_finish(fixture.report, NULL));
        assert_in_range(fixture.written.length - before, 0, 100000);
        // A later row might have needed the optional column.
        assert_non_null(strstr(sxt_text_string(&fixture.written), "odd"));
    }
}

static void csv_quotes_text_and_disarms_formulas(void **state)
{
    (void)state;
    SXT_AUTO(fixture) struct fixture fixture = {0};
    start(&fixture, SXT_FORMAT_CSV, NULL, (struct sxt_output){0});
    add_item(&fixture, "a,\"b\"\n", sxt_int(-5));
    add_item(&fixture, "=1+1", sxt_float(0.5));
    add_item(&fixture, " @x", sxt_float(NAN));
    add_item(&fixture, "", sxt_null());
    expect(&fixture,
           "name,count,odd\n\"a,\"\"b\"\"\n\",-5,false\n'=1+1,0.5,false\n' @x,nan,false\n\"\",,false\n");
}

static void a_key_never_takes_the_name_of_another_column(void **state)
{
    (void)state;
    SXT_AUTO(fixture) struct fixture fixture = {0};
    start(&fixture, SXT_FORMAT_CSV, NULL, (struct sxt_output){0});
    assert_null(sxt_report_end(fixture.report));
    const struct sxt_column keys[] = {
        {"count", SXT_COLUMN_ANY, 0}, {"cpu", SXT_COLUMN_ANY, 0}, {"count", SXT_COLUMN_ANY, 0}};
    assert_null(sxt_report_begin(fixture.report, &items, keys, 3));
    expect(&fixture, "name,count,odd\nname,key_count,cpu,key_key_count,count,odd\n");
}

static void json_has_every_wanted_table(void **state)
{
    (void)state;
    SXT_AUTO(fixture) struct fixture fixture = {0};
    start(&fixture, SXT_FORMAT_JSON, NULL, (struct sxt_output){0});
    add_item(&fixture, "\"", sxt_uint(UINT64_MAX));
    expect(&fixture,
           "{\n  \"items\": [\n    {\"name\": \"\\\"\", \"count\": 18446744073709551615, \"odd\": false}\n"
           "  ],\n  \"bars\": []\n}\n");
}

static void json_is_closed_after_a_failure(void **state)
{
    (void)state;
    SXT_AUTO(fixture) struct fixture fixture = {0};
    start(&fixture, SXT_FORMAT_JSON, NULL, (struct sxt_output){0});
    SXT_AUTO(sxt_error) struct sxt_error *err = sxt_report_finish(fixture.report, sxt_fail(SXT_E_IO, "gone"));
    assert_string_equal(err->message, "gone");
    assert_string_equal(sxt_text_string(&fixture.written), "{\n  \"items\": []\n}\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_aligns_by_display_width_and_stays_printable),
        cmocka_unit_test(one_row_of_a_record_is_a_list),
        cmocka_unit_test(bars_fit_the_terminal_and_mark_the_rarest_row),
        cmocka_unit_test(long_text_comes_last_and_wraps_under_itself),
        cmocka_unit_test(every_format_writes_long_before_a_table_ends),
        cmocka_unit_test(csv_quotes_text_and_disarms_formulas),
        cmocka_unit_test(a_key_never_takes_the_name_of_another_column),
        cmocka_unit_test(json_has_every_wanted_table),
        cmocka_unit_test(json_is_closed_after_a_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
