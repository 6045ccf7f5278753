// path_tables.h: the tables of the command `path`.
#pragma once

#include "present/segment_text.h"

extern const struct sxt_table sxt_path_table, sxt_path_summary_table;

SXT_MUST_USE struct sxt_error *
sxt_path_report_tables(struct sxt_report *report, const struct sxt_scene *scene, const struct sxt_path *path);
