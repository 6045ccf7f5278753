#include "aggregate/top.h"

#include "base/heap.h"

static int compare_rows(const void *left, const void *right)
{
    const struct sxt_top_row *a = left, *b = right;
    int order = SXT_COMPARE(b->rank.score, a->rank.score) ?: SXT_COMPARE(a->rank.time, b->rank.time);
    for (size_t i = 0; !order && i < a->compared; i++)
        order = sxt_value_compare(&a->cells[i], &b->cells[i]);
    return order ? order : SXT_COMPARE(a->serial, b->serial);
}

static struct sxt_value *copy_cells(const struct sxt_value *cells, size_t count)
{
    size_t size = SXT_SUM(i, count, sizeof(*cells) + (cells[i].kind == SXT_STRING ? cells[i].s.length : 0));
    struct sxt_value *copy = malloc(size + 1);
    if (!copy)
        return NULL;
    char *text = (char *)(copy + count);
    for (size_t i = 0; i < count; i++) {
        copy[i] = cells[i];
        if (cells[i].kind == SXT_STRING && cells[i].s.length) {
            copy[i].s.data = memcpy(text, cells[i].s.data, cells[i].s.length);
            text += cells[i].s.length;
        }
    }
    return copy;
}

struct sxt_error *sxt_top_add(struct sxt_top *top, struct sxt_rank rank, const struct sxt_value *cells,
                              size_t count)
{
    bool full = top->heap.count == top->limit;
    SXT_TRY(SXT_RESERVE(&top->heap, top->heap.count + !full));
    struct sxt_top_row row = {rank, top->added++, (struct sxt_value *)cells, top->by_cells ? count : 0};
    if (full && top->by_cells && compare_rows(&row, top->heap.items) > 0)
        return NULL;
    row.cells = SXT_TRY_ALLOC(copy_cells(cells, count));
    if (full) {
        free(top->heap.items[0].cells);
        top->heap.items[0] = row;
        SXT_HEAP_SIFT(top->heap.items, top->heap.count, 0, compare_rows(a, b) > 0);
    } else {
        SXT_HEAP_ADD(top->heap.items, top->heap.count++, row, compare_rows(a, b) > 0);
    }
    return NULL;
}

static struct sxt_error *pack_rows(void *state, struct sxt_text *out)
{
    struct sxt_top *top = state;
    SXT_EACH(row, &top->heap) {
        SXT_PUT(out, struct sxt_rank, row->rank);
        SXT_PUT(out, size_t, row->compared);
        for (size_t c = 0; c < row->compared; c++)
            sxt_pack_value(out, row->cells[c]);
    }
    sxt_top_deinit(top);
    return NULL;
}

static struct sxt_error *absorb_rows(void *top, struct sxt_str packed)
{
    SXT_AUTO_ARRAY(struct sxt_value) cells = {0};
    while (packed.length) {
        struct sxt_rank rank = SXT_GET(&packed, struct sxt_rank);
        cells.count = 0;
        for (size_t count = SXT_GET(&packed, size_t); count--;)
            SXT_TRY(SXT_PUSH(&cells, sxt_unpack_value(&packed)));
        if (sxt_top_admits(top, rank))
            SXT_TRY(sxt_top_add(top, rank, cells.items, cells.count));
    }
    return NULL;
}

struct sxt_error *sxt_top_merge(struct sxt_top *top, struct sxt_team *team)
{
    return sxt_team_merge(team, (struct sxt_mergeable){pack_rows, absorb_rows}, top);
}

void sxt_top_sort(struct sxt_top *top)
{
    if (!top->sorted)
        SXT_SORT(&top->heap, compare_rows);
    top->sorted = true;
}

struct sxt_error *sxt_top_report(struct sxt_top *top, struct sxt_report *report)
{
    sxt_top_sort(top);
    for (size_t i = 0; i < top->heap.count; i++)
        SXT_TRY(sxt_report_row(report, top->heap.items[i].cells));
    return NULL;
}

struct sxt_error *sxt_top_report_table(struct sxt_top *top, struct sxt_report *report,
                                       const struct sxt_table *table)
{
    SXT_TRY(sxt_report_begin(report, table, NULL, 0));
    SXT_TRY(sxt_top_report(top, report));
    return sxt_report_end(report);
}

void sxt_top_deinit(struct sxt_top *top)
{
    for (size_t i = 0; i < top->heap.count; i++)
        free(top->heap.items[i].cells);
    free(top->heap.items);
    *top = (struct sxt_top){.limit = top->limit, .by_cells = top->by_cells};
}
