// message_graphs.h: keeps the graphs of the first few questions open, so that panning does not infer the
// question again.
#pragma once

#include "index/question_graph.h"
#include "timeline/timeline.h"

// The graph is borrowed from those that are kept, or else from `spare`, which starts out zeroed.
SXT_MUST_USE struct sxt_error *sxt_timeline_messages(struct sxt_timeline *timeline,
                                                     const struct sxt_question *question,
                                                     struct sxt_graph_file *spare,
                                                     const struct sxt_graph **ret);
