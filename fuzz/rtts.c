// The file of round-trip times.
#include "clocks/rtt_file.h"
#include "support/harness.h"
#include "support/temp_trace.h"

const char fuzz_words[] = "# , ; \" ms e-6 0x1p-1 :: ::ffff: 2001:db8::1 192.0.2.1 \r \t \xc2\xa0";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SXT_AUTO(sxt_text) struct sxt_text path = {0};
    SXT_AUTO(sxt_rtts) struct sxt_rtts rtts = {0};
    sxt_text_printf(&path, "%s/rtts", fuzz_folder()->path);
    temp_trace_write(fuzz_folder(), "rtts", data, size);
    if (fuzz_refused(sxt_rtts_read(&rtts, sxt_text_string(&path))))
        return 0;
    for (size_t i = 0; i < rtts.times.count; i++) {
        const char *source = rtts.directions.strings.items[i].data;
        if (sxt_rtts_find(&rtts, source, source + strlen(source) + 1) < 0)
            fuzz_fail("a line that was read cannot be found");
    }
    return 0;
}

void fuzz_make_seeds(void)
{
    static const char seed[] = "# ping\n192.0.2.1 192.0.2.2 0.25\r\n2001:DB8:0::1, web, 1e-1 \ndb web 3 ms";
    fuzz_seed(seed, strlen(seed));
}
