#include "import/tracepoints/byte_source.h"

#include <inttypes.h>

#include "base/file.h"

enum { LONGEST_STRING = 512, LARGEST_BLOCK = 64 << 20 };

void sxt_byte_source_deinit(struct sxt_byte_source *source)
{
    sxt_text_deinit(&source->buffer);
}

struct sxt_error *sxt_source_blame(const struct sxt_byte_source *source, struct sxt_error *err)
{
    return sxt_error_at_offset(err, source->path, source->origin + source->at);
}

static uint64_t bytes_left(const struct sxt_byte_source *source)
{
    return source->at < source->end ? source->end - source->at : 0;
}

static struct sxt_error *cut_short(const struct sxt_byte_source *source, uint64_t size, uint64_t left)
{
    return sxt_source_blame(source, sxt_fail(SXT_E_CORRUPT,
                                             "the data is cut short or damaged: %" PRIu64
                                             " bytes should follow, and %" PRIu64 " do",
                                             size, left));
}

struct sxt_error *sxt_source_bytes(struct sxt_byte_source *source, uint64_t size, struct sxt_str *ret)
{
    if (size > bytes_left(source))
        return cut_short(source, size, bytes_left(source));
    if (!size) {
        *ret = sxt_str("");
    } else if (source->memory) {
        *ret = (struct sxt_str){source->memory + source->at, size};
    } else {
        if (size > LARGEST_BLOCK)
            return sxt_source_blame(
                source, sxt_fail(SXT_E_LIMIT, "a section is larger than %d MiB", LARGEST_BLOCK >> 20));
        char *room = SXT_TRY_ALLOC(sxt_text_reserve(&source->buffer, size));
        size_t got;
        SXT_TRY(sxt_read_at(source->fd, source->path, room, size, source->at, &got));
        if (got < size)
            return cut_short(source, size, got);
        *ret = (struct sxt_str){room, size};
    }
    source->at += size;
    return NULL;
}

struct sxt_error *sxt_source_string(struct sxt_byte_source *source, struct sxt_str *ret)
{
    struct sxt_str ahead;
    SXT_TRY(sxt_source_bytes(source, SXT_MIN(bytes_left(source), LONGEST_STRING), &ahead));
    source->at -= ahead.length;
    *ret = (struct sxt_str){ahead.data, strnlen(ahead.data, ahead.length)};
    if (ret->length == ahead.length)
        return sxt_source_blame(
            source, sxt_fail(SXT_E_CORRUPT, "the data is cut short or damaged: a name has no end"));
    source->at += ret->length + 1;
    return NULL;
}

struct sxt_error *sxt_source_number(struct sxt_byte_source *source, unsigned size, uint64_t *ret)
{
    struct sxt_str bytes;
    SXT_TRY(sxt_source_bytes(source, size, &bytes));
    *ret = sxt_load_number(bytes.data, size, source->big_endian);
    return NULL;
}

struct sxt_error *sxt_source_block(struct sxt_byte_source *source, unsigned size, struct sxt_str *ret)
{
    uint64_t length;
    SXT_TRY(sxt_source_number(source, size, &length));
    return sxt_source_bytes(source, length, ret);
}
