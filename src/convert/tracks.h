// tracks.h: a Perfetto file being written: its packets, and the tracks that they lie on. Packets need no
// order, as Perfetto sorts them. A track is described when it is first used. One thread at a time.
#pragma once

#include "base/string_table.h"
#include "convert/protobuf.h"
#include "query/query.h"

// The numbers of fields, from Perfetto's protos/perfetto/trace.
enum { TRACE_PACKET = 1 };
enum {
    PACKET_FTRACE = 1,
    PACKET_TIME = 8,
    PACKET_SEQUENCE = 10,
    PACKET_EVENT = 11,
    PACKET_TRACK = 60,
    PACKET_MACHINE = 98
};
enum {
    EVENT_ANNOTATION = 4,
    EVENT_TYPE = 9,
    EVENT_TRACK = 11,
    EVENT_NAME = 23,
    EVENT_COUNT = 30,
    EVENT_REAL_COUNT = 44,
    EVENT_FLOW = 47,
    EVENT_LAST_OF_FLOW = 48
};
enum { BUNDLE_CPU = 1, BUNDLE_EVENT = 2, BUNDLE_LOST = 3 };
enum sxt_mark_type { SXT_SLICE_BEGIN = 1, SXT_SLICE_END, SXT_INSTANT, SXT_COUNTER };

// A track is a number from 1.
struct sxt_tracks {
    const struct sxt_query *query;
    const char *path;
    int fd;
    struct sxt_text out, key;
    struct sxt_pager pager;
    struct sxt_string_table known;   // What tells each track from the others, by its number less 1.
    struct sxt_recent_owner *recent; // Spares most searches of `known`, which may be on disk.
    struct sxt_expr_list thread;     // $tid, $pid and $comm.
    bool *counts;                    // By class index: its name says that its numbers are counters.
    uint64_t events, flows;
};

SXT_MUST_USE struct sxt_error *sxt_tracks_init(struct sxt_tracks *tracks, const struct sxt_query *query,
                                               const char *path, mode_t withheld);
SXT_MUST_USE struct sxt_error *sxt_tracks_finish(struct sxt_tracks *tracks);
void sxt_tracks_deinit(struct sxt_tracks *tracks);

// A packet's fields go into `out` between these two.
size_t sxt_tracks_open(struct sxt_tracks *tracks, uint32_t host);
SXT_MUST_USE struct sxt_error *sxt_tracks_close(struct sxt_tracks *tracks, size_t packet);

// Whether the query selects the event. One whose time Perfetto cannot hold is an error.
SXT_MUST_USE struct sxt_error *sxt_tracks_want(const struct sxt_tracks *tracks, const struct sxt_event *event,
                                               struct sxt_expr_env *env, bool *ret);

struct sxt_track_mark {
    sxt_ns time;
    uint32_t host, track;
};

// Where an event belongs: on its thread's track, or else on its CPU's or its host's.
SXT_MUST_USE struct sxt_error *sxt_tracks_place(struct sxt_tracks *tracks, const struct sxt_event *event,
                                                struct sxt_expr_env *env, struct sxt_track_mark *ret);
// Moves the mark to a named track below its own, or with a track of 0 to one at the top.
SXT_MUST_USE struct sxt_error *sxt_tracks_descend(struct sxt_tracks *tracks, const char *name,
                                                  bool is_counter, struct sxt_track_mark *mark);
// Writes a track event, which ends with the encoded `fields`.
SXT_MUST_USE struct sxt_error *sxt_tracks_mark(struct sxt_tracks *tracks, struct sxt_track_mark mark,
                                               enum sxt_mark_type type, const struct sxt_text *fields);

// A string, as valid UTF-8.
void sxt_pb_text(struct sxt_text *out, unsigned field, struct sxt_str text);
// A named value, for a track event's fields.
void sxt_pb_annotate(struct sxt_text *out, const char *name, struct sxt_value value);
// Appends the event's context and payload as annotations, and writes those of its fields that are counters.
SXT_MUST_USE struct sxt_error *sxt_tracks_fields(struct sxt_tracks *tracks, const struct sxt_event *event,
                                                 struct sxt_track_mark mark, struct sxt_arena *scratch,
                                                 struct sxt_text *out);

// Writes the events that pair up, as slices and flows, and marks their classes in `taken`.
SXT_MUST_USE struct sxt_error *sxt_tracks_add_pairs(struct sxt_tracks *tracks, bool *taken);

// The hosts go first. The losses go last, as some damage only shows in reading.
SXT_MUST_USE struct sxt_error *sxt_tracks_add_hosts(struct sxt_tracks *tracks);
SXT_MUST_USE struct sxt_error *sxt_tracks_add_losses(struct sxt_tracks *tracks);
