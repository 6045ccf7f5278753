// The linear program. A straight host has two unknowns: how far its line moves at either end of its span.
// They are small numbers whatever the epoch, and each corner of a hull gives one row.
#include "sync/curve.h"
#include "sync/group.h"
#include "sync/linear_program.h"

// Bounding takes several solves a host. In larger groups the bounds from paths stand, if there are any.
enum { MAX_BOUNDED_HOSTS = 32, MAX_GUESSED_HOSTS = 128 };

// The delay that a moved line leaves, in ns, so that rounding inverts nothing.
enum { MARGIN = 4 };

struct loops {
    struct sxt_group *group;
    struct sxt_solution *solution;
    SXT_ARRAY(uint32_t) hosts; // Those with unknowns, in their order.
    bool guessed;
    struct sxt_constraints rows;
    double *reach;
};

static void loops_cleanup(struct loops *loops)
{
    free(loops->hosts.items);
    free(loops->rows.items);
}

static void add_terms(const struct loops *loops, uint32_t host, sxt_ns time, double sign,
                      struct sxt_constraint *row)
{
    if (host == loops->group->hosts[0])
        return;
    struct sxt_span span = loops->group->fitting->spans[host];
    double share = (double)sxt_ns_sub(time, span.begin) / sxt_span_width(span);
    for (int end = 0; end < 2; end++) {
        row->unknowns[row->count] = loops->group->places[host].unknown + end;
        row->weights[row->count++] = sign * (end ? share : 1 - share);
    }
}

static struct sxt_error *add_hull(struct loops *loops, const struct sxt_link *link, bool floor, int margin)
{
    struct sxt_points hull = floor ? link->backward_hull : link->forward_hull;
    uint32_t family = (uint32_t)loops->rows.count;
    for (size_t i = 0; i < hull.count; i++) {
        struct sxt_point corner = hull.items[i];
        struct sxt_constraint row = {
            .least = margin - (double)sxt_corrected_delay(loops->solution, link, corner, floor),
            .family = family};
        add_terms(loops, link->from, corner.x, floor ? 1 : -1, &row);
        add_terms(loops, link->to, corner.y, floor ? -1 : 1, &row);
        SXT_TRY(SXT_PUSH(&loops->rows, row));
    }
    return NULL;
}

static bool takes_part(const struct sxt_group *group, const struct sxt_link *link)
{
    return link->kind != SXT_LINK_APPROXIMATE && link->kind != SXT_LINK_PIECEWISE &&
           group->places[link->from].straight && group->places[link->to].straight;
}

static sxt_ns corrected_sample(const struct loops *loops, uint32_t host, uint32_t sample)
{
    return sxt_transform_apply(loops->solution->hosts[host].transform,
                               loops->group->places[host].samples[sample]);
}

static uint32_t end_sample(const struct sxt_placement *place, int end)
{
    return end ? place->sample_count - 1 : 0;
}

// States the program about the lines as they now are.
static struct sxt_error *pose(struct loops *loops, int margin)
{
    const struct sxt_group *group = loops->group;
    loops->rows.count = 0;
    for (size_t i = 0; i < group->links.count; i++) {
        if (takes_part(group, group->links.items[i])) {
            SXT_TRY(add_hull(loops, group->links.items[i], false, margin));
            SXT_TRY(add_hull(loops, group->links.items[i], true, margin));
        }
    }
    for (size_t i = 0; i < loops->hosts.count; i++) {
        uint32_t host = loops->hosts.items[i];
        const struct sxt_placement *place = &group->places[host];
        for (int end = 0; end < 2; end++) {
            struct sxt_span truth = place->truth[end_sample(place, end)];
            sxt_ns now = corrected_sample(loops, host, end_sample(place, end));
            // Without bounds, a line may move almost until it is level. One that does has no bounds at all.
            loops->reach[place->unknown + end] =
                sxt_span_is_all(truth)
                    ? 0.45 * sxt_span_width(group->fitting->spans[host])
                    : 2 * (sxt_span_width(sxt_span_union(truth, (struct sxt_span){now, now})) + MARGIN);
        }
    }
    return NULL;
}

static struct sxt_error *start_program(struct loops *loops, int margin, bool nearest,
                                       struct sxt_program **ret)
{
    SXT_TRY(pose(loops, margin));
    return sxt_program_create(&loops->rows, 2 * (int)loops->hosts.count, loops->reach, nearest, ret);
}

