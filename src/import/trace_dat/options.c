#include "import/trace_dat/options.h"

#include <inttypes.h>

#include "import/ftrace/output.h"
#include "import/tracepoints/take.h"

enum { SMALLEST_PAGE = 64, LARGEST_PAGE = 16 << 20 };

static bool is_version_6(const struct sxt_dat_file *file)
{
    return file->data.version[0] == '6';
}

struct sxt_error *sxt_dat_read_section_head(struct sxt_dat_file *file, uint64_t offset,
                                            struct sxt_dat_section *ret)
{
    struct sxt_byte_source *source = &file->source;
    struct sxt_str head;
    source->at = offset;
    SXT_TRY(sxt_source_bytes(source, 16, &head));
    *ret = (struct sxt_dat_section){.id = sxt_load_number(head.data, 2, source->big_endian),
                                    .start = source->at,
                                    .size = sxt_load_number(head.data + 8, 8, source->big_endian),
                                    .compressed = sxt_load_number(head.data + 2, 2, source->big_endian) & 1};
    return NULL;
}

struct sxt_error *sxt_dat_add_buffer(struct sxt_dat_file *file, struct sxt_dat_buffer buffer)
{
    if (!buffer.size)
        return NULL;
    if (buffer.page_size < SMALLEST_PAGE || buffer.page_size > LARGEST_PAGE ||
        buffer.cpu >= SXT_FTRACE_MOST_CPUS)
        return sxt_source_blame(&file->source,
                                sxt_fail(SXT_E_CORRUPT,
                                         "there cannot be a CPU %" PRIu32 " with pages of %" PRIu32 " bytes",
                                         buffer.cpu, buffer.page_size));
    if (file->buffers.count == (size_t)4 * SXT_FTRACE_MOST_CPUS)
        return sxt_source_blame(&file->source, sxt_fail(SXT_E_CORRUPT, "the file lists too many buffers"));
    file->has_instances |= *buffer.instance != '\0';
    return SXT_PUSH(&file->buffers, buffer);
}

struct sxt_error *sxt_dat_read_flyrecord(struct sxt_dat_file *file, uint64_t offset, const char *instance)
{
    SXT_AUTO(sxt_byte_source) struct sxt_byte_source source = file->source;
    source.buffer = (struct sxt_text){0};
    source.at = offset;
    struct sxt_str word;
    SXT_TRY(sxt_source_string(&source, &word));
    file->has_latency_text |= sxt_str_starts(word, "latency");
    if (sxt_str_starts(word, "latency"))
        return NULL;
    if (!sxt_str_is(word, "flyrecord"))
        return sxt_source_blame(&source, sxt_fail(SXT_E_CORRUPT, "the table of CPUs is missing"));
    struct sxt_dat_buffer buffer = {.instance = instance, .page_size = file->data.page_size};
    for (; buffer.cpu < SXT_MIN(file->cpu_count, (uint32_t)SXT_FTRACE_MOST_CPUS); buffer.cpu++) {
        SXT_TRY(sxt_source_number(&source, 8, &buffer.offset));
        SXT_TRY(sxt_source_number(&source, 8, &buffer.size));
        SXT_TRY(sxt_dat_add_buffer(file, buffer));
    }
    // Before trace-cmd 2.9 the option only says that the clocks are listed here.
    SXT_AUTO(sxt_error) struct sxt_error *no_list = NULL;
    if (file->clock.listed && !*file->clock.name && !(no_list = sxt_source_block(&source, 8, &word)))
        sxt_dat_clock_choose(&file->clock, word);
    return NULL;
}

