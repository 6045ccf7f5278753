#include "stacks/mappings.h"

#include "trace/sideband.h"

enum { MAX_MAPPINGS = 4000000 };

static struct sxt_error *begin_space(struct sxt_mappings *mappings, int32_t pid, sxt_ns time, uint32_t parent)
{
    struct sxt_address_space space = {time, parent, .earlier = sxt_map_get(&mappings->latest, (uint64_t)pid)};
    SXT_TRY(SXT_PUSH(&mappings->spaces, space));
    return sxt_map_put(&mappings->latest, (uint64_t)pid, (uint32_t)mappings->spaces.count - 1);
}

static struct sxt_error *describe(struct sxt_mappings *mappings, const struct sxt_sideband *record,
                                  struct sxt_mapped_file *ret)
{
    *ret = (struct sxt_mapped_file){record->head.address, record->head.length, record->head.offset,
                                    .from = record->head.time};
    SXT_AUTO(sxt_text) struct sxt_text hex = {0};
    for (size_t i = 0; i < record->build_id.length; i++) {
        uint8_t byte = (uint8_t)record->build_id.data[i];
        sxt_text_char(&hex, "0123456789abcdef"[byte >> 4]);
        sxt_text_char(&hex, "0123456789abcdef"[byte & 15]);
    }
    SXT_TRY(sxt_text_error(&hex));
    SXT_TRY(sxt_intern(&mappings->strings, sxt_str(sxt_text_string(&hex)), &ret->build_id));
    return sxt_intern(&mappings->strings, record->text, &ret->path);
}

static struct sxt_error *add_file(struct sxt_mappings *mappings, const struct sxt_sideband *record)
{
    static const char kernel[] = "[kernel.kallsyms]";
    struct sxt_mapped_file file;
    SXT_TRY(describe(mappings, record, &file));
    if (record->head.kind == SXT_SIDEBAND_SYMBOL)
        return record->head.flags & SXT_SIDEBAND_REMOVED ? NULL : SXT_PUSH(&mappings->generated, file);
    if (record->head.flags & SXT_SIDEBAND_KERNEL) {
        if (!sxt_str_starts(record->text, kernel))
            return NULL;
        const char *symbol = sxt_mappings_text(mappings, file.path) + strlen(kernel);
        mappings->kernel_build_id = sxt_mappings_text(mappings, file.build_id);
        if (file.offset && *symbol) // A user who may not see kernel addresses records 0.
            mappings->anchor = (struct sxt_kernel_anchor){symbol, file.offset,
                                                          file.address == file.offset ? file.length : 0};
        return NULL;
    }
    if (sxt_map_get(&mappings->latest, (uint64_t)record->head.pid) == SXT_NONE)
        SXT_TRY(begin_space(mappings, record->head.pid, SXT_NS_MIN, SXT_NONE));
    return SXT_PUSH(&mappings->spaces.items[sxt_map_get(&mappings->latest, (uint64_t)record->head.pid)].files,
                    file);
}

static struct sxt_error *take(struct sxt_mappings *mappings, const struct sxt_sideband *record)
{
    const struct sxt_sideband_head *head = &record->head;
    bool exec = head->flags & SXT_SIDEBAND_EXEC;
    if ((head->kind == SXT_SIDEBAND_NAME && !exec) || head->flags & SXT_SIDEBAND_DATA ||
        (head->kind == SXT_SIDEBAND_FORK && (head->pid == head->other_pid || head->pid != head->tid)))
        return NULL;
    if (++mappings->count > MAX_MAPPINGS)
        return sxt_error_hint(
            sxt_fail(SXT_E_LIMIT, "there are more than 4,000,000 processes and mappings of code"),
            "Record for a shorter time, or fewer programs.");
    if (head->kind == SXT_SIDEBAND_NAME || head->kind == SXT_SIDEBAND_FORK)
        return begin_space(mappings, head->pid, head->time,
                           exec ? SXT_NONE : sxt_map_get(&mappings->latest, (uint64_t)head->other_pid));
    return add_file(mappings, record);
}

struct sxt_error *sxt_mappings_init(struct sxt_mappings *mappings, const struct sxt_trace *trace)
{
    *mappings = (struct sxt_mappings){.kernel_build_id = ""};
    SXT_AUTO(sxt_sideband_reader) struct sxt_sideband_reader reader = {0};
    SXT_TRY(sxt_sideband_reader_init(&reader, trace,
                                     SXT_SIDEBAND(NAME) | SXT_SIDEBAND(FORK) | SXT_SIDEBAND(MAPPING) |
                                         SXT_SIDEBAND(SYMBOL)));
    while (reader.due != SXT_NS_MAX) {
        SXT_TRY(take(mappings, &reader.record));
        SXT_TRY(sxt_sideband_next(&reader));
    }
    return NULL;
}

void sxt_mappings_deinit(struct sxt_mappings *mappings)
{
    for (size_t i = 0; i < mappings->spaces.count; i++)
        free(mappings->spaces.items[i].files.items);
    free(mappings->spaces.items);
    free(mappings->generated.items);
    sxt_map_deinit(&mappings->latest);
    sxt_interner_deinit(&mappings->strings);
}

static struct sxt_memory_view view_of(const struct sxt_mappings *mappings, uint32_t number, sxt_ns time)
{
    if (number == SXT_NONE)
        return (struct sxt_memory_view){SXT_NONE, 0};
    const struct sxt_address_space *space = &mappings->spaces.items[number];
    return (struct sxt_memory_view){
        number, (uint32_t)SXT_PARTITION_POINT(i, space->files.count, space->files.items[i].from <= time)};
}

struct sxt_memory_view sxt_mappings_view(const struct sxt_mappings *mappings, int64_t pid, sxt_ns time)
{
    uint32_t number = sxt_map_get(&mappings->latest, (uint64_t)pid);
    while (number != SXT_NONE && mappings->spaces.items[number].from > time)
        number = mappings->spaces.items[number].earlier;
    return view_of(mappings, number, time);
}

const struct sxt_mapped_file *sxt_mappings_find(const struct sxt_mappings *mappings,
                                                struct sxt_memory_view view, uint64_t address)
{
    while (view.space != SXT_NONE) {
        const struct sxt_address_space *space = &mappings->spaces.items[view.space];
        for (size_t i = view.files; i--;) {
            if (address - space->files.items[i].address < space->files.items[i].length)
                return &space->files.items[i];
        }
        view = view_of(mappings, space->parent, space->from);
    }
    return NULL;
}

const struct sxt_mapped_file *sxt_mappings_generated(const struct sxt_mappings *mappings, uint64_t address,
                                                     sxt_ns time)
{
    for (size_t i = mappings->generated.count; i--;) {
        const struct sxt_mapped_file *code = &mappings->generated.items[i];
        if (code->from <= time && address - code->address < code->length)
            return code;
    }
    return NULL;
}
