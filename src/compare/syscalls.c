#include "compare/syscalls.h"

#include "findings/explanation.h"
#include "query/needs.h"

// The time in these is mostly spent waiting for work, which tells of the load and not of the program.
static const char *const waiting_calls[] = {
    "poll",    "select", "futex",     "sleep", "wait",       "accept", "read",         "recv",   "pause",
    "suspend", "uring",  "getevents", "semop", "semtimedop", "msgrcv", "timedreceive", "restart"};
static const char *const recorders[] = {"perf", "trace-cmd", "tcpdump", "lttng", "sextant"};

struct syscall_slices {
    int64_t counts[SXT_SLICES];
    sxt_ns times[SXT_SLICES];
};

struct sxt_host_syscalls {
    const struct sxt_gatherer *gatherer;
    const struct sxt_machine *machine;       // Set once it has been replayed, and good only meanwhile.
    struct sxt_interner names;               // A pool's, its terminator, and a call's.
    SXT_ARRAY(struct syscall_slices) slices; // By name.
    struct sxt_map numbers; // Of the names, by the hash of a thread's name and a call's number.
    struct sxt_text name;
    bool is_full;
};

static void forget(struct sxt_host_syscalls *host)
{
    sxt_interner_deinit(&host->names);
    free(host->slices.items);
    sxt_map_deinit(&host->numbers);
    sxt_text_deinit(&host->name);
    *host = (struct sxt_host_syscalls){0};
}

void sxt_syscall_tally_cleanup(struct sxt_syscall_tally *tally)
{
    for (size_t i = 0; tally->hosts && i < tally->gatherer->query->set->host_count; i++)
        forget(&tally->hosts[i]);
    free(tally->hosts);
}

static void *join(struct sxt_replay_guest *guest, const struct sxt_machine *machine)
{
    struct sxt_host_syscalls *host = &((struct sxt_syscall_tally *)guest)->hosts[machine->host->index];
    forget(host);
    host->machine = machine;
    host->gatherer = ((struct sxt_syscall_tally *)guest)->gatherer;
    return host;
}

static struct sxt_error *find_number(struct sxt_host_syscalls *host, const struct sxt_thread *thread,
                                     uint32_t *ret)
{
    uint64_t key = sxt_hash_bytes(thread->name.s.data, thread->name.s.length, thread->syscall);
    if ((*ret = sxt_map_get(&host->numbers, key)) != SXT_NONE)
        return NULL;
    struct sxt_str call = sxt_machine_name(host->machine, thread->syscall).s;
    host->name.length = 0;
    sxt_text_append(&host->name, thread->name.s.data, thread->name.s.length);
    host->name.length = sxt_name_stem(SXT_TRY_STRING(&host->name)).length;
    sxt_text_char(&host->name, '\0');
    sxt_text_append(&host->name, call.data, call.length);
    SXT_TRY(sxt_text_error(&host->name));
    struct sxt_str name = {host->name.data, host->name.length};
    if (host->slices.count == SXT_MOST_SERIES && sxt_interner_find(&host->names, name) == SXT_NONE) {
        host->is_full = true;
        return NULL;
    }
    SXT_TRY(sxt_intern(&host->names, name, ret));
    SXT_TRY(SXT_REACH(&host->slices, *ret));
    if (host->numbers.count == 4 * (size_t)SXT_MOST_SERIES) // Each thread may have a name of its own.
        sxt_map_clear(&host->numbers);
    return sxt_map_put(&host->numbers, key, *ret);
}

