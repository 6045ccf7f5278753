// arrows.h: the edges that arrive at some rows. While a row's are few it gets them all, and otherwise one
// from each of some equal stretches, so the cost follows rows and pixels.
#pragma once

#include "index/question_graph.h"
#include "timeline/arrow_ends.h"

enum sxt_arrow_layer { SXT_LAYER_WAKEUPS, SXT_LAYER_PACKETS, SXT_LAYER_MESSAGES };

struct sxt_arrow_choice {
    enum sxt_arrow_layer layer;
    struct sxt_question messages; // For that layer. It may be partial.
    struct sxt_viewport viewport;
    struct sxt_rows rows;
};

// A zeroed one is empty.
struct sxt_arrows {
    SXT_ARRAY(struct sxt_arrow) list;
    bool truncated;
    struct sxt_graph_file spare; // Labels may point into it.
};

SXT_MUST_USE struct sxt_error *sxt_arrows_find(struct sxt_arrows *arrows, struct sxt_timeline *timeline,
                                               const struct sxt_arrow_choice *choice);
void sxt_arrows_deinit(struct sxt_arrows *arrows);
SXT_DEFINE_AUTO_VALUE(sxt_arrows)
