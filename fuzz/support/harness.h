// harness.h: what the fuzz targets share. A target is one file, fuzz/NAME.c, that defines the three things
// below. It runs in the project's root folder, on one thread.
#pragma once

#include "support/gen.h"

// Tries one input, and gives 0.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
// Calls fuzz_seed for each input to start from.
void fuzz_make_seeds(void);
// The dictionary: words with a space between them.
extern const char fuzz_words[];

void fuzz_seed(const void *bytes, size_t size);

// A folder that lasts as long as the process.
struct temp_trace *fuzz_folder(void);
// Appends a file of a folder.
void fuzz_read(const char *folder, const char *name, struct sxt_text *out);

// Reports a broken promise as a finding.
__attribute__((noreturn)) SXT_PRINTF(1, 2) void fuzz_fail(const char *format, ...);

// Takes `err`, and tells whether there was one. Refusing is fine, as long as it comes with words.
bool fuzz_refused(struct sxt_error *err);

// For both languages: loads the bytes as a `metadata` file.
void fuzz_metadata(const uint8_t *data, size_t size);
// Seeds generated metadata, some of it in packets of that major version.
void fuzz_seed_metadata(gen_metadata_writer *write_metadata, uint8_t major);
