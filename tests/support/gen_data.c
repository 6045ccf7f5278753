// Invents the events of a random trace, and writes their bytes.
#include "support/gen.h"

// Past the reader's usual window.
enum { LARGE_PACKET_BYTES = 270 * 1000 };

struct stream_writer {
    struct gen_trace *trace;
    struct rng *rng;
    const struct gen_stream_class *cls;
    size_t index;
    bool crowded; // Time moves in small steps, so that streams meet at equal times.
    uint64_t clock;

    struct bit_writer packet;
    struct gen_value packet_header, packet_context;
    uint64_t dictated[GEN_ROLE_COUNT];
    // Where each role was last written, for those that are known only at the end of the packet.
    struct {
        struct gen_value *value;
        uint64_t at;
    } places[GEN_ROLE_COUNT];
};

static uint64_t all_ones(unsigned bits)
{
    return bits < 64 ? (UINT64_C(1) << bits) - 1 : UINT64_MAX;
}

static unsigned alignment_of(const struct gen_field *field)
{
    unsigned alignment = field->alignment;
    for (size_t i = 0; field->kind != GEN_VARIANT && i < field->child_count; i++) {
        unsigned inner = alignment_of(field->children[i]);
        alignment = SXT_MAX(alignment, inner);
    }
    return alignment;
}

static uint64_t choose_integer(struct stream_writer *out, const struct gen_field *field)
{
    if (field->role == GEN_ANY)
        return RNG_PICK(out->rng, 0, UINT64_MAX, UINT64_C(1) << (field->length - 1), rng_next(out->rng));
    if (field->role == GEN_LENGTH)
        return rng_below(out->rng, 5);
    if (field->role != GEN_TAG)
        return out->dictated[field->role];
    const struct gen_label *label = &field->labels[rng_below(out->rng, field->label_count)];
    return (uint64_t)(rng_one_in(out->rng, 2) ? label->low : label->high);
}

static struct sxt_value write_integer(struct stream_writer *out, struct gen_field *field)
{
    uint64_t value = choose_integer(out, field) & all_ones(field->length);
    bits_put(&out->packet, value, field->length, field->big_endian);
    if (field->is_signed && value >> (field->length - 1))
        value |= ~all_ones(field->length);
    field->latest = value;
    return field->is_signed ? sxt_int((int64_t)value) : sxt_uint(value);
}

static struct sxt_value write_float(struct stream_writer *out, const struct gen_field *field)
{
    union {
        uint64_t bits;
        double real;
    } wide = {rng_next(out->rng)};
    union {
        uint32_t bits;
        float real;
    } narrow = {(uint32_t)wide.bits};
    bits_put(&out->packet, wide.bits, field->length, field->big_endian);
    return sxt_float(field->length == 32 ? narrow.real : wide.real);
}

static size_t length_of(const struct gen_field *field)
{
    return field->source ? field->source->latest : field->length;
}

static struct sxt_value write_text(struct stream_writer *out, const struct gen_field *field)
{
    bool terminated = field->kind == GEN_STRING;
    size_t size =
        terminated ? 1 + rng_below(out->rng, rng_one_in(out->rng, 50) ? 700 : 20) : length_of(field);
    char *text = must(sxt_arena_alloc(&out->trace->arena, size + 1, 1));
    for (size_t i = 0; i < size; i++)
        text[i] = (char)rng_between(out->rng, ' ', '~');
    // An array may be full, or have junk after its terminator.
    text[terminated ? size - 1 : rng_below(out->rng, size + 1)] = '\0';
    bits_put_bytes(&out->packet, text, size);
    return sxt_string(text);
}

static size_t chosen_option(const struct gen_field *tag)
{
    size_t option = 0;
    while ((int64_t)tag->latest > tag->labels[option].high)
        option++;
    return option;
}

static void write_field(struct stream_writer *out, struct gen_field *field, struct gen_value *ret);

static void write_children(struct stream_writer *out, const struct gen_field *field, struct gen_value *ret)
{
    size_t option = field->kind == GEN_VARIANT ? chosen_option(field->source) : 0;
    ret->count = field->kind == GEN_STRUCT  ? field->child_count
                 : field->kind == GEN_ARRAY ? length_of(field)
                                            : 1;
    ret->children = must(SXT_NEW_ARRAY(&out->trace->arena, struct gen_value, ret->count));
    for (size_t i = 0; i < ret->count; i++)
        write_field(out, field->children[field->kind == GEN_STRUCT ? i : option], &ret->children[i]);
}

