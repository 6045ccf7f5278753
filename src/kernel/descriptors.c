#include "kernel/descriptors.h"

#include "base/string_table.h"
#include "kernel/arguments.h"
#include "kernel/file_calls.h"
#include "kernel/file_tables.h"

// Linux's numbers, whatever system reads the trace.
enum {
    LINUX_O_CLOEXEC = 02000000,
    LINUX_EINPROGRESS = 115,
    LINUX_F_DUPFD = 0,
    LINUX_F_SETFD = 2,
    LINUX_F_DUPFD_CLOEXEC = 1030,
    LINUX_FD_CLOEXEC = 1,
    LINUX_FIONCLEX = 0x5450,
    LINUX_FIOCLEX = 0x5451,
    LINUX_CLONE_FILES = 0x400,
    LINUX_CLOSE_RANGE_UNSHARE = 2,
    LINUX_CLOSE_RANGE_CLOEXEC = 4,
};

// The call that a thread is in, with what its entry said.
struct pending {
    const struct sxt_file_call *call; // NULL for none that matters.
    sxt_ns time;
    int64_t fd, other, flags;
    uint32_t files[2];
    struct sxt_text name;
};

struct sxt_descriptors {
    const struct sxt_machine *machine;
    const struct sxt_file_arguments **arguments;   // By class index, made on first use.
    SXT_ARRAY(const struct sxt_file_call *) calls; // By the machine's name, likewise.
    SXT_ARRAY(struct pending) pending;             // By thread slot.
    struct sxt_file_tables tables;
    struct sxt_pager pager;
    struct sxt_string_table names;
    struct sxt_arena arena;
};

// Tables

// What is learnt while a CPU is in a gap could be undone there.
static struct sxt_error *table_of(struct sxt_descriptors *all, const struct sxt_thread *thread, uint32_t *ret)
{
    *ret = 0;
    return all->machine->cpus_in_gap ? NULL : sxt_table_of_thread(&all->tables, thread, ret);
}

static uint32_t file_of(const struct sxt_descriptors *all, uint32_t table, int64_t fd)
{
    uint32_t file = sxt_table_entry(&all->tables, table, fd) & SXT_NAMELESS;
    return file == SXT_NAMELESS ? SXT_NONE : file;
}

static struct sxt_error *set(struct sxt_descriptors *all, uint32_t table, int64_t fd, uint32_t file,
                             bool closes_on_exec)
{
    return sxt_table_set(&all->tables, table, fd,
                         (file & SXT_NAMELESS) | (closes_on_exec ? SXT_CLOSES_ON_EXEC : 0));
}

static struct sxt_error *set_named(struct sxt_descriptors *all, uint32_t table, int64_t fd,
                                   struct sxt_str name, bool closes_on_exec)
{
    uint32_t file = SXT_NONE;
    if (name.length)
        SXT_TRY(sxt_string_table_add(&all->names, name, &file));
    if (file == SXT_NAMELESS)
        return sxt_fail(SXT_E_LIMIT, "%s has more than %d names of files", all->machine->host->name,
                        SXT_NAMELESS);
    return set(all, table, fd, file, closes_on_exec);
}

static struct sxt_error *inherit(struct sxt_descriptors *all, const struct sxt_kernel_event *event)
{
    const struct sxt_thread *child = event->target;
    const struct sxt_thread *parent =
        sxt_machine_thread(all->machine, sxt_integer_of(event, SXT_K_PARENT_TID));
    if (!child || all->machine->cpus_in_gap)
        return NULL;
    const struct pending *pending =
        parent && parent->slot < all->pending.count ? &all->pending.items[parent->slot] : NULL;
    // The flags of clone3 are not recorded. Threads nearly always share, and processes nearly never.
    bool said = pending && pending->call && pending->call->action == SXT_FILE_CLONE &&
                pending->time == parent->syscall_start && pending->flags != SXT_UNKNOWN_ID;
    return sxt_tables_fork(&all->tables, parent, child,
                           said ? pending->flags & LINUX_CLONE_FILES : child->pid != child->tid);
}

static struct sxt_error *exec(struct sxt_descriptors *all, const struct sxt_thread *thread)
{
    uint32_t table = 0;
    if (thread && !all->machine->cpus_in_gap)
        SXT_TRY(sxt_tables_unshare(&all->tables, thread, true, &table));
    sxt_table_mark(&all->tables, table, 0, UINT32_MAX, SXT_CLOSES_ON_EXEC, SXT_NAMELESS);
    return NULL;
}

