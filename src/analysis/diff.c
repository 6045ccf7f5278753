// diff: what got slower from one recording to another (docs/diff.md).
#include <inttypes.h>

#include "analysis/invocation.h"
#include "analysis/request_command.h"
#include "base/escape.h"
#include "compare/baseline.h"
#include "compare/changes.h"
#include "compare/gather.h"
#include "present/change_text.h"
#include "program/sites.h"
#include "query/gate.h"
#include "table/human.h"

enum { FAILURES_SHOWN = 10 };

struct diff_args {
    const char *check;
    uint64_t top, threshold;
    struct sxt_digest_options digest;
};

#define DIGEST(member) offsetof(struct diff_args, digest.member)

static const struct sxt_option options[] = {
    {"top", SXT_OPTION_COUNT, offsetof(struct diff_args, top), "N", "in an overview, list N changes", "10",
     0},
    {"service", SXT_OPTION_TEXT, DIGEST(service), "NAME|PORT", "compare this service's requests", NULL, 0},
    {"thread", SXT_OPTION_TEXT, DIGEST(thread), "NAME", "compare this thread's activations", NULL, 0},
    {"process", SXT_OPTION_TEXT, DIGEST(process), "NAME", "compare the runs of this program", NULL, 0},
    {"threshold", SXT_OPTION_COUNT, offsetof(struct diff_args, threshold), "PERCENT",
     "a change of this much or less does not matter", "10", 0},
    SXT_CHECK_OPTION(offsetof(struct diff_args, check), "regressions == 0"),
    SXT_NAMING_OPTIONS_AT(DIGEST(names)),
    {0},
};

static const struct sxt_column change_columns[] = {
    {"kind", SXT_COLUMN_TEXT, 0},
    {"name", SXT_COLUMN_TEXT, SXT_COLUMN_LONG},
    {"measure", SXT_COLUMN_TEXT, 0},
    {"before", SXT_COLUMN_REAL, 0},
    {"after", SXT_COLUMN_REAL, 0},
    {"excess", SXT_COLUMN_REAL, 0},
    {"significant", SXT_COLUMN_BOOL, SXT_COLUMN_SPARE},
    {"per", SXT_COLUMN_TEXT, SXT_COLUMN_DETAIL},
    {0},
};
static const struct sxt_table changes_table = {
    .name = "changes", .title = "Changes", .columns = change_columns};

enum { REGRESSIONS, IMPROVEMENTS, COMPARED, UNDECIDED, FIGURES };

// clang-format off
#define FIGURE_COLUMNS \
    {"regressions", SXT_COLUMN_COUNT, 0}, \
    {"improvements", SXT_COLUMN_COUNT, 0}, \
    {"compared", SXT_COLUMN_COUNT, 0}, \
    {"undecided", SXT_COLUMN_COUNT, 0}
// clang-format on

static const struct sxt_column figure_columns[] = {FIGURE_COLUMNS, {0}};
static const struct sxt_column summary_columns[] = {FIGURE_COLUMNS,
                                                    {"conclusive", SXT_COLUMN_BOOL, 0},
                                                    {"headline", SXT_COLUMN_TEXT, SXT_COLUMN_DETAIL},
                                                    {0}};
static const struct sxt_table summary_table = {
    .name = "summary", .title = "Summary", .columns = summary_columns, .record = true};

struct diff {
    struct sxt_query *query;
    const struct diff_args *args;
    struct sxt_digest digests[SXT_SIDES];
    size_t side; // The one that is being read.
    bool is_baseline[SXT_SIDES];
    struct sxt_comparison result;
    struct sxt_text texts[4];
};

static void diff_cleanup(struct diff *self)
{
    for (size_t i = 0; i < SXT_SIDES; i++)
        sxt_digest_deinit(&self->digests[i]);
    for (size_t i = 0; i < SXT_COUNT(self->texts); i++)
        sxt_text_deinit(&self->texts[i]);
    sxt_comparison_cleanup(&self->result);
}

static struct sxt_error *gather(struct sxt_query *query, void *context)
{
    struct diff *self = context;
    return sxt_gather_digest(query, &self->args->digest, &self->digests[self->side]);
}

static struct sxt_error *read_sides(struct diff *self)
{
    for (self->side = 0; self->side < SXT_SIDES; self->side++) {
        struct sxt_paths paths = self->query->sides->paths[self->side];
        self->is_baseline[self->side] = paths.count == 1 && sxt_is_baseline(paths.items[0]);
        if (!self->is_baseline[self->side]) {
            SXT_TRY(sxt_ask_side(self->query, self->side, gather, self));
            continue;
        }
        SXT_TRY(sxt_baseline_read(paths.items[0], &self->digests[self->side]));
        if (self->query->filter_text)
            sxt_say(self->query->monitor, SXT_NOTE,
                    "--filter does not apply to a baseline: make it with the same one");
    }
    return NULL;
}

