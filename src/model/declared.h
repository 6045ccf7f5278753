// declared.h: a declaration of a span or a message, compiled for one event class.
#pragma once

#include "expr/term.h"
#include "model/bindings.h"

struct sxt_declared;

// *ret is NULL if the class lacks a field that one of its paths needs.
SXT_MUST_USE struct sxt_error *sxt_declared_compile(struct sxt_arena *arena,
                                                    const struct sxt_binding *binding,
                                                    const struct sxt_statement *statement,
                                                    const struct sxt_declared **ret);

// What one event is evaluated with.
struct sxt_evaluator {
    struct sxt_value (*value)(void *context, const struct sxt_term *term);
    void *context;
    sxt_ns now;
};

SXT_MUST_USE struct sxt_error *sxt_declared_tell(const struct sxt_declared *declared,
                                                 const struct sxt_evaluator *evaluator,
                                                 const struct sxt_model_observer *observer);
