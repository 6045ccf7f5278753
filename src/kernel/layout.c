#include "kernel/layout.h"

// clang-format off
#define THREAD [SXT_K_TID] = "tid pid", [SXT_K_COMM] = "comm", [SXT_K_PRIORITY] = "prio", \
               [SXT_K_TARGET_CPU] = "target_cpu dest_cpu"
#define REQUEST [SXT_K_DEVICE] = "dev", [SXT_K_SECTOR] = "sector", [SXT_K_SECTORS] = "nr_sector", \
                [SXT_K_FLAGS] = "rwbs", [SXT_K_TID] = "tid common_pid", [SXT_K_COMM] = "comm"
#define PAGES [SXT_K_PAGE] = "pfn page", [SXT_K_ORDER] = "order"

// Each string lists spellings, with blanks between them. Events are named without perf's "subsystem:", and a star
// stands for the name of a system call or vector. Of a field's spellings, the first that the event has wins.
static const struct meaning {
    const char *names;
    const char *fields[SXT_K_FIELD_COUNT];
} meanings[SXT_KERNEL_KIND_COUNT] = {
    [SXT_KERNEL_SWITCH] = {"sched_switch", {
        [SXT_K_TID] = "prev_tid prev_pid", [SXT_K_COMM] = "prev_comm", [SXT_K_PRIORITY] = "prev_prio",
        [SXT_K_STATE] = "prev_state", [SXT_K_NEXT_TID] = "next_tid next_pid", [SXT_K_NEXT_COMM] = "next_comm",
        [SXT_K_NEXT_PRIORITY] = "next_prio"}},
    [SXT_KERNEL_WAKING] = {"sched_waking sched_ttwu", {THREAD}},
    [SXT_KERNEL_WAKEUP] = {"sched_wakeup", {THREAD}},
    [SXT_KERNEL_FIRST_WAKEUP] = {"sched_wakeup_new", {THREAD}},
    [SXT_KERNEL_FORK] = {"sched_process_fork", {
        [SXT_K_TID] = "child_tid child_pid", [SXT_K_PID] = "child_pid", [SXT_K_COMM] = "child_comm",
        [SXT_K_PARENT_TID] = "parent_tid parent_pid", [SXT_K_PARENT_PID] = "parent_pid"}},
    [SXT_KERNEL_EXEC] = {"sched_process_exec", {
        [SXT_K_TID] = "tid pid", [SXT_K_OLD_TID] = "old_tid old_pid", [SXT_K_NAME] = "filename"}},
    [SXT_KERNEL_EXIT] = {"sched_process_exit", {THREAD}},
    [SXT_KERNEL_FREE] = {"sched_process_free", {THREAD}},
    [SXT_KERNEL_PRIORITY] = {"sched_pi_setprio", {[SXT_K_TID] = "tid pid", [SXT_K_PRIORITY] = "newprio"}},
    [SXT_KERNEL_MIGRATE] = {"sched_migrate_task", {THREAD}},
    [SXT_KERNEL_SYSCALL_ENTRY] = {"syscall_entry_* compat_syscall_entry_* sys_enter sys_enter_*",
                                  {[SXT_K_NUMBER] = "id", [SXT_K_FUTEX] = "uaddr",
                                   [SXT_K_FUTEX_OP] = "op", [SXT_K_FUTEX_VALUE] = "val"}},
    [SXT_KERNEL_SYSCALL_EXIT] = {"syscall_exit_* compat_syscall_exit_* exit_syscall sys_exit sys_exit_*",
                                 {[SXT_K_NUMBER] = "id", [SXT_K_RESULT] = "ret"}},
    [SXT_KERNEL_IRQ_ENTRY] = {"irq_handler_entry", {[SXT_K_NUMBER] = "irq", [SXT_K_NAME] = "name"}},
    [SXT_KERNEL_IRQ_EXIT] = {"irq_handler_exit", {[SXT_K_NUMBER] = "irq", [SXT_K_RESULT] = "ret"}},
    [SXT_KERNEL_VECTOR_ENTRY] = {"x86_irq_vectors_*_entry irq_vectors:*_entry", {[SXT_K_NUMBER] = "vector"}},
    [SXT_KERNEL_VECTOR_EXIT] = {"x86_irq_vectors_*_exit irq_vectors:*_exit", {[SXT_K_NUMBER] = "vector"}},
    [SXT_KERNEL_SOFTIRQ_ENTRY] = {"irq_softirq_entry softirq_entry", {[SXT_K_NUMBER] = "vec"}},
    [SXT_KERNEL_SOFTIRQ_EXIT] = {"irq_softirq_exit softirq_exit", {[SXT_K_NUMBER] = "vec"}},
    [SXT_KERNEL_TIMER_ENTRY] = {"timer_hrtimer_expire_entry hrtimer_expire_entry", {[SXT_K_NUMBER] = "hrtimer"}},
    [SXT_KERNEL_TIMER_EXIT] = {"timer_hrtimer_expire_exit hrtimer_expire_exit", {[SXT_K_NUMBER] = "hrtimer"}},
    [SXT_KERNEL_SOFTIRQ_RAISE] = {"irq_softirq_raise softirq_raise", {[SXT_K_NUMBER] = "vec"}},
    [SXT_KERNEL_BLOCK_ISSUE] = {"block_rq_issue", {REQUEST}},
    [SXT_KERNEL_BLOCK_COMPLETE] = {"block_rq_complete", {REQUEST, [SXT_K_RESULT] = "error errors"}},
    [SXT_KERNEL_BLOCK_REQUEUE] = {"block_rq_requeue", {REQUEST}},
    [SXT_KERNEL_PAGE_ALLOC] = {"kmem_mm_page_alloc mm_page_alloc", {PAGES}},
    [SXT_KERNEL_PAGE_FREE] = {"kmem_mm_page_free mm_page_free", {PAGES}},
    [SXT_KERNEL_NET_SEND] = {"net_dev_queue inet_sock_local_out", {[SXT_K_NAME] = "name"}},
    [SXT_KERNEL_NET_RECEIVE] = {"net_if_receive_skb netif_receive_skb inet_sock_local_in", {[SXT_K_NAME] = "name"}},
    [SXT_KERNEL_DUMP_THREAD] = {"lttng_statedump_process_state", {
        [SXT_K_TID] = "tid", [SXT_K_PID] = "pid", [SXT_K_PARENT_PID] = "ppid", [SXT_K_COMM] = "name",
        [SXT_K_STATE] = "status", [SXT_K_FILE_TABLE] = "file_table_address"}},
    [SXT_KERNEL_DUMP_FILE] = {"lttng_statedump_file_descriptor", {
        [SXT_K_PID] = "pid", [SXT_K_FILE_TABLE] = "file_table_address", [SXT_K_NUMBER] = "fd",
        [SXT_K_NAME] = "filename"}},
    [SXT_KERNEL_DUMP_DISK] = {"lttng_statedump_block_device", {[SXT_K_DEVICE] = "dev", [SXT_K_NAME] = "diskname"}},
    [SXT_KERNEL_DUMP_IRQ] = {"lttng_statedump_interrupt", {[SXT_K_NUMBER] = "irq", [SXT_K_NAME] = "action"}},
};
// clang-format on

