#include "graph/path_totals.h"

static void add_total(void *into, const void *from)
{
    struct sxt_path_total *sum = into;
    const struct sxt_path_total *part = from;
    sum->first = SXT_MIN(sum->first, part->first);
    sum->time = sxt_ns_add(sum->time, part->time);
}

static int compare_totals(struct sxt_str left, struct sxt_str right)
{
    const struct sxt_path_total *a = sxt_record_head(left), *b = sxt_record_head(right);
    return a->time != b->time ? SXT_COMPARE(b->time, a->time) : SXT_COMPARE(a->first, b->first);
}

struct sxt_error *sxt_path_add_up(const struct sxt_path *path, bool by_state, struct sxt_totals *ret)
{
    static const struct sxt_totals_kind kind = {sizeof(struct sxt_path_total), add_total, compare_totals};
    ret->kind = &kind;
    for (size_t i = 0; i < path->count; i++) {
        const struct sxt_segment *segment = sxt_path_at(path, i);
        uint64_t key[] = {(uintptr_t)segment->thread, segment->host, by_state ? segment->state : 0};
        struct sxt_path_total part = {segment->host, segment->thread, segment->state, segment->start,
                                      sxt_segment_length(segment)};
        SXT_TRY(sxt_totals_add(ret, (struct sxt_str){(const char *)key, sizeof(key)}, &part));
    }
    return sxt_totals_rank(ret);
}
