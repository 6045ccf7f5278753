// execution.h: the observer that writes a host's execution graph: what each thread and CPU did, what ended
// each wait, and what made each packet go out. The host has the number 0 in it.
#pragma once

#include "graph/writer.h"
#include "kernel/machine.h"

// Goes into cache keys. It changes whenever the same trace would give another graph.
enum { SXT_EXECUTION_VERSION = 7 };

// Runs the machine, for `count` other observers too. The caller finishes the writer.
SXT_MUST_USE struct sxt_error *sxt_write_execution(struct sxt_machine *machine,
                                                   struct sxt_graph_writer *writer,
                                                   const struct sxt_observer *others, size_t count);
