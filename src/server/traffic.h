// traffic.h: the calls that are under way. It lets only a few work at once, which bounds memory, and a thread
// of its own cancels those whose client has hung up. Thread-safe.
#pragma once

#include "base/monitor.h"

struct sxt_traffic;

// Each has its own turns, so that long analyses never hold up the timeline.
enum sxt_lane { SXT_LANE_LIGHT, SXT_LANE_HEAVY };

struct sxt_ticket {
    int socket;
    enum sxt_lane lane;
    struct sxt_monitor *monitor;
    struct sxt_ticket *next; // The traffic's own.
};

SXT_MUST_USE struct sxt_error *sxt_traffic_create(struct sxt_traffic **ret);
void sxt_traffic_destroy(struct sxt_traffic *traffic);

// Cancels every call, present and future.
void sxt_traffic_stop(struct sxt_traffic *traffic);

// Waits for a turn, in order of arrival, or fails if the call is cancelled. Leave either way.
SXT_MUST_USE struct sxt_error *sxt_traffic_enter(struct sxt_traffic *traffic, struct sxt_ticket *ticket);
void sxt_traffic_leave(struct sxt_traffic *traffic, struct sxt_ticket *ticket);

// How many calls are working or waiting.
size_t sxt_traffic_count(struct sxt_traffic *traffic);
