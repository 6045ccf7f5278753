// Most traces have no container, and most threads of those that do are always placed. A first pass marks the
// few numbers that need an alias, in memory that does not grow. A second follows only those.
#include "index/threads/kernel_ids.h"

#include "base/intern.h"
#include "kernel/recorder.h"
#include "trace/derived.h"

enum { VERSION = 2, RARITY = 20, MARKS = 1 << 22, RECENT = 1 << 14, MAX_RUNS = 1000000 };

// The events in which one thread or process went by one number.
struct run {
    struct run_key {
        int64_t number; // A thread's vtid, or minus a process's vpid.
        int64_t vpid, id;
        uint64_t buffer;
    } key;
    struct sxt_span seen, life;
    uint64_t events;
};

enum { FOREIGN = 1, DOUBTED = 2 }; // It was not the kernel's number; it was not always placed alike.

struct survey {
    const struct sxt_set *set;
    const struct sxt_host *host;
    const struct sxt_namespaces *namespaces;
    struct sxt_schedule_cache *schedule;
    uint8_t *marks;         // By a hash of the number.
    struct run_key *recent; // Likewise.
    bool any_wanted, following;
    struct sxt_interner keys;
    SXT_ARRAY(struct run) runs;
};

static void survey_cleanup(struct survey *survey)
{
    free(survey->marks);
    free(survey->recent);
    free(survey->runs.items);
    sxt_interner_deinit(&survey->keys);
}

struct sxt_error *sxt_place_claim(struct sxt_schedule_cache *schedule, const struct sxt_claim *claim,
                                  struct sxt_placing *ret)
{
    SXT_TRY(sxt_schedule_cache_holder(schedule, claim->cpu, claim->time, &ret->holder));
    ret->tid = ret->holder;
    if (claim->vtid == SXT_UNKNOWN_ID || claim->vtid == ret->holder)
        return NULL;
    if (claim->space == SXT_ROOT_SPACE) {
        ret->tid = claim->vtid;
        return NULL;
    }
    bool elsewhere = ret->holder <= 0;
    if (!elsewhere && !sxt_is_in_container(claim))
        SXT_TRY(
            sxt_schedule_cache_has_just_moved(schedule, claim->cpu, claim->time, claim->vtid, &elsewhere));
    ret->tid = elsewhere ? SXT_UNKNOWN_ID : ret->holder;
    return NULL;
}

static uint8_t *mark_of(const struct survey *survey, int64_t number)
{
    return &survey->marks[sxt_hash_u64((uint64_t)number) % MARKS];
}

// `tid` is the thread that the event was in. It shows how long a process lived at least.
static struct sxt_error *follow(struct survey *survey, struct run_key key, int64_t tid, sxt_ns time)
{
    uint32_t at;
    SXT_TRY(sxt_intern(&survey->keys, (struct sxt_str){(const char *)&key, sizeof(key)}, &at));
    if (at == MAX_RUNS)
        return sxt_fail(
            SXT_E_LIMIT,
            "%s has more than %d threads in containers that the kernel trace does not always show",
            survey->host->name, MAX_RUNS);
    struct sxt_span life;
    if (at == survey->runs.count) {
        SXT_TRY(sxt_schedule_cache_life(survey->schedule, key.id, time, &life));
        SXT_TRY(SXT_PUSH(&survey->runs, (struct run){key, {time, time}, life, 0}));
    }
    struct run *run = &survey->runs.items[at];
    run->events++;
    run->seen = sxt_span_union(run->seen, (struct sxt_span){time, time});
    if (sxt_span_holds(run->life, time))
        return NULL;
    SXT_TRY(sxt_schedule_cache_life(survey->schedule, tid, time, &life));
    run->life = sxt_span_union(run->life, life);
    return NULL;
}

static struct sxt_error *note(struct survey *survey, struct run_key key, int64_t tid, sxt_ns time)
{
    uint8_t *mark = mark_of(survey, key.number);
    if (survey->following)
        return *mark == (FOREIGN | DOUBTED) && key.id > 0 ? follow(survey, key, tid, time) : NULL;
    *mark |= key.id <= 0 ? DOUBTED : key.id != llabs(key.number) ? FOREIGN : 0;
    survey->any_wanted |= *mark == (FOREIGN | DOUBTED);
    return NULL;
}

// In one space a number is one thread's at a time, so a holder that differs from the last may be a bystander.
static struct sxt_error *check_holder(struct survey *survey, const struct sxt_claim *claim, int64_t *tid)
{
    struct run_key *last = &survey->recent[sxt_hash_u64((uint64_t)claim->vtid) % RECENT];
    bool moved = false;
    if (last->number == claim->vtid && last->id != *tid)
        SXT_TRY(
            sxt_schedule_cache_has_just_moved(survey->schedule, claim->cpu, claim->time, last->id, &moved));
    if (moved)
        *tid = SXT_UNKNOWN_ID;
    else
        *last = (struct run_key){.number = claim->vtid, .id = *tid};
    return NULL;
}

