// converter.h: turns the plain stream of RTEMS record items into a CTF trace on disk.
//
//     bytes ─► items ─► each CPU's time and hold-back ─► events ─► one stream file for each CPU
//
// The trace is valid at every moment once its metadata is written, which happens at the first VERSION item.
// An error in the stream is SXT_E_CORRUPT and gives its offset, counted from the start of the dump. After any
// error, only restarting, finishing and the counts are of use. One thread at a time may use a converter.
#pragma once

#include "import/rtems/options.h"

struct sxt_rtems_converter;

struct sxt_error *sxt_rtems_converter_create(const struct sxt_rtems_options *options,
                                             struct sxt_rtems_converter **converter);
void sxt_rtems_converter_destroy(struct sxt_rtems_converter *converter);
SXT_DEFINE_AUTO(sxt_rtems_converter)

// Takes the stream in pieces of any size.
struct sxt_error *sxt_rtems_feed(struct sxt_rtems_converter *converter, const void *bytes, size_t size);
// Puts the events whose time is known on disk, for live viewing.
struct sxt_error *sxt_rtems_flush(struct sxt_rtems_converter *converter);
// Another dump, with its own header, follows into the same trace. Does nothing before the first byte.
struct sxt_error *sxt_rtems_restart(struct sxt_rtems_converter *converter);
// Releases what is held back and closes the trace. Call it after an error too, to keep what was good.
// It reports a stream that is empty or ends inside an item, unless an error has been reported already.
struct sxt_error *sxt_rtems_finish(struct sxt_rtems_converter *converter);

struct sxt_rtems_counts sxt_rtems_count(const struct sxt_rtems_converter *converter);

// Whether the bytes open with a record stream's format word and magic number.
bool sxt_rtems_is_header(const void *bytes, size_t size);
// The name of an event number in a format version (1 to 10), written into `name`, which is returned.
// NULL if there is no such version or number.
enum { SXT_RTEMS_NAME_SIZE = 64, SXT_RTEMS_LATEST_VERSION = 10 };
const char *sxt_rtems_event_name(unsigned version, unsigned number, char name[SXT_RTEMS_NAME_SIZE]);
