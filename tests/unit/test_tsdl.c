// The TSDL grammar, and what it becomes in the class model.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "support/classes.h"

#define TRACE(name) SXT_AUTO(sxt_trace_class) struct sxt_trace_class *name

static void check_payload(const char *declarations, const char *members, const char *sketch)
{
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_text_printf(&text, TSDL_START "%s event { fields := struct { %s }; };", declarations, members);
    TRACE(trace) = load_metadata(sxt_text_string(&text));
    assert_field(trace->streams[0].events[0].payload, sketch);
}

static void numbers_take_their_attributes_and_defaults(void **state)
{
    (void)state;
    check_payload("",
                  "integer { size = 5; } a; integer { size = 0x18; signed = 1; base = x; } b;"
                  "integer { size = 010u; align = 32ULL; byte_order = network; base = \"binary\"; } c;"
                  "integer { size = 128; base = 8; } d;",
                  "{a:u5@1 b:s24#16 c:u8be#2@32 d:bits128#8}@32");
    check_payload("",
                  "floating_point { exp_dig = 8; mant_dig = 24; } a;"
                  "floating_point { exp_dig = 11; mant_dig = 53; align = 64; byte_order = be; } b;",
                  "{a:f32 b:f64be@64}@64");
}

static void integers_that_start_alike_stay_distinct(void **state)
{
    (void)state;
    check_payload("",
                  "integer { /* } */ size = 8; } a; integer { /* } */ size = 16; } b;"
                  "integer { size = 32; } c; integer { size = 32; } d; // }\n",
                  "{a:u8 b:u16 c:u32 d:u32}");
}

static void byte_order_may_be_declared_last(void **state)
{
    (void)state;
    TRACE(trace) = load_metadata(TSDL_TYPES "event { fields := struct { u16 a;"
                                            "integer { size = 16; byte_order = le; } b; }; };"
                                            "trace { major = 1; minor = 3; byte_order = be; };");
    assert_field(trace->streams[0].events[0].payload, "{a:u16be b:u16}");
    assert_int_equal(trace->minor, 3);
}

static void type_names_may_be_c_keywords_and_pointers(void **state)
{
    (void)state;
    check_payload(
        "typealias u64 := unsigned long; typealias u32 := long; typealias u16 := void *;"
        "typealias s8 := const char; typealias u8 := struct page *; typealias u32 := float;",
        "unsigned long a; long b, c; void *d, * const e[2]; const char f; const long g;"
        "struct page *h; float event; u8 const align; struct { u8 x; } string; u8 (i)[2];",
        "{a:u64 b:u32 c:u32 d:u16 e:[2]u16 f:s8 g:u32 h:u8 event:u32 align:u8 string:{x:u8} i:[2]u8}");
}

static void typedefs_declare_several_names_and_arrays(void **state)
{
    (void)state;
    check_payload("typedef u8 one, pair[2], grid[3][4]; typealias u16 [5] := five;",
                  "one a; pair b[7]; grid c; five d; u32 typedef late; late e;",
                  "{a:u8 b:[7][2]u8 c:[3][4]u8 d:[5]u16 e:u32}");
}

static void names_of_types_are_scoped(void **state)
{
    (void)state;
    check_payload("typedef u8 t; struct s { u8 x; };",
                  "struct { typedef u16 t; struct s { t y; }; t a; struct s b; } in; t c; struct s d;",
                  "{in:{a:u16 b:{y:u16}} c:u8 d:{x:u8}}");
    assert_refused(TSDL_START "stream { typedef u8 t; }; event { fields := struct { t a; }; };",
                   SXT_E_CORRUPT, "`t` is not declared");
}

static void containers_align_to_their_contents_but_variants_do_not(void **state)
{
    (void)state;
    check_payload("typealias integer { size = 8; align = 64; } := wide; struct s { u8 x; } align(16);",
                  "struct s a; struct s align(32) b; struct { wide x[0]; } align(2) c; struct {} align;",
                  "{a:{x:u8}@16 b:{x:u8}@32 c:{x:[0]u8@64@64}@64 align:{}@1}@64");
    check_payload("", "enum : u8 { a } t; variant <t> { integer { size = 8; align = 64; } a; } v;",
                  "{t:u8(a=0)>128 v:<128{a=0:u8@64}}");
}

