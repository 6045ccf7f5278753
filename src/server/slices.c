// slices: what each row shows in a window. This file says what states mean; slicer.c does the cutting.
#include "history/schema.h"
#include "server/curves.h"
#include "server/instants.h"
#include "server/scratch.h"
#include "timeline/slicer.h"

static const char RUNNING[] = "running", SYSCALL[] = "syscall", INTERRUPTED[] = "interrupted",
                  RUNNABLE[] = "runnable", BLOCKED[] = "blocked", UNKNOWN[] = "unknown", IDLE[] = "idle",
                  BUSY[] = "busy", IRQ[] = "irq", DISK[] = "disk", PACKET[] = "packet",
                  UNMATCHED[] = "unmatched", VALUE[] = "value", EVENT[] = "event";

enum { KEPT_NAMES = 256, MAX_SLICES = 400000 };

// What the rows of one reply share.
struct canvas {
    struct sxt_call *call;
    struct sxt_rows rows;
    struct sxt_occurrences irqs;
    uint32_t irq_host;
};

static void canvas_cleanup(struct canvas *canvas)
{
    sxt_occurrences_deinit(&canvas->irqs);
}

// Marks the interrupt of this row, and as many of its host's later ones as there are marks.
static struct sxt_error *mark_irqs(struct canvas *canvas, const struct sxt_row *row)
{
    struct sxt_map *marks = &canvas->irqs.marks;
    if (canvas->irq_host == row->host && sxt_map_get(marks, (uint64_t)row->number) != SXT_NONE)
        return NULL;
    sxt_occurrences_deinit(&canvas->irqs);
    canvas->irq_host = row->host;
    for (; row < canvas->rows.items + canvas->rows.count && marks->count < 64; row++)
        if (row->kind == SXT_ROW_IRQ && row->host == canvas->irq_host)
            SXT_TRY(sxt_map_put(marks, (uint64_t)row->number, (uint32_t)marks->count));
    return NULL;
}

struct painter {
    struct sxt_slicer strip; // First, so that its callback finds the rest.
    struct sxt_call *call;
    size_t matched; // On the network: how many of the attributes are of matched packets.
    struct known_name {
        int64_t tid;
        struct sxt_interval interval;
    } names[KEPT_NAMES];
};

static void painter_cleanup(struct painter *painter)
{
    sxt_slicer_deinit(&painter->strip);
}

static bool is_value(struct sxt_state state)
{
    return state.kind > SXT_STATE_UNKNOWN;
}

static void fold_value(const struct sxt_slicer *strip, size_t index, struct sxt_state state,
                       struct sxt_look *look)
{
    (void)strip;
    (void)index;
    if (state.kind != SXT_STATE_UNSET)
        *look = (struct sxt_look){is_value(state) ? VALUE : UNKNOWN, state};
}

// The status, then the system call. A status that the schema does not have is shown as it is.
static void fold_thread(const struct sxt_slicer *strip, size_t index, struct sxt_state state,
                        struct sxt_look *look)
{
    static const char *const statuses[] = {RUNNING, BLOCKED, RUNNABLE, INTERRUPTED};
    if (index) {
        if (is_value(state) && (look->state == RUNNING || look->state == BLOCKED))
            *look = (struct sxt_look){look->state == RUNNING ? SYSCALL : BLOCKED, state};
        return;
    }
    struct sxt_value status = sxt_history_value(strip->history, state);
    for (size_t i = 0; status.kind == SXT_STRING && i < SXT_COUNT(statuses); i++) {
        if (sxt_str_equal(status.s, sxt_str(statuses[i]))) {
            look->state = statuses[i];
            return;
        }
    }
    fold_value(strip, index, state, look);
}

// The thread, then the interrupt.
static void fold_cpu(const struct sxt_slicer *strip, size_t index, struct sxt_state state,
                     struct sxt_look *look)
{
    (void)strip;
    if (index && is_value(state))
        *look = (struct sxt_look){IRQ, state};
    else if (!index && is_value(state))
        *look = state.kind == SXT_STATE_INT && !state.i ? (struct sxt_look){.state = IDLE}
                                                        : (struct sxt_look){BUSY, state};
    else if (!index)
        look->state = UNKNOWN;
}

// Each CPU's interrupt.
static void fold_irq(const struct sxt_slicer *strip, size_t index, struct sxt_state state,
                     struct sxt_look *look)
{
    (void)index;
    if (sxt_state_equal(state, strip->focus))
        *look = (struct sxt_look){IRQ, state};
    else if (state.kind == SXT_STATE_UNKNOWN && !look->state)
        look->state = UNKNOWN;
}

static void fold_disk(const struct sxt_slicer *strip, size_t index, struct sxt_state state,
                      struct sxt_look *look)
{
    (void)strip;
    (void)index;
    if (state.kind == SXT_STATE_UNKNOWN || state.u)
        *look = (struct sxt_look){is_value(state) ? DISK : UNKNOWN, state};
}

