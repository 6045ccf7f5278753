// why_text.h: the findings of `why`, in sentences.
#pragma once

#include "findings/requests.h"
#include "present/segment_text.h"

struct sxt_why_story {
    const struct sxt_scene *scene;
    const struct sxt_explanation *why;
    const struct sxt_request_names *names;
    struct sxt_request_counts sum;
    bool all_open; // Tell of each listed request that never ended, and not just of a few.
    // Appends the commands that show more of a finding, each on a new line.
    void (*suggest)(const void *context, struct sxt_text *out, const struct sxt_finding *finding);
    const void *context;
};

// Writes paragraphs: first on the requests that never ended, and then on the others.
SXT_MUST_USE struct sxt_error *sxt_tell_why(const struct sxt_why_story *story, struct sxt_report *report);

// Why a finding with this basis names no cause.
const char *sxt_no_cause_reason(enum sxt_basis basis);
// The columns `comm` and `detail` of a cause, given what was at its far end. Either may be empty.
void sxt_text_cause(struct sxt_text *comm, struct sxt_text *detail, const struct sxt_scene *scene,
                    const struct sxt_delay_cause *cause, const struct sxt_delay_cause *far);
