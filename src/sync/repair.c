// The last stage: checks messages against the transforms as they will be applied. Where one is inverted, as
// pieces joined in a loop can leave it, the times are moved into a possible order, and each host that moved
// is fitted again between its neighbours.
#include <inttypes.h>

#include "sync/causal.h"
#include "sync/curve.h"
#include "sync/group.h"
#include "sync/hull.h"
#include "sync/pieces.h"

// MARGIN is the delay left to a message that was inverted, in ns. Each sweep of fits has smoother neighbours.
enum { MARGIN = 8, MAX_SWEEPS = 8 };

struct repair {
    struct sxt_fitting *fitting;
    uint64_t *broken;         // By reference: how many of its group's messages are inverted.
    struct sxt_text messages; // Those of such groups.
    struct sxt_causality causality;
};

static bool must_hold(const struct sxt_solution *solution, const struct sxt_link *link)
{
    return link->kind != SXT_LINK_APPROXIMATE &&
           solution->hosts[link->from].reference == solution->hosts[link->to].reference;
}

// Between two lines, no message is faster than the hulls' corners, but for rounding.
static bool surely_holds(const struct sxt_solution *solution, const struct sxt_link *link)
{
    if (solution->hosts[link->from].transform.count > 1 || solution->hosts[link->to].transform.count > 1)
        return false;
    for (int floor = 0; floor < 2; floor++) {
        struct sxt_points hull = floor ? link->backward_hull : link->forward_hull;
        if (SXT_ANY(i, hull.count, sxt_corrected_delay(solution, link, hull.items[i], floor) < 2))
            return false;
    }
    return true;
}

// The message's link, or NULL if nothing is promised of the message.
static const struct sxt_link *promised(const struct sxt_fitting *fitting, const struct sxt_message *message)
{
    uint32_t number = fitting->link_of_route[message->route];
    const struct sxt_link *link = number == SXT_NONE ? NULL : &fitting->solution->links[number];
    if (!link || !must_hold(fitting->solution, link))
        return NULL;
    struct sxt_mark mark = sxt_mark_of(fitting->evidence, message);
    return link->outliers && bsearch(&mark, link->set_aside, link->outliers, sizeof(mark), sxt_compare_marks)
               ? NULL
               : link;
}

static struct sxt_error *check_messages(void *context, const void *records, size_t count)
{
    struct repair *repair = context;
    const struct sxt_solution *solution = repair->fitting->solution;
    for (const struct sxt_message *message = records; count--; message++) {
        const struct sxt_link *link = promised(repair->fitting, message);
        struct sxt_mark mark = sxt_mark_of(repair->fitting->evidence, message);
        if (link && sxt_corrected_delay(solution, link, (struct sxt_point){mark.x, mark.y}, mark.floor) < 0)
            repair->broken[solution->hosts[link->from].reference]++;
    }
    return NULL;
}

static struct sxt_error *gather_messages(void *context, const void *records, size_t count)
{
    struct repair *repair = context;
    const struct sxt_fitting *fitting = repair->fitting;
    for (const struct sxt_message *message = records; count--; message++) {
        const struct sxt_link *link = promised(fitting, message);
        if (link && repair->broken[fitting->solution->hosts[link->from].reference])
            SXT_PUT(&repair->messages, struct sxt_message, *message);
    }
    return sxt_text_error(&repair->messages);
}

static int compare_messages(const void *left, const void *right, void *routes)
{
    const struct sxt_message *a = left, *b = right;
    const struct sxt_route_ends *ends = routes;
    int order = SXT_COMPARE(a->sent, b->sent);
    order = order ? order : SXT_COMPARE(a->received, b->received);
    order = order ? order : SXT_COMPARE(ends[a->route].from, ends[b->route].from);
    return order ? order : SXT_COMPARE(ends[a->route].to, ends[b->route].to);
}

// They are sorted, so that the result does not depend on which peer held which.
static struct sxt_error *list_messages(struct repair *repair)
{
    const struct sxt_evidence *evidence = repair->fitting->evidence;
    SXT_TRY(sxt_spool_read(&evidence->messages, gather_messages, repair));
    SXT_TRY(sxt_team_gather_all(evidence->team, &repair->messages));
    qsort_r(repair->messages.data, repair->messages.length / sizeof(struct sxt_message),
            sizeof(struct sxt_message), compare_messages, evidence->routes.items);
    for (struct sxt_str packed = sxt_packed(&repair->messages); packed.length;) {
        struct sxt_message message = SXT_GET(&packed, struct sxt_message);
        SXT_TRY(sxt_causality_add(&repair->causality, &evidence->routes.items[message.route], &message));
    }
    sxt_text_deinit(&repair->messages);
    return NULL;
}

// Straight hosts stay as they are if the others can do all the moving.
static void enforce(struct sxt_causality *causality, const struct sxt_solution *solution,
                    const struct sxt_placement *places)
{
    for (uint32_t host = 0; host < solution->host_count; host++)
        causality->hosts[host].pinned = places[host].straight;
    if (sxt_causality_enforce(causality, MARGIN) || sxt_causality_enforce(causality, 0))
        return;
    for (uint32_t host = 0; host < solution->host_count; host++)
        causality->hosts[host].pinned = solution->hosts[host].reference == host;
    if (!sxt_causality_enforce(causality, MARGIN))
        sxt_causality_enforce(causality, 0);
}

