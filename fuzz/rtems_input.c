// What RTEMS records come in: base64, zlib and console logs; and the INI file.
#include "import/rtems/config.h"
#include "import/rtems/unwrap.h"
#include "support/harness.h"

const char fuzz_words[] =
    "*** BEGIN END OF RECORDS BASE64 ZLIB == ERERE eNo \033[0m [EventNames] 0x3ff = : ; #";

enum { MOST_OUTPUT = 1 << 20 };

struct outcome {
    struct sxt_text plain;
    unsigned dumps, flaws;
    bool refused;
};

static struct sxt_error *feed(void *context, const void *bytes, size_t size)
{
    struct sxt_text *plain = &((struct outcome *)context)->plain;
    sxt_text_append(plain, bytes, SXT_MIN(size, MOST_OUTPUT - plain->length));
    return sxt_text_error(plain);
}

static struct sxt_error *restart(void *context)
{
    ((struct outcome *)context)->dumps++;
    return NULL;
}

static struct sxt_error *flaw(void *context, struct sxt_error *err)
{
    ((struct outcome *)context)->flaws += fuzz_refused(err);
    return NULL;
}

static struct outcome unwrap(struct sxt_rtems_wrapping wrapping, const uint8_t *data, size_t size,
                             size_t step)
{
    struct outcome outcome = {0};
    struct sxt_rtems_sink sink = {feed, restart, flaw, &outcome};
    SXT_AUTO(sxt_rtems_unwrapper)
    struct sxt_rtems_unwrapper unwrapper = {.name = "input", .wrapping = wrapping, .sink = &sink};
    for (size_t at = 0; at < size && !outcome.refused; at += step)
        outcome.refused = fuzz_refused(sxt_rtems_unwrap(&unwrapper, data + at, SXT_MIN(step, size - at)));
    outcome.refused = outcome.refused || fuzz_refused(sxt_rtems_unwrap_end(&unwrapper));
    return outcome;
}

static void compare_cuts(struct sxt_rtems_wrapping wrapping, const uint8_t *data, size_t size)
{
    struct outcome whole = unwrap(wrapping, data, size, size);
    struct outcome pieces = unwrap(wrapping, data, size, 1 + size % 61 + size / 64);
    if (whole.dumps != pieces.dumps || whole.flaws != pieces.flaws || whole.refused != pieces.refused ||
        whole.plain.length != pieces.plain.length ||
        memcmp(sxt_text_string(&whole.plain), sxt_text_string(&pieces.plain), whole.plain.length) != 0)
        fuzz_fail("the result depends on how the input is cut");
    sxt_text_deinit(&whole.plain);
    sxt_text_deinit(&pieces.plain);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (unsigned form = 0; form < 4; form++)
        compare_cuts((struct sxt_rtems_wrapping){.base64 = form & 1, .zlib = form & 2}, data, size);
    SXT_AUTO(sxt_rtems_config) struct sxt_rtems_config config = {0};
    fuzz_refused(sxt_rtems_config_parse(&config, "config", (const char *)data, size));
    return 0;
}

void fuzz_make_seeds(void)
{
#define LINE "EREREcFO4YIBAAAACgAAAAoAAAAAAAAABgAAAAAQAAAEAAAAAOH1BQkAAAAAAAAAQwEAAAAAAABC"
    static const char *const texts[] = {
        LINE "\nAQ==\n",
        "boot\r\n[1.0] *** BEGIN OF RECORDS BASE64 ***\r\n[1.1] " LINE "\r\n[1.2] AQ==\r\n"
        "[1.3] *** END OF RECORDS BASE64 ***\r\n",
        "*** BEGIN OF RECORDS BASE64 ***\n" LINE "\ntick\nEREREcFO4YIBlink up\n"
        "AAAACgAAAAoAAAAAAAAABgAAAAAQAAAEAAAAAOH1BQkAAAAAAAAAQwEAAAAAAABC\n" LINE "\n"
        "*** END OF RECORDS BASE64 ***\n*** BEGIN OF RECORDS BASE64 ZLIB ***\neJwTFBQUPOj3sAkAB/QCtw==\n",
        "; names\n[EventNames]\n512 = mine ; a comment\n  0x201: other\n",
    };
    for (size_t i = 0; i < SXT_COUNT(texts); i++)
        fuzz_seed(texts[i], strlen(texts[i]));
    static const uint8_t plain[] = {0x11, 0x11, 0x11, 0x11, 0xc1, 0x4e, 0xe1, 0x82, 1, 0, 0, 0, 10, 0, 0, 0};
    uint8_t packed[64];
    uLongf length = sizeof(packed);
    if (compress(packed, &length, plain, sizeof(plain)) == Z_OK)
        fuzz_seed(packed, length);
}
