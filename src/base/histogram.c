#include "base/histogram.h"

#include <string.h>

enum {
    FEW_VALUES = 256,
    SOME_VALUES = 16384, // Their codes take about as much room as the pages would.
    PRECISION = 9,       // Bits kept after a value's leading one.
    BUCKETS_PER_SIGN = (64 - PRECISION) << PRECISION,
    PAGE_BUCKETS = 64,
    PAGES = 2 * BUCKETS_PER_SIGN / PAGE_BUCKETS,
};

// Buckets rise with their values. A negative value mirrors its complement, which cannot overflow.
static size_t bucket_of(sxt_ns value)
{
    uint64_t size = value < 0 ? ~(uint64_t)value : (uint64_t)value;
    unsigned shift = 63 - PRECISION - __builtin_clzll(size | 1U << PRECISION);
    size_t step = ((size_t)shift << PRECISION) + (size >> shift);
    return value < 0 ? BUCKETS_PER_SIGN - 1 - step : BUCKETS_PER_SIGN + step;
}

static sxt_ns middle_of(size_t bucket)
{
    bool negative = bucket < BUCKETS_PER_SIGN;
    uint64_t step = negative ? BUCKETS_PER_SIGN - 1 - bucket : bucket - BUCKETS_PER_SIGN;
    uint64_t shift = SXT_MAX(step >> PRECISION, 1) - 1;
    uint64_t size = ((step - (shift << PRECISION)) << shift) + (UINT64_C(1) << shift) / 2;
    return (sxt_ns)(negative ? ~size : size);
}

static uint64_t bucket_count(const struct sxt_histogram *histogram, size_t bucket)
{
    const uint64_t *page = histogram->pages[bucket / PAGE_BUCKETS];
    return page ? page[bucket % PAGE_BUCKETS] : 0;
}

static inline struct sxt_error *add_to_bucket(struct sxt_histogram *histogram, size_t bucket, uint64_t count)
{
    uint64_t **page = &histogram->pages[bucket / PAGE_BUCKETS];
    if (SXT_UNLIKELY(!*page)) {
        *page = SXT_TRY_ALLOC(calloc(PAGE_BUCKETS, sizeof(**page)));
        histogram->bytes += PAGE_BUCKETS * sizeof(**page);
    }
    (*page)[bucket % PAGE_BUCKETS] += count;
    return NULL;
}

static struct sxt_error *switch_to_codes(struct sxt_histogram *histogram)
{
    for (size_t i = 0; i < histogram->values.count; i++)
        SXT_TRY(SXT_PUSH(&histogram->codes, (uint16_t)bucket_of(histogram->values.items[i])));
    free(SXT_TAKE(histogram->values.items));
    histogram->values.count = histogram->values.capacity = 0;
    return NULL;
}

static struct sxt_error *switch_to_pages(struct sxt_histogram *histogram)
{
    SXT_TRY(switch_to_codes(histogram));
    histogram->pages = SXT_TRY_ALLOC(calloc(PAGES, sizeof(*histogram->pages)));
    histogram->bytes = PAGES * sizeof(*histogram->pages);
    for (size_t i = 0; i < histogram->codes.count; i++)
        SXT_TRY(add_to_bucket(histogram, histogram->codes.items[i], 1));
    free(SXT_TAKE(histogram->codes.items));
    histogram->codes.count = histogram->codes.capacity = 0;
    return NULL;
}

static struct sxt_error *add_code(struct sxt_histogram *histogram, size_t bucket)
{
    if (histogram->values.count)
        SXT_TRY(switch_to_codes(histogram));
    if (histogram->codes.count == SOME_VALUES)
        SXT_TRY(switch_to_pages(histogram));
    if (histogram->pages)
        return add_to_bucket(histogram, bucket, 1);
    SXT_TRY(SXT_PUSH(&histogram->codes, (uint16_t)bucket));
    histogram->bytes = histogram->codes.capacity * sizeof(uint16_t);
    return NULL;
}

