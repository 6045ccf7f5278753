// digest.h: all that `diff` needs of a recording. Its size does not grow with the recording's length.
//
//     recording ─► gather.h ─► digest ◄─► baseline.h
//                                └─► changes.h, with a second digest
//
// A zeroed struct is empty. One thread at a time.
#pragma once

#include "base/intern.h"
#include "base/text.h"
#include "findings/changes.h"

// A recording is cut into slices of equal length, to tell a lasting change from one bad moment.
enum { SXT_SLICES = 32, SXT_SERIES_SAMPLE = 200, SXT_SERIES_TAIL = 112, SXT_MOST_SERIES = 4000 };
enum { SXT_FEWEST_REQUESTS = 5 }; // With fewer, a label is left out, and calls and causes are not compared.
// A function with less than this part of all functions' time is left out.
enum { SXT_LEAST_FUNCTION_PART = 500 };

enum sxt_service_role { SXT_SERVICE_INNER, SXT_SERVICE_OUTER, SXT_SERVICE_MAIN };

// Either a distribution, with a value for each request, or else only totals.
struct sxt_series {
    struct sxt_subject subject; // Latency goes by the measure p50.
    int64_t total;
    int64_t slices[SXT_SLICES]; // A distribution's greatest value in each; or else the totals.

    int64_t count, p50, p99;
    int64_t role, port, followed; // For latency. The last is how many requests have causes.
    size_t sample_count, tail_count;
    int64_t sample[SXT_SERIES_SAMPLE]; // Chosen at random, and in the order in which they came.
    int64_t tail[SXT_SERIES_TAIL];     // By rank from the greatest: 1, and then each sxt_next_tail_rank.
};

static inline int64_t sxt_next_tail_rank(int64_t rank)
{
    return rank + SXT_MAX(rank / 4, INT64_C(1));
}

static inline bool sxt_is_distribution(const struct sxt_subject *subject)
{
    return subject->measure == SXT_MEASURE_P50 || subject->kind == SXT_CHANGE_CALL ||
           subject->kind == SXT_CHANGE_CAUSE;
}

// The latency of the requests that a subject is about.
static inline struct sxt_subject sxt_latency_of(const char *service, const char *label)
{
    return (struct sxt_subject){SXT_CHANGE_REQUEST, SXT_MEASURE_P50, service, label, "", ""};
}

// Whether --service means this series of latency: by its name, a pair's name without its provider, or its
// port.
bool sxt_names_service(const char *typed, const struct sxt_series *latency);

// What a recording could show. Where it could, a series that is absent was zero.
enum sxt_evidence_kind {
    SXT_SHOWS_CALLS = 1 << 0,
    SXT_SHOWS_FUNCTION_CALLS = 1 << 1,
    SXT_SHOWS_SAMPLES = 1 << 2,
    SXT_SHOWS_SYSCALLS = 1 << 3,
    SXT_SHOWS_HEAPS = 1 << 4,
    SXT_SHOWS_ONLY_SOME = 1 << 5, // There were too many series to keep.
};

struct sxt_digest {
    const char *tracer; // Whose names its system calls have; or empty.
    int64_t duration, shows;
    int64_t lost_events, lost_time;
    int64_t unnamed; // The time of the functions with no name.
    SXT_ARRAY(struct sxt_series) series;
    struct sxt_interner keys; // Numbered as the series are. They hold the subjects' text.
    struct sxt_text key;
    struct sxt_arena arena;
};

// Gives SXT_NONE if there is no such series.
SXT_MUST_USE struct sxt_error *sxt_digest_find(struct sxt_digest *digest, struct sxt_subject subject,
                                               uint32_t *ret);
// Adds a zeroed one if there is none, and gives SXT_NONE only if the digest is full. It copies the text.
SXT_MUST_USE struct sxt_error *sxt_digest_add(struct sxt_digest *digest, struct sxt_subject subject,
                                              uint32_t *ret);
void sxt_digest_deinit(struct sxt_digest *digest);
SXT_DEFINE_AUTO_VALUE(sxt_digest)

// Whether a function's name is only its address, as sites.h spells one.
static inline bool sxt_is_address(const char *name)
{
    return strncmp(name, "0x", 2) == 0 || strstr(name, "+0x");
}
