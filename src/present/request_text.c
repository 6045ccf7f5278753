#include "present/request_text.h"

#include "base/time_text.h"
#include "table/human.h"

void sxt_text_noun(struct sxt_text *out, struct sxt_str noun, uint64_t count)
{
    char last = noun.data[noun.length - 1], before = noun.data[noun.length - 2];
    bool ies = count != 1 && last == 'y' && !strchr("aeou", before);
    bool es = strchr("sxz", last) || (last == 'h' && strchr("cs", before));
    sxt_text_append(out, noun.data, noun.length - ies);
    sxt_text_add(out, count == 1 ? "" : ies ? "ies" : es ? "es" : "s");
}

void sxt_text_unended(struct sxt_text *out, const struct sxt_request_counts *sum, struct sxt_str noun,
                      bool and_lost)
{
    uint64_t open = sum->starts[SXT_REQUEST_OPEN], lost = sum->starts[SXT_REQUEST_LOST];
    if (open) {
        sxt_text_count(out, open);
        sxt_text_add(out, " of ");
        sxt_text_count(out, sum->ended + sum->unmatched_from);
        sxt_text_char(out, ' ');
        sxt_text_noun(out, noun, 2);
        sxt_text_printf(out, " never ended: %s had been open for ", open > 1 ? "the oldest" : "it");
        sxt_text_duration(out, sum->oldest_open);
        sxt_text_add(out, " when the trace stopped");
    }
    if (!lost || !and_lost)
        return;
    sxt_text_add(out, open ? ". Whether another " : "Whether ");
    sxt_text_count(out, lost);
    if (!open) {
        sxt_text_add(out, " of the ");
        sxt_text_noun(out, noun, 2);
    }
    sxt_text_add(out, " ended is unknown, as events were lost");
}
