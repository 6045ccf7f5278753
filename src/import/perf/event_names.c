#include "import/perf/event_names.h"

#include <inttypes.h>
#include <stdio.h>

#define PICK(names, index, otherwise) ((index) < SXT_COUNT(names) ? (names)[index] : (otherwise))

static const char *const hardware[] = {
    "cycles",        "instructions", "cache-references",        "cache-misses",           "branches",
    "branch-misses", "bus-cycles",   "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles"};
static const char *const software[] = {"cpu-clock",        "task-clock",   "page-faults",  "context-switches",
                                       "cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
                                       "emulation-faults", "dummy",        "bpf-output",   "cgroup-switches"};

static void name_cache_event(uint64_t config, struct sxt_text *out)
{
    static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node"};
    static const char *const accesses[] = {"loads", "stores", "prefetches"};
    static const char *const misses[] = {"load-misses", "store-misses", "prefetch-misses"};
    uint8_t cache = (uint8_t)config, operation = (uint8_t)(config >> 8), missed = (uint8_t)(config >> 16);
    sxt_text_printf(out, "%s-%s", PICK(caches, cache, "unknown-cache"),
                    missed ? PICK(misses, operation, "misses") : PICK(accesses, operation, "accesses"));
}

static void add_modifiers(uint64_t flags, struct sxt_text *out)
{
    bool levels = flags & (SXT_PERF_EXCLUDE_KERNEL | SXT_PERF_EXCLUDE_USER | SXT_PERF_EXCLUDE_HV);
    int precision = (int)(flags / SXT_PERF_PRECISE % 4);
    // Guests are left out by default, unless there are other modifiers.
    bool sides = flags & SXT_PERF_EXCLUDE_HOST || !(flags & SXT_PERF_EXCLUDE_GUEST) == !(levels || precision);
    char letters[12];
    if (snprintf(letters, sizeof(letters), "%s%s%s%.*s%s%s",
                 levels && !(flags & SXT_PERF_EXCLUDE_KERNEL) ? "k" : "",
                 levels && !(flags & SXT_PERF_EXCLUDE_USER) ? "u" : "",
                 levels && !(flags & SXT_PERF_EXCLUDE_HV) ? "h" : "", precision, "ppp",
                 sides && !(flags & SXT_PERF_EXCLUDE_HOST) ? "H" : "",
                 sides && !(flags & SXT_PERF_EXCLUDE_GUEST) ? "G" : ""))
        sxt_text_printf(out, ":%s", letters);
}

void sxt_perf_event_name(const struct sxt_perf_recording *recording, const struct sxt_perf_attr *attr,
                         struct sxt_text *out)
{
    const struct sxt_tracepoint *tracepoint = sxt_tracepoint_find(&recording->tracing, attr->config);
    uint32_t counter = (uint32_t)attr->config; // On a hybrid CPU, the upper half says which kind of core.
    switch (attr->type) {
    case PERF_TYPE_HARDWARE:
        sxt_text_add(out, PICK(hardware, counter, "unknown-hardware"));
        break;
    case PERF_TYPE_SOFTWARE:
        sxt_text_add(out, PICK(software, attr->config, "unknown-software"));
        break;
    case PERF_TYPE_HW_CACHE:
        name_cache_event(attr->config, out);
        break;
    case PERF_TYPE_RAW:
        sxt_text_printf(out, "raw 0x%" PRIx64, attr->config);
        break;
    case PERF_TYPE_BREAKPOINT:
        sxt_text_printf(out, "mem:0x%" PRIx64 ":%s%s%s", attr->config1, attr->breakpoint_type & 1 ? "r" : "",
                        attr->breakpoint_type & 2 ? "w" : "", attr->breakpoint_type & 4 ? "x" : "");
        break;
    case PERF_TYPE_TRACEPOINT:
        if (tracepoint)
            sxt_text_printf(out, "%s:%s", tracepoint->system, tracepoint->name);
        else
            sxt_text_printf(out, "tracepoint:%" PRIu64, attr->config);
        return;
    default:
        sxt_text_printf(out, "unknown attr type: %" PRIu32, attr->type);
        return;
    }
    add_modifiers(attr->flags, out);
}