static struct sxt_error *take_claim(void *context, struct sxt_claim claim, int64_t tid)
{
    struct survey *survey = context;
    bool placed = tid != SXT_UNKNOWN_ID;
    // The state dump tells of every namespace, but numbers are unique only among those that have events.
    if (placed && sxt_map_get(&survey->namespaces->steps, claim.space) == SXT_NONE)
        return NULL;
    sxt_renumber(survey->namespaces, &claim);
    if (!placed) {
        struct sxt_placing placing;
        SXT_TRY(sxt_place_claim(survey->schedule, &claim, &placing));
        tid = placing.tid;
        if (tid > 0 && claim.vtid > 0 && claim.space != SXT_NO_SPACE)
            SXT_TRY(check_holder(survey, &claim, &tid));
    }
    if (claim.vtid > 0)
        SXT_TRY(note(survey, (struct run_key){claim.vtid, claim.vpid, tid, claim.buffer}, tid, claim.time));
    if (claim.vpid <= 0)
        return NULL;
    struct sxt_value pid = sxt_int(tid > 0 && tid == claim.vtid ? claim.vpid : tid);
    if (tid > 0 && tid != claim.vtid && claim.vtid != claim.vpid)
        SXT_TRY(sxt_schedule_cache_fact(survey->schedule, tid, claim.time, SXT_PID, &pid));
    return note(
        survey,
        (struct run_key){-claim.vpid, claim.vpid, pid.kind == SXT_INT ? pid.i : SXT_UNKNOWN_ID, claim.buffer},
        tid, claim.time);
}

static int by_number_and_time(const void *left, const void *right)
{
    const struct run *a = left, *b = right;
    if (a->key.number != b->key.number)
        return SXT_COMPARE(a->key.number, b->key.number);
    return a->seen.begin != b->seen.begin ? SXT_COMPARE(a->seen.begin, b->seen.begin)
                                          : SXT_COMPARE(a->key.id, b->key.id);
}

// Outside containers too, an event now and then falls in another thread's turn, as when a switch is missing.
// So where a number is nearly always the kernel's own, the rest are left out.
static void keep_runs(const struct run *runs, size_t count, struct sxt_text *out)
{
    for (size_t first = 0, end; first < count; first = end) {
        uint64_t native = 0;
        for (end = first; end < count && runs[end].key.number == runs[first].key.number; end++)
            native += runs[end].key.id == llabs(runs[end].key.number) ? runs[end].events : 0;
        for (const struct run *run = runs + first; run < runs + end; run++) {
            if (run->key.id == llabs(run->key.number) || run->events > native / RARITY)
                sxt_text_append(out, run, sizeof(*run));
        }
    }
}

static struct sxt_error *fill(void *context, struct sxt_text *out)
{
    struct survey *survey = context;
    survey->marks = calloc(MARKS, 1);
    survey->recent = calloc(RECENT, sizeof(*survey->recent));
    if (!survey->marks || !survey->recent)
        return sxt_no_memory();
    bool dumped = survey->namespaces->steps.count;
    SXT_TRY(sxt_visit_claims(survey->set, survey->host, dumped, take_claim, survey));
    survey->following = true;
    memset(survey->recent, 0, RECENT * sizeof(*survey->recent));
    if (survey->any_wanted)
        SXT_TRY(sxt_visit_claims(survey->set, survey->host, dumped, take_claim, survey));
    if (sxt_history_is_damaged(survey->schedule->history))
        return sxt_fail(SXT_E_CORRUPT, "the history of %s is damaged", survey->host->name);
    SXT_SORT(&survey->runs, by_number_and_time);
    keep_runs(survey->runs.items, survey->runs.count, out);
    return NULL;
}

struct sxt_error *sxt_aliases_init(struct sxt_aliases *aliases, const struct sxt_set *set,
                                   const struct sxt_host *host, const struct sxt_namespaces *namespaces,
                                   struct sxt_schedule_cache *schedule)
{
    SXT_AUTO(survey)
    struct survey survey = {.set = set, .host = host, .namespaces = namespaces, .schedule = schedule};
    struct sxt_table_recipe recipe = {"aliases", VERSION << 16 | SXT_KERNEL_MODEL_VERSION, fill, &survey};
    return sxt_derive_table(set, host, recipe, &aliases->table);
}

void sxt_aliases_deinit(struct sxt_aliases *aliases)
{
    sxt_text_deinit(&aliases->table);
}

static struct sxt_alias alias_in(const struct run *run, sxt_ns time)
{
    return (struct sxt_alias){run->key.id, false, SXT_MAX(run->seen.begin, SXT_MIN(time, run->seen.end))};
}

struct sxt_alias sxt_find_alias(const struct sxt_aliases *aliases, const struct sxt_claim *claim,
                                enum sxt_thread_fact fact, int64_t likely)
{
    const struct run *runs = (const struct run *)aliases->table.data, *first = NULL, *last = NULL;
    int64_t own = fact == SXT_TID ? claim->vtid : claim->vpid, number = fact == SXT_TID ? own : -own;
    size_t low = 0, count = own > 0 ? aliases->table.length / sizeof(*runs) : 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (runs[middle].key.number < number)
            low = middle + 1;
        else
            high = middle;
    }
    const struct run *around = NULL;
    for (; low < count && runs[low].key.number == number; low++) {
        const struct run *run = &runs[low];
        bool other_process = claim->vpid > 0 && run->key.vpid > 0 && run->key.vpid != claim->vpid;
        other_process |= run->key.buffer && run->key.buffer != claim->buffer;
        if (other_process || !sxt_span_holds(run->life, claim->time))
            continue;
        if (run->key.id == likely)
            return alias_in(run, claim->time);
        first = first ? first : run;
        last = run;
        around = sxt_span_holds(run->seen, claim->time) ? run : around;
    }
    if (!first)
        return (struct sxt_alias){.id = SXT_UNKNOWN_ID};
    // Within one space they took turns. With no space they may be of different containers.
    const struct run *found = first->key.id == last->key.id     ? first
                              : claim->space == SXT_NO_SPACE    ? NULL
                              : claim->time < first->seen.begin ? first
                              : claim->time > last->seen.end    ? last
                                                                : around;
    return found ? alias_in(found, claim->time) : (struct sxt_alias){.id = SXT_UNKNOWN_ID, .ambiguous = true};
}
