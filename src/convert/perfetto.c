// Perfetto's protobuf: pairs first, and then the scheduler's events as ftrace's and all others as instants.
#include "convert/formats.h"
#include "convert/tracks.h"
#include "kernel/layout.h"
#include "trace/cursor.h"

enum { FTRACE_TIME = 1, FTRACE_TID = 2, FTRACE_SWITCH = 4, FTRACE_WAKEUP = 17, FTRACE_WAKING = 20 };
// A thread is three fields in a row: its name, its id and its priority.
enum { SWITCH_PREVIOUS = 1, SWITCH_STATE = 4, SWITCH_NEXT = 5, WAKE_THREAD = 1, WAKE_CPU = 5 };
enum { PACKET_PROCESSES = 2, PROCESSES_THREAD = 2, THREAD_ID = 1, THREAD_NAME = 2, THREAD_PROCESS = 3 };
enum { LTTNG_TO_KERNEL_PRIORITY = 100 };

struct exporter {
    struct sxt_tracks tracks;
    SXT_ARRAY(struct sxt_kernel_layout) layouts; // By host; zeroed for one with no kernel trace.
    struct sxt_expr_env env;
    struct sxt_text fields;
};

static void exporter_cleanup(struct exporter *job)
{
    for (size_t i = 0; i < job->layouts.count; i++)
        sxt_kernel_layout_deinit(&job->layouts.items[i]);
    free(job->layouts.items);
    sxt_expr_env_deinit(&job->env);
    sxt_text_deinit(&job->fields);
    sxt_tracks_deinit(&job->tracks);
}

static void put_known(struct sxt_text *out, unsigned field, int64_t value, int64_t offset)
{
    if (value != SXT_UNKNOWN_ID)
        sxt_pb_number(out, field, (uint64_t)value + (uint64_t)offset);
}

static void put_thread(struct sxt_text *out, unsigned first, const struct sxt_kernel_class *cls,
                       const struct sxt_event *event)
{
    bool next = first == SWITCH_NEXT;
    sxt_pb_text(out, first, sxt_kernel_text(cls, event, next ? SXT_K_NEXT_COMM : SXT_K_COMM));
    put_known(out, first + 1, sxt_kernel_integer(cls, event, next ? SXT_K_NEXT_TID : SXT_K_TID), 0);
    put_known(out, first + 2, sxt_kernel_integer(cls, event, next ? SXT_K_NEXT_PRIORITY : SXT_K_PRIORITY),
              cls->profile->priority_offset + LTTNG_TO_KERNEL_PRIORITY);
}

// Only the low bits mean the same in every version of Linux, and tracers have not always followed the moves
// of the others. Perfetto reads those by the version, and takes an unknown one for 4.4.
static int64_t perfetto_state(int64_t state, unsigned version)
{
    enum { STABLE = SXT_TASK_ASLEEP | SXT_TASK_ENDED, OLD_IDLE = 0x402 };
    bool modern = version >= 414;
    if (state == SXT_UNKNOWN_ID || !state)
        return state;
    if (state == SXT_TASK_IDLE || (state == OLD_IDLE && (!version || version >= 402)))
        return modern ? SXT_TASK_IDLE : OLD_IDLE;
    if (state & STABLE)
        return state & STABLE;
    if (state & SXT_TASK_PARKED)
        return version ? SXT_TASK_PARKED : SXT_TASK_OLD_PARKED;
    if (state == SXT_TASK_OLD_PARKED && version >= 309)
        return modern ? SXT_TASK_PARKED : SXT_TASK_OLD_PARKED;
    return modern ? 0x100 : version >= 408 ? 0x1000 : 0x800; // Preempted.
}

// Scheduling events do not say which process a thread is of.
static struct sxt_error *put_membership(struct sxt_tracks *tracks, const struct sxt_kernel_class *cls,
                                        const struct sxt_event *event)
{
    int64_t tid = sxt_kernel_integer(cls, event, SXT_K_TID), pid = sxt_kernel_integer(cls, event, SXT_K_PID);
    if (tid <= 0 || pid <= 0)
        return NULL;
    struct sxt_text *out = &tracks->out;
    size_t packet = sxt_tracks_open(tracks, event->packet->host);
    sxt_pb_number(out, PACKET_TIME, (uint64_t)event->time);
    size_t tree = sxt_pb_open(out, PACKET_PROCESSES), thread = sxt_pb_open(out, PROCESSES_THREAD);
    sxt_pb_number(out, THREAD_ID, (uint64_t)tid);
    sxt_pb_text(out, THREAD_NAME, sxt_kernel_text(cls, event, SXT_K_COMM));
    sxt_pb_number(out, THREAD_PROCESS, (uint64_t)pid);
    sxt_pb_close(out, thread);
    sxt_pb_close(out, tree);
    return sxt_tracks_close(tracks, packet);
}

