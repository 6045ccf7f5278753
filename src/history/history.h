// history.h: the value of any attribute at any past time, read from disk. It knows nothing of traces.
//
// Attributes form a tree of names. Each has a value at every instant, which holds from one change up to the
// next: intervals are [start, end). Before its first change an attribute is unset. An open history never
// changes, and any number of threads may query it. Damage to its file is SXT_E_CORRUPT from whichever call
// meets it.
#pragma once

#include "history/state.h"

struct sxt_history;

// `fd` stays the caller's, and must stay open; `path` is for errors. The cost does not grow with the changes,
// nor the memory with anything.
SXT_MUST_USE struct sxt_error *sxt_history_open(int fd, const char *path, struct sxt_history **ret);
void sxt_history_destroy(struct sxt_history *history);
SXT_DEFINE_AUTO(sxt_history)

// The stretch that the writer said it had covered.
struct sxt_span sxt_history_span(const struct sxt_history *history);
// Whether any call has met damage, so that the file should be built again.
bool sxt_history_is_damaged(const struct sxt_history *history);

// Names and strings are borrowed from the history.
uint32_t sxt_history_attr_count(const struct sxt_history *history);
struct sxt_str sxt_attr_name(const struct sxt_history *history, sxt_attr attr);
sxt_attr sxt_attr_parent(const struct sxt_history *history, sxt_attr attr);
// These three take SXT_NONE too. Children come in order of creation.
sxt_attr sxt_attr_child(const struct sxt_history *history, sxt_attr parent, struct sxt_str name);
sxt_attr sxt_attr_first_child(const struct sxt_history *history, sxt_attr parent);
sxt_attr sxt_attr_next_sibling(const struct sxt_history *history, sxt_attr attr);
// Appends the names from the root down with `/` between them. A `/` or `\` in a name gets a `\` in front.
void sxt_attr_path(const struct sxt_history *history, sxt_attr attr, struct sxt_text *out);

// Unset and unknown are both null.
struct sxt_value sxt_history_value(const struct sxt_history *history, struct sxt_state state);

// The interval that holds `time`, in O(log n). SXT_NONE is unset at all times.
SXT_MUST_USE struct sxt_error *sxt_history_at(const struct sxt_history *history, sxt_attr attr, sxt_ns time,
                                              struct sxt_interval *ret);

// Follows one attribute through time, keeping a block at hand: moving to a nearby time, and above all to the
// next interval, costs next to nothing. One thread at a time.
struct sxt_track;

SXT_MUST_USE struct sxt_error *sxt_track_create(const struct sxt_history *history, sxt_attr attr,
                                                struct sxt_track **ret);
void sxt_track_destroy(struct sxt_track *track);
SXT_DEFINE_AUTO(sxt_track)

// As sxt_history_at. To go through a range, ask each time at the end of the last interval.
SXT_MUST_USE struct sxt_error *sxt_track_at(struct sxt_track *track, sxt_ns time, struct sxt_interval *ret);
