#include "base/pack.h"

void sxt_pack_bytes(struct sxt_text *out, struct sxt_str bytes)
{
    SXT_PUT(out, size_t, bytes.length);
    sxt_text_append(out, bytes.data, bytes.length);
}

struct sxt_str sxt_unpack_bytes(struct sxt_str *packed)
{
    return sxt_unpack_span(packed, SXT_GET(packed, size_t));
}

void sxt_pack_string(struct sxt_text *out, const char *string)
{
    sxt_pack_bytes(out, (struct sxt_str){string ? string : "", string ? strlen(string) + 1 : 0});
}

const char *sxt_unpack_string(struct sxt_str *packed)
{
    struct sxt_str bytes = sxt_unpack_bytes(packed);
    return bytes.length && !bytes.data[bytes.length - 1] ? bytes.data : NULL;
}

struct error_head {
    uint64_t code, offset, line, column;
};

void sxt_pack_error(struct sxt_text *out, const struct sxt_error *err)
{
    for (; err; err = err->cause) {
        sxt_pack_string(out, err->message);
        sxt_pack_string(out, err->hint);
        sxt_pack_string(out, err->file);
        SXT_PUT(out, struct error_head, {err->code, err->offset, err->line, err->column});
    }
    sxt_pack_string(out, NULL);
}

struct sxt_error *sxt_unpack_error(struct sxt_str *packed)
{
    const char *message = sxt_unpack_string(packed);
    if (!message)
        return NULL;
    const char *hint = sxt_unpack_string(packed), *file = sxt_unpack_string(packed);
    struct error_head head = SXT_GET(packed, struct error_head);
    struct sxt_error *cause = sxt_unpack_error(packed);
    struct sxt_error *err =
        cause ? sxt_error_wrap(cause, "%s", message) : sxt_fail((enum sxt_code)head.code, "%s", message);
    err = sxt_error_at_line(sxt_error_at_offset(err, file, head.offset), NULL, head.line, head.column);
    return hint ? sxt_error_hint(err, "%s", hint) : err;
}
