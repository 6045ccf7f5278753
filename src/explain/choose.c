// Chooses the requests to look into: the slowest, those that never ended, and a sample of the ordinary ones.
#include "explain/explainer.h"
#include "trace/stretches.h"

enum {
    TAIL_REQUESTS = 1000, // The most that the tail is summed over, unless more are listed.
    LEAST_SAMPLE = 4,
    FULL_SAMPLES = 16, // Groups after these get ever smaller samples, which bounds the memory.
    MOST_GROUPS = 100000,
    MOST_LABELS = 256,
    ENOUGH_ALIKE = 10, // A request whose label is rarer is compared with all others.
    SPREADS = 6,
};

void sxt_forget_requests(struct sxt_explainer *self)
{
    sxt_top_deinit(&self->slowest);
    sxt_top_deinit(&self->oldest);
    sxt_interner_deinit(&self->labels);
    self->handed_on = 0;
    for (size_t i = 0; i < self->baselines.count; i++) {
        sxt_top_deinit(&self->baselines.items[i].sample);
        sxt_top_deinit(&self->baselines.items[i].slowest);
        sxt_histogram_deinit(&self->baselines.items[i].latencies);
    }
}

static struct sxt_error *begin(void *context)
{
    sxt_forget_requests(context);
    return NULL;
}

// Finds the baseline of the request's label, or else of its group.
static struct sxt_error *find_baseline(struct sxt_explainer *self, const struct sxt_request *request,
                                       uint32_t *ret)
{
    const char *label = request->description && !self->service->by.count ? request->description->label : NULL;
    uint32_t number = label ? sxt_interner_find(&self->labels, sxt_str(label)) : SXT_NONE;
    if (label && number == SXT_NONE && self->labels.strings.count < MOST_LABELS)
        SXT_TRY(sxt_intern(&self->labels, sxt_str(label), &number));
    *ret = number == SXT_NONE ? request->group : 1 + number;
    return SXT_REACH(&self->baselines, *ret);
}

static bool is_label(const struct sxt_explainer *self, uint32_t baseline)
{
    return baseline && !self->service->by.count;
}

enum { TEXTS = 5 };

static void find_texts(struct sxt_request_description *description, const char **places[TEXTS])
{
    memcpy(places,
           (const char **[]){&description->service, &description->label, &description->title,
                             &description->client, &description->comm},
           TEXTS * sizeof(*places));
}

// A row is the first bytes of a finding, the texts of its description, and then its labels.
static SXT_NOINLINE struct sxt_error *keep(const struct sxt_explainer *self, struct sxt_top *top,
                                           struct sxt_rank rank, const struct sxt_request *request,
                                           uint32_t baseline)
{
    struct sxt_finding kept = {.from = sxt_request_event_of(request->from),
                               .to = sxt_request_event_of(request->to ? request->to : request->from),
                               .group = baseline,
                               .doubtful = request->doubtful,
                               .open = !request->to};
    if (kept.open)
        kept.to.time = sxt_ns_add(kept.from.time, request->duration);
    kept.latency = sxt_ns_sub(kept.to.time, kept.from.time);
    struct sxt_value cells[1 + TEXTS + 2 * SXT_MAX_KEYS], *cell = cells;
    *cell++ = sxt_bytes((const char *)&kept, offsetof(struct sxt_finding, labels));
    if (request->description) {
        kept.description = *request->description;
        kept.from.tag = request->from->tag;
        kept.to.tag = (request->to ? request->to : request->from)->tag;
        const char **texts[TEXTS];
        find_texts(&kept.description, texts);
        for (size_t i = 0; i < TEXTS; i++)
            *cell++ = *texts[i] ? sxt_bytes(*texts[i], strlen(*texts[i]) + 1) : sxt_null();
    }
    return sxt_top_add(top, rank, cells, (size_t)(sxt_request_labels(self->service, request, cell) - cells));
}

