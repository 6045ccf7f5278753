// solution.h: the result of fitting clocks (solve.h): a link per pair of hosts, and a transform per host.
// Once solved it never changes, and borrows nothing.
#pragma once

#include "base/monitor.h"
#include "base/text.h"
#include "sync/curve.h"
#include "sync/evidence.h"

enum sxt_fit_method { SXT_FIT_HULL, SXT_FIT_REGRESSION };

enum sxt_link_kind {
    SXT_LINK_ABSENT,
    SXT_LINK_INCOMPLETE,
    SXT_LINK_APPROXIMATE,
    SXT_LINK_PIECEWISE,
    SXT_LINK_ACCURATE
};

struct sxt_link {
    uint32_t from, to; // `from` is the lower.
    enum sxt_link_kind kind;
    uint64_t forward, backward;      // Messages from `from`, and from `to`.
    uint64_t outliers;               // Set aside.
    struct sxt_line least, greatest; // The limits of the slope.
    struct sxt_transform
        fit; // From x to y: the middle line, the pieces, or the line of least error; or none.
    struct sxt_points forward_hull, backward_hull; // By rising x.
    const struct sxt_mark *set_aside;              // The outliers, by rising x.
    double scatter; // Of a regression: the standard deviation of its samples about the line, in ns.
};

#define SXT_NO_BOUND INT64_C(-1)

// A bound on the error at one time of a host's own clock.
struct sxt_bound {
    sxt_ns time, error;
};

enum { SXT_MAX_BOUNDS = 7 };

struct sxt_clock_fit {
    uint32_t reference; // Of its group of connected hosts. Its own number if it is one, or cannot be reached.
    struct sxt_transform transform;          // To the reference's clock.
    double drift_ppm;                        // These three as `sextant sync` reports them.
    sxt_ns offset, error;                    // The error may be SXT_NO_BOUND.
    uint32_t bound_count;                    // None, or at least two.
    struct sxt_bound bounds[SXT_MAX_BOUNDS]; // By rising time; see sxt_solution_error.
};

struct sxt_solution {
    uint32_t host_count, reference; // The reference is that of the main group.
    struct sxt_clock_fit *hosts;
    struct sxt_link *links; // Pairs that have a message, by `from` and then `to`.
    size_t link_count;
    struct sxt_arena arena;
};

struct sxt_solve_options {
    enum sxt_fit_method method;
    uint32_t reference; // SXT_NONE to choose the best connected host.
    struct sxt_monitor *monitor;
};

// Its hosts are zeroed, and it has no links.
SXT_MUST_USE struct sxt_error *sxt_solution_create(uint32_t host_count, struct sxt_solution **ret);
void sxt_solution_destroy(struct sxt_solution *solution);
SXT_DEFINE_AUTO(sxt_solution)

// How far the host's corrected time can be from the truth at this time of its own clock; or SXT_NO_BOUND.
sxt_ns sxt_solution_error(const struct sxt_solution *solution, uint32_t host, sxt_ns own_time);

// The values of y that an accurate link allows at `x`: its accuracy area.
struct sxt_span sxt_link_range(const struct sxt_link *link, sxt_ns x);

// For the cache: all that is needed to apply the solution and to bound its error. Links are left out. Bytes
// that were not written by this version are SXT_E_CORRUPT.
void sxt_solution_save(const struct sxt_solution *solution, struct sxt_text *out);
SXT_MUST_USE struct sxt_error *sxt_solution_load(const void *bytes, size_t size, struct sxt_solution **ret);
