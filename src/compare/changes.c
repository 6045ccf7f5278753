#include "compare/changes.h"

#include <math.h>

#include "compare/significance.h"

#define FALSE_ALARMS 0.01 // The most, over a whole comparison.
#define LEAST_PART 0.02   // Of a request's median: less than this does not matter.
#define LEAST_LOSS 0.01   // Of a recording's time: a loss of this much leaves nothing certain.
#define LEADING_PART 0.2  // Of the weightiest change: a more telling one with this much goes before it.
#define LEAST_COUNT 0.1
#define LEAST_BYTES 16.0

struct change_test {
    double chance; // Two-sided; 1 if the change is too small to matter.
    bool has_enough;
};

struct comparer {
    struct sxt_digest *digests;
    struct sxt_compare_options options;
    struct sxt_comparison *result;
    SXT_ARRAY(struct change_test) tests; // By change.
    const struct sxt_series
        *unit[SXT_SIDES];                 // The latency of the requests that totals are divided by; or NULL.
    int64_t units[SXT_SIDES][SXT_SLICES]; // Those requests, or else nanoseconds.
    double least_time;                    // For each of them.
};

static void comparer_cleanup(struct comparer *self)
{
    free(self->tests.items);
}

static struct sxt_error *find(struct comparer *self, struct sxt_subject subject,
                              const struct sxt_series *ret[SXT_SIDES])
{
    for (size_t side = 0; side < SXT_SIDES; side++) {
        uint32_t number;
        SXT_TRY(sxt_digest_find(&self->digests[side], subject, &number));
        ret[side] = number == SXT_NONE ? NULL : &self->digests[side].series.items[number];
    }
    return NULL;
}

static bool both_have(const struct sxt_series *const pair[SXT_SIDES], int64_t count)
{
    return pair[0] && pair[1] && pair[0]->count >= count && pair[1]->count >= count;
}

static bool both_show(const struct comparer *self, int64_t evidence)
{
    return self->digests[0].shows & self->digests[1].shows & evidence;
}

static bool is_whole_service(const struct sxt_series *series)
{
    return series->subject.measure == SXT_MEASURE_P50 && !*series->subject.label;
}

static bool is_chosen(const struct comparer *self, const struct sxt_series *const latency[SXT_SIDES])
{
    const char *typed = self->options.service;
    return !typed || SXT_ANY(i, SXT_SIDES, latency[i] && sxt_names_service(typed, latency[i]));
}

// The application's own outermost pair, or else the busiest of the outermost services, preferably on a port.
static bool is_better_unit(const struct sxt_series *a, const struct sxt_series *b)
{
    if (a->subject.kind != b->subject.kind)
        return a->subject.kind == SXT_CHANGE_REQUEST;
    if (a->subject.kind == SXT_CHANGE_SPAN)
        return a->total > b->total;
    return a->role != b->role ? a->role > b->role : !a->port != !b->port ? a->port : a->count > b->count;
}

static struct sxt_error *choose_unit(struct comparer *self)
{
    const struct sxt_series *pair[SXT_SIDES];
    SXT_EACH(series, &self->digests[SXT_BEFORE].series) {
        SXT_TRY(find(self, series->subject, pair));
        if (is_whole_service(series) && both_have(pair, 1) && is_chosen(self, pair) &&
            (!self->unit[0] || is_better_unit(series, self->unit[0])))
            memcpy(self->unit, pair, sizeof(pair));
    }
    if (!self->unit[0] && self->options.service)
        return sxt_error_hint(
            sxt_fail(SXT_E_NOT_FOUND, "there is no service '%s' in both recordings", self->options.service),
            "'sextant requests' lists them");
    if (!self->unit[0]) {
        for (size_t i = 0; i < (size_t)SXT_SIDES * SXT_SLICES; i++)
            self->units[i / SXT_SLICES][i % SXT_SLICES] = self->digests[i / SXT_SLICES].duration / SXT_SLICES;
        self->least_time = LEAST_PART;
        return NULL;
    }
    struct sxt_subject arrivals = self->unit[0]->subject;
    arrivals.measure = SXT_MEASURE_COUNT;
    SXT_TRY(find(self, arrivals, pair));
    for (size_t side = 0; side < SXT_SIDES; side++) {
        if (pair[side])
            memcpy(self->units[side], pair[side]->slices, sizeof(self->units[side]));
        self->result->requests[side] = (uint64_t)self->unit[side]->count;
    }
    self->result->service = arrivals.service;
    self->least_time = LEAST_PART * (double)SXT_MIN(self->unit[0]->p50, self->unit[1]->p50);
    return NULL;
}

