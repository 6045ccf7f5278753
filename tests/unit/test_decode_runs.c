// The decoder's tightest loop, which only packed events under LTTng's headers reach: long runs of one size,
// changes of size, strings, and clocks near the end of their range.
#include "base/array.h"
#include "ctf/plan.h"
#include "support/rng.h"
#include "support/temp_trace.h"
#include "support/testing.h"
#include "trace/scan.h"

enum { SHORT, ALSO_SHORT, LONG, TWO_STRINGS, CLASS_COUNT };
enum { EVENTS = 3000, SEEDS = 40 };

struct made_event {
    uint64_t id, cycles, end_bit;
};

struct recording {
    struct rng rng;
    bool compact;
    int64_t origin;
    struct temp_trace *folder;
    struct made_event events[EVENTS];
    size_t next;
    const bool *wanted; // Or NULL for all.
};

static void write_metadata(const struct recording *recording)
{
    bool compact = recording->compact;
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_text_printf(
        &text,
        "/* CTF 1.8 */ trace { major = 1; minor = 8; byte_order = le; };"
        "clock { name = c; freq = 1000000000; offset_s = %" PRId64 "; };"
        "typealias integer { size = 32; align = 8; } := u32;"
        "stream { event.header := struct {"
        "  enum : integer { size = %d; align = 1; } { compact = 0 ... %d, extended = %d } id;"
        "  variant <id> {"
        "    struct { integer { size = %d; align = 1; map = clock.c.value; } timestamp; } compact;"
        "    struct { u32 id; integer { size = 64; align = 8; map = clock.c.value; } timestamp; } extended;"
        "  } v;"
        "} align(8); };"
        "event { id = 0; name = a; fields := struct { u32 x; }; };"
        "event { id = 1; name = b; fields := struct { u32 y; }; };"
        "event { id = 2; name = c; fields := struct { u32 x; u32 y; u32 z; }; };"
        "event { id = 3; name = d; fields := struct { u32 x; string s; string t; u32 y; }; };",
        recording->origin / SXT_SECOND, compact ? 5 : 16, compact ? 30 : 65534, compact ? 31 : 65535,
        compact ? 27 : 32);
    temp_trace_write(recording->folder, "metadata", text.data, text.length);
}

static void put_header(struct recording *recording, uint64_t id, uint64_t cycles, bool extended)
{
    struct bit_writer *out = &recording->folder->stream;
    bits_put(out, extended ? UINT64_MAX : id, recording->compact ? 5 : 16, false);
    if (extended) {
        bits_align(out, 8);
        bits_put(out, id, 32, false);
    }
    bits_put(out, cycles, extended ? 64 : recording->compact ? 27 : 32, false);
}

static void put_string(struct recording *recording)
{
    uint64_t length = rng_one_in(&recording->rng, 300) ? 70000 : rng_below(&recording->rng, 40);
    for (uint64_t i = 0; i <= length; i++)
        bits_put(&recording->folder->stream, i < length ? 'x' : 0, 8, false);
}

static void put_body(struct recording *recording, uint64_t id)
{
    for (int word = 0; word < (id == LONG ? 3 : 1); word++)
        bits_put(&recording->folder->stream, UINT32_MAX - rng_below(&recording->rng, 999), 32, false);
    if (id == TWO_STRINGS) {
        put_string(recording);
        put_string(recording);
        bits_put(&recording->folder->stream, UINT32_MAX, 32, false);
    }
}

static void record(struct recording *recording)
{
    struct rng *rng = &recording->rng;
    uint64_t cycles = RNG_PICK(rng, 1, 1, (UINT64_C(1) << 62) - 50000, (UINT64_C(1) << 63) - 50000);
    uint64_t rarity = RNG_PICK(rng, 1, 20, 500);
    for (size_t i = 0; i < EVENTS; i++) {
        uint64_t id = rng_below(rng, rng_one_in(rng, rarity) ? CLASS_COUNT : LONG);
        cycles += rng_below(rng, 100);
        put_header(recording, id, cycles, !i || rng_one_in(rng, 200));
        put_body(recording, id);
        recording->events[i] = (struct made_event){id, cycles, recording->folder->stream.at};
    }
}

static void skip_unwanted(struct recording *recording)
{
    while (recording->next < EVENTS && recording->wanted &&
           !recording->wanted[recording->events[recording->next].id])
        recording->next++;
}

static void check_event(void *context, const struct sxt_event *event)
{
    struct recording *recording = context;
    skip_unwanted(recording);
    assert_true(recording->next < EVENTS);
    const struct made_event *made = &recording->events[recording->next++];
    assert_int_equal(event->cls->id, made->id);
    assert_int_equal(event->cycles, made->cycles);
    assert_int_equal(event->start + event->end, made->end_bit);
    sxt_i128 time = (sxt_i128)recording->origin + made->cycles;
    assert_int_equal(event->time, time > INT64_MAX ? INT64_MAX : (int64_t)time);
}

static void check_reading(struct recording *recording, const struct sxt_set *set, const bool *wanted)
{
    recording->next = 0;
    recording->wanted = wanted;
    visit_events(set, &(struct sxt_selection){.span = SXT_ALL_TIME, .classes = wanted}, check_event,
                 recording);
    skip_unwanted(recording);
    assert_int_equal(recording->next, EVENTS);
}

static void check_tally(const struct recording *recording, const struct sxt_set *set)
{
    uint64_t expected[CLASS_COUNT] = {0};
    for (size_t i = 0; i < EVENTS; i++)
        expected[recording->events[i].id]++;
    SXT_AUTO_FREE uint64_t *tally = NULL;
    assert_ok(sxt_scan_tally(set, &tally));
    assert_memory_equal(tally, expected, sizeof(expected));
}

static void runs_give_the_events_that_were_written(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        SXT_AUTO(temp_trace) struct temp_trace *folder = temp_trace_create();
        SXT_AUTO_FREE struct recording *recording = must(calloc(1, sizeof(*recording)));
        recording->rng.state = seed;
        recording->compact = seed % 2;
        recording->origin = SXT_SECOND * (int64_t)RNG_PICK(&recording->rng, 0, 1800000000, 4611686018);
        recording->folder = folder;
        write_metadata(recording);
        record(recording);

        struct sxt_open_options options = {.general_path = seed % 5 == 0,
                                           .window_bytes = RNG_PICK(&recording->rng, 0, 0, 23, 700)};
        const struct sxt_set *set = temp_trace_open(folder, &options);
        assert_int_equal(set->streams->cls->plan->shape, seed % 2 ? SXT_HEADER_COMPACT : SXT_HEADER_LARGE);
        check_reading(recording, set, NULL);
        check_reading(recording, set, (const bool[CLASS_COUNT]){[ALSO_SHORT] = true, [TWO_STRINGS] = true});
        check_tally(recording, set);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(runs_give_the_events_that_were_written)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
