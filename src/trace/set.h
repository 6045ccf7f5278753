// set.h: the trace set, which is everything that one command reads.
//
//     set ─► hosts ─► traces ─► streams
//
// Once it is open (open.h), events are read in any order with a scan (scan.h), or in time order with a cursor
// (cursor.h), by any number of threads. In a team, each peer reads only its own hosts (team_share.h).
#pragma once

#include "base/cache.h"
#include "base/monitor.h"
#include "base/team.h"
#include "base/transform.h"
#include "ctf/damage.h"
#include "ctf/event.h"
#include "ctf/stream.h"
#include "trace/state_lookup.h"
#include "trace/thread_lookup.h"

struct sxt_host {
    const char *name; // Unique in the set.
    uint32_t index;
    uint32_t owner;                   // In a team, the peer that reads it.
    const struct sxt_trace *kernel;   // The largest of its kernel traces, or NULL.
    struct sxt_transform transform;   // From its own clock to the set's.
    bool set_by_hand;                 // The user says how its clock relates to the others: by this `offset`,
    sxt_ns offset;                    // which the transform includes.
    struct sxt_thread_lookup *lookup; // The set's, if it can tell of this host; or NULL.
    struct sxt_state_lookup *state;   // The set's.
};

// There are three clocks. A stream's is what its metadata says. A host's own is its kernel trace's, which all
// its traces are moved to; what is built from a host keeps that time. The set's is what events and users
// have: the same, until hosts are synchronized.
static inline sxt_ns sxt_host_time(const struct sxt_host *host, sxt_ns own_time)
{
    return host->transform.count ? sxt_transform_apply(host->transform, own_time) : own_time;
}

static inline sxt_ns sxt_host_own_time(const struct sxt_host *host, sxt_ns time)
{
    return sxt_transform_invert(host->transform, time);
}

struct sxt_known_span {
    atomic_bool ready;
    _Atomic sxt_ns begin, end;
};

struct sxt_capture_fit {
    sxt_ns bound;  // How far a packet's time may be from the truth.
    sxt_ns middle; // When `shift` is right, on the host's own clock,
    double drift;  // and how much it lacks for each nanosecond after that.
};

struct sxt_trace {
    const char *path;      // Its folder; the first, when rotation or snapshots spread it over several.
    const char *real_path; // The same with links resolved, where it is a folder.
    const char *name;  // As babeltrace2 names it, or NULL: the host's name and the path below the argument.
    const char *below; // Its folder's path below the argument; empty for the argument itself.
    const char *metadata; // The file that it is read with.
    const char *source;   // The file that it was imported from, where that can be read; or NULL.
    size_t folder_count;
    uint32_t index;
    const struct sxt_host *host;
    struct sxt_trace_class *cls;
    struct sxt_stream *streams; // A slice of the set's.
    size_t stream_count;
    const struct sxt_event_class **classes; // A slice of the set's.
    size_t class_count;
    sxt_ns shift; // From its streams' clock to its host's own.
    // Of a capture whose `shift` was fitted to its host's packets (capture_fit.h); else zeroed.
    struct sxt_capture_fit fit;
    struct sxt_known_span *known_span;
    uint32_t owner;                  // Its host's.
    struct sxt_cache_key owners_key; // What sxt_trace_key gave there.
};

// Whether an LTTng tracer wrote it, and whether it is of a kernel, by LTTng or by any other.
bool sxt_trace_is_lttng(const struct sxt_trace *trace);
bool sxt_trace_is_kernel(const struct sxt_trace *trace);
// Whether it is a packet capture. Its events are read with import/pcap/events.h.
bool sxt_trace_is_capture(const struct sxt_trace *trace);

uint64_t sxt_trace_bytes(const struct sxt_trace *trace);

// From one step back of a clock to the next (stretches.h).
struct sxt_stretch {
    struct sxt_span recorded; // On the host's own clock.
    sxt_ns shift;             // What counting on adds to that.
};

struct sxt_set {
    struct sxt_host *hosts; // In name order.
    struct sxt_trace *traces;
    struct sxt_stream *streams;
    const struct sxt_event_class **classes; // By their index. Several may share a name.
    size_t host_count, trace_count, stream_count, class_count;

