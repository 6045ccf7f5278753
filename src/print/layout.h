// layout.h: how the parts of an event make a line, in each format.
//
//     text   [time] (delta) host name:         { packet }, { common }, { specific }, { payload }
//     JSON   {"time":1      ,"host":"h","cpu": 0 ... "a":1 ,"b":2      ,"c":3},"fields":{...}}
//            stamp          heading            cpu packet  common      own
//
// In JSON and CSV the `name` piece follows the CPU, and the three contexts share one object.
#pragma once

#include "print/steps.h"
#include "print/style.h"

enum { SXT_CONTEXT_WORDS = 4 };

// All that is constant for one event class. Its texts can be read SXT_LITERAL_CHUNK bytes past their ends.
struct sxt_layout {
    struct sxt_str heading, name;
    struct sxt_script common, own;
    size_t room; // For all of them.
    bool walks;
    // The size of the common context, if its text follows from a few whole bytes, and which those are; or 0.
    uint64_t context_bits, context_masks[SXT_CONTEXT_WORDS];
};

// `common` is shared by the classes of a stream class, and is compiled if it has no steps yet.
SXT_MUST_USE struct sxt_error *sxt_layout_create(const struct sxt_print_style *style,
                                                 const struct sxt_event *event, struct sxt_script *common,
                                                 struct sxt_arena *arena, const struct sxt_layout **ret);

// Writes what the event's packet adds to the line.
void sxt_write_packet(const struct sxt_print_style *style, const struct sxt_event *event,
                      struct sxt_field_writer *writer);
