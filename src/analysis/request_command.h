// request_command.h: what the commands about requests share: their options, and the table `summary`.
#pragma once

#include "analysis/analysis.h"
#include "query/check.h"
#include "request/service.h"

// The most rows of a table that is sorted, unless --top asks for more.
enum { SXT_MAX_LISTED = 50000 };

struct sxt_request_args {
    struct sxt_question pairs;
    const char *by, *check, *over;
    const uint64_t *top;
    const char *service, *thread, *process;
    struct sxt_symbol_sources names;
    struct sxt_texts models;
};

// For the entry of an analysis that takes these arguments.
extern const struct sxt_option sxt_latency_options[], sxt_why_options[], sxt_requests_options[];
extern const struct sxt_table sxt_request_summary_table;
SXT_MUST_USE struct sxt_error *sxt_request_prepare(const void *args, struct sxt_open_options *open);
SXT_MUST_USE struct sxt_error *sxt_request_messages(const struct sxt_set *set, const void *args,
                                                    struct sxt_candidates *ret);
SXT_MUST_USE struct sxt_error *sxt_pairs_missing(const struct sxt_set *set, struct sxt_lack *lack);
SXT_MUST_USE struct sxt_error *sxt_request_missing(const struct sxt_set *set, struct sxt_lack *lack);

// The `messages` of a door with no such arguments. Hosts that no packets link are then synchronized as `why`
// would do it, so that the two show the same times.
sxt_messages_fn sxt_guess_messages;

struct sxt_request_command {
    struct sxt_query *query;
    uint64_t top, listed; // --top; and how many of the slowest to list, which --over alone raises.
    sxt_ns over;          // Or SXT_NS_MIN.
    struct sxt_checks checks;
    struct sxt_service service;
};

// Reads what needs no trace into a zeroed command. --check takes `columns`, which one with no name ends.
SXT_MUST_USE struct sxt_error *sxt_request_settings(struct sxt_request_command *command,
                                                    const struct sxt_request_args *args,
                                                    const struct sxt_column *columns);
struct sxt_service_options sxt_request_options(const struct sxt_request_command *command,
                                               const struct sxt_request_args *args, const char *name);
// Does both, and opens the service of a zeroed command. `args` and `name` are borrowed.
SXT_MUST_USE struct sxt_error *sxt_request_command_init(struct sxt_request_command *command,
                                                        struct sxt_query *query,
                                                        const struct sxt_request_args *args, const char *name,
                                                        bool only_pairs);
void sxt_request_command_deinit(struct sxt_request_command *command);
SXT_DEFINE_AUTO_VALUE(sxt_request_command)

// Says what never ended, if anything: as a paragraph, or else as a warning.
SXT_MUST_USE struct sxt_error *sxt_report_unended(const struct sxt_request_command *command,
                                                  struct sxt_str noun);
// Applies --check to each group of a service that has any requests, the greatest total first. `take` gets the
// group's name, and then its figures.
SXT_MUST_USE struct sxt_error *
sxt_judge_groups(const struct sxt_request_command *command, const struct sxt_service *service,
                 struct sxt_error *(*take)(void *context, const struct sxt_value *cells), void *context);
// Applies --check to `summary`, whether or not that is `shown`.
SXT_MUST_USE struct sxt_error *sxt_report_request_summary(const struct sxt_request_command *command,
                                                          bool shown);
