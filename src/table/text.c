// The text sink. It holds a table's first rows back to size the columns, and then writes rows as they come.
#include <math.h>

#include "base/array.h"
#include "base/escape.h"
#include "table/human.h"
#include "table/writer.h"

enum {
    LOOK_AHEAD_ROWS = 2000,
    LOOK_AHEAD_BYTES = 1 << 20,
    WIDEST_COLUMN = 120, // One huge cell must not pad all the others.
    GAP = 2,
    WIDEST_BAR = 40,
    NARROWEST_BAR = 8,
    NARROWEST_TAIL = 24, // With less room than this, the terminal wraps better than we can.
};

static const char BOLD[] = "\033[1m", DIM[] = "\033[2m", CYAN[] = "\033[36m", PLAIN[] = "\033[0m";

struct cell {
    size_t offset, length, width; // In `held`, and on the screen.
    double size;                  // For a bar.
    bool is_null;
};

struct column {
    size_t index; // In the heading.
    unsigned flags;
    size_t width, bar_width;
    double largest;
    bool has_value, has_text;
};

struct text_sink {
    struct sxt_writer writer;
    struct sxt_text held;
    SXT_ARRAY(struct cell) cells;     // The names, then row after row.
    SXT_ARRAY(struct column) columns; // Once `laid_out`, only those that are shown, in their order.
    bool laid_out, has_written;
};

static struct text_sink *text_sink_of(struct sxt_sink *sink)
{
    return (struct text_sink *)sink;
}

static struct sxt_str text_of(const struct text_sink *self, const struct cell *cell)
{
    return (struct sxt_str){cell->length ? self->held.data + cell->offset : "", cell->length};
}

static void set_style(struct text_sink *self, const char *style)
{
    if (self->writer.output.colour)
        sxt_text_add(&self->writer.buffer, style);
}

static void add_styled(struct text_sink *self, const char *style, struct sxt_str text)
{
    if (style)
        set_style(self, style);
    sxt_text_append(&self->writer.buffer, text.data, text.length);
    if (style)
        set_style(self, PLAIN);
}

static void end_line(struct text_sink *self)
{
    struct sxt_text *out = &self->writer.buffer;
    while (out->length && out->data[out->length - 1] == ' ')
        out->length--;
    sxt_text_char(out, '\n');
}

static void start_block(struct text_sink *self)
{
    if (self->has_written)
        sxt_text_char(&self->writer.buffer, '\n');
    self->has_written = true;
}

static double size_of(const struct sxt_value *value)
{
    if (value->kind == SXT_FLOAT)
        return isfinite(value->f) ? value->f : 0;
    return value->kind == SXT_INT ? (double)value->i : value->kind == SXT_UINT ? (double)value->u : 0;
}

static struct sxt_error *hold(struct text_sink *self, const struct sxt_column *column,
                              const struct sxt_value *value)
{
    struct cell cell = {.offset = self->held.length, .size = size_of(value), .is_null = !value->kind};
    sxt_text_column_cell(&self->held, column, value, self->writer.sink.trace_span);
    SXT_TRY(sxt_text_error(&self->held));
    cell.length = self->held.length - cell.offset;
    cell.width = sxt_display_width(text_of(self, &cell));
    return SXT_PUSH(&self->cells, cell);
}

static struct sxt_error *begin(struct sxt_sink *sink)
{
    struct text_sink *self = text_sink_of(sink);
    self->held.length = self->cells.count = self->columns.count = self->writer.rows = 0;
    self->laid_out = false;
    for (size_t i = 0; i < sink->heading.count; i++) {
        const struct sxt_column *declared = &sink->heading.columns[i];
        struct sxt_value name = sxt_string(declared->name);
        SXT_TRY(hold(self, declared, &name));
        struct column column = {
            .index = i,
            .flags = declared->flags,
            .width = self->cells.items[i].width,
            .has_text = declared->type == SXT_COLUMN_TEXT || declared->type == SXT_COLUMN_BOOL ||
                        declared->type == SXT_COLUMN_TIME,
        };
        SXT_TRY(SXT_PUSH(&self->columns, column));
    }
    return NULL;
}

static void size_columns(struct text_sink *self, const struct sxt_value *values)
{
    const struct cell *cells = &self->cells.items[self->cells.count - self->columns.count];
    for (size_t i = 0; i < self->columns.count; i++) {
        struct column *column = &self->columns.items[i];
        column->width = SXT_MAX(column->width, SXT_MIN(cells[i].width, (size_t)WIDEST_COLUMN));
        column->largest = SXT_MAX(column->largest, cells[i].size);
        column->has_text |= values[i].kind == SXT_STRING;
        column->has_value |= values[i].kind == SXT_BOOL ? values[i].u : values[i].kind != SXT_NULL;
    }
}

