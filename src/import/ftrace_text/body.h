// body.h: from what follows a line's heading to an event's name and fields.
#pragma once

#include "import/ftrace/fields.h"

// Whether the body is free text or a stack, which may go on for more lines.
bool sxt_body_may_continue(struct sxt_str body);
// False if it names no event. With `whole`, all after the name is one field.
bool sxt_parse_body(struct sxt_ftrace_fields *fields, struct sxt_str body, bool whole);
