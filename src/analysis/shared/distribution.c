#include "analysis/shared/distribution.h"

static struct sxt_error *check_limits(const struct sxt_distributions *groups)
{
    if (SXT_LIKELY(groups->histograms.count <= SXT_MAX_TIMED_GROUPS &&
                   groups->histogram_bytes + groups->names.arena.size <= SXT_MAX_TIMED_GROUP_BYTES))
        return NULL;
    return sxt_error_hint(sxt_fail(SXT_E_LIMIT, "too many groups (the limit is %d, and %d MiB for all)",
                                   SXT_MAX_TIMED_GROUPS, SXT_MAX_TIMED_GROUP_BYTES >> 20),
                          "give --by something with fewer values");
}

struct sxt_error *sxt_distributions_find(struct sxt_distributions *groups, const struct sxt_value *name,
                                         size_t count, uint32_t *ret)
{
    groups->packed.length = 0;
    for (size_t i = 0; i < count; i++)
        sxt_pack_value(&groups->packed, name[i]);
    struct sxt_str packed = {count ? groups->packed.data : "", groups->packed.length};
    SXT_TRY(sxt_text_error(&groups->packed));
    SXT_TRY(sxt_intern(&groups->names, packed, ret));
    if (*ret < groups->histograms.count)
        return NULL;
    SXT_TRY(SXT_PUSH(&groups->histograms, (struct sxt_histogram){0}));
    return check_limits(groups);
}

struct sxt_error *sxt_distributions_add(struct sxt_distributions *groups, uint32_t group, sxt_ns duration)
{
    struct sxt_histogram *histogram = &groups->histograms.items[group];
    size_t before = histogram->bytes;
    SXT_TRY(sxt_histogram_add(histogram, duration));
    if (SXT_LIKELY(histogram->bytes == before))
        return NULL;
    groups->histogram_bytes += histogram->bytes - before;
    return check_limits(groups);
}

struct sxt_error *sxt_distributions_absorb(struct sxt_distributions *groups, uint32_t group,
                                           struct sxt_str *parcel)
{
    struct sxt_histogram *histogram = &groups->histograms.items[group];
    size_t before = histogram->bytes;
    SXT_TRY(sxt_histogram_absorb(histogram, parcel));
    groups->histogram_bytes += histogram->bytes - before;
    return check_limits(groups);
}

struct ranked_group {
    sxt_ns total;
    uint32_t number;
    struct sxt_str name;
};

int sxt_compare_group_names(struct sxt_str left, struct sxt_str right)
{
    int order = 0;
    while (!order && left.length) {
        struct sxt_value a = sxt_parcel_get_value(&left), b = sxt_parcel_get_value(&right);
        order = sxt_value_compare(&a, &b);
    }
    return order;
}

static int compare_groups(const void *left, const void *right)
{
    const struct ranked_group *a = left, *b = right;
    return a->total != b->total ? SXT_COMPARE(b->total, a->total) : sxt_compare_group_names(a->name, b->name);
}

struct sxt_error *sxt_distributions_by_total(const struct sxt_distributions *groups, uint32_t **ret)
{
    size_t count = groups->histograms.count;
    SXT_AUTO_FREE struct ranked_group *ranked = calloc(count + 1, sizeof(*ranked));
    if (!ranked || !(*ret = calloc(count + 1, sizeof(**ret))))
        return sxt_no_memory();
    for (uint32_t i = 0; i < count; i++)
        ranked[i] = (struct ranked_group){sxt_ns_clamp(groups->histograms.items[i].total), i,
                                          groups->names.strings.items[i]};
    sxt_sort(ranked, count, sizeof(*ranked), compare_groups);
    for (size_t i = 0; i < count; i++)
        (*ret)[i] = ranked[i].number;
    return NULL;
}

void sxt_distributions_deinit(struct sxt_distributions *groups)
{
    for (size_t i = 0; i < groups->histograms.count; i++)
        sxt_histogram_deinit(&groups->histograms.items[i]);
    free(groups->histograms.items);
    sxt_interner_deinit(&groups->names);
    sxt_text_deinit(&groups->packed);
    *groups = (struct sxt_distributions){0};
}

static const struct sxt_column histogram_columns[] = {
    {"low", SXT_COLUMN_DURATION, 0},
    {"high", SXT_COLUMN_DURATION, 0},
    {"count", SXT_COLUMN_COUNT, SXT_COLUMN_BAR},
    {0},
};

const struct sxt_table sxt_histogram_table = {
    .name = "histogram", .title = "Distribution", .columns = histogram_columns};

// Empty rows show the distance to an outlier, so only those at the edges are left out.
static struct sxt_error *report_octaves(struct sxt_report *report, const uint64_t *counts, unsigned first,
                                        unsigned end)
{
    while (first < end && !counts[first])
        first++;
    while (first < end && !counts[end - 1])
        end--;
    for (unsigned i = first; i < end; i++) {
        struct sxt_value cells[] = {sxt_int(sxt_octave_start(i)), sxt_int(sxt_octave_start(i + 1)),
                                    sxt_uint(counts[i])};
        SXT_TRY(sxt_report_row(report, cells));
    }
    return NULL;
}

struct sxt_error *sxt_report_histogram(struct sxt_report *report, const struct sxt_distributions *groups)
{
    SXT_AUTO(sxt_histogram) struct sxt_histogram all = {0};
    for (size_t i = 0; i < groups->histograms.count; i++)
        SXT_TRY(sxt_histogram_merge(&all, &groups->histograms.items[i]));
    uint64_t counts[SXT_OCTAVES];
    sxt_histogram_octaves(&all, counts);
    SXT_TRY(sxt_report_begin(report, &sxt_histogram_table, NULL, 0));
    SXT_TRY(report_octaves(report, counts, 0, SXT_OCTAVE_OF_ZERO));
    SXT_TRY(report_octaves(report, counts, SXT_OCTAVE_OF_ZERO, SXT_OCTAVE_OF_ZERO + 1));
    SXT_TRY(report_octaves(report, counts, SXT_OCTAVE_OF_ZERO + 1, SXT_OCTAVES));
    return sxt_report_end(report);
}
