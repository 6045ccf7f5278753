#include "present/svg_chart.h"

#include <inttypes.h>
#include <math.h>

#include "base/digits.h"
#include "base/escape.h"

// Earlier plots are known by it.
#define ROOT_STYLE "font-family=\"sans-serif\" font-size=\"12\" fill=\"#40464d\">\n<title>"

enum { LEFT = 92, TOP = 96, RIGHT = 36, BOTTOM = 60, TICKS = 8, LEGEND_Y = 78 };

static void add_words(struct sxt_text *out, const char *words)
{
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_printable(&text, sxt_str(words));
    out->failed |= text.failed;
    for (const char *at = sxt_text_string(&text); *at; at++) {
        if (strchr("<>&\"'", *at)) {
            sxt_text_printf(out, "&#%d;", *at);
        } else if (strncmp(at, "\xef\xbf", 2) == 0 && (unsigned char)at[2] >= 0xbe) {
            sxt_text_char(out, '?'); // XML has no U+FFFE or U+FFFF.
            at += 2;
        } else {
            sxt_text_char(out, *at);
        }
    }
}

static void add_label(struct sxt_text *out, double x, double y, const char *attributes, const char *words)
{
    sxt_text_printf(out, "<text x=\"%.0f\" y=\"%.0f\" %s>", x, y, attributes);
    add_words(out, words);
    sxt_text_add(out, "</text>\n");
}

static void add_number(struct sxt_text *out, double value)
{
    char digits[SXT_DIGITS_ROOM];
    sxt_text_append(out, digits, (size_t)(sxt_put_rounded(digits, value + 0.0, 7) - digits));
}

// From 0 at the axis's low end to 1 at its high end.
static double along(const struct sxt_axis *axis, double value)
{
    return axis->logarithmic ? log(fmax(value, 1) / axis->low) / log(axis->high / axis->low)
                             : (value - axis->low) / (axis->high - axis->low);
}

// In the unit that suits `size`.
static void add_tick(struct sxt_chart *chart, const struct sxt_axis *axis, double value, double size)
{
    static const char *const units[] = {" ns", " µs", " ms", " s"};
    size_t unit = axis->percent ? 0 : (size_t)(size >= 1e3) + (size >= 1e6) + (size >= 1e9);
    struct sxt_text *out = chart->out;
    if (axis == &chart->x) {
        double x = LEFT + along(axis, value) * SXT_CHART_WIDTH;
        sxt_text_printf(out, "<path d=\"M%.0f %dv%d\" stroke=\"#e6e8eb\"/>", x, TOP, SXT_CHART_HEIGHT);
        sxt_text_printf(out, "<text x=\"%.0f\" y=\"%d\" text-anchor=\"middle\">", x,
                        TOP + SXT_CHART_HEIGHT + 18);
    } else {
        double y = TOP + (1 - along(axis, value)) * SXT_CHART_HEIGHT;
        sxt_text_printf(out, "<path d=\"M%d %.0fh%d\" stroke=\"#e6e8eb\"/>", LEFT, y, SXT_CHART_WIDTH);
        sxt_text_printf(out, "<text x=\"%d\" y=\"%.0f\" text-anchor=\"end\">", LEFT - 8, y + 4);
    }
    add_number(out, value / pow(1000, (double)unit));
    sxt_text_printf(out, "%s</text>\n", axis->percent ? " %" : units[unit]);
}

static void add_ticks(struct sxt_chart *chart, const struct sxt_axis *axis)
{
    static const double multiples[] = {1, 2, 5, 10};
    if (axis->logarithmic) {
        size_t per_decade = axis->high / axis->low > 2e4 ? 1 : 3;
        for (int power = 0; power < 19; power++) {
            for (size_t i = 0; i < per_decade; i++) {
                double value = multiples[i] * pow(10, power);
                if (value >= axis->low && value <= axis->high)
                    add_tick(chart, axis, value, value);
            }
        }
        return;
    }
    double least = (axis->high - axis->low) / (TICKS + 2), step = 0;
    for (size_t i = 0; i < SXT_COUNT(multiples) && step < least; i++)
        step = multiples[i] * pow(10, floor(log10(least)));
    double first = ceil(axis->low / step);
    for (int i = 0; i <= 2 * TICKS && (first + i) * step <= axis->high; i++)
        add_tick(chart, axis, (first + i) * step, fmax(fabs(axis->low), fabs(axis->high)));
}

