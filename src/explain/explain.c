#include "explain/explain.h"

#include "explain/backlog.h"

struct sxt_error *sxt_explain(struct sxt_explainer *explainer, struct sxt_service *service, uint64_t listed)
{
    const struct sxt_set *set = service->query->set;
    explainer->service = service;
    explainer->symbols = &service->options.spans.names;
    explainer->result.over = service->options.over;
    SXT_TRY(sxt_choose_requests(explainer, listed));
    bool has_kernel = false;
    for (size_t i = 0; i < set->host_count; i++)
        has_kernel |= set->hosts[i].kernel != NULL;
    if (has_kernel && explainer->result.findings.count) {
        SXT_TRY(sxt_service_open_traffic(service));
        explainer->result.world = explainer->reader.world = sxt_graphs_world(service->traffic->graphs);
    }
    SXT_TRY(sxt_find_backlogs(explainer));
    SXT_TRY(sxt_follow_paths(explainer));
    SXT_TRY(sxt_share_without_paths(explainer));
    SXT_TRY(sxt_rank_causes(explainer));
    SXT_TRY(sxt_find_incidents(&explainer->result));
    return sxt_add_details(explainer);
}

void sxt_explainer_deinit(struct sxt_explainer *explainer)
{
    for (size_t i = 0; i < explainer->result.findings.count; i++)
        free(explainer->result.findings.items[i].shares.items);
    free(explainer->result.findings.items);
    free(explainer->result.causes.items);
    sxt_forget_requests(explainer);
    free(explainer->baselines.items);
    sxt_interner_deinit(&explainer->cause_keys);
    free(explainer->cause_types.items);
    sxt_text_deinit(&explainer->key);
    sxt_arena_deinit(&explainer->arena);
    sxt_world_reader_deinit(&explainer->reader);
    sxt_stacks_destroy(explainer->stacks);
}