// Takes the next of the spellings; it is empty after the last.
static struct sxt_str next_spelling(const char **list)
{
    struct sxt_str word = {*list, strcspn(*list, " ")};
    *list += word.length + (word.data[word.length] == ' ');
    return word;
}

static bool fits(const char *patterns, const char *name, struct sxt_str *star)
{
    size_t length = strlen(name);
    for (struct sxt_str pattern; (pattern = next_spelling(&patterns)).length;) {
        if (*pattern.data != *name)
            continue;
        const char *wild = memchr(pattern.data, '*', pattern.length);
        size_t head = wild ? (size_t)(wild - pattern.data) : pattern.length;
        size_t tail = wild ? pattern.length - head - 1 : 0;
        if ((wild ? length > head + tail : length == head) && memcmp(name, pattern.data, head) == 0 &&
            memcmp(name + length - tail, pattern.data + pattern.length - tail, tail) == 0) {
            *star = (struct sxt_str){name + head, length - head - tail};
            return true;
        }
    }
    return false;
}

static enum sxt_kernel_kind kind_of(const char *name, struct sxt_str *star)
{
    // LTTng before 2.6 named an entry after the call alone, so its `sys_exit` is the entry of exit().
    if (fits("sys_* compat_sys_*", name, star))
        return SXT_KERNEL_SYSCALL_ENTRY;
    const char *colon = strchr(name, ':');
    // Most classes are system calls, so the search starts with those.
    for (int i = 0; i < SXT_KERNEL_KIND_COUNT; i++) {
        int kind = (i + SXT_KERNEL_SYSCALL_ENTRY) % SXT_KERNEL_KIND_COUNT;
        const char *names = meanings[kind].names;
        if (names && (fits(names, name, star) || (colon && fits(names, colon + 1, star))))
            return (enum sxt_kernel_kind)kind;
    }
    return SXT_KERNEL_OTHER;
}

