// model.h: a declared model says what events do to the state (docs/models.md). It comes from YAML, from a
// Trace Compass XML file, from annotations in a trace's metadata, or is built in; all become the same
// statements. Once loaded it never changes, so hosts can be run on several threads.
#pragma once

#include "expr/expr.h"
#include "history/writer.h"
#include "model/observer.h"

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

// Marks the classes, by index, whose events begin or end a declared span on this host; or take a step of a
// message. Each gives whether there are any. `classes` may be NULL.
bool sxt_models_mark_span_classes(const struct sxt_models *models, const struct sxt_host *host,
                                  bool *classes);
bool sxt_models_mark_message_classes(const struct sxt_models *models, const struct sxt_host *host,
                                     bool *classes);

// These replay the host for its spans and messages, and keep no history.
SXT_MUST_USE struct sxt_error *sxt_models_observe(const struct sxt_models *models,
                                                  const struct sxt_host *host,
                                                  struct sxt_model_observer observer);
SXT_MUST_USE struct sxt_error *sxt_models_find_spans(const struct sxt_models *models,
                                                     const struct sxt_host *host,
                                                     const struct sxt_span_sink *sink);
