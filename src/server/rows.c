// rows: the rows of each view of the timeline. Those of threads are in thread_list.c; the other
// views' replies are made once, and kept.
#include "server/rows.h"

#include <math.h>

#include "history/schema.h"

enum { MAX_IRQS = 500, MAX_ATTRIBUTES = 2000, MAX_CURVES = 200 }; // For each host.

static const char *kind_name(enum sxt_row_kind kind)
{
    switch (kind) {
    case SXT_ROW_THREAD:
        return "thread";
    case SXT_ROW_CPU:
        return "cpu";
    case SXT_ROW_IRQ:
        return "irq";
    case SXT_ROW_DISK:
        return "disk";
    case SXT_ROW_EVENT:
        return "event";
    case SXT_ROW_NETWORK:
        return "network";
    case SXT_ROW_ATTRIBUTE:
        return "attribute";
    default:
        return "curve";
    }
}

void sxt_put_row_entry(struct sxt_text *out, struct sxt_row_entry entry)
{
    char id[SXT_ROW_ID_ROOM];
    sxt_put_open(out, NULL, '{');
    sxt_put_string(out, "id", sxt_row_id(entry.row, id));
    sxt_put_int(out, "host", entry.row.host);
    sxt_put_str(out, "group", entry.group);
    sxt_put_str(out, "label", entry.label);
    sxt_put_string(out, "kind", kind_name(entry.row.kind));
    sxt_put_value(out, "tid", entry.row.kind == SXT_ROW_THREAD ? sxt_int(entry.row.number) : sxt_null());
    sxt_put_value(out, "activity", sxt_float(ceil(entry.activity * 1e6) / 1e6));
    sxt_put_bool(out, "instants", entry.instants);
    sxt_put_close(out, '}');
}

struct sxt_error *sxt_last_state(const struct sxt_history *history, sxt_attr attr, struct sxt_state *ret)
{
    struct sxt_interval interval = {.start = SXT_NS_MAX};
    while (interval.state.kind <= SXT_STATE_UNKNOWN && interval.start != SXT_NS_MIN)
        SXT_TRY(sxt_history_at(history, attr, interval.start - 1, &interval));
    *ret = interval.state;
    return NULL;
}

double sxt_share_of_span(const struct sxt_history *history, uint64_t time)
{
    struct sxt_span span = sxt_history_span(history);
    return span.begin < span.end ? fmin(1, (double)time / (double)sxt_ns_sub(span.end, span.begin)) : 0;
}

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

int sxt_by_label(const void *left, const void *right)
{
    return strverscmp(((const struct sxt_row_entry *)left)->label.data,
                      ((const struct sxt_row_entry *)right)->label.data);
}

struct group {
    const struct sxt_history *history;
    uint32_t host;
    SXT_ARRAY(struct sxt_row_entry) entries; // Their labels are in the arena.
    struct sxt_arena arena;
};

static void group_cleanup(struct group *group)
{
    free(group->entries.items);
    sxt_arena_deinit(&group->arena);
}

static struct sxt_error *add(struct group *group, enum sxt_row_kind kind, int64_t number, struct sxt_str name,
                             double activity)
{
    const char *label =
        sxt_arena_printf(&group->arena, "%s%.*s", kind == SXT_ROW_CPU ? "CPU " : "", SXT_STR_ARGS(name));
    return label ? SXT_PUSH(&group->entries, (struct sxt_row_entry){{kind, group->host, number},
                                                                    .label = sxt_str(label),
                                                                    .activity = activity})
                 : sxt_no_memory();
}

static void flush(struct group *group, const char *name, struct sxt_text *out)
{
    SXT_SORT(&group->entries, sxt_by_label);
    for (size_t i = 0; i < group->entries.count; i++) {
        group->entries.items[i].group = sxt_str(name);
        sxt_put_row_entry(out, group->entries.items[i]);
    }
    group->entries.count = 0;
}

static struct sxt_error *add_cpus(struct group *group)
{
    const struct sxt_history *history = group->history;
    SXT_EACH_FOLDER(cpu, history, SXT_ATTR_CPUS)
    {
        struct sxt_value number = sxt_attr_number(history, cpu);
        double activity;
        SXT_TRY(share_at_work(history, sxt_attr_named(history, cpu, SXT_ATTR_THREAD), &activity));
        if (number.kind != SXT_NULL)
            SXT_TRY(add(group, SXT_ROW_CPU, number.i, sxt_attr_name(history, cpu), activity));
    }
    return NULL;
}

