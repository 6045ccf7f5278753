// RTEMS records, as converted by Sextant or by rtems-record-lttng.
#include <stdio.h>

#include "import/rtems/format.h"
#include "kernel/profile.h"

// A switch also has priorities and a state, but those are made up for other viewers.
// clang-format off
static const struct sxt_event_names events[SXT_KERNEL_KIND_COUNT] = {
    [SXT_KERNEL_SWITCH] = {"sched_switch", {
        [SXT_K_TID] = "prev_tid", [SXT_K_COMM] = "prev_comm",
        [SXT_K_NEXT_TID] = "next_tid", [SXT_K_NEXT_COMM] = "next_comm"}},
    [SXT_KERNEL_IRQ_ENTRY] = {"irq_handler_entry", {[SXT_K_NUMBER] = "irq", [SXT_K_NAME] = "name"}},
    [SXT_KERNEL_IRQ_EXIT] = {"irq_handler_exit", {[SXT_K_NUMBER] = "irq", [SXT_K_RESULT] = "ret"}},
};
// clang-format on

static const char *id_in_hex(uint32_t id, char text[SXT_TID_TEXT_SIZE])
{
    snprintf(text, SXT_TID_TEXT_SIZE, "0x%08x", id);
    return text;
}

// An object id has its index in bits 0-15, its node in 16-23, its API in 24-26 and its class in 27-31.
static const char *decoded_id(uint32_t id, char text[SXT_TID_TEXT_SIZE])
{
    enum { CLASSIC = 2, THREADS = 1 };
    static const char *const apis[8] = {NULL, "internal", "Classic", "POSIX"};
    unsigned api = id >> 24 & 7, cls = id >> 27, index = id & 0xffff;
    if (!apis[api])
        return id_in_hex(id, text);
    if (cls == THREADS)
        snprintf(text, SXT_TID_TEXT_SIZE, "0x%08x (%s %s %u)", id, apis[api],
                 api == CLASSIC ? "task" : "thread", index);
    else
        snprintf(text, SXT_TID_TEXT_SIZE, "0x%08x (%s class %u, index %u)", id, apis[api], cls, index);
    return text;
}

const struct sxt_profile sxt_rtems_profile = {
    .recognizes = sxt_made_from_rtems,
    .events = events,
    .no_waits = true,
    .idle_name = "IDLE",
    .show_tid = decoded_id,
    .name_by_tid = id_in_hex,
    .limits =
        "these RTEMS records lack the events for that; they suit cpus, threads, irqs, calls and latency",
};
