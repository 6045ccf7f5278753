#include "print/printer.h"

#include "print/layout.h"
#include "print/stamp.h"

struct class_state {
    const struct sxt_layout *layout;
    struct sxt_script common; // Of the stream class, if this is its first event class.
};

struct packet_text {
    struct sxt_ordered_buffer output; // It never spills. With no data, there is no packet yet.
    uint64_t offset;
    uint32_t file;
};

enum { CONTEXT_TEXT = 3 * SXT_LITERAL_CHUNK, CONTEXTS = 512 };

// A common context mostly names a thread, so few values come again and again.
struct context_text {
    uint64_t words[SXT_CONTEXT_WORDS];
    const struct sxt_print_step *steps;
    size_t length;
    char text[CONTEXT_TEXT];
};

struct sxt_printer {
    const struct sxt_print_style *style;
    struct class_state *classes; // By class index.
    struct packet_text *packets; // By stream index.
    size_t stream_count;
    struct sxt_arena arena;
    struct sxt_stamper stamper;
    struct sxt_field_writer writer;
    struct context_text contexts[CONTEXTS];
};

struct sxt_error *sxt_printer_create(const struct sxt_set *set, const struct sxt_print_style *style,
                                     struct sxt_printer **ret)
{
    struct sxt_printer *printer = SXT_TRY_ALLOC(calloc(1, sizeof(*printer)));
    printer->style = style;
    printer->classes = SXT_NEW_ARRAY(&printer->arena, struct class_state, set->class_count);
    printer->packets = SXT_NEW_ARRAY(&printer->arena, struct packet_text, set->stream_count);
    if (!printer->classes || !printer->packets) {
        sxt_printer_destroy(printer);
        return sxt_no_memory();
    }
    printer->stream_count = set->stream_count;
    sxt_stamper_init(&printer->stamper, style);
    *ret = printer;
    return NULL;
}

void sxt_printer_destroy(struct sxt_printer *printer)
{
    if (!printer)
        return;
    for (size_t i = 0; i < printer->stream_count; i++)
        sxt_text_deinit(&printer->packets[i].output.text);
    sxt_arena_deinit(&printer->writer.scratch);
    sxt_arena_deinit(&printer->arena);
    free(printer);
}

static SXT_NOINLINE struct sxt_error *enter_packet(struct sxt_printer *printer, const struct sxt_event *event,
                                                   struct packet_text *packet)
{
    packet->offset = event->packet->offset;
    packet->file = event->packet->file;
    packet->output.enough = SIZE_MAX;
    packet->output.text.length = 0;
    struct sxt_ordered_buffer *lines = printer->writer.output;
    printer->writer.output = &packet->output;
    sxt_write_packet(printer->style, event, &printer->writer);
    printer->writer.output = lines;
    sxt_text_reserve(&packet->output.text, SXT_LITERAL_CHUNK);
    return sxt_text_error(&packet->output.text);
}

// Reads and writes up to a chunk too much.
static inline char *put_chunks(char *out, struct sxt_str text)
{
    size_t at = 0;
    do {
        memcpy(out + at, text.data + at, SXT_LITERAL_CHUNK);
        at += SXT_LITERAL_CHUNK;
    } while (at < text.length);
    return out + text.length;
}

// JSON or CSV, up to the first member of the context.
static char *put_columns(bool json, const struct sxt_layout *layout, const struct sxt_event *event, char *out)
{
    const char *unknown = json ? "null" : "";
    if (json)
        out = stpcpy(out, "{\"time\":");
    out = event->time == SXT_NO_TIME ? stpcpy(out, unknown) : sxt_put_i64(out, event->time);
    out = put_chunks(out, layout->heading);
    int32_t cpu = sxt_event_cpu(event);
    out = cpu == SXT_NO_CPU ? stpcpy(out, unknown) : sxt_put_i64(out, cpu);
    return put_chunks(out, layout->name);
}

static inline char *put_start(struct sxt_printer *printer, const struct sxt_layout *layout,
                              const struct sxt_event *event, char *out)
{
    if (printer->style->format != SXT_FORMAT_TEXT)
        return put_columns(printer->style->format == SXT_FORMAT_JSON, layout, event, out);
    if (SXT_LIKELY(event->time != SXT_NO_TIME))
        out = sxt_put_stamp(&printer->stamper, event, out);
    printer->stamper.previous_time = event->time;
    printer->stamper.previous_cycles = event->cycles;
    return put_chunks(out, layout->heading);
}

