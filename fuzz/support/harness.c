#include "harness.h"

#include "base/file.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);

static struct temp_trace work; // Where the seeds and the dictionary go.
static struct temp_trace *scratch;

void fuzz_seed(const void *bytes, size_t size)
{
    static unsigned count;
    char name[32];
    snprintf(name, sizeof(name), "seeds/%u", count++);
    temp_trace_write(&work, name, bytes, size);
}

static void write_dictionary(void)
{
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_text_char(&text, '"');
    for (const char *at = fuzz_words; *at; at++) {
        if (*at == ' ')
            sxt_text_add(&text, "\"\n\"");
        else
            sxt_text_printf(&text, "\\x%02x", (uint8_t)*at);
    }
    sxt_text_add(&text, "\"\n");
    temp_trace_write(&work, "dictionary", text.data, text.length);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    setenv("CMOCKA_TEST_ABORT", "1", 1); // Outside a test, cmocka would otherwise fail without a word.
    work.path = getenv("SEXTANT_FUZZ_PREPARE");
    if (!work.path)
        return 0;
    write_dictionary();
    fuzz_make_seeds();
    exit(0);
}

static void remove_scratch(void)
{
    temp_trace_destroy(scratch);
}

struct temp_trace *fuzz_folder(void)
{
    if (!scratch) {
        scratch = temp_trace_create();
        atexit(remove_scratch);
    }
    return scratch;
}

void fuzz_read(const char *folder, const char *name, struct sxt_text *out)
{
    SXT_AUTO(sxt_text) struct sxt_text path = {0};
    sxt_text_printf(&path, "%s/%s", folder, name);
    assert_ok(sxt_read_file(sxt_text_string(&path), SIZE_MAX / 2, out));
}

void fuzz_fail(const char *format, ...)
{
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    va_list arguments;
    va_start(arguments, format);
    sxt_text_vprintf(&text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "fuzz: %s\n", sxt_text_string(&text));
    abort();
}

bool fuzz_refused(struct sxt_error *err)
{
    if (!err)
        return false;
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_error_describe(err, &text);
    if (!*err->message || err->code == SXT_E_NO_MEMORY)
        fuzz_fail("a refusal that names no cause in the input: %s", sxt_text_string(&text));
    sxt_error_destroy(err);
    return true;
}
