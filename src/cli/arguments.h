// arguments.h: splits a command line into a command, settings and traces. What the settings mean is for the
// invocation to check. Everything is borrowed from argv and the registry.
#pragma once

#include "analysis/invocation.h"

struct arguments {
    const struct sxt_analysis *analysis; // NULL when no command is named.
    SXT_ARRAY(struct sxt_setting) settings;
    SXT_ARRAY(const char *) traces;
    size_t before_dashes; // How many of those came before any `--`.
    bool help, version;
};

// `words` follow the program's name, and end with NULL.
SXT_MUST_USE struct sxt_error *arguments_parse(struct arguments *arguments, char *const *words);
void arguments_deinit(struct arguments *arguments);
SXT_DEFINE_AUTO_VALUE(arguments)
