// Most traces have no container, and most threads of those that do are always placed. A first pass marks the
// few numbers that need a kernel id, in memory that does not grow. A second follows only those.
#include "index/threads/kernel_ids.h"

#include "base/intern.h"
#include "kernel/recorder.h"
#include "trace/cached_file.h"

enum { VERSION = 2, RARITY = 20, MARKS = 1 << 22, RECENT = 1 << 14, MAX_RUNS = 1000000 };

// The events in which one thread or process went by one number.
struct id_run {
    struct run_key {
        int64_t number; // A thread's vtid, or minus a process's vpid.
        int64_t vpid, id;
        uint64_t buffer;
    } key;
    struct sxt_span seen, life;
    uint64_t events;
};

enum { FOREIGN = 1, DOUBTED = 2 }; // It was not the kernel's number; it was not always placed alike.

struct id_scan {
    const struct sxt_set *set;
    const struct sxt_host *host;
    const struct sxt_namespaces *namespaces;
    struct sxt_schedule_cache *schedule;
    uint8_t *marks;         // By a hash of the number.
    struct run_key *recent; // Likewise.
    bool any_wanted, following;
    struct sxt_interner keys;
    SXT_ARRAY(struct id_run) runs;
};

static void id_scan_cleanup(struct id_scan *scan)
{
    free(scan->marks);
    free(scan->recent);
    free(scan->runs.items);
    sxt_interner_deinit(&scan->keys);
}

struct sxt_error *sxt_thread_on_cpu(struct sxt_schedule_cache *schedule, const struct sxt_context_ids *ids,
                                    struct sxt_cpu_thread *ret)
{
    SXT_TRY(sxt_schedule_cache_holder(schedule, ids->cpu, ids->time, &ret->holder));
    ret->tid = ret->holder;
    if (ids->vtid == SXT_UNKNOWN_ID || ids->vtid == ret->holder)
        return NULL;
    if (ids->space == SXT_ROOT_SPACE) {
        ret->tid = ids->vtid;
        return NULL;
    }
    bool elsewhere = ret->holder <= 0;
    if (!elsewhere && !sxt_is_in_container(ids))
        SXT_TRY(sxt_schedule_cache_has_just_moved(schedule, ids->cpu, ids->time, ids->vtid, &elsewhere));
    ret->tid = elsewhere ? SXT_UNKNOWN_ID : ret->holder;
    return NULL;
}

static uint8_t *mark_of(const struct id_scan *scan, int64_t number)
{
    return &scan->marks[sxt_hash_u64((uint64_t)number) % MARKS];
}

// `tid` is the thread that the event was in. It shows how long a process lived at least.
static struct sxt_error *follow(struct id_scan *scan, struct run_key key, int64_t tid, sxt_ns time)
{
    uint32_t at;
    SXT_TRY(sxt_intern(&scan->keys, (struct sxt_str){(const char *)&key, sizeof(key)}, &at));
    if (at == MAX_RUNS)
        return sxt_fail(
            SXT_E_LIMIT,
            "%s has more than %d threads in containers that the kernel trace does not always show",
            scan->host->name, MAX_RUNS);
    struct sxt_span life;
    if (at == scan->runs.count) {
        SXT_TRY(sxt_schedule_cache_life(scan->schedule, key.id, time, &life));
        SXT_TRY(SXT_PUSH(&scan->runs, (struct id_run){key, {time, time}, life, 0}));
    }
    struct id_run *run = &scan->runs.items[at];
    run->events++;
    run->seen = sxt_span_union(run->seen, (struct sxt_span){time, time});
    if (sxt_span_holds(run->life, time))
        return NULL;
    SXT_TRY(sxt_schedule_cache_life(scan->schedule, tid, time, &life));
    run->life = sxt_span_union(run->life, life);
    return NULL;
}

static struct sxt_error *note(struct id_scan *scan, struct run_key key, int64_t tid, sxt_ns time)
{
    uint8_t *mark = mark_of(scan, key.number);
    if (scan->following)
        return *mark == (FOREIGN | DOUBTED) && key.id > 0 ? follow(scan, key, tid, time) : NULL;
    *mark |= key.id <= 0 ? DOUBTED : key.id != llabs(key.number) ? FOREIGN : 0;
    scan->any_wanted |= *mark == (FOREIGN | DOUBTED);
    return NULL;
}

// In one space a number is one thread's at a time, so a holder that differs from the last may be another
// thread.
static struct sxt_error *check_holder(struct id_scan *scan, const struct sxt_context_ids *ids, int64_t *tid)
{
    struct run_key *last = &scan->recent[sxt_hash_u64((uint64_t)ids->vtid) % RECENT];
    bool moved = false;
    if (last->number == ids->vtid && last->id != *tid)
        SXT_TRY(sxt_schedule_cache_has_just_moved(scan->schedule, ids->cpu, ids->time, last->id, &moved));
    if (moved)
        *tid = SXT_UNKNOWN_ID;
    else
        *last = (struct run_key){.number = ids->vtid, .id = *tid};
    return NULL;
}

