// Follows heaps through the events of LTTng's libc wrapper.
#include "kernel/profile.h"
#include "program/usage.h"

enum { ALLOCATE, FREE };
enum { POINTER, SIZE, OLD_POINTER, COUNT, RESULT };

const struct sxt_probe_spec sxt_heap_probes[] = {
    {"lttng_ust_libc:malloc", ALLOCATE, 2, {"ptr", "size"}},
    {"lttng_ust_libc:calloc", ALLOCATE, 4, {"ptr", "size", [COUNT] = "nmemb"}},
    {"lttng_ust_libc:realloc", ALLOCATE, 3, {"ptr", "size", "in_ptr"}},
    {"lttng_ust_libc:memalign", ALLOCATE, 2, {"ptr", "size"}},
    {"lttng_ust_libc:posix_memalign", ALLOCATE, 2, {"out_ptr", "size", [RESULT] = "result"}},
    {"lttng_ust_libc:free", FREE, 1, {"ptr"}},
    {0},
};

struct trace_state {
    bool some_known, some_unknown, by_thread;
    struct sxt_map owners; // The thread's account that last got each address.
};

struct heaps {
    struct sxt_usage *usage;
    const struct sxt_query *query;
    struct sxt_allocators *allocators;
    struct sxt_probes *probes;
    // Where the process is not known, each thread is a heap: two processes may well use one address. A kernel
    // trace may give the process of only some events, and such a trace is read again by thread alone.
    struct trace_state *traces;
    bool ambiguous;
};

static struct sxt_error *find_account(struct heaps *heaps, const struct sxt_probe *probe,
                                      const struct sxt_event *event, uint32_t *ret)
{
    uint32_t trace = sxt_event_trace(event);
    struct trace_state *state = &heaps->traces[trace];
    int64_t pid = state->by_thread ? SXT_UNKNOWN_ID : sxt_probes_id(heaps->probes, event, SXT_PID);
    state->some_known |= pid != SXT_UNKNOWN_ID && !probe->vpid;
    state->some_unknown |= pid == SXT_UNKNOWN_ID;
    int64_t tid = sxt_probes_id(heaps->probes, event, SXT_TID);
    struct sxt_account_key key = {
        pid, pid == SXT_UNKNOWN_ID ? tid : SXT_UNKNOWN_ID, 0, event->packet->host, trace, true};
    struct sxt_account *account;
    do {
        size_t known = heaps->usage->accounts.count;
        SXT_TRY(sxt_usage_account(heaps->usage, key, ret));
        account = sxt_account_at(heaps->usage, *ret);
        if (*ret == known)
            SXT_TRY(sxt_thread_lookup_reuse(heaps->probes->set, event, pid == SXT_UNKNOWN_ID ? tid : pid,
                                            &account->until));
        key.turn++;
    } while (event->time >= account->until && account->until != SXT_NS_MAX);
    if (!*account->name || (pid != SXT_UNKNOWN_ID && pid == tid))
        sxt_account_rename(account, sxt_probes_fact(heaps->probes, event, SXT_COMM));
    return NULL;
}

// A block that the thread itself did not allocate may be another thread's. `owners` is NULL for a process.
static struct sxt_error *free_block(struct sxt_usage *usage, struct sxt_map *owners, uint32_t account,
                                    uint64_t address, sxt_ns time, bool *found)
{
    SXT_TRY(sxt_usage_free(usage, account, address, time, found));
    uint32_t owner = owners ? sxt_map_get(owners, address) : SXT_NONE;
    if (owner == SXT_NONE || (*found && owner != account))
        return NULL;
    sxt_map_remove(owners, address);
    return *found ? NULL : sxt_usage_free(usage, owner, address, time, found);
}

static struct sxt_error *handle(void *context, const struct sxt_probe *probe, const struct sxt_event *event)
{
    struct heaps *heaps = context;
    struct sxt_usage *usage = heaps->usage;
    if (!probe->spec)
        return sxt_allocators_take_call(heaps->allocators, event);
    struct sxt_block block = {.time = event->time, .site = SXT_NONE};
    SXT_TRY(find_account(heaps, probe, event, &block.account));
    struct sxt_account *account = sxt_account_at(usage, block.account);
    bool chosen = !heaps->query->filter || sxt_expr_holds(heaps->query->filter, event, &heaps->probes->env);
    bool counted = chosen && event->time >= usage->span.begin;

