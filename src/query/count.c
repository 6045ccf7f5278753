#include "query/count.h"

#include "base/bytes.h"
#include "base/lock.h"
#include "base/text.h"
#include "trace/scan.h"

// Threads count into tables of their own, and empty them into the shared one when they reach this size. So
// memory does not grow with the number of threads.
enum { OWN_GROUPS = 1 << 14, OWN_GROUP_BYTES = 1 << 20 };

struct own_groups {
    struct sxt_interner keys;
    SXT_ARRAY(uint64_t) counts; // By the number of the key.
    size_t key_bytes;
};

static void own_groups_deinit(struct own_groups *groups)
{
    sxt_interner_deinit(&groups->keys);
    free(groups->counts.items);
    *groups = (struct own_groups){0};
}

struct count_worker {
    uint64_t *by_class;
    struct own_groups groups;
    struct sxt_expr_env env;
    struct sxt_text key;
    char apart[SXT_CACHE_LINE];
};

struct counter {
    const struct sxt_query *query;
    struct count_worker *workers;
    bool *needs_test; // By class: the filter depends on the event.

    // Only for groups.
    const struct sxt_expr_list *by;
    uint32_t *name_of_class;
    pthread_mutex_t lock; // Guards `groups`.
    struct sxt_groups *groups;

    struct sxt_arena arena;
};

static void counter_cleanup(struct counter *counter)
{
    for (unsigned i = 0; counter->workers && i < counter->query->set->jobs; i++) {
        own_groups_deinit(&counter->workers[i].groups);
        sxt_expr_env_deinit(&counter->workers[i].env);
        sxt_text_deinit(&counter->workers[i].key);
    }
    pthread_mutex_destroy(&counter->lock);
    sxt_arena_deinit(&counter->arena);
}

static struct sxt_error *scan(struct counter *counter, sxt_scan_fn *visit)
{
    const struct sxt_query *query = counter->query;
    const struct sxt_set *set = query->set;
    counter->workers = SXT_TRY_NEW_ARRAY(&counter->arena, struct count_worker, set->jobs);
    counter->needs_test = SXT_TRY_NEW_ARRAY(&counter->arena, bool, set->class_count + 1);
    for (unsigned i = 0; i < set->jobs; i++) {
        size_t padded = set->class_count + SXT_CACHE_LINE / sizeof(uint64_t);
        counter->workers[i].by_class = SXT_TRY_NEW_ARRAY(&counter->arena, uint64_t, padded);
    }
    for (size_t i = 0; query->filter && i < set->class_count; i++)
        counter->needs_test[i] = sxt_expr_verdict(query->filter, set->classes[i]) == SXT_SOMETIMES;
    SXT_AUTO_FREE bool *classes = NULL;
    SXT_TRY(sxt_query_classes(query, &classes));
    return sxt_scan(set, &(struct sxt_selection){.span = query->span, .classes = classes}, visit, counter);
}

static bool passes(const struct counter *counter, struct count_worker *worker, const struct sxt_event *event)
{
    const struct sxt_expr *filter = counter->needs_test[event->cls->index] ? counter->query->filter : NULL;
    return sxt_filter_passes(filter, event, &worker->env);
}

static struct sxt_error *count_all(void *context, unsigned worker, const struct sxt_event *events,
                                   size_t count)
{
    uint64_t *by_class = ((struct counter *)context)->workers[worker].by_class;
    for (size_t i = 0; i < count; i++)
        by_class[events[i].cls->index]++;
    return NULL;
}

static struct sxt_error *count_passing(void *context, unsigned index, const struct sxt_event *events,
                                       size_t count)
{
    const struct counter *counter = context;
    struct count_worker *worker = &counter->workers[index];
    for (size_t i = 0; i < count; i++)
        worker->by_class[events[i].cls->index] += passes(counter, worker, &events[i]);
    return NULL;
}

