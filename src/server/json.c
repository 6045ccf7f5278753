#include "server/json.h"

#define LARGEST_EXACT ((INT64_C(1) << 53) - 1)

void sxt_put_key(struct sxt_text *out, const char *key)
{
    if (out->length && !strchr("[{:", out->data[out->length - 1]))
        sxt_text_char(out, ',');
    if (key) {
        sxt_json_string(out, sxt_str(key));
        sxt_text_char(out, ':');
    }
}

void sxt_put_open(struct sxt_text *out, const char *key, char bracket)
{
    sxt_put_key(out, key);
    sxt_text_char(out, bracket);
}

void sxt_put_close(struct sxt_text *out, char bracket)
{
    sxt_text_char(out, bracket);
}

static void put_quoted(struct sxt_text *out, const char *key, struct sxt_value number)
{
    sxt_put_open(out, key, '"');
    sxt_json_value(out, &number);
    sxt_text_char(out, '"');
}

void sxt_put_value(struct sxt_text *out, const char *key, struct sxt_value value)
{
    if ((value.kind == SXT_INT && (value.i > LARGEST_EXACT || value.i < -LARGEST_EXACT)) ||
        (value.kind == SXT_UINT && value.u > LARGEST_EXACT)) {
        put_quoted(out, key, value);
        return;
    }
    sxt_put_key(out, key);
    sxt_json_value(out, &value);
}

void sxt_put_brief(struct sxt_text *out, const char *key, struct sxt_value value, size_t longest)
{
    if (value.kind != SXT_STRING || value.s.length <= longest) {
        sxt_put_value(out, key, value);
        return;
    }
    while (longest && ((unsigned char)value.s.data[longest] & 0xC0) == 0x80) // Within a character.
        longest--;
    sxt_put_open(out, key, '"');
    sxt_json_characters(out, (struct sxt_str){value.s.data, longest});
    sxt_text_add(out, "\\u2026\"");
}

void sxt_put_null(struct sxt_text *out, const char *key)
{
    sxt_put_value(out, key, sxt_null());
}

void sxt_put_bool(struct sxt_text *out, const char *key, bool value)
{
    sxt_put_value(out, key, sxt_bool(value));
}

void sxt_put_str(struct sxt_text *out, const char *key, struct sxt_str value)
{
    sxt_put_value(out, key, sxt_bytes(value.data, value.length));
}

void sxt_put_string(struct sxt_text *out, const char *key, const char *value)
{
    sxt_put_value(out, key, sxt_string(value));
}

void sxt_put_int(struct sxt_text *out, const char *key, int64_t value)
{
    sxt_put_value(out, key, sxt_int(value));
}

void sxt_put_ns(struct sxt_text *out, const char *key, sxt_ns value)
{
    if (value == SXT_NS_MIN || value == SXT_NS_MAX)
        sxt_put_null(out, key);
    else
        put_quoted(out, key, sxt_int(value));
}
