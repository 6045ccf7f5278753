#include "timeline/slices.h"

#include "history/schema.h"
#include "index/schedule.h"
#include "timeline/instants.h"
#include "timeline/network.h"

static const char RUNNING[] = "running", SYSCALL[] = "syscall", INTERRUPTED[] = "interrupted",
                  RUNNABLE[] = "runnable", BLOCKED[] = "blocked", UNKNOWN[] = "unknown", IDLE[] = "idle",
                  BUSY[] = "busy", IRQ[] = "irq", DISK[] = "disk", PACKET[] = "packet",
                  UNMATCHED[] = "unmatched", VALUE[] = "value", EVENT[] = "event";

enum { KEPT_NAMES = 256, MAX_SLICES = 400000 };

// Marks the interrupt of this row, and as many of its host's later ones as there are marks.
static struct sxt_error *mark_irqs(struct sxt_slice_reader *reader, const struct sxt_row *row)
{
    struct sxt_map *marks = &reader->irqs.marks;
    if (reader->irq_host == row->host && sxt_map_get(marks, (uint64_t)row->number) != SXT_NONE)
        return NULL;
    sxt_occurrences_deinit(&reader->irqs);
    reader->irq_host = row->host;
    for (; row < reader->rows.items + reader->rows.count && marks->count < 64; row++)
        if (row->kind == SXT_ROW_IRQ && row->host == reader->irq_host)
            SXT_TRY(sxt_map_put(marks, (uint64_t)row->number, (uint32_t)marks->count));
    return NULL;
}

struct row_slicer {
    struct sxt_slicer slicer; // First, so that its callback finds the rest.
    struct sxt_timeline *timeline;
    size_t matched; // On the network: how many of the attributes are of matched packets.
    struct known_name {
        int64_t tid;
        struct sxt_interval interval;
    } names[KEPT_NAMES];
};
SXT_DEFINE_AUTO_MEMBER(row_slicer, slicer, sxt_slicer_deinit)

static bool is_value(struct sxt_state state)
{
    return state.kind > SXT_STATE_UNKNOWN;
}

static void fold_value(const struct sxt_slicer *slicer, size_t index, struct sxt_state state,
                       struct sxt_look *look)
{
    (void)slicer;
    (void)index;
    if (state.kind != SXT_STATE_UNSET)
        *look = (struct sxt_look){is_value(state) ? VALUE : UNKNOWN, state};
}

// The status, then the system call. A status that the schema does not have is shown as it is.
static void fold_thread(const struct sxt_slicer *slicer, size_t index, struct sxt_state state,
                        struct sxt_look *look)
{
    static const char *const statuses[] = {RUNNING, BLOCKED, RUNNABLE, INTERRUPTED};
    if (index) {
        if (is_value(state) && (look->state == RUNNING || look->state == BLOCKED))
            *look = (struct sxt_look){look->state == RUNNING ? SYSCALL : BLOCKED, state};
        return;
    }
    struct sxt_value status = sxt_history_value(slicer->history, state);
    for (size_t i = 0; status.kind == SXT_STRING && i < SXT_COUNT(statuses); i++) {
        if (sxt_str_equal(status.s, sxt_str(statuses[i]))) {
            look->state = statuses[i];
            return;
        }
    }
    fold_value(slicer, index, state, look);
}

// The thread, then the interrupt.
static void fold_cpu(const struct sxt_slicer *slicer, size_t index, struct sxt_state state,
                     struct sxt_look *look)
{
    (void)slicer;
    if (index && is_value(state))
        *look = (struct sxt_look){IRQ, state};
    else if (!index && is_value(state))
        *look = state.kind == SXT_STATE_INT && !state.i ? (struct sxt_look){.state = IDLE}
                                                        : (struct sxt_look){BUSY, state};
    else if (!index)
        look->state = UNKNOWN;
}

// Each CPU's interrupt.
static void fold_irq(const struct sxt_slicer *slicer, size_t index, struct sxt_state state,
                     struct sxt_look *look)
{
    (void)index;
    if (sxt_state_equal(state, slicer->focus))
        *look = (struct sxt_look){IRQ, state};
    else if (state.kind == SXT_STATE_UNKNOWN && !look->state)
        look->state = UNKNOWN;
}