static struct sxt_error *take_ids(void *context, struct sxt_context_ids ids, int64_t tid)
{
    struct id_scan *scan = context;
    bool placed = tid != SXT_UNKNOWN_ID;
    // The state dump tells of every namespace, but numbers are unique only among those that have events.
    if (placed && sxt_map_get(&scan->namespaces->steps, ids.space) == SXT_NONE)
        return NULL;
    sxt_renumber(scan->namespaces, &ids);
    if (!placed) {
        struct sxt_cpu_thread on_cpu;
        SXT_TRY(sxt_thread_on_cpu(scan->schedule, &ids, &on_cpu));
        tid = on_cpu.tid;
        if (tid > 0 && ids.vtid > 0 && ids.space != SXT_NO_SPACE)
            SXT_TRY(check_holder(scan, &ids, &tid));
    }
    if (ids.vtid > 0)
        SXT_TRY(note(scan, (struct run_key){ids.vtid, ids.vpid, tid, ids.buffer}, tid, ids.time));
    if (ids.vpid <= 0)
        return NULL;
    struct sxt_value pid = sxt_int(tid > 0 && tid == ids.vtid ? ids.vpid : tid);
    if (tid > 0 && tid != ids.vtid && ids.vtid != ids.vpid)
        SXT_TRY(sxt_schedule_cache_fact(scan->schedule, tid, ids.time, SXT_PID, &pid));
    return note(
        scan, (struct run_key){-ids.vpid, ids.vpid, pid.kind == SXT_INT ? pid.i : SXT_UNKNOWN_ID, ids.buffer},
        tid, ids.time);
}

static int by_number_and_time(const void *left, const void *right)
{
    const struct id_run *a = left, *b = right;
    if (a->key.number != b->key.number)
        return SXT_COMPARE(a->key.number, b->key.number);
    return a->seen.begin != b->seen.begin ? SXT_COMPARE(a->seen.begin, b->seen.begin)
                                          : SXT_COMPARE(a->key.id, b->key.id);
}

// Outside containers too, an event now and then falls in another thread's turn, as when a switch is missing.
// So where a number is nearly always the kernel's own, the rest are left out.
static void keep_runs(const struct id_run *runs, size_t count, struct sxt_text *out)
{
    for (size_t first = 0, end; first < count; first = end) {
        uint64_t native = 0;
        for (end = first; end < count && runs[end].key.number == runs[first].key.number; end++)
            native += runs[end].key.id == llabs(runs[end].key.number) ? runs[end].events : 0;
        for (const struct id_run *run = runs + first; run < runs + end; run++) {
            if (run->key.id == llabs(run->key.number) || run->events > native / RARITY)
                sxt_text_append(out, run, sizeof(*run));
        }
    }
}

static struct sxt_error *fill(void *context, struct sxt_text *out)
{
    struct id_scan *scan = context;
    scan->marks = SXT_TRY_ALLOC(calloc(MARKS, 1));
    scan->recent = SXT_TRY_ALLOC(calloc(RECENT, sizeof(*scan->recent)));
    bool dumped = scan->namespaces->steps.count;
    SXT_TRY(sxt_visit_context_ids(scan->set, scan->host, dumped, take_ids, scan));
    scan->following = true;
    memset(scan->recent, 0, RECENT * sizeof(*scan->recent));
    if (scan->any_wanted)
        SXT_TRY(sxt_visit_context_ids(scan->set, scan->host, dumped, take_ids, scan));
    if (sxt_history_is_damaged(scan->schedule->history))
        return sxt_fail(SXT_E_CORRUPT, "the history of %s is damaged", scan->host->name);
    SXT_SORT(&scan->runs, by_number_and_time);
    keep_runs(scan->runs.items, scan->runs.count, out);
    return NULL;
}

struct sxt_error *sxt_kernel_ids_init(struct sxt_kernel_ids *kernel_ids, const struct sxt_set *set,
                                      const struct sxt_host *host, const struct sxt_namespaces *namespaces,
                                      struct sxt_schedule_cache *schedule)
{
    SXT_AUTO(id_scan)
    struct id_scan scan = {.set = set, .host = host, .namespaces = namespaces, .schedule = schedule};
    struct sxt_table_recipe recipe = {"aliases", VERSION << 16 | SXT_KERNEL_MODEL_VERSION, fill,
                                      .context = &scan};
    return sxt_cached_table_read(set, host, recipe, &kernel_ids->table);
}

static struct sxt_kernel_id id_in(const struct id_run *run, sxt_ns time)
{
    return (struct sxt_kernel_id){run->key.id, false, SXT_MAX(run->seen.begin, SXT_MIN(time, run->seen.end))};
}

struct sxt_kernel_id sxt_find_kernel_id(const struct sxt_kernel_ids *kernel_ids,
                                        const struct sxt_context_ids *ids, enum sxt_thread_fact fact,
                                        int64_t likely)
{
    const struct id_run *runs = (const struct id_run *)kernel_ids->table.data, *first = NULL, *last = NULL;
    int64_t own = fact == SXT_TID ? ids->vtid : ids->vpid, number = fact == SXT_TID ? own : -own;
    size_t count = own > 0 ? kernel_ids->table.length / sizeof(*runs) : 0;
    size_t low = SXT_PARTITION_POINT(i, count, runs[i].key.number < number);
    const struct id_run *around = NULL;
    for (; low < count && runs[low].key.number == number; low++) {
        const struct id_run *run = &runs[low];
        bool other_process = ids->vpid > 0 && run->key.vpid > 0 && run->key.vpid != ids->vpid;
        other_process |= run->key.buffer && run->key.buffer != ids->buffer;
        if (other_process || !sxt_span_holds(run->life, ids->time))
            continue;
        if (run->key.id == likely)
            return id_in(run, ids->time);
        first = first ? first : run;
        last = run;
        around = sxt_span_holds(run->seen, ids->time) ? run : around;
    }
    if (!first)
        return (struct sxt_kernel_id){.id = SXT_UNKNOWN_ID};
    // Within one space they took turns. With no space they may be of different containers.
    const struct id_run *found = first->key.id == last->key.id   ? first
                                 : ids->space == SXT_NO_SPACE    ? NULL
                                 : ids->time < first->seen.begin ? first
                                 : ids->time > last->seen.end    ? last
                                                                 : around;
    return found ? id_in(found, ids->time) : (struct sxt_kernel_id){.id = SXT_UNKNOWN_ID, .ambiguous = true};
}
