// trace.dat, and the formats of events that perf.data has too.
#include "support/conversion.h"
#include "support/harness.h"

extern const struct sxt_input_format sxt_trace_dat_format;

const char fuzz_words[] =
    "flyrecord options latency zlib zstd none __data_loc __rel_loc field: size:0; [] char "
    "long %s %*d %.*s %pS %pI4 %llx %c CPU: entries: \xff\xff\xff\xff";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_conversion(&sxt_trace_dat_format, data, size);
    return 0;
}

// These are `sample` of tests/cli/trace_dat_files.py, and what `trace-cmd convert` makes of it.
void fuzz_make_seeds(void)
{
    static const char *const names[] = {"le64.dat", "be32.dat", "none.dat", "zstd.dat"};
    for (size_t i = 0; i < SXT_COUNT(names); i++) {
        SXT_AUTO(sxt_text) struct sxt_text bytes = {0};
        fuzz_read("fuzz/support/trace_dat", names[i], &bytes);
        fuzz_seed(bytes.data, bytes.length);
    }
}
