#include "kernel/descriptors.h"

#include "kernel/file_calls.h"

enum { MAX_NAMES = 200000, MAX_NAME_BYTES = 32 << 20, MAX_DESCRIPTORS = 1 << 20 };

// Linux's numbers, whatever system reads the trace.
enum {
    LINUX_O_CLOEXEC = 02000000,
    LINUX_EINPROGRESS = 115,
    LINUX_F_DUPFD = 0,
    LINUX_F_SETFD = 2,
    LINUX_F_DUPFD_CLOEXEC = 1030,
    LINUX_FD_CLOEXEC = 1,
};

// A table holds a name's number for each descriptor, with a bit for close-on-exec. One that was seen to close
// stays, as NAMELESS, so that the state dump, which may be out of date, does not bring it back.
enum { NAMELESS = MAX_NAMES, CLOSES_ON_EXEC = 1 << 30 };

struct process {
    struct sxt_map table;
    int64_t pid;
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
    SXT_ARRAY(struct process) processes;
    struct sxt_map by_pid;
    struct sxt_map dumped_pids; // By the address of the kernel's table of files.
    size_t descriptor_count;
    struct sxt_interner names;
    bool overflowed;
    struct sxt_arena arena;
};

// Tables

static struct sxt_map *table_of(const struct sxt_descriptors *all, int64_t pid)
{
    uint32_t index = sxt_map_get(&all->by_pid, (uint64_t)pid);
    return index == SXT_NONE ? NULL : &all->processes.items[index].table;
}

static uint32_t file_of(const struct sxt_descriptors *all, int64_t pid, int64_t fd)
{
    const struct sxt_map *table = table_of(all, pid);
    uint32_t file = (table ? sxt_map_get(table, (uint64_t)fd) : SXT_NONE) & ~(uint32_t)CLOSES_ON_EXEC;
    return file < NAMELESS ? file : SXT_NONE;
}

static struct sxt_error *set(struct sxt_descriptors *all, int64_t pid, int64_t fd, uint32_t file,
                             bool closes_on_exec)
{
    // What is learnt while a CPU is blind could be undone there.
    if (pid == SXT_UNKNOWN_ID || fd < 0 || all->machine->blind_cpus)
        return NULL;
    struct sxt_map *table = table_of(all, pid);
    bool added = !table || sxt_map_get(table, (uint64_t)fd) == SXT_NONE;
    if (added && all->descriptor_count == MAX_DESCRIPTORS) {
        all->overflowed = true;
        return NULL;
    }
    if (!table) {
        SXT_TRY(SXT_PUSH(&all->processes, (struct process){.pid = pid}));
        SXT_TRY(sxt_map_put(&all->by_pid, (uint64_t)pid, (uint32_t)all->processes.count - 1));
        table = &all->processes.items[all->processes.count - 1].table;
    }
    all->descriptor_count += added;
    return sxt_map_put(table, (uint64_t)fd,
                       (file == SXT_NONE ? NAMELESS : file) | (closes_on_exec ? CLOSES_ON_EXEC : 0));
}

static struct sxt_error *set_named(struct sxt_descriptors *all, int64_t pid, int64_t fd, struct sxt_str name,
                                   bool closes_on_exec)
{
    uint32_t file = name.length ? sxt_interner_find(&all->names, name) : SXT_NONE;
    if (name.length && file == SXT_NONE) {
        if (all->names.strings.count < MAX_NAMES && all->names.arena.size < MAX_NAME_BYTES)
            SXT_TRY(sxt_intern(&all->names, name, &file));
        else
            all->overflowed = true;
    }
    return set(all, pid, fd, file, closes_on_exec);
}

static void drop_process(struct sxt_descriptors *all, int64_t pid)
{
    uint32_t index = sxt_map_remove(&all->by_pid, (uint64_t)pid);
    if (index == SXT_NONE)
        return;
    struct process *process = &all->processes.items[index];
    all->descriptor_count -= process->table.count;
    sxt_map_deinit(&process->table);
    *process = all->processes.items[--all->processes.count];
    if (index < all->processes.count)
        sxt_map_probe(&all->by_pid, (uint64_t)process->pid)->value = index;
}

