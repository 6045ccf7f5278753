// take.h: takes words and numbers from the front of text. A function that gives false has taken nothing.
#pragma once

#include "base/digits.h"
#include "base/value.h"

static inline struct sxt_str sxt_str_between(const char *start, const char *end)
{
    return (struct sxt_str){start, (size_t)(end - start)};
}

static inline const char *sxt_str_end(struct sxt_str text)
{
    return text.data + text.length;
}

static inline bool sxt_str_is(struct sxt_str text, const char *word)
{
    return sxt_str_equal(text, sxt_str(word));
}

static inline const char *sxt_str_find(struct sxt_str text, const char *part)
{
    return text.length ? memmem(text.data, text.length, part, strlen(part)) : NULL;
}

static inline bool sxt_is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static inline bool sxt_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool sxt_is_word_character(char c)
{
    return sxt_is_digit(c) || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

static inline struct sxt_str sxt_take_bytes(struct sxt_str *text, size_t count)
{
    struct sxt_str front = {text->data, count};
    text->data += count;
    text->length -= count;
    return front;
}

static inline void sxt_take_blanks(struct sxt_str *text)
{
    while (text->length && sxt_is_blank(*text->data))
        sxt_take_bytes(text, 1);
}

static inline struct sxt_str sxt_str_trim(struct sxt_str text)
{
    sxt_take_blanks(&text);
    while (text.length && sxt_is_blank(text.data[text.length - 1]))
        text.length--;
    return text;
}

static inline bool sxt_take_literal(struct sxt_str *text, const char *literal)
{
    if (!sxt_str_starts(*text, literal))
        return false;
    sxt_take_bytes(text, strlen(literal));
    return true;
}

// What comes before the next `end`, which is taken too; or all that is left.
static inline struct sxt_str sxt_take_until(struct sxt_str *text, char end)
{
    const char *found = text->length ? memchr(text->data, end, text->length) : NULL;
    struct sxt_str front = sxt_take_bytes(text, found ? (size_t)(found - text->data) : text->length);
    sxt_take_bytes(text, found != NULL);
    return front;
}

// Letters, digits and underscores, of which there may be none.
static inline struct sxt_str sxt_take_word(struct sxt_str *text)
{
    size_t length = 0;
    while (length < text->length && sxt_is_word_character(text->data[length]))
        length++;
    return sxt_take_bytes(text, length);
}

// Digits of a base up to 16, if they fit in 64 bits.
static inline bool sxt_take_digits(struct sxt_str *text, unsigned base, uint64_t *ret)
{
    uint64_t value = 0;
    size_t length = 0;
    for (unsigned digit; length < text->length && (digit = sxt_digit_value(text->data[length])) < base;
         length++) {
        if (__builtin_mul_overflow(value, base, &value) || __builtin_add_overflow(value, digit, &value))
            return false;
    }
    if (!length)
        return false;
    sxt_take_bytes(text, length);
    *ret = value;
    return true;
}

// Decimal, or hexadecimal after `0x`. A negative number is given in two's complement.
static inline bool sxt_take_integer(struct sxt_str *text, uint64_t *ret)
{
    struct sxt_str rest = *text;
    bool negative = sxt_take_literal(&rest, "-");
    if (!sxt_take_digits(&rest, sxt_take_literal(&rest, "0x") ? 16 : 10, ret))
        return false;
    *ret = negative ? -*ret : *ret;
    *text = rest;
    return true;
}