// Unmatched packets come last, and so are never hidden.
static void fold_network(const struct sxt_slicer *strip, size_t index, struct sxt_state state,
                         struct sxt_look *look)
{
    if (is_value(state))
        *look =
            (struct sxt_look){index < ((const struct painter *)strip)->matched ? PACKET : UNMATCHED, state};
}

static void fold_event(const struct sxt_slicer *strip, size_t index, struct sxt_state state,
                       struct sxt_look *look)
{
    (void)strip;
    (void)index;
    if (is_value(state))
        *look = (struct sxt_look){EVENT, state};
}

static struct sxt_error *add_child(struct sxt_slicer *strip, sxt_attr folder, const char *name)
{
    return SXT_PUSH(&strip->attrs, sxt_attr_named(strip->history, folder, name));
}

static struct sxt_error *add_children(struct sxt_slicer *strip, const char *top, uint32_t host)
{
    sxt_attr attr = sxt_attr_first_child(strip->history, sxt_numbered_attr(strip->history, top, host));
    for (; attr != SXT_NONE; attr = sxt_attr_next_sibling(strip->history, attr))
        SXT_TRY(SXT_PUSH(&strip->attrs, attr));
    return NULL;
}

static struct sxt_error *choose_network(struct painter *painter, uint32_t host)
{
    void *kept;
    SXT_TRY(sxt_call_keep(painter->call, &sxt_network_result, &kept));
    painter->strip.history = ((const struct sxt_scratch *)kept)->history;
    painter->strip.fold = fold_network;
    SXT_TRY(add_children(&painter->strip, SXT_ATTR_PACKETS, host));
    painter->matched = painter->strip.attrs.count;
    return add_children(&painter->strip, SXT_ATTR_UNMATCHED, host);
}

static struct sxt_error *choose_instants(struct painter *painter, struct sxt_row row)
{
    sxt_attr attr;
    SXT_TRY(sxt_find_instants(painter->call, row, &painter->strip.history, &attr));
    painter->strip.fold = fold_event;
    return attr == SXT_NONE ? NULL : SXT_PUSH(&painter->strip.attrs, attr);
}

static struct sxt_error *choose_pair(struct sxt_slicer *strip, const char *top, int64_t number,
                                     const char *first, const char *detail)
{
    sxt_attr folder = sxt_numbered_attr(strip->history, top, number);
    if (folder == SXT_NONE)
        return NULL;
    strip->rest_are_details = true;
    SXT_TRY(add_child(strip, folder, first));
    return add_child(strip, folder, detail);
}

// Leaves no attributes if there is no such row.
static struct sxt_error *choose(struct painter *painter, struct sxt_row row)
{
    struct sxt_slicer *strip = &painter->strip;
    if (row.kind == SXT_ROW_NETWORK)
        return choose_network(painter, row.host);
    if (row.kind == SXT_ROW_EVENT || row.kind == SXT_ROW_THREAD) {
        if (sxt_host_shows_instants(painter->call, row.host))
            return choose_instants(painter, row);
        if (row.kind == SXT_ROW_EVENT)
            return NULL;
    }
    strip->owner =
        (row.kind == SXT_ROW_ATTRIBUTE ? sxt_declared_of : sxt_schedule_of)(painter->call, row.host);
    if (!strip->owner)
        return NULL;
    strip->history = strip->owner->history;
    switch (row.kind) {
    case SXT_ROW_THREAD:
        strip->fold = fold_thread;
        return choose_pair(strip, SXT_ATTR_THREADS, row.number, SXT_ATTR_STATUS, SXT_ATTR_SYSCALL);
    case SXT_ROW_CPU:
        strip->fold = fold_cpu;
        strip->zero_is_rest = true;
        return choose_pair(strip, SXT_ATTR_CPUS, row.number, SXT_ATTR_THREAD, SXT_ATTR_IRQ);
    case SXT_ROW_IRQ:
        strip->fold = fold_irq;
        strip->focus = (struct sxt_state){.kind = SXT_STATE_STRING, .i = row.number};
        SXT_EACH_FOLDER(cpu, strip->history, SXT_ATTR_CPUS)
        SXT_TRY(add_child(strip, cpu, SXT_ATTR_IRQ));
        return NULL;
    default:
        strip->fold = row.kind == SXT_ROW_DISK ? fold_disk : fold_value;
        strip->zero_is_rest = row.kind == SXT_ROW_DISK;
        return (uint64_t)row.number < sxt_history_attr_count(strip->history)
                   ? SXT_PUSH(&strip->attrs, (sxt_attr)row.number)
                   : NULL;
    }
}

