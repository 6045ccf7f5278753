// fsm_runner.h: runs the state machines (fsm.h) of one replay, on its interpreter.
#pragma once

#include "model/interpreter.h"

enum { SXT_MAX_SCENARIOS = 10000 };

struct sxt_fsm_runner {
    struct sxt_interpreter *interpreter;
    struct sxt_monitor *monitor;
    SXT_ARRAY(struct sxt_running_machine) machines;
    struct sxt_machine_class **by_class; // Lists, in the order of the file; NULL where no machine cares.
    size_t scenario_count;
    bool overflowed;
};

// Zero it first, and deinit it even after a failure.
SXT_MUST_USE struct sxt_error *sxt_fsm_runner_init(struct sxt_fsm_runner *runner,
                                                   struct sxt_interpreter *interpreter,
                                                   const struct sxt_models *models,
                                                   const struct sxt_host *host);
void sxt_fsm_runner_deinit(struct sxt_fsm_runner *runner);

// Each follows the interpreter's function of that name.
void sxt_fsm_runner_step(struct sxt_fsm_runner *runner);
void sxt_fsm_runner_lose(struct sxt_fsm_runner *runner, const struct sxt_stream *stream,
                         struct sxt_span span);
