#include "ctf/packet.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "ctf/plan.h"

enum { USUAL_HEAD_BYTES = 128, MOST_HEAD_BYTES = 1 << 20, SEARCH_BYTES = 1 << 16 };

// Junk can hold a magic number every few bytes, so a search cannot afford the longest heads.
enum { MOST_SOUGHT_HEAD_BYTES = 4096 };

struct sxt_packet_facts sxt_head_facts(const struct sxt_head *head)
{
    const struct sxt_roles *roles = &head->roles;
    struct sxt_packet_facts facts = {
        .offset = head->packet.offset,
        .size = head->size,
        .content_bits = head->content_bits,
        .seen = roles->seen,
        .whole_clock = roles->whole_clock,
        .begin = roles->clock,
        .end = sxt_packet_clock(roles->clock, roles->end_clock, roles->period),
        .discarded = roles->discarded,
        .sequence = roles->sequence,
    };
    if (!(roles->seen & SXT_ROLE_END_CLOCK))
        facts.end = facts.begin;
    facts.falls_back = facts.end && facts.end < facts.begin;
    // A packet that was never closed, as after a crash, ends at 0.
    if (facts.end < facts.begin) {
        facts.end = facts.begin;
        facts.seen &= ~(unsigned)SXT_ROLE_END_CLOCK;
    }
    return facts;
}

static struct sxt_error *choose_class(const struct sxt_packet_source *source, struct sxt_head *head)
{
    const struct sxt_trace_class *trace = source->trace;
    const struct sxt_roles *roles = &head->roles;
    // Hand-written CTF 2 gets the magic number's byte order wrong, and other readers let that pass.
    bool swapped = trace->major == 2 && roles->magic == __builtin_bswap32(SXT_PACKET_MAGIC);
    if ((roles->seen & SXT_ROLE_MAGIC) && roles->magic != SXT_PACKET_MAGIC && !swapped)
        return sxt_fail(SXT_E_CORRUPT, "no packet starts here: its magic number would be 0x%08" PRIx64,
                        roles->magic);
    bool implied = !(roles->seen & SXT_ROLE_STREAM_CLASS_ID) && trace->stream_count == 1;
    head->packet.cls = implied ? trace->streams : sxt_stream_class_find(trace, roles->class_id);
    if (!head->packet.cls)
        return sxt_fail(SXT_E_CORRUPT, "the metadata has no stream class with the id %" PRIu64,
                        roles->class_id);
    if (source->cls && head->packet.cls != source->cls)
        return sxt_fail(SXT_E_CORRUPT, "a packet of stream class %" PRIu64 " in a stream of class %" PRIu64,
                        head->packet.cls->id, source->cls->id);
    return NULL;
}

// Leaves a fault in the walk for the caller, who may have more bytes to offer.
static struct sxt_error *walk_head(const struct sxt_packet_source *source, struct sxt_view view,
                                   struct sxt_walk *walk, struct sxt_head *head)
{
    struct sxt_packet *packet = &head->packet;
    head->roles = (struct sxt_roles){.clock = source->clock};
    sxt_walk_over(walk, view.data, 0, 8 * (uint64_t)view.length);
    sxt_walk_unset(walk, 0, SXT_FIRST_STREAM_SLOT);
    sxt_walk_roles(walk, source->trace->packet_header, &head->roles);
    if (walk->fault)
        return NULL;
    SXT_TRY(choose_class(source, head));
    packet->context_bit = (uint32_t)walk->at;
    struct sxt_roles *roles = &head->roles;
    roles->period = sxt_clock_period(packet->cls);
    sxt_walk_roles(walk, packet->cls->packet_context, roles);
    if (walk->fault)
        return NULL;
    if ((roles->seen & SXT_ROLE_CLOCK) && !roles->whole_clock && roles->clock > roles->clock_mask &&
        roles->clock_mask - (roles->clock - source->clock) < sxt_largest_step_back(roles->clock_mask))
        roles->clock -= roles->clock_mask + 1;
    packet->head = view.data;
    packet->head_bits = (uint32_t)walk->at;
    memcpy(packet->slots, walk->slots, sizeof(packet->slots));
    packet->cpu = SXT_NO_CPU;
    if (packet->cls->plan->packet_cpu) {
        walk->at = packet->context_bit;
        walk->empty_elements = 0;
        packet->cpu = sxt_walk_cpu(walk, packet->cls->packet_context, packet->cls->plan->packet_cpu);
    }
    return NULL;
}

