// cause.h: one reason for which a request can be held up. A new one is a file in causes/, which opens with
// its evidence, and a line in cause_list.def.
#pragma once

#include "explain/explainer.h"

// A segment, and its place in a request's path.
struct sxt_path_place {
    const struct sxt_segment *segment;
    const struct sxt_path *path;
    size_t index;
    const struct sxt_world *world;
};

struct sxt_cause_description {
    // Segments are added up as one cause if they have the same type of cause, host, state and pool of
    // threads, and the same values here. So it names nothing that changes from one request to the next, such
    // as a port.
    struct sxt_phrase detail;
    // Follows the name of the segment's thread: " waited for the disk".
    struct sxt_phrase predicate;
};

// For a cause that goes by the segment's resource, and is told as `verb`, `before` and that one's name.
// Returns true.
static inline bool sxt_describe_wait(const struct sxt_path_place *at, const char *verb, const char *before,
                                     struct sxt_cause_description *ret)
{
    const struct sxt_resource *resource = at->segment->resource;
    ret->detail = SXT_PHRASE({"", SXT_TERM_ALIKE, .resource = resource});
    ret->predicate =
        SXT_PHRASE({.words = verb}, {before, SXT_TERM_NAME, .name = sxt_resource_name(resource)});
    return true;
}

// Each function is optional.
struct sxt_cause_type {
    // May change any segments of a path, before they are offered to the causes.
    void (*relabel)(struct sxt_path *path);
    // Whether the segment is this cause's; if so, it fills in the zeroed description.
    bool (*recognize)(const struct sxt_path_place *at, struct sxt_cause_description *ret);
    // Adds shares to the findings that are SXT_FROM_SPANS, if there are any.
    struct sxt_error *(*without_path)(struct sxt_explainer *explainer);
};

#define SXT_CAUSE(name) extern const struct sxt_cause_type sxt_##name##_cause;
#include "explain/cause_list.def"
#undef SXT_CAUSE

// The number of the cause that is like this one, which is added if it is new.
SXT_MUST_USE struct sxt_error *sxt_find_cause(struct sxt_explainer *explainer,
                                              const struct sxt_cause_type *type,
                                              const struct sxt_delay_cause *cause, uint32_t *ret);
