// layout.h: what a Linux event means, whichever tracer wrote it. This is the only place that knows the names
// that LTTng's versions and perf give to events and fields. A layout never changes, so threads may share it.
#pragma once

#include "ctf/accessor.h"
#include "trace/set.h"

enum sxt_kernel_kind {
    SXT_KERNEL_OTHER,
    SXT_KERNEL_SWITCH, // TID, COMM, PRIORITY and STATE of the thread that leaves; NEXT_*.
    SXT_KERNEL_WAKING, // TID, COMM, PRIORITY. It fires in the waker's context.
    SXT_KERNEL_WAKEUP, // The same and TARGET_CPU, when the thread is queued.
    SXT_KERNEL_FIRST_WAKEUP,
    SXT_KERNEL_FORK,          // TID, PID and COMM of the child; PARENT_TID, PARENT_PID.
    SXT_KERNEL_EXEC,          // TID, OLD_TID, NAME.
    SXT_KERNEL_EXIT,          // TID, COMM.
    SXT_KERNEL_FREE,          // TID.
    SXT_KERNEL_PRIORITY,      // TID, PRIORITY.
    SXT_KERNEL_MIGRATE,       // TID, TARGET_CPU.
    SXT_KERNEL_SYSCALL_ENTRY, // NUMBER where the class has no name; the FUTEX ones for futex().
    SXT_KERNEL_SYSCALL_EXIT,  // RESULT.
    SXT_KERNEL_IRQ_ENTRY,     // NUMBER, NAME.
    SXT_KERNEL_IRQ_EXIT,      // NUMBER, RESULT.
    SXT_KERNEL_VECTOR_ENTRY,  // NUMBER. A processor's own interrupt, such as its timer; the class has its
                              // name.
    SXT_KERNEL_VECTOR_EXIT,
    SXT_KERNEL_SOFTIRQ_ENTRY, // NUMBER.
    SXT_KERNEL_SOFTIRQ_EXIT,
    SXT_KERNEL_TIMER_ENTRY,
    SXT_KERNEL_TIMER_EXIT,
    SXT_KERNEL_SOFTIRQ_RAISE, // NUMBER.
    SXT_KERNEL_BLOCK_ISSUE,   // DEVICE, SECTOR, SECTORS, FLAGS, TID, COMM. perf's FLAGS are text.
    SXT_KERNEL_BLOCK_COMPLETE,
    SXT_KERNEL_BLOCK_REQUEUE,
    SXT_KERNEL_PAGE_ALLOC, // PAGE, ORDER.
    SXT_KERNEL_PAGE_FREE,
    SXT_KERNEL_NET_SEND,
    SXT_KERNEL_NET_RECEIVE,
    SXT_KERNEL_DUMP_THREAD, // TID, PID, PARENT_PID, COMM, STATE, FILE_TABLE.
    SXT_KERNEL_DUMP_FILE,   // PID or FILE_TABLE; NUMBER, NAME.
    SXT_KERNEL_DUMP_DISK,   // DEVICE, NAME.
    SXT_KERNEL_DUMP_IRQ,    // NUMBER, NAME.
    SXT_KERNEL_KIND_COUNT,
};

// A set of kinds: SXT_KIND(SWITCH) | SXT_KIND(FORK).
#define SXT_KIND(name) (UINT64_C(1) << SXT_KERNEL_##name)

enum sxt_kernel_field {
    SXT_K_TID,
    SXT_K_PID,
    SXT_K_COMM,
    SXT_K_PRIORITY,
    SXT_K_STATE,
    SXT_K_NEXT_TID,
    SXT_K_NEXT_COMM,
    SXT_K_NEXT_PRIORITY,
    SXT_K_PARENT_TID,
    SXT_K_PARENT_PID,
    SXT_K_OLD_TID,
    SXT_K_TARGET_CPU,
    SXT_K_FUTEX,
    SXT_K_FUTEX_OP,
    SXT_K_FUTEX_VALUE,
    SXT_K_NUMBER,
    SXT_K_NAME,
    SXT_K_RESULT,
    SXT_K_DEVICE,
    SXT_K_SECTOR,
    SXT_K_SECTORS,
    SXT_K_FLAGS,
    SXT_K_PAGE,
    SXT_K_ORDER,
    SXT_K_FILE_TABLE,
    SXT_K_CONTEXT_TID, // Of whoever was running, where the tracer recorded that.
    SXT_K_CONTEXT_PID,
    SXT_K_CONTEXT_FLAGS, // perf's, which say whether the CPU was in an interrupt.
    SXT_K_FIELD_COUNT,
};

