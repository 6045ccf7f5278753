// flows.h: the messages that models declare, each followed from its sender to every receiver, over all hosts.
// A message that was sent while another was handled has that as its cause, so messages form chains.
//
//     a replay of each host ─► steps ─► places.h links them ─► deliveries
//
// Times are on the set's clock. Open flows never change, and any number of threads may read them.
#pragma once

#include "model/model.h"

struct sxt_flows;

// Is told of declared spans during the replay, as a model's observer is.
struct sxt_span_listener {
    struct sxt_error *(*span)(void *context, const struct sxt_host *host, const struct sxt_span_mark *mark,
                              sxt_ns period);
    void *context;
};

// `listener` may be NULL.
SXT_MUST_USE struct sxt_error *sxt_flows_open(const struct sxt_set *set, const struct sxt_models *models,
                                              const struct sxt_span_listener *listener,
                                              struct sxt_flows **ret);
void sxt_flows_destroy(struct sxt_flows *flows);
SXT_DEFINE_AUTO(sxt_flows)

// Text is the flows', or NULL where it is unknown.
struct sxt_flow_end {
    sxt_ns time;
    uint32_t host;
    int64_t tid; // Or INT64_MIN.
    const char *comm;
    const char *label; // Who it is to the application, such as a node.
};

struct sxt_delivery {
    const char *name;     // Such as the topic.
    uint32_t name_number; // Below sxt_flows_name_count.
    struct sxt_flow_end from, to;
    uint32_t cause; // The step that received what the sender was handling; or SXT_NONE.
    bool is_copy;   // Any number could receive it.
};

enum sxt_step_outcome {
    SXT_STEP_OTHER,
    SXT_STEP_DELIVERS,
    SXT_STEP_UNHEARD, // It sends a message that nobody received. The delivery has no `to`.
};

// Steps go by host, and then by time.
uint32_t sxt_flows_step_count(const struct sxt_flows *flows);
uint32_t sxt_flows_name_count(const struct sxt_flows *flows);
// `step` may be SXT_NONE.
enum sxt_step_outcome sxt_flows_delivery(const struct sxt_flows *flows, uint32_t step,
                                         struct sxt_delivery *ret);

enum { SXT_MAX_HOPS = 32 };

// Fills `hops` backwards from the delivery of `step`, and gives their number. A chain goes back to a message
// with no cause; or, as a loop has none, until a name would come twice.
size_t sxt_flows_chain(const struct sxt_flows *flows, uint32_t step, struct sxt_delivery hops[SXT_MAX_HOPS]);
