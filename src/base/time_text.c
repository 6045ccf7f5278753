#include "base/time_text.h"

#include "base/array.h"
#include "base/value.h"

#include <ctype.h>
#include <inttypes.h>
#include <time.h>

#define MINUTE (60 * SXT_SECOND)
#define HOUR (60 * MINUTE)
enum { DAY_SECONDS = 86400 };

// No machine has been up for this long (15 years), and no trace is from before 1985.
#define EARLIEST_DATE (INT64_C(473385600) * SXT_SECOND)

static const struct unit {
    const char *name;
    sxt_ns size;
} units[] = {
    {"ns", 1},       {"us", 1000}, {"ms", 1000000}, {"s", SXT_SECOND},
    {"min", MINUTE}, {"h", HOUR},  {"µs", 1000},    {"μs", 1000},
};
enum { SHOWN_UNITS = 4 };

// Each take_ function moves `*at` past what it reads, and says whether that was there.

static bool take(const char **at, char c)
{
    bool found = **at == c;
    *at += found;
    return found;
}

static bool take_field(const char **at, int least_digits, int most_digits, int largest, int *ret)
{
    int digits = 0;
    for (*ret = 0; digits < most_digits && isdigit((unsigned char)**at); digits++)
        *ret = *ret * 10 + (*(*at)++ - '0');
    return digits >= least_digits && *ret <= largest;
}

// The number `digits / scale`. Both stay small enough to multiply by a unit.
struct decimal {
    sxt_i128 digits, scale;
};

static bool take_decimal(const char **at, struct decimal *ret)
{
    const sxt_i128 limit = (sxt_i128)1 << 80;
    *ret = (struct decimal){0, 1};
    bool any = false, fraction = false;
    for (; isdigit((unsigned char)**at) || (**at == '.' && !fraction); ++*at) {
        if (**at == '.') {
            fraction = true;
            continue;
        }
        if (ret->digits > limit || ret->scale > limit)
            return false;
        ret->digits = ret->digits * 10 + (**at - '0');
        ret->scale *= fraction ? 10 : 1;
        any = true;
    }
    return any;
}

// 0 when the text is no unit.
static sxt_ns unit_size(const char *text)
{
    take(&text, ' ');
    __auto_type found = SXT_FIND(unit, units, SXT_COUNT(units), sxt_is(text, unit->name));
    return found ? found->size : 0;
}

static struct sxt_error *narrow(const char *text, sxt_i128 wide, sxt_ns *ret)
{
    if (wide > SXT_NS_MAX || wide <= SXT_NS_MIN)
        return sxt_fail(SXT_E_USAGE, "'%s' is out of range: nanoseconds must fit in 64 bits", text);
    *ret = (sxt_ns)wide;
    return NULL;
}

static struct sxt_error *scale(const char *text, struct decimal number, sxt_ns unit, sxt_ns *ret)
{
    // Dividing first what can be divided keeps the product within 128 bits.
    for (; unit % 10 == 0 && number.scale > 1; unit /= 10)
        number.scale /= 10;
    if (number.digits * unit % number.scale)
        return sxt_fail(SXT_E_USAGE, "'%s' is finer than a nanosecond", text);
    return narrow(text, number.digits * unit / number.scale, ret);
}

struct sxt_error *sxt_parse_duration(const char *text, sxt_ns *ret)
{
    const char *at = text;
    int sign = take(&at, '-') ? -1 : 1;
    struct decimal number;
    if (take_decimal(&at, &number) && (unit_size(at) || (!*at && !number.digits)))
        return scale(text, number, sign * unit_size(at), ret);
    return sxt_error_hint(sxt_fail(SXT_E_USAGE, "'%s' is not a duration", text),
                          "write a number and a unit: 250ns, 8us, 1.5ms or 2s");
}

void sxt_text_duration(struct sxt_text *out, sxt_ns duration)
{
    uint64_t size = duration < 0 ? -(uint64_t)duration : (uint64_t)duration;
    if (duration < 0)
        sxt_text_char(out, '-');
    if (size < 1000) {
        sxt_text_printf(out, "%" PRIu64 " ns", size);
        return;
    }
    // The finest step that leaves three digits: hundredths, tenths or ones of some unit.
    uint64_t step = 10;
    unsigned steps = 0;
    for (; step < SXT_SECOND && (size + step / 2) / step >= 1000; steps++)
        step *= 10;
    uint64_t rounded = (size + step / 2) / step;
    const char *unit = units[SXT_MIN(1 + steps / 3, SHOWN_UNITS - 1U)].name;
    int decimals = 2 - (int)(steps % 3);
    uint64_t one = decimals == 2 ? 100 : 10;
    if (decimals)
        sxt_text_printf(out, "%" PRIu64 ".%0*" PRIu64 " %s", rounded / one, decimals, rounded % one, unit);
    else
        sxt_text_printf(out, "%" PRIu64 " %s", rounded, unit);
}