// Closes the descriptors from `first` to `last` that have all the bits of `mark`.
static void close_some(struct sxt_descriptors *all, int64_t pid, uint64_t first, uint64_t last, uint32_t mark)
{
    struct sxt_map *table = table_of(all, pid);
    for (size_t i = 0; table && i < table->capacity; i++) {
        struct sxt_map_slot *slot = &table->slots[i];
        if (slot->value != SXT_NONE && slot->key >= first && slot->key <= last &&
            (slot->value & mark) == mark)
            slot->value = NAMELESS;
    }
}

static struct sxt_error *inherit(struct sxt_descriptors *all, const struct sxt_kernel_event *event)
{
    int64_t child = sxt_kernel_integer(event->cls, event->event, SXT_K_TID);
    int64_t parent = sxt_kernel_integer(event->cls, event->event, SXT_K_PARENT_PID);
    if (parent == SXT_UNKNOWN_ID && event->current)
        parent = event->current->pid;
    drop_process(all, child);
    const struct sxt_map *table = table_of(all, parent);
    if (!table || sxt_kernel_integer(event->cls, event->event, SXT_K_PID) != child)
        return NULL;
    // A copy, since adding the child moves the processes.
    struct sxt_map from = *table;
    for (const struct sxt_map_slot *slot = from.slots; slot < from.slots + from.capacity; slot++) {
        uint32_t file = slot->value & ~(uint32_t)CLOSES_ON_EXEC;
        if (file < NAMELESS)
            SXT_TRY(set(all, child, (int64_t)slot->key, file, slot->value & CLOSES_ON_EXEC));
    }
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
    int64_t address = sxt_kernel_integer(event->cls, event->event, SXT_K_FILE_TABLE);
    int64_t pid = sxt_kernel_integer(event->cls, event->event, SXT_K_PID);
    if (address == SXT_UNKNOWN_ID || pid < 0 || pid > INT32_MAX || all->dumped_pids.count >= MAX_DESCRIPTORS)
        return NULL;
    return sxt_map_put(&all->dumped_pids, (uint64_t)address, (uint32_t)pid);
}

