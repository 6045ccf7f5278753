// The reader against random traces that know their truth. SEXTANT_SEEDS=FIRST-LAST runs other seeds.
// A failure leaves its trace behind, and says where.
#include "base/escape.h"
#include "base/hash.h"
#include "ctf/accessor.h"
#include "ctf/plan.h"
#include "ctf/walk.h"
#include "support/gen.h"
#include "trace/scan.h"

static uint64_t first_seed = 1, last_seed = 100;

#define CHECK(trace, condition, format, ...)                                                                 \
    do {                                                                                                     \
        if (!(condition))                                                                                    \
            fail_msg("seed %" PRIu64 ", in %s: " format, (trace)->seed, (trace)->folder->path, __VA_ARGS__); \
    } while (0)

static void true_json(const struct gen_value *value, struct sxt_text *out)
{
    if (!value->field || value->field->kind < GEN_STRUCT) {
        sxt_json_value(out, &value->scalar);
        return;
    }
    bool array = value->field->kind == GEN_ARRAY;
    sxt_text_char(out, array ? '[' : '{');
    for (size_t i = 0; i < value->count; i++) {
        sxt_text_add(out, i ? "," : "");
        if (!array)
            sxt_text_printf(out, "\"%s\":", value->children[i].field->name);
        true_json(&value->children[i], out);
    }
    sxt_text_char(out, array ? ']' : '}');
}

static void start_line(struct sxt_text *out, const char *name, size_t stream, sxt_ns time, uint64_t cycles,
                       uint64_t end_bit)
{
    out->length = 0;
    sxt_text_printf(out, "%s in stream %zu at %" PRId64 " (cycle %" PRIu64 ") up to bit %" PRIu64 ": ", name,
                    stream, time, cycles, end_bit);
}

// All that there is to know of an event, as it was made and as it was read.
static const char *true_line(const struct gen_event *event, struct sxt_text *out)
{
    start_line(out, event->cls->name, event->stream, event->time, event->cycles, event->end_bit);
    for (enum sxt_scope scope = 0; scope < SXT_SCOPE_COUNT; scope++)
        true_json(&event->scopes[scope], out);
    return sxt_text_string(out);
}

static const char *read_line(const struct sxt_event *event, struct sxt_text *out)
{
    start_line(out, event->cls->name, event->packet->stream_index, event->time, event->cycles,
               event->start / 8 * 8 + event->end);
    for (enum sxt_scope scope = 0; scope < SXT_SCOPE_COUNT; scope++) {
        struct sxt_walk walk;
        sxt_walk_start(&walk, event, scope);
        sxt_walk_json(&walk, sxt_scope_root(event->cls, scope), out);
    }
    return sxt_text_string(out);
}

static bool is_selected(const struct gen_trace *trace, const struct sxt_selection *selection,
                        const struct gen_event *event)
{
    const struct sxt_set *set = trace->folder->set;
    for (size_t i = 0; selection->classes && i < set->class_count; i++) {
        if (!selection->classes[i] && strcmp(set->classes[i]->name, event->cls->name) == 0)
            return false;
    }
    return selection->span.begin <= event->time && event->time <= selection->span.end &&
           (!selection->streams || selection->streams[event->stream]);
}

static void check_no_damage(const struct gen_trace *trace)
{
    SXT_AUTO_FREE struct sxt_damage_list damage = {0};
    assert_ok(sxt_damage_list(trace->folder->set->damage, &damage));
    CHECK(trace, !damage.count, "damage: %s", damage.items->error->message);
}

struct comparison {
    const struct gen_trace *trace;
    const struct sxt_selection *selection;
    size_t next;
    struct sxt_text expected, actual;
};

static const struct gen_event *next_selected(struct comparison *comparison)
{
    while (comparison->next < comparison->trace->events.count) {
        const struct gen_event *event = &comparison->trace->events.items[comparison->next++];
        if (is_selected(comparison->trace, comparison->selection, event))
            return event;
    }
    return NULL;
}

static void compare_event(void *context, const struct sxt_event *event)
{
    struct comparison *comparison = context;
    const struct gen_event *truth = next_selected(comparison);
    const char *expected = truth ? true_line(truth, &comparison->expected) : "the end";
    const char *actual = read_line(event, &comparison->actual);
    CHECK(comparison->trace, strcmp(expected, actual) == 0, "\nexpected %s\nbut read %s", expected, actual);
}

