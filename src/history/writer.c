#include "history/writer.h"

#include "base/working_set.h"
#include "history/directory.h"
#include "history/series.h"

// The limits are in docs/limits.md. A value on a stack costs twice its size, as their array doubles.
enum {
    OPEN_BYTES = 24 << 20,
    HELD_BYTES = 144 << 20,
    COVERED_COST = 32,
};

// The latest change stays here until a later one comes, since it may yet be replaced.
struct open_attribute {
    sxt_ns time;
    uint64_t bits; // With `kind`, a state: apart, they leave room for `stack`.
    enum sxt_state_kind kind;
    uint32_t stack; // The state under the top, in `covered`; or SXT_NONE.
    sxt_series series;
};

struct covered {
    uint64_t bits;
    enum sxt_state_kind kind;
    uint32_t below; // Or the next free one.
};

struct sxt_history_writer {
    struct sxt_working_set
        attrs; // As many as in the tree. Only those in memory have unfinished blocks there.
    struct sxt_directory directory;
    struct sxt_series_pool pool;
    SXT_ARRAY(struct covered) covered;
    uint32_t free_covered;
    size_t open_limit, held_limit;
    bool stopped;
    struct sxt_error *error;
};

// Keeps the first failure. True if there was none this time.
static bool succeeds(struct sxt_history_writer *writer, struct sxt_error *err)
{
    if (SXT_LIKELY(!err))
        return true;
    if (writer->stopped)
        sxt_error_destroy(err);
    else
        writer->error = err;
    writer->stopped = true;
    return false;
}

static struct sxt_error *add_attr(struct sxt_history_writer *writer, sxt_attr parent, struct sxt_str name)
{
    SXT_TRY(sxt_working_set_push(&writer->attrs,
                                 &(struct open_attribute){.time = SXT_NS_MIN, .stack = SXT_NONE}));
    return sxt_attr_tree_add(&writer->directory.tree, parent, name);
}

struct sxt_error *sxt_history_writer_create(int fd, const char *path, struct sxt_history_writer **ret)
{
    SXT_AUTO(sxt_history_writer)
    struct sxt_history_writer *writer = SXT_TRY_ALLOC(calloc(1, sizeof(*writer)));
    writer->free_covered = SXT_NONE;
    sxt_directory_init(&writer->directory);
    writer->attrs = SXT_WORKING_SET(&writer->directory.pager, struct open_attribute);
    sxt_writer_tune(writer, (struct sxt_writer_tuning){0});
    SXT_TRY(add_attr(writer, SXT_NONE, sxt_str("")));
    SXT_TRY(sxt_store_init(&writer->pool.store, fd, path));
    SXT_TRY(sxt_store_keep_reads(&writer->pool.store));
    sxt_text_append(&writer->pool.store.unsent, SXT_HISTORY_MAGIC, SXT_MAGIC_SIZE);
    *ret = SXT_TAKE(writer);
    return NULL;
}

static sxt_series *held_series(const struct sxt_history_writer *writer, size_t number)
{
    return &((struct open_attribute *)sxt_working_set_held_item(&writer->attrs, number))->series;
}

void sxt_history_writer_destroy(struct sxt_history_writer *writer)
{
    if (!writer)
        return;
    for (size_t i = 0; i < sxt_working_set_held(&writer->attrs); i++)
        sxt_series_drop(&writer->pool, held_series(writer, i));
    sxt_working_set_deinit(&writer->attrs);
    free(writer->covered.items);
    sxt_directory_deinit(&writer->directory);
    sxt_store_deinit(&writer->pool.store);
    sxt_time_tally_deinit(&writer->pool.tally);
    sxt_error_destroy(writer->error);
    free(writer);
}

static size_t tuned(size_t wanted, size_t usual)
{
    return wanted && wanted < usual ? wanted : usual;
}

void sxt_writer_tune(struct sxt_history_writer *writer, struct sxt_writer_tuning tuning)
{
    writer->pool.leaf_changes = (unsigned)tuned(tuning.leaf_changes, SXT_LEAF_CHANGES);
    writer->pool.node_children = (unsigned)tuned(tuning.node_children, SXT_NODE_CHILDREN);
    writer->open_limit = tuned(tuning.open_bytes, OPEN_BYTES);
    writer->held_limit = tuned(tuning.held_bytes, HELD_BYTES);
    writer->directory.pager.frugal = tuning.frugal;
}

sxt_attr sxt_writer_attr(struct sxt_history_writer *writer, sxt_attr parent, struct sxt_str name)
{
    sxt_attr attr = sxt_attr_tree_find(&writer->directory.tree, parent, name);
    if (attr != SXT_NONE || parent >= writer->attrs.count || writer->stopped)
        return attr;
    return succeeds(writer, add_attr(writer, parent, name)) ? (sxt_attr)writer->attrs.count - 1 : SXT_NONE;
}

