#include "aggregate/distribution.h"

enum { MOST_HISTOGRAM_BYTES = 96 << 20, FIRST_NAMES = 1 << 16, FIRST_NAME_BYTES = 16 << 20 };

static struct sxt_error *check_limits(const struct sxt_distributions *groups)
{
    if (SXT_LIKELY(groups->histogram_bytes <= MOST_HISTOGRAM_BYTES))
        return NULL;
    return sxt_error_hint(sxt_fail(SXT_E_LIMIT, "too many groups (their durations pass the limit of %d MiB)",
                                   MOST_HISTOGRAM_BYTES >> 20),
                          "give --by something with fewer values");
}

static struct sxt_error *find_later(struct sxt_distributions *groups, struct sxt_str packed, uint32_t *ret)
{
    if ((*ret = sxt_interner_find(&groups->names, packed)) != SXT_NONE)
        return NULL;
    // After the kind comes the lowest byte of the first value, which is often a thread's id.
    uint32_t hash =
        sxt_hash_in_order(sxt_hash_bytes(packed.data + 2, packed.length - 2, 0), (uint8_t)packed.data[1]);
    SXT_TRY(sxt_string_table_intern_by(&groups->later_names, packed, hash, ret));
    *ret += (uint32_t)groups->names.strings.count;
    return NULL;
}

struct sxt_error *sxt_distributions_find(struct sxt_distributions *groups, const struct sxt_value *name,
                                         size_t count, uint32_t *ret)
{
    groups->packed.length = 0;
    for (size_t i = 0; i < count; i++)
        sxt_key_pack(&groups->packed, name[i]);
    struct sxt_str packed = {count ? groups->packed.data : "", groups->packed.length};
    SXT_TRY(sxt_text_error(&groups->packed));
    if (SXT_LIKELY(groups->names.strings.count < FIRST_NAMES && groups->names.arena.size < FIRST_NAME_BYTES))
        SXT_TRY(sxt_intern(&groups->names, packed, ret));
    else
        SXT_TRY(find_later(groups, packed, ret));
    if (SXT_LIKELY(*ret < groups->histograms.count))
        return NULL;
    if (!groups->histograms.count) {
        groups->histograms = SXT_WORKING_SET(&groups->pager, struct sxt_histogram);
        groups->later_names = SXT_STRING_TABLE(&groups->pager);
    }
    return sxt_working_set_push(&groups->histograms, &(struct sxt_histogram){0});
}

struct sxt_error *sxt_distributions_add(struct sxt_distributions *groups, uint32_t group, sxt_ns duration)
{
    struct sxt_histogram *histogram = sxt_histogram_of(groups, group);
    size_t before = histogram->bytes;
    SXT_TRY(sxt_histogram_add(histogram, duration));
    if (SXT_LIKELY(histogram->bytes == before))
        return NULL;
    groups->histogram_bytes += histogram->bytes - before;
    return check_limits(groups);
}

struct sxt_error *sxt_distributions_absorb(struct sxt_distributions *groups, uint32_t group,
                                           struct sxt_str *packed)
{
    struct sxt_histogram *histogram = sxt_histogram_of(groups, group);
    size_t before = histogram->bytes;
    SXT_TRY(sxt_histogram_absorb(histogram, packed));
    groups->histogram_bytes += histogram->bytes - before;
    return check_limits(groups);
}

int sxt_compare_group_names(struct sxt_str left, struct sxt_str right)
{
    int order = 0;
    while (!order && left.length) {
        struct sxt_value a = sxt_unpack_value(&left), b = sxt_unpack_value(&right);
        order = sxt_value_compare(&a, &b);
    }
    return order;
}

static int compare_groups(struct sxt_str left, struct sxt_str right)
{
    const struct sxt_ranked_group *a = sxt_record_head(left), *b = sxt_record_head(right);
    return a->total != b->total ? SXT_COMPARE(b->total, a->total)
                                : sxt_compare_group_names(sxt_record_tail(left, sizeof(*a)),
                                                          sxt_record_tail(right, sizeof(*b)));
}

struct sxt_error *sxt_distributions_by_total(const struct sxt_distributions *groups, struct sxt_sorter *order)
{
    order->compare = compare_groups;
    for (size_t i = 0; i < groups->histograms.count; i++) {
        struct sxt_ranked_group ranked = {sxt_ns_clamp(sxt_histogram_of(groups, i)->total), i};
        SXT_TRY(sxt_sorter_add(order, &ranked, sizeof(ranked), sxt_packed_name_of(groups, i)));
    }
    return NULL;
}

void sxt_distributions_deinit(struct sxt_distributions *groups)
{
    for (size_t i = 0; i < groups->histograms.count; i++)
        sxt_histogram_deinit(sxt_histogram_of(groups, i));
    sxt_working_set_deinit(&groups->histograms);
    sxt_string_table_deinit(&groups->later_names);
    sxt_pager_deinit(&groups->pager);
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
        SXT_TRY(sxt_histogram_merge(&all, sxt_histogram_of(groups, i)));
    uint64_t counts[SXT_OCTAVES];
    sxt_histogram_octaves(&all, counts);
    SXT_TRY(sxt_report_begin(report, &sxt_histogram_table, NULL, 0));
    SXT_TRY(report_octaves(report, counts, 0, SXT_OCTAVE_OF_ZERO));
    SXT_TRY(report_octaves(report, counts, SXT_OCTAVE_OF_ZERO, SXT_OCTAVE_OF_ZERO + 1));
    SXT_TRY(report_octaves(report, counts, SXT_OCTAVE_OF_ZERO + 1, SXT_OCTAVES));
    return sxt_report_end(report);
}
