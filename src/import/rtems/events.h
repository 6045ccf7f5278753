// events.h: dates an item and writes its event. Nearly every item comes this way alone, so it is all inline.
#pragma once

#include "import/rtems/state.h"

// An object id has its index in bits 0 to 15, and its API in bits 24 to 26.
enum { RTEMS_THREAD_KEY = 0x0700ffff, RTEMS_API_MASK = 0x07000000, RTEMS_INTERNAL_API = 0x01000000 };
enum { RTEMS_IDLE_STATE = 0x402, RTEMS_SIDE_BYTES = RTEMS_NAME_BYTES + 8 };

SXT_MUST_USE struct sxt_error *sxt_rtems_write_code(struct sxt_rtems_converter *c, struct rtems_cpu *cpu,
                                                    uint64_t time, struct rtems_item item);
// Gives the idle threads, which share a name, the number of the CPU.
void sxt_rtems_mark_idle(uint8_t name[RTEMS_NAME_BYTES], uint32_t cpu);
// Acts on a THREAD_ID, THREAD_CREATE or THREAD_NAME. Unless `replace`, a name that is known stays.
SXT_MUST_USE struct sxt_error *sxt_rtems_name_thread(struct sxt_rtems_converter *c,
                                                     struct rtems_naming *naming, struct rtems_item item,
                                                     bool replace);

// The room must have been made.
SXT_ALWAYS_INLINE uint8_t *rtems_start_event(struct sxt_rtems_converter *c, struct rtems_cpu *cpu,
                                             unsigned id, uint64_t time)
{
    c->counts.events++;
    return sxt_ctf_put_header(&cpu->stream, id, time);
}

// An event whose fields are the low `bytes` of `fields`.
SXT_ALWAYS_INLINE struct sxt_error *rtems_write_small(struct sxt_rtems_converter *c, struct rtems_cpu *cpu,
                                                      unsigned id, uint64_t time, uint64_t fields,
                                                      size_t bytes)
{
    SXT_TRY(sxt_ctf_room(&cpu->stream, time, sizeof(fields)));
    uint8_t *out = rtems_start_event(c, cpu, id, time);
    sxt_store_le64(out, fields);
    sxt_ctf_commit(&cpu->stream, out + bytes);
    return NULL;
}

// One side of a switch: the name, the tid and the priority. True for an idle thread.
SXT_ALWAYS_INLINE bool rtems_put_side(const struct sxt_rtems_converter *c, const struct rtems_cpu *cpu,
                                      uint64_t id, uint8_t *out)
{
    static const struct rtems_thread nameless;
    uint32_t index = sxt_map_get(&c->thread_indexes, id & RTEMS_THREAD_KEY);
    memcpy(out, index == SXT_NONE ? &nameless : &c->threads.items[index], RTEMS_NAME_BYTES);
    bool idle = (id & RTEMS_API_MASK) == RTEMS_INTERNAL_API;
    if (idle)
        sxt_rtems_mark_idle(out, cpu->number);
    sxt_store_le64(out + RTEMS_NAME_BYTES, idle ? 0 : (uint32_t)id);
    return idle;
}

SXT_ALWAYS_INLINE struct sxt_error *rtems_write_switch(struct sxt_rtems_converter *c, struct rtems_cpu *cpu,
                                                       uint64_t time, uint64_t next)
{
    struct rtems_run *run = &cpu->run;
    if (!run->switching || run->switch_time != time)
        return NULL;
    run->switching = false;
    SXT_TRY(sxt_ctf_room(&cpu->stream, time, sizeof(run->leaving) + RTEMS_SIDE_BYTES));
    uint8_t *out = rtems_start_event(c, cpu, RTEMS_SCHED_SWITCH, time);
    memcpy(out, run->leaving, sizeof(run->leaving));
    out += sizeof(run->leaving);
    rtems_put_side(c, cpu, next, out);
    sxt_ctf_commit(&cpu->stream, out + RTEMS_SIDE_BYTES);
    return NULL;
}

// For the kinds up to KIND_IRQ_EXIT.
SXT_ALWAYS_INLINE struct sxt_error *rtems_write(struct sxt_rtems_converter *c, struct rtems_cpu *cpu,
                                                enum rtems_kind kind, struct rtems_item item)
{
    uint64_t time = rtems_nanoseconds(cpu->latest);
    struct rtems_run *run = &cpu->run;
    switch (kind) {
    case KIND_CODE:
        return sxt_rtems_write_code(c, cpu, time, item);
    case KIND_SWITCH_OUT:
        run->switching = true;
        run->switch_time = time;
        sxt_store_le64(run->leaving + RTEMS_SIDE_BYTES,
                       rtems_put_side(c, cpu, item.data, run->leaving) ? RTEMS_IDLE_STATE : 0);
        return NULL;
    case KIND_SWITCH_IN:
        return rtems_write_switch(c, cpu, time, item.data);
    case KIND_IRQ_ENTRY: // The number, and an empty name.
        return rtems_write_small(c, cpu, RTEMS_IRQ_ENTRY, time, (uint32_t)item.data, 5);
    case KIND_IRQ_EXIT: // The number, and 1 for "handled".
        return rtems_write_small(c, cpu, RTEMS_IRQ_EXIT, time, (uint32_t)item.data | UINT64_C(1) << 32, 8);
    default:
        return rtems_write_small(c, cpu, rtems_number(item), time, item.data, 8);
    }
}

SXT_ALWAYS_INLINE void rtems_advance(struct rtems_clock *clock, uint32_t stamp)
{
    clock->count += (stamp - clock->stamp) & RTEMS_STAMP_MASK;
    clock->stamp = stamp;
}

// Writes a TIME_ADJUSTMENT, in the versions that have it.
SXT_MUST_USE struct sxt_error *sxt_rtems_adjust(struct sxt_rtems_converter *c, struct rtems_cpu *cpu,
                                                uint64_t behind);

// Brings the CPU's latest time up to its clock. An uptime may have set that back, but time never falls.
SXT_ALWAYS_INLINE struct sxt_error *rtems_read_clock(struct sxt_rtems_converter *c, struct rtems_cpu *cpu)
{
    uint64_t now = cpu->run.clock.anchor + rtems_span(c, cpu->run.clock.count);
    if (SXT_UNLIKELY(now < cpu->latest))
        return sxt_rtems_adjust(c, cpu, cpu->latest - now);
    cpu->latest = now;
    return NULL;
}
