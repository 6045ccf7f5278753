#include "clocks/study.h"

#include <inttypes.h>
#include <stdio.h>

#include "clocks/message_file.h"

void sxt_sync_deinit(struct sxt_sync *sync)
{
    sxt_quality_deinit(&sync->quality);
    free(sync->rtts);
    free(sync->routes);
    sxt_solution_destroy(sync->solution);
    sxt_evidence_deinit(&sync->evidence);
    sxt_host_names_cleanup(&sync->host_names);
}

static struct sxt_error *read_file(struct sxt_sync *sync)
{
    SXT_TRY(sxt_read_message_file(sync->query->file, sync->query->monitor, &sync->evidence));
    sync->basis = (struct sxt_sync_basis){.kind = SXT_BASIS_FILE, .messages = sync->evidence.messages.count};
    struct sxt_host_names *host_names = &sync->host_names;
    host_names->names = SXT_TRY_NEW_ARRAY(&host_names->arena, const char *, sync->evidence.host_count);
    for (; host_names->count < sync->evidence.host_count; host_names->count++)
        host_names->names[host_names->count] =
            SXT_TRY_ALLOC(sxt_arena_printf(&host_names->arena, "%" PRIu32, host_names->count));
    return NULL;
}

static struct sxt_error *read_traces(struct sxt_sync *sync)
{
    const struct sxt_query *query = sync->query;

    SXT_TRY(sxt_host_names_init(&sync->host_names, query->set));
    return sxt_clocks_gather(query->set, query->clock_options, &sync->evidence, &sync->basis);
}

static sxt_ns rtt_of(const struct sxt_sync *sync, const struct sxt_rtts *rtts,
                     const struct sxt_route_ends *ends)
{
    sxt_ns rtt = sxt_rtts_find(rtts, ends->from_address, ends->to_address);
    if (rtt == SXT_NO_RTT)
        rtt = sxt_rtts_find(rtts, sync->host_names.names[ends->from], sync->host_names.names[ends->to]);
    if (rtt != SXT_NO_RTT || sync->basis.kind != SXT_BASIS_FILE)
        return rtt;
    // The addresses that LTTV gave to the hosts of a file.
    char from[24], to[24];
    (void)snprintf(from, sizeof(from), "%" PRIu32 ".0.0.0", 10 + ends->from);
    (void)snprintf(to, sizeof(to), "%" PRIu32 ".0.0.0", 10 + ends->to);
    return sxt_rtts_find(rtts, from, to);
}

static int compare_routes(const void *left, const void *right)
{
    const struct sxt_route_ends *a = ((const struct sxt_sync_route *)left)->ends,
                                *b = ((const struct sxt_sync_route *)right)->ends;
    if (a->from != b->from || a->to != b->to || !a->from_address || !b->from_address)
        return a->from != b->from ? SXT_COMPARE(a->from, b->from) : SXT_COMPARE(a->to, b->to);
    return strcmp(a->from_address, b->from_address) ?: strcmp(a->to_address, b->to_address);
}

uint32_t sxt_sync_route_back(const struct sxt_sync *sync, const struct sxt_route_ends *ends)
{
    struct sxt_route_ends back = {ends->to, ends->from, ends->to_address, ends->from_address};
    const struct sxt_sync_route *found = bsearch(&(struct sxt_sync_route){.ends = &back}, sync->routes,
                                                 sync->evidence.routes.count, sizeof(*found), compare_routes);
    return found ? found->number : SXT_NONE;
}

static struct sxt_error *list_routes(struct sxt_sync *sync, const struct sxt_rtts *rtts)
{
    size_t count = sync->evidence.routes.count;
    sync->rtts = SXT_TRY_ALLOC(calloc(count + 1, sizeof(*sync->rtts)));
    sync->routes = SXT_TRY_ALLOC(calloc(count + 1, sizeof(*sync->routes)));
    for (uint32_t i = 0; i < count; i++) {
        sync->routes[i] = (struct sxt_sync_route){&sync->evidence.routes.items[i], i};
        sync->rtts[i] = rtts->times.count ? rtt_of(sync, rtts, sync->routes[i].ends) : SXT_NO_RTT;
    }
    sxt_sort(sync->routes, count, sizeof(*sync->routes), compare_routes);
    return NULL;
}

struct sxt_error *sxt_sync_read(struct sxt_sync *sync)
{
    return sync->query->file ? read_file(sync) : read_traces(sync);
}

struct sxt_error *sxt_sync_solve(struct sxt_sync *sync, enum sxt_fit_method method)
{
    struct sxt_solve_options how = {.method = method, .monitor = sync->query->monitor};
    SXT_TRY(sxt_host_names_find(&sync->host_names, sync->query->clock_options->reference, &how.reference));
    return sxt_solve(&sync->evidence, &how, &sync->solution);
}

struct sxt_error *sxt_sync_evaluate(struct sxt_sync *sync, const struct sxt_rtts *rtts, bool with_bins)
{
    SXT_TRY(list_routes(sync, rtts));
    sync->evaluation =
        (struct sxt_evaluation){&sync->evidence, sync->solution, sync->rtts, sync->query->span, with_bins};
    return sxt_quality_init(&sync->quality, &sync->evaluation);
}
