// path_chart.h: a path as a small chart for the terminal: a row for each thread, and time from left to right.
#pragma once

#include "present/segment_text.h"

// "The critical path of make (12) on web: 3 s from 10:00:00". `start` is as the trace recorded it.
void sxt_text_path_title(struct sxt_text *out, const struct sxt_scene *scene, const struct sxt_object *thread,
                         sxt_ns start, sxt_ns length);
// Replaces `out`. The path must have a segment.
SXT_MUST_USE struct sxt_error *sxt_text_path_chart(struct sxt_text *out, const struct sxt_scene *scene,
                                                   const struct sxt_path *path);
