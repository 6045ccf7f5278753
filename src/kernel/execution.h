// execution.h: the observer that writes a host's execution graph: what each thread and CPU did, what ended
// each wait, and what made each packet go out. The host has the number 0 in it.
#pragma once

#include "graph/writer.h"
#include "kernel/machine.h"

// Goes into cache keys. It changes whenever the same trace would give another graph.
enum { SXT_EXECUTION_VERSION = 5 };

struct sxt_execution;

// Both are borrowed. Run the machine with *observer, close the execution, then finish the writer.
SXT_MUST_USE struct sxt_error *sxt_execution_create(const struct sxt_machine *machine,
                                                    struct sxt_graph_writer *writer,
                                                    struct sxt_observer *observer,
                                                    struct sxt_execution **ret);
// Ends whatever is still going on at the end of the trace.
void sxt_execution_close(struct sxt_execution *execution);
void sxt_execution_destroy(struct sxt_execution *execution);
SXT_DEFINE_AUTO(sxt_execution)
