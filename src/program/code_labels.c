#include "program/code_labels.h"

#include "base/digits.h"
#include "base/text.h"

// No processor has code in the middle of the 64-bit range.
#define FIRST_STAND_IN UINT64_C(0x7ffe000000000000)

static bool parse_address(struct sxt_str text, uint64_t *ret)
{
    if (text.length < 3 || text.length > 18 || memcmp(text.data, "0x", 2) != 0)
        return false;
    *ret = 0;
    for (size_t i = 2; i < text.length; i++) {
        unsigned digit = sxt_digit_value(text.data[i]);
        if (digit >= 16)
            return false;
        *ret = *ret << 4 | digit;
    }
    return true;
}

struct sxt_error *sxt_code_labels_address(struct sxt_code_labels *labels, struct sxt_str text, uint64_t *ret)
{
    if (parse_address(text, ret))
        return NULL;
    // An entry and its exit may be on different lines, so the line is no part of the key.
    const char *end = text.data + text.length, *at = memmem(text.data, text.length, " at ", 4);
    at = at && memchr(at, ':', (size_t)(end - at)) ? at : NULL; // A marker's name may have the word too.
    struct sxt_str source = at ? (struct sxt_str){at + 4, (size_t)(end - at - 4)} : sxt_str("");
    const char *colon = memrchr(source.data, ':', source.length);
    SXT_AUTO(sxt_text) struct sxt_text key = {0};
    sxt_text_append(&key, text.data, (size_t)((at ? at : end) - text.data));
    sxt_text_char(&key, 0);
    sxt_text_append(&key, source.data, colon ? (size_t)(colon - source.data) : source.length);
    SXT_TRY(sxt_text_error(&key));
    uint32_t number;
    SXT_TRY(sxt_intern(&labels->functions, (struct sxt_str){key.data, key.length}, &number));
    *ret = FIRST_STAND_IN + number;
    if (number < labels->sources.count)
        return NULL;
    if (!source.length || sxt_str_equal(source, sxt_str("<invalid>:0")))
        return SXT_PUSH(&labels->sources, NULL);
    const char *kept = sxt_arena_copy(&labels->functions.arena, source.data, source.length);
    return kept ? SXT_PUSH(&labels->sources, kept) : sxt_no_memory();
}

bool sxt_code_labels_find(const struct sxt_code_labels *labels, uint64_t address, const char **function,
                          const char **source)
{
    uint64_t number = address - FIRST_STAND_IN;
    if (number >= labels->sources.count)
        return false;
    *function = labels->functions.strings.items[number].data;
    *source = labels->sources.items[number];
    return true;
}

void sxt_code_labels_deinit(struct sxt_code_labels *labels)
{
    sxt_interner_deinit(&labels->functions);
    free(labels->sources.items);
}
