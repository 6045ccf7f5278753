// The kinds of event in a trace set, with their fields.
#include "base/intern.h"
#include "present/info/field_text.h"
#include "present/info/info.h"
#include "table/human.h"

enum { OVERVIEW_ROWS = 20 };

static const struct sxt_column info_events_columns[] = {
    {"name", SXT_COLUMN_TEXT, 0},
    {"fields", SXT_COLUMN_TEXT, SXT_COLUMN_LONG},
    {"count", SXT_COLUMN_COUNT, SXT_COLUMN_OPTIONAL},
    {0},
};
const struct sxt_table sxt_info_events_table = {
    .name = "events", .title = "Events", .columns = info_events_columns};

// Classes with the same name and fields, as each host and channel declares anew, are one kind.
struct kind {
    const char *name, *fields;
    uint64_t count;
    bool of_kernel;
};

struct kinds {
    SXT_ARRAY(struct kind) list;
    struct sxt_interner keys;   // The name, a zero byte and the fields.
    struct sxt_map of_original; // From the index of a class, which other hosts may share, to its kind.
};

static void kinds_cleanup(struct kinds *kinds)
{
    free(kinds->list.items);
    sxt_map_deinit(&kinds->of_original);
    sxt_interner_deinit(&kinds->keys);
}

static struct sxt_error *add_class(struct kinds *kinds, const struct sxt_event_class *cls, bool of_kernel,
                                   uint64_t count)
{
    uint32_t original = cls->index - cls->original_gap, index = sxt_map_get(&kinds->of_original, original);
    if (index != SXT_NONE) {
        kinds->list.items[index].count += count;
        return NULL;
    }
    SXT_AUTO(sxt_text) struct sxt_text fields = {0};
    SXT_AUTO(sxt_text) struct sxt_text key = {0};
    sxt_text_fields(&fields, cls->specific_context, "$ctx.");
    sxt_text_fields(&fields, cls->payload, "");
    size_t name_size = strlen(cls->name) + 1;
    sxt_text_append(&key, cls->name, name_size);
    sxt_text_append(&key, fields.data, fields.length);
    if (fields.failed || key.failed)
        return sxt_no_memory();
    SXT_TRY(sxt_intern(&kinds->keys, (struct sxt_str){key.data, key.length}, &index));
    if (index == kinds->list.count)
        SXT_TRY(
            SXT_PUSH(&kinds->list, (struct kind){cls->name, kinds->keys.strings.items[index].data + name_size,
                                                 0, of_kernel}));
    kinds->list.items[index].count += count;
    return sxt_map_put(&kinds->of_original, original, index);
}

static struct sxt_error *add_trace(struct kinds *kinds, const struct sxt_trace *trace, const bool *selected,
                                   const uint64_t *counts)
{
    bool of_kernel = sxt_trace_is_kernel(trace);
    for (size_t i = 0; i < trace->class_count; i++) {
        uint32_t index = trace->classes[i]->index;
        if (!selected || selected[index])
            SXT_TRY(add_class(kinds, trace->classes[i], of_kernel, counts ? counts[index] : 0));
    }
    return NULL;
}

// An application's few events come before the kernel's many, or an overview would never reach them.
static int compare_kinds(const void *left, const void *right)
{
    const struct kind *a = left, *b = right;
    int order = SXT_COMPARE(!a->count, !b->count);
    order = order ? order : SXT_COMPARE(a->of_kernel, b->of_kernel);
    order = order ? order : SXT_COMPARE(b->count, a->count);
    order = order ? order : strcmp(a->name, b->name);
    return order ? order : strcmp(a->fields, b->fields);
}

static struct sxt_error *tell_left_out(const struct sxt_query *query, size_t more, size_t absent)
{
    if (!more && !absent)
        return NULL;
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    if (more)
        sxt_text_counted(&text, more, "more kind");
    if (absent) {
        sxt_text_add(&text, more ? ", and " : "");
        sxt_text_counted(&text, absent, "declared kind");
        sxt_text_add(&text, " with no events");
    }
    return sxt_report_prose(query->report, "Not shown: %s. --table events lists all.", SXT_TRY_STRING(&text));
}

struct sxt_error *sxt_info_events(const struct sxt_query *query, const uint64_t *counts)
{
    if (!sxt_report_wants(query->report, &sxt_info_events_table))
        return NULL;
    SXT_AUTO(kinds) struct kinds kinds = {0};
    SXT_AUTO_FREE bool *selected = NULL;
    SXT_TRY(sxt_query_classes(query, &selected));
    for (size_t i = 0; i < query->set->trace_count; i++)
        SXT_TRY(add_trace(&kinds, &query->set->traces[i], selected, counts));
    SXT_SORT(&kinds.list, compare_kinds);

    size_t present = kinds.list.count, shown = present;
    if (sxt_report_is_overview(query->report)) {
        while (counts && present && !kinds.list.items[present - 1].count)
            present--;
        shown = SXT_MIN(present, (size_t)OVERVIEW_ROWS);
    }
    SXT_TRY(sxt_report_begin(query->report, &sxt_info_events_table, NULL, 0));
    SXT_EACH_OF(kind, kinds.list.items, shown) {
        struct sxt_value cells[] = {sxt_string(kind->name), sxt_string(kind->fields),
                                    counts ? sxt_uint(kind->count) : sxt_null()};
        SXT_TRY(sxt_report_row(query->report, cells));
    }
    SXT_TRY(sxt_report_end(query->report));
    return tell_left_out(query, present - shown, kinds.list.count - present);
}
