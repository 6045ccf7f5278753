// The state that `sextant record` saves beside a recording.
#include "import/saved_state.h"
#include "support/harness.h"
#include "support/temp_trace.h"

const char fuzz_words[] =
    "host\t snapshot\t disk\t thread\t mapping\t cgroup\t \\x 18446744073709551615 \r\n";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SXT_AUTO(sxt_text) struct sxt_text path = {0};
    sxt_text_printf(&path, "%s/state", fuzz_folder()->path);
    temp_trace_write(fuzz_folder(), "state", data, size);
    SXT_AUTO(sxt_saved_state) struct sxt_saved_state state = {0};
    fuzz_refused(sxt_saved_state_read(&state, sxt_text_string(&path)));
    SXT_EACH(record, &state.records) {
        if (strlen(record->text.data) != record->text.length)
            fuzz_fail("a text has a wrong length");
    }
    return 0;
}

void fuzz_make_seeds(void)
{
    static const char seed[] = "sextant-state\t1\nhost\tweb\nsnapshot\t5\t1700000000\ndisk\t254\t16\tvdb\n"
                               "cgroup\t21\t/app\tmax\t100000\nthread\t4\t5\ta\\x09b\n"
                               "mapping\t4\t4096\t8192\t0\tab01\t/bin/sh\nsnapshot\t6\t1700000001\n";
    fuzz_seed(seed, strlen(seed));
}
