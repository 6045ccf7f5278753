#include "history/writer.h"

#include "base/intern.h"
#include "history/directory.h"
#include "history/series.h"

// The limits are in docs/limits.md. A cost is the most that a thing takes, its share of tables included.
enum {
    OPEN_BYTES = 24 << 20,
    HELD_BYTES = 144 << 20,
    ATTR_COST = 64,
    STRING_COST = 88,
    COVERED_COST = 32,
};

// The latest change stays here until a later one comes, since it may yet be replaced.
struct attribute {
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
    struct attribute *attrs; // As many as in the tree.
    size_t attr_capacity;
    struct sxt_attr_tree tree;
    struct sxt_series_pool pool;
    struct sxt_interner strings;
    SXT_ARRAY(struct covered) covered;
    uint32_t free_covered;
    size_t open_limit, held_limit, held_bytes;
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

static struct sxt_error *hold(struct sxt_history_writer *writer, size_t bytes)
{
    if (bytes <= writer->held_limit - writer->held_bytes) {
        writer->held_bytes += bytes;
        return NULL;
    }
    struct sxt_error *err = sxt_fail(SXT_E_LIMIT,
                                     "the state needs more than %zu MiB of memory, with %zu attributes, "
                                     "%zu distinct strings and %zu values on stacks",
                                     writer->held_limit >> 20, writer->tree.count - 1,
                                     writer->strings.strings.count, writer->covered.count);
    return sxt_error_hint(err, "Have the model keep fewer of them, and pop what it pushes.");
}

// Readies the attribute that the tree will number `attr`. Spare room stays untouched, and so costs nothing.
static struct sxt_error *prepare_attr(struct sxt_history_writer *writer, size_t attr)
{
    if (attr == writer->attr_capacity) {
        size_t capacity = attr ? 2 * attr : 64;
        struct attribute *attrs = reallocarray(writer->attrs, capacity, sizeof(*attrs));
        if (!attrs)
            return sxt_no_memory();
        writer->attrs = attrs;
        writer->attr_capacity = capacity;
    }
    writer->attrs[attr] = (struct attribute){.time = SXT_NS_MIN, .stack = SXT_NONE};
    return NULL;
}

struct sxt_error *sxt_history_writer_create(int fd, const char *path, struct sxt_history_writer **ret)
{
    SXT_AUTO(sxt_history_writer) struct sxt_history_writer *writer = calloc(1, sizeof(*writer));
    if (!writer)
        return sxt_no_memory();
    writer->free_covered = SXT_NONE;
    sxt_writer_tune(writer, (struct sxt_writer_tuning){0});
    SXT_TRY(prepare_attr(writer, SXT_ROOT_ATTR));
    SXT_TRY(sxt_attr_tree_init(&writer->tree, 0));
    SXT_TRY(sxt_store_init(&writer->pool.store, fd, path));
    SXT_TRY(sxt_store_keep_reads(&writer->pool.store));
    sxt_text_append(&writer->pool.store.unsent, SXT_HISTORY_MAGIC, SXT_MAGIC_SIZE);
    *ret = SXT_TAKE(writer);
    return NULL;
}

void sxt_history_writer_destroy(struct sxt_history_writer *writer)
{
    if (!writer)
        return;
    for (size_t i = 0; i < writer->tree.count; i++)
        sxt_series_drop(&writer->pool, &writer->attrs[i].series);
    free(writer->attrs);
    free(writer->covered.items);
    sxt_attr_tree_deinit(&writer->tree);
    sxt_store_deinit(&writer->pool.store);
    sxt_time_tally_deinit(&writer->pool.tally);
    sxt_interner_deinit(&writer->strings);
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
}

static struct sxt_error *add_attr(struct sxt_history_writer *writer, sxt_attr parent, struct sxt_str name)
{
    SXT_TRY(hold(writer, ATTR_COST + name.length));
    SXT_TRY(prepare_attr(writer, writer->tree.count));
    SXT_TRY(sxt_attr_tree_add(&writer->tree, parent, name));
    sxt_attr_tree_index(&writer->tree);
    return NULL;
}

sxt_attr sxt_writer_attr(struct sxt_history_writer *writer, sxt_attr parent, struct sxt_str name)
{
    sxt_attr attr = sxt_attr_tree_find(&writer->tree, parent, name);
    if (attr != SXT_NONE || parent >= writer->tree.count || writer->stopped)
        return attr;
    return succeeds(writer, add_attr(writer, parent, name)) ? (sxt_attr)writer->tree.count - 1 : SXT_NONE;
}

sxt_attr sxt_writer_find(const struct sxt_history_writer *writer, sxt_attr parent, struct sxt_str name)
{
    return sxt_attr_tree_find(&writer->tree, parent, name);
}

sxt_attr sxt_writer_first_child(const struct sxt_history_writer *writer, sxt_attr parent)
{
    return sxt_attr_tree_first_child(&writer->tree, parent);
}

sxt_attr sxt_writer_next_sibling(const struct sxt_history_writer *writer, sxt_attr attr)
{
    return sxt_attr_tree_next_sibling(&writer->tree, attr);
}

static struct sxt_state string_state(struct sxt_history_writer *writer, struct sxt_str string)
{
    uint32_t number = sxt_interner_find(&writer->strings, string);
    if (number == SXT_NONE &&
        (writer->stopped || !succeeds(writer, hold(writer, STRING_COST + string.length)) ||
         !succeeds(writer, sxt_intern(&writer->strings, string, &number))))
        return SXT_UNKNOWN;
    return (struct sxt_state){.kind = SXT_STATE_STRING, .u = number};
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
        return string_state(writer, value.s);
    default:
        return SXT_UNKNOWN;
    }
}

