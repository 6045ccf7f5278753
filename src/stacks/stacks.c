#include "stacks/stacks.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "ctf/accessor.h"
#include "ctf/origin.h"
#include "ctf/walk.h"
#include "stacks/mappings.h"
#include "trace/sideband.h"

enum { RECENT_FRAMES = 1 << 15, MAX_SITES = 1 << 20, MAX_FUNCTIONS = 1000000 };

// In a call chain, these say whose the next addresses are (enum perf_callchain_context).
#define CONTEXT_KERNEL ((uint64_t)-128)
#define CONTEXT_USER ((uint64_t)-512)
#define FIRST_CONTEXT ((uint64_t)-4095)

struct recording {
    struct sxt_mappings mappings;
    struct sxt_recording_origin origin;
    uint32_t kernel; // Its number as a binary.
};

struct sample_class {
    struct recording *recording; // NULL until the class is first met.
    const struct sxt_accessor *tid, *pid, *ip, *period;
    const struct sxt_field_class *chain;
};

struct recent_frame {
    const struct recording *recording;
    struct sxt_memory_view view;
    uint64_t address;
    uint32_t function;
};

struct sxt_stacks {
    const struct sxt_set *set;
    struct sxt_symbols *symbols;
    struct recording **recordings; // By trace.
    struct sample_class *classes;
    struct recent_frame *recent;
    struct sxt_interner sites; // Of binaries and addresses in them.
    SXT_ARRAY(uint32_t) site_functions;
    struct sxt_interner function_keys;
    SXT_ARRAY(struct sxt_named_function) functions;
    SXT_ARRAY(uint32_t) frames;
    struct sxt_arena arena;
};

static const struct sxt_field_class *chain_of(const struct sxt_event_class *cls)
{
    const struct sxt_field_class *chain = sxt_child_find(cls->payload, "perf_callchain");
    chain = chain ? chain : sxt_child_find(cls->payload, "callchain");
    return chain && chain->kind == SXT_FIELD_ARRAY && sxt_field_is_integer(chain->children) ? chain : NULL;
}

enum sxt_stack_kind sxt_stack_kind_of(const struct sxt_event_class *cls)
{
    const char *tracer = sxt_env_string(cls->stream->trace, "tracer_name"), *name = cls->name;
    if (!tracer || strcmp(tracer, "perf") != 0 || !cls->payload || sxt_child_find(cls->payload, "perf_tid"))
        return SXT_STACK_NONE;
    if (!sxt_child_find(cls->payload, "ip") || !sxt_child_find(cls->payload, "period")) {
        if (!chain_of(cls))
            return SXT_STACK_NONE;
        return sxt_child_find(cls->payload, "prev_pid") && sxt_child_find(cls->payload, "next_pid")
                   ? SXT_STACK_SWITCH
                   : SXT_STACK_TRACEPOINT;
    }
    if (sxt_str_starts(sxt_str(name), "cpu-clock") || sxt_str_starts(sxt_str(name), "task-clock"))
        return SXT_STACK_CLOCK;
    // As in "cycles:P", "cpu-cycles" and "cpu_core/cycles/", but not "stalled-cycles-frontend".
    const char *cycles = strstr(name, "cycles");
    return cycles && strchr(":/,", cycles[strlen("cycles")]) ? SXT_STACK_CYCLES : SXT_STACK_COUNTER;
}

struct sxt_error *sxt_stacks_create(const struct sxt_set *set, const struct sxt_symbol_sources *sources,
                                    struct sxt_stacks **ret)
{
    SXT_AUTO(sxt_stacks) struct sxt_stacks *stacks = SXT_TRY_ALLOC(calloc(1, sizeof(*stacks)));
    stacks->set = set;
    stacks->recordings = SXT_TRY_NEW_ARRAY(&stacks->arena, struct recording *, set->trace_count + 1);
    stacks->classes = SXT_TRY_ALLOC(calloc(set->class_count + 1, sizeof(*stacks->classes)));
    stacks->recent = SXT_TRY_ALLOC(calloc(RECENT_FRAMES, sizeof(*stacks->recent)));
    SXT_TRY(sxt_symbols_create(sources ? sources : &(struct sxt_symbol_sources){0}, &stacks->symbols));
    *ret = SXT_TAKE(stacks);
    return NULL;
}

void sxt_stacks_destroy(struct sxt_stacks *stacks)
{
    if (!stacks)
        return;
    for (size_t i = 0; stacks->recordings && i < stacks->set->trace_count; i++) {
        if (stacks->recordings[i])
            sxt_mappings_deinit(&stacks->recordings[i]->mappings);
    }
    sxt_symbols_destroy(stacks->symbols);
    free(stacks->classes);
    free(stacks->recent);
    sxt_interner_deinit(&stacks->sites);
    free(stacks->site_functions.items);
    sxt_interner_deinit(&stacks->function_keys);
    free(stacks->functions.items);
    free(stacks->frames.items);
    sxt_arena_deinit(&stacks->arena);
    free(stacks);
}

