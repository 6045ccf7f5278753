// calls: where a program's time went, function by function.
#include <inttypes.h>

#include "aggregate/top.h"
#include "analysis/analysis.h"
#include "base/escape.h"
#include "program/call_stacks.h"
#include "query/needs.h"
#include "table/human.h"

struct args {
    uint64_t top;
    bool folded;
    struct sxt_symbol_sources names;
};

static const struct sxt_option options[] = {
    {"top", SXT_OPTION_COUNT, offsetof(struct args, top), "N",
     "list the N slowest calls, and in an overview N functions", "10", 0},
    {"folded", SXT_OPTION_FLAG, offsetof(struct args, folded), NULL,
     "write only `a;b;c NANOSECONDS` lines, for flame graph tools", NULL, 0},
    SXT_NAMING_OPTIONS(struct args),
    {0},
};

static const struct sxt_table functions_table = {
    .name = "functions",
    .title = "Functions, by their own time",
    .columns =
        (const struct sxt_column[]){
            {"function", SXT_COLUMN_TEXT, 0},
            {"calls", SXT_COLUMN_COUNT, 0},
            {"self", SXT_COLUMN_DURATION, SXT_COLUMN_BAR},
            {"total", SXT_COLUMN_DURATION, 0},
            {"mean", SXT_COLUMN_DURATION, SXT_COLUMN_SPARE},
            {"max", SXT_COLUMN_DURATION, SXT_COLUMN_SPARE},
            {"missing_exits", SXT_COLUMN_COUNT, SXT_COLUMN_DETAIL},
            {"missing_entries", SXT_COLUMN_COUNT, SXT_COLUMN_DETAIL},
            {"source", SXT_COLUMN_TEXT, SXT_COLUMN_OPTIONAL | SXT_COLUMN_LONG},
            {"binary", SXT_COLUMN_TEXT, SXT_COLUMN_DETAIL},
            {"address", SXT_COLUMN_TEXT, SXT_COLUMN_DETAIL},
            {0},
        },
};

static const struct sxt_table worst_table = {
    .name = "worst",
    .title = "Slowest calls",
    .columns =
        (const struct sxt_column[]){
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
        },
};

static const struct sxt_table stacks_table = {
    .name = "stacks",
    .title = "Folded stacks, outermost function first",
    .columns =
        (const struct sxt_column[]){
            {"stack", SXT_COLUMN_TEXT, SXT_COLUMN_LONG},
            {"self", SXT_COLUMN_DURATION, 0},
            {0},
        },
    .on_request = true,
};

struct calls {
    struct sxt_call_stacks stacks; // First, so that its callback finds the rest.
    struct sxt_top worst;
    struct sxt_sites *sites;
};

static void calls_deinit(struct calls *calls)
{
    sxt_call_stacks_deinit(&calls->stacks);
    sxt_top_deinit(&calls->worst);
    sxt_sites_destroy(calls->sites);
}
SXT_DEFINE_AUTO_VALUE(calls)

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

static struct sxt_error *offer_function(struct calls *calls, uint32_t number, struct sxt_top *rows)
{
    const struct sxt_function *function = &calls->stacks.functions.items[number];
    struct sxt_site site;
    SXT_TRY(sxt_sites_describe(calls->sites, number, &site));
    struct sxt_rank rank = {function->self, -(sxt_ns)function->calls};
    bool measured = function->timed || function->total;
    const struct sxt_value cells[] = {
        sxt_string(site.name),
        sxt_uint(function->calls),
        measured ? sxt_int(function->self) : sxt_null(),
        measured ? sxt_int(function->total) : sxt_null(),
        function->timed ? sxt_int(function->timed_sum / (sxt_ns)function->timed) : sxt_null(),
        function->timed ? sxt_int(function->longest) : sxt_null(),
        sxt_uint(function->missing_exits),
        sxt_uint(function->missing_entries),
        sxt_string(site.source),
        sxt_string(site.binary),
        sxt_string(site.address),
    };
    return sxt_top_admits(rows, rank) ? sxt_top_add(rows, rank, cells, SXT_COUNT(cells)) : NULL;
}

static struct sxt_error *report_functions(struct calls *calls, uint64_t top)
{
    struct sxt_report *report = calls->stacks.query->report;
    SXT_AUTO(sxt_top) struct sxt_top rows = {.limit = sxt_report_is_overview(report) ? top : UINT64_MAX};
    struct sxt_function sum = {.missing_entries = calls->stacks.nameless_exits};
    uint64_t count = 0;
    for (uint32_t i = 0; i < calls->stacks.functions.count; i++) {
        const struct sxt_function *function = &calls->stacks.functions.items[i];
        if (!function->calls && !function->total && !function->missing_entries)
            continue;
        count++;
        sum.calls += function->calls;
        sum.missing_exits += function->missing_exits;
        sum.missing_entries += function->missing_entries;
        SXT_TRY(offer_function(calls, i, &rows));
    }
    SXT_TRY(sxt_top_report_table(&rows, report, &functions_table));

    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_text_counted(&text, sum.calls, "call");
    sxt_text_add(&text, " of ");
    sxt_text_counted(&text, count, "function");
    sxt_text_add(&text, count > top ? "; --table functions lists them all." : ".");
    if (sum.missing_exits) {
        sxt_text_add(&text, " No exit was found for ");
        sxt_text_counted(&text, sum.missing_exits, "call");
        sxt_text_char(&text, '.');
    }
    if (sum.missing_entries) {
        sxt_text_add(&text, " No entry was found for ");
        sxt_text_counted(&text, sum.missing_entries, "exit");
        sxt_text_char(&text, '.');
    }
    SXT_TRY(sxt_text_error(&text));
    return count || sum.missing_entries ? sxt_report_prose(report, "%s", sxt_text_string(&text)) : NULL;
}

