// model.h: a declared model says what events do to the state (docs/models.md). It comes from YAML, from a
// Trace Compass XML file, from annotations in a trace's metadata, or is built in; all become the same
// statements. Once loaded it never changes, so hosts can be run on several threads.
#pragma once

#include "expr/expr.h"
#include "history/writer.h"

struct sxt_models;

// The models that apply to a set, which they borrow: the given files, or with none the trace's own
// annotations and the built-in models that its events call for.
SXT_MUST_USE struct sxt_error *sxt_models_load(const struct sxt_set *set, const char *const *files,
                                               size_t count, struct sxt_models **ret);
void sxt_models_destroy(struct sxt_models *models);
SXT_DEFINE_AUTO(sxt_models)

// Whether any statement for this host may write below the top-level attribute `name`, or with NULL
// anywhere.
bool sxt_models_write(const struct sxt_models *models, const struct sxt_host *host, const char *name);

// Adds all that decides the history, the trace aside.
void sxt_models_key(const struct sxt_models *models, struct sxt_cache_key *key);

// Replays the host's events on its own clock. The caller finishes the writer.
SXT_MUST_USE struct sxt_error *sxt_models_run(const struct sxt_models *models, const struct sxt_host *host,
                                              struct sxt_history_writer *writer);