static void labels_count_up_repeat_and_overlap(void **state)
{
    (void)state;
    check_payload("typealias s8 := int; enum e { z = -3 ... -2, y, x, };",
                  "enum e a; enum : u8 { b, \"a \\\"\\x41\\101\\n\" = 4 ... 9, b, _c = 'A', b = 5 } b;",
                  "{a:s8(z=-3..-2 y=-1 x=0) b:u8(b=0|10|5 a \"AA\n=4..9 _c=65)}");
}

static void aligned_characters_become_text(void **state)
{
    (void)state;
    check_payload("",
                  "u8 n; char a[4], b[n], c[2][3], d; string e; string { encoding = ASCII; } f;"
                  "integer { size = 8; align = 1; encoding = UTF8; } g[2];",
                  "{n:u8>128 a:text[4] b:text[<128] c:[2]text[3] d:u8 e:text f:text g:[2]u8@1@1}");
}

static void one_underscore_goes_unless_the_name_is_taken(void **state)
{
    (void)state;
    check_payload("", "u8 _a, __b, _b, _c, c, __n; u8 x[__n], y[a], z[_c];",
                  "{a:u8>129 _b:u8 b:u8 _c:u8>130 c:u8 _n:u8>128 x:[<128]u8 y:[<129]u8 z:[<130]u8}");
}

static void options_match_labels_with_or_without_an_underscore(void **state)
{
    (void)state;
    check_payload(
        "", "enum : u8 { a, _b, _c, c, d } t; variant <t> { u8 _a, b, c, _c, _d, d, none; } v;",
        "{t:u8(a=0 _b=1 _c=2 c=3 d=4)>128 v:<128{a=0:u8 b=1:u8 c=3:u8 _c=2:u8 _d:u8 d=4:u8 none:u8}}");
}

static void a_named_variant_takes_its_tag_at_each_use(void **state)
{
    (void)state;
    check_payload(
        "variant v { u8 a; u16 b; };",
        "enum : u8 { a, b } t; enum : s8 { b = -1, a } u; variant v <t> x; variant v <u> y[2];",
        "{t:u8(a=0 b=1)>128 u:s8(b=-1 a=0)>129 x:<128{a=0:u8 b=1:u16} y:[2]<129{a=0:u8 b=-1:u16}@1}");
}

static void references_search_outward_for_an_earlier_field(void **state)
{
    (void)state;
    check_payload("", "u8 n; struct { u8 a[n]; u8 n; u8 b[n]; } s; u8 c[s.n][n]; struct { u8 n[n]; } t;",
                  "{n:u8>128 s:{a:[<128]u8 n:u8>129 b:[<129]u8} c:[<129][<128]u8 t:{n:[<128]u8}}");
    check_payload("env { count = 3; };", "struct { u8 n; u8 a[event.fields.s.n]; } s[env.count];",
                  "{s:[3]{n:u8>128 a:[<128]u8}}");
}

static void references_reach_every_earlier_scope(void **state)
{
    (void)state;
    TRACE(trace) = load_metadata(
        TSDL_TYPES "trace { byte_order = le; packet.header := struct { u8 n, h; }; };"
                   "event { context := struct { u8 n; }; fields := struct { u8 a[trace.packet.header.n],"
                   "b[stream.packet.context.n], c[stream.event.header.n], d[stream.event.context.n],"
                   "e[event.context.n], f[n], g[h]; }; };"
                   "stream { packet.context := struct { u8 n; }; event.header := struct { u8 n; };"
                   "event.context := struct { u8 n; }; };");
    assert_field(trace->streams[0].events[0].payload,
                 "{a:[<1]u8 b:[<12]u8 c:[<32]u8 d:[<33]u8 e:[<128]u8 f:[<128]u8 g:[<2]u8}");
    assert_int_equal(trace->streams[0].slot_count, 2);
    assert_int_equal(trace->streams[0].events[0].slot_count, 1);
}