sxt_attr sxt_writer_find(const struct sxt_history_writer *writer, sxt_attr parent, struct sxt_str name)
{
    return sxt_attr_tree_find(&writer->directory.tree, parent, name);
}

sxt_attr sxt_writer_first_child(const struct sxt_history_writer *writer, sxt_attr parent)
{
    return sxt_attr_tree_first_child(&writer->directory.tree, parent);
}

sxt_attr sxt_writer_next_sibling(const struct sxt_history_writer *writer, sxt_attr attr)
{
    return sxt_attr_tree_next_sibling(&writer->directory.tree, attr);
}

static struct sxt_state string_state(struct sxt_history_writer *writer, struct sxt_str string, bool exact)
{
    uint32_t number;
    struct sxt_string_table *strings = &writer->directory.strings;
    if (!succeeds(writer, (exact ? sxt_string_table_intern : sxt_string_table_add)(strings, string, &number)))
        return SXT_UNKNOWN;
    return (struct sxt_state){.kind = SXT_STATE_STRING, .u = number};
}

struct sxt_state sxt_writer_label(struct sxt_history_writer *writer, struct sxt_str text)
{
    return string_state(writer, text, false);
}

struct sxt_state sxt_writer_state(struct sxt_history_writer *writer, struct sxt_value value)
{
    switch (value.kind) {
    case SXT_INT:
    case SXT_BOOL:
        return (struct sxt_state){.kind = SXT_STATE_INT, .i = value.i};
    case SXT_UINT:
        return (struct sxt_state){.kind = value.u > INT64_MAX ? SXT_STATE_UINT : SXT_STATE_INT, .u = value.u};
    case SXT_FLOAT:
        return (struct sxt_state){.kind = SXT_STATE_FLOAT, .f = value.f};
    case SXT_STRING:
        return string_state(writer, value.s, true);
    default:
        return SXT_UNKNOWN;
    }
}

struct sxt_value sxt_writer_value(const struct sxt_history_writer *writer, struct sxt_state state)
{
    return sxt_directory_value(&writer->directory, state);
}

static struct sxt_state state_of(const struct open_attribute *attribute)
{
    return (struct sxt_state){.kind = attribute->kind, .u = attribute->bits};
}

// From the `first` of those in memory on.
static SXT_COLD struct sxt_error *set_aside(struct sxt_history_writer *writer, size_t first)
{
    for (size_t i = first; i < sxt_working_set_held(&writer->attrs); i++)
        SXT_TRY(sxt_series_set_aside(&writer->pool, held_series(writer, i)));
    return NULL;
}

static struct sxt_error *put_back(struct sxt_history_writer *writer)
{
    SXT_TRY(set_aside(writer, writer->attrs.first_count));
    sxt_working_set_put_back(&writer->attrs);
    return NULL;
}

static SXT_NOINLINE struct open_attribute *fetch(struct sxt_history_writer *writer, sxt_attr attr)
{
    if (attr >= writer->attrs.count || writer->stopped)
        return NULL;
    struct open_attribute *attribute = sxt_working_set_copy(&writer->attrs, attr);
    if (!attribute && sxt_working_set_is_full(&writer->attrs) && succeeds(writer, put_back(writer)))
        attribute = sxt_working_set_copy(&writer->attrs, attr);
    succeeds(writer, attribute ? NULL : sxt_no_memory());
    return attribute;
}

// NULL if there is no such attribute, and perhaps after a failure.
static inline struct open_attribute *work_on(struct sxt_history_writer *writer, sxt_attr attr)
{
    return SXT_LIKELY(attr < writer->attrs.first_count) ? (struct open_attribute *)writer->attrs.first + attr
                                                        : fetch(writer, attr);
}

static inline struct sxt_error *commit(struct sxt_history_writer *writer, struct open_attribute *attribute)
{
    SXT_TRY(sxt_series_add(&writer->pool, &attribute->series, attribute->time, state_of(attribute)));
    return writer->pool.open_bytes > writer->open_limit ? set_aside(writer, 0) : NULL;
}

void sxt_writer_set(struct sxt_history_writer *writer, sxt_attr attr, sxt_ns time, struct sxt_state state)
{
    struct open_attribute *attribute = work_on(writer, attr);
    if (!attribute || sxt_state_equal(state_of(attribute), state))
        return;
    if (SXT_LIKELY(time > attribute->time)) {
        if (SXT_LIKELY(!writer->stopped))
            succeeds(writer, commit(writer, attribute));
        attribute->time = time;
    }
    attribute->kind = state.kind;
    attribute->bits = state.u;
}

