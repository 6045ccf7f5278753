// abi.h: the numbers of perf.data. linux/perf_event.h has the kernel's, but for the latest.
#pragma once

#include <linux/perf_event.h>

// Records. The kernel makes those below SXT_PERF_FIRST_OWN_RECORD, and perf the others.
enum {
    SXT_PERF_DEFERRED_CALLCHAIN = 22,
    SXT_PERF_FIRST_OWN_RECORD = 64,
    SXT_PERF_ATTR = 64,
    SXT_PERF_TRACING_DATA = 66,
    SXT_PERF_BUILD_ID = 67,
    SXT_PERF_FINISHED_ROUND = 68,
    SXT_PERF_ID_INDEX = 69,
    SXT_PERF_AUXTRACE = 71,
    SXT_PERF_THREAD_MAP = 73,
    SXT_PERF_STAT = 76,
    SXT_PERF_EVENT_UPDATE = 78,
    SXT_PERF_FEATURE = 80,
    SXT_PERF_COMPRESSED = 81,
    SXT_PERF_COMPRESSED2 = 83,
    SXT_PERF_RECORD_LIMIT = 128, // Far above today's, so that later kinds are passed over.
};

// Every record starts with its type in 32 bits, and then `misc` and its size in 16 each.
enum { SXT_PERF_HEAD_BYTES = 8, SXT_PERF_LARGEST_RECORD = UINT16_MAX };

// The optional sections of the header.
enum sxt_perf_feature {
    SXT_PERF_FEATURE_TRACING_DATA = 1,
    SXT_PERF_FEATURE_BUILD_ID = 2,
    SXT_PERF_FEATURE_HOSTNAME = 3,
    SXT_PERF_FEATURE_RELEASE = 4,
    SXT_PERF_FEATURE_ARCHITECTURE = 6,
    SXT_PERF_FEATURE_EVENT_DESC = 12,
    SXT_PERF_FEATURE_GROUP_DESC = 17,
    SXT_PERF_FEATURE_DIR_FORMAT = 24,
    SXT_PERF_FEATURE_CLOCK_DATA = 29,
    SXT_PERF_FEATURE_LIMIT = 256,
};

// The bit fields of perf_event_attr, by position.
enum sxt_perf_flag {
    SXT_PERF_INHERIT = 1 << 1,
    SXT_PERF_EXCLUDE_USER = 1 << 4,
    SXT_PERF_EXCLUDE_KERNEL = 1 << 5,
    SXT_PERF_EXCLUDE_HV = 1 << 6,
    SXT_PERF_FREQUENCY = 1 << 10,
    SXT_PERF_ENABLE_ON_EXEC = 1 << 12,
    SXT_PERF_PRECISE = 1 << 15, // The lower of two bits.
    SXT_PERF_SAMPLE_ID_ALL = 1 << 18,
    SXT_PERF_EXCLUDE_HOST = 1 << 19,
    SXT_PERF_EXCLUDE_GUEST = 1 << 20,
    SXT_PERF_USE_CLOCKID = 1 << 25,
};

enum {
    SXT_PERF_FORMAT_LOST = 1 << 4,
    SXT_PERF_BRANCH_COUNTERS = 1 << 19,
    SXT_PERF_MISC_BUILD_ID_SIZE = 1 << 15,
    SXT_PERF_MISC_FILTERED = 1 << 15, // Samples that a BPF filter dropped on purpose.
    SXT_PERF_CONTEXT_USER_DEFERRED = -640,
};