static void write_field(struct stream_writer *out, struct gen_field *field, struct gen_value *ret)
{
    *ret = (struct gen_value){.field = field};
    if (!field)
        return;
    bits_align(&out->packet, alignment_of(field));
    out->places[field->role].value = ret;
    out->places[field->role].at = out->packet.at;
    if (field->kind == GEN_INTEGER)
        ret->scalar = write_integer(out, field);
    else if (field->kind == GEN_FLOAT)
        ret->scalar = write_float(out, field);
    else if (field->kind == GEN_STRING || field->kind == GEN_TEXT)
        ret->scalar = write_text(out, field);
    else
        write_children(out, field, ret);
}

// Away from 1 GHz, babeltrace2 converts through a double, and its times are the ones to give.
static sxt_ns nanoseconds(const struct gen_trace *trace, uint64_t cycles)
{
    return trace->frequency == SXT_SECOND ? (sxt_ns)cycles
                                          : (sxt_ns)(1e9 * (double)cycles / (double)trace->frequency);
}

static sxt_ns time_at(const struct gen_trace *trace, uint64_t cycles)
{
    if (!trace->frequency)
        return SXT_NO_TIME;
    return trace->offset_seconds * SXT_SECOND + nanoseconds(trace, trace->offset_cycles) +
           nanoseconds(trace, cycles);
}

// Only LTTng's headers can tell of a step that is too long for their usual timestamp.
static uint64_t choose_step(struct stream_writer *out)
{
    if (out->crowded || !out->cls->time_bits)
        return out->cls->time_bits ? rng_below(out->rng, 3) : 0;
    uint64_t longest = all_ones(SXT_MIN(out->cls->time_bits, 32U));
    uint64_t fraction = rng_below(out->rng, longest / 3);
    // Almost a whole wrap would be a step back.
    uint64_t far = longest - longest / 64 - 1;
    return RNG_PICK(out->rng, 0, 1, 100, fraction, fraction, far,
                    out->cls->short_id_bits ? longest + 1 : far);
}

static void write_event(struct stream_writer *out)
{
    const struct gen_stream_class *stream = out->cls;
    const struct gen_event_class *cls = &stream->events[rng_below(out->rng, stream->event_count)];
    uint64_t step = choose_step(out), escape = all_ones(stream->short_id_bits);
    bool extended = cls->id >= escape || step > all_ones(stream->time_bits) || rng_one_in(out->rng, 20);
    out->dictated[GEN_TIME] = out->clock += step;
    out->dictated[GEN_EVENT_ID] = cls->id;
    out->dictated[GEN_SHORT_ID] = extended ? escape : cls->id;

    struct gen_event event = {.time = time_at(out->trace, out->clock),
                              .cycles = out->clock,
                              .stream = out->index,
                              .serial = out->trace->events.count,
                              .cls = cls,
                              .scopes = {out->packet_header, out->packet_context}};
    write_field(out, stream->header, &event.scopes[SXT_EVENT_HEADER]);
    write_field(out, stream->context, &event.scopes[SXT_COMMON_CONTEXT]);
    write_field(out, cls->context, &event.scopes[SXT_SPECIFIC_CONTEXT]);
    write_field(out, cls->payload, &event.scopes[SXT_PAYLOAD]);
    event.end_bit = out->packet.at;
    assert_ok(SXT_PUSH(&out->trace->events, event));
}

// False if packets have no such field.
static bool fill_in(struct stream_writer *out, enum gen_role role, uint64_t number)
{
    struct gen_value *value = out->places[role].value;
    if (!value)
        return false;
    value->scalar.u = number & all_ones(value->field->length);
    bits_patch(&out->packet, out->places[role].at, number, value->field->length, value->field->big_endian);
    return true;
}

static void close_packet(struct stream_writer *out, size_t padding)
{
    struct gen_stream *stream = &out->trace->streams[out->index];
    fill_in(out, GEN_CONTENT_SIZE, out->packet.at);
    bits_pad(&out->packet, out->cls->packet_context ? padding : 0);
    fill_in(out, GEN_PACKET_SIZE, out->packet.at);
    fill_in(out, GEN_SEQUENCE, stream->packets++);
    if (out->cls->timed_packets)
        out->clock += rng_below(out->rng, 2);
    fill_in(out, GEN_END, out->clock);
    uint64_t discarded = stream->discarded_events + RNG_PICK(out->rng, 0, 0, 1, 100);
    if (fill_in(out, GEN_DISCARDED, discarded))
        stream->discarded_events = discarded;
}

