// request_tables.h: the tables of `requests`, of which `why` shares the last.
#pragma once

#include "findings/requests.h"
#include "query/query.h"

enum { SXT_REQUEST_COLUMNS = 12 }; // Of `worst` and `requests`.

extern const struct sxt_table sxt_services_table, sxt_worst_requests_table, sxt_requests_table,
    sxt_service_calls_table, sxt_steps_table, sxt_periods_table;

// Null for SXT_NONE; and in an overview of one host, as a person needs no column for that.
struct sxt_value sxt_host_cell(const struct sxt_query *query, uint32_t host);

// Writes nothing if there are none.
SXT_MUST_USE struct sxt_error *sxt_report_periods(const struct sxt_query *query,
                                                  const struct sxt_period *periods, size_t count);
