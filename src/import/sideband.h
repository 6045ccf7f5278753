// sideband.h: what a recording says besides its events: names, forks, mappings, cgroups and switches. No
// command counts or prints these records. They lie in time order in a hidden file beside the converted trace,
// which trace/sideband.h reads.
#pragma once

#include "base/ns.h"
#include "base/text.h"
#include "base/value.h"
#include "ctf/origin.h"

// In the environment of a trace that has switches there: "cpus" if it has all of each CPU's, or else
// "threads".
#define SXT_SIDEBAND_SWITCHES "switch_records"
// There too, as "threads", if the trace has only the events of the threads that the records name.
#define SXT_SIDEBAND_FOLLOWED "followed"

enum sxt_sideband_kind {
    SXT_SIDEBAND_NAME, // The thread is called `text`. With SXT_SIDEBAND_EXEC its old mappings are gone.
    // The thread comes of `other_tid` in `other_pid`. A new process starts with copies of that one's
    // mappings, unless the record has SXT_SIDEBAND_EXEC.
    SXT_SIDEBAND_FORK,
    SXT_SIDEBAND_EXIT,
    // Process `pid`, or with SXT_SIDEBAND_KERNEL the kernel, has the file `text` from `offset` at `address`,
    // for `length` bytes. It replaces what it overlaps. In "[kernel.kallsyms]_text", `offset` is the address
    // of the symbol after the bracket.
    SXT_SIDEBAND_MAPPING,
    SXT_SIDEBAND_SYMBOL,    // Code that the kernel made, such as BPF: `text`, `address` and `length`.
    SXT_SIDEBAND_CGROUP,    // The cgroup `id` has the path `text`.
    SXT_SIDEBAND_NAMESPACE, // The thread is in the namespace with the inode `id`, of the type `text`: "net".
    // The thread gets or leaves its CPU. With SXT_SIDEBAND_CPU_WIDE, `other_tid` is the one before or after.
    SXT_SIDEBAND_SWITCH_IN,
    SXT_SIDEBAND_SWITCH_OUT,
};

// A set of kinds: SXT_SIDEBAND(NAME) | SXT_SIDEBAND(FORK).
#define SXT_SIDEBAND(name) (1U << SXT_SIDEBAND_##name)

enum sxt_sideband_flag {
    SXT_SIDEBAND_EXEC = 1 << 0,
    SXT_SIDEBAND_KERNEL = 1 << 1,
    SXT_SIDEBAND_DATA = 1 << 2,    // A mapping that holds no code.
    SXT_SIDEBAND_REMOVED = 1 << 3, // A symbol that goes.
    SXT_SIDEBAND_PREEMPTED = 1 << 4,
    SXT_SIDEBAND_CPU_WIDE = 1 << 5,
};

// In the file, each is followed by its build id and its text.
struct sxt_sideband_head {
    sxt_ns time; // SXT_NS_MIN for what was so before the recording, or has no time.
    uint8_t kind, flags;
    uint16_t build_id_length;
    uint32_t text_length;
    int32_t cpu; // Or -1.
    int32_t pid, tid, other_pid, other_tid, unused;
    union {
        uint64_t address, id;
    };
    uint64_t length, offset;
};

struct sxt_sideband {
    struct sxt_sideband_head head;
    struct sxt_str build_id; // Of a mapping's file, as bytes; empty if it was not recorded.
    struct sxt_str text;     // A reader's is terminated.
};

// Appends the record as the file has it. Its time is in cycles of the trace's clock.
static inline void sxt_sideband_append(struct sxt_text *out, const struct sxt_sideband *record)
{
    struct sxt_sideband_head head = record->head;
    head.build_id_length = (uint16_t)record->build_id.length;
    head.text_length = (uint32_t)record->text.length;
    sxt_text_append(out, &head, sizeof(head));
    sxt_text_append(out, record->build_id.data, record->build_id.length);
    sxt_text_append(out, record->text.data, record->text.length);
    sxt_text_char(out, '\0');
}