// Finds the earliest (`side` -1) or latest (1) that the reference's clock can read at a host's sample.
static struct sxt_error *bound_sample(struct loops *loops, struct sxt_program *program, uint32_t host,
                                      uint32_t sample, int side, bool *fits)
{
    struct sxt_placement *place = &loops->group->places[host];
    struct sxt_constraint aim = {0};
    add_terms(loops, host, place->samples[sample], -side, &aim);
    const double *values;
    SXT_TRY(sxt_program_solve(program, &aim, &values));
    *fits = values != NULL;
    if (!values)
        return NULL;
    double distance = -sxt_constraint_sum(&aim, values);
    place->loose |= place->guessed && distance > 0.999 * loops->reach[place->unknown];
    // With room for the solver's tolerance.
    sxt_ns bound =
        sxt_ns_shift(corrected_sample(loops, host, sample), side * (distance + fabs(distance) * 1e-5 + 2));
    struct sxt_span *truth = &place->truth[sample];
    if (side < 0)
        truth->begin = SXT_MAX(truth->begin, bound);
    else
        truth->end = SXT_MIN(truth->end, bound);
    return sxt_progress_add(loops->group->fitting->options->monitor, 0);
}

static struct sxt_error *bound_hosts(struct loops *loops, bool *fits)
{
    SXT_AUTO(sxt_program) struct sxt_program *program = NULL;
    // Rounded times can make a message that took no time seem to take less.
    SXT_TRY(start_program(loops, -1, false, &program));
    // Like aims follow each other, so that each starts near its answer.
    for (int side = -1; side <= 1; side += 2)
        for (uint32_t sample = 0; sample < SXT_MAX_BOUNDS; sample++)
            for (size_t i = 0; i < loops->hosts.count && *fits; i++)
                if (sample < loops->group->places[loops->hosts.items[i]].sample_count)
                    SXT_TRY(bound_sample(loops, program, loops->hosts.items[i], sample, side, fits));
    return NULL;
}

// Puts each line through the middle of its bounds; or, given `moves`, moves it by them.
static struct sxt_error *draw_lines(struct loops *loops, const double *moves)
{
    for (size_t i = 0; i < loops->hosts.count; i++) {
        uint32_t host = loops->hosts.items[i];
        const struct sxt_placement *place = &loops->group->places[host];
        struct sxt_point ends[2];
        for (int end = 0; end < 2; end++) {
            uint32_t sample = end_sample(place, end);
            ends[end].x = place->samples[sample];
            ends[end].y =
                moves ? sxt_ns_shift(corrected_sample(loops, host, sample), moves[place->unknown + end])
                      : sxt_span_middle(place->truth[sample]);
        }
        struct sxt_line line = {ends[0], (double)sxt_ns_sub(ends[1].y, ends[0].y) /
                                             (double)sxt_ns_sub(ends[1].x, ends[0].x)};
        SXT_TRY(sxt_curve_of_line(line, &loops->solution->arena, &loops->solution->hosts[host].transform));
    }
    return NULL;
}

static struct sxt_error *move_lines(struct loops *loops, int margin, bool *fits)
{
    SXT_AUTO(sxt_program) struct sxt_program *program = NULL;
    SXT_TRY(start_program(loops, margin, true, &program));
    const double *moves;
    SXT_TRY(sxt_program_solve(program, NULL, &moves));
    *fits = moves != NULL;
    return moves ? draw_lines(loops, moves) : NULL;
}

static void keep_end_samples(struct sxt_placement *place)
{
    place->samples[1] = place->samples[place->sample_count - 1];
    place->truth[1] = place->truth[place->sample_count - 1];
    place->sample_count = 2;
}

static struct sxt_error *solve(struct loops *loops, bool *fits)
{
    loops->reach = SXT_TRY_NEW_ARRAY(&loops->group->fitting->scratch, double, 2 * loops->hosts.count);
    bool small = loops->hosts.count < MAX_BOUNDED_HOSTS;
    if (small || loops->guessed) {
        for (size_t i = 0; i < loops->hosts.count && !small; i++)
            keep_end_samples(&loops->group->places[loops->hosts.items[i]]);
        SXT_TRY(bound_hosts(loops, fits));
        if (!*fits)
            return NULL;
        SXT_TRY(draw_lines(loops, NULL));
    }
    SXT_TRY(move_lines(loops, MARGIN, fits));
    return *fits ? NULL : move_lines(loops, -1, fits);
}

struct sxt_error *sxt_close_loops(struct sxt_group *group)
{
    SXT_AUTO(loops) struct loops loops = {.group = group, .solution = group->fitting->solution};
    for (uint32_t i = 1; i < group->count; i++) {
        struct sxt_placement *place = &group->places[group->hosts[i]];
        if (!place->straight)
            continue;
        place->unknown = 2 * (int)loops.hosts.count;
        loops.guessed |= place->guessed;
        SXT_TRY(SXT_PUSH(&loops.hosts, group->hosts[i]));
    }
    size_t link_count = SXT_SUM(i, group->links.count, takes_part(group, group->links.items[i]));
    // In a tree the links are independent, so their middle lines and their bounds cannot be bettered.
    bool is_tree = link_count <= loops.hosts.count, fits = true;
    bool hopeless = loops.guessed && (is_tree || loops.hosts.count > MAX_GUESSED_HOSTS);
    if (!is_tree && !hopeless)
        SXT_TRY(solve(&loops, &fits));
    for (size_t i = 0; i < loops.hosts.count && (hopeless || !fits); i++)
        group->places[loops.hosts.items[i]].straight = false;
    return NULL;
}
