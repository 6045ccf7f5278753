// `sextant convert`: writes the selected events as a new trace.
#include <inttypes.h>

#include "analysis/analysis.h"
#include "base/escape.h"
#include "convert/formats.h"
#include "convert/staging.h"

enum format { CTF = 1, CTF2, PERFETTO };

struct convert_args {
    int format;
    const char *output;
    bool force;
};

static struct sxt_error *prepare(const void *arguments, struct sxt_open_options *open)
{
    const struct convert_args *args = arguments;
    // A new trace keeps each offset for its reader to correct. Perfetto has one timeline, so it is done here.
    open->keep_offsets = args->format != PERFETTO;
    return args->output && *args->output
               ? NULL
               : sxt_fail(SXT_E_USAGE, "convert needs --output, to say where to write");
}

static const struct sxt_table output_table = {
    .name = "output",
    .title = "What was written",
    .columns =
        (const struct sxt_column[]){{"path", SXT_COLUMN_TEXT, 0}, {"events", SXT_COLUMN_COUNT, 0}, {0}},
};

static struct sxt_error *tell(struct sxt_report *report, const struct convert_args *args, uint64_t events)
{
    if (!sxt_report_is_overview(report)) {
        SXT_TRY(sxt_report_begin(report, &output_table, NULL, 0));
        SXT_TRY(sxt_report_row(report, (struct sxt_value[]){sxt_string(args->output), sxt_uint(events)}));
        return sxt_report_end(report);
    }
    SXT_AUTO(sxt_text) struct sxt_text line = {0};
    sxt_text_printf(&line, "wrote %" PRIu64 " event%s to ", events, events == 1 ? "" : "s");
    sxt_printable(&line, sxt_str(args->output));
    sxt_text_char(&line, '\n');
    SXT_TRY(sxt_text_error(&line));
    return sxt_report_write(report, line.data, line.length);
}

static struct sxt_error *run(struct sxt_query *query, const void *arguments)
{
    const struct convert_args *args = arguments;
    SXT_AUTO(sxt_staging) struct sxt_staging staging = {0};
    SXT_TRY(sxt_staging_init(&staging, query, args->output, args->force));
    uint64_t events = 0;
    if (args->format == PERFETTO)
        SXT_TRY(sxt_convert_to_perfetto(query, staging.path, staging.withheld, &events));
    else
        SXT_TRY(
            sxt_convert_to_ctf(query, args->format == CTF2 ? 2 : 1, staging.path, staging.withheld, &events));
    SXT_TRY(sxt_thread_lookup_failure(query->set));
    SXT_TRY(sxt_progress_add(query->monitor, 0));
    SXT_TRY(sxt_staging_commit(&staging));
    return tell(query->report, args, events);
}

#define ARG(member) offsetof(struct convert_args, member)

static const struct sxt_option options[] = {
    {"as", SXT_OPTION_CHOICE, ARG(format), "ctf|ctf2|perfetto", "what to write; ctf is CTF 1.8", "ctf", 0},
    {"output", SXT_OPTION_TEXT, ARG(output), "PATH", "the folder or file to make", NULL, 'o'},
    {"force", SXT_OPTION_FLAG, ARG(force), NULL, "replace what Sextant wrote there before", NULL, 0},
    {0},
};

const struct sxt_analysis sxt_convert_analysis = {
    .name = "convert",
    .summary = "write a smaller, repaired or synchronized trace for other tools",
    .description =
        "Writes the events that --begin, --end and --filter select, with the losses among them. "
        "Times stay as recorded unless --sync is given. The output only gets its name once it is whole.",
    .examples = "sextant convert --as ctf -o for-older-tools trace\n"
                "sextant convert --as perfetto -o trace.pftrace trace\n"
                "sextant convert --as ctf2 --sync -o synchronized client server",
    .options = options,
    .args_size = sizeof(struct convert_args),
    .tables = (const struct sxt_table *const[]){&output_table, NULL},
    .clocks = SXT_CLOCKS_AS_RECORDED,
    .writes = true,
    .prepare = prepare,
    .run = run,
};
