#include "support/temp_trace.h"

#include <ftw.h>
#include <sys/stat.h>

#include "support/testing.h"
#include "trace/cursor.h"

struct temp_trace *temp_trace_create(void)
{
    struct temp_trace *trace = must(calloc(1, sizeof(*trace)));
    const char *parent = getenv("TMPDIR");
    assert_true(asprintf(&trace->path, "%s/sextant-test-XXXXXX", parent && *parent ? parent : "/tmp") > 0);
    assert_non_null(mkdtemp(trace->path));
    return trace;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void temp_trace_destroy(struct temp_trace *trace)
{
    if (!trace)
        return;
    sxt_set_destroy(trace->set);
    nftw(trace->path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    bit_writer_deinit(&trace->stream);
    free(trace->path);
    free(trace);
}

void temp_trace_write(const struct temp_trace *trace, const char *name, const void *bytes, size_t size)
{
    SXT_AUTO_FREE char *path = NULL;
    assert_true(asprintf(&path, "%s/%s", trace->path, name) > 0);
    for (char *slash = path + strlen(trace->path); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = must(fopen(path, "wb"));
    assert_true(!size || fwrite(bytes, size, 1, file) == 1);
    assert_int_equal(fclose(file), 0);
}

void temp_trace_declare(const struct temp_trace *trace, const char *tsdl)
{
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_text_add(&text, "/* CTF 1.8 */\n"
                        "trace { major = 1; minor = 8; byte_order = le; };\n"
                        "clock { name = ticks; freq = 1000000000; };\n"
                        "typealias floating_point { exp_dig = 8; mant_dig = 24; align = 8; } := f32;\n"
                        "typealias floating_point { exp_dig = 11; mant_dig = 53; align = 8; } := f64;\n");
    for (unsigned bits = 8; bits <= 64; bits *= 2) {
        sxt_text_printf(&text, "typealias integer { size = %u; signed = false; } := u%u;\n", bits, bits);
        sxt_text_printf(&text, "typealias integer { size = %u; signed = true; } := s%u;\n", bits, bits);
    }
    sxt_text_add(&text, "stream { event.header := struct {\n"
                        "    u16 id; integer { size = 64; map = clock.ticks.value; } timestamp;\n"
                        "}; };\n");
    sxt_text_add(&text, tsdl);
    assert_ok(sxt_text_error(&text));
    temp_trace_write(trace, "metadata", text.data, text.length);
}

void temp_trace_number(struct temp_trace *trace, uint64_t value, unsigned bits)
{
    bits_put(&trace->stream, value, bits, false);
}

void temp_trace_event(struct temp_trace *trace, uint16_t id, uint64_t time)
{
    bits_align(&trace->stream, 8);
    temp_trace_number(trace, id, 16);
    temp_trace_number(trace, time, 64);
}

void temp_trace_double(struct temp_trace *trace, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof(bits));
    temp_trace_number(trace, bits, 64);
}

void temp_trace_string(struct temp_trace *trace, const char *string)
{
    bits_put_bytes(&trace->stream, string, strlen(string) + 1);
}

struct sxt_set *temp_trace_open(struct temp_trace *trace, const struct sxt_open_options *options)
{
    static const struct sxt_open_options defaults = {.jobs = 1};
    sxt_set_destroy(SXT_TAKE(trace->set));
    if (trace->stream.at)
        temp_trace_write(trace, "stream", trace->stream.bytes.data, trace->stream.bytes.length);
    const char *path = trace->path;
    assert_ok(sxt_set_open(&path, 1, options ? options : &defaults, &trace->set));
    return trace->set;
}

size_t visit_events(const struct sxt_set *set, const struct sxt_selection *selection,
                    void (*visit)(void *context, const struct sxt_event *event), void *context)
{
    SXT_AUTO(sxt_cursor) struct sxt_cursor *cursor = NULL;
    assert_ok(sxt_cursor_create(set, selection, &cursor));
    size_t count = 0;
    struct sxt_batch batch;
    do {
        assert_ok(sxt_cursor_read(cursor, &batch));
        for (size_t i = 0; visit && i < batch.count; i++)
            visit(context, batch.events[i]);
        count += batch.count;
    } while (batch.count);
    return count;
}
