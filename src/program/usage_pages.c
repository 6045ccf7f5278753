// Follows the kernel's pages, each charged to the process that was running when it was allocated.
#include "kernel/machine.h"
#include "program/usage.h"

enum { MAX_ORDER = 18 }; // A gibibyte of 4 KiB pages.
enum { PROCESS, INTERRUPTS, UNKNOWN };

struct pages {
    struct sxt_usage *usage;
    const struct sxt_query *query;
    const struct sxt_machine *machine;
    struct sxt_expr_env env;
};

static struct sxt_error *find_owner(struct pages *pages, const struct sxt_kernel_event *event, uint32_t *ret)
{
    const struct sxt_thread *thread = event->current;
    struct sxt_account_key key = {
        .pid = SXT_UNKNOWN_ID, .tid = SXT_UNKNOWN_ID, .host = pages->machine->host->index, .group = UNKNOWN};
    struct sxt_value name = sxt_string("(unknown)");
    if (event->cpu && sxt_interrupt_behind(pages->machine, event)) {
        key.group = INTERRUPTS;
        name = sxt_string("(interrupts)");
    } else if (thread && (thread->pid != SXT_UNKNOWN_ID || !thread->tid)) {
        key.group = PROCESS;
        key.pid = thread->tid ? thread->pid : 0;
        const struct sxt_thread *leader = sxt_machine_thread(pages->machine, key.pid);
        name = (leader ? leader : thread)->name;
    }
    SXT_TRY(sxt_usage_account(pages->usage, key, ret));
    sxt_account_rename(sxt_account_at(pages->usage, *ret), name);
    return NULL;
}

static struct sxt_error *observe(void *context, const struct sxt_kernel_event *event)
{
    struct pages *pages = context;
    struct sxt_usage *usage = pages->usage;
    struct sxt_block block = {.time = sxt_host_time(pages->machine->host, event->time), .site = SXT_NONE};
    int64_t first = sxt_kernel_integer(event->cls, event->event, SXT_K_PAGE);
    int64_t order = sxt_kernel_integer(event->cls, event->event, SXT_K_ORDER);
    // An allocation that failed has frame number -1, or no page.
    if (block.time > usage->span.end || first == SXT_UNKNOWN_ID || first == -1 || first == UINT32_MAX ||
        !first || order < 0 || order > MAX_ORDER)
        return NULL;
    SXT_TRY(find_owner(pages, event, &block.account));
    struct sxt_account *account = sxt_account_at(usage, block.account);
    bool chosen = !pages->query->filter || sxt_expr_holds(pages->query->filter, event->event, &pages->env);
    sxt_arena_reset(&pages->env.scratch);
    bool counted = chosen && block.time >= usage->span.begin;

    // A run of pages may be freed one by one, so each is a block where frame numbers tell them apart.
    uint64_t count = event->cls->page_frames ? UINT64_C(1) << order : 1;
    block.size = (UINT64_C(1) << order) / count;
    for (uint64_t page = (uint64_t)first; count--; page++) {
        bool found = true;
        if (event->cls->kind == SXT_KERNEL_PAGE_ALLOC)
            SXT_TRY(sxt_usage_allocate(usage, page, block, chosen));
        else
            SXT_TRY(sxt_usage_free(usage, block.account, page, block.time, &found));
        account->unmatched_frees += counted && !found ? block.size : 0;
    }
    return NULL;
}

static struct sxt_error *read_hosts(struct sxt_usage *usage, const struct sxt_query *query)
{
    for (const struct sxt_host *host = query->set->hosts; host < query->set->hosts + query->set->host_count;
         host++) {
        if (!host->kernel || !(sxt_kernel_kinds(query->set, host) & SXT_KIND(PAGE_ALLOC)))
            continue;
        SXT_AUTO(sxt_machine) struct sxt_machine *machine = NULL;
        SXT_TRY(sxt_machine_create(query->set, host, &machine));
        struct pages pages = {.usage = usage, .query = query, .machine = machine};
        struct sxt_observer observer = {
            .context = &pages, .kinds = SXT_KIND(PAGE_ALLOC) | SXT_KIND(PAGE_FREE), .event = observe};
        struct sxt_error *err = sxt_machine_run(machine, &observer, 1);
        sxt_expr_env_deinit(&pages.env);
        SXT_TRY(err);
    }
    return NULL;
}

struct sxt_error *sxt_usage_read_pages(struct sxt_usage *usage, const struct sxt_query *query)
{
    const struct sxt_set *set = query->set;
    SXT_AUTO_FREE bool *classes = SXT_TRY_ALLOC(calloc(set->class_count + 1, sizeof(*classes)));
    for (size_t i = 0; i < set->class_count; i++)
        classes[i] = strstr(set->classes[i]->name, "mm_page_");
    SXT_AUTO(sxt_gaps) struct sxt_gaps gaps = {0};
    SXT_TRY(sxt_gaps_init(&gaps, set, classes, SXT_ALL_TIME));
    usage->gaps = &gaps;
    bool again;
    SXT_TRY(read_hosts(usage, query));
    SXT_TRY(sxt_gaps_refresh(&gaps, set, classes, &again));
    if (again) {
        sxt_usage_deinit(usage);
        SXT_TRY(read_hosts(usage, query));
    }
    return sxt_usage_close(usage);
}
