#include "ctf/reader.h"

void sxt_reader_init(struct sxt_reader *reader, const struct sxt_reader_options *options)
{
    *reader = (struct sxt_reader){
        .done = true,
        .source.log = options->log,
        .decoder = {.packet = &reader->head.packet,
                    .classes = options->classes,
                    .general_path = options->general_path},
    };
    sxt_window_init(&reader->source.window, options->window_bytes, options->keep_open);
}

void sxt_reader_deinit(struct sxt_reader *reader)
{
    sxt_window_deinit(&reader->source.window);
    sxt_text_deinit(&reader->head_copy);
}

void sxt_reader_seek(struct sxt_reader *reader, const struct sxt_stream *stream, size_t first, size_t end)
{
    struct sxt_packet_source *source = &reader->source;
    source->trace = stream->cls->trace;
    source->cls = stream->cls;
    source->stream = stream;
    source->offset = source->limit = source->clock = 0;
    source->last_time = SXT_NS_MIN;
    reader->head.packet.stream = stream;
    reader->head.packet.stream_index = stream->index;
    reader->head.packet.host = stream->host;
    reader->next_chunk = stream->chunks.items + first;
    reader->end_chunk = stream->chunks.items + end;
    reader->in_packet = false;
    reader->done = first >= end;
}

static void enter_chunk(struct sxt_reader *reader)
{
    const struct sxt_chunk *chunk = reader->next_chunk++;
    struct sxt_packet_source *source = &reader->source;
    sxt_window_use(&source->window, source->stream->files.items[chunk->file]);
    source->offset = chunk->offset;
    source->limit = chunk->offset + chunk->size;
    if (source->stream->seekable)
        source->last_time = sxt_clock_time(source->cls->clock, chunk->begin);
    reader->head.packet.file = chunk->file;
}

static struct sxt_error *enter_packet(struct sxt_reader *reader)
{
    struct sxt_packet *packet = &reader->head.packet;
    SXT_TRY(sxt_packet_next(&reader->source, &reader->head, &reader->in_packet));
    if (!reader->in_packet)
        return NULL;
    reader->head_copy.length = 0;
    sxt_text_append(&reader->head_copy, packet->head, sxt_packet_head_size(packet));
    sxt_text_repeat(&reader->head_copy, 0, SXT_READ_SLACK);
    packet->head = (const uint8_t *)reader->head_copy.data;
    reader->decoder.at = packet->head_bits;
    reader->decoder.clock = reader->head.roles.clock;
    reader->wanted = 1;
    return sxt_text_error(&reader->head_copy);
}

static void leave_packet(struct sxt_reader *reader)
{
    if (!(reader->head.roles.seen & SXT_ROLE_END_CLOCK))
        reader->source.clock = reader->decoder.clock;
    reader->bytes_passed += reader->head.size - reader->decoder.at / 8;
    reader->in_packet = false;
}

// Gives up the rest of the packet. Takes `cause`.
static struct sxt_error *abandon_packet(struct sxt_reader *reader, struct sxt_error *cause)
{
    struct sxt_packet_source *source = &reader->source;
    const struct sxt_clock_class *clock = source->cls->clock;
    struct sxt_packet_facts facts = sxt_head_facts(&reader->head);
    sxt_ns resume_time = SXT_NS_MAX;
    if (clock) {
        source->last_time = sxt_clock_time(clock, reader->decoder.clock);
        if (facts.seen & SXT_ROLE_END_CLOCK)
            resume_time = sxt_clock_time(clock, facts.end);
    }
    leave_packet(reader);
    return sxt_packet_damage(source, cause, facts.offset + reader->decoder.at / 8,
                             facts.offset + (facts.content_bits + 7) / 8, resume_time);
}

// Decides what an event that ran out of bytes means. Takes `cause`.
static struct sxt_error *handle_starvation(struct sxt_reader *reader, struct sxt_error *cause)
{
    const struct sxt_decoder *decoder = &reader->decoder;
    bool saw_all = decoder->end == reader->head.content_bits;
    if (saw_all && !reader->head.cut)
        return abandon_packet(reader, cause);
    sxt_error_destroy(cause);
    if (saw_all) {
        leave_packet(reader);
        return NULL;
    }
    size_t had = (size_t)(decoder->end / 8 - decoder->at / 8);
    if (had >= SXT_MAX_EVENT_BYTES)
        return abandon_packet(
            reader, sxt_fail(SXT_E_LIMIT, "the event passes the limit of %d bytes", SXT_MAX_EVENT_BYTES));
    reader->wanted = SXT_MIN(2 * had, (size_t)SXT_MAX_EVENT_BYTES);
    return NULL;
}

static struct sxt_error *read_in_packet(struct sxt_reader *reader, struct sxt_event *events, size_t capacity,
                                        size_t *count)
{
    struct sxt_decoder *decoder = &reader->decoder;
    uint64_t first_byte = decoder->at / 8, content_bits = reader->head.content_bits;
    size_t wanted = (size_t)SXT_MIN((uint64_t)reader->wanted, (content_bits + 7) / 8 - first_byte);
    struct sxt_view view;
    struct sxt_error *err = sxt_window_view(&reader->source.window, reader->head.packet.offset + first_byte,
                                            wanted, reader->source.limit, &view);
    if (err)
        return abandon_packet(reader, err);

    decoder->data = view.data;
    decoder->origin = 8 * first_byte;
    decoder->end = SXT_MIN(content_bits, decoder->origin + 8 * (uint64_t)view.length);
    *count = sxt_decode(decoder, events, capacity);
    reader->bytes_passed += decoder->at / 8 - first_byte;
    reader->wanted = 1;

    err = SXT_TAKE(decoder->error);
    if (view.length < wanted && (err ? decoder->starved : decoder->at >= decoder->end)) {
        sxt_error_destroy(err);
        return abandon_packet(reader, sxt_fail(SXT_E_IO, "the file shrank while it was being read"));
    }
    if (!err)
        return NULL;
    return decoder->starved ? handle_starvation(reader, err) : abandon_packet(reader, err);
}

struct sxt_error *sxt_reader_read(struct sxt_reader *reader, struct sxt_event *events, size_t capacity,
                                  size_t *count)
{
    *count = 0;
    if (reader->in_packet && reader->decoder.at >= reader->head.content_bits)
        leave_packet(reader);
    if (!reader->in_packet) {
        if (reader->source.offset >= reader->source.limit) {
            reader->done = reader->next_chunk >= reader->end_chunk;
            if (reader->done)
                return NULL;
            enter_chunk(reader);
        }
        SXT_TRY(enter_packet(reader));
    }
    bool has_events = reader->in_packet && reader->decoder.at < reader->head.content_bits;
    return has_events ? read_in_packet(reader, events, capacity, count) : NULL;
}
