// message_file.h: LTTV's text file of messages. After the number of hosts, each line is
//
//     sender receiver send_time receive_time
//
// with hosts numbered from 0, and times in seconds on each host's own clock.
#pragma once

#include "base/monitor.h"
#include "sync/evidence.h"

enum { SXT_MOST_FILE_HOSTS = 100000 };

// Whether a path is a pipe, or a file of text other than a trace's metadata.
bool sxt_is_message_file(const char *path);

// Initialises a zeroed `evidence`, and fills it.
SXT_MUST_USE struct sxt_error *sxt_read_message_file(const char *path, struct sxt_monitor *monitor,
                                                     struct sxt_evidence *evidence);
