// invocation.h: runs an analysis for any door. An invocation is an analysis with its options, checked before
// any trace is touched:
//
//     sxt_invocation_create ─► sxt_invocation_open ─► sxt_invocation_answer ─► sxt_tell_gaps
//
// sxt_invocation_run takes the last three steps. A door that serves many invocations opens one set, and
// answers each on it. An invocation is for one thread at a time.
#pragma once

#include "analysis/analysis.h"

// The TRACE arguments.
struct sxt_paths {
    const char *const *items;
    size_t count;
};

struct sxt_invocation;

// Copies what it needs. Wrong options are SXT_E_USAGE.
SXT_MUST_USE struct sxt_error *sxt_invocation_create(const struct sxt_analysis *analysis,
                                                     const struct sxt_setting *settings, size_t count,
                                                     struct sxt_invocation **ret);
void sxt_invocation_destroy(struct sxt_invocation *invocation);
SXT_DEFINE_AUTO(sxt_invocation)

// Makes opening and answering collective. Only the leader's sink gets the answer, and only its invocation
// knows of a failed check. What a team cannot do is SXT_E_USAGE.
SXT_MUST_USE struct sxt_error *sxt_invocation_join_team(struct sxt_invocation *invocation,
                                                        struct sxt_team *team);

// For the viewer: where a clock steps back, times in options and tables count on from the step (stretches.h).
void sxt_invocation_use_timeline(struct sxt_invocation *invocation);

// What --format asked for. The door makes the sink.
enum sxt_format sxt_invocation_format(const struct sxt_invocation *invocation);
// Whether the last answer had a --check that did not hold.
bool sxt_invocation_check_failed(const struct sxt_invocation *invocation);
// What the last answer took a time option for, if its text may mean another time in a shell; or else
// SXT_NO_TIME.
sxt_ns sxt_invocation_local_time(const struct sxt_invocation *invocation, const char *name);

// Also puts the hosts on one clock, if the invocation wants that.
SXT_MUST_USE struct sxt_error *sxt_invocation_open(const struct sxt_invocation *invocation,
                                                   struct sxt_paths paths, struct sxt_monitor *monitor,
                                                   struct sxt_set **ret);

// Gives the whole answer to `sink`. If it is empty, `monitor` is told why. `paths` are those of the set.
SXT_MUST_USE struct sxt_error *sxt_invocation_answer(struct sxt_invocation *invocation,
                                                     const struct sxt_set *set, struct sxt_paths paths,
                                                     struct sxt_sink *sink, struct sxt_monitor *monitor);

SXT_MUST_USE struct sxt_error *sxt_invocation_run(struct sxt_invocation *invocation, struct sxt_paths paths,
                                                  struct sxt_sink *sink, struct sxt_monitor *monitor);

// The two recordings of an analysis that compares.
struct sxt_sides {
    struct sxt_invocation *invocation;
    struct sxt_paths paths[2];
    const char *quoted[2]; // For a shell.
};

// Opens one of them with the common options, and gives `ask` a query on it, whose report shows nothing.
SXT_MUST_USE struct sxt_error *sxt_ask_side(const struct sxt_query *query, size_t side,
                                            struct sxt_error *(*ask)(struct sxt_query *query, void *context),
                                            void *context);