static struct sxt_error *set_sizes(struct sxt_head *head, uint64_t bytes_left)
{
    const struct sxt_roles *roles = &head->roles;
    bool has_total = roles->seen & SXT_ROLE_PACKET_BITS, has_content = roles->seen & SXT_ROLE_CONTENT_BITS;
    uint64_t total = has_content ? roles->content_bits : 8 * bytes_left;
    if (has_total)
        total = roles->packet_bits;
    head->content_bits = has_content ? roles->content_bits : total;
    head->size = total / 8 + (total % 8 != 0);
    if (has_total && total % 8)
        return sxt_fail(SXT_E_CORRUPT, "the packet's size of %" PRIu64 " bits is not whole bytes", total);
    if (head->content_bits > total)
        return sxt_fail(SXT_E_CORRUPT,
                        "the packet's content of %" PRIu64 " bits exceeds its size of %" PRIu64,
                        head->content_bits, total);
    if (head->content_bits < head->packet.head_bits)
        return sxt_fail(SXT_E_CORRUPT, "the packet's content of %" PRIu64 " bits is less than its own header",
                        head->content_bits);
    return NULL;
}

static struct sxt_error *peek(struct sxt_packet_source *source, uint64_t offset, size_t most,
                              struct sxt_head *head)
{
    struct sxt_walk walk;
    head->packet.offset = offset;
    head->cut = false;
    for (size_t wanted = USUAL_HEAD_BYTES;;) {
        struct sxt_view view;
        SXT_TRY(sxt_window_view(&source->window, offset, wanted, source->limit, &view));
        view.length = SXT_MIN(view.length, most);
        SXT_TRY(walk_head(source, view, &walk, head));
        if (!walk.fault)
            return set_sizes(head, source->limit - offset);
        if (walk.fault != SXT_FAULT_PAST_END || view.length < wanted)
            return sxt_walk_error(&walk, "packet header");
        if (view.length == most)
            return sxt_fail(SXT_E_LIMIT, "the packet header passes the limit of %zu bytes", most);
        wanted = SXT_MIN(2 * view.length, most);
    }
}

struct sxt_error *sxt_packet_peek(struct sxt_packet_source *source, uint64_t offset, struct sxt_head *head)
{
    return peek(source, offset, MOST_HEAD_BYTES, head);
}

// The bytes that start every packet. False if the trace has no magic number to search for.
static bool magic_bytes(const struct sxt_trace_class *trace, uint8_t bytes[4])
{
    const struct sxt_field_class *header = trace->packet_header;
    if (!header || !header->child_count || !(header->children->roles & SXT_ROLE_MAGIC) ||
        header->children->length != 32 || header->children->reversed)
        return false;
    if (header->children->big_endian)
        sxt_store_be32(bytes, SXT_PACKET_MAGIC);
    else
        sxt_store_le32(bytes, SXT_PACKET_MAGIC);
    return true;
}

// Finds the first sound head that starts in [from, to), or else gives `to`.
static struct sxt_error *search(struct sxt_packet_source *source, uint64_t from, uint64_t to, uint64_t *ret)
{
    uint8_t magic[4];
    *ret = to;
    if (!magic_bytes(source->trace, magic))
        return NULL;
    for (size_t wanted = SEARCH_BYTES; from < to;) {
        struct sxt_view view;
        SXT_TRY(sxt_window_view(&source->window, from, wanted, source->limit, &view));
        if (view.length < sizeof(magic))
            return NULL;
        const uint8_t *match = memmem(view.data, view.length, magic, sizeof(magic));
        // After a false match, what is left of the view is searched before any more is read.
        wanted = match ? sizeof(magic) : SEARCH_BYTES;
        from += match ? (size_t)(match - view.data) : view.length - sizeof(magic) + 1;
        if (!match || from >= to)
            continue;
        struct sxt_head head;
        SXT_AUTO(sxt_error) struct sxt_error *unsound = peek(source, from, MOST_SOUGHT_HEAD_BYTES, &head);
        if (!unsound) {
            *ret = from;
            return NULL;
        }
        from++;
    }
    return NULL;
}

struct sxt_error *sxt_packet_damage(struct sxt_packet_source *source, struct sxt_error *cause,
                                    uint64_t offset, uint64_t resume, sxt_ns resume_time)
{
    if (cause->code == SXT_E_NO_MEMORY)
        return cause;
    SXT_AUTO(sxt_error) struct sxt_error *original = cause;
    source->damaged_places++;
    if (!source->log)
        return NULL;
    // Each chunk beyond the new end of a file fails in its own way, for the one reason.
    struct stat status;
    if (stat(source->window.path, &status) == 0 &&
        (uint64_t)status.st_size < SXT_MIN(source->limit, resume + 1)) {
        sxt_error_destroy(original);
        original = sxt_fail(SXT_E_IO,
                            "the file shrank to this size while it was being read; all the rest is skipped");
        offset = resume = (uint64_t)status.st_size;
        resume_time = SXT_NS_MAX;
    }
    struct sxt_span span = {source->last_time, resume_time};
    if (source->stream && source->stream->clock_steps.count) {
        if (span.begin != SXT_NS_MIN)
            span.begin =
                sxt_ns_add(span.begin, sxt_stream_shift(source->stream, source->file, 8 * offset - !!offset));
        span.end = sxt_ns_add(span.end, sxt_stream_shift(source->stream, source->file, 8 * resume + 7));
    }
    span.begin = SXT_MIN(span.begin, span.end);
    // What is found while a stream is indexed goes among that stream's losses.
    span = source->check_sizes ? SXT_EMPTY_SPAN : span;
    uint64_t skipped = resume - offset;
    struct sxt_error *err = skipped ? sxt_fail(original->code, "%s; skipped %" PRIu64 " byte%s",
                                               original->message, skipped, skipped == 1 ? "" : "s")
                                    : SXT_TAKE(original);
    return sxt_damage_note(source->log, (struct sxt_damage){
                                            .error = sxt_error_at_offset(err, source->window.path, offset),
                                            .trace = source->trace,
                                            .stream = source->stream,
                                            .span = span,
                                            .skipped_bytes = skipped,
                                        });
}

