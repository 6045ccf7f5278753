#include "cli/report.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <libgen.h>
#include <unistd.h>

#include "analysis/request_command.h"
#include "base/file.h"
#include "base/permissions.h"
#include "cli/terminal.h"
#include "cli/view.h"
#include "convert/replace.h"
#include "convert/staging.h"
#include "report/content.h"

enum { MOST_BYTES = 5000000, MOST_OPTIONS = 32 };

struct report_args {
    struct sxt_request_args why; // First, for the options and hooks of `why`.
    const char *output, *before;
    bool force;
};

struct reporting {
    struct sxt_monitor monitor; // First, so that a query leads here.
    const struct command_line *line;
    struct sxt_notes notes; // The commands say much the same, and these pass on each thing once.
    atomic_bool saw_damage, lost_note;
};

static struct sxt_error *add_page_file(struct sxt_text *page, const char *path)
{
    const struct sxt_page_file *file = viewer_files;
    while (file->path && !sxt_is(file->path, path))
        file++;
    if (!file->path)
        return sxt_fail(SXT_E_NOT_FOUND,
                        "this copy of Sextant was built without the page that a report needs");
    sxt_text_append(page, file->bytes.data, file->bytes.length);
    return NULL;
}

static struct sxt_error *make_page(const struct sxt_report_order *order, struct sxt_text *page)
{
    sxt_text_add(page,
                 SXT_REPORT_HEAD "<html lang=\"en\"><meta charset=\"utf-8\">\n"
                                 "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                                 "script-src 'unsafe-inline'; style-src 'unsafe-inline'; base-uri 'none'\">\n"
                                 "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                                 "<title>Sextant report</title>\n<style>");
    SXT_TRY(add_page_file(page, "/report.css"));
    sxt_text_add(page,
                 "</style>\n<div id=\"report\"></div><noscript>This report needs JavaScript.</noscript>\n"
                 "<script type=\"text/plain\" id=\"content\">");
    SXT_AUTO(sxt_text) struct sxt_text content = {0};
    SXT_TRY(sxt_report_content(order, &content));
    // With no "<", nothing can end the element. Our JSON has no raw tab, and unlike an escape it takes no
    // room.
    for (size_t i = 0; i < content.length; i++)
        sxt_text_char(page, (char)(content.data[i] == '<' ? '\t' : content.data[i]));
    sxt_text_add(page, "</script>\n<script type=\"module\">");
    SXT_TRY(add_page_file(page, "/report.js"));
    sxt_text_add(page, "</script>\n</html>\n");
    return page->length < MOST_BYTES
               ? sxt_text_error(page)
               : sxt_fail(SXT_E_LIMIT, "the report would be over 5 MB; give shorter options");
}

// Which of its files `diff` reads is not known here, so all count.
static struct sxt_error *limit_to_readers_of(const char *before, struct sxt_staging *staging)
{
    SXT_AUTO_FREE char *target = SXT_TRY_ALLOC(strdup(staging->target));
    struct sxt_permissions readers;
    sxt_permissions_init(&readers, dirname(target));
    FTS *tree = fts_open((char *[]){(char *)before, NULL}, FTS_LOGICAL, NULL);
    if (!tree)
        return sxt_fail_errno(before, "list");
    for (const FTSENT *item; (item = fts_read(tree));) {
        if (item->fts_info != FTS_D && item->fts_info != FTS_DP && item->fts_info != FTS_DC)
            sxt_permissions_limit(&readers, item->fts_path);
    }
    struct sxt_error *err = errno ? sxt_fail_errno(before, "list") : NULL;
    fts_close(tree);
    staging->withheld |= readers.withheld;
    return err;
}

static struct sxt_error *write_page(struct sxt_staging *staging, const struct sxt_text *page)
{
    SXT_AUTO(sxt_fd)
    int fd = open(staging->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666 & ~staging->withheld);
    if (fd < 0)
        return sxt_fail_errno(staging->shown, "create");
    SXT_TRY(sxt_write_all(fd, staging->shown, page->data, page->length));
    return fsync(fd) == 0 ? sxt_staging_commit(staging) : sxt_fail_errno(staging->shown, "write");
}

static const struct sxt_table output_table = {
    .name = "output",
    .title = "What was written",
    .columns = (const struct sxt_column[]){{"path", SXT_COLUMN_TEXT, 0}, {"bytes", SXT_COLUMN_BYTES, 0}, {0}},
    .record = true,
};

static struct sxt_error *run(struct sxt_query *query, const void *given)
{
    const struct report_args *args = given;
    struct reporting *reporting = (struct reporting *)query->monitor;
    const struct command_line *line = reporting->line;
    struct sxt_report_order order = {query,         line->paths,  line->settings,   line->setting_count,
                                     args->why.top, args->before, &reporting->notes};
    SXT_AUTO(sxt_staging) struct sxt_staging staging = {0};
    SXT_AUTO(sxt_text) struct sxt_text page = {0};
    SXT_TRY(sxt_staging_init(&staging, query, args->output, args->force));
    SXT_TRY(make_page(&order, &page));
    SXT_TRY(args->before ? limit_to_readers_of(args->before, &staging) : NULL);
    SXT_TRY(reporting->lost_note ? sxt_no_memory() : sxt_progress_add(query->monitor, 0));
    SXT_TRY(write_page(&staging, &page));
    SXT_TRY(sxt_report_begin(query->report, &output_table, NULL, 0));
    SXT_TRY(
        sxt_report_row(query->report, (struct sxt_value[]){sxt_string(args->output), sxt_uint(page.length)}));
    return sxt_report_end(query->report);
}

static void hear(void *context, enum sxt_severity severity, const char *text)
{
    struct reporting *reporting = context;
    if (severity == SXT_DAMAGE)
        reporting->saw_damage = true;
    if (!*text) // There was no memory for it.
        reporting->lost_note = true;
    reporting->notes.monitor.message(reporting->notes.monitor.context, severity, text);
}

struct sxt_error *report(const struct command_line *line, const struct sxt_output *output, enum status *ret)
{
    struct reporting reporting = {{.message = hear, .context = &reporting}, .line = line};
    sxt_notes_init(&reporting.notes);
    sxt_notes_release(&reporting.notes, terminal_tell);
    struct sxt_error *err = run_command(line, output, &reporting.monitor, &reporting.saw_damage, ret);
    sxt_notes_deinit(&reporting.notes);
    return err;
}

static struct sxt_error *prepare(const void *given, struct sxt_open_options *open)
{
    const struct report_args *args = given;
    return args->output && *args->output
               ? sxt_request_prepare(given, open)
               : sxt_fail(SXT_E_USAGE, "report needs --output, to say where to write");
}

#define ARG(member) offsetof(struct report_args, member)

static struct sxt_option options[MOST_OPTIONS + 1] = {
    {"output", SXT_OPTION_PATH, ARG(output), "FILE.html", "the file to make", NULL, 'o'},
    {"before", SXT_OPTION_PATH, ARG(before), "TRACE",
     "also say what changed since this recording or baseline", NULL, 0},
    {"force", SXT_OPTION_FLAG, ARG(force), NULL, "replace what Sextant wrote there before", NULL, 0},
};

// C cannot join two arrays while it compiles.
__attribute__((constructor)) static void add_options_of_why(void)
{
    struct sxt_option *next = options;
    while (next->name)
        next++;
    for (const struct sxt_option *option = sxt_why_options; option->name; option++, next++) {
        assert(next < options + MOST_OPTIONS);
        *next = *option;
        if (sxt_is(next->name, "top"))
            next->help = "explain the N slowest requests (default: 50)";
    }
}

const struct sxt_analysis report_command = {
    .name = "report",
    .summary = "write one page to send: the services, the slow requests, and why",
    .description =
        "Writes one HTML file of under 5 MB, which needs no server and no network: what was recorded "
        "and lost, the services and their latency over time, and the slow requests with their "
        "causes and paths. It takes the options of `why`.",
    .examples = "sextant report -o incident.html TRACE\n"
                "sextant report --over 100ms -o slow.html TRACE\n"
                "sextant report --before TRACE -o changes.html TRACE",
    .options = options,
    .args_size = sizeof(struct report_args),
    .tables = (const struct sxt_table *const[]){&output_table, NULL},
    .filters_rows = true,
    .messages = sxt_request_messages,
    .writes = true,
    .prepare = prepare,
    .run = run,
};
