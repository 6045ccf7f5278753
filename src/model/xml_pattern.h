// xml_pattern.h: the state machines of a <pattern>, as handlers (fsm.h).
#pragma once

#include "model/xml_terms.h"

SXT_MUST_USE struct sxt_error *sxt_xml_pattern_handler(struct sxt_provider *provider,
                                                       const struct sxt_element *element);
