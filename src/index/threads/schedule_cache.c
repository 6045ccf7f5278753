#include "index/threads/schedule_cache.h"

#include "kernel/machine.h"

enum { RECENT_TURNS = 64, KTHREADD = 2, MOST_THREADS = 1 << 15 };

static int64_t id_in(const struct sxt_interval *interval)
{
    return interval->state.kind == SXT_STATE_INT ? interval->state.i : SXT_UNKNOWN_ID;
}

static struct sxt_error *find_turn(struct sxt_schedule_cache *schedule, int32_t id, sxt_ns time,
                                   struct sxt_interval *ret)
{
    SXT_TRY(SXT_RESERVE(&schedule->cpus, (size_t)id + 1));
    struct sxt_schedule_cache_cpu *cpu = &schedule->cpus.items[id];
    if (!cpu->track) {
        sxt_attr folder = sxt_numbered_attr(schedule->history, SXT_ATTR_CPUS, id);
        SXT_TRY(sxt_track_child(schedule->history, folder, SXT_ATTR_THREAD, &cpu->track));
    }
    if (!sxt_interval_holds(&cpu->turn, time))
        SXT_TRY(sxt_track_at(cpu->track, time, &cpu->turn));
    *ret = cpu->turn;
    return NULL;
}

static struct sxt_error *find_thread(struct sxt_schedule_cache *schedule, int64_t tid,
                                     struct sxt_schedule_cache_thread **ret)
{
    uint32_t at = sxt_map_get(&schedule->thread_of_tid, (uint64_t)tid);
    if (at == SXT_NONE) {
        if (schedule->threads.count == MOST_THREADS) { // Most of them have ended by now.
            schedule->threads.count = 0;
            sxt_map_clear(&schedule->thread_of_tid);
        }
        at = (uint32_t)schedule->threads.count;
        SXT_TRY(SXT_PUSH(&schedule->threads,
                         (struct sxt_schedule_cache_thread){
                             .attr = sxt_numbered_attr(schedule->history, SXT_ATTR_THREADS, tid)}));
        SXT_TRY(sxt_map_put(&schedule->thread_of_tid, (uint64_t)tid, at));
    }
    *ret = &schedule->threads.items[at];
    return NULL;
}

static struct sxt_error *read_child(const struct sxt_schedule_cache *schedule,
                                    const struct sxt_schedule_cache_thread *thread, const char *name,
                                    sxt_ns time, struct sxt_interval *ret)
{
    return sxt_history_at(schedule->history, sxt_attr_named(schedule->history, thread->attr, name), time,
                          ret);
}

static struct sxt_error *read_name(const struct sxt_schedule_cache *schedule,
                                   struct sxt_schedule_cache_thread *thread, sxt_ns time)
{
    if (sxt_interval_holds(&thread->name, time))
        return NULL;
    SXT_TRY(read_child(schedule, thread, SXT_ATTR_NAME, time, &thread->name));
    thread->name_text = sxt_history_value(schedule->history, thread->name.state);
    return NULL;
}

struct sxt_error *sxt_schedule_cache_has_just_moved(struct sxt_schedule_cache *schedule, int32_t cpu,
                                                    sxt_ns time, int64_t tid, bool *ret)
{
    *ret = false;
    struct sxt_schedule_cache_thread *thread;
    struct sxt_interval parent, status, turn = {.start = sxt_ns_add(time, 1)};
    SXT_TRY(find_thread(schedule, tid, &thread));
    SXT_TRY(read_child(schedule, thread, SXT_ATTR_PPID, time, &parent));
    if (thread->attr == SXT_NONE || id_in(&parent) == KTHREADD)
        return NULL;
    SXT_TRY(read_child(schedule, thread, SXT_ATTR_STATUS, time, &status));
    struct sxt_value word = sxt_history_value(schedule->history, status.state);
    if (!sxt_is_word(word, "running"))
        return NULL;
    for (int i = 0; i < RECENT_TURNS && !*ret && turn.start != SXT_NS_MIN; i++) {
        SXT_TRY(find_turn(schedule, cpu, turn.start - 1, &turn));
        *ret = id_in(&turn) == tid;
    }
    return NULL;
}

struct sxt_error *sxt_schedule_cache_holder(struct sxt_schedule_cache *schedule, int32_t cpu, sxt_ns time,
                                            int64_t *ret)
{
    *ret = SXT_UNKNOWN_ID;
    if (cpu < 0 || cpu >= SXT_MAX_CPUS || !sxt_span_holds(sxt_history_span(schedule->history), time))
        return NULL;
    struct sxt_interval turn;
    SXT_TRY(find_turn(schedule, cpu, time, &turn));
    *ret = id_in(&turn);
    return NULL;
}

