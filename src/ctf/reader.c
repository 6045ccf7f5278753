#include "ctf/reader.h"

#include <inttypes.h>

#include "ctf/plan.h"
#include "ctf/resync.h"

enum { MOST_MISFIT_BYTES = 256, SURVEY_BATCH = 64, LEAST_RESUMES = 16, BYTES_PER_RESUME = 4096 };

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
    const struct sxt_stream_plan *plan = stream->cls->plan;
    reader->decoder.period = sxt_clock_period(stream->cls);
    if (source->trace->repair.reordered || reader->decoder.period)
        reader->wrap_rule = SXT_WRAPS_BY_SIZE;
    else if (plan->variable_stamps || sxt_stamps_never_step_back(stream->cls))
        reader->wrap_rule = SXT_WRAPS_FORWARD;
    else
        reader->wrap_rule = SXT_WRAPS_BY_BOUND;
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
    reader->head.packet.file = source->file = chunk->file;
}

// With no size, a packet is the rest of its file: there is no next one to go on from, and nothing marks its
// end.
static bool is_unsized(const struct sxt_reader *reader)
{
    return !(reader->head.roles.seen & (SXT_ROLE_PACKET_BITS | SXT_ROLE_CONTENT_BITS));
}

// The whole clock at the packet's end, or UINT64_MAX if it does not say.
static uint64_t end_clock(const struct sxt_reader *reader)
{
    const struct sxt_roles *roles = &reader->head.roles;
    bool says =
        roles->end_clock.mask == UINT64_MAX && !roles->period && roles->end_clock.value > roles->clock;
    return says ? roles->end_clock.value : UINT64_MAX;
}

static uint64_t file_offset(const struct sxt_reader *reader, uint64_t bit)
{
    return reader->head.packet.offset + bit / 8;
}

// Shows the decoder the packet from its position on. *whole is false if the file no longer has `wanted` bytes
// there.
static struct sxt_error *show_bytes(struct sxt_reader *reader, size_t wanted, bool *whole)
{
    struct sxt_decoder *decoder = &reader->decoder;
    uint64_t first_byte = decoder->at / 8, content_bits = reader->head.content_bits;
    wanted = (size_t)SXT_MIN((uint64_t)wanted, (content_bits + 7) / 8 - first_byte);
    struct sxt_view view;
    SXT_TRY(sxt_window_view(&reader->source.window, file_offset(reader, decoder->at), wanted,
                            reader->source.limit, &view));
    decoder->data = view.data;
    decoder->origin = 8 * first_byte;
    decoder->end = SXT_MIN(content_bits, decoder->origin + 8 * (uint64_t)view.length);
    decoder->stop = SXT_MIN(decoder->end, reader->stop);
    *whole = view.length >= wanted;
    return NULL;
}

// Gives the bit that `find` chooses, or 0 if the bytes cannot be read.
static uint64_t look_ahead(struct sxt_reader *reader, size_t bytes,
                           uint64_t (*find)(const struct sxt_resync_from *))
{
    bool whole;
    SXT_AUTO(sxt_error) struct sxt_error *unreadable = show_bytes(reader, bytes, &whole);
    bool sized = !is_unsized(reader);
    struct sxt_resync_from from = {sxt_decoder_fork(&reader->decoder), sized,
                                   sized && !reader->head.cut ? reader->head.content_bits : 0,
                                   end_clock(reader)};
    // The choice must not depend on how much more the window holds.
    from.decoder.end = SXT_MIN(from.decoder.end, from.decoder.origin + 8 * (uint64_t)bytes);
    from.decoder.stop = SXT_MIN(from.decoder.stop, from.decoder.end);
    return unreadable ? 0 : find(&from);
}

// Gives up the bits from the decoder's position to `resume`. Takes `cause`.
static struct sxt_error *skip_to(struct sxt_reader *reader, uint64_t resume, struct sxt_error *cause)
{
    struct sxt_packet_source *source = &reader->source;
    struct sxt_decoder *decoder = &reader->decoder;
    const struct sxt_clock_class *clock = source->cls->clock;
    struct sxt_packet_facts facts = sxt_head_facts(&reader->head);
    uint64_t from = decoder->at;
    decoder->at = reader->run_at = resume;
    reader->bytes_passed += resume / 8 - from / 8;
    if (clock)
        source->last_time = sxt_clock_time(clock, decoder->clock);
    sxt_ns resume_time =
        clock && (facts.seen & SXT_ROLE_END_CLOCK) ? sxt_clock_time(clock, facts.end) : SXT_NS_MAX;
    if (resume < reader->stop) {
        struct sxt_decoder ahead = sxt_decoder_fork(decoder);
        struct sxt_event next;
        resume_time = sxt_decode(&ahead, &next, 1) ? next.time : resume_time;
        sxt_error_destroy(ahead.error);
    }
    return sxt_packet_damage(source, cause, file_offset(reader, from), file_offset(reader, resume + 7),
                             resume_time);
}

