#include "import/ftrace_text/layouts.h"

#include "import/tracepoints/take.h"

// A line may hold text that looks like what follows it. This bounds the search for the right reading.
enum { MOST_TRIES = 256 };

// A field is `{NOTATION NAME}` (values.h), and reaches to the text that follows it here.
// clang-format off
static const struct {
    const char *event; // The start of its name.
    const char *layout;
} layouts[] = {
    {"sched_switch", "prev_comm={s prev_comm} prev_pid={d prev_pid} prev_prio={d prev_prio} "
                     "prev_state={S prev_state} ==> next_comm={s next_comm} next_pid={d next_pid} "
                     "next_prio={d next_prio}"},
    {"sched_switch", "prev_comm={s prev_comm} prev_pid={d prev_pid} prev_prio={d prev_prio} "
                     "prev_state={S prev_state} next_comm={s next_comm} next_pid={d next_pid} "
                     "next_prio={d next_prio}"},
    {"sched_switch", "{s prev_comm}:{d prev_pid} [{d prev_prio}] {O prev_state} ==> "
                     "{s next_comm}:{d next_pid} [{d next_prio}]"},
    {"sched_wak", "comm={s comm} pid={d pid} prio={d prio} target_cpu={d target_cpu}"},
    {"sched_wak", "{s comm}:{d pid} [{d prio}] CPU:{d target_cpu}"},
    {"sched_wak", "{s comm}:{d pid} [{d prio}] success={d success} CPU:{d target_cpu}"},
    {"sched_wak", "{s comm}:{d pid} [{d prio}]{- }CPU:{d target_cpu}"},
    {"sched_process_fork", "comm={s parent_comm} pid={d parent_pid} child_comm={s child_comm} "
                           "child_pid={d child_pid}"},
    {"sched_process_exec", "filename={s filename} pid={d pid} old_pid={d old_pid}"},
    {"sys_enter", "NR {d id} ({A args})"},
    {"sys_enter", "id={d id} args={A args}"},
    {"sys_exit", "NR {d id} = {d ret}"},
    {"irq_handler_entry", "irq={d irq} name={s name}"},
    {"block_rq_complete", "{D dev} {s rwbs} ({s cmd}) {d sector} + {d nr_sector} {- }[{d error}]"},
    {"block_rq_error", "{D dev} {s rwbs} ({s cmd}) {d sector} + {d nr_sector} {- }[{d error}]"},
    {"block_rq_requeue", "{D dev} {s rwbs} ({s cmd}) {d sector} + {d nr_sector} {- }[{- }]"},
    {"block_bio_complete", "{D dev} {s rwbs} {d sector} + {d nr_sector} [{d error}]"},
    {"block_", "{D dev} {s rwbs} {d bytes} ({s cmd}) {d sector} + {d nr_sector} {- }[{s comm}]"},
    {"block_", "{D dev} {s rwbs} {d sector} + {d nr_sector} [{s comm}]"},
    {"kfree_skb", "skbaddr={x skbaddr} protocol={d protocol} location={? location} reason: {s reason}"},
    {"kfree_skb", "skbaddr={x skbaddr} rx_sk={x rx_sk} protocol={d protocol} location={? location} "
                  "reason: {s reason}"},
    {"workqueue_execute_", "work struct {x work}: function {? function}"},
    {"workqueue_", "work struct {x work}"},
};

