// Families are told by their TSDL text, as LTTng and Sextant lay it out. Other text is parsed in full.
#include "ctf/metadata_cache.h"

#include "base/cache.h"
#include "base/lock.h"
#include "ctf/plan.h"

#define EVENT_START "\nevent {\n"
#define EVENT_END "\n};"

struct metadata_family {
    struct sxt_cache_key key;
    struct sxt_trace_class *first;
    const char *between_events; // What else is declared from the first event on.
};

struct sxt_metadata_cache {
    pthread_mutex_t lock;
    SXT_ARRAY(struct metadata_family) families;
    struct sxt_arena arena;
};

struct sxt_error *sxt_metadata_cache_create(struct sxt_metadata_cache **ret)
{
    *ret = SXT_TRY_ALLOC(calloc(1, sizeof(**ret)));
    pthread_mutex_init(&(*ret)->lock, NULL);
    return NULL;
}

void sxt_metadata_cache_destroy(struct sxt_metadata_cache *cache)
{
    if (!cache)
        return;
    for (size_t i = 0; i < cache->families.count; i++)
        sxt_trace_class_destroy(cache->families.items[i].first);
    free(cache->families.items);
    sxt_arena_deinit(&cache->arena);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

// The first `word` from `at` on, or else `end`.
static const char *find(const char *at, const char *end, const char *word)
{
    const char *found = memmem(at, (size_t)(end - at), word, strlen(word));
    return found ? found : end;
}

// How much of a line a family has in common: of a setting that tells hosts apart, only the name.
static size_t common_length(const char *line, const char *end)
{
    static const char *const settings[] = {"\tuuid = ",
                                           "\thostname = ",
                                           "\toffset = ",
                                           "\toffset_s = ",
                                           "\ttrace_name = ",
                                           "\tproduct_uuid = ",
                                           "\tvpid_datetime = ",
                                           "\ttrace_creation_datetime = ",
                                           "\tvpid = ",
                                           "\tprocname = ",
                                           "\ttracer_buffering_id = "};
    size_t whole = (size_t)(end - line);
    for (size_t i = 0; i < SXT_COUNT(settings); i++) {
        size_t length = strlen(settings[i]);
        // One statement, which neither opens nor closes a comment.
        if (whole > length && memcmp(line, settings[i], length) == 0 && find(line, end, ";") == end - 1 &&
            find(line, end, "*") == end)
            return length;
    }
    return whole;
}

static struct sxt_cache_key family_key(struct sxt_str text, const char *events)
{
    struct sxt_cache_key key = {0};
    for (const char *line = text.data, *next; line < events; line = next + 1) {
        next = find(line, events, "\n");
        sxt_cache_key_add(&key, line, common_length(line, next));
    }
    sxt_cache_key_add(&key, events, text.length - (size_t)(events - text.data));
    return key;
}

// A length may come from the environment, and so differ between hosts.
static bool may_refer_to_env(const char *at, const char *end)
{
    while ((at = find(at, end, "env")) != end) {
        for (at += strlen("env"); at < end && (uint8_t)*at <= ' ';)
            at++;
        if (at < end && (*at == '.' || *at == '/')) // A dot, or a comment that may hide one.
            return true;
    }
    return false;
}

static void notice(void *spoke, enum sxt_severity severity, const char *text)
{
    (void)severity, (void)text;
    *(bool *)spoke = true;
}

// NULL if there is an error or a warning, which is for a full parse to give.
static struct sxt_trace_class *parse_quietly(struct sxt_str text)
{
    bool spoke = false;
    SXT_AUTO(sxt_trace_class) struct sxt_trace_class *trace = NULL;
    sxt_error_destroy(
        sxt_metadata_parse("", text, &(struct sxt_monitor){.message = notice, .context = &spoke}, &trace));
    return spoke ? NULL : SXT_TAKE(trace);
}

// The trace class without its events, if that has all else that `first` has; or NULL.
static struct sxt_trace_class *parse_surroundings(struct sxt_str head, const struct metadata_family *family)
{
    const struct sxt_trace_class *first = family->first;
    SXT_AUTO(sxt_text) struct sxt_text rest = {0};
    sxt_text_append(&rest, head.data, head.length);
    sxt_text_add(&rest, family->between_events);
    SXT_AUTO(sxt_trace_class)
    struct sxt_trace_class *trace = parse_quietly((struct sxt_str){sxt_text_string(&rest), rest.length});
    if (rest.failed || !trace || trace->stream_count != first->stream_count ||
        trace->env_count != first->env_count)
        return NULL;
    for (size_t i = 0; i < trace->stream_count; i++) {
        const struct sxt_stream_class *own = &trace->streams[i], *model = &first->streams[i];
        if (own->id != model->id || !own->clock != !model->clock ||
            (own->clock && strcmp(own->clock->name, model->clock->name) != 0))
            return NULL;
    }
    return SXT_TAKE(trace);
}

// Event classes are copied, since each belongs to one stream class and gets an index of its own.
static struct sxt_error *borrow_stream(struct sxt_trace_class *trace, struct sxt_stream_class *stream,
                                       const struct sxt_stream_class *model)
{
    struct sxt_arena *arena = &trace->arena;
    size_t event_bytes = model->event_count * sizeof(struct sxt_event_class);
    size_t entry_bytes = model->plan->class_limit * sizeof(struct sxt_class_entry);
    struct sxt_stream_plan *plan = SXT_TRY_ALLOC(sxt_arena_copy(arena, model->plan, sizeof(*plan)));
    // In one piece, which the arena gives a block of just that size.
    struct sxt_event_class *events = SXT_TRY_ALLOC(sxt_arena_alloc(arena, 1, event_bytes + entry_bytes));
    struct sxt_class_entry *entries = (struct sxt_class_entry *)(events + model->event_count);
    for (size_t i = 0; i < model->event_count; i++) {
        events[i] = model->events[i];
        events[i].stream = stream;
    }
    for (size_t id = 0; id < plan->class_limit; id++) {
        entries[id] = plan->classes[id];
        entries[id].cls = entries[id].cls ? events + (entries[id].cls - model->events) : NULL;
    }
    plan->classes = plan->classes ? entries : NULL;
    const struct sxt_clock_class *clock = stream->clock;
    *stream = *model;
    stream->trace = trace;
    stream->clock = clock;
    stream->events = events;
    stream->plan = plan;
    return NULL;
}

static struct sxt_trace_class *share(struct sxt_trace_class *trace)
{
    trace->sharers++;
    return trace;
}

// Leaves *ret NULL if the text has to be parsed in full after all.
static struct sxt_error *borrow(const struct metadata_family *family, struct sxt_str head,
                                struct sxt_trace_class **ret)
{
    struct sxt_trace_class *first = family->first;
    SXT_AUTO(sxt_trace_class) struct sxt_trace_class *trace = parse_surroundings(head, family);
    if (!trace)
        return NULL;
    trace->lender = share(first);
    trace->packet_header = first->packet_header;
    for (size_t i = 0; i < trace->stream_count; i++)
        SXT_TRY(borrow_stream(trace, &trace->streams[i], &first->streams[i]));
    *ret = SXT_TAKE(trace);
    return NULL;
}

// Fills in the family that has this key, if there is one.
static void look_up(struct sxt_metadata_cache *cache, struct metadata_family *family)
{
    SXT_LOCK(&cache->lock);
    for (size_t i = 0; i < cache->families.count && !family->first; i++) {
        if (memcmp(&cache->families.items[i].key, &family->key, sizeof(family->key)) == 0)
            *family = cache->families.items[i];
    }
}

// Threads that meet a family at once each add their own, which does no harm.
static struct sxt_error *add_family(struct sxt_metadata_cache *cache, struct metadata_family family,
                                    const char *at, const char *end)
{
    SXT_AUTO(sxt_text) struct sxt_text between = {0};
    while (at < end) {
        const char *event = find(at, end, EVENT_START);
        sxt_text_append(&between, at, (size_t)(event - at));
        at = find(event, end, EVENT_END);
        at += at < end ? strlen(EVENT_END) : 0;
    }
    SXT_TRY(sxt_text_error(&between));
    SXT_LOCK(&cache->lock);
    family.between_events = SXT_TRY_ALLOC(sxt_arena_string(&cache->arena, sxt_text_string(&between)));
    SXT_TRY(SXT_PUSH(&cache->families, family));
    share(family.first);
    return NULL;
}

static struct sxt_error *parse_as_family(struct sxt_metadata_cache *cache, struct sxt_str text,
                                         struct sxt_trace_class **ret)
{
    const char *end = text.data + text.length, *events = find(text.data, end, EVENT_START);
    if (events == end)
        return NULL;
    struct metadata_family family = {.key = family_key(text, events)};
    look_up(cache, &family);
    if (family.first)
        return borrow(&family, (struct sxt_str){text.data, (size_t)(events - text.data)}, ret);
    if (may_refer_to_env(text.data, end) || !(*ret = family.first = parse_quietly(text)))
        return NULL;
    return add_family(cache, family, events, end);
}

struct sxt_error *sxt_metadata_cache_parse(struct sxt_metadata_cache *cache, const char *path,
                                           struct sxt_str text, struct sxt_monitor *monitor,
                                           struct sxt_trace_class **ret)
{
    SXT_AUTO(sxt_trace_class) struct sxt_trace_class *trace = NULL;
    SXT_TRY(cache ? parse_as_family(cache, text, &trace) : NULL);
    if (!trace)
        return sxt_metadata_parse(path, text, monitor, ret);
    *ret = SXT_TAKE(trace);
    return NULL;
}