    // What the hosts' transforms are borrowed from, once a layer above has synchronized them; or NULL.
    struct sxt_solution *solution;
    void (*destroy_solution)(struct sxt_solution *solution);

    struct sxt_damage_log *damage;    // Grows as events are read.
    struct sxt_thread_lookup *lookup; // Owned; or NULL.
    struct sxt_state_lookup *state;   // The same.
    const char *implied_sync; // If the clocks went by a command's own events: the options that say so.
    const struct sxt_question *implied_messages; // Those events; or NULL.
    struct sxt_monitor *monitor;
    struct sxt_team *team; // Or NULL.
    unsigned jobs;
    bool general_path;
    size_t window_bytes;
    SXT_ARRAY(struct sxt_stretch) stretches;
    SXT_ARRAY(struct sxt_cache_entry) archives;
    SXT_ARRAY(struct sxt_trace_class *) left_out; // Of traces that only repeat others.
    struct sxt_arena arena;
};

void sxt_set_destroy(struct sxt_set *set);
SXT_DEFINE_AUTO(sxt_set)

// The trace that `cls` describes; or NULL.
const struct sxt_trace *sxt_set_trace_of(const struct sxt_set *set, const struct sxt_trace_class *cls);

bool sxt_host_has_capture(const struct sxt_set *set, const struct sxt_host *host);

static inline bool sxt_host_is_ours(const struct sxt_set *set, const struct sxt_host *host)
{
    return !set->team || host->owner == set->team->rank;
}

// Evaluating an expression cannot fail, so ask this before trusting what came of it. A failure lasts.
SXT_MUST_USE static inline struct sxt_error *sxt_thread_lookup_failure(const struct sxt_set *set)
{
    SXT_TRY(set->state ? set->state->failure(set->state) : NULL);
    return set->lookup ? set->lookup->failure(set->lookup) : NULL;
}

// A time of the stream's own clock, such as a loss's, on the clock that the set gives events.
sxt_ns sxt_stream_time(const struct sxt_stream *stream, sxt_ns own_time);
// The same, on its host's own clock.
struct sxt_span sxt_stream_own_span(const struct sxt_stream *stream, struct sxt_span span);
struct sxt_span sxt_stream_span(const struct sxt_stream *stream, struct sxt_span own_span);

// From the first event to the last; empty if no event has a time. Only the ends of a stream are read, if it
// is seekable, and only once.
SXT_MUST_USE struct sxt_error *sxt_trace_span(const struct sxt_set *set, const struct sxt_trace *trace,
                                              struct sxt_span *ret);
SXT_MUST_USE struct sxt_error *sxt_set_span(const struct sxt_set *set, struct sxt_span *ret);

SXT_MUST_USE struct sxt_error *sxt_trace_own_span(const struct sxt_set *set, const struct sxt_trace *trace,
                                                  struct sxt_span *ret);
SXT_MUST_USE struct sxt_error *sxt_host_own_span(const struct sxt_set *set, const struct sxt_host *host,
                                                 struct sxt_span *ret);

// Spares sxt_trace_own_span its reading.
void sxt_trace_know_span(const struct sxt_trace *trace, struct sxt_span own_span);

// All that decides the trace's events on its host's own clock: its files, and how they were opened.
SXT_MUST_USE struct sxt_error *sxt_trace_key(const struct sxt_set *set, const struct sxt_trace *trace,
                                             struct sxt_cache_key *ret);
// Adds that of each of the host's traces.
SXT_MUST_USE struct sxt_error *sxt_host_key(const struct sxt_set *set, const struct sxt_host *host,
                                            struct sxt_cache_key *key);

// Which events to read. Start from SXT_EVERYTHING. The arrays are borrowed while reading.
struct sxt_selection {
    struct sxt_span span;
    const bool *classes; // By class index; NULL for all.
    const bool *streams; // By stream index; NULL for all.
    bool own_clock;      // The span and the events are on each host's own clock.
};

#define SXT_EVERYTHING ((struct sxt_selection){.span = SXT_ALL_TIME})