static void check_cursor(const struct gen_trace *trace, const struct sxt_selection *selection)
{
    struct comparison comparison = {.trace = trace, .selection = selection};
    visit_events(trace->folder->set, selection, compare_event, &comparison);
    check_no_damage(trace);
    const struct gen_event *missed = next_selected(&comparison);
    CHECK(trace, !missed, "never read %s", true_line(missed, &comparison.expected));
    sxt_text_deinit(&comparison.expected);
    sxt_text_deinit(&comparison.actual);
}

static void cursor_gives_the_generated_events(struct gen_trace *trace)
{
    const struct sxt_set *set = temp_trace_open(trace->folder, NULL);
    check_cursor(trace, &SXT_EVERYTHING);
    CHECK(trace, set->stream_count == trace->stream_count, "%zu streams", set->stream_count);
    for (size_t i = 0; i < set->stream_count; i++) {
        const struct sxt_stream *stream = &set->streams[i];
        CHECK(trace,
              stream->packets == trace->streams[i].packets && !stream->lost_packets &&
                  stream->discarded_events == trace->streams[i].discarded_events,
              "wrong counts in stream %zu", i);
    }
}

static void general_path_gives_the_same_events(struct gen_trace *trace)
{
    temp_trace_open(trace->folder, &(struct sxt_open_options){.general_path = true});
    check_cursor(trace, &SXT_EVERYTHING);
}

static void tiny_windows_give_the_same_events(struct gen_trace *trace)
{
    temp_trace_open(trace->folder,
                    &(struct sxt_open_options){.general_path = rng_one_in(&trace->rng, 4),
                                               .window_bytes = RNG_PICK(&trace->rng, 1, 17, 64, 301)});
    check_cursor(trace, &SXT_EVERYTHING);
}

// At an event, or just beside it.
static sxt_ns random_edge(struct gen_trace *trace, sxt_ns open)
{
    if (!trace->frequency || !trace->events.count || rng_one_in(&trace->rng, 5))
        return open;
    sxt_ns time = trace->events.items[rng_below(&trace->rng, trace->events.count)].time;
    return time + (sxt_ns)RNG_PICK(&trace->rng, -1, 0, 0, 1);
}

struct random_selection {
    struct sxt_selection selection;
    bool classes[2 * GEN_MAX_CLASSES], streams[GEN_MAX_STREAMS];
};

static const struct sxt_selection *choose_selection(struct gen_trace *trace, struct random_selection *room)
{
    sxt_ns a = random_edge(trace, SXT_NS_MIN), b = random_edge(trace, SXT_NS_MAX);
    room->selection = (struct sxt_selection){.span = {SXT_MIN(a, b), SXT_MAX(a, b)}};
    for (size_t i = 0; i < SXT_COUNT(room->classes); i++)
        room->classes[i] = rng_one_in(&trace->rng, 2);
    for (size_t i = 0; i < SXT_COUNT(room->streams); i++)
        room->streams[i] = rng_one_in(&trace->rng, 2);
    room->selection.classes = rng_one_in(&trace->rng, 2) ? room->classes : NULL;
    room->selection.streams = rng_one_in(&trace->rng, 4) ? room->streams : NULL;
    return &room->selection;
}

static void selecting_equals_filtering_the_whole(struct gen_trace *trace)
{
    temp_trace_open(trace->folder,
                    &(struct sxt_open_options){.window_bytes = RNG_PICK(&trace->rng, 0, 0, 500)});
    struct random_selection room;
    for (int round = 0; round < 5; round++)
        check_cursor(trace, choose_selection(trace, &room));
}

enum { MOST_JOBS = 5 };

static uint64_t digest(const char *line)
{
    uint64_t sum = 0;
    while (*line)
        sum = sxt_hash_u64(sum + (uint8_t)*line++);
    return sum;
}

static struct sxt_error *add_digests(void *context, unsigned worker, const struct sxt_event *events,
                                     size_t count)
{
    uint64_t *sums = context;
    SXT_AUTO(sxt_text) struct sxt_text line = {0};
    for (size_t i = 0; i < count; i++)
        sums[worker] += digest(read_line(&events[i], &line));
    return NULL;
}