struct sxt_error *sxt_count_by_class(const struct sxt_query *query, uint64_t **ret)
{
    if (!query->filter && sxt_span_is_all(query->span))
        return sxt_scan_tally(query->set, ret);
    SXT_AUTO(counter) struct counter counter = {.query = query, .lock = PTHREAD_MUTEX_INITIALIZER};
    SXT_TRY(scan(&counter, query->filter ? count_passing : count_all));
    *ret = SXT_TRY_ALLOC(calloc(query->set->class_count + 1, sizeof(**ret)));
    for (unsigned worker = 0; worker < query->set->jobs; worker++) {
        for (size_t i = 0; i < query->set->class_count; i++)
            (*ret)[i] += counter.workers[worker].by_class[i];
    }
    return NULL;
}

// A key is the number of the event's name, then its values as sxt_pack_value writes them.
enum { NAME_BYTES = 4 };

static void pack_value(struct sxt_text *key, struct sxt_value value)
{
    // One event's signed 7 and another's unsigned 7 are the same group.
    sxt_pack_value(key, value.kind == SXT_INT && value.i >= 0 ? sxt_uint(value.u) : value);
}

static struct sxt_str values_in(struct sxt_str key)
{
    return (struct sxt_str){key.data + NAME_BYTES, key.length - NAME_BYTES};
}

static struct sxt_error *add_to_group(struct own_groups *groups, struct sxt_str key)
{
    uint32_t group;
    SXT_TRY(sxt_intern(&groups->keys, key, &group));
    if (group == groups->counts.count) {
        SXT_TRY(SXT_PUSH(&groups->counts, 0));
        groups->key_bytes += key.length;
    }
    groups->counts.items[group]++;
    return NULL;
}

static struct sxt_error *merge(struct sxt_groups *into, struct own_groups *from)
{
    for (size_t i = 0; i < from->counts.count; i++)
        SXT_TRY(sxt_totals_add(&into->counts, from->keys.strings.items[i], &from->counts.items[i]));
    own_groups_deinit(from);
    return NULL;
}

static struct sxt_error *pack_groups(void *state, struct sxt_text *out)
{
    struct sxt_groups *groups = state;
    SXT_TRY(sxt_totals_rank(&groups->counts));
    for (uint64_t left = sxt_groups_size(groups); left; left--) {
        struct sxt_str record;
        SXT_TRY(sxt_sorter_next(&groups->counts.ranked, &record));
        sxt_pack_bytes(out, record);
    }
    sxt_totals_deinit(&groups->counts);
    return NULL;
}

static struct sxt_error *absorb_groups(void *state, struct sxt_str packed)
{
    while (packed.length) {
        struct sxt_str record = sxt_unpack_bytes(&packed);
        uint64_t count = SXT_GET(&record, uint64_t);
        SXT_TRY(sxt_totals_add(&((struct sxt_groups *)state)->counts, record, &count));
    }
    return NULL;
}

static struct sxt_error *count_in_group(struct counter *counter, struct count_worker *worker,
                                        const struct sxt_event *event)
{
    struct sxt_text *key = &worker->key;
    char name[NAME_BYTES];
    sxt_store_le32(name, counter->name_of_class[event->cls->index]);
    key->length = 0;
    sxt_text_append(key, name, sizeof(name));
    for (size_t i = 0; i < counter->by->count; i++)
        pack_value(key, sxt_expr_eval(counter->by->items[i], event, &worker->env));
    SXT_TRY(sxt_text_error(key));
    SXT_TRY(add_to_group(&worker->groups, sxt_packed(key)));
    if (SXT_LIKELY(worker->groups.counts.count < OWN_GROUPS && worker->groups.key_bytes < OWN_GROUP_BYTES))
        return NULL;
    SXT_LOCK(&counter->lock);
    return merge(counter->groups, &worker->groups);
}

static struct sxt_error *count_groups(void *context, unsigned index, const struct sxt_event *events,
                                      size_t count)
{
    struct counter *counter = context;
    for (size_t i = 0; i < count; i++) {
        if (passes(counter, &counter->workers[index], &events[i]))
            SXT_TRY(count_in_group(counter, &counter->workers[index], &events[i]));
    }
    return NULL;
}

