#include "base/parcel.h"

void sxt_parcel_put_bytes(struct sxt_text *out, struct sxt_str bytes)
{
    SXT_PUT(out, size_t, bytes.length);
    sxt_text_append(out, bytes.data, bytes.length);
}

struct sxt_str sxt_parcel_get_bytes(struct sxt_str *parcel)
{
    return sxt_parcel_get_span(parcel, SXT_GET(parcel, size_t));
}

void sxt_parcel_put_string(struct sxt_text *out, const char *string)
{
    sxt_parcel_put_bytes(out, (struct sxt_str){string ? string : "", string ? strlen(string) + 1 : 0});
}

const char *sxt_parcel_get_string(struct sxt_str *parcel)
{
    struct sxt_str bytes = sxt_parcel_get_bytes(parcel);
    return bytes.length && !bytes.data[bytes.length - 1] ? bytes.data : NULL;
}

struct error_head {
    uint64_t code, offset, line, column;
};

void sxt_parcel_put_error(struct sxt_text *out, const struct sxt_error *err)
{
    for (; err; err = err->cause) {
        sxt_parcel_put_string(out, err->message);
        sxt_parcel_put_string(out, err->hint);
        sxt_parcel_put_string(out, err->file);
        SXT_PUT(out, struct error_head, {err->code, err->offset, err->line, err->column});
    }
    sxt_parcel_put_string(out, NULL);
}

struct sxt_error *sxt_parcel_get_error(struct sxt_str *parcel)
{
    const char *message = sxt_parcel_get_string(parcel);
    if (!message)
        return NULL;
    const char *hint = sxt_parcel_get_string(parcel), *file = sxt_parcel_get_string(parcel);
    struct error_head head = SXT_GET(parcel, struct error_head);
    struct sxt_error *cause = sxt_parcel_get_error(parcel);
    struct sxt_error *err =
        cause ? sxt_error_wrap(cause, "%s", message) : sxt_fail((enum sxt_code)head.code, "%s", message);
    err = sxt_error_at_line(sxt_error_at_offset(err, file, head.offset), NULL, head.line, head.column);
    return hint ? sxt_error_hint(err, "%s", hint) : err;
}
