// packet.h: steps from packet to packet in a stream file, and over whatever lies between them that is not
// one. Indexing and reading both go through here, so they agree on where packets are and on what is damage.
#pragma once

#include "ctf/damage.h"
#include "ctf/roles.h"
#include "ctf/window.h"

#define SXT_PACKET_MAGIC UINT32_C(0xc1fc1fc1)

// A packet's header and context.
struct sxt_head {
    struct sxt_packet packet; // Its `head` borrows from the window.
    struct sxt_roles roles;
    uint64_t size, content_bits; // As far as they are really there.
    bool cut;                    // Some of its content is missing, which has been logged.
};

// What a packet says of itself, whether read from its head or from an index file.
struct sxt_packet_facts {
    uint64_t offset, size, content_bits;
    unsigned seen; // enum sxt_role
    bool whole_clock;
    bool falls_back;     // It claims to end before it begins.
    uint64_t begin, end; // Clock values. The end equals the beginning if it is missing or impossible.
    struct sxt_narrow discarded, sequence;
};

struct sxt_packet_facts sxt_head_facts(const struct sxt_head *head);

struct sxt_packet_source {
    const struct sxt_trace_class *trace;
    const struct sxt_stream_class *cls; // What every packet must be; NULL for any.
    const struct sxt_stream *stream;    // For the log; may be NULL.
    struct sxt_damage_log *log;         // NULL to pass over damage in silence.
    bool check_sizes; // Look where each packet ends, to catch a wrong size. Heads then have no bytes.

    struct sxt_window window;
    uint32_t file;          // Of the stream, if there is one.
    uint64_t offset, limit; // The part of the file that is left.
    uint64_t clock;         // Carries over into a packet that does not set it.
    sxt_ns last_time;       // The latest time known to be sound, or SXT_NS_MIN.
    uint64_t damaged_places;
};

// Reads the head at `offset`, as it claims to be, and does not move.
SXT_MUST_USE struct sxt_error *sxt_packet_peek(struct sxt_packet_source *source, uint64_t offset,
                                               struct sxt_head *head);

// Reads the next sound head and moves past its packet. *found is false at the limit.
SXT_MUST_USE struct sxt_error *sxt_packet_next(struct sxt_packet_source *source, struct sxt_head *head,
                                               bool *found);

// Why zeros are not read: a file that was made longer but never written ends in them.
SXT_ERROR_MAKER struct sxt_error *sxt_zero_tail_error(void);

// Logs `cause`, which it takes, as the reason why the bytes from `offset` to `resume` were not used.
SXT_MUST_USE struct sxt_error *sxt_packet_damage(struct sxt_packet_source *source, struct sxt_error *cause,
                                                 uint64_t offset, uint64_t resume, sxt_ns resume_time);
