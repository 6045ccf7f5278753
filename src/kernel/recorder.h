// recorder.h: the observer that writes what the Linux model knows into a history, as history/schema.h
// describes.
#pragma once

#include "history/writer.h"
#include "kernel/machine.h"

// Goes into cache keys. It changes whenever the same trace would give another history.
enum { SXT_KERNEL_MODEL_VERSION = 14 };

// Runs the machine, through `run` unless that is NULL, and finishes the writer.
SXT_MUST_USE struct sxt_error *sxt_record_history(struct sxt_machine *machine,
                                                  struct sxt_history_writer *writer, sxt_replay_fn *run,
                                                  void *context);
