// The first bytes of a request. The first byte of the input says how it was sent and captured.
#include "traffic/labels.h"
#include "support/harness.h"

const char fuzz_words[] =
    "GET POST HTTP/1.1 http:// /token/ .json \r\n \r\n\r\n * $ /* */ -- SELECT BEGIN get set";

static void check_text(const char *text, bool labelled)
{
    size_t length = strnlen(text, SXT_LABEL_SIZE);
    if (length == SXT_LABEL_SIZE || !length == labelled)
        fuzz_fail("a label is not ended, or is not as was said");
    for (size_t i = 0; i < length; i++) {
        if (text[i] < ' ' || text[i] > '~' || strchr("?=@%:'\"<", text[i]))
            fuzz_fail("a label has a character that only data would");
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    struct sxt_request_bytes bytes = {
        {(const char *)data + 1, size - 1}, size - 1 + (data[0] >> 2), data[0] & 1, data[0] & 2 ? 11211 : 80};
    struct sxt_request_label label;
    bool labelled = sxt_label_request(&bytes, &label);
    check_text(label.label, labelled);
    check_text(label.title, labelled);
    return 0;
}

#define SEED(text) fuzz_seed(text, sizeof(text) - 1)

void fuzz_make_seeds(void)
{
    SEED("\0GET /api/v2/item/12.json?a=b HTTP/1.1\r\nHost: a\r\n\r\nGET / HTTP/1.1\r\n");
    SEED("\0Q\0\0\0\15SELECT 1\0");
    SEED("\0P\0\0\0\15\0BEGIN\0\0\0B\0\0\0\14\0\0\0\0\0\0\0\0S\0\0\0\4");
    SEED("\0\11\0\0\0\3select 1");
    SEED("\0*2\r\n$3\r\nGET\r\n$1\r\nk\r\n");
    SEED("\0get k\r\n");
    SEED("\0\200\0\0\1\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0\0\0\0\0\0k");
    SEED("\1ab\1\0\0\1\0\0\0\0\0\0\2db\0\0\1\0\1");
}
