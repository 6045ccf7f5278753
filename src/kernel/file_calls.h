// file_calls.h: the system calls that make, end or use a file descriptor, and where their arguments are.
#pragma once

#include "base/text.h"
#include "ctf/accessor.h"

enum sxt_file_action {
    SXT_FILE_IGNORED,
    SXT_FILE_READ,
    SXT_FILE_WRITE,
    SXT_FILE_COPY, // From FD to OTHER_FD.
    SXT_FILE_OPEN, // PATH, relative to FD.
    SXT_FILE_MAKE, // One descriptor with a fixed name.
    SXT_FILE_PAIR, // Two, which the exit has as FD and OTHER_FD.
    SXT_FILE_ACCEPT,
    SXT_FILE_CONNECT,
    SXT_FILE_DUP,
    SXT_FILE_CONTROL, // fcntl: OTHER_FD is the command, and FLAGS its argument.
    SXT_FILE_IOCTL,   // OTHER_FD is the request.
    SXT_FILE_CLOSE,
    SXT_FILE_CLOSE_RANGE, // From FD to OTHER_FD, with FLAGS.
    SXT_FILE_CLONE,       // FLAGS, as for the next.
    SXT_FILE_UNSHARE,
    SXT_FILE_EXEC,
};

// System calls that act alike.
struct sxt_file_call {
    const char *names[8];
    enum sxt_file_action action;
    const char *label;        // What it calls the descriptors that it makes, where there is no path.
    uint8_t fd, other, flags; // The places of FD, OTHER_FD and FLAGS among its arguments, from 1; or 0.
};

// Never NULL.
const struct sxt_file_call *sxt_file_call_named(const char *name);

// What only LTTng records, as it lies in the program's memory or in the state dump.
enum sxt_file_argument {
    SXT_ARG_FD,
    SXT_ARG_OTHER_FD,
    SXT_ARG_FLAGS,
    SXT_ARG_PATH,
    SXT_ARG_PORT,
    SXT_ARG_COUNT
};

enum { SXT_IPV4_PARTS = 4, SXT_IPV6_PARTS = 8 };

// Of an entry's or an exit's class. NULL for those that it lacks.
struct sxt_file_arguments {
    const struct sxt_accessor *fields[SXT_ARG_COUNT], *ipv4[SXT_IPV4_PARTS], *ipv6[SXT_IPV6_PARTS];
};

// *ret lives in the arena.
SXT_MUST_USE struct sxt_error *sxt_file_arguments_create(struct sxt_arena *arena,
                                                         const struct sxt_event_class *cls,
                                                         const struct sxt_file_arguments **ret);

// SXT_UNKNOWN_ID when the event lacks it.
int64_t sxt_file_integer(const struct sxt_file_arguments *arguments, const struct sxt_event *event,
                         enum sxt_file_argument argument);
// Appends the peer's address, with its port if the event has `SXT_ARG_PORT`. False if it has no address.
bool sxt_file_peer(const struct sxt_file_arguments *arguments, const struct sxt_event *event,
                   struct sxt_text *out);