static bool respects(struct sxt_transform transform, const struct sxt_marks *marks)
{
    SXT_EACH(mark, marks) {
        sxt_ns y = sxt_transform_apply(transform, mark->x);
        if (mark->floor ? y < mark->y : y > mark->y)
            return false;
    }
    return transform.count > 0;
}

// A knot at every instant: exact, where the neighbours leave no room for rounding.
static struct sxt_error *join_instants(const struct sxt_causality *causality,
                                       const struct sxt_causal_host *host, struct sxt_arena *arena,
                                       struct sxt_transform *ret)
{
    SXT_AUTO_ARRAY(struct sxt_point) knots = {0};
    for (size_t at = host->first; at < host->end; at++)
        SXT_TRY(SXT_PUSH(&knots,
                         (struct sxt_point){causality->instants[at].own, causality->instants[at].corrected}));
    return sxt_curve_of_knots((struct sxt_points){knots.items, knots.count}, arena, ret);
}

// Gives no pieces unless they are exactly right.
static struct sxt_error *fit_between(const struct sxt_causality *causality,
                                     const struct sxt_causal_host *host, bool with_dropped,
                                     struct sxt_arena *arena, struct sxt_transform *ret)
{
    const struct sxt_instant *instants = causality->instants;
    SXT_AUTO_FREE struct sxt_marks marks = {0};
    for (size_t i = instants[host->first].first_end; i < instants[host->end].first_end; i++) {
        const struct sxt_message_end *end = &causality->ends.items[i];
        sxt_ns y = instants[end->peer].corrected;
        if (with_dropped || !end->dropped)
            SXT_TRY(SXT_PUSH(&marks, (struct sxt_mark){end->own, sxt_within_fit_limit(y), end->receives}));
    }
    SXT_TRY(sxt_fit_pieces(&marks, arena, ret));
    if (!respects(*ret, &marks))
        ret->count = 0;
    return NULL;
}

static struct sxt_error *refit(struct sxt_causality *causality, const struct sxt_causal_host *host,
                               struct sxt_arena *arena, struct sxt_transform *ret)
{
    // A circle of messages that took no time at all is dropped, yet may be met.
    SXT_TRY(fit_between(causality, host, true, arena, ret));
    if (!ret->count && causality->dropped)
        SXT_TRY(fit_between(causality, host, false, arena, ret));
    if (!ret->count)
        return join_instants(causality, host, arena, ret);
    struct sxt_instant *instants = causality->instants;
    for (size_t at = host->first; at < host->end; at++)
        instants[at].corrected = sxt_transform_apply(*ret, instants[at].own);
    return NULL;
}

static struct sxt_error *mend(struct repair *repair, const struct sxt_placement *places)
{
    struct sxt_solution *solution = repair->fitting->solution;
    struct sxt_monitor *monitor = repair->fitting->options->monitor;
    struct sxt_causality *causality = &repair->causality;
    SXT_TRY(list_messages(repair));
    SXT_TRY(sxt_causality_order(causality, solution));
    if (causality->dropped)
        sxt_say(monitor, SXT_WARNING,
                "messages set aside because they allow no order of events together with the others: %" PRIu64,
                causality->dropped);
    enforce(causality, solution, places);
    size_t before = SIZE_MAX;
    for (int sweep = 0; sweep < MAX_SWEEPS; sweep++) {
        size_t pieces = 0;
        for (uint32_t host = 0; host < solution->host_count; host++) {
            if (causality->hosts[host].moved)
                SXT_TRY(refit(causality, &causality->hosts[host], &solution->arena,
                              &solution->hosts[host].transform));
            pieces += solution->hosts[host].transform.count;
            SXT_TRY(sxt_progress_add(monitor, 0));
        }
        if (pieces >= before)
            break;
        before = pieces;
    }
    return NULL;
}

struct sxt_error *sxt_repair(struct sxt_fitting *fitting, const struct sxt_placement *places)
{
    const struct sxt_solution *solution = fitting->solution;
    if (!SXT_ANY(i, solution->link_count,
                 must_hold(solution, &solution->links[i]) && !surely_holds(solution, &solution->links[i])))
        return NULL;
    struct repair repair = {.fitting = fitting,
                            .broken = SXT_TRY_NEW_ARRAY(&fitting->scratch, uint64_t, solution->host_count)};
    SXT_TRY(sxt_spool_read(&fitting->evidence->messages, check_messages, &repair));
    SXT_TRY(sxt_team_sum(fitting->evidence->team, repair.broken, solution->host_count));
    bool any_broken = SXT_ANY(host, solution->host_count, repair.broken[host] > 0);
    struct sxt_error *err = any_broken ? mend(&repair, places) : NULL;
    sxt_text_deinit(&repair.messages);
    sxt_causality_deinit(&repair.causality);
    return err;
}
