// parcel.h: data packed as bytes, to travel between peers (team.h) or to serve as a key. It is put into a
// text, and taken from the front of a `struct sxt_str`. Peers are one build of one program, so a struct
// travels as its bytes. Taking more than is left gives zeros.
#pragma once

#include "base/text.h"
#include "base/value.h"

static inline struct sxt_str sxt_parcel_of(const struct sxt_text *text)
{
    return (struct sxt_str){text->data ? text->data : "", text->length};
}

// Borrows the next `size` bytes.
static inline struct sxt_str sxt_parcel_get_span(struct sxt_str *parcel, size_t size)
{
    struct sxt_str front = {parcel->data, SXT_MIN(size, parcel->length)};
    *parcel = (struct sxt_str){parcel->data + front.length, parcel->length - front.length};
    return front;
}

static inline void sxt_parcel_get(struct sxt_str *parcel, void *to, size_t size)
{
    struct sxt_str front = sxt_parcel_get_span(parcel, size);
    if (SXT_LIKELY(front.length == size))
        memcpy(to, front.data, size);
    else
        memset(to, 0, size);
}

// The type is spelled out at both ends, so that they can be seen to agree.
#define SXT_PUT(out, type, ...)                                                                              \
    do {                                                                                                     \
        type put_ = __VA_ARGS__;                                                                             \
        sxt_text_append(out, &put_, sizeof(put_));                                                           \
    } while (0)

#define SXT_GET(parcel, type)                                                                                \
    ({                                                                                                       \
        type got_;                                                                                           \
        sxt_parcel_get(parcel, &got_, sizeof(got_));                                                         \
        got_;                                                                                                \
    })

// What these give is borrowed from the parcel. A string or an error may be NULL.
void sxt_parcel_put_bytes(struct sxt_text *out, struct sxt_str bytes);
struct sxt_str sxt_parcel_get_bytes(struct sxt_str *parcel);
void sxt_parcel_put_string(struct sxt_text *out, const char *string);
const char *sxt_parcel_get_string(struct sxt_str *parcel);

// A value is a byte for its kind, then a word: the number, or the length of the text that follows.
static inline void sxt_parcel_put_value(struct sxt_text *out, struct sxt_value value)
{
    uint64_t word = value.kind == SXT_STRING ? value.s.length : value.kind == SXT_NULL ? 0 : value.u;
    char head[1 + sizeof(word)] = {(char)value.kind};
    memcpy(head + 1, &word, sizeof(word));
    sxt_text_append(out, head, sizeof(head));
    if (value.kind == SXT_STRING)
        sxt_text_append(out, value.s.data, value.s.length);
}

static inline struct sxt_value sxt_parcel_get_value(struct sxt_str *parcel)
{
    char head[1 + sizeof(uint64_t)];
    sxt_parcel_get(parcel, head, sizeof(head));
    struct sxt_value value = {.kind = (enum sxt_value_kind)head[0]};
    memcpy(&value.u, head + 1, sizeof(value.u));
    if (value.kind == SXT_STRING)
        value.s = sxt_parcel_get_span(parcel, value.u);
    return value;
}

void sxt_parcel_put_error(struct sxt_text *out, const struct sxt_error *err);
// The caller owns it.
SXT_MUST_USE struct sxt_error *sxt_parcel_get_error(struct sxt_str *parcel);
