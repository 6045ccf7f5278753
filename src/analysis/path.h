// path.h: what the command `path` shares with `why`.
#pragma once

#include "present/segment_text.h"
#include "query/query.h"

// Borrows the names of the set's hosts.
SXT_MUST_USE struct sxt_error *sxt_scene_init(struct sxt_scene *scene, const struct sxt_set *set,
                                              const struct sxt_world *world);
void sxt_scene_deinit(struct sxt_scene *scene);
SXT_DEFINE_AUTO_VALUE(sxt_scene)

// Appends a new line with the command, `path` or `view`, that shows the thread's path. An end of `span` that
// is open is left out, as is a NULL thread. `trace` is as in a scene.
void sxt_suggest_path(struct sxt_text *out, const char *command, const struct sxt_query *query,
                      struct sxt_span trace, const struct sxt_object *thread, struct sxt_span span);
