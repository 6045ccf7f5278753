#include "support/record_stream.h"

#include "base/bytes.h"
#include "import/rtems/names.h"
#include "support/rng.h"

enum { TASKS = 8, WRAP = 1 << 22, ITEMS_PER_UPTIME = 40 };

static bool is_wide(const struct record_stream *stream)
{
    return stream->target.format == RECORD_LE64 || stream->target.format == RECORD_BE64;
}

static void put_number(struct record_stream *stream, uint64_t value, unsigned bytes)
{
    for (unsigned i = 0; i < bytes; i++) {
        unsigned byte = stream->target.format >= RECORD_BE32 ? bytes - 1 - i : i;
        sxt_text_char(&stream->bytes, (char)(value >> 8 * byte));
    }
}

// Searching is slow, so the last few answers are kept.
static unsigned number_of(unsigned version, const char *event)
{
    static struct {
        const char *event;
        unsigned version, number;
    } known[64];
    static size_t next;
    for (size_t i = 0; i < SXT_COUNT(known); i++) {
        if (known[i].event == event && known[i].version == version)
            return known[i].number;
    }
    struct sxt_rtems_names names;
    sxt_rtems_names_start(&names, version);
    for (char name[SXT_RTEMS_NAME_SIZE] = ""; strcmp(name, event) != 0; sxt_rtems_names_next(&names, name))
        assert_true(names.number < SXT_RTEMS_EVENT_COUNT);
    known[next++ % SXT_COUNT(known)] = (__typeof__(*known)){event, version, names.number - 1};
    return names.number - 1;
}

void record_put(struct record_stream *stream, const char *event, uint64_t count, uint64_t data)
{
    put_number(stream, count << 10 | number_of(stream->target.version, event), 4);
    put_number(stream, data, is_wide(stream) ? 8 : 4);
}

void record_name(struct record_stream *stream, const char *name)
{
    size_t width = is_wide(stream) ? 8 : 4, length = strlen(name);
    for (size_t at = 0; at < length; at += width) {
        char piece[8] = {0};
        memcpy(piece, name + at, SXT_MIN(width, length - at));
        record_put(stream, "THREAD_NAME", 0, sxt_load_le64(piece));
    }
}

void record_open(struct record_stream *stream, struct record_target target)
{
    stream->target = target;
    sxt_text_repeat(&stream->bytes, (char)target.format, 4);
    put_number(stream, 0x82e14ec1, 4);
    record_put(stream, "VERSION", 0, target.version);
    record_put(stream, "PROCESSOR_MAXIMUM", 0, target.cpus - 1);
    record_put(stream, "PER_CPU_COUNT", 0, target.ring);
    record_put(stream, "FREQUENCY", 0, target.hz);
    for (unsigned i = 0; target.version >= 5 && i < target.cpus + TASKS; i++) {
        char task[] = {'t', 'a', 's', 'k', '-', (char)('0' + i % TASKS), 0};
        record_put(stream, "THREAD_ID", 0, i < TASKS ? RECORD_TASK + i : RECORD_IDLE + i - TASKS);
        record_name(stream, i < TASKS ? task : "IDLE");
    }
}

void record_stream_deinit(struct record_stream *stream)
{
    sxt_text_deinit(&stream->bytes);
    free(stream->switches.items);
}

static uint64_t uptime_at(const struct record_stream *stream, uint64_t count)
{
    return (uint64_t)(((sxt_u128)count << 32) / stream->target.hz);
}

void record_uptime(struct record_stream *stream, uint64_t count)
{
    record_put(stream, "UPTIME_LOW", count, (uint32_t)uptime_at(stream, count));
    record_put(stream, "UPTIME_HIGH", count, uptime_at(stream, count) >> 32);
}

void record_switch(struct record_stream *stream, uint64_t count, uint32_t prev, uint32_t next)
{
    record_put(stream, "THREAD_SWITCH_OUT", count, prev);
    record_put(stream, "THREAD_SWITCH_IN", count, next);
}

struct simulated_cpu {
    unsigned number;
    uint64_t count;
    uint32_t running, head;
};

// Every action is two items, so a ring never cuts one in half. Gives the stream its truth if it is `sent`.
static void act(struct record_stream *stream, struct rng *rng, struct simulated_cpu *cpu, bool sent)
{
    size_t length = stream->bytes.length;
    cpu->count += 2 * rng_between(rng, 1, WRAP / ITEMS_PER_UPTIME); // It stays odd, so no stamp is 0.
    if (cpu->head % ITEMS_PER_UPTIME == ITEMS_PER_UPTIME / 2) {
        record_uptime(stream, cpu->count);
    } else if (rng_one_in(rng, 2)) {
        uint32_t next = rng_one_in(rng, 4) ? RECORD_IDLE + cpu->number : RECORD_TASK + rng_below(rng, TASKS);
        record_switch(stream, cpu->count, cpu->running, next);
        uint64_t time = (uint64_t)((sxt_u128)cpu->count * 1000000000 / stream->target.hz);
        if (sent)
            assert_ok(
                SXT_PUSH(&stream->switches, (struct record_switch){cpu->number, time, cpu->running, next}));
        cpu->running = next;
    } else {
        bool irq = stream->target.version >= 3 && rng_one_in(rng, 2);
        record_put(stream, irq ? "INTERRUPT_ENTRY" : "USER_7", cpu->count, 5);
        record_put(stream,
                   irq                           ? "INTERRUPT_EXIT"
                   : stream->target.version >= 6 ? "CALLER"
                                                 : "USER_0",
                   cpu->count, irq ? 5 : rng_next(rng));
    }
    cpu->head += 2;
    if (!sent)
        stream->bytes.length = length;
}

void record_simulate(struct record_stream *stream, uint64_t seed, unsigned seconds, unsigned chunks,
                     unsigned items)
{
    struct rng rng = {seed};
    const struct record_target *target = &stream->target;
    SXT_AUTO_FREE struct simulated_cpu *cpus = must(calloc(target->cpus, sizeof(*cpus)));
    for (unsigned i = 0; i < target->cpus; i++)
        cpus[i] = (struct simulated_cpu){
            .number = i, .count = seconds * target->hz | 1, .running = RECORD_IDLE + i};
    for (unsigned turn = 0; turn < chunks * target->cpus; turn++) {
        struct simulated_cpu *cpu = &cpus[turn % target->cpus];
        unsigned made = 2 * (unsigned)rng_between(&rng, items / 4, items * 3 / 4);
        unsigned lost = made > target->ring ? made - target->ring : 0;
        record_put(stream, "PROCESSOR", 0, cpu->number);
        if (target->version < 10) {
            record_put(stream, "PER_CPU_TAIL", 0, cpu->head);
            record_put(stream, "PER_CPU_HEAD", 0, cpu->head + made);
        } else if (lost) {
            record_put(stream, "PER_CPU_OVERFLOW", 0, lost);
        }
        stream->lost += lost;
        for (unsigned i = 0; i < made; i += 2)
            act(stream, &rng, cpu, i >= lost);
    }
}