// `chance` is one-sided, and `least` is the least difference that matters.
static struct sxt_error *add(struct comparer *self, struct sxt_change change, double chance, double least,
                             bool has_enough)
{
    double low = fmin(change.before, change.after), excess = fabs(change.after - change.before);
    bool matters = excess >= least && excess > low * self->options.threshold;
    SXT_TRY(SXT_PUSH(&self->tests, (struct change_test){matters ? 2 * chance : 1, has_enough}));
    return SXT_PUSH(&self->result->changes, change);
}

static double mean_of(const struct sxt_series *series)
{
    return series->count ? (double)series->total / (double)series->count : 0;
}

static struct sxt_error *compare_latency(struct comparer *self,
                                         const struct sxt_series *const pair[SXT_SIDES])
{
    bool is_inner = pair[0]->role == SXT_SERVICE_INNER, has_enough = both_have(pair, SXT_ENOUGH_REQUESTS);
    double least = is_inner && self->unit[0] ? self->least_time : 0, factor = 1 + self->options.threshold;
    struct sxt_change median = {pair[0]->subject, .before = (double)pair[0]->p50,
                                .after = (double)pair[1]->p50, .is_inner = is_inner},
                      tail = median;
    median.weight = fabs(median.after - median.before) * (double)pair[1]->count;
    size_t high = median.after > median.before;
    SXT_TRY(add(self, median, sxt_chance_of_shift(pair[!high], pair[high], factor), least, has_enough));

    tail.subject.measure = SXT_MEASURE_P99;
    tail.before = (double)pair[0]->p99;
    tail.after = (double)pair[1]->p99;
    // What the median has not accounted for.
    tail.weight = fmax(fabs(mean_of(pair[1]) - mean_of(pair[0])) * (double)pair[1]->count - median.weight, 0);
    high = tail.after > tail.before;
    return add(self, tail, sxt_chance_of_tail(pair[!high], pair[high], factor), least, has_enough);
}

// A count matters by the time that the calls take. `times` and `counts` may each lack a side.
static double time_of_each(const struct sxt_series *const times[SXT_SIDES],
                           const struct sxt_series *const counts[SXT_SIDES], size_t side)
{
    return times[side] && counts[side] && counts[side]->total > 0
               ? (double)times[side]->total / (double)counts[side]->total
               : 0;
}

