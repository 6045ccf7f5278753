#include "import/rtems/decoder.h"

#include <string.h>

enum { PIECE_SIZE = 1 << 14 };

static struct sxt_error *broken(struct sxt_rtems_decoder *decoder, struct sxt_error *err)
{
    decoder->broken = true;
    return err;
}

static bool is_blank(uint8_t c)
{
    return c == ' ' || (c >= '\t' && c <= '\r') || c == 0;
}

// A line end or padding after the stream holds nothing; anything else would be lost unnoticed.
static struct sxt_error *check_trailer(struct sxt_rtems_decoder *decoder)
{
    for (z_stream *stream = &decoder->stream; stream->avail_in; stream->avail_in--, stream->next_in++) {
        if (!is_blank(*stream->next_in))
            return broken(decoder, sxt_fail(SXT_E_CORRUPT, "more data follows the end of the zlib stream"));
    }
    return NULL;
}

static struct sxt_error *inflate_piece(struct sxt_rtems_decoder *decoder, const uint8_t *bytes, size_t size)
{
    z_stream *stream = &decoder->stream;
    stream->next_in = bytes;
    stream->avail_in = (uInt)size;
    if (!decoder->inflating && inflateInit(stream) != Z_OK)
        return sxt_no_memory();
    decoder->inflating = true;
    while (!decoder->inflated) {
        uint8_t plain[PIECE_SIZE];
        stream->next_out = plain;
        stream->avail_out = sizeof(plain);
        int status = inflate(stream, Z_NO_FLUSH);
        size_t length = sizeof(plain) - stream->avail_out;
        stream->next_out = NULL;
        if (length)
            SXT_TRY(decoder->sink->feed(decoder->sink->context, plain, length));
        if (status == Z_MEM_ERROR)
            return sxt_no_memory();
        if (status != Z_OK && status != Z_BUF_ERROR && status != Z_STREAM_END)
            return broken(decoder, sxt_fail(SXT_E_CORRUPT, "the zlib stream is damaged here or earlier: %s",
                                            stream->msg ? stream->msg : zError(status)));
        decoder->inflated = status == Z_STREAM_END;
        if (length < sizeof(plain) && !stream->avail_in)
            break;
    }
    return check_trailer(decoder);
}

static struct sxt_error *take_binary(struct sxt_rtems_decoder *decoder, const uint8_t *bytes, size_t size)
{
    if (!size)
        return NULL;
    return decoder->zlib ? inflate_piece(decoder, bytes, size)
                         : decoder->sink->feed(decoder->sink->context, bytes, size);
}

static struct sxt_error *take_base64(struct sxt_rtems_decoder *decoder, const uint8_t *text, size_t size)
{
    uint8_t binary[PIECE_SIZE];
    size_t length = 0, at = 0;
    for (; at < size; at++) {
        int digit = sxt_base64_digit(text[at]);
        if (digit >= 0) {
            decoder->bits = decoder->bits << 6 | (uint32_t)digit;
            decoder->bit_count += 6;
        } else if (text[at] == '=' && decoder->bit_count != 6) {
            decoder->bit_count = 0;
        } else if (!is_blank(text[at])) {
            break;
        }
        if (decoder->bit_count >= 8) {
            decoder->bit_count -= 8;
            binary[length++] = (uint8_t)(decoder->bits >> decoder->bit_count);
        }
    }
    decoder->offset += at;
    SXT_TRY(take_binary(decoder, binary, length));
    if (at < size)
        return broken(decoder, sxt_fail(SXT_E_CORRUPT, "byte 0x%02x cannot be here in base64", text[at]));
    return NULL;
}

struct sxt_error *sxt_rtems_decode(struct sxt_rtems_decoder *decoder, const void *bytes, size_t size)
{
    if (!decoder->base64 && !decoder->zlib) {
        decoder->offset += size;
        return take_binary(decoder, bytes, size);
    }
    for (size_t at = 0; at < size; at += PIECE_SIZE) {
        const uint8_t *piece = (const uint8_t *)bytes + at;
        size_t length = SXT_MIN(size - at, (size_t)PIECE_SIZE);
        if (decoder->base64) {
            SXT_TRY(take_base64(decoder, piece, length));
            continue;
        }
        struct sxt_error *err = inflate_piece(decoder, piece, length);
        decoder->offset += length - decoder->stream.avail_in;
        SXT_TRY(err);
    }
    return NULL;
}

struct sxt_error *sxt_rtems_decode_end(struct sxt_rtems_decoder *decoder)
{
    if (decoder->inflating && !decoder->inflated)
        return broken(decoder, sxt_fail(SXT_E_CORRUPT, "the zlib stream is cut short"));
    if (decoder->bit_count == 6)
        return broken(decoder, sxt_fail(SXT_E_CORRUPT, "the base64 text is cut short"));
    return NULL;
}

void sxt_rtems_decoder_deinit(struct sxt_rtems_decoder *decoder)
{
    if (decoder->inflating)
        inflateEnd(&decoder->stream);
    memset(decoder, 0, sizeof(*decoder));
}
