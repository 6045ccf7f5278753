// What analyses ask of their query.
#include "query/query.h"
#include "base/permissions.h"
#include "base/time_text.h"
#include "trace/stretches.h"

void sxt_shell_time(struct sxt_text *out, const struct sxt_set *set, const char *option, sxt_ns time,
                    struct sxt_span trace)
{
    sxt_text_printf(out, " --%s ", option);
    if (set->stretches.count)
        sxt_text_from_start(out, set, time);
    else
        sxt_text_utc_within(out, time, trace);
}

void sxt_shell_span(struct sxt_text *out, const struct sxt_set *set, struct sxt_span span,
                    struct sxt_span trace)
{
    if (span.begin != SXT_NS_MIN)
        sxt_shell_time(out, set, "begin", span.begin, trace);
    if (span.end != SXT_NS_MAX)
        sxt_shell_time(out, set, "end", span.end, trace);
}

static void limit_to_readers_of(struct sxt_permissions *readers, const struct sxt_set *set, const char *file)
{
    SXT_AUTO(sxt_text) struct sxt_text shown = {0};
    sxt_damage_show_path(set->damage, file, &shown); // The archive, for what was unpacked from one.
    sxt_permissions_limit(readers, sxt_text_string(&shown));
    readers->withheld |= shown.failed ? SXT_PRIVATE : 0;
}

struct sxt_column sxt_key_column(const struct sxt_expr_list *keys, size_t index)
{
    static const unsigned flags[] = {[SXT_MEANS_THREAD] = SXT_COLUMN_THREAD,
                                     [SXT_MEANS_HOST] = SXT_COLUMN_HOST,
                                     [SXT_MEANS_ADDRESS] = SXT_COLUMN_HEX};
    return (struct sxt_column){keys->names[index], SXT_COLUMN_ANY,
                               flags[sxt_expr_meaning(keys->items[index])]};
}

struct sxt_error *sxt_begin_keyed_table(struct sxt_report *report, const struct sxt_table *table,
                                        const struct sxt_expr_list *keys)
{
    SXT_AUTO_ARRAY(struct sxt_column) columns = {0};
    for (size_t i = 0; i < keys->count; i++)
        SXT_TRY(SXT_PUSH(&columns, sxt_key_column(keys, i)));
    return sxt_report_begin(report, table, columns.items, columns.count);
}

mode_t sxt_query_withheld(const struct sxt_query *query, const char *folder)
{
    const struct sxt_set *set = query->set;
    struct sxt_permissions readers;
    sxt_permissions_init(&readers, folder);
    if (query->file)
        sxt_permissions_limit(&readers, query->file);
    for (size_t i = 0; set && i < set->trace_count; i++)
        limit_to_readers_of(&readers, set, set->traces[i].metadata);
    for (size_t i = 0; set && i < set->stream_count; i++) {
        for (size_t j = 0; j < set->streams[i].files.count; j++)
            limit_to_readers_of(&readers, set, set->streams[i].files.items[j]);
    }
    return readers.withheld;
}

struct sxt_error *sxt_query_classes(const struct sxt_query *query, bool **ret)
{
    *ret = NULL;
    if (!query->filter)
        return NULL;
    *ret = SXT_TRY_ALLOC(calloc(query->set->class_count + 1, sizeof(**ret)));
    for (size_t i = 0; i < query->set->class_count; i++)
        (*ret)[i] = sxt_expr_verdict(query->filter, query->set->classes[i]) != SXT_NEVER;
    return NULL;
}

static int by_name(const void *left, const void *right)
{
    const struct sxt_event_class *const *a = left, *const *b = right;
    return strcmp((*a)->name, (*b)->name) ?: SXT_COMPARE((*a)->index, (*b)->index);
}

const struct sxt_event_class **sxt_classes_by_name(const struct sxt_set *set, struct sxt_arena *arena)
{
    const struct sxt_event_class **sorted =
        sxt_arena_copy(arena, set->classes, set->class_count * sizeof(*sorted));
    sxt_sort(sorted, sorted ? set->class_count : 0, sizeof(*sorted), by_name);
    return sorted;
}
