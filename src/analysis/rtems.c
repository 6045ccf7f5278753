// `sextant rtems`: RTEMS event records in, a CTF trace out. The flags are those of rtems-record-lttng.
#include <inttypes.h>
#include <sys/random.h>

#include "analysis/analysis.h"
#include "base/permissions.h"
#include "import/rtems/code_names.h"
#include "import/rtems/config.h"
#include "import/rtems/folder.h"
#include "import/rtems/import.h"

struct rtems_args {
    const char *host, *port, *limit, *output, *elf, *config, *hostname;
    struct sxt_rtems_wrapping wrapping;
    bool defaults, force;
};

struct rtems_job {
    struct sxt_conversion conversion;
    const struct rtems_args *args;
    mode_t withheld;
};

static struct sxt_error *parse_numbers(const struct rtems_args *args, uint64_t *port, uint64_t *limit)
{
    if (!sxt_rtems_parse_number(args->port, UINT16_MAX, port) || !*port)
        return sxt_fail(SXT_E_USAGE, "--port: '%s' is not a number from 1 to 65535", args->port);
    if (!sxt_rtems_parse_number(args->limit, UINT64_MAX, limit))
        return sxt_fail(SXT_E_USAGE, "--limit: '%s' is not a number of bytes", args->limit);
    return NULL;
}

static struct sxt_error *check_arguments(const void *arguments, struct sxt_open_options *open)
{
    (void)open;
    const struct rtems_args *args = arguments;
    if (args->wrapping.log && (args->wrapping.base64 || args->wrapping.zlib))
        return sxt_fail(SXT_E_USAGE, "-t takes neither -b nor -z: a log's markers say how it is encoded");
    if (!*args->output || !*args->hostname)
        return sxt_fail(SXT_E_USAGE, "--%s is empty", *args->output ? "hostname" : "output");
    return NULL;
}

static struct sxt_error *print_defaults(struct sxt_report *report)
{
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_rtems_config_defaults(&text);
    SXT_TRY(sxt_text_error(&text));
    return sxt_report_write(report, text.data, text.length);
}

// Only now that records have come does an old trace make way.
static struct sxt_error *create_folder(struct sxt_conversion *conversion, const char **ret)
{
    const struct rtems_job *job = (const struct rtems_job *)conversion;
    *ret = job->args->output;
    return sxt_rtems_folder_prepare(*ret, job->withheld, job->args->force);
}

static struct sxt_error *tell_damage(struct sxt_conversion *conversion, struct sxt_error *err)
{
    sxt_say_error(conversion->monitor, SXT_DAMAGE, err);
    return NULL;
}

static struct sxt_error *make_uuid(uint8_t uuid[16])
{
    if (getentropy(uuid, 16) != 0)
        return sxt_fail_errno(NULL, "make a UUID");
    uuid[6] = (uuid[6] & 0x0f) | 0x40; // Version 4: random.
    uuid[8] = (uuid[8] & 0x3f) | 0x80;
    return NULL;
}

static struct sxt_error *open_input(const struct sxt_query *query, const char *host, uint16_t port,
                                    struct sxt_rtems_input *ret)
{
    if (query->file)
        return sxt_rtems_input_open(query->file, ret);
    struct sxt_error *err = sxt_rtems_input_connect(host, port, query->monitor, ret);
    if (err)
        return sxt_error_hint(err, "give the target's record server with --host and --port, or a FILE");
    sxt_say(query->monitor, SXT_NOTE, "connected to %s; Ctrl-C ends the recording", ret->name);
    return NULL;
}

// Whoever can reach the target can have its records. Where a pipe's come from is not known.
static mode_t withheld_from(const struct rtems_args *args, const char *file)
{
    struct sxt_permissions readers;
    sxt_permissions_init(&readers, args->output);
    if (file)
        sxt_permissions_limit(&readers, strcmp(file, "-") == 0 ? "/dev/stdin" : file);
    if (args->elf)
        sxt_permissions_limit(&readers, args->elf);
    return readers.withheld;
}

static void tell_counts(struct sxt_monitor *monitor, const char *folder, struct sxt_rtems_counts counts)
{
    if (counts.overflows)
        sxt_say(monitor, SXT_WARNING,
                "the target lost %" PRIu64 " items in %" PRIu64
                " ring overflow%s; a larger CONFIGURE_RECORD_PER_PROCESSOR_ITEMS would help",
                counts.lost, counts.overflows, counts.overflows == 1 ? "" : "s");
    if (counts.items)
        sxt_say(monitor, SXT_NOTE, "wrote %" PRIu64 " events from %" PRIu64 " items to %s", counts.events,
                counts.items, folder);
    else
        sxt_say(monitor, SXT_NOTE, "stopped before any records came");
}

