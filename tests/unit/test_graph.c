#include <unistd.h>

#include "base/array.h"
#include "graph/writer.h"
#include "support/rng.h"
#include "support/testing.h"

enum { OBJECTS = 70 };

struct made {
    FILE *file;
    SXT_ARRAY(struct sxt_edge) edges[OBJECTS]; // By where they arrive.
};

static void made_cleanup(struct made *made)
{
    fclose(made->file);
    for (size_t i = 0; i < OBJECTS; i++)
        free(made->edges[i].items);
}

// Object 0 gets half of the edges, and the last one none. An even seed makes the writer frugal.
static struct made make_graph(uint64_t seed, size_t count)
{
    struct made made = {.file = must(tmpfile())};
    struct rng rng = {seed};
    SXT_AUTO(sxt_graph_writer) struct sxt_graph_writer *writer = NULL;
    assert_ok(sxt_graph_writer_create(fileno(made.file), "graph", &writer));
    if (seed % 2 == 0)
        sxt_graph_writer_be_frugal(writer);
    for (uint32_t i = 0; i < OBJECTS; i++)
        assert_int_equal(sxt_graph_object_for(writer, 0, SXT_OBJECT_THREAD, 100 + i), i);
    uint32_t label = sxt_graph_intern(writer, sxt_str("futex"));
    while (count--) {
        uint32_t to = rng_one_in(&rng, 2) ? 0 : (uint32_t)rng_below(&rng, OBJECTS - 1);
        size_t held = made.edges[to].count;
        sxt_ns last = held ? made.edges[to].items[held - 1].end : -5000;
        struct sxt_edge edge = {last,
                                last + (sxt_ns)RNG_PICK(&rng, 0, 1, 300, 1ULL << 40),
                                to,
                                to,
                                (uint32_t)RNG_PICK(&rng, SXT_NONE, 3),
                                (uint32_t)RNG_PICK(&rng, SXT_NONE, label),
                                (enum sxt_edge_kind)rng_below(&rng, SXT_EDGE_KIND_COUNT)};
        if (rng_one_in(&rng, 3)) {
            edge.from = (uint32_t)rng_below(&rng, OBJECTS);
            edge.start = (sxt_ns)(rng_next(&rng) >> 2);
        }
        sxt_graph_add(writer, edge);
        assert_ok(SXT_PUSH(&made.edges[to], edge));
    }
    assert_ok(sxt_graph_finish(writer));
    return made;
}

// Reads `most` edges from `time` on, which must be the right ones unless it fails.
static struct sxt_error *check_from(struct sxt_edge_reader *reader, const struct made *made, uint32_t object,
                                    sxt_ns time, size_t most)
{
    size_t at = 0, count = made->edges[object].count;
    while (at < count && made->edges[object].items[at].end < time)
        at++;
    const struct sxt_edge *edge;
    SXT_TRY(sxt_edge_seek(reader, object, time, &edge));
    for (; edge && most; most--, at++) {
        assert_in_range(at, 0, count - 1);
        assert_memory_equal(edge, &made->edges[object].items[at],
                            offsetof(struct sxt_edge, kind) + sizeof(edge->kind));
        SXT_TRY(sxt_edge_next(reader, &edge));
    }
    assert_int_equal(!edge, at == count);
    return NULL;
}

static void a_seek_finds_what_a_linear_search_finds(void **state)
{
    (void)state;
    SXT_AUTO(made) struct made made = make_graph(1, 150000);
    SXT_AUTO(sxt_graph) struct sxt_graph *graph = NULL;
    SXT_AUTO(sxt_edge_reader) struct sxt_edge_reader *reader = NULL;
    assert_ok(sxt_graph_open(fileno(made.file), "graph", 5, &graph));
    assert_ok(sxt_edge_reader_create(graph, &reader));
    assert_int_equal(sxt_graph_find(graph, 5, SXT_OBJECT_THREAD, 107, 0), 7);
    assert_int_equal(sxt_graph_find(graph, 5, SXT_OBJECT_CPU, 107, 0), SXT_NONE);
    struct rng rng = {2};
    for (int i = 0; i < 3000; i++) {
        uint32_t object = (uint32_t)rng_below(&rng, OBJECTS);
        size_t count = made.edges[object].count;
        sxt_ns near = count ? made.edges[object].items[rng_below(&rng, count)].end : 0;
        assert_ok(
            check_from(reader, &made, object, near + (sxt_ns)rng_below(&rng, 3) - 1, rng_below(&rng, 150)));
    }
}

