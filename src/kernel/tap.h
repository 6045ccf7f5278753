// tap.h: reads a host's captures beside its kernel trace, and finds the packet of each send and receive.
// It holds a window of both, which only moves forward. One thread at a time.
#pragma once

#include "kernel/layout.h"
#include "kernel/passage.h"

struct sxt_tap;

// Gives NULL if the layout's host has no capture. Nothing is read yet.
SXT_MUST_USE struct sxt_error *sxt_tap_create(const struct sxt_set *set,
                                              const struct sxt_kernel_layout *layout, struct sxt_tap **ret);
void sxt_tap_destroy(struct sxt_tap *tap);
SXT_DEFINE_AUTO(sxt_tap)

// `event` is a send or a receive, on its host's own clock. *ret is good until the next call, or NULL.
// *uncut is how much longer the kernel's packet was, if the capture has only its first piece.
SXT_MUST_USE struct sxt_error *sxt_tap_find(struct sxt_tap *tap, const struct sxt_event *event,
                                            const struct sxt_tapped **ret, uint32_t *uncut);
