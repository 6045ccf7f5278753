#include "request/processes/family.h"

#include "kernel/machine.h"
#include "request/described.h"

struct family_reader {
    struct sxt_family *family;
    const struct sxt_machine *machine;
    const char *name;
    SXT_ARRAY(uint32_t) lives; // By slot.
};

static void family_reader_cleanup(struct family_reader *reader)
{
    free(reader->lives.items);
}

static struct sxt_life_story *life_of(const struct family_reader *reader, const struct sxt_thread *thread)
{
    return sxt_family_at(reader->family, reader->lives.items[thread->slot]);
}

static struct sxt_error *add_life(struct family_reader *reader, const struct sxt_thread *thread)
{
    const struct sxt_machine *machine = reader->machine;
    const struct sxt_host *host = machine->host;
    SXT_TRY(SXT_REACH(&reader->lives, thread->slot));
    reader->lives.items[thread->slot] = (uint32_t)reader->family->lives.count;
    struct sxt_life_story life = {
        {sxt_host_time(host, machine->span.begin), sxt_host_time(host, machine->span.end)},
        thread->tid,
        host->index,
        SXT_NONE,
        SXT_NONE,
        .comm = SXT_NONE};
    return sxt_paged_push(&reader->family->lives, &life);
}

static struct sxt_error *thread_changed(void *context, const struct sxt_thread *thread, enum sxt_fact fact,
                                        sxt_ns time)
{
    struct family_reader *reader = context;
    if (!thread->tid || fact == SXT_FACT_SYSCALL ||
        (fact == SXT_FACT_STATUS && thread->status != SXT_STATUS_GONE))
        return NULL;
    if (fact == SXT_FACT_BIRTH && !thread->renumbering)
        return add_life(reader, thread);
    struct sxt_life_story *life = life_of(reader, thread);
    if (life->exited)
        return NULL;
    life->tid = thread->tid;
    life->is_thread = thread->pid != SXT_UNKNOWN_ID && thread->pid != thread->tid;
    if (fact == SXT_FACT_STATUS && !thread->renumbering) {
        life->span.end = sxt_host_time(reader->machine->host, time);
        life->vanished = true;
    } else if (fact == SXT_FACT_NAME && thread->name.kind == SXT_STRING) {
        const char *launcher = sxt_host_profile(reader->machine->host)->launcher;
        life->is_launcher |=
            life->comm == SXT_NONE && launcher && sxt_str_equal(thread->name.s, sxt_str(launcher));
        SXT_TRY(sxt_intern(&reader->family->names, thread->name.s, &life->comm));
    }
    return NULL;
}

static void note_fork(struct family_reader *reader, const struct sxt_kernel_event *event)
{
    const struct sxt_thread *parent =
        sxt_machine_thread(reader->machine, sxt_integer_of(event, SXT_K_PARENT_TID));
    const struct sxt_thread *leader = parent ? sxt_machine_thread(reader->machine, parent->pid) : NULL;
    struct sxt_life_story *life = life_of(reader, event->target);
    life->forked = true;
    life->span.begin = sxt_host_time(reader->machine->host, event->time);
    parent = leader ? leader : parent;
    if (parent && parent->tid && reader->lives.items[parent->slot] < reader->lives.items[event->target->slot])
        life->parent = reader->lives.items[parent->slot];
}

// A recorder forks its command, starts to record, and lets it exec. So the command is seen under the
// recorder's name, or else is not seen at all before that.
static void consider_as_command(struct family_reader *reader, const struct sxt_thread *thread,
                                struct sxt_str program)
{
    struct sxt_family *family = reader->family;
    const struct sxt_life_story *life = life_of(reader, thread),
                                *known = sxt_family_at(family, family->command);
    bool unseen = !life->forked &&
                  (life->comm == SXT_NONE || sxt_str_starts(program, sxt_family_name(family, life->comm)));
    if (sxt_host_profile(reader->machine->host)->launcher &&
        (life->is_launcher ? !known || !known->is_launcher : unseen && !known))
        family->command = reader->lives.items[thread->slot];
}

static struct sxt_error *note_exec(struct family_reader *reader, const struct sxt_kernel_event *event)
{
    struct sxt_life_story *life = life_of(reader, event->target);
    struct sxt_str path = sxt_kernel_text(event->cls, event->event, SXT_K_NAME), program = path;
    const char *slash = path.length ? memrchr(path.data, '/', path.length) : NULL;
    if (slash)
        program = (struct sxt_str){slash + 1, path.length - (size_t)(slash + 1 - path.data)};
    if (life->program == SXT_NONE)
        consider_as_command(reader, event->target, program);
    if (life->program == SXT_NONE && !life->forked)
        life->span.begin = sxt_host_time(reader->machine->host, event->time);
    SXT_TRY(sxt_intern(&reader->family->names, program, &life->program));
    life->is_named |= sxt_names_task(reader->name, life->tid, sxt_family_name(reader->family, life->program));
    return NULL;
}

static struct sxt_error *observe(void *context, const struct sxt_kernel_event *event)
{
    struct family_reader *reader = context;
    if (!event->target || !event->target->tid)
        return NULL;
    if (event->cls->kind == SXT_KERNEL_EXEC)
        return note_exec(reader, event);
    if (event->cls->kind == SXT_KERNEL_FORK) {
        note_fork(reader, event);
    } else {
        life_of(reader, event->target)->span.end = sxt_host_time(reader->machine->host, event->time);
        life_of(reader, event->target)->exited = true;
    }
    return NULL;
}

static struct sxt_error *read_host(struct sxt_family *family, const struct sxt_set *set,
                                   const struct sxt_host *host, const char *name)
{
    SXT_AUTO(sxt_machine) struct sxt_machine *machine = NULL;
    SXT_TRY(sxt_machine_create(set, host, &machine));
    SXT_AUTO(family_reader) struct family_reader reader = {family, machine, .name = name};
    struct sxt_observer observer = {&reader, SXT_KIND(FORK) | SXT_KIND(EXEC) | SXT_KIND(EXIT), observe,
                                    .thread_changed = thread_changed};
    return sxt_machine_run(machine, &observer, 1);
}

struct sxt_error *sxt_family_read(struct sxt_family *family, const struct sxt_set *set, const char *name)
{
    family->lives = SXT_PAGED(&family->pager, struct sxt_life_story);
    family->command = SXT_NONE;
    for (const struct sxt_host *host = set->hosts; host < set->hosts + set->host_count; host++)
        SXT_TRY(host->kernel ? read_host(family, set, host, name) : NULL);
    for (uint32_t i = 0; i < family->lives.count; i++) {
        struct sxt_life_story *life = sxt_family_at(family, i);
        life->is_named |= sxt_names_task(name, life->tid, sxt_family_name(family, life->comm));
    }
    return NULL;
}

void sxt_family_deinit(struct sxt_family *family)
{
    sxt_paged_deinit(&family->lives);
    sxt_pager_deinit(&family->pager);
    sxt_interner_deinit(&family->names);
}