struct sxt_kernel_class {
    enum sxt_kernel_kind kind;
    const char *name;    // Of the system call or vector, or NULL.
    int priority_offset; // Brings priorities to LTTng's scale, where 20 is normal and real time is negative.
    unsigned version;    // Of Linux, as 100 * major + minor; 0 when it is not known.
    const char *architecture; // As `uname -m` gives it, or NULL.
    bool page_frames;         // PAGE is a frame number, not the address of a `struct page`.
    const struct sxt_accessor *fields[SXT_K_FIELD_COUNT]; // NULL for those that it lacks.
};

// Of one host's kernel traces, or with no host of all. Its size follows those traces, not the whole set.
struct sxt_kernel_layout {
    const struct sxt_host *host;
    uint32_t first, count;                   // The class indexes that it covers.
    const struct sxt_kernel_class **classes; // By place; NULL for all that are SXT_KERNEL_OTHER.
    uint64_t wanted, kinds;                  // `kinds` are those of the wanted that the metadata declares.
    struct sxt_arena arena;
};

SXT_MUST_USE struct sxt_error *sxt_kernel_layout_init(struct sxt_kernel_layout *layout,
                                                      const struct sxt_set *set, const struct sxt_host *host);
// The same, with all but `kinds` left as SXT_KERNEL_OTHER.
SXT_MUST_USE struct sxt_error *sxt_kernel_layout_init_some(struct sxt_kernel_layout *layout,
                                                           const struct sxt_set *set,
                                                           const struct sxt_host *host, uint64_t kinds);
void sxt_kernel_layout_deinit(struct sxt_kernel_layout *layout);
SXT_DEFINE_AUTO_VALUE(sxt_kernel_layout)

// Below `count` for each class that has a meaning.
static inline uint32_t sxt_kernel_place(const struct sxt_kernel_layout *layout,
                                        const struct sxt_event_class *cls)
{
    return cls->index - layout->first;
}

// NULL for SXT_KERNEL_OTHER, and for the classes of other traces.
static inline const struct sxt_kernel_class *sxt_kernel_meaning(const struct sxt_kernel_layout *layout,
                                                                const struct sxt_event_class *cls)
{
    uint32_t place = sxt_kernel_place(layout, cls);
    return place < layout->count ? layout->classes[place] : NULL;
}

// The arrays of a selection: the classes of some kinds, and the streams of the layout's traces.
struct sxt_kernel_choice {
    bool *classes, *streams;
};

SXT_MUST_USE struct sxt_error *sxt_kernel_choice_init(struct sxt_kernel_choice *choice,
                                                      const struct sxt_set *set,
                                                      const struct sxt_kernel_layout *layout, uint64_t kinds);
void sxt_kernel_choice_deinit(struct sxt_kernel_choice *choice);
SXT_DEFINE_AUTO_VALUE(sxt_kernel_choice)

// The kinds that a host's kernel traces declare, from names alone. With no host, those of any.
uint64_t sxt_kernel_kinds(const struct sxt_set *set, const struct sxt_host *host);

#define SXT_UNKNOWN_ID INT64_MIN

// SXT_UNKNOWN_ID when the event lacks the field.
static inline int64_t sxt_kernel_integer(const struct sxt_kernel_class *cls, const struct sxt_event *event,
                                         enum sxt_kernel_field field)
{
    uint64_t value;
    return cls->fields[field] && sxt_accessor_integer(cls->fields[field], event, &value) ? (int64_t)value
                                                                                         : SXT_UNKNOWN_ID;
}

// Whether a kernel thread that leaves with this STATE has parked. The bit was the greater before Linux 4.14.
static inline bool sxt_is_parked(int64_t state)
{
    return state == 64 || state == 512;
}

// Borrowed from the event; empty when it lacks the field.
struct sxt_str sxt_kernel_text(const struct sxt_kernel_class *cls, const struct sxt_event *event,
                               enum sxt_kernel_field field);
