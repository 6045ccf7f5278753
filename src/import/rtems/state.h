// state.h: what the stages of the converter share. An item passes through them in this order:
//
//     converter.c  takes it from the bytes, and acts on those that describe the stream
//     ring.c       before version 10, infers from the ring's positions what was lost
//     timeline.c   holds it back until its time is known, and dates it
//     events.h     writes its event, of a class from classes.c
//
// An uptime is in seconds, as 32.32 fixed point. A count is of the target's counter.
#pragma once

#include "ctf/writer.h"
#include "import/rtems/options.h"

// See docs/limits.md.
enum { SXT_RTEMS_MAX_CPUS = 1024, SXT_RTEMS_MAX_HELD = 1 << 21 };

enum { RTEMS_NUMBER_BITS = 10, RTEMS_STAMP_BITS = 22, RTEMS_STAMP_MASK = (1 << RTEMS_STAMP_BITS) - 1 };
enum { RTEMS_NAME_BYTES = 16, RTEMS_FIRST_MODERN_VERSION = 10 };

// The classes that are no item's own.
enum { RTEMS_SCHED_SWITCH = SXT_RTEMS_EVENT_COUNT, RTEMS_IRQ_ENTRY, RTEMS_IRQ_EXIT };

// Events of version 10 that the converter adds itself, and the last of those that carry no stamp.
enum { RTEMS_TIME_ADJUSTMENT = 13, RTEMS_UNRELIABLE_TIME = 15, RTEMS_LAST_UNTIMED = 16 };

// What an item means, whatever its number in this version.
enum rtems_kind {
    // These carry a stamp, and only write an event.
    KIND_DATA,
    KIND_CODE,
    KIND_SWITCH_OUT,
    KIND_SWITCH_IN,
    KIND_IRQ_ENTRY,
    KIND_IRQ_EXIT,
    // These carry a stamp too.
    KIND_THREAD_CREATE,
    KIND_UPTIME_LOW,
    KIND_UPTIME_HIGH,
    // The rest take their CPU's present time.
    KIND_UNTIMED,
    KIND_THREAD_ID,
    KIND_THREAD_NAME,
    KIND_OVERFLOW,
    KIND_FREQUENCY,
    KIND_RING_SIZE,
    KIND_RING_TAIL,
    KIND_RING_HEAD,
    KIND_PROCESSOR,
    KIND_PROCESSOR_MAXIMUM,
    KIND_VERSION,
    KIND_COUNT,
};

struct __attribute__((packed, aligned(4))) rtems_item {
    uint32_t word; // The stamp, above the event number.
    uint64_t data;
};

struct rtems_queue {
    struct rtems_item *items;
    size_t count, capacity;
};

// The present is `anchor` plus `count`, at which the counter's low bits were `stamp`.
struct rtems_clock {
    uint64_t anchor, count;
    uint32_t stamp;
};

struct rtems_thread {
    char name[RTEMS_NAME_BYTES];
};

// Whose name the next THREAD_NAME items spell.
struct rtems_naming {
    uint32_t thread; // An index of `threads`.
    unsigned room;   // Bytes of the name still to come.
};

struct rtems_ring {
    uint32_t tail, last_tail, last_head;
    uint64_t lost;
    bool doubtful; // The chunk's first items may have been overwritten, which only the next chunk will tell.
    struct rtems_queue chunk;
};

// What lasts only as long as one dump.
struct rtems_run {
    struct rtems_clock clock;
    bool flowing;  // Items are dated as they come, rather than held back.
    bool anchored; // The clock has been set from an uptime.
    bool has_low, switching;
    uint32_t low;
    uint64_t switch_time;
    uint8_t leaving[RTEMS_NAME_BYTES + 16]; // The `prev_` fields of the switch under way.
    struct rtems_naming naming, early_naming;
    struct rtems_queue held;
    uint64_t strays; // PROCESSOR items that wait for the next release, though the CPU was flowing.
    struct rtems_ring ring;
};

struct rtems_cpu {
    struct sxt_ctf_stream stream;
    uint64_t latest; // Uptime never goes back behind this.
    uint32_t number;
    bool after_reboot; // The gap since the boot before is yet to be declared.
    struct rtems_run run;
};

