#include "sync/regression.h"

#include "sync/curve.h"

void sxt_regression_add(struct sxt_regression *regression, struct sxt_point one, struct sxt_point other)
{
    if (!regression->count++)
        regression->origin = one;
    sxt_i128 twice_x = (sxt_i128)one.x + other.x - 2 * (sxt_i128)regression->origin.x;
    sxt_i128 twice_y = (sxt_i128)one.y + other.y - 2 * (sxt_i128)regression->origin.y;
    double x = (double)twice_x / 2, offset = (double)(twice_y - twice_x) / 2;
    double x_step = x - regression->mean_x, offset_step = offset - regression->mean_offset;
    regression->mean_x += x_step / (double)regression->count;
    regression->mean_offset += offset_step / (double)regression->count;
    regression->xx += x_step * (x - regression->mean_x);
    regression->xo += x_step * (offset - regression->mean_offset);
    regression->oo += offset_step * (offset - regression->mean_offset);
}

void sxt_regression_add_neighbours(struct sxt_regression *regression, const struct sxt_marks *marks)
{
    for (size_t i = 1; i < marks->count; i++) {
        struct sxt_mark a = marks->items[i - 1], b = marks->items[i];
        if (a.floor != b.floor)
            sxt_regression_add(regression, (struct sxt_point){a.x, a.y}, (struct sxt_point){b.x, b.y});
    }
}

struct sxt_line sxt_regression_line(const struct sxt_regression *regression)
{
    if (regression->xx <= 0 || regression->xo <= -regression->xx)
        return (struct sxt_line){.slope = NAN};
    sxt_ns x = sxt_ns_shift(0, regression->mean_x);
    struct sxt_point centre = {sxt_ns_add(regression->origin.x, x),
                               sxt_ns_shift(sxt_ns_add(regression->origin.y, x), regression->mean_offset)};
    return (struct sxt_line){centre, 1 + regression->xo / regression->xx};
}

double sxt_regression_scatter(const struct sxt_regression *regression)
{
    if (regression->count < 3 || regression->xx <= 0)
        return 0;
    double residue = regression->oo - regression->xo * regression->xo / regression->xx;
    return sqrt(fmax(0, residue) / (double)(regression->count - 2));
}
