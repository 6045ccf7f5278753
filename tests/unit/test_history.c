#include "support/testing.h"

#include <math.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "history/summary.h"
#include "history/writer.h"
#include "support/rng.h"

enum { ATTRS = 40, MOST_STEPS = 3000, MOST_BUCKETS = 40 };

// The naive replay: every change and every stack, in arrays.
struct replay {
    struct sxt_interval intervals[MOST_STEPS + 1];
    struct sxt_state stack[MOST_STEPS];
    size_t count, depth;
};

struct world {
    struct rng rng;
    int fd;
    sxt_ns first, last;
    struct replay attrs[ATTRS];
};

static uint64_t draw(struct world *world, uint64_t bound)
{
    return bound ? rng_below(&world->rng, bound) : rng_next(&world->rng);
}

static int scratch_file(void)
{
    FILE *file = must(tmpfile());
    int fd = dup(fileno(file));
    fclose(file);
    return fd;
}

static struct sxt_history_writer *make_writer(int fd, struct sxt_writer_tuning tuning)
{
    struct sxt_history_writer *writer = NULL;
    assert_ok(sxt_history_writer_create(fd, "scratch", &writer));
    sxt_writer_tune(writer, tuning);
    return writer;
}

static struct sxt_history *open_history(int fd)
{
    struct sxt_history *history = NULL;
    assert_ok(sxt_history_open(fd, "scratch", &history));
    return history;
}

static void expect_failure(struct sxt_error *err, enum sxt_code code)
{
    assert_int_equal(err ? err->code : 0, code);
    sxt_error_destroy(err);
}

static struct sxt_state number(int64_t i)
{
    return (struct sxt_state){.kind = SXT_STATE_INT, .i = i};
}

static struct sxt_state draw_state(struct world *world, struct sxt_history_writer *writer, bool varied)
{
    static const char *const words[] = {"", "running", "blocked"};
    switch (draw(world, varied ? 9 : 4)) {
    case 0:
        return SXT_UNSET;
    case 1:
        return sxt_writer_state(writer, sxt_null());
    case 2:
        return sxt_writer_state(writer, sxt_string(words[draw(world, SXT_COUNT(words))]));
    case 3:
        return number((int64_t)draw(world, 4) - 1);
    case 4:
        return sxt_writer_state(writer, sxt_uint(draw(world, 0)));
    case 5:
        return sxt_writer_state(writer, sxt_float(draw(world, 9) ? (double)draw(world, 99) - 50.5 : NAN));
    default: {
        int64_t bits = (int64_t)draw(world, 0);
        return number(bits >> draw(world, 64));
    }
    }
}

static void replay_set(struct replay *replay, sxt_ns time, struct sxt_state state)
{
    struct sxt_interval *latest = &replay->intervals[replay->count - 1];
    if (time <= latest->start)
        latest->state = state;
    else if (!sxt_state_equal(latest->state, state))
        replay->intervals[replay->count++] = (struct sxt_interval){.start = time, .state = state};
}

// Joins equal neighbours, and fills in the ends.
static void replay_finish(struct replay *replay)
{
    size_t kept = 1;
    for (size_t i = 1; i < replay->count; i++) {
        if (replay->intervals[i].start < SXT_NS_MAX &&
            !sxt_state_equal(replay->intervals[i].state, replay->intervals[kept - 1].state))
            replay->intervals[kept++] = replay->intervals[i];
    }
    replay->count = kept;
    for (size_t i = 0; i < kept; i++)
        replay->intervals[i].end = i + 1 < kept ? replay->intervals[i + 1].start : SXT_NS_MAX;
}

