#include "timeline/rows.h"

#include "history/schema.h"

enum { MAX_IRQS = 500, MAX_ATTRIBUTES = 2000, MAX_CURVES = 200 }; // For each host.

static struct sxt_error *overall(const struct sxt_history *history, sxt_attr attr, struct sxt_state focus,
                                 struct sxt_bucket *ret)
{
    struct sxt_span span = sxt_history_span(history);
    *ret = (struct sxt_bucket){0};
    return sxt_span_is_empty(span) ? NULL
                                   : sxt_history_sketch(history, attr, span.begin, sxt_ns_add(span.end, 1), 1,
                                                        (struct sxt_sketch_options){.focus = focus}, ret);
}

// The share of the time in which it had a value other than 0.
static struct sxt_error *share_at_work(const struct sxt_history *history, sxt_attr attr, double *ret)
{
    struct sxt_bucket all;
    SXT_TRY(overall(history, attr, (struct sxt_state){.kind = SXT_STATE_INT}, &all));
    *ret = sxt_share_of_span(history, all.total_time - all.value_time - all.unset_time - all.unknown_time);
    return NULL;
}

struct row_group {
    const struct sxt_history *history;
    uint32_t host;
    SXT_ARRAY(struct sxt_row_entry) entries; // Their labels are in the arena.
    struct sxt_arena arena;
};

static void row_group_cleanup(struct row_group *group)
{
    free(group->entries.items);
    sxt_arena_deinit(&group->arena);
}

static struct sxt_error *add(struct row_group *group, enum sxt_row_kind kind, int64_t number,
                             struct sxt_str name, double activity)
{
    const char *label = SXT_TRY_ALLOC(
        sxt_arena_printf(&group->arena, "%s%.*s", kind == SXT_ROW_CPU ? "CPU " : "", SXT_STR_ARGS(name)));
    return SXT_PUSH(
        &group->entries,
        (struct sxt_row_entry){{kind, group->host, number}, .label = sxt_str(label), .activity = activity});
}

static void flush(struct row_group *group, const char *name, struct sxt_row_visitor visitor)
{
    SXT_SORT(&group->entries, sxt_by_label);
    for (size_t i = 0; i < group->entries.count; i++) {
        group->entries.items[i].group = sxt_str(name);
        visitor.visit(visitor.context, group->entries.items[i]);
    }
    group->entries.count = 0;
}

static struct sxt_error *add_cpus(struct row_group *group)
{
    const struct sxt_history *history = group->history;
    SXT_EACH_FOLDER(cpu, history, SXT_ATTR_CPUS) {
        struct sxt_value number = sxt_attr_number(history, cpu);
        double activity;
        SXT_TRY(share_at_work(history, sxt_attr_named(history, cpu, SXT_ATTR_THREAD), &activity));
        if (number.kind != SXT_NULL)
            SXT_TRY(add(group, SXT_ROW_CPU, number.i, sxt_attr_name(history, cpu), activity));
    }
    return NULL;
}

static struct sxt_error *add_irqs(struct row_group *group, const struct sxt_timeline *timeline)
{
    const struct sxt_history *history = group->history;
    struct sxt_span span = sxt_history_span(history);
    SXT_AUTO_FREE sxt_state_times times = {0};
    SXT_AUTO(sxt_map) struct sxt_map places = {0};
    SXT_EACH_FOLDER(cpu, history, SXT_ATTR_CPUS) {
        SXT_TRY(sxt_timeline_check(timeline));
        SXT_TRY(sxt_history_state_times(history, sxt_attr_named(history, cpu, SXT_ATTR_IRQ), span.begin,
                                        span.end, &times));
        for (size_t i = 0; i < times.count; i++) {
            struct sxt_state irq = times.items[i].state;
            double share = sxt_share_of_span(history, times.items[i].time);
            if (irq.kind != SXT_STATE_STRING)
                continue;
            uint32_t place = sxt_map_get(&places, irq.u);
            if (place < group->entries.count) {
                group->entries.items[place].activity += share;
            } else if (places.count < MAX_IRQS) {
                SXT_TRY(sxt_map_put(&places, irq.u, (uint32_t)group->entries.count));
                SXT_TRY(add(group, SXT_ROW_IRQ, irq.i, sxt_history_value(history, irq).s, share));
            }
        }
    }
    return NULL;
}

