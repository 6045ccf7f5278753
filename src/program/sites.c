#include "program/sites.h"

#include <inttypes.h>

#include "base/intern.h"
#include "kernel/profile.h"
#include "program/code_labels.h"

enum { MAX_SITES = 500000, MAX_MAPPINGS = 500000, MAX_CACHED = 1 << 19, MAX_BUILD_ID = 64 };

enum { NEW_DUMP, LOAD, BUILD_ID, UNLOAD };
enum { BASE, SIZE, PATH, MOVABLE };

static const struct sxt_probe_spec specs[] = {
    {"lttng_ust_statedump:start", NEW_DUMP, 0, {NULL}},
    {"lttng_ust_statedump:bin_info", LOAD, 3, {"baddr", "memsz", "path", "is_pic"}},
    {"lttng_ust_dl:dlopen", LOAD, 3, {"baddr", "memsz", "path"}},
    {"lttng_ust_dl:dlmopen", LOAD, 3, {"baddr", "memsz", "path"}},
    {"lttng_ust_lib:load", LOAD, 3, {"baddr", "memsz", "path"}},
    {"lttng_ust_statedump:build_id", BUILD_ID, 1, {"baddr"}},
    {"lttng_ust_dl:build_id", BUILD_ID, 1, {"baddr"}},
    {"lttng_ust_lib:build_id", BUILD_ID, 1, {"baddr"}},
    {"lttng_ust_dl:dlclose", UNLOAD, 1, {"baddr"}},
    {"lttng_ust_lib:unload", UNLOAD, 1, {"baddr"}},
    {0},
};

struct mapping {
    uint64_t base, size;
    sxt_ns from, until; // `until` is the first moment without it.
    struct sxt_binary binary;
};

struct process_key {
    int64_t trace, pid;
};

struct process {
    struct process_key key;
    SXT_ARRAY(struct mapping) mappings; // In order of loading.
    struct sxt_map cache;               // From addresses to sites.
    sxt_ns cache_until;
};

struct site_key {
    uint64_t binary, address;
};

struct sxt_sites {
    struct sxt_symbols *symbols;
    enum sxt_address_kind kind;
    struct sxt_interner process_keys, site_keys, strings;
    SXT_ARRAY(struct process) processes;
    SXT_ARRAY(struct sxt_site) described;  // A site has no name until it is asked for.
    SXT_ARRAY(struct sxt_binary) binaries; // As the symbols number them.
    struct sxt_code_labels labels;
    uint32_t last_process;
    size_t processes_kept; // When those with no mappings were last forgotten.
    size_t mapping_count, cached;
    const struct sxt_tracer *tracer; // What could record the mappings that some sites lack; or NULL.
    bool lacks_vpid;
    struct sxt_arena arena;
};

enum { FEW_PROCESSES = 1 << 15 };

static struct sxt_str bytes_of(const struct process_key *key)
{
    return (struct sxt_str){(const char *)key, sizeof(*key)};
}

// Such a process has nothing but a cache.
static struct sxt_error *forget_unmapped(struct sxt_sites *sites)
{
    size_t kept = 0;
    for (size_t i = 0; i < sites->processes.count; i++) {
        struct process *process = &sites->processes.items[i];
        if (process->mappings.count) {
            sites->processes.items[kept++] = *process;
        } else {
            sites->cached -= process->cache.count;
            sxt_map_deinit(&process->cache);
        }
    }
    sites->processes.count = sites->processes_kept = kept;
    sxt_interner_deinit(&sites->process_keys);
    for (size_t i = 0; i < kept; i++)
        SXT_TRY(
            sxt_intern(&sites->process_keys, bytes_of(&sites->processes.items[i].key), &sites->last_process));
    return NULL;
}

static struct sxt_error *find_process(struct sxt_sites *sites, const struct sxt_probe *probe,
                                      const struct sxt_event *event, struct process **ret)
{
    struct process_key key = {sxt_event_trace(event), sxt_probe_vpid(probe, event)};
    if (!sites->processes.count ||
        memcmp(&sites->processes.items[sites->last_process].key, &key, sizeof(key)) != 0) {
        if (sites->processes.count == sites->processes_kept + FEW_PROCESSES)
            SXT_TRY(forget_unmapped(sites));
        SXT_TRY(sxt_intern(&sites->process_keys, bytes_of(&key), &sites->last_process));
        if (sites->last_process == sites->processes.count)
            SXT_TRY(SXT_PUSH(&sites->processes, (struct process){.key = key, .cache_until = SXT_NS_MIN}));
    }
    *ret = &sites->processes.items[sites->last_process];
    return NULL;
}

