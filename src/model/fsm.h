// fsm.h: what the state machines and call stacks of Trace Compass's XML add to a model's statements.
//
// Each transition is a handler of its own, `if CONDITIONS then ACTIONS; go STATE`, that runs for a scenario
// which is in the handler's state. A scenario's variables are attributes below `scenarios/MACHINE/SLOT`.
#pragma once

#include "expr/syntax.h"

// The states of every machine. Its own follow them.
enum {
    SXT_PRECONDITION, // Not a scenario's: the machine sees an event only if this is left.
    SXT_FINAL,
    SXT_INITIAL,
};

struct sxt_fsm {
    const char *name;
    uint32_t state_count;
    bool multiple;  // Another scenario may start once one has.
    bool consuming; // An event moves at most one scenario.
    bool returns;   // A transition leads to the initial state.
    bool has_preconditions, makes_segments;
};

// Where a handler stands in a machine.
struct sxt_transition {
    const struct sxt_fsm *machine; // NULL for an ordinary handler.
    uint32_t from;
    // If not NULL, the condition needs these to be equal: a variable, which is the same one throughout the
    // machine, and something that is the same for every scenario.
    const struct sxt_syntax *variable, *wanted;
    const void *test; // Transitions that share it want the same.
};

// What the parts of an attribute node stand for, in XML.
enum sxt_reading {
    SXT_READ_PATH,
    SXT_READ_TOP,    // A path too. In XML, a stack otherwise gives its depth.
    SXT_READ_CHOICE, // Pairs of a condition and its value, and then the value for when none holds.
    SXT_READ_CAST,   // A value, and an `enum sxt_cast`.
    SXT_READ_SLOT,   // The number that the scenario holds among the children of this path.
    SXT_READ_BIRTH,  // Since when the scenario has been waiting to start.
    SXT_READ_PID,    // $pid and $tid. Trace Compass takes ftrace's word for it, which calls a thread a pid.
    SXT_READ_LIST,   // No value; the parts of a segment or a call.
};

// A segment's list. The rest are pairs of a name and a value.
enum { SXT_SEGMENT_NAME, SXT_SEGMENT_BEGIN, SXT_SEGMENT_END, SXT_SEGMENT_DURATION, SXT_SEGMENT_FIELDS };

// The list of a change that may be to a call stack. Its thread is the value that the attribute
// SXT_CALL_HOLDER has after the event, or else the first of the rest that is a number.
enum {
    SXT_CALL_FITS,
    SXT_CALL_COMM,
    SXT_CALL_OWN_TID,
    SXT_CALL_HOLDER,
    SXT_CALL_THREADS,
    SXT_CALL_PARTS = SXT_CALL_THREADS + 3
};
