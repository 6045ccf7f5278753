// api.h: what the files behind <sextant/sextant.h> share. They only translate: a public event or value is the
// inner one under another name, and an inner error becomes a public one at the last moment.
#pragma once

#include <sextant/sextant.h>

#include "analysis/invocation.h"
#include "analysis/options.h"

struct sextant_traces {
    struct sxt_set *set;
    struct sxt_monitor monitor;
    sextant_listener *listener;
    void *context;
    SXT_ARRAY(const char *) paths;
    SXT_ARRAY(struct sxt_setting) settings; // Those that it was opened with.
    struct sxt_invocation *invocation;      // That opened it.
    struct sxt_arena arena;
};

struct sextant_row {
    const struct sxt_heading *heading;
    const struct sxt_value *cells;
};

// Takes `err`. NULL stays NULL.
sextant_error *sxt_public_error(struct sxt_error *err);
sextant_error *sxt_public_error_of(enum sextant_code code, const char *message);

// A NULL value is most likely the end of the array, so nothing after it may be read.
static inline struct sxt_error *sxt_check_has_value(const char *const *option)
{
    return option[1] ? NULL : sxt_fail(SXT_E_USAGE, "'%s' needs a value; a flag's is \"true\"", option[0]);
}

static inline const sextant_value *sxt_public_value(const struct sxt_value *value)
{
    return (const sextant_value *)value;
}

static inline struct sxt_value sxt_inner_value(const sextant_value *value)
{
    return value ? *(const struct sxt_value *)value : sxt_null();
}
