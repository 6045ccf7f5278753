// The text file of messages, and what becomes of them.
#include "clocks/message_file.h"
#include "support/harness.h"
#include "support/temp_trace.h"
#include "sync/quality.h"
#include "sync/solve.h"

enum { MOST_HOSTS_SOLVED = 16 };

const char fuzz_words[] = "# , ; \" . e-9 E+400 0x1.8p3 -0 nan 9223372035.999999999 9223372036 -9223372036 "
                          "0.0000000005 100000 \r \t \xc2\xa0 \xef\xbb\xbf";

static void solve(struct sxt_evidence *evidence)
{
    SXT_AUTO(sxt_solution) struct sxt_solution *solution = NULL;
    if (fuzz_refused(sxt_solve(evidence, &(struct sxt_solve_options){.reference = SXT_NONE}, &solution)))
        return;
    static const sxt_ns rtts[MOST_HOSTS_SOLVED * MOST_HOSTS_SOLVED];
    SXT_AUTO(sxt_quality) struct sxt_quality quality = {0};
    struct sxt_evaluation evaluation = {evidence, solution, rtts, SXT_ALL_TIME, true};
    if (!fuzz_refused(sxt_quality_init(&quality, &evaluation)) &&
        quality.total.messages != evidence->messages.count)
        fuzz_fail("the evaluation lost messages");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    temp_trace_write(fuzz_folder(), "messages", data, size);
    SXT_AUTO(sxt_evidence) struct sxt_evidence evidence = {0};
    SXT_AUTO(sxt_text) struct sxt_text path = {0};
    sxt_text_printf(&path, "%s/messages", fuzz_folder()->path);
    if (!fuzz_refused(sxt_read_message_file(sxt_text_string(&path), NULL, &evidence)) &&
        evidence.host_count <= MOST_HOSTS_SOLVED)
        solve(&evidence);
    return 0;
}

void fuzz_make_seeds(void)
{
    static const char *const seeds[] = {
        "2\n0 1 10.5 110.501\n1 0 111.5 11.501\n0 1 14.5 114.501\n1 0 115.5 15.501\n",
        "# a loop\r\n3;;;\r\n0;1;1;2\r\n1, 2, 2e0, \"3\"\r\n2\t0\t0x3\t4 # note\r\n1 0 3 4\n2 1 5 6\n0 2 7 8",
    };
    for (size_t i = 0; i < SXT_COUNT(seeds); i++)
        fuzz_seed(seeds[i], strlen(seeds[i]));
}
