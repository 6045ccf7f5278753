// bindings.h: the inside of `struct sxt_models`: which statements are for which classes of a set.
#pragma once

#include "model/model.h"
#include "model/source.h"

struct sxt_binding {
    const struct sxt_event_class *cls;
    const struct sxt_host *host;
    const struct sxt_statement *statements;
    bool is_xml;
    struct sxt_transition transition;
};

struct sxt_models {
    const struct sxt_set *set;
    SXT_ARRAY(struct sxt_source) sources;
    SXT_ARRAY(struct sxt_binding) bindings; // In the order in which they run.
};

// The files of models/, which the build embeds. One without a name ends the list.
extern const struct sxt_builtin_model {
    const char *name;
    struct sxt_str text;
} sxt_builtin_models[];
