// profile.h: what differs between the producers of kernel traces, as data: how each is recognized, what it
// calls things, and how to record more with it. Each has a file in profiles/ and a line in profile.c.
#pragma once

#include "kernel/events.h"
#include "trace/set.h"

// What a trace can tell of. Analyses name their needs in these terms (query/needs.h).
enum sxt_capability {
    SXT_CAP_SWITCHES,
    SXT_CAP_WAKE_UPS,
    SXT_CAP_INTERRUPTS,
    SXT_CAP_DISKS,
    SXT_CAP_PACKETS,
    SXT_CAP_SYSCALLS,
    SXT_CAP_PAGES,
    SXT_CAP_PATHS, // Switches and wake-ups make a path; naming what is on it takes much more.
    // Those of programs.
    SXT_CAP_FUNCTIONS,
    SXT_CAP_HEAP,
    SXT_CAP_MAPPINGS,
    SXT_CAP_THREAD_IDS,
    SXT_CAP_PROCESS_IDS,
    SXT_CAP_CONTAINER_IDS,
    SXT_CAP_CALL_SITES,
    SXT_CAP_COUNT,
};

enum { SXT_RECIPE_COMMANDS = 5 };

// How to record one capability. One with no commands takes only its kernel events, by name.
struct sxt_recording_recipe {
    const char *commands[SXT_RECIPE_COMMANDS];
    const char *options;     // For a tracer that is one command. Then `commands` are other programs'.
    const char *absent;      // How a message names its events, if not one by one.
    const char *contexts;    // A command for the fields that those events need.
    const char *environment; // What the program must be started with.
    const char *remark;
};

// Events that `sextant record` takes.
struct sxt_event_group {
    const char *words;   // As in the recipes: options, or the arguments of a command.
    const char *without; // What their absence costs; NULL if nothing can be explained then.
};

// The commands of a tracer. One with no `start` is a single command: `create`, the recipes' options, `end`.
struct sxt_tracer {
    const struct sxt_event_names *events; // Or NULL for the kernel's own names.
    const char *create, *start, *end;
    const char *enable; // Kernel events follow it, with commas between them.
    struct sxt_recording_recipe recipes[SXT_CAP_COUNT];
    const struct sxt_event_group *groups; // The recipe for paths, in parts, up to a zeroed one; or NULL.
};

extern const struct sxt_tracer sxt_lttng_tracer, sxt_perf_tracer;

// perf and ftrace see no packet's headers.
#define SXT_CAPTURE_COMMAND "tcpdump -i any -s 200 --time-stamp-precision=nano -w packets.pcap"
#define SXT_CAPTURE_REMARK "To follow packets between hosts, also run on each: " SXT_CAPTURE_COMMAND

extern const struct sxt_event_names sxt_lttng_events[SXT_KERNEL_KIND_COUNT];

enum { SXT_TID_TEXT_SIZE = 64 };

struct sxt_profile {
    bool (*recognizes)(const struct sxt_trace_class *trace);

    // By kind; or NULL. With `linux_events`, they need only say where they depart from the kernel's own.
    const struct sxt_event_names *events;
    bool linux_events;
    // Where every event says who was running, and the kernel's flags. Each name may be NULL.
    enum sxt_scope context_scope;
    const char *context_tid, *context_pid, *context_flags;

    int priority_offset; // Brings priorities to the scale where 20 is normal and real time is negative.
    bool no_waits;       // It records neither why a thread leaves its CPU nor what wakes it.
    bool skips_cpus;     // It may leave CPUs out, and drops one for good when that goes offline.

    const char *launcher;  // The name of the command that it records, until that executes; or NULL.
    const char *idle_name; // Of a CPU's idle thread, before the CPU's number.
    // Optional, for ids that mean little in decimal. Both fill `text` and return it. The first is for
    // tables, and the second names a thread that has no name.
    const char *(*show_tid)(uint32_t tid, char text[SXT_TID_TEXT_SIZE]);
    const char *(*name_by_tid)(uint32_t tid, char text[SXT_TID_TEXT_SIZE]);

    const struct sxt_tracer *tracer; // What records more; or NULL if nothing can,
    const char *limits;              // and then this is said in place of any recipe.
};

extern const struct sxt_profile sxt_perf_profile;

// Neither gives NULL. A host's is that of its kernel trace.
const struct sxt_profile *sxt_profile_of(const struct sxt_trace_class *trace);
const struct sxt_profile *sxt_host_profile(const struct sxt_host *host);

// The tracer to advise for a host, which may be NULL. It is LTTng where the profile names none.
const struct sxt_tracer *sxt_tracer_for(const struct sxt_host *host);

// The one command that adds a capability to a recording. What only LTTng's events in a program have comes
// from LTTng, whatever traces the kernel.
static inline const char *sxt_record_with(const struct sxt_host *host, enum sxt_capability capability)
{
    const char *own = sxt_tracer_for(host)->recipes[capability].commands[0];
    return own ? own : sxt_lttng_tracer.recipes[capability].commands[0];
}
