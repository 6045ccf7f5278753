// The file that `baseline` writes, and comparing what it holds.
#include "compare/baseline.h"

#include "compare/changes.h"
#include "present/change_text.h"
#include "support/harness.h"

const char fuzz_words[] =
    "request cause span memory syscall function call p50 p99 count time bytes total slices "
    "sample tail end x - %20 %00 0x1 9223372036854775807 \r \xef\xbb\xbf";

static void digests_cleanup(struct sxt_digest (*digests)[SXT_SIDES])
{
    sxt_digest_deinit(&(*digests)[SXT_BEFORE]);
    sxt_digest_deinit(&(*digests)[SXT_AFTER]);
}

static struct sxt_error *parse(const struct sxt_text *text, struct sxt_digest *digest)
{
    return sxt_baseline_parse((struct sxt_str){text->data, text->length}, "baseline", digest);
}

static void compare_and_swap(struct sxt_digest digests[SXT_SIDES])
{
    SXT_AUTO(sxt_comparison) struct sxt_comparison result = {0};
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    if (!fuzz_refused(sxt_compare_digests(digests, (struct sxt_compare_options){.threshold = 0.1}, &result)))
        sxt_text_headline(&text, &result);
    SXT_EACH(change, &result.changes)
        sxt_text_change(&text, change);
    struct sxt_digest first = digests[0];
    digests[0] = digests[1];
    digests[1] = first;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct sxt_text sample;
    if (!sample.length)
        fuzz_read("tests/cli", "version-1.baseline", &sample);
    SXT_AUTO(sxt_digest) struct sxt_digest read = {0};
    SXT_AUTO(sxt_text) struct sxt_text written = {0};
    SXT_AUTO(digests) struct sxt_digest digests[SXT_SIDES] = {0};
    // Few mutations keep the checksum, so whatever was read before the error is written with a right one.
    fuzz_refused(sxt_baseline_parse((struct sxt_str){(const char *)data, size}, "baseline", &read));
    if (!read.series.count)
        return 0;
    if (fuzz_refused(sxt_baseline_write(&read, &written)) || fuzz_refused(parse(&written, &digests[0])) ||
        fuzz_refused(parse(&sample, &digests[1])))
        fuzz_fail("a baseline that was written cannot be read");
    compare_and_swap(digests);
    compare_and_swap(digests);
    // Against itself, so that kinds which the sample lacks are compared too.
    sxt_digest_deinit(&digests[1]);
    digests[1] = (struct sxt_digest){0};
    if (!fuzz_refused(parse(&written, &digests[1])))
        compare_and_swap(digests);
    return 0;
}

void fuzz_make_seeds(void)
{
    SXT_AUTO(sxt_text) struct sxt_text sample = {0};
    fuzz_read("tests/cli", "version-1.baseline", &sample);
    fuzz_seed(sample.data, sample.length);
    static const char small[] =
        "sextant-baseline 1 recording lttng 9000 31 0 0 5\n"
        "request p50 app:request - - - total 900 slices 30 x 32 count 30 30 31 2 0 30 sample 30 x 30 tail 31 "
        "30\n"
        "request count app:request - - - total 30 slices 1 x 30\n"
        "call count app:request - web db total 60 slices 2 x 32 count 30 2 2 0 0 0 sample 2 x 30 tail 2\n"
        "syscall time - - client read total 64 slices 2 x 32\n"
        "function time - - - f total 64 slices 2 x 32\n"
        "memory bytes - - web f%20g total 64 slices 2 x 32\nend 0\n";
    fuzz_seed(small, strlen(small));
}
