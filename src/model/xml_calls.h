// xml_calls.h: which changes of a <callstack> analysis are calls.
#pragma once

#include "model/xml_terms.h"

// Checks a <callstackGroup>.
SXT_MUST_USE struct sxt_error *sxt_xml_check_group(struct sxt_provider *provider,
                                                   const struct sxt_element *group);
// Gives the change its `call`, if its path may lead to a stack of the provider's groups.
SXT_MUST_USE struct sxt_error *sxt_xml_find_call(struct sxt_provider *provider,
                                                 const struct sxt_element *element,
                                                 struct sxt_statement *change);
