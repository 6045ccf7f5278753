// Reads a file of symbols as users save it: perhaps compressed, or in UTF-16.
#include <archive.h>
#include <iconv.h>

#include "base/file.h"
#include "base/value.h"
#include "symbols/table.h"

enum { MAX_TEXT_BYTES = 256 << 20, STEP = 1 << 18 };

static void decompressor_cleanup(struct archive **archive)
{
    archive_read_free(*archive);
}

static bool is_compressed(struct sxt_str text)
{
    return sxt_str_starts(text, "\x1f\x8b") || sxt_str_starts(text, "\3757zXZ") ||
           sxt_str_starts(text, "\x28\xb5\x2f\xfd") || sxt_str_starts(text, "BZh");
}

static struct sxt_error *decompress(const char *path, struct sxt_text *text)
{
    SXT_AUTO(sxt_text) struct sxt_text packed = *text;
    *text = (struct sxt_text){0};
    SXT_AUTO(decompressor) struct archive *archive = SXT_TRY_ALLOC(archive_read_new());
    archive_read_support_filter_gzip(archive);
    archive_read_support_filter_xz(archive);
    archive_read_support_filter_zstd(archive);
    archive_read_support_filter_bzip2(archive);
    archive_read_support_format_raw(archive);
    struct archive_entry *entry;
    la_ssize_t got = -1;
    if (archive_read_open_memory(archive, packed.data, packed.length) == ARCHIVE_OK &&
        archive_read_next_header(archive, &entry) == ARCHIVE_OK) {
        do {
            if (text->length > MAX_TEXT_BYTES)
                return sxt_fail(SXT_E_LIMIT, "%s unpacks to more than 256 MiB", path);
            char *out = SXT_TRY_ALLOC(sxt_text_reserve(text, STEP));
            got = archive_read_data(archive, out, STEP);
            sxt_text_commit(text, out + SXT_MAX(got, 0));
        } while (got > 0);
    }
    const char *why = archive_error_string(archive);
    return got ? sxt_fail(SXT_E_CORRUPT, "%s cannot be unpacked: %s", path, why ? why : "it is damaged")
               : NULL;
}

// PowerShell's `>` writes UTF-16.
static struct sxt_error *from_utf16(const char *path, struct sxt_text *text)
{
    SXT_AUTO(sxt_text) struct sxt_text wide = *text;
    *text = (struct sxt_text){0};
    size_t left = wide.length, room = 2 * wide.length;
    char *in = wide.data, *out = SXT_TRY_ALLOC(sxt_text_reserve(text, room));
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return sxt_fail_errno(path, "read UTF-16");
    bool whole = iconv(converter, &in, &left, &out, &room) != (size_t)-1;
    struct sxt_error *err = whole ? NULL : sxt_fail_errno(path, "read UTF-16");
    iconv_close(converter);
    sxt_text_commit(text, out);
    return err;
}

struct sxt_error *sxt_symbol_table_load_text(struct sxt_symbol_table *table, const char *path, char **ret)
{
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    SXT_TRY(sxt_read_file(path, MAX_TEXT_BYTES, &text));
    if (is_compressed((struct sxt_str){sxt_text_string(&text), text.length}))
        SXT_TRY(decompress(path, &text));
    const char *start = sxt_text_string(&text);
    if (strncmp(start, "\xff\xfe", 2) == 0 || strncmp(start, "\xfe\xff", 2) == 0)
        SXT_TRY(from_utf16(path, &text));
    *ret = SXT_TRY_ALLOC(sxt_arena_copy(&table->arena, sxt_text_string(&text), text.length));
    if (strncmp(*ret, "\xef\xbb\xbf", 3) == 0)
        *ret += 3;
    return NULL;
}
