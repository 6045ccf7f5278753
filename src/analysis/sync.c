// sync: how the hosts' clocks relate, and how well that is known (docs/clocks.md).
#include <inttypes.h>

#include "analysis/analysis.h"
#include "clocks/message_file.h"
#include "present/sync_plots.h"
#include "present/sync_tables.h"
#include "query/notices.h"

struct sync_args {
    int method; // 1 + enum sxt_fit_method
    bool match_only, force;
    const char *rtt_file, *plot;
};

static void tell_untimed(const struct sxt_sync *sync, const char *rtt_file)
{
    const struct sxt_figures *total = &sync->quality.total;
    if (sxt_team_leads(sync->evidence.team) && total->timed < total->messages)
        sxt_say(sync->query->monitor, SXT_WARNING,
                "%s has no line for %" PRIu64 " of %" PRIu64
                " messages; it needs one for each direction that --table routes lists",
                rtt_file, total->messages - total->timed, total->messages);
}

static struct sxt_error *prepare(const void *arguments, struct sxt_open_options *open)
{
    (void)open;
    const struct sync_args *args = arguments;
    if (args->match_only && (args->plot || args->rtt_file))
        return sxt_fail(SXT_E_USAGE, "--plot and --rtt-file need the fit, which --match-only leaves out");
    return NULL;
}

static struct sxt_error *check_for_team(const void *arguments)
{
    const struct sync_args *args = arguments;
    const char *option = args->plot                               ? "--plot"
                         : args->method - 1 == SXT_FIT_REGRESSION ? "--method regression"
                                                                  : NULL;
    return option ? sxt_error_hint(sxt_fail(SXT_E_USAGE, "%s needs every message on one machine", option),
                                   "leave it out, or use 'sextant sync'")
                  : NULL;
}

static struct sxt_error *run(struct sxt_query *query, const void *arguments)
{
    const struct sync_args *args = arguments;
    if (args->plot)
        SXT_TRY(sxt_sync_check_folder(query, args->plot));
    sxt_ignore_filter(query, "clocks are fitted to every message");
    SXT_AUTO(sxt_rtts) struct sxt_rtts rtts = {0};
    if (args->rtt_file)
        SXT_TRY(sxt_rtts_read(&rtts, args->rtt_file));
    SXT_AUTO(sxt_sync) struct sxt_sync sync = {.query = query};
    SXT_TRY(sxt_sync_read(&sync));
    if (args->match_only && !sxt_report_wants(query->report, &sxt_sync_matching_table))
        sxt_say(query->monitor, SXT_NOTE, "--match-only fills in only --table matching");
    if (args->match_only)
        return sxt_sync_report_matching(&sync);

    SXT_TRY(sxt_sync_solve(&sync, (enum sxt_fit_method)(args->method - 1)));
    if (sync.host_names.count == 1)
        sxt_say(query->monitor, SXT_NOTE, "there is only one host, so there is nothing to synchronize");
    SXT_TRY(sxt_clocks_tell(sync.solution, &sync.host_names, &sync.basis, query->monitor));
    SXT_TRY(sxt_sync_evaluate(&sync, &rtts, args->plot || sxt_sync_report_has_bins(query->report)));
    if (args->rtt_file)
        tell_untimed(&sync, args->rtt_file);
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
    {"method", SXT_OPTION_CHOICE, offsetof(struct sync_args, method), "hull|regression",
     "how to fit; only the hull guarantees its error", "hull", 0},
    {"match-only", SXT_OPTION_FLAG, offsetof(struct sync_args, match_only), NULL,
     "stop after matching, and show what was matched", NULL, 0},
    {"rtt-file", SXT_OPTION_PATH, offsetof(struct sync_args, rtt_file), "FILE",
     "lines of 'source destination milliseconds': count messages faster than half of that", NULL, 0},
    {"plot", SXT_OPTION_PATH, offsetof(struct sync_args, plot), "DIR",
     "draw messages, accuracy and latencies as SVG files in this folder", NULL, 0},
    {"force", SXT_OPTION_FLAG, offsetof(struct sync_args, force), NULL,
     "replace plots that are there already", NULL, 0},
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
    .args_size = sizeof(struct sync_args),
    .tables = tables,
    .clocks = SXT_CLOCKS_SHOWN,
    .takes_file = sxt_is_message_file,
    .check_for_team = check_for_team,
    .prepare = prepare,
    .run = run,
    .missing = missing,
};
