// ctf2.h: the front end for CTF 2 metadata, a sequence of JSON fragments. It reads the final specification,
// and the spellings of its release candidates.
#pragma once

#include "base/monitor.h"
#include "ctf/builder.h"

enum { SXT_CTF2_SEPARATOR = 0x1e };

// A last fragment that is cut short, as in a trace that is still being written, is reported as damage and
// left out.
SXT_MUST_USE struct sxt_error *sxt_ctf2_parse(const char *path, struct sxt_str text,
                                              struct sxt_monitor *monitor, struct sxt_builder *builder);

// By enum sxt_scope: the property that holds each root, and its name in a location. NULL ends the latter.
extern const char *const sxt_ctf2_root_keys[SXT_SCOPE_COUNT], *const sxt_ctf2_origins[];
// By the bits of enum sxt_role, then older spellings, then NULL.
extern const char *const sxt_ctf2_role_names[];

// The names of LTTng's log levels in attributes, by level.
enum { SXT_CTF2_LOG_LEVELS = 15 };
extern const char *const sxt_ctf2_log_levels[SXT_CTF2_LOG_LEVELS];
