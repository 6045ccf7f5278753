#include "import/trace_dat/clock.h"

#include "import/tracepoints/take.h"

void sxt_dat_clock_deinit(struct sxt_dat_clock *clock)
{
    free(clock->shifts.items);
}

void sxt_dat_clock_name(struct sxt_dat_clock *clock, struct sxt_str name)
{
    size_t length = 0;
    for (; length < SXT_MIN(name.length, sizeof(clock->name) - 1); length++)
        clock->name[length] = (char)(sxt_is_word_character(name.data[length]) ? name.data[length] : '-');
    clock->name[length] = '\0';
}

void sxt_dat_clock_choose(struct sxt_dat_clock *clock, struct sxt_str list)
{
    clock->listed = true;
    sxt_take_until(&list, '[');
    if (list.length)
        sxt_dat_clock_name(clock, sxt_take_until(&list, ']'));
}

// trace-cmd ignores the offset that follows these.
struct sxt_error *sxt_dat_clock_read_rate(struct sxt_dat_clock *clock, struct sxt_byte_source *option)
{
    uint64_t multiplier, shift;
    SXT_TRY(sxt_source_number(option, 4, &multiplier));
    SXT_TRY(sxt_source_number(option, 4, &shift));
    clock->multiplier = (uint32_t)multiplier;
    clock->shift = shift & 63;
    return NULL;
}

static int compare_shifts(const void *left, const void *right)
{
    const struct sxt_dat_shift *a = left, *b = right;
    return a->cpu != b->cpu ? SXT_COMPARE(a->cpu, b->cpu) : SXT_COMPARE(a->time, b->time);
}

static struct sxt_error *read_shifts_of(struct sxt_dat_clock *clock, struct sxt_byte_source *option,
                                        uint32_t cpu)
{
    uint64_t count;
    struct sxt_str columns;
    SXT_TRY(sxt_source_number(option, 4, &count));
    SXT_TRY(sxt_source_bytes(option, 24 * count, &columns));
    for (const char *at = columns.data; at < columns.data + 8 * count; at += 8) {
        struct sxt_dat_shift shift = {.cpu = cpu,
                                      .time = (int64_t)sxt_load_number(at, 8, option->big_endian),
                                      .offset =
                                          (int64_t)sxt_load_number(at + 8 * count, 8, option->big_endian),
                                      .scale = sxt_load_number(at + 16 * count, 8, option->big_endian)};
        SXT_TRY(SXT_PUSH(&clock->shifts, shift));
    }
    return NULL;
}

struct sxt_error *sxt_dat_clock_read_shifts(struct sxt_dat_clock *clock, struct sxt_byte_source *option)
{
    uint64_t peer, flags, cpus;
    SXT_TRY(sxt_source_number(option, 8, &peer));
    SXT_TRY(sxt_source_number(option, 4, &flags));
    SXT_TRY(sxt_source_number(option, 4, &cpus));
    clock->interpolates = flags & 1;
    clock->shifts.count = 0;
    struct sxt_error *err = NULL;
    for (uint32_t cpu = 0; cpu < cpus && !err; cpu++)
        err = read_shifts_of(clock, option, cpu);
    for (size_t i = 0; i < clock->shifts.count && !err && option->at < option->end;
         i++) // Since trace-cmd 3.0.
        err = sxt_source_number(option, 8, &clock->shifts.items[i].fraction_bits);
    SXT_SORT(&clock->shifts, compare_shifts);
    return err;
}

static uint64_t on_host_clock(const struct sxt_dat_clock *clock, uint32_t cpu, uint64_t stamp)
{
    const struct sxt_dat_shift *all = clock->shifts.items;
    size_t first = SXT_PARTITION_POINT(i, clock->shifts.count, all[i].cpu < cpu);
    size_t count = SXT_PARTITION_POINT(i, clock->shifts.count, all[i].cpu <= cpu) - first;
    if (count < 2)
        return stamp + (count ? (uint64_t)all[first].offset : 0);
    const struct sxt_dat_shift *before = all + first;
    before += SXT_PARTITION_POINT(i, count - 2, before[i + 1].time <= (int64_t)stamp);
    sxt_i128 offset = before->offset, span = (sxt_i128)before[1].time - before->time;
    // Two factors of 64 bits cannot overflow.
    int64_t since = (int64_t)(stamp - (uint64_t)before->time),
            change = (int64_t)((uint64_t)before[1].offset - (uint64_t)before->offset);
    if (clock->interpolates && span)
        offset += ((sxt_i128)since * change + span / 2) / span;
    return (uint64_t)((sxt_u128)stamp * before->scale >> (before->fraction_bits & 63)) + (uint64_t)offset;
}

uint64_t sxt_dat_clock_correct(const struct sxt_dat_clock *clock, uint32_t cpu, uint64_t stamp)
{
    stamp = on_host_clock(clock, cpu, stamp);
    return clock->multiplier ? (uint64_t)((sxt_u128)stamp * clock->multiplier >> clock->shift) : stamp;
}

struct sxt_error *sxt_dat_clock_declare(const struct sxt_dat_clock *clock, struct sxt_ftrace_output *output)
{
    static const char *const renamed[][2] = {
        {"mono", "monotonic"}, {"mono_raw", "monotonic_raw"}, {"boot", "boottime"}};
    static const char *const not_time[] = {"counter", "uptime", "x86-tsc", "ppc-tb"};
    const char *name = clock->name;
    for (size_t i = 0; i < SXT_COUNT(renamed); i++)
        name = strcmp(name, renamed[i][0]) == 0 ? renamed[i][1] : name;
    for (size_t i = 0; i < SXT_COUNT(not_time) && !clock->multiplier; i++) {
        if (strcmp(name, not_time[i]) == 0)
            sxt_say(output->conversion->remarks, SXT_WARNING,
                    "the clock `%s` does not count nanoseconds, but each count is shown as one; record with "
                    "`-C mono` for true times",
                    name);
    }
    SXT_TRY(sxt_ftrace_describe(output, "clock", sxt_str(clock->shifts.count ? "host" : name)));
    output->clock->unix_epoch = clock->on_wall_time;
    if (clock->on_wall_time)
        SXT_TRY(SXT_PUSH(&output->builder.env, (struct sxt_env_entry){"wall_time", sxt_int(1)}));
    return sxt_clock_set_offset(output->clock, 0, (int64_t)clock->offset);
}
