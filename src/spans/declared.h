// declared.h: the spans that models declare. Their marks are sorted first, so that they can be nested among
// those of the events.
#pragma once

#include "base/sorter.h"
#include "model/model.h"
#include "spans/nest.h"

// Set `nest`, and zero the rest.
struct sxt_declared_spans {
    struct sxt_nest *nest;
    sxt_ns due; // Of the next mark; or SXT_NS_MAX.

    const struct sxt_host *host;
    struct sxt_sorter marks;
    struct sxt_str next;
    struct sxt_text name;
};

void sxt_declared_spans_deinit(struct sxt_declared_spans *declared);

SXT_MUST_USE struct sxt_error *sxt_declared_spans_find(struct sxt_declared_spans *declared,
                                                       const struct sxt_set *set,
                                                       const struct sxt_models *models);
// Gives the nest the marks up to `time`.
SXT_MUST_USE struct sxt_error *sxt_declared_spans_catch_up(struct sxt_declared_spans *declared, sxt_ns time);
