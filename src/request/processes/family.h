// family.h: who forked whom on a set's hosts, and what each ran. Times are on the set's clock.
#pragma once

#include "base/intern.h"
#include "base/pager.h"
#include "trace/set.h"

// One for each thread, since ftrace does not say which of them lead a process.
struct sxt_life_story {
    struct sxt_span span; // From its fork, or else its first exec, or else the trace's start.
    int64_t tid;
    uint32_t host;
    uint32_t parent;        // An earlier one, which leads its process if that is known; or SXT_NONE.
    uint32_t program, comm; // Among the names; or SXT_NONE. The first is the last that it executed.
    bool forked;            // While the trace ran.
    bool exited, vanished;  // The second if it went without an event for its exit.
    bool is_thread;         // It is known not to lead a process.
    bool is_named;          // By its id, or by a name that it had at an exec or at its end.
    bool is_launcher;       // Its first name was one that a recorder gives its command.

    // For the caller.
    bool wanted;
    uint32_t depth, root, caller;
};

// Once it is read, it must stay where it is.
struct sxt_family {
    struct sxt_paged lives;
    struct sxt_interner names;
    uint32_t command; // The one that the recorder was told to run; or SXT_NONE.
    struct sxt_pager pager;
};

// Replays the kernel traces into a zeroed family. `name` is a pid or a name to look out for, or NULL.
SXT_MUST_USE struct sxt_error *sxt_family_read(struct sxt_family *family, const struct sxt_set *set,
                                               const char *name);
void sxt_family_deinit(struct sxt_family *family);

static inline struct sxt_life_story *sxt_family_at(const struct sxt_family *family, uint32_t index)
{
    return index == SXT_NONE ? NULL : SXT_PAGED_AT(&family->lives, struct sxt_life_story, index);
}

static inline const char *sxt_family_name(const struct sxt_family *family, uint32_t name)
{
    return name == SXT_NONE ? NULL : family->names.strings.items[name].data;
}
