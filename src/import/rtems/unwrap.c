#include "import/rtems/unwrap.h"

#include <string.h>

#include "import/rtems/converter.h"

struct header {
    uint8_t bytes[SXT_RTEMS_HEADER_SIZE];
    size_t size;
};

static struct sxt_error *collect_header(void *context, const void *bytes, size_t size)
{
    struct header *header = context;
    size = SXT_MIN(size, sizeof(header->bytes) - header->size);
    memcpy(header->bytes + header->size, bytes, size);
    header->size += size;
    return NULL;
}

// Editors on Windows put one before text.
static size_t byte_order_mark(const struct sxt_rtems_unwrapper *unwrapper, bool base64)
{
    if (!base64 || unwrapper->opening_size < 3)
        return 0;
    return memcmp(unwrapper->opening, "\xef\xbb\xbf", 3) == 0 ? 3
           : memcmp(unwrapper->opening, "\xff\xfe", 2) == 0   ? 2
                                                              : 0;
}

static bool yields_header(const struct sxt_rtems_unwrapper *unwrapper, bool base64, bool zlib)
{
    struct header header = {0};
    struct sxt_rtems_sink sink = {.feed = collect_header, .context = &header};
    SXT_AUTO(sxt_rtems_decoder)
    struct sxt_rtems_decoder decoder = {.sink = &sink, .base64 = base64, .zlib = zlib};
    size_t skip = byte_order_mark(unwrapper, base64);
    sxt_error_destroy(sxt_rtems_decode(&decoder, unwrapper->opening + skip, unwrapper->opening_size - skip));
    return sxt_rtems_is_header(header.bytes, header.size);
}

// Gives false while more bytes could change the verdict.
static bool recognise(struct sxt_rtems_unwrapper *unwrapper, bool at_end)
{
    struct sxt_rtems_wrapping *wrapping = &unwrapper->wrapping;
    if (wrapping->base64 || wrapping->zlib || wrapping->log)
        return at_end || unwrapper->opening_size >= SXT_RTEMS_HEADER_SIZE;
    for (unsigned form = 0; form < 4; form++) {
        if (yields_header(unwrapper, form & 1, form & 2)) {
            *wrapping = (struct sxt_rtems_wrapping){.base64 = form & 1, .zlib = form & 2};
            return true;
        }
    }
    wrapping->log = at_end || unwrapper->opening_size == sizeof(unwrapper->opening);
    return wrapping->log;
}

static struct sxt_error *placed(const struct sxt_rtems_unwrapper *unwrapper, struct sxt_error *err)
{
    return err && unwrapper->decoder.broken
               ? sxt_error_at_offset(err, unwrapper->name, unwrapper->decoder.offset)
               : err;
}

static struct sxt_error *pass_on(struct sxt_rtems_unwrapper *unwrapper, const uint8_t *bytes, size_t size)
{
    return unwrapper->console ? sxt_rtems_console_read(unwrapper->console, bytes, size)
                              : placed(unwrapper, sxt_rtems_decode(&unwrapper->decoder, bytes, size));
}

static struct sxt_error *start_if_known(struct sxt_rtems_unwrapper *unwrapper, bool at_end)
{
    if (unwrapper->started || !recognise(unwrapper, at_end))
        return NULL;
    unwrapper->started = true;
    struct sxt_rtems_wrapping wrapping = unwrapper->wrapping;
    size_t skip = byte_order_mark(unwrapper, wrapping.base64);
    unwrapper->decoder = (struct sxt_rtems_decoder){
        .sink = unwrapper->sink, .base64 = wrapping.base64, .zlib = wrapping.zlib, .offset = skip};
    if (wrapping.log)
        SXT_TRY(sxt_rtems_console_create(unwrapper->name, unwrapper->sink, &unwrapper->console));
    return pass_on(unwrapper, unwrapper->opening + skip, unwrapper->opening_size - skip);
}

struct sxt_error *sxt_rtems_unwrap(struct sxt_rtems_unwrapper *unwrapper, const void *bytes, size_t size)
{
    size_t held = 0;
    if (!unwrapper->started) {
        held = SXT_MIN(size, sizeof(unwrapper->opening) - unwrapper->opening_size);
        memcpy(unwrapper->opening + unwrapper->opening_size, bytes, held);
        unwrapper->opening_size += held;
        SXT_TRY(start_if_known(unwrapper, false));
    }
    return held < size ? pass_on(unwrapper, (const uint8_t *)bytes + held, size - held) : NULL;
}

struct sxt_error *sxt_rtems_unwrap_end(struct sxt_rtems_unwrapper *unwrapper)
{
    SXT_TRY(start_if_known(unwrapper, true));
    return unwrapper->console ? sxt_rtems_console_end(unwrapper->console)
                              : placed(unwrapper, sxt_rtems_decode_end(&unwrapper->decoder));
}

void sxt_rtems_unwrapper_deinit(struct sxt_rtems_unwrapper *unwrapper)
{
    sxt_rtems_decoder_deinit(&unwrapper->decoder);
    sxt_rtems_console_destroy(unwrapper->console);
}
