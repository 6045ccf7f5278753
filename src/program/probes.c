#include "program/probes.h"

#include "import/alias.h"
#include "trace/cursor.h"

static struct sxt_error *find_context(struct sxt_arena *arena, const struct sxt_event_class *cls,
                                      const char *name, const struct sxt_accessor **ret)
{
    SXT_TRY(sxt_accessor_named(arena, cls, SXT_COMMON_CONTEXT, name, ret));
    return *ret ? NULL : sxt_accessor_named(arena, cls, SXT_SPECIFIC_CONTEXT, name, ret);
}

static struct sxt_error *add_class(struct sxt_probes *probes, const struct sxt_event_class *cls,
                                   const struct sxt_probe_spec *spec)
{
    struct sxt_probe probe = {.spec = spec};
    for (size_t i = 0; i < SXT_PROBE_FIELDS; i++) {
        if (!spec->fields[i])
            continue;
        SXT_TRY(sxt_accessor_named(&probes->arena, cls, SXT_PAYLOAD, spec->fields[i], &probe.fields[i]));
        if (!probe.fields[i] && i < spec->required)
            return NULL;
    }
    SXT_TRY(find_context(&probes->arena, cls, "vpid", &probe.vpid));
    SXT_TRY(find_context(&probes->arena, cls, "pid_ns", &probe.pid_ns));
    SXT_TRY(find_context(&probes->arena, cls, "ip", &probe.ip));
    probes->by_class[cls->index] = probe;
    probes->classes[cls->index] = true;
    probes->count++;
    return NULL;
}

struct sxt_error *sxt_probes_init(struct sxt_probes *probes, const struct sxt_set *set,
                                  const struct sxt_probe_spec *specs)
{
    *probes = (struct sxt_probes){.set = set};
    probes->by_class = SXT_TRY_NEW_ARRAY(&probes->arena, struct sxt_probe, set->class_count + 1);
    probes->classes = SXT_TRY_NEW_ARRAY(&probes->arena, bool, set->class_count + 1);
    for (size_t i = 0; i < set->class_count; i++) {
        const char *name = sxt_class_alias(set->classes[i]);
        for (const struct sxt_probe_spec *spec = specs; spec->name && !probes->classes[i]; spec++)
            SXT_TRY(strcmp(spec->name, name) == 0 ? add_class(probes, set->classes[i], spec) : NULL);
    }
    return sxt_gaps_init(&probes->gaps, set, probes->classes, SXT_ALL_TIME);
}

struct sxt_error *sxt_probes_declared(const struct sxt_set *set, const struct sxt_probe_spec *specs,
                                      bool *ret)
{
    SXT_AUTO(sxt_probes) struct sxt_probes probes = {0};
    SXT_TRY(sxt_probes_init(&probes, set, specs));
    *ret = probes.count;
    return NULL;
}

struct sxt_error *sxt_probes_follow_threads(struct sxt_probes *probes)
{
    static const char *const texts[] = {[SXT_TID] = "$tid", [SXT_PID] = "$pid", [SXT_COMM] = "$comm"};
    for (size_t i = 0; probes->count && i < SXT_COUNT(texts); i++) {
        SXT_AUTO(sxt_error)
        struct sxt_error *err = sxt_expr_create(probes->set, probes->classes, texts[i], &probes->facts[i]);
        if (err && err->code != SXT_E_NOT_FOUND)
            return SXT_TAKE(err);
    }
    return NULL;
}

void sxt_probes_deinit(struct sxt_probes *probes)
{
    for (size_t i = 0; i < SXT_COUNT(probes->facts); i++)
        sxt_expr_destroy(probes->facts[i]);
    sxt_gaps_deinit(&probes->gaps);
    sxt_expr_env_deinit(&probes->env);
    sxt_arena_deinit(&probes->arena);
}

struct sxt_error *sxt_probes_read(struct sxt_probes *probes, sxt_ns end, sxt_probe_handler *handle,
                                  void *context)
{
    if (!probes->count)
        return NULL;
    SXT_AUTO(sxt_cursor) struct sxt_cursor *cursor = NULL;
    struct sxt_selection selection = {.span = {SXT_NS_MIN, end}, .classes = probes->classes};
    SXT_TRY(sxt_cursor_create(probes->set, &selection, &cursor));
    for (struct sxt_batch batch = {.count = 1}; batch.count;) {
        SXT_TRY(sxt_cursor_read(cursor, &batch));
        for (size_t i = 0; i < batch.count; i++) {
            SXT_TRY(handle(context, &probes->by_class[batch.events[i]->cls->index], batch.events[i]));
            sxt_arena_reset(&probes->env.scratch);
        }
    }
    return NULL;
}

struct sxt_error *sxt_gaps_refresh(struct sxt_gaps *gaps, const struct sxt_set *set, const bool *classes,
                                   bool *changed)
{
    uint64_t known = gaps->lost_events;
    sxt_gaps_deinit(gaps);
    SXT_TRY(sxt_gaps_init(gaps, set, classes, SXT_ALL_TIME));
    *changed = gaps->lost_events != known;
    return NULL;
}