static struct sxt_error *run(struct sxt_query *query, const void *arguments)
{
    const struct rtems_args *args = arguments;
    if (args->defaults)
        return print_defaults(query->report);
    uint64_t port = 0, limit = 0;
    SXT_TRY(parse_numbers(args, &port, &limit));
    SXT_AUTO(sxt_rtems_config) struct sxt_rtems_config config = {0};
    if (args->config)
        SXT_TRY(sxt_rtems_config_read(&config, args->config, query->monitor));
    SXT_AUTO(sxt_code_names) struct sxt_code_names *names = NULL;
    if (args->elf)
        SXT_TRY(sxt_code_names_create(args->elf, &names));
    SXT_TRY(sxt_rtems_folder_check(args->output, args->force));
    SXT_AUTO(sxt_rtems_input) struct sxt_rtems_input input = {0};
    SXT_TRY(open_input(query, args->host, (uint16_t)port, &input));

    struct rtems_job job = {{query->file, {0}, query->monitor, query->monitor, create_folder, tell_damage},
                            args,
                            withheld_from(args, query->file)};
    SXT_TRY(make_uuid(job.conversion.uuid));
    struct sxt_rtems_import import = {
        .input = &input,
        .wrapping = args->wrapping,
        .limit = limit,
        .options = {.withheld = job.withheld,
                    .hostname = args->hostname,
                    .event_names = config.names,
                    .resolve = names ? sxt_code_names_find : NULL,
                    .resolve_context = names},
        .conversion = &job.conversion,
    };
    struct sxt_rtems_counts counts;
    SXT_TRY(sxt_rtems_import(&import, &counts));
    if (names)
        sxt_code_names_tell(names, query->monitor);
    tell_counts(query->monitor, args->output, counts);
    return NULL;
}

#define ARG(member) offsetof(struct rtems_args, member)

static const struct sxt_option options[] = {
    {"host", SXT_OPTION_TEXT, ARG(host), "HOST", "the target to connect to, without a FILE", "127.0.0.1",
     'H'},
    {"port", SXT_OPTION_TEXT, ARG(port), "PORT", "its record server's TCP port", "1234", 'p'},
    {"limit", SXT_OPTION_TEXT, ARG(limit), "BYTES", "stop after this much input; 0 for no limit", "0", 'l'},
    {"base64", SXT_OPTION_FLAG, ARG(wrapping.base64), NULL, "the input is base64", NULL, 'b'},
    {"zlib", SXT_OPTION_FLAG, ARG(wrapping.zlib), NULL, "the input is a zlib stream, inside any base64", NULL,
     'z'},
    {"log", SXT_OPTION_FLAG, ARG(wrapping.log), NULL, "the input is a console log with dumps in it", NULL,
     't'},
    {"output", SXT_OPTION_PATH, ARG(output), "DIR", "the folder for the trace", ".", 'o'},
    {"force", SXT_OPTION_FLAG, ARG(force), NULL, "replace a trace that Sextant wrote there", NULL, 0},
    {"hostname", SXT_OPTION_TEXT, ARG(hostname), "NAME", "what the trace calls the target", "RTEMS", 0},
    {"elf", SXT_OPTION_PATH, ARG(elf), "FILE", "the executable, to turn addresses into functions and lines",
     NULL, 'e'},
    {"config", SXT_OPTION_PATH, ARG(config), "FILE", "an INI file that renames events", NULL, 'c'},
    {"defaults", SXT_OPTION_FLAG, ARG(defaults), NULL, "print the default INI file, and stop", NULL, 'd'},
    {0},
};

const struct sxt_analysis sxt_rtems_analysis = {
    .name = "rtems",
    .summary = "turn RTEMS event records into a CTF trace",
    .description = "Reads records from FILE, from standard input (-), or else from the target over TCP, and "
                   "writes a trace that babeltrace and Trace Compass open too, even while it grows. Ctrl-C "
                   "ends it cleanly. Without -b, -z or -t, the content says how it is encoded.\n\n"
                   "Every other command takes a file of records as its TRACE, with no need to convert it.",
    .examples = "sextant rtems -o trace records.bin\n"
                "sextant rtems -H 192.168.0.7 -e app.exe -o trace\n"
                "sextant rtems -t console.log -o trace",
    .options = options,
    .args_size = sizeof(struct rtems_args),
    .records = true,
    .prepare = check_arguments,
    .run = run,
};
