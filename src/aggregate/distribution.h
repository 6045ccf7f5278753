// distribution.h: what analyses of durations share: a histogram for each group, and the table `histogram`.
// A group is named by a row of values, and numbered in order of first appearance. A zeroed struct has no
// groups; one that has some must stay where it is. One thread at a time.
#pragma once

#include "base/histogram.h"
#include "base/intern.h"
#include "base/sorter.h"
#include "base/string_table.h"
#include "base/working_set.h"
#include "match/key.h"
#include "table/report.h"

struct sxt_distributions {
    struct sxt_working_set histograms; // By number.
    struct sxt_interner names;         // Of the first groups.
    struct sxt_string_table later_names;
    struct sxt_text packed;
    size_t histogram_bytes; // Their durations stay in memory.
    struct sxt_pager pager;
};

static inline struct sxt_histogram *sxt_histogram_of(const struct sxt_distributions *groups, size_t group)
{
    return SXT_PEEK(&groups->histograms, struct sxt_histogram, group);
}

static inline struct sxt_str sxt_packed_name_of(const struct sxt_distributions *groups, size_t group)
{
    size_t first = groups->names.strings.count;
    return group < first ? groups->names.strings.items[group]
                         : sxt_string_table_get(&groups->later_names, group - first);
}

// The number of the group with this name, which is made if it is new. These three fail with SXT_E_LIMIT.
SXT_MUST_USE struct sxt_error *sxt_distributions_find(struct sxt_distributions *groups,
                                                      const struct sxt_value *name, size_t count,
                                                      uint32_t *ret);
SXT_MUST_USE struct sxt_error *sxt_distributions_add(struct sxt_distributions *groups, uint32_t group,
                                                     sxt_ns duration);
// Adds a packed histogram.
SXT_MUST_USE struct sxt_error *sxt_distributions_absorb(struct sxt_distributions *groups, uint32_t group,
                                                        struct sxt_str *packed);

// Compares packed names of equally many values.
int sxt_compare_group_names(struct sxt_str left, struct sxt_str right);

// Text is borrowed from the groups.
static inline void sxt_distributions_name(const struct sxt_distributions *groups, uint32_t group,
                                          struct sxt_value *name)
{
    sxt_unpack_values(sxt_packed_name_of(groups, group), name);
}

// Fills a zeroed sorter with a record for each group: this, and then its packed name. The greatest total
// comes first, and then they go by name.
struct sxt_ranked_group {
    sxt_ns total;
    uint64_t number;
};

SXT_MUST_USE struct sxt_error *sxt_distributions_by_total(const struct sxt_distributions *groups,
                                                          struct sxt_sorter *order);

void sxt_distributions_deinit(struct sxt_distributions *groups);

// (low, high, count): a row for each power of two, over all groups together.
extern const struct sxt_table sxt_histogram_table;
SXT_MUST_USE struct sxt_error *sxt_report_histogram(struct sxt_report *report,
                                                    const struct sxt_distributions *groups);
