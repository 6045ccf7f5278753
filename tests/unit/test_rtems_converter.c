// The converter against simulated targets, read back by our own reader.
#include <signal.h>
#include <sys/resource.h>

#include "base/file.h"
#include "ctf/accessor.h"
#include "import/rtems/converter.h"
#include "import/rtems/state.h"
#include "support/record_stream.h"
#include "support/rng.h"
#include "support/temp_trace.h"

#define WRAP (UINT64_C(1) << 22)
// A count is a nanosecond.
#define TARGET(cpus) ((struct record_target){RECORD_LE32, 10, cpus, SXT_SECOND, 4096})

struct seen {
    const char *name;
    sxt_ns time;
    unsigned cpu;
    uint64_t prev, next;
    char next_name[17];
};

struct result {
    struct temp_trace *folder;
    struct sxt_rtems_converter *converter;
    struct sxt_error *err; // The first.
    SXT_ARRAY(struct seen) events;
};

static void result_deinit(struct result *result)
{
    sxt_rtems_converter_destroy(result->converter);
    temp_trace_destroy(result->folder);
    sxt_error_destroy(result->err);
    free(result->events.items);
}
SXT_DEFINE_AUTO_VALUE(result)

static struct result start(struct sxt_rtems_options options)
{
    struct result result = {.folder = temp_trace_create()};
    options.folder = result.folder->path;
    options.source = "input";
    assert_ok(sxt_rtems_converter_create(&options, &result.converter));
    return result;
}

static struct sxt_value field(const struct sxt_event *event, const char *name, struct sxt_arena *arena)
{
    const struct sxt_accessor *accessor;
    struct sxt_value value = sxt_null();
    assert_ok(
        sxt_accessor_create(arena, event->cls, SXT_PAYLOAD, &(struct sxt_path_step){name, 0}, 1, &accessor));
    assert_true(accessor && sxt_accessor_read(accessor, event, arena, &value));
    return value;
}

static void note_event(void *context, const struct sxt_event *event)
{
    struct result *result = context;
    struct seen seen = {.name = event->cls->name, .time = event->time, .cpu = (unsigned)sxt_event_cpu(event)};
    if (strcmp(seen.name, "sched_switch") == 0) {
        SXT_AUTO(sxt_arena) struct sxt_arena arena = {0};
        seen.prev = field(event, "prev_tid", &arena).u;
        seen.next = field(event, "next_tid", &arena).u;
        struct sxt_str name = field(event, "next_comm", &arena).s;
        memcpy(seen.next_name, name.data, name.length);
    }
    assert_ok(SXT_PUSH(&result->events, seen));
}

static void read_back(struct result *result)
{
    const struct sxt_set *set = temp_trace_open(result->folder, NULL);
    result->events.count = 0;
    visit_events(set, &SXT_EVERYTHING, note_event, result);
    assert_int_equal(sxt_damage_count(set->damage), 0);
}

static void feed(struct result *result, const struct record_stream *stream)
{
    result->err = sxt_rtems_feed(result->converter, stream->bytes.data, stream->bytes.length);
}

static void finish(struct result *result)
{
    struct sxt_error *err = sxt_rtems_finish(result->converter);
    if (result->err)
        sxt_error_destroy(err);
    else
        result->err = err;
}

static struct result convert(const struct record_stream *stream)
{
    struct result result = start((struct sxt_rtems_options){0});
    feed(&result, stream);
    finish(&result);
    assert_ok(result.err);
    read_back(&result);
    assert_int_equal(result.events.count, sxt_rtems_count(result.converter).events);
    return result;
}

// The one of that name with this many before it, or NULL.
static const struct seen *find(const struct result *result, const char *name, size_t skip)
{
    for (size_t i = 0; i < result->events.count; i++) {
        if (strcmp(result->events.items[i].name, name) == 0 && !skip--)
            return &result->events.items[i];
    }
    return NULL;
}

// Fixed point costs a nanosecond or two.
#define assert_near(time, truth) assert_in_range(time, (truth)-2, (truth) + 2)

static void assert_at(const struct result *result, const char *name, size_t skip, uint64_t time)
{
    const struct seen *event = must((void *)find(result, name, skip));
    assert_near(event->time, time);
}

static uint32_t tid_of(uint32_t id)
{
    return id >= RECORD_TASK ? id : 0;
}