static void check_scan(const struct gen_trace *trace, const struct sxt_selection *selection)
{
    uint64_t sums[MOST_JOBS] = {0}, difference = 0;
    assert_ok(sxt_scan(trace->folder->set, selection, add_digests, sums));
    check_no_damage(trace);
    for (size_t i = 0; i < MOST_JOBS; i++)
        difference += sums[i];
    SXT_AUTO(sxt_text) struct sxt_text line = {0};
    struct comparison comparison = {.trace = trace, .selection = selection};
    for (const struct gen_event *event; (event = next_selected(&comparison));)
        difference -= digest(true_line(event, &line));
    CHECK(trace, !difference, "a scan with %u jobs saw other events", trace->folder->set->jobs);
}

static void scan_sees_the_same_events_with_any_jobs(struct gen_trace *trace)
{
    temp_trace_open(trace->folder, &(struct sxt_open_options){.jobs = 1 + trace->seed % MOST_JOBS});
    struct random_selection room;
    check_scan(trace, &SXT_EVERYTHING);
    check_scan(trace, choose_selection(trace, &room));
}

static void tally_counts_the_generated_events(struct gen_trace *trace)
{
    const struct sxt_set *set = temp_trace_open(
        trace->folder, &(struct sxt_open_options){.jobs = 1 + trace->seed % MOST_JOBS,
                                                  .window_bytes = RNG_PICK(&trace->rng, 0, 0, 301)});
    SXT_AUTO_FREE uint64_t *tally = NULL;
    assert_ok(sxt_scan_tally(set, &tally));
    check_no_damage(trace);
    for (size_t i = 0; i < set->class_count; i++) {
        uint64_t expected = 0;
        for (size_t k = 0; k < trace->events.count; k++)
            expected += strcmp(trace->events.items[k].cls->name, set->classes[i]->name) == 0;
        CHECK(trace, tally[i] == expected, "wrong count of %s", set->classes[i]->name);
    }
}

struct probe {
    const struct gen_trace *trace;
    size_t next;
    const struct sxt_event *event;
    enum sxt_scope scope;
    struct sxt_path_step path[16];
    struct sxt_arena arena;
};

// `expected` is NULL where the event lacks the field.
static void check_accessor(struct probe *probe, size_t steps, const struct gen_value *expected)
{
    const struct sxt_accessor *accessor;
    sxt_arena_reset(&probe->arena);
    assert_ok(
        sxt_accessor_create(&probe->arena, probe->event->cls, probe->scope, probe->path, steps, &accessor));
    struct sxt_value value = sxt_null(), wanted = expected ? expected->scalar : sxt_null();
    bool present = accessor && sxt_accessor_read(accessor, probe->event, &probe->arena, &value);
    uint64_t integer = 0;
    bool is_integer = accessor && sxt_accessor_integer(accessor, probe->event, &integer);
    CHECK(probe->trace,
          present == (expected != NULL) && value.kind == wanted.kind &&
              sxt_value_compare(&value, &wanted) == 0 &&
              is_integer == (expected && expected->field->kind == GEN_INTEGER) &&
              (!is_integer || integer == wanted.u),
          "wrong value in event %zu (%s), scope %d, %zu steps into %s", probe->next - 1,
          probe->event->cls->name, probe->scope, steps, probe->path[0].name);
}

static void probe_value(struct probe *probe, size_t steps, const struct gen_value *value)
{
    const struct gen_field *field = value->field;
    if (field->kind < GEN_STRUCT) {
        check_accessor(probe, steps, value);
        return;
    }
    for (size_t i = 0; i < value->count; i++) {
        probe->path[steps] = (struct sxt_path_step){value->children[i].field->name, i};
        probe_value(probe, steps + 1, &value->children[i]);
    }
    if (field->kind == GEN_ARRAY) {
        probe->path[steps] = (struct sxt_path_step){.index = value->count};
        check_accessor(probe, steps + 1, NULL);
    } else if (field->kind == GEN_VARIANT) {
        for (size_t i = 0; i < field->child_count; i++) {
            probe->path[steps] = (struct sxt_path_step){.name = field->children[i]->name};
            if (field->children[i] != value->children->field)
                check_accessor(probe, steps + 1, NULL);
        }
        // The option's name may be left out.
        probe_value(probe, steps, value->children);
    }
}