// Neither a semicolon nor a line end in a name may pass for part of the format.
static struct sxt_error *fold(struct calls *calls, uint32_t path, struct sxt_text *out)
{
    const struct sxt_call_path *paths = calls->stacks.paths.items;
    SXT_AUTO_ARRAY(uint32_t) chain = {0};
    for (; path != SXT_NONE; path = paths[path].caller)
        SXT_TRY(SXT_PUSH(&chain, paths[path].site));
    while (chain.count--) {
        struct sxt_site site;
        SXT_TRY(sxt_sites_describe(calls->sites, chain.items[chain.count], &site));
        size_t at = out->length;
        sxt_printable(out, sxt_str(site.name));
        for (; at < out->length; at++)
            if (out->data[at] == ';')
                out->data[at] = ':';
        if (chain.count)
            sxt_text_char(out, ';');
    }
    return sxt_text_error(out);
}

static struct sxt_error *report_stacks(struct calls *calls, bool plain)
{
    struct sxt_report *report = calls->stacks.query->report;
    SXT_AUTO(sxt_text) struct sxt_text line = {0};
    if (!plain)
        SXT_TRY(sxt_report_begin(report, &stacks_table, NULL, 0));
    for (uint32_t i = 0; i < calls->stacks.paths.count; i++) {
        sxt_ns self = calls->stacks.paths.items[i].self;
        if (!self)
            continue;
        line.length = 0;
        SXT_TRY(fold(calls, i, &line));
        if (plain) {
            sxt_text_printf(&line, " %" PRId64 "\n", self);
            SXT_TRY(sxt_text_error(&line));
            SXT_TRY(sxt_report_write(report, line.data, line.length));
        } else {
            const struct sxt_value cells[] = {sxt_bytes(line.data, line.length), sxt_int(self)};
            SXT_TRY(sxt_report_row(report, cells));
        }
    }
    return plain ? NULL : sxt_report_end(report);
}

static struct sxt_error *missing(const struct sxt_set *set, struct sxt_lack *lack)
{
    bool declared;
    SXT_TRY(sxt_probes_declared(set, sxt_call_probes, &declared));
    lack->needs = declared ? 0 : SXT_NEED(FUNCTIONS);
    return NULL;
}

static struct sxt_error *follow(struct calls *calls, const struct sxt_query *query, const struct args *args,
                                struct sxt_probes *probes)
{
    calls_deinit(calls);
    *calls = (struct calls){.worst.limit = sxt_report_wants(query->report, &worst_table) ? args->top : 0};
    SXT_TRY(sxt_sites_create(query->set, &args->names, SXT_ADDRESS_ENTRY, &calls->sites));
    calls->stacks = (struct sxt_call_stacks){
        .query = query,
        .probes = probes,
        .sites = calls->sites,
        .keep_paths = args->folded || sxt_report_wants(query->report, &stacks_table),
        .finished = offer_call,
    };
    SXT_TRY(sxt_gaps_add_lost_time(&probes->gaps, query->set, probes->classes));
    return sxt_call_stacks_follow(&calls->stacks);
}

static struct sxt_error *run(struct sxt_query *query, const void *arguments)
{
    const struct args *args = arguments;
    if (args->folded && !sxt_report_is_overview(query->report))
        return sxt_error_hint(
            sxt_fail(SXT_E_USAGE, "--folded writes lines, so it takes no --format or --table"),
            "For the same as a table, use --table stacks.");
    SXT_TRY(sxt_require(query->set, missing));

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
        SXT_TRY(report_stacks(&calls, args->folded));
    if (args->folded) {
        sxt_sites_note_unnamed(calls.sites, query->monitor);
        return NULL;
    }
    SXT_TRY(report_functions(&calls, args->top));
    SXT_TRY(sxt_top_report_table(&calls.worst, query->report, &worst_table));
    return sxt_sites_report(calls.sites, query);
}

const struct sxt_analysis sxt_calls_analysis = {
    .name = "calls",
    .summary = "time a program's functions, from their entries and exits",
    .description =
        "For a program compiled with -finstrument-functions and traced by LTTng, Zephyr or RTEMS: each "
        "function's "
        "calls, its own time and its time with all that it called, the slowest calls, and stacks for a flame "
        "graph. Names come from the binaries that the trace lists, or from the files that you give. --filter "
        "chooses calls by their entry event.",
    .examples = "sextant calls my-trace/\n"
                "sextant calls --elf build/server --filter '$tid == 4211' my-trace/\n"
                "sextant calls --folded --sysroot /mnt/target my-trace/",
    .options = options,
    .args_size = sizeof(struct args),
    .tables = (const struct sxt_table *const[]){&functions_table, &worst_table, &stacks_table,
                                                &sxt_binaries_table, NULL},
    .run = run,
    .missing = missing,
};
