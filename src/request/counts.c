// Counts a service's requests by group, whatever their source, and merges the counts of a team.
#include "base/pack.h"
#include "import/alias.h"
#include "index/clocks.h"
#include "request/source.h"

static void forget(struct sxt_service *service)
{
    for (size_t i = 0; i < service->others.count; i++) {
        sxt_histogram_deinit(&sxt_others_of(service, i)->ages);
        sxt_histogram_deinit(&sxt_others_of(service, i)->doubtful);
    }
    service->periods.count = 0;
    sxt_distributions_deinit(&service->groups);
    sxt_working_set_deinit(&service->counts);
    sxt_working_set_deinit(&service->others);
}

void sxt_service_deinit(struct sxt_service *service)
{
    forget(service);
    sxt_expr_list_deinit(&service->by);
    sxt_expr_list_deinit(&service->filter);
    free(service->periods.items);
    if (service->state && service->source->close)
        service->source->close(service->state);
    sxt_traffic_destroy(SXT_TAKE(service->traffic));
    sxt_spans_destroy(SXT_TAKE(service->spans));
    free(SXT_TAKE(service->named_spans));
}

struct sxt_error *sxt_service_open_spans(struct sxt_service *service)
{
    return service->spans ? NULL
                          : sxt_spans_open(service->query->set, &service->options.spans, &service->spans);
}

struct sxt_error *sxt_service_find_named_spans(struct sxt_service *service)
{
    const struct sxt_set *set = service->query->set;
    if (service->named_spans)
        return NULL;
    service->named_spans = SXT_TRY_ALLOC(calloc(set->class_count + 1, sizeof(bool)));
    if (service->options.named_spans)
        memcpy(service->named_spans, service->options.named_spans, set->class_count * sizeof(bool));
    else
        SXT_TRY(sxt_spans_are_likely(set, &service->options.spans, service->named_spans, &(bool){false}));
    service->has_named_spans = SXT_ANY(i, set->class_count, service->named_spans[i]);
    return NULL;
}

bool sxt_service_leaves_to_spans(const struct sxt_service *service, const char *event)
{
    const struct sxt_set *set = service->query->set;
    return service->has_named_spans &&
           SXT_ANY(i, set->class_count,
                   service->named_spans[i] && sxt_is(sxt_class_alias(set->classes[i]), event));
}

struct sxt_error *sxt_service_open_traffic(struct sxt_service *service)
{
    return service->traffic ? NULL
                            : sxt_traffic_open(service->query->set,
                                               !service->options.all_services || service->options.with_paths,
                                               service->options.guest, &service->traffic);
}

struct sxt_error *sxt_service_add_group_labels(struct sxt_service *service, size_t count)
{
    const struct sxt_expr_list *by = &service->by;
    if (by->count > SXT_MAX_KEYS)
        return sxt_fail(SXT_E_USAGE, "--by can have at most %d parts", SXT_MAX_KEYS);
    for (size_t i = 0, first = count; i < by->count; i++) {
        bool known = false;
        for (size_t j = 0; j < count; j++)
            known |= strcmp(service->labels[j].name, by->names[i]) == 0;
        if (!known) {
            service->labelled_by[count - first] = i;
            service->labels[count++] = sxt_key_column(by, i);
        }
    }
    service->names.labels = service->labels;
    service->names.label_count = count;
    return NULL;
}

struct sxt_error *sxt_service_set_key(struct sxt_service *service, const struct sxt_expr_list *key,
                                      const bool *classes)
{
    sxt_expr_list_deinit(&service->by);
    SXT_TRY(sxt_expr_list_init(&service->by, service->query->set, classes, service->options.by));
    for (size_t i = 0; i < key->count; i++)
        service->labels[i] = sxt_key_column(key, i);
    service->key = key;
    return sxt_service_add_group_labels(service, key->count);
}

struct sxt_value *sxt_request_labels(const struct sxt_service *service, const struct sxt_request *request,
                                     struct sxt_value *cells)
{
    const struct sxt_request_description *description = request->description;
    size_t first = description ? SXT_DESCRIPTION_LABELS : service->key->count;
    if (description) {
        cells[0] = sxt_string(description->service);
        cells[1] = sxt_string(description->label);
        cells[2] = sxt_port_cell(description->client_port);
    } else {
        sxt_key_values(request->key, first, cells);
    }
    struct sxt_value name[SXT_MAX_KEYS];
    sxt_distributions_name(&service->groups, request->group, name);
    for (size_t i = first; i < service->names.label_count; i++)
        cells[i] = name[service->labelled_by[i - first]];
    return cells + service->names.label_count;
}