struct sxt_state sxt_writer_get(const struct sxt_history_writer *writer, sxt_attr attr)
{
    return attr < writer->attrs.count ? state_of(sxt_working_set_peek(&writer->attrs, attr)) : SXT_UNSET;
}

static struct sxt_error *add_free_covered(struct sxt_history_writer *writer)
{
    if (writer->covered.count == writer->held_limit / COVERED_COST)
        return sxt_error_hint(
            sxt_fail(SXT_E_LIMIT, "the state has more than %zu values on stacks", writer->covered.count),
            "Have the model pop what it pushes.");
    SXT_TRY(SXT_PUSH(&writer->covered, (struct covered){.below = SXT_NONE}));
    writer->free_covered = (uint32_t)writer->covered.count - 1;
    return NULL;
}

void sxt_writer_push(struct sxt_history_writer *writer, sxt_attr attr, sxt_ns time, struct sxt_state state)
{
    struct open_attribute *attribute = work_on(writer, attr);
    if (!attribute || writer->stopped ||
        (writer->free_covered == SXT_NONE && !succeeds(writer, add_free_covered(writer))))
        return;
    uint32_t index = writer->free_covered;
    writer->free_covered = writer->covered.items[index].below;
    writer->covered.items[index] = (struct covered){attribute->bits, attribute->kind, attribute->stack};
    attribute->stack = index;
    sxt_writer_set(writer, attr, time, state);
}

// Takes the state under the top off the stack. False if there is none.
static bool uncover(struct sxt_history_writer *writer, sxt_attr attr, struct sxt_state *ret)
{
    struct open_attribute *attribute = work_on(writer, attr);
    if (!attribute || attribute->stack == SXT_NONE)
        return false;
    uint32_t index = attribute->stack;
    struct covered *covered = &writer->covered.items[index];
    *ret = (struct sxt_state){.kind = covered->kind, .u = covered->bits};
    attribute->stack = covered->below;
    covered->below = writer->free_covered;
    writer->free_covered = index;
    return true;
}

bool sxt_writer_pop(struct sxt_history_writer *writer, sxt_attr attr, sxt_ns time)
{
    struct sxt_state state;
    if (!uncover(writer, attr, &state))
        return false;
    sxt_writer_set(writer, attr, time, state);
    return true;
}

void sxt_writer_reset(struct sxt_history_writer *writer, sxt_attr attr, sxt_ns time, struct sxt_state state)
{
    for (struct sxt_state dropped; uncover(writer, attr, &dropped);)
        continue;
    sxt_writer_set(writer, attr, time, state);
}

struct sxt_error *sxt_writer_error(struct sxt_history_writer *writer)
{
    return SXT_TAKE(writer->error);
}

static struct sxt_error *finish_attr(struct sxt_series_pool *pool, struct open_attribute *attribute,
                                     uint8_t **out)
{
    sxt_series series = sxt_series_take(&attribute->series);
    struct sxt_error *err = NULL;
    if (attribute->time < SXT_NS_MAX) // Else it would hold for no time at all.
        err = sxt_series_add(pool, &series, attribute->time, state_of(attribute));
    err = err ? err : sxt_series_finish(pool, &series, out);
    sxt_series_drop(pool, &series);
    return err;
}

static struct sxt_error *write_page(struct sxt_history_writer *writer, size_t first)
{
    uint8_t page[SXT_PAGE_ATTRS * SXT_MAX_ROOT], *out = page;
    for (size_t i = first; i < first + SXT_PAGE_ATTRS && i < writer->attrs.count; i++)
        SXT_TRY(finish_attr(&writer->pool, sxt_working_set_peek(&writer->attrs, (sxt_attr)i), &out));
    sxt_block_ref ref;
    SXT_TRY(sxt_store_put(&writer->pool.store, page, (size_t)(out - page), &ref));
    return sxt_paged_push(&writer->directory.pages, &ref);
}

struct sxt_error *sxt_writer_finish(struct sxt_history_writer *writer, struct sxt_span span)
{
    SXT_TRY(sxt_writer_error(writer));
    if (writer->stopped)
        return sxt_fail(SXT_E_USAGE, "the history has already failed or been finished");
    writer->stopped = true;

    SXT_TRY(put_back(writer)); // Then no attribute has to be looked for among the copies.
    for (size_t first = 0; first < writer->attrs.count; first += SXT_PAGE_ATTRS)
        SXT_TRY(write_page(writer, first));
    writer->directory.origin = writer->pool.origin;
    writer->directory.span = span;
    return sxt_directory_write(&writer->directory, &writer->pool.store);
}
