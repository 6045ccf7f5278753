// view.h: the `view` command. It is described as an analysis is, but it serves the others until it is ended.
#pragma once

#include "server/server.h"

extern const struct sxt_analysis view_command;

// The build makes this from web/.
extern const struct sxt_page_file viewer_files[];

// Returns after SIGINT or SIGTERM.
SXT_MUST_USE struct sxt_error *view(const struct sxt_setting *settings, size_t count, struct sxt_paths paths,
                                    const struct sxt_output *output);
