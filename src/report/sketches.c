#include "report/sketches.h"

#include "report/columns.h"

enum { REQUEST, DURATION, LOOK };

static struct sxt_error *begin(struct sxt_sink *sink)
{
    static const char *const names[SXT_SKETCH_COLUMNS] = {"request",    "duration",    "rank",  "waiter_host",
                                                          "waiter_tid", "waiter_comm", "cause", "words"};
    sxt_find_columns(&sink->heading, names, SXT_COUNT(names), ((struct sxt_sketches *)sink)->columns);
    return NULL;
}

// Merges neighbours that are together no longer than `grain`.
static void merge(struct sxt_sketches *self, sxt_ns grain)
{
    struct sxt_sketch_piece *last = self->pieces.items;
    for (size_t i = 1; i < self->pieces.count; i++) {
        struct sxt_sketch_piece next = self->pieces.items[i];
        sxt_ns length = sxt_ns_add(last->length, next.length);
        uint64_t segments = last->segments + next.segments;
        if (length > grain) {
            *++last = next;
            continue;
        }
        sxt_text_deinit(next.longest > last->longest ? &last->look : &next.look);
        *last = next.longest > last->longest ? next : *last;
        last->length = length;
        last->segments = segments;
    }
    self->pieces.count = (size_t)(last - self->pieces.items) + 1;
}

static void shrink(struct sxt_sketches *self)
{
    sxt_ns total = 0;
    SXT_EACH(piece, &self->pieces)
        total = sxt_ns_add(total, piece->length);
    for (sxt_ns grain = total / 64 / (sxt_ns)self->most_pieces + 1; self->pieces.count > self->most_pieces;
         grain = sxt_ns_add(grain, grain))
        merge(self, grain);
}

static void forget_pieces(struct sxt_sketches *self)
{
    SXT_EACH(piece, &self->pieces)
        sxt_text_deinit(&piece->look);
    self->pieces.count = 0;
}

static struct sxt_error *put_piece(struct sxt_sketches *self, const struct sxt_sketch_piece *piece)
{
    uint32_t look;
    size_t known = self->looks.strings.count;
    SXT_TRY(sxt_intern(&self->looks, (struct sxt_str){piece->look.data, piece->look.length}, &look));
    if (look == known) {
        sxt_put_key(&self->look_list, NULL);
        sxt_text_append(&self->look_list, piece->look.data, piece->look.length);
    }
    sxt_put_open(&self->done, NULL, '[');
    sxt_put_int(&self->done, NULL, piece->length);
    sxt_put_value(&self->done, NULL, sxt_uint(piece->segments));
    sxt_put_int(&self->done, NULL, look);
    sxt_put_close(&self->done, ']');
    return NULL;
}

static struct sxt_error *end_path(struct sxt_sink *sink)
{
    struct sxt_sketches *self = (struct sxt_sketches *)sink;
    if (!self->pieces.count)
        return NULL;
    shrink(self);
    size_t done = self->done.length, looks = self->look_list.length;
    sxt_put_open(&self->done, NULL, '{');
    sxt_put_value(&self->done, "request", sxt_uint(self->request));
    sxt_put_open(&self->done, "pieces", '[');
    SXT_EACH(piece, &self->pieces)
        SXT_TRY(put_piece(self, piece));
    sxt_put_close(&self->done, ']');
    sxt_put_close(&self->done, '}');
    forget_pieces(self);
    SXT_TRY(sxt_text_error(&self->done));
    SXT_TRY(sxt_text_error(&self->look_list));
    if (self->done.length + self->look_list.length <= self->most_bytes)
        return NULL;
    self->done.length = done;
    self->look_list.length = looks;
    self->truncated = true;
    return sxt_fail(SXT_E_LIMIT, "there is no room for more paths");
}

static struct sxt_error *row(struct sxt_sink *sink, const struct sxt_value *cells)
{
    struct sxt_sketches *self = (struct sxt_sketches *)sink;
    uint64_t request = cells[self->columns[REQUEST]].u;
    SXT_TRY(request == self->request ? NULL : end_path(sink));
    self->request = request;
    if (self->pieces.count == 2 * self->most_pieces)
        shrink(self);
    sxt_ns length = cells[self->columns[DURATION]].i;
    SXT_TRY(SXT_PUSH(&self->pieces, (struct sxt_sketch_piece){length, length, .segments = 1}));
    return sxt_pick_cells(&self->pieces.items[self->pieces.count - 1].look, &sink->heading, cells,
                          self->columns + LOOK, SXT_SKETCH_COLUMNS - LOOK);
}

void sxt_sketches_init(struct sxt_sketches *sketches, size_t most_pieces, size_t most_bytes)
{
    static const struct sxt_sink_ops ops = {.begin = begin, .row = row, .end = end_path};
    *sketches = (struct sxt_sketches){
        {.ops = &ops, .format = SXT_FORMAT_JSON}, most_pieces, .most_bytes = most_bytes};
}

void sxt_put_sketches(struct sxt_text *out, const struct sxt_sketches *sketches)
{
    sxt_put_open(out, "paths", '[');
    sxt_text_append(out, sketches->done.data, sketches->done.length);
    sxt_put_close(out, ']');
    sxt_put_open(out, "looks", '[');
    sxt_text_append(out, sketches->look_list.data, sketches->look_list.length);
    sxt_put_close(out, ']');
    sxt_put_bool(out, "truncated", sketches->truncated);
}

void sxt_sketches_deinit(struct sxt_sketches *sketches)
{
    forget_pieces(sketches);
    free(sketches->pieces.items);
    sxt_text_deinit(&sketches->done);
    sxt_text_deinit(&sketches->look_list);
    sxt_interner_deinit(&sketches->looks);
}