typedef struct sxt_error *class_visitor(void *context, const struct sxt_event_class *cls,
                                        enum sxt_kernel_kind kind, struct sxt_str star);

static bool covers(const struct sxt_host *host, const struct sxt_trace *trace)
{
    return (!host || trace->host == host) && sxt_trace_is_kernel(trace);
}

static struct sxt_error *visit_classes(const struct sxt_trace *trace, class_visitor *visit, void *context)
{
    for (size_t s = 0; s < trace->cls->stream_count; s++) {
        const struct sxt_stream_class *stream = &trace->cls->streams[s];
        for (size_t i = 0; stream->clock && i < stream->event_count; i++) {
            struct sxt_str star = {0};
            enum sxt_kernel_kind kind = kind_of(stream->events[i].name, &star);
            if (kind != SXT_KERNEL_OTHER)
                SXT_TRY(visit(context, &stream->events[i], kind, star));
        }
    }
    return NULL;
}

static struct sxt_error *add_kind(void *kinds, const struct sxt_event_class *cls, enum sxt_kernel_kind kind,
                                  struct sxt_str star)
{
    (void)cls;
    (void)star;
    *(uint64_t *)kinds |= UINT64_C(1) << kind;
    return NULL;
}

uint64_t sxt_kernel_kinds(const struct sxt_set *set, const struct sxt_host *host)
{
    uint64_t kinds = 0;
    for (const struct sxt_trace *trace = set->traces; trace < set->traces + set->trace_count; trace++) {
        if (!covers(host, trace))
            continue;
        // Finding them takes a look at every name, so they are noted once for a family of traces.
        struct sxt_trace_class *original = trace->cls->lender ? trace->cls->lender : trace->cls;
        uint64_t own = original->kernel_kinds;
        if (!own)
            sxt_error_destroy(visit_classes(trace, add_kind, &own));
        original->kernel_kinds = own;
        kinds |= own;
    }
    return kinds;
}

static struct sxt_error *find_field(struct sxt_arena *arena, const struct sxt_event_class *cls,
                                    enum sxt_scope scope, const char *spellings,
                                    const struct sxt_accessor **ret)
{
    for (struct sxt_str word; spellings && !*ret && (word = next_spelling(&spellings)).length;) {
        char name[32] = {0};
        memcpy(name, word.data, word.length);
        SXT_TRY(sxt_accessor_create(arena, cls, scope, &(struct sxt_path_step){.name = name}, 1, ret));
    }
    return NULL;
}

static struct sxt_error *find_fields(struct sxt_arena *arena, const struct sxt_event_class *cls,
                                     struct sxt_kernel_class *meaning)
{
    for (int i = 0; i < SXT_K_FIELD_COUNT; i++)
        SXT_TRY(find_field(arena, cls, SXT_PAYLOAD, meanings[meaning->kind].fields[i], &meaning->fields[i]));
    SXT_TRY(find_field(arena, cls, SXT_COMMON_CONTEXT, "tid", &meaning->fields[SXT_K_CONTEXT_TID]));
    SXT_TRY(find_field(arena, cls, SXT_COMMON_CONTEXT, "pid", &meaning->fields[SXT_K_CONTEXT_PID]));
    SXT_TRY(find_field(arena, cls, SXT_PAYLOAD, "perf_tid", &meaning->fields[SXT_K_CONTEXT_TID]));
    SXT_TRY(find_field(arena, cls, SXT_PAYLOAD, "perf_pid", &meaning->fields[SXT_K_CONTEXT_PID]));
    SXT_TRY(find_field(arena, cls, SXT_PAYLOAD, "common_flags", &meaning->fields[SXT_K_CONTEXT_FLAGS]));
    meaning->page_frames = meaning->fields[SXT_K_PAGE] && sxt_child_find(cls->payload, "pfn");
    // RTEMS records neither priorities nor why a thread leaves: these fields are only filled in for viewers.
    if (sxt_made_from_rtems(cls->stream->trace))
        meaning->fields[SXT_K_PRIORITY] = meaning->fields[SXT_K_NEXT_PRIORITY] =
            meaning->fields[SXT_K_STATE] = NULL;
    // perf's fork calls threads `pid`, and says nothing of their processes.
    if (meaning->kind == SXT_KERNEL_FORK && !sxt_child_find(cls->payload, "child_tid"))
        meaning->fields[SXT_K_PID] = meaning->fields[SXT_K_PARENT_PID] = NULL;
    return NULL;
}

