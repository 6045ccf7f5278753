#include "cli/record.h"

#include <sys/wait.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/time_text.h"
#include "cli/process.h"
#include "cli/terminal.h"
#include "record/record.h"
#include "table/human.h"

struct record_args {
    const char *output, *duration, *ring;
    int with;
    bool payload;
};

struct record_job {
    struct sxt_monitor monitor;
    const char *const *command;
};

static void hear(void *context, enum sxt_severity severity, const char *text)
{
    (void)context;
    terminal_tell(severity, text);
}

static struct sxt_error *parse_stretch(const char *name, const char *text, sxt_ns least, sxt_ns *ret)
{
    if (!text)
        return NULL;
    SXT_TRY(sxt_option_blame(name, sxt_parse_duration(text, ret)));
    SXT_AUTO(sxt_text) struct sxt_text limit = {0};
    sxt_text_duration(&limit, least);
    return *ret < least ? sxt_fail(SXT_E_USAGE, "--%s must be at least %s", name, sxt_text_string(&limit))
                        : NULL;
}

static struct sxt_error *tell_outcome(const struct sxt_record_options *options,
                                      const struct sxt_record_outcome *outcome)
{
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    if (options->command) {
        int status = outcome->command_status;
        sxt_text_printf(&text, WIFEXITED(status) ? "%s exited with status %d" : "%s was ended by signal %d",
                        options->command[0], WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
        terminal_say(NULL, SXT_TRY_STRING(&text));
        text.length = 0;
    }
    sxt_text_add(&text, "recorded ");
    if (options->with_lttng && options->ring)
        sxt_text_add(&text, "as much as LTTng's buffers held");
    else
        sxt_text_duration(&text, outcome->length);
    sxt_text_printf(&text, " in %s: ", options->folder);
    sxt_text_size(&text, outcome->bytes);
    if (outcome->lost_events || outcome->lost_packets) {
        sxt_text_add(&text, "; lost ");
        sxt_text_counted(&text, outcome->lost_events, "event");
        sxt_text_add(&text, " and ");
        sxt_text_counted(&text, outcome->lost_packets, "packet");
    } else {
        sxt_text_add(&text, "; nothing was lost");
    }
    sxt_text_add(&text, "\nNext: sextant why ");
    sxt_text_add(&text, *options->folder == '-' ? "./" : "");
    sxt_shell_word(&text, options->folder);
    terminal_say(NULL, SXT_TRY_STRING(&text));
    return NULL;
}

static struct sxt_error *run(struct sxt_query *query, const void *given)
{
    const struct record_args *args = given;
    struct record_job *job = (struct record_job *)query->monitor;
    sxt_report_set_answered(query->report);
    struct sxt_record_options options = {
        .folder = args->output,
        .with_lttng = args->with == 2,
        .payload = args->payload,
        .command = job->command,
    };
    SXT_TRY(parse_stretch("duration", args->duration, SXT_SECOND / 10, &options.duration));
    SXT_TRY(parse_stretch("ring", args->ring, SXT_SECOND, &options.ring));
    if (!args->output || !*args->output)
        return sxt_error_hint(sxt_fail(SXT_E_USAGE, "record needs a new folder to write"),
                              "as in: sudo sextant record -o incident --duration 10s");

    terminal_cancel_on_signal(&job->monitor, false);
    struct sigaction cancelling;
    sigaction(SIGTERM, NULL, &cancelling);
    sigaction(SIGUSR1, &cancelling, NULL);
    signal(SIGCHLD, SIG_DFL); // Where it is ignored, children leave no status.
    if (!options.command)     // That has the terminal.
        terminal_start_progress(&job->monitor);
    struct sxt_record_outcome outcome = {0};
    struct sxt_error *err = sxt_record(&options, &job->monitor, &outcome);
    terminal_stop_progress();
    terminal_cancel_on_signal(NULL, false);
    if (outcome.length)
        sxt_error_keep_first(&err, tell_outcome(&options, &outcome));
    return err;
}

struct sxt_error *record(const struct sxt_setting *settings, size_t count, struct sxt_paths words,
                         size_t before_dashes)
{
    if (before_dashes)
        return sxt_error_hint(sxt_fail(SXT_E_USAGE, "record takes no '%s'", words.items[0]),
                              "name the folder with -o, and put -- before a command to run");
    SXT_AUTO(sxt_invocation) struct sxt_invocation *invocation = NULL;
    SXT_AUTO(sxt_sink) struct sxt_sink *sink = NULL;
    SXT_TRY(sxt_invocation_create(&record_command, settings, count, &invocation));
    SXT_TRY(sxt_sink_create(SXT_FORMAT_TEXT, &nowhere, &sink));
    SXT_AUTO_FREE const char **command = SXT_TRY_ALLOC(calloc(words.count + 1, sizeof(*command)));
    for (size_t i = 0; i < words.count; i++)
        command[i] = words.items[i];
    struct record_job job = {{.message = hear}, words.count ? command : NULL};
    return sxt_invocation_run(invocation, (struct sxt_paths){0}, sink, &job.monitor);
}

#define ARG(member) offsetof(struct record_args, member)

static const struct sxt_option options[] = {
    {"output", SXT_OPTION_PATH, ARG(output), "DIR", "the folder to make; it must not exist", NULL, 'o'},
    {"duration", SXT_OPTION_TEXT, ARG(duration), "D", "stop after this long, such as 10s", NULL, 0},
    {"ring", SXT_OPTION_TEXT, ARG(ring), "D", "keep only the last stretch of this length", NULL, 0},
    {"with", SXT_OPTION_CHOICE, ARG(with), "perf|lttng", "the tracer; LTTng also takes programs' own events",
     "perf", 0},
    {"payload", SXT_OPTION_FLAG, ARG(payload), NULL,
     "keep the start of each packet's data, which labels requests and may hold secrets", NULL, 0},
    {0},
};

const struct sxt_analysis record_command = {
    .name = "record",
    .summary = "record this machine, with all that `why` needs",
    .description =
        "Records the whole machine's kernel events and packet headers into a folder that answers on any "
        "other "
        "machine. It needs root. It ends after --duration, when COMMAND does, or on Ctrl-C, SIGTERM or "
        "SIGUSR1.\n\n"
        "The folder belongs to the user who ran sudo, and COMMAND runs as that user.",
    .examples = "sudo sextant record -o incident --duration 10s\n"
                "sudo sextant record -o build -- make -j8\n"
                "sudo sextant record -o rare --ring 30s",
    .options = options,
    .args_size = sizeof(struct record_args),
    .records = true,
    .run = run,
};