// Gives the event's context in `words`, and the only place where its text may be; or NULL.
static inline struct context_text *find_context(struct sxt_printer *printer, const struct sxt_layout *layout,
                                                const struct sxt_event *event, uint64_t *words)
{
    if (!layout->context_bits || event->body % 8)
        return NULL;
    uint64_t hash = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < SXT_CONTEXT_WORDS; i++) {
        words[i] =
            sxt_load_le64(event->data + event->body / 8 + 8 * i) & sxt_load_le64(&layout->context_masks[i]);
        hash += words[i] << 3 * i;
    }
    struct context_text *place = &printer->contexts[sxt_hash_u64(hash) % CONTEXTS];
    __builtin_prefetch(place);
    __builtin_prefetch(place->text + CONTEXT_TEXT / 2);
    return place;
}

// Runs the common script, unless its text is known.
static inline char *put_context(struct sxt_field_writer *writer, const struct sxt_layout *layout,
                                struct context_text *known, const uint64_t *words, char *out)
{
    if (!known)
        return sxt_script_run(&layout->common, writer, layout->room, out);
    uint64_t differs = known->steps != layout->common.steps;
#pragma GCC unroll 4
    for (size_t i = 0; i < SXT_CONTEXT_WORDS; i++)
        differs |= words[i] ^ known->words[i];
    if (SXT_LIKELY(!differs)) {
        writer->walk.at += layout->context_bits;
        memcpy(out, known->text, CONTEXT_TEXT);
        return out + known->length;
    }
    writer->moved = false;
    char *end = sxt_script_run(&layout->common, writer, layout->room, out);
    if (!writer->moved && end - out <= CONTEXT_TEXT) {
        memcpy(known->words, words, sizeof(known->words));
        known->steps = layout->common.steps;
        known->length = (size_t)(end - out);
        memcpy(known->text, out, known->length);
    }
    return end;
}

static inline void write_line(struct sxt_printer *printer, const struct sxt_layout *layout,
                              struct sxt_str packet, const struct sxt_event *event)
{
    struct sxt_field_writer *writer = &printer->writer;
    uint64_t words[SXT_CONTEXT_WORDS] = {0};
    struct context_text *known = find_context(printer, layout, event, words);
    char *out =
        sxt_text_reserve(&writer->output->text, SXT_STAMP_ROOM + CONTEXT_TEXT + packet.length + layout->room);
    if (SXT_UNLIKELY(!out))
        return;
    out = put_chunks(put_start(printer, layout, event, out), packet);
    if (layout->walks) {
        sxt_walk_start(&writer->walk, event, SXT_COMMON_CONTEXT);
    } else {
        sxt_walk_over(&writer->walk, event->data, event->start & ~UINT64_C(7), event->end);
        writer->walk.at = event->body;
    }
    if (!layout->common.idle)
        out = put_context(writer, layout, known, words, out);
    if (SXT_LIKELY(out))
        out = sxt_script_run(&layout->own, writer, layout->room, out);
    if (SXT_LIKELY(out))
        sxt_text_commit(&writer->output->text, out);
}

struct sxt_error *sxt_printer_write(struct sxt_printer *printer, const struct sxt_event_slice *slice,
                                    struct sxt_ordered_buffer *output)
{
    printer->writer.output = output;
    printer->stamper.previous_time = slice->previous_time;
    printer->stamper.previous_cycles = slice->previous_cycles;
    for (size_t i = 0; i < slice->count && !output->text.failed; i++) {
        const struct sxt_event *event = slice->events[i];
        struct class_state *state = &printer->classes[event->cls->index];
        if (SXT_UNLIKELY(!state->layout)) {
            struct sxt_script *common = &printer->classes[event->cls->stream->events[0].index].common;
            SXT_TRY(sxt_layout_create(printer->style, event, common, &printer->arena, &state->layout));
        }
        struct packet_text *packet = &printer->packets[event->packet->stream_index];
        const struct sxt_text *text = &packet->output.text;
        if (SXT_UNLIKELY(packet->offset != event->packet->offset || packet->file != event->packet->file ||
                         !text->data))
            SXT_TRY(enter_packet(printer, event, packet));
        write_line(printer, state->layout, (struct sxt_str){text->data, text->length}, event);
        sxt_ordered_output_spill(output);
    }
    return NULL;
}

struct sxt_str sxt_print_column_names(const struct sxt_print_style *style)
{
    return sxt_str(style->format == SXT_FORMAT_CSV ? "time,host,cpu,name,context,fields\n" : "");
}
