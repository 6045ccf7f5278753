#include "import/tracepoints/tracing_data.h"

#include <stdio.h>

#include "import/tracepoints/take.h"

void sxt_tracing_data_deinit(struct sxt_tracing_data *data)
{
    free(data->tracepoints.items);
    sxt_text_deinit(&data->kallsyms);
    sxt_text_deinit(&data->printk_formats);
    sxt_text_deinit(&data->cmdlines);
    sxt_arena_deinit(&data->arena);
}

static struct sxt_error *expect(struct sxt_byte_source *source, struct sxt_str wanted, const char *what)
{
    struct sxt_str found;
    SXT_TRY(sxt_source_bytes(source, wanted.length, &found));
    if (sxt_str_equal(found, wanted))
        return NULL;
    source->at -= wanted.length;
    return sxt_source_blame(source, sxt_fail(SXT_E_CORRUPT, "the tracing data lacks its %s", what));
}

struct sxt_error *sxt_tracing_data_read_start(struct sxt_tracing_data *data, struct sxt_byte_source *source)
{
    struct sxt_str version, machine;
    uint64_t page_size;
    SXT_TRY(expect(source, sxt_str(SXT_TRACING_MAGIC), "magic number"));
    SXT_TRY(sxt_source_string(source, &version));
    snprintf(data->version, sizeof(data->version), "%.*s", SXT_STR_ARGS(version));
    SXT_TRY(sxt_source_bytes(source, 2, &machine));
    data->big_endian = source->big_endian = machine.data[0];
    data->long_size = machine.data[1] == 4 ? 4 : 8;
    SXT_TRY(sxt_source_number(source, 4, &page_size));
    data->page_size = (uint32_t)page_size;
    return NULL;
}

// The recorder may be a 32-bit program on a 64-bit kernel. A page's `commit` is a long of the kernel's.
static struct sxt_error *read_headers(struct sxt_tracing_data *data, struct sxt_byte_source *source)
{
    struct sxt_str text, name;
    SXT_TRY(expect(source, (struct sxt_str){"header_page", sizeof("header_page")}, "header_page"));
    SXT_TRY(sxt_source_block(source, 8, &text));
    for (struct sxt_tracepoint_field field; text.length;) {
        if (sxt_tracepoint_field_parse(sxt_take_until(&text, '\n'), data->long_size, &name, &field) &&
            sxt_str_is(name, "commit") && (field.size == 4 || field.size == 8))
            data->long_size = field.size;
    }
    SXT_TRY(expect(source, (struct sxt_str){"header_event", sizeof("header_event")}, "header_event"));
    return sxt_source_block(source, 8, &text);
}

static struct sxt_error *read_system(struct sxt_tracing_data *data, const char *system,
                                     struct sxt_byte_source *source)
{
    uint64_t count;
    SXT_TRY(sxt_source_number(source, 4, &count));
    while (count--) {
        struct sxt_str format;
        struct sxt_tracepoint parsed;
        SXT_TRY(sxt_source_block(source, 8, &format));
        SXT_AUTO(sxt_error)
        struct sxt_error *err = sxt_tracepoint_parse(&data->arena, format, data->long_size, &parsed);
        if (err && err->code == SXT_E_CORRUPT)
            continue;
        SXT_TRY(SXT_TAKE(err));
        parsed.system = system;
        parsed.big_endian = data->big_endian;
        SXT_TRY(SXT_REACH(&data->tracepoints, parsed.id));
        data->tracepoints.items[parsed.id] =
            SXT_TRY_ALLOC(sxt_arena_copy(&data->arena, &parsed, sizeof(parsed)));
    }
    return NULL;
}

static struct sxt_error *read_systems(struct sxt_tracing_data *data, struct sxt_byte_source *source)
{
    uint64_t count;
    SXT_TRY(sxt_source_number(source, 4, &count));
    for (struct sxt_str name; count; count--) {
        SXT_TRY(sxt_source_string(source, &name));
        const char *system = SXT_TRY_ALLOC(sxt_arena_copy(&data->arena, name.data, name.length));
        SXT_TRY(read_system(data, system, source));
    }
    return NULL;
}

static struct sxt_error *read_text(struct sxt_byte_source *source, unsigned length_size, struct sxt_text *out)
{
    struct sxt_str text;
    SXT_TRY(sxt_source_block(source, length_size, &text));
    out->length = 0;
    sxt_text_append(out, text.data, text.length);
    return sxt_text_error(out);
}

struct sxt_error *sxt_tracing_data_read_section(struct sxt_tracing_data *data,
                                                enum sxt_tracing_section section,
                                                struct sxt_byte_source *source)
{
    switch (section) {
    case SXT_TRACING_HEADERS:
        return read_headers(data, source);
    case SXT_TRACING_FTRACE_FORMATS:
        return read_system(data, "ftrace", source);
    case SXT_TRACING_FORMATS:
        return read_systems(data, source);
    case SXT_TRACING_KALLSYMS:
        return read_text(source, 4, &data->kallsyms);
    case SXT_TRACING_PRINTK:
        return read_text(source, 4, &data->printk_formats);
    default:
        return strcmp(data->version, "0.5") == 0 ? NULL : read_text(source, 8, &data->cmdlines);
    }
}

struct sxt_error *sxt_tracing_data_read(struct sxt_tracing_data *data, struct sxt_byte_source *source)
{
    SXT_TRY(sxt_tracing_data_read_start(data, source));
    for (enum sxt_tracing_section section = 0; section < SXT_TRACING_SECTION_COUNT; section++)
        SXT_TRY(sxt_tracing_data_read_section(data, section, source));
    return NULL;
}
