#include "print/stamp.h"

#include <time.h>

enum { CYCLE_DIGITS = 20, CYCLE_DELTA_DIGITS = 12 };

static char *put_opening(const struct sxt_print_style *style, char *out)
{
    return stpcpy(out, style->names & SXT_NAME_HEADER ? "timestamp = " : "[");
}

void sxt_stamper_init(struct sxt_stamper *stamper, const struct sxt_print_style *style)
{
    *stamper = (struct sxt_stamper){.style = style, .previous_time = SXT_NO_TIME};
    char *end = stpcpy(stamper->before_delta, style->names & SXT_NAME_HEADER ? ", delta = +" : "] (+");
    stamper->before_delta_length = (size_t)(end - stamper->before_delta);
}

static char *put_padded(char *out, uint64_t value, size_t width)
{
    char digits[SXT_DIGITS_ROOM];
    size_t length = (size_t)(sxt_put_u64(digits, value) - digits);
    size_t zeros = width > length ? width - length : 0;
    memset(out, '0', zeros);
    return mempcpy(out + zeros, digits, length);
}

static char *put_seconds(char *out, uint64_t ns)
{
    out = sxt_put_u64(out, ns / SXT_SECOND);
    *out++ = '.';
    return sxt_put_9_digits(out, (uint32_t)(ns % SXT_SECOND));
}

static void cache_second(struct sxt_stamper *stamper, time_t second)
{
    const struct sxt_print_style *style = stamper->style;
    char *out = put_opening(style, stamper->prefix);
    struct tm calendar;
    if (!style->seconds && (style->gmt ? gmtime_r(&second, &calendar) : localtime_r(&second, &calendar)))
        out += strftime(out, SXT_DIGITS_ROOM, style->date ? "%Y-%m-%d %H:%M:%S" : "%H:%M:%S", &calendar);
    else
        out = sxt_put_i64(out, second);
    *out++ = '.';
    stamper->prefix_length = (size_t)(out - stamper->prefix);
    stamper->second = (uint64_t)second * SXT_SECOND;
    // The last second that a time can reach is cut short.
    stamper->cached = SXT_MIN((uint64_t)SXT_SECOND, SXT_NS_MAX - stamper->second + 1);
}

static char *put_time(struct sxt_stamper *stamper, const struct sxt_event *event, char *out)
{
    if (stamper->style->cycles)
        return put_padded(put_opening(stamper->style, out), event->cycles, CYCLE_DIGITS);
    if (event->time < 0)
        return put_seconds(stpcpy(put_opening(stamper->style, out), "-"), -(uint64_t)event->time);
    if ((uint64_t)event->time - stamper->second >= stamper->cached)
        cache_second(stamper, (time_t)(event->time / SXT_SECOND));
    out = mempcpy(out, stamper->prefix, stamper->prefix_length);
    return sxt_put_9_digits(out, (uint32_t)(event->time % SXT_SECOND));
}

char *sxt_put_any_stamp(struct sxt_stamper *stamper, const struct sxt_event *event, char *out)
{
    out = put_time(stamper, event, out);
    if (stamper->style->no_delta)
        return out;
    out = mempcpy(out, stamper->before_delta, stamper->before_delta_length);
    bool cycles = stamper->style->cycles;
    uint64_t delta = cycles ? event->cycles - stamper->previous_cycles
                            : (uint64_t)event->time - (uint64_t)stamper->previous_time;
    if (stamper->previous_time == SXT_NO_TIME)
        return stpcpy(out, cycles ? "????????????" : "?.?????????");
    if (event->time < stamper->previous_time && (!cycles || event->cycles < stamper->previous_cycles)) {
        out[-1] = '-';
        delta = -delta;
    } else if (delta == UINT64_MAX) { // As in babeltrace2, between the cycles of two clocks.
        return stpcpy(out, "????????????");
    }
    return cycles ? put_padded(out, delta, CYCLE_DELTA_DIGITS) : put_seconds(out, delta);
}