static struct sxt_error *add_folders(struct sxt_arena *arena, const char *path, size_t count,
                                     const char ***next)
{
    for (size_t i = 0; i < count; i++) {
        int length = (int)(sxt_file_name(path) - path);
        path = SXT_TRY_ALLOC(length ? sxt_arena_printf(arena, "%.*s", length - 1, path) : ".");
        *(*next)++ = path;
    }
    return NULL;
}

// What came with a file lies beside it. CTF has folders of its own, so there it may lie above them.
static struct sxt_error *find_folders(struct sxt_arena *arena, const struct sxt_trace *trace,
                                      struct sxt_recording_origin *origin)
{
    const char **next = origin->folders, *source = trace->source;
    char noted[PATH_MAX] = {0};
    SXT_AUTO_FREE char *note = SXT_TRY_ALLOC(sxt_trace_hidden_file(trace, SXT_SOURCE_FILE));
    if (!source && sxt_read_head(note, noted, sizeof(noted) - 1))
        source = noted;
    if (source) // `perf record --threads` writes FOLDER/data.
        SXT_TRY(add_folders(arena, source, strcmp(sxt_file_name(source), "data") == 0 ? 2 : 1, &next));
    return trace->source
               ? NULL
               : add_folders(arena, trace->real_path ? trace->real_path : trace->path, source ? 1 : 3, &next);
}

static struct sxt_error *recording_of(struct sxt_stacks *stacks, const struct sxt_trace *trace,
                                      struct recording **ret)
{
    *ret = stacks->recordings[trace->index];
    if (*ret)
        return NULL;
    struct recording *recording = SXT_TRY_NEW(&stacks->arena, struct recording);
    *ret = stacks->recordings[trace->index] = recording;
    SXT_TRY(sxt_mappings_init(&recording->mappings, trace));
    SXT_AUTO_FREE char *kallsyms = SXT_TRY_ALLOC(sxt_trace_hidden_file(trace, SXT_KALLSYMS_FILE));
    struct utsname system;
    const char *hostname = sxt_env_string(trace->cls, "hostname");
    const struct sxt_clock_class *clock = trace->cls->stream_count ? trace->cls->streams->clock : NULL;
    recording->origin = (struct sxt_recording_origin){
        .kallsyms = SXT_TRY_ALLOC(sxt_arena_string(&stacks->arena, kallsyms)),
        .boot_id = clock && clock->uid ? clock->uid : "",
        .this_host = hostname && uname(&system) == 0 && strcmp(hostname, system.nodename) == 0,
        .anchor = recording->mappings.anchor,
    };
    SXT_TRY(find_folders(&stacks->arena, trace, &recording->origin));
    struct sxt_binary kernel = {"[kernel]", recording->mappings.kernel_build_id, .kind = SXT_BINARY_KERNEL,
                                .origin = &recording->origin};
    return sxt_symbols_add(stacks->symbols, &kernel, &recording->kernel);
}

struct sxt_error *sxt_stacks_kernel_function(struct sxt_stacks *stacks, const struct sxt_host *host,
                                             uint64_t address, const char **ret)
{
    struct sxt_location location = {0};
    if (host->kernel) {
        struct recording *recording;
        SXT_TRY(recording_of(stacks, host->kernel, &recording));
        SXT_TRY(sxt_symbols_find(stacks->symbols, recording->kernel, address, SXT_ADDRESS_ENTRY, &location));
    }
    *ret = location.function;
    return NULL;
}

static struct sxt_error *number_function(struct sxt_stacks *stacks, const char *binary, bool in_kernel,
                                         const struct sxt_location *location, uint32_t *ret)
{
    const char *file = binary ? sxt_file_name(binary) : "unknown";
    SXT_AUTO(sxt_text) struct sxt_text key = {0};
    if (location->function)
        sxt_text_add(&key, location->function);
    else
        sxt_text_printf(&key, *file == '[' ? "%s" : "[%s]", file);
    sxt_text_printf(&key, "%c%s%c", 0, binary ? binary : "", 0);
    if (location->file)
        sxt_text_printf(&key, "%s:%" PRIu32, location->file, location->line);
    SXT_TRY(sxt_text_error(&key));
    SXT_TRY(sxt_intern(&stacks->function_keys, (struct sxt_str){key.data, key.length}, ret));
    if (*ret < stacks->functions.count)
        return NULL;
    if (*ret >= MAX_FUNCTIONS)
        return sxt_error_hint(sxt_fail(SXT_E_LIMIT, "the samples are in more than 1,000,000 functions"),
                              "Choose some with --filter, --begin or --end.");
    const char *name = stacks->function_keys.strings.items[*ret].data, *path = strchr(name, 0) + 1;
    struct sxt_named_function function = {name, binary ? path : NULL,
                                          location->file ? strchr(path, 0) + 1 : NULL,
                                          location->function != NULL, in_kernel};
    return SXT_PUSH(&stacks->functions, function);
}

