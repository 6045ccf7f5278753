#include "present/clock_plots.h"

#include <inttypes.h>
#include <math.h>

#include "base/histogram.h"
#include "base/time_text.h"
#include "present/svg_chart.h"

enum { SAMPLES = 280, MOST_VERTICES = 1000 };

// Told apart by those who confuse red and green too.
static const char *const way_colours[] = {"#1f6fb5", "#d9660b"};
#define INK "#16191d"
#define GREEN "#12876b"
#define PURPLE "#8b3fa8"

struct plot {
    struct sxt_chart chart;
    struct sxt_arena words;

    // The rest is for plots of a link.
    const struct sxt_evaluation *evaluation;
    const struct sxt_link *link;
    const char *from, *to;
    struct sxt_transform base; // What is taken away: the fit, or else `level`.
    struct sxt_piece level;
    struct sxt_span span;
    struct sxt_histogram distances; // Of the points from the base.
    uint32_t sender;                // Whose messages are being visited.
    bool drawing;                   // Rather than measuring.
};

static void plot_cleanup(struct plot *plot)
{
    sxt_arena_deinit(&plot->words);
    sxt_histogram_deinit(&plot->distances);
}

static const char *checked(struct plot *plot, const char *words)
{
    plot->chart.out->failed |= !words;
    return words ? words : "";
}

#define WORDS(plot, ...) checked(plot, sxt_arena_printf(&(plot)->words, __VA_ARGS__))

static const char *duration_words(struct plot *plot, sxt_ns duration)
{
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_text_duration(&text, duration);
    return text.failed ? checked(plot, NULL) : WORDS(plot, "%s", sxt_text_string(&text));
}

static double above_base(const struct plot *plot, struct sxt_point point)
{
    return (double)sxt_ns_sub(point.y, sxt_transform_apply(plot->base, point.x));
}

static void draw(struct plot *plot, sxt_ns x, double y)
{
    sxt_pen_add(&plot->chart, (double)sxt_ns_sub(x, plot->span.begin), y);
}

static struct sxt_error *take_point(struct plot *plot, struct sxt_point point)
{
    if (!plot->base.count) {
        plot->level = (struct sxt_piece){point.x, point.y, SXT_SLOPE_ONE};
        plot->base = (struct sxt_transform){&plot->level, 1};
    }
    double y = above_base(plot, point);
    if (plot->drawing) {
        draw(plot, point.x, y);
        return NULL;
    }
    plot->span = sxt_span_union(plot->span, (struct sxt_span){point.x, point.x});
    return sxt_histogram_add(&plot->distances, sxt_ns_clamp((sxt_i128)fabs(y)));
}

static struct sxt_error *take_messages(void *context, const void *records, size_t count)
{
    struct plot *plot = context;
    bool forward = plot->sender == plot->link->from;
    for (const struct sxt_message *message = records; count--; message++) {
        const struct sxt_route_ends *ends = &plot->evaluation->evidence->routes.items[message->route];
        if (ends->from == plot->sender && ends->to == (forward ? plot->link->to : plot->link->from))
            SXT_TRY(take_point(plot, forward ? (struct sxt_point){message->sent, message->received}
                                             : (struct sxt_point){message->received, message->sent}));
    }
    return NULL;
}

static struct sxt_error *visit_messages(struct plot *plot, uint32_t sender)
{
    plot->sender = sender;
    return sxt_spool_read(&plot->evaluation->evidence->messages, take_messages, plot);
}

static struct sxt_error *take_broadcast(void *context, const struct sxt_broadcast *broadcast)
{
    struct plot *plot = context;
    struct sxt_point point = {SXT_NO_TIME, SXT_NO_TIME};
    SXT_EACH_OF(one, broadcast->receptions, broadcast->count) {
        point.x = one->host == plot->link->from ? one->time : point.x;
        point.y = one->host == plot->link->to ? one->time : point.y;
    }
    return point.x == SXT_NO_TIME || point.y == SXT_NO_TIME ? NULL : take_point(plot, point);
}

static struct sxt_error *measure_link(struct plot *plot, const char *const *names)
{
    plot->from = names[plot->link->from];
    plot->to = names[plot->link->to];
    plot->base = plot->link->fit;
    plot->span = SXT_EMPTY_SPAN;
    SXT_TRY(visit_messages(plot, plot->link->from));
    return visit_messages(plot, plot->link->to);
}

