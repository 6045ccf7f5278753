#include "support/bit_writer.h"

#include "support/testing.h"

static void move_to(struct bit_writer *writer, uint64_t at)
{
    sxt_text_repeat(&writer->bytes, '\xa5', (at + 7) / 8 - writer->bytes.length);
    assert_ok(sxt_text_error(&writer->bytes));
    writer->at = at;
}

void bits_align(struct bit_writer *writer, uint64_t alignment)
{
    move_to(writer, (writer->at + alignment - 1) / alignment * alignment);
}

void bits_patch(struct bit_writer *writer, uint64_t at, uint64_t value, unsigned count, bool big_endian)
{
    for (unsigned i = 0; i < count; i++, at++) {
        unsigned bit = value >> (big_endian ? count - 1 - i : i) & 1,
                 place = big_endian ? 7 - at % 8 : at % 8;
        uint8_t *byte = (uint8_t *)writer->bytes.data + at / 8;
        *byte = (uint8_t)((*byte & ~(1U << place)) | bit << place);
    }
}

void bits_put(struct bit_writer *writer, uint64_t value, unsigned count, bool big_endian)
{
    move_to(writer, writer->at + count);
    bits_patch(writer, writer->at - count, value, count, big_endian);
}

void bits_pad(struct bit_writer *writer, size_t size)
{
    move_to(writer, (writer->bytes.length + size) * 8);
}

void bits_put_bytes(struct bit_writer *writer, const void *bytes, size_t size)
{
    sxt_text_append(&writer->bytes, bytes, size);
    bits_pad(writer, 0);
}

void bit_writer_deinit(struct bit_writer *writer)
{
    sxt_text_deinit(&writer->bytes);
}
