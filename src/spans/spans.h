// spans.h: the spans of a trace set (docs/spans.md), from the cache or newly found.
//
//     rules.h ─► events.h, declared.h, otf2.h ─► nest.h ─► store.h
//
// Any number of threads may read spans and threads at once. Kinds are named when first asked for, so that
// takes one at a time.
#pragma once

#include "spans/fields.h"
#include "symbols/symbols.h"

// All borrowed, and all optional.
struct sxt_span_sources {
    struct sxt_texts models; // Files, in place of the models that apply by themselves.
    struct sxt_symbol_sources names;
};

struct sxt_spans;

// Whether the metadata has events that make spans. If `named` is given, by class, it marks those that stand
// for spans of many names, such as a function's entry.
SXT_MUST_USE struct sxt_error *sxt_spans_are_likely(const struct sxt_set *set,
                                                    const struct sxt_span_sources *sources, bool *named,
                                                    bool *ret);

// `sources` may be NULL. A set without such events has no spans, at no cost.
SXT_MUST_USE struct sxt_error *sxt_spans_open(const struct sxt_set *set,
                                              const struct sxt_span_sources *sources, struct sxt_spans **ret);
void sxt_spans_destroy(struct sxt_spans *spans);
SXT_DEFINE_AUTO(sxt_spans)

// They come in the order in which they ended, so on a thread the inner ones come first. Those without an end
// come when that was found out.
SXT_MUST_USE struct sxt_error *sxt_spans_read(const struct sxt_spans *spans, struct sxt_span_choice choice,
                                              sxt_span_fn *take, void *context);

// Both are numbered from 0, and last as long as the spans.
size_t sxt_spans_kind_count(const struct sxt_spans *spans);
SXT_MUST_USE struct sxt_error *sxt_spans_kind(struct sxt_spans *spans, uint32_t number,
                                              const struct sxt_span_kind **ret);
size_t sxt_spans_thread_count(const struct sxt_spans *spans);
const struct sxt_span_thread *sxt_spans_thread(const struct sxt_spans *spans, uint32_t number);
// Or SXT_NONE.
uint32_t sxt_spans_find_thread(const struct sxt_spans *spans, uint32_t host, int64_t tid);

// Says what was left out.
void sxt_spans_warn(const struct sxt_spans *spans);
// What named the functions that were asked for so far.
const struct sxt_symbols *sxt_spans_symbols(const struct sxt_spans *spans);