struct sxt_error *sxt_service_find_group(struct sxt_service *service, const struct sxt_value *name,
                                         uint32_t *ret)
{
    SXT_TRY(sxt_distributions_find(&service->groups, name, service->by.count, ret));
    if (*ret < service->counts.count)
        return NULL;
    if (*ret && *ret == service->sink->most_groups)
        return sxt_error_hint(sxt_fail(SXT_E_LIMIT, "too many groups (the limit is %u)", (unsigned)*ret),
                              "give --by something with fewer values");
    SXT_TRY(sxt_working_set_push(&service->others, &(struct sxt_other_durations){0}));
    return sxt_working_set_push(&service->counts, &(struct sxt_request_counts){0});
}

struct sxt_error *sxt_service_find_packed_group(struct sxt_service *service, struct sxt_str name,
                                                uint32_t *ret)
{
    if ((*ret = sxt_interner_find(&service->groups.names, name)) != SXT_NONE)
        return NULL;
    struct sxt_value values[SXT_MAX_KEYS];
    sxt_unpack_values(name, values);
    return sxt_service_find_group(service, values, ret);
}

struct sxt_error *sxt_service_begin(struct sxt_service *service)
{
    uint32_t only_group;
    forget(service);
    service->counts = SXT_WORKING_SET(&service->groups.pager, struct sxt_request_counts);
    service->others = SXT_WORKING_SET(&service->groups.pager, struct sxt_other_durations);
    SXT_TRY(service->by.count ? NULL : sxt_service_find_group(service, NULL, &only_group));
    return service->sink->begin ? service->sink->begin(service->sink->context) : NULL;
}

void sxt_service_count_crossing(const struct sxt_service *service, const struct sxt_end *start,
                                const struct sxt_end *end, struct sxt_request_counts *counts)
{
    const struct sxt_set *set = service->query->set;
    uint32_t from = start->host, to = end->host;
    if (!sxt_clocks_are_tied(set, from, to)) {
        counts->untied++;
        return;
    }
    if (!service->options.for_check)
        return;
    sxt_ns error = sxt_clocks_error(set, service->query->solution, from, start->time, to, end->time);
    if (error == SXT_NO_BOUND) {
        counts->unbounded += !set->hosts[from].set_by_hand && !set->hosts[to].set_by_hand;
        return;
    }
    sxt_ns length = sxt_ns_sub(end->time, start->time), over = service->options.over;
    counts->error = SXT_MAX(counts->error, error);
    counts->total_error = sxt_ns_add(counts->total_error, error);
    counts->max_with_error = SXT_MAX(counts->max_with_error, sxt_ns_add(length, error));
    counts->barely_over += length > over && sxt_ns_sub(length, error) <= over;
    counts->nearly_over += length <= over && sxt_ns_add(length, error) > over;
}

struct sxt_error *sxt_service_add_unended(struct sxt_service *service, const struct sxt_request *request)
{
    struct sxt_request_counts *counts = sxt_counts_of(service, request->group);
    counts->unmatched_to += request->from->is_to;
    counts->unmatched_from += !request->from->is_to;
    counts->starts[request->status] += !request->from->is_to;
    sxt_ns *longest = request->status == SXT_REQUEST_OPEN ? &counts->oldest_open : &counts->longest_unseen;
    *longest = SXT_MAX(*longest, request->duration);
    if (request->status == SXT_REQUEST_OPEN) {
        counts->open_over += request->duration > service->options.over;
        if (service->options.for_check)
            SXT_TRY(sxt_histogram_add(&sxt_others_of(service, request->group)->ages, request->duration));
    }
    return service->sink->unended(service->sink->context, request);
}