static struct sxt_error *read_buffer(struct sxt_dat_file *file, struct sxt_byte_source *option)
{
    uint64_t offset, page_size, count, cpu;
    struct sxt_str text;
    SXT_TRY(sxt_source_number(option, 8, &offset));
    SXT_TRY(sxt_source_string(option, &text));
    const char *instance = SXT_TRY_ALLOC(sxt_arena_copy(&file->data.arena, text.data, text.length));
    if (is_version_6(file))
        return sxt_dat_read_flyrecord(file, offset, instance);
    SXT_TRY(sxt_source_string(option, &text));
    if (text.length && (!*instance || !file->buffers.count))
        sxt_dat_clock_name(&file->clock, text);
    SXT_TRY(sxt_source_number(option, 4, &page_size));
    SXT_TRY(sxt_source_number(option, 4, &count));
    struct sxt_dat_section section;
    SXT_TRY(sxt_dat_read_section_head(file, offset, &section));
    struct sxt_dat_buffer buffer = {instance, .page_size = (uint32_t)page_size,
                                    .compressed = section.compressed};
    while (count--) {
        SXT_TRY(sxt_source_number(option, 4, &cpu));
        SXT_TRY(sxt_source_number(option, 8, &buffer.offset));
        SXT_TRY(sxt_source_number(option, 8, &buffer.size));
        buffer.cpu = (uint32_t)cpu;
        SXT_TRY(sxt_dat_add_buffer(file, buffer));
    }
    return NULL;
}

// Those of the top instance come first. Each other instance's follow a line with its name.
static struct sxt_error *read_statistics(struct sxt_dat_file *file, struct sxt_str text)
{
    uint64_t cpu, count = 0;
    bool busy = false;
    if (!sxt_take_literal(&text, "CPU: ") || !sxt_take_digits(&text, 10, &cpu) ||
        cpu >= SXT_FTRACE_MOST_CPUS ||
        (file->busy_cpus.count && cpu <= file->busy_cpus.items[file->busy_cpus.count - 1]))
        return NULL;
    while (text.length) {
        struct sxt_str line = sxt_take_until(&text, '\n');
        if (sxt_take_literal(&line, "entries: ") || sxt_take_literal(&line, "read events: "))
            busy |= sxt_take_digits(&line, 10, &count) && count;
    }
    return busy ? SXT_PUSH(&file->busy_cpus, (uint32_t)cpu) : NULL;
}

static struct sxt_error *read_option(struct sxt_dat_file *file, uint64_t id, struct sxt_byte_source *option)
{
    struct sxt_str text = {option->memory, strnlen(option->memory, option->end)};
    uint64_t number;
    switch (id) {
    case SXT_DAT_DATE:
    case SXT_DAT_OFFSET:
        if (!sxt_take_integer(&text, &number))
            return sxt_source_blame(option, sxt_fail(SXT_E_CORRUPT, "the clock's offset is no number"));
        file->clock.offset += id == SXT_DAT_DATE ? 1000 * number : number;
        file->clock.on_wall_time |= id == SXT_DAT_DATE;
        return NULL;
    case SXT_DAT_CPUSTAT:
        return read_statistics(file, text);
    case SXT_DAT_BUFFER:
        return read_buffer(file, option);
    case SXT_DAT_BUFFER_TEXT:
        file->has_latency_text = true;
        return NULL;
    case SXT_DAT_TRACECLOCK:
        sxt_dat_clock_choose(&file->clock, text);
        return NULL;
    case SXT_DAT_UNAME:
        file->uname = SXT_TRY_ALLOC(sxt_arena_copy(&file->data.arena, text.data, text.length));
        return NULL;
    case SXT_DAT_TIME_SHIFT:
        return sxt_dat_clock_read_shifts(&file->clock, option);
    case SXT_DAT_TSC2NSEC:
        return sxt_dat_clock_read_rate(&file->clock, option);
    default:
        id -= SXT_DAT_FIRST_SECTION;
        return id < SXT_TRACING_SECTION_COUNT ? sxt_source_number(option, 8, &file->sections[id]) : NULL;
    }
}

struct sxt_error *sxt_dat_read_options(struct sxt_dat_file *file, struct sxt_byte_source *source,
                                       uint64_t *next)
{
    for (uint64_t id;;) {
        SXT_TRY(sxt_source_number(source, 2, &id));
        if (id == SXT_DAT_DONE && is_version_6(file))
            return NULL;
        struct sxt_str bytes;
        SXT_TRY(sxt_source_block(source, 4, &bytes));
        struct sxt_byte_source option = {.memory = bytes.data,
                                         .path = source->path,
                                         .end = bytes.length,
                                         .origin = source->origin + source->at - bytes.length,
                                         .big_endian = source->big_endian};
        if (id == SXT_DAT_DONE)
            return sxt_source_number(&option, 8, next);
        SXT_TRY(sxt_dat_survive(file, read_option(file, id, &option)));
    }
}