struct sxt_value sxt_writer_value(const struct sxt_history_writer *writer, struct sxt_state state)
{
    return sxt_state_value(state, writer->strings.strings.items, writer->strings.strings.count);
}

static struct sxt_state state_of(const struct attribute *attribute)
{
    return (struct sxt_state){.kind = attribute->kind, .u = attribute->bits};
}

static SXT_COLD struct sxt_error *set_all_aside(struct sxt_history_writer *writer)
{
    for (size_t i = 0; i < writer->tree.count; i++)
        SXT_TRY(sxt_series_set_aside(&writer->pool, &writer->attrs[i].series));
    return NULL;
}

static inline struct sxt_error *commit(struct sxt_history_writer *writer, struct attribute *attribute)
{
    SXT_TRY(sxt_series_add(&writer->pool, &attribute->series, attribute->time, state_of(attribute)));
    return writer->pool.open_bytes > writer->open_limit ? set_all_aside(writer) : NULL;
}

void sxt_writer_set(struct sxt_history_writer *writer, sxt_attr attr, sxt_ns time, struct sxt_state state)
{
    if (SXT_UNLIKELY(attr >= writer->tree.count))
        return;
    struct attribute *attribute = &writer->attrs[attr];
    if (sxt_state_equal(state_of(attribute), state))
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
    return attr < writer->tree.count ? state_of(&writer->attrs[attr]) : SXT_UNSET;
}

static struct sxt_error *add_free_covered(struct sxt_history_writer *writer)
{
    SXT_TRY(hold(writer, COVERED_COST));
    SXT_TRY(SXT_PUSH(&writer->covered, (struct covered){.below = SXT_NONE}));
    writer->free_covered = (uint32_t)writer->covered.count - 1;
    return NULL;
}

void sxt_writer_push(struct sxt_history_writer *writer, sxt_attr attr, sxt_ns time, struct sxt_state state)
{
    if (attr >= writer->tree.count || writer->stopped ||
        (writer->free_covered == SXT_NONE && !succeeds(writer, add_free_covered(writer))))
        return;
    struct attribute *attribute = &writer->attrs[attr];
    uint32_t index = writer->free_covered;
    writer->free_covered = writer->covered.items[index].below;
    writer->covered.items[index] = (struct covered){attribute->bits, attribute->kind, attribute->stack};
    attribute->stack = index;
    sxt_writer_set(writer, attr, time, state);
}

// Takes the state under the top off the stack. False if there is none.
static bool uncover(struct sxt_history_writer *writer, sxt_attr attr, struct sxt_state *ret)
{
    if (attr >= writer->tree.count || writer->attrs[attr].stack == SXT_NONE)
        return false;
    uint32_t index = writer->attrs[attr].stack;
    struct covered *covered = &writer->covered.items[index];
    *ret = (struct sxt_state){.kind = covered->kind, .u = covered->bits};
    writer->attrs[attr].stack = covered->below;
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

static struct sxt_error *write_page(struct sxt_history_writer *writer, size_t first, sxt_block_ref *ret)
{
    uint8_t page[SXT_PAGE_ATTRS * SXT_MAX_ROOT], *out = page;
    for (size_t i = first; i < first + SXT_PAGE_ATTRS && i < writer->tree.count; i++) {
        struct attribute *attribute = &writer->attrs[i];
        if (attribute->time < SXT_NS_MAX) // Else it would hold for no time at all.
            SXT_TRY(sxt_series_add(&writer->pool, &attribute->series, attribute->time, state_of(attribute)));
        SXT_TRY(sxt_series_finish(&writer->pool, &attribute->series, &out));
    }
    return sxt_store_put(&writer->pool.store, page, (size_t)(out - page), ret);
}

struct sxt_error *sxt_writer_finish(struct sxt_history_writer *writer, struct sxt_span span)
{
    SXT_TRY(sxt_writer_error(writer));
    if (writer->stopped)
        return sxt_fail(SXT_E_USAGE, "the history has already failed or been finished");
    writer->stopped = true;

    size_t page_count = sxt_page_count(writer->tree.count);
    SXT_AUTO_FREE sxt_block_ref *pages = calloc(page_count, sizeof(*pages));
    if (!pages)
        return sxt_no_memory();
    for (size_t i = 0; i < page_count; i++)
        SXT_TRY(write_page(writer, i * SXT_PAGE_ATTRS, &pages[i]));
    struct sxt_directory directory = {
        .tree = writer->tree,
        .strings = writer->strings.strings.items,
        .string_count = writer->strings.strings.count,
        .pages = pages,
        .origin = writer->pool.origin,
        .span = span,
    };
    return sxt_directory_write(&directory, &writer->pool.store);
}