static struct sxt_error *add_irqs(struct group *group, const struct sxt_call *call)
{
    const struct sxt_history *history = group->history;
    struct sxt_span span = sxt_history_span(history);
    SXT_AUTO_FREE sxt_state_times times = {0};
    SXT_AUTO(sxt_map) struct sxt_map places = {0};
    SXT_EACH_FOLDER(cpu, history, SXT_ATTR_CPUS)
    {
        SXT_TRY(sxt_call_check(call));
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

static struct sxt_error *add_disks(struct group *group)
{
    const struct sxt_history *history = group->history;
    SXT_EACH_FOLDER(disk, history, SXT_ATTR_DISKS)
    {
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

static struct sxt_error *list_resources(struct sxt_call *call, uint32_t host, struct sxt_text *out)
{
    const struct sxt_host_history *owner = sxt_schedule_of(call, host);
    const struct sxt_graph *packets = sxt_graphs_world(call->graphs)->packets;
    if (!owner)
        return NULL;
    SXT_AUTO(group) struct group group = {.history = owner->history, .host = host};
    SXT_TRY(add_cpus(&group));
    flush(&group, "CPUs", out);
    if (packets && sxt_graph_find(packets, host, SXT_OBJECT_NETWORK, 0, 0) != SXT_NONE)
        SXT_TRY(add(&group, SXT_ROW_NETWORK, 0, sxt_str("Packets"), 1));
    flush(&group, "Network", out);
    SXT_TRY(add_disks(&group));
    flush(&group, "Disks", out);
    SXT_TRY(add_irqs(&group, call));
    flush(&group, "Interrupts", out);
    return NULL;
}

// Those below `top`, which is their group. A number that never varies would make a dull curve.
static struct sxt_error *add_attributes(struct group *group, sxt_attr top, size_t *rows, size_t *curves)
{
    const struct sxt_history *history = group->history;
    SXT_AUTO(sxt_text) struct sxt_text path = {0};
    for (sxt_attr attr = top; attr != SXT_NONE && *rows < MAX_ATTRIBUTES;) {
        struct sxt_bucket all;
        SXT_TRY(overall(history, attr, SXT_UNSET, &all));
        if (all.value_time) {
            bool curve = all.value.kind != SXT_STATE_STRING && !sxt_state_equal(all.min, all.max) &&
                         *curves < MAX_CURVES;
            path.length = 0;
            sxt_attr_path(history, attr, &path);
            SXT_TRY(sxt_text_error(&path));
            const char *label = sxt_text_string(&path), *below = attr == top ? NULL : strchr(label, '/');
            SXT_TRY(add(group, curve ? SXT_ROW_CURVE : SXT_ROW_ATTRIBUTE, attr,
                        sxt_str(below ? below + 1 : label),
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

static struct sxt_error *list_state(struct sxt_call *call, uint32_t host, struct sxt_text *out)
{
    const struct sxt_host_history *schedule = sxt_schedule_of(call, host),
                                  *owner = sxt_declared_of(call, host);
    if (schedule && sxt_attr_named(schedule->history, SXT_ROOT_ATTR, SXT_ATTR_CPUS) != SXT_NONE)
        sxt_put_row_entry(out,
                          (struct sxt_row_entry){
                              {SXT_ROW_CPU_USE, host, 0}, sxt_str("Host"), sxt_str("CPU use (%)"), 1, false});
    if (!owner)
        return NULL;
    SXT_AUTO(group) struct group group = {.history = owner->history, .host = host};
    size_t rows = 0, curves = 0;
    sxt_attr top = sxt_attr_first_child(owner->history, SXT_ROOT_ATTR);
    for (; top != SXT_NONE; top = sxt_attr_next_sibling(owner->history, top)) {
        SXT_TRY(sxt_call_check(call));
        SXT_TRY(add_attributes(&group, top, &rows, &curves));
        flush(&group, sxt_attr_name(owner->history, top).data, out);
    }
    return NULL;
}

typedef struct sxt_error *list_fn(struct sxt_call *call, uint32_t host, struct sxt_text *out);

static const struct view {
    const char *name;
    list_fn *list;
} views[] = {{"threads", NULL}, {"resources", list_resources}, {"state", list_state}};

// Its place in `views`, or their count.
static size_t view_of(const struct sxt_call *call)
{
    const char *name = sxt_call_text(call, "view");
    size_t view = 0;
    while (name && view < SXT_COUNT(views) && strcmp(name, views[view].name) != 0)
        view++;
    return view;
}

static struct sxt_error *create(struct sxt_call *call, void **ret)
{
    SXT_AUTO(sxt_text) struct sxt_text out = {0};
    sxt_put_open(&out, NULL, '{');
    sxt_put_open(&out, "rows", '[');
    for (uint32_t host = 0; host < call->set->host_count; host++)
        SXT_TRY(views[view_of(call) % SXT_COUNT(views)].list(call, host, &out));
    sxt_put_close(&out, ']');
    sxt_put_close(&out, '}');
    SXT_TRY(sxt_text_error(&out));
    return (*ret = strdup(sxt_text_string(&out))) ? NULL : sxt_no_memory();
}

static struct sxt_error *answer(struct sxt_call *call)
{
    static const struct sxt_cached_result replies[SXT_COUNT(views)] = {
        {create, free}, {create, free}, {create, free}};
    size_t view = view_of(call);
    if (view == SXT_COUNT(views))
        return sxt_fail(SXT_E_USAGE, "view must be threads, resources or state");
    if (!views[view].list)
        return sxt_answer_threads(call);
    void *reply;
    SXT_TRY(sxt_call_keep(call, &replies[view], &reply));
    sxt_text_add(&call->out, reply);
    return NULL;
}

const struct sxt_route sxt_rows_route = {.name = "rows", .needs = SXT_NEEDS_INDEX, .answer = answer};