// A thread has a name for all of its life, and changes it seldom.
struct sxt_error *sxt_schedule_cache_life(struct sxt_schedule_cache *schedule, int64_t tid, sxt_ns time,
                                          struct sxt_span *ret)
{
    struct sxt_schedule_cache_thread *thread;
    SXT_TRY(find_thread(schedule, tid, &thread));
    struct sxt_interval name;
    SXT_TRY(read_child(schedule, thread, SXT_ATTR_NAME, time, &name));
    if (name.state.kind == SXT_STATE_UNSET && name.start != SXT_NS_MIN) // A process may outlive its leader.
        SXT_TRY(read_child(schedule, thread, SXT_ATTR_NAME, name.start - 1, &name));
    sxt_ns start = name.start, end = name.end;
    while (start != SXT_NS_MIN) {
        SXT_TRY(read_child(schedule, thread, SXT_ATTR_NAME, start - 1, &name));
        if (name.state.kind == SXT_STATE_UNSET)
            break;
        start = name.start;
    }
    while (end != SXT_NS_MAX) {
        SXT_TRY(read_child(schedule, thread, SXT_ATTR_NAME, end, &name));
        if (name.state.kind == SXT_STATE_UNSET)
            break;
        end = name.end;
    }
    *ret = (struct sxt_span){start <= sxt_history_span(schedule->history).begin ? SXT_NS_MIN : start, end};
    return NULL;
}

struct sxt_error *sxt_schedule_cache_next_birth(struct sxt_schedule_cache *schedule, int64_t tid, sxt_ns time,
                                                sxt_ns *ret)
{
    struct sxt_schedule_cache_thread *thread;
    SXT_TRY(find_thread(schedule, tid, &thread));
    struct sxt_interval name = {.end = SXT_MAX(time, sxt_history_span(schedule->history).begin)};
    do
        SXT_TRY(read_child(schedule, thread, SXT_ATTR_NAME, name.end, &name));
    while (name.state.kind != SXT_STATE_UNSET && name.end != SXT_NS_MAX);
    *ret = name.end;
    return NULL;
}

struct sxt_error *sxt_schedule_cache_fact(struct sxt_schedule_cache *schedule, int64_t tid, sxt_ns time,
                                          enum sxt_thread_fact fact, struct sxt_value *ret)
{
    *ret = sxt_null();
    if (!sxt_span_holds(sxt_history_span(schedule->history), time))
        return NULL;
    struct sxt_schedule_cache_thread *thread;
    SXT_TRY(find_thread(schedule, tid, &thread));
    if (fact != SXT_PID)
        SXT_TRY(read_name(schedule, thread, time));
    else if (!sxt_interval_holds(&thread->pid, time))
        SXT_TRY(read_child(schedule, thread, SXT_ATTR_PID, time, &thread->pid));
    *ret = fact == SXT_PID ? sxt_history_value(schedule->history, thread->pid.state) : thread->name_text;
    return NULL;
}

struct sxt_error *sxt_schedule_cache_rename(struct sxt_schedule_cache *schedule, int32_t cpu, int64_t tid,
                                            sxt_ns time, sxt_ns *ret)
{
    *ret = time;
    if (cpu < 0 || cpu >= SXT_MAX_CPUS)
        return NULL;
    struct sxt_schedule_cache_thread *thread;
    struct sxt_interval turn, next;
    SXT_TRY(find_thread(schedule, tid, &thread));
    SXT_TRY(find_turn(schedule, cpu, time, &turn));
    SXT_TRY(read_name(schedule, thread, time));
    if (id_in(&turn) != tid || thread->name.end != turn.end || turn.end == SXT_NS_MAX)
        return NULL;
    SXT_TRY(read_child(schedule, thread, SXT_ATTR_NAME, turn.end, &next));
    *ret = next.state.kind == SXT_STATE_STRING ? turn.end : time;
    return NULL;
}

struct sxt_error *sxt_schedule_cache_idle_name(struct sxt_schedule_cache *schedule, const char *stem,
                                               int32_t cpu, struct sxt_value *ret)
{
    if (cpu < 0 || cpu >= SXT_MAX_CPUS)
        return NULL;
    SXT_TRY(SXT_RESERVE(&schedule->cpus, (size_t)cpu + 1));
    const char **name = &schedule->cpus.items[cpu].idle_name;
    if (!*name)
        *name = SXT_TRY_ALLOC(sxt_arena_printf(schedule->text, "%s/%d", stem, cpu));
    *ret = sxt_string(*name);
    return NULL;
}

void sxt_schedule_cache_deinit(struct sxt_schedule_cache *schedule)
{
    for (size_t i = 0; i < schedule->cpus.capacity; i++)
        sxt_track_destroy(schedule->cpus.items[i].track);
    free(schedule->cpus.items);
    free(schedule->threads.items);
    sxt_map_deinit(&schedule->thread_of_tid);
    *schedule = (struct sxt_schedule_cache){0};
}
