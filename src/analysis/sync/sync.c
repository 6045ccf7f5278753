// sync: how the hosts' clocks relate, and how well that is known (docs/clocks.md).
#include "analysis/sync/sync.h"

#include "analysis/analysis.h"
#include "query/notices.h"

#include <inttypes.h>
#include <stdio.h>

#include "sync/message_file.h"
#include "sync/rtt_file.h"

struct args {
    int method; // 1 + enum sxt_fit_method
    bool match_only, force;
    const char *rtt_file, *plot;
};

static void sxt_sync_cleanup(struct sxt_sync *sync)
{
    sxt_quality_deinit(&sync->quality);
    free(sync->rtts);
    free(sync->routes);
    sxt_solution_destroy(sync->solution);
    sxt_evidence_deinit(&sync->evidence);
    sxt_host_names_deinit(&sync->host_names);
}

static struct sxt_error *read_file(struct sxt_sync *sync)
{
    SXT_TRY(sxt_read_message_file(sync->query->file, sync->query->monitor, &sync->evidence));
    sync->basis = (struct sxt_sync_basis){.kind = SXT_BASIS_FILE, .messages = sync->evidence.messages.count};
    struct sxt_host_names *host_names = &sync->host_names;
    if (!(host_names->names = SXT_NEW_ARRAY(&host_names->arena, const char *, sync->evidence.host_count)))
        return sxt_no_memory();
    for (; host_names->count < sync->evidence.host_count; host_names->count++)
        if (!(host_names->names[host_names->count] =
                  sxt_arena_printf(&host_names->arena, "%" PRIu32, host_names->count)))
            return sxt_no_memory();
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
    int order = strcmp(a->from_address, b->from_address);
    return order ? order : strcmp(a->to_address, b->to_address);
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
    sync->rtts = calloc(count + 1, sizeof(*sync->rtts));
    sync->routes = calloc(count + 1, sizeof(*sync->routes));
    if (!sync->rtts || !sync->routes)
        return sxt_no_memory();
    for (uint32_t i = 0; i < count; i++) {
        sync->routes[i] = (struct sxt_sync_route){&sync->evidence.routes.items[i], i};
        sync->rtts[i] = rtts->times.count ? rtt_of(sync, rtts, sync->routes[i].ends) : SXT_NO_RTT;
    }
    sxt_sort(sync->routes, count, sizeof(*sync->routes), compare_routes);
    return NULL;
}

static struct sxt_error *evaluate(struct sxt_sync *sync, const struct args *args, const struct sxt_rtts *rtts)
{
    const struct sxt_query *query = sync->query;
    SXT_TRY(list_routes(sync, rtts));
    bool with_bins = !query->report || args->plot ||
                     (sxt_report_wants(query->report, &sxt_sync_histogram_table) &&
                      !sxt_report_is_overview(query->report));
    sync->evaluation =
        (struct sxt_evaluation){&sync->evidence, sync->solution, sync->rtts, query->span, with_bins};
    SXT_TRY(sxt_quality_init(&sync->quality, &sync->evaluation));
    const struct sxt_figures *total = &sync->quality.total;
    if (args->rtt_file && sxt_team_leads(sync->evidence.team) && total->timed < total->messages)
        sxt_say(query->monitor, SXT_WARNING,
                "%s has no line for %" PRIu64 " of %" PRIu64
                " messages; it needs one for each direction that --table routes lists",
                args->rtt_file, total->messages - total->timed, total->messages);
    return NULL;
}

static struct sxt_error *solve(struct sxt_sync *sync, enum sxt_fit_method method)
{
    struct sxt_solve_options how = {.method = method, .monitor = sync->query->monitor};
    SXT_TRY(sxt_host_names_find(&sync->host_names, sync->query->clock_options->reference, &how.reference));
    return sxt_solve(&sync->evidence, &how, &sync->solution);
}

struct sxt_error *sxt_sync_pictures(struct sxt_query *query, struct sxt_plot_list *plots)
{
    SXT_AUTO(sxt_sync) struct sxt_sync sync = {.query = query};
    SXT_TRY(read_traces(&sync));
    SXT_TRY(solve(&sync, SXT_FIT_HULL));
    SXT_TRY(evaluate(&sync, &(struct args){0}, &(struct sxt_rtts){0}));
    return sxt_sync_draw(&sync, plots);
}

static struct sxt_error *prepare(const void *arguments, struct sxt_open_options *open)
{
    (void)open;
    const struct args *args = arguments;
    if (args->match_only && (args->plot || args->rtt_file))
        return sxt_fail(SXT_E_USAGE, "--plot and --rtt-file need the fit, which --match-only leaves out");
    return NULL;
}

