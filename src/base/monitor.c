#include "base/monitor.h"

#include "base/text.h"

void sxt_say(struct sxt_monitor *monitor, enum sxt_severity severity, const char *format, ...)
{
    if (!monitor || !monitor->message)
        return;
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    va_list arguments;
    va_start(arguments, format);
    sxt_text_vprintf(&text, format, arguments);
    va_end(arguments);
    monitor->message(monitor->context, severity, sxt_text_string(&text));
}

void sxt_say_error(struct sxt_monitor *monitor, enum sxt_severity severity, struct sxt_error *err)
{
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_error_describe(err, &text);
    sxt_error_destroy(err);
    sxt_say(monitor, severity, "%s", sxt_text_string(&text));
}

void sxt_progress_start(struct sxt_monitor *monitor, const char *phase, uint64_t total)
{
    if (!monitor)
        return;
    monitor->done = 0;
    monitor->total = total;
    monitor->phase = phase;
}

struct sxt_error *sxt_progress_add(struct sxt_monitor *monitor, uint64_t done)
{
    if (!monitor)
        return NULL;
    atomic_fetch_add_explicit(&monitor->done, done, memory_order_relaxed);
    return monitor->cancelled ? sxt_fail(SXT_E_CANCELLED, "cancelled") : NULL;
}