// One column has times, counts and bytes, so text gives each cell its unit.
static struct sxt_error *report_change(struct diff *self, const struct sxt_change *change)
{
    const struct sxt_subject *subject = &change->subject;
    double amounts[] = {change->before, change->after, change->after - change->before};
    struct sxt_value cells[SXT_COUNT(change_columns)] = {sxt_string(sxt_change_kind_name(subject->kind))};
    for (size_t i = 0; i < SXT_COUNT(self->texts); i++)
        self->texts[i].length = 0;
    sxt_text_subject(&self->texts[3], subject);
    cells[1] = sxt_text_or_null(&self->texts[3]);
    cells[2] = sxt_string(sxt_change_measure_name(subject->measure));
    bool is_text = sxt_report_format(self->query->report) == SXT_FORMAT_TEXT;
    for (size_t i = 0; i < SXT_COUNT(amounts); i++) {
        sxt_text_amount(&self->texts[i], subject->measure, amounts[i]);
        cells[3 + i] = is_text ? sxt_text_or_null(&self->texts[i]) : sxt_float(amounts[i]);
    }
    cells[6] = change->significance == SXT_UNDECIDED ? sxt_null()
                                                     : sxt_bool(change->significance == SXT_SIGNIFICANT);
    cells[7] = sxt_string((const char *[]){"request", "call", "second"}[change->per]);
    for (size_t i = 0; i < SXT_COUNT(self->texts); i++)
        SXT_TRY(sxt_text_error(&self->texts[i]));
    return sxt_report_row(self->query->report, cells);
}

// An overview has only the significant changes, or else the latencies.
static struct sxt_error *report_changes(struct diff *self)
{
    struct sxt_report *report = self->query->report;
    const struct sxt_comparison *result = &self->result;
    bool overview = sxt_report_is_overview(report),
         has_significant = result->regressions + result->improvements;
    uint64_t room = sxt_report_room(report, self->args->top), shown = 0;
    SXT_EACH(change, &result->changes) {
        bool is_telling = has_significant ? change->significance == SXT_SIGNIFICANT
                                          : change->subject.measure == SXT_MEASURE_P50 || !result->service;
        if (shown == room || (overview && !is_telling))
            continue;
        SXT_TRY(shown++ ? NULL : sxt_report_begin(report, &changes_table, NULL, 0));
        SXT_TRY(report_change(self, change));
    }
    return sxt_report_end(report);
}

// Appends the command that shows more of the first change in AFTER; nothing if that is a baseline.
static void suggest_command(const struct diff *self, struct sxt_text *out)
{
    const struct sxt_subject *subject = &self->result.changes.items->subject;
    const struct sxt_digest_options *given = &self->args->digest;
    if (self->is_baseline[SXT_AFTER] || !self->result.regressions)
        return;
    static const char *const commands[SXT_CHANGE_KINDS] = {"why",      "why",   "why",     "memory",
                                                           "syscalls", "calls", "requests"};
    sxt_text_printf(out, "\n  sextant %s", commands[subject->kind]);
    if (*subject->service) {
        const char *task = given->thread ? given->thread : given->process;
        sxt_shell_option(out,
                         given->thread ? "thread"
                         : task        ? "process"
                                       : "service",
                         task ? task : subject->service);
    }
    sxt_text_add(out, subject->kind == SXT_CHANGE_CALL      ? " --table steps"
                      : subject->kind == SXT_CHANGE_SYSCALL ? " --by comm"
                                                            : "");
    if (*subject->label && !strpbrk(subject->label, "\"\\")) {
        SXT_AUTO(sxt_text) struct sxt_text filter = {0};
        sxt_text_printf(&filter, "label == \"%s\"", subject->label);
        sxt_shell_option(out, "filter", sxt_text_string(&filter));
        out->failed |= filter.failed;
    }
    const char *names[][2] = {{"elf", given->names.elf_files},
                              {"symbols", given->names.listings},
                              {"sysroot", given->names.sysroot}};
    for (size_t i = 0; i < SXT_COUNT(names); i++) {
        if (names[i][1] && (subject->kind == SXT_CHANGE_FUNCTION || subject->kind == SXT_CHANGE_MEMORY))
            sxt_shell_option(out, names[i][0], names[i][1]);
    }
    sxt_text_printf(out, "%s %s", self->query->same_clock, self->query->sides->quoted[SXT_AFTER]);
}

static struct sxt_error *report_summary(struct diff *self, const uint64_t *figures, const char *headline)
{
    struct sxt_report *report = self->query->report;
    const struct sxt_comparison *result = &self->result;
    if (!sxt_report_is_overview(report)) {
        if (result->doubt && !result->regressions)
            sxt_say(self->query->monitor, SXT_WARNING, "%s", headline);
        struct sxt_value cells[FIGURES + 2] = {[FIGURES] = sxt_bool(!result->doubt), sxt_string(headline)};
        for (size_t i = 0; i < FIGURES; i++)
            cells[i] = sxt_uint(figures[i]);
        SXT_TRY(sxt_report_begin(report, &summary_table, NULL, 0));
        SXT_TRY(sxt_report_row(report, cells));
        return sxt_report_end(report);
    }
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_text_counted(&text, result->regressions, "regression");
    sxt_text_add(&text, " and ");
    sxt_text_counted(&text, result->improvements, "improvement");
    sxt_text_add(&text, " in ");
    sxt_text_counted(&text, result->changes.count, "comparison");
    if (result->undecided)
        sxt_text_printf(&text, ", of which %" PRIu64 " undecided", result->undecided);
    sxt_text_add(&text, ": --table changes lists them all.");
    if (result->doubt && result->regressions) {
        sxt_text_add(&text, " There may be more, since ");
        sxt_text_doubt(&text, result);
        sxt_text_char(&text, '.');
    }
    return result->changes.count ? sxt_report_prose(report, "%s", SXT_TRY_STRING(&text)) : NULL;
}

