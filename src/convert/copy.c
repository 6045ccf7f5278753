#include "convert/copy.h"

#include "convert/recode.h"
#include "convert/sources.h"
#include "trace/stream_cursor.h"

enum { BATCH_EVENTS = 256 };

struct copier {
    const struct sxt_query *query;
    const struct sxt_body_shape *shapes;
    const struct sxt_stream *from;
    const struct sxt_clock_class *clock; // The new one, or NULL.
    bool corrected;                      // It is not the old one, and counts nanoseconds from `origin`.
    sxt_ns origin;
    const struct sxt_field_class *carried; // What the new event header has after its id and time.
    size_t carried_count;
    const struct sxt_field_class *first_extra; // In the new packet context.
    struct sxt_ctf_stream out;
    struct sxt_stream_cursor feed;
    struct sxt_expr_env env;
    struct sxt_text extras;

    size_t next_loss;
    sxt_ns due; // An event after this time must wait for a loss to be opened or closed.
    uint64_t damaged_places, events;
};

static void copier_cleanup(struct copier *copier)
{
    sxt_ctf_stream_deinit(&copier->out);
    sxt_stream_cursor_deinit(&copier->feed);
    sxt_expr_env_deinit(&copier->env);
    sxt_text_deinit(&copier->extras);
}

static uint32_t strictest_alignment(const struct sxt_field_class *field)
{
    uint32_t alignment = field ? field->alignment : 1;
    for (uint32_t i = 0; field && i < field->child_count; i++) {
        uint32_t inner = strictest_alignment(&field->children[i]);
        alignment = SXT_MAX(alignment, inner);
    }
    return alignment;
}

static bool has_copies(const struct sxt_field_class *field)
{
    return field &&
           (sxt_field_is_copy(field) || SXT_ANY(i, field->child_count, has_copies(&field->children[i])));
}

struct sxt_body_shape sxt_body_shape(const struct sxt_query *query, const struct sxt_event_class *cls,
                                     const struct sxt_event_class *made)
{
    bool grows = false;
    uint32_t first = 0, strictest = 1;
    for (enum sxt_scope scope = SXT_COMMON_CONTEXT; scope <= SXT_PAYLOAD; scope++) {
        const struct sxt_field_class *root = sxt_scope_root(cls, scope);
        uint32_t inner = strictest_alignment(root);
        first = root && !first ? root->alignment : first;
        strictest = SXT_MAX(strictest, inner);
        grows |= has_copies(sxt_scope_root(made, scope));
    }
    first = SXT_MAX(first, 1U);
    return (struct sxt_body_shape){made, !grows && strictest <= SXT_MAX(first, 8U) ? first : 0,
                                   query->filter && sxt_expr_verdict(query->filter, cls) != SXT_ALWAYS};
}

