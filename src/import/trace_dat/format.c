// trace-cmd's trace.dat.
#include "import/trace_dat/open.h"
#include "import/trace_dat/pages.h"
#include "import/tracepoints/take.h"

static enum sxt_likelihood probe(struct sxt_str head)
{
    return sxt_str_starts(head, SXT_TRACING_MAGIC) ? SXT_IS : SXT_IS_NOT;
}

//     Linux HOST RELEASE MACHINE
static struct sxt_error *describe_host(struct sxt_ftrace_output *output, struct sxt_str uname)
{
    sxt_take_until(&uname, ' ');
    SXT_TRY(sxt_ftrace_describe(output, "hostname", sxt_take_until(&uname, ' ')));
    SXT_TRY(sxt_ftrace_describe(output, "kernel_release", sxt_take_until(&uname, ' ')));
    return sxt_ftrace_describe(output, "architecture", sxt_take_until(&uname, ' '));
}

static int compare_buffers(const void *a, const void *b)
{
    return SXT_COMPARE(((const struct sxt_dat_buffer *)a)->offset,
                       ((const struct sxt_dat_buffer *)b)->offset);
}

// Ends each buffer where the next starts, so that no event is read twice.
static struct sxt_error *separate_buffers(struct sxt_dat_file *file)
{
    SXT_SORT(&file->buffers, compare_buffers);
    for (size_t i = 1; i < file->buffers.count; i++) {
        struct sxt_dat_buffer *buffer = &file->buffers.items[i - 1];
        if (buffer->size <= buffer[1].offset - buffer->offset)
            continue;
        buffer->size = buffer[1].offset - buffer->offset;
        SXT_TRY(
            sxt_dat_survive(file, sxt_error_at_offset(sxt_fail(SXT_E_CORRUPT, "two CPUs' buffers overlap"),
                                                      file->source.path, buffer[1].offset)));
    }
    return NULL;
}

static struct sxt_error *convert(struct sxt_conversion *conversion)
{
    SXT_AUTO(sxt_dat_file) struct sxt_dat_file file = {.conversion = conversion, .source.fd = -1};
    SXT_TRY(sxt_dat_file_open(&file));
    if (file.has_latency_text && !file.buffers.count)
        return sxt_error_hint(sxt_fail(SXT_E_UNSUPPORTED,
                                       "%s holds the text of a latency tracer, and no events",
                                       conversion->path),
                              "save `trace-cmd report` to a file, and give that");
    SXT_TRY(separate_buffers(&file));

    SXT_AUTO(sxt_ftrace_output)
    struct sxt_ftrace_output output = {conversion, .has_flags = true, .has_instances = file.has_instances};
    SXT_TRY(sxt_ftrace_output_init(&output));
    SXT_TRY(describe_host(&output, sxt_str(file.uname ? file.uname : "")));
    SXT_TRY(sxt_dat_clock_declare(&file.clock, &output));

    SXT_AUTO(sxt_dat_records) struct sxt_dat_records records = {.file = &file, .output = &output};
    SXT_TRY(sxt_dat_records_init(&records));
    sxt_progress_start(conversion->monitor, "reading trace.dat", file.source.end);
    for (size_t i = 0; i < file.buffers.count; i++)
        SXT_TRY(sxt_dat_read_pages(&records, &file.buffers.items[i]));
    return sxt_ftrace_finish(&output);
}

const struct sxt_input_format sxt_trace_dat_format = {
    .name = "tracedat",
    .version = 1,
    .contents = "trace-cmd's trace.dat",
    .probe = probe,
    .convert = convert,
};