static void remove_column(struct text_sink *self, size_t at)
{
    struct column *column = &self->columns.items[at];
    memmove(column, column + 1, (--self->columns.count - at) * sizeof(*column));
}

// An optional column can only go when every row has been seen.
static void choose_columns(struct text_sink *self, bool seen_all)
{
    for (size_t i = self->columns.count; i-- > 0;) {
        struct column column = self->columns.items[i];
        bool unused = column.flags & SXT_COLUMN_OPTIONAL && seen_all && !column.has_value;
        if (unused || column.flags & SXT_COLUMN_DETAIL) {
            remove_column(self, i);
        } else if (column.flags & SXT_COLUMN_LONG) {
            remove_column(self, i);
            self->columns.items[self->columns.count++] = column;
        }
    }
}

// The least that a line needs.
static size_t line_width(const struct text_sink *self)
{
    size_t width = 0;
    for (size_t i = 0; i < self->columns.count; i++) {
        const struct column *column = &self->columns.items[i];
        bool can_shrink = column->flags & SXT_COLUMN_LONG && column->width > NARROWEST_TAIL;
        width += (i ? GAP : 0) + (can_shrink ? NARROWEST_TAIL : column->width);
    }
    return width;
}

static void fit_to_screen(struct text_sink *self)
{
    size_t screen = self->writer.output.width, bars = 0;
    for (size_t i = self->columns.count; i-- > 0 && screen && self->writer.sink.overview;) {
        if (self->columns.items[i].flags & SXT_COLUMN_SPARE && line_width(self) > screen)
            remove_column(self, i);
    }
    for (size_t i = 0; i < self->columns.count; i++)
        bars += !!(self->columns.items[i].flags & SXT_COLUMN_BAR);
    size_t needed = line_width(self) + bars * GAP;
    size_t room = !screen ? SIZE_MAX : screen > needed ? screen - needed : 0;
    SXT_EACH(column, &self->columns) {
        if (column->flags & SXT_COLUMN_BAR && room >= bars * NARROWEST_BAR)
            column->bar_width = SXT_MIN(room / bars, (size_t)WIDEST_BAR);
    }
}

