#include "ctf/interleaved.h"

#include "base/hash.h"
#include "ctf/plan.h"
#include "ctf/reader.h"
#include "ctf/stream_builder.h"

enum { MOST_PARTS = 4096, HEAD_WINDOW_BYTES = 1024, EVENT_WINDOW_BYTES = 1 << 16, BATCH_EVENTS = 64 };

uint64_t sxt_producer_of(const struct sxt_head *head)
{
    const uint64_t parts[] = {head->packet.cls->id, head->roles.stream_id, (uint64_t)head->packet.cpu};
    return sxt_hash_bytes(parts, sizeof(parts), 0);
}

struct producer_stream {
    struct sxt_stream stream;
    struct sxt_stream_builder builder;
};

struct splitter {
    const struct sxt_stream *whole;
    struct sxt_monitor *monitor;
    struct sxt_packet_source source;
    SXT_ARRAY(struct producer_stream *) parts;
    struct sxt_map part_of_producer;
    bool after_damage, too_many;

    uint64_t producer; // Of the packet before, which is `last`.
    struct sxt_packet_facts last;
    bool overlap;       // The packets' heads show that producers ran side by side.
    bool one_numbering; // Sequence numbers rise through the whole file, so its counters are not the parts'.
};

static void splitter_cleanup(struct splitter *splitter)
{
    for (size_t i = 0; i < splitter->parts.count; i++) {
        if (splitter->parts.items[i])
            sxt_stream_deinit(&splitter->parts.items[i]->stream);
        free(splitter->parts.items[i]);
    }
    free(splitter->parts.items);
    sxt_map_deinit(&splitter->part_of_producer);
    sxt_window_deinit(&splitter->source.window);
}

// Any of the producers may have had a packet there.
static void pass_damage(struct splitter *splitter)
{
    splitter->after_damage = true;
    for (size_t i = 0; i < splitter->parts.count; i++)
        splitter->parts.items[i]->builder.after_damage = true;
}

typedef struct sxt_error *head_visitor(struct splitter *splitter, const struct sxt_head *head);

static struct sxt_error *visit_heads(struct splitter *splitter, head_visitor *visit)
{
    const struct sxt_stream *whole = splitter->whole;
    struct sxt_packet_source *source = &splitter->source;
    SXT_EACH(chunk, &whole->chunks) {
        if (chunk->after_damage)
            pass_damage(splitter);
        sxt_window_use(&source->window, whole->files.items[chunk->file]);
        source->file = chunk->file;
        source->offset = chunk->offset;
        source->limit = chunk->offset + chunk->size;
        for (bool found = true; found;) {
            struct sxt_head head;
            SXT_TRY(sxt_packet_next(source, &head, &found));
            SXT_TRY(found ? visit(splitter, &head) : sxt_progress_add(splitter->monitor, 0));
        }
    }
    return NULL;
}

static struct sxt_error *compare_with_last(struct splitter *splitter, const struct sxt_head *head)
{
    struct sxt_packet_facts facts = sxt_head_facts(head);
    bool first = !splitter->last.size, numbered = facts.seen & SXT_ROLE_SEQUENCE;
    bool rises = first || facts.sequence.value > splitter->last.sequence.value;
    splitter->one_numbering &= numbered && rises && head->packet.cls == splitter->whole->cls;
    splitter->overlap |= head->packet.cls != splitter->whole->cls;
    // Events without times have only the file's order.
    if (!first && head->packet.cls->clock && sxt_producer_of(head) != splitter->producer)
        splitter->overlap |= (numbered && !rises) || (facts.whole_clock && facts.begin < splitter->last.end);
    splitter->producer = sxt_producer_of(head);
    splitter->last = facts;
    return NULL;
}

// Whether, in the file's order, time steps back where another producer takes over.
static struct sxt_error *events_overlap(const struct splitter *splitter, bool *ret)
{
    const struct sxt_stream *whole = splitter->whole;
    SXT_AUTO(sxt_reader) struct sxt_reader reader;
    sxt_reader_init(&reader, &(struct sxt_reader_options){.window_bytes = EVENT_WINDOW_BYTES});
    sxt_reader_seek(&reader, whole, 0, whole->cls->clock ? whole->chunks.count : 0);
    uint64_t half = whole->cls->plan->stamp_mask, period = sxt_clock_period(whole->cls);
    half = (period ? SXT_MIN(half, period - 1) : half) / 2;
    uint64_t clock = 0, producer = 0;
    for (bool any = false; !reader.done && !*ret;) {
        struct sxt_event events[BATCH_EVENTS];
        size_t count;
        SXT_TRY(sxt_reader_read(&reader, events, BATCH_EVENTS, &count));
        SXT_TRY(sxt_progress_add(splitter->monitor, 0));
        if (!count)
            continue;
        *ret = any && sxt_producer_of(&reader.head) != producer && events->cycles - clock > half;
        producer = sxt_producer_of(&reader.head);
        clock = events[count - 1].cycles;
        any = true;
    }
    return NULL;
}