static struct sxt_error *dump_file(struct sxt_descriptors *all, const struct sxt_kernel_event *event)
{
    int64_t pid = sxt_kernel_integer(event->cls, event->event, SXT_K_PID);
    if (pid == SXT_UNKNOWN_ID) {
        int64_t address = sxt_kernel_integer(event->cls, event->event, SXT_K_FILE_TABLE);
        pid = sxt_map_get(&all->dumped_pids, (uint64_t)address);
    }
    int64_t fd = sxt_kernel_integer(event->cls, event->event, SXT_K_NUMBER);
    const struct sxt_map *table = table_of(all, pid);
    if (pid == SXT_NONE || (table && sxt_map_get(table, (uint64_t)fd) != SXT_NONE))
        return NULL;
    const struct sxt_file_arguments *arguments;
    SXT_TRY(arguments_of(all, event->event, &arguments));
    int64_t flags = sxt_file_integer(arguments, event->event, SXT_ARG_FLAGS);
    return set_named(all, pid, fd, sxt_kernel_text(event->cls, event->event, SXT_K_NAME),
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

static struct sxt_error *enter(struct sxt_descriptors *all, const struct sxt_kernel_event *event,
                               struct pending *pending, struct sxt_transfer *ret)
{
    SXT_TRY(find_call(all, event->name, &pending->call));
    if (!pending->call)
        return NULL;
    const struct sxt_file_arguments *arguments;
    SXT_TRY(arguments_of(all, event->event, &arguments));
    int64_t pid = event->current->pid;
    pending->time = event->time;
    pending->fd = sxt_file_integer(arguments, event->event, SXT_ARG_FD);
    pending->other = sxt_file_integer(arguments, event->event, SXT_ARG_OTHER_FD);
    pending->flags = sxt_file_integer(arguments, event->event, SXT_ARG_FLAGS);
    pending->files[0] = file_of(all, pid, pending->fd);
    pending->name.length = 0;
    if (pending->call->label)
        sxt_text_add(&pending->name, pending->call->label);

    switch (pending->call->action) {
    case SXT_FILE_COPY:
        pending->files[1] = file_of(all, pid, pending->other);
        break;
    case SXT_FILE_OPEN:
        name_by_path(all, arguments->fields[SXT_ARG_PATH], event->event, pending);
        break;
    case SXT_FILE_CONNECT:
        name_by_peer(arguments, event->event, " to ", pending);
        break;
    case SXT_FILE_CLOSE: // Now, since another thread can get the number before this call returns.
        return set(all, pid, pending->fd, SXT_NONE, false);
    case SXT_FILE_CLOSE_RANGE:
        close_some(all, pid, pending->fd < 0 ? 0 : (uint64_t)pending->fd, (uint64_t)pending->other, 0);
        break;
    default:
        break;
    }
    describe_transfer(pending, ret);
    return sxt_text_error(&pending->name);
}

static struct sxt_error *control(struct sxt_descriptors *all, int64_t pid, const struct pending *pending,
                                 int64_t result)
{
    if (pending->other == LINUX_F_DUPFD || pending->other == LINUX_F_DUPFD_CLOEXEC)
        return set(all, pid, result, pending->files[0], pending->other == LINUX_F_DUPFD_CLOEXEC);
    if (pending->other == LINUX_F_SETFD && pending->files[0] != SXT_NONE)
        return set(all, pid, pending->fd, pending->files[0], pending->flags & LINUX_FD_CLOEXEC);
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
    int64_t pid = event->current->pid;
    bool closes_on_exec = pending->flags & LINUX_O_CLOEXEC;

    switch (pending->call->action) {
    case SXT_FILE_OPEN:
    case SXT_FILE_MAKE:
    case SXT_FILE_ACCEPT:
        return set_named(all, pid, result, name, closes_on_exec);
    case SXT_FILE_PAIR:
        for (enum sxt_file_argument end = SXT_ARG_FD; end <= SXT_ARG_OTHER_FD; end++)
            SXT_TRY(
                set_named(all, pid, sxt_file_integer(arguments, event->event, end), name, closes_on_exec));
        return NULL;
    case SXT_FILE_CONNECT: {
        const struct sxt_map *table = table_of(all, pid);
        closes_on_exec = !table || sxt_map_get(table, (uint64_t)pending->fd) & CLOSES_ON_EXEC;
        return set_named(all, pid, pending->fd, name, closes_on_exec);
    }
    case SXT_FILE_DUP:
        return result == pending->fd ? NULL : set(all, pid, result, pending->files[0], closes_on_exec);
    case SXT_FILE_CONTROL:
        return control(all, pid, pending, result);
    default:
        return NULL;
    }
}

static struct sxt_error *leave(struct sxt_descriptors *all, const struct sxt_kernel_event *event,
                               struct pending *pending, struct sxt_transfer *ret)
{
    if (!pending->call || !sxt_ends_syscall(event, pending->time))
        return NULL;
    int64_t result = sxt_kernel_integer(event->cls, event->event, SXT_K_RESULT);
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
        close_some(descriptors, sxt_kernel_integer(event->cls, event->event, SXT_K_TID), 0, UINT64_MAX,
                   CLOSES_ON_EXEC);
        return NULL;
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

void sxt_descriptors_bury(struct sxt_descriptors *descriptors, const struct sxt_thread *thread)
{
    drop_process(descriptors, thread->tid);
}

void sxt_descriptors_forget(struct sxt_descriptors *descriptors)
{
    while (descriptors->processes.count)
        sxt_map_deinit(&descriptors->processes.items[--descriptors->processes.count].table);
    sxt_map_deinit(&descriptors->by_pid);
    descriptors->descriptor_count = 0;
}

struct sxt_str sxt_descriptors_name(const struct sxt_descriptors *descriptors, uint32_t file)
{
    return descriptors->names.strings.items[file];
}

bool sxt_descriptors_overflowed(const struct sxt_descriptors *descriptors)
{
    return descriptors->overflowed;
}

struct sxt_error *sxt_descriptors_create(const struct sxt_machine *machine, struct sxt_descriptors **ret)
{
    SXT_AUTO(sxt_descriptors) struct sxt_descriptors *descriptors = calloc(1, sizeof(*descriptors));
    if (!descriptors)
        return sxt_no_memory();
    descriptors->machine = machine;
    descriptors->arguments = SXT_NEW_ARRAY(&descriptors->arena, const struct sxt_file_arguments *,
                                           (size_t)machine->layout.count + 1);
    if (!descriptors->arguments)
        return sxt_no_memory();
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
    free(descriptors->processes.items);
    free(descriptors->calls.items);
    sxt_map_deinit(&descriptors->dumped_pids);
    sxt_interner_deinit(&descriptors->names);
    sxt_arena_deinit(&descriptors->arena);
    free(descriptors);
}
