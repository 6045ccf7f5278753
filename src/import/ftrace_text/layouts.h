// layouts.h: the events whose lines are no plain list of `key=value`, or show a field under another name than
// it has in a binary recording.
#pragma once

#include "import/ftrace_text/values.h"

bool sxt_has_layout(struct sxt_str event);
// Adds the fields, if the text fits one of the event's layouts.
bool sxt_add_by_layout(struct sxt_ftrace_fields *fields, struct sxt_str event, struct sxt_str text);
// Adds one `key=value` of any event.
void sxt_add_by_key(struct sxt_ftrace_fields *fields, struct sxt_str event, struct sxt_str key,
                    struct sxt_str value);
