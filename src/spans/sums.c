#include "spans/sums.h"

enum { NAME, LABEL, HOST, TID, COMM, DEPTH, DURATION, SELF, OWN_COLUMNS };

struct sxt_summed_kind {
    const struct sxt_span_kind *kind;
    uint32_t group;                    // Without --by; or SXT_NONE until it has a span.
    uint32_t columns[SXT_SPAN_VALUES]; // Of its fields.
};

void sxt_span_sums_deinit(struct sxt_span_sums *sums)
{
    sxt_expr_list_deinit(&sums->by);
    sxt_expr_list_deinit(&sums->filter);
    sxt_paged_deinit(&sums->sums);
    sxt_distributions_deinit(&sums->groups);
    free(sums->kinds.items);
    sxt_interner_deinit(&sums->columns);
    free(sums->names.items);
    free(sums->cells);
}

uint32_t sxt_span_group_of(const struct sxt_span_sums *sums, uint32_t kind)
{
    return sums->kinds.items[kind].group;
}

static struct sxt_error *add_column(struct sxt_span_sums *self, const char *name, uint32_t *ret)
{
    SXT_TRY(sxt_intern(&self->columns, sxt_str(name), ret));
    return *ret == self->names.count ? SXT_PUSH(&self->names, name) : NULL;
}

static struct sxt_error *find_columns(struct sxt_span_sums *self)
{
    static const char *const own[] = {"name", "label", "host", "tid", "comm", "depth", "duration", "self"};
    SXT_EACH_OF(name, own, OWN_COLUMNS)
        SXT_TRY(add_column(self, *name, &(uint32_t){0}));
    for (uint32_t i = 0; i < sxt_spans_kind_count(self->spans); i++) {
        struct sxt_summed_kind summed = {.group = SXT_NONE};
        SXT_TRY(sxt_spans_kind(self->spans, i, &summed.kind));
        for (size_t j = 0; j < summed.kind->field_count; j++)
            SXT_TRY(*summed.kind->fields[j] ? add_column(self, summed.kind->fields[j], &summed.columns[j])
                                            : NULL);
        SXT_TRY(SXT_PUSH(&self->kinds, summed));
    }
    self->cells = SXT_TRY_ALLOC(calloc(self->names.count, sizeof(*self->cells)));
    return NULL;
}

// Gives SXT_NONE for a span that the filter leaves out.
static SXT_NOINLINE struct sxt_error *find_group(struct sxt_span_sums *self,
                                                 const struct sxt_indexed_span *span, uint32_t *ret)
{
    const struct sxt_summed_kind *summed = &self->kinds.items[span->kind];
    const struct sxt_span_kind *kind = summed->kind;
    const struct sxt_span_thread *thread = sxt_spans_thread(self->spans, span->thread);
    struct sxt_value values[SXT_SPAN_VALUES], name[1 + SXT_MAX_KEYS], *cells = self->cells;
    sxt_get_span_values(span->values, kind->field_count, values);
    for (size_t i = 0; i < kind->field_count; i++)
        cells[summed->columns[i]] = values[i];
    bool ended = span->ending == SXT_SPAN_ENDED, holds = true;
    cells[NAME] = name[0] = sxt_string(kind->name);
    cells[LABEL] = sxt_span_label(kind, span->values);
    cells[HOST] = sxt_string(self->set->hosts[thread->host].name);
    cells[TID] = sxt_tid_value(thread->tid);
    cells[COMM] = sxt_string(thread->comm);
    cells[DEPTH] = sxt_uint(span->depth);
    cells[DURATION] = ended ? sxt_int(sxt_ns_sub(span->end, span->start)) : sxt_null();
    cells[SELF] = ended ? sxt_int(span->self) : sxt_null();
    struct sxt_named_row row = {self->names.items, cells, self->names.count};
    SXT_TRY(self->filter.count ? sxt_expr_holds_for_row(self->filter.items[0], &row, &holds) : NULL);
    for (size_t i = 0; holds && i < self->by.count; i++)
        SXT_TRY(sxt_expr_eval_row(self->by.items[i], &row, &name[1 + i]));
    for (size_t i = 0; i < kind->field_count; i++)
        cells[summed->columns[i]] = sxt_null();
    *ret = SXT_NONE;
    SXT_TRY(holds ? sxt_distributions_find(&self->groups, name, 1 + self->by.count, ret) : NULL);
    return holds && *ret == self->sums.count ? sxt_paged_extend(&self->sums, *ret + 1) : NULL;
}

static struct sxt_error *add_span(void *context, const struct sxt_indexed_span *span)
{
    struct sxt_span_sums *self = context;
    uint32_t *group = &self->kinds.items[span->kind].group;
    if (span->start < self->starts.begin)
        return NULL;
    SXT_TRY(*group == SXT_NONE || self->by.count || self->filter.count ? find_group(self, span, group)
                                                                       : NULL);
    if (*group == SXT_NONE)
        return NULL;
    struct sxt_span_sum *sum = sxt_span_sum_of(self, *group);
    if (span->ending == SXT_SPAN_ENDED) {
        sum->self = sxt_ns_add(sum->self, span->self);
        SXT_TRY(sxt_distributions_add(&self->groups, *group, sxt_ns_sub(span->end, span->start)));
    } else {
        sum->unended++;
    }
    return self->take ? self->take(self->context, span) : NULL;
}

struct sxt_error *sxt_sum_spans(struct sxt_span_sums *self, const struct sxt_set *set)
{
    self->set = set;
    self->sums = SXT_PAGED(&self->groups.pager, struct sxt_span_sum);
    SXT_TRY(find_columns(self));
    const struct sxt_named_row row = {self->names.items, NULL, self->names.count};
    SXT_TRY(sxt_option_blame("by", sxt_expr_list_init_for_row(&self->by, &row, self->by_text)));
    SXT_TRY(sxt_option_blame("filter", sxt_expr_list_init_for_row(&self->filter, &row, self->filter_text)));
    if (self->by.count == SXT_MAX_KEYS)
        return sxt_fail(SXT_E_USAGE, "--by takes at most %d expressions here", SXT_MAX_KEYS - 1);
    return sxt_spans_read(self->spans, (struct sxt_span_choice){self->starts, SXT_NONE, 0}, add_span, self);
}
