#include "cli/run.h"

#include "cli/sql.h"
#include "cli/terminal.h"

struct sxt_error *run_command(const struct command_line *line, const struct sxt_output *output,
                              struct sxt_monitor *monitor, const atomic_bool *saw_damage, enum status *ret)
{
    SXT_AUTO(sxt_invocation) struct sxt_invocation *invocation = NULL;
    SXT_AUTO(sxt_sink) struct sxt_sink *sink = NULL;
    SXT_TRY(sxt_invocation_create(line->analysis, line->settings, line->setting_count, &invocation));
    SXT_TRY(sxt_sink_create(sxt_invocation_format(invocation),
                            line->analysis == &sql_command ? &nowhere : output, &sink));

    if (line->analysis->records || line->analysis->writes)
        terminal_cancel_on_signal(monitor, false);
    terminal_start_progress(monitor);
    struct sxt_error *err = sxt_invocation_run(invocation, line->paths, sink, monitor);
    terminal_stop_progress();
    terminal_cancel_on_signal(NULL, false);
    if (err && monitor->cancelled && line->analysis->writes) {
        sxt_error_destroy(err);
        return sxt_fail(SXT_E_IO, "interrupted; nothing was written");
    }
    *ret = status_of_answer(invocation, *saw_damage);
    return err;
}
