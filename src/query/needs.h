// needs.h: what a trace lacks for an analysis, and the one wording of that and of how to record it. An
// analysis names capabilities; the tracer in a profile (kernel/profile.h) has their events and commands.
#pragma once

#include "kernel/layout.h"
#include "query/query.h"

// A set of capabilities: SXT_NEED(SWITCHES) | SXT_NEED(DISKS).
#define SXT_NEED(name) (1U << SXT_CAP_##name)

// A zeroed one says that nothing is lacking.
struct sxt_lack {
    struct sxt_text reason; // What recording would not mend, or what to say before the recipe.
    unsigned needs;         // The capabilities to record,
    unsigned instead;       // or these of the kernel's, which would do as well.
    uint64_t kinds;         // The kernel events that are absent.
};

void sxt_lack_deinit(struct sxt_lack *lack);
SXT_DEFINE_AUTO_VALUE(sxt_lack)

static inline bool sxt_lacks(const struct sxt_lack *lack)
{
    return lack->needs || lack->reason.length;
}

// An analysis's `missing` hook. It is given a zeroed lack.
typedef struct sxt_error *sxt_missing_fn(const struct sxt_set *set, struct sxt_lack *lack);

// For capabilities of the kernel. The first fills in `lack` unless one host has them all, and always returns
// NULL, as a hook does. For the second, the hosts may have them between them.
struct sxt_error *sxt_find_lack(const struct sxt_set *set, unsigned needs, struct sxt_lack *lack);
bool sxt_set_has(const struct sxt_set *set, unsigned needs);

// The `missing` hook of whatever follows paths.
SXT_MUST_USE struct sxt_error *sxt_path_missing(const struct sxt_set *set, struct sxt_lack *lack);

// Appends the names of a capability's kernel events.
void sxt_list_events(const struct sxt_set *set, unsigned needs, const char *separator, struct sxt_text *out);

// Appends what is lacking and how to record it, if anything. The brief form has only the commands that choose
// events, or else the reason, each on a new indented line.
void sxt_text_lack(struct sxt_text *out, const struct sxt_set *set, struct sxt_lack *lack);
void sxt_text_lack_briefly(struct sxt_text *out, const struct sxt_set *set, struct sxt_lack *lack);

// Replaces `out` with the full words for what a hook finds. The hook may be NULL.
SXT_MUST_USE struct sxt_error *sxt_explain_missing(const struct sxt_set *set, sxt_missing_fn *missing,
                                                   struct sxt_text *out);
// Fails with SXT_E_NOT_FOUND and those words, if there are any.
SXT_MUST_USE struct sxt_error *sxt_require(const struct sxt_set *set, sxt_missing_fn *missing);

// How many of the set's hosts have a producer that cannot be told to record more.
size_t sxt_hosts_without_tracer(const struct sxt_set *set);