static struct sxt_error *function_in(struct sxt_stacks *stacks, uint32_t binary, bool in_kernel,
                                     uint64_t address, uint32_t *ret)
{
    if (stacks->site_functions.count == MAX_SITES) {
        sxt_interner_deinit(&stacks->sites);
        stacks->site_functions.count = 0;
    }
    const uint64_t key[] = {binary, address};
    uint32_t site;
    SXT_TRY(sxt_intern(&stacks->sites, (struct sxt_str){(const char *)key, sizeof(key)}, &site));
    if (site < stacks->site_functions.count) {
        *ret = stacks->site_functions.items[site];
        return NULL;
    }
    struct sxt_location location;
    SXT_TRY(sxt_symbols_find(stacks->symbols, binary, address, SXT_ADDRESS_INSIDE, &location));
    SXT_TRY(number_function(stacks, sxt_symbols_naming(stacks->symbols, binary)->path, in_kernel, &location,
                            ret));
    return SXT_PUSH(&stacks->site_functions, *ret);
}

// Memory in which a runtime may put the code that it compiles.
static bool is_anonymous(const char *path)
{
    static const char *const starts[] = {
        "//anon", "/anon_hugepage", "/dev/zero", "/memfd:", "/SYSV", "[anon", "[heap]", "[stack"};
    for (size_t i = 0; i < SXT_COUNT(starts); i++) {
        if (sxt_str_starts(sxt_str(path), starts[i]))
            return true;
    }
    return false;
}

// Where a sample was taken.
struct sample_place {
    struct recording *recording;
    int64_t pid;
    sxt_ns time;
    struct sxt_memory_view view;
};

static struct sxt_error *user_function(struct sxt_stacks *stacks, const struct sample_place *place,
                                       uint64_t address, uint32_t *ret)
{
    enum { LOWEST_MOVED = 0x20000000 }; // The kernel puts nothing position-independent below this.
    const struct sxt_mappings *mappings = &place->recording->mappings;
    const struct sxt_mapped_file *file = sxt_mappings_find(mappings, place->view, address);
    if (!file)
        return number_function(stacks, NULL, false, &(struct sxt_location){0}, ret);
    struct sxt_binary binary = {sxt_mappings_text(mappings, file->path),
                                sxt_mappings_text(mappings, file->build_id), .kind = SXT_BINARY_MAPPED,
                                .origin = &place->recording->origin};
    char map[40];
    if (is_anonymous(binary.path)) {
        snprintf(map, sizeof(map), "perf-%" PRId64 ".map", place->pid);
        binary.path = map;
        binary.kind = SXT_BINARY_JIT;
    } else {
        binary.base = file->address < LOWEST_MOVED ? file->address - file->offset : 0;
        address += file->offset - file->address;
    }
    uint32_t number;
    SXT_TRY(sxt_symbols_add(stacks->symbols, &binary, &number));
    return function_in(stacks, number, false, address, ret);
}

static struct sxt_error *kernel_function(struct sxt_stacks *stacks, const struct sample_place *place,
                                         uint64_t address, uint32_t *ret)
{
    const struct sxt_mappings *mappings = &place->recording->mappings;
    const struct sxt_mapped_file *code = sxt_mappings_generated(mappings, address, place->time);
    if (!code)
        return function_in(stacks, place->recording->kernel, true, address, ret);
    return number_function(stacks, "[kernel]", true,
                           &(struct sxt_location){.function = sxt_mappings_text(mappings, code->path)}, ret);
}

// For a sample with no call chain. A 32-bit kernel has its modules in the 16 MiB below it, or above.
static uint64_t context_of(const struct sample_place *place, uint64_t address)
{
    const struct sxt_mappings *mappings = &place->recording->mappings;
    uint64_t start = mappings->anchor.symbol ? mappings->anchor.address : UINT64_MAX;
    uint64_t lowest = start <= UINT32_MAX ? start - (start > 17 << 20 ? 17 << 20 : 0) : UINT64_C(1) << 63;
    return address >= lowest && !sxt_mappings_find(mappings, place->view, address) ? CONTEXT_KERNEL
                                                                                   : CONTEXT_USER;
}

