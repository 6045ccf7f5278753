// input.h: where record bytes come from: a file, a pipe, or a target's TCP server. Nothing here waits long,
// so that the caller can flush, and can stop while the other side is silent.
#pragma once

#include "base/monitor.h"

// A zeroed one is closed.
struct sxt_rtems_input {
    char *name; // For messages.
    int fd;
    bool live;     // More may come later: it is not a regular file.
    uint64_t size; // 0 when it is live.
};

// `-` is standard input.
SXT_MUST_USE struct sxt_error *sxt_rtems_input_open(const char *path, struct sxt_rtems_input *ret);
SXT_MUST_USE struct sxt_error *sxt_rtems_input_connect(const char *host, uint16_t port,
                                                       struct sxt_monitor *monitor,
                                                       struct sxt_rtems_input *ret);
void sxt_rtems_input_deinit(struct sxt_rtems_input *input);
SXT_DEFINE_AUTO_VALUE(sxt_rtems_input)

// Gives what has come, which is nothing after a tenth of a second's silence or a signal.
SXT_MUST_USE struct sxt_error *sxt_rtems_input_read(const struct sxt_rtems_input *input, void *buffer,
                                                    size_t size, size_t *got, bool *ended);
