#include "convert/companions.h"

#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "base/file.h"
#include "ctf/origin.h"
#include "trace/sideband.h"

enum { FLUSH_BYTES = 1 << 18, LARGEST_COMPANION = 256 << 20 };

struct companion {
    int fd;
    struct sxt_text path, bytes;
};

static void companion_cleanup(struct companion *file)
{
    sxt_fd_cleanup(&file->fd);
    sxt_text_deinit(&file->path);
    sxt_text_deinit(&file->bytes);
}

static struct sxt_error *create(struct companion *file, const char *folder, const char *name, mode_t withheld)
{
    sxt_text_printf(&file->path, "%s/%s", folder, name);
    SXT_TRY(sxt_text_error(&file->path));
    file->fd = open(file->path.data, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666 & ~withheld);
    return file->fd < 0 ? sxt_fail_errno(file->path.data, "create") : NULL;
}

static struct sxt_error *flush(struct companion *file)
{
    SXT_TRY(sxt_text_error(&file->bytes));
    SXT_TRY(sxt_write_all(file->fd, file->path.data, file->bytes.data, file->bytes.length));
    file->bytes.length = 0;
    return NULL;
}

// What came before the span still holds in it, but for switches.
static struct sxt_error *copy_sideband(const struct sxt_query *query, const struct sxt_trace *trace,
                                       const struct sxt_clock_class *clock, const char *folder,
                                       mode_t withheld)
{
    SXT_AUTO(sxt_sideband_reader) struct sxt_sideband_reader reader = {0};
    SXT_TRY(sxt_sideband_reader_init(&reader, trace, UINT_MAX));
    if (!reader.path)
        return NULL;
    SXT_AUTO(companion) struct companion file = {.fd = -1};
    SXT_TRY(create(&file, folder, SXT_SIDEBAND_FILE, withheld));
    while (reader.due != SXT_NS_MAX) {
        struct sxt_sideband record = reader.record;
        sxt_ns time = reader.due == SXT_NS_MIN ? SXT_NS_MIN : sxt_host_time(trace->host, reader.due);
        if (time > query->span.end)
            break;
        if (time != SXT_NS_MIN && clock)
            record.head.time = sxt_ns_sub(time, sxt_clock_time(clock, 0));
        if (time >= query->span.begin || record.head.kind < SXT_SIDEBAND_SWITCH_IN)
            sxt_sideband_append(&file.bytes, &record);
        SXT_TRY(file.bytes.length >= FLUSH_BYTES ? flush(&file) : NULL);
        SXT_TRY(sxt_sideband_next(&reader));
    }
    return flush(&file);
}

static struct sxt_error *copy_file(const struct sxt_trace *trace, const char *name, const char *folder,
                                   mode_t withheld)
{
    SXT_AUTO_FREE char *path = SXT_TRY_ALLOC(sxt_trace_hidden_file(trace, name));
    if (!sxt_read_head(path, &(char){0}, 1))
        return NULL;
    SXT_AUTO(companion) struct companion file = {.fd = -1};
    SXT_TRY(sxt_read_file(path, LARGEST_COMPANION, &file.bytes));
    SXT_TRY(create(&file, folder, name, withheld));
    return flush(&file);
}

// Binaries beside a recording are not ours to pass on, so the copy only says where they lie.
static struct sxt_error *note_source(const struct sxt_trace *trace, const char *folder, mode_t withheld)
{
    char real[PATH_MAX];
    if (!trace->source)
        return copy_file(trace, SXT_SOURCE_FILE, folder, withheld);
    if (!realpath(trace->source, real))
        return NULL;
    SXT_AUTO(companion) struct companion file = {.fd = -1};
    SXT_TRY(create(&file, folder, SXT_SOURCE_FILE, withheld));
    sxt_text_add(&file.bytes, real);
    return flush(&file);
}

struct sxt_error *sxt_copy_companions(const struct sxt_query *query, const struct sxt_trace *trace,
                                      const struct sxt_trace_class *made, const char *folder, mode_t withheld)
{
    SXT_TRY(copy_sideband(query, trace, made->stream_count ? made->streams->clock : NULL, folder, withheld));
    SXT_TRY(copy_file(trace, SXT_KALLSYMS_FILE, folder, withheld));
    return trace == trace->host->kernel ? note_source(trace, folder, withheld) : NULL;
}
