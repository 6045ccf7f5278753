// file_watch.h: notices when the files that the server shows are no longer those that it opened. Thread-safe.
#pragma once

#include "server/dataset.h"

struct sxt_file_watch;

// `dataset` is borrowed. It has corrected clocks, if there are any.
SXT_MUST_USE struct sxt_error *sxt_file_watch_create(const struct sxt_dataset *dataset,
                                                     struct sxt_file_watch **ret);
void sxt_file_watch_destroy(struct sxt_file_watch *watch);
SXT_DEFINE_AUTO(sxt_file_watch)

enum sxt_file_change {
    SXT_FILES_SAME,
    SXT_FILES_GROWN,    // There are more files, or longer ones. What was opened can still be read.
    SXT_FILES_REPLACED, // It cannot.
};

// The worst that has happened by now to the files of the traces and models. The dataset's monitor is warned.
enum sxt_file_change sxt_file_watch_look(struct sxt_file_watch *watch);

#define SXT_CHANGED "the traces' files have changed since they were opened"
#define SXT_CHANGED_HINT "start 'sextant view' again to see them as they are now"
