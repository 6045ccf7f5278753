#include "import/trace_dat/records.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/pack.h"
#include "import/trace_dat/printk.h"

enum { ADDRESS_BYTES = sizeof("0xffffffffffffffff") };

enum record_use { UNSEEN, UNKNOWN, PLAIN, SWITCH, FUNCTION, STACK, PRINT, BPUTS, BPRINT };

struct sxt_dat_kind {
    const struct sxt_tracepoint *tracepoint;
    enum record_use use;
    uint32_t class_id;
    const struct sxt_tracepoint_field *fields[3]; // Those that `special` names.
};

// The events that take more than a copy. The first `numbers` of their fields are integers, and the rest not.
static const struct {
    const char *system, *name;
    enum record_use use;
    unsigned numbers;
    const char *fields[3];
} special[] = {
    {"sched", "sched_switch", SWITCH, 1, {"next_pid", "next_comm"}},
    {"ftrace", "function", FUNCTION, 2, {"ip", "parent_ip"}},
    {"ftrace", "funcgraph_entry", FUNCTION, 1, {"func"}},
    {"ftrace", "funcgraph_exit", FUNCTION, 1, {"func"}},
    {"ftrace", "kernel_stack", STACK, 1, {"size", "caller"}},
    {"ftrace", "print", PRINT, 1, {"ip", "buf"}},
    {"ftrace", "bputs", BPUTS, 2, {"ip", "str"}},
    {"ftrace", "bprint", BPRINT, 2, {"ip", "fmt", "buf"}},
};

struct sxt_error *sxt_dat_records_init(struct sxt_dat_records *records)
{
    sxt_set_comm(records->context.comm, sxt_str("<idle>"));
    SXT_TRY(SXT_REACH(&records->kinds, records->file->data.tracepoints.count));
    return sxt_dat_names_init(&records->names, &records->file->data, records->output->folder);
}

void sxt_dat_records_deinit(struct sxt_dat_records *records)
{
    sxt_dat_names_deinit(&records->names);
    free(records->kinds.items);
    sxt_ftrace_fields_deinit(&records->fields);
    sxt_text_deinit(&records->message);
}

static void find_use(struct sxt_dat_kind *kind)
{
    const struct sxt_tracepoint *tracepoint = kind->tracepoint;
    kind->use = PLAIN;
    for (size_t i = 0; i < SXT_COUNT(special); i++) {
        if (strcmp(tracepoint->name, special[i].name) != 0 ||
            strcmp(tracepoint->system, special[i].system) != 0)
            continue;
        for (unsigned f = 0; f < SXT_COUNT(kind->fields) && special[i].fields[f]; f++) {
            kind->fields[f] = sxt_tracepoint_field(tracepoint, special[i].fields[f]);
            if (!kind->fields[f] || kind->fields[f]->is_array != (f >= special[i].numbers))
                return;
        }
        kind->use = special[i].use;
    }
}

// ftrace's own events keep addresses in longs, and a stack is as long as it needs, whatever its format says.
static struct sxt_error *mend_format(struct sxt_tracing_data *data, struct sxt_tracepoint *tracepoint)
{
    static const char *const addresses[] = {"ip", "parent_ip", "func", "caller"};
    if (strcmp(tracepoint->system, "ftrace") != 0)
        return NULL;
    for (size_t i = 0; i < SXT_COUNT(addresses); i++) {
        struct sxt_tracepoint_field *field = sxt_tracepoint_field(tracepoint, addresses[i]);
        if (field)
            field->is_address = true;
        if (field && field->is_array && strcmp(tracepoint->name, "kernel_stack") == 0)
            field->place = SXT_TO_END;
    }
    return sxt_tracepoint_plan(&data->arena, tracepoint);
}

static SXT_COLD struct sxt_error *meet_kind(struct sxt_dat_records *records, uint64_t id)
{
    static const struct sxt_tracepoint_field names[] = {
        {.name = "function", .place = SXT_TO_END, .is_text = true},
        {.name = "parent_function", .place = SXT_TO_END, .is_text = true}};
    struct sxt_tracepoint *tracepoint = sxt_tracepoint_find(&records->file->data, id);
    SXT_TRY(SXT_REACH(&records->kinds, id));
    struct sxt_dat_kind *kind = &records->kinds.items[id];
    *kind = (struct sxt_dat_kind){.tracepoint = tracepoint, .use = UNKNOWN};
    if (!tracepoint)
        return sxt_fail(SXT_E_CORRUPT, "the file does not describe the events with id %u", (unsigned)id);
    SXT_TRY(mend_format(&records->file->data, tracepoint));
    find_use(kind);
    if (kind->use >= PRINT)
        return NULL;
    size_t extras = kind->use != FUNCTION ? 0 : kind->fields[1] ? 2 : 1;
    return sxt_ftrace_declare(records->output, tracepoint->name, tracepoint, names, extras, &kind->class_id);
}

static uint64_t number_of(const struct sxt_dat_kind *kind, unsigned index, const uint8_t *record)
{
    const struct sxt_tracepoint_field *field = kind->fields[index];
    return sxt_load_number(record + field->offset, field->element_size, kind->tracepoint->big_endian);
}

static SXT_COLD struct sxt_error *misfit(const struct sxt_dat_kind *kind)
{
    return sxt_fail(SXT_E_CORRUPT, "a record does not hold the fields of its format, number %u",
                    kind->tracepoint->id);
}