static struct sxt_error *keep_string(struct sxt_sites *sites, struct sxt_str string, const char **ret)
{
    uint32_t number;
    SXT_TRY(sxt_intern(&sites->strings, string, &number));
    *ret = sites->strings.strings.items[number].data;
    return NULL;
}

static struct sxt_error *read_build_id(struct sxt_sites *sites, const struct sxt_event *event,
                                       const char **ret)
{
    SXT_AUTO(sxt_arena) struct sxt_arena arena = {0};
    SXT_AUTO(sxt_text) struct sxt_text hex = {0};
    for (uint64_t i = 0, byte; i < MAX_BUILD_ID; i++) {
        const struct sxt_path_step path[] = {{.name = "build_id"}, {.index = i}};
        const struct sxt_accessor *element;
        SXT_TRY(sxt_accessor_create(&arena, event->cls, SXT_PAYLOAD, path, 2, &element));
        if (!element || !sxt_accessor_integer(element, event, &byte))
            break;
        sxt_text_printf(&hex, "%02x", (unsigned)(byte & 0xff));
    }
    SXT_TRY(sxt_text_error(&hex));
    return keep_string(sites, sxt_str(sxt_text_string(&hex)), ret);
}

static struct sxt_error *add_mapping(struct sxt_sites *sites, struct process *process,
                                     const struct sxt_probe *probe, const struct sxt_event *event)
{
    SXT_AUTO(sxt_arena) struct sxt_arena scratch = {0};
    struct sxt_value path;
    if (!sxt_accessor_read(probe->fields[PATH], event, &scratch, &path) || path.kind != SXT_STRING)
        return NULL;
    if (++sites->mapping_count > MAX_MAPPINGS)
        return sxt_too_many("loaded binaries", MAX_MAPPINGS, "Record fewer programs in one session.");
    struct mapping mapping = {
        .base = sxt_probe_integer(probe->fields[BASE], event, 0),
        .size = sxt_probe_integer(probe->fields[SIZE], event, 0),
        .from = event->time,
        .until = SXT_NS_MAX,
        .binary = {.build_id = "", .movable = sxt_probe_integer(probe->fields[MOVABLE], event, true)},
    };
    SXT_TRY(keep_string(sites, path.s, &mapping.binary.path));
    return SXT_PUSH(&process->mappings, mapping);
}

static struct sxt_error *note_binary(void *context, const struct sxt_probe *probe,
                                     const struct sxt_event *event)
{
    struct sxt_sites *sites = context;
    struct process *process;
    SXT_TRY(find_process(sites, probe, event, &process));
    int kind = probe->spec->kind;
    if (kind == LOAD)
        return add_mapping(sites, process, probe, event);
    uint64_t base = sxt_probe_integer(probe->fields[BASE], event, 0);
    for (size_t i = process->mappings.count; i--;) {
        struct mapping *mapping = &process->mappings.items[i];
        if (kind != NEW_DUMP && mapping->base != base)
            continue;
        if (kind == BUILD_ID)
            return read_build_id(sites, event, &mapping->binary.build_id);
        if (mapping->until == SXT_NS_MAX)
            mapping->until = event->time;
        else if (kind == UNLOAD)
            break;
    }
    return NULL;
}

struct sxt_error *sxt_sites_create(const struct sxt_set *set, const struct sxt_symbol_sources *sources,
                                   enum sxt_address_kind kind, struct sxt_sites **ret)
{
    SXT_AUTO(sxt_sites) struct sxt_sites *sites = SXT_TRY_ALLOC(calloc(1, sizeof(*sites)));
    sites->kind = kind;
    SXT_TRY(sxt_symbols_create(sources ? sources : &(struct sxt_symbol_sources){0}, &sites->symbols));
    // A pass of its own, since code runs before the event that tells of its binary.
    SXT_AUTO(sxt_probes) struct sxt_probes probes = {0};
    SXT_TRY(set ? sxt_probes_init(&probes, set, specs) : NULL);
    SXT_TRY(sxt_probes_read(&probes, SXT_NS_MAX, note_binary, sites));
    *ret = SXT_TAKE(sites);
    return NULL;
}