static void probe_event(void *context, const struct sxt_event *event)
{
    struct probe *probe = context;
    assert_true(probe->next < probe->trace->events.count);
    const struct gen_event *truth = &probe->trace->events.items[probe->next++];
    if (probe->next % (1 + probe->trace->events.count / 300))
        return;
    probe->event = event;
    for (probe->scope = 0; probe->scope < SXT_SCOPE_COUNT; probe->scope++) {
        if (truth->scopes[probe->scope].field)
            probe_value(probe, 0, &truth->scopes[probe->scope]);
    }
}

static void accessors_give_the_generated_values(struct gen_trace *trace)
{
    struct probe probe = {.trace = trace};
    assert_int_equal(visit_events(temp_trace_open(trace->folder, NULL), &SXT_EVERYTHING, probe_event, &probe),
                     trace->events.count);
    sxt_arena_deinit(&probe.arena);
}

// The properties prove little unless the seeds reach both the fast paths and the awkward cases.
static void generator_reaches_the_cases_that_matter(void **state)
{
    (void)state;
    size_t planned = 0, split = 0, chunked = 0, large = 0, ties = 0, timeless = 0;
    for (uint64_t seed = 1; seed <= 100; seed++) {
        SXT_AUTO(gen_trace) struct gen_trace *trace = gen_trace_create(seed, gen_write_tsdl);
        const struct sxt_set *set = temp_trace_open(trace->folder, NULL);
        timeless += !trace->frequency;
        for (const struct sxt_stream *stream = set->streams; stream < set->streams + set->stream_count;
             stream++) {
            planned += stream->cls->plan->fast;
            split += stream->files.count > 1;
            chunked += stream->seekable && stream->chunks.count > stream->files.count;
        }
        for (size_t i = 1; i < trace->events.count; i++) {
            const struct gen_event *event = &trace->events.items[i];
            large += event->end_bit / 8 > 256 * 1024;
            ties += trace->frequency && event->time == event[-1].time && event->stream != event[-1].stream;
        }
    }
    assert_true(planned && split && chunked && large && ties && timeless);
}

struct property {
    void (*check)(struct gen_trace *trace);
    gen_metadata_writer *write_metadata;
    unsigned turns; // The writers share out the seeds: a bit for each remainder by 4 that this one takes.
};

static void check_seeds(void **state)
{
    const struct property *property = *state;
    for (uint64_t seed = first_seed; seed <= last_seed; seed++) {
        if (!(property->turns >> seed % 4 & 1))
            continue;
        SXT_AUTO(gen_trace) struct gen_trace *trace = gen_trace_create(seed, property->write_metadata);
        property->check(trace);
    }
}

#define PROPERTY_IN(check, writer, turns)                                                                    \
    ((struct CMUnitTest){#check " (" #writer ")", check_seeds, NULL, NULL,                                   \
                         &(struct property){check, writer, turns}})
#define PROPERTY(check)                                                                                      \
    PROPERTY_IN(check, gen_write_tsdl, 0x5), PROPERTY_IN(check, gen_write_ctf2, 0x2),                        \
        PROPERTY_IN(check, gen_write_ctf2_aliased, 0x8)

int main(void)
{
    char *seeds = getenv("SEXTANT_SEEDS");
    if (seeds) {
        first_seed = strtoull(seeds, &seeds, 10);
        last_seed = *seeds ? strtoull(seeds + 1, NULL, 10) : first_seed;
    }
    const struct CMUnitTest tests[] = {
        PROPERTY(cursor_gives_the_generated_events),
        PROPERTY(general_path_gives_the_same_events),
        PROPERTY(tiny_windows_give_the_same_events),
        PROPERTY(selecting_equals_filtering_the_whole),
        PROPERTY(scan_sees_the_same_events_with_any_jobs),
        PROPERTY(tally_counts_the_generated_events),
        PROPERTY(accessors_give_the_generated_values),
        cmocka_unit_test(generator_reaches_the_cases_that_matter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