// Ranked by a hash, the sample is spread over the whole trace and is the same in every run.
static struct sxt_error *add_to_sample(struct sxt_explainer *self, const struct sxt_request *request,
                                       uint32_t baseline)
{
    struct sxt_top *sample = &self->baselines.items[baseline].sample;
    struct sxt_rank by_hash = {(int64_t)sxt_hash_u64((uint64_t)request->from->time), request->from->time};
    if (!sample->limit)
        sample->limit = SXT_MAX(SXT_ORDINARY_SAMPLE / (1 + baseline / FULL_SAMPLES), (uint32_t)LEAST_SAMPLE);
    return !request->doubtful && sxt_top_admits(sample, by_hash)
               ? keep(self, sample, by_hash, request, baseline)
               : NULL;
}

static struct sxt_error *take_ended(void *context, const struct sxt_request *request)
{
    struct sxt_explainer *self = context;
    const struct sxt_end *from = request->from;
    self->handed_on += from->tid != request->to->tid || from->host != request->to->host;
    if (request->duration <= 0)
        return NULL;
    uint32_t number;
    SXT_TRY(find_baseline(self, request, &number));
    struct sxt_top *slowest = &self->slowest;
    if (is_label(self, number)) {
        struct sxt_baseline *baseline = &self->baselines.items[number];
        baseline->slowest.limit = slowest->limit / (1 + number / FULL_SAMPLES);
        slowest = self->result.over == SXT_NS_MIN ? &baseline->slowest : slowest;
        SXT_TRY(request->doubtful ? NULL : sxt_histogram_add(&baseline->latencies, request->duration));
        SXT_TRY(add_to_sample(self, request, 0));
    }
    struct sxt_rank by_latency = {request->duration, from->time};
    if (request->duration > self->result.over && sxt_top_admits(slowest, by_latency))
        SXT_TRY(keep(self, slowest, by_latency, request, number));
    return add_to_sample(self, request, number);
}

static struct sxt_error *take_unended(void *context, const struct sxt_request *request)
{
    struct sxt_explainer *self = context;
    struct sxt_rank by_age = {request->duration, request->from->time};
    if (request->status != SXT_REQUEST_OPEN || request->duration <= SXT_MAX(self->result.over, (sxt_ns)0) ||
        !sxt_top_admits(&self->oldest, by_age))
        return NULL;
    uint32_t baseline;
    SXT_TRY(find_baseline(self, request, &baseline));
    return keep(self, &self->oldest, by_age, request, baseline);
}

// Ordinary is up to twice the median, or more where requests vary much. The spread is taken below the median,
// so that however many of the others are slow, they cannot widen it.
static struct sxt_baseline *baseline_of(struct sxt_explainer *self, uint32_t group)
{
    struct sxt_baseline *baseline = &self->baselines.items[group];
    struct sxt_histogram *latencies =
        is_label(self, group) ? &baseline->latencies : sxt_histogram_of(&self->service->groups, group);
    if (baseline->measured)
        return baseline;
    sxt_ns median = baseline->median = sxt_histogram_quantile(latencies, 500);
    sxt_i128 spread = (sxt_i128)median - sxt_histogram_quantile(latencies, 250);
    baseline->limit = sxt_ns_clamp(median + SXT_MAX((sxt_i128)median, SPREADS * spread));
    baseline->has_several = latencies->count > 1;
    baseline->measured = true;
    return baseline;
}

static struct sxt_finding finding_of(struct sxt_explainer *self, const struct sxt_top_row *row)
{
    struct sxt_finding finding = {.labels = row->cells + 1};
    memcpy(&finding, row->cells[0].s.data, row->cells[0].s.length);
    const char **texts[TEXTS];
    find_texts(&finding.description, texts);
    for (size_t i = 0; self->service->is_described && i < TEXTS; i++, finding.labels++)
        *texts[i] = finding.labels->kind == SXT_NULL ? NULL : finding.labels->s.data;
    if (is_label(self, finding.group) && self->baselines.items[finding.group].latencies.count < ENOUGH_ALIKE)
        finding.group = 0;
    const struct sxt_baseline *baseline = baseline_of(self, finding.group);
    sxt_ns over = self->result.over;
    finding.recorded_start = sxt_recorded_time(self->service->query->set, finding.from.time);
    finding.median = baseline->median;
    finding.has_peers = baseline->has_several;
    finding.slow = finding.latency > (over != SXT_NS_MIN ? over : finding.has_peers ? baseline->limit : 0);
    return finding;
}

