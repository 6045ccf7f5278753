#include "timeline/event_rows.h"

_Static_assert(sizeof(struct sxt_row) == 16, "a row's bytes are its key, so it may have no padding");

struct sxt_error *sxt_event_rows_init(struct sxt_event_rows *event_rows, const struct sxt_set *set)
{
    *event_rows = (struct sxt_event_rows){0};
    event_rows->name_of_class = SXT_TRY_ALLOC(calloc(set->class_count + 1, sizeof(uint32_t)));
    for (size_t i = 0; i < set->class_count; i++)
        SXT_TRY(
            sxt_intern(&event_rows->names, sxt_str(set->classes[i]->name), &event_rows->name_of_class[i]));
    return sxt_expr_list_init(&event_rows->facts, set, NULL, "$tid,$pid,$comm");
}

void sxt_event_rows_deinit(struct sxt_event_rows *event_rows)
{
    sxt_expr_env_deinit(&event_rows->env);
    sxt_expr_list_deinit(&event_rows->facts);
    sxt_interner_deinit(&event_rows->names);
    free(event_rows->name_of_class);
}

struct sxt_value sxt_event_rows_fact(struct sxt_event_rows *event_rows, const struct sxt_event *event,
                                     enum sxt_thread_fact fact)
{
    sxt_arena_reset(&event_rows->env.scratch);
    return sxt_expr_eval(event_rows->facts.items[fact], event, &event_rows->env);
}

struct sxt_row sxt_place_event(struct sxt_event_rows *event_rows, const struct sxt_event *event)
{
    struct sxt_value tid = sxt_event_rows_fact(event_rows, event, SXT_TID);
    if (tid.kind == SXT_INT || tid.kind == SXT_UINT)
        return (struct sxt_row){SXT_ROW_THREAD, event->packet->host, tid.i};
    return (struct sxt_row){SXT_ROW_EVENT, event->packet->host, event_rows->name_of_class[event->cls->index]};
}

static struct sxt_str bytes_of(const struct sxt_row *row)
{
    return (struct sxt_str){(const char *)row, sizeof(*row)};
}

struct sxt_error *sxt_number_row(struct sxt_row_numbers *numbers, struct sxt_row row, uint32_t *ret)
{
    if (!sxt_row_equal(row, numbers->last)) {
        if (numbers->known.strings.count < SXT_MOST_NUMBERED_ROWS)
            SXT_TRY(sxt_intern(&numbers->known, bytes_of(&row), &numbers->last_number));
        else
            numbers->last_number = sxt_number_of_row(numbers, row);
        numbers->last = row;
    }
    *ret = numbers->last_number;
    return NULL;
}

uint32_t sxt_number_of_row(const struct sxt_row_numbers *numbers, struct sxt_row row)
{
    return sxt_interner_find(&numbers->known, bytes_of(&row));
}

struct sxt_row sxt_row_of_number(const struct sxt_row_numbers *numbers, uint32_t number)
{
    struct sxt_str bytes = numbers->known.strings.items[number];
    return SXT_GET(&bytes, struct sxt_row);
}
