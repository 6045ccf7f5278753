// segment_text.h: what `path` and `why` say of a segment. The text is raw: the report makes it safe to show.
#pragma once

#include "graph/path.h"
#include "query/query.h"

// What names are looked up in. `world` is NULL when no host has a kernel trace.
struct sxt_scene {
    const struct sxt_query *query;
    const struct sxt_world *world;
    struct sxt_span trace; // Lets times be shown without their date.
};

// "db-worker-0" without its number: what the threads of a pool have in common.
struct sxt_str sxt_name_stem(const char *name);

// Whether the segment explains another thread's wait for a lock.
bool sxt_segment_holds_lock(const struct sxt_segment *segment);

// Sets the three cells host, tid and comm.
void sxt_thread_cells(const struct sxt_scene *scene, uint32_t host, const struct sxt_object *thread,
                      struct sxt_value *cells);

// "db-worker-0 (228)".
void sxt_text_thread(struct sxt_text *out, const struct sxt_scene *scene, const struct sxt_object *thread);

// The column `detail`. It may be empty.
void sxt_text_detail(struct sxt_text *out, const struct sxt_scene *scene, const struct sxt_segment *segment);
// The part of that which stays the same from one request to the next: no ports, addresses or tids.
void sxt_text_lasting_detail(struct sxt_text *out, const struct sxt_scene *scene,
                             const struct sxt_segment *segment);
// "db-worker-0 on db waited for a lock while db-compactor was running".
void sxt_text_clause(struct sxt_text *out, const struct sxt_scene *scene, const struct sxt_segment *segment);

// The command, `path` or `view`, that shows the thread's path. An end of `span` that is open is left out, as
// is a NULL thread.
void sxt_text_command(struct sxt_text *out, const char *name, const struct sxt_scene *scene,
                      const struct sxt_object *thread, struct sxt_span span);
