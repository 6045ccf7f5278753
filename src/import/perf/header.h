// header.h: what describes a recording. A file has it in its header and in sections after the records, and
// the output of a pipe in records of perf's own.
#pragma once

#include "import/perf/recording.h"

bool sxt_perf_has_magic(struct sxt_str head);

// Opens the recording's files, and reads all but their records.
SXT_MUST_USE struct sxt_error *sxt_perf_read_header(struct sxt_perf_recording *recording, const char *path);

// Takes in one of perf's own records, which lies at `offset` of `file`. *trailing is how many bytes after it
// belong to it.
SXT_MUST_USE struct sxt_error *sxt_perf_read_own_record(struct sxt_perf_recording *recording,
                                                        struct sxt_perf_record record,
                                                        const struct sxt_perf_file *file, uint64_t offset,
                                                        uint64_t *trailing);

// What `sextant record` calls perf's output. While a ring runs, that has only the start, and the rest lies in
// pieces: perf.data.piece7, perf.data.piece8 and so on.
#define SXT_PERF_FILE "perf.data"
#define SXT_PERF_PIECE SXT_PERF_FILE ".piece"

// The state that was saved with the recording, which the caller frees. Empty for none; NULL without memory.
char *sxt_perf_saved_state_of(const char *path);
// Reads that, if there is one. It overrules perf's header, so read the records first.
SXT_MUST_USE struct sxt_error *sxt_perf_read_saved_state(struct sxt_perf_recording *recording);

// Calls `visit` for a ring's pieces, or for the files data.0, data.1 and so on that `perf record --threads`
// has put beside `path`.
typedef struct sxt_error *sxt_perf_path_fn(void *context, const char *path);
SXT_MUST_USE struct sxt_error *sxt_perf_visit_parts(const char *path, sxt_perf_path_fn *visit, void *context);
