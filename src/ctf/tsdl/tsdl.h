// tsdl.h: the front end for TSDL, the metadata language of CTF 1.8. It works in two passes:
//
//     text ─► lexer ─► blocks, types, scalars ─► syntax ─► lower, resolve, roles ─► builder
//
// The first reads the whole text into types that aliases share (syntax.h). The second copies a type into the
// class model wherever it is used (lower.h), by which time the byte order, clocks and environment are known.
#pragma once

#include "base/monitor.h"
#include "ctf/builder.h"

// Adds all that `text` declares to `builder`. The text must be shorter than 4 GiB.
SXT_MUST_USE struct sxt_error *sxt_tsdl_parse(const char *path, struct sxt_str text,
                                              struct sxt_monitor *monitor, struct sxt_builder *builder);

// The length of the text up to the end of its last whole top-level statement.
size_t sxt_tsdl_whole_length(struct sxt_str text);
