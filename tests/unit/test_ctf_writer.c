// What the writer writes, our reader must read back.
#include "base/file.h"
#include "ctf/tsdl/emit.h"
#include "ctf/walk.h"
#include "ctf/writer.h"
#include "support/classes.h"
#include "support/gen.h"

static void describe_event(void *context, const struct sxt_event *event)
{
    sxt_text_printf(context, "\n%s at %" PRId64 " in %" PRIu64 ": ", event->cls->name, event->time,
                    (uint64_t)event->packet->stream_index);
    for (enum sxt_scope scope = SXT_COMMON_CONTEXT; scope < SXT_SCOPE_COUNT; scope++) {
        struct sxt_walk walk;
        sxt_walk_start(&walk, event, scope);
        sxt_walk_json(&walk, sxt_scope_root(event->cls, scope), context);
    }
}

static const char *describe_trace(struct temp_trace *folder, struct sxt_text *out)
{
    const struct sxt_set *set = temp_trace_open(folder, NULL);
    visit_events(set, &SXT_EVERYTHING, describe_event, out);
    for (size_t i = 0; i < set->stream_count; i++)
        sxt_text_printf(out, "\n%" PRIu64 " packets, %" PRIu64 " discarded", set->streams[i].packets,
                        set->streams[i].discarded_events);
    assert_int_equal(sxt_damage_count(set->damage), 0);
    return sxt_text_string(out);
}

static void random_classes_describe_the_same_events_once_written(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 100; seed++) {
        SXT_AUTO(gen_trace) struct gen_trace *trace = gen_trace_create(seed, gen_write_tsdl);
        SXT_AUTO(sxt_text) struct sxt_text original = {0}, written = {0}, before = {0}, after = {0};
        gen_write_tsdl(trace, &original);
        SXT_AUTO(sxt_trace_class) struct sxt_trace_class *cls = load_metadata(sxt_text_string(&original));
        assert_ok(sxt_tsdl_emit(cls, &written));
        describe_trace(trace->folder, &before);
        temp_trace_write(trace->folder, "metadata", written.data, written.length);
        if (strcmp(describe_trace(trace->folder, &after), sxt_text_string(&before)) != 0)
            fail_msg("seed %" PRIu64 " reads differently in %s", seed, trace->folder->path);
    }
}

static struct sxt_trace_class *declare(const struct sxt_field_class *fields, size_t count)
{
    static const struct sxt_clock_class clock = {.name = "a \"clock\"", .uid = "?", .frequency = SXT_SECOND};
    SXT_AUTO(sxt_builder) struct sxt_builder builder = {0};
    struct sxt_stream_draft *stream;
    assert_ok(sxt_builder_init(&builder));
    assert_ok(sxt_builder_add_stream(&builder, 3, &stream));
    assert_ok(sxt_ctf_declare_framing(&builder, stream, NULL, 0));
    assert_ok(SXT_PUSH(&builder.env, (struct sxt_env_entry){"1 = 2;", sxt_int(-1)}));
    stream->cls.clock = &clock;
    for (uint64_t id = 0; id <= SXT_CTF_EXTENDED_ID; id += SXT_CTF_EXTENDED_ID) {
        struct sxt_event_class *event;
        assert_ok(sxt_builder_add_event(&builder, stream, id, &event));
        event->name = id ? "far" : "near";
        assert_ok(sxt_ctf_declare_struct(&builder, fields, count, &event->payload));
    }
    struct sxt_trace_class *trace;
    assert_ok(sxt_builder_finish(&builder, &trace));
    return trace;
}

#define BYTE(name) SXT_CTF_INTEGER(name, SXT_FIELD_UNSIGNED, 8, .base = 10)

static void any_field_name_gives_metadata_that_loads(void **state)
{
    (void)state;
    static const struct sxt_field_class fields[] = {BYTE("struct"), BYTE("_x"),     BYTE("9"),
                                                    BYTE("a;\"}"),  BYTE("a____3"), BYTE("Bool")};
    SXT_AUTO(sxt_trace_class) struct sxt_trace_class *trace = declare(fields, SXT_COUNT(fields));
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    assert_ok(sxt_tsdl_emit(trace, &text));
    SXT_AUTO(sxt_trace_class) struct sxt_trace_class *loaded = load_metadata(sxt_text_string(&text));
    assert_field(loaded->streams->events->payload, "{struct:u8 _x:u8 9:u8 a____3_:u8 a____3:u8 Bool_5:u8}");
}