static void assert_true_switches(const struct result *result, const struct record_stream *stream)
{
    assert_true(stream->switches.count > 0);
    for (unsigned cpu = 0; cpu < stream->target.cpus; cpu++) {
        const struct seen *event = result->events.items, *end = event + result->events.count;
        for (size_t i = 0; i < stream->switches.count; i++) {
            const struct record_switch *truth = &stream->switches.items[i];
            if (truth->cpu != cpu)
                continue;
            while (event < end && (event->cpu != cpu || strcmp(event->name, "sched_switch") != 0))
                event++;
            assert_true(event < end);
            assert_near(event->time, truth->time);
            assert_int_equal(event->prev, tid_of(truth->prev));
            assert_int_equal(event->next, tid_of(truth->next));
            char name[32] = "";
            if (stream->target.version >= 5)
                snprintf(name, sizeof(name), event->next ? "task-%u" : "IDLE/%u",
                         event->next ? truth->next - RECORD_TASK : cpu);
            assert_string_equal(event->next_name, name);
            event++;
        }
    }
    assert_null(find(result, "sched_switch", stream->switches.count));
}

static void switches_have_true_times_in_every_format_and_version(void **state)
{
    (void)state;
    static const uint64_t frequencies[] = {32768, 1000000, 66666667, 4000000000};
    for (unsigned seed = 0; seed < 18; seed++) {
        SXT_AUTO(record_stream) struct record_stream stream = {0};
        record_open(&stream, (struct record_target){0x11 * (1 + seed % 4), 2 + seed % 9, 1 + seed % 3,
                                                    frequencies[seed / 2 % 4], 4096});
        record_simulate(&stream, seed, 1000, 20, 60);
        SXT_AUTO(result) struct result result = convert(&stream);
        assert_true_switches(&result, &stream);
    }
}

static void any_of_many_cpus_has_its_own_stream(void **state)
{
    (void)state;
    SXT_AUTO(record_stream) struct record_stream stream = {0};
    record_open(&stream, TARGET(130));
    record_simulate(&stream, 1, 5, 2, 40);
    SXT_AUTO(result) struct result result = convert(&stream);
    assert_true_switches(&result, &stream);
}

static void overflows_keep_true_times_and_count_as_discarded(void **state)
{
    (void)state;
    SXT_AUTO(record_stream) struct record_stream stream = {0};
    record_open(&stream, (struct record_target){RECORD_BE64, 10, 2, 100000000, 64});
    record_simulate(&stream, 1, 5, 30, 200);
    SXT_AUTO(result) struct result result = convert(&stream);
    assert_true_switches(&result, &stream);
    const struct sxt_stream *streams = result.folder->set->streams;
    assert_true(stream.lost > 0);
    assert_int_equal(streams[0].discarded_events + streams[1].discarded_events, stream.lost);
    assert_null(find(&result, "UNRELIABLE_TIME", 0));
}

static void a_loss_lies_between_the_items_around_it(void **state)
{
    (void)state;
    SXT_AUTO(record_stream) struct record_stream stream = {0};
    record_open(&stream, TARGET(1));
    record_uptime(&stream, 1000);
    record_put(&stream, "USER_0", 2000, 0);
    record_put(&stream, "PER_CPU_OVERFLOW", 0, 77);
    record_put(&stream, "USER_1", 9 * WRAP, 0);
    record_uptime(&stream, 9 * WRAP + 5000);
    SXT_AUTO(result) struct result result = convert(&stream);
    const struct sxt_stream *cpu = result.folder->set->streams;
    assert_int_equal(cpu->losses.count, 1);
    assert_int_equal(cpu->losses.items->count, 77);
    assert_near(cpu->losses.items->span.begin, 2000);
    assert_near(cpu->losses.items->span.end, 9 * WRAP);
}

static void wraps_hidden_by_two_overflows_are_shared_out_and_marked(void **state)
{
    (void)state;
    SXT_AUTO(record_stream) struct record_stream stream = {0};
    record_open(&stream, TARGET(1));
    record_uptime(&stream, 1000);
    record_put(&stream, "PER_CPU_OVERFLOW", 0, 300);
    record_put(&stream, "USER_0", 3 * WRAP + 7000, 0);
    record_put(&stream, "PER_CPU_OVERFLOW", 0, 500);
    record_put(&stream, "USER_1", 8 * WRAP + 9000, 0);
    record_uptime(&stream, 8 * WRAP + 9500);
    SXT_AUTO(result) struct result result = convert(&stream);
    assert_at(&result, "USER_0", 0, 3 * WRAP + 7000);
    assert_at(&result, "USER_1", 0, 8 * WRAP + 9000);
    assert_at(&result, "UNRELIABLE_TIME", 0, 3 * WRAP + 7000);
}