static struct sxt_error *number_names(struct counter *counter)
{
    const struct sxt_set *set = counter->query->set;
    struct sxt_groups *groups = counter->groups;
    const struct sxt_event_class **sorted = SXT_TRY_ALLOC(sxt_classes_by_name(set, &counter->arena));
    counter->name_of_class = SXT_TRY_NEW_ARRAY(&counter->arena, uint32_t, set->class_count + 1);
    for (size_t i = 0; i < set->class_count; i++) {
        if (!i || !sxt_is(sorted[i - 1]->name, sorted[i]->name))
            SXT_TRY(SXT_PUSH(&groups->names, sorted[i]->name));
        counter->name_of_class[sorted[i]->index] = (uint32_t)groups->names.count - 1;
    }
    return NULL;
}

static struct sxt_error *group_by_name(struct counter *counter)
{
    SXT_AUTO_FREE uint64_t *by_class = NULL;
    SXT_TRY(sxt_count_by_class(counter->query, &by_class));
    for (size_t i = 0; i < counter->query->set->class_count; i++) {
        char name[NAME_BYTES];
        sxt_store_le32(name, counter->name_of_class[i]);
        if (by_class[i])
            SXT_TRY(
                sxt_totals_add(&counter->groups->counts, (struct sxt_str){name, sizeof(name)}, &by_class[i]));
    }
    return NULL;
}

static struct sxt_error *group_by_values(struct counter *counter)
{
    SXT_TRY(scan(counter, count_groups));
    for (unsigned i = 0; i < counter->query->set->jobs; i++)
        SXT_TRY(merge(counter->groups, &counter->workers[i].groups));
    return NULL;
}

static void add_count(void *sum, const void *part)
{
    *(uint64_t *)sum += *(const uint64_t *)part;
}

static int compare_groups(struct sxt_str a, struct sxt_str b)
{
    uint64_t count_of_a = SXT_GET(&a, uint64_t), count_of_b = SXT_GET(&b, uint64_t);
    int order =
        SXT_COMPARE(count_of_b, count_of_a) ?: SXT_COMPARE(sxt_load_le32(a.data), sxt_load_le32(b.data));
    for (struct sxt_str in_a = values_in(a), in_b = values_in(b); !order && in_a.length;) {
        struct sxt_value of_a = sxt_unpack_value(&in_a), of_b = sxt_unpack_value(&in_b);
        order = sxt_value_compare(&of_a, &of_b);
    }
    return order ? order : sxt_str_compare(a, b); // 1 and 1.0 are equal, and yet two groups.
}

struct sxt_error *sxt_groups_count(struct sxt_groups *groups, const struct sxt_query *query,
                                   const struct sxt_expr_list *by)
{
    SXT_AUTO(counter)
    struct counter counter = {.query = query, .by = by, .lock = PTHREAD_MUTEX_INITIALIZER, .groups = groups};
    static const struct sxt_totals_kind kind = {sizeof(uint64_t), add_count, compare_groups};
    groups->counts.kind = &kind;
    SXT_TRY(number_names(&counter));
    SXT_TRY(by->count ? group_by_values(&counter) : group_by_name(&counter));
    SXT_TRY(sxt_team_merge(query->set->team, (struct sxt_mergeable){pack_groups, absorb_groups}, groups));
    return sxt_team_leads(query->set->team) ? sxt_totals_rank(&groups->counts) : NULL;
}

struct sxt_error *sxt_groups_next(struct sxt_groups *groups, struct sxt_value *cells)
{
    struct sxt_str record;
    SXT_TRY(sxt_sorter_next(&groups->counts.ranked, &record));
    uint64_t count = SXT_GET(&record, uint64_t);
    *cells++ = sxt_string(groups->names.items[sxt_load_le32(record.data)]);
    for (struct sxt_str values = values_in(record); values.length;)
        *cells++ = sxt_unpack_value(&values);
    *cells = sxt_uint(count);
    return NULL;
}

void sxt_groups_deinit(struct sxt_groups *groups)
{
    sxt_totals_deinit(&groups->counts);
    free(groups->names.items);
    *groups = (struct sxt_groups){0};
}
