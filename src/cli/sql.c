#include "cli/sql.h"

#include <sqlite3.h>
#include <stdio.h>
#include <sys/stat.h>

#include "cli/prompt.h"
#include "cli/terminal.h"
#include "sql/sql.h"

struct sql_args {
    const char *query;
    bool read_only;
};

struct shell {
    struct sxt_sql *sql;
    const struct sxt_query *query;
    struct sxt_output output;
    struct sxt_text pending; // The lines of a statement that has not ended.
    bool done;
};

static void shell_cleanup(struct shell *shell)
{
    sxt_sql_destroy(shell->sql);
    sxt_text_deinit(&shell->pending);
}

static const char help[] = "End a statement with a semicolon. Ctrl-C stops one that is running.\n"
                           ".tables [GLOB]   list the tables\n"
                           ".schema [GLOB]   show their columns\n"
                           ".quit            leave, as Ctrl-D does\n";

static struct sxt_error *run_statements(struct shell *shell, const char *text)
{
    while (!sxt_sql_is_blank(text)) {
        SXT_AUTO(sxt_sink) struct sxt_sink *sink = NULL;
        SXT_TRY(sxt_sink_create(sxt_report_format(shell->query->report), &shell->output, &sink));
        SXT_TRY(sxt_sql_run(shell->sql, &text, sink));
    }
    return NULL;
}

static struct sxt_error *run_pending(struct shell *shell)
{
    SXT_AUTO(sxt_text) struct sxt_text text = shell->pending;
    shell->pending = (struct sxt_text){0};
    const char *statements = SXT_TRY_STRING(&text);
    return run_statements(shell, statements);
}

static struct sxt_error *run_dot_command(struct shell *shell, char *line)
{
    char *rest;
    const char *word = strtok_r(line, " \t\r;", &rest), *pattern = strtok_r(NULL, " \t\r;\"'", &rest);
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    bool define = strcmp(word, ".schema") == 0;
    if (define || strcmp(word, ".tables") == 0)
        SXT_TRY(sxt_sql_list_tables(shell->sql, pattern ? pattern : "*", define, &text));
    else if (strcmp(word, ".help") == 0)
        sxt_text_add(&text, help);
    else if (strcmp(word, ".quit") == 0 || strcmp(word, ".exit") == 0)
        shell->done = true;
    else
        return sxt_fail(SXT_E_USAGE, "there is no %s; there are .tables, .schema, .help and .quit", word);
    SXT_TRY(sxt_text_error(&text));
    return text.length ? shell->output.write(shell->output.context, text.data, text.length) : NULL;
}

static struct sxt_error *take_line(struct shell *shell, char *line)
{
    if (line[0] == '.' && sxt_sql_is_blank(sxt_text_string(&shell->pending)))
        return run_dot_command(shell, line);
    sxt_text_printf(&shell->pending, "%s\n", line);
    bool ends = strchr(line, ';') && sqlite3_complete(sxt_text_string(&shell->pending));
    return ends ? run_pending(shell) : sxt_text_error(&shell->pending);
}

// At a prompt, neither a mistake nor Ctrl-C ends the program.
static void take_typed_line(struct shell *shell, char *line)
{
    struct sxt_monitor *monitor = shell->query->monitor;
    terminal_cancel_on_signal(monitor, true);
    SXT_AUTO(sxt_error) struct sxt_error *err = take_line(shell, line);
    terminal_cancel_on_signal(NULL, true);
    bool interrupted = atomic_exchange(&monitor->cancelled, false);
    if (!err)
        return;
    shell->done |= err->code == SXT_E_CANCELLED && !interrupted; // Nobody reads the output.
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_error_describe(err, &text);
    terminal_say(NULL, sxt_text_string(&text));
}

static struct sxt_error *read_input(struct shell *shell)
{
    SXT_AUTO(prompt) struct prompt prompt;
    prompt_init(&prompt);
    if (prompt.is_terminal) {
        terminal_stop_progress();
        terminal_say(NULL, "end a statement with a semicolon; .help says more");
    }
    while (!shell->done) {
        bool fresh = sxt_sql_is_blank(sxt_text_string(&shell->pending));
        SXT_AUTO_FREE char *line = prompt_read(&prompt, fresh ? "sql> " : "...> ");
        if (!line)
            return ferror(stdin) ? sxt_fail_errno("standard input", "read") : run_pending(shell);
        if (prompt.is_terminal)
            take_typed_line(shell, line);
        else
            SXT_TRY(take_line(shell, line));
    }
    return NULL;
}

static struct sxt_error *run(struct sxt_query *query, const void *given)
{
    const struct sql_args *args = given;
    SXT_AUTO(shell) struct shell shell = {.query = query, .output = terminal_output()};
    sxt_report_set_answered(query->report);
    umask(umask(0) | sxt_query_withheld(query, "/")); // For ATTACH and VACUUM INTO, wherever they write.
    SXT_TRY(sxt_sql_create(query, args->read_only ? SXT_SQL_READ_ONLY : SXT_SQL_TRUSTED, &shell.sql));
    if (!args->query)
        return read_input(&shell);
    if (args->query[0] != '.')
        return run_statements(&shell, args->query);
    SXT_AUTO_FREE char *line = strdup(args->query);
    return line ? run_dot_command(&shell, line) : sxt_no_memory();
}

static struct sxt_error *prepare(const void *given, struct sxt_open_options *open)
{
    (void)open;
    const struct sql_args *args = given;
    return args->query && sxt_sql_is_blank(args->query) ? sxt_fail(SXT_E_USAGE, "--query has no statement")
                                                        : NULL;
}

static const struct sxt_option options[] = {
    {"query", SXT_OPTION_TEXT, offsetof(struct sql_args, query), "SQL",
     "what to run (default: standard input, or a prompt)", NULL, 'q'},
    {"read-only", SXT_OPTION_FLAG, offsetof(struct sql_args, read_only), NULL,
     "allow only SELECT, and nothing that names a file", NULL, 0},
    {0},
};

static const struct sxt_table result_table = {
    .name = "result",
    .title = "The rows of a statement",
    .columns = (const struct sxt_column[]){{"columns", SXT_COLUMN_KEYS, 0}, {0}},
};

const struct sxt_analysis sql_command = {
    .name = "sql",
    .summary = "ask anything else, in SQL",
    .description =
        "SQLite, with tables that read the traces as they are needed: `events`, one for each event name with "
        "a column for each field, `states`, `edges`, and each analysis as a function. `.tables` lists them, "
        "and `.schema NAME` shows the columns of one. Times are in nanoseconds. An unsigned value of 2^63 or "
        "more keeps its bits and so is negative; printf('%u', x) shows it.",
    .examples = "sextant sql -q 'select name, count(*) from events group by name' my-trace/\n"
                "sextant sql -q 'select * from events' --format csv my-trace/\n"
                "sextant sql my-trace/",
    .options = options,
    .args_size = sizeof(struct sql_args),
    .tables = (const struct sxt_table *const[]){&result_table, NULL},
    .prepare = prepare,
    .run = run,
};
