// The fit and the reduction, against a search of every pair of messages and against simulated clocks.
#include <math.h>

#include "support/rng.h"
#include "support/testing.h"
#include "sync/solution.h"
#include "sync/solve.h"

#define EPOCH INT64_C(1790000000000000000)
#define DURATION (60 * SXT_SECOND)
enum { MAX_HOSTS = 1000 };

// It reads origin + t * (1 + drift) + bend * t * t, and `step` more from `step_at` on.
struct clock {
    sxt_ns origin, step_at, step;
    double drift, bend;
};

struct world {
    struct rng rng;
    struct clock clocks[MAX_HOSTS];
    struct sxt_evidence evidence;
    SXT_ARRAY(struct sxt_message) messages;
    struct sxt_solution *solution;
};

static void world_destroy(struct world *world)
{
    sxt_solution_destroy(world->solution);
    sxt_evidence_deinit(&world->evidence);
    free(world->messages.items);
    free(world);
}
SXT_DEFINE_AUTO(world)

static sxt_ns below(struct world *world, sxt_ns limit)
{
    return (sxt_ns)rng_below(&world->rng, (uint64_t)limit);
}

static sxt_ns reading(const struct world *world, uint32_t host, sxt_ns time)
{
    const struct clock *clock = &world->clocks[host];
    double t = (double)time;
    return clock->origin + time + llround(t * (clock->drift + clock->bend * t)) +
           (time >= clock->step_at ? clock->step : 0);
}

static struct world *world_create(uint64_t seed, uint32_t hosts)
{
    struct world *world = must(calloc(1, sizeof(*world)));
    world->rng.state = seed;
    assert_ok(sxt_evidence_init(&world->evidence, hosts));
    for (uint32_t host = 0; host < hosts; host++) {
        world->clocks[host].origin = below(world, 4) ? EPOCH + below(world, 9000 * SXT_SECOND) : 0;
        world->clocks[host].drift = (double)(below(world, 400000) - 200000) * 1e-9;
    }
    return world;
}

static uint32_t add_route(struct world *world, uint32_t from, uint32_t to)
{
    assert_ok(SXT_PUSH(&world->evidence.routes, (struct sxt_route_ends){.from = from, .to = to}));
    return (uint32_t)world->evidence.routes.count - 1;
}

static void add_message(struct world *world, uint32_t route, sxt_ns sent, sxt_ns received)
{
    struct sxt_message message = {sent, received, route};
    assert_ok(SXT_PUSH(&world->messages, message));
    assert_ok(sxt_spool_add(&world->evidence.messages, &message));
}

// Each direction has a least delay of its own, from 20 to 300 us.
static void send_many(struct world *world, uint32_t from, uint32_t to, int count)
{
    uint32_t route = add_route(world, from, to);
    sxt_ns least = 20000 + below(world, 280000);
    while (count--) {
        sxt_ns time = below(world, DURATION), delay = least + below(world, 1 + below(world, 400000));
        add_message(world, route, reading(world, from, time), reading(world, to, time + delay));
    }
}

static void talk(struct world *world, uint32_t a, uint32_t b, int count)
{
    send_many(world, a, b, count);
    send_many(world, b, a, count);
}

enum shape { CHAIN, STAR, MESH, ISLANDS, SHAPES };

static void connect_hosts(struct world *world, enum shape shape, int count)
{
    uint32_t hosts = world->evidence.host_count;
    for (uint32_t host = 1; host < hosts; host++) {
        if (shape != ISLANDS || host % 4)
            talk(world, host, shape == STAR ? 0 : host - 1, count);
        if (shape == ISLANDS && host % 4 == 3)
            talk(world, host, host - 3, count);
        for (int i = 0; shape == MESH && i < 2; i++)
            talk(world, host, (uint32_t)below(world, host), count);
        if (shape == MESH)
            send_many(world, host, (uint32_t)below(world, host), count);
    }
}