static struct sxt_error *read_all(const struct made *made)
{
    SXT_AUTO(sxt_graph) struct sxt_graph *graph = NULL;
    SXT_AUTO(sxt_edge_reader) struct sxt_edge_reader *reader = NULL;
    SXT_TRY(sxt_graph_open(fileno(made->file), "graph", 0, &graph));
    SXT_TRY(sxt_edge_reader_create(graph, &reader));
    for (uint32_t object = 0; object < OBJECTS; object++)
        SXT_TRY(check_from(reader, made, object, SXT_NS_MIN, SIZE_MAX));
    return NULL;
}

static void a_changed_byte_is_always_noticed(void **state)
{
    (void)state;
    SXT_AUTO(made) struct made made = make_graph(3, 400);
    int fd = fileno(made.file);
    assert_ok(read_all(&made));
    uint8_t byte;
    for (off_t offset = 0; pread(fd, &byte, 1, offset) == 1; offset += 7) {
        assert_int_equal(pwrite(fd, &(uint8_t){byte ^ 0x10}, 1, offset), 1);
        SXT_AUTO(sxt_error) struct sxt_error *err = read_all(&made);
        assert_int_equal(err ? err->code : 0, SXT_E_CORRUPT);
        assert_int_equal(pwrite(fd, &byte, 1, offset), 1);
    }
}

static void a_frugal_writer_loses_nothing(void **state)
{
    (void)state;
    SXT_AUTO(made) struct made made = make_graph(2, 5000);
    assert_ok(read_all(&made));
}

static struct sxt_error *give_twin(void *twin, int *fd)
{
    *fd = fileno(((struct made *)twin)->file);
    return NULL;
}

static void damage_among_edges_is_mended(void **state)
{
    (void)state;
    SXT_AUTO(made) struct made made = make_graph(3, 400);
    SXT_AUTO(made) struct made twin = make_graph(3, 400);
    int fd = fileno(made.file);
    size_t mended = 0;
    uint8_t byte;
    for (off_t offset = 0; pread(fd, &byte, 1, offset) == 1; offset += 7) {
        assert_int_equal(pwrite(fd, &(uint8_t){byte ^ 0x10}, 1, offset), 1);
        SXT_AUTO(sxt_graph) struct sxt_graph *graph = NULL;
        SXT_AUTO(sxt_edge_reader) struct sxt_edge_reader *reader = NULL;
        SXT_AUTO(sxt_error) struct sxt_error *refusal = sxt_graph_open(fd, "graph", 0, &graph);
        if (!refusal) {
            sxt_graph_mend_with(graph, give_twin, &twin);
            assert_ok(sxt_edge_reader_create(graph, &reader));
            for (uint32_t object = 0; object < OBJECTS; object++)
                assert_ok(check_from(reader, &made, object, SXT_NS_MIN, SIZE_MAX));
            assert_false(sxt_graph_is_damaged(graph));
            mended++;
        }
        assert_int_equal(pwrite(fd, &byte, 1, offset), 1);
    }
    assert_true(mended > 400);
}

// Life N has the id N % IDS, a name of its own, and one edge, from time N.
static void many_lives_keep_their_names(void **state)
{
    (void)state;
    enum { LIVES = 250000, IDS = 100000 };
    SXT_AUTO(made) struct made made = {.file = must(tmpfile())};
    SXT_AUTO(sxt_graph_writer) struct sxt_graph_writer *writer = NULL;
    assert_ok(sxt_graph_writer_create(fileno(made.file), "graph", &writer));
    char name[16];
    for (uint32_t i = 0; i < LIVES; i++) {
        sprintf(name, "life %u", i);
        assert_int_equal(sxt_graph_new_object(writer, 0, SXT_OBJECT_THREAD, i % IDS), i);
        sxt_graph_name(writer, i, sxt_graph_intern(writer, sxt_str(name)));
        sxt_graph_add(writer, (struct sxt_edge){i, i + 1, i, i, SXT_NONE, SXT_NONE, SXT_EDGE_RUNNING});
    }
    assert_ok(sxt_graph_finish(writer));

    SXT_AUTO(sxt_graph) struct sxt_graph *graph = NULL;
    assert_ok(sxt_graph_open(fileno(made.file), "graph", 3, &graph));
    for (uint32_t i = 0; i < LIVES; i++) {
        sprintf(name, "life %u", i);
        assert_int_equal(sxt_graph_find(graph, 3, SXT_OBJECT_THREAD, i % IDS, i), i);
        assert_int_equal(sxt_graph_object(graph, i)->span.end, i + 1);
        assert_string_equal(sxt_graph_label(graph, sxt_graph_object(graph, i)->name), name);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_seek_finds_what_a_linear_search_finds),
        cmocka_unit_test(a_changed_byte_is_always_noticed),
        cmocka_unit_test(a_frugal_writer_loses_nothing),
        cmocka_unit_test(damage_among_edges_is_mended),
        cmocka_unit_test(many_lives_keep_their_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