static void items_held_at_the_end_follow_on_from_the_last_time(void **state)
{
    (void)state;
    SXT_AUTO(record_stream) struct record_stream stream = {0};
    record_open(&stream, TARGET(1));
    record_uptime(&stream, SXT_SECOND);
    record_put(&stream, "USER_0", SXT_SECOND + 500000, 0);
    record_put(&stream, "PER_CPU_OVERFLOW", 0, 3);
    record_put(&stream, "USER_1", SXT_SECOND + 600000, 0);
    SXT_AUTO(result) struct result result = convert(&stream);
    assert_at(&result, "UNRELIABLE_TIME", 0, SXT_SECOND + 500000);
    assert_at(&result, "USER_1", 0, SXT_SECOND + 600000);
}

static void only_an_out_and_an_in_at_one_time_on_one_cpu_are_a_switch(void **state)
{
    (void)state;
    SXT_AUTO(record_stream) struct record_stream stream = {0};
    record_open(&stream, TARGET(2));
    record_uptime(&stream, 1000);
    record_put(&stream, "THREAD_SWITCH_OUT", 2000, RECORD_TASK);
    record_put(&stream, "PROCESSOR", 0, 1);
    record_uptime(&stream, 1000);
    record_put(&stream, "THREAD_SWITCH_IN", 2000, RECORD_TASK + 1);
    record_put(&stream, "THREAD_SWITCH_OUT", 3000, RECORD_TASK + 1);
    record_put(&stream, "THREAD_SWITCH_IN", 4000, RECORD_TASK + 2);
    record_put(&stream, "PROCESSOR", 0, 0);
    record_put(&stream, "THREAD_SWITCH_IN", 2000, RECORD_TASK + 3);
    record_put(&stream, "THREAD_SWITCH_IN", 2000, RECORD_TASK + 4);
    SXT_AUTO(result) struct result result = convert(&stream);
    const struct seen *only = must((void *)find(&result, "sched_switch", 0));
    assert_true(only->cpu == 0 && only->prev == RECORD_TASK && only->next == RECORD_TASK + 3);
    assert_null(find(&result, "sched_switch", 1));
}

static void names_do_not_wait_for_a_cpu_that_is_held_back(void **state)
{
    (void)state;
    SXT_AUTO(record_stream) struct record_stream stream = {0};
    record_open(&stream, TARGET(2));
    record_put(&stream, "PROCESSOR", 0, 0);
    record_put(&stream, "THREAD_CREATE", 500, RECORD_TASK + 50);
    record_name(&stream, "a_name_that_is_too_long");
    record_put(&stream, "PROCESSOR", 0, 1);
    record_uptime(&stream, 1000);
    record_switch(&stream, 2000, RECORD_IDLE, RECORD_TASK);
    record_switch(&stream, 3000, RECORD_TASK, RECORD_TASK + 50);
    SXT_AUTO(result) struct result result = convert(&stream);
    assert_string_equal(find(&result, "sched_switch", 0)->next_name, "task-0");
    assert_string_equal(find(&result, "sched_switch", 1)->next_name, "a_name_that_is_t");
}

static void read_file(const struct result *result, const char *name, struct sxt_text *out)
{
    SXT_AUTO(sxt_text) struct sxt_text path = {0};
    sxt_text_printf(&path, "%s/%s", result->folder->path, name);
    assert_ok(sxt_read_file(sxt_text_string(&path), SIZE_MAX / 2, out));
}

static void pieces_of_any_size_give_the_same_trace(void **state)
{
    (void)state;
    static const char *const files[] = {"metadata", "stream_0", "stream_1", "index/stream_1.idx"};
    for (uint64_t seed = 0; seed < 8; seed++) {
        SXT_AUTO(record_stream) struct record_stream stream = {0};
        record_open(&stream, (struct record_target){0x11 * (1 + seed % 4), 9 + seed / 4, 2, 50000000, 128});
        record_simulate(&stream, seed, 1, 20, 100);
        SXT_AUTO(result)
        struct result whole = convert(&stream), pieces = start((struct sxt_rtems_options){0});
        struct rng rng = {seed};
        for (size_t at = 0, size; at < stream.bytes.length; at += size) {
            size = rng_below(&rng, 30);
            size = SXT_MIN(size, stream.bytes.length - at);
            assert_ok(sxt_rtems_feed(pieces.converter, stream.bytes.data + at, size));
        }
        assert_ok(sxt_rtems_finish(pieces.converter));
        for (size_t i = 0; i < SXT_COUNT(files); i++) {
            SXT_AUTO(sxt_text) struct sxt_text expected = {0}, actual = {0};
            read_file(&whole, files[i], &expected);
            read_file(&pieces, files[i], &actual);
            assert_int_equal(actual.length, expected.length);
            assert_memory_equal(actual.data, expected.data, actual.length);
        }
    }
}

