#include "match/key.h"

#include <math.h>

#include "base/pack.h"

// A whole number becomes SXT_INT if it is negative and SXT_UINT if not.
static struct sxt_value canonical(struct sxt_value value)
{
    if (value.kind == SXT_BOOL || (value.kind == SXT_INT && value.i >= 0))
        return sxt_uint(value.u);
    if (value.kind != SXT_FLOAT)
        return value;
    if (isnan(value.f))
        return sxt_float(NAN);
    if (value.f != trunc(value.f) || value.f < -0x1p63 || value.f >= 0x1p64)
        return value;
    return value.f < 0 ? sxt_int((int64_t)value.f) : sxt_uint((uint64_t)value.f);
}

void sxt_key_pack(struct sxt_text *out, struct sxt_value value)
{
    sxt_pack_value(out, canonical(value));
}

void sxt_unpack_values(struct sxt_str packed, struct sxt_value *values)
{
    while (packed.length)
        *values++ = sxt_unpack_value(&packed);
}

static bool fit_integers(struct sxt_key *key, const struct sxt_value *values, size_t count)
{
    if (count > SXT_KEY_INTEGERS)
        return false;
    for (size_t i = 0; i < count; i++) {
        struct sxt_value value = canonical(values[i]);
        if (value.kind != SXT_INT && value.kind != SXT_UINT)
            return false;
        key->integers[i] = value.u;
        key->shape |= (uint32_t)(value.kind == SXT_INT) << i;
    }
    return true;
}

struct sxt_error *sxt_key_init(struct sxt_key *key, const struct sxt_value *values, size_t count,
                               struct sxt_text *buffer)
{
    *key = (struct sxt_key){0};
    if (fit_integers(key, values, count))
        return NULL;
    buffer->length = 0;
    for (size_t i = 0; i < count; i++)
        sxt_key_pack(buffer, values[i]);
    *key = (struct sxt_key){.packed = {buffer->data, buffer->length}, .shape = SXT_KEY_PACKED};
    return sxt_text_error(buffer);
}

void sxt_key_values(const struct sxt_key *key, size_t count, struct sxt_value *values)
{
    if (key->shape == SXT_KEY_PACKED) {
        sxt_unpack_values(key->packed, values);
        return;
    }
    for (size_t i = 0; i < count; i++)
        values[i] = key->shape >> i & 1 ? sxt_int((int64_t)key->integers[i]) : sxt_uint(key->integers[i]);
}