// The name that it had at the end of the slice, or else its id.
static struct sxt_error *name_holder(struct painter *painter, const struct sxt_slice *slice,
                                     struct sxt_value *label)
{
    const struct sxt_history *history = painter->strip.history;
    struct known_name *known = &painter->names[label->u % KEPT_NAMES];
    sxt_ns time = sxt_host_own_time(painter->strip.owner->host, slice->end - 1);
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

static struct sxt_error *put_label(struct painter *painter, const struct sxt_slice *slice)
{
    struct sxt_text *out = &painter->call->out;
    struct sxt_value label = sxt_history_value(painter->strip.history, slice->look.detail);
    if (slice->look.state == BUSY && label.kind == SXT_INT)
        SXT_TRY(name_holder(painter, slice, &label));
    else if (slice->look.state == PACKET || slice->look.state == UNMATCHED)
        label =
            sxt_string(sxt_graph_label(sxt_graphs_world(painter->call->graphs)->packets, (uint32_t)label.i));
    if (label.kind == SXT_NULL || label.kind == SXT_STRING) {
        sxt_put_value(out, NULL, label);
        return NULL;
    }
    SXT_AUTO(sxt_text) struct sxt_text number = {0};
    sxt_json_value(&number, &label);
    sxt_put_string(out, NULL, sxt_text_string(&number));
    return sxt_text_error(&number);
}

static struct sxt_error *put_slices(struct canvas *canvas, struct sxt_row row, struct sxt_viewport viewport)
{
    struct sxt_call *call = canvas->call;
    SXT_AUTO(painter) struct painter painter = {.call = call};
    painter.strip.occurrences = row.kind == SXT_ROW_IRQ ? &canvas->irqs : NULL;
    SXT_TRY(choose(&painter, row));
    if (!painter.strip.attrs.count)
        return NULL;
    // A packet or an event takes a nanosecond, and may be the last of the trace.
    bool instants = !painter.strip.owner;
    struct sxt_span bounds = {call->span.begin, sxt_ns_add(call->span.end, instants)};
    viewport.end += viewport.end == call->span.end && instants;
    SXT_TRY(sxt_slicer_cut(&painter.strip, viewport, bounds));
    for (size_t i = 0; i < painter.strip.slices.count; i++) {
        const struct sxt_slice *slice = &painter.strip.slices.items[i];
        sxt_put_open(&call->out, NULL, '[');
        sxt_put_ns(&call->out, NULL, slice->start);
        sxt_put_ns(&call->out, NULL, slice->end);
        sxt_put_string(&call->out, NULL, slice->look.state);
        SXT_TRY(put_label(&painter, slice));
        sxt_put_bool(&call->out, NULL, slice->merged);
        sxt_put_bool(&call->out, NULL, slice->sparse);
        sxt_put_close(&call->out, ']');
    }
    return NULL;
}

static struct sxt_error *put_row(struct canvas *canvas, struct sxt_row row, struct sxt_viewport viewport)
{
    struct sxt_call *call = canvas->call;
    bool curve = row.kind == SXT_ROW_CURVE || row.kind == SXT_ROW_CPU_USE;
    // Slices carry their times, so they can be made coarser to keep a reply within some 30 MB.
    struct sxt_viewport coarse = viewport;
    coarse.pixels = SXT_MIN(viewport.pixels, MAX_SLICES / canvas->rows.count);
    char id[SXT_ROW_ID_ROOM];
    sxt_put_open(&call->out, sxt_row_id(row, id), '{');
    sxt_put_open(&call->out, "slices", '[');
    SXT_TRY(curve ? NULL : put_slices(canvas, row, coarse));
    sxt_put_close(&call->out, ']');
    sxt_put_open(&call->out, "curve", '[');
    SXT_TRY(curve ? sxt_put_curve(call, row, viewport) : NULL);
    sxt_put_close(&call->out, ']');
    sxt_put_close(&call->out, '}');
    return sxt_call_check(call);
}

static struct sxt_error *answer(struct sxt_call *call)
{
    struct sxt_viewport viewport;
    SXT_AUTO(canvas) struct canvas canvas = {.call = call};
    SXT_TRY(sxt_call_viewport(call, &viewport));
    int64_t fine = 0;
    SXT_TRY(sxt_call_integer(call, "fine", 0, 1, &fine));
    viewport.fine = fine;
    SXT_TRY(sxt_call_rows(call, &canvas.rows));
    sxt_put_open(&call->out, NULL, '{');
    sxt_put_open(&call->out, "rows", '{');
    for (const struct sxt_row *row = canvas.rows.items; row < canvas.rows.items + canvas.rows.count; row++) {
        SXT_TRY(row->kind == SXT_ROW_IRQ ? mark_irqs(&canvas, row) : NULL);
        SXT_TRY(put_row(&canvas, *row, viewport));
    }
    sxt_put_close(&call->out, '}');
    sxt_put_close(&call->out, '}');
    return NULL;
}

const struct sxt_route sxt_slices_route = {.name = "slices", .needs = SXT_NEEDS_INDEX, .answer = answer};
