// survey.h: the first pass over a recording's records. It takes in perf's own, unpacks what is compressed,
// steps over damage, and cuts the kernel's records into blocks that can be read in any order.
#pragma once

#include "base/spool.h"
#include "import/perf/recording.h"

// Whole records of the kernel's that lie side by side.
struct sxt_perf_block {
    uint64_t earliest; // Of their times.
    uint64_t number;   // Rises in file order.
    uint64_t offset;
    uint32_t size, records;
    uint32_t file;   // Among the recording's.
    uint32_t breaks; // How many stretches of damage come before it.
    uint64_t packed; // If it lies in the survey's `unpacked`: where in its file that was reached. Or else 0.
};

// Start from SXT_PERF_SURVEY.
struct sxt_perf_survey {
    struct sxt_spool blocks;
    struct sxt_cache_entry unpacked;
    uint64_t unpacked_bytes;
    uint32_t breaks;
};

#define SXT_PERF_SURVEY ((struct sxt_perf_survey){.blocks = SXT_SPOOL(struct sxt_perf_block)})

void sxt_perf_survey_deinit(struct sxt_perf_survey *survey);
SXT_DEFINE_AUTO_VALUE(sxt_perf_survey)

SXT_MUST_USE struct sxt_error *sxt_perf_survey_run(struct sxt_perf_survey *survey,
                                                   struct sxt_perf_recording *recording);
