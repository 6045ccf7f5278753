#include "index/threads/namespaces.h"

#include "trace/cached_file.h"

enum { VERSION = 1, IDS_PER_MASK = 16, MAX_SPACES = 100000 };

static bool has_pid_ns(const struct sxt_trace *trace)
{
    return SXT_FIND(stream, trace->cls->streams, trace->cls->stream_count,
                    sxt_child_find(stream->common_context, "pid_ns"));
}

bool sxt_may_share_ids(const struct sxt_set *set, const struct sxt_host *host)
{
    SXT_AUTO(sxt_map) struct sxt_map owners = {0};
    SXT_EACH_OF(trace, set->traces, set->trace_count) {
        if (trace->host != host)
            continue;
        int64_t vpid = sxt_buffer_vpid(trace);
        if (has_pid_ns(trace) || sxt_map_get(&owners, (uint64_t)vpid) != SXT_NONE)
            return true;
        SXT_AUTO(sxt_error)
        struct sxt_error *no_memory = vpid == SXT_UNKNOWN_ID ? NULL : sxt_map_put(&owners, (uint64_t)vpid, 0);
        if (no_memory)
            return true;
    }
    return false;
}

// What the cache holds of each space.
struct space_entry {
    uint64_t space, steps;
};

struct space {
    struct space_entry entry;
    struct sxt_span span;
    struct sxt_map ids; // A mask for each run of IDS_PER_MASK.
};

struct space_scan {
    const struct sxt_set *set;
    const struct sxt_host *host;
    SXT_ARRAY(struct space) spaces; // In order of their first events.
    struct sxt_map numbers;         // By space.
    struct sxt_context_ids last;
    uint32_t last_number;
};

static void space_scan_cleanup(struct space_scan *scan)
{
    for (size_t i = 0; i < scan->spaces.count; i++)
        sxt_map_deinit(&scan->spaces.items[i].ids);
    free(scan->spaces.items);
    sxt_map_deinit(&scan->numbers);
}

static uint32_t mask_in(const struct sxt_map *ids, uint64_t run)
{
    uint32_t mask = sxt_map_get(ids, run);
    return mask == SXT_NONE ? 0 : mask;
}

static struct sxt_error *add_id(struct sxt_map *ids, int64_t id)
{
    uint64_t run = (uint64_t)id / IDS_PER_MASK;
    return id > 0 && id < SXT_ID_STEP ? sxt_map_put(ids, run, mask_in(ids, run) | 1U << id % IDS_PER_MASK)
                                      : NULL;
}

static struct sxt_error *take_ids(void *context, struct sxt_context_ids ids, int64_t tid)
{
    struct space_scan *scan = context;
    if (ids.space == SXT_NO_SPACE || tid != SXT_UNKNOWN_ID)
        return NULL;
    if (ids.space != scan->last.space || ids.vtid != scan->last.vtid || ids.vpid != scan->last.vpid) {
        uint32_t number = sxt_map_get(&scan->numbers, ids.space);
        if (number == SXT_NONE) {
            if ((number = (uint32_t)scan->spaces.count) == MAX_SPACES)
                return sxt_fail(SXT_E_LIMIT, "%s has more than %d PID namespaces", scan->host->name,
                                MAX_SPACES);
            SXT_TRY(SXT_PUSH(&scan->spaces, (struct space){{ids.space, 0}, .span.begin = ids.time}));
            SXT_TRY(sxt_map_put(&scan->numbers, ids.space, number));
        }
        SXT_TRY(add_id(&scan->spaces.items[number].ids, ids.vtid));
        SXT_TRY(add_id(&scan->spaces.items[number].ids, ids.vpid));
        scan->last = ids;
        scan->last_number = number;
    }
    scan->spaces.items[scan->last_number].span.end = ids.time;
    return NULL;
}

// A process gets a new buffer when it calls exec, so only those that overlap in time are surely of two.
static bool clash(const struct space *earlier, const struct space *later)
{
    bool buffers = SXT_MIN(earlier->entry.space, later->entry.space) >= SXT_FIRST_BUFFER_SPACE;
    if (buffers && earlier->span.end < later->span.begin)
        return false;
    const struct sxt_map *few = &earlier->ids, *many = &later->ids;
    if (few->count > many->count)
        many = few, few = &later->ids;
    for (const struct sxt_map_slot *slot = few->slots; few->count && slot < few->slots + few->capacity;
         slot++) {
        if (slot->value != SXT_NONE && slot->value & mask_in(many, slot->key))
            return true;
    }
    return false;
}

// A space goes one step above all earlier ones that it clashes with. The host's own never moves.
static struct sxt_error *fill(void *context, struct sxt_text *out)
{
    struct space_scan *scan = context;
    SXT_TRY(sxt_visit_context_ids(scan->set, scan->host, false, take_ids, scan));
    struct space *spaces = scan->spaces.items;
    uint32_t root = sxt_map_get(&scan->numbers, SXT_ROOT_SPACE);
    uint64_t most = 0;
    for (size_t i = 0; i < scan->spaces.count; i++) {
        uint64_t *steps = &spaces[i].entry.steps;
        *steps = i != root && root != SXT_NONE && clash(&spaces[root], &spaces[i]);
        for (size_t j = i; i != root && j-- && *steps <= most;) {
            if (spaces[j].entry.steps >= *steps && clash(&spaces[j], &spaces[i]))
                *steps = spaces[j].entry.steps + 1;
        }
        most = SXT_MAX(most, *steps);
        sxt_text_append(out, &spaces[i].entry, sizeof(struct space_entry));
    }
    return NULL;
}

struct sxt_error *sxt_namespaces_init(struct sxt_namespaces *namespaces, const struct sxt_set *set,
                                      const struct sxt_host *host)
{
    SXT_AUTO(space_scan) struct space_scan scan = {.set = set, .host = host};
    SXT_AUTO(sxt_text) struct sxt_text table = {0};
    SXT_TRY(sxt_cached_table_read(
        set, host, (struct sxt_table_recipe){"namespaces", VERSION, fill, .context = &scan}, &table));
    const struct space_entry *entries = (const struct space_entry *)table.data;
    for (size_t i = 0; i < table.length / sizeof(*entries); i++) {
        SXT_TRY(sxt_map_put(&namespaces->steps, entries[i].space, (uint32_t)entries[i].steps));
        namespaces->renumbers |= entries[i].steps != 0;
    }
    return NULL;
}

void sxt_namespaces_deinit(struct sxt_namespaces *namespaces)
{
    sxt_map_deinit(&namespaces->steps);
}