static int64_t floor_divide(int64_t value, int64_t divisor)
{
    return value / divisor - (value % divisor < 0);
}

// Seconds east of UTC at a time.
static int64_t zone_offset(int64_t seconds)
{
    time_t when = (time_t)seconds;
    struct tm fields;
    return localtime_r(&when, &fields) ? fields.tm_gmtoff : 0;
}

// The times at which the local clock shows `wall`, earlier first. They differ only in the hour that repeats
// when summer time ends. An hour that is skipped is read with the offset from before.
static void from_local(sxt_i128 wall, sxt_i128 ret[2])
{
    int64_t seconds = (int64_t)(wall / SXT_SECOND);
    int64_t before = zone_offset(seconds - DAY_SECONDS), after = zone_offset(seconds + DAY_SECONDS);
    bool before_fits = zone_offset(seconds - before) == before;
    bool after_fits = zone_offset(seconds - after) == after;
    ret[0] = wall - (before_fits || !after_fits ? before : after) * SXT_SECOND;
    ret[1] = wall - (after_fits ? after : before) * SXT_SECOND;
}

static bool take_date(const char **at, int64_t *seconds)
{
    int year, month, day;
    if (!take_field(at, 4, 4, 9999, &year) || !take(at, '-') || !take_field(at, 1, 2, 12, &month) ||
        !take(at, '-') || !take_field(at, 1, 2, 31, &day))
        return false;
    struct tm fields = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
    *seconds = timegm(&fields);
    return fields.tm_mon == month - 1; // timegm carries 30 February over into March.
}

static bool take_time_of_day(const char **at, sxt_ns *ret)
{
    int hour, minute, second = 0;
    if (!take_field(at, 1, 2, 23, &hour) || !take(at, ':') || !take_field(at, 2, 2, 59, &minute))
        return false;
    bool has_seconds = take(at, ':');
    if (has_seconds && !take_field(at, 2, 2, 59, &second))
        return false;
    *ret = hour * HOUR + minute * MINUTE + second * SXT_SECOND;
    if (!has_seconds || !take(at, '.'))
        return true;
    const char *fraction = *at;
    for (sxt_ns worth = SXT_SECOND / 10; worth && isdigit((unsigned char)**at); worth /= 10)
        *ret += worth * (*(*at)++ - '0');
    return *at > fraction;
}

static bool take_zone(const char **at, sxt_ns *east)
{
    take(at, ' ');
    if (take(at, 'Z'))
        return true;
    int sign = take(at, '-') ? -1 : take(at, '+'), hours, minutes = 0;
    if (!sign || !take_field(at, 2, 2, 23, &hours))
        return false;
    if ((take(at, ':') || **at) && !take_field(at, 2, 2, 59, &minutes))
        return false;
    *east = sign * (hours * HOUR + minutes * MINUTE);
    return true;
}

static struct sxt_error *not_a_time(const char *text)
{
    return sxt_error_hint(sxt_fail(SXT_E_USAGE, "'%s' is not a time", text),
                          "write 18:12:43.647017211, '2014-10-17 18:12:43.6', 1413583963.647 (seconds),\n"
                          "1413583963647017211ns, or +1.5s from the start of the trace");
}

static struct sxt_error *parse_calendar(const char *text, bool has_date, struct sxt_moment *ret)
{
    const char *at = text;
    int64_t midnight = 0;
    sxt_ns of_day = 0, east = 0;
    if (has_date && (!take_date(&at, &midnight) || (*at && !take(&at, ' ') && !take(&at, 'T'))))
        return not_a_time(text);
    bool has_time = *at || at[-1] == 'T';
    if (has_time && !take_time_of_day(&at, &of_day))
        return not_a_time(text);
    bool has_zone = *at;
    if ((has_zone && !take_zone(&at, &east)) || *at)
        return not_a_time(text);
    ret->local = !has_zone;
    if (!has_date) {
        ret->kind = SXT_MOMENT_TIME_OF_DAY;
        ret->value = of_day - east;
        return NULL;
    }
    sxt_i128 times[2] = {(sxt_i128)midnight * SXT_SECOND + of_day - east};
    if (!has_zone)
        from_local(times[0], times);
    return narrow(text, times[0], &ret->value);
}

