// protobuf.h: appends fields in protobuf's wire format. Lack of memory is remembered by the text.
#pragma once

#include "base/text.h"
#include "base/varint.h"

enum sxt_wire_type { SXT_WIRE_VARINT = 0, SXT_WIRE_FIXED64 = 1, SXT_WIRE_BYTES = 2 };

// A length always takes four bytes, so that it can be filled in afterwards.
enum { SXT_PB_LENGTH_BYTES = 4, SXT_PB_LARGEST = (1 << 28) - 1 };

static inline void sxt_pb_varint(struct sxt_text *out, uint64_t value)
{
    char *at = sxt_text_reserve(out, SXT_MAX_VARINT);
    if (at)
        sxt_text_commit(out, (char *)sxt_put_varint((uint8_t *)at, value));
}

// Any integer, boolean or enumeration; a negative one as two's complement.
static inline void sxt_pb_number(struct sxt_text *out, unsigned field, uint64_t value)
{
    sxt_pb_varint(out, field << 3 | SXT_WIRE_VARINT);
    sxt_pb_varint(out, value);
}

static inline void sxt_pb_fixed64(struct sxt_text *out, unsigned field, uint64_t value)
{
    uint8_t bytes[sizeof(value)];
    sxt_store_le64(bytes, value);
    sxt_pb_varint(out, field << 3 | SXT_WIRE_FIXED64);
    sxt_text_append(out, bytes, sizeof(bytes));
}

// Starts a message or a string. Give the result to sxt_pb_close after its content.
static inline size_t sxt_pb_open(struct sxt_text *out, unsigned field)
{
    sxt_pb_varint(out, field << 3 | SXT_WIRE_BYTES);
    sxt_text_append(out, "\0\0\0", SXT_PB_LENGTH_BYTES);
    return out->length;
}

static inline void sxt_pb_close(struct sxt_text *out, size_t start)
{
    size_t length = out->length - start;
    out->failed |= length > SXT_PB_LARGEST;
    for (unsigned i = 0; !out->failed && i < SXT_PB_LENGTH_BYTES; i++, length >>= 7)
        out->data[start - SXT_PB_LENGTH_BYTES + i] =
            (char)((length & 0x7f) | (i + 1 < SXT_PB_LENGTH_BYTES ? 0x80 : 0));
}
