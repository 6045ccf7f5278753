// dataset.h: what the server shows: a set on one choice of clocks, and its index, which a thread of its own
// builds. There is one for corrected clocks and, once it is asked for, one for raw clocks. Thread-safe.
#pragma once

#include "server/notes.h"
#include "server/route.h"

// All of it is borrowed.
struct sxt_dataset_source {
    const struct sxt_set *set;
    struct sxt_notes *notes; // The set's monitor.
    struct sxt_paths paths;
    const char *traces;                 // The paths, quoted for a shell.
    const struct sxt_setting *settings; // Those that the set was opened with. Others may be among them.
    size_t setting_count;
    const struct sxt_clock_options *clocks; // What those say of clocks.
    struct sxt_texts models;                // Files.
    struct timespec opened;                 // When opening the set began.
};

struct sxt_dataset {
    struct sxt_dataset_source source;
    struct sxt_span span;
    struct sxt_text analyses; // As `status` gives them.

    atomic_bool settled; // The thread is done, and the next three will not change.
    struct sxt_states states;
    struct sxt_graphs *graphs;
    struct sxt_error *failure;
    atomic_bool given_up;

    pthread_t thread;
    bool started;
    struct sxt_results results;

    struct sxt_dataset *corrected; // Of a raw one, which owns the next two.
    struct sxt_set *own_set;
    struct sxt_notes own_notes;

    pthread_mutex_t raw_lock;
    struct sxt_dataset *raw;
};

// Nothing else may be reading the set yet.
SXT_MUST_USE struct sxt_error *sxt_dataset_create(const struct sxt_dataset_source *source,
                                                  struct sxt_dataset **ret);
// Stops the indexing. No call may be running.
void sxt_dataset_destroy(struct sxt_dataset *dataset);
SXT_DEFINE_AUTO(sxt_dataset)

// Stops the indexing, and waits for that. Unless it had ended, the dataset then has a `failure`.
void sxt_dataset_give_up(struct sxt_dataset *dataset);

// Opens its traces again, on raw clocks.
SXT_MUST_USE struct sxt_error *sxt_dataset_open_raw(const struct sxt_dataset *dataset,
                                                    struct sxt_monitor *monitor, struct sxt_set **ret);
// Its twin on raw clocks, which is itself if no clock was corrected.
SXT_MUST_USE struct sxt_error *sxt_dataset_raw(struct sxt_dataset *dataset, struct sxt_dataset **ret);

// A zeroed one is empty. It suits SXT_AUTO_FREE.
struct sxt_settings {
    SXT_ARRAY(struct sxt_setting) list;
};

// Adds the options with which a command reads the traces as the dataset does, and with `clocks`, those with
// which it corrects them in the same way.
SXT_MUST_USE struct sxt_error *sxt_dataset_settings(const struct sxt_dataset *dataset, bool clocks,
                                                    struct sxt_settings *settings);