// Calls and causes, which have a value for each request.
static struct sxt_error *compare_part(struct comparer *self, struct sxt_subject subject,
                                      const struct sxt_series *const latency[SXT_SIDES])
{
    const struct sxt_series *pair[SXT_SIDES], *times[SXT_SIDES];
    struct sxt_series zeros = {0};
    SXT_TRY(find(self, subject, pair));
    for (size_t side = 0; side < SXT_SIDES; side++) {
        const struct sxt_digest *digest = &self->digests[side];
        if (pair[side] || digest->shows & SXT_SHOWS_ONLY_SOME)
            continue;
        zeros.count = subject.kind == SXT_CHANGE_CAUSE  ? latency[side]->followed
                      : digest->shows & SXT_SHOWS_CALLS ? latency[side]->count
                                                        : 0;
        zeros.sample_count = (size_t)SXT_MIN(zeros.count, (int64_t)SXT_SERIES_SAMPLE);
        pair[side] = &zeros;
    }
    if (!both_have(pair, SXT_FEWEST_REQUESTS))
        return NULL;
    struct sxt_change change = {subject, .before = mean_of(pair[0]), .after = mean_of(pair[1]),
                                .high_before = pair[0]->p99, .high_after = pair[1]->p99};
    size_t high = change.after > change.before;
    double factor = 1 + self->options.threshold,
           least = LEAST_PART * (double)SXT_MIN(latency[0]->p50, latency[1]->p50);
    change.weight = fabs(change.after - change.before) * (double)latency[1]->count;
    if (subject.measure == SXT_MEASURE_COUNT) {
        subject.measure = SXT_MEASURE_TIME;
        SXT_TRY(find(self, subject, times));
        change.weight *= time_of_each(times, pair, high);
        least = LEAST_COUNT;
    }
    double chance = 2 * fmin(sxt_chance_of_shift(pair[!high], pair[high], factor),
                             sxt_chance_of_tail(pair[!high], pair[high], factor));
    return add(self, change, chance, least, both_have(pair, SXT_ENOUGH_REQUESTS));
}

static double units_of(const struct comparer *self, size_t side)
{
    return fmax(SXT_SUM(i, SXT_SLICES, (double)self->units[side][i]), 1);
}

// The most time for each unit that a function can have had and yet be absent: it may be too small to list, or
// have no name there.
static double hidden_time(const struct comparer *self, size_t side)
{
    const struct sxt_digest *own = &self->digests[side];
    double all = (double)own->unnamed;
    SXT_EACH(series, &own->series) {
        if (series->subject.kind == SXT_CHANGE_FUNCTION && series->subject.measure == SXT_MEASURE_TIME)
            all += (double)series->total;
    }
    double unnamed = (double)own->unnamed / units_of(self, side) -
                     (double)self->digests[!side].unnamed / units_of(self, !side);
    return all / SXT_LEAST_FUNCTION_PART / units_of(self, side) + fmax(unnamed, 0);
}

// Whether a series that only the other side has would be there if it were not zero.
static bool absent_is_zero(const struct comparer *self, const struct sxt_series *other,
                           const struct sxt_series *time, size_t side)
{
    const struct sxt_subject *subject = &other->subject;
    const struct sxt_digest *own = &self->digests[side];
    if (own->shows & SXT_SHOWS_ONLY_SOME)
        return false;
    if (subject->kind == SXT_CHANGE_FUNCTION)
        return !sxt_is_address(subject->part) && time &&
               (double)time->total / units_of(self, !side) > 2 * hidden_time(self, side);
    // Tracers differ in their names for system calls, and a program that is absent may only be a bystander.
    if (subject->kind == SXT_CHANGE_SYSCALL)
        return strcmp(own->tracer, self->digests[!side].tracer) == 0 &&
               SXT_FIND(one, own->series.items, own->series.count,
                        one->subject.kind == subject->kind &&
                            strcmp(one->subject.actor, subject->actor) == 0);
    return true;
}

