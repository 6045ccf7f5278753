// xml_terms.h: the paths, values and conditions of a Trace Compass analysis, as syntax trees.
#pragma once

#include "base/names.h"
#include "base/text.h"
#include "model/xml_tree.h"

struct sxt_provider {
    struct sxt_source *source;
    const struct sxt_element *element;
    unsigned depth;        // Of locations and queries within each other.
    struct sxt_text names; // Of the fields in the change at hand: what their nodes' offsets count in.
    const char *scenario, *initial; // The ids of the machine at hand, and of its first state.
    bool has_calls;

    // In a <pattern>.
    const struct sxt_element *handler;
    struct sxt_fsm *machine;
    bool saves_fields; // The transition at hand does.
};

// Trace Compass's null, and the event's time.
extern const struct sxt_syntax sxt_xml_unset, sxt_xml_now;

// `detail` comes from the file, and is shown at the `%s` of `format`.
SXT_ERROR_MAKER struct sxt_error *sxt_xml_fail(const struct sxt_provider *provider,
                                               const struct sxt_element *element, enum sxt_code code,
                                               const char *format, const char *detail);
// For an element that cannot stand where it does.
SXT_ERROR_MAKER struct sxt_error *sxt_xml_misplaced(const struct sxt_provider *provider,
                                                    const struct sxt_element *element);

// `user` refers to an element of this kind that is not there.
SXT_ERROR_MAKER struct sxt_error *sxt_xml_unnamed(const struct sxt_provider *provider,
                                                  const struct sxt_element *user, const char *kind,
                                                  struct sxt_suggestions *nearest);
SXT_MUST_USE struct sxt_error *sxt_xml_warn(const struct sxt_provider *provider,
                                            const struct sxt_element *element, const char *format,
                                            const char *detail);

// A missing one is false.
SXT_MUST_USE struct sxt_error *sxt_xml_flag(const struct sxt_provider *provider,
                                            const struct sxt_element *element, const char *attribute,
                                            bool *ret);
// A copy of the attribute, to be cut into its items.
SXT_MUST_USE struct sxt_error *sxt_xml_list(struct sxt_provider *provider, const struct sxt_element *element,
                                            const char *attribute, char **ret);
// The attribute forcedType.
SXT_MUST_USE struct sxt_error *sxt_xml_cast(struct sxt_provider *provider, const struct sxt_element *value,
                                            enum sxt_cast *ret);

// Keeps the names of the fields that were read since the last statement, for errors to show.
SXT_MUST_USE struct sxt_error *sxt_xml_take_origin(struct sxt_provider *provider,
                                                   const struct sxt_element *element, struct sxt_origin *ret);
SXT_MUST_USE struct sxt_error *sxt_xml_keep(struct sxt_provider *provider, struct sxt_statement statement,
                                            struct sxt_statement **ret);

// The provider's child of this kind whose id is `id`. `user` refers to it.
SXT_MUST_USE struct sxt_error *sxt_xml_find(struct sxt_provider *provider, const struct sxt_element *user,
                                            const char *kind, const char *id, const struct sxt_element **ret);

// Reads the run of stateAttribute elements at *at, a child of `parent`, and moves *at past it.
SXT_MUST_USE struct sxt_error *sxt_xml_path(struct sxt_provider *provider, const struct sxt_element *parent,
                                            const struct sxt_element **at, const struct sxt_syntax **ret);
// A stateValue, without its modifiers.
SXT_MUST_USE struct sxt_error *sxt_xml_value(struct sxt_provider *provider, const struct sxt_element *element,
                                             const struct sxt_syntax **ret);
// A stateValue, a segField or a time, with its mappingGroup and forcedType.
SXT_MUST_USE struct sxt_error *sxt_xml_modified(struct sxt_provider *provider,
                                                const struct sxt_element *element,
                                                const struct sxt_syntax **ret);
// One whose type is `script`.
SXT_MUST_USE struct sxt_error *sxt_xml_script(struct sxt_provider *provider, const struct sxt_element *script,
                                              const struct sxt_syntax **ret);
// The one condition, and, or, or not in `parent`.
SXT_MUST_USE struct sxt_error *sxt_xml_test(struct sxt_provider *provider, const struct sxt_element *parent,
                                            const struct sxt_syntax **ret);
// The path of `names`, which NULL ends, below the scenario's attribute.
SXT_MUST_USE struct sxt_error *sxt_xml_variable(struct sxt_provider *provider,
                                                const struct sxt_element *element, const char *const *names,
                                                const struct sxt_syntax **ret);
// If the node is such a path of one name, that name; else NULL.
const char *sxt_xml_variable_name(const struct sxt_syntax *node);
bool sxt_xml_is_slot(const struct sxt_syntax *level);

// The rest make one node each, on behalf of `element`.
SXT_MUST_USE struct sxt_error *sxt_xml_node(struct sxt_provider *provider, const struct sxt_element *element,
                                            struct sxt_syntax node, const struct sxt_syntax **ret);
SXT_MUST_USE struct sxt_error *sxt_xml_constant(struct sxt_provider *provider,
                                                const struct sxt_element *element, struct sxt_value value,
                                                const struct sxt_syntax **ret);
SXT_MUST_USE struct sxt_error *sxt_xml_field(struct sxt_provider *provider, const struct sxt_element *element,
                                             const char *name, const struct sxt_syntax **ret);
SXT_MUST_USE struct sxt_error *sxt_xml_reading(struct sxt_provider *provider,
                                               const struct sxt_element *element, enum sxt_reading reading,
                                               const struct sxt_syntax *const *parts, size_t count,
                                               const struct sxt_syntax **ret);
// `first`, unless it is unset.
SXT_MUST_USE struct sxt_error *sxt_xml_first_set(struct sxt_provider *provider,
                                                 const struct sxt_element *element,
                                                 const struct sxt_syntax *first,
                                                 const struct sxt_syntax *second,
                                                 const struct sxt_syntax **ret);
// `right` is NULL for a unary operator.
SXT_MUST_USE struct sxt_error *sxt_xml_operation(struct sxt_provider *provider,
                                                 const struct sxt_element *element, enum sxt_operator op,
                                                 const struct sxt_syntax *left,
                                                 const struct sxt_syntax *right,
                                                 const struct sxt_syntax **ret);
