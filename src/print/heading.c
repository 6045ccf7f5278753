// The punctuation is odd in places ("trace = x, , name"), because babeltrace2's is.
#include "print/heading.h"

#include <inttypes.h>

#include "base/text.h"

static const char *const log_levels[] = {
    "EMERG",        "ALERT",      "CRIT",           "ERR",           "WARNING",
    "NOTICE",       "INFO",       "DEBUG_SYSTEM",   "DEBUG_PROGRAM", "DEBUG_PROCESS",
    "DEBUG_MODULE", "DEBUG_UNIT", "DEBUG_FUNCTION", "DEBUG_LINE",    "DEBUG",
};

struct heading {
    struct sxt_text *out;
    unsigned extras;
    bool named;
    bool commas;  // A named time came first.
    bool chained; // There is an item for the next to follow with a colon.
};

static void start_item(const struct heading *heading, const char *name)
{
    if (heading->commas)
        sxt_text_add(heading->out, ", ");
    if (heading->named)
        sxt_text_printf(heading->out, "%s = ", name);
}

// Gives whether the caller should write the value.
static bool start_extra(struct heading *heading, enum sxt_print_extra extra, const char *name)
{
    if (!(heading->extras & extra))
        return false;
    start_item(heading, name);
    if (heading->chained)
        sxt_text_char(heading->out, ':');
    heading->chained = !heading->named;
    return true;
}

static void add_extra(struct heading *heading, enum sxt_print_extra extra, const char *name,
                      const char *value)
{
    if (value && start_extra(heading, extra, name))
        sxt_text_add(heading->out, value);
}

static void add_trace(struct heading *heading, const struct sxt_trace *trace)
{
    if ((heading->extras & SXT_EXTRA_TRACE) && trace->name) {
        start_item(heading, "trace");
        sxt_text_printf(heading->out, "%s%s", trace->name, heading->named ? ", " : "");
    }
    add_extra(heading, SXT_EXTRA_HOSTNAME, "trace:hostname", sxt_env_string(trace->cls, "hostname"));
    add_extra(heading, SXT_EXTRA_DOMAIN, "trace:domain", sxt_env_string(trace->cls, "domain"));
    add_extra(heading, SXT_EXTRA_PROCNAME, "trace:procname", sxt_env_string(trace->cls, "procname"));
    const struct sxt_value *vpid = sxt_env_find(trace->cls, "vpid");
    if (vpid && vpid->kind != SXT_STRING && start_extra(heading, SXT_EXTRA_VPID, "trace:vpid"))
        sxt_text_printf(heading->out, "(%" PRId64 ")", vpid->i);
}

void sxt_write_heading(const struct sxt_print_style *style, const struct sxt_trace *trace,
                       const struct sxt_event_class *cls, struct sxt_text *out)
{
    bool named = style->names & SXT_NAME_HEADER, timed = cls->stream->clock;
    struct heading heading = {.out = out, .extras = style->extras, .named = named, .commas = named && timed};
    if (timed && !named)
        sxt_text_add(out, style->no_delta ? "] " : ") ");
    add_trace(&heading, trace);
    if ((size_t)cls->log_level < SXT_COUNT(log_levels) &&
        start_extra(&heading, SXT_EXTRA_LOG_LEVEL, "loglevel"))
        sxt_text_printf(out, "TRACE_%s (%d)", log_levels[cls->log_level], cls->log_level);
    add_extra(&heading, SXT_EXTRA_EMF, "model.emf.uri", cls->emf_uri);
    if (heading.chained)
        sxt_text_char(out, ' ');
    start_item(&heading, "name");
    sxt_text_add(out, *cls->name ? cls->name : "<unknown>");
    sxt_text_add(out, named ? ", " : ": ");
}
