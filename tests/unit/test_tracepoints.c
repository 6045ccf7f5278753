#include "import/tracepoints/tracepoint.h"
#include "support/testing.h"

static const char format[] = "name: sample\nID: 7\nformat:\n"
                             "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
                             "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
                             "\tfield:char comm[TASK_COMM_LEN];\toffset:8;\tsize:3;\tsigned:1;\n"
                             "\tfield:const void * comm;\toffset:12;\tsize:4;\tsigned:0;\n"
                             "\tfield:__data_loc char[] name;\toffset:16;\tsize:4;\tsigned:1;\n"
                             "\tfield:__rel_loc u16[] ports;\toffset:20;\tsize:4;\tsigned:0;\n"
                             "\tfield:unsigned long rest[];\toffset:32;\tsize:0;\tsigned:0;\n\n"
                             "print fmt: \"\"\n";

// Big-endian, with longs of 4 bytes.
static const uint8_t record[] = {0, 7,  0, 0, 0, 0, 0,   1, 'a', 'b', 0, 99, 1, 2, 3, 4, 0, 4,
                                 0, 24, 0, 4, 0, 4, 'x', 0, 9,   9,   5, 6,  7, 8, 0, 0, 0, 1};

static void parse(struct sxt_arena *arena, struct sxt_tracepoint *ret)
{
    assert_ok(sxt_tracepoint_parse(arena, sxt_str(format), 4, ret));
    ret->big_endian = true;
}

static void payload_has_each_field_without_padding(void **state)
{
    (void)state;
    SXT_AUTO(sxt_arena) struct sxt_arena arena = {0};
    struct sxt_tracepoint tracepoint;
    parse(&arena, &tracepoint);
    const uint8_t expected[] = {'a', 'b', 0, 1, 2, 3, 4, 'x', 0, 2, 0, 0, 0,
                                5,   6,   7, 8, 1, 0, 0, 0,   0, 0, 0, 1};
    uint8_t out[256];
    assert_ptr_equal(sxt_tracepoint_write(&tracepoint, record, sizeof(record), out), out + sizeof(expected));
    assert_memory_equal(out, expected, sizeof(expected));

    SXT_AUTO(sxt_builder) struct sxt_builder builder = {0};
    SXT_AUTO(sxt_trace_class) struct sxt_trace_class *trace = NULL;
    assert_ok(sxt_ctf_declare_trace(&builder, (uint8_t[16]){0}, NULL, 0));
    assert_ok(sxt_tracepoint_declare(&builder, 0, "sample", &tracepoint, NULL, 0));
    assert_ok(sxt_builder_finish(&builder, &trace));
    const struct sxt_field_class *payload = trace->streams->events->payload;
    const char *names[] = {"comm", "comm_", "name", "_ports_length", "ports", "_rest_length", "rest"};
    assert_int_equal(payload->child_count, SXT_COUNT(names));
    for (size_t i = 0; i < SXT_COUNT(names); i++)
        assert_string_equal(payload->children[i].name, names[i]);
    assert_int_equal(payload->children[1].base, 16);
    assert_true(payload->children[1].big_endian);
    assert_int_equal(payload->children[4].children->length, 16);
    assert_int_equal(payload->children[6].children->length, 32);
}

static void field_outside_its_record_is_refused(void **state)
{
    (void)state;
    SXT_AUTO(sxt_arena) struct sxt_arena arena = {0};
    struct sxt_tracepoint tracepoint;
    parse(&arena, &tracepoint);
    uint8_t out[256], changed[sizeof(record)];
    for (size_t size = 0; size <= sizeof(record); size++)
        assert_int_equal(sxt_tracepoint_write(&tracepoint, record, size, out) != NULL, size >= 32);
    for (unsigned offset = 0; offset < 256; offset++) {
        memcpy(changed, record, sizeof(record));

        changed[19] = (uint8_t)offset;
        assert_int_equal(sxt_tracepoint_write(&tracepoint, changed, sizeof(record), out) != NULL,
                         offset <= 32);
        changed[19] = 24;
        changed[23] = (uint8_t)offset;
        assert_int_equal(sxt_tracepoint_write(&tracepoint, changed, sizeof(record), out) != NULL,
                         offset <= 8);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(payload_has_each_field_without_padding),
        cmocka_unit_test(field_outside_its_record_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
