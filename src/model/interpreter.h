// interpreter.h: a host's statements, compiled for each event class, and the state that they work on.
// One replay, on one thread, has one interpreter.
#pragma once

#include "base/text.h"
#include "model/attributes.h"
#include "model/bindings.h"
#include "model/segments.h"

struct sxt_interpreter {
    struct sxt_instruction **programs; // By class index; NULL where there is nothing to do.
    struct sxt_attributes attributes;
    struct sxt_model_observer observer;        // Set it before sxt_interpreter_init, if at all.
    SXT_ARRAY(struct sxt_model_change) future; // A heap of those that wait for their time.
    uint64_t deferred;                         // How many have joined it.
    struct sxt_attempt attempt;
    struct sxt_map slots; // Those that scenarios hold.
    struct sxt_segments segments;
    struct sxt_expr_env env;
    struct sxt_text label;
    bool in_xml; // The instruction at hand follows Trace Compass's rules.
    const struct sxt_event *event;
    sxt_ns now;                  // Never goes back, even if a stream's time does.
    bool met_unset, met_unknown; // Among the attributes that the expression at hand has read.
    struct sxt_arena arena;
};

// The interpreter must not move afterwards. Zero it first, and deinit it even after a failure.
SXT_MUST_USE struct sxt_error *sxt_interpreter_init(struct sxt_interpreter *interpreter,
                                                    const struct sxt_models *models,
                                                    const struct sxt_host *host,
                                                    struct sxt_history_writer *writer);
void sxt_interpreter_deinit(struct sxt_interpreter *interpreter);

void sxt_interpreter_step(struct sxt_interpreter *interpreter, const struct sxt_event *event);
// Makes the deferred changes that are due by `time`.
void sxt_interpreter_catch_up(struct sxt_interpreter *interpreter, sxt_ns time);
// Any events of the stream's classes may be missing in `span`. Call it when the replay reaches its start.
void sxt_interpreter_lose(struct sxt_interpreter *interpreter, const struct sxt_stream *stream,
                          struct sxt_span span);

// The rest is for state machines, whose statements are left to their runner.
SXT_MUST_USE struct sxt_error *sxt_interpreter_compile(struct sxt_interpreter *interpreter,
                                                       const struct sxt_binding *binding,
                                                       struct sxt_instruction **program);
void sxt_interpreter_execute(struct sxt_interpreter *interpreter, const struct sxt_instruction *instruction,
                             bool certain);
void sxt_interpreter_lose_program(struct sxt_interpreter *interpreter,
                                  const struct sxt_instruction *instruction, struct sxt_hazard hazard);
void sxt_interpreter_finish_event(struct sxt_interpreter *interpreter);
// Makes the attribute if it is new. SXT_NONE if a level has no name.
sxt_attr sxt_interpreter_attr(struct sxt_interpreter *interpreter, const struct sxt_term *path);
void sxt_interpreter_clear(struct sxt_interpreter *interpreter, sxt_attr attr);
void sxt_interpreter_count_anomaly(struct sxt_interpreter *interpreter, const char *name, sxt_ns time);
