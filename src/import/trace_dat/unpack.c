#include "import/trace_dat/unpack.h"

#include <zlib.h>
#include <zstd.h>

#include "import/tracepoints/take.h"

// The largest block is the kernel's symbols, at 5 to 20 MB.
enum { LARGEST_BLOCK = 64 << 20 };

struct sxt_error *sxt_dat_unpacker_init(struct sxt_dat_unpacker *unpacker, struct sxt_str algorithm)
{
    unpacker->zlib = sxt_str_is(algorithm, "zlib");
    if (sxt_str_is(algorithm, "zstd"))
        unpacker->zstd = SXT_TRY_ALLOC(ZSTD_createDCtx());
    else if (!unpacker->zlib && !sxt_str_is(algorithm, "none"))
        return sxt_error_hint(
            sxt_fail(SXT_E_UNSUPPORTED, "the file is compressed with neither zstd nor zlib"),
            "try `trace-cmd convert --compression none`");
    return NULL;
}

void sxt_dat_unpacker_deinit(struct sxt_dat_unpacker *unpacker)
{
    ZSTD_freeDCtx(unpacker->zstd);
    sxt_text_deinit(&unpacker->buffer);
}

static struct sxt_error *read_block(struct sxt_byte_source *source, uint64_t *size, struct sxt_str *packed)
{
    uint64_t packed_size;
    SXT_TRY(sxt_source_number(source, 4, &packed_size));
    SXT_TRY(sxt_source_number(source, 4, size));
    if (*size > LARGEST_BLOCK || packed_size > LARGEST_BLOCK)
        return sxt_source_blame(source, sxt_fail(SXT_E_CORRUPT, "a compressed block claims more than %d MiB",
                                                 LARGEST_BLOCK >> 20));
    return sxt_source_bytes(source, packed_size, packed);
}

struct sxt_error *sxt_dat_unpack(struct sxt_dat_unpacker *unpacker, struct sxt_byte_source *source,
                                 struct sxt_str *ret)
{
    uint64_t start = source->at, size = 0;
    struct sxt_str packed = {0};
    struct sxt_error *err = read_block(source, &size, &packed);
    if (err) {
        source->at = source->end;
        return err;
    }
    char *out = SXT_TRY_ALLOC(sxt_text_reserve(&unpacker->buffer, size));
    uLongf got = size;
    bool good;
    if (unpacker->zstd) {
        got = ZSTD_decompressDCtx(unpacker->zstd, out, size, packed.data, packed.length);
        good = !ZSTD_isError(got);
    } else {
        good = unpacker->zlib &&
               uncompress((Bytef *)out, &got, (const Bytef *)packed.data, packed.length) == Z_OK;
    }
    if (!good)
        return sxt_error_at_offset(sxt_fail(SXT_E_CORRUPT, "a compressed block is damaged"), source->path,
                                   start);
    *ret = (struct sxt_str){out, got};
    return NULL;
}