// Anything above zero gets a mark: in a histogram of latencies, the rare rows are the ones that matter.
static void add_bar(struct text_sink *self, const struct column *column, double size)
{
    static const char *const eighths[] = {"▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    struct sxt_text *out = &self->writer.buffer;
    size_t used = 0;
    sxt_text_repeat(out, ' ', GAP);
    if (size > 0) {
        double share = size < column->largest ? size / column->largest : 1;
        long left = lround(share * (double)column->bar_width * 8);
        set_style(self, CYAN);
        for (left = SXT_MAX(left, 1); left > 0; left -= 8, used++) {
            bool unicode = self->writer.output.unicode;
            sxt_text_add(out, unicode ? eighths[SXT_MIN(left, 8) - 1] : left >= 4 ? "#" : used ? " " : ".");
        }
        set_style(self, PLAIN);
    }
    sxt_text_repeat(out, ' ', column->bar_width - used);
}

// The text that ends a line is cut or wrapped at the terminal's edge.
static void add_tail(struct text_sink *self, const struct column *column, const struct cell *cell, size_t at)
{
    struct sxt_text *out = &self->writer.buffer;
    struct sxt_str text = text_of(self, cell);
    size_t screen = self->writer.output.width;
    if (screen < at + NARROWEST_TAIL || at + cell->width <= screen) {
        sxt_text_append(out, text.data, text.length);
    } else if (column->flags & SXT_COLUMN_LONG && self->writer.sink.overview) {
        const char *ellipsis = self->writer.output.unicode ? "…" : "...";
        size_t room = screen - at - (self->writer.output.unicode ? 1 : strlen(ellipsis));
        sxt_text_append(out, text.data, sxt_display_fit(text, room));
        add_styled(self, DIM, sxt_str(ellipsis));
    } else {
        sxt_text_wrap(out, text, screen - at, at);
    }
}

static void add_line(struct text_sink *self, const struct cell *cells, bool is_names)
{
    struct sxt_text *out = &self->writer.buffer;
    size_t at = 0;
    for (size_t i = 0; i < self->columns.count; i++) {
        const struct column *column = &self->columns.items[i];
        const struct cell *cell = &cells[column->index];
        size_t padding = column->width - SXT_MIN(cell->width, column->width);
        const char *style = is_names || cell->is_null ? DIM : NULL;
        sxt_text_repeat(out, ' ', (i ? GAP : 0) + (column->has_text ? 0 : padding));
        if (i + 1 == self->columns.count && column->has_text && !style)
            add_tail(self, column, cell, at);
        else
            add_styled(self, style, text_of(self, cell));
        sxt_text_repeat(out, ' ', column->has_text ? padding : 0);
        if (column->bar_width)
            add_bar(self, column, cell->size);
        at += column->width + GAP + (column->bar_width ? column->bar_width + GAP : 0);
    }
    end_line(self);
}

static void add_record(struct text_sink *self)
{
    const struct cell *names = self->cells.items, *values = names + self->writer.sink.heading.count;
    size_t widest = 0;
    for (size_t i = 0; i < self->columns.count; i++)
        widest = SXT_MAX(widest, names[self->columns.items[i].index].width);
    SXT_EACH(column, &self->columns) {
        add_styled(self, DIM, text_of(self, &names[column->index]));
        sxt_text_repeat(&self->writer.buffer, ' ', widest + GAP - names[column->index].width);
        add_tail(self, column, &values[column->index], widest + GAP);
        end_line(self);
    }
}

static void add_title(struct text_sink *self, const char *after)
{
    const struct sxt_table *table = self->writer.sink.heading.table;
    const char *title = table->title ? table->title : table->name;
    add_styled(self, BOLD, sxt_str(title));
    sxt_text_add(&self->writer.buffer, after);
}

static void lay_out(struct text_sink *self, bool seen_all)
{
    const struct sxt_heading *heading = &self->writer.sink.heading;
    self->laid_out = true;
    start_block(self);
    if (!self->writer.rows) {
        add_title(self, ": none\n");
        return;
    }
    if (self->writer.sink.overview)
        add_title(self, "\n");
    choose_columns(self, seen_all);
    if (seen_all && self->writer.rows == 1 && heading->table->record) {
        add_record(self);
        return;
    }
    fit_to_screen(self);
    for (size_t i = 0; i < self->cells.count; i += heading->count)
        add_line(self, &self->cells.items[i], i == 0);
}

static struct sxt_error *row(struct sxt_sink *sink, const struct sxt_value *values)
{
    struct text_sink *self = text_sink_of(sink);
    if (self->laid_out)
        self->held.length = self->cells.count = 0;
    for (size_t i = 0; i < sink->heading.count; i++)
        SXT_TRY(hold(self, &sink->heading.columns[i], &values[i]));
    self->writer.rows++;
    if (self->laid_out) {
        add_line(self, self->cells.items, false);
    } else {
        size_columns(self, values);
        if (self->writer.rows == LOOK_AHEAD_ROWS || self->held.length >= LOOK_AHEAD_BYTES)
            lay_out(self, false);
    }
    return sxt_writer_spill(&self->writer);
}

static struct sxt_error *end(struct sxt_sink *sink)
{
    struct text_sink *self = text_sink_of(sink);
    // A row that failed half-way has left some cells behind.
    if (sink->heading.count)
        self->cells.count -= self->cells.count % sink->heading.count;
    if (!self->laid_out)
        lay_out(self, true);
    return sxt_writer_flush(sink);
}

static struct sxt_error *prose(struct sxt_sink *sink, const char *text)
{
    struct text_sink *self = text_sink_of(sink);
    start_block(self);
    while (*text) {
        size_t length = strcspn(text, "\n");
        struct cell line = {0};
        self->held.length = 0;
        sxt_printable(&self->held, (struct sxt_str){text, length});
        SXT_TRY(sxt_text_error(&self->held));
        line.length = self->held.length;
        // An indented line is a command to copy, which a break would spoil.
        size_t width = *text == ' ' || !self->writer.output.width ? SIZE_MAX : self->writer.output.width;
        sxt_text_wrap(&self->writer.buffer, text_of(self, &line), width, 0);
        end_line(self);
        text += length + (text[length] == '\n');
    }
    return sxt_writer_flush(sink);
}

static void destroy(struct sxt_sink *sink)
{
    struct text_sink *self = text_sink_of(sink);
    sxt_text_deinit(&self->held);
    free(self->cells.items);
    free(self->columns.items);
    sxt_writer_destroy(sink);
}

const struct sxt_writer_kind sxt_text_writer = {
    .ops = {begin, row, end, prose, sxt_writer_write, sxt_writer_flush, destroy},
    .size = sizeof(struct text_sink),
};
