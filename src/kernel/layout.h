// layout.h: the kind and the fields of each class of a set's kernel traces, found through their profiles. A
// layout never changes, so threads may share it.
#pragma once

#include "ctf/accessor.h"
#include "kernel/profile.h"

struct sxt_kernel_class {
    enum sxt_kernel_kind kind;
    const char *name; // Of the system call or vector, or NULL.
    const struct sxt_profile *profile;
    unsigned version;         // Of Linux, as 100 * major + minor; 0 when it is not known.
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
    uint64_t event_kinds; // The same, but without switches that only sideband records tell of.
    struct sxt_arena arena;
};

// All but `kinds` are left as SXT_KERNEL_OTHER.
SXT_MUST_USE struct sxt_error *sxt_kernel_layout_init(struct sxt_kernel_layout *layout,
                                                      const struct sxt_set *set, const struct sxt_host *host,
                                                      uint64_t kinds);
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

// As a class's `version`.
unsigned sxt_linux_version(const struct sxt_trace_class *trace);

#define SXT_NET_KINDS (SXT_KIND(NET_SEND) | SXT_KIND(NET_RECEIVE))

#define SXT_UNKNOWN_ID INT64_MIN

// SXT_UNKNOWN_ID when the event lacks the field.
static inline int64_t sxt_kernel_integer(const struct sxt_kernel_class *cls, const struct sxt_event *event,
                                         enum sxt_kernel_field field)
{
    uint64_t value;
    return cls->fields[field] && sxt_accessor_integer(cls->fields[field], event, &value) ? (int64_t)value
                                                                                         : SXT_UNKNOWN_ID;
}

// Borrowed from the event; empty when it lacks the field.
struct sxt_str sxt_kernel_text(const struct sxt_kernel_class *cls, const struct sxt_event *event,
                               enum sxt_kernel_field field);
