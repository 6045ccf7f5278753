// baseline: stores what `diff` needs of a recording (docs/diff.md).
#include "compare/baseline.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/request_command.h"
#include "base/escape.h"
#include "base/file.h"
#include "compare/gather.h"
#include "convert/staging.h"
#include "program/sites.h"
#include "table/human.h"

struct baseline_args {
    const char *output;
    struct sxt_digest_options digest;
};

#define DIGEST(member) offsetof(struct baseline_args, digest.member)

static const struct sxt_option options[] = {
    {"output", SXT_OPTION_PATH, offsetof(struct baseline_args, output), "FILE",
     "where to write; an earlier baseline is replaced", NULL, 'o'},
    {"service", SXT_OPTION_TEXT, DIGEST(service), "NAME|PORT",
     "keep the causes of this service, not the outermost", NULL, 0},
    {"thread", SXT_OPTION_TEXT, DIGEST(thread), "NAME", "keep this thread's activations", NULL, 0},
    {"process", SXT_OPTION_TEXT, DIGEST(process), "NAME", "keep the runs of this program", NULL, 0},
    SXT_NAMING_OPTIONS_AT(DIGEST(names)),
    {0},
};

static const struct sxt_table output_table = {
    .name = "output",
    .title = "What was written",
    .columns = (const struct sxt_column[]){{"path", SXT_COLUMN_TEXT, 0}, {"bytes", SXT_COLUMN_BYTES, 0}, {0}},
};

static struct sxt_error *prepare(const void *arguments, struct sxt_open_options *open)
{
    (void)open;
    const struct baseline_args *args = arguments;
    if (!!args->digest.service + !!args->digest.thread + !!args->digest.process > 1)
        return sxt_fail(SXT_E_USAGE, "give only one of --service, --thread and --process");
    return args->output && *args->output
               ? NULL
               : sxt_fail(SXT_E_USAGE, "baseline needs --output, to say where to write");
}

static struct sxt_error *warn(const struct sxt_query *query, const struct sxt_digest *digest)
{
    int64_t most = 0;
    SXT_EACH(series, &digest->series)
        most = SXT_MAX(most, series->count);
    if (!digest->series.count)
        return sxt_error_hint(
            sxt_fail(SXT_E_NOT_FOUND, "found no requests, functions, system calls or heaps to keep"),
            "'sextant info' says what to record");
    if (digest->lost_events || (most && most < SXT_ENOUGH_REQUESTS))
        sxt_say(query->monitor, SXT_WARNING,
                "the recording %s, so diff will not be able to rule a regression out",
                digest->lost_events ? "lost events" : "has too few requests");
    return NULL;
}

static struct sxt_error *run(struct sxt_query *query, const void *arguments)
{
    const struct baseline_args *args = arguments;
    struct stat status;
    if (lstat(args->output, &status) == 0 &&
        (!S_ISREG(status.st_mode) || (status.st_size && !sxt_is_baseline(args->output))))
        return sxt_error_hint(sxt_fail(SXT_E_USAGE, "%s exists, and is not a baseline", args->output),
                              "Remove it, or give another name.");
    SXT_AUTO(sxt_staging) struct sxt_staging staging = {0};
    SXT_AUTO(sxt_digest) struct sxt_digest digest = {0};
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    SXT_TRY(sxt_staging_init_over(&staging, query, args->output));
    SXT_TRY(sxt_gather_digest(query, &args->digest, &digest));
    SXT_TRY(warn(query, &digest));
    SXT_TRY(sxt_baseline_write(&digest, &text));
    SXT_AUTO(sxt_fd)
    int fd = open(staging.path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666 & ~staging.withheld);
    if (fd < 0)
        return sxt_fail_errno(args->output, "create");
    SXT_TRY(sxt_write_all(fd, args->output, text.data, text.length));
    if (fsync(fd) != 0)
        return sxt_fail_errno(args->output, "write");
    SXT_TRY(sxt_staging_commit(&staging));

    size_t size = text.length;
    sxt_report_set_answered(query->report);
    if (!sxt_report_is_overview(query->report)) {
        SXT_TRY(sxt_report_begin(query->report, &output_table, NULL, 0));
        SXT_TRY(
            sxt_report_row(query->report, (struct sxt_value[]){sxt_string(args->output), sxt_uint(size)}));
        return sxt_report_end(query->report);
    }
    text.length = 0;
    sxt_text_size(&text, size);
    sxt_text_add(&text, " to ");
    sxt_printable(&text, sxt_str(args->output));
    return sxt_report_prose(query->report, "wrote %s", SXT_TRY_STRING(&text));
}

const struct sxt_analysis sxt_baseline_analysis = {
    .name = "baseline",
    .summary = "write a small file that diff takes in place of a recording",
    .description = "Keeps all that `diff` needs of a recording in a text file that is fit to commit. It has "
                   "the names of "
                   "services, labels, programs and functions, and no other payload.",
    .examples = "sextant baseline -o main.baseline TRACE",
    .options = options,
    .args_size = sizeof(struct baseline_args),
    .tables = (const struct sxt_table *const[]){&output_table, NULL},
    .filters_rows = true,
    .writes = true,
    .messages = sxt_guess_messages,
    .prepare = prepare,
    .run = run,
};
