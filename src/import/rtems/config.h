// config.h: the INI file that renames events: one section, [EventNames], of `number = name` lines.
#pragma once

#include "base/arena.h"
#include "base/text.h"
#include "import/rtems/converter.h"

// A zeroed one renames nothing.
struct sxt_rtems_config {
    const char *names[SXT_RTEMS_EVENT_COUNT]; // NULL where the event keeps its own.
    struct sxt_arena arena;
};

// `path` is for errors.
SXT_MUST_USE struct sxt_error *sxt_rtems_config_parse(struct sxt_rtems_config *config, const char *path,
                                                      const char *text, size_t length);
// Warns of names that seem to hold more than was meant.
SXT_MUST_USE struct sxt_error *sxt_rtems_config_read(struct sxt_rtems_config *config, const char *path,
                                                     struct sxt_monitor *monitor);
SXT_DEFINE_AUTO_MEMBER(sxt_rtems_config, arena, sxt_arena_deinit)

// Appends a file that gives every event the name that it has anyway.
void sxt_rtems_config_defaults(struct sxt_text *out);

// Decimal, hexadecimal after 0x, or octal after 0. False for anything else, and above `most`.
bool sxt_rtems_parse_number(const char *text, uint64_t most, uint64_t *ret);