static void begin_link(struct plot *plot, const char *what, const char *subtitle, double reach)
{
    double length = (double)sxt_ns_sub(plot->span.end, plot->span.begin);
    plot->chart.x = (struct sxt_axis){
        .label = WORDS(plot, "time on %.40s", plot->from), .low = -0.01 * length, .high = 1.01 * length};
    plot->chart.y = (struct sxt_axis){.label = WORDS(plot, "time on %.24s, less %s", plot->to,
                                                     plot->link->fit.count ? "the fit" : "a constant offset"),
                                      .low = -fmax(reach, 5),
                                      .high = fmax(reach, 5)};
    sxt_chart_begin(&plot->chart, WORDS(plot, "%s %.28s and %.28s", what, plot->from, plot->to), subtitle);
    plot->drawing = true;
}

static struct sxt_error *end_link(struct plot *plot)
{
    if (plot->link->fit.count) {
        sxt_pen_begin(&plot->chart, SXT_LINE, INK, "fit");
        draw(plot, plot->span.begin, 0);
        draw(plot, plot->span.end, 0);
        sxt_pen_end(&plot->chart);
    }
    sxt_chart_end(&plot->chart);
    return sxt_text_error(plot->chart.out);
}

static sxt_ns sample(const struct plot *plot, int number)
{
    return sxt_ns_clamp(plot->span.begin + ((sxt_i128)plot->span.end - plot->span.begin) * number / SAMPLES);
}

static double line_at(const struct plot *plot, const struct sxt_line *line, sxt_ns x)
{
    return above_base(plot, (struct sxt_point){x, line->through.y}) +
           line->slope * (double)sxt_ns_sub(x, line->through.x);
}

static void draw_limit(struct plot *plot, const struct sxt_line *line, const char *colour, const char *label)
{
    if (!isfinite(line->slope))
        return;
    sxt_pen_begin(&plot->chart, SXT_DASHES, colour, label);
    for (int i = 0; i <= SAMPLES; i++)
        draw(plot, sample(plot, i), line_at(plot, line, sample(plot, i)));
    sxt_pen_end(&plot->chart);
}

// Less pieces, a hull's edges would no longer be straight, and would say nothing.
static void draw_hull(struct plot *plot, struct sxt_points hull, const char *colour, const char *label)
{
    if (plot->base.count > 1 || !hull.count)
        return;
    sxt_pen_begin(&plot->chart, SXT_LINE, colour, label);
    for (size_t i = 0; i < hull.count; i++)
        if (i % (hull.count / MOST_VERTICES + 1) == 0 || i + 1 == hull.count)
            draw(plot, hull.items[i].x, above_base(plot, hull.items[i]));
    sxt_pen_end(&plot->chart);
}

static const char *describe_fit(struct plot *plot)
{
    const struct sxt_link *link = plot->link;
    switch (link->kind) {
    case SXT_LINK_ACCURATE:
        return WORDS(plot, "The drift is between %.3f and %.3f ppm.", (link->least.slope - 1) * 1e6,
                     (link->greatest.slope - 1) * 1e6);
    case SXT_LINK_PIECEWISE:
        return WORDS(plot, "No one line fits: the fit has %zu pieces, and no guarantee.", link->fit.count);
    case SXT_LINK_APPROXIMATE:
        return "The fit is approximate, and has no guarantee.";
    default:
        return "There is no fit: that takes messages both ways, over the same stretch of time.";
    }
}

