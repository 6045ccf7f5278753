#include "api/api.h"
#include "base/text.h"

struct sextant_error {
    enum sextant_code code;
    const char *message; // Follows the struct.
};

static const sextant_error no_memory = {SEXTANT_E_NO_MEMORY, "out of memory"};

// The public numbers are fixed for ever, and the inner ones are not.
static enum sextant_code public_code(enum sxt_code code)
{
    static const enum sextant_code codes[] = {
        [SXT_E_NO_MEMORY] = SEXTANT_E_NO_MEMORY, [SXT_E_IO] = SEXTANT_E_IO,
        [SXT_E_CORRUPT] = SEXTANT_E_CORRUPT,     [SXT_E_UNSUPPORTED] = SEXTANT_E_UNSUPPORTED,
        [SXT_E_LIMIT] = SEXTANT_E_LIMIT,         [SXT_E_USAGE] = SEXTANT_E_USAGE,
        [SXT_E_NOT_FOUND] = SEXTANT_E_NOT_FOUND, [SXT_E_CANCELLED] = SEXTANT_E_CANCELLED,
    };
    _Static_assert(SXT_COUNT(codes) == SXT_E_CANCELLED + 1, "each code needs a public one");
    return codes[code];
}

sextant_error *sxt_public_error_of(enum sextant_code code, const char *message)
{
    size_t size = strlen(message) + 1;
    sextant_error *error = malloc(sizeof(*error) + size);
    if (!error)
        return (sextant_error *)&no_memory;
    *error = (sextant_error){code, memcpy(error + 1, message, size)};
    return error;
}

sextant_error *sxt_public_error(struct sxt_error *err)
{
    if (SXT_LIKELY(!err))
        return NULL;
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    enum sextant_code code = public_code(err->code);
    sxt_error_describe(err, &text);
    sxt_error_destroy(err);
    const char *message = sxt_text_string(&text);
    return text.failed ? (sextant_error *)&no_memory : sxt_public_error_of(code, message);
}

enum sextant_code sextant_error_code(const sextant_error *error)
{
    return error->code;
}

const char *sextant_error_message(const sextant_error *error)
{
    return error->message;
}

void sextant_error_free(sextant_error *error)
{
    if (error != &no_memory)
        free(error);
}
