#include "server/command.h"

#include <inttypes.h>

struct sxt_error *sxt_inherit_settings(const struct sxt_call *call, enum sxt_clock_use clocks,
                                       bool own_clocks, struct sxt_settings *settings)
{
    bool corrected = call->timeline.set->solution;
    bool shown = clocks == SXT_CLOCKS_SHOWN;
    const struct sxt_dataset *dataset = call->dataset->corrected ? call->dataset->corrected : call->dataset;
    bool as_chosen = !own_clocks && (shown ? dataset->source.set->solution != NULL : corrected);
    SXT_TRY(sxt_dataset_settings(dataset, as_chosen, settings));
    if (own_clocks || shown || call->timeline.set->host_count < 2 ||
        corrected == (clocks == SXT_CLOCKS_CORRECTED))
        return NULL;
    return SXT_PUSH(&settings->list, (struct sxt_setting){corrected ? "sync" : "no-sync", .value = NULL});
}

void sxt_put_command(struct sxt_call *call, const char *name, const struct sxt_settings *settings,
                     const struct sxt_invocation *invocation)
{
    SXT_AUTO(sxt_text) struct sxt_text command = {0};
    sxt_text_printf(&command, "sextant %s", name);
    SXT_EACH(setting, &settings->list) {
        sxt_ns time = invocation ? sxt_invocation_local_time(invocation, setting->name) : SXT_NO_TIME;
        if (time != SXT_NO_TIME) {
            sxt_shell_time(&command, call->timeline.set, setting->name, time, SXT_EMPTY_SPAN);
        } else if (setting->form) {
            sxt_text_printf(&command, " --%s %" PRId64, setting->name, setting->number);
        } else if (strcmp(setting->name, "format") != 0) {
            sxt_shell_option(&command, setting->name, setting->value);
        }
    }
    sxt_text_printf(&command, " %s", call->dataset->source.traces);
    sxt_put_string(&call->out, "command", sxt_text_string(&command));
    call->out.failed |= command.failed;
}