static void what_tsdl_cannot_say_is_refused(void **state)
{
    (void)state;
    static const struct sxt_field_class leb128[] = {
        SXT_CTF_INTEGER("n", SXT_FIELD_UNSIGNED, 0, .extent = SXT_EXTENT_TERMINATED)};
    SXT_AUTO(sxt_trace_class) struct sxt_trace_class *trace = declare(leb128, 1);
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    SXT_AUTO(sxt_error) struct sxt_error *err = must(sxt_tsdl_emit(trace, &text));
    assert_int_equal(err->code, SXT_E_UNSUPPORTED);
}

static const struct sxt_field_class text_field[] = {
    {.name = "s", .kind = SXT_FIELD_STRING, .extent = SXT_EXTENT_TERMINATED, .alignment = 8}};

static void open_stream(const struct temp_trace *folder, const struct sxt_trace_class *trace,
                        struct sxt_ctf_stream *stream)
{
    struct sxt_ctf_stream_options options = {
        .folder = folder->path, .name = "stream", .cls = trace->streams, .packet_bytes = 256};
    assert_ok(sxt_ctf_stream_init(stream, &options));
}

static void any_step_id_and_size_reads_back(void **state)
{
    (void)state;
    SXT_AUTO(temp_trace) struct temp_trace *folder = temp_trace_create();
    SXT_AUTO(sxt_trace_class) struct sxt_trace_class *trace = declare(text_field, 1);
    assert_ok(sxt_ctf_write_metadata(folder->path, 0, trace));
    SXT_AUTO(sxt_ctf_stream) struct sxt_ctf_stream stream = {0};
    open_stream(folder, trace, &stream);
    SXT_AUTO(sxt_text) struct sxt_text expected = {0}, actual = {0};
    struct rng rng = {1};
    uint64_t time = 0, discarded = 0;
    for (int i = 0; i < 2000; i++) {
        time += RNG_PICK(&rng, 0, 1, 1000, INT32_MAX, UINT32_MAX, UINT64_C(1) << 32, UINT64_C(1) << 40);
        if (rng_one_in(&rng, 50) || !i) {
            assert_ok(sxt_ctf_lose_events(&stream, 7, time));
            discarded += 7;
        } else if (rng_one_in(&rng, 50)) {
            assert_ok(sxt_ctf_cut(&stream, time));
        }
        int length = (int)RNG_PICK(&rng, 1, 5, 20, 20, 20, 20, 700);
        bool far = rng_one_in(&rng, 5);
        assert_ok(sxt_ctf_room(&stream, time, (size_t)length + 1));
        uint8_t *out = sxt_ctf_put_header(&stream, far ? SXT_CTF_EXTENDED_ID : 0, time);
        sxt_ctf_commit(&stream, out + snprintf((char *)out, (size_t)length + 1, "%0*d", length, i % 10) + 1);
        sxt_text_printf(&expected, "\n%s at %" PRIu64 " in 0: nullnull{\"s\":\"%0*d\"}", far ? "far" : "near",
                        time, length, i % 10);
    }
    assert_ok(sxt_ctf_cut(&stream, time));
    sxt_text_printf(&expected, "\n%" PRIu64 " packets, %" PRIu64 " discarded", stream.packets, discarded);
    assert_true(strcmp(describe_trace(folder, &actual), sxt_text_string(&expected)) == 0);
}

static void an_existing_file_is_never_written_to(void **state)
{
    (void)state;
    static const char *const names[] = {"metadata", "stream", "index/stream.idx"};
    SXT_AUTO(sxt_trace_class) struct sxt_trace_class *trace = declare(text_field, 1);
    for (size_t i = 0; i < SXT_COUNT(names); i++) {
        SXT_AUTO(temp_trace) struct temp_trace *folder = temp_trace_create();
        temp_trace_write(folder, names[i], "mine", 4);
        SXT_AUTO(sxt_ctf_stream) struct sxt_ctf_stream stream = {0};
        open_stream(folder, trace, &stream);
        SXT_AUTO(sxt_error)
        struct sxt_error *err = i ? sxt_ctf_cut(&stream, 0) : sxt_ctf_write_metadata(folder->path, 0, trace);
        SXT_AUTO(sxt_text) struct sxt_text kept = {0};
        assert_ok(sxt_read_file(((struct sxt_error *)must(err))->file, 100, &kept));
        assert_string_equal(sxt_text_string(&kept), "mine");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_classes_describe_the_same_events_once_written),
        cmocka_unit_test(any_field_name_gives_metadata_that_loads),
        cmocka_unit_test(what_tsdl_cannot_say_is_refused),
        cmocka_unit_test(any_step_id_and_size_reads_back),
        cmocka_unit_test(an_existing_file_is_never_written_to),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
