#include "spans/declared.h"

// Its values follow it.
struct sorted_mark {
    struct sxt_nest_mark at;
    int64_t rank; // At one time, the longer of two whole spans begins first, and after all ends but its own.
    uint64_t serial;
    uint32_t kind; // SXT_NONE for an end.
    bool nests;
};

static int compare_marks(struct sxt_str left, struct sxt_str right)
{
    const struct sorted_mark *a = sxt_record_head(left), *b = sxt_record_head(right);
    return SXT_COMPARE(a->at.time, b->at.time) ?: SXT_COMPARE(a->rank, b->rank) ?: SXT_COMPARE(a->serial, b->serial);
}

void sxt_declared_spans_deinit(struct sxt_declared_spans *declared)
{
    sxt_sorter_deinit(&declared->marks);
    sxt_text_deinit(&declared->name);
}

static struct sxt_error *add_beginning(struct sxt_declared_spans *self, const struct sxt_span_mark *mark,
                                       struct sorted_mark sorted)
{
    uint8_t room[SXT_MAX_PACKED_VALUES], *out = room;
    self->name.length = 0;
    sxt_text_append(&self->name, mark->name.data, sxt_span_text_length(mark->name));
    struct sxt_span_kind kind = {SXT_TRY_STRING(&self->name), SXT_SPAN_DECLARED, 1, .fields = {""}};
    out = sxt_put_span_value(out, sxt_bytes(mark->label.data, mark->label.length));
    for (size_t i = 0; i < mark->field_count && i < SXT_MAX_SPAN_FIELDS; i++) {
        kind.fields[kind.field_count++] = mark->field_names[i];
        out = sxt_put_span_value(out, mark->fields[i]);
    }
    SXT_TRY(sxt_catalog_add_kind(&self->nest->catalog, &kind, NULL, &sorted.kind));
    if (mark->tid != SXT_NO_TID)
        SXT_TRY(sxt_catalog_name_thread(&self->nest->catalog, sorted.at.thread,
                                        sxt_bytes(mark->comm.data, mark->comm.length)));
    return sxt_sorter_add(&self->marks, &sorted, sizeof(sorted),
                          (struct sxt_str){(char *)room, (size_t)(out - room)});
}

static struct sxt_error *add_mark(void *context, const struct sxt_span_mark *mark)
{
    struct sxt_declared_spans *self = context;
    bool whole = mark->type == SXT_MARK_WHOLE;
    if (mark->time == SXT_NO_TIME || (whole && mark->end < mark->time))
        return NULL;
    struct sorted_mark sorted = {.at.time = sxt_host_time(self->host, mark->time),
                                 .rank = INT64_MIN,
                                 .serial = self->marks.count,
                                 .kind = SXT_NONE,
                                 .nests = mark->tid != SXT_NO_TID && !mark->any_thread};
    SXT_TRY(sxt_nest_add_thread(self->nest, self->host->index, mark->tid, 0, &sorted.at.thread));
    uint64_t owner =
        sxt_hash_u64((uint64_t)self->host->index << 32 | (mark->any_thread ? SXT_NONE : sorted.at.thread));
    sorted.at.key =
        whole ? sxt_hash_u64(~sorted.serial) : sxt_mix_key(sxt_mix_key(owner, mark->family), mark->key);
    struct sorted_mark end = sorted;
    if (whole) {
        end.at.time = sxt_host_time(self->host, mark->end);
        end.rank = end.at.time == sorted.at.time ? INT64_MAX : INT64_MIN;
        sorted.rank = -sxt_ns_sub(end.at.time, sorted.at.time);
    }
    SXT_TRY(mark->type == SXT_MARK_END ? NULL : add_beginning(self, mark, sorted));
    return mark->type == SXT_MARK_BEGIN ? NULL : sxt_sorter_add(&self->marks, &end, sizeof(end), sxt_str(""));
}

static struct sxt_error *load_next(struct sxt_declared_spans *self)
{
    SXT_TRY(sxt_sorter_next(&self->marks, &self->next));
    const struct sorted_mark *mark = sxt_record_head(self->next);
    self->due = mark ? mark->at.time : SXT_NS_MAX;
    return NULL;
}

struct sxt_error *sxt_declared_spans_find(struct sxt_declared_spans *self, const struct sxt_set *set,
                                          const struct sxt_models *models)
{
    SXT_AUTO_FREE bool *classes = SXT_TRY_ALLOC(calloc(set->class_count + 1, sizeof(*classes)));
    self->marks.compare = compare_marks;
    SXT_EACH_OF(host, set->hosts, set->host_count) {
        self->host = host;
        if (sxt_models_mark_span_classes(models, host, classes))
            SXT_TRY(sxt_models_find_spans(models, host, &(struct sxt_span_sink){add_mark, self}));
    }
    return load_next(self);
}

struct sxt_error *sxt_declared_spans_catch_up(struct sxt_declared_spans *self, sxt_ns time)
{
    while (self->next.data && self->due <= time) {
        const struct sorted_mark *mark = sxt_record_head(self->next);
        SXT_TRY(mark->kind == SXT_NONE ? sxt_nest_end(self->nest, mark->at)
                                       : sxt_nest_begin(self->nest, mark->at, mark->kind, mark->nests,
                                                        sxt_record_tail(self->next, sizeof(*mark))));
        SXT_TRY(load_next(self));
    }
    return NULL;
}