static struct sxt_error *arguments_of(struct sxt_descriptors *all, const struct sxt_event *event,
                                      const struct sxt_file_arguments **ret)
{
    const struct sxt_file_arguments **arguments =
        &all->arguments[sxt_kernel_place(&all->machine->layout, event->cls)];
    if (!*arguments)
        SXT_TRY(sxt_file_arguments_create(&all->arena, event->cls, arguments));
    *ret = *arguments;
    return NULL;
}

// The state dump

static struct sxt_error *dump_thread(struct sxt_descriptors *all, const struct sxt_kernel_event *event)
{
    int64_t address = sxt_integer_of(event, SXT_K_FILE_TABLE);
    int64_t pid = sxt_integer_of(event, SXT_K_PID);
    if (!event->target || !address || all->machine->cpus_in_gap) // A zombie has none.
        return NULL;
    return sxt_tables_dump(&all->tables, event->target, pid, address);
}

static struct sxt_error *dump_file(struct sxt_descriptors *all, const struct sxt_kernel_event *event)
{
    uint32_t table = sxt_table_at(&all->tables, sxt_integer_of(event, SXT_K_FILE_TABLE));
    if (!table && !all->machine->cpus_in_gap)
        SXT_TRY(sxt_table_of_process(&all->tables, sxt_integer_of(event, SXT_K_PID), &table));
    int64_t fd = sxt_integer_of(event, SXT_K_NUMBER);
    if (!table || sxt_table_entry(&all->tables, table, fd) != SXT_NONE)
        return NULL;
    const struct sxt_file_arguments *arguments;
    SXT_TRY(arguments_of(all, event->event, &arguments));
    int64_t flags = sxt_file_integer(arguments, event->event, SXT_ARG_FLAGS);
    return set_named(all, table, fd, sxt_kernel_text(event->cls, event->event, SXT_K_NAME),
                     flags == SXT_UNKNOWN_ID || flags & LINUX_O_CLOEXEC);
}

// System calls

static void describe_transfer(const struct pending *pending, struct sxt_transfer *ret)
{
    enum sxt_file_action action = pending->call->action;
    bool copies = action == SXT_FILE_COPY;
    ret->ways = (unsigned)(copies || action == SXT_FILE_READ) << SXT_READ |
                (unsigned)(copies || action == SXT_FILE_WRITE) << SXT_WRITTEN;
    ret->files[SXT_READ] = pending->files[0];
    ret->files[SXT_WRITTEN] = pending->files[copies];
}

static void name_by_path(const struct sxt_descriptors *all, const struct sxt_accessor *field,
                         const struct sxt_event *event, struct pending *pending)
{
    struct sxt_value path;
    if (!field || !sxt_accessor_read(field, event, NULL, &path) || path.kind != SXT_STRING || !path.s.length)
        return;
    if (path.s.data[0] != '/' && pending->files[0] != SXT_NONE) {
        struct sxt_str folder = sxt_descriptors_name(all, pending->files[0]);
        sxt_text_append(&pending->name, folder.data, folder.length);
        if (folder.data[folder.length - 1] != '/')
            sxt_text_char(&pending->name, '/');
    }
    sxt_text_append(&pending->name, path.s.data, path.s.length);
}

static void name_by_peer(const struct sxt_file_arguments *arguments, const struct sxt_event *event,
                         const char *preposition, struct pending *pending)
{
    size_t length = pending->name.length;
    sxt_text_add(&pending->name, preposition);
    if (!sxt_file_peer(arguments, event, &pending->name))
        pending->name.length = length;
}

static struct sxt_error *find_call(struct sxt_descriptors *all, uint32_t name,
                                   const struct sxt_file_call **ret)
{
    *ret = NULL;
    if (name >= SXT_UNKNOWN_NAME)
        return NULL;
    SXT_TRY(SXT_REACH(&all->calls, name));
    const struct sxt_file_call **call = &all->calls.items[name];
    if (!*call)
        *call = sxt_file_call_named(all->machine->strings.strings.items[name].data);
    if ((*call)->action != SXT_FILE_IGNORED)
        *ret = *call;
    return NULL;
}

// It can only fail for its arguments.
static struct sxt_error *close_range(struct sxt_descriptors *all, const struct sxt_kernel_event *event,
                                     const struct pending *pending, uint32_t table)
{
    int64_t first = pending->fd, last = pending->other;
    uint32_t flags = (uint32_t)pending->flags;
    if (!table || flags & ~(uint32_t)(LINUX_CLOSE_RANGE_UNSHARE | LINUX_CLOSE_RANGE_CLOEXEC))
        return NULL;
    if (flags & LINUX_CLOSE_RANGE_UNSHARE)
        SXT_TRY(sxt_tables_unshare(&all->tables, event->current, false, &table));
    sxt_table_mark(&all->tables, table, (uint32_t)first, last == SXT_UNKNOWN_ID ? UINT32_MAX : (uint32_t)last,
                   0, flags & LINUX_CLOSE_RANGE_CLOEXEC ? SXT_CLOSES_ON_EXEC : SXT_NAMELESS);
    return NULL;
}