static void take_step(struct world *world, struct sxt_history_writer *writer, sxt_ns time)
{
    sxt_attr attr = (sxt_attr)draw(world, draw(world, 3) ? 3 : ATTRS - 1); // The last never changes.
    struct replay *replay = &world->attrs[attr];
    struct sxt_state state = draw_state(world, writer, attr % 2);
    uint64_t action = draw(world, 20);
    if (action < 4) {
        replay->stack[replay->depth++] = replay->intervals[replay->count - 1].state;
        sxt_writer_push(writer, attr, time, state);
    } else if (action < 8) {
        assert_int_equal(sxt_writer_pop(writer, attr, time), replay->depth > 0);
        if (!replay->depth)
            return;
        state = replay->stack[--replay->depth];
    } else if (action == 8) {
        replay->depth = 0;
        sxt_writer_reset(writer, attr, time, state);
    } else {
        sxt_writer_set(writer, attr, time, state);
    }
    replay_set(replay, time, state);
    assert_true(sxt_state_equal(sxt_writer_get(writer, attr), state));
}

static struct world *make_world(uint64_t seed, size_t steps)
{
    static const struct sxt_writer_tuning tunings[] = {
        {0},
        {.open_bytes = 1},
        {2, 2, 0, 0, false},
        {3, 2, 1, 0, false},
        {12, 3, 2000, 0, false},
        {3, 2, 0, 0, true},
    };
    static const sxt_ns starts[] = {0, -5000, INT64_C(1700000000) * SXT_SECOND, SXT_NS_MIN};
    struct world *world = must(calloc(1, sizeof(*world)));
    world->rng.state = seed;
    world->fd = scratch_file();
    SXT_AUTO(sxt_history_writer)
    struct sxt_history_writer *writer = make_writer(world->fd, tunings[seed % SXT_COUNT(tunings)]);
    for (sxt_attr attr = 0; attr < ATTRS; attr++) {
        char name[16];
        snprintf(name, sizeof(name), "%u", attr);
        if (attr)
            assert_int_equal(sxt_writer_attr(writer, (sxt_attr)draw(world, attr), sxt_str(name)), attr);
        world->attrs[attr].intervals[0].start = SXT_NS_MIN;
        world->attrs[attr].count = 1;
    }
    world->first = world->last = starts[seed % SXT_COUNT(starts)];
    uint64_t stride = seed % 3 ? 4 : UINT64_C(1) << 40;
    for (size_t i = 0; i < steps; i++) {
        world->last += (sxt_ns)draw(world, stride);
        sxt_ns back = draw(world, 8) ? 0 : (sxt_ns)draw(world, 30 * stride);
        sxt_ns time = back ? sxt_ns_sub(world->last, back) : world->last;
        take_step(world, writer, i + 3 >= steps && seed % 7 == 0 ? SXT_NS_MAX : time);
    }
    assert_ok(sxt_writer_finish(writer, (struct sxt_span){world->first, world->last}));
    for (size_t i = 0; i < ATTRS; i++)
        replay_finish(&world->attrs[i]);
    return world;
}

static void world_destroy(struct world *world)
{
    close(world->fd);
    free(world);
}
SXT_DEFINE_AUTO(world)

static void expect_interval(struct sxt_interval got, struct sxt_interval truth)
{
    assert_int_equal(got.start, truth.start);
    assert_int_equal(got.end, truth.end);
    assert_true(sxt_state_equal(got.state, truth.state));
}

// Asks for every interval: in order through a track, and at random both ways.
static struct sxt_error *check_points(struct world *world, const struct sxt_history *history, sxt_attr attr)
{
    const struct replay *replay = &world->attrs[attr];
    SXT_AUTO(sxt_track) struct sxt_track *track = NULL;
    SXT_TRY(sxt_track_create(history, attr, &track));
    struct sxt_interval got = {.end = SXT_NS_MIN};
    for (size_t i = 0; i <= replay->count; i++) {
        SXT_TRY(sxt_track_at(track, got.end, &got));
        expect_interval(got, replay->intervals[SXT_MIN(i, replay->count - 1)]);
    }
    for (size_t i = 0; i < replay->count / 4 + 1; i++) {
        struct sxt_interval truth = replay->intervals[draw(world, replay->count)];
        sxt_ns time = draw(world, 2) ? truth.start : truth.end - 1;
        SXT_TRY(sxt_track_at(track, time, &got));
        expect_interval(got, truth);
        SXT_TRY(sxt_history_at(history, attr, time, &got));
        expect_interval(got, truth);
    }
    return NULL;
}

