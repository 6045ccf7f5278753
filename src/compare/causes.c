#include "compare/causes.h"

#include "explain/explain.h"

enum { FOLLOWED = 256, LEAST_PART = 200 };

struct sampled_request {
    struct sxt_request_event from, to;
    enum sxt_request_kind kind;
    uint64_t serial;
    struct sxt_latency_series series;
};

struct sxt_error *sxt_offer_for_causes(struct sxt_top *sample, const struct sxt_request *request,
                                       uint64_t serial, struct sxt_latency_series series)
{
    struct sxt_rank by_hash = {(int64_t)sxt_hash_u64(serial + 1), 0};
    sample->limit = FOLLOWED;
    if (!sxt_top_admits(sample, by_hash))
        return NULL;
    struct sampled_request kept = {sxt_request_event_of(request->from), sxt_request_event_of(request->to),
                                   SXT_KIND_EVENTS, serial, series};
    if (request->description) {
        kept.kind = request->description->kind;
        kept.from.tag = request->from->tag;
        kept.to.tag = request->to->tag;
    }
    struct sxt_value cell = sxt_bytes((const char *)&kept, sizeof(kept));
    return sxt_top_add(sample, by_hash, &cell, 1);
}

static struct sampled_request sampled_at(const struct sxt_top *sample, size_t index)
{
    struct sampled_request request;
    memcpy(&request, sample->heap.items[index].cells->s.data, sizeof(request));
    return request;
}

static struct sxt_error *follow(struct sxt_explainer *explainer, const struct sxt_top *sample)
{
    static const struct sxt_value no_labels[2 * SXT_MAX_KEYS];
    struct sxt_explanation *result = &explainer->result;
    SXT_TRY(sxt_service_open_traffic(explainer->service));
    result->world = explainer->reader.world = sxt_graphs_world(explainer->service->traffic->graphs);
    for (size_t i = 0; i < sample->heap.count; i++) {
        struct sampled_request request = sampled_at(sample, i);
        struct sxt_finding finding = {
            request.from, request.to, sxt_ns_sub(request.to.time, request.from.time),
            .description = {request.kind, request.to.host, .tid = request.to.tid}, .labels = no_labels};
        SXT_TRY(SXT_PUSH(&result->findings, finding));
    }
    result->listed = result->slowest_count = result->findings.count;
    return sxt_follow_paths(explainer);
}

// Causes are told apart only by their word and their pool of threads, since details may name a host.
struct cause_times {
    struct sxt_text actor;
    struct sxt_map places;       // From a series to its place in `numbers`.
    SXT_ARRAY(uint32_t) numbers; // The series.
    SXT_ARRAY(sxt_ns) times;     // FOLLOWED for each: by request.
};

static void cause_times_cleanup(struct cause_times *times)
{
    sxt_text_deinit(&times->actor);
    sxt_map_deinit(&times->places);
    free(times->numbers.items);
    free(times->times.items);
}

static struct sxt_error *add_share(struct sxt_gatherer *self, struct cause_times *times, uint32_t latency,
                                   size_t request, const struct sxt_delay_cause *cause, sxt_ns time)
{
    struct sxt_subject subject = self->draft.series.items[latency].subject;
    struct sxt_str stem = sxt_name_stem(cause->comm);
    times->actor.length = 0;
    sxt_text_append(&times->actor, stem.data, stem.length);
    subject = (struct sxt_subject){
        SXT_CHANGE_CAUSE, SXT_MEASURE_TIME, subject.service, subject.label, SXT_TRY_STRING(&times->actor),
        cause->word};
    uint32_t number;
    SXT_TRY(sxt_gather_series(self, subject, SXT_NONE, &number));
    uint32_t place = sxt_map_get(&times->places, number);
    if (place == SXT_NONE) {
        place = (uint32_t)times->numbers.count;
        SXT_TRY(sxt_map_put(&times->places, number, place));
        SXT_TRY(SXT_PUSH(&times->numbers, number));
        SXT_TRY(SXT_REACH(&times->times, (size_t)(place + 1) * FOLLOWED));
    }
    sxt_ns *sum = &times->times.items[(size_t)place * FOLLOWED + request];
    *sum = sxt_ns_add(*sum, time);
    return NULL;
}

static bool is_of(const struct sxt_gatherer *self, const struct sampled_request *request,
                  const struct sxt_subject *cause)
{
    uint32_t latency = request->series.numbers[*cause->label != '\0'];
    const struct sxt_subject *own = latency == SXT_NONE ? NULL : &self->draft.series.items[latency].subject;
    return own && strcmp(own->service, cause->service) == 0 && strcmp(own->label, cause->label) == 0;
}

// A cause that is a small part of its requests' time is left out.
static struct sxt_error *add_cause(struct sxt_gatherer *self, const struct sxt_top *sample,
                                   const struct sxt_finding *findings, uint32_t number, const sxt_ns *times)
{
    size_t own[FOLLOWED], count = 0;
    sxt_ns all = 0, part = 0;
    for (size_t i = 0; i < sample->heap.count; i++) {
        struct sampled_request request = sampled_at(sample, i);
        if (findings[i].basis != SXT_FROM_PATH ||
            !is_of(self, &request, &self->draft.series.items[number].subject))
            continue;
        own[count++] = i;
        all = sxt_ns_add(all, findings[i].latency);
        part = sxt_ns_add(part, times[i]);
    }
    for (size_t i = 0; i < count && part >= all / LEAST_PART; i++) {
        struct sampled_request request = sampled_at(sample, own[i]);
        SXT_TRY(sxt_gather_value(self, number, request.serial, sxt_slice_of(self, request.from.time),
                                 times[own[i]]));
    }
    return NULL;
}

struct sxt_error *sxt_gather_causes(struct sxt_gatherer *self, struct sxt_service *service,
                                    const struct sxt_top *sample)
{
    const struct sxt_set *set = self->query->set;
    if (!sample->heap.count || !SXT_ANY(i, set->host_count, set->hosts[i].kernel != NULL))
        return NULL;
    SXT_AUTO(sxt_explainer) struct sxt_explainer explainer = {.service = service};
    SXT_AUTO(cause_times) struct cause_times times = {0};
    SXT_TRY(follow(&explainer, sample));
    const struct sxt_explanation *result = &explainer.result;
    for (size_t i = 0; i < result->findings.count; i++) {
        struct sampled_request request = sampled_at(sample, i);
        for (size_t level = 0; level < 2 && result->findings.items[i].basis == SXT_FROM_PATH; level++) {
            uint32_t latency = request.series.numbers[level];
            if (latency == SXT_NONE)
                continue;
            self->draft.series.items[latency].followed++;
            self->has_causes = true;
            SXT_EACH(share, &result->findings.items[i].shares)
                SXT_TRY(
                    add_share(self, &times, latency, i, &result->causes.items[share->cause], share->time));
        }
    }
    for (size_t i = 0; i < times.numbers.count; i++) {
        if (times.numbers.items[i] != SXT_NONE)
            SXT_TRY(add_cause(self, sample, result->findings.items, times.numbers.items[i],
                              &times.times.items[i * FOLLOWED]));
    }
    return NULL;
}