static struct sxt_error *observe(void *context, const struct sxt_kernel_event *event)
{
    struct sxt_host_syscalls *host = context;
    const struct sxt_thread *thread = event->current;
    if (event->cls->kind != SXT_KERNEL_SYSCALL_EXIT || !thread || thread->syscall_start == SXT_NO_TIME ||
        thread->syscall >= SXT_UNKNOWN_NAME || thread->name.kind != SXT_STRING)
        return NULL;
    sxt_ns start = sxt_host_time(host->machine->host, thread->syscall_start);
    uint32_t number = SXT_NONE;
    SXT_TRY(sxt_span_holds(host->gatherer->span, start) ? find_number(host, thread, &number) : NULL);
    if (number >= host->slices.count)
        return NULL;
    struct syscall_slices *slices = &host->slices.items[number];
    size_t at = sxt_slice_of(host->gatherer, start);
    slices->counts[at]++;
    slices->times[at] =
        sxt_ns_add(slices->times[at], SXT_MAX(sxt_ns_sub(event->time, thread->syscall_start), (sxt_ns)0));
    return NULL;
}

struct sxt_error *sxt_syscall_tally_open(struct sxt_syscall_tally *tally)
{
    tally->guest = (struct sxt_replay_guest){join, observe};
    tally->hosts = SXT_TRY_ALLOC(calloc(tally->gatherer->query->set->host_count + 1, sizeof(*tally->hosts)));
    return NULL;
}

static struct sxt_error *replay(struct sxt_syscall_tally *tally, const struct sxt_host *host)
{
    SXT_AUTO(sxt_machine) struct sxt_machine *machine = NULL;
    SXT_TRY(sxt_machine_create(tally->gatherer->query->set, host, &machine));
    struct sxt_observer observer = {join(&tally->guest, machine),
                                    SXT_KIND(SYSCALL_ENTRY) | SXT_KIND(SYSCALL_EXIT), .event = observe};
    return sxt_machine_run(machine, &observer, 1);
}

// Where there are servers, only their calls count: the others' are not made for requests.
static struct sxt_error *keep(struct sxt_gatherer *gatherer, const char *pool,
                              const struct syscall_slices *slices)
{
    if (gatherer->servers.strings.count
            ? sxt_interner_find(&gatherer->servers, sxt_str(pool)) == SXT_NONE
            : SXT_ANY(i, SXT_COUNT(recorders), strncmp(pool, recorders[i], strlen(recorders[i])) == 0))
        return NULL;
    struct sxt_subject subject = {SXT_CHANGE_SYSCALL,     SXT_MEASURE_COUNT, "", "", pool,
                                  pool + strlen(pool) + 1};
    uint32_t counts, times = SXT_NONE;
    SXT_TRY(sxt_gather_series(gatherer, subject, SXT_NONE, &counts));
    subject.measure = SXT_MEASURE_TIME;
    if (!SXT_ANY(i, SXT_COUNT(waiting_calls), strstr(subject.part, waiting_calls[i]) != NULL))
        SXT_TRY(sxt_gather_series(gatherer, subject, SXT_NONE, &times));
    for (size_t i = 0; i < SXT_SLICES; i++) {
        sxt_gather_amount(gatherer, counts, i, slices->counts[i]);
        sxt_gather_amount(gatherer, times, i, slices->times[i]);
    }
    return NULL;
}

struct sxt_error *sxt_gather_syscalls(struct sxt_syscall_tally *tally)
{
    struct sxt_gatherer *gatherer = tally->gatherer;
    const struct sxt_set *set = gatherer->query->set;
    if (!sxt_set_has(set, SXT_NEED(SYSCALLS)))
        return NULL;
    gatherer->draft.shows |= SXT_SHOWS_SYSCALLS;
    for (size_t i = 0; i < set->host_count; i++) {
        struct sxt_host_syscalls *host = &tally->hosts[i];
        SXT_TRY(set->hosts[i].kernel && !host->machine ? replay(tally, &set->hosts[i]) : NULL);
        gatherer->draft.shows |= host->is_full ? SXT_SHOWS_ONLY_SOME : 0;
        for (size_t j = 0; j < host->slices.count; j++)
            SXT_TRY(keep(gatherer, host->names.strings.items[j].data, &host->slices.items[j]));
        forget(host);
    }
    return NULL;
}
