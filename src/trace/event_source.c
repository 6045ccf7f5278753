#include "trace/event_source.h"

const char *sxt_bare_event_name(const struct sxt_event_class *cls)
{
    const char *colon = strchr(cls->name, ':');
    return colon ? colon + 1 : cls->name;
}

static bool is_among(const struct sxt_event_class *cls, const char *const *names)
{
    while (names && *names && strcmp(*names, sxt_bare_event_name(cls)) != 0)
        names++;
    return !names || *names;
}

bool sxt_trace_declares(const struct sxt_trace *trace, const char *const *names)
{
    for (size_t i = 0; i < trace->class_count; i++) {
        if (is_among(trace->classes[i], names))
            return true;
    }
    return false;
}

struct sxt_error *sxt_event_source_init(struct sxt_event_source *source, const struct sxt_set *set,
                                        const struct sxt_trace *trace, struct sxt_span span,
                                        const char *const *names, const char *const *fields)
{
    *source = (struct sxt_event_source){.trace = trace};
    struct sxt_arena *arena = &source->arena;
    bool *classes = SXT_TRY_NEW_ARRAY(arena, bool, set->class_count + 1);
    bool *streams = SXT_TRY_NEW_ARRAY(arena, bool, set->stream_count + 1);
    source->numbers = SXT_TRY_NEW_ARRAY(arena, const struct sxt_accessor *, trace->class_count + 1);
    for (size_t i = 0; i < trace->stream_count; i++)
        streams[trace->streams[i].index] = true;
    for (size_t i = 0; i < trace->class_count; i++) {
        const struct sxt_event_class *cls = trace->classes[i];
        classes[cls->index] = is_among(cls, names);
        for (const char *const *field = fields; field && classes[cls->index] && *field && !source->numbers[i];
             field++) {
            SXT_TRY(sxt_accessor_named(arena, cls, SXT_PAYLOAD, *field, &source->numbers[i]));
            if (!source->numbers[i])
                SXT_TRY(sxt_accessor_named(arena, cls, SXT_COMMON_CONTEXT, *field, &source->numbers[i]));
        }
    }
    struct sxt_selection *selection = SXT_TRY_NEW(arena, struct sxt_selection);
    *selection = (struct sxt_selection){span, classes, streams, .own_clock = true};
    return sxt_cursor_create(set, selection, &source->cursor);
}

void sxt_event_source_deinit(struct sxt_event_source *source)
{
    sxt_cursor_destroy(source->cursor);
    sxt_arena_deinit(&source->arena);
}

struct sxt_error *sxt_event_source_next(struct sxt_event_source *source, const struct sxt_event **ret,
                                        uint64_t *number)
{
    *ret = NULL;
    if (source->cursor && source->next == source->batch.count) {
        source->next = 0;
        SXT_TRY(sxt_cursor_read(source->cursor, &source->batch));
    }
    if (!source->batch.count)
        return NULL;
    *ret = source->batch.events[source->next++];
    if (!number)
        return NULL;
    *number = 0;
    const struct sxt_accessor *field = source->numbers[(*ret)->cls->index - source->trace->classes[0]->index];
    if (field)
        sxt_accessor_integer(field, *ret, number);
    return NULL;
}