static unsigned linux_version(const struct sxt_trace_class *trace)
{
    const char *release = sxt_env_string(trace, "kernel_release");
    release = release ? release : sxt_env_string(trace, "release");
    if (!release)
        return 0;
    char *rest;
    unsigned long major = strtoul(release, &rest, 10), minor = *rest == '.' ? strtoul(rest + 1, NULL, 10) : 0;
    return (unsigned)(100 * SXT_MIN(major, 999UL) + SXT_MIN(minor, 99UL));
}

static struct sxt_error *add_class(void *context, const struct sxt_event_class *cls,
                                   enum sxt_kernel_kind kind, struct sxt_str star)
{
    struct sxt_kernel_layout *layout = context;
    if (!(layout->wanted >> kind & 1))
        return NULL;
    const struct sxt_trace_class *trace = cls->stream->trace;
    struct sxt_kernel_class *meaning = SXT_NEW(&layout->arena, struct sxt_kernel_class);
    if (!meaning)
        return sxt_no_memory();
    *meaning = (struct sxt_kernel_class){
        .kind = kind,
        .priority_offset = strchr(cls->name, ':') ? -100 : 0,
        .version = linux_version(trace),
        .architecture = sxt_env_string(trace, "machine"),
    };
    // LTTng has one class, `unknown`, for the calls that it cannot describe. Their number names them.
    if (sxt_str_equal(star, sxt_str("unknown")))
        star.length = 0;
    if (star.length && !(meaning->name = sxt_arena_copy(&layout->arena, star.data, star.length)))
        return sxt_no_memory();
    layout->classes[sxt_kernel_place(layout, cls)] = meaning;
    layout->kinds |= UINT64_C(1) << kind;
    return find_fields(&layout->arena, cls, meaning);
}

struct sxt_error *sxt_kernel_layout_init(struct sxt_kernel_layout *layout, const struct sxt_set *set,
                                         const struct sxt_host *host)
{
    return sxt_kernel_layout_init_some(layout, set, host, UINT64_MAX);
}

struct sxt_error *sxt_kernel_layout_init_some(struct sxt_kernel_layout *layout, const struct sxt_set *set,
                                              const struct sxt_host *host, uint64_t kinds)
{
    uint32_t first = UINT32_MAX, end = 0;
    for (const struct sxt_trace *trace = set->traces; trace < set->traces + set->trace_count; trace++) {
        for (size_t i = 0; covers(host, trace) && i < trace->cls->stream_count; i++) {
            const struct sxt_stream_class *stream = &trace->cls->streams[i];
            if (stream->event_count) {
                first = SXT_MIN(first, stream->events->index);
                end = stream->events->index + (uint32_t)stream->event_count;
            }
        }
    }
    *layout = (struct sxt_kernel_layout){host, first, end ? end - first : 0, .wanted = kinds};
    layout->classes = calloc((size_t)layout->count + 1, sizeof(void *));
    if (!layout->classes)
        return sxt_no_memory();
    for (const struct sxt_trace *trace = set->traces; trace < set->traces + set->trace_count; trace++)
        SXT_TRY(covers(host, trace) ? visit_classes(trace, add_class, layout) : NULL);
    return NULL;
}

void sxt_kernel_layout_deinit(struct sxt_kernel_layout *layout)
{
    free(layout->classes);
    sxt_arena_deinit(&layout->arena);
}

struct sxt_error *sxt_kernel_choice_init(struct sxt_kernel_choice *choice, const struct sxt_set *set,
                                         const struct sxt_kernel_layout *layout, uint64_t kinds)
{
    choice->classes = calloc(set->class_count + 1, sizeof(bool));
    choice->streams = calloc(set->stream_count + 1, sizeof(bool));
    if (!choice->classes || !choice->streams)
        return sxt_no_memory();
    for (uint32_t i = 0; i < layout->count; i++)
        choice->classes[layout->first + i] = layout->classes[i] && (kinds >> layout->classes[i]->kind & 1);
    for (size_t i = 0; i < set->stream_count; i++)
        choice->streams[i] = covers(layout->host, set->streams[i].trace);
    return NULL;
}

void sxt_kernel_choice_deinit(struct sxt_kernel_choice *choice)
{
    free(choice->classes);
    free(choice->streams);
}

struct sxt_str sxt_kernel_text(const struct sxt_kernel_class *cls, const struct sxt_event *event,
                               enum sxt_kernel_field field)
{
    struct sxt_value value = sxt_null();
    if (cls->fields[field])
        sxt_accessor_read(cls->fields[field], event, NULL, &value);
    return value.kind == SXT_STRING ? value.s : sxt_str("");
}