static void add_totals(struct sxt_histogram *histogram, uint64_t count, sxt_ns min, sxt_ns max,
                       sxt_i128 total)
{
    if (!histogram->count || min < histogram->min)
        histogram->min = min;
    if (!histogram->count || max > histogram->max)
        histogram->max = max;
    histogram->count += count;
    histogram->total += total;
}

SXT_NOINLINE static struct sxt_error *add_and_grow(struct sxt_histogram *histogram, sxt_ns value)
{
    if (histogram->pages) {
        SXT_TRY(add_to_bucket(histogram, bucket_of(value), 1));
    } else if (histogram->count >= FEW_VALUES) {
        SXT_TRY(add_code(histogram, bucket_of(value)));
    } else {
        SXT_TRY(SXT_PUSH(&histogram->values, value));
        histogram->bytes = histogram->values.capacity * sizeof(value);
    }
    add_totals(histogram, 1, value, value, value);
    return NULL;
}

struct sxt_error *sxt_histogram_add(struct sxt_histogram *histogram, sxt_ns value)
{
    size_t bucket = bucket_of(value);
    uint64_t *page = histogram->pages ? histogram->pages[bucket / PAGE_BUCKETS] : NULL;
    if (SXT_UNLIKELY(!page || value < histogram->min || value > histogram->max))
        return add_and_grow(histogram, value);
    page[bucket % PAGE_BUCKETS]++;
    histogram->count++;
    histogram->total += value;
    return NULL;
}

struct sxt_error *sxt_histogram_merge(struct sxt_histogram *into, const struct sxt_histogram *from)
{
    for (size_t i = 0; i < from->values.count; i++)
        SXT_TRY(sxt_histogram_add(into, from->values.items[i]));
    if (from->values.count == from->count)
        return NULL;
    for (size_t i = 0; i < from->codes.count; i++)
        SXT_TRY(add_code(into, from->codes.items[i]));
    if (from->pages && !into->pages)
        SXT_TRY(switch_to_pages(into));
    for (size_t bucket = bucket_of(from->min); from->pages && bucket <= bucket_of(from->max); bucket++)
        if (bucket_count(from, bucket))
            SXT_TRY(add_to_bucket(into, bucket, bucket_count(from, bucket)));
    add_totals(into, from->count, from->min, from->max, from->total);
    return NULL;
}

// Its totals and counts, its values, its codes, and then its pages, each after its number.
void sxt_histogram_pack(const struct sxt_histogram *from, struct sxt_text *out)
{
    SXT_PUT(out, struct sxt_histogram, *from);
    sxt_text_append(out, from->values.items, from->values.count * sizeof(sxt_ns));
    sxt_text_append(out, from->codes.items, from->codes.count * sizeof(uint16_t));
    for (uint32_t page = 0; from->pages && page < PAGES; page++) {
        if (from->pages[page]) {
            SXT_PUT(out, uint32_t, page + 1);
            sxt_text_append(out, from->pages[page], PAGE_BUCKETS * sizeof(uint64_t));
        }
    }
    SXT_PUT(out, uint32_t, 0);
}

struct sxt_error *sxt_histogram_absorb(struct sxt_histogram *into, struct sxt_str *packed)
{
    struct sxt_histogram sent = SXT_GET(packed, struct sxt_histogram);
    SXT_AUTO(sxt_histogram)
    struct sxt_histogram from = {.count = sent.count, .min = sent.min, .max = sent.max, .total = sent.total};
    if (sent.pages)
        SXT_TRY(switch_to_pages(&from));
    for (size_t i = 0; i < sent.values.count; i++)
        SXT_TRY(SXT_PUSH(&from.values, SXT_GET(packed, sxt_ns)));
    for (size_t i = 0; i < sent.codes.count; i++)
        SXT_TRY(SXT_PUSH(&from.codes, SXT_GET(packed, uint16_t)));
    for (size_t page; (page = SXT_GET(packed, uint32_t)) && from.pages;)
        for (size_t i = 0; i < PAGE_BUCKETS; i++)
            SXT_TRY(add_to_bucket(&from, (page - 1) * PAGE_BUCKETS + i, SXT_GET(packed, uint64_t)));
    return sxt_histogram_merge(into, &from);
}