static void drop_caches(struct sxt_sites *sites)
{
    for (size_t i = 0; i < sites->processes.count; i++)
        sxt_map_deinit(&sites->processes.items[i].cache);
    sites->cached = 0;
}

void sxt_sites_destroy(struct sxt_sites *sites)
{
    if (!sites)
        return;
    drop_caches(sites);
    for (size_t i = 0; i < sites->processes.count; i++)
        free(sites->processes.items[i].mappings.items);
    free(sites->processes.items);
    free(sites->described.items);
    free(sites->binaries.items);
    sxt_interner_deinit(&sites->process_keys);
    sxt_interner_deinit(&sites->site_keys);
    sxt_interner_deinit(&sites->strings);
    sxt_code_labels_deinit(&sites->labels);
    sxt_symbols_destroy(sites->symbols);
    sxt_arena_deinit(&sites->arena);
    free(sites);
}

// What was loaded there then; else what comes next, whose constructors run before it is announced; else what
// was there last.
static const struct mapping *own_mapping(const struct process *process, uint64_t address, sxt_ns time)
{
    const struct mapping *found = NULL;
    for (size_t i = 0; i < process->mappings.count; i++) {
        const struct mapping *mapping = &process->mappings.items[i];
        if (address - mapping->base >= mapping->size)
            continue;
        if (mapping->from > time)
            return found && found->until > time ? found : mapping;
        found = mapping;
    }
    return found;
}

// Where either event lacks `vpid`, a mapping serves only if no other one of the trace contradicts it.
static const struct mapping *undisputed_mapping(const struct sxt_sites *sites, struct process_key key,
                                                uint64_t address)
{
    const struct mapping *found = NULL;
    size_t first = 0, end = sites->processes.count;
    if (key.pid != SXT_UNKNOWN_ID) {
        key.pid = SXT_UNKNOWN_ID;
        first = sxt_interner_find(&sites->process_keys, bytes_of(&key));
        end = first + (first != SXT_NONE);
    }
    for (size_t p = first; p < end; p++) {
        const struct process *other = &sites->processes.items[p];
        if (other->key.trace != key.trace)
            continue;
        for (size_t i = 0; i < other->mappings.count; i++) {
            const struct mapping *mapping = &other->mappings.items[i];
            if (address - mapping->base >= mapping->size)
                continue;
            if (found && (found->base != mapping->base || found->binary.path != mapping->binary.path))
                return NULL;
            found = mapping;
        }
    }
    return found;
}

static sxt_ns next_change(const struct process *process, sxt_ns time)
{
    sxt_ns next = SXT_NS_MAX;
    for (size_t i = 0; i < process->mappings.count; i++) {
        const struct mapping *mapping = &process->mappings.items[i];
        sxt_ns change = mapping->from > time ? mapping->from : mapping->until;
        if (change > time)
            next = SXT_MIN(next, change);
    }
    return next;
}

struct sxt_error *sxt_sites_find_place(struct sxt_sites *sites, const struct sxt_code_place *place,
                                       uint32_t *ret)
{
    uint32_t binary = SXT_UNKNOWN_BINARY;
    SXT_TRY(place->binary.path ? sxt_symbols_add(sites->symbols, &place->binary, &binary) : NULL);
    SXT_TRY(SXT_REACH(&sites->binaries, binary));
    sites->binaries.items[binary] = place->binary;
    struct site_key key = {binary, place->address};
    SXT_TRY(sxt_intern(&sites->site_keys, (struct sxt_str){(const char *)&key, sizeof(key)}, ret));
    if (*ret == MAX_SITES)
        return sxt_too_many(
            "places in the code", MAX_SITES,
            "Record lttng_ust_statedump:* and the vpid context, so that processes share them.");
    return *ret == sites->described.count ? SXT_PUSH(&sites->described, (struct sxt_site){0}) : NULL;
}

struct sxt_code_place sxt_sites_place(const struct sxt_sites *sites, uint32_t site)
{
    struct site_key key;
    memcpy(&key, sites->site_keys.strings.items[site].data, sizeof(key));
    struct sxt_code_place place = {NULL, sites->binaries.items[key.binary], key.address};
    sxt_code_labels_find(&sites->labels, key.address, &place.function, &(const char *){NULL});
    return place;
}