// Functions, system calls and memory, of which only totals are known.
static struct sxt_error *compare_totals(struct comparer *self, struct sxt_subject subject)
{
    static const int64_t zeros[SXT_SLICES];
    const struct sxt_series *pair[SXT_SIDES], *times[SXT_SIDES], *counts[SXT_SIDES];
    struct sxt_change change = {subject, .per = self->unit[0] ? SXT_PER_REQUEST : SXT_PER_SECOND};
    SXT_TRY(find(self, subject, pair));
    subject.measure = SXT_MEASURE_TIME;
    SXT_TRY(find(self, subject, times));
    subject.measure = SXT_MEASURE_COUNT;
    SXT_TRY(find(self, subject, counts));
    // With no requests to go by, how often something is called tells only of the load.
    if (!self->unit[0] && (counts[0] || counts[1])) {
        if (change.subject.measure == SXT_MEASURE_COUNT || !counts[0] || !counts[1])
            return NULL;
        change.per = SXT_PER_CALL;
    }
    struct sxt_ratio ratios[SXT_SIDES];
    for (size_t side = 0; side < SXT_SIDES; side++) {
        if (!pair[side] && !absent_is_zero(self, pair[!side], times[!side], side))
            return NULL;
        ratios[side] =
            (struct sxt_ratio){pair[side] ? pair[side]->slices : zeros,
                               change.per == SXT_PER_CALL ? counts[side]->slices : self->units[side]};
    }
    double scale = change.per == SXT_PER_SECOND ? SXT_SECOND : 1, least = self->least_time * scale;
    change.before = sxt_ratio_value(ratios[0]) * scale;
    change.after = sxt_ratio_value(ratios[1]) * scale;
    size_t high = change.after > change.before;
    double excess = fabs(change.after - change.before),
           units = SXT_SUM(i, SXT_SLICES, (double)ratios[1].units[i]);
    change.weight = excess * units / scale;
    if (change.subject.measure == SXT_MEASURE_BYTES) {
        change.weight = 0;
        least = change.per == SXT_PER_SECOND ? 1024 : LEAST_BYTES;
    } else if (change.subject.measure == SXT_MEASURE_COUNT) {
        double each = time_of_each(times, counts, high);
        change.weight *= each;
        least = each > 0 ? fmax(least / each, LEAST_COUNT) : 1;
    } else if (change.per == SXT_PER_CALL) {
        least = LEAST_PART * units_of(self, SXT_AFTER) / fmax(units, 1);
    }
    return add(self, change, sxt_chance_of_ratio(ratios[!high], ratios[high], 1 + self->options.threshold),
               least, !self->unit[0] || both_have(self->unit, SXT_ENOUGH_REQUESTS));
}

// Where its labels can be compared, a whole service is not, since it changes with their mix.
static struct sxt_error *goes_by_labels(struct comparer *self, const struct sxt_series *whole, bool *ret)
{
    double covered = 0;
    SXT_EACH(series, &self->digests[SXT_AFTER].series) {
        const struct sxt_series *pair[SXT_SIDES];
        if (series->subject.measure != SXT_MEASURE_P50 || is_whole_service(series) ||
            strcmp(series->subject.service, whole->subject.service) != 0)
            continue;
        SXT_TRY(find(self, series->subject, pair));
        covered += both_have(pair, SXT_ENOUGH_REQUESTS) ? (double)series->count : 0;
    }
    *ret = covered > (double)whole->count / 2;
    return NULL;
}

static struct sxt_error *compare_series(struct comparer *self, struct sxt_subject subject)
{
    if (!sxt_is_distribution(&subject)) {
        int64_t evidence = subject.kind == SXT_CHANGE_FUNCTION  ? SXT_SHOWS_FUNCTION_CALLS | SXT_SHOWS_SAMPLES
                           : subject.kind == SXT_CHANGE_SYSCALL ? SXT_SHOWS_SYSCALLS
                           : subject.kind == SXT_CHANGE_MEMORY  ? SXT_SHOWS_HEAPS
                                                                : 0;
        return both_show(self, evidence) ? compare_totals(self, subject) : NULL;
    }
    const struct sxt_series *latency[SXT_SIDES];
    bool is_latency = subject.measure == SXT_MEASURE_P50, by_labels = false;
    SXT_TRY(find(self, is_latency ? subject : sxt_latency_of(subject.service, subject.label), latency));
    if (!both_have(latency, 1) || !is_chosen(self, latency))
        return NULL;
    SXT_TRY(*subject.label ? NULL : goes_by_labels(self, latency[SXT_AFTER], &by_labels));
    if (by_labels)
        return NULL;
    if (is_latency)
        return compare_latency(self, latency);
    // An inner service's calls are among those of the outer one.
    return self->options.service || latency[0]->role != SXT_SERVICE_INNER
               ? compare_part(self, subject, latency)
               : NULL;
}