static struct sxt_error *put_scheduling(struct exporter *job, const struct sxt_kernel_class *cls,
                                        const struct sxt_event *event)
{
    struct sxt_text *out = &job->tracks.out;
    uint32_t host = event->packet->host;
    struct sxt_value tid = cls->kind == SXT_KERNEL_SWITCH
                               ? sxt_int(sxt_kernel_integer(cls, event, SXT_K_TID))
                               : sxt_expr_eval(job->tracks.thread.items[0], event, &job->env);
    size_t packet = sxt_tracks_open(&job->tracks, host), bundle = sxt_pb_open(out, PACKET_FTRACE);
    sxt_pb_number(out, BUNDLE_CPU, (uint64_t)sxt_event_cpu(event));
    size_t record = sxt_pb_open(out, BUNDLE_EVENT), body;
    sxt_pb_number(out, FTRACE_TIME, (uint64_t)event->time);
    sxt_pb_number(out, FTRACE_TID, tid.kind == SXT_INT || tid.kind == SXT_UINT ? (uint32_t)tid.u : 0);
    if (cls->kind == SXT_KERNEL_SWITCH) {
        body = sxt_pb_open(out, FTRACE_SWITCH);
        put_thread(out, SWITCH_PREVIOUS, cls, event);
        put_known(out, SWITCH_STATE,
                  perfetto_state(sxt_kernel_integer(cls, event, SXT_K_STATE), cls->version), 0);
        put_thread(out, SWITCH_NEXT, cls, event);
    } else {
        // Perfetto makes a thread runnable on sched_waking, which older kernels and new threads lack.
        bool repeats = cls->kind == SXT_KERNEL_WAKEUP && (job->layouts.items[host].kinds & SXT_KIND(WAKING));
        body = sxt_pb_open(out, repeats ? FTRACE_WAKEUP : FTRACE_WAKING);
        put_thread(out, WAKE_THREAD, cls, event);
        put_known(out, WAKE_CPU, sxt_kernel_integer(cls, event, SXT_K_TARGET_CPU), 0);
    }
    sxt_pb_close(out, body);
    sxt_pb_close(out, record);
    sxt_pb_close(out, bundle);
    job->tracks.events++;
    return sxt_tracks_close(&job->tracks, packet);
}

static struct sxt_error *put_event(struct exporter *job, const struct sxt_event *event)
{
    bool wanted;
    sxt_arena_reset(&job->env.scratch);
    SXT_TRY(sxt_tracks_want(&job->tracks, event, &job->env, &wanted));
    if (!wanted)
        return NULL;
    const struct sxt_kernel_layout *layout = &job->layouts.items[event->packet->host];
    const struct sxt_kernel_class *meaning = sxt_kernel_meaning(layout, event->cls);
    if (meaning && (meaning->kind == SXT_KERNEL_FORK || meaning->kind == SXT_KERNEL_DUMP_THREAD))
        SXT_TRY(put_membership(&job->tracks, meaning, event));
    else if (meaning && sxt_event_cpu(event) != SXT_NO_CPU)
        return put_scheduling(job, meaning, event);
    struct sxt_track_mark mark;
    SXT_TRY(sxt_tracks_place(&job->tracks, event, &job->env, &mark));
    job->fields.length = 0;
    sxt_pb_text(&job->fields, EVENT_NAME, sxt_str(event->cls->name));
    SXT_TRY(sxt_tracks_fields(&job->tracks, event, mark, &job->env.scratch, &job->fields));
    return sxt_tracks_mark(&job->tracks, mark, SXT_INSTANT, &job->fields);
}

static struct sxt_error *put_events(struct exporter *job, const struct sxt_query *query, const bool *classes)
{
    struct sxt_selection selection = {.span = query->span, .classes = classes};
    SXT_EACH_EVENT(event, query->set, &selection)
        SXT_TRY(put_event(job, event));
    return NULL;
}

struct sxt_error *sxt_convert_to_perfetto(const struct sxt_query *query, const char *path, mode_t withheld,
                                          uint64_t *events)
{
    const struct sxt_set *set = query->set;
    SXT_AUTO(exporter) struct exporter job = {0};
    SXT_TRY(sxt_tracks_init(&job.tracks, query, path, withheld));
    SXT_TRY(sxt_tracks_add_hosts(&job.tracks));
    for (size_t i = 0; i < set->host_count; i++) {
        SXT_TRY(SXT_REACH(&job.layouts, i));
        if (set->hosts[i].kernel)
            SXT_TRY(sxt_kernel_layout_init(&job.layouts.items[i], set, &set->hosts[i],
                                           SXT_KIND(SWITCH) | SXT_KIND(WAKING) | SXT_KIND(WAKEUP) |
                                               SXT_KIND(FIRST_WAKEUP) | SXT_KIND(FORK) |
                                               SXT_KIND(DUMP_THREAD)));
    }
    SXT_AUTO_FREE bool *classes = calloc(set->class_count + 1, sizeof(*classes));
    SXT_TRY(classes ? sxt_tracks_add_pairs(&job.tracks, classes) : sxt_no_memory());
    for (size_t i = 0; i < set->class_count; i++)
        classes[i] = !classes[i];
    SXT_TRY(put_events(&job, query, classes));
    *events = job.tracks.events;
    SXT_TRY(sxt_tracks_add_losses(&job.tracks));
    return sxt_tracks_finish(&job.tracks);
}
