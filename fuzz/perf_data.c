// perf.data, as a file and as the output of a pipe.
#include <archive.h>
#include <archive_entry.h>

#include "support/conversion.h"
#include "support/harness.h"

extern const struct sxt_input_format sxt_perf_format;

enum { LARGEST_SEED = 32 << 10 };

const char fuzz_words[] =
    "PERFILE2 2ELIFREP PERFFILE \x28\xb5\x2f\xfd \xff\xff\xff\xff \xff\xff\xff\xff\xff\xff\xff\x3f";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_conversion(&sxt_perf_format, data, size);
    return 0;
}

// The tests' recordings, or their starts; and what `python3 tests/cli/perf_files.py FOLDER` writes.
void fuzz_make_seeds(void)
{
    static char start[LARGEST_SEED];
    struct archive *archive = archive_read_new();
    archive_read_support_filter_xz(archive);
    archive_read_support_format_tar(archive);
    if (archive_read_open_filename(archive, "tests/cli/perf-recordings.tar.xz", LARGEST_SEED) != ARCHIVE_OK)
        fuzz_fail("%s", archive_error_string(archive));
    for (struct archive_entry *entry; archive_read_next_header(archive, &entry) == ARCHIVE_OK;) {
        ssize_t size = archive_read_data(archive, start, sizeof(start));
        if (size > 0)
            fuzz_seed(start, (size_t)size);
    }
    archive_read_free(archive);

    static const char *const names[] = {"little.data", "big.data", "pipe.data"};
    for (size_t i = 0; i < SXT_COUNT(names); i++) {
        SXT_AUTO(sxt_text) struct sxt_text bytes = {0};
        fuzz_read("fuzz/support/perf_data", names[i], &bytes);
        fuzz_seed(bytes.data, bytes.length);
    }
}
