#include "timeline/instants.h"

#include "history/schema.h"
#include "timeline/event_rows.h"
#include "timeline/scratch.h"
#include "trace/cursor.h"

struct instant_row {
    struct sxt_thread_entry thread; // `running` counts events. A row of a name has only that and `name`.
    sxt_attr attr;
    sxt_ns latest;
};

struct instants {
    struct sxt_scratch scratch;
    struct sxt_row_numbers numbers;
    SXT_ARRAY(struct instant_row) rows; // By the row's number.
    struct sxt_interner labels;
    uint64_t events;
};

struct instant_recorder {
    struct instants *instants;
    struct sxt_history_writer *writer;
    struct sxt_event_rows event_rows;
    SXT_ARRAY(struct sxt_state) names; // By class.
};

static void instant_recorder_cleanup(struct instant_recorder *recording)
{
    sxt_event_rows_deinit(&recording->event_rows);
    free(recording->names.items);
}

bool sxt_host_shows_instants(const struct sxt_timeline *timeline, uint32_t host)
{
    const struct sxt_host_history *owner = sxt_schedule_of(timeline, host);
    if (!owner)
        return true;
    SXT_EACH_FOLDER(folder, owner->history, SXT_ATTR_THREADS) {
        if (sxt_attr_named(owner->history, folder, SXT_ATTR_STATUS) != SXT_NONE)
            return false;
    }
    return true;
}

// A thread often names itself after it starts, so this is asked again, ever more seldom.
static struct sxt_error *describe(struct instant_recorder *recording, const struct sxt_event *event,
                                  bool is_thread, struct sxt_thread_entry *thread)
{
    struct sxt_value pid = sxt_event_rows_fact(&recording->event_rows, event, SXT_PID);
    thread->process = pid.kind == SXT_INT || pid.kind == SXT_UINT ? pid.i : SXT_NO_PROCESS;
    struct sxt_value name = is_thread ? sxt_event_rows_fact(&recording->event_rows, event, SXT_COMM)
                                      : sxt_string(event->cls->name);
    if (name.kind != SXT_STRING)
        return NULL;
    uint32_t number;
    SXT_TRY(sxt_intern(&recording->instants->labels, name.s, &number));
    thread->name = sxt_string(recording->instants->labels.strings.items[number].data);
    return NULL;
}

static struct sxt_error *record(struct instant_recorder *recording, const struct sxt_event *event)
{
    struct instants *instants = recording->instants;
    struct sxt_history_writer *writer = recording->writer;
    struct sxt_row row = sxt_place_event(&recording->event_rows, event);
    uint32_t number;
    SXT_TRY(sxt_number_row(&instants->numbers, row, &number));
    if (number == SXT_NONE)
        return NULL;
    if (number == instants->rows.count)
        SXT_TRY(
            SXT_PUSH(&instants->rows, (struct instant_row){{.tid = row.number},
                                                           sxt_writer_numbered(writer, SXT_ROOT_ATTR, number),
                                                           SXT_NS_MIN}));
    struct instant_row *tallied = &instants->rows.items[number];
    uint64_t seen = tallied->thread.running++;
    if (!(seen & (seen - 1)))
        SXT_TRY(describe(recording, event, row.kind == SXT_ROW_THREAD, &tallied->thread));
    instants->events++;
    if (event->time <= tallied->latest)
        return NULL;
    tallied->latest = event->time;
    struct sxt_state *name = &recording->names.items[event->cls->index];
    if (name->kind == SXT_STATE_UNSET)
        *name = sxt_writer_state(writer, sxt_string(event->cls->name));
    sxt_writer_set(writer, tallied->attr, event->time, *name);
    sxt_writer_set(writer, tallied->attr, sxt_ns_add(event->time, 1), SXT_UNSET);
    return NULL;
}

static struct sxt_error *fill(struct sxt_timeline *timeline, struct sxt_history_writer *writer,
                              void *instants)
{
    struct sxt_set set = *timeline->set;
    set.monitor = timeline->monitor;
    SXT_AUTO(instant_recorder) struct instant_recorder recording = {.instants = instants, .writer = writer};
    SXT_TRY(sxt_event_rows_init(&recording.event_rows, &set));
    SXT_TRY(SXT_REACH(&recording.names, set.class_count));
    SXT_AUTO_FREE bool *hosts = SXT_TRY_ALLOC(calloc(set.host_count, sizeof(*hosts)));
    for (uint32_t host = 0; host < set.host_count; host++)
        hosts[host] = sxt_host_shows_instants(timeline, host);
    SXT_EACH_EVENT(event, &set, &SXT_EVERYTHING) {
        if (hosts[event->packet->host] && event->time != SXT_NO_TIME)
            SXT_TRY(record(&recording, event));
        SXT_TRY(sxt_writer_error(writer));
    }
    return NULL;
}

static void deinit(void *kept)
{
    struct instants *instants = kept;
    sxt_scratch_deinit(&instants->scratch);
    sxt_interner_deinit(&instants->numbers.known);
    sxt_interner_deinit(&instants->labels);
    free(instants->rows.items);
}

static struct sxt_error *init(struct sxt_timeline *timeline, void *instants)
{
    return sxt_scratch_init(&((struct instants *)instants)->scratch, timeline, fill, instants);
}

static const struct sxt_cached_result cached = {sizeof(struct instants), init, deinit};

struct sxt_error *sxt_list_instants(struct sxt_timeline *timeline, uint32_t host,
                                    struct sxt_row_visitor visitor)
{
    if (sxt_span_is_empty(timeline->span))
        return NULL;
    const struct instants *instants = SXT_TRY_KEEP(timeline, &cached);
    SXT_AUTO_ARRAY(struct sxt_thread_entry) threads = {0};
    SXT_AUTO_ARRAY(struct sxt_row_entry) names = {0};
    for (uint32_t i = 0; i < instants->rows.count; i++) {
        struct sxt_row row = sxt_row_of_number(&instants->numbers, i);
        struct sxt_thread_entry thread = instants->rows.items[i].thread;
        thread.activity = (double)thread.running / (double)instants->events;
        if (row.host == host && row.kind == SXT_ROW_THREAD)
            SXT_TRY(SXT_PUSH(&threads, thread));
        else if (row.host == host)
            SXT_TRY(SXT_PUSH(&names, (struct sxt_row_entry){row, sxt_str("Events"), thread.name.s,
                                                            thread.activity, true}));
    }
    SXT_TRY(sxt_visit_threads(visitor, host, threads.items, threads.count, true));
    SXT_SORT(&names, sxt_by_label);
    for (size_t i = 0; i < names.count; i++)
        visitor.visit(visitor.context, names.items[i]);
    return NULL;
}

struct sxt_error *sxt_find_instants(struct sxt_timeline *timeline, struct sxt_row row,
                                    const struct sxt_history **history, sxt_attr *attr)
{
    const struct instants *instants = SXT_TRY_KEEP(timeline, &cached);
    uint32_t number = sxt_number_of_row(&instants->numbers, row);
    *history = instants->scratch.history;
    *attr = number == SXT_NONE ? SXT_NONE : instants->rows.items[number].attr;
    return NULL;
}
