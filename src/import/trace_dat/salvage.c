#include "import/trace_dat/salvage.h"

#include "import/trace_dat/options.h"

// Moves past one CPU's chunks.
static struct sxt_error *skip_chunks(struct sxt_byte_source *source)
{
    uint64_t count, size;
    SXT_TRY(sxt_source_number(source, 4, &count));
    for (; count; count--) {
        SXT_TRY(sxt_source_number(source, 4, &size));
        source->at += 4 + size;
    }
    return NULL;
}

// Moves past one CPU's pages. The next CPU's start where time goes back.
static struct sxt_error *skip_pages(struct sxt_byte_source *source, uint64_t end, uint32_t page_size)
{
    for (uint64_t last = 0, time; source->at < end; last = time) {
        SXT_TRY(sxt_source_number(source, 8, &time));
        source->at -= 8;
        if (time < last)
            break;
        source->at += page_size;
    }
    return NULL;
}

// Each CPU that has events starts at the next multiple of the page size.
static struct sxt_error *find_buffers(struct sxt_dat_file *file, const struct sxt_dat_section *section)
{
    struct sxt_byte_source *source = &file->source;
    uint64_t page = file->data.page_size, left = source->end - section->start;
    uint64_t end = section->start + (section->size ? SXT_MIN(section->size, left) : left);
    size_t known = file->busy_cpus.count;
    for (uint32_t i = 0; page && (!known || i < known); i++) {
        struct sxt_dat_buffer buffer = {.instance = "",
                                        .cpu = known ? file->busy_cpus.items[i] : i,
                                        .page_size = (uint32_t)page,
                                        .offset = (source->at + page - 1) / page * page,
                                        .compressed = section->compressed};
        if (buffer.offset >= end)
            break;
        source->at = buffer.offset;
        SXT_AUTO(sxt_error)
        struct sxt_error *cut =
            section->compressed ? skip_chunks(source) : skip_pages(source, end, buffer.page_size);
        buffer.size = SXT_MIN(source->at, end) - buffer.offset;
        buffer.cut_short = cut || source->at >= source->end;
        SXT_TRY(sxt_dat_add_buffer(file, buffer));
        if (cut)
            break;
    }
    if (!file->buffers.count)
        return NULL;
    return sxt_error_at_offset(
        sxt_fail(SXT_E_CORRUPT,
                 "the list of buffers is missing, so CPUs are numbered by their order in the file"),
        source->path, section->start);
}

struct sxt_error *sxt_dat_salvage(struct sxt_dat_file *file, uint64_t offset)
{
    for (struct sxt_dat_section section;; offset = section.start + section.size) {
        SXT_AUTO(sxt_error) struct sxt_error *end = sxt_dat_read_section_head(file, offset, &section);
        if (end)
            return NULL;
        uint64_t index = section.id - SXT_DAT_FIRST_SECTION;
        if (index < SXT_TRACING_SECTION_COUNT && !file->sections[index])
            file->sections[index] = offset;
        if (section.id == SXT_DAT_BUFFER && !file->buffers.count)
            SXT_TRY(sxt_dat_survive(file, find_buffers(file, &section)));
        if (!section.size || section.size > file->source.end - section.start)
            return NULL;
    }
}
