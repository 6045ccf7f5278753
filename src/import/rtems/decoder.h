// decoder.h: takes base64 and zlib off a record stream, in pieces of any size and in constant memory.
#pragma once

#define ZLIB_CONST
#include <zlib.h>

#include "base/error.h"

// Where plain record bytes go.
struct sxt_rtems_sink {
    struct sxt_error *(*feed)(void *context, const void *bytes, size_t size);
    struct sxt_error *(*restart)(void *context); // A dump begins.
    // Takes an error that cost part of the input, after which reading went on.
    struct sxt_error *(*flaw)(void *context, struct sxt_error *err);
    void *context;
};

// Set the first three members and zero the rest.
struct sxt_rtems_decoder {
    const struct sxt_rtems_sink *sink;
    bool base64, zlib;

    bool broken;     // The last error was in the encoding, and not the sink's. It names no file.
    uint64_t offset; // Of the next byte, or of the one at fault.
    uint32_t bits;
    unsigned bit_count;
    bool inflating, inflated;
    z_stream stream;
};

SXT_MUST_USE struct sxt_error *sxt_rtems_decode(struct sxt_rtems_decoder *decoder, const void *bytes,
                                                size_t size);
// Fails if the encoding is unfinished.
SXT_MUST_USE struct sxt_error *sxt_rtems_decode_end(struct sxt_rtems_decoder *decoder);
void sxt_rtems_decoder_deinit(struct sxt_rtems_decoder *decoder);
SXT_DEFINE_AUTO_VALUE(sxt_rtems_decoder)

// The value of a base64 digit, or -1.
static inline int sxt_base64_digit(unsigned char c)
{
    if (c >= 'A' && c <= 'Z')
        return c - 'A';
    if (c >= 'a' && c <= 'z')
        return c - 'a' + 26;
    if (c >= '0' && c <= '9')
        return c - '0' + 52;
    return c == '+' ? 62 : c == '/' ? 63 : -1;
}