static const struct sxt_solution *solve(struct world *world, enum sxt_fit_method method, uint32_t reference)
{
    assert_ok(
        sxt_solve(&world->evidence, &(struct sxt_solve_options){method, reference, NULL}, &world->solution));
    return world->solution;
}

static size_t inversions(const struct world *world)
{
    size_t count = 0;
    for (size_t i = 0; i < world->messages.count; i++) {
        struct sxt_message message = world->messages.items[i];
        struct sxt_route_ends route = world->evidence.routes.items[message.route];
        count += sxt_transform_apply(world->solution->hosts[route.to].transform, message.received) <
                 sxt_transform_apply(world->solution->hosts[route.from].transform, message.sent);
    }
    return count;
}

static sxt_ns true_error(const struct world *world, uint32_t host, sxt_ns time)
{
    const struct sxt_clock_fit *fit = &world->solution->hosts[host];
    return llabs(sxt_transform_apply(fit->transform, reading(world, host, time)) -
                 reading(world, fit->reference, time));
}

static void assert_bounds_hold(const struct world *world)
{
    for (uint32_t host = 0; host < world->solution->host_count; host++) {
        const struct sxt_clock_fit *fit = &world->solution->hosts[host];
        if (fit->reference == host)
            continue;
        assert_in_range(fit->error, 1, SXT_SECOND / 5);
        assert_in_range(true_error(world, host, DURATION / 2), 0, fit->error);
        for (sxt_ns time = -DURATION; time <= 2 * DURATION; time += DURATION / 7)
            assert_in_range(true_error(world, host, time), 0,
                            sxt_solution_error(world->solution, host, reading(world, host, time)));
    }
}

// Every pair of opposite messages limits the slope. The numbers are small, so equal ratios are equal doubles.
static enum sxt_link_kind search_pairs(const struct world *world, double *least, double *greatest)
{
    const struct sxt_message *first = world->messages.items, *end = first + world->messages.count;
    bool opposite = false, crossed = false;
    *least = -INFINITY;
    *greatest = INFINITY;
    for (const struct sxt_message *out = first; out < end; out++) {
        for (const struct sxt_message *back = first; back < end; back++) {
            if (out->route != 0 || back->route != 1)
                continue;
            double run = (double)(out->sent - back->received), rise = (double)(out->received - back->sent);
            opposite = true;
            crossed |= run == 0 && rise < 0;
            *greatest = run > 0 ? fmin(*greatest, rise / run) : *greatest;
            *least = run < 0 ? fmax(*least, rise / run) : *least;
        }
    }
    if (!opposite)
        return SXT_LINK_ABSENT;
    if (crossed || *least > *greatest || *greatest <= 0)
        return SXT_LINK_APPROXIMATE;
    return isinf(*least) || isinf(*greatest) ? SXT_LINK_INCOMPLETE : SXT_LINK_ACCURATE;
}

static void limits_are_those_of_every_pair_of_messages(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 5000; seed++) {
        SXT_AUTO(world) struct world *world = world_create(seed, 2);
        add_route(world, 0, 1);
        add_route(world, 1, 0);
        for (sxt_ns left = 1 + below(world, 16); left; left--) {
            sxt_ns sent = EPOCH + 1000 * below(world, 40);
            add_message(world, (uint32_t)below(world, 2), sent, sent + 1000 * (below(world, 12) - 2));
        }
        const struct sxt_link *link = solve(world, SXT_FIT_HULL, seed % 2)->links;
        double least, greatest;
        enum sxt_link_kind kind = search_pairs(world, &least, &greatest);
        assert_int_equal(link->kind == SXT_LINK_PIECEWISE ? SXT_LINK_APPROXIMATE : link->kind, kind);
        if (kind == SXT_LINK_ACCURATE || kind == SXT_LINK_INCOMPLETE) {
            assert_true(isinf(least) ? isnan(link->least.slope) : link->least.slope == fmax(0, least));
            assert_true(isinf(greatest) ? isnan(link->greatest.slope) : link->greatest.slope == greatest);
        }
        // Pieces may be flat across a round trip, and then cannot be turned round.
        if (link->kind == SXT_LINK_ACCURATE || (link->kind == SXT_LINK_PIECEWISE && seed % 2))
            assert_int_equal(inversions(world), 0);
        if (kind != SXT_LINK_ACCURATE)
            assert_int_equal(world->solution->hosts[1 - seed % 2].error, SXT_NO_BOUND);
    }
}

