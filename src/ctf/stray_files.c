#include "ctf/stray_files.h"

#include <ctype.h>

#include "base/array.h"
#include "base/escape.h"
#include "base/file.h"
#include "base/names.h"

static bool has_signature(struct sxt_str start)
{
    static const struct {
        size_t at;
        const char *bytes;
    } signatures[] = {{0, "\177ELF"},
                      {0, "\x1f\x8b\x08"},
                      {0, "PK\3\4"},
                      {0, "\xfd"
                          "7zXZ"},
                      {0, "\x28\xb5\x2f\xfd"},
                      {4, "1AY&SY"},
                      {257, "ustar"},
                      {0, "\x89PNG"},
                      {0, "%PDF-"},
                      {6, "JFIF"},
                      {0, "SQLite format"},
                      {0, "PERFILE2"},
                      {0, "\xd0\xcf\x11\xe0"}};
    for (size_t i = 0; i < SXT_COUNT(signatures); i++) {
        size_t at = signatures[i].at, length = strlen(signatures[i].bytes);
        if (at + length <= start.length && memcmp(start.data + at, signatures[i].bytes, length) == 0)
            return true;
    }
    return false;
}

// Lines of UTF-8, the last of which may be cut.
static bool is_text(struct sxt_str start)
{
    for (size_t at = 0, length; at + 4 < start.length; at += length) {
        uint32_t code;
        length = sxt_utf8_decode((struct sxt_str){start.data + at, start.length - at}, &code);
        if (!length || (code < ' ' && !isspace((int)code)))
            return false;
    }
    return start.length >= 8 && memchr(start.data, '\n', start.length);
}

static bool ends_in_a_number(const char *name)
{
    return *name && isdigit((uint8_t)name[strlen(name) - 1]);
}

bool sxt_is_plainly_no_stream(const char *path, struct sxt_str start)
{
    static const char *const names[] = {"README*", "LICENSE*", "*.md",   "*.txt",     "*.log", "*.json",
                                        "*.csv",   "*.ref",    "*.yaml", "*.yml",     "*.xml", "*.sh",
                                        "*.py",    "*.tsdl",   "*~",     "metadata.*"};
    const char *name = sxt_file_name(path);
    if (!start.length)
        return false;
    bool no_zero = !memchr(start.data, 0, start.length);
    if (no_zero && SXT_ANY(i, SXT_COUNT(names), sxt_wildcard_match(sxt_str(names[i]), sxt_str(name))))
        return true;
    // `channel0_1.gz` is a stream, though not one that can be read.
    const char *dot = strchr(name, '.'), *end = dot ? dot : name + strlen(name);
    bool numbered = end > name && isdigit((uint8_t)end[-1]) && memchr(name, '_', (size_t)(end - name));
    return has_signature(start) ? !numbered || memcmp(start.data, "\177ELF", 4) == 0
                                : no_zero && is_text(start) && !ends_in_a_number(name);
}

static size_t stem_length(const char *name)
{
    size_t length = strcspn(name, ".");
    while (length && (isdigit((uint8_t)name[length - 1]) || name[length - 1] == '_'))
        length--;
    return length;
}

bool sxt_is_named_like_a_stream(const char *path, const char *sound)
{
    const char *name = sxt_file_name(path), *other = sxt_file_name(sound);
    const char *extension = strrchr(name, '.'), *others = strrchr(other, '.');
    if (extension ? others && strcmp(extension, others) == 0
                  : ends_in_a_number(name) || !ends_in_a_number(other))
        return true;
    return stem_length(name) == stem_length(other) && strncmp(name, other, stem_length(name)) == 0;
}

bool sxt_is_numbered_file(const char *path, const char *stem)
{
    const char *name = sxt_file_name(path);
    size_t length = strlen(stem);
    return strncmp(name, stem, length) == 0 && !name[length + strspn(name + length, "0123456789")];
}
