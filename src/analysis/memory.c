// memory: what each process holds, from its heap and from the kernel's page allocator.
#include "analysis/analysis.h"
#include "present/binaries_table.h"
#include "present/memory_tables.h"
#include "query/gate.h"

enum { MAX_STEPS = 10000 };

struct memory_args {
    const char *check;
    uint64_t top, steps;
    struct sxt_symbol_sources names;
};

static const struct sxt_option options[] = {
    {"top", SXT_OPTION_COUNT, offsetof(struct memory_args, top), "N",
     "follow N processes over time, and in an overview list N rows a table", "10", 0},
    {"steps", SXT_OPTION_COUNT, offsetof(struct memory_args, steps), "N", "divide the time into N steps",
     "10", 0},
    SXT_NAMING_OPTIONS(struct memory_args),
    SXT_CHECK_OPTION(offsetof(struct memory_args, check), "held < 1MB"),
    {0},
};

static struct sxt_error *answer_heaps(const struct sxt_usage_answer *answer, const struct memory_args *args)
{
    const struct sxt_query *query = answer->query;
    SXT_AUTO(sxt_sites) struct sxt_sites *sites = NULL;
    SXT_TRY(sxt_sites_create(query->set, &args->names, SXT_ADDRESS_RETURN, &sites));
    SXT_AUTO(sxt_allocators) struct sxt_allocators allocators = {query, &args->names, .sites = sites};
    SXT_TRY(sxt_usage_read_heaps(answer->usage, query, &allocators));
    SXT_TRY(sxt_report_memory_accounts(answer, &sxt_memory_heaps_table));
    SXT_TRY(sxt_report_memory_timeline(answer, &sxt_memory_timeline_table));
    SXT_TRY(sxt_report_memory_unfreed(answer, &allocators));
    return sxt_report_binaries(sxt_sites_symbols(sites), sites, query);
}

static struct sxt_error *missing(const struct sxt_set *set, struct sxt_lack *lack)
{
    bool declared;
    SXT_TRY(sxt_probes_declared(set, sxt_heap_probes, &declared));
    if (!declared && !sxt_set_has(set, SXT_NEED(PAGES)))
        *lack = (struct sxt_lack){.needs = SXT_NEED(HEAP), .instead = SXT_NEED(PAGES)};
    return NULL;
}

static struct sxt_error *prepare(const void *arguments, struct sxt_open_options *open)
{
    (void)open;
    uint64_t steps = ((const struct memory_args *)arguments)->steps;
    return steps && steps <= MAX_STEPS ? NULL : sxt_fail(SXT_E_USAGE, "--steps: give 1 to %d", MAX_STEPS);
}

static struct sxt_error *run(struct sxt_query *query, const void *arguments)
{
    const struct memory_args *args = arguments;
    SXT_TRY(sxt_require(query->set, missing));
    SXT_AUTO(sxt_usage) struct sxt_usage usage = {.step_count = args->steps};
    SXT_TRY(sxt_set_span(query->set, &usage.span));
    usage.span = sxt_span_intersection(usage.span, query->span);
    if (sxt_span_is_empty(usage.span))
        return NULL;
    const struct sxt_usage_answer answer = {query, args->top, &usage};
    bool declared;
    SXT_TRY(sxt_probes_declared(query->set, sxt_heap_probes, &declared));
    if (declared)
        SXT_TRY(answer_heaps(&answer, args));
    if (!sxt_set_has(query->set, SXT_NEED(PAGES)) ||
        !(sxt_report_wants(query->report, &sxt_memory_pages_table) ||
          sxt_report_wants(query->report, &sxt_memory_page_timeline_table)))
        return NULL;
    sxt_usage_deinit(&usage);
    SXT_TRY(sxt_usage_read_pages(&usage, query));
    SXT_TRY(sxt_report_memory_accounts(&answer, &sxt_memory_pages_table));
    return sxt_report_memory_timeline(&answer, &sxt_memory_page_timeline_table);
}

const struct sxt_analysis sxt_memory_analysis = {
    .name = "memory",
    .summary = "show memory use over time, its peak, and what was never freed",
    .description = "Follows malloc, free and their kin in a trace of LTTng's libc wrapper, and the page "
                   "allocator in a kernel trace. Only what was allocated during the trace is known. --filter "
                   "chooses allocations; their frees are always followed.",
    .examples = "sextant memory my-trace/\n"
                "sextant memory --table unfreed --begin +5s --elf build/server my-trace/\n"
                "sextant memory --table timeline --steps 100 --format csv my-trace/",
    .options = options,
    .args_size = sizeof(struct memory_args),
    .tables = (const struct sxt_table *const[]){&sxt_memory_heaps_table, &sxt_memory_timeline_table,
                                                &sxt_memory_unfreed_table, &sxt_memory_pages_table,
                                                &sxt_memory_page_timeline_table, &sxt_binaries_table, NULL},
    .prepare = prepare,
    .checked = (const struct sxt_table *const[]){&sxt_memory_heaps_table, &sxt_memory_pages_table, NULL},
    .explained_by = "memory --table unfreed",
    .run = run,
    .missing = missing,
};