static void a_hull_of_many_corners_keeps_them_all_in_any_order(void **state)
{
    (void)state;
    enum { CORNERS = 3001 };
    SXT_AUTO(world) struct world *world = world_create(1, 2);
    add_route(world, 0, 1);
    for (sxt_ns i = 0; i < 3 * (sxt_ns)CORNERS; i++) {
        sxt_ns x = i * 1237 % CORNERS;
        add_message(world, 0, EPOCH + x, EPOCH + x * x + (i / CORNERS != 1));
    }
    struct sxt_points hull = solve(world, SXT_FIT_HULL, SXT_NONE)->links->forward_hull;
    assert_int_equal(hull.count, CORNERS);
    for (sxt_ns x = 0; x < CORNERS; x++)
        assert_int_equal(hull.items[x].y, EPOCH + x * x);
}

static void straight_clocks_invert_nothing_and_stay_within_their_bounds(void **state)
{
    (void)state;
    static const uint32_t sizes[] = {2, 3, 3, 4, 5, 8, 20, 50, 200};
    for (uint64_t seed = 0; seed < SHAPES * SXT_COUNT(sizes); seed++) {
        uint32_t hosts = sizes[seed / SHAPES];
        SXT_AUTO(world) struct world *world = world_create(seed, hosts);
        connect_hosts(world, seed % SHAPES, 40);
        const struct sxt_solution *solution = solve(world, SXT_FIT_HULL, seed % 3 ? SXT_NONE : hosts - 1);
        if (seed % 3 == 0)
            assert_int_equal(solution->reference, hosts - 1);
        else if (seed % SHAPES == STAR)
            assert_int_equal(solution->reference, 0);
        for (uint32_t host = 0; host < hosts; host++) {
            uint32_t first = seed % SHAPES == ISLANDS ? host / 4 * 4 : 0;
            assert_int_equal(solution->hosts[host].reference, solution->hosts[first].reference);
        }
        assert_int_equal(inversions(world), 0);
        assert_bounds_hold(world);
    }
}

static void a_ring_of_one_way_links_holds_its_hosts_but_not_a_mere_listener(void **state)
{
    (void)state;
    SXT_AUTO(world) struct world *world = world_create(7, 7);
    for (uint32_t host = 0; host < 6; host++)
        send_many(world, host, (host + 1) % 6, 100);
    send_many(world, 2, 6, 100);
    const struct sxt_solution *solution = solve(world, SXT_FIT_HULL, SXT_NONE);
    for (uint32_t host = 0; host < 6; host++)
        assert_int_equal(solution->hosts[host].reference, solution->reference);
    assert_bounds_hold(world);
    assert_int_equal(solution->hosts[6].transform.count, 0);
    assert_int_equal(sxt_solution_error(solution, 6, 0), SXT_NO_BOUND);
    world->messages.count -= 100;
    assert_int_equal(inversions(world), 0);
}

