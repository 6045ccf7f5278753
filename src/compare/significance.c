#include "compare/significance.h"

#include <math.h>

#define TAIL_FACTOR 1.5
#define MOST_CORRELATION 0.9

static double normal_tail(double z)
{
    return erfc(z / M_SQRT2) / 2;
}

// How many times the variance of a mean exceeds that of independent values, if each follows on from the last.
static double inflation(const double *values, size_t count)
{
    double mean = SXT_SUM(i, count, values[i]) / (double)count;
    double square = SXT_SUM(i, count, (values[i] - mean) * (values[i] - mean));
    double product = SXT_SUM(i, count - 1, (values[i] - mean) * (values[i + 1] - mean));
    double correlation = square > 0 ? fmin(fmax(product / square, 0), MOST_CORRELATION) : 0;
    return (1 + correlation) / (1 - correlation);
}

static int compare_reals(const void *left, const void *right)
{
    return SXT_COMPARE(*(const double *)left, *(const double *)right);
}

// For each value, how many are below it, with a tie as a half.
static void find_ranks(const double *values, size_t count, double *ranks)
{
    double sorted[2 * SXT_SERIES_SAMPLE];
    memcpy(sorted, values, count * sizeof(*values));
    sxt_sort(sorted, count, sizeof(*sorted), compare_reals);
    for (size_t i = 0; i < count; i++) {
        size_t below = SXT_PARTITION_POINT(at, count, sorted[at] < values[i]);
        size_t up_to = SXT_PARTITION_POINT(at, count, sorted[at] <= values[i]);
        ranks[i] = (double)(below + up_to) / 2;
    }
}

static double rank_inflation(const double *values, size_t count)
{
    double ranks[SXT_SERIES_SAMPLE];
    find_ranks(values, count, ranks);
    return inflation(ranks, count);
}

double sxt_chance_of_shift(const struct sxt_series *low, const struct sxt_series *high, double factor)
{
    size_t lows = low->sample_count, highs = high->sample_count, count = lows + highs;
    if (!lows || !highs)
        return 1;
    double values[2 * SXT_SERIES_SAMPLE] = {0}, ranks[2 * SXT_SERIES_SAMPLE], n = (double)count, excess = 0,
                      square = 0;
    for (size_t i = 0; i < count; i++)
        values[i] = i < lows ? (double)low->sample[i] * factor : (double)high->sample[i - lows];
    find_ranks(values, count, ranks);
    for (size_t i = 0; i < count; i++) {
        double rank = ranks[i] - n / 2;
        excess += i < lows ? 0 : rank;
        square += rank * rank;
    }
    if (excess <= 0)
        return 1;
    double variance = square / (n - 1) * (double)lows * (double)highs / n;
    variance *=
        (rank_inflation(values, lows) * (double)highs + rank_inflation(values + lows, highs) * (double)lows) /
        n;
    return normal_tail((excess - 0.5) / sqrt(variance));
}

// Only some ranks are known, so this is the least that there can be, or with `most` the most.
static double count_above(const struct sxt_series *series, double limit, bool most)
{
    int64_t rank = 1, known = 0;
    size_t i = 0;
    for (; i < series->tail_count && (double)series->tail[i] > limit; i++, rank = sxt_next_tail_rank(rank))
        known = rank;
    return (double)(!most ? known : i && i == series->tail_count ? series->count : rank - 1);
}

// That at least `wins` of `wins + losses` trials succeed.
static double binomial_tail(int wins, int losses, double chance)
{
    double sum = 0, term = pow(chance, wins);
    for (int i = 0; i <= losses; i++) {
        sum += term;
        term *= (1 - chance) * (wins + i) / (i + 1);
    }
    return fmin(sum, 1);
}

// How many separate events lie behind `count` values above the limit: no more than would fall into as many
// slices by chance, and fewer if they follow each other in the sample more than they would by chance.
static double count_bunches(const struct sxt_series *series, double limit, double count)
{
    double slices = (double)SXT_SUM(i, SXT_SLICES, (double)series->slices[i] > limit);
    double size = (double)series->sample_count, above = 0, runs = 0;
    for (size_t i = 0; i < series->sample_count; i++) {
        bool is_above = (double)series->sample[i] > limit;
        above += is_above;
        runs += is_above && (!i || (double)series->sample[i - 1] <= limit);
    }
    double by_runs = above ? count * fmin(runs / (above * (size - above + 1) / size), 1) : count;
    return round(fmin(by_runs, -SXT_SLICES * log1p(-slices / (SXT_SLICES + 1))));
}

// Those of `low` are taken to come in bunches of the same size.
static double chance_above(const struct sxt_series *low, const struct sxt_series *high, double limit)
{
    double highs = count_above(high, limit, false);
    double bunches = count_bunches(high, limit, highs);
    double lows = bunches ? ceil(count_above(low, limit, true) * bunches / highs) : 0;
    if (!bunches || lows > 1e5)
        return 1;
    return binomial_tail((int)bunches, (int)lows,
                         (double)high->count / ((double)high->count + (double)low->count));
}

// The 99th percentile shows a rare delay, and the 90th a common one that an outlier in `low` would hide.
double sxt_chance_of_tail(const struct sxt_series *low, const struct sxt_series *high, double factor)
{
    size_t tenth = 0;
    for (int64_t rank = 1; tenth + 1 < low->tail_count && rank <= low->count / 10;
         rank = sxt_next_tail_rank(rank))
        tenth++;
    factor = fmax(factor, TAIL_FACTOR);
    return fmin(1, 2 * fmin(chance_above(low, high, (double)low->p99 * factor),
                            chance_above(low, high, (double)low->tail[tenth] * factor)));
}

static double sum_of(const int64_t *slices)
{
    return SXT_SUM(i, SXT_SLICES, (double)slices[i]);
}

double sxt_ratio_value(struct sxt_ratio ratio)
{
    return sum_of(ratio.units) > 0 ? sum_of(ratio.amounts) / sum_of(ratio.units) : 0;
}

static size_t used_slices(struct sxt_ratio ratio)
{
    return SXT_SUM(i, SXT_SLICES, ratio.units[i] || ratio.amounts[i]);
}

// The variance of the ratio, times its units, which makes it the same for any length.
static double unit_variance(struct sxt_ratio ratio)
{
    double value = sxt_ratio_value(ratio), residuals[SXT_SLICES], used = (double)used_slices(ratio);
    for (size_t i = 0; i < SXT_SLICES; i++)
        residuals[i] = (double)ratio.amounts[i] - value * (double)ratio.units[i];
    return SXT_SUM(i, SXT_SLICES, residuals[i] * residuals[i]) * used / (used - 1) *
           inflation(residuals, SXT_SLICES) / sum_of(ratio.units);
}

// What is rare may not vary at all in a short recording, so both get the greater variance.
double sxt_chance_of_ratio(struct sxt_ratio low, struct sxt_ratio high, double factor)
{
    double excess = sxt_ratio_value(high) - sxt_ratio_value(low) * factor;
    double freedom = (double)SXT_MIN(used_slices(low), used_slices(high)) - 1;
    if (excess <= 0 || freedom < 2 || sum_of(low.units) <= 0)
        return 1;
    double variance = fmax(unit_variance(low) * factor * factor, unit_variance(high)) *
                      (1 / sum_of(low.units) + 1 / sum_of(high.units));
    // Student's t is close to this normal deviate, which errs on the side of doubt.
    return variance > 0 ? normal_tail(sqrt((freedom - 0.5) * log1p(excess * excess / variance / freedom)))
                        : 0;
}
