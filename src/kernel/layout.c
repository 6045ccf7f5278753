#include "kernel/layout.h"

#include "trace/sideband.h"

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

static enum sxt_kernel_kind kind_in(const struct sxt_event_names *events, const char *name,
                                    struct sxt_str *star)
{
    // Most classes are system calls, so the search starts with those.
    for (int i = 0; events && i < SXT_KERNEL_KIND_COUNT; i++) {
        int kind = (i + SXT_KERNEL_SYSCALL_ENTRY) % SXT_KERNEL_KIND_COUNT;
        if (events[kind].event && fits(events[kind].event, name, star))
            return (enum sxt_kernel_kind)kind;
    }
    return SXT_KERNEL_OTHER;
}

static enum sxt_kernel_kind kind_of(const struct sxt_profile *profile, const char *name, struct sxt_str *star)
{
    enum sxt_kernel_kind kind = kind_in(profile->events, name, star);
    if (kind != SXT_KERNEL_OTHER || !profile->linux_events)
        return kind;
    const char *colon = strchr(name, ':');
    kind = kind_in(sxt_linux_events, name, star);
    return kind == SXT_KERNEL_OTHER && colon ? kind_in(sxt_linux_events, colon + 1, star) : kind;
}

static bool covers(const struct sxt_host *host, const struct sxt_trace *trace)
{
    return (!host || trace->host == host) && sxt_trace_is_kernel(trace);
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

static const char *argument_names(const char *call)
{
    struct sxt_str star;
    const struct sxt_prototype *prototype = sxt_linux_prototypes;
    while (prototype->calls && !fits(prototype->calls, call, &star))
        prototype++;
    return prototype->arguments;
}

static struct sxt_error *find_arguments(struct sxt_arena *arena, const struct sxt_event_class *cls,
                                        struct sxt_kernel_class *meaning)
{
    const struct sxt_field_class *payload = cls->payload;
    if (!payload)
        return NULL;
    // The kernel's own event for a call has its number, and then every argument. LTTng leaves some out.
    const struct sxt_field_class *number = sxt_child_find(payload, "__syscall_nr");
    if (!number && strstr(cls->name, "sys_enter_"))
        number = sxt_child_find(payload, "nr");
    const char *names = meaning->name && !number ? argument_names(meaning->name) : NULL;
    for (size_t i = 0; i < SXT_MAX_ARGUMENTS; i++) {
        struct sxt_path_step path[] = {{.name = "args"}, {.index = i}};
        char name[32] = {0};
        if (names) {
            struct sxt_str word = next_spelling(&names);
            path->name = memcpy(name, word.data, word.length);
        } else if (number && number + 1 + i < payload->children + payload->child_count) {
            path->name = number[1 + i].name;
        } else if (meaning->name) {
            break;
        }
        SXT_TRY(sxt_accessor_create(arena, cls, SXT_PAYLOAD, path, names || number ? 1 : 2,
                                    &meaning->fields[SXT_K_ARGUMENT + i]));
    }
    return NULL;
}

static struct sxt_error *find_fields(struct sxt_arena *arena, const struct sxt_event_class *cls,
                                     struct sxt_kernel_class *meaning)
{
    const struct sxt_profile *profile = meaning->profile;
    const struct sxt_accessor **fields = meaning->fields;
    for (int i = 0; i < SXT_K_CONTEXT_TID; i++) {
        if (profile->events)
            SXT_TRY(
                find_field(arena, cls, SXT_PAYLOAD, profile->events[meaning->kind].fields[i], &fields[i]));
        if (profile->linux_events)
            SXT_TRY(
                find_field(arena, cls, SXT_PAYLOAD, sxt_linux_events[meaning->kind].fields[i], &fields[i]));
    }
    SXT_TRY(find_field(arena, cls, profile->context_scope, profile->context_tid, &fields[SXT_K_CONTEXT_TID]));
    SXT_TRY(find_field(arena, cls, profile->context_scope, profile->context_pid, &fields[SXT_K_CONTEXT_PID]));
    SXT_TRY(
        find_field(arena, cls, profile->context_scope, profile->context_flags, &fields[SXT_K_CONTEXT_FLAGS]));
    if (sxt_env_find(cls->stream->trace, "names_in_context"))
        SXT_TRY(find_field(arena, cls, profile->context_scope, "comm", &fields[SXT_K_CONTEXT_COMM]));
    meaning->page_frames = fields[SXT_K_PAGE] && sxt_child_find(cls->payload, "pfn");
    // A fork in the kernel's own words calls threads `pid`, and says nothing of their processes.
    if (meaning->kind == SXT_KERNEL_FORK && !sxt_child_find(cls->payload, "child_tid"))
        fields[SXT_K_PID] = fields[SXT_K_PARENT_PID] = NULL;
    return meaning->kind == SXT_KERNEL_SYSCALL_ENTRY ? find_arguments(arena, cls, meaning) : NULL;
}

unsigned sxt_linux_version(const struct sxt_trace_class *trace)
{
    const char *release = sxt_env_string(trace, "kernel_release");
    release = release ? release : sxt_env_string(trace, "release");
    if (!release)
        return 0;
    char *rest;
    unsigned long major = strtoul(release, &rest, 10), minor = *rest == '.' ? strtoul(rest + 1, NULL, 10) : 0;
    return (unsigned)(100 * SXT_MIN(major, 999UL) + SXT_MIN(minor, 99UL));
}

static struct sxt_error *add_class(struct sxt_kernel_layout *layout, const struct sxt_event_class *cls,
                                   enum sxt_kernel_kind kind, struct sxt_str star)
{
    const struct sxt_trace_class *trace = cls->stream->trace;
    const char *architecture = sxt_env_string(trace, "architecture");
    architecture = architecture ? architecture : sxt_env_string(trace, "syscall_numbers");
    struct sxt_kernel_class *meaning = SXT_TRY_NEW(&layout->arena, struct sxt_kernel_class);
    *meaning = (struct sxt_kernel_class){
        .kind = kind,
        .profile = sxt_profile_of(trace),
        .version = sxt_linux_version(trace),
        .architecture = architecture ? architecture : sxt_env_string(trace, "machine"),
    };
    // LTTng has one class, `unknown`, for the calls that it cannot describe. Their number names them.
    if (sxt_str_equal(star, sxt_str("unknown")))
        star.length = 0;
    if (star.length)
        meaning->name = SXT_TRY_ALLOC(sxt_arena_copy(&layout->arena, star.data, star.length));
    layout->classes[sxt_kernel_place(layout, cls)] = meaning;
    return find_fields(&layout->arena, cls, meaning);
}

// Adds the kinds of the trace's classes to *kinds, and the classes to `layout` unless that is NULL.
static struct sxt_error *visit_classes(const struct sxt_trace *trace, struct sxt_kernel_layout *layout,
                                       uint64_t *kinds)
{
    const struct sxt_profile *profile = sxt_profile_of(trace->cls);
    SXT_EACH_OF(stream, trace->cls->streams, trace->cls->stream_count) {
        for (size_t i = 0; stream->clock && i < stream->event_count; i++) {
            struct sxt_str star = {0};
            enum sxt_kernel_kind kind = kind_of(profile, stream->events[i].name, &star);
            if (kind == SXT_KERNEL_OTHER || (layout && !(layout->wanted >> kind & 1)))
                continue;
            *kinds |= UINT64_C(1) << kind;
            if (layout)
                SXT_TRY(add_class(layout, &stream->events[i], kind, star));
        }
    }
    return NULL;
}

static uint64_t sideband_kinds(const struct sxt_trace *trace)
{
    return trace == trace->host->kernel && sxt_switch_records_of(trace->cls) ? SXT_KIND(SWITCH) : 0;
}

uint64_t sxt_kernel_kinds(const struct sxt_set *set, const struct sxt_host *host)
{
    uint64_t kinds = 0;
    for (const struct sxt_trace *trace = set->traces; trace < set->traces + set->trace_count; trace++) {
        if (!covers(host, trace))
            continue;
        // Finding them takes a look at every name, so they are noted once for a family of traces.
        struct sxt_trace_class *original = trace->cls->lender;
        if (!original || sxt_profile_of(original) != sxt_profile_of(trace->cls))
            original = trace->cls;
        uint64_t own = original->kernel_kinds;
        if (!own)
            sxt_error_destroy(visit_classes(trace, NULL, &own));
        original->kernel_kinds = own;
        kinds |= own | sideband_kinds(trace);
    }
    return kinds;
}

struct sxt_error *sxt_kernel_layout_init(struct sxt_kernel_layout *layout, const struct sxt_set *set,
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
    layout->classes = SXT_TRY_ALLOC(calloc((size_t)layout->count + 1, sizeof(void *)));
    for (const struct sxt_trace *trace = set->traces; trace < set->traces + set->trace_count; trace++) {
        if (!covers(host, trace))
            continue;
        SXT_TRY(visit_classes(trace, layout, &layout->event_kinds));
        layout->kinds |= layout->event_kinds | (sideband_kinds(trace) & kinds);
    }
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
    choice->classes = SXT_TRY_ALLOC(calloc(set->class_count + 1, sizeof(bool)));
    choice->streams = SXT_TRY_ALLOC(calloc(set->stream_count + 1, sizeof(bool)));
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
