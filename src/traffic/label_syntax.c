#include "traffic/label_syntax.h"

bool sxt_is_among(struct sxt_str word, const char *words)
{
    for (const char *end; (end = strchr(words, ' ')); words = end + 1) {
        if ((size_t)(end - words) == word.length && strncasecmp(words, word.data, word.length) == 0)
            return true;
    }
    return false;
}

size_t sxt_run_of(struct sxt_str text, const char *set)
{
    size_t length = 0;
    while (length < text.length && text.data[length] && strchr(set, text.data[length]))
        length++;
    return length;
}
