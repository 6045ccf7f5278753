#include "query/gate.h"

#include <inttypes.h>
#include <math.h>

#include "base/time_text.h"
#include "match/gaps.h"
#include "table/human.h"

enum { ROWS_SHOWN = 10 };

struct sxt_check_tally {
    uint64_t judged, failed;
    struct sxt_text rows; // The first that failed.
};

void sxt_gate_cleanup(struct sxt_gate *gate)
{
    SXT_EACH(tally, &gate->tallies)
        sxt_text_deinit(&tally->rows);
    free(gate->tallies.items);
    sxt_checks_deinit(&gate->checks);
}

static struct sxt_error *read_checks(struct sxt_gate *gate, const struct sxt_table *table)
{
    sxt_checks_deinit(&gate->checks);
    SXT_TRY(sxt_checks_init(&gate->checks, table->columns, gate->text));
    return SXT_REACH(&gate->tallies, gate->checks.list.count - 1);
}

// A row goes by its names and ids, and its groups.
static void add_row(struct sxt_text *out, const struct sxt_heading *heading, const struct sxt_value *cells,
                    size_t checked)
{
    const char *separator = "\n  ";
    for (size_t i = 0; i < heading->count; i++) {
        const struct sxt_column *column = &heading->columns[i];
        bool names = column->type == SXT_COLUMN_TEXT || column->type == SXT_COLUMN_ID ||
                     column->type == SXT_COLUMN_ANY;
        if (!names || cells[i].kind == SXT_NULL || column->flags & (SXT_COLUMN_DETAIL | SXT_COLUMN_LONG))
            continue;
        sxt_text_printf(out, "%s%s ", separator, column->name);
        sxt_text_cell(out, column->type, &cells[i], SXT_EMPTY_SPAN);
        separator = ", ";
    }
    sxt_text_printf(out, "%s%s is ", *separator == ',' ? ": " : separator, heading->columns[checked].name);
    sxt_text_cell(out, heading->columns[checked].type, &cells[checked], SXT_EMPTY_SPAN);
}

static int64_t figure_of(const struct sxt_value *cell)
{
    switch (cell->kind) {
    case SXT_FLOAT:
        return llround(cell->f * SXT_CHECK_REAL_SCALE);
    case SXT_UINT:
        return sxt_ns_clamp(cell->u);
    default:
        return cell->kind == SXT_INT ? cell->i : 0;
    }
}

static struct sxt_error *watch(void *context, const struct sxt_heading *heading,
                               const struct sxt_value *cells)
{
    struct sxt_gate *gate = context;
    if (!cells)
        return read_checks(gate, heading->table);
    gate->rows++;
    for (size_t i = 0; i < gate->checks.list.count; i++) {
        const struct sxt_check *check = &gate->checks.list.items[i];
        struct sxt_check_tally *tally = &gate->tallies.items[i];
        size_t at = 0; // Columns of --by may have come before it.
        while (strcmp(heading->columns[at].name, check->name) != 0)
            at++;
        if (cells[at].kind == SXT_NULL && !(heading->columns[at].flags & SXT_COLUMN_NULL_IS_ZERO))
            continue;
        int64_t value = figure_of(&cells[at]);
        tally->judged++;
        if (!sxt_check_holds(check, (struct sxt_bounds){value, value}) && tally->failed++ < ROWS_SHOWN)
            add_row(&tally->rows, heading, cells, at);
    }
    return NULL;
}

struct sxt_error *sxt_gate_open(struct sxt_gate *gate, const struct sxt_table *const *tables)
{
    sxt_report_watch(gate->query->report, tables, watch, gate);
    return read_checks(gate, tables[0]);
}

// With no rows, only a check on their count can hold: a trace of the wrong thing must not pass.
static void add_objection(struct sxt_text *out, const struct sxt_gate *gate, size_t index, bool has_loss)
{
    const struct sxt_check *check = &gate->checks.list.items[index];
    struct sxt_check_tally *tally = &gate->tallies.items[index];
    if (tally->failed) {
        sxt_text_printf(out, " for %" PRIu64 " of ", tally->failed);
        sxt_text_counted(out, gate->rows, "row");
        sxt_text_printf(out, ":%s%s", sxt_text_string(&tally->rows),
                        tally->failed > ROWS_SHOWN ? "\n  ..." : "");
        out->failed |= tally->rows.failed;
    } else if (gate->rows && !tally->judged) {
        sxt_text_printf(out, ": the trace does not give %s for any row", check->name);
    } else if (!gate->rows &&
               !(strcmp(check->name, "count") == 0 && sxt_check_holds(check, (struct sxt_bounds){0, 0}))) {
        sxt_text_add(out, ": there are no rows to check");
    } else if (strcmp(check->name, "max") == 0 && sxt_check_holds(check, (struct sxt_bounds){0, 0}) &&
               !sxt_check_holds(check, (struct sxt_bounds){0, gate->query->oldest_open})) {
        sxt_text_add(out, ": one had not ended after ");
        sxt_text_duration(out, gate->query->oldest_open);
    } else if (has_loss) {
        sxt_text_add(out, ": lost events could hide a violation");
    }
}

struct sxt_error *sxt_gate_close(struct sxt_gate *gate)
{
    struct sxt_query *query = gate->query;
    SXT_AUTO(sxt_gaps) struct sxt_gaps gaps = {0};
    SXT_TRY(sxt_gaps_init(&gaps, query->set, NULL, query->span));
    for (size_t i = 0; i < gate->checks.list.count; i++) {
        SXT_AUTO(sxt_text) struct sxt_text objection = {0};
        add_objection(&objection, gate, i, gaps.lost_events);
        const char *text = SXT_TRY_STRING(&objection);
        if (*text)
            sxt_say(query->monitor, SXT_WARNING, "the check '%s' does not hold%s",
                    gate->checks.list.items[i].text, text);
        query->check_failed |= *text != '\0';
    }
    return NULL;
}