static void bent_and_stepped_clocks_invert_nothing(void **state)
{
    (void)state;
    static const uint32_t sizes[] = {2, 2, 3, 4, 5, 8, 20, 200};
    for (uint64_t seed = 0; seed < 2UL * SHAPES * SXT_COUNT(sizes); seed++) {
        uint32_t hosts = sizes[seed / 2 / SHAPES];
        SXT_AUTO(world) struct world *world = world_create(seed, hosts);
        bool stepped = seed / SHAPES % 2;
        for (uint32_t host = 1; host < hosts; host += 1 + (uint32_t)below(world, 2)) {
            struct clock *clock = &world->clocks[host];
            if (stepped) {
                clock->step_at = DURATION / 10 + below(world, DURATION * 4 / 5);
                clock->step = 5000000 + below(world, SXT_SECOND);
            } else {
                clock->bend = (double)(below(world, 2001) - 1000) * 1e-17;
            }
        }
        connect_hosts(world, seed % SHAPES, hosts > 20 ? 60 : 300);
        const struct sxt_solution *solution = solve(world, SXT_FIT_HULL, seed % 3 ? SXT_NONE : hosts - 1);
        assert_int_equal(inversions(world), 0);
        for (uint32_t host = 0; host < hosts; host++) {
            if (solution->hosts[host].transform.count > 1)
                assert_int_equal(solution->hosts[host].error, SXT_NO_BOUND);
            if (!stepped && hosts <= 20)
                assert_in_range(true_error(world, host, DURATION / 2), 0, 500000 * hosts);
        }
    }
}

// Host 1 steps half way through.
static struct world *stepped_pair(sxt_ns step, uint32_t reference)
{
    struct world *world = world_create(11, 2);
    world->clocks[1].step_at = DURATION / 2;
    world->clocks[1].step = step;
    talk(world, 0, 1, 1000);
    solve(world, SXT_FIT_HULL, reference);
    return world;
}

static void a_step_costs_two_pieces_and_spoils_nothing_around_it(void **state)
{
    (void)state;
    static const sxt_ns steps[] = {3600 * SXT_SECOND, 10000000, -5000000};
    for (size_t i = 0; i < 2 * SXT_COUNT(steps); i++) {
        SXT_AUTO(world) struct world *world = stepped_pair(steps[i / 2], i % 2);
        assert_int_equal(world->solution->links->kind, SXT_LINK_PIECEWISE);
        assert_int_equal(world->solution->links->fit.count, 3);
        assert_int_equal(inversions(world), 0);
        for (sxt_ns time = 0; time <= DURATION; time += DURATION / 9)
            assert_in_range(true_error(world, 1 - i % 2, time), 0, 300000);
    }
}

static void a_step_back_loses_the_messages_that_it_repeats_or_else_the_guarantee(void **state)
{
    (void)state;
    SXT_AUTO(world) struct world *small = stepped_pair(-SXT_SECOND / 2, 0);
    assert_int_equal(small->solution->links->kind, SXT_LINK_PIECEWISE);
    assert_in_range(inversions(small), 1, small->solution->links->outliers);
    SXT_AUTO(world) struct world *large = stepped_pair(-20 * SXT_SECOND, 0);
    assert_int_equal(large->solution->links->kind, SXT_LINK_APPROXIMATE);
    assert_int_equal(large->solution->links->outliers, 0);
    assert_int_equal(large->solution->hosts[1].error, SXT_NO_BOUND);
}

static void rare_outliers_are_set_aside_and_counted(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 40; seed++) {
        SXT_AUTO(world) struct world *world = world_create(seed, 2 + seed % 3);
        connect_hosts(world, seed % 2 ? CHAIN : ISLANDS, 300);
        for (uint32_t i = 1; i <= 3; i++) {
            struct sxt_route_ends route = world->evidence.routes.items[i % 2];
            sxt_ns time = DURATION * i / 4, early = 5000000 + below(world, seed % 4 < 2 ? 1000000 : DURATION);
            add_message(world, i % 2, reading(world, route.from, time),
                        reading(world, route.to, time - early));
        }
        const struct sxt_link *link = solve(world, SXT_FIT_HULL, SXT_NONE)->links;
        assert_int_equal(link->kind, SXT_LINK_ACCURATE);
        assert_int_equal(link->outliers, 3);
        assert_int_equal(inversions(world), 3);
        assert_bounds_hold(world);
    }
}

