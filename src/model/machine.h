// machine.h: a host's statements, compiled for each event class, and the state that they work on.
// One replay, on one thread, has one machine.
#pragma once

#include "base/text.h"
#include "model/attributes.h"
#include "model/future_changes.h"
#include "model/models.h"

struct sxt_model_machine {
    struct sxt_instruction **programs; // By class index; NULL where there is nothing to do.
    struct sxt_attributes attributes;
    struct sxt_future_changes future;
    struct sxt_expr_env env;
    struct sxt_text label;
    bool in_xml; // The instruction at hand follows Trace Compass's rules.
    const struct sxt_event *event;
    sxt_ns now;                  // Never goes back, even if a stream's time does.
    bool met_unset, met_unknown; // Among the attributes that the expression at hand has read.
    struct sxt_arena arena;
};

// The machine must not move afterwards. Zero it first, and deinit it even after a failure.
SXT_MUST_USE struct sxt_error *sxt_model_machine_init(struct sxt_model_machine *machine,
                                                      const struct sxt_models *models,
                                                      const struct sxt_host *host,
                                                      struct sxt_history_writer *writer);
void sxt_model_machine_deinit(struct sxt_model_machine *machine);
SXT_DEFINE_AUTO_VALUE(sxt_model_machine)

void sxt_model_machine_step(struct sxt_model_machine *machine, const struct sxt_event *event);
// Makes the deferred changes that are due by `time`.
void sxt_model_machine_catch_up(struct sxt_model_machine *machine, sxt_ns time);
// Any events of the stream's classes may be missing in `span`. Call it when the replay reaches its start.
void sxt_model_machine_lose(struct sxt_model_machine *machine, const struct sxt_stream *stream,
                            struct sxt_span span);
