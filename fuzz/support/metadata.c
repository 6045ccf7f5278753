#include "ctf/metadata.h"

#include "harness.h"

static void parse(const char *path, const void *bytes, size_t size)
{
    // A copy of the exact size, so that the sanitizer sees a read past its end.
    SXT_AUTO_FREE char *copy = must(malloc(size ? size : 1));
    if (size)
        memcpy(copy, bytes, size);
    SXT_AUTO(sxt_trace_class) struct sxt_trace_class *trace = NULL;
    if (!fuzz_refused(sxt_metadata_parse(path, (struct sxt_str){copy, size}, NULL, &trace)) &&
        !trace->stream_count)
        fuzz_fail("a trace class without a stream class");
}

void fuzz_metadata(const uint8_t *data, size_t size)
{
    SXT_AUTO(sxt_text) struct sxt_text path = {0}, text = {0};
    sxt_text_printf(&path, "%s/metadata", fuzz_folder()->path);
    temp_trace_write(fuzz_folder(), "metadata", data, size);
    if (!fuzz_refused(sxt_metadata_read(sxt_text_string(&path), NULL, &text)))
        parse(sxt_text_string(&path), text.data, text.length);
}

static void seed_in_packets(const struct sxt_text *text, uint8_t major, bool big_endian)
{
    enum { PIECE = 700, PADDING = 5 };
    static const uint8_t zeros[20];
    struct bit_writer out = {0};
    size_t header = major == 2 ? 44 : 37;
    for (size_t at = 0; at < text->length; at += PIECE) {
        size_t length = SXT_MIN(text->length - at, (size_t)PIECE);
        bits_put(&out, 0x75d11d57, 32, big_endian);
        bits_put_bytes(&out, zeros, sizeof(zeros)); // The UUID and the checksum.
        bits_put(&out, 8 * (header + length), 32, big_endian);
        bits_put(&out, 8 * (header + length + PADDING), 32, big_endian);
        bits_put_bytes(&out, (uint8_t[8]){0, 0, 0, major, major == 2 ? 0 : 8}, major == 2 ? 8 : 5);
        if (major == 2)
            bits_put(&out, 8 * header, 32, big_endian);
        bits_put_bytes(&out, text->data + at, length);
        bits_put_bytes(&out, zeros, PADDING);
    }
    fuzz_seed(out.bytes.data, out.bytes.length);
    bit_writer_deinit(&out);
}

void fuzz_seed_metadata(gen_metadata_writer *write_metadata, uint8_t major)
{
    for (uint64_t seed = 1; seed <= 60; seed++) {
        SXT_AUTO(gen_trace) struct gen_trace *trace = gen_trace_create(seed, write_metadata);
        SXT_AUTO(sxt_text) struct sxt_text text = {0};
        write_metadata(trace, &text);
        if (seed % 5)
            fuzz_seed(text.data, text.length);
        else
            seed_in_packets(&text, major, trace->big_endian);
    }
}