static void fold_disk(const struct sxt_slicer *slicer, size_t index, struct sxt_state state,
                      struct sxt_look *look)
{
    (void)slicer;
    (void)index;
    if (state.kind == SXT_STATE_UNKNOWN || state.u)
        *look = (struct sxt_look){is_value(state) ? DISK : UNKNOWN, state};
}

// Unmatched packets come last, and so are never hidden.
static void fold_network(const struct sxt_slicer *slicer, size_t index, struct sxt_state state,
                         struct sxt_look *look)
{
    if (is_value(state))
        *look = (struct sxt_look){index < ((const struct row_slicer *)slicer)->matched ? PACKET : UNMATCHED,
                                  state};
}

static void fold_event(const struct sxt_slicer *slicer, size_t index, struct sxt_state state,
                       struct sxt_look *look)
{
    (void)slicer;
    (void)index;
    if (is_value(state))
        *look = (struct sxt_look){EVENT, state};
}

static struct sxt_error *add_child(struct sxt_slicer *slicer, sxt_attr folder, const char *name)
{
    return SXT_PUSH(&slicer->attrs, sxt_attr_named(slicer->history, folder, name));
}

static struct sxt_error *add_children(struct sxt_slicer *slicer, const char *top, uint32_t host)
{
    SXT_EACH_CHILD(attr, slicer->history, sxt_numbered_attr(slicer->history, top, host))
        SXT_TRY(SXT_PUSH(&slicer->attrs, attr));
    return NULL;
}

static struct sxt_error *choose_network(struct row_slicer *self, uint32_t host)
{
    self->slicer.history =
        ((const struct sxt_scratch *)SXT_TRY_KEEP(self->timeline, &sxt_network_result))->history;
    self->slicer.fold = fold_network;
    SXT_TRY(add_children(&self->slicer, SXT_ATTR_PACKETS, host));
    self->matched = self->slicer.attrs.count;
    return add_children(&self->slicer, SXT_ATTR_UNMATCHED, host);
}

static struct sxt_error *choose_instants(struct row_slicer *self, struct sxt_row row)
{
    sxt_attr attr;
    SXT_TRY(sxt_find_instants(self->timeline, row, &self->slicer.history, &attr));
    self->slicer.fold = fold_event;
    return attr == SXT_NONE ? NULL : SXT_PUSH(&self->slicer.attrs, attr);
}

static struct sxt_error *choose_pair(struct sxt_slicer *slicer, const char *top, int64_t number,
                                     const char *first, const char *detail)
{
    sxt_attr folder = sxt_numbered_attr(slicer->history, top, number);
    if (folder == SXT_NONE)
        return NULL;
    slicer->rest_are_details = true;
    SXT_TRY(add_child(slicer, folder, first));
    return add_child(slicer, folder, detail);
}

// Leaves no attributes if there is no such row.
static struct sxt_error *choose(struct row_slicer *self, struct sxt_row row)
{
    struct sxt_slicer *slicer = &self->slicer;
    if (row.kind == SXT_ROW_NETWORK)
        return choose_network(self, row.host);
    if (row.kind == SXT_ROW_EVENT || row.kind == SXT_ROW_THREAD) {
        if (sxt_host_shows_instants(self->timeline, row.host))
            return choose_instants(self, row);
        if (row.kind == SXT_ROW_EVENT)
            return NULL;
    }
    slicer->owner =
        (row.kind == SXT_ROW_ATTRIBUTE ? sxt_declared_of : sxt_schedule_of)(self->timeline, row.host);
    if (!slicer->owner)
        return NULL;
    slicer->history = slicer->owner->history;
    switch (row.kind) {
    case SXT_ROW_THREAD:
        slicer->fold = fold_thread;
        return choose_pair(slicer, SXT_ATTR_THREADS, row.number, SXT_ATTR_STATUS, SXT_ATTR_SYSCALL);
    case SXT_ROW_CPU:
        slicer->fold = fold_cpu;
        slicer->zero_is_rest = true;
        return choose_pair(slicer, SXT_ATTR_CPUS, row.number, SXT_ATTR_THREAD, SXT_ATTR_IRQ);
    case SXT_ROW_IRQ:
        slicer->fold = fold_irq;
        slicer->focus = (struct sxt_state){.kind = SXT_STATE_STRING, .i = row.number};
        SXT_EACH_FOLDER(cpu, slicer->history, SXT_ATTR_CPUS)
            SXT_TRY(add_child(slicer, cpu, SXT_ATTR_IRQ));
        return NULL;
    default:
        slicer->fold = row.kind == SXT_ROW_DISK ? fold_disk : fold_value;
        slicer->zero_is_rest = row.kind == SXT_ROW_DISK;
        return (uint64_t)row.number < sxt_history_attr_count(slicer->history)
                   ? SXT_PUSH(&slicer->attrs, (sxt_attr)row.number)
                   : NULL;
    }
}

