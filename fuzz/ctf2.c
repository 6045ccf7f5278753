// CTF 2 metadata, as JSON fragments and in packets.
#include "support/ctf2_sample.h"
#include "support/harness.h"

const char fuzz_words[] =
    "\x1e null true false [] {} \\u0000 \\ud83d\\ude00 -1 1e9 65536 4294967296 -9223372036854775808 "
    "18446744073709551615 \"type\": \"name\": \"length\": \"alignment\": \"minimum-alignment\": \"roles\": "
    "\"mappings\": \"flags\": \"origin\": \"path\": \"uuid\": \"uid\": \"extensions\": \"attributes\": "
    "\"user-attributes\": \"field-class\": \"field-class-alias\" \"structure\" \"variant\" \"optional\" "
    "static-length- dynamic-length- fixed-length- variable-length- blob array string boolean bit-array "
    "bit-map signed-enumeration utf-16be utf-32le last-to-first packet-header event-record-payload "
    "default-clock-timestamp event-record-class-id metadata-stream-uuid packet-total-length";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_metadata(data, size);
    return 0;
}

void fuzz_make_seeds(void)
{
    SXT_AUTO(sxt_text) struct sxt_text sample = {0};
    ctf2_sample_metadata(&sample);
    fuzz_seed(sample.data, sample.length);
    fuzz_seed_metadata(gen_write_ctf2, 2);
    fuzz_seed_metadata(gen_write_ctf2_aliased, 2);
}
