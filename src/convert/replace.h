// replace.h: puts new output in the place of what an earlier conversion wrote, and of nothing else.
#pragma once

#include "base/monitor.h"

// How a file of `sextant report` starts.
#define SXT_REPORT_HEAD "<!doctype html>\n<!-- A report by Sextant -->\n"

// Fails unless `target` is an earlier output or is empty. A folder may hold other things too, but no other
// trace. Changes nothing.
SXT_MUST_USE struct sxt_error *sxt_check_replaceable(const char *target);

// Moves the earlier output into the folder `aside`, and `fresh` to `target`. Other files stay where they are.
// A failure is undone.
SXT_MUST_USE struct sxt_error *sxt_replace(const char *target, const char *fresh, const char *aside,
                                           struct sxt_monitor *monitor);

// As rename, but fails with EEXIST rather than replace anything.
bool sxt_rename_to_new(const char *from, const char *to);
