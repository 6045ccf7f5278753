// count.h: counts the events that a query selects, on all of the set's threads.
#pragma once

#include "analysis/analysis.h"
#include "base/intern.h"

// *ret is by class index, from malloc.
SXT_MUST_USE struct sxt_error *sxt_count_by_class(const struct sxt_query *query, uint64_t **ret);

enum { SXT_MAX_GROUPS = 1000000, SXT_MAX_GROUP_BYTES = 32 << 20 };

// Events counted by their name and the values of some expressions. Zeroed is empty.
struct sxt_groups {
    struct sxt_interner keys;   // Each is a group's name, by its place in `names`, and its values, packed.
    SXT_ARRAY(uint64_t) counts; // By the number of the key.
    size_t key_bytes;
    SXT_ARRAY(const char *) names; // Distinct and sorted.
    SXT_ARRAY(uint32_t) order;     // Most frequent first; then by name, then by values.
};

// More groups, or more bytes of values, than the limits above is SXT_E_LIMIT. Collective: the leader gets
// them all.
SXT_MUST_USE struct sxt_error *sxt_groups_count(struct sxt_groups *groups, const struct sxt_query *query,
                                                const struct sxt_expr_list *by);
// The group's name, then one value for each expression. Text is borrowed from `groups`.
void sxt_groups_get(const struct sxt_groups *groups, uint32_t group, struct sxt_value *ret);
void sxt_groups_deinit(struct sxt_groups *groups);
SXT_DEFINE_AUTO_VALUE(sxt_groups)