static int64_t argument(const struct sxt_kernel_event *entry, unsigned place)
{
    return place ? sxt_syscall_int(entry, place - 1) : SXT_UNKNOWN_ID;
}

static struct sxt_error *enter(struct sxt_descriptors *all, const struct sxt_kernel_event *event,
                               struct pending *pending, struct sxt_transfer *ret)
{
    SXT_TRY(find_call(all, event->name, &pending->call));
    if (!pending->call)
        return NULL;
    const struct sxt_file_arguments *arguments;
    SXT_TRY(arguments_of(all, event->event, &arguments));
    uint32_t table;
    SXT_TRY(table_of(all, event->current, &table));
    pending->time = event->time;
    pending->fd = argument(event, pending->call->fd);
    pending->other = argument(event, pending->call->other);
    pending->flags = argument(event, pending->call->flags);
    if (pending->flags == SXT_UNKNOWN_ID) // As some versions of LTTng call those of clone.
        pending->flags = sxt_file_integer(arguments, event->event, SXT_ARG_FLAGS);
    pending->files[0] = file_of(all, table, pending->fd);
    pending->name.length = 0;
    if (pending->call->label)
        sxt_text_add(&pending->name, pending->call->label);

    switch (pending->call->action) {
    case SXT_FILE_COPY:
        pending->files[1] = file_of(all, table, pending->other);
        break;
    case SXT_FILE_OPEN:
        name_by_path(all, arguments->fields[SXT_ARG_PATH], event->event, pending);
        break;
    case SXT_FILE_CONNECT:
        name_by_peer(arguments, event->event, " to ", pending);
        break;
    case SXT_FILE_CLOSE: // Now, since another thread can get the number before this call returns.
        return set(all, table, pending->fd, SXT_NONE, false);
    case SXT_FILE_CLOSE_RANGE:
        return close_range(all, event, pending, table);
    default:
        break;
    }
    describe_transfer(pending, ret);
    return sxt_text_error(&pending->name);
}

static struct sxt_error *control(struct sxt_descriptors *all, uint32_t table, const struct pending *pending,
                                 int64_t result)
{
    if (pending->other == LINUX_F_DUPFD || pending->other == LINUX_F_DUPFD_CLOEXEC)
        return set(all, table, result, pending->files[0], pending->other == LINUX_F_DUPFD_CLOEXEC);
    if (pending->other == LINUX_F_SETFD && pending->files[0] != SXT_NONE)
        return set(all, table, pending->fd, pending->files[0], pending->flags & LINUX_FD_CLOEXEC);
    return NULL;
}

// For a call that succeeded.
static struct sxt_error *apply(struct sxt_descriptors *all, const struct sxt_kernel_event *event,
                               struct pending *pending, int64_t result)
{
    const struct sxt_file_arguments *arguments;
    SXT_TRY(arguments_of(all, event->event, &arguments));
    if (pending->call->action == SXT_FILE_ACCEPT)
        name_by_peer(arguments, event->event, " from ", pending);
    SXT_TRY(sxt_text_error(&pending->name));
    struct sxt_str name = {pending->name.data, pending->name.length};
    uint32_t table;
    SXT_TRY(table_of(all, event->current, &table));
    bool closes_on_exec = pending->flags & LINUX_O_CLOEXEC;

    switch (pending->call->action) {
    case SXT_FILE_OPEN:
    case SXT_FILE_MAKE:
    case SXT_FILE_ACCEPT:
        return set_named(all, table, result, name, closes_on_exec);
    case SXT_FILE_PAIR:
        for (enum sxt_file_argument end = SXT_ARG_FD; end <= SXT_ARG_OTHER_FD; end++)
            SXT_TRY(
                set_named(all, table, sxt_file_integer(arguments, event->event, end), name, closes_on_exec));
        return NULL;
    case SXT_FILE_CONNECT:
        closes_on_exec = sxt_table_entry(&all->tables, table, pending->fd) & SXT_CLOSES_ON_EXEC;
        return set_named(all, table, pending->fd, name, closes_on_exec);
    case SXT_FILE_DUP:
        return result == pending->fd ? NULL : set(all, table, result, pending->files[0], closes_on_exec);
    case SXT_FILE_CONTROL:
        return control(all, table, pending, result);
    case SXT_FILE_IOCTL:
        if (pending->files[0] == SXT_NONE ||
            (pending->other != LINUX_FIOCLEX && pending->other != LINUX_FIONCLEX))
            return NULL;
        return set(all, table, pending->fd, pending->files[0], pending->other == LINUX_FIOCLEX);
    case SXT_FILE_UNSHARE:
        return table && pending->flags & LINUX_CLONE_FILES
                   ? sxt_tables_unshare(&all->tables, event->current, false, &table)
                   : NULL;
    case SXT_FILE_EXEC:
        return all->machine->layout.kinds & SXT_KIND(EXEC) ? NULL : exec(all, event->current);
    default:
        return NULL;
    }
}

