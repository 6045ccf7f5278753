// The fit: from messages to a link per pair of hosts. One pass serves every link that a line fits; the others
// have their messages gathered and sorted in a second. In a team, the first pass ends by uniting the peers'
// hulls, so messages travel only for the second.
#include "sync/curve.h"
#include "sync/fitting.h"
#include "sync/hull.h"
#include "sync/line.h"
#include "sync/pieces.h"
#include "sync/regression.h"

// A link in the making.
struct link_draft {
    struct sxt_link link;
    struct sxt_corridor corridor;
    struct sxt_span y_span;
    struct sxt_regression regression;
    bool wants_marks;
    struct sxt_marks marks;
};

struct drafts {
    struct sxt_fitting *fitting;
    struct link_draft *items;
    size_t count;
};

static void drafts_cleanup(struct drafts *drafts)
{
    for (size_t i = 0; i < drafts->count; i++) {
        sxt_corridor_deinit(&drafts->items[i].corridor);
        free(drafts->items[i].marks.items);
    }
}

int sxt_compare_marks(const void *left, const void *right)
{
    const struct sxt_mark *a = left, *b = right;
    return SXT_COMPARE(a->x, b->x) ?: SXT_COMPARE(b->floor, a->floor) ?: SXT_COMPARE(a->y, b->y);
}

struct keyed_route {
    uint32_t low, high, route;
};

static int by_hosts(const void *left, const void *right)
{
    const struct keyed_route *a = left, *b = right;
    return a->low != b->low ? SXT_COMPARE(a->low, b->low) : SXT_COMPARE(a->high, b->high);
}

static struct sxt_error *start_drafts(struct drafts *drafts)
{
    struct sxt_fitting *fitting = drafts->fitting;
    size_t count = fitting->evidence->routes.count;
    struct keyed_route *routes = SXT_TRY_NEW_ARRAY(&fitting->scratch, struct keyed_route, count + 1);
    fitting->link_of_route = SXT_TRY_NEW_ARRAY(&fitting->scratch, uint32_t, count + 1);
    drafts->items = SXT_TRY_NEW_ARRAY(&fitting->scratch, struct link_draft, count + 1);
    for (uint32_t i = 0; i < count; i++) {
        const struct sxt_route_ends *ends = &fitting->evidence->routes.items[i];
        routes[i] = (struct keyed_route){SXT_MIN(ends->from, ends->to), SXT_MAX(ends->from, ends->to), i};
    }
    sxt_sort(routes, count, sizeof(*routes), by_hosts);
    for (size_t i = 0; i < count; i++) {
        if (!i || by_hosts(&routes[i - 1], &routes[i]))
            drafts->items[drafts->count++] = (struct link_draft){
                .link = {.from = routes[i].low, .to = routes[i].high}, .y_span = SXT_EMPTY_SPAN};
        fitting->link_of_route[routes[i].route] = (uint32_t)drafts->count - 1;
    }
    return NULL;
}

static inline struct sxt_error *add_mark(struct link_draft *draft, struct sxt_mark mark)
{
    draft->y_span = sxt_span_union(draft->y_span, (struct sxt_span){mark.y, mark.y});
    return sxt_corridor_add(&draft->corridor, mark);
}

static bool is_in_range(sxt_ns time)
{
    return -SXT_FIT_TIME_LIMIT < time && time < SXT_FIT_TIME_LIMIT;
}

static struct sxt_error *add_messages(void *context, const void *records, size_t count)
{
    struct drafts *drafts = context;
    const struct sxt_fitting *fitting = drafts->fitting;
    for (const struct sxt_message *message = records, *end = message + count; message < end; message++) {
        if (SXT_UNLIKELY(!is_in_range(message->sent) || !is_in_range(message->received)))
            return sxt_fail(SXT_E_LIMIT,
                            "cannot fit clocks to a message more than 146 years from their origin");
        struct link_draft *draft = &drafts->items[fitting->link_of_route[message->route]];
        struct sxt_mark mark = sxt_mark_of(fitting->evidence, message);
        draft->link.backward += mark.floor;
        draft->link.forward += !mark.floor;
        SXT_TRY(add_mark(draft, mark));
    }
    return sxt_progress_add(fitting->options->monitor, count);
}

static struct sxt_error *pack_hulls(void *state, struct sxt_text *out)
{
    const struct drafts *drafts = state;
    for (size_t i = 0; i < drafts->count; i++) {
        if (sxt_span_is_empty(drafts->items[i].y_span))
            continue;
        SXT_PUT(out, size_t, i);
        SXT_PUT(out, struct sxt_span, drafts->items[i].y_span);
        sxt_corridor_pack(&drafts->items[i].corridor, out);
    }
    return NULL;
}

