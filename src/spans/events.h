// events.h: reads the events that begin and end spans, and gives them to a nest.
#pragma once

#include "spans/nest.h"
#include "spans/rules.h"

// With them go the marks of the models.
SXT_MUST_USE struct sxt_error *sxt_nest_events(struct sxt_nest *nest, const struct sxt_set *set,
                                               struct sxt_span_rules *rules, const struct sxt_models *models);
