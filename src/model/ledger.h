// ledger.h: the attributes of one replay, and what is in doubt about them.
//
// A change that may or may not have happened, to an attribute that cannot be named, is a *hazard*: it makes
// every attribute that fits its path unknown, those that only come to light later included. Like the writer,
// a ledger keeps its first failure and carries on harmlessly.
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

struct sxt_ledger {
    struct sxt_shortcut shortcuts[SXT_SHORTCUTS];
    struct sxt_history_writer *writer;
    struct sxt_error *error;
    SXT_ARRAY(struct sxt_ledger_node) nodes; // By attribute.
    SXT_ARRAY(struct sxt_ledger_hazard) hazards;
    uint64_t settled; // Rises whenever an attribute gets a known state.
};

void sxt_ledger_deinit(struct sxt_ledger *ledger);

// Takes `err`, which may be NULL.
bool sxt_ledger_succeeds(struct sxt_ledger *ledger, struct sxt_error *err);

// Makes the attribute if it is new.
sxt_attr sxt_ledger_attr(struct sxt_ledger *ledger, const struct sxt_address *address);
struct sxt_state sxt_ledger_read(struct sxt_ledger *ledger, const struct sxt_address *address);

void sxt_ledger_set(struct sxt_ledger *ledger, sxt_attr attr, sxt_ns time, struct sxt_state state);
void sxt_ledger_push(struct sxt_ledger *ledger, sxt_attr attr, sxt_ns time, struct sxt_state state);
// False if the stack is known to be empty.
bool sxt_ledger_pop(struct sxt_ledger *ledger, sxt_attr attr, sxt_ns time);
void sxt_ledger_clear(struct sxt_ledger *ledger, sxt_attr attr, sxt_ns time);

// `verb` may or may not have been done to this attribute. The times are those of a hazard.
void sxt_ledger_doubt(struct sxt_ledger *ledger, sxt_attr attr, enum sxt_verb verb, sxt_ns since,
                      sxt_ns until);
void sxt_ledger_add_hazard(struct sxt_ledger *ledger, struct sxt_hazard hazard);