static struct sxt_error *absorb_hulls(void *state, struct sxt_str packed)
{
    while (packed.length) {
        struct link_draft *draft = &((struct drafts *)state)->items[SXT_GET(&packed, size_t)];
        draft->y_span = sxt_span_union(draft->y_span, SXT_GET(&packed, struct sxt_span));
        SXT_TRY(sxt_corridor_absorb(&draft->corridor, &packed));
    }
    return NULL;
}

static struct sxt_error *unite_drafts(struct drafts *drafts, struct sxt_team *team)
{
    uint64_t *counts = SXT_TRY_NEW_ARRAY(&drafts->fitting->scratch, uint64_t, 2 * drafts->count + 1);
    for (size_t i = 0; i < drafts->count; i++) {
        counts[2 * i] = drafts->items[i].link.forward;
        counts[2 * i + 1] = drafts->items[i].link.backward;
    }
    SXT_TRY(sxt_team_sum(team, counts, 2 * drafts->count));
    for (size_t i = 0; i < drafts->count; i++) {
        drafts->items[i].link.forward = counts[2 * i];
        drafts->items[i].link.backward = counts[2 * i + 1];
    }
    return sxt_team_unite(team, (struct sxt_mergeable){pack_hulls, absorb_hulls}, drafts);
}

static struct sxt_error *add_exchanges(void *context, const void *records, size_t count)
{
    struct drafts *drafts = context;
    for (const struct sxt_clock_exchange *exchange = records; count--; exchange++) {
        struct link_draft *draft = &drafts->items[drafts->fitting->link_of_route[exchange->route]];
        struct sxt_point out = {exchange->sent, exchange->received};
        struct sxt_point back = {exchange->answer_received, exchange->answered};
        if (drafts->fitting->evidence->routes.items[exchange->route].from == draft->link.from)
            sxt_regression_add(&draft->regression, out, back);
        else
            sxt_regression_add(&draft->regression, (struct sxt_point){out.y, out.x},
                               (struct sxt_point){back.y, back.x});
    }
    return NULL;
}

static struct sxt_error *gather_marks(void *context, const void *records, size_t count)
{
    struct drafts *drafts = context;
    for (const struct sxt_message *message = records; count--; message++) {
        struct link_draft *draft = &drafts->items[drafts->fitting->link_of_route[message->route]];
        if (draft->wants_marks)
            SXT_TRY(SXT_PUSH(&draft->marks, sxt_mark_of(drafts->fitting->evidence, message)));
    }
    return NULL;
}

static struct sxt_error *gather_all_marks(struct drafts *drafts, struct sxt_team *team)
{
    SXT_AUTO(sxt_text) struct sxt_text all = {0};
    for (size_t i = 0; i < drafts->count; i++) {
        struct sxt_marks *marks = &drafts->items[i].marks;
        if (!marks->count)
            continue;
        SXT_PUT(&all, size_t, i);
        sxt_pack_bytes(&all,
                       (struct sxt_str){(const char *)marks->items, marks->count * sizeof(*marks->items)});
        marks->count = 0;
    }
    SXT_TRY(sxt_team_gather_all(team, &all));
    for (struct sxt_str packed = sxt_packed(&all); packed.length;) {
        struct link_draft *draft = &drafts->items[SXT_GET(&packed, size_t)];
        for (struct sxt_str marks = sxt_unpack_bytes(&packed); marks.length;)
            SXT_TRY(SXT_PUSH(&draft->marks, SXT_GET(&marks, struct sxt_mark)));
    }
    return NULL;
}

static struct sxt_error *find_limits(struct link_draft *draft)
{
    SXT_TRY(sxt_corridor_close(&draft->corridor, &draft->link));
    sxt_link_find_limits(&draft->link);
    return NULL;
}

static struct sxt_error *fit_by_regression(struct link_draft *draft, struct sxt_arena *arena)
{
    struct sxt_link *link = &draft->link;
    if (link->kind == SXT_LINK_ABSENT)
        return NULL;
    sxt_regression_add_neighbours(&draft->regression, &draft->marks);
    struct sxt_line line = sxt_regression_line(&draft->regression);
    link->least.slope = link->greatest.slope = NAN;
    link->kind = isnan(line.slope) ? SXT_LINK_INCOMPLETE : SXT_LINK_APPROXIMATE;
    link->scatter = sxt_regression_scatter(&draft->regression);
    return isnan(line.slope) ? NULL : sxt_curve_of_line(line, arena, &link->fit);
}

static struct sxt_error *set_aside_outliers(struct link_draft *draft, struct sxt_arena *arena)
{
    SXT_AUTO_FREE struct sxt_marks outliers = {0};
    SXT_TRY(sxt_set_aside(&draft->marks, &outliers));
    if (!outliers.count)
        return NULL;
    draft->link.outliers = outliers.count;
    draft->link.set_aside =
        SXT_TRY_ALLOC(sxt_arena_copy(arena, outliers.items, outliers.count * sizeof(*outliers.items)));
    sxt_corridor_deinit(&draft->corridor);
    draft->y_span = SXT_EMPTY_SPAN;
    for (size_t i = 0; i < draft->marks.count; i++)
        SXT_TRY(add_mark(draft, draft->marks.items[i]));
    return find_limits(draft);
}

