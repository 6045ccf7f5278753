// The `sextant` program: a command line in, an answer and an exit status out.
#include <errno.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/arguments.h"
#include "cli/help.h"
#include "cli/record.h"
#include "cli/report.h"
#include "cli/run.h"
#include "cli/terminal.h"
#include "cli/view.h"

static void hear(void *saw_damage, enum sxt_severity severity, const char *text)
{
    if (severity == SXT_DAMAGE)
        *(atomic_bool *)saw_damage = true;
    terminal_tell(severity, text);
}

static struct sxt_error *obey(const struct arguments *arguments, enum status *ret)
{
    struct sxt_output output = terminal_output();
    if (arguments->analysis && !arguments->help && !arguments->version) {
        SXT_TRY(check_time_zone());
        struct sxt_paths paths = {arguments->traces.items, arguments->traces.count};
        if (arguments->analysis == &record_command)
            return record(arguments->settings.items, arguments->settings.count, paths,
                          arguments->before_dashes);
        sxt_cache_remove_abandoned();
        if (arguments->analysis == &view_command)
            return view(arguments->settings.items, arguments->settings.count, paths, &output);
        struct command_line line = {arguments->analysis, arguments->settings.items, arguments->settings.count,
                                    paths};
        if (arguments->analysis == &report_command)
            return report(&line, &output, ret);
        atomic_bool saw_damage = false;
        struct sxt_monitor monitor = {.message = hear, .context = &saw_damage};
        return run_command(&line, &output, &monitor, &saw_damage, ret);
    }

    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    if (arguments->version) {
        sxt_text_add(&text, "sextant " SXT_VERSION "\n");
    } else if (arguments->help) {
        help_describe(arguments->analysis, &output, &text);
    } else {
        help_describe(NULL, &(struct sxt_output){0}, &text);
        return sxt_fail(SXT_E_USAGE, "a command is needed\n\n%.*s", (int)text.length - 1,
                        sxt_text_string(&text));
    }
    SXT_TRY(sxt_text_error(&text));
    return output.write(output.context, text.data, text.length);
}

static enum status complain(const struct sxt_error *err, const struct sxt_analysis *analysis)
{
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    enum status status = describe_failure(err, analysis, &text);
    terminal_say(NULL, text.failed ? err->message : sxt_text_string(&text));
    return status;
}

int main(int argc, char **argv)
{
    terminal_finish_dying(argv[0]);
    set_up_process();
    enum status status = DONE;
    SXT_AUTO(arguments) struct arguments arguments = {0};
    SXT_AUTO(sxt_error) struct sxt_error *err = arguments_parse(&arguments, argv + (argc > 0));
    if (!err)
        err = obey(&arguments, &status);
    // A network file system may only admit to a full disk now.
    if (!err && close(STDOUT_FILENO) != 0 && errno != EBADF)
        err = sxt_fail_errno("standard output", "write");
    // Cancelled means that the reader of the output has all that it wants.
    return (int)(err && err->code != SXT_E_CANCELLED ? complain(err, arguments.analysis) : status);
}