static struct sxt_error *abandon_packet(struct sxt_reader *reader, struct sxt_error *cause)
{
    return skip_to(reader, reader->head.content_bits, cause);
}

static uint64_t find_resume(struct sxt_reader *reader, uint64_t before)
{
    // The short look first keeps the cost of much damage in step with its size.
    uint64_t resume = look_ahead(reader, SXT_RESYNC_MARGIN / 16, sxt_resync);
    struct sxt_decoder *decoder = &reader->decoder;
    uint64_t clock = decoder->clock;
    uint64_t mask = reader->source.cls->plan->stamp_mask;
    // Damage may begin in the timestamp of the event before, which then passes for good. But a narrow clock
    // cannot be taken back over a pause that a whole one has shown.
    if (before == clock || (clock - before > mask && clock <= end_clock(reader)))
        return resume;
    if (resume) {
        struct sxt_decoder ahead = sxt_decoder_fork(decoder);
        ahead.at = resume;
        ahead.clock = before;
        struct sxt_event next;
        if (sxt_decode(&ahead, &next, 1) && ahead.clock < clock && ahead.clock - before <= mask / 64)
            decoder->clock = before;
        sxt_error_destroy(ahead.error);
        return resume;
    }
    decoder->clock = before;
    resume = look_ahead(reader, SXT_RESYNC_MARGIN / 16, sxt_resync);
    decoder->clock = resume ? before : clock;
    return resume;
}

// `before_last` is the clock before the last good event, or else the present one.
static struct sxt_error *pass_bad_event(struct sxt_reader *reader, uint64_t before_last,
                                        struct sxt_error *cause)
{
    if (!reader->resumes_left && cause->code != SXT_E_USAGE)
        return abandon_packet(reader, cause);
    reader->resumes_left -= reader->resumes_left > 0;
    uint64_t resume = find_resume(reader, before_last);
    // One timestamp that --unwrap cannot fit may be damage. More show that the option is wrong.
    if (cause->code == SXT_E_USAGE && (!resume || resume - reader->decoder.at > 8 * MOST_MISFIT_BYTES))
        return sxt_error_hint(
            sxt_error_at_offset(cause, reader->source.window.path, file_offset(reader, reader->decoder.at)),
            "if the counter was scaled, give the time that it takes to wrap, as in --unwrap 67.108864s");
    if (!resume)
        resume = look_ahead(reader, SXT_RESYNC_BYTES + SXT_RESYNC_MARGIN, sxt_resync);
    return resume ? skip_to(reader, resume, cause) : abandon_packet(reader, cause);
}

// The event before a bad one is often the one that the metadata describes wrongly. It is decoded again here,
// which spares the hot loop from remembering it. Takes `cause`.
static struct sxt_error *name_last_good(struct sxt_reader *reader, struct sxt_error *cause,
                                        uint64_t *before_last)
{
    uint64_t bad = reader->decoder.at;
    if (reader->run_at >= bad || cause->code != SXT_E_CORRUPT)
        return cause;
    bool whole;
    reader->decoder.at = reader->run_at;
    SXT_AUTO(sxt_error)
    struct sxt_error *unreadable = show_bytes(reader, (size_t)(bad / 8 - reader->run_at / 8) + 1, &whole);
    struct sxt_decoder again = sxt_decoder_fork(&reader->decoder);
    reader->decoder.at = bad;
    again.clock = reader->run_clock;
    again.stop = SXT_MIN(again.stop, bad);
    struct sxt_event last = {0};
    uint64_t before = again.clock;
    while (!unreadable && again.at < again.stop && !again.error) {
        before = again.clock;
        sxt_decode(&again, &last, 1);
    }
    sxt_error_destroy(again.error);
    if (again.at != bad || !last.cls)
        return cause;
    *before_last = before;
    SXT_AUTO(sxt_error) struct sxt_error *plain = cause;
    return sxt_fail(plain->code, "%s (the last good event is `%s`, at byte %" PRIu64 ")", plain->message,
                    last.cls->name, file_offset(reader, last.start));
}

