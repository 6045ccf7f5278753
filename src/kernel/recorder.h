// recorder.h: the observer that writes what the Linux model knows into a history, as history/schema.h
// describes.
#pragma once

#include "history/writer.h"
#include "kernel/machine.h"

// Goes into cache keys. It changes whenever the same trace would give another history.
enum { SXT_KERNEL_MODEL_VERSION = 10 };

struct sxt_recorder;

// Both are borrowed. Run the machine with *observer, then finish the writer with the machine's span.
SXT_MUST_USE struct sxt_error *sxt_recorder_create(const struct sxt_machine *machine,
                                                   struct sxt_history_writer *writer,
                                                   struct sxt_observer *observer, struct sxt_recorder **ret);
void sxt_recorder_destroy(struct sxt_recorder *recorder);
SXT_DEFINE_AUTO(sxt_recorder)