static struct sxt_error *resolve(struct sxt_sites *sites, const struct process *process,
                                 const struct sxt_event *event, uint64_t address, uint32_t *ret)
{
    bool has_pid = process->key.pid != SXT_UNKNOWN_ID;
    const struct mapping *mapping = has_pid ? own_mapping(process, address, event->time) : NULL;
    if (!mapping)
        mapping = undisputed_mapping(sites, process->key, address);
    struct sxt_code_place place = {.address = address};
    if (mapping) {
        place.binary = mapping->binary;
        place.address -= mapping->binary.movable ? mapping->base : 0;
    } else {
        const struct sxt_trace *trace = event->packet->stream->trace;
        if (sxt_trace_is_lttng(trace) && sxt_host_profile(trace->host)->tracer)
            sites->tracer = &sxt_lttng_tracer;
        sites->lacks_vpid |= !has_pid;
    }
    return sxt_sites_find_place(sites, &place, ret);
}

struct sxt_error *sxt_sites_address_of_text(struct sxt_sites *sites, const struct sxt_accessor *field,
                                            const struct sxt_event *event, uint64_t *ret)
{
    SXT_AUTO(sxt_arena) struct sxt_arena scratch = {0};
    struct sxt_value code;
    if (!sxt_accessor_read(field, event, &scratch, &code) || code.kind != SXT_STRING)
        return NULL;
    return sxt_code_labels_address(&sites->labels, code.s, ret);
}

struct sxt_error *sxt_sites_find(struct sxt_sites *sites, const struct sxt_probe *probe,
                                 const struct sxt_event *event, uint64_t address, uint32_t *ret)
{
    struct process *process;
    SXT_TRY(find_process(sites, probe, event, &process));
    if (event->time >= process->cache_until) {
        sxt_map_deinit(&process->cache);
        process->cache_until = next_change(process, event->time);
    }
    *ret = sxt_map_get(&process->cache, address);
    if (SXT_LIKELY(*ret != SXT_NONE))
        return NULL;
    if (++sites->cached > MAX_CACHED)
        drop_caches(sites);
    SXT_TRY(resolve(sites, process, event, address, ret));
    return sxt_map_put(&process->cache, address, *ret);
}

struct sxt_error *sxt_sites_describe(struct sxt_sites *sites, uint32_t number, struct sxt_site *ret)
{
    *ret = sites->described.items[number];
    if (ret->name)
        return NULL;
    struct site_key key;
    memcpy(&key, sites->site_keys.strings.items[number].data, sizeof(key));
    if (sxt_code_labels_find(&sites->labels, key.address, &ret->name, &ret->source))
        return NULL;
    struct sxt_location location;
    SXT_TRY(sxt_symbols_find(sites->symbols, (uint32_t)key.binary, key.address, sites->kind, &location));
    ret->binary = sxt_symbols_naming(sites->symbols, (uint32_t)key.binary)->path;
    ret->name = ret->address = SXT_TRY_ALLOC(sxt_arena_printf(&sites->arena, "0x%" PRIx64, key.address));
    if (location.function)
        ret->name = location.function;
    else if (ret->binary)
        ret->name = SXT_TRY_ALLOC(
            sxt_arena_printf(&sites->arena, "%s+0x%" PRIx64, basename(ret->binary), key.address));
    if (location.file)
        ret->source =
            SXT_TRY_ALLOC(sxt_arena_printf(&sites->arena, "%s:%" PRIu32, location.file, location.line));
    sites->described.items[number] = *ret;
    return NULL;
}

const struct sxt_symbols *sxt_sites_symbols(const struct sxt_sites *sites)
{
    return sites->symbols;
}

const char *sxt_sites_advice(const struct sxt_sites *sites, const struct sxt_naming *naming,
                             struct sxt_text *out)
{
    if (naming->path || !naming->advice || !sites->tracer)
        return naming->advice;
    const struct sxt_recording_recipe *recipes = sites->tracer->recipes;
    sxt_text_printf(out, "%s; or record with `%s` and ", naming->advice,
                    recipes[SXT_CAP_MAPPINGS].commands[0]);
    if (sites->lacks_vpid)
        sxt_text_printf(out, "`%s`", recipes[SXT_CAP_PROCESS_IDS].commands[0]);
    else
        sxt_text_add(out, recipes[SXT_CAP_MAPPINGS].environment);
    return sxt_text_string(out);
}
