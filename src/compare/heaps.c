// Gathers the bytes that were allocated and never freed, by program and by the function that allocated them.
#include "compare/gatherer.h"
#include "findings/explanation.h"
#include "program/usage.h"

// An address would not be the same in another build, so blocks from unnamed code go by their program alone.
static struct sxt_error *add_block(struct sxt_gatherer *self, const struct sxt_usage *usage,
                                   struct sxt_allocators *allocators, const struct sxt_block *block)
{
    struct sxt_site site = {0};
    SXT_TRY(block->site == SXT_NONE ? NULL
                                    : sxt_allocators_describe(allocators, block->site, 0, &site, NULL));
    struct sxt_account account = *sxt_account_at(usage, block->account);
    account.name[sxt_name_stem(account.name).length] = '\0';
    struct sxt_subject subject = {SXT_CHANGE_MEMORY,
                                  SXT_MEASURE_BYTES,
                                  "",
                                  "",
                                  account.name,
                                  site.name && !sxt_is_address(site.name) ? site.name : ""};
    uint32_t number;
    SXT_TRY(sxt_gather_series(self, subject, SXT_NONE, &number));
    sxt_gather_amount(self, number, sxt_slice_of(self, block->time), sxt_ns_clamp(block->size));
    return NULL;
}

struct sxt_error *sxt_gather_heaps(struct sxt_gatherer *self)
{
    bool declared;
    SXT_TRY(sxt_probes_declared(self->query->set, sxt_heap_probes, &declared));
    if (!declared)
        return NULL;
    SXT_AUTO(sxt_sites) struct sxt_sites *sites = NULL;
    SXT_AUTO(sxt_usage) struct sxt_usage usage = {.span = self->span, .step_count = 1};
    SXT_TRY(sxt_sites_create(self->query->set, &self->options->names, SXT_ADDRESS_RETURN, &sites));
    SXT_AUTO(sxt_allocators)
    struct sxt_allocators allocators = {self->query, &self->options->names, .sites = sites};
    SXT_TRY(sxt_usage_read_heaps(&usage, self->query, &allocators));
    self->draft.shows |= usage.accounts.count ? SXT_SHOWS_HEAPS : 0;
    for (size_t i = 0; i < usage.spaces.count; i++) {
        SXT_EACH(block, &sxt_space_at(&usage, i)->blocks) {
            if (block->account != SXT_NONE && sxt_span_holds(self->span, block->time))
                SXT_TRY(add_block(self, &usage, &allocators, block));
        }
    }
    return NULL;
}