static struct sxt_error *check_for_team(const void *arguments)
{
    const struct args *args = arguments;
    const char *option = args->plot                               ? "--plot"
                         : args->method - 1 == SXT_FIT_REGRESSION ? "--method regression"
                                                                  : NULL;
    return option ? sxt_error_hint(sxt_fail(SXT_E_USAGE, "%s needs every message on one machine", option),
                                   "leave it out, or use 'sextant sync'")
                  : NULL;
}

static struct sxt_error *run(struct sxt_query *query, const void *arguments)
{
    const struct args *args = arguments;
    if (args->plot)
        SXT_TRY(sxt_sync_check_folder(query, args->plot));
    sxt_ignore_filter(query, "clocks are fitted to every message");
    SXT_AUTO(sxt_rtts) struct sxt_rtts rtts = {0};
    if (args->rtt_file)
        SXT_TRY(sxt_rtts_read(&rtts, args->rtt_file));
    SXT_AUTO(sxt_sync) struct sxt_sync sync = {.query = query};
    SXT_TRY(query->file ? read_file(&sync) : read_traces(&sync));
    if (args->match_only && !sxt_report_wants(query->report, &sxt_sync_matching_table))
        sxt_say(query->monitor, SXT_NOTE, "--match-only fills in only --table matching");
    if (args->match_only)
        return sxt_sync_report_matching(&sync);

    SXT_TRY(solve(&sync, (enum sxt_fit_method)(args->method - 1)));
    if (sync.host_names.count == 1)
        sxt_say(query->monitor, SXT_NOTE, "there is only one host, so there is nothing to synchronize");
    SXT_TRY(sxt_clocks_tell(sync.solution, &sync.host_names, &sync.basis, query->monitor));
    SXT_TRY(evaluate(&sync, args, &rtts));
    if (args->plot)
        SXT_TRY(sxt_sync_plot(&sync, args->plot, args->force));
    SXT_TRY(sxt_sync_report(&sync));
    return sxt_sync_report_matching(&sync);
}

static struct sxt_error *missing(const struct sxt_set *set, struct sxt_lack *lack)
{
    if (set->host_count < 2) {
        sxt_text_add(&lack->reason, "it needs the traces of a second host");
    } else if (!sxt_packet_bytes(set)) {
        sxt_text_add(&lack->reason, "it needs ");
        sxt_list_events(set, SXT_NEED(PACKETS), " and ", &lack->reason);
        sxt_text_add(&lack->reason, " on two hosts, or else --sync-from and --sync-to");
    }
    return NULL;
}

static const struct sxt_option options[] = {
    {"method", SXT_OPTION_CHOICE, offsetof(struct args, method), "hull|regression",
     "how to fit; only the hull guarantees its error", "hull", 0},
    {"match-only", SXT_OPTION_FLAG, offsetof(struct args, match_only), NULL,
     "stop after matching, and show what was matched", NULL, 0},
    {"rtt-file", SXT_OPTION_PATH, offsetof(struct args, rtt_file), "FILE",
     "lines of 'source destination milliseconds': count messages faster than half of that", NULL, 0},
    {"plot", SXT_OPTION_PATH, offsetof(struct args, plot), "DIR",
     "draw messages, accuracy and latencies as SVG files in this folder", NULL, 0},
    {"force", SXT_OPTION_FLAG, offsetof(struct args, force), NULL, "replace plots that are there already",
     NULL, 0},
    {0},
};

static const struct sxt_table *const tables[] = {
    &sxt_sync_hosts_table,    &sxt_sync_links_table,      &sxt_sync_quality_table,
    &sxt_sync_total_table,    &sxt_sync_routes_table,     &sxt_sync_histogram_table,
    &sxt_sync_matching_table, &sxt_sync_broadcasts_table, NULL,
};

const struct sxt_analysis sxt_sync_analysis = {
    .name = "sync",
    .summary = "show how the hosts' clocks differ, and how well that is known",
    .description = "Matches the packets that passed between hosts, or your own messages, and fits the clocks "
                   "so that nothing arrives before it was sent. Other commands make the same correction by "
                   "themselves; this one shows it, with its error.\n\n"
                   "In place of traces it takes a text file: the number of hosts, then a line of 'sender "
                   "receiver send_time receive_time' for each message, in seconds.",
    .examples = "sextant sync client/ web/ db/\n"
                "sextant sync --sync-from mpi:send --sync-to mpi:recv --sync-key source,sequence job/\n"
                "sextant sync messages.txt",
    .options = options,
    .args_size = sizeof(struct args),
    .tables = tables,
    .clocks = SXT_CLOCKS_SHOWN,
    .takes_file = sxt_is_message_file,
    .check_for_team = check_for_team,
    .prepare = prepare,
    .run = run,
    .missing = missing,
};