static void a_flush_puts_all_that_is_dated_on_disk(void **state)
{
    (void)state;
    SXT_AUTO(record_stream) struct record_stream stream = {0};
    record_open(&stream, TARGET(2));
    record_simulate(&stream, 1, 1, 3, 100);
    SXT_AUTO(result) struct result result = start((struct sxt_rtems_options){0});
    feed(&result, &stream);
    assert_ok(sxt_rtems_flush(result.converter));
    read_back(&result);
    assert_true_switches(&result, &stream);
}

static void a_later_dump_keeps_its_times_unless_the_target_booted_again(void **state)
{
    (void)state;
    static const uint64_t sent[] = {5500000000, 7500000000, 2250000000, 3250000000},
                          shown[] = {5500000000, 7500000000, 10250000000, 11250000000};
    SXT_AUTO(result) struct result result = start((struct sxt_rtems_options){0});
    for (size_t i = 0; i < SXT_COUNT(sent); i++) {
        SXT_AUTO(record_stream) struct record_stream stream = {0};
        record_open(&stream, TARGET(1));
        record_put(&stream, "USER_0", sent[i], 0);
        record_uptime(&stream, sent[i] + 1000);
        assert_ok(sxt_rtems_restart(result.converter));
        assert_ok(sxt_rtems_feed(result.converter, stream.bytes.data, stream.bytes.length));
    }
    assert_ok(sxt_rtems_finish(result.converter));
    read_back(&result);
    for (size_t i = 0; i < SXT_COUNT(shown); i++)
        assert_at(&result, "USER_0", i, shown[i]);
    assert_int_equal(result.folder->set->streams->lost_packets, 1);
}

static void a_stream_error_has_its_offset_and_keeps_what_was_good(void **state)
{
    (void)state;
    static const struct {
        const char *event, *words;
        uint64_t data;
    } faults[] = {{"PROCESSOR", "CPU 2", 2},
                  {"FREQUENCY", "0 Hz", 0},
                  {"VERSION", "second VERSION", 10},
                  {"PROCESSOR_MAXIMUM", "second PROCESSOR_MAXIMUM", 5},
                  {"USER_0", "ends inside an item", 0},
                  {NULL, "second header", 0}};
    for (size_t i = 0; i < 2 * SXT_COUNT(faults); i++) {
        SXT_AUTO(record_stream) struct record_stream stream = {0};
        record_open(&stream, (struct record_target){i % 2 ? RECORD_BE64 : RECORD_LE32, 10, 2, 1000000, 4096});
        record_simulate(&stream, i, 1, 2, 100);
        size_t offset = stream.bytes.length;
        if (faults[i / 2].event)
            record_put(&stream, faults[i / 2].event, 0, faults[i / 2].data);
        else
            record_open(&stream, stream.target);
        stream.bytes.length -= strstr(faults[i / 2].words, "inside") != NULL;
        SXT_AUTO(result) struct result result = start((struct sxt_rtems_options){0});
        feed(&result, &stream);
        finish(&result);
        const struct sxt_error *err = must(result.err);
        assert_int_equal(err->code, SXT_E_CORRUPT);
        assert_int_equal(err->offset, offset);
        assert_non_null(strstr(err->message, faults[i / 2].words));
        read_back(&result);
        assert_true_switches(&result, &stream);
    }
}

static void a_bad_opening_is_refused_at_its_place(void **state)
{
    (void)state;
    // The format word, the magic number, the first item, the version, and the highest CPU.
    static const struct {
        size_t byte, offset;
    } faults[] = {{1, 0}, {5, 0}, {8, 8}, {12, 8}, {21, 16}};
    for (size_t i = 0; i < SXT_COUNT(faults); i++) {
        SXT_AUTO(record_stream) struct record_stream stream = {0};
        record_open(&stream, TARGET(1));
        stream.bytes.data[faults[i].byte] ^= 4;
        SXT_AUTO(result) struct result result = start((struct sxt_rtems_options){0});
        feed(&result, &stream);
        assert_int_equal(((struct sxt_error *)must(result.err))->offset, faults[i].offset);
    }
}

