// field.h: the general way to write a field of any kind, in any format. Steps (steps.h) fall back on it, and
// take their punctuation from it. CSV is JSON with its quotes doubled, to stand inside a quoted cell.
#pragma once

#include "ctf/walk.h"
#include "table/report.h"
#include "trace/ordered_output.h"

struct sxt_notation {
    uint8_t format; // enum sxt_format
    bool names;     // In text, members and elements are named.
    bool ctf2;
    bool raw_text;
};

struct sxt_field_writer {
    struct sxt_ordered_buffer *output; // Long fields spill as they are written.
    struct sxt_notation notation;
    struct sxt_arena scratch;
    bool moved; // A script has written the general way, so its text may not lie where it began.
    struct sxt_walk walk;
};

// Reads the field at the writer's walk.
void sxt_write_field(struct sxt_field_writer *writer, const struct sxt_field_class *field);

// What goes before a member's value. `prefix` goes before its name.
void sxt_write_member_name(struct sxt_notation notation, const char *prefix, const char *name, bool first,
                           struct sxt_text *out);
// What ends a structure ('}') or an array (']').
void sxt_write_closing(struct sxt_notation notation, char bracket, struct sxt_text *out);