// Zeros would decode as events at time 0. Without a clock they may be real ones, so they are read.
static struct sxt_error *bound_unsized_packet(struct sxt_reader *reader)
{
    struct sxt_packet_source *source = &reader->source;
    uint64_t first = reader->decoder.at, zeros = source->limit;
    if (source->cls->clock && source->cls->event_header)
        sxt_error_destroy(
            sxt_window_zero_tail(&source->window, file_offset(reader, first), source->limit, &zeros));
    if (zeros > file_offset(reader, first) || source->limit - zeros > SXT_READ_SLACK)
        reader->stop = 8 * (zeros - reader->head.packet.offset);
    if (first || first >= reader->stop)
        return NULL;
    uint64_t start = look_ahead(reader, SXT_RESYNC_MARGIN, sxt_resync_start);
    return start ? skip_to(reader, start, sxt_fail(SXT_E_CORRUPT, "the stream does not start with an event"))
                 : NULL;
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
    SXT_TRY(sxt_text_error(&reader->head_copy));
    packet->head = (const uint8_t *)reader->head_copy.data;
    reader->decoder.at = reader->run_at = packet->head_bits;
    reader->decoder.clock = reader->head.roles.clock;
    bool bounded = end_clock(reader) != UINT64_MAX || packet->cls->plan->whole_stamps;
    reader->decoder.wraps = (struct sxt_wraps){
        .rule = reader->wrap_rule == SXT_WRAPS_BY_BOUND && !bounded ? SXT_WRAPS_BY_SIZE : reader->wrap_rule,
        .end_clock = packet->cls->plan->variable_stamps ? UINT64_MAX : end_clock(reader)};
    reader->resumes_left =
        is_unsized(reader) ? UINT64_MAX : LEAST_RESUMES + reader->head.size / BYTES_PER_RESUME;
    reader->stop = reader->head.content_bits;
    reader->wanted = 1;
    return is_unsized(reader) ? bound_unsized_packet(reader) : NULL;
}

static struct sxt_error *leave_packet(struct sxt_reader *reader)
{
    uint64_t zeros = reader->head.content_bits - SXT_MIN(reader->decoder.at, reader->head.content_bits);
    const struct sxt_field_class *header = reader->source.cls->event_header;
    // Padding up to where the next event would be aligned is no tail.
    if (zeros >= 8 && (!header || zeros >= header->alignment))
        SXT_TRY(abandon_packet(reader, sxt_zero_tail_error()));
    // A narrow end follows from the last event, since the packet may have lasted for several wraps.
    const struct sxt_roles *roles = &reader->head.roles;
    if (!(roles->seen & SXT_ROLE_END_CLOCK))
        reader->source.clock = reader->decoder.clock;
    else if (roles->end_clock.mask != UINT64_MAX || roles->period)
        reader->source.clock = sxt_packet_clock(reader->decoder.clock, roles->end_clock, roles->period);
    reader->bytes_passed += reader->head.size - reader->decoder.at / 8;
    reader->in_packet = false;
    return NULL;
}

// Decides what an event that ran out of bytes means. Takes `cause`.
static struct sxt_error *handle_starvation(struct sxt_reader *reader, struct sxt_error *cause)
{
    struct sxt_decoder *decoder = &reader->decoder;
    bool saw_all = decoder->end == reader->head.content_bits;
    // A file holds whole bytes, so its last few bits may be no event.
    bool explained = reader->head.cut || (is_unsized(reader) && decoder->end - decoder->at < 8);
    if (saw_all && !explained)
        return pass_bad_event(reader, decoder->clock, cause);
    sxt_error_destroy(cause);
    size_t had = (size_t)(decoder->end / 8 - decoder->at / 8);
    if (saw_all)
        decoder->at = decoder->end;
    else if (had >= SXT_MAX_EVENT_BYTES)
        return pass_bad_event(
            reader, decoder->clock,
            sxt_fail(SXT_E_LIMIT, "the event passes the limit of %d bytes", SXT_MAX_EVENT_BYTES));
    reader->wanted = SXT_MIN(2 * had, (size_t)SXT_MAX_EVENT_BYTES);
    return NULL;
}

static struct sxt_error *note_odd_step(struct sxt_reader *reader)
{
    const struct sxt_packet_source *source = &reader->source;
    uint64_t offset = file_offset(reader, reader->decoder.odd_step.bit), back = reader->decoder.odd_step.back;
    bool narrow = reader->decoder.odd_step.narrow;
    reader->decoder.odd_step.bit = 0;
    if (!source->log || source->stream->steps_back || (narrow && source->trace->repair.reordered))
        return NULL;
    struct sxt_error *what =
        sxt_fail(SXT_E_CORRUPT, "time steps back by %" PRIu64 " cycles; events keep the file's order%s", back,
                 narrow ? "" : "; " SXT_UNWRAP_ADVICE);
    return sxt_oddity_note(source->log, source->trace, SXT_ODD_TIME,
                           sxt_error_at_offset(what, source->window.path, offset));
}

static struct sxt_error *read_in_packet(struct sxt_reader *reader, struct sxt_event *events, size_t capacity,
                                        size_t *count);

