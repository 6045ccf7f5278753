// time_text.h: times and durations as people write and read them (docs/commands.md). Parsing is exact, and
// its errors are SXT_E_USAGE. Dates and times of day are local unless they name a zone.
#pragma once

#include "base/ns.h"
#include "base/text.h"

// "250ns", "8us", "1.5ms", "2s", "3min" or "1h". It may be negative, and may have a space before the unit.
SXT_MUST_USE struct sxt_error *sxt_parse_duration(const char *text, sxt_ns *ret);

// Rounded to three digits, for people: "8.04 us".
void sxt_text_duration(struct sxt_text *out, sxt_ns duration);

enum sxt_moment_kind {
    SXT_MOMENT_ABSOLUTE,
    SXT_MOMENT_FROM_START,
    SXT_MOMENT_TIME_OF_DAY,
};

// A time as it was typed. Some forms only become a time once the trace is known.
struct sxt_moment {
    enum sxt_moment_kind kind;
    sxt_ns value; // From the clock's origin, the trace's start or midnight.
    bool local;   // Its meaning depends on the time zone.
};

SXT_MUST_USE struct sxt_error *sxt_parse_moment(const char *text, struct sxt_moment *ret);

// A time of day is taken on the first day that puts it inside `trace`, else on the one that puts it nearest.
sxt_ns sxt_moment_resolve(struct sxt_moment moment, struct sxt_span trace);

// A form that parses back whatever the trace: "2014-10-17T18:12:43.647017211". A time too early to be a
// date, as on a clock that counts from boot, is in seconds: "12.000000500".
void sxt_text_time(struct sxt_text *out, sxt_ns time);

// The same, but only the time of day where that is enough to find the time again in `trace`.
void sxt_text_time_within(struct sxt_text *out, sxt_ns time, struct sxt_span trace);
// The same for a command, which may be run in another zone: "16:12:43.647017211Z".
void sxt_text_utc_within(struct sxt_text *out, sxt_ns time, struct sxt_span trace);
