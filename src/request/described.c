#include "request/described.h"

enum { LONGEST_COMM = 15 };

static const char *const column_names[SXT_DESCRIBED_COLUMNS] = {
    "kind", "host", "service", "port", "label", "client", "client_port", "tid", "comm"};

// sxt_request_labels gives their cells.
static const struct sxt_column labels[SXT_DESCRIPTION_LABELS] = {
    {"service", SXT_COLUMN_ANY, 0},
    {"label", SXT_COLUMN_ANY, SXT_COLUMN_OPTIONAL},
    {"client_port", SXT_COLUMN_ID, SXT_COLUMN_OPTIONAL},
};

void sxt_description_cells(const struct sxt_set *set, const struct sxt_request_description *description,
                           struct sxt_value *cells)
{
    static const char *const kinds[] = {"events",     "socket",  "message", "span",
                                        "activation", "process", "chain"};
    *cells++ = sxt_string(kinds[description->kind]);
    *cells++ = description->host == SXT_NONE ? sxt_null() : sxt_string(set->hosts[description->host].name);
    *cells++ = sxt_string(description->service);
    *cells++ = sxt_port_cell(description->port);
    *cells++ = sxt_string(description->label);
    *cells++ = sxt_string(description->client);
    *cells++ = sxt_port_cell(description->client_port);
    *cells++ = sxt_tid_value(description->tid);
    *cells = sxt_string(description->comm);
}

struct sxt_error *sxt_service_describe(struct sxt_service *service, const char *noun, const char *from,
                                       const char *to)
{
    const struct sxt_named_row columns = {column_names, NULL, SXT_DESCRIBED_COLUMNS};
    SXT_AUTO(sxt_text) struct sxt_text by = {0};
    sxt_text_add(&by, service->options.all_services ? "kind,host,service,port" : "");
    if (service->options.by)
        sxt_text_printf(&by, "%s%s", by.length ? "," : "", service->options.by);
    SXT_TRY(sxt_text_error(&by));
    SXT_AUTO(sxt_expr_list) struct sxt_expr_list typed = {0}; // An error should show only what was typed.
    SXT_TRY(sxt_option_blame("by", sxt_expr_list_init_for_row(&typed, &columns, service->options.by)));
    SXT_TRY(sxt_expr_list_init_for_row(&service->by, &columns, by.length ? sxt_text_string(&by) : NULL));
    SXT_TRY(sxt_option_blame(
        "filter", sxt_expr_list_init_for_row(&service->filter, &columns, service->query->filter_text)));
    service->is_described = true;
    service->names = (struct sxt_request_names){sxt_str(noun), .from = from, to};
    memcpy(service->labels, labels, sizeof(labels));
    return sxt_service_add_group_labels(service, SXT_COUNT(labels));
}

bool sxt_service_is_chosen(const struct sxt_service *service, const char *name, uint16_t port)
{
    const char *wanted = service->options.service;
    if (!wanted || (name && strcmp(name, wanted) == 0))
        return true;
    char *end;
    return port && strtoul(wanted, &end, 10) == port && !*end;
}

struct sxt_error *sxt_service_admits(const struct sxt_service *service,
                                     const struct sxt_request_description *description, sxt_ns start,
                                     bool *ret)
{
    *ret = sxt_span_holds(service->query->span, start) &&
           sxt_service_is_chosen(service, description->service, description->port);
    if (!*ret || !service->filter.count)
        return NULL;
    struct sxt_value cells[SXT_DESCRIBED_COLUMNS];
    sxt_description_cells(service->query->set, description, cells);
    return sxt_expr_holds_for_row(service->filter.items[0],
                                  &(struct sxt_named_row){column_names, cells, SXT_COUNT(cells)}, ret);
}

static struct sxt_error *find_group(struct sxt_service *service,
                                    const struct sxt_request_description *description, uint32_t *ret)
{
    struct sxt_value cells[SXT_DESCRIBED_COLUMNS], name[SXT_MAX_KEYS];
    const struct sxt_named_row row = {column_names, cells, SXT_COUNT(cells)};
    sxt_description_cells(service->query->set, description, cells);
    size_t known = service->options.all_services ? SXT_DESCRIBED_PORT + 1 : 0;
    memcpy(name, cells, known * sizeof(*name));
    for (size_t i = known; i < service->by.count; i++)
        SXT_TRY(sxt_expr_eval_row(service->by.items[i], &row, &name[i]));
    return sxt_service_find_group(service, name, ret);
}

struct sxt_error *sxt_service_add_described(struct sxt_service *service, struct sxt_request request)
{
    bool admitted;
    SXT_TRY(sxt_service_admits(service, request.description, request.from->time, &admitted));
    if (!admitted)
        return NULL;
    request.group = 0;
    SXT_TRY(service->by.count ? find_group(service, request.description, &request.group) : NULL);
    if (!request.to)
        return sxt_service_add_unended(service, &request);
    request.duration = sxt_ns_sub(request.to->time, request.from->time);
    return sxt_service_add(service, request);
}

struct sxt_error *sxt_service_add_task(struct sxt_service *service,
                                       const struct sxt_request_description *description,
                                       struct sxt_span span, enum sxt_request_status status)
{
    struct sxt_end from = {span.begin, description->tid, .host = description->host, .cpu = SXT_NO_CPU},
                   to = from;
    to.time = span.end;
    to.is_to = true;
    return sxt_service_add_described(service,
                                     (struct sxt_request){.from = &from,
                                                          .to = status == SXT_REQUEST_ENDED ? &to : NULL,
                                                          .duration = sxt_ns_sub(span.end, span.begin),
                                                          .status = status,
                                                          .description = description});
}

bool sxt_names_task(const char *typed, int64_t id, const char *name)
{
    if (!typed)
        return false;
    if (*typed && !typed[strspn(typed, "0123456789")])
        return strtoll(typed, NULL, 10) == id;
    return name &&
           (strlen(name) == LONGEST_COMM ? sxt_str_starts(sxt_str(typed), name) : strcmp(typed, name) == 0);
}

struct sxt_error *sxt_count_any_losses(const struct sxt_service *service, struct sxt_request_losses *ret)
{
    const struct sxt_query *query = service->query;
    SXT_AUTO(sxt_gaps) struct sxt_gaps gaps = {0};
    SXT_TRY(sxt_gaps_init(&gaps, query->set, NULL, query->span));
    struct sxt_span trace;
    SXT_TRY(sxt_set_span(query->set, &trace));
    *ret = (struct sxt_request_losses){sxt_lost_count(&gaps), sxt_lost_count(&gaps), 0};
    for (size_t i = 0; i < gaps.list.count; i++) { // A request whose start was lost may never have ended.
        struct sxt_span gap = gaps.list.items[i].span;
        ret->longest = SXT_MAX(ret->longest, sxt_ns_sub(SXT_MAX(trace.end, gap.end), gap.begin));
    }
    return NULL;
}
