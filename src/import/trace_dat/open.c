#include "import/trace_dat/open.h"

#include "base/file.h"
#include "import/trace_dat/options.h"
#include "import/trace_dat/salvage.h"
#include "import/tracepoints/take.h"

void sxt_dat_file_deinit(struct sxt_dat_file *file)
{
    sxt_fd_cleanup(&file->source.fd);
    sxt_byte_source_deinit(&file->source);
    sxt_tracing_data_deinit(&file->data);
    sxt_dat_unpacker_deinit(&file->unpacker);
    sxt_dat_clock_deinit(&file->clock);
    free(file->buffers.items);
    free(file->busy_cpus.items);
}

static struct sxt_error *read_version_6(struct sxt_dat_file *file)
{
    struct sxt_byte_source *source = &file->source;
    for (enum sxt_tracing_section section = 0; section < SXT_TRACING_SECTION_COUNT; section++)
        SXT_TRY(sxt_tracing_data_read_section(&file->data, section, source));
    uint64_t cpus;
    struct sxt_str word;
    SXT_TRY(sxt_source_number(source, 4, &cpus));
    file->cpu_count = (uint32_t)cpus;
    SXT_TRY(sxt_source_bytes(source, 10, &word));
    if (sxt_str_starts(word, "options"))
        SXT_TRY(sxt_dat_read_options(file, source, NULL));
    else
        source->at -= word.length;
    return sxt_dat_survive(file, sxt_dat_read_flyrecord(file, source->at, ""));
}

// Gives a cursor over what the section at `offset` holds. It is good until the next section is opened.
static struct sxt_error *open_section(struct sxt_dat_file *file, uint64_t offset, uint64_t id,
                                      struct sxt_byte_source *ret)
{
    struct sxt_dat_section section;
    SXT_TRY(sxt_dat_read_section_head(file, offset, &section));
    if (section.id != id)
        return sxt_error_at_offset(sxt_fail(SXT_E_CORRUPT, "a section is not where the file says"),
                                   file->source.path, offset);
    *ret = file->source;
    ret->buffer = (struct sxt_text){0};
    if (!section.compressed)
        return NULL;
    struct sxt_str bytes;
    SXT_TRY(sxt_dat_unpack(&file->unpacker, &file->source, &bytes));
    ret->memory = bytes.data;
    ret->origin = section.start;
    ret->at = 0;
    ret->end = bytes.length;
    return NULL;
}

static struct sxt_error *read_all_options(struct sxt_dat_file *file, uint64_t offset)
{
    SXT_AUTO(sxt_map) struct sxt_map seen = {0};
    while (offset) {
        if (sxt_map_get(&seen, offset) != SXT_NONE)
            return sxt_error_at_offset(sxt_fail(SXT_E_CORRUPT, "the options go round in a circle"),
                                       file->source.path, offset);
        SXT_TRY(sxt_map_put(&seen, offset, 0));
        SXT_AUTO(sxt_byte_source) struct sxt_byte_source source = {0};
        SXT_TRY(open_section(file, offset, SXT_DAT_DONE, &source));
        SXT_TRY(sxt_dat_read_options(file, &source, &offset));
    }
    return NULL;
}

static struct sxt_error *read_section(struct sxt_dat_file *file, enum sxt_tracing_section section)
{
    SXT_AUTO(sxt_byte_source) struct sxt_byte_source source = {0};
    SXT_TRY(open_section(file, file->sections[section], SXT_DAT_FIRST_SECTION + section, &source));
    return sxt_tracing_data_read_section(&file->data, section, &source);
}

static struct sxt_error *read_version_7(struct sxt_dat_file *file)
{
    struct sxt_byte_source *source = &file->source;
    struct sxt_str text;
    uint64_t options;
    SXT_TRY(sxt_source_string(source, &text));
    struct sxt_error *err = sxt_dat_unpacker_init(&file->unpacker, text);
    if (err)
        return sxt_source_blame(source, err);
    SXT_TRY(sxt_source_string(source, &text));
    SXT_TRY(sxt_source_number(source, 8, &options));
    uint64_t first_section = source->at;
    err = options ? read_all_options(file, options)
                  : sxt_source_blame(source, sxt_fail(SXT_E_CORRUPT, "the recorder did not finish the file"));
    bool broken = err;
    SXT_TRY(sxt_dat_survive(file, err));
    if (broken || !file->buffers.count)
        SXT_TRY(sxt_dat_salvage(file, first_section));
    for (enum sxt_tracing_section section = 0; section < SXT_TRACING_SECTION_COUNT; section++) {
        if (file->sections[section])
            SXT_TRY(sxt_dat_survive(file, read_section(file, section)));
    }
    return NULL;
}

struct sxt_error *sxt_dat_file_open(struct sxt_dat_file *file)
{
    struct sxt_byte_source *source = &file->source;
    source->path = file->conversion->path;
    SXT_TRY(sxt_file_open(source->path, &source->fd, &source->end));
    SXT_TRY(sxt_tracing_data_read_start(&file->data, source));
    if (strcmp(file->data.version, "6") == 0)
        return read_version_6(file);
    if (strcmp(file->data.version, "7") == 0)
        return read_version_7(file);
    return sxt_error_hint(
        sxt_source_blame(source,
                         sxt_fail(SXT_E_UNSUPPORTED, "this trace.dat is neither of version 6 nor of 7")),
        "try `trace-cmd convert --file-version 7`, or give the text of `trace-cmd report -t`");
}