static void a_false_message_across_a_loop_is_the_only_one_left_inverted(void **state)
{
    (void)state;
    SXT_AUTO(world) struct world *world = world_create(2, 3);
    connect_hosts(world, CHAIN, 300);
    add_message(world, add_route(world, 0, 2), reading(world, 0, DURATION / 2),
                reading(world, 2, DURATION / 4));
    solve(world, SXT_FIT_HULL, SXT_NONE);
    assert_int_equal(inversions(world), 1);
    for (uint32_t host = 0; host < 3; host++)
        assert_in_range(true_error(world, host, DURATION / 4), 0, 300000);
}

static void regression_finds_the_line_of_even_delays(void **state)
{
    (void)state;
    for (int with_exchanges = 0; with_exchanges < 2; with_exchanges++) {
        SXT_AUTO(world) struct world *world = world_create(3, 2);
        add_route(world, 0, 1);
        add_route(world, 1, 0);
        for (sxt_ns time = 0; time < DURATION; time += DURATION / 100) {
            uint32_t from = (uint32_t)below(world, 2), to = 1 - from;
            struct sxt_clock_exchange exchange = {
                reading(world, from, time), reading(world, to, time + 50000),
                reading(world, to, time + 70000), reading(world, from, time + 120000), from};
            add_message(world, from, exchange.sent, exchange.received);
            // These answers are late, which only a fit that ignored the exchanges would notice.
            add_message(world, to, exchange.answered, exchange.answer_received + with_exchanges * 90000L);
            if (with_exchanges)
                assert_ok(sxt_spool_add(&world->evidence.exchanges, &exchange));
        }
        const struct sxt_solution *solution = solve(world, SXT_FIT_REGRESSION, 0);
        assert_int_equal(solution->links->kind, SXT_LINK_APPROXIMATE);
        assert_int_equal(solution->hosts[1].error, SXT_NO_BOUND);
        assert_in_range(true_error(world, 1, 0) + true_error(world, 1, DURATION), 0, 4);
    }
}

static void a_saved_solution_loads_whole_or_not_at_all(void **state)
{
    (void)state;
    SXT_AUTO(world) struct world *world = world_create(5, 3);
    connect_hosts(world, CHAIN, 20);
    SXT_AUTO(sxt_text) struct sxt_text saved = {0};
    sxt_solution_save(solve(world, SXT_FIT_HULL, SXT_NONE), &saved);
    sxt_solution_destroy(SXT_TAKE(world->solution));
    for (size_t size = 0; size < saved.length; size++) {
        SXT_AUTO(sxt_error) struct sxt_error *err = sxt_solution_load(saved.data, size, &world->solution);
        assert_true(err && err->code == SXT_E_CORRUPT);
    }
    assert_ok(sxt_solution_load(saved.data, saved.length, &world->solution));
    assert_int_equal(inversions(world), 0);
    assert_bounds_hold(world);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(limits_are_those_of_every_pair_of_messages),
        cmocka_unit_test(a_hull_of_many_corners_keeps_them_all_in_any_order),
        cmocka_unit_test(straight_clocks_invert_nothing_and_stay_within_their_bounds),
        cmocka_unit_test(a_ring_of_one_way_links_holds_its_hosts_but_not_a_mere_listener),
        cmocka_unit_test(bent_and_stepped_clocks_invert_nothing),
        cmocka_unit_test(a_step_costs_two_pieces_and_spoils_nothing_around_it),
        cmocka_unit_test(a_step_back_loses_the_messages_that_it_repeats_or_else_the_guarantee),
        cmocka_unit_test(rare_outliers_are_set_aside_and_counted),
        cmocka_unit_test(a_false_message_across_a_loop_is_the_only_one_left_inverted),
        cmocka_unit_test(regression_finds_the_line_of_even_delays),
        cmocka_unit_test(a_saved_solution_loads_whole_or_not_at_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