struct sxt_error *sxt_plot_messages(const struct sxt_evaluation *evaluation, const char *const *names,
                                    const struct sxt_link *link, struct sxt_text *out)
{
    SXT_AUTO(plot) struct plot plot = {.chart.out = out, .evaluation = evaluation, .link = link};
    SXT_TRY(measure_link(&plot, names));
    // The fastest messages decide the fit, and a few slow ones would flatten them.
    double reach = plot.distances.count ? fmin(1.08 * (double)plot.distances.max,
                                               2.5 * (double)sxt_histogram_quantile(&plot.distances, 500))
                                        : 0;
    begin_link(&plot, "Messages between",
               WORDS(&plot, "%" PRIu64 " messages. %s", link->forward + link->backward, describe_fit(&plot)),
               reach);
    for (size_t way = 0; way < 2; way++) {
        sxt_pen_begin(&plot.chart, SXT_DOTS, way_colours[way],
                      WORDS(&plot, "from %.14s", way ? plot.to : plot.from));
        SXT_TRY(visit_messages(&plot, way ? link->to : link->from));
        sxt_pen_end(&plot.chart);
    }
    draw_hull(&plot, link->forward_hull, way_colours[0], "hulls");
    draw_hull(&plot, link->backward_hull, way_colours[1], NULL);
    draw_limit(&plot, &link->least, GREEN, "least drift");
    draw_limit(&plot, &link->greatest, PURPLE, "greatest drift");
    return end_link(&plot);
}

static double edge_at(const struct plot *plot, int number, bool upper)
{
    sxt_ns x = sample(plot, number);
    struct sxt_span range = sxt_link_range(plot->link, x);
    return above_base(plot, (struct sxt_point){x, upper ? range.end : range.begin});
}

struct sxt_error *sxt_plot_accuracy(const struct sxt_evaluation *evaluation, const char *const *names,
                                    const struct sxt_link *link, struct sxt_text *out)
{
    SXT_AUTO(plot) struct plot plot = {.chart.out = out, .evaluation = evaluation, .link = link};
    SXT_TRY(measure_link(&plot, names));
    sxt_histogram_deinit(&plot.distances);
    SXT_TRY(sxt_each_broadcast(evaluation, take_broadcast, &plot));

    bool bounded = link->kind == SXT_LINK_ACCURATE;
    double best = INFINITY, worst = 0;
    for (int i = 0; bounded && i <= SAMPLES; i++) {
        double error = fmax(edge_at(&plot, i, true), -edge_at(&plot, i, false));
        best = fmin(best, error);
        worst = fmax(worst, error);
    }
    double scatter = plot.distances.count ? (double)sxt_histogram_quantile(&plot.distances, 600) : 0;
    begin_link(&plot, "Accuracy between",
               bounded
                   ? WORDS(&plot, "By this link alone, the fit is within %s of the truth, and at best %s.",
                           duration_words(&plot, sxt_ns_clamp((sxt_i128)worst)),
                           duration_words(&plot, sxt_ns_clamp((sxt_i128)best)))
                   : describe_fit(&plot),
               1.2 * fmax(worst, scatter));
    if (bounded) {
        sxt_pen_begin(&plot.chart, SXT_AREA, way_colours[0], "where the truth can be");
        for (int i = 0; i <= SAMPLES; i++)
            draw(&plot, sample(&plot, i), edge_at(&plot, i, true));
        for (int i = SAMPLES; i >= 0; i--)
            draw(&plot, sample(&plot, i), edge_at(&plot, i, false));
        sxt_pen_end(&plot.chart);
    }
    if (plot.distances.count) {
        sxt_pen_begin(&plot.chart, SXT_DOTS, way_colours[1], "broadcasts that both received");
        SXT_TRY(sxt_each_broadcast(evaluation, take_broadcast, &plot));
        sxt_pen_end(&plot.chart);
    }
    return end_link(&plot);
}

// Each way, then half the round trips of both.
enum { HALF_ROUND_TRIPS = 2, SERIES };

struct shares {
    double percent[SERIES][SXT_BINS], total[SERIES];
};

static void add_up_bins(const struct sxt_quality *quality, const uint32_t routes[2], struct shares *shares)
{
    for (size_t way = 0; way < 2; way++) {
        size_t count;
        for (const struct sxt_bin *bin = sxt_quality_bins(quality, routes[way], &count); count--; bin++) {
            size_t series = bin->measure == SXT_ONE_WAY ? way : HALF_ROUND_TRIPS;
            shares->percent[series][bin->number] += (double)bin->counts[SXT_AFTER];
            shares->total[series] += (double)bin->counts[SXT_AFTER];
        }
    }
    for (size_t series = 0; series < SERIES; series++)
        for (size_t bin = 0; bin < SXT_BINS; bin++)
            shares->percent[series][bin] *= 100 / fmax(shares->total[series], 1);
}