static void holding_back_is_bounded_and_loses_nothing(void **state)
{
    (void)state;
    SXT_AUTO(record_stream) struct record_stream stream = {0};
    record_open(&stream, TARGET(1));
    SXT_AUTO(result) struct result result = start((struct sxt_rtems_options){0});
    feed(&result, &stream);
    stream.bytes.length = 0;
    for (unsigned i = 0; i < 1024; i++)
        record_put(&stream, "USER_0", 1, i);
    for (unsigned i = 0; i < SXT_RTEMS_MAX_HELD / 1024; i++) {
        assert_int_equal(sxt_rtems_count(result.converter).events, 0);
        assert_ok(sxt_rtems_feed(result.converter, stream.bytes.data, stream.bytes.length));
    }
    // With PER_CPU_COUNT, FREQUENCY and UNRELIABLE_TIME.
    assert_int_equal(sxt_rtems_count(result.converter).events, SXT_RTEMS_MAX_HELD + 3);
}

static void a_full_disk_leaves_a_trace_that_opens(void **state)
{
    (void)state;
    SXT_AUTO(record_stream) struct record_stream stream = {0};
    record_open(&stream, TARGET(2));
    record_simulate(&stream, 1, 1, 40, 1000);
    SXT_AUTO(result) struct result result = start((struct sxt_rtems_options){0});
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){400000, usual.rlim_max}), 0);
    feed(&result, &stream);
    finish(&result);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);
    assert_int_equal(((struct sxt_error *)must(result.err))->code, SXT_E_IO);
    read_back(&result);
    assert_in_range(result.events.count, 10000, sxt_rtems_count(result.converter).events - 1);
}

static void no_name_breaks_the_metadata(void **state)
{
    (void)state;
    const char *names[SXT_RTEMS_EVENT_COUNT] = {[512] = "a\"; };\\\n\0011/*\xff"};
    SXT_AUTO(record_stream) struct record_stream stream = {0};
    record_open(&stream, TARGET(1));
    record_uptime(&stream, 1000);
    record_put(&stream, "USER_0", 2000, 0);
    SXT_AUTO(result)
    struct result result = start((struct sxt_rtems_options){.event_names = names, .hostname = names[512]});
    feed(&result, &stream);
    assert_ok(sxt_rtems_finish(result.converter));
    read_back(&result);
    assert_at(&result, names[512], 0, 2000);
    assert_string_equal(sxt_env_string(result.folder->set->streams->cls->trace, "hostname"), names[512]);
}

static void every_version_has_the_published_numbers(void **state)
{
    (void)state;
    const char *shared = getenv("SEXTANT_SHARED");
    SXT_AUTO(sxt_text) struct sxt_text path = {0}, table = {0};
    sxt_text_printf(&path, "%s/rtems/event-numbers-by-version.csv", shared ? shared : "../shared");
    SXT_AUTO(sxt_error) struct sxt_error *absent = sxt_read_file(sxt_text_string(&path), 1 << 20, &table);
    if (absent) {
        print_message("no reference data at %s\n", sxt_text_string(&path));
        return;
    }
    char *rest = strchr(sxt_text_string(&table), '\n'), name[SXT_RTEMS_NAME_SIZE];
    for (unsigned number = 0; number < SXT_RTEMS_EVENT_COUNT; number++) {
        assert_int_equal(strtoul(strtok_r(NULL, ",\r\n", &rest), NULL, 10), number);
        for (unsigned version = 1; version <= SXT_RTEMS_LATEST_VERSION; version++) {
            const char *published = strtok_r(NULL, ",\r\n", &rest);
            assert_string_equal(sxt_rtems_event_name(version, number, name), published);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(switches_have_true_times_in_every_format_and_version),
        cmocka_unit_test(any_of_many_cpus_has_its_own_stream),
        cmocka_unit_test(overflows_keep_true_times_and_count_as_discarded),
        cmocka_unit_test(a_loss_lies_between_the_items_around_it),
        cmocka_unit_test(wraps_hidden_by_two_overflows_are_shared_out_and_marked),
        cmocka_unit_test(items_held_at_the_end_follow_on_from_the_last_time),
        cmocka_unit_test(only_an_out_and_an_in_at_one_time_on_one_cpu_are_a_switch),
        cmocka_unit_test(names_do_not_wait_for_a_cpu_that_is_held_back),
        cmocka_unit_test(pieces_of_any_size_give_the_same_trace),
        cmocka_unit_test(a_flush_puts_all_that_is_dated_on_disk),
        cmocka_unit_test(a_later_dump_keeps_its_times_unless_the_target_booted_again),
        cmocka_unit_test(a_stream_error_has_its_offset_and_keeps_what_was_good),
        cmocka_unit_test(a_bad_opening_is_refused_at_its_place),
        cmocka_unit_test(holding_back_is_bounded_and_loses_nothing),
        cmocka_unit_test(a_full_disk_leaves_a_trace_that_opens),
        cmocka_unit_test(no_name_breaks_the_metadata),
        cmocka_unit_test(every_version_has_the_published_numbers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
