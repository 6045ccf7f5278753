#include "import/rtems/format.h"

#include "import/rtems/import.h"

bool sxt_made_from_rtems(const struct sxt_trace_class *trace)
{
    const char *host = sxt_env_string(trace, "hostname"), *release = sxt_env_string(trace, "kernel_release");
    return sxt_env_find(trace, "rtems_record_version") ||
           (host && release && strcmp(host, "RTEMS") == 0 && strcmp(release, "5") == 0);
}

// Records may also be encoded, or lie anywhere in a console log.
static enum sxt_likelihood probe(struct sxt_str head)
{
    return sxt_rtems_is_header(head.data, head.length) ? SXT_IS : SXT_MAY_BE;
}

static struct sxt_error *convert(struct sxt_conversion *conversion)
{
    SXT_AUTO(sxt_rtems_input) struct sxt_rtems_input input = {0};
    SXT_TRY(sxt_rtems_input_open(strcmp(conversion->path, "-") == 0 ? "./-" : conversion->path, &input));
    struct sxt_rtems_import import = {
        .input = &input, .options.withheld = SXT_PRIVATE, .conversion = conversion};
    struct sxt_rtems_counts counts;
    return sxt_rtems_import(&import, &counts);
}

const struct sxt_input_format sxt_rtems_format = {
    .name = "records",
    .version = 2,
    .contents = "RTEMS records",
    .probe = probe,
    .convert = convert,
    .made = sxt_made_from_rtems,
    .streams = "stream_",
};
