// Each cell shows the state in which the row's thread spent most of its share of that time, so that a short
// visit is still seen.
#include "present/path_chart.h"

#include "base/escape.h"
#include "base/time_text.h"
#include "graph/path_totals.h"
#include "table/human.h"

enum { THREAD_ROWS = 10, WIDTH = 76, WIDEST_LABEL = 36, STATES = SXT_PATH_UNKNOWN + 1 };

static const char MARKS[STATES] = {
    [SXT_PATH_RUNNING] = '#', [SXT_PATH_PREEMPTED] = 'p', [SXT_PATH_INTERRUPTED] = 'i',
    [SXT_PATH_TIMER] = 't',   [SXT_PATH_DISK] = 'd',      [SXT_PATH_NETWORK] = '~',
    [SXT_PATH_INPUT] = 'k',   [SXT_PATH_UNKNOWN] = '?',
};

struct chart {
    const struct sxt_scene *scene;
    const struct sxt_path *path;
    sxt_ns start, length;
    struct sxt_path_total rows[THREAD_ROWS + 1]; // The last stands for all other threads.
    size_t threads;
    size_t label_width, columns;
    sxt_ns times[THREAD_ROWS + 1][WIDTH][STATES];
    bool used[STATES];
};

static int compare_first(const void *left, const void *right)
{
    const struct sxt_path_total *a = left, *b = right;
    return SXT_COMPARE(a->first, b->first);
}

static size_t row_of(const struct chart *chart, const struct sxt_segment *segment)
{
    size_t row = 0;
    while (row < THREAD_ROWS &&
           (chart->rows[row].thread != segment->thread || chart->rows[row].host != segment->host))
        row++;
    return row;
}

static sxt_ns column_start(const struct chart *chart, size_t column)
{
    return sxt_ns_clamp(chart->start + (sxt_i128)chart->length * column / chart->columns);
}

static void fill_cells(struct chart *chart)
{
    size_t column = 0;
    for (size_t i = 0; i < chart->path->count; i++) {
        const struct sxt_segment *segment = sxt_path_at(chart->path, i);
        size_t row = row_of(chart, segment);
        for (sxt_ns at = segment->start; at < segment->end && column < chart->columns;) {
            sxt_ns edge = column_start(chart, column + 1), until = SXT_MIN(edge, segment->end);
            chart->times[row][column][segment->state] += until - at;
            column += until == edge;
            at = until;
        }
    }
}

// Returns its width.
static size_t add_label(struct sxt_text *out, const struct chart *chart, size_t row)
{
    const struct sxt_path_total *total = &chart->rows[row];
    size_t start = out->length;
    if (row == THREAD_ROWS) {
        sxt_text_printf(out, "%zu others", chart->threads - THREAD_ROWS);
    } else {
        if (chart->scene->host_count > 1) {
            sxt_printable(out, sxt_str(chart->scene->hosts[total->host]));
            sxt_text_add(out, ": ");
        }
        sxt_text_thread(out, chart->scene, total->thread);
    }
    if (out->failed)
        return 0;
    struct sxt_str label = {out->data + start, out->length - start};
    label.length = sxt_display_fit(label, WIDEST_LABEL);
    out->length = start + label.length;
    return sxt_display_width(label);
}

static void add_row(struct sxt_text *out, struct chart *chart, size_t row)
{
    sxt_text_add(out, "  ");
    sxt_text_repeat(out, ' ', 1 + chart->label_width - add_label(out, chart, row));
    sxt_text_char(out, '|');
    for (size_t column = 0; column < chart->columns; column++) {
        const sxt_ns *times = chart->times[row][column];
        size_t most = 0;
        for (size_t state = 1; state < STATES; state++)
            most = times[state] > times[most] ? state : most;
        chart->used[most] |= times[most] > 0;
        sxt_text_char(out, (char)(times[most] ? MARKS[most] : ' '));
    }
    sxt_text_add(out, "|\n");
}

static void add_axis_and_legend(struct sxt_text *out, const struct chart *chart)
{
    SXT_AUTO(sxt_text) struct sxt_text length = {0};
    sxt_text_duration(&length, chart->length);
    out->failed |= length.failed;
    sxt_text_printf(out, "  %*s 0%*s\n", (int)chart->label_width, "", (int)chart->columns + 1,
                    sxt_text_string(&length));
    for (size_t state = 0; state < STATES; state++) {
        if (chart->used[state])
            sxt_text_printf(out, "  %c %s", MARKS[state], sxt_path_state_name((enum sxt_path_state)state));
    }
}

static struct sxt_error *choose_rows(struct chart *chart)
{
    SXT_AUTO(sxt_totals) struct sxt_totals totals = {0};
    SXT_TRY(sxt_path_add_up(chart->path, false, &totals));
    chart->threads = totals.ranked.count;
    size_t count = SXT_MIN(chart->threads, (size_t)THREAD_ROWS);
    for (size_t i = 0; i < count; i++) {
        struct sxt_str record;
        SXT_TRY(sxt_sorter_next(&totals.ranked, &record));
        memcpy(&chart->rows[i], record.data, sizeof(*chart->rows));
    }
    sxt_sort(chart->rows, count, sizeof(*chart->rows), compare_first);
    return NULL;
}

struct sxt_error *sxt_text_path_chart(struct sxt_text *out, const struct sxt_scene *scene,
                                      const struct sxt_path *path)
{
    SXT_AUTO_FREE struct chart *chart = SXT_TRY_ALLOC(calloc(1, sizeof(*chart)));
    chart->scene = scene;
    chart->path = path;
    SXT_TRY(choose_rows(chart));
    chart->start = sxt_path_at(path, 0)->start;
    chart->length = sxt_ns_sub(sxt_path_at(path, path->count - 1)->end, chart->start);

    size_t row_count = SXT_MIN(chart->threads, (size_t)THREAD_ROWS + 1);
    for (size_t row = 0; row < row_count; row++) {
        size_t width = add_label(out, chart, row);
        chart->label_width = SXT_MAX(chart->label_width, width);
    }
    chart->columns = WIDTH - 1 - chart->label_width;
    fill_cells(chart);
    out->length = 0;
    for (size_t row = 0; row < row_count; row++)
        add_row(out, chart, row);
    add_axis_and_legend(out, chart);
    return sxt_text_error(out);
}

void sxt_text_path_title(struct sxt_text *out, const struct sxt_scene *scene, const struct sxt_object *thread,
                         sxt_ns start, sxt_ns length)
{
    sxt_text_add(out, "The critical path of ");
    sxt_text_thread(out, scene, thread);
    sxt_text_printf(out, " on %s: ", scene->hosts[thread->host]);
    sxt_text_duration(out, length);
    sxt_text_add(out, " from ");
    sxt_text_time_within(out, start, scene->trace);
}
