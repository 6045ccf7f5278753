#include "ctf/stream_builder.h"

enum { CHUNK_BYTES = 1 << 20 };

void sxt_stream_builder_init(struct sxt_stream_builder *builder, struct sxt_stream *stream)
{
    *builder = (struct sxt_stream_builder){.stream = stream};
    stream->independent = true;
    stream->seekable = stream->cls->clock != NULL;
    stream->span = SXT_EMPTY_SPAN;
}

// The stretch that a packet covers, open at each end that it does not state.
static struct sxt_span span_of(const struct sxt_stream *stream, const struct sxt_packet_facts *packet)
{
    struct sxt_span span = SXT_ALL_TIME;
    if (stream->cls->clock && packet->whole_clock) {
        span.begin = sxt_clock_time(stream->cls->clock, packet->begin);
        if (packet->seen & SXT_ROLE_END_CLOCK)
            span.end = sxt_clock_time(stream->cls->clock, packet->end);
    }
    return span;
}

static sxt_ns last_sound_time(const struct sxt_stream_builder *builder)
{
    if (!builder->stream->packets)
        return SXT_NS_MIN;
    struct sxt_span span = span_of(builder->stream, &builder->last);
    return span.end == SXT_NS_MAX ? span.begin : span.end;
}

static struct sxt_error *add_loss(struct sxt_stream *stream, enum sxt_loss_kind kind, uint64_t count,
                                  sxt_ns begin, sxt_ns end)
{
    if (kind == SXT_LOST_EVENTS)
        stream->discarded_events += count;
    if (kind == SXT_LOST_PACKETS)
        stream->lost_packets += count;
    return SXT_PUSH(&stream->losses, (struct sxt_loss){kind, {SXT_MIN(begin, end), end}, .count = count});
}

// How far a counter that may wrap has gone. One that went back has been reset, and tells nothing.
static uint64_t advance(struct sxt_narrow from, struct sxt_narrow to)
{
    uint64_t steps = (to.value - from.value) & to.mask;
    return to.mask >= UINT32_MAX && steps > to.mask / 2 ? 0 : steps;
}

static struct sxt_error *add_losses(struct sxt_stream_builder *builder, const struct sxt_packet_facts *packet)
{
    struct sxt_stream *stream = builder->stream;
    struct sxt_span span = span_of(stream, packet);
    sxt_ns before = last_sound_time(builder), resumed = span.begin == SXT_NS_MIN ? SXT_NS_MAX : span.begin;
    uint64_t packets = stream->packets ? advance(builder->last.sequence, packet->sequence) : 0;
    if (builder->after_damage)
        SXT_TRY(add_loss(stream, SXT_LOST_TO_DAMAGE, 0, before, resumed));
    else if (packets > 1)
        SXT_TRY(add_loss(stream, SXT_LOST_PACKETS, packets - 1, before, resumed));

    if (stream->packets) {
        uint64_t events = advance(builder->last.discarded, packet->discarded);
        return events ? add_loss(stream, SXT_LOST_EVENTS, events, before, span.end) : NULL;
    }
    // The counter runs from the start of tracing. If this is not that packet, it says nothing about these
    // events.
    if (!packet->discarded.value || packet->sequence.value)
        return NULL;
    return add_loss(stream, SXT_LOST_EVENTS, packet->discarded.value, span.begin, span.end);
}

// Those from `first` on are declared at `offset` of the stream's latest file.
static void place_losses(struct sxt_stream_builder *builder, size_t first, uint64_t offset)
{
    struct sxt_stream *stream = builder->stream;
    for (size_t i = first; i < stream->losses.count; i++) {
        struct sxt_loss *loss = &stream->losses.items[i];
        loss->vague = (stream->packets && span_of(stream, &builder->last).end == SXT_NS_MAX) ||
                      (loss->span.end == SXT_NS_MAX && offset != UINT64_MAX);
        loss->file = (uint32_t)stream->files.count - 1;
        loss->offset = offset;
    }
}

static struct sxt_error *add_to_chunk(struct sxt_stream_builder *builder,
                                      const struct sxt_packet_facts *packet)
{
    struct sxt_stream *stream = builder->stream;
    uint32_t file = (uint32_t)stream->files.count - 1;
    struct sxt_chunk *chunk = stream->chunks.count ? &stream->chunks.items[stream->chunks.count - 1] : NULL;
    // After damage a new chunk starts, so that readers never follow a size that was found to be wrong.
    if (chunk && !builder->after_damage && chunk->file == file &&
        chunk->offset + chunk->size == packet->offset && chunk->size + packet->size <= CHUNK_BYTES) {
        chunk->size += packet->size;
        return NULL;
    }
    return SXT_PUSH(&stream->chunks, (struct sxt_chunk){file, builder->after_damage, packet->offset,
                                                        packet->size, packet->begin});
}

struct sxt_error *sxt_stream_builder_add(struct sxt_stream_builder *builder,
                                         const struct sxt_packet_facts *packet)
{
    struct sxt_stream *stream = builder->stream;
    size_t known = stream->losses.count;
    SXT_TRY(add_losses(builder, packet));
    place_losses(builder, known, packet->offset);
    SXT_TRY(add_to_chunk(builder, packet));
    stream->independent &= packet->whole_clock || !stream->cls->clock;
    stream->seekable &= packet->whole_clock && !packet->falls_back &&
                        (!stream->packets || builder->last.begin <= packet->begin);
    stream->bytes += packet->size;
    stream->continued |= !stream->packets && packet->sequence.value;
    stream->packets++;
    builder->last = *packet;
    builder->after_damage = false;
    sxt_ns begin = span_of(stream, packet).begin;
    stream->span = sxt_span_union(stream->span, (struct sxt_span){begin, last_sound_time(builder)});
    return NULL;
}

struct sxt_error *sxt_stream_builder_finish(struct sxt_stream_builder *builder)
{
    struct sxt_stream *stream = builder->stream;
    if (!stream->cls->clock || !stream->independent)
        stream->span = SXT_EMPTY_SPAN;
    stream->closed = builder->last.seen & SXT_ROLE_END_CLOCK;
    if (!builder->after_damage)
        return NULL;
    SXT_TRY(add_loss(stream, SXT_LOST_TO_DAMAGE, 0, last_sound_time(builder), SXT_NS_MAX));
    place_losses(builder, stream->losses.count - 1, UINT64_MAX);
    return NULL;
}
