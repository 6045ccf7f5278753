// histories.h: each host's histories, from the cache or newly built: one by the Linux model, and one by the
// declared models. A history keeps its host's own clock; the functions here take and give the set's.
#pragma once

#include "history/history.h"
#include "kernel/machine.h"
#include "model/model.h"
#include "trace/cached_file.h"

// Any number of threads may query an open one.
struct sxt_host_history {
    const struct sxt_host *host;
    const struct sxt_models *models; // NULL for the Linux model.
    struct sxt_history *history;
    struct sxt_cached_file file;
};

// Fill in `host` and `models` first, and leave the rest zeroed. If the Linux model must be replayed then
// `run` does it, unless it is NULL, and can add an observer of its own.
SXT_MUST_USE struct sxt_error *sxt_host_history_open(struct sxt_host_history *history,
                                                     const struct sxt_set *set, sxt_replay_fn *run,
                                                     void *context);
// Leaves it ready to be opened again. One that met damage goes from the cache.
void sxt_host_history_close(struct sxt_host_history *history);

// From the first event to the last.
struct sxt_span sxt_host_history_span(const struct sxt_host_history *history);

// As sxt_history_at and sxt_track_at. The Linux model knows nothing outside its span: there, whatever had a
// value at the nearer edge is unknown.
SXT_MUST_USE struct sxt_error *sxt_host_history_at(const struct sxt_host_history *history, sxt_attr attr,
                                                   sxt_ns time, struct sxt_interval *ret);
SXT_MUST_USE struct sxt_error *sxt_host_track_at(const struct sxt_host_history *history,
                                                 struct sxt_track *track, sxt_ns time,
                                                 struct sxt_interval *ret);

static inline sxt_attr sxt_attr_named(const struct sxt_history *history, sxt_attr parent, const char *name)
{
    return sxt_attr_child(history, parent, sxt_str(name));
}

#define SXT_EACH_CHILD(child, history, parent)                                                               \
    for (sxt_attr child = sxt_attr_first_child(history, parent); (child) != SXT_NONE;                        \
         (child) = sxt_attr_next_sibling(history, child))
// Goes through the folders under `top`, such as "cpus".
#define SXT_EACH_FOLDER(folder, history, top)                                                                \
    SXT_EACH_CHILD(folder, history, sxt_attr_named(history, SXT_ROOT_ATTR, top))

// For the children of `cpus` and `threads`, whose names are numbers. Null for any other name.
struct sxt_value sxt_attr_number(const struct sxt_history *history, sxt_attr attr);

enum sxt_states_purpose {
    SXT_STATES_ALL,        // Every history that a host has.
    SXT_STATES_WITH_LINUX, // The same, and Linux's even beside model files.
    SXT_STATES_SCHEDULES,  // At most one a host: that which tells of its CPUs, as history/schema.h describes.
};

// A zeroed one is empty.
struct sxt_states {
    const struct sxt_set *set;
    struct sxt_models *models;
    SXT_ARRAY(struct sxt_host_history) histories; // By host, the Linux model's first.
};

// Chooses the histories, and builds none. Model `files` take the place of the models that apply by
// themselves, Linux's included.
SXT_MUST_USE struct sxt_error *sxt_states_init(struct sxt_states *states, const struct sxt_set *set,
                                               const char *const *files, size_t file_count,
                                               enum sxt_states_purpose purpose);
// Opens those that are closed, several at once.
SXT_MUST_USE struct sxt_error *sxt_states_open(struct sxt_states *states);
// For sxt_graphs_open, which then builds the kernel histories too.
struct sxt_replay_partner sxt_states_partner(struct sxt_states *states);
// Closes those that have met damage, and says whether there were any.
bool sxt_states_close_damaged(struct sxt_states *states);

void sxt_states_deinit(struct sxt_states *states);
SXT_DEFINE_AUTO_VALUE(sxt_states)