// Reads on by size, with a reader of its own, to the next whole clock, and settles the steps up to there.
static struct sxt_error *survey_wraps(struct sxt_reader *reader, uint64_t floor)
{
    SXT_AUTO_FREE struct sxt_wrap_survey survey = {.earliest = UINT64_MAX};
    SXT_AUTO(sxt_reader) struct sxt_reader ahead = *reader;
    ahead.head_copy = (struct sxt_text){0};
    ahead.tally = NULL;
    ahead.source.log = NULL;
    sxt_window_init(&ahead.source.window, SXT_MIN(reader->source.window.step, (size_t)SXT_RESYNC_MARGIN),
                    false);
    sxt_window_use(&ahead.source.window, reader->source.window.path);
    struct sxt_decoder *decoder = &ahead.decoder;
    *decoder = sxt_decoder_fork(decoder);
    decoder->wraps.survey = &survey;
    decoder->wraps.floor = floor;
    bool widens = reader->source.cls->plan->whole_stamps;
    decoder->general_path |= widens;
    decoder->whole_stamp = false;
    uint64_t clock = decoder->clock;
    while (decoder->at < ahead.stop && !decoder->whole_stamp) {
        struct sxt_event events[SURVEY_BATCH];
        size_t count = 0;
        SXT_TRY(read_in_packet(&ahead, events, widens ? 1 : SURVEY_BATCH, &count));
        clock = decoder->whole_stamp ? clock : decoder->clock;
    }
    if (survey.failed)
        return sxt_no_memory();
    uint64_t bound = decoder->whole_stamp ? decoder->clock : end_clock(reader);
    // Events that could not be read may have taken any time.
    if (ahead.source.damaged_places > reader->source.damaged_places || reader->head.cut)
        bound = SXT_MIN(bound, clock);
    const struct sxt_roles *roles = &reader->head.roles;
    bool has_room = bound != UINT64_MAX && bound > clock && bound - clock > survey.mask;
    if (has_room && roles->whole_clock && survey.earliest < roles->clock)
        return survey_wraps(reader, roles->clock);
    reader->decoder.wraps.floor = floor;
    reader->decoder.wraps.settled_bits = SXT_MAX(decoder->at, reader->decoder.at + 1);
    reader->decoder.wraps.least_forward =
        sxt_wraps_settle(&survey, clock, bound == UINT64_MAX ? clock : bound);
    return NULL;
}

static struct sxt_error *read_in_packet(struct sxt_reader *reader, struct sxt_event *events, size_t capacity,
                                        size_t *count)
{
    struct sxt_decoder *decoder = &reader->decoder;
    bool whole;
    struct sxt_error *unreadable = show_bytes(reader, reader->wanted, &whole);
    if (unreadable)
        return abandon_packet(reader, unreadable);
    uint64_t at = decoder->at, clock = decoder->clock;
    if (reader->tally)
        sxt_decode_tally(decoder, reader->tally);
    else
        *count = sxt_decode(decoder, events, capacity);
    if (decoder->at > at) {
        reader->run_at = at;
        reader->run_clock = clock;
    }
    SXT_AUTO(sxt_error) struct sxt_error *bad = SXT_TAKE(decoder->error);
    reader->bytes_passed += decoder->at / 8 - decoder->origin / 8;
    reader->wanted = 1;
    if (decoder->odd_step.bit)
        SXT_TRY(note_odd_step(reader));
    if (decoder->undecided) {
        decoder->undecided = false;
        return survey_wraps(reader, 0);
    }
    // Dealing with trouble may move the window, so it waits until these events have been used.
    if (*count)
        return NULL;
    if (!whole && (bad ? decoder->starved : decoder->at >= decoder->end)) {
        reader->source.offset = reader->source.limit;
        return abandon_packet(reader, sxt_fail(SXT_E_IO, "the file shrank while it was being read"));
    }
    if (!bad)
        return NULL;
    if (decoder->starved)
        return handle_starvation(reader, SXT_TAKE(bad));
    uint64_t before_last = decoder->clock;
    struct sxt_error *cause = name_last_good(reader, SXT_TAKE(bad), &before_last);
    return pass_bad_event(reader, before_last, cause);
}

struct sxt_error *sxt_reader_read(struct sxt_reader *reader, struct sxt_event *events, size_t capacity,
                                  size_t *count)
{
    *count = 0;
    if (reader->in_packet && reader->decoder.at >= reader->stop)
        SXT_TRY(leave_packet(reader));
    if (!reader->in_packet) {
        if (reader->source.offset >= reader->source.limit) {
            reader->done = reader->next_chunk >= reader->end_chunk;
            if (reader->done)
                return NULL;
            enter_chunk(reader);
        }
        SXT_TRY(enter_packet(reader));
    }
    bool has_events = reader->in_packet && reader->decoder.at < reader->stop;
    return has_events ? read_in_packet(reader, events, capacity, count) : NULL;
}
