// segment_text.h: what `path` and `why` say of a thread or a segment. The text is raw where it goes into a
// cell, as the report makes that safe to show.
#pragma once

#include "findings/explanation.h"

// What names are looked up in.
struct sxt_scene {
    const struct sxt_world *world; // NULL when no host has a kernel trace.
    const char **hosts;
    size_t host_count;
    struct sxt_span trace; // Lets times be shown without their date.
};

// Sets the three cells host, tid and comm.
void sxt_thread_cells(const struct sxt_scene *scene, uint32_t host, const struct sxt_object *thread,
                      struct sxt_value *cells);

// "db-worker-0 (228)".
void sxt_text_thread(struct sxt_text *out, const struct sxt_scene *scene, const struct sxt_object *thread);

// The column `detail` of a segment. It may be empty.
void sxt_text_detail(struct sxt_text *out, const struct sxt_scene *scene, const struct sxt_segment *segment);
// In prose, a name's line break would pass for ours, so it is escaped.
void sxt_text_phrase(struct sxt_text *out, const struct sxt_scene *scene, const struct sxt_phrase *phrase,
                     bool in_prose);
// "db-worker-0 (228) on db waited for a lock that db-compactor (231) held while it was running".
void sxt_text_clause(struct sxt_text *out, const struct sxt_scene *scene, const struct sxt_share *share);
