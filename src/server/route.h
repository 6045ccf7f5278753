// route.h: a route answers `GET /api/NAME` (docs/http.md). It reads its parameters from a call and appends
// its reply to the call's text; HTTP, the guards and the form of errors are not its concern. A new route is
// one function and one line in routes.c.
//
// Each call has a thread of its own, and all share the open set, its states and its graphs, read-only.
// An error becomes a status: SXT_E_USAGE 400, SXT_E_NOT_FOUND 404, SXT_E_CANCELLED 503, and a fault
// of the trace 422.
#pragma once

#include "analysis/invocation.h"
#include "match/match.h"
#include "server/json.h"
#include "timeline/timeline.h"

struct sxt_notes;
struct sxt_dataset;
struct sxt_active_calls;
struct sxt_file_watch;

struct sxt_call {
    // First, so that a cached result finds the rest. Its monitor is cancelled when the client goes away.
    struct sxt_timeline timeline;
    const char *rest;                     // What follows "NAME/" in the path, or "".
    const struct sxt_setting *parameters; // Decoded, in order, without `token` and `sync`.
    size_t parameter_count;
    bool raw_clocks; // sync=0. The timeline already follows it.

    struct sxt_text out;      // The reply: an object that the server opens and closes.
    const char *content_type; // JSON, unless the route sets another and replaces `out`.

    // For the server's own routes.
    struct sxt_dataset *dataset;
    struct sxt_notes *notes; // What `monitor` was told.
    struct sxt_active_calls *calls;
    struct sxt_file_watch *watch;
};

// Until the index is there, the server answers 503 in the route's place. One that needs nothing reads no
// file, and so never waits its turn.
enum sxt_need { SXT_NEEDS_NOTHING, SXT_NEEDS_SET, SXT_NEEDS_INDEX };

struct sxt_http_route {
    const char *name;
    enum sxt_need needs;
    struct sxt_error *(*answer)(struct sxt_call *call);
    bool heavy;      // It may read whole traces, so it waits its turn among others that do.
    bool reopens;    // It opens the traces again, and so would see what has been added to them.
    bool takes_rest; // Its path goes on after its name.
    bool acts;       // It changes something, and so is asked with POST.
};

// Ended by NULL.
extern const struct sxt_http_route *const sxt_routes[];

// The last value given, borrowed for the call; or NULL.
const char *sxt_call_text(const struct sxt_call *call, const char *name);

// These leave `*value` as it is when the parameter is absent, so put the default there first.
SXT_MUST_USE struct sxt_error *sxt_call_integer(const struct sxt_call *call, const char *name, int64_t least,
                                                int64_t most, int64_t *value);
SXT_MUST_USE struct sxt_error *sxt_call_time(const struct sxt_call *call, const char *name, sxt_ns *value);

// `begin` and `end`, which default to the set's, or to 0 if it has no times. The result is never empty.
SXT_MUST_USE struct sxt_error *sxt_call_span(const struct sxt_call *call, struct sxt_span *ret);

// From `from`, `to`, `key` and `to-key`. One that is empty is absent.
struct sxt_question sxt_call_question(const struct sxt_call *call);

// For a route that only sometimes needs the index: fails, for a 503, while that is being built.
SXT_MUST_USE struct sxt_error *sxt_call_await_index(struct sxt_call *call);
