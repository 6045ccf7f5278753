// Gathers the count and the time of system calls, by name and by pool of threads.
#include "compare/gatherer.h"
#include "findings/explanation.h"
#include "kernel/machine.h"
#include "query/needs.h"

// The time in these is mostly spent waiting for work, which tells of the load and not of the program.
static const char *const waiting_calls[] = {
    "poll",    "select", "futex",     "sleep", "wait",       "accept", "read",         "recv",   "pause",
    "suspend", "uring",  "getevents", "semop", "semtimedop", "msgrcv", "timedreceive", "restart"};
static const char *const recorders[] = {"perf", "trace-cmd", "tcpdump", "lttng", "sextant"};

struct syscall_series {
    uint32_t count, time;
};

struct syscall_reading {
    struct sxt_gatherer *gatherer;
    const struct sxt_host *host;
    struct sxt_machine *machine;
    struct sxt_map places; // By the hash of a pool's name and a call's number.
    SXT_ARRAY(struct syscall_series) series;
    struct sxt_text pool;
};

static void syscall_reading_cleanup(struct syscall_reading *self)
{
    sxt_machine_destroy(self->machine);
    sxt_map_deinit(&self->places);
    free(self->series.items);
    sxt_text_deinit(&self->pool);
}

// Where there are servers, only their calls count: the others' are not made for requests.
static struct sxt_error *add_series(struct syscall_reading *self, const struct sxt_thread *thread)
{
    struct sxt_gatherer *gatherer = self->gatherer;
    struct syscall_series series = {SXT_NONE, SXT_NONE};
    self->pool.length = 0;
    sxt_text_append(&self->pool, thread->name.s.data, thread->name.s.length);
    struct sxt_str stem = sxt_name_stem(SXT_TRY_STRING(&self->pool));
    self->pool.length = stem.length;
    const char *pool = sxt_text_string(&self->pool),
               *name = sxt_machine_name(self->machine, thread->syscall).s.data;
    bool counts =
        gatherer->servers.strings.count
            ? sxt_interner_find(&gatherer->servers, stem) != SXT_NONE
            : !SXT_ANY(i, SXT_COUNT(recorders), strncmp(pool, recorders[i], strlen(recorders[i])) == 0);
    struct sxt_subject subject = {SXT_CHANGE_SYSCALL, SXT_MEASURE_COUNT, "", "", pool, name};
    SXT_TRY(counts ? sxt_gather_series(gatherer, subject, SXT_NONE, &series.count) : NULL);
    subject.measure = SXT_MEASURE_TIME;
    if (counts && !SXT_ANY(i, SXT_COUNT(waiting_calls), strstr(name, waiting_calls[i]) != NULL))
        SXT_TRY(sxt_gather_series(gatherer, subject, SXT_NONE, &series.time));
    return SXT_PUSH(&self->series, series);
}

static struct sxt_error *observe(void *context, const struct sxt_kernel_event *event)
{
    struct syscall_reading *self = context;
    const struct sxt_thread *thread = event->current;
    if (event->cls->kind != SXT_KERNEL_SYSCALL_EXIT || !thread || thread->syscall_start == SXT_NO_TIME ||
        thread->syscall >= SXT_UNKNOWN_NAME || thread->name.kind != SXT_STRING)
        return NULL;
    sxt_ns start = sxt_host_time(self->host, thread->syscall_start);
    if (!sxt_span_holds(self->gatherer->span, start))
        return NULL;
    uint64_t key = sxt_hash_bytes(thread->name.s.data, thread->name.s.length, thread->syscall);
    uint32_t place = sxt_map_get(&self->places, key);
    if (place == SXT_NONE) {
        if (self->series.count ==
            16 * (size_t)SXT_MOST_SERIES) { // Threads may each have a name of their own.
            sxt_map_clear(&self->places);
            self->series.count = 0;
        }
        place = (uint32_t)self->series.count;
        SXT_TRY(add_series(self, thread));
        SXT_TRY(sxt_map_put(&self->places, key, place));
    }
    size_t slice = sxt_slice_of(self->gatherer, start);
    sxt_gather_amount(self->gatherer, self->series.items[place].count, slice, 1);
    sxt_gather_amount(self->gatherer, self->series.items[place].time, slice,
                      SXT_MAX(sxt_ns_sub(event->time, thread->syscall_start), (sxt_ns)0));
    return NULL;
}

struct sxt_error *sxt_gather_syscalls(struct sxt_gatherer *gatherer)
{
    const struct sxt_set *set = gatherer->query->set;
    if (!sxt_set_has(set, SXT_NEED(SYSCALLS)))
        return NULL;
    gatherer->draft.shows |= SXT_SHOWS_SYSCALLS;
    SXT_EACH_OF(host, set->hosts, set->host_count) {
        if (!host->kernel)
            continue;
        SXT_AUTO(syscall_reading) struct syscall_reading self = {gatherer, .host = host};
        struct sxt_observer observer = {
            .context = &self, .kinds = SXT_KIND(SYSCALL_ENTRY) | SXT_KIND(SYSCALL_EXIT), .event = observe};
        SXT_TRY(sxt_machine_create(set, host, &self.machine));
        SXT_TRY(sxt_machine_run(self.machine, &observer, 1));
    }
    return NULL;
}