static const struct {
    const char *key;
    enum sxt_ftrace_notation notation;
    const char *event, *field; // In the events whose names start so, the field has this name.
} keys[] = {
    {"name", SXT_AS_TEXT, "", NULL}, {"filename", SXT_AS_TEXT, "", NULL}, {"path", SXT_AS_TEXT, "", NULL},
    {"cmd", SXT_AS_TEXT, "block_", NULL}, {"prev_state", SXT_AS_STATE, "", NULL},
    {"hrtimer", SXT_AS_HEX, "", NULL}, {"timer", SXT_AS_HEX, "timer_", NULL}, {"ptr", SXT_AS_HEX, "k", NULL},
    {"call_site", SXT_AS_HEX, "k", NULL}, {"page", SXT_AS_HEX, "mm_", NULL},
    {"clone_flags", SXT_AS_HEX, "task_", NULL}, {"skbaddr", SXT_AS_HEX, "", NULL},
    {"skaddr", SXT_AS_HEX, "", NULL}, {"sock_cookie", SXT_AS_HEX, "", NULL},
    {"saddr", SXT_AS_IP, "", NULL}, {"daddr", SXT_AS_IP, "", NULL},
    {"saddrv6", SXT_AS_IP, "", "saddr_v6"}, {"daddrv6", SXT_AS_IP, "", "daddr_v6"},
    {"src", SXT_AS_ENDPOINT, "tcp_", "saddr"}, {"dest", SXT_AS_ENDPOINT, "tcp_", "daddr"},
    {"dev", SXT_AS_TEXT, "net", "name"},
    {"grp", SXT_AS_DECIMAL, "signal_", "group"}, {"res", SXT_AS_DECIMAL, "signal_", "result"},
};
// clang-format on

bool sxt_has_layout(struct sxt_str event)
{
    for (size_t i = 0; i < SXT_COUNT(layouts); i++) {
        if (sxt_str_starts(event, layouts[i].event))
            return true;
    }
    return false;
}

static bool fits(struct sxt_ftrace_fields *fields, const char *layout, struct sxt_str text, unsigned *tries)
{
    for (; *layout && *layout != '{'; layout++) {
        if (!text.length || *sxt_take_bytes(&text, 1).data != *layout)
            return false;
    }
    if (!*layout)
        return !text.length;
    enum sxt_ftrace_notation notation = (enum sxt_ftrace_notation)layout[1];
    struct sxt_str name = sxt_str_between(layout + 3, strchr(layout, '}'));
    layout = sxt_str_end(name) + 1;
    if (!*layout)
        return sxt_add_value(fields, name, notation, text);
    size_t shape = fields->shape.length, payload = fields->payload.length, next = strcspn(layout, "{");
    unsigned count = fields->count;
    for (const char *at = text.data, *end = sxt_str_end(text);
         *tries && (at = memchr(at, *layout, (size_t)(end - at))); at++) {
        if ((size_t)(end - at) < next || memcmp(at, layout, next) != 0)
            continue;
        --*tries;
        if (sxt_add_value(fields, name, notation, sxt_str_between(text.data, at)) &&
            fits(fields, layout + next, sxt_str_between(at + next, end), tries))
            return true;
        fields->shape.length = shape;
        fields->payload.length = payload;
        fields->count = count;
    }
    return false;
}

bool sxt_add_by_layout(struct sxt_ftrace_fields *fields, struct sxt_str event, struct sxt_str text)
{
    for (size_t i = 0; i < SXT_COUNT(layouts); i++) {
        unsigned tries = MOST_TRIES;
        if (*layouts[i].event == *event.data && sxt_str_starts(event, layouts[i].event) &&
            fits(fields, layouts[i].layout, text, &tries))
            return true;
    }
    return false;
}

static bool take_suffix(struct sxt_str *text, const char *suffix)
{
    size_t length = strlen(suffix);
    if (text->length < length || memcmp(sxt_str_end(*text) - length, suffix, length) != 0)
        return false;
    text->length -= length;
    return true;
}

void sxt_add_by_key(struct sxt_ftrace_fields *fields, struct sxt_str event, struct sxt_str key,
                    struct sxt_str value)
{
    if (take_suffix(&(struct sxt_str){key.data, key.length}, "comm")) {
        sxt_fields_text(fields, key, value);
        return;
    }
    if (!take_suffix(&value, " ==>") && !take_suffix(&value, "/0x0")) // trace-cmd ends a timer's function so.
        take_suffix(&value, ",");
    if (sxt_str_is(event, "irq_handler_exit") && take_suffix(&value, "handled"))
        value = sxt_str(value.length ? "0" : "1");
    for (size_t i = 0; i < SXT_COUNT(keys); i++) {
        if (*keys[i].key == *key.data && sxt_str_is(key, keys[i].key) &&
            sxt_str_starts(event, keys[i].event) &&
            sxt_add_value(fields, keys[i].field ? sxt_str(keys[i].field) : key, keys[i].notation, value))
            return;
    }
    sxt_add_value(fields, key, SXT_AS_ANYTHING, value);
}
