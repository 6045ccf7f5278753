#include "ctf/window.h"

#include <unistd.h>

#include "base/file.h"
#include "ctf/event.h"

void sxt_window_init(struct sxt_window *window, size_t step, bool keep_open)
{
    *window = (struct sxt_window){.step = step, .keep_open = keep_open, .fd = -1};
}

static void close_file(struct sxt_window *window)
{
    if (window->fd >= 0)
        close(window->fd);
    window->fd = -1;
}

void sxt_window_deinit(struct sxt_window *window)
{
    close_file(window);
    free(window->buffer);
    sxt_window_init(window, window->step, window->keep_open);
}

void sxt_window_use(struct sxt_window *window, const char *path)
{
    if (path == window->path)
        return;
    close_file(window);
    window->path = path;
    window->length = 0;
}

// A buffer that grew for one huge event shrinks again afterwards.
static struct sxt_error *fit_buffer(struct sxt_window *window, size_t size)
{
    if (window->buffer && size <= window->capacity && window->capacity <= SXT_MAX(4 * size, window->step))
        return NULL;
    free(window->buffer);
    window->buffer = malloc(SXT_CACHE_LINE + size + SXT_READ_SLACK);
    window->capacity = window->buffer ? size : 0;
    return window->buffer ? NULL : sxt_no_memory();
}

static struct sxt_error *move(struct sxt_window *window, uint64_t offset, size_t size)
{
    window->length = 0;
    window->offset = offset;
    SXT_TRY(fit_buffer(window, size));
    // The kernel copies up to three times as fast when each byte keeps its place within a cache line.
    window->data = window->buffer + (offset - (uintptr_t)window->buffer) % SXT_CACHE_LINE;
    uint64_t file_size;
    if (window->fd < 0)
        SXT_TRY(sxt_file_open(window->path, &window->fd, &file_size));
    struct sxt_error *err =
        sxt_read_at(window->fd, window->path, window->data, size, offset, &window->length);
    memset(window->data + window->length, 0, SXT_READ_SLACK);
    if (!window->keep_open)
        close_file(window);
    return err;
}

struct sxt_error *sxt_window_view(struct sxt_window *window, uint64_t offset, size_t wanted, uint64_t limit,
                                  struct sxt_view *ret)
{
    uint64_t most = limit - offset;
    wanted = (size_t)SXT_MIN((uint64_t)wanted, most);
    if (!window->length || offset < window->offset || offset + wanted > window->offset + window->length)
        SXT_TRY(move(window, offset, (size_t)SXT_MIN((uint64_t)SXT_MAX(wanted, window->step), most)));
    size_t skipped = (size_t)(offset - window->offset);
    *ret = (struct sxt_view){window->data + skipped,
                             (size_t)SXT_MIN((uint64_t)(window->length - skipped), most)};
    return NULL;
}

struct sxt_error *sxt_window_zero_tail(struct sxt_window *window, uint64_t offset, uint64_t limit,
                                       uint64_t *ret)
{
    *ret = limit;
    for (uint64_t size = 64; *ret > offset; size = SXT_MIN(2 * size, UINT64_C(1) << 16)) {
        uint64_t start = *ret - SXT_MIN(size, *ret - offset);
        struct sxt_view view;
        SXT_TRY(sxt_window_view(window, start, (size_t)(*ret - start), *ret, &view));
        if (start + view.length < *ret)
            return NULL;
        while (*ret > start && !view.data[*ret - start - 1])
            --*ret;
        if (*ret > start)
            break;
    }
    return NULL;
}
