#include "kernel/tap.h"

#include "base/hash.h"
#include "import/pcap/events.h"
#include "trace/capture_fit.h"
#include "trace/event_source.h"

// A window takes in so many passages and packets at a time, and keeps a margin on each side of its answers.
enum { WINDOW_STEP = 1 << 14, MARGIN = WINDOW_STEP / 8 };

struct capture_input {
    struct sxt_event_source source;
    const struct sxt_packet_fields *fields;
    struct sxt_tapped next; // Its `capture` is NULL at the end.
};

struct passage_fields {
    const struct sxt_accessor *buffer, *length;
};

struct sxt_tap {
    struct sxt_set set; // A copy with no monitor: the caller's own reading is what progresses.
    const struct sxt_kernel_layout *layout;
    struct passage_fields *fields; // By place in the layout.
    struct sxt_kernel_choice choice;
    struct sxt_selection selection;
    struct sxt_event_source kernel;
    SXT_ARRAY(struct capture_input) captures;

    SXT_ARRAY(struct sxt_passage) passages;
    SXT_ARRAY(struct sxt_tapped) packets;
    SXT_ARRAY(uint32_t) packet_of; // By passage.
    sxt_ns settled;                // Passages before this have their answers.
    struct sxt_arena arena;
};

struct sxt_error *sxt_tap_create(const struct sxt_set *set, const struct sxt_kernel_layout *layout,
                                 struct sxt_tap **ret)
{
    *ret = NULL;
    if (!layout->host || !sxt_host_has_capture(set, layout->host))
        return NULL;
    SXT_AUTO(sxt_tap) struct sxt_tap *tap = SXT_TRY_ALLOC(calloc(1, sizeof(*tap)));
    *tap = (struct sxt_tap){.set = *set, .layout = layout, .settled = SXT_NS_MIN};
    tap->set.monitor = NULL;
    tap->fields = SXT_TRY_NEW_ARRAY(&tap->arena, struct passage_fields, (size_t)layout->count + 1);
    for (size_t i = 0; i < layout->count; i++) {
        const struct sxt_event_class *cls = set->classes[layout->first + i];
        if (!layout->classes[i] || !(SXT_NET_KINDS >> layout->classes[i]->kind & 1))
            continue;
        SXT_TRY(sxt_accessor_named(&tap->arena, cls, SXT_PAYLOAD, "skbaddr", &tap->fields[i].buffer));
        SXT_TRY(sxt_accessor_named(&tap->arena, cls, SXT_PAYLOAD, "len", &tap->fields[i].length));
    }
    *ret = SXT_TAKE(tap);
    return NULL;
}

void sxt_tap_destroy(struct sxt_tap *tap)
{
    if (!tap)
        return;
    sxt_event_source_deinit(&tap->kernel);
    for (size_t i = 0; i < tap->captures.count; i++)
        sxt_event_source_deinit(&tap->captures.items[i].source);
    sxt_kernel_choice_deinit(&tap->choice);
    free(tap->captures.items);
    free(tap->passages.items);
    free(tap->packets.items);
    free(tap->packet_of.items);
    sxt_arena_deinit(&tap->arena);
    free(tap);
}

static struct sxt_passage passage_of(const struct sxt_tap *tap, const struct sxt_event *event)
{
    const struct sxt_kernel_class *cls = sxt_kernel_meaning(tap->layout, event->cls);
    const struct passage_fields *fields = &tap->fields[sxt_kernel_place(tap->layout, event->cls)];
    struct sxt_str name = sxt_kernel_text(cls, event, SXT_K_NAME);
    struct sxt_passage passage = {.time = event->time,
                                  .device = (uint32_t)sxt_hash_bytes(name.data, name.length, 0),
                                  .cpu = sxt_event_cpu(event),
                                  .is_send = cls->kind == SXT_KERNEL_NET_SEND,
                                  .is_loopback = sxt_str_equal(name, sxt_str("lo"))};
    uint64_t length = 0;
    if (fields->buffer)
        sxt_accessor_integer(fields->buffer, event, &passage.buffer);
    if (fields->length)
        sxt_accessor_integer(fields->length, event, &length);
    passage.length = (uint32_t)length - (passage.is_send ? SXT_ETHERNET_HEADER : 0);
    return passage;
}

static struct sxt_error *advance(struct capture_input *input)
{
    const struct sxt_event *event;
    do
        SXT_TRY(sxt_event_source_next(&input->source, &event, NULL));
    while (event && !sxt_read_packet_event(input->fields, event, &input->next.packet));
    input->next.capture = event ? input->source.trace : NULL;
    if (event) {
        const struct sxt_capture_fit *fit = &input->source.trace->fit;
        input->next.time =
            sxt_ns_add(event->time, (sxt_ns)(fit->drift * (double)sxt_ns_sub(event->time, fit->middle)));
    }
    return NULL;
}

static struct sxt_error *start_reading(struct sxt_tap *tap, const struct sxt_set *set)
{
    SXT_TRY(sxt_kernel_choice_init(&tap->choice, set, tap->layout, SXT_NET_KINDS));
    tap->selection =
        (struct sxt_selection){SXT_ALL_TIME, tap->choice.classes, tap->choice.streams, .own_clock = true};
    SXT_TRY(sxt_cursor_create(set, &tap->selection, &tap->kernel.cursor));
    struct sxt_span span;
    SXT_TRY(sxt_trace_own_span(set, tap->layout->host->kernel, &span));
    for (const struct sxt_trace *trace = set->traces; trace < set->traces + set->trace_count; trace++) {
        if (trace->host != tap->layout->host || !sxt_trace_is_capture(trace))
            continue;
        SXT_TRY(SXT_REACH(&tap->captures, tap->captures.count));
        struct capture_input *input = &tap->captures.items[tap->captures.count - 1];
        struct sxt_span rest = {sxt_ns_sub(span.begin, SXT_LONGEST_QUEUE + trace->fit.bound), SXT_NS_MAX};
        SXT_TRY(sxt_event_source_init(&input->source, set, trace, rest, NULL, NULL));
        SXT_TRY(sxt_packet_fields_create(&tap->arena, trace->cls, &input->fields));
        SXT_TRY(advance(input));
    }
    return NULL;
}