static void add_counts(struct sxt_request_counts *sum, struct sxt_request_counts part)
{
    sum->unmatched_from += part.unmatched_from;
    sum->unmatched_to += part.unmatched_to;
    sum->doubtful += part.doubtful;
    sum->negative += part.negative;
    sum->over += part.over;
    sum->contested += part.contested;
    sum->set_aside += part.set_aside;
    sum->untimed += part.untimed;
    for (int status = 0; status < SXT_REQUEST_STATUSES; status++)
        sum->starts[status] += part.starts[status];
    sum->queued += part.queued;
    sum->open_over += part.open_over;
    sum->oldest_open = SXT_MAX(sum->oldest_open, part.oldest_open);
    sum->longest_unseen = SXT_MAX(sum->longest_unseen, part.longest_unseen);
    sum->untied += part.untied;
    sum->unbounded += part.unbounded;
    sum->barely_over += part.barely_over;
    sum->nearly_over += part.nearly_over;
    sum->error = SXT_MAX(sum->error, part.error);
    sum->total_error = sxt_ns_add(sum->total_error, part.total_error);
    sum->max_with_error = SXT_MAX(sum->max_with_error, part.max_with_error);
}

struct sxt_request_counts sxt_service_sum(const struct sxt_service *service)
{
    struct sxt_request_counts sum = {0};
    for (size_t i = 0; i < service->counts.count; i++) {
        sum.ended += sxt_histogram_of(&service->groups, i)->count;
        add_counts(&sum, *sxt_counts_of(service, i));
    }
    sum.ended += sum.set_aside;
    return sum;
}

static struct sxt_error *pack_groups(void *state, struct sxt_text *out)
{
    const struct sxt_service *service = state;
    for (size_t i = 0; i < service->counts.count; i++) {
        sxt_pack_bytes(out, sxt_packed_name_of(&service->groups, i));
        SXT_PUT(out, struct sxt_request_counts, *sxt_counts_of(service, i));
        sxt_histogram_pack(sxt_histogram_of(&service->groups, i), out);
        sxt_histogram_pack(&sxt_others_of(service, i)->ages, out);
        sxt_histogram_pack(&sxt_others_of(service, i)->doubtful, out);
    }
    return NULL;
}

static struct sxt_error *absorb_groups(void *state, struct sxt_str packed)
{
    struct sxt_service *service = state;
    while (packed.length) {
        uint32_t group;
        SXT_TRY(sxt_service_find_packed_group(service, sxt_unpack_bytes(&packed), &group));
        add_counts(sxt_counts_of(service, group), SXT_GET(&packed, struct sxt_request_counts));
        SXT_TRY(sxt_distributions_absorb(&service->groups, group, &packed));
        SXT_TRY(sxt_histogram_absorb(&sxt_others_of(service, group)->ages, &packed));
        SXT_TRY(sxt_histogram_absorb(&sxt_others_of(service, group)->doubtful, &packed));
    }
    return NULL;
}

static struct sxt_error *settle_doubtful(struct sxt_service *service, size_t group)
{
    const struct sxt_histogram *doubtful = &sxt_others_of(service, group)->doubtful;
    struct sxt_request_counts *counts = sxt_counts_of(service, group);
    counts->doubtful = doubtful->count + counts->untimed;
    counts->set_aside = counts->untimed;
    if (!service->distrust_doubtful)
        return sxt_histogram_merge(sxt_histogram_of(&service->groups, group), doubtful);
    counts->set_aside += doubtful->count;
    if (doubtful->count)
        counts->longest_unseen = SXT_MAX(counts->longest_unseen, doubtful->max);
    return NULL;
}

struct sxt_error *sxt_service_read(struct sxt_service *service, const struct sxt_request_sink *sink)
{
    service->sink = sink;
    SXT_TRY(service->source->read(service));
    if (!sink->once)
        SXT_TRY(sxt_team_merge(service->query->set->team, (struct sxt_mergeable){pack_groups, absorb_groups},
                               service));
    for (size_t i = 0; i < service->counts.count; i++)
        SXT_TRY(settle_doubtful(service, i));
    return NULL;
}

struct sxt_error *sxt_service_reread(struct sxt_service *service, const struct sxt_request_sink *sink)
{
    if (!service->source->reread)
        return sxt_fail(SXT_E_UNSUPPORTED, "these requests cannot be read a second time");
    service->sink = sink;
    SXT_TRY(sink->begin ? sink->begin(sink->context) : NULL);
    return service->source->reread(service);
}

void sxt_service_warn(const struct sxt_service *service)
{
    if (service->source->warn)
        service->source->warn(service);
}
