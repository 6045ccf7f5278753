// attributes.h: the attributes of one replay, and what is in doubt about them.
//
// A change that may or may not have happened, to an attribute that cannot be named, is a *hazard*: it makes
// every attribute that fits its path unknown, those that only come to light later included. Like the writer,
// this keeps its first failure and carries on harmlessly.
#pragma once

#include "base/digits.h"
#include "expr/term.h"
#include "history/writer.h"
#include "model/source.h"

// A compiled path, with the names that one event gives to its computed levels.
struct sxt_address {
    const struct sxt_term *path;
    struct sxt_str names[SXT_MAX_ATTR_DEPTH];
    char digits[SXT_MAX_ATTR_DEPTH][SXT_DIGITS_ROOM];
};

struct sxt_hazard {
    enum sxt_verb verb;
    const struct sxt_term *path; // A computed level stands for any name,
    int32_t cpu;                 // but `{$cpu}` for this one, unless it is SXT_NO_CPU.
    sxt_ns since, until;         // Before `until` it may happen again, so nothing settles the attributes.
};

enum { SXT_SHORTCUTS = 4096 };

// Where a constant level of a path leads from one parent.
struct sxt_shortcut {
    const struct sxt_term *name;
    sxt_attr parent, child;
};

struct sxt_attributes {
    struct sxt_shortcut shortcuts[SXT_SHORTCUTS];
    struct sxt_history_writer *writer;
    struct sxt_error *error;
    SXT_ARRAY(struct sxt_attributes_node) nodes; // By attribute.
    SXT_ARRAY(struct sxt_attributes_hazard) hazards;
    uint64_t settled; // Rises whenever an attribute gets a known state.
};

void sxt_attributes_deinit(struct sxt_attributes *attributes);

// Takes `err`, which may be NULL.
bool sxt_attributes_succeeds(struct sxt_attributes *attributes, struct sxt_error *err);

// Makes the attribute if it is new.
sxt_attr sxt_attributes_attr(struct sxt_attributes *attributes, const struct sxt_address *address);
// With `by_depth`, a stack gives how many values it has, and not its top.
struct sxt_state sxt_attributes_read(struct sxt_attributes *attributes, const struct sxt_address *address,
                                     bool by_depth);
// The same, by depth, of an attribute that exists.
struct sxt_state sxt_attributes_query(const struct sxt_attributes *attributes, sxt_attr attr);

void sxt_attributes_set(struct sxt_attributes *attributes, sxt_attr attr, sxt_ns time,
                        struct sxt_state state);
// Replaces the latest change, unless that made it unknown: then it holds from `time`.
void sxt_attributes_update(struct sxt_attributes *attributes, sxt_attr attr, sxt_ns time,
                           struct sxt_state state);
void sxt_attributes_push(struct sxt_attributes *attributes, sxt_attr attr, sxt_ns time,
                         struct sxt_state state);
// False if the stack is known to be empty.
bool sxt_attributes_pop(struct sxt_attributes *attributes, sxt_attr attr, sxt_ns time);
void sxt_attributes_clear(struct sxt_attributes *attributes, sxt_attr attr, sxt_ns time);

// `verb` may or may not have been done to this attribute. The times are those of a hazard.
void sxt_attributes_doubt(struct sxt_attributes *attributes, sxt_attr attr, enum sxt_verb verb, sxt_ns since,
                          sxt_ns until);
void sxt_attributes_add_hazard(struct sxt_attributes *attributes, struct sxt_hazard hazard);
