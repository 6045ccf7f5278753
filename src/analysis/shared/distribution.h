// distribution.h: what analyses of durations share: a histogram for each group, and the table `histogram`.
// A group is named by a row of values, and numbered in order of first sight. A zeroed struct has no groups.
// One thread at a time.
#pragma once

#include "base/histogram.h"
#include "base/intern.h"
#include "match/key.h"
#include "table/report.h"

enum { SXT_MAX_TIMED_GROUPS = 100000, SXT_MAX_TIMED_GROUP_BYTES = 32 << 20 };

struct sxt_distributions {
    SXT_ARRAY(struct sxt_histogram) histograms; // By number.
    struct sxt_interner names;
    struct sxt_text packed;
    size_t histogram_bytes;
};

// The number of the group with this name, which is made if it is new. These three fail with SXT_E_LIMIT.
SXT_MUST_USE struct sxt_error *sxt_distributions_find(struct sxt_distributions *groups,
                                                      const struct sxt_value *name, size_t count,
                                                      uint32_t *ret);
SXT_MUST_USE struct sxt_error *sxt_distributions_add(struct sxt_distributions *groups, uint32_t group,
                                                     sxt_ns duration);
// Adds a packed histogram.
SXT_MUST_USE struct sxt_error *sxt_distributions_absorb(struct sxt_distributions *groups, uint32_t group,
                                                        struct sxt_str *parcel);

static inline bool sxt_distributions_are_half_full(const struct sxt_distributions *groups)
{
    return groups->histograms.count > SXT_MAX_TIMED_GROUPS / 2 ||
           groups->histogram_bytes + groups->names.arena.size > SXT_MAX_TIMED_GROUP_BYTES / 2;
}

// Compares packed names of equally many values.
int sxt_compare_group_names(struct sxt_str left, struct sxt_str right);

// Text is borrowed from the groups.
static inline void sxt_distributions_name(const struct sxt_distributions *groups, uint32_t group,
                                          struct sxt_value *name)
{
    sxt_unpack_values(groups->names.strings.items[group], name);
}

// The groups' numbers, the greatest total first, and then by name. The caller frees the array.
SXT_MUST_USE struct sxt_error *sxt_distributions_by_total(const struct sxt_distributions *groups,
                                                          uint32_t **ret);

void sxt_distributions_deinit(struct sxt_distributions *groups);

// (low, high, count): a row for each power of two, over all groups together.
extern const struct sxt_table sxt_histogram_table;
SXT_MUST_USE struct sxt_error *sxt_report_histogram(struct sxt_report *report,
                                                    const struct sxt_distributions *groups);
