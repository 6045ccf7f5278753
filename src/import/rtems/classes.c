// Declares the trace as LTTng's kernel tracer would, since that is what viewers know.
#include "import/rtems/names.h"
#include "import/rtems/state.h"

static const struct {
    const char *name;
    enum rtems_kind kind;
} meanings[] = {
    {"CALLER", KIND_CODE},
    {"FUNCTION_ENTRY", KIND_CODE},
    {"FUNCTION_EXIT", KIND_CODE},
    {"ISR_DISABLE", KIND_CODE},
    {"ISR_ENABLE", KIND_CODE},
    {"LINE", KIND_CODE},
    {"THREAD_DISPATCH_DISABLE", KIND_CODE},
    {"THREAD_DISPATCH_ENABLE", KIND_CODE},
    {"THREAD_SWITCH_OUT", KIND_SWITCH_OUT},
    {"THREAD_SWITCH_IN", KIND_SWITCH_IN},
    {"INTERRUPT_ENTRY", KIND_IRQ_ENTRY},
    {"INTERRUPT_EXIT", KIND_IRQ_EXIT},
    {"THREAD_CREATE", KIND_THREAD_CREATE},
    {"UPTIME_LOW", KIND_UPTIME_LOW},
    {"UPTIME_HIGH", KIND_UPTIME_HIGH},
    {"THREAD_ID", KIND_THREAD_ID},
    {"THREAD_NAME", KIND_THREAD_NAME},
    {"PER_CPU_OVERFLOW", KIND_OVERFLOW},
    {"FREQUENCY", KIND_FREQUENCY},
    {"PER_CPU_COUNT", KIND_RING_SIZE},
    {"PER_CPU_TAIL", KIND_RING_TAIL},
    {"PER_CPU_HEAD", KIND_RING_HEAD},
    {"PROCESSOR", KIND_PROCESSOR},
    {"PROCESSOR_MAXIMUM", KIND_PROCESSOR_MAXIMUM},
    {"VERSION", KIND_VERSION},
    // As versions 1 and 2 spell them.
    {"INTERUPT_BEGIN", KIND_IRQ_ENTRY},
    {"INTERUPT_END", KIND_IRQ_EXIT},
    {"OVERFLOW", KIND_OVERFLOW},
    {"COUNT", KIND_RING_SIZE},
    {"TAIL", KIND_RING_TAIL},
    {"HEAD", KIND_RING_HEAD},
};

#define SIGNED(name, bits) SXT_CTF_INTEGER(name, SXT_FIELD_SIGNED, bits, .base = 10)
#define TEXT(name_, ...)                                                                                     \
    {                                                                                                        \
        .name = (name_), .kind = SXT_FIELD_STRING, .alignment = 8, __VA_ARGS__                               \
    }
#define FIELDS(array) array, SXT_COUNT(array)

static const struct sxt_field_class cpu_fields[] = {SXT_CTF_INTEGER("cpu_id", SXT_FIELD_UNSIGNED, 32,
                                                                    .base = 10)},
                                    data_fields[] = {SXT_CTF_INTEGER("data", SXT_FIELD_UNSIGNED, 64,
                                                                     .base = 16)},
                                    code_fields[] = {TEXT("code", .extent = SXT_EXTENT_TERMINATED)},
                                    entry_fields[] = {SIGNED("irq", 32),
                                                      TEXT("name", .extent = SXT_EXTENT_TERMINATED)},
                                    exit_fields[] = {SIGNED("irq", 32), SIGNED("ret", 32)},
                                    switch_fields[] = {TEXT("prev_comm", .length = RTEMS_NAME_BYTES),
                                                       SIGNED("prev_tid", 32),
                                                       SIGNED("prev_prio", 32),
                                                       SIGNED("prev_state", 64),
                                                       TEXT("next_comm", .length = RTEMS_NAME_BYTES),
                                                       SIGNED("next_tid", 32),
                                                       SIGNED("next_prio", 32)};

static enum rtems_kind kind_of(const struct sxt_rtems_converter *c, unsigned number, const char *name)
{
    __auto_type found = SXT_FIND(meaning, meanings, SXT_COUNT(meanings), sxt_is(meaning->name, name));
    if (found)
        return found->kind;
    return c->modern && number <= RTEMS_LAST_UNTIMED ? KIND_UNTIMED : KIND_DATA;
}

static struct sxt_error *add_events(struct sxt_rtems_converter *c, struct sxt_builder *builder)
{
    struct sxt_rtems_names names;
    sxt_rtems_names_start(&names, c->version);
    for (unsigned number = 0; number < SXT_RTEMS_EVENT_COUNT; number++) {
        char name[SXT_RTEMS_NAME_SIZE];
        sxt_rtems_names_next(&names, name);
        enum rtems_kind kind = kind_of(c, number, name);
        c->kinds[number] = kind;
        c->numbers[kind] = (uint16_t)number;
        const char *rename = c->options.event_names ? c->options.event_names[number] : NULL;
        SXT_TRY(sxt_ctf_declare_event(builder, number, rename ? rename : name,
                                      kind == KIND_CODE ? code_fields : data_fields, 1));
    }
    SXT_TRY(sxt_ctf_declare_event(builder, RTEMS_SCHED_SWITCH, "sched_switch", FIELDS(switch_fields)));
    SXT_TRY(sxt_ctf_declare_event(builder, RTEMS_IRQ_ENTRY, "irq_handler_entry", FIELDS(entry_fields)));
    return sxt_ctf_declare_event(builder, RTEMS_IRQ_EXIT, "irq_handler_exit", FIELDS(exit_fields));
}

static struct sxt_error *add_env(const struct sxt_rtems_converter *c, struct sxt_builder *builder)
{
    const struct sxt_env_entry env[] = {
        {"hostname", sxt_string(c->options.hostname ? c->options.hostname : "RTEMS")},
        {"domain", sxt_string("kernel")},
        {"sysname", sxt_string("Linux")},
        {"kernel_release", sxt_string("5")},
        {"kernel_version", sxt_string("0")},
        {"tracer_name", sxt_string("lttng-modules")},
        {"tracer_major", sxt_int(2)},
        {"tracer_minor", sxt_int(11)},
        {"tracer_patchlevel", sxt_int(0)},
        {"rtems_record_version", sxt_int(c->version)},
    };
    for (size_t i = 0; i < SXT_COUNT(env); i++)
        SXT_TRY(SXT_PUSH(&builder->env, env[i]));
    return NULL;
}

struct sxt_error *sxt_rtems_declare(struct sxt_rtems_converter *c)
{
    SXT_AUTO(sxt_builder) struct sxt_builder builder = {0};
    SXT_TRY(sxt_ctf_declare_trace(&builder, c->options.uuid, FIELDS(cpu_fields)));
    SXT_TRY(add_env(c, &builder));
    SXT_TRY(add_events(c, &builder));
    return sxt_builder_finish(&builder, &c->trace);
}