sxt_ns sxt_histogram_mean(const struct sxt_histogram *histogram)
{
    sxt_i128 count = histogram->count, half = histogram->total < 0 ? -count / 2 : count / 2;
    return (sxt_ns)((histogram->total + half) / count);
}

static int compare_values(const void *a, const void *b)
{
    return SXT_COMPARE(*(const sxt_ns *)a, *(const sxt_ns *)b);
}

// Finds the code's high byte by counting, then its low one, which is much quicker than a sort.
static size_t code_at_rank(const struct sxt_histogram *histogram, uint64_t rank)
{
    size_t found = 0;
    for (int shift = 8; shift >= 0; shift -= 8) {
        uint32_t counts[256] = {0};
        for (size_t i = 0; i < histogram->codes.count; i++) {
            size_t code = histogram->codes.items[i] >> shift;
            counts[code % 256] += code / 256 == found;
        }
        size_t byte = 0;
        while (counts[byte] < rank)
            rank -= counts[byte++];
        found = found * 256 + byte;
    }
    return found;
}

static size_t bucket_at_rank(const struct sxt_histogram *histogram, uint64_t rank)
{
    if (!histogram->pages)
        return code_at_rank(histogram, rank);
    size_t bucket = bucket_of(histogram->min);
    for (uint64_t seen = bucket_count(histogram, bucket); seen < rank;)
        seen += bucket_count(histogram, ++bucket);
    return bucket;
}

sxt_ns sxt_histogram_quantile(struct sxt_histogram *histogram, unsigned per_mille)
{
    return sxt_histogram_at_rank(histogram,
                                 (uint64_t)(((sxt_u128)histogram->count * per_mille + 999) / 1000));
}

sxt_ns sxt_histogram_at_rank(struct sxt_histogram *histogram, uint64_t rank)
{
    if (rank <= 1)
        return histogram->min;
    if (rank >= histogram->count)
        return histogram->max;
    if (histogram->values.count) {
        SXT_SORT(&histogram->values, compare_values);
        return histogram->values.items[rank - 1];
    }
    sxt_ns middle = middle_of(bucket_at_rank(histogram, rank));
    return SXT_MAX(histogram->min, SXT_MIN(middle, histogram->max));
}

static unsigned octave_of(sxt_ns value)
{
    uint64_t size = value < 0 ? ~(uint64_t)value : (uint64_t)value;
    unsigned bits = size ? 64 - __builtin_clzll(size) : 0;
    return value < 0 ? SXT_OCTAVE_OF_ZERO - 1 - bits : SXT_OCTAVE_OF_ZERO + bits;
}

void sxt_histogram_octaves(const struct sxt_histogram *histogram, uint64_t counts[SXT_OCTAVES])
{
    memset(counts, 0, SXT_OCTAVES * sizeof(*counts));
    for (size_t i = 0; i < histogram->values.count; i++)
        counts[octave_of(histogram->values.items[i])]++;
    for (size_t i = 0; i < histogram->codes.count; i++)
        counts[octave_of(middle_of(histogram->codes.items[i]))]++;
    if (histogram->pages)
        for (size_t bucket = bucket_of(histogram->min); bucket <= bucket_of(histogram->max); bucket++)
            counts[octave_of(middle_of(bucket))] += bucket_count(histogram, bucket);
}

sxt_ns sxt_octave_start(unsigned octave)
{
    if (octave < SXT_OCTAVE_OF_ZERO)
        return sxt_ns_clamp(-((sxt_i128)1 << (SXT_OCTAVE_OF_ZERO - 1 - octave)));
    return sxt_ns_clamp(((sxt_i128)1 << (octave - SXT_OCTAVE_OF_ZERO)) / 2);
}

void sxt_histogram_deinit(struct sxt_histogram *histogram)
{
    for (size_t i = 0; histogram->pages && i < PAGES; i++)
        free(histogram->pages[i]);
    free(histogram->pages);
    free(histogram->values.items);
    free(histogram->codes.items);
    *histogram = (struct sxt_histogram){0};
}