static struct sxt_error *write_message(struct sxt_dat_records *records, struct sxt_ftrace_lane *lane,
                                       const struct sxt_dat_kind *kind, const uint8_t *record, size_t size)
{
    struct sxt_str function, text = {0};
    const struct sxt_tracepoint_field *buffer = kind->fields[kind->use == PRINT ? 1 : 2];
    if (buffer && !sxt_tracepoint_bytes(kind->tracepoint, buffer, record, size, &text))
        return misfit(kind);
    if (kind->use != PRINT) {
        uint64_t address = number_of(kind, 1, record);
        struct sxt_str format = sxt_dat_string_at(&records->names, address);
        records->message.length = 0;
        if (!format.data)
            sxt_text_printf(&records->message, "(no format at 0x%llx)", (unsigned long long)address);
        else if (kind->use == BPUTS)
            sxt_text_append(&records->message, format.data, format.length);
        else
            SXT_TRY(sxt_dat_printk(&records->names, format, text, &records->message));
        SXT_TRY(sxt_text_error(&records->message));
        text = sxt_packed(&records->message);
    }
    uint64_t ip = number_of(kind, 0, record);
    SXT_TRY(sxt_dat_function_at(&records->names, ip, &function, NULL));
    struct sxt_ftrace_fields *fields = &records->fields;
    sxt_fields_start(fields, "", sxt_str(kind->tracepoint->name));
    sxt_fields_number(fields, sxt_str("ip"), SXT_FTRACE_ADDRESS, ip);
    sxt_fields_text(fields, sxt_str("function"), function);
    sxt_fields_message(fields, text);
    return sxt_fields_write(fields, records->output, lane, &records->context);
}

// `names` follow the record's own fields.
SXT_ALWAYS_INLINE struct sxt_error *write_copy(struct sxt_dat_records *records, struct sxt_ftrace_lane *lane,
                                               const struct sxt_dat_kind *kind, const uint8_t *record,
                                               size_t size, const struct sxt_str *names, unsigned name_count)
{
    size_t room = sxt_tracepoint_room(kind->tracepoint, size);
    for (unsigned i = 0; i < name_count; i++)
        room += names[i].length + 1;
    uint8_t *out;
    SXT_TRY(sxt_ftrace_begin(records->output, lane, kind->class_id, &records->context, room, &out));
    out = sxt_tracepoint_write(kind->tracepoint, record, size, out);
    if (SXT_UNLIKELY(!out))
        return misfit(kind);
    for (unsigned i = 0; i < name_count; i++)
        out = mempcpy(out, names[i].data, names[i].length + 1);
    sxt_ftrace_commit(records->output, out);
    return NULL;
}

// Its name, or else its address as text in `room`.
static struct sxt_error *name_function(struct sxt_dat_records *records, uint64_t address,
                                       char room[ADDRESS_BYTES], struct sxt_str *ret)
{
    SXT_TRY(sxt_dat_function_at(&records->names, address, ret, NULL));
    if (!ret->length)
        *ret = (struct sxt_str){room, (size_t)snprintf(room, ADDRESS_BYTES, "0x%" PRIx64, address)};
    return NULL;
}

static struct sxt_error *write_special(struct sxt_dat_records *records, struct sxt_ftrace_lane *lane,
                                       const struct sxt_dat_kind *kind, const uint8_t *record, size_t size)
{
    if (kind->use == UNKNOWN)
        return NULL;
    if (size < kind->tracepoint->least_size)
        return misfit(kind);
    struct sxt_str names[2];
    char rooms[2][ADDRESS_BYTES];
    unsigned count = 0;
    uint64_t first = number_of(kind, 0, record);
    const struct sxt_tracepoint_field *second = kind->fields[1];
    switch (kind->use) {
    case SWITCH: // The kernel saves only so many names.
        if (sxt_tracepoint_bytes(kind->tracepoint, second, record, size, names))
            SXT_TRY(sxt_dat_offer_comm(&records->names, (int32_t)first, *names));
        break;
    case FUNCTION:
        SXT_TRY(name_function(records, first, rooms[0], &names[count++]));
        if (second)
            SXT_TRY(name_function(records, number_of(kind, 1, record), rooms[1], &names[count++]));
        break;
    case STACK: // Older kernels leave room for more entries than they fill.
        size = SXT_MIN(size, second->offset + (first & UINT16_MAX) * second->element_size);
        break;
    default:
        return write_message(records, lane, kind, record, size);
    }
    return write_copy(records, lane, kind, record, size, names, count);
}

struct sxt_error *sxt_dat_write_record(struct sxt_dat_records *records, struct sxt_ftrace_lane *lane,
                                       uint64_t time, const uint8_t *record, size_t size)
{
    if (SXT_UNLIKELY(size < SXT_COMMON_BYTES))
        return sxt_fail(SXT_E_CORRUPT, "a record is too short to be an event");
    bool big_endian = records->file->data.big_endian;
    uint64_t id = sxt_load_number(record, 2, big_endian);
    if (SXT_UNLIKELY(id >= records->kinds.count || records->kinds.items[id].use == UNSEEN))
        SXT_TRY(meet_kind(records, id));
    struct sxt_ftrace_context *context = &records->context;
    int32_t tid = (int32_t)sxt_load_number(record + SXT_COMMON_PID, 4, big_endian);
    if (tid != context->tid)
        memcpy(context->comm, sxt_dat_comm_of(&records->names, tid), SXT_COMM_BYTES);
    context->tid = tid;
    context->time = time;
    context->flags = record[SXT_COMMON_FLAGS];
    const struct sxt_dat_kind *kind = &records->kinds.items[id];
    return kind->use == PLAIN ? write_copy(records, lane, kind, record, size, NULL, 0)
                              : write_special(records, lane, kind, record, size);
}
