// xml_actions.h: what a transition of a <pattern> does, as statements. Each function adds them at **tail,
// which moves on.
#pragma once

#include "model/xml_terms.h"

// The <test> or <action> of the pattern whose id is `id`. `user` refers to it.
SXT_MUST_USE struct sxt_error *sxt_xml_find_named(struct sxt_provider *provider,
                                                  const struct sxt_element *user, const char *kind,
                                                  const char *id, const struct sxt_element **ret);

// Those that the attribute `action` of `user` lists. `user` may be NULL.
SXT_MUST_USE struct sxt_error *sxt_xml_actions(struct sxt_provider *provider, const struct sxt_element *user,
                                               struct sxt_statement ***tail);
// Saves or clears them, if the transition says so.
SXT_MUST_USE struct sxt_error *sxt_xml_stored_fields(struct sxt_provider *provider,
                                                     const struct sxt_element *transition,
                                                     struct sxt_statement ***tail);
// `statement` reads no field but those that were read since the last one.
SXT_MUST_USE struct sxt_error *sxt_xml_append(struct sxt_provider *provider,
                                              const struct sxt_element *element,
                                              struct sxt_statement statement, struct sxt_statement ***tail);
