#include "index/thread_lives.h"

#include "base/paged_index.h"
#include "base/working_set.h"
#include "trace/sideband.h"

enum { MOST_RECENT = 1 << 17 };

struct life_entry {
    struct sxt_life life;
    struct sxt_span turns; // Those of its tid that end in this are its own.
    uint32_t lives_of_tid; // In the first of them.
};

struct life_table {
    const struct sxt_host_history *source;
    struct sxt_span span;
    bool by_status; // Only some threads were followed, perhaps with no word of their CPUs.
    struct sxt_pager pager;
    struct sxt_working_set entries; // Those of one tid follow each other in time order.
    struct sxt_paged_index first_life;
    struct sxt_map recent; // From a tid to the entry that had its last turn.
};

static void life_table_cleanup(struct life_table *table)
{
    sxt_working_set_deinit(&table->entries);
    sxt_paged_deinit(&table->first_life.slots);
    sxt_map_deinit(&table->recent);
    sxt_pager_deinit(&table->pager);
}

static struct life_entry *entry_at(const struct life_table *table, size_t index)
{
    return SXT_PEEK(&table->entries, struct life_entry, index);
}

// `earlier` lives of its tid have just been added.
static struct sxt_error *begin_life(struct life_table *table, struct sxt_life life, uint32_t earlier)
{
    size_t index = table->entries.count;
    struct life_entry entry = {life, {earlier ? life.start : SXT_NS_MIN, SXT_NS_MAX}, 0};
    SXT_TRY(sxt_working_set_push(&table->entries, &entry));
    entry_at(table, index - earlier)->lives_of_tid++;
    if (!earlier)
        return sxt_index_add(&table->first_life, sxt_hash_in_order(0, life.thread.number.u), (uint32_t)index);
    entry_at(table, index - 1)->turns.end = life.start - 1;
    return NULL;
}

static struct sxt_error *add_endless_life(struct life_table *table, struct sxt_numbered thread)
{
    return begin_life(table, (struct sxt_life){.thread = thread, .start = SXT_NS_MIN, .end = SXT_NS_MAX}, 0);
}

static struct sxt_error *add_statuses(struct life_table *table, struct sxt_numbered thread)
{
    const struct sxt_history *history = table->source->history;
    sxt_attr attr = sxt_attr_named(history, thread.attr, SXT_ATTR_STATUS);
    if (attr == SXT_NONE)
        return add_endless_life(table, thread);
    SXT_AUTO(sxt_track) struct sxt_track *track = NULL;
    SXT_TRY(sxt_track_create(history, attr, &track));
    // Starting an instant early finds a thread whose last switch is the span's first event.
    struct sxt_interval status = {.end = sxt_ns_sub(table->span.begin, 1)};
    uint32_t lives = 0;
    for (bool alive = false, ran = false; status.end <= table->span.end && status.end != SXT_NS_MAX;) {
        SXT_TRY(sxt_host_track_at(table->source, track, status.end, &status));
        bool was_alive = alive, had_run = ran;
        ran = false;
        if (!(alive = status.state.kind != SXT_STATE_UNSET))
            continue;
        if (!was_alive)
            SXT_TRY(begin_life(table,
                               (struct sxt_life){.thread = thread, .start = status.start, .has_status = true},
                               lives++));
        struct sxt_life *life = &entry_at(table, table->entries.count - 1)->life;
        struct sxt_value word = sxt_history_value(history, status.state);
        sxt_ns time = sxt_time_within(table->span, status.start, status.end);
        life->end = status.end;
        if (word.kind == SXT_NULL)
            life->unknown = sxt_ns_add(life->unknown, time);
        else if (sxt_is_word(word, "runnable"))
            life->runnable = sxt_ns_add(life->runnable, time);
        else if (sxt_is_word(word, "blocked"))
            life->blocked = sxt_ns_add(life->blocked, time);
        else if ((ran = table->by_status))
            life->running = sxt_ns_add(life->running, time);
        life->switches += had_run && !ran && word.kind != SXT_NULL;
    }
    return NULL;
}

static struct sxt_error *search_life(struct life_table *table, struct sxt_value tid, sxt_ns time,
                                     uint32_t *ret)
{
    struct sxt_index_search search = {.hash = sxt_hash_in_order(0, tid.u)};
    do
        *ret = sxt_index_next(&table->first_life, &search);
    while (*ret != SXT_NONE && entry_at(table, *ret)->life.thread.number.u != tid.u);
    if (*ret == SXT_NONE) {
        *ret = (uint32_t)table->entries.count;
        return add_endless_life(table, (struct sxt_numbered){tid, SXT_NONE});
    }
    for (uint32_t count = entry_at(table, *ret)->lives_of_tid; count > 1; count -= count / 2) {
        if (entry_at(table, *ret + count / 2)->turns.begin <= time)
            *ret += count / 2;
    }
    return NULL;
}