static uint64_t time_in(const struct replay *replay, struct sxt_state state, sxt_ns start, sxt_ns end)
{
    uint64_t total = 0;
    for (const struct sxt_interval *at = replay->intervals; at < replay->intervals + replay->count; at++) {
        if (at->start < end && at->end > start && sxt_state_equal(at->state, state))
            total += (uint64_t)SXT_MIN(at->end, end) - (uint64_t)SXT_MAX(at->start, start);
    }
    return total;
}

static void check_bucket(const struct sxt_history *history, const struct replay *replay,
                         const struct sxt_bucket *bucket)
{
    size_t pieces = 0;
    uint64_t longest_value = 0;
    long double min = INFINITY, max = -INFINITY;
    struct sxt_state least = SXT_UNSET, greatest = SXT_UNSET;
    for (const struct sxt_interval *at = replay->intervals; at < replay->intervals + replay->count; at++) {
        if (at->start >= bucket->end || at->end <= bucket->start)
            continue;
        pieces++;
        struct sxt_value value = sxt_history_value(history, at->state);
        if (value.kind == SXT_NULL)
            continue;
        uint64_t time = time_in(replay, at->state, bucket->start, bucket->end);
        longest_value = SXT_MAX(longest_value, time);
        long double real = value.kind == SXT_INT     ? (long double)value.i
                           : value.kind == SXT_UINT  ? (long double)value.u
                           : value.kind == SXT_FLOAT ? value.f
                                                     : NAN;
        if (real < min)
            min = real, least = at->state;
        if (real > max)
            max = real, greatest = at->state;
    }
    assert_int_equal(bucket->mixed, pieces > 1);
    assert_true(sxt_state_equal(bucket->min, least) && sxt_state_equal(bucket->max, greatest));
    assert_int_equal(bucket->unset_time, time_in(replay, SXT_UNSET, bucket->start, bucket->end));
    assert_int_equal(bucket->unknown_time, time_in(replay, SXT_UNKNOWN, bucket->start, bucket->end));
    assert_int_equal(bucket->value_time, longest_value);
    assert_true(!longest_value ||
                time_in(replay, bucket->value, bucket->start, bucket->end) == longest_value);
    uint64_t longest = SXT_MAX(longest_value, SXT_MAX(bucket->unset_time, bucket->unknown_time));
    assert_int_equal(time_in(replay, bucket->dominant, bucket->start, bucket->end), longest);
}

static struct sxt_error *check_summaries(struct world *world, const struct sxt_history *history,
                                         sxt_attr attr)
{
    const struct replay *replay = &world->attrs[attr];
    uint64_t length = (uint64_t)(world->last - world->first) + 1;
    sxt_ns start = world->first + (sxt_ns)draw(world, length / 2 + 1);
    sxt_ns end = start + 1 + (sxt_ns)draw(world, draw(world, 4) ? length : 30);
    if (!draw(world, 8))
        start = SXT_NS_MIN, end = SXT_NS_MAX;
    uint64_t width = (uint64_t)end - (uint64_t)start;

    struct sxt_bucket buckets[MOST_BUCKETS];
    size_t count = 1 + draw(world, draw(world, 2) ? 3 : MOST_BUCKETS);
    struct sxt_sketch_options options = {.thorough = true};
    SXT_TRY(sxt_history_sketch(history, attr, start, end, count, options, buckets));
    assert_true(buckets[0].start == start && buckets[count - 1].end == end);
    for (size_t i = 0; i < count; i++) {
        assert_true((uint64_t)buckets[i].end - (uint64_t)buckets[i].start - width / count <= 1);
        assert_true(!i || width < count || buckets[i].start == buckets[i - 1].end);
        // A lone bucket is exact, and so is one of several that is not mixed.
        struct sxt_bucket exact;
        SXT_TRY(sxt_history_sketch(history, attr, buckets[i].start, buckets[i].end, 1, options, &exact));
        check_bucket(history, replay, &exact);
        assert_true(buckets[i].mixed ||
                    (!exact.mixed && sxt_state_equal(buckets[i].dominant, exact.dominant)));
    }

    SXT_AUTO_FREE sxt_state_times times = {0};
    SXT_TRY(sxt_history_state_times(history, attr, start, end, &times));
    for (size_t i = 0; i < times.count; i++) {
        assert_int_equal(times.items[i].time, time_in(replay, times.items[i].state, start, end));
        assert_true(!i || times.items[i].time <= times.items[i - 1].time);
        width -= times.items[i].time;
    }
    assert_int_equal(width, 0);
    return NULL;
}