struct sxt_error *sxt_parse_moment(const char *text, struct sxt_moment *ret)
{
    // `print` shows a time in brackets, and people paste them along.
    char bare[64];
    size_t length = strlen(text);
    if (length > 2 && length < sizeof(bare) && text[0] == '[' && text[length - 1] == ']') {
        *(char *)mempcpy(bare, text + 1, length - 2) = '\0';
        text = bare;
    }
    *ret = (struct sxt_moment){.kind = SXT_MOMENT_ABSOLUTE};
    if (text[0] == '+') {
        ret->kind = SXT_MOMENT_FROM_START;
        return sxt_parse_duration(text + 1, &ret->value);
    }
    size_t digits = strspn(text, "0123456789");
    if (digits && (text[digits] == '-' || text[digits] == ':'))
        return parse_calendar(text, text[digits] == '-', ret);

    const char *at = text;
    int sign = take(&at, '-') ? -1 : 1;
    struct decimal number;
    if (!take_decimal(&at, &number) || (*at && !unit_size(at)))
        return not_a_time(text);
    bool too_large_for_seconds = number.scale == 1 && number.digits > SXT_NS_MAX / SXT_SECOND;
    sxt_ns unit = *at ? unit_size(at) : too_large_for_seconds ? 1 : SXT_SECOND;
    return scale(text, number, sign * unit, &ret->value);
}

static sxt_i128 distance_from(struct sxt_span span, sxt_i128 time)
{
    return time < span.begin ? span.begin - time : time > span.end ? time - span.end : 0;
}

sxt_ns sxt_moment_resolve(struct sxt_moment moment, struct sxt_span trace)
{
    if (sxt_span_is_empty(trace))
        trace = (struct sxt_span){0, 0};
    if (moment.kind == SXT_MOMENT_ABSOLUTE)
        return moment.value;
    if (moment.kind == SXT_MOMENT_FROM_START)
        return sxt_ns_add(trace.begin, moment.value);

    // Every time of day comes within a day of the start, and zones shift that by less than another.
    int64_t first_day = floor_divide(trace.begin, DAY_SECONDS * SXT_SECOND);
    sxt_i128 best = (sxt_i128)SXT_NS_MIN * 4;
    for (int64_t day = first_day - 2; day <= first_day + 2; day++) {
        sxt_i128 wall = (sxt_i128)day * DAY_SECONDS * SXT_SECOND + moment.value, times[2] = {wall, wall};
        if (moment.local)
            from_local(wall, times);
        for (size_t i = 0; i < 2; i++)
            best = distance_from(trace, times[i]) < distance_from(trace, best) ? times[i] : best;
    }
    return sxt_ns_clamp(best);
}

static void add_seconds(struct sxt_text *out, sxt_ns time)
{
    uint64_t size = time < 0 ? -(uint64_t)time : (uint64_t)time;
    sxt_text_printf(out, "%s%" PRIu64 ".%09" PRIu64, time < 0 ? "-" : "", size / SXT_SECOND,
                    size % SXT_SECOND);
}

static void add_time(struct sxt_text *out, sxt_ns time, struct sxt_span trace, bool local)
{
    time_t seconds = (time_t)(time / SXT_SECOND);
    struct tm fields;
    if (time < EARLIEST_DATE || !localtime_r(&seconds, &fields)) {
        add_seconds(out, time);
        return;
    }
    // When the clocks change, only UTC is sure to name one instant.
    local = local && zone_offset(seconds - 7200) == zone_offset(seconds + 7200);
    if (!local)
        gmtime_r(&seconds, &fields);
    // Well under a day, so that this also holds on the day that summer time shortens.
    bool day_is_plain = !sxt_span_is_empty(trace) && distance_from(trace, time) < HOUR &&
                        sxt_ns_sub(trace.end, trace.begin) < 20 * HOUR;
    if (!day_is_plain)
        sxt_text_printf(out, "%04d-%02d-%02dT", fields.tm_year + 1900, fields.tm_mon + 1, fields.tm_mday);
    sxt_text_printf(out, "%02d:%02d:%02d.%09" PRId64 "%s", fields.tm_hour, fields.tm_min, fields.tm_sec,
                    time % SXT_SECOND, local ? "" : "Z");
}

void sxt_text_time_within(struct sxt_text *out, sxt_ns time, struct sxt_span trace)
{
    add_time(out, time, trace, true);
}

void sxt_text_utc_within(struct sxt_text *out, sxt_ns time, struct sxt_span trace)
{
    add_time(out, time, trace, false);
}

void sxt_text_time(struct sxt_text *out, sxt_ns time)
{
    sxt_text_time_within(out, time, SXT_EMPTY_SPAN);
}