// The first reading of the new clock that is not before `time`. Only a search undoes a clock's rounding.
static uint64_t cycles_at(const struct copier *copier, sxt_ns time)
{
    uint64_t low = 0, high = copier->clock ? UINT64_MAX : 0;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (sxt_clock_time(copier->clock, middle) < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// The part of a stretch of the stream's own time that is being converted.
static struct sxt_span selected(const struct copier *copier, struct sxt_span own)
{
    return sxt_span_intersection(sxt_stream_span(copier->from, own), copier->query->span);
}

static struct sxt_error *cut_at(struct copier *copier, sxt_ns time)
{
    return sxt_ctf_cut(&copier->out, time == SXT_NS_MAX ? copier->out.clock : cycles_at(copier, time));
}

// Readers take discarded events to lie between the end of one packet and the end of the next, and missing
// packets between one's end and the next one's beginning.
static struct sxt_error *open_loss(struct copier *copier, const struct sxt_loss *loss, struct sxt_span span)
{
    struct sxt_ctf_stream *out = &copier->out;
    SXT_TRY(cut_at(copier, span.begin));
    if (loss->kind == SXT_LOST_EVENTS) {
        out->discarded += loss->count;
        out->held = true;
        copier->due = span.end;
        return NULL;
    }
    uint64_t until = span.end == SXT_NS_MAX ? out->clock : cycles_at(copier, span.end);
    uint64_t count = SXT_MAX(loss->count, UINT64_C(1));
    const struct sxt_loss *end = copier->from->losses.items + copier->from->losses.count;
    if (loss + 1 == end || loss[1].kind != SXT_LOST_EVENTS || loss[1].span.begin != loss->span.begin)
        return sxt_ctf_lose_packets(out, count, until);
    // One packet declares both.
    out->sequence += count;
    out->begin = out->clock = SXT_MAX(out->clock, until);
    return NULL;
}

static struct sxt_error *close_loss(struct copier *copier)
{
    struct sxt_ctf_stream *out = &copier->out;
    uint64_t packets = out->packets;
    out->held = false;
    SXT_TRY(cut_at(copier, copier->due));
    return out->packets == packets ? sxt_ctf_lose_events(out, 0, out->clock) : NULL;
}

// Declares the losses that come before an event at `time`; all of them at SXT_NS_MAX.
static struct sxt_error *pass_losses(struct copier *copier, sxt_ns time)
{
    for (;; copier->next_loss++) {
        if (copier->out.held && time <= copier->due && time != SXT_NS_MAX)
            return NULL;
        if (copier->out.held)
            SXT_TRY(close_loss(copier));
        copier->due = SXT_NS_MAX;
        if (copier->next_loss == copier->from->losses.count)
            return NULL;
        const struct sxt_loss *loss = &copier->from->losses.items[copier->next_loss];
        struct sxt_span span = selected(copier, loss->span);
        if (sxt_span_is_empty(span))
            continue;
        copier->due = span.begin;
        if (time <= span.begin)
            return NULL;
        SXT_TRY(open_loss(copier, loss, span));
    }
}

// Damage among events only shows as they are read. It is declared as one missing packet.
static struct sxt_error *pass_damage(struct copier *copier, uint64_t until)
{
    const struct sxt_reader *reader = &copier->feed.reader;
    uint64_t fresh = reader->source.damaged_places - copier->damaged_places;
    copier->damaged_places += fresh;
    // That a packet is cut short is among the stream's losses already.
    return fresh > reader->head.cut ? sxt_ctf_lose_packets(&copier->out, 1, until) : NULL;
}

static struct sxt_error *take_extras(struct copier *copier, const struct sxt_packet *packet)
{
    size_t offset = sxt_ctf_extras_offset(!copier->clock);
    struct sxt_recoder to = {.at = 8 * offset};
    sxt_recode_extras(packet, copier->first_extra, &to);
    copier->extras.length = 0;
    sxt_text_repeat(&copier->extras, 0, to.at / 8 + 1);
    SXT_TRY(sxt_text_error(&copier->extras));
    to = (struct sxt_recoder){(uint8_t *)copier->extras.data, 8 * offset};
    sxt_recode_extras(packet, copier->first_extra, &to);
    return sxt_ctf_set_extras(&copier->out, to.packet + offset, to.at - 8 * offset);
}

SXT_ALWAYS_INLINE uint64_t cycles_of(const struct copier *copier, const struct sxt_event *event)
{
    if (!copier->clock)
        return 0;
    return copier->corrected ? (uint64_t)event->time - (uint64_t)copier->origin : event->cycles;
}

SXT_ALWAYS_INLINE uint8_t *put_header(struct copier *copier, const struct sxt_event *event, uint64_t cycles)
{
    if (SXT_LIKELY(copier->clock))
        return sxt_ctf_put_header(&copier->out, (uint32_t)event->cls->id, cycles);
    sxt_store_le32(copier->out.at, (uint32_t)event->cls->id);
    return copier->out.at + sizeof(uint32_t);
}

static uint8_t *put_carried(const struct copier *copier, const struct sxt_event *event, uint8_t *out)
{
    if (!copier->carried_count)
        return out;
    struct sxt_walk walk;
    sxt_walk_start(&walk, event, SXT_EVENT_HEADER);
    sxt_walk_skip(&walk, event->cls->stream->event_header);
    for (size_t i = 0; i < copier->carried_count; i++, out += sizeof(uint64_t))
        sxt_store_le64(out, walk.slots[copier->carried[i].slot]);
    return out;
}

static struct sxt_error *recode_event(struct copier *copier, const struct sxt_event *event, uint64_t cycles)
{
    struct sxt_ctf_stream *out = &copier->out;
    const struct sxt_event_class *made = copier->shapes[event->cls->index].made;
    struct sxt_recoder to = {0};
    sxt_recode_body(event, made, &to);
    size_t most = (size_t)(to.at + 7) / 8;
    SXT_TRY(sxt_ctf_room(out, cycles, most + copier->carried_count * sizeof(uint64_t)));
    uint8_t *body = put_carried(copier, event, put_header(copier, event, cycles));
    memset(body, 0, most);
    to = (struct sxt_recoder){out->packet, 8 * (uint64_t)(body - out->packet)};
    sxt_recode_body(event, made, &to);
    sxt_ctf_commit(out, out->packet + (to.at + 7) / 8);
    out->spare_bits = (uint8_t)(-to.at % 8);
    return NULL;
}

SXT_ALWAYS_INLINE struct sxt_error *put_event(struct copier *copier, const struct sxt_event *event,
                                              uint32_t alignment)
{
    struct sxt_ctf_stream *out = &copier->out;
    uint64_t cycles = cycles_of(copier, event), origin = event->start & ~UINT64_C(7);
    uint64_t from = alignment ? sxt_align_up(origin + event->body, alignment) - origin : 0;
    if (SXT_UNLIKELY(!alignment || copier->carried_count || (from | event->end) % 8))
        return recode_event(copier, event, cycles);
    size_t size = (size_t)(event->end - from) / 8;
    SXT_TRY(sxt_ctf_room(out, cycles, size + alignment / 8));
    uint8_t *body = put_header(copier, event, cycles);
    while (SXT_UNLIKELY(8 * (uint64_t)(body - out->packet) & (alignment - 1)))
        *body++ = 0;
    memcpy(body, event->data + from / 8, size);
    sxt_ctf_commit(out, body + size);
    out->spare_bits = 0;
    return NULL;
}

static struct sxt_error *put_events(struct copier *copier, const struct sxt_event *events, size_t count)
{
    if (events->time > copier->due)
        SXT_TRY(pass_losses(copier, events->time));
    SXT_TRY(pass_damage(copier, cycles_of(copier, events)));
    SXT_TRY(take_extras(copier, events->packet));
    SXT_EACH_OF(event, events, count) {
        struct sxt_body_shape shape = copier->shapes[event->cls->index];
        if (shape.needs_test && !sxt_filter_passes(copier->query->filter, event, &copier->env))
            continue;
        if (SXT_UNLIKELY(event->time > copier->due))
            SXT_TRY(pass_losses(copier, event->time));
        SXT_TRY(put_event(copier, event, shape.alignment));
        copier->events++;
    }
    return NULL;
}

// A stream from which nothing is selected still says which CPU it watched. *found is false if it cannot.
static struct sxt_error *take_first_extras(struct copier *copier, bool *found)
{
    SXT_AUTO(sxt_stream_cursor) struct sxt_stream_cursor feed;
    sxt_stream_cursor_init(&feed, copier->query->set, &SXT_EVERYTHING, copier->query->set->jobs);
    sxt_stream_cursor_silence(&feed);
    sxt_reader_seek(&feed.reader, copier->from, 0, copier->from->chunks.count);
    while (!feed.reader.done && !feed.reader.in_packet) {
        struct sxt_event event;
        size_t count;
        SXT_TRY(sxt_reader_read(&feed.reader, &event, 1, &count));
    }
    *found = feed.reader.in_packet;
    return *found ? take_extras(copier, &feed.reader.head.packet) : NULL;
}

// `first` is NULL if there are no events.
static void begin_stream(struct copier *copier, struct sxt_span span, const struct sxt_event *first)
{
    struct sxt_ctf_stream *out = &copier->out;
    uint64_t begin = first ? cycles_of(copier, first) : UINT64_MAX;
    if (!sxt_span_is_empty(span) && (!first || span.begin < first->time))
        begin = cycles_at(copier, span.begin);
    out->started = begin != UINT64_MAX;
    out->begin = out->clock = out->started ? begin : 0;
    // A first packet that is not number 0 tells that the recording began earlier.
    out->sequence =
        copier->from->continued ||
        (!sxt_span_is_empty(span) && span.begin > sxt_stream_span(copier->from, copier->from->span).begin);
}

static struct sxt_error *end_stream(struct copier *copier, struct sxt_span span)
{
    struct sxt_ctf_stream *out = &copier->out;
    bool has_span = !sxt_span_is_empty(span);
    if (!has_span && !out->started && copier->clock)
        return NULL;
    SXT_TRY(pass_losses(copier, SXT_NS_MAX));
    uint64_t end = has_span ? cycles_at(copier, span.end) : out->clock;
    SXT_TRY(pass_damage(copier, end));
    return sxt_ctf_cut(out, end);
}

struct sxt_error *sxt_copy_stream(const struct sxt_query *query, const struct sxt_selection *selection,
                                  const struct sxt_body_shape *shapes, struct sxt_stream_copy *copy)
{
    const struct sxt_stream *from = copy->from;
    const struct sxt_clock_class *clock = copy->to.cls->clock;
    SXT_AUTO(copier)
    struct copier copier = {.query = query,
                            .shapes = shapes,
                            .from = from,
                            .clock = clock,
                            .corrected = clock != from->cls->clock,
                            .origin = clock ? sxt_clock_time(clock, 0) : 0,
                            .due = SXT_NS_MIN};
    const struct sxt_field_class *header = copy->to.cls->event_header;
    copier.carried = header->children + (clock ? 2 : 1);
    copier.carried_count = (size_t)(header->children + header->child_count - copier.carried);
    const struct sxt_field_class *context = copy->to.cls->packet_context;
    for (copier.first_extra = context->children;
         copier.first_extra < context->children + context->child_count && copier.first_extra->roles;)
        copier.first_extra++;
    sxt_stream_cursor_init(&copier.feed, query->set, selection, query->set->jobs);
    SXT_TRY(sxt_ctf_stream_init(&copier.out, &copy->to));
    bool found;
    SXT_TRY(take_first_extras(&copier, &found));
    struct sxt_chunk_range range = sxt_select_chunks(from, selection);
    sxt_reader_seek(&copier.feed.reader, from, range.first, range.end);

    struct sxt_event events[BATCH_EVENTS];
    size_t count;
    SXT_TRY(sxt_stream_cursor_read(&copier.feed, events, BATCH_EVENTS, &count));
    if (!found && !count)
        return NULL;
    struct sxt_span span = sxt_span_is_empty(from->span) ? from->span : selected(&copier, from->span);
    begin_stream(&copier, span, count ? events : NULL);
    while (count) {
        SXT_TRY(put_events(&copier, events, count));
        SXT_TRY(sxt_stream_cursor_read(&copier.feed, events, BATCH_EVENTS, &count));
    }
    copy->events = copier.events;
    return end_stream(&copier, span);
}