static void write_packet(struct stream_writer *out, bool large, bool padded, struct sxt_text *file)
{
    out->packet.at = out->packet.bytes.length = 0;
    if (out->cls->timed_packets)
        out->clock += out->crowded ? 1 : RNG_PICK(out->rng, 1, 1000, UINT64_C(1) << 33);
    out->dictated[GEN_BEGIN] = out->clock;
    write_field(out, out->trace->packet_header, &out->packet_header);
    write_field(out, out->cls->packet_context, &out->packet_context);
    for (uint64_t count = RNG_PICK(out->rng, 0, 1, 2, 5, 20, 70); count; count--)
        write_event(out);
    while (large && out->packet.bytes.length < LARGE_PACKET_BYTES)
        write_event(out);
    close_packet(out, padded ? 400 * 1000 : RNG_PICK(out->rng, 0, 0, 1, 7, 300, 4096));
    sxt_text_append(file, out->packet.bytes.data, out->packet.bytes.length);
}

static void write_stream(struct gen_trace *trace, const struct gen_stream_class *cls, bool crowded)
{
    struct stream_writer out = {
        .trace = trace, .rng = &trace->rng, .cls = cls, .index = trace->stream_count++, .crowded = crowded};
    // Start just short of a wrap, where packets can say so.
    out.clock = cls->timed_packets ? (UINT64_C(1) << 32) - 40 : 0;
    out.dictated[GEN_MAGIC] = 0xc1fc1fc1;
    out.dictated[GEN_STREAM_CLASS] = cls->id;
    out.dictated[GEN_STREAM_ID] = out.dictated[GEN_CPU] = out.index;

    // Padding is a cheap way to a stream of several megabytes, in which a reader has to seek.
    bool large = rng_one_in(out.rng, 40), padded = rng_one_in(out.rng, 15);
    SXT_AUTO(sxt_text) struct sxt_text file = {0};
    for (uint64_t left = cls->packet_context ? rng_between(out.rng, 1, 9) : 1; left--;) {
        write_packet(&out, large && left == 1, padded, &file);
        if (left && !(cls->timed_packets && rng_one_in(out.rng, 5)))
            continue;
        // The names of a stream's files run against time.
        const char *name = must(sxt_arena_printf(&trace->arena, "stream%zu_%" PRIu64, out.index, left));
        assert_ok(sxt_text_error(&file));
        temp_trace_write(trace->folder, name, file.data, file.length);
        file.length = 0;
    }
    bit_writer_deinit(&out.packet);
}

// Streams are written one after another, so the serial number settles equal times.
static int compare_events(const void *first, const void *second)
{
    const struct gen_event *a = first, *b = second;
    return a->time != b->time ? SXT_COMPARE(a->time, b->time) : SXT_COMPARE(a->serial, b->serial);
}

struct gen_trace *gen_trace_create(uint64_t seed, gen_metadata_writer *write_metadata)
{
    struct gen_trace *trace = must(calloc(1, sizeof(*trace)));
    *trace = (struct gen_trace){.seed = seed, .rng = {seed}, .folder = temp_trace_create()};
    gen_invent_classes(trace);

    bool crowded = rng_one_in(&trace->rng, 3);
    for (size_t i = 0; i < trace->class_count; i++) {
        for (uint64_t count = rng_between(&trace->rng, 1, GEN_MAX_STREAMS / trace->class_count); count;
             count--)
            write_stream(trace, &trace->classes[i], crowded);
    }
    SXT_SORT(&trace->events, compare_events);

    SXT_AUTO(sxt_text) struct sxt_text metadata = {0};
    write_metadata(trace, &metadata);
    assert_ok(sxt_text_error(&metadata));
    temp_trace_write(trace->folder, "metadata", metadata.data, metadata.length);
    return trace;
}

void gen_trace_destroy(struct gen_trace *trace)
{
    if (!trace)
        return;
    temp_trace_destroy(trace->folder);
    free(trace->events.items);
    sxt_arena_deinit(&trace->arena);
    free(trace);
}
