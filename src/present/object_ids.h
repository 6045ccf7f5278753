// object_ids.h: the threads of an RTEMS host have object ids, which mean little in decimal.
#pragma once

#include "table/report.h"
#include "trace/set.h"

// Has text show their ids decoded, in every SXT_COLUMN_THREAD. The set must outlive the report.
void sxt_spell_object_ids(struct sxt_report *report, const struct sxt_set *set);