static struct sxt_error *add_disks(struct row_group *group)
{
    const struct sxt_history *history = group->history;
    SXT_EACH_FOLDER(disk, history, SXT_ATTR_DISKS) {
        sxt_attr requests = sxt_attr_named(history, disk, SXT_ATTR_REQUESTS);
        struct sxt_state name;
        double activity;
        SXT_TRY(sxt_last_state(history, sxt_attr_named(history, disk, SXT_ATTR_NAME), &name));
        SXT_TRY(share_at_work(history, requests, &activity));
        if (requests != SXT_NONE)
            SXT_TRY(add(group, SXT_ROW_DISK, requests,
                        name.kind == SXT_STATE_STRING ? sxt_history_value(history, name).s
                                                      : sxt_attr_name(history, disk),
                        activity));
    }
    return NULL;
}

struct sxt_error *sxt_list_resources(struct sxt_timeline *timeline, uint32_t host,
                                     struct sxt_row_visitor visitor)
{
    const struct sxt_host_history *owner = sxt_schedule_of(timeline, host);
    const struct sxt_graph *packets = sxt_graphs_world(timeline->graphs)->packets;
    if (!owner)
        return NULL;
    SXT_AUTO(row_group) struct row_group group = {.history = owner->history, .host = host};
    SXT_TRY(add_cpus(&group));
    flush(&group, "CPUs", visitor);
    if (packets && sxt_graph_find(packets, host, SXT_OBJECT_NETWORK, 0, 0) != SXT_NONE)
        SXT_TRY(add(&group, SXT_ROW_NETWORK, 0, sxt_str("Packets"), 1));
    flush(&group, "Network", visitor);
    SXT_TRY(add_disks(&group));
    flush(&group, "Disks", visitor);
    SXT_TRY(add_irqs(&group, timeline));
    flush(&group, "Interrupts", visitor);
    return NULL;
}

// Those below `top`, which is their group. A number that never varies would make a dull curve.
static struct sxt_error *add_attributes(struct row_group *group, sxt_attr top, size_t *rows, size_t *curves)
{
    const struct sxt_history *history = group->history;
    SXT_AUTO(sxt_text) struct sxt_text path = {0};
    sxt_attr_path(history, top, &path);
    size_t below_top = path.length + 1;
    for (sxt_attr attr = top; attr != SXT_NONE && *rows < MAX_ATTRIBUTES;) {
        struct sxt_bucket all;
        SXT_TRY(overall(history, attr, SXT_UNSET, &all));
        if (all.value_time) {
            bool curve = all.value.kind != SXT_STATE_STRING && !sxt_state_equal(all.min, all.max) &&
                         *curves < MAX_CURVES;
            path.length = 0;
            sxt_attr_path(history, attr, &path);
            const char *label = SXT_TRY_STRING(&path) + (attr == top ? 0 : below_top);
            SXT_TRY(add(group, curve ? SXT_ROW_CURVE : SXT_ROW_ATTRIBUTE, attr, sxt_str(label),
                        sxt_share_of_span(history, all.total_time - all.unset_time)));
            ++*rows;
            *curves += curve;
        }
        sxt_attr next = sxt_attr_first_child(history, attr);
        for (; next == SXT_NONE && attr != top; attr = sxt_attr_parent(history, attr))
            next = sxt_attr_next_sibling(history, attr);
        attr = next;
    }
    return NULL;
}

struct sxt_error *sxt_list_state(struct sxt_timeline *timeline, uint32_t host, struct sxt_row_visitor visitor)
{
    const struct sxt_host_history *schedule = sxt_schedule_of(timeline, host),
                                  *owner = sxt_declared_of(timeline, host);
    if (schedule && sxt_attr_named(schedule->history, SXT_ROOT_ATTR, SXT_ATTR_CPUS) != SXT_NONE)
        visitor.visit(visitor.context,
                      (struct sxt_row_entry){
                          {SXT_ROW_CPU_USE, host, 0}, sxt_str("Host"), sxt_str("CPU use (%)"), 1, false});
    if (!owner)
        return NULL;
    SXT_AUTO(row_group) struct row_group group = {.history = owner->history, .host = host};
    size_t rows = 0, curves = 0;
    SXT_EACH_CHILD(top, owner->history, SXT_ROOT_ATTR) {
        SXT_TRY(sxt_timeline_check(timeline));
        SXT_TRY(add_attributes(&group, top, &rows, &curves));
        flush(&group, sxt_attr_name(owner->history, top).data, visitor);
    }
    return NULL;
}