static bool has_same_requests(const struct sxt_subject *a, const struct sxt_subject *b)
{
    return strcmp(a->service, b->service) == 0 && strcmp(a->label, b->label) == 0;
}

// Time moves from one cause or function to another with the tracer and the scheduler's luck. That matters
// only if latency moved with it, or if a function or system call alone changed by as much as latency would
// have to.
static bool reaches_latency(const struct comparer *self, const struct sxt_change *change)
{
    const struct sxt_subject *subject = &change->subject;
    if (subject->measure != SXT_MEASURE_TIME || !self->unit[0])
        return true;
    if (!*subject->service &&
        fabs(change->after - change->before) > self->options.threshold * mean_of(self->unit[0]))
        return true;
    return SXT_FIND(other, self->result->changes.items, self->result->changes.count,
                    other->significance == SXT_SIGNIFICANT && other->subject.measure <= SXT_MEASURE_P99 &&
                        (other->after > other->before) == (change->after > change->before) &&
                        (!*subject->service || has_same_requests(&other->subject, subject)));
}

// Bonferroni's correction: each of n tests gets an nth of the false alarms.
static void judge(struct comparer *self)
{
    struct sxt_comparison *result = self->result;
    bool has_loss = false, lost_much = false, decided = false;
    for (size_t side = 0; side < SXT_SIDES; side++) {
        const struct sxt_digest *digest = &self->digests[side];
        result->lost_events[side] = (uint64_t)digest->lost_events;
        has_loss |= digest->lost_events > 0;
        lost_much |= (double)digest->lost_time > LEAST_LOSS * (double)digest->duration;
    }
    for (size_t i = 0; i < self->tests.count; i++) {
        struct sxt_change *change = &result->changes.items[i];
        struct change_test test = self->tests.items[i];
        change->significance = !lost_much && test.chance < FALSE_ALARMS / (double)self->tests.count
                                   ? SXT_SIGNIFICANT
                               : test.has_enough && !has_loss ? SXT_NOT_SIGNIFICANT
                                                              : SXT_UNDECIDED;
        decided |= test.has_enough;
    }
    SXT_EACH(change, &result->changes) {
        if (change->significance == SXT_SIGNIFICANT && !reaches_latency(self, change))
            change->significance = has_loss ? SXT_UNDECIDED : SXT_NOT_SIGNIFICANT;
        result->regressions += sxt_is_regression(change);
        result->improvements += change->significance == SXT_SIGNIFICANT && !sxt_is_regression(change);
        result->undecided += change->significance == SXT_UNDECIDED;
    }
    bool too_few = !decided || (self->unit[0] && !both_have(self->unit, SXT_ENOUGH_REQUESTS));
    // Totals for each second are no stand-in for requests that only one side has.
    bool unmatched =
        !self->unit[0] && SXT_ANY(side, SXT_SIDES,
                                  SXT_FIND(one, self->digests[side].series.items,
                                           self->digests[side].series.count, is_whole_service(one)) != NULL);
    result->doubt = has_loss                          ? SXT_DOUBT_LOST_EVENTS
                    : !self->tests.count || unmatched ? SXT_DOUBT_NOTHING_SHARED
                    : too_few                         ? SXT_DOUBT_TOO_FEW
                                                      : SXT_NO_DOUBT;
}

static int group_of(const struct sxt_change *change)
{
    return sxt_is_regression(change) ? -1 : (int)change->significance;
}

static int compare_weights(const void *left, const void *right)
{
    const struct sxt_change *a = left, *b = right;
    if (group_of(a) != group_of(b))
        return group_of(a) - group_of(b);
    if (a->weight != b->weight)
        return SXT_COMPARE(b->weight, a->weight);
    const char *as[] = {a->subject.service, a->subject.label, a->subject.actor, a->subject.part},
               *bs[] = {b->subject.service, b->subject.label, b->subject.actor, b->subject.part};
    int order = a->subject.kind != b->subject.kind ? (int)b->subject.kind - (int)a->subject.kind
                                                   : (int)a->subject.measure - (int)b->subject.measure;
    for (size_t i = 0; !order && i < SXT_COUNT(as); i++)
        order = strcmp(as[i], bs[i]);
    return order;
}