static struct sxt_error *choose_ordinary(struct sxt_explainer *self, uint32_t group)
{
    struct sxt_baseline *baseline = baseline_of(self, group);
    if (baseline->chosen || !baseline->has_several)
        return NULL;
    sxt_ns over = self->result.over,
           limit = over >= baseline->median ? SXT_MIN(baseline->limit, over) : baseline->limit;
    baseline->chosen = true;
    baseline->first = self->result.findings.count;
    sxt_top_sort(&baseline->sample);
    for (size_t i = 0; i < baseline->sample.heap.count; i++) {
        struct sxt_finding finding = finding_of(self, &baseline->sample.heap.items[i]);
        if (finding.latency <= limit)
            SXT_TRY(SXT_PUSH(&self->result.findings, finding));
    }
    baseline->count = self->result.findings.count - baseline->first;
    return NULL;
}

static struct sxt_error *add_slowest(struct sxt_explainer *self, struct sxt_top *slowest)
{
    sxt_top_sort(slowest);
    for (size_t i = 0; i < slowest->heap.count; i++) {
        struct sxt_finding finding = finding_of(self, &slowest->heap.items[i]);
        self->result.slow_count += finding.slow;
        self->result.more_are_slow |= finding.slow && i + 1 == slowest->limit;
        SXT_TRY(SXT_PUSH(&self->result.findings, finding));
    }
    return NULL;
}

static int compare_findings(const void *left, const void *right)
{
    const struct sxt_finding *a = left, *b = right;
    if (a->slow != b->slow)
        return b->slow - a->slow;
    return a->latency != b->latency ? SXT_COMPARE(b->latency, a->latency)
                                    : SXT_COMPARE(a->from.time, b->from.time);
}

static struct sxt_error *choose_slowest(struct sxt_explainer *self, uint64_t listed)
{
    struct sxt_explanation *result = &self->result;
    sxt_top_sort(&self->oldest);
    for (size_t i = 0; i < self->oldest.heap.count; i++) {
        struct sxt_finding finding = finding_of(self, &self->oldest.heap.items[i]);
        if (finding.slow) // One that began just before the trace ended needs no explaining.
            SXT_TRY(SXT_PUSH(&result->findings, finding));
    }
    result->open_count = result->findings.count;
    SXT_TRY(add_slowest(self, &self->slowest));
    for (size_t i = 0; i < self->baselines.count; i++)
        SXT_TRY(add_slowest(self, &self->baselines.items[i].slowest));
    size_t found = result->findings.count - result->open_count, kept = SXT_MIN(found, self->slowest.limit);
    if (self->labels.strings.count && found)
        sxt_sort(result->findings.items + result->open_count, found, sizeof(struct sxt_finding),
                 compare_findings);
    result->more_are_slow |= result->slow_count > kept;
    result->slow_count = SXT_MIN(result->slow_count, kept);
    result->slowest_count = result->findings.count = result->open_count + kept;
    result->listed = result->open_count + (size_t)SXT_MIN(listed, (uint64_t)kept);
    return NULL;
}

struct sxt_error *sxt_choose_requests(struct sxt_explainer *self, uint64_t listed)
{
    self->slowest.limit = SXT_MAX(listed, (uint64_t)TAIL_REQUESTS);
    self->oldest.limit = SXT_MIN(listed, (uint64_t)TAIL_REQUESTS);
    SXT_TRY(sxt_service_read(self->service, &(struct sxt_request_sink){begin, take_ended, take_unended, self,
                                                                       .most_groups = MOST_GROUPS}));
    sxt_service_warn(self->service);
    struct sxt_request_counts sum = sxt_service_sum(self->service);
    self->result.ended = sum.ended - sum.untimed;
    SXT_TRY(choose_slowest(self, listed));
    for (size_t i = 0; i < self->result.slowest_count; i++)
        SXT_TRY(choose_ordinary(self, self->result.findings.items[i].group));
    return !self->service->by.count && self->baselines.count ? choose_ordinary(self, 0) : NULL;
}
