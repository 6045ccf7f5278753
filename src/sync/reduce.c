// The reduction: from links to a transform and a bound per host.
#include "sync/curve.h"
#include "sync/group.h"
#include "sync/line.h"

// Hosts that one-way links fail to hold are cut loose, and the rest tried again. The last round uses no such
// link.
enum { ROUNDS = 3 };

struct reduction {
    struct sxt_fitting *fitting;
    struct sxt_forest forest;
    struct sxt_placement *places;
    bool *loose, settled;
};

// Stands in for the fit of a link that has none, as a start for the linear program.
static struct sxt_line guess(const struct sxt_link *link)
{
    struct sxt_points hull = link->forward_hull.count ? link->forward_hull : link->backward_hull;
    return (struct sxt_line){hull.items[hull.count / 2], 1};
}

// The host's transform is its link's fit, then its parent's transform.
static struct sxt_error *follow_parent(struct reduction *reduction, uint32_t host)
{
    struct sxt_solution *solution = reduction->fitting->solution;
    const struct sxt_branch *branch = &reduction->forest.hosts[host];
    struct sxt_transform step = branch->link->fit;
    if (!step.count)
        SXT_TRY(sxt_curve_of_line(guess(branch->link), &solution->arena, &step));
    if (host != branch->link->from)
        SXT_TRY(sxt_curve_inverse(step, &solution->arena, &step));
    return sxt_curve_compose(step, solution->hosts[branch->parent].transform, &solution->arena,
                             &solution->hosts[host].transform);
}

static struct sxt_span traced_span(const struct sxt_fitting *fitting, uint32_t host)
{
    struct sxt_span traced = fitting->evidence->traced[host];
    return sxt_span_is_empty(traced) ? fitting->spans[host] : traced;
}

static struct sxt_span shared_stretch(const struct sxt_fitting *fitting, uint32_t host)
{
    const struct sxt_clock_fit *fit = &fitting->solution->hosts[host];
    struct sxt_span own = traced_span(fitting, host), other = traced_span(fitting, fit->reference);
    struct sxt_span both =
        sxt_span_intersection(own, (struct sxt_span){sxt_transform_invert(fit->transform, other.begin),
                                                     sxt_transform_invert(fit->transform, other.end)});
    return both.begin < both.end ? both : own;
}

static void add_sample(struct sxt_placement *place, sxt_ns time)
{
    if (!place->sample_count || time > place->samples[place->sample_count - 1])
        place->samples[place->sample_count++] = time;
}

// Chooses the host's samples, and bounds the truth at each along its path.
static void bound_by_path(struct reduction *reduction, uint32_t host)
{
    const struct sxt_branch *branches = reduction->forest.hosts, *branch = &branches[host];
    struct sxt_placement *place = &reduction->places[host];
    const struct sxt_placement *parent = &reduction->places[branch->parent];
    struct sxt_span stretch = shared_stretch(reduction->fitting, host),
                    span = reduction->fitting->spans[host];
    *place = (struct sxt_placement){.guessed = parent->guessed || !branch->link->fit.count};
    add_sample(place, span.begin);
    for (int i = 0, parts = SXT_MAX_BOUNDS - 3; i <= parts; i++)
        add_sample(place, (sxt_ns)(stretch.begin + ((sxt_i128)stretch.end - stretch.begin) * i / parts));
    add_sample(place, span.end);

    place->straight = parent->straight && place->sample_count >= 2 &&
                      (branch->link->kind == SXT_LINK_ACCURATE || !branch->link->fit.count);
    for (uint32_t i = 0; i < place->sample_count && place->straight; i++) {
        struct sxt_span truth = {place->samples[i], place->samples[i]};
        for (uint32_t at = host; at != branch->root; at = branches[at].parent)
            truth = sxt_link_carry(branches[at].link, at, truth);
        place->truth[i] = truth;
        place->straight = place->guessed || !sxt_span_is_all(truth);
    }
}

static struct sxt_error *place_group(struct reduction *reduction, struct sxt_group *group)
{
    struct sxt_solution *solution = reduction->fitting->solution;
    uint32_t root = group->hosts[0];
    reduction->places[root] = (struct sxt_placement){.straight = true};
    for (uint32_t i = 0; i < group->count; i++)
        solution->hosts[group->hosts[i]] = (struct sxt_clock_fit){.reference = root};
    if (group->count == 1)
        return NULL;
    for (uint32_t i = 1; i < group->count; i++) {
        SXT_TRY(follow_parent(reduction, group->hosts[i]));
        bound_by_path(reduction, group->hosts[i]);
    }
    group->links.count = 0;
    SXT_EACH_OF(link, solution->links, solution->link_count)
        if (reduction->forest.hosts[link->from].root == root &&
            reduction->forest.hosts[link->to].root == root)
            SXT_TRY(SXT_PUSH(&group->links, link));
    SXT_TRY(sxt_close_loops(group));
    for (uint32_t i = 1; i < group->count; i++) {
        uint32_t host = group->hosts[i];
        const struct sxt_placement *place = &reduction->places[host];
        if (!place->straight)
            SXT_TRY(follow_parent(reduction, host));
        if (place->guessed && (place->loose || !place->straight)) {
            reduction->loose[host] = true;
            reduction->settled = false;
        }
    }
    return NULL;
}

