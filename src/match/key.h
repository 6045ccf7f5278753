// key.h: a row of values as one thing to hash and compare. Equal values give equal keys whatever their kind:
// signed 5, unsigned 5 and 5.0 are one key. One or two integers, the usual case, fit in the key itself.
#pragma once

#include "base/hash.h"
#include "base/text.h"
#include "base/value.h"

// The most values that a key, or a group's name, can have.
enum { SXT_MAX_KEYS = 32 };

// Appends a value to a packed row. Rows are equal exactly when their bytes are.
void sxt_key_pack(struct sxt_text *out, struct sxt_value value);
// Text in the values is borrowed from `packed`.
void sxt_unpack_values(struct sxt_str packed, struct sxt_value *values);

enum { SXT_KEY_INTEGERS = 2, SXT_KEY_PACKED = 1 << SXT_KEY_INTEGERS };

struct sxt_key {
    union {
        uint64_t integers[SXT_KEY_INTEGERS];
        struct sxt_str packed;
    };
    uint32_t shape; // SXT_KEY_PACKED, or a bit for each integer that is negative.
    uint32_t scope; // Keys of different scopes differ. It keeps hosts apart.
};

// The key borrows `buffer`, whose text it replaces.
SXT_MUST_USE struct sxt_error *sxt_key_init(struct sxt_key *key, const struct sxt_value *values, size_t count,
                                            struct sxt_text *buffer);
// The `count` values that the key was made from. Text is borrowed from it.
void sxt_key_values(const struct sxt_key *key, size_t count, struct sxt_value *values);

static inline uint64_t sxt_key_hash(const struct sxt_key *key)
{
    if (SXT_UNLIKELY(key->shape == SXT_KEY_PACKED))
        return sxt_hash_bytes(key->packed.data, key->packed.length, key->scope);
    return sxt_hash_u64(key->integers[0] + ((uint64_t)key->scope << 40) +
                        key->integers[1] * 0xd6e8feb86659fd93U);
}

static inline bool sxt_key_equal(const struct sxt_key *a, const struct sxt_key *b)
{
    if (a->shape != b->shape || a->scope != b->scope)
        return false;
    if (SXT_UNLIKELY(a->shape == SXT_KEY_PACKED))
        return sxt_str_equal(a->packed, b->packed);
    return a->integers[0] == b->integers[0] && a->integers[1] == b->integers[1];
}
