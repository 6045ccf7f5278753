// count.h: counts the events that a query selects, on all of the set's threads.
#pragma once

#include "base/totals.h"
#include "query/query.h"

// *ret is by class index, from malloc.
SXT_MUST_USE struct sxt_error *sxt_count_by_class(const struct sxt_query *query, uint64_t **ret);

// Events counted by their name and the values of some expressions. Zeroed is empty.
struct sxt_groups {
    struct sxt_totals counts; // A key is a group's name, by its place in `names`, and its values, packed.
    SXT_ARRAY(const char *) names; // Distinct and sorted.
};

// Collective: the leader gets them all.
SXT_MUST_USE struct sxt_error *sxt_groups_count(struct sxt_groups *groups, const struct sxt_query *query,
                                                const struct sxt_expr_list *by);

static inline uint64_t sxt_groups_size(const struct sxt_groups *groups)
{
    return groups->counts.ranked.count;
}

// Gives each group in turn: the most frequent first; then by name, then by values. The cells are its name,
// one value for each expression, and its count. Their text is good until the next call.
SXT_MUST_USE struct sxt_error *sxt_groups_next(struct sxt_groups *groups, struct sxt_value *cells);
void sxt_groups_deinit(struct sxt_groups *groups);
SXT_DEFINE_AUTO_VALUE(sxt_groups)
