// xml_changes.h: the <stateChange> elements of Trace Compass's XML, as statements.
#pragma once

#include "model/xml_terms.h"

// What an eventHandler, a stateChange, a then or an else holds.
SXT_MUST_USE struct sxt_error *sxt_xml_changes(struct sxt_provider *provider,
                                               const struct sxt_element *parent, struct sxt_statement **ret);
