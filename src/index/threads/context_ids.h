// context_ids.h: what an event's own context says of its thread, in the numbering of its PID namespace.
#pragma once

#include "ctf/accessor.h"
#include "kernel/layout.h"

// A `space` tells apart the numberings of threads. It is the inode of the PID namespace. A per-process buffer
// that records no `pid_ns` is a space of its own, with a number above all inodes.
enum { SXT_NO_SPACE = 0 };
#define SXT_ROOT_SPACE UINT64_C(0xeffffffc) // Linux's PROC_PID_INIT_INO.
#define SXT_FIRST_BUFFER_SPACE (UINT64_C(1) << 32)

struct sxt_context_ids {
    int64_t vtid, vpid; // Or SXT_UNKNOWN_ID.
    uint64_t space;
    uint64_t buffer; // The space of its per-process buffer, even if there is a `pid_ns`.
    int32_t cpu;
    sxt_ns time; // On the clock of the host's kernel trace, if it has one.
};

static inline bool sxt_is_in_container(const struct sxt_context_ids *ids)
{
    return ids->space != SXT_NO_SPACE && ids->space != SXT_ROOT_SPACE && ids->space < SXT_FIRST_BUFFER_SPACE;
}

struct sxt_context_reader {
    const struct sxt_trace *trace;
    const struct sxt_accessor *tid, *pid; // These are in the kernel's numbering.
    const struct sxt_accessor *vtid, *vpid, *pid_ns, *comm;
    int64_t buffer_vpid; // Or SXT_UNKNOWN_ID.
    uint64_t buffer_space;
    sxt_ns lag; // From the trace's shifted clock to its kernel trace's.
};

SXT_MUST_USE struct sxt_error *sxt_context_reader_init(struct sxt_context_reader *reader,
                                                       struct sxt_arena *arena, const struct sxt_set *set,
                                                       const struct sxt_event_class *cls);
struct sxt_context_ids sxt_read_context_ids(const struct sxt_context_reader *reader,
                                            const struct sxt_event *event);

// The process that owns a per-process buffer, or SXT_UNKNOWN_ID.
int64_t sxt_buffer_vpid(const struct sxt_trace *trace);

// `field` may be NULL.
static inline int64_t sxt_read_id(const struct sxt_accessor *field, const struct sxt_event *event)
{
    uint64_t id;
    return field && sxt_accessor_integer(field, event, &id) && (int64_t)id >= 0 ? (int64_t)id
                                                                                : SXT_UNKNOWN_ID;
}

// `tid` is the kernel's number for the thread where the event gives it too, or else SXT_UNKNOWN_ID.
typedef struct sxt_error *sxt_context_ids_fn(void *context, struct sxt_context_ids ids, int64_t tid);

// In time order, those of each of the host's events. With `dumped`, also those of the kernel's state dump.
SXT_MUST_USE struct sxt_error *sxt_visit_context_ids(const struct sxt_set *set, const struct sxt_host *host,
                                                     bool dumped, sxt_context_ids_fn *take, void *context);