// The life of `tid` that had begun last by `time`. It is good until the next call.
static struct sxt_error *find_life(struct life_table *table, struct sxt_value tid, sxt_ns time,
                                   struct sxt_life **ret)
{
    uint32_t at = sxt_map_get(&table->recent, tid.u);
    struct life_entry *entry = at == SXT_NONE ? NULL : entry_at(table, at);
    if (SXT_UNLIKELY(!entry || !sxt_span_holds(entry->turns, time))) {
        if (table->recent.count == MOST_RECENT || sxt_working_set_is_full(&table->entries)) {
            sxt_map_clear(&table->recent);
            sxt_working_set_put_back(&table->entries);
        }
        SXT_TRY(search_life(table, tid, time, &at));
        SXT_TRY(sxt_map_put(&table->recent, tid.u, at));
        entry =
            at < table->entries.first_count ? entry_at(table, at) : sxt_working_set_copy(&table->entries, at);
    }
    *ret = entry ? &entry->life : NULL;
    return entry ? NULL : sxt_no_memory();
}

// The thread, if any, that the trace's very first event takes off this CPU.
static struct sxt_error *find_first_to_leave(struct life_table *table, struct sxt_track *track,
                                             struct sxt_life **ret)
{
    sxt_ns first = sxt_history_span(table->source->history).begin;
    struct sxt_interval turn;
    SXT_TRY(sxt_track_at(track, sxt_ns_sub(first, 1), &turn));
    if (turn.state.kind != SXT_STATE_INT || turn.end != first)
        return NULL;
    return find_life(table, sxt_int(turn.state.i), table->span.begin, ret);
}

static struct sxt_error *add_turns(struct life_table *table, sxt_attr cpu)
{
    const struct sxt_host_history *source = table->source;
    SXT_AUTO(sxt_track) struct sxt_track *track = NULL;
    SXT_TRY(sxt_track_child(source->history, cpu, SXT_ATTR_THREAD, &track));
    struct sxt_life *leaving = NULL;
    struct sxt_interval turn = {.end = sxt_ns_sub(table->span.begin, 1)};
    if (!source->models && table->span.begin == sxt_host_history_span(source).begin) {
        SXT_TRY(find_first_to_leave(table, track, &leaving));
        turn.end = table->span.begin;
    }
    while (turn.end <= table->span.end && turn.end != SXT_NS_MAX) {
        SXT_TRY(sxt_host_track_at(source, track, turn.end, &turn));
        // A CPU whose thread becomes unknown has not switched.
        if (leaving && turn.state.kind != SXT_STATE_UNKNOWN)
            leaving->switches++;
        leaving = NULL;
        if (turn.state.kind != SXT_STATE_INT && turn.state.kind != SXT_STATE_UINT)
            continue;
        SXT_TRY(find_life(table, sxt_history_value(source->history, turn.state), turn.end - 1, &leaving));
        leaving->running = sxt_ns_add(leaving->running, sxt_time_within(table->span, turn.start, turn.end));
    }
    return NULL;
}

struct sxt_error *sxt_visit_lives(const struct sxt_host_history *history, struct sxt_span span,
                                  sxt_life_fn *visit, void *context)
{
    if (sxt_span_is_empty(span))
        return NULL;
    SXT_AUTO(life_table) struct life_table table = {.source = history, .span = span};
    const struct sxt_trace *kernel = history->models ? NULL : history->host->kernel;
    table.by_status = kernel && sxt_switch_records_of(kernel->cls) == SXT_SWITCHES_OF_THREADS;
    table.entries = SXT_WORKING_SET(&table.pager, struct life_entry);
    table.first_life = SXT_PAGED_INDEX(&table.pager);
    SXT_EACH_FOLDER(attr, history->history, SXT_ATTR_THREADS) {
        struct sxt_numbered thread = {sxt_attr_number(history->history, attr), attr};
        if (thread.number.kind != SXT_NULL)
            SXT_TRY(add_statuses(&table, thread));
    }
    SXT_AUTO_FREE struct sxt_numbered_list cpus = {0};
    SXT_TRY(sxt_list_cpus(history->history, &cpus));
    for (size_t i = 0; i < cpus.count && !table.by_status; i++)
        SXT_TRY(add_turns(&table, cpus.items[i].attr));
    for (size_t i = 0; i < table.entries.count; i++)
        SXT_TRY(visit(context, &entry_at(&table, i)->life));
    return NULL;
}
