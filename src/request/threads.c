#include "request/threads.h"

#include "base/pack.h"
#include "base/team.h"
#include "index/threads/lookup.h"

struct sxt_error *sxt_thread_of_end(const struct sxt_set *set, const struct sxt_end *end,
                                    struct sxt_value *ret)
{
    struct sxt_event_ref event = {set->classes[end->class_index], end->time, end->cpu,
                                  sxt_tid_value(end->tid)};
    return sxt_thread_lookup_tid(set, &event, ret);
}

// Cells settle ties, so the copy has neither stray padding nor a tag, which each peer numbers for itself.
struct sxt_value sxt_end_as_cell(const struct sxt_end *end, struct sxt_end *copy)
{
    memset(copy, 0, sizeof(*copy));
    memcpy(copy, end, offsetof(struct sxt_end, is_to) + sizeof(end->is_to));
    copy->tag = 0;
    return sxt_bytes((const char *)copy, sizeof(*copy));
}

static struct sxt_end end_in_cell(const struct sxt_value *cell)
{
    struct sxt_str bytes = cell->s;
    return SXT_GET(&bytes, struct sxt_end);
}

static struct sxt_error *ask_owners(const struct sxt_set *set, struct sxt_value *const *cells, size_t count)
{
    SXT_AUTO(sxt_post) struct sxt_post post = {0};
    SXT_TRY(sxt_post_init(&post, set->team));
    for (size_t i = 0; i < count; i++) {
        struct sxt_end end = end_in_cell(cells[i]);
        struct sxt_text *out = &post.out[set->hosts[end.host].owner];
        SXT_PUT(out, size_t, i);
        SXT_PUT(out, struct sxt_end, end);
    }
    SXT_TRY(sxt_post_exchange(&post));
    for (struct sxt_str asked = sxt_packed(&post.in[SXT_LEADER]); asked.length;) {
        SXT_PUT(&post.out[SXT_LEADER], size_t, SXT_GET(&asked, size_t));
        struct sxt_end end = SXT_GET(&asked, struct sxt_end);
        struct sxt_value tid;
        SXT_TRY(sxt_thread_of_end(set, &end, &tid));
        sxt_pack_value(&post.out[SXT_LEADER], tid);
    }
    SXT_TRY(sxt_post_exchange(&post));
    for (uint32_t peer = 0; count && peer < set->team->size; peer++) {
        for (struct sxt_str answers = sxt_packed(&post.in[peer]); answers.length;) {
            size_t i = SXT_GET(&answers, size_t);
            *cells[i] = sxt_unpack_value(&answers);
        }
    }
    return NULL;
}

struct sxt_error *sxt_threads_for_cells(const struct sxt_set *set, struct sxt_value *const *cells,
                                        size_t count)
{
    if (set->team)
        return ask_owners(set, cells, count);
    for (size_t i = 0; i < count; i++) {
        struct sxt_end end = end_in_cell(cells[i]);
        SXT_TRY(sxt_thread_of_end(set, &end, cells[i]));
    }
    return NULL;
}
