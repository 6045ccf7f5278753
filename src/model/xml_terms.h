// xml_terms.h: the paths, values and conditions of a Trace Compass state provider, as syntax trees.
#pragma once

#include "base/text.h"
#include "model/xml_tree.h"

struct sxt_provider {
    struct sxt_source *source;
    const struct sxt_element *element;
    unsigned depth;        // Of locations and queries within each other.
    struct sxt_text names; // Of the fields in the change at hand: what their nodes' offsets count in.
};

// `detail` comes from the file, and is shown at the `%s` of `format`.
SXT_ERROR_MAKER struct sxt_error *sxt_xml_fail(const struct sxt_provider *provider,
                                               const struct sxt_element *element, enum sxt_code code,
                                               const char *format, const char *detail);
// For an element that cannot stand where it does.
SXT_ERROR_MAKER struct sxt_error *sxt_xml_misplaced(const struct sxt_provider *provider,
                                                    const struct sxt_element *element);

// The provider's child of this kind whose id is `id`. `user` refers to it.
SXT_MUST_USE struct sxt_error *sxt_xml_find(struct sxt_provider *provider, const struct sxt_element *user,
                                            const char *kind, const char *id, const struct sxt_element **ret);

// Reads the run of stateAttribute elements at *at, a child of `parent`, and moves *at past it.
SXT_MUST_USE struct sxt_error *sxt_xml_path(struct sxt_provider *provider, const struct sxt_element *parent,
                                            const struct sxt_element **at, const struct sxt_syntax **ret);
// A stateValue, without its modifiers.
SXT_MUST_USE struct sxt_error *sxt_xml_value(struct sxt_provider *provider, const struct sxt_element *element,
                                             const struct sxt_syntax **ret);
// A <futureTime>, without its modifiers.
SXT_MUST_USE struct sxt_error *sxt_xml_time(struct sxt_provider *provider, const struct sxt_element *element,
                                            const struct sxt_syntax **ret);
// One whose type is `script`.
SXT_MUST_USE struct sxt_error *sxt_xml_script(struct sxt_provider *provider, const struct sxt_element *script,
                                              const struct sxt_syntax **ret);
// The one condition, and, or, or not in `parent`.
SXT_MUST_USE struct sxt_error *sxt_xml_test(struct sxt_provider *provider, const struct sxt_element *parent,
                                            const struct sxt_syntax **ret);
// `right` is NULL for a unary operator.
SXT_MUST_USE struct sxt_error *sxt_xml_operation(struct sxt_provider *provider,
                                                 const struct sxt_element *element, enum sxt_operator op,
                                                 const struct sxt_syntax *left,
                                                 const struct sxt_syntax *right,
                                                 const struct sxt_syntax **ret);
