// question_graph.h: graphs that are made for one question, such as that of the user's messages, and then kept
// in the cache. They depend on the order of events across hosts, so the set's clocks are part of their key.
#pragma once

#include "index/graphs.h"
#include "match/infer.h"

struct sxt_graph_recipe {
    const char *kind;        // A lower-case word.
    struct sxt_str question; // Whatever else decides the graph.
    struct sxt_error *(*write)(const void *context, struct sxt_graph_writer *writer);
    const void *context;
};

// `file` starts out zeroed, in both.
SXT_MUST_USE struct sxt_error *sxt_question_graph_open(const struct sxt_set *set,
                                                       const struct sxt_graph_recipe *recipe,
                                                       struct sxt_graph_file *file);
// An edge from thread to thread for each pair of events. The question must be complete.
SXT_MUST_USE struct sxt_error *sxt_message_graph_open(const struct sxt_set *set,
                                                      const struct sxt_question *question,
                                                      struct sxt_graph_file *file);
