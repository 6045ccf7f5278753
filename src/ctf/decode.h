// decode.h: finds the events in bytes of a packet that are in memory. This is the hot loop of every command.
#pragma once

#include "ctf/wraps.h"

struct sxt_decoder {
    const struct sxt_packet *packet;
    const bool *classes; // Those to deliver, by index; NULL for all.
    bool general_path;   // Use no plan. For tests.

    const uint8_t *data;
    uint64_t origin;  // The bit of the packet at which `data` starts.
    uint64_t at, end; // Bits of the packet: the next event, and the end of what is in memory.
    uint64_t stop;    // No event starts here or later. It is at most `end`.
    uint64_t clock;
    uint64_t period; // As sxt_clock_period gives it.

    struct sxt_wraps wraps;
    bool undecided;   // It stopped before a long step that `wraps` has not settled. The caller clears this.
    bool whole_stamp; // The last event on the general path had all of the clock.

    uint64_t *tally;     // Only during sxt_decode_tally.
    sxt_ns clock_origin; // The time at which the clock reads 0.
    unsigned steadiness; // Rises while events are the size of the one before.

    // The first event whose time stepped back. The caller clears `bit`.
    struct {
        uint64_t bit, back; // `back` is in cycles.
        bool narrow;
    } odd_step;

    // Why the event at `at` could not be decoded. The caller takes the error, and clears both to go on.
    struct sxt_error *error;
    bool starved;     // More bytes may cure it.
    uint64_t reached; // The bit of the packet up to which it was examined.
};

// Decodes until `events` is full, the bytes end, or an event is bad. Gives the number delivered.
size_t sxt_decode(struct sxt_decoder *decoder, struct sxt_event *events, size_t capacity);

// A copy to try things with: it delivers every class, and never waits for a decision.
static inline struct sxt_decoder sxt_decoder_fork(const struct sxt_decoder *decoder)
{
    struct sxt_decoder copy = *decoder;
    copy.classes = NULL;
    copy.error = NULL;
    copy.wraps.survey = NULL;
    if (copy.wraps.rule == SXT_WRAPS_BY_BOUND)
        copy.wraps.rule = SXT_WRAPS_BY_SIZE;
    return copy;
}

// The same as sxt_decode, but each event only adds one to its class's place in `tally`, whatever `classes`
// says.
void sxt_decode_tally(struct sxt_decoder *decoder, uint64_t *tally);
