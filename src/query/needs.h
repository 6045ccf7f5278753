// needs.h: the one wording for "this trace lacks the events for that, and here is how to record them".
// An analysis's `missing` hook appends it, and its `run` starts with sxt_require.
#pragma once

#include "kernel/layout.h"
#include "query/query.h"

// Appends nothing if some host declares all of `kinds`, a mask of SXT_KIND(...). A sched_waking does for a
// sched_wakeup, and the other way round.
SXT_MUST_USE struct sxt_error *sxt_needs_kernel(const struct sxt_set *set, uint64_t kinds,
                                                struct sxt_text *out);

// For events of programs. `events` has commas between the names, `contexts` is as "vpid vtid", and `launch`
// is how to start the program, as "LD_PRELOAD=liblttng-ust-libc-wrapper.so PROGRAM". It always appends.
SXT_MUST_USE struct sxt_error *sxt_needs_user(const char *events, const char *contexts, const char *launch,
                                              struct sxt_text *out);

typedef struct sxt_error *sxt_missing_fn(const struct sxt_set *set, struct sxt_text *out);

// Replaces `out` with the words of a `missing` hook, which may be NULL. Users of RTEMS get no LTTng commands.
SXT_MUST_USE struct sxt_error *sxt_describe_missing(const struct sxt_set *set, sxt_missing_fn *missing,
                                                    struct sxt_text *out);
// Appends only the commands of such words that choose events, or all the words if they have none.
void sxt_needs_briefly(const char *words, struct sxt_text *out);

// Fails with SXT_E_NOT_FOUND and the words of a `missing` hook, if it has any.
SXT_MUST_USE struct sxt_error *sxt_require(const struct sxt_set *set, sxt_missing_fn *missing);
