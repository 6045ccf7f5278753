#include "ctf/origin.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/file.h"
#include "ctf/packet.h"

enum { HEAD_BYTES = 64 << 10, UNTIMED_SIZES_OFFSET = 32 };

// No other producer spells its packet header in either of these ways.
static bool is_our_metadata(const char *path)
{
    static const char *const marks[] = {
        "\n\t\tinteger { size = 64; signed = 0; base = 10; align = 8; } stream_instance_id;\n\t} align(8);\n",
        "\n  {\"name\": \"stream_instance_id\", \"field-class\": {\"type\": "
        "\"fixed-length-unsigned-integer\", "
        "\"roles\": [\"data-stream-id\"], \"length\": 64, "};
    char head[HEAD_BYTES];
    size_t length = sxt_read_head(path, head, sizeof(head));
    return memmem(head, length, marks[0], strlen(marks[0])) ||
           memmem(head, length, marks[1], strlen(marks[1]));
}

static bool is_untimed(const uint8_t *head)
{
    uint64_t content = sxt_load_le64(head + UNTIMED_SIZES_OFFSET);
    return content && (content + 7) / 8 * 8 == sxt_load_le64(head + UNTIMED_SIZES_OFFSET + 8);
}

static bool has_our_metadata(struct sxt_str folder, const char *up)
{
    char path[PATH_MAX];
    return snprintf(path, sizeof(path), "%.*s%smetadata", SXT_STR_ARGS(folder), up) < PATH_MAX &&
           is_our_metadata(path);
}

// A stream with times has an index, unless someone has removed them all. A copy under another name has none.
static bool is_accounted_for(struct sxt_str folder, const char *name)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof(path), "%.*sindex/%s.idx", SXT_STR_ARGS(folder), name) >= PATH_MAX)
        return false;
    bool indexed = access(path, F_OK) == 0;
    *strrchr(path, '/') = '\0';
    return indexed || access(path, F_OK) != 0;
}

enum sxt_file_origin sxt_ctf_origin(const char *path)
{
    static const uint8_t index_magic[] = {0xc1, 0xf1, 0xdc, 0xc1};
    const char *name = sxt_file_name(path), *dot = strrchr(name, '.');
    struct sxt_str folder = {path, (size_t)(name - path)};
    if (strcmp(name, "metadata") == 0)
        return is_our_metadata(path) ? SXT_ORIGIN_OURS : SXT_ORIGIN_OTHER_TRACE;
    if (strcmp(name, SXT_SIDEBAND_FILE) == 0 || strcmp(name, SXT_KALLSYMS_FILE) == 0 ||
        strcmp(name, SXT_SOURCE_FILE) == 0)
        return has_our_metadata(folder, "") ? SXT_ORIGIN_OURS : SXT_ORIGIN_OTHER;
    uint8_t head[UNTIMED_SIZES_OFFSET + 16];
    if (sxt_read_head(path, head, sizeof(head)) < sizeof(head))
        return SXT_ORIGIN_OTHER;
    if (memcmp(head, index_magic, sizeof(index_magic)) == 0 && dot && strcmp(dot, ".idx") == 0)
        return has_our_metadata(folder, "../") ? SXT_ORIGIN_OURS : SXT_ORIGIN_OTHER;
    if (sxt_load_le32(head) != SXT_PACKET_MAGIC)
        return SXT_ORIGIN_OTHER;
    return has_our_metadata(folder, "") && (is_untimed(head) || is_accounted_for(folder, name))
               ? SXT_ORIGIN_OURS
               : SXT_ORIGIN_OTHER_TRACE;
}