// How much a change says about why. The time of a call, like an inner service, only says where to look next.
static int depth_of(const struct sxt_change *change)
{
    const struct sxt_subject *subject = &change->subject;
    bool is_count = subject->measure == SXT_MEASURE_COUNT;
    if (subject->kind == SXT_CHANGE_REQUEST || (subject->kind == SXT_CHANGE_CALL && !is_count))
        return change->is_inner || subject->kind == SXT_CHANGE_CALL;
    return 2 * (int)subject->kind + is_count;
}

// Of two that are alike, more calls explain more time in them, and a span explains the longer one around it.
static bool explains(const struct sxt_change *change, const struct sxt_change *other)
{
    if (change->subject.kind != other->subject.kind)
        return depth_of(change) > depth_of(other);
    if (depth_of(change) != depth_of(other))
        return depth_of(change) > depth_of(other) && change->weight >= other->weight / 2;
    return depth_of(change) && change->subject.measure <= SXT_MEASURE_P99 &&
           change->subject.measure == other->subject.measure &&
           change->weight >= other->weight * (1 - LEADING_PART) && change->after < other->after;
}

// A cause takes its requests' latency with it, and a queue multiplies that, so the weightiest change is
// seldom the one that explains the others.
static void put_explanation_first(struct sxt_change *changes, size_t count)
{
    size_t best = 0;
    for (size_t i = 1; i < count && changes[i].weight >= LEADING_PART * changes[0].weight; i++)
        best = explains(&changes[i], &changes[best]) ? i : best;
    struct sxt_change first = changes[best];
    memmove(changes + 1, changes, best * sizeof(*changes));
    changes[0] = first;
}

// The latency that the first change explains: an outer service's if any, and its median rather than its p99.
static const struct sxt_change *find_request(const struct sxt_change *changes, size_t count)
{
    const struct sxt_subject *about = &changes->subject;
    bool is_part = about->kind == SXT_CHANGE_CALL || about->kind == SXT_CHANGE_CAUSE;
    const struct sxt_change *known = NULL;
    if (about->kind == SXT_CHANGE_MEMORY || !depth_of(changes))
        return depth_of(changes) ? NULL : changes;
    SXT_EACH_OF(change, changes, count) {
        const struct sxt_subject *own = &change->subject;
        if (own->kind != SXT_CHANGE_REQUEST || (is_part && !has_same_requests(own, about)))
            continue;
        if (!known || (known->is_inner && !change->is_inner) ||
            (own->measure == SXT_MEASURE_P50 && known != changes && has_same_requests(own, &known->subject)))
            known = change;
    }
    return known;
}

struct sxt_error *sxt_compare_digests(struct sxt_digest digests[SXT_SIDES],
                                      struct sxt_compare_options options, struct sxt_comparison *comparison)
{
    SXT_AUTO(comparer) struct comparer self = {digests, options, .result = comparison};
    SXT_TRY(choose_unit(&self));
    for (size_t side = 0; side < SXT_SIDES; side++) {
        SXT_EACH(series, &digests[side].series) {
            const struct sxt_series *pair[SXT_SIDES];
            SXT_TRY(find(&self, series->subject, pair));
            SXT_TRY(side == SXT_BEFORE || !pair[SXT_BEFORE] ? compare_series(&self, series->subject) : NULL);
        }
    }
    judge(&self);
    SXT_SORT(&comparison->changes, compare_weights);
    size_t count = comparison->regressions ? comparison->regressions : comparison->improvements;
    if (count) {
        put_explanation_first(comparison->changes.items, count);
        comparison->request = find_request(comparison->changes.items, count);
    }
    return NULL;
}