static void names_give_roles_and_hide_fields(void **state)
{
    (void)state;
    TRACE(trace) = load_metadata(
        TSDL_TYPES "trace { byte_order = le; packet.header := struct {"
                   "u32 magic; u8 uuid[16]; u8 stream_id, stream_instance_id; }; };"
                   "stream { packet.context := struct { u8 packet_size, content_size, timestamp_begin,"
                   "timestamp_end, events_discarded, packet_seq_num, cpu_id; struct { u8 packet_size; } s; };"
                   "event.header := struct { enum : u8 { a, b } id; variant <id> {"
                   "struct { u8 timestamp; } a; struct { u32 id; u64 timestamp; } b; } v; }; };"
                   "event { fields := struct { u8 id, timestamp, x[events_discarded]; }; };");
    const struct sxt_stream_class *stream = &trace->streams[0];
    assert_field(trace->packet_header,
                 "{magic:u32!1~ uuid:blob[16]!2~ stream_id:u8!4~ stream_instance_id:u8!8~}~");
    assert_field(stream->packet_context,
                 "{packet_size:u8!10~ content_size:u8!20~ timestamp_begin:u8!40~ timestamp_end:u8!80~ "
                 "events_discarded:u8>12!100 packet_seq_num:u8!200~ cpu_id:u8 s:{packet_size:u8}}");
    assert_field(stream->event_header, "{id:u8(a=0 b=1)>32!400 v:<32{a=0:{timestamp:u8!40~}~ "
                                       "b=1:{id:u32!400~ timestamp:u64!40~}~}~}");
    assert_field(stream->events[0].payload, "{id:u8 timestamp:u8 x:[<12]u8}");
    assert_int_equal(stream->clock->frequency, 1000000000);
    assert_false(stream->clock->unix_epoch);
}

static void mapped_integers_are_hidden_even_in_a_payload(void **state)
{
    (void)state;
    const char *time = "typealias integer { size = 8; map = clock.c.value; } := time; clock { name = c; };";
    check_payload(time, "time a; struct { time b[2]; } s;", "{a:u8~ s:{b:[2]u8~~}~}~");
    check_payload(time, "enum : u8 { a, b } t; variant <t> { time a; u8 b; } v; time c;",
                  "{t:u8(a=0 b=1)>128 v:<128{a=0:u8 b=1:u8} c:u8~}");
}

static void check_clock(const char *text, uint64_t frequency, int64_t seconds, uint64_t cycles, bool epoch)
{
    SXT_AUTO(sxt_text) struct sxt_text whole = {0};
    sxt_text_printf(&whole, TSDL_START "stream { event.header := struct { u32 timestamp; }; }; %s", text);
    TRACE(trace) = load_metadata(sxt_text_string(&whole));
    const struct sxt_clock_class *clock = trace->streams[0].clock;
    assert_string_equal(clock->name, "c");
    assert_int_equal(clock->frequency, frequency);
    assert_int_equal(clock->offset_seconds, seconds);
    assert_int_equal(clock->offset_cycles, cycles);
    assert_int_equal(clock->unix_epoch, epoch);
}

static void unmapped_times_use_the_only_clock(void **state)
{
    (void)state;
    check_clock("clock { name = c; };", 1000000000, 0, 0, false);
    check_clock("clock { name = c; offset = 2500; freq = 1000; offset_s = 10; absolute = TRUE; };", 1000, 12,
                500, true);
    check_clock("clock { name = \"c\"; freq = 1000; offset = -1; offset_s = -5; };"
                "env { tracer_name = \"lttng-ust\"; };",
                1000, -6, 999, true);
}

static void a_mapping_picks_the_clock_and_makes_a_time(void **state)
{
    (void)state;
    TRACE(trace) = load_metadata(TSDL_START "clock { name = a; }; clock { name = b; uuid = \"x\"; };"
                                            "stream { event.header := struct {"
                                            "integer { size = 8; map = clock.b.value; } when; }; };");
    assert_field(trace->streams[0].event_header, "{when:u8!40~}~");
    assert_string_equal(trace->streams[0].clock->uid, "x");
}

