#include "kernel/file_tables.h"

enum { MAX_ENTRIES = 1 << 20 };

struct sxt_file_table {
    struct sxt_map entries;
    int64_t pid, address; // Its keys in the two maps, unless another table has taken them over.
    uint32_t users, next_free;
    bool counted; // No thread that `users` leaves out can have it.
};

static struct sxt_file_table *at(const struct sxt_file_tables *all, uint32_t table)
{
    return &all->tables.items[table - 1];
}

static uint32_t look_up(const struct sxt_map *map, int64_t key)
{
    uint32_t table = sxt_map_get(map, (uint64_t)key);
    return table == SXT_NONE ? 0 : table;
}

static struct sxt_error *make(struct sxt_file_tables *all, uint32_t *ret)
{
    if ((*ret = all->first_free)) {
        all->first_free = at(all, *ret)->next_free;
    } else {
        SXT_TRY(SXT_REACH(&all->tables, all->tables.count));
        *ret = (uint32_t)all->tables.count;
    }
    *at(all, *ret) = (struct sxt_file_table){.pid = SXT_UNKNOWN_ID};
    return NULL;
}

static void drop(struct sxt_file_tables *all, uint32_t number)
{
    struct sxt_file_table *table = at(all, number);
    if (look_up(&all->by_pid, table->pid) == number)
        sxt_map_remove(&all->by_pid, (uint64_t)table->pid);
    if (look_up(&all->by_address, table->address) == number)
        sxt_map_remove(&all->by_address, (uint64_t)table->address);
    all->entry_count -= table->entries.count;
    sxt_map_deinit(&table->entries);
    *table = (struct sxt_file_table){.next_free = all->first_free};
    all->first_free = number;
}

// From now on the process has this table, or none.
static struct sxt_error *assign(struct sxt_file_tables *all, int64_t pid, uint32_t table)
{
    uint32_t old = look_up(&all->by_pid, pid);
    sxt_map_remove(&all->by_pid, (uint64_t)pid);
    if (old && old != table && !at(all, old)->users)
        drop(all, old);
    if (!table || (at(all, table)->pid != SXT_UNKNOWN_ID && at(all, table)->pid != pid))
        return NULL;
    at(all, table)->pid = pid;
    return sxt_map_put(&all->by_pid, (uint64_t)pid, table);
}

static uint32_t held_by(const struct sxt_file_tables *all, const struct sxt_thread *thread)
{
    return thread->slot < all->by_slot.count ? all->by_slot.items[thread->slot] : 0;
}

static struct sxt_error *join(struct sxt_file_tables *all, const struct sxt_thread *thread, uint32_t table)
{
    SXT_TRY(SXT_REACH(&all->by_slot, thread->slot));
    if ((all->by_slot.items[thread->slot] = table))
        at(all, table)->users++;
    return NULL;
}

void sxt_tables_leave(struct sxt_file_tables *all, const struct sxt_thread *thread, bool alone)
{
    uint32_t number = held_by(all, thread);
    if (number) {
        all->by_slot.items[thread->slot] = 0;
        at(all, number)->users--;
    } else if (!alone || !(number = look_up(&all->by_pid, thread->tid))) {
        return;
    }
    const struct sxt_file_table *table = at(all, number);
    if (!table->users && (table->counted || alone || look_up(&all->by_pid, table->pid) != number))
        drop(all, number);
}

struct sxt_error *sxt_table_of_process(struct sxt_file_tables *all, int64_t pid, uint32_t *ret)
{
    if ((*ret = look_up(&all->by_pid, pid)) || pid <= 0)
        return NULL;
    SXT_TRY(make(all, ret));
    return assign(all, pid, *ret);
}

struct sxt_error *sxt_table_of_thread(struct sxt_file_tables *all, const struct sxt_thread *thread,
                                      uint32_t *ret)
{
    if ((*ret = held_by(all, thread)))
        return NULL;
    SXT_TRY(sxt_table_of_process(all, thread->pid, ret));
    return join(all, thread, *ret);
}

uint32_t sxt_table_at(const struct sxt_file_tables *all, int64_t address)
{
    return look_up(&all->by_address, address);
}