// Where the comparison is in doubt, there may be any number of changes more.
static struct sxt_error *apply_check(struct diff *self, const struct sxt_check *check,
                                     const uint64_t *figures)
{
    const struct sxt_comparison *result = &self->result;
    int64_t value = (int64_t)figures[check->column];
    bool may_be_more = result->doubt && check->column <= IMPROVEMENTS;
    if (sxt_check_holds(check, (struct sxt_bounds){value, may_be_more ? INT64_MAX : value}))
        return NULL;
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    self->query->check_failed = true;
    if (sxt_check_holds(check, (struct sxt_bounds){value, value})) {
        sxt_text_add(&text, "Sextant cannot tell, since ");
        sxt_text_doubt(&text, result);
    } else {
        sxt_text_printf(&text, "%s is %" PRId64, check->name, value);
        size_t first = check->column == REGRESSIONS    ? 0
                       : check->column == IMPROVEMENTS ? result->regressions
                                                       : result->changes.count - result->undecided;
        for (int64_t i = 0; check->column != COMPARED && i < value && i < FAILURES_SHOWN; i++) {
            sxt_text_add(&text, "\n  ");
            sxt_text_change(&text, &result->changes.items[first + (size_t)i]);
        }
        if (check->column == REGRESSIONS)
            suggest_command(self, &text);
    }
    sxt_say(self->query->monitor, SXT_WARNING, "the check '%s' does not hold: %s", check->text,
            SXT_TRY_STRING(&text));
    return NULL;
}

static struct sxt_error *prepare(const void *arguments, struct sxt_open_options *open)
{
    (void)open;
    const struct diff_args *args = arguments;
    if (!!args->digest.service + !!args->digest.thread + !!args->digest.process > 1)
        return sxt_fail(SXT_E_USAGE, "give only one of --service, --thread and --process");
    SXT_AUTO(sxt_checks) struct sxt_checks checks = {0};
    return sxt_checks_init(&checks, figure_columns, args->check);
}

static struct sxt_error *run(struct sxt_query *query, const void *arguments)
{
    const struct diff_args *args = arguments;
    SXT_AUTO(diff) struct diff self = {query, .args = args};
    SXT_AUTO(sxt_text) struct sxt_text headline = {0};
    SXT_AUTO(sxt_text) struct sxt_text command = {0};
    SXT_AUTO(sxt_checks) struct sxt_checks checks = {0};
    SXT_TRY(sxt_checks_init(&checks, figure_columns, args->check));
    SXT_TRY(read_sides(&self));
    const struct sxt_comparison *result = &self.result;
    SXT_TRY(sxt_compare_digests(
        self.digests, (struct sxt_compare_options){args->digest.service, (double)args->threshold / 100},
        &self.result));
    sxt_text_headline(&headline, result);
    suggest_command(&self, &command);
    const char *sentence = SXT_TRY_STRING(&headline);
    SXT_TRY(sxt_report_prose(query->report, "%s%s", sentence, SXT_TRY_STRING(&command)));
    SXT_TRY(report_changes(&self));
    uint64_t figures[FIGURES] = {result->regressions, result->improvements, result->changes.count,
                                 result->undecided};
    SXT_TRY(report_summary(&self, figures, sentence));
    const struct sxt_change *first = result->changes.items;
    if (result->regressions && first->subject.kind == SXT_CHANGE_FUNCTION &&
        sxt_is_address(first->subject.part))
        sxt_say(query->monitor, SXT_NOTE,
                "functions with no name are matched by address; name them with --elf or --symbols");
    SXT_EACH(check, &checks.list)
        SXT_TRY(apply_check(&self, check, figures));
    return NULL;
}

const struct sxt_analysis sxt_diff_analysis = {
    .name = "diff",
    .summary = "say what got slower from one recording to another, and why",
    .description =
        "Compares two recordings of like work, request by request: latency, calls between services, "
        "causes, functions, system calls and memory. A change counts only if chance does not explain it and "
        "it is large enough to matter. Either recording may be a file from `sextant baseline`.",
    .examples = "sextant diff TRACE TRACE\n"
                "sextant diff --threshold 25 --format csv TRACE TRACE",
    .options = options,
    .args_size = sizeof(struct diff_args),
    .tables = (const struct sxt_table *const[]){&changes_table, &summary_table, NULL},
    .filters_rows = true,
    .compares = true,
    .messages = sxt_guess_messages,
    .prepare = prepare,
    .run = run,
};
