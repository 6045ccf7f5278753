// cause.h: one reason for which a request can be held up. A new one is a file in causes/, which opens with
// its evidence, and a line in cause_list.def.
#pragma once

#include "explain/explainer.h"

// A segment of a request's path.
struct sxt_path_place {
    const struct sxt_segment *segment;
    const struct sxt_world *world;
    const struct sxt_traffic *traffic;
    // The waits that lead to it, the outermost first.
    const struct sxt_wait_link *const *links;
    size_t link_count;
};

// The leg that such a wait is in. After the last wait comes the segment's own.
static inline const struct sxt_leg *sxt_leg_at(const struct sxt_path_place *at, size_t depth)
{
    return depth < at->link_count ? at->links[depth]->leg : at->segment->leg;
}

// Values of a link's `verdict`.
enum sxt_wait_verdict {
    SXT_WAIT_FOR_HELP, // The waker worked for the request.
    SXT_WAIT_FOR_LOCK,
    SXT_WAIT_UNASKED, // It did not, but what the wait was on is not known to be a lock.
};

struct sxt_cause_description {
    // Segments are added up as one cause if they have the same type of cause, host, state and pool of
    // threads, and the same values here. So it names nothing that changes from one request to the next, such
    // as a port.
    struct sxt_phrase detail;
    // Follows the name of the segment's thread: " waited for the disk".
    struct sxt_phrase predicate;
    struct sxt_blame blame; // Its waiter may be left out.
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

// Each function is optional. Those that recognize something fill in the zeroed description.
struct sxt_cause_type {
    const char *word, *advice; // As a delay cause has them.
    // Looks at a whole path, before its segments are offered to the causes.
    struct sxt_error *(*prepare)(struct sxt_explainer *explainer, const struct sxt_finding *finding,
                                 struct sxt_path *path);
    // Whether the request was held at this depth, whatever went on behind that. The outermost hold is the
    // cause. Its segments are added up by the pools of its waiter and its culprit.
    bool (*holds)(const struct sxt_path_place *at, size_t depth, struct sxt_cause_description *ret);
    // Whether the segment itself is this cause's.
    bool (*recognize)(const struct sxt_path_place *at, struct sxt_cause_description *ret);
    // Adds shares to the findings that are SXT_FROM_SPANS, once all paths have been followed.
    struct sxt_error *(*without_path)(struct sxt_explainer *explainer);
    // Finds what would cost too much for every segment, for a share that will be shown.
    struct sxt_error *(*add_details)(struct sxt_explainer *explainer, struct sxt_share *share);
};

#define SXT_CAUSE(name) extern const struct sxt_cause_type sxt_##name##_cause;
#include "explain/cause_list.def"
#undef SXT_CAUSE

// The number of the cause that is like this one, which is added if it is new.
SXT_MUST_USE struct sxt_error *sxt_find_cause(struct sxt_explainer *explainer,
                                              const struct sxt_cause_type *type,
                                              const struct sxt_delay_cause *cause, uint32_t *ret);
const struct sxt_cause_type *sxt_type_of_cause(const struct sxt_explainer *explainer, uint32_t cause);
