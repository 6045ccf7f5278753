// stamp.h: the time and the delta that start a line of text. The calendar is asked once per second of trace.
#pragma once

#include "base/digits.h"
#include "ctf/event.h"
#include "print/style.h"

enum { SXT_STAMP_ROOM = 192 };

struct sxt_stamper {
    const struct sxt_print_style *style;
    sxt_ns previous_time; // Of the line before, or SXT_NO_TIME. The owner keeps these two up to date.
    uint64_t previous_cycles;

    // The `cached` nanoseconds from `second` on all start with `prefix`.
    uint64_t second, cached;
    char prefix[48], before_delta[16];
    size_t prefix_length, before_delta_length;
};

void sxt_stamper_init(struct sxt_stamper *stamper, const struct sxt_print_style *style);

char *sxt_put_any_stamp(struct sxt_stamper *stamper, const struct sxt_event *event, char *out);

// Writes up to the last digit, at `out`, which has SXT_STAMP_ROOM bytes. The event has a time.
static inline char *sxt_put_stamp(struct sxt_stamper *stamper, const struct sxt_event *event, char *out)
{
    uint64_t fraction = (uint64_t)event->time - stamper->second;
    uint64_t delta = (uint64_t)event->time - (uint64_t)stamper->previous_time;
    if (SXT_UNLIKELY(fraction >= stamper->cached || delta >= SXT_SECOND))
        return sxt_put_any_stamp(stamper, event, out);
    memcpy(out, stamper->prefix, sizeof(stamper->prefix));
    out = sxt_put_9_digits(out + stamper->prefix_length, (uint32_t)fraction);
    if (stamper->style->no_delta)
        return out;
    memcpy(out, stamper->before_delta, sizeof(stamper->before_delta));
    return sxt_put_9_digits(mempcpy(out + stamper->before_delta_length, "0.", 2), (uint32_t)delta);
}