static struct sxt_error *check_all(struct world *world, const struct sxt_history *history)
{
    assert_int_equal(sxt_history_attr_count(history), ATTRS);
    assert_true(sxt_history_span(history).begin == world->first &&
                sxt_history_span(history).end == world->last);
    for (sxt_attr attr = 0; attr < ATTRS; attr++) {
        SXT_TRY(check_points(world, history, attr));
        SXT_TRY(check_summaries(world, history, attr));
    }
    return NULL;
}

static void answers_equal_a_naive_replay(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 140; seed++) {
        SXT_AUTO(world) struct world *world = make_world(seed, seed % 11 ? seed * 21 : 0);
        SXT_AUTO(sxt_history) struct sxt_history *history = open_history(world->fd);
        assert_ok(check_all(world, history));
        assert_false(sxt_history_is_damaged(history));
    }
}

static void names_and_strings_survive(void **state)
{
    (void)state;
    static char big[200000] = {'a', 0, 'b'};
    const struct sxt_str text = {big, sizeof(big)};
    SXT_AUTO(sxt_fd) int fd = scratch_file();
    SXT_AUTO(sxt_history_writer)
    struct sxt_history_writer *writer = make_writer(fd, (struct sxt_writer_tuning){0});
    sxt_attr top = sxt_writer_attr(writer, SXT_ROOT_ATTR, sxt_str("a/b"));
    sxt_attr leaf = sxt_writer_attr(writer, top, sxt_str("c\\"));
    char name[16];
    for (unsigned i = 0; i < 6000; i++) {
        snprintf(name, sizeof(name), "%u", i % 3000);
        assert_int_equal(sxt_writer_attr(writer, top, sxt_str(name)), leaf + 1 + i % 3000);
    }
    assert_int_equal(sxt_writer_find(writer, SXT_NONE, sxt_str("a/b")), SXT_NONE);
    assert_int_equal(sxt_writer_next_sibling(writer, sxt_writer_first_child(writer, top)), leaf + 1);
    sxt_writer_set(writer, leaf, 5, sxt_writer_state(writer, sxt_bytes(text.data, text.length)));
    assert_ok(sxt_writer_finish(writer, (struct sxt_span){5, 5}));

    SXT_AUTO(sxt_history) struct sxt_history *history = open_history(fd);
    sxt_attr expected = leaf;
    for (sxt_attr at = sxt_attr_first_child(history, top); at != SXT_NONE; expected++) {
        assert_int_equal(at, expected);
        assert_int_equal(sxt_attr_child(history, top, sxt_attr_name(history, at)), at);
        assert_int_equal(sxt_attr_first_child(history, at), SXT_NONE);
        at = sxt_attr_next_sibling(history, at);
    }
    assert_int_equal(expected, leaf + 3001);
    assert_int_equal(sxt_attr_child(history, SXT_ROOT_ATTR, sxt_str("7")), SXT_NONE);
    SXT_AUTO(sxt_text) struct sxt_text path = {0};
    sxt_text_add(&path, "at ");
    sxt_attr_path(history, leaf, &path);
    assert_string_equal(sxt_text_string(&path), "at a\\/b/c\\\\");
    struct sxt_interval got;
    assert_ok(sxt_history_at(history, leaf, 5, &got));
    assert_true(sxt_str_equal(sxt_history_value(history, got.state).s, text));
    assert_ok(sxt_history_at(history, SXT_NONE, 5, &got));
    expect_interval(got, (struct sxt_interval){SXT_NS_MIN, SXT_NS_MAX, SXT_UNSET});
}