static struct sxt_error *add_part(struct splitter *splitter, const struct sxt_head *head)
{
    const struct sxt_stream *whole = splitter->whole;
    SXT_TRY(sxt_map_put(&splitter->part_of_producer, sxt_producer_of(head), (uint32_t)splitter->parts.count));
    SXT_TRY(SXT_PUSH(&splitter->parts, NULL));
    struct producer_stream *part = splitter->parts.items[splitter->parts.count - 1] =
        SXT_TRY_ALLOC(calloc(1, sizeof(*part)));
    part->stream = (struct sxt_stream){.cls = head->packet.cls, .id = whole->id, .cpu = head->packet.cpu};
    if (head->roles.seen & SXT_ROLE_STREAM_ID)
        part->stream.id = head->roles.stream_id;
    sxt_stream_builder_init(&part->builder, &part->stream);
    part->builder.after_damage = splitter->after_damage;
    return NULL;
}

static struct sxt_error *deal_packet(struct splitter *splitter, const struct sxt_head *head)
{
    uint32_t number = sxt_map_get(&splitter->part_of_producer, sxt_producer_of(head));
    splitter->too_many |= number == SXT_NONE && splitter->parts.count == MOST_PARTS;
    if (splitter->too_many)
        return NULL;
    if (number == SXT_NONE) {
        number = (uint32_t)splitter->parts.count;
        SXT_TRY(add_part(splitter, head));
    }
    struct producer_stream *part = splitter->parts.items[number];
    const char *path = splitter->whole->files.items[splitter->source.file];
    if (!part->stream.files.count || part->stream.files.items[part->stream.files.count - 1] != path)
        SXT_TRY(SXT_PUSH(&part->stream.files, path));
    struct sxt_packet_facts facts = sxt_head_facts(head);
    if (head->cut)
        facts.seen &= ~(unsigned)SXT_ROLE_END_CLOCK;
    if (splitter->one_numbering)
        facts.sequence.value = facts.discarded.value = 0;
    return sxt_stream_builder_add(&part->builder, &facts);
}

// What the file as a whole lost may be of any part, and from any time before. The first part has the counts.
static struct sxt_error *inherit_losses(const struct sxt_stream *whole, struct sxt_stream *part, bool first)
{
    for (size_t i = 0; i < whole->losses.count; i++) {
        struct sxt_loss loss = whole->losses.items[i];
        if (loss.kind != SXT_LOST_TO_DAMAGE)
            SXT_TRY(SXT_PUSH(
                &part->losses,
                (struct sxt_loss){loss.kind, {SXT_NS_MIN, loss.span.end}, .count = first * loss.count}));
    }
    part->discarded_events = first * whole->discarded_events;
    part->lost_packets = first * whole->lost_packets;
    sxt_stream_sort_losses(part);
    return NULL;
}

struct sxt_error *sxt_split_interleaved(struct sxt_stream_list *streams, bool ends_in_damage,
                                        struct sxt_monitor *monitor)
{
    struct sxt_stream whole = streams->items[streams->count - 1];
    SXT_AUTO(splitter)
    struct splitter splitter = {&whole, monitor, {.trace = whole.cls->trace}, .one_numbering = true};
    sxt_window_init(&splitter.source.window, HEAD_WINDOW_BYTES, true);
    SXT_TRY(visit_heads(&splitter, compare_with_last));
    if (!splitter.overlap)
        SXT_TRY(events_overlap(&splitter, &splitter.overlap));
    if (!splitter.overlap)
        return NULL;
    splitter.after_damage = false;
    SXT_TRY(visit_heads(&splitter, deal_packet));
    if (splitter.too_many || !splitter.parts.count)
        return NULL;
    if (ends_in_damage)
        pass_damage(&splitter);
    for (size_t i = 0; i < splitter.parts.count; i++) {
        SXT_TRY(sxt_stream_builder_finish(&splitter.parts.items[i]->builder));
        if (splitter.one_numbering)
            SXT_TRY(inherit_losses(&whole, &splitter.parts.items[i]->stream, i == 0));
    }
    SXT_TRY(SXT_RESERVE(streams, streams->count + splitter.parts.count));
    sxt_stream_deinit(&streams->items[--streams->count]);
    for (size_t i = 0; i < splitter.parts.count; i++) {
        streams->items[streams->count++] = splitter.parts.items[i]->stream;
        splitter.parts.items[i]->stream = (struct sxt_stream){0};
    }
    return NULL;
}