static void classes_are_sorted_and_keep_their_attributes(void **state)
{
    (void)state;
    TRACE(trace) = load_metadata(
        TSDL_TYPES "trace { byte_order = le; uuid = \"000102ff-0405-0607-0809-0a0b0c0d0e0F\";"
                   "packet.header := struct { u8 stream_id; }; };"
                   "env { a = -2; b = bare; c = \"\\u00e9\\q\"; d = 0xffffffffffffffff; };"
                   "stream { id = 7; event.header := struct { u8 id; }; }; stream { id = 2; };"
                   "callsite { name = \"x\"; func = \"f\"; line = 3; ip = 0x10; };"
                   "event { stream_id = 7; id = 0x10; name = bare; loglevel = 13; model.emf.uri = \"u\"; };"
                   "event { stream_id = 7; id = 3; loglevel = 99; };");
    assert_memory_equal(trace->uuid, "\0\1\2\xff\4\5\6\7\x08\x09\x0a\x0b\x0c\x0d\x0e\x0f", 16);
    assert_int_equal(sxt_env_find(trace, "a")->i, -2);
    assert_string_equal(sxt_env_string(trace, "b"), "bare");
    assert_string_equal(sxt_env_string(trace, "c"), "\xc3\xa9\\q");
    assert_int_equal(sxt_env_find(trace, "d")->kind, SXT_UINT);

    const struct sxt_stream_class *stream = &trace->streams[1];
    assert_int_equal(stream->id, 7);
    assert_null(stream->clock);
    assert_string_equal(stream->events[0].name, "");
    assert_int_equal(stream->events[0].log_level, SXT_NO_LOG_LEVEL);
    assert_int_equal(stream->events[1].id, 16);
    assert_int_equal(stream->events[1].log_level, 13);
    assert_string_equal(stream->events[1].emf_uri, "u");
    assert_ptr_equal(stream->events[1].stream, stream);
}

static void odd_starts_and_ends_are_accepted(void **state)
{
    (void)state;
#define BODY "trace {\r\n byte_order = le;\r\n};\r\nevent { name = e; stream_id = 4; };"
#define TEXT(literal)                                                                                        \
    {                                                                                                        \
        literal, sizeof(literal) - 1                                                                         \
    }
    static const struct sxt_str texts[] = {
        TEXT("\n/* CTF 1.8 */\n" BODY),
        TEXT(BODY "\n\0"),
        TEXT(BODY "\xff\n"),
        TEXT(BODY "\""),
        TEXT(BODY "// x"),
        TEXT("\xef\xbb\xbf" BODY),
    };
    for (size_t i = 0; i < SXT_COUNT(texts); i++) {
        TRACE(trace) = NULL;
        assert_null(try_metadata(texts[i], NULL, &trace));
        assert_int_equal(trace->streams[0].id, 4);
        assert_string_equal(trace->streams[0].events[0].name, "e");
    }
}

static void collect(void *context, enum sxt_severity severity, const char *text)
{
    sxt_text_printf(context, "%d %s\n", severity, text);
}

static void unknown_attributes_give_one_warning(void **state)
{
    (void)state;
    SXT_AUTO(sxt_text) struct sxt_text said = {0};
    struct sxt_monitor monitor = {.message = collect, .context = &said};
    TRACE(trace) = NULL;
    assert_null(try_metadata(
        sxt_str(TSDL_START "\nevent { a.b = 1; c := struct { integer { size = 1; d = e; } f; }; };"),
        &monitor, &trace));
    assert_string_equal(sxt_text_string(&said),
                        "1 metadata:2:9: ignoring the unknown attribute `a.b`, and others after it\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_take_their_attributes_and_defaults),
        cmocka_unit_test(integers_that_start_alike_stay_distinct),
        cmocka_unit_test(byte_order_may_be_declared_last),
        cmocka_unit_test(type_names_may_be_c_keywords_and_pointers),
        cmocka_unit_test(typedefs_declare_several_names_and_arrays),
        cmocka_unit_test(names_of_types_are_scoped),
        cmocka_unit_test(containers_align_to_their_contents_but_variants_do_not),
        cmocka_unit_test(labels_count_up_repeat_and_overlap),
        cmocka_unit_test(aligned_characters_become_text),
        cmocka_unit_test(one_underscore_goes_unless_the_name_is_taken),
        cmocka_unit_test(options_match_labels_with_or_without_an_underscore),
        cmocka_unit_test(a_named_variant_takes_its_tag_at_each_use),
        cmocka_unit_test(references_search_outward_for_an_earlier_field),
        cmocka_unit_test(references_reach_every_earlier_scope),
        cmocka_unit_test(names_give_roles_and_hide_fields),
        cmocka_unit_test(mapped_integers_are_hidden_even_in_a_payload),
        cmocka_unit_test(unmapped_times_use_the_only_clock),
        cmocka_unit_test(a_mapping_picks_the_clock_and_makes_a_time),
        cmocka_unit_test(classes_are_sorted_and_keep_their_attributes),
        cmocka_unit_test(odd_starts_and_ends_are_accepted),
        cmocka_unit_test(unknown_attributes_give_one_warning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