// Whatever is answered on the way to the error must be right.
static void expect_damage(struct world *world)
{
    SXT_AUTO(sxt_history) struct sxt_history *history = NULL;
    struct sxt_error *err = sxt_history_open(world->fd, "scratch", &history);
    expect_failure(err ? err : check_all(world, history), SXT_E_CORRUPT);
    assert_true(!history || sxt_history_is_damaged(history));
}

static void every_flipped_byte_is_noticed(void **state)
{
    (void)state;
    SXT_AUTO(world) struct world *world = make_world(2, 90); // Tall trees, and nothing set aside.
    for (off_t at = lseek(world->fd, 0, SEEK_END); at--;) {
        uint8_t byte;
        assert_int_equal(pread(world->fd, &byte, 1, at), 1);
        uint8_t flipped = byte ^ 1 << at % 8;
        assert_int_equal(pwrite(world->fd, &flipped, 1, at), 1);
        expect_damage(world);
        assert_int_equal(pwrite(world->fd, &byte, 1, at), 1);
    }
}

static void a_cut_file_is_noticed_even_once_open(void **state)
{
    (void)state;
    SXT_AUTO(world) struct world *world = make_world(4, 200);
    SXT_AUTO(sxt_history) struct sxt_history *history = open_history(world->fd);
    for (off_t size = lseek(world->fd, 0, SEEK_END); size--;) {
        assert_int_equal(ftruncate(world->fd, size), 0);
        expect_damage(world);
    }
    expect_failure(check_all(world, history), SXT_E_CORRUPT);
    assert_true(sxt_history_is_damaged(history));
}

static void a_failed_write_sticks(void **state)
{
    (void)state;
    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
    signal(SIGXFSZ, SIG_IGN);
    for (sxt_ns changes = 1000; changes <= 1000000; changes *= 1000) { // It fails at the end, or midway.
        SXT_AUTO(sxt_fd) int fd = scratch_file();
        SXT_AUTO(sxt_history_writer)
        struct sxt_history_writer *writer = make_writer(fd, (struct sxt_writer_tuning){0});
        assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, usual.rlim_max}), 0);
        for (sxt_ns time = 0; time < changes; time++)
            sxt_writer_set(writer, SXT_ROOT_ATTR, time, number(time));
        struct sxt_error *err = sxt_writer_finish(writer, SXT_ALL_TIME);
        assert_int_equal(setrlimit(RLIMIT_FSIZE, &usual), 0);
        expect_failure(err, SXT_E_IO);
        expect_failure(sxt_writer_finish(writer, SXT_ALL_TIME), SXT_E_USAGE);
        struct sxt_history *history = NULL;
        expect_failure(sxt_history_open(fd, "scratch", &history), SXT_E_CORRUPT);
    }
}

