// writer.h: builds a history (history.h) in one pass, in memory that does not grow with the number of
// changes, attributes or strings.
//
// Time must not go back within one attribute, but attributes are independent: a model that learns late what
// has long been so may date the change back, as far as that attribute's latest one. A change at or before the
// latest one's time replaces it. Calls report nothing: the first failure sticks, and later calls do no harm.
// One thread at a time.
//
// Setting the state that an attribute already has is no change. A change that was replaced keeps its time,
// and still counts as the latest, even if it now changes nothing. Changes to SXT_NONE are ignored.
#pragma once

#include "history/history.h"

struct sxt_history_writer;

// `fd` is an empty file, open for reading and writing, and stays the caller's. `path` is for errors.
SXT_MUST_USE struct sxt_error *sxt_history_writer_create(int fd, const char *path,
                                                         struct sxt_history_writer **ret);
void sxt_history_writer_destroy(struct sxt_history_writer *writer);
SXT_DEFINE_AUTO(sxt_history_writer)

// Smaller sizes than the usual ones, for tests. 0 keeps the usual one. No answer depends on them, except in
// how approximate a summary may be.
struct sxt_writer_tuning {
    unsigned leaf_changes, node_children; // At least 2.
    size_t open_bytes;                    // For unfinished blocks, which are set aside in the file past it.
    size_t held_bytes;                    // For stacks: SXT_E_LIMIT past it.
    bool frugal;                          // Keeps next to no attributes and strings in memory.
};

// Before anything else.
void sxt_writer_tune(struct sxt_history_writer *writer, struct sxt_writer_tuning tuning);

// Makes the child if it is new. SXT_NONE if that fails.
sxt_attr sxt_writer_attr(struct sxt_history_writer *writer, sxt_attr parent, struct sxt_str name);
// Or SXT_NONE, which `parent` may be too.
sxt_attr sxt_writer_find(const struct sxt_history_writer *writer, sxt_attr parent, struct sxt_str name);
sxt_attr sxt_writer_first_child(const struct sxt_history_writer *writer, sxt_attr parent);
sxt_attr sxt_writer_next_sibling(const struct sxt_history_writer *writer, sxt_attr attr);

// Strings are interned, a boolean is an integer, and null is unknown.
struct sxt_state sxt_writer_state(struct sxt_history_writer *writer, struct sxt_value value);
// For text of which there may be millions, and that is only ever shown: equal ones may be unequal states.
struct sxt_state sxt_writer_label(struct sxt_history_writer *writer, struct sxt_str text);
// Text is borrowed from the writer.
struct sxt_value sxt_writer_value(const struct sxt_history_writer *writer, struct sxt_state state);

void sxt_writer_set(struct sxt_history_writer *writer, sxt_attr attr, sxt_ns time, struct sxt_state state);
// The latest state.
struct sxt_state sxt_writer_get(const struct sxt_history_writer *writer, sxt_attr attr);

// An attribute's value is the top of its stack: a push covers it, a pop uncovers it, a set replaces the top.
void sxt_writer_push(struct sxt_history_writer *writer, sxt_attr attr, sxt_ns time, struct sxt_state state);
// False, and nothing changes, if nothing was pushed.
bool sxt_writer_pop(struct sxt_history_writer *writer, sxt_attr attr, sxt_ns time);
// Drops the whole stack, and sets the attribute.
void sxt_writer_reset(struct sxt_history_writer *writer, sxt_attr attr, sxt_ns time, struct sxt_state state);

// Hands over the failure, if there was one. Ask now and then, to stop early.
SXT_MUST_USE struct sxt_error *sxt_writer_error(struct sxt_history_writer *writer);
// Completes the file.
SXT_MUST_USE struct sxt_error *sxt_writer_finish(struct sxt_history_writer *writer, struct sxt_span span);
