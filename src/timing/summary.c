#include "timing/summary.h"

enum { MOST_GROUPS = 50000, MOST_BYTES = 16 << 20 };

// What is set aside is this, the name, and the packed histogram.
struct summary_part {
    uint64_t hash, name_length, failures;
};

static struct sxt_str name_in(struct sxt_str record)
{
    const struct summary_part *part = sxt_record_head(record);
    return (struct sxt_str){record.data + sizeof(*part), part->name_length};
}

static int by_name(struct sxt_str left, struct sxt_str right)
{
    const struct summary_part *a = sxt_record_head(left), *b = sxt_record_head(right);
    return a->hash != b->hash ? SXT_COMPARE(a->hash, b->hash)
                              : sxt_str_compare(name_in(left), name_in(right));
}

static int by_total(struct sxt_str left, struct sxt_str right)
{
    const struct sxt_timing_figures *a = sxt_record_head(left), *b = sxt_record_head(right);
    return a->total != b->total ? SXT_COMPARE(b->total, a->total)
                                : sxt_compare_group_names(sxt_record_tail(left, sizeof(*a)),
                                                          sxt_record_tail(right, sizeof(*b)));
}

static struct sxt_error *set_aside(struct sxt_timing_summary *summary)
{
    SXT_AUTO(sxt_text) struct sxt_text tail = {0};
    summary->set_aside.compare = by_name;
    for (size_t i = 0; i < summary->failures.count; i++) {
        struct sxt_str name = sxt_packed_name_of(&summary->groups, i);
        struct summary_part part = {sxt_hash_bytes(name.data, name.length, 0), name.length,
                                    summary->failures.items[i]};
        tail.length = 0;
        sxt_text_append(&tail, name.data, name.length);
        sxt_histogram_pack(sxt_histogram_of(&summary->groups, i), &tail);
        SXT_TRY(sxt_text_error(&tail));
        SXT_TRY(sxt_sorter_add(&summary->set_aside, &part, sizeof(part), sxt_packed(&tail)));
    }
    sxt_distributions_deinit(&summary->groups);
    summary->failures.count = 0;
    return NULL;
}

struct sxt_error *sxt_timing_summary_add(struct sxt_timing_summary *summary, const struct sxt_value *name,
                                         size_t count, sxt_ns duration, bool failed)
{
    struct sxt_distributions *groups = &summary->groups;
    uint32_t group;
    SXT_TRY(sxt_distributions_find(groups, name, count, &group));
    if (SXT_UNLIKELY(group == summary->failures.count))
        SXT_TRY(SXT_PUSH(&summary->failures, 0));
    summary->failures.items[group] += failed;
    SXT_TRY(sxt_distributions_add(groups, group, duration));
    bool full = summary->failures.count == MOST_GROUPS ||
                groups->histogram_bytes + groups->names.arena.size > MOST_BYTES;
    return SXT_UNLIKELY(full) ? set_aside(summary) : NULL;
}

static struct sxt_error *rank_group(struct sxt_timing_summary *summary, struct sxt_str name,
                                    struct sxt_histogram *histogram, uint64_t failures)
{
    struct sxt_timing_figures figures = {histogram->count,
                                         failures,
                                         histogram->min,
                                         sxt_histogram_mean(histogram),
                                         sxt_histogram_quantile(histogram, 990),
                                         histogram->max,
                                         sxt_ns_clamp(histogram->total)};
    SXT_TRY(sxt_sorter_add(&summary->ranked, &figures, sizeof(figures), name));
    return sxt_histogram_merge(sxt_histogram_of(&summary->groups, 0), histogram);
}

struct sxt_error *sxt_timing_summary_rank(struct sxt_timing_summary *summary)
{
    uint32_t all;
    SXT_TRY(set_aside(summary));
    SXT_TRY(sxt_distributions_find(&summary->groups, NULL, 0, &all));
    summary->ranked.compare = by_total;
    SXT_AUTO(sxt_text) struct sxt_text name = {0};
    struct sxt_str record;
    SXT_TRY(sxt_sorter_next(&summary->set_aside, &record));
    while (record.data) {
        SXT_AUTO(sxt_histogram) struct sxt_histogram histogram = {0};
        uint64_t failures = 0;
        name.length = 0;
        sxt_text_append(&name, name_in(record).data, name_in(record).length);
        SXT_TRY(sxt_text_error(&name));
        while (record.data && sxt_str_equal(name_in(record), sxt_packed(&name))) {
            struct sxt_str packed = sxt_record_tail(record, sizeof(struct summary_part) + name.length);
            failures += ((const struct summary_part *)sxt_record_head(record))->failures;
            SXT_TRY(sxt_histogram_absorb(&histogram, &packed));
            SXT_TRY(sxt_sorter_next(&summary->set_aside, &record));
        }
        SXT_TRY(rank_group(summary, sxt_packed(&name), &histogram, failures));
    }
    sxt_sorter_deinit(&summary->set_aside);
    return NULL;
}

void sxt_timing_summary_deinit(struct sxt_timing_summary *summary)
{
    sxt_distributions_deinit(&summary->groups);
    free(summary->failures.items);
    sxt_sorter_deinit(&summary->set_aside);
    sxt_sorter_deinit(&summary->ranked);
}