// A tree that is far too large for a pager's plain memory. Folder N has N % 12 children, each set to a string
// of its own when the folder is made and to a number much later.
static void a_large_tree_is_paged(void **state)
{
    (void)state;
    enum { FOLDERS = 50000, KINDS = 12, LATER = 1000000 };
    SXT_AUTO(sxt_fd) int fd = scratch_file();
    SXT_AUTO(sxt_history_writer)
    struct sxt_history_writer *writer = make_writer(fd, (struct sxt_writer_tuning){0});
    char name[32];
    for (int pass = 0; pass < 2; pass++) {
        for (int i = 0; i < FOLDERS; i++) {
            sprintf(name, "%d", i);
            sxt_attr folder = sxt_writer_attr(writer, SXT_ROOT_ATTR, sxt_str(name));
            for (int child = 0; child < i % KINDS; child++) {
                sprintf(name, "c%d", child);
                sxt_attr attr = sxt_writer_attr(writer, folder, sxt_str(name));
                sprintf(name, "%d.%d", i, child);
                sxt_writer_set(writer, attr, pass * LATER + i,
                               pass ? number(i) : sxt_writer_state(writer, sxt_string(name)));
            }
        }
    }
    assert_ok(sxt_writer_finish(writer, SXT_ALL_TIME));

    SXT_AUTO(sxt_history) struct sxt_history *history = open_history(fd);
    sxt_attr expected = 1;
    for (int i = 0; i < FOLDERS; i++) {
        sprintf(name, "%d", i);
        sxt_attr folder = sxt_attr_child(history, SXT_ROOT_ATTR, sxt_str(name));
        assert_int_equal(folder, expected++);
        for (int child = 0; child < KINDS; child++) {
            sprintf(name, "c%d", child);
            sxt_attr attr = sxt_attr_child(history, folder, sxt_str(name));
            assert_int_equal(attr, child < i % KINDS ? expected++ : SXT_NONE);
            if (attr == SXT_NONE)
                continue;
            struct sxt_interval got;
            assert_ok(sxt_history_at(history, attr, i, &got));
            sprintf(name, "%d.%d", i, child);
            assert_string_equal(sxt_history_value(history, got.state).s.data, name);
            assert_int_equal(got.end, LATER + i);
        }
    }
    assert_int_equal(sxt_history_attr_count(history), expected);

    // What has not been read yet is read from the file, and so shows that it was cut.
    SXT_AUTO(sxt_history) struct sxt_history *unread = open_history(fd);
    assert_int_equal(ftruncate(fd, 0), 0);
    assert_int_equal(sxt_attr_child(unread, SXT_ROOT_ATTR, sxt_str("49999")), SXT_NONE);
    assert_true(sxt_history_is_damaged(unread));
    expect_failure(sxt_history_at(unread, SXT_NONE, 0, &(struct sxt_interval){0}), SXT_E_CORRUPT);
}

static void only_stacks_meet_a_limit(void **state)
{
    (void)state;
    enum { NEW_ATTRS, NEW_STRINGS, PUSHES, BALANCED_PUSHES };
    for (int what = NEW_ATTRS; what <= BALANCED_PUSHES; what++) {
        SXT_AUTO(sxt_fd) int fd = scratch_file();
        SXT_AUTO(sxt_history_writer)
        struct sxt_history_writer *writer = make_writer(fd, (struct sxt_writer_tuning){.held_bytes = 10000});
        for (sxt_ns i = 0; i < 1000; i++) {
            struct sxt_value fresh = sxt_bytes((const char *)&i, sizeof(i));
            if (what == NEW_ATTRS)
                sxt_writer_set(writer, sxt_writer_attr(writer, SXT_ROOT_ATTR, fresh.s), i, number(i));
            else if (what == NEW_STRINGS)
                sxt_writer_set(writer, SXT_ROOT_ATTR, i, sxt_writer_state(writer, fresh));
            else
                sxt_writer_push(writer, SXT_ROOT_ATTR, i, number(i));
            if (what == BALANCED_PUSHES)
                assert_true(sxt_writer_pop(writer, SXT_ROOT_ATTR, i));
        }
        expect_failure(sxt_writer_error(writer), what == PUSHES ? SXT_E_LIMIT : 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(answers_equal_a_naive_replay),
        cmocka_unit_test(names_and_strings_survive),
        cmocka_unit_test(every_flipped_byte_is_noticed),
        cmocka_unit_test(a_cut_file_is_noticed_even_once_open),
        cmocka_unit_test(a_failed_write_sticks),
        cmocka_unit_test(a_large_tree_is_paged),
        cmocka_unit_test(only_stacks_meet_a_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
