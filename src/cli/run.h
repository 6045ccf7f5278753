// run.h: runs a command at the terminal, with its progress shown.
#pragma once

#include "cli/process.h"

struct command_line {
    const struct sxt_analysis *analysis;
    const struct sxt_setting *settings;
    size_t setting_count;
    struct sxt_paths paths;
};

// Whoever hears `monitor` sets `saw_damage`.
SXT_MUST_USE struct sxt_error *run_command(const struct command_line *line, const struct sxt_output *output,
                                           struct sxt_monitor *monitor, const atomic_bool *saw_damage,
                                           enum status *ret);
