// rules.h: which events begin and end spans, as their names tell. It reads no events.
#pragma once

#include "model/model.h"
#include "program/probes.h"
#include "spans/records.h"

enum sxt_span_role {
    SXT_NO_SPAN,
    SXT_SPAN_BEGINS,
    SXT_SPAN_ENDS,
    SXT_SPAN_SWITCH_IN, // These two are Zephyr's.
    SXT_SPAN_SWITCH_OUT,
};

struct sxt_span_rule {
    enum sxt_span_role role;
    enum sxt_span_origin origin;
    const char *name, *beginning;  // Of a pair: what its events' names have in common, and the first of them.
    const struct sxt_probe *probe; // Of a call or a marker.
    bool is_async;                 // A marker that may end in another thread.
    bool is_interrupt;
};

struct sxt_span_rules {
    struct sxt_span_rule *by_class;
    bool *classes;  // Those with a role.
    bool *declared; // Those that a model has, or that are OTF2's. They have no role.
    bool any;       // Of either.
    struct sxt_probes calls;
    struct sxt_arena arena;
};

// Fills zeroed rules. Deinitialise them even if this fails.
SXT_MUST_USE struct sxt_error *sxt_span_rules_init(struct sxt_span_rules *rules, const struct sxt_set *set,
                                                   const struct sxt_models *models);
void sxt_span_rules_deinit(struct sxt_span_rules *rules);
SXT_DEFINE_AUTO_VALUE(sxt_span_rules)

// Whether its events stand for spans of many names, which as a pair would all be compared with each other.
static inline bool sxt_class_names_spans(const struct sxt_span_rules *rules, uint32_t class_index)
{
    return rules->declared[class_index] || rules->by_class[class_index].origin != SXT_SPAN_PAIR;
}

static inline bool sxt_trace_is_otf2(const struct sxt_trace *trace)
{
    return SXT_ANY(i, trace->class_count, sxt_is(trace->classes[i]->name, "GlobalDef_Region"));
}
