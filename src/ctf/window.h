// window.h: a buffer over part of a file, moved by pread. Unlike a mapping it costs the same memory whatever
// the file's size, and a file that shrinks gives a short read instead of a signal. A pass over a file is
// also faster than with mmap.
#pragma once

#include "base/error.h"

struct sxt_window {
    size_t step;    // How much to read at a time.
    bool keep_open; // Otherwise the file is opened for each read, so that thousands of windows need no
                    // descriptors.

    const char *path;
    int fd;
    uint8_t *buffer, *data; // `data` is at most a cache line into `buffer`.
    size_t length, capacity;
    uint64_t offset; // Of `data` in the file.
};

// SXT_READ_SLACK readable bytes follow these.
struct sxt_view {
    const uint8_t *data;
    size_t length;
};

void sxt_window_init(struct sxt_window *window, size_t step, bool keep_open);
void sxt_window_deinit(struct sxt_window *window);

// `path` is borrowed.
void sxt_window_use(struct sxt_window *window, const char *path);

// Where the zeros at the end of the bytes from `offset` to `limit` start; `limit` if there are none.
SXT_MUST_USE struct sxt_error *sxt_window_zero_tail(struct sxt_window *window, uint64_t offset,
                                                    uint64_t limit, uint64_t *ret);

// The bytes from `offset` up to `limit` that are at hand: at least `wanted`, unless the limit or the end of
// the file comes first. Earlier views may become invalid.
SXT_MUST_USE struct sxt_error *sxt_window_view(struct sxt_window *window, uint64_t offset, size_t wanted,
                                               uint64_t limit, struct sxt_view *ret);
