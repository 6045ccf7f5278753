// xml_tree.h: an XML file as a tree of elements. Text between them is dropped.
#pragma once

#include "model/source.h"

struct sxt_element {
    const char *name;        // Without its namespace prefix.
    const char **attributes; // Name, value, and so on, then NULL.
    struct sxt_origin origin;
    struct sxt_element *parent, *first, *last, *next;
};

// The tree lives in the source's arena.
SXT_MUST_USE struct sxt_error *sxt_xml_parse(struct sxt_source *source, const struct sxt_element **ret);

// Empty if it is missing.
const char *sxt_element_attribute(const struct sxt_element *element, const char *name);
bool sxt_element_has(const struct sxt_element *element, const char *attribute, const char *value);
// `element` may be NULL.
bool sxt_element_is(const struct sxt_element *element, const char *name);
