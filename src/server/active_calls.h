// active_calls.h: the calls that are under way. It lets only a few work at once, which bounds memory, and a
// thread of its own cancels those whose client has hung up. Thread-safe.
#pragma once

#include "base/monitor.h"

struct sxt_active_calls;

// Each has its own turns, so that long analyses never hold up the timeline.
enum sxt_lane { SXT_LANE_LIGHT, SXT_LANE_HEAVY };

struct sxt_ticket {
    int socket;
    enum sxt_lane lane;
    struct sxt_monitor *monitor;
    struct sxt_ticket *next; // Kept by active_calls.c.
};

SXT_MUST_USE struct sxt_error *sxt_active_calls_create(struct sxt_active_calls **ret);
void sxt_active_calls_destroy(struct sxt_active_calls *calls);

// Cancels every call, present and future.
void sxt_active_calls_stop(struct sxt_active_calls *calls);

// Waits for a turn, in order of arrival, or fails if the call is cancelled. Leave either way.
SXT_MUST_USE struct sxt_error *sxt_active_calls_enter(struct sxt_active_calls *calls,
                                                      struct sxt_ticket *ticket);
void sxt_active_calls_leave(struct sxt_active_calls *calls, struct sxt_ticket *ticket);

// How many calls are working or waiting.
size_t sxt_active_calls_count(struct sxt_active_calls *calls);