void sxt_chart_begin(struct sxt_chart *chart, const char *title, const char *subtitle)
{
    struct sxt_text *out = chart->out;
    int width = LEFT + SXT_CHART_WIDTH + RIGHT, height = TOP + SXT_CHART_HEIGHT + BOTTOM;
    chart->x.high = fmax(chart->x.high, chart->x.low + fmax(1, fabs(chart->x.low) * 1e-6));
    chart->y.high = fmax(chart->y.high, chart->y.low + fmax(1, fabs(chart->y.low) * 1e-6));
    chart->legend_x = LEFT;
    sxt_text_printf(out,
                    "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d "
                    "%d\" " ROOT_STYLE,
                    width, height, width, height);
    add_words(out, title);
    sxt_text_printf(out,
                    "</title>\n<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n<clipPath id=\"area\">"
                    "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\"/></clipPath>\n",
                    LEFT, TOP, SXT_CHART_WIDTH, SXT_CHART_HEIGHT);
    add_label(out, LEFT, 30, "font-size=\"17\" font-weight=\"bold\" fill=\"#16191d\"", title);
    add_label(out, LEFT, 52, "font-size=\"13\"", subtitle);
    add_ticks(chart, &chart->x);
    add_ticks(chart, &chart->y);
    add_label(out, LEFT + SXT_CHART_WIDTH / 2.0, height - 16, "text-anchor=\"middle\"", chart->x.label);
    add_label(out, -TOP - SXT_CHART_HEIGHT / 2.0, 22, "text-anchor=\"middle\" transform=\"rotate(-90)\"",
              chart->y.label);
}

void sxt_chart_end(struct sxt_chart *chart)
{
    if (chart->outside)
        sxt_text_printf(chart->out,
                        "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">%" PRIu64 " off the scale</text>\n",
                        LEFT + SXT_CHART_WIDTH, TOP + SXT_CHART_HEIGHT + BOTTOM - 16, chart->outside);
    sxt_text_printf(chart->out,
                    "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"none\" stroke=\"#9aa1a9\"/>\n"
                    "</svg>\n",
                    LEFT, TOP, SXT_CHART_WIDTH, SXT_CHART_HEIGHT);
}

static void open_path(struct sxt_text *out, enum sxt_pen mark, const char *colour)
{
    static const char *const styles[] = {
        [SXT_DOTS] = "fill-opacity=\"0\" stroke-width=\"4.5\" stroke-linecap=\"round\" opacity=\".65\"",
        [SXT_LINE] = "fill-opacity=\"0\" stroke-width=\"1.6\" stroke-linejoin=\"round\"",
        [SXT_DASHES] = "fill-opacity=\"0\" stroke-width=\"1.3\" stroke-dasharray=\"6 4\"",
        [SXT_AREA] = "fill-opacity=\".16\" stroke-width=\"1.3\" stroke-linejoin=\"round\"",
    };
    sxt_text_printf(out, "<path stroke=\"%s\" fill=\"%s\" %s ", colour, colour, styles[mark]);
}

void sxt_pen_begin(struct sxt_chart *chart, enum sxt_pen mark, const char *colour, const char *label)
{
    static const char *const samples[] = {
        [SXT_DOTS] = "m4 0h0m7 0h0m7 0h0",
        [SXT_LINE] = "h20",
        [SXT_DASHES] = "h20",
        [SXT_AREA] = "m0-5h20v10h-20z",
    };
    if (label) {
        open_path(chart->out, mark, colour);
        sxt_text_printf(chart->out, "d=\"M%.0f %d%s\"/>", chart->legend_x, LEGEND_Y - 4, samples[mark]);
        add_label(chart->out, chart->legend_x + 27, LEGEND_Y, "", label);
        chart->legend_x += 45 + 6.6 * (double)strlen(label);
    }
    open_path(chart->out, mark, colour);
    sxt_text_add(chart->out, "clip-path=\"url(#area)\" d=\"");
    chart->mark = mark;
    chart->pen_down = false;
    memset(chart->dotted, 0, sizeof(chart->dotted));
}

static void add_dot(struct sxt_chart *chart, double x, double y)
{
    if (!(x >= 0 && x <= SXT_CHART_WIDTH && y >= 0 && y <= SXT_CHART_HEIGHT)) {
        chart->outside++;
        return;
    }
    bool *dotted = &chart->dotted[(size_t)x / SXT_DOT_PITCH][(size_t)y / SXT_DOT_PITCH];
    if (!*dotted)
        sxt_text_printf(chart->out, "M%.0f %.0fh0", LEFT + x, TOP + y);
    *dotted = true;
}

void sxt_pen_add(struct sxt_chart *chart, double x, double y)
{
    x = along(&chart->x, x) * SXT_CHART_WIDTH;
    y = (1 - along(&chart->y, y)) * SXT_CHART_HEIGHT;
    if (chart->mark == SXT_DOTS) {
        add_dot(chart, x, y);
        return;
    }
    // Viewers cannot draw much further out than this.
    x = fmin(fmax(x, -1e5), 1e5);
    y = fmin(fmax(y, -1e5), 1e5);
    if (chart->pen_down && fabs(x - chart->last_x) < 1 && fabs(y - chart->last_y) < 1)
        return;
    sxt_text_char(chart->out, chart->pen_down ? 'L' : 'M');
    add_number(chart->out, round((LEFT + x) * 10) / 10);
    sxt_text_char(chart->out, ' ');
    add_number(chart->out, round((TOP + y) * 10) / 10);
    chart->pen_down = true;
    chart->last_x = x;
    chart->last_y = y;
}

void sxt_pen_end(struct sxt_chart *chart)
{
    sxt_text_add(chart->out, chart->mark == SXT_AREA && chart->pen_down ? "z\"/>\n" : "\"/>\n");
}

bool sxt_is_chart(struct sxt_str head)
{
    return memmem(head.data, head.length, ROOT_STYLE, strlen(ROOT_STYLE));
}
