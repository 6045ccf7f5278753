// numbering.h: whose numbers the system calls have. Text does not name its machine, but a few common calls
// have an argument that gives them away.
#pragma once

#include "import/ftrace/fields.h"

// A zeroed one has seen nothing.
struct sxt_numbering {
    unsigned ruled_out; // A bit for each architecture.
};

// Takes any event, and looks at `sys_enter`.
void sxt_numbering_learn(struct sxt_numbering *numbering, const struct sxt_ftrace_fields *event);
// The one architecture that fits all that was seen; or else empty.
const char *sxt_numbering_name(struct sxt_numbering numbering);
