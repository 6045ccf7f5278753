// svg_chart.h: one SVG chart with two axes, drawn in the data's own units. What falls outside the axes is cut
// off, and a chart's size is bounded by its pixels, however much is drawn. Any bytes may be given as text.
#pragma once

#include "base/text.h"
#include "base/value.h"

enum { SXT_CHART_WIDTH = 840, SXT_CHART_HEIGHT = 380, SXT_DOT_PITCH = 3 }; // Of the area within the axes.

// Values are nanoseconds.
struct sxt_axis {
    const char *label;
    double low, high;
    bool logarithmic;
    bool percent; // Values are that instead.
};

enum sxt_pen { SXT_DOTS, SXT_LINE, SXT_DASHES, SXT_AREA };

struct sxt_chart {
    struct sxt_text *out;
    struct sxt_axis x, y;

    double legend_x;
    enum sxt_pen mark;
    bool pen_down;
    double last_x, last_y;
    uint64_t outside; // Dots that were cut off.
    bool dotted[SXT_CHART_WIDTH / SXT_DOT_PITCH + 1][SXT_CHART_HEIGHT / SXT_DOT_PITCH + 1];
};

// `out` and the axes must be set, and the rest zero.
void sxt_chart_begin(struct sxt_chart *chart, const char *title, const char *subtitle);
void sxt_chart_end(struct sxt_chart *chart);

// The points of a line go by rising x. A NULL label leaves a series out of the legend.
void sxt_pen_begin(struct sxt_chart *chart, enum sxt_pen mark, const char *colour, const char *label);
void sxt_pen_add(struct sxt_chart *chart, double x, double y);
void sxt_pen_end(struct sxt_chart *chart);

// Whether a file that starts with these 256 bytes was drawn here.
bool sxt_is_chart(struct sxt_str head);