static struct sxt_error *add_frame(struct sxt_stacks *stacks, const struct sample_place *place,
                                   uint64_t context, uint64_t address)
{
    struct sxt_memory_view view = place->view;
    if (context != CONTEXT_USER)
        view = (struct sxt_memory_view){SXT_NONE, context == CONTEXT_KERNEL ? 1 : 2};
    struct recent_frame *recent =
        &stacks->recent[sxt_hash_u64(address ^ (uint64_t)view.space << 48) % RECENT_FRAMES];
    if (recent->address != address || recent->recording != place->recording ||
        recent->view.space != view.space || recent->view.files != view.files) {
        uint32_t function;
        if (context == CONTEXT_USER)
            SXT_TRY(user_function(stacks, place, address, &function));
        else if (context == CONTEXT_KERNEL)
            SXT_TRY(kernel_function(stacks, place, address, &function));
        else // A guest's or a hypervisor's.
            SXT_TRY(number_function(stacks, NULL, false, &(struct sxt_location){0}, &function));
        *recent = (struct recent_frame){place->recording, view, address, function};
    }
    return SXT_PUSH(&stacks->frames, recent->function);
}

static struct sxt_error *add_chain(struct sxt_stacks *stacks, const struct sample_place *place,
                                   const struct sxt_event *event, const struct sxt_field_class *chain)
{
    struct sxt_walk walk;
    sxt_walk_start(&walk, event, SXT_PAYLOAD);
    sxt_walk_to_member(&walk, event->cls->payload, chain);
    uint64_t context = CONTEXT_USER;
    bool first = true;
    for (uint64_t left = sxt_walk_array(&walk, chain); left; left--) {
        uint64_t address = sxt_walk_integer(&walk, chain->children);
        // All but the first of a context are return addresses, which may be just past the end of the caller.
        if (address >= FIRST_CONTEXT)
            context = address;
        else if (address)
            SXT_TRY(add_frame(stacks, place, context, address - !first));
        first = address >= FIRST_CONTEXT;
    }
    return NULL;
}

static struct sxt_error *prepare_class(struct sxt_stacks *stacks, const struct sxt_event *event,
                                       struct sample_class *ret)
{
    const struct sxt_event_class *cls = event->cls;
    ret->chain = chain_of(cls);
    SXT_TRY(sxt_accessor_named(&stacks->arena, cls, SXT_COMMON_CONTEXT, "tid", &ret->tid));
    SXT_TRY(sxt_accessor_named(&stacks->arena, cls, SXT_COMMON_CONTEXT, "pid", &ret->pid));
    if (sxt_stack_kind_of(cls) >= SXT_STACK_COUNTER) {
        SXT_TRY(sxt_accessor_named(&stacks->arena, cls, SXT_PAYLOAD, "ip", &ret->ip));
        SXT_TRY(sxt_accessor_named(&stacks->arena, cls, SXT_PAYLOAD, "period", &ret->period));
    }
    return recording_of(stacks, event->packet->stream->trace, &ret->recording);
}

static uint64_t integer_or(const struct sxt_accessor *field, const struct sxt_event *event,
                           uint64_t otherwise)
{
    uint64_t value;
    return field && sxt_accessor_integer(field, event, &value) ? value : otherwise;
}

struct sxt_error *sxt_stacks_read(struct sxt_stacks *stacks, const struct sxt_event *event,
                                  struct sxt_stack *ret)
{
    struct sample_class *cls = &stacks->classes[event->cls->index];
    if (!cls->recording)
        SXT_TRY(prepare_class(stacks, event, cls));
    const struct sxt_clock_class *clock = event->cls->stream->clock;
    struct sample_place place = {
        cls->recording, (int64_t)integer_or(cls->pid, event, UINT64_MAX),
        .time = clock ? sxt_ns_add(sxt_clock_time(clock, event->cycles), event->packet->stream->trace->shift)
                      : SXT_NS_MAX};
    place.view = sxt_mappings_view(&cls->recording->mappings, place.pid, place.time);
    stacks->frames.count = 0;
    if (cls->chain)
        SXT_TRY(add_chain(stacks, &place, event, cls->chain));
    uint64_t ip = integer_or(cls->ip, event, 0);
    if (!stacks->frames.count && cls->ip)
        SXT_TRY(add_frame(stacks, &place, context_of(&place, ip), ip));
    *ret = (struct sxt_stack){stacks->frames.items, stacks->frames.count,
                              (int64_t)integer_or(cls->tid, event, UINT64_MAX),
                              integer_or(cls->period, event, 1)};
    return NULL;
}

const struct sxt_named_function *sxt_stacks_function(const struct sxt_stacks *stacks, uint32_t number)
{
    return &stacks->functions.items[number];
}

const struct sxt_symbols *sxt_stacks_symbols(const struct sxt_stacks *stacks)
{
    return stacks->symbols;
}
