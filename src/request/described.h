// described.h: for a source whose requests are no pairs of events. It describes each one, and the options
// that choose and group requests then work on the description.
#pragma once

#include "request/source.h"

// For `open`. Sets the service's names and labels, and compiles --by and --filter. The text is borrowed.
SXT_MUST_USE struct sxt_error *sxt_service_describe(struct sxt_service *service, const char *noun,
                                                    const char *from, const char *to);

// Whether --service admits it, as it does any when it is not given. `name` may be NULL, and `port` 0.
bool sxt_service_is_chosen(const struct sxt_service *service, const char *name, uint16_t port);
// Whether --begin, --end, --service and --filter all admit a request.
SXT_MUST_USE struct sxt_error *sxt_service_admits(const struct sxt_service *service,
                                                  const struct sxt_request_description *description,
                                                  sxt_ns start, bool *ret);

// For `read`, after sxt_service_begin. Counts the request if it is admitted. It needs a `description` and a
// `from`; and either a `to`, or else a `status` and a `duration`.
SXT_MUST_USE struct sxt_error *sxt_service_add_described(struct sxt_service *service,
                                                         struct sxt_request request);

// The same for one that stays with the thread of its description. If it did not end, its span ends when it
// was last known.
SXT_MUST_USE struct sxt_error *sxt_service_add_task(struct sxt_service *service,
                                                    const struct sxt_request_description *description,
                                                    struct sxt_span span, enum sxt_request_status status);
// Whether --thread or --process means this one. The kernel keeps only the start of a name. Either text may be
// NULL.
bool sxt_names_task(const char *typed, int64_t id, const char *name);

// The hook `count_losses` of a source whose requests any lost event may hide.
SXT_MUST_USE struct sxt_error *sxt_count_any_losses(const struct sxt_service *service,
                                                    struct sxt_request_losses *ret);

enum sxt_described_column {
    SXT_DESCRIBED_KIND,
    SXT_DESCRIBED_HOST,
    SXT_DESCRIBED_SERVICE,
    SXT_DESCRIBED_PORT,
    SXT_DESCRIBED_LABEL,
    SXT_DESCRIBED_CLIENT,
    SXT_DESCRIBED_CLIENT_PORT,
    SXT_DESCRIBED_TID,
    SXT_DESCRIBED_COMM,
    SXT_DESCRIBED_COLUMNS,
};

// Writes a cell for each of those. Text is borrowed.
void sxt_description_cells(const struct sxt_set *set, const struct sxt_request_description *description,
                           struct sxt_value *cells);
