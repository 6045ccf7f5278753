// pack.h: data packed as bytes, to travel between peers (team.h) or to serve as a key. It is put into a
// text, and taken from the front of a `struct sxt_str`. Peers are one build of one program, so a struct
// travels as its bytes. Taking more than is left gives zeros.
#pragma once

#include "base/text.h"
#include "base/value.h"

static inline struct sxt_str sxt_packed(const struct sxt_text *text)
{
    return (struct sxt_str){text->data ? text->data : "", text->length};
}

// Borrows the next `size` bytes.
static inline struct sxt_str sxt_unpack_span(struct sxt_str *packed, size_t size)
{
    struct sxt_str front = {packed->data, SXT_MIN(size, packed->length)};
    *packed = (struct sxt_str){packed->data + front.length, packed->length - front.length};
    return front;
}

static inline void sxt_unpack(struct sxt_str *packed, void *to, size_t size)
{
    struct sxt_str front = sxt_unpack_span(packed, size);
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

#define SXT_GET(packed, type)                                                                                \
    ({                                                                                                       \
        type got_;                                                                                           \
        sxt_unpack(packed, &got_, sizeof(got_));                                                             \
        got_;                                                                                                \
    })

// What these give is borrowed from the packed bytes. A string or an error may be NULL.
void sxt_pack_bytes(struct sxt_text *out, struct sxt_str bytes);
struct sxt_str sxt_unpack_bytes(struct sxt_str *packed);
void sxt_pack_string(struct sxt_text *out, const char *string);
const char *sxt_unpack_string(struct sxt_str *packed);

// A value is a byte for its kind, then a word: the number, or the length of the text that follows.
static inline void sxt_pack_value(struct sxt_text *out, struct sxt_value value)
{
    uint64_t word = value.kind == SXT_STRING ? value.s.length : value.kind == SXT_NULL ? 0 : value.u;
    char head[1 + sizeof(word)] = {(char)value.kind};
    memcpy(head + 1, &word, sizeof(word));
    sxt_text_append(out, head, sizeof(head));
    if (value.kind == SXT_STRING)
        sxt_text_append(out, value.s.data, value.s.length);
}

static inline struct sxt_value sxt_unpack_value(struct sxt_str *packed)
{
    char head[1 + sizeof(uint64_t)];
    sxt_unpack(packed, head, sizeof(head));
    struct sxt_value value = {.kind = (enum sxt_value_kind)head[0]};
    memcpy(&value.u, head + 1, sizeof(value.u));
    if (value.kind == SXT_STRING)
        value.s = sxt_unpack_span(packed, value.u);
    return value;
}

void sxt_pack_error(struct sxt_text *out, const struct sxt_error *err);
// The caller owns it.
SXT_MUST_USE struct sxt_error *sxt_unpack_error(struct sxt_str *packed);