struct rtems_dump {
    uint8_t format;      // The format word's byte; 0 until the header is in.
    uint8_t pending[12]; // The start of a header or item that the last piece cut.
    size_t pending_bytes;
    uint64_t offset; // Of the item in hand.
    bool has_version, has_maximum, in_body;
    bool placed; // It is settled whether the target has booted again since the dump before.
    uint32_t cpu_count, cpu;
    uint64_t ring_size;
    uint64_t scale; // 2^63 divided by the frequency.
};

struct sxt_rtems_converter {
    struct sxt_rtems_options options;
    struct sxt_rtems_counts counts;
    struct sxt_trace_class *trace;
    unsigned version;
    bool modern, failed, warned_of_guess;
    uint8_t kinds[SXT_RTEMS_EVENT_COUNT];
    uint16_t numbers[KIND_COUNT];
    struct rtems_dump dump;
    uint64_t boot;       // Added to uptimes, so that a later boot follows the earlier ones.
    size_t held;         // Items in all queues.
    uint64_t distrusted; // Items of chunks in doubt that another overflow condemned.
    SXT_ARRAY(struct rtems_cpu) cpus;
    SXT_ARRAY(struct rtems_thread) threads;
    struct sxt_map thread_indexes;
};

static inline unsigned rtems_number(struct rtems_item item)
{
    return item.word % SXT_RTEMS_EVENT_COUNT;
}

static inline uint32_t rtems_stamp(struct rtems_item item)
{
    return item.word >> RTEMS_NUMBER_BITS;
}

static inline enum rtems_kind rtems_kind(const struct sxt_rtems_converter *c, struct rtems_item item)
{
    return c->kinds[rtems_number(item)];
}

static inline uint64_t rtems_span(const struct sxt_rtems_converter *c, uint64_t count)
{
    return (uint64_t)((sxt_u128)count * c->dump.scale >> 31);
}

static inline uint64_t rtems_nanoseconds(uint64_t uptime)
{
    return (uint64_t)((sxt_u128)uptime * SXT_SECOND >> 32);
}

// classes.c: fills in `kinds`, `numbers` and `trace` for the converter's version.
SXT_MUST_USE struct sxt_error *sxt_rtems_declare(struct sxt_rtems_converter *c);

// ring.c: takes the items of versions before 10.
SXT_MUST_USE struct sxt_error *sxt_rtems_ring_add(struct sxt_rtems_converter *c, struct rtems_cpu *cpu,
                                                  struct rtems_item item);
// Passes on the chunk in doubt, but for its first `overwritten` items.
SXT_MUST_USE struct sxt_error *sxt_rtems_ring_release(struct sxt_rtems_converter *c, struct rtems_cpu *cpu,
                                                      uint64_t overwritten);

// timeline.c: takes an item as version 10 would send it.
SXT_MUST_USE struct sxt_error *sxt_rtems_timeline_add(struct sxt_rtems_converter *c, struct rtems_cpu *cpu,
                                                      struct rtems_item item);
// Dates an item by the CPU's clock as it stands, and writes its event.
SXT_MUST_USE struct sxt_error *sxt_rtems_deliver(struct sxt_rtems_converter *c, struct rtems_cpu *cpu,
                                                 struct rtems_item item);
// Gives up waiting for an uptime, and releases what is held at the likeliest times.
SXT_MUST_USE struct sxt_error *sxt_rtems_timeline_guess(struct sxt_rtems_converter *c, struct rtems_cpu *cpu);

static inline struct sxt_error *rtems_enqueue(struct sxt_rtems_converter *c, struct rtems_queue *queue,
                                              struct rtems_item item)
{
    SXT_TRY(SXT_PUSH(queue, item));
    c->held++;
    return NULL;
}

// Empties the queue. The caller frees the items.
static inline struct rtems_queue rtems_take_queue(struct sxt_rtems_converter *c, struct rtems_queue *queue)
{
    struct rtems_queue taken = *queue;
    *queue = (struct rtems_queue){0};
    c->held -= taken.count;
    return taken;
}
