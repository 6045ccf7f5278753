// calls: where a program's time went, function by function.
#include "aggregate/top.h"
#include "analysis/analysis.h"
#include "present/binaries_table.h"
#include "present/call_tables.h"
#include "present/sample_tables.h"
#include "query/gate.h"
#include "query/needs.h"

struct calls_args {
    const char *check;
    uint64_t top;
    bool folded, off_cpu;
    struct sxt_symbol_sources names;
};

static const struct sxt_option options[] = {
    {"top", SXT_OPTION_COUNT, offsetof(struct calls_args, top), "N",
     "list the N slowest calls, and in an overview N functions", "10", 0},
    {"folded", SXT_OPTION_FLAG, offsetof(struct calls_args, folded), NULL,
     "write only `a;b;c NANOSECONDS` lines, for flame graph tools", NULL, 0},
    SXT_NAMING_OPTIONS(struct calls_args),
    {"off-cpu", SXT_OPTION_FLAG, offsetof(struct calls_args, off_cpu), NULL,
     "give the stacks in which threads waited, from perf's switches with call chains", NULL, 0},
    SXT_CHECK_OPTION(offsetof(struct calls_args, check), "max < 5ms"),
    {0},
};

static const struct sxt_column worst_columns[] = {
    {"function", SXT_COLUMN_TEXT, 0},
    {"duration", SXT_COLUMN_DURATION, 0},
    {"self", SXT_COLUMN_DURATION, 0},
    {"start", SXT_COLUMN_TIME, 0},
    {"host", SXT_COLUMN_TEXT, SXT_COLUMN_HOST | SXT_COLUMN_SPARE},
    {"pid", SXT_COLUMN_ID, SXT_COLUMN_OPTIONAL | SXT_COLUMN_SPARE},
    {"tid", SXT_COLUMN_ID, SXT_COLUMN_THREAD},
    {"thread", SXT_COLUMN_TEXT, SXT_COLUMN_OPTIONAL | SXT_COLUMN_SPARE},
    {"depth", SXT_COLUMN_COUNT, SXT_COLUMN_DETAIL},
    {0},
};
static const struct sxt_table worst_table = {
    .name = "worst", .title = "Slowest calls", .columns = worst_columns};

struct calls {
    struct sxt_call_stacks stacks; // First, so that its callback finds the rest.
    struct sxt_top worst;
    struct sxt_sites *sites;
};

static void calls_cleanup(struct calls *calls)
{
    sxt_call_stacks_deinit(&calls->stacks);
    sxt_top_deinit(&calls->worst);
    sxt_sites_destroy(calls->sites);
}

static struct sxt_error *offer_call(struct sxt_call_stacks *stacks, const struct sxt_function_call *call)
{
    struct calls *calls = (struct calls *)stacks;
    struct sxt_rank rank = {call->duration, call->start};
    if (!sxt_top_admits(&calls->worst, rank))
        return NULL;
    struct sxt_site site;
    SXT_TRY(sxt_sites_describe(calls->sites, call->site, &site));
    struct sxt_value name = sxt_probes_fact(stacks->probes, call->exit, SXT_COMM);
    if (call->thread_name)
        sxt_accessor_read(call->thread_name, call->exit, &stacks->probes->env.scratch, &name);
    const struct sxt_value cells[] = {
        sxt_string(site.name),
        sxt_int(call->duration),
        sxt_int(call->self),
        sxt_time_cell(call->start),
        sxt_string(stacks->query->set->hosts[call->exit->packet->host].name),
        sxt_id_or_null(sxt_probes_id(stacks->probes, call->exit, SXT_PID)),
        sxt_int(call->tid),
        name.kind == SXT_STRING ? name : sxt_null(),
        sxt_uint(call->depth),
    };
    return sxt_top_add(&calls->worst, rank, cells, SXT_COUNT(cells));
}

static struct sxt_error *missing(const struct sxt_set *set, struct sxt_lack *lack)
{
    bool declared;
    SXT_TRY(sxt_probes_declared(set, sxt_call_probes, &declared));
    lack->needs = declared || sxt_set_has_stacks(set) ? 0 : SXT_NEED(FUNCTIONS);
    return NULL;
}

static struct sxt_error *follow(struct calls *calls, const struct sxt_query *query,
                                const struct calls_args *args, struct sxt_probes *probes)
{
    calls_cleanup(calls);
    *calls = (struct calls){.worst.limit = sxt_report_wants(query->report, &worst_table) ? args->top : 0};
    SXT_TRY(sxt_sites_create(query->set, &args->names, SXT_ADDRESS_ENTRY, &calls->sites));
    calls->stacks = (struct sxt_call_stacks){
        .query = query,
        .probes = probes,
        .sites = calls->sites,
        .keep_paths = args->folded || sxt_report_wants(query->report, &sxt_stacks_table),
        .finished = offer_call,
    };
    SXT_TRY(sxt_gaps_add_lost_time(&probes->gaps, query->set, probes->classes));
    return sxt_call_stacks_follow(&calls->stacks);
}

static struct sxt_error *no_off_cpu(void)
{
    return sxt_error_hint(sxt_fail(SXT_E_NOT_FOUND, "the trace has no switches with call chains"),
                          "Record with: %s -g -e sched:sched_switch %s", sxt_perf_tracer.create,
                          sxt_perf_tracer.end);
}

