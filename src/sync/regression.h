// regression.h: the least-squares line through estimates of what two clocks read at one instant.
#pragma once

#include "sync/fitting.h"

// Running means and centred sums of x and of the offset y - x, both taken from the first sample's, so that no
// digits are lost. A zeroed one is empty.
struct sxt_regression {
    uint64_t count;
    struct sxt_point origin;
    double mean_x, mean_offset, xx, xo, oo;
};

// Two opposite messages: their delays cancel at the point between them.
void sxt_regression_add(struct sxt_regression *regression, struct sxt_point one, struct sxt_point other);

// Adds each two neighbours of opposite directions, among sorted marks.
void sxt_regression_add_neighbours(struct sxt_regression *regression, const struct sxt_marks *marks);

// The slope is NaN if the samples give no rising line.
struct sxt_line sxt_regression_line(const struct sxt_regression *regression);
double sxt_regression_scatter(const struct sxt_regression *regression);
