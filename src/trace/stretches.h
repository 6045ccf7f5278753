// stretches.h: converts between recorded times, which users read and give, and counted times, which analyses
// use and which keep rising after a clock's step back (clock_steps.h). A stretch lies between two steps.
// A bare time names no host, so only a set of one host has stretches.
#pragma once

#include "ctf/event.h"
#include "trace/set.h"

// Whether any event's time differs from the recorded one.
bool sxt_set_moves_events(const struct sxt_set *set);

// Also among several hosts.
sxt_ns sxt_event_recorded_time(const struct sxt_event *event);

sxt_ns sxt_recorded_time(const struct sxt_set *set, sxt_ns counted);
// Only to be shown: its end may lie before its beginning.
struct sxt_span sxt_recorded_span(const struct sxt_set *set, struct sxt_span counted);

// The least and the greatest recorded time of a set whose span is `whole`.
struct sxt_span sxt_recorded_extent(const struct sxt_set *set, struct sxt_span whole);

// Fails if the clock read that time in several stretches, or if it lies between two.
SXT_MUST_USE struct sxt_error *sxt_count_time(const struct sxt_set *set, sxt_ns *time);

// Converts the span if it touches just one stretch, and says whether it did.
bool sxt_count_span(const struct sxt_set *set, struct sxt_span *span);

// As "+250ns" from the start of the trace, which names one moment however often the clock steps back.
void sxt_text_from_start(struct sxt_text *out, const struct sxt_set *set, sxt_ns counted);
