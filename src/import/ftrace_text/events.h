// events.h: writes the events that lines of text stand for.
#pragma once

#include "import/ftrace/fields.h"
#include "import/ftrace_text/graph.h"
#include "import/ftrace_text/numbering.h"

// Set `output.conversion`. The first event decides which of the context's fields the trace has.
struct sxt_text_events {
    struct sxt_ftrace_output output;
    struct sxt_ftrace_fields fields;
    SXT_ARRAY(struct sxt_text_cpu *) cpus;
    struct sxt_map fields_by_name; // From a hash of an event's name to the fewest fields that it has had.
    struct sxt_numbering numbering;
    bool wrapped; // The oldest events were overwritten, so a CPU that starts late has lost some.

    // For a function graph without times.
    bool invented_times;
    SXT_ARRAY(uint64_t) times;
    struct sxt_map time_by_frame;
};

void sxt_text_events_deinit(struct sxt_text_events *events);

// These two give SXT_E_CORRUPT, with no place, for a line that makes no sense. One that is `doubtful` may be
// cut short, so it must have as many fields as others of its name.
SXT_MUST_USE struct sxt_error *sxt_text_event(struct sxt_text_events *events,
                                              const struct sxt_line_heading *heading, struct sxt_str body,
                                              bool doubtful);
SXT_MUST_USE struct sxt_error *sxt_text_graph_event(struct sxt_text_events *events,
                                                    struct sxt_line_heading heading,
                                                    const struct sxt_graph_line *line);
// Events are missing before the CPU's next one. A `count` of 0 is not known.
SXT_MUST_USE struct sxt_error *sxt_text_lose(struct sxt_text_events *events, uint32_t cpu, uint64_t count);
SXT_MUST_USE struct sxt_error *sxt_text_events_finish(struct sxt_text_events *events);
