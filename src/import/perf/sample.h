// sample.h: the fields of a sample, which has those that its attr's `sample_type` names.
#pragma once

#include "import/perf/recording.h"

// Numbers of 64 bits in the recording's byte order, or bytes.
struct sxt_perf_list {
    const uint8_t *items;
    uint64_t count;
};

// What a sample lacks is zero, or for its ids -1.
struct sxt_perf_sample {
    int32_t pid, tid, cpu;
    uint64_t id; // Only of a trailer.
    uint64_t ip, period, addr, cgroup;
    struct sxt_perf_list callchain, raw;
    // For each counter that was read, its value and then, `id_gap` words on, its id; `stride` words apart.
    struct sxt_perf_list values;
    uint8_t id_gap, stride;

    // Only these are left as they were if its attr has none of SXT_PERF_RARE_FIELDS.
    struct sxt_perf_rare_fields {
        struct sxt_perf_list branches; // Each is three numbers: from, to and flags.
        struct sxt_perf_list user_regs, interrupt_regs;
        uint64_t user_stack_size, weight, weight2, weight3, data_source, transaction, phys_addr;
        uint64_t data_page_size, code_page_size, aux_size;
    } rare;
};

#define SXT_PERF_RARE_FIELDS                                                                                 \
    (PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_WEIGHT |        \
     PERF_SAMPLE_WEIGHT_STRUCT | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION | PERF_SAMPLE_REGS_INTR |    \
     PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE | PERF_SAMPLE_AUX)

// False if the record is too short for them.
bool sxt_perf_parse_sample(const struct sxt_perf_recording *recording, const struct sxt_perf_attr *attr,
                           const struct sxt_perf_record *record, struct sxt_perf_sample *ret);

// The thread, CPU and id with which any other record of the kernel's may end.
void sxt_perf_parse_trailer(const struct sxt_perf_recording *recording, const struct sxt_perf_attr *attr,
                            struct sxt_perf_record record, struct sxt_perf_sample *ret);