static sxt_ns time_at(struct sxt_packet_source *source, uint64_t offset)
{
    struct sxt_head head;
    if (offset >= source->limit)
        return SXT_NS_MAX;
    SXT_AUTO(sxt_error) struct sxt_error *unsound = sxt_packet_peek(source, offset, &head);
    if (unsound || !head.roles.whole_clock || !head.packet.cls->clock)
        return SXT_NS_MAX;
    return sxt_clock_time(head.packet.cls->clock, head.roles.clock);
}

struct sxt_error *sxt_zero_tail_error(void)
{
    return sxt_fail(SXT_E_CORRUPT, "only zeros follow, so the stream ends here");
}

static struct sxt_error *skip_unsound(struct sxt_packet_source *source, struct sxt_error *cause)
{
    uint64_t start = source->offset, zeros = source->limit;
    sxt_error_destroy(sxt_window_zero_tail(&source->window, start, source->limit, &zeros));
    if (zeros == start) {
        sxt_error_destroy(cause);
        source->offset = source->limit;
        return sxt_packet_damage(source, sxt_zero_tail_error(), start, source->limit, SXT_NS_MAX);
    }
    // A file that cannot be read cannot be searched either; `cause` already says so.
    sxt_error_destroy(search(source, start + 1, source->limit, &source->offset));
    return sxt_packet_damage(source, cause, start, source->offset, time_at(source, source->offset));
}

// Where to start looking for a packet that this one's size has swallowed, or its end if there is no cause to
// look.
static uint64_t suspect_from(struct sxt_packet_source *source, const struct sxt_head *head)
{
    uint64_t start = head->packet.offset, end = start + head->size;
    uint64_t head_end = start + sxt_packet_head_size(&head->packet),
             content_end = start + head->content_bits / 8;
    if (head->size > source->limit - start)
        return head_end;
    if (!source->check_sizes)
        return end;
    if (end < source->limit) {
        struct sxt_head next;
        SXT_AUTO(sxt_error) struct sxt_error *unsound = sxt_packet_peek(source, end, &next);
        if (unsound)
            return head_end;
        if (next.roles.sequence.value == head->roles.sequence.value + 1)
            return end;
    }
    return end - content_end >= content_end - start ? content_end : end;
}

// A packet ends early where the file does, or where another sound one starts inside it.
static struct sxt_error *settle_size(struct sxt_packet_source *source, struct sxt_head *head)
{
    uint64_t start = source->offset, claimed = head->size, from = suspect_from(source, head), end;
    if (from == start + claimed && from <= source->limit)
        return NULL;
    sxt_error_destroy(search(source, from, start + SXT_MIN(claimed, source->limit - start), &end));
    if (end - start < claimed) {
        struct sxt_error *cause = sxt_fail(
            SXT_E_CORRUPT,
            "the packet claims %" PRIu64 " bytes, but %s after %" PRIu64 "; its whole events are kept",
            claimed, end == source->limit ? "the file ends" : "the next one starts", end - start);
        SXT_TRY(sxt_packet_damage(source, cause, start, start, time_at(source, end)));
    }
    SXT_TRY(sxt_packet_peek(source, start, head)); // The search moved the window.
    head->size = end - start;
    head->cut = head->content_bits > 8 * head->size;
    head->content_bits = SXT_MIN(head->content_bits, 8 * head->size);
    return NULL;
}

struct sxt_error *sxt_packet_next(struct sxt_packet_source *source, struct sxt_head *head, bool *found)
{
    for (*found = false; source->offset < source->limit;) {
        struct sxt_error *unsound = sxt_packet_peek(source, source->offset, head);
        if (unsound || (unsound = settle_size(source, head))) {
            SXT_TRY(skip_unsound(source, unsound));
            continue;
        }
        source->offset += head->size;
        struct sxt_packet_facts facts = sxt_head_facts(head);
        source->clock = facts.end;
        if ((facts.seen & SXT_ROLE_CLOCK) && head->packet.cls->clock)
            source->last_time = sxt_clock_time(head->packet.cls->clock, head->cut ? facts.begin : facts.end);
        *found = true;
        break;
    }
    return NULL;
}