static struct sxt_error *place_groups(struct reduction *reduction)
{
    SXT_TRY(sxt_forest_grow(reduction->fitting, reduction->loose, &reduction->forest));
    const uint32_t *next = reduction->forest.order, *end = next + reduction->fitting->solution->host_count;
    struct sxt_group group = {.fitting = reduction->fitting, .places = reduction->places};
    struct sxt_error *err = NULL;
    reduction->settled = true;
    while (next < end && !err) {
        group.hosts = next;
        for (group.count = 0; next < end && reduction->forest.hosts[*next].root == group.hosts[0]; next++)
            group.count++;
        err = place_group(reduction, &group);
    }
    free(group.links.items);
    return err;
}

static void state_bounds(struct sxt_solution *solution, uint32_t host, const struct sxt_placement *place,
                         struct sxt_span stretch)
{
    struct sxt_clock_fit *fit = &solution->hosts[host];
    fit->bound_count = place->sample_count;
    for (uint32_t i = 0; i < place->sample_count; i++) {
        sxt_ns corrected = sxt_transform_apply(fit->transform, place->samples[i]);
        sxt_ns error =
            SXT_MAX(sxt_ns_sub(corrected, place->truth[i].begin), sxt_ns_sub(place->truth[i].end, corrected));
        // The clock's reading is rounded, and so is the transform.
        fit->bounds[i] = (struct sxt_bound){place->samples[i], sxt_ns_add(SXT_MAX(error, 0), 2)};
    }
    fit->error = SXT_MAX(sxt_solution_error(solution, host, stretch.begin),
                         sxt_solution_error(solution, host, stretch.end));
}

static void describe(struct reduction *reduction, uint32_t host)
{
    struct sxt_solution *solution = reduction->fitting->solution;
    struct sxt_clock_fit *fit = &solution->hosts[host];
    struct sxt_span stretch = shared_stretch(reduction->fitting, host);
    sxt_ns middle = sxt_span_middle(stretch);
    fit->offset = sxt_ns_sub(middle, sxt_transform_apply(fit->transform, middle));

    double own = (double)SXT_SLOPE_ONE, other = (double)fit->transform.pieces[0].slope;
    if (fit->transform.count > 1) {
        own = sxt_span_width(stretch);
        other = (double)sxt_ns_sub(sxt_transform_apply(fit->transform, stretch.end),
                                   sxt_transform_apply(fit->transform, stretch.begin));
    }
    fit->drift_ppm = (own - other) / fmax(other, 1) * 1e6;

    fit->error = SXT_NO_BOUND;
    if (reduction->places[host].straight && fit->transform.count == 1)
        state_bounds(solution, host, &reduction->places[host], stretch);
    solution->hosts[fit->reference].error = 0;
}

struct sxt_error *sxt_reduce(struct sxt_fitting *fitting)
{
    struct sxt_solution *solution = fitting->solution;
    if (!solution->host_count)
        return NULL;
    struct reduction reduction = {
        .fitting = fitting,
        .places = SXT_TRY_NEW_ARRAY(&fitting->scratch, struct sxt_placement, solution->host_count),
        .loose = SXT_TRY_NEW_ARRAY(&fitting->scratch, bool, solution->host_count)};
    for (int round = 1; !reduction.settled; round++) {
        if (round == ROUNDS)
            memset(reduction.loose, true, solution->host_count);
        SXT_TRY(place_groups(&reduction));
    }
    if (fitting->options->method == SXT_FIT_HULL)
        SXT_TRY(sxt_repair(fitting, reduction.places));
    solution->reference = reduction.forest.main_root;
    // A reference comes before the hosts that follow it, which show that it was not alone.
    for (uint32_t i = 0; i < solution->host_count; i++) {
        uint32_t host = reduction.forest.order[i];
        if (solution->hosts[host].reference != host)
            describe(&reduction, host);
        else if (host != solution->reference)
            solution->hosts[host].error = SXT_NO_BOUND;
    }
    return NULL;
}