// Adds the packets up to `time`, while there is room.
static struct sxt_error *take_packets(struct sxt_tap *tap, sxt_ns time, size_t *room)
{
    for (; *room; --*room) {
        struct capture_input *first = NULL;
        for (size_t i = 0; i < tap->captures.count; i++) {
            struct capture_input *input = &tap->captures.items[i];
            if (input->next.capture && (!first || input->next.time < first->next.time))
                first = input;
        }
        if (!first || first->next.time > time)
            break;
        SXT_TRY(SXT_PUSH(&tap->packets, first->next));
        SXT_TRY(advance(first));
    }
    return NULL;
}

// How many items lie before the margin that ends at `time`.
#define BEFORE_MARGIN(array, until)                                                                          \
    ({                                                                                                       \
        size_t end_ = SXT_PARTITION_POINT(i, (array)->count, (array)->items[i].time < (until));              \
        size_t recent_ =                                                                                     \
            SXT_PARTITION_POINT(i, end_, sxt_ns_sub(until, (array)->items[i].time) > SXT_LONGEST_QUEUE);     \
        SXT_MAX(recent_, end_ - SXT_MIN(end_, (size_t)MARGIN));                                              \
    })

#define FORGET_BEFORE_MARGIN(array, until)                                                                   \
    do {                                                                                                     \
        size_t old_ = BEFORE_MARGIN(array, until);                                                           \
        (array)->count -= old_;                                                                              \
        if (old_)                                                                                            \
            memmove((array)->items, (array)->items + old_, (array)->count * sizeof(*(array)->items));        \
    } while (0)

static struct sxt_error *move_window(struct sxt_tap *tap)
{
    SXT_TRY(tap->kernel.cursor ? NULL : start_reading(tap, &tap->set));
    FORGET_BEFORE_MARGIN(&tap->passages, tap->settled);
    FORGET_BEFORE_MARGIN(&tap->packets, tap->settled);
    sxt_ns latest = tap->passages.count ? tap->passages.items[tap->passages.count - 1].time : tap->settled;
    size_t room = WINDOW_STEP;
    for (const struct sxt_event *event; room; room -= room > 0) {
        SXT_TRY(sxt_event_source_next(&tap->kernel, &event, NULL));
        SXT_TRY(take_packets(tap, event ? event->time : sxt_ns_add(latest, SXT_LONGEST_QUEUE), &room));
        if (!event)
            break;
        if (event->time >= latest)
            SXT_TRY(SXT_PUSH(&tap->passages, passage_of(tap, event)));
        latest = SXT_MAX(latest, event->time);
    }
    // A run of packets may have filled the window before the latest passage.
    size_t passages = tap->passages.count, packets = tap->packets.count;
    SXT_TRY(take_packets(tap, latest, &(size_t){1}));
    if (tap->packets.count > packets)
        latest = tap->packets.items[packets].time;
    size_t first_passage = BEFORE_MARGIN(&tap->passages, latest),
           first_packet = BEFORE_MARGIN(&tap->packets, latest);
    sxt_ns settled = sxt_ns_sub(latest, SXT_LONGEST_QUEUE);
    settled = first_passage ? SXT_MAX(settled, tap->passages.items[first_passage - 1].time) : settled;
    settled = first_packet ? SXT_MAX(settled, tap->packets.items[first_packet - 1].time) : settled;
    // Where all have one time, there is no margin to keep.
    tap->settled = room                     ? SXT_NS_MAX
                   : settled > tap->settled ? settled
                                            : sxt_ns_add(SXT_MAX(latest, tap->settled), 1);
    SXT_TRY(SXT_RESERVE(&tap->packet_of, passages + 1));
    return sxt_join_passages(tap->passages.items, passages, tap->packets.items, tap->packets.count,
                             tap->packet_of.items);
}

struct sxt_error *sxt_tap_find(struct sxt_tap *tap, const struct sxt_event *event,
                               const struct sxt_tapped **ret, uint32_t *uncut)
{
    *ret = NULL;
    while (tap->settled <= event->time && tap->settled != SXT_NS_MAX)
        SXT_TRY(move_window(tap));
    struct sxt_passage wanted = passage_of(tap, event);
    const struct sxt_passage *all = tap->passages.items;
    size_t first = SXT_PARTITION_POINT(i, tap->passages.count, all[i].time < wanted.time);
    for (size_t i = first; i < SXT_MIN(tap->passages.count, first + MARGIN) && all[i].time == wanted.time;
         i++) {
        if (all[i].cpu != wanted.cpu || all[i].buffer != wanted.buffer || all[i].device != wanted.device ||
            all[i].length != wanted.length || all[i].is_send != wanted.is_send ||
            tap->packet_of.items[i] == SXT_NONE)
            continue;
        *ret = &tap->packets.items[tap->packet_of.items[i]];
        uint32_t longer = wanted.length - SXT_MIN(wanted.length, (*ret)->packet.network_length);
        *uncut = longer == SXT_VLAN_TAG && (*ret)->packet.vlan ? 0 : longer;
        break;
    }
    return NULL;
}
