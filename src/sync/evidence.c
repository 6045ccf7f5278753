#include "sync/evidence.h"

struct sxt_error *sxt_evidence_init(struct sxt_evidence *evidence, uint32_t host_count)
{
    *evidence = (struct sxt_evidence){
        .host_count = host_count,
        .messages = SXT_SPOOL(struct sxt_message),
        .exchanges = SXT_SPOOL(struct sxt_exchange),
        .receptions = SXT_SPOOL(struct sxt_reception),
    };
    evidence->traced = SXT_NEW_ARRAY(&evidence->arena, struct sxt_span, host_count);
    for (uint32_t host = 0; evidence->traced && host < host_count; host++)
        evidence->traced[host] = SXT_EMPTY_SPAN;
    return evidence->traced ? NULL : sxt_no_memory();
}

void sxt_evidence_deinit(struct sxt_evidence *evidence)
{
    free(evidence->routes.items);
    free(evidence->tallies.items);
    sxt_spool_deinit(&evidence->messages);
    sxt_spool_deinit(&evidence->exchanges);
    sxt_spool_deinit(&evidence->receptions);
    sxt_arena_deinit(&evidence->arena);
}