    struct sxt_map *owners =
        account->pid == SXT_UNKNOWN_ID ? &heaps->traces[sxt_event_trace(event)].owners : NULL;
    bool frees = probe->spec->kind == FREE;
    uint64_t pointer = sxt_probe_integer(probe->fields[POINTER], event, 0);
    uint64_t old = frees ? pointer : sxt_probe_integer(probe->fields[OLD_POINTER], event, 0);
    if (__builtin_mul_overflow(sxt_probe_integer(probe->fields[SIZE], event, 0),
                               sxt_probe_integer(probe->fields[COUNT], event, 1), &block.size) ||
        sxt_probe_integer(probe->fields[RESULT], event, 0) || (!pointer && block.size))
        return NULL; // It failed, and a realloc that fails keeps the old block.
    if (probe->vpid && account->pid == SXT_UNKNOWN_ID && account->tid == SXT_UNKNOWN_ID) {
        // Several containers have this vpid, so the event may be of any of their heaps.
        heaps->ambiguous = true;
        account->allocations += counted && !frees && pointer;
        account->uncertain += counted && !frees ? block.size : 0;
        return old ? sxt_usage_doubt(usage, account->host, old, event->time) : NULL;
    }
    if (old) {
        bool found;
        SXT_TRY(free_block(usage, owners, block.account, old, event->time, &found));
        account->unmatched_frees += counted && !found;
    }
    if (frees || !pointer)
        return NULL;
    account->allocations += counted;
    if (owners)
        SXT_TRY(sxt_map_put(owners, pointer, block.account));
    SXT_TRY(counted ? sxt_allocators_count(heaps->allocators, probe, event,
                                           sxt_probes_id(heaps->probes, event, SXT_TID), &block.site)
                    : NULL);
    return sxt_usage_allocate(usage, pointer, block, chosen);
}

static struct sxt_error *read_once(struct heaps *heaps)
{
    size_t count = heaps->query->set->class_count;
    bool *own = heaps->probes->classes;
    SXT_TRY(sxt_allocators_begin(heaps->allocators));
    bool *all = heaps->probes->classes = SXT_TRY_NEW_ARRAY(&heaps->probes->arena, bool, count + 1);
    for (size_t i = 0; i < count; i++)
        all[i] = own[i] || heaps->allocators->calls.classes[i];
    struct sxt_error *err = sxt_probes_read(heaps->probes, heaps->query->span.end, handle, heaps);
    heaps->probes->classes = own; // Lost calls do not make a block uncertain.
    for (size_t i = 0; i < heaps->query->set->trace_count; i++)
        sxt_map_deinit(&heaps->traces[i].owners);
    return err;
}

struct sxt_error *sxt_usage_read_heaps(struct sxt_usage *usage, const struct sxt_query *query,
                                       struct sxt_allocators *allocators)
{
    const struct sxt_set *set = query->set;
    SXT_AUTO(sxt_probes) struct sxt_probes probes = {0};
    SXT_TRY(sxt_probes_init(&probes, set, sxt_heap_probes));
    SXT_TRY(sxt_probes_follow_threads(&probes));
    SXT_AUTO_FREE struct trace_state *traces = SXT_TRY_ALLOC(calloc(set->trace_count + 1, sizeof(*traces)));
    struct heaps heaps = {usage, query, allocators, &probes, traces, false};
    usage->gaps = &probes.gaps;
    bool again, unknown = false;
    SXT_TRY(read_once(&heaps));
    SXT_TRY(sxt_gaps_refresh(&probes.gaps, set, probes.classes, &again));
    for (size_t i = 0; i < set->trace_count; i++) {
        traces[i].by_thread = traces[i].some_known && traces[i].some_unknown;
        again |= traces[i].by_thread;
        unknown |= traces[i].some_unknown;
    }
    if (again) {
        sxt_usage_deinit(usage);
        SXT_TRY(read_once(&heaps));
    }
    if (heaps.ambiguous)
        sxt_say(
            query->monitor, SXT_WARNING,
            "some allocations and frees may be of any of several containers, so their blocks are uncertain\n"
            "  Record with: %s",
            sxt_record_with(query->set->hosts, SXT_CAP_CONTAINER_IDS));
    else if (unknown)
        sxt_say(query->monitor, SXT_WARNING,
                "the process of some allocations is not known, so they are listed by thread\n"
                "  Record with: %s",
                sxt_record_with(query->set->hosts, SXT_CAP_PROCESS_IDS));
    SXT_TRY(sxt_usage_close(usage));
    for (size_t i = 0; i < usage->spaces.count; i++) {
        SXT_EACH(block, &sxt_space_at(usage, i)->blocks) {
            if (sxt_block_is_unfreed(usage, block) && block->site != SXT_NONE)
                allocators->list.items[block->site].unfreed++;
        }
    }
    return sxt_allocators_blame(allocators);
}