static struct sxt_error *leave(struct sxt_descriptors *all, const struct sxt_kernel_event *event,
                               struct pending *pending, struct sxt_transfer *ret)
{
    if (!pending->call || !sxt_ends_syscall(event, pending->time))
        return NULL;
    int64_t result = sxt_integer_of(event, SXT_K_RESULT);
    if (result < 0 && !(pending->call->action == SXT_FILE_CONNECT && result == -LINUX_EINPROGRESS))
        return NULL;
    describe_transfer(pending, ret);
    ret->bytes = (uint64_t)result;
    return ret->ways ? NULL : apply(all, event, pending, result);
}

struct sxt_error *sxt_descriptors_follow(struct sxt_descriptors *descriptors,
                                         const struct sxt_kernel_event *event, struct sxt_transfer *ret)
{
    *ret = (struct sxt_transfer){0};
    switch (event->cls->kind) {
    case SXT_KERNEL_FORK:
        return inherit(descriptors, event);
    case SXT_KERNEL_EXEC:
        return exec(descriptors, event->target);
    case SXT_KERNEL_DUMP_THREAD:
        return dump_thread(descriptors, event);
    case SXT_KERNEL_DUMP_FILE:
        return dump_file(descriptors, event);
    default:
        break;
    }
    if (!event->current)
        return NULL;
    SXT_TRY(SXT_REACH(&descriptors->pending, event->current->slot));
    struct pending *pending = &descriptors->pending.items[event->current->slot];
    return event->cls->kind == SXT_KERNEL_SYSCALL_ENTRY ? enter(descriptors, event, pending, ret)
                                                        : leave(descriptors, event, pending, ret);
}

void sxt_descriptors_end_thread(struct sxt_descriptors *descriptors, const struct sxt_thread *thread)
{
    // A first thread that calls exit() leaves its process to the others, which may not have shown yet.
    struct sxt_value call = sxt_machine_name(descriptors->machine, thread->syscall);
    bool leaves_others = call.kind == SXT_STRING && sxt_str_equal(call.s, sxt_str("exit"));
    if (!thread->renumbering)
        sxt_tables_leave(&descriptors->tables, thread, thread->tid == thread->pid && !leaves_others);
}

void sxt_descriptors_forget(struct sxt_descriptors *descriptors)
{
    sxt_file_tables_deinit(&descriptors->tables);
}

struct sxt_str sxt_descriptors_name(const struct sxt_descriptors *descriptors, uint32_t file)
{
    return sxt_string_table_get(&descriptors->names, file);
}

bool sxt_descriptors_overflowed(const struct sxt_descriptors *descriptors)
{
    return descriptors->tables.overflowed;
}

struct sxt_error *sxt_descriptors_create(const struct sxt_machine *machine, struct sxt_descriptors **ret)
{
    SXT_AUTO(sxt_descriptors)
    struct sxt_descriptors *descriptors = SXT_TRY_ALLOC(calloc(1, sizeof(*descriptors)));
    descriptors->machine = machine;
    descriptors->names = SXT_STRING_TABLE(&descriptors->pager);
    descriptors->tables.forks_show = machine->layout.kinds & SXT_KIND(FORK);
    descriptors->arguments = SXT_TRY_NEW_ARRAY(&descriptors->arena, const struct sxt_file_arguments *,
                                               (size_t)machine->layout.count + 1);
    *ret = SXT_TAKE(descriptors);
    return NULL;
}

void sxt_descriptors_destroy(struct sxt_descriptors *descriptors)
{
    if (!descriptors)
        return;
    sxt_descriptors_forget(descriptors);
    for (size_t i = 0; i < descriptors->pending.count; i++)
        sxt_text_deinit(&descriptors->pending.items[i].name);
    free(descriptors->pending.items);
    free(descriptors->calls.items);
    sxt_string_table_deinit(&descriptors->names);
    sxt_pager_deinit(&descriptors->pager);
    sxt_arena_deinit(&descriptors->arena);
    free(descriptors);
}