struct sxt_error *sxt_tables_dump(struct sxt_file_tables *all, const struct sxt_thread *thread, int64_t pid,
                                  int64_t address)
{
    uint32_t table = held_by(all, thread);
    if (address == SXT_UNKNOWN_ID) { // Old tracers list descriptors by process.
        if (table)
            return NULL;
        SXT_TRY(sxt_table_of_process(all, pid, &table));
        return join(all, thread, table);
    }
    if (!table) {
        if (!(table = sxt_table_at(all, address)))
            SXT_TRY(sxt_table_of_process(all, pid, &table));
        if (table && at(all, table)->address && at(all, table)->address != address) // It has one of its own.
            SXT_TRY(make(all, &table));
        SXT_TRY(join(all, thread, table));
    }
    if (!table)
        return NULL;
    if (sxt_table_at(all, at(all, table)->address) == table)
        sxt_map_remove(&all->by_address, (uint64_t)at(all, table)->address);
    at(all, table)->address = address;
    return sxt_map_put(&all->by_address, (uint64_t)address, table);
}

static struct sxt_error *copy(struct sxt_file_tables *all, uint32_t from, uint32_t *ret)
{
    SXT_TRY(make(all, ret));
    at(all, *ret)->counted = all->forks_show;
    const struct sxt_map *entries = from ? &at(all, from)->entries : NULL;
    SXT_EACH_OF(slot, entries->slots, entries ? entries->capacity : 0) {
        if ((slot->value & SXT_NAMELESS) != SXT_NAMELESS) // Which leaves out the free slots too.
            SXT_TRY(sxt_table_set(all, *ret, (int64_t)slot->key, slot->value));
    }
    return NULL;
}

struct sxt_error *sxt_tables_fork(struct sxt_file_tables *all, const struct sxt_thread *parent,
                                  const struct sxt_thread *child, bool shares)
{
    SXT_TRY(assign(all, child->tid, 0));
    uint32_t table = 0;
    if (parent)
        SXT_TRY(sxt_table_of_thread(all, parent, &table));
    if (child->pid == SXT_UNKNOWN_ID) // So it may be a thread or a process.
        return NULL;
    if (!shares)
        SXT_TRY(copy(all, table, &table));
    SXT_TRY(join(all, child, table));
    return child->pid == child->tid ? assign(all, child->pid, table) : NULL;
}

struct sxt_error *sxt_tables_unshare(struct sxt_file_tables *all, const struct sxt_thread *thread, bool execs,
                                     uint32_t *ret)
{
    SXT_TRY(sxt_table_of_thread(all, thread, ret));
    if (!*ret)
        return NULL;
    if (at(all, *ret)->users > 1 || !(at(all, *ret)->counted || execs)) {
        SXT_TRY(copy(all, *ret, ret));
        sxt_tables_leave(all, thread, false);
        SXT_TRY(join(all, thread, *ret));
    }
    return execs ? assign(all, thread->tid, *ret) : NULL;
}

void sxt_file_tables_deinit(struct sxt_file_tables *all)
{
    for (size_t i = 0; i < all->tables.count; i++)
        sxt_map_deinit(&all->tables.items[i].entries);
    free(all->tables.items);
    free(all->by_slot.items);
    sxt_map_deinit(&all->by_pid);
    sxt_map_deinit(&all->by_address);
    *all = (struct sxt_file_tables){.forks_show = all->forks_show, .overflowed = all->overflowed};
}

uint32_t sxt_table_entry(const struct sxt_file_tables *all, uint32_t table, int64_t fd)
{
    return table ? sxt_map_get(&at(all, table)->entries, (uint64_t)fd) : SXT_NONE;
}

struct sxt_error *sxt_table_set(struct sxt_file_tables *all, uint32_t table, int64_t fd, uint32_t entry)
{
    if (!table || fd < 0)
        return NULL;
    bool added = sxt_table_entry(all, table, fd) == SXT_NONE;
    if (added && all->entry_count == MAX_ENTRIES) {
        all->overflowed = true;
        return NULL;
    }
    SXT_TRY(sxt_map_put(&at(all, table)->entries, (uint64_t)fd, entry));
    all->entry_count += added;
    return NULL;
}

void sxt_table_mark(struct sxt_file_tables *all, uint32_t table, uint32_t first, uint32_t last,
                    uint32_t having, uint32_t more)
{
    struct sxt_map *entries = table ? &at(all, table)->entries : NULL;
    SXT_EACH_OF(slot, entries->slots, entries ? entries->capacity : 0) {
        if (slot->value != SXT_NONE && slot->key >= first && slot->key <= last &&
            (slot->value & having) == having)
            slot->value |= more;
    }
}
