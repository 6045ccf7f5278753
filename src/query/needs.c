#include "query/needs.h"

#include "present/object_ids.h"

#define WAKE_UPS (SXT_KIND(WAKING) | SXT_KIND(WAKEUP))
#define SYSCALLS (SXT_KIND(SYSCALL_ENTRY) | SXT_KIND(SYSCALL_EXIT))

// As `lttng enable-event` takes them. System calls have an option of their own.
static const char *const tracepoints[SXT_KERNEL_KIND_COUNT] = {
    [SXT_KERNEL_SWITCH] = "sched_switch",
    [SXT_KERNEL_WAKING] = "sched_waking",
    [SXT_KERNEL_WAKEUP] = "sched_wakeup",
    [SXT_KERNEL_FIRST_WAKEUP] = "sched_wakeup_new",
    [SXT_KERNEL_FORK] = "sched_process_fork",
    [SXT_KERNEL_EXEC] = "sched_process_exec",
    [SXT_KERNEL_EXIT] = "sched_process_exit",
    [SXT_KERNEL_FREE] = "sched_process_free",
    [SXT_KERNEL_PRIORITY] = "sched_pi_setprio",
    [SXT_KERNEL_IRQ_ENTRY] = "irq_handler_entry",
    [SXT_KERNEL_IRQ_EXIT] = "irq_handler_exit",
    [SXT_KERNEL_VECTOR_ENTRY] = "x86_irq_vectors_local_timer_entry",
    [SXT_KERNEL_VECTOR_EXIT] = "x86_irq_vectors_local_timer_exit",
    [SXT_KERNEL_SOFTIRQ_ENTRY] = "irq_softirq_entry",
    [SXT_KERNEL_SOFTIRQ_EXIT] = "irq_softirq_exit",
    [SXT_KERNEL_TIMER_ENTRY] = "timer_hrtimer_expire_entry",
    [SXT_KERNEL_TIMER_EXIT] = "timer_hrtimer_expire_exit",
    [SXT_KERNEL_SOFTIRQ_RAISE] = "irq_softirq_raise",
    [SXT_KERNEL_BLOCK_ISSUE] = "block_rq_issue",
    [SXT_KERNEL_BLOCK_COMPLETE] = "block_rq_complete",
    [SXT_KERNEL_PAGE_ALLOC] = "kmem_mm_page_alloc",
    [SXT_KERNEL_PAGE_FREE] = "kmem_mm_page_free",
    [SXT_KERNEL_NET_SEND] = "net_dev_queue",
    [SXT_KERNEL_NET_RECEIVE] = "net_if_receive_skb",
    [SXT_KERNEL_DUMP_THREAD] = "lttng_statedump_process_state",
    [SXT_KERNEL_DUMP_FILE] = "lttng_statedump_file_descriptor",
    [SXT_KERNEL_DUMP_DISK] = "lttng_statedump_block_device",
    [SXT_KERNEL_DUMP_IRQ] = "lttng_statedump_interrupt",
};

static void list_tracepoints(uint64_t kinds, const char *separator, struct sxt_text *out)
{
    const char *before = "";
    for (unsigned kind = 0; kind < SXT_KERNEL_KIND_COUNT; kind++) {
        if (kinds >> kind & 1 && tracepoints[kind]) {
            sxt_text_printf(out, "%s%s", before, tracepoints[kind]);
            before = separator;
        }
    }
}

// What the best equipped host lacks.
static uint64_t lacking(const struct sxt_set *set, uint64_t kinds)
{
    uint64_t fewest = kinds;
    for (const struct sxt_host *host = set->hosts; host < set->hosts + set->host_count; host++) {
        uint64_t has = host->kernel ? sxt_kernel_kinds(set, host) : 0;
        uint64_t lacks = kinds & ~(has & WAKE_UPS ? has | WAKE_UPS : has);
        if (__builtin_popcountll(lacks) < __builtin_popcountll(fewest))
            fewest = lacks;
    }
    return fewest;
}

// The commands end in `;`, so that they still work when a table puts them on one line.
static void begin_recipe(struct sxt_text *out)
{
    sxt_text_add(out, ". Record with:\n  lttng create;\n");
}

static struct sxt_error *end_recipe(const char *launch, struct sxt_text *out)
{
    sxt_text_printf(out, "  lttng start; %s; lttng destroy", launch);
    return sxt_text_error(out);
}

struct sxt_error *sxt_needs_kernel(const struct sxt_set *set, uint64_t kinds, struct sxt_text *out)
{
    uint64_t lacks = lacking(set, kinds);
    if (!lacks)
        return NULL;
    sxt_text_add(out, "the trace lacks the kernel's ");
    list_tracepoints(lacks, ", ", out);
    if (lacks & SYSCALLS)
        sxt_text_add(out, lacks & ~SYSCALLS ? " and system calls" : "system calls");
    begin_recipe(out);
    if (kinds & ~SYSCALLS) {
        sxt_text_add(out, "  lttng enable-event --kernel ");
        list_tracepoints(kinds, ",", out);
        sxt_text_add(out, ";\n");
    }
    if (kinds & SYSCALLS)
        sxt_text_add(out, "  lttng enable-event --kernel --syscall --all;\n");
    return end_recipe("PROGRAM", out);
}

struct sxt_error *sxt_needs_user(const char *events, const char *contexts, const char *launch,
                                 struct sxt_text *out)
{
    sxt_text_printf(out, "the trace lacks %s", events);
    begin_recipe(out);
    sxt_text_printf(out, "  lttng enable-event --userspace '%s';\n", events);
    if (*contexts)
        sxt_text_add(out, "  lttng add-context --userspace");
    for (const char *word = contexts; *word; word += strspn(word, " ")) {
        size_t length = strcspn(word, " ");
        sxt_text_printf(out, " -t %.*s", (int)length, word);
        word += length;
    }
    sxt_text_add(out, *contexts ? ";\n" : "");
    return end_recipe(launch, out);
}

struct sxt_error *sxt_describe_missing(const struct sxt_set *set, sxt_missing_fn *missing,
                                       struct sxt_text *out)
{
    out->length = 0;
    if (missing)
        SXT_TRY(missing(set, out));
    if (sxt_rtems_hosts(set) == set->host_count && strstr(sxt_text_string(out), "lttng create")) {
        out->length = 0;
        sxt_text_add(
            out,
            "these RTEMS records lack the events for that; they suit cpus, threads, irqs, calls and latency");
    }
    return sxt_text_error(out);
}

void sxt_needs_briefly(const char *words, struct sxt_text *out)
{
    static const char command[] = "\n  lttng enable-event ";
    if (!strstr(words, command))
        sxt_text_printf(out, "\n  %s", words);
    for (const char *line = words; (line = strstr(line, command)); line++)
        sxt_text_append(out, line, 1 + strcspn(line + 1, ";\n"));
}

struct sxt_error *sxt_require(const struct sxt_set *set, sxt_missing_fn *missing)
{
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    SXT_TRY(sxt_describe_missing(set, missing, &text));
    return text.length ? sxt_fail(SXT_E_NOT_FOUND, "%s", sxt_text_string(&text)) : NULL;
}