static struct sxt_error *run_on_samples(struct sxt_query *query, const struct calls_args *args)
{
    struct sxt_report *report = query->report;
    bool folds = args->folded || sxt_report_wants(report, &sxt_stacks_table);
    SXT_AUTO(sxt_stacks) struct sxt_stacks *stacks = NULL;
    SXT_AUTO(sxt_sample_profile) struct sxt_sample_profile on = {.keep_paths = folds};
    SXT_AUTO(sxt_sample_profile) struct sxt_sample_profile off = {.keep_paths = folds};
    SXT_TRY(sxt_stacks_create(query->set, &args->names, &stacks));
    if (!args->off_cpu)
        SXT_TRY(sxt_profile_on_cpu(&on, stacks, query));
    if (args->off_cpu || !folds)
        SXT_TRY(sxt_profile_off_cpu(&off, stacks, query));
    if (args->off_cpu && !off.event)
        return no_off_cpu();
    if (folds && !args->off_cpu && !on.samples)
        sxt_say(query->monitor, SXT_NOTE,
                "there are no samples on a CPU; --off-cpu gives the stacks of switches");
    if (folds)
        SXT_TRY(sxt_report_sampled_stacks(report, stacks, args->off_cpu ? &off : &on, args->folded));
    if (args->folded) {
        sxt_note_unnamed(sxt_stacks_symbols(stacks), query->monitor);
        return NULL;
    }
    SXT_TRY(sxt_report_on_cpu(report, stacks, &on, args->top));
    SXT_TRY(sxt_report_off_cpu(report, stacks, &off, args->top));
    return sxt_report_binaries(sxt_stacks_symbols(stacks), NULL, query);
}

static struct sxt_error *run(struct sxt_query *query, const void *arguments)
{
    const struct calls_args *args = arguments;
    if (args->folded && !sxt_report_is_overview(query->report))
        return sxt_error_hint(
            sxt_fail(SXT_E_USAGE, "--folded writes lines, so it takes no --format or --table"),
            "For the same as a table, use --table stacks.");
    if (args->check && (args->folded || args->off_cpu))
        return sxt_fail(SXT_E_USAGE,
                        "--check is for the table functions, so it takes no --folded or --off-cpu");
    if (args->off_cpu && !sxt_set_has_stacks(query->set))
        return no_off_cpu();
    SXT_TRY(sxt_require(query->set, missing));
    bool declared;
    SXT_TRY(sxt_probes_declared(query->set, sxt_call_probes, &declared));
    if (!declared || args->off_cpu)
        return run_on_samples(query, args);

    SXT_AUTO(sxt_probes) struct sxt_probes probes = {0};
    SXT_AUTO(calls) struct calls calls = {0};
    SXT_TRY(sxt_probes_init(&probes, query->set, sxt_call_probes));
    SXT_TRY(sxt_probes_follow_threads(&probes));
    bool again;
    SXT_TRY(follow(&calls, query, args, &probes));
    SXT_TRY(sxt_gaps_refresh(&probes.gaps, query->set, probes.classes, &again));
    if (again)
        SXT_TRY(follow(&calls, query, args, &probes));
    bool advise = !sxt_hosts_without_tracer(query->set);
    if (calls.stacks.threadless)
        sxt_say(query->monitor, SXT_WARNING, "calls whose thread is not known are counted, but not timed%s%s",
                advise ? "\n  Record with: " : "",
                advise ? sxt_record_with(query->set->hosts, SXT_CAP_THREAD_IDS) : "");

    if (calls.stacks.keep_paths)
        SXT_TRY(sxt_report_stacks(&calls.stacks, args->folded));
    if (args->folded) {
        sxt_note_unnamed(sxt_sites_symbols(calls.sites), query->monitor);
        return NULL;
    }
    SXT_TRY(sxt_report_functions(&calls.stacks, args->top));
    SXT_TRY(sxt_top_report_table(&calls.worst, query->report, &worst_table));
    return sxt_report_binaries(sxt_sites_symbols(calls.sites), calls.sites, query);
}

const struct sxt_analysis sxt_calls_analysis = {
    .name = "calls",
    .summary = "time a program's functions, from samples or from their entries and exits",
    .description =
        "Each function's own time and its time with all that it called, and stacks for a flame graph. From "
        "perf's samples, on the CPU, and off it where switches have call chains. For a program compiled with "
        "-finstrument-functions and traced by LTTng, Zephyr or RTEMS, also the number of calls and the "
        "slowest. Names come from the binaries that the trace lists, or from the files that you give. "
        "--filter chooses samples, or calls by their entry event.",
    .examples = "sextant calls my-trace/\n"
                "sextant calls --folded --off-cpu perf.data\n"
                "sextant calls --elf build/server --filter '$tid == 4211' my-trace/\n"
                "sextant calls --folded --sysroot /mnt/target my-trace/",
    .options = options,
    .args_size = sizeof(struct calls_args),
    .tables = (const struct sxt_table *const[]){&sxt_functions_table, &worst_table, &sxt_stacks_table,
                                                &sxt_binaries_table, &sxt_off_cpu_table, NULL},
    .checked = (const struct sxt_table *const[]){&sxt_functions_table, NULL},
    .explained_by = "calls --table stacks",
    .run = run,
    .missing = missing,
};
