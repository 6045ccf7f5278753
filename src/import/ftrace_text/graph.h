// graph.h: the lines of the function_graph tracer (kernel/trace/trace_functions_graph.c).
//
//     [TIME |] [CPU)] [NAME-TID |] [FLAGS |] [DURATION |] CALL      from the kernel
//     funcgraph_entry: [DURATION] | CALL                            from trace-cmd, after a heading
#pragma once

#include "import/ftrace_text/heading.h"

enum sxt_graph_kind {
    SXT_GRAPH_ENTRY,  // function() {
    SXT_GRAPH_LEAF,   // function();
    SXT_GRAPH_EXIT,   // } or } /* function */
    SXT_GRAPH_EVENT,  // /* any other event */
    SXT_GRAPH_SWITCH, // NAME-TID => NAME-TID
    SXT_GRAPH_DECORATION,
};

struct sxt_graph_line {
    enum sxt_graph_kind kind;
    struct sxt_str text; // The function, if it is shown; or the event.
    uint32_t depth;
    uint64_t duration;
    bool has_duration, has_time, has_task;
};

// After a switch, the heading has the thread that comes.
bool sxt_parse_graph_line(struct sxt_str line, struct sxt_line_heading *heading, struct sxt_graph_line *ret);
bool sxt_parse_graph_body(struct sxt_str body, struct sxt_graph_line *ret);