// The two bins with no logarithmic width are drawn like their neighbours.
static double bin_edge(unsigned bin)
{
    return bin < SXT_FIRST_LOG_BIN ? 800 : bin < SXT_BINS ? (double)sxt_bin_start(bin) : 125e9;
}

static void make_room(struct sxt_chart *chart, double low, double high)
{
    chart->x.low = fmin(chart->x.low, fmax(low, 2) / 1.5);
    chart->x.high = fmax(chart->x.high, high * 1.5);
}

static void draw_shares(struct plot *plot, const struct shares *shares, size_t series, const char *label)
{
    if (shares->total[series] == 0)
        return;
    bool half = series == HALF_ROUND_TRIPS;
    sxt_pen_begin(&plot->chart, half ? SXT_LINE : SXT_AREA, half ? INK : way_colours[series], label);
    sxt_pen_add(&plot->chart, bin_edge(1), 0);
    for (unsigned bin = 1; bin < SXT_BINS; bin++) {
        sxt_pen_add(&plot->chart, bin_edge(bin), shares->percent[series][bin]);
        sxt_pen_add(&plot->chart, bin_edge(bin + 1), shares->percent[series][bin]);
    }
    sxt_pen_add(&plot->chart, bin_edge(SXT_BINS), 0);
    sxt_pen_end(&plot->chart);
}

struct sxt_error *sxt_plot_histogram(const struct sxt_evaluation *evaluation, const char *const *names,
                                     const struct sxt_quality *quality, const uint32_t routes[2],
                                     struct sxt_text *out)
{
    SXT_AUTO(plot) struct plot plot = {.chart.out = out};
    struct sxt_chart *chart = &plot.chart;
    chart->x = (struct sxt_axis){"latency, on corrected clocks", INFINITY, 0, .logarithmic = true};
    chart->y = (struct sxt_axis){"share of messages", 0, 1, .percent = true};
    struct shares shares = {0};
    add_up_bins(quality, routes, &shares);
    for (size_t series = 0; series < SERIES; series++) {
        for (unsigned bin = 1; bin < SXT_BINS; bin++) {
            chart->y.high = fmax(chart->y.high, 1.08 * shares.percent[series][bin]);
            if (shares.percent[series][bin] > 0)
                make_room(chart, bin_edge(bin), bin_edge(bin + 1));
        }
    }
    struct sxt_figures both = SXT_NO_FIGURES;
    double marks[2] = {0};
    for (size_t way = 0; way < 2 && routes[way] != SXT_NONE; way++) {
        sxt_figures_add(&both, &quality->routes[routes[way]]);
        if ((marks[way] = (double)evaluation->rtts[routes[way]] / 2) > 0)
            make_room(chart, marks[way], marks[way]);
    }
    if (chart->x.high == 0)
        make_room(chart, 1e3, 1e9);

    const struct sxt_route_ends *ends = &evaluation->evidence->routes.items[routes[0]];
    const char *hosts[] = {names[ends->from], names[ends->to]};
    sxt_chart_begin(
        chart, WORDS(&plot, "Latency between %.28s and %.28s", hosts[0], hosts[1]),
        WORDS(&plot, "%s%" PRIu64 " messages; %" PRIu64 " inverted before correction, and %" PRIu64 " after.",
              ends->from_address ? WORDS(&plot, "%s and %s: ", ends->from_address, ends->to_address) : "",
              both.messages, both.inverted[SXT_BEFORE], both.inverted[SXT_AFTER]));
    for (size_t way = 0; way < 2; way++)
        draw_shares(&plot, &shares, way, WORDS(&plot, "from %.14s", hosts[way]));
    draw_shares(&plot, &shares, HALF_ROUND_TRIPS, "half a round trip");
    for (size_t way = 0; way < 2; way++) {
        if (marks[way] <= 0)
            continue;
        sxt_pen_begin(chart, SXT_DASHES, way_colours[way],
                      way && marks[0] > 0 ? NULL : "half of the RTT file's time");
        sxt_pen_add(chart, marks[way], 0);
        sxt_pen_add(chart, marks[way], chart->y.high);
        sxt_pen_end(chart);
    }
    sxt_chart_end(chart);
    return sxt_text_error(out);
}