// The name that it had at the end of the slice, or else its id.
static struct sxt_error *name_holder(struct row_slicer *self, const struct sxt_slice *slice,
                                     struct sxt_value *label)
{
    const struct sxt_history *history = self->slicer.history;
    struct known_name *known = &self->names[label->u % KEPT_NAMES];
    sxt_ns time = sxt_host_own_time(self->slicer.owner->host, slice->end - 1);
    if (known->tid != label->i || time < known->interval.start || time >= known->interval.end) {
        sxt_attr name =
            sxt_attr_named(history, sxt_numbered_attr(history, SXT_ATTR_THREADS, label->i), SXT_ATTR_NAME);
        SXT_TRY(sxt_history_at(history, name, time, &known->interval));
        if (!is_value(known->interval.state) && known->interval.start != SXT_NS_MIN) { // It has just exited.
            struct sxt_interval before;
            SXT_TRY(sxt_history_at(history, name, known->interval.start - 1, &before));
            known->interval.state = before.state;
        }
        known->tid = label->i;
    }
    if (is_value(known->interval.state))
        *label = sxt_history_value(history, known->interval.state);
    return NULL;
}

static struct sxt_error *find_label(struct row_slicer *self, const struct sxt_slice *slice,
                                    struct sxt_value *ret)
{
    struct sxt_value label = sxt_history_value(self->slicer.history, slice->look.detail);
    if (slice->look.state == BUSY && label.kind == SXT_INT)
        SXT_TRY(name_holder(self, slice, &label));
    else if (slice->look.state == PACKET || slice->look.state == UNMATCHED)
        label =
            sxt_string(sxt_graph_label(sxt_graphs_world(self->timeline->graphs)->packets, (uint32_t)label.i));
    *ret = label;
    return NULL;
}

struct sxt_error *sxt_visit_slices(struct sxt_slice_reader *reader, size_t index,
                                   struct sxt_viewport viewport, sxt_slice_fn *visit, void *context)
{
    struct sxt_row row = reader->rows.items[index];
    SXT_TRY(row.kind == SXT_ROW_IRQ ? mark_irqs(reader, &reader->rows.items[index]) : NULL);
    // Slices carry their times, so they can be made coarser to keep them all within some 30 MB.
    viewport.pixels = SXT_MIN(viewport.pixels, MAX_SLICES / reader->rows.count);
    struct sxt_timeline *timeline = reader->timeline;
    SXT_AUTO(row_slicer) struct row_slicer self = {.timeline = timeline};
    self.slicer.occurrences = row.kind == SXT_ROW_IRQ ? &reader->irqs : NULL;
    SXT_TRY(choose(&self, row));
    if (!self.slicer.attrs.count)
        return NULL;
    // A packet or an event takes a nanosecond, and may be the last of the trace.
    bool instants = !self.slicer.owner;
    struct sxt_span bounds = {timeline->span.begin, sxt_ns_add(timeline->span.end, instants)};
    viewport.end += viewport.end == timeline->span.end && instants;
    SXT_TRY(sxt_slicer_cut(&self.slicer, viewport, bounds));
    SXT_EACH(slice, &self.slicer.slices) {
        struct sxt_value label;
        SXT_TRY(find_label(&self, slice, &label));
        visit(context, slice, label);
    }
    return NULL;
}