static struct sxt_error *fit_by_hull(struct link_draft *draft, struct sxt_arena *arena)
{
    struct sxt_link *link = &draft->link;
    if (link->kind == SXT_LINK_APPROXIMATE)
        SXT_TRY(set_aside_outliers(draft, arena));
    if (link->kind == SXT_LINK_ACCURATE)
        return sxt_curve_of_line(sxt_link_middle(link), arena, &link->fit);
    if (link->kind != SXT_LINK_APPROXIMATE)
        return NULL;
    SXT_TRY(sxt_fit_pieces(&draft->marks, arena, &link->fit));
    if (!link->fit.count)
        return sxt_curve_of_line(sxt_link_least_error(link), arena, &link->fit);
    link->kind = SXT_LINK_PIECEWISE;
    return NULL;
}

static struct sxt_error *keep_points(struct sxt_arena *arena, struct sxt_points *points)
{
    if (!points->count)
        return NULL;
    points->items = sxt_arena_copy(arena, points->items, points->count * sizeof(*points->items));
    return points->items ? NULL : sxt_no_memory();
}

// Moves the drafts that have messages into the solution.
static struct sxt_error *publish(struct drafts *drafts)
{
    struct sxt_fitting *fitting = drafts->fitting;
    struct sxt_solution *solution = fitting->solution;
    uint32_t *numbers = SXT_TRY_NEW_ARRAY(&fitting->scratch, uint32_t, drafts->count + 1);
    fitting->spans = SXT_TRY_NEW_ARRAY(&fitting->scratch, struct sxt_span, solution->host_count + 1);
    solution->links = SXT_TRY_NEW_ARRAY(&solution->arena, struct sxt_link, drafts->count + 1);
    for (uint32_t host = 0; host < solution->host_count; host++) {
        struct sxt_span traced = fitting->evidence->traced[host];
        fitting->spans[host] = sxt_span_is_empty(traced) ? SXT_EMPTY_SPAN : traced;
    }
    for (size_t i = 0; i < drafts->count; i++) {
        struct sxt_link *link = &drafts->items[i].link;
        numbers[i] = SXT_NONE;
        if (link->from == link->to || link->forward + link->backward == 0)
            continue;
        SXT_TRY(keep_points(&solution->arena, &link->forward_hull));
        SXT_TRY(keep_points(&solution->arena, &link->backward_hull));
        fitting->spans[link->from] = sxt_span_union(fitting->spans[link->from], sxt_link_span(link));
        fitting->spans[link->to] = sxt_span_union(fitting->spans[link->to], drafts->items[i].y_span);
        numbers[i] = (uint32_t)solution->link_count;
        solution->links[solution->link_count++] = *link;
    }
    for (size_t i = 0; i < fitting->evidence->routes.count; i++)
        fitting->link_of_route[i] = numbers[fitting->link_of_route[i]];
    return NULL;
}

struct sxt_error *sxt_fit_links(struct sxt_fitting *fitting)
{
    const struct sxt_evidence *evidence = fitting->evidence;
    bool regress = fitting->options->method == SXT_FIT_REGRESSION, second_pass = false;
    SXT_AUTO(drafts) struct drafts drafts = {.fitting = fitting};
    SXT_TRY(start_drafts(&drafts));
    sxt_progress_start(fitting->options->monitor, "fitting clocks", evidence->messages.count);
    SXT_TRY(sxt_spool_read(&evidence->messages, add_messages, &drafts));
    if (evidence->team)
        SXT_TRY(unite_drafts(&drafts, evidence->team));
    if (regress)
        SXT_TRY(sxt_spool_read(&evidence->exchanges, add_exchanges, &drafts));
    SXT_EACH(draft, &drafts) {
        SXT_TRY(find_limits(draft));
        draft->wants_marks = regress ? draft->regression.count < 2 : draft->link.kind == SXT_LINK_APPROXIMATE;
        second_pass |= draft->wants_marks;
    }
    if (second_pass)
        SXT_TRY(sxt_spool_read(&evidence->messages, gather_marks, &drafts));
    if (second_pass && evidence->team)
        SXT_TRY(gather_all_marks(&drafts, evidence->team));
    SXT_EACH(draft, &drafts) {
        SXT_SORT(&draft->marks, sxt_compare_marks);
        SXT_TRY((regress ? fit_by_regression : fit_by_hull)(draft, &fitting->solution->arena));
        SXT_TRY(sxt_progress_add(fitting->options->monitor, 0));
    }
    return publish(&drafts);
}
