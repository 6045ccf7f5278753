// records.h: turns the records of a trace.dat into events, with the names of threads and functions and the
// text of messages that the file's tables give.
#pragma once

#include "import/ftrace/fields.h"
#include "import/trace_dat/file.h"
#include "import/trace_dat/names.h"

// Set `file` and `output`.
struct sxt_dat_records {
    struct sxt_dat_file *file;
    struct sxt_ftrace_output *output;
    struct sxt_dat_names names;
    SXT_ARRAY(struct sxt_dat_kind) kinds; // By a record's id.
    struct sxt_ftrace_context context;    // Of the last record.
    struct sxt_ftrace_fields fields;
    struct sxt_text message;
};

SXT_MUST_USE struct sxt_error *sxt_dat_records_init(struct sxt_dat_records *records);
void sxt_dat_records_deinit(struct sxt_dat_records *records);
SXT_DEFINE_AUTO_VALUE(sxt_dat_records)

// A record that makes no sense is SXT_E_CORRUPT, with no place.
SXT_MUST_USE struct sxt_error *sxt_dat_write_record(struct sxt_dat_records *records,
                                                    struct sxt_ftrace_lane *lane, uint64_t time,
                                                    const uint8_t *record, size_t size);
