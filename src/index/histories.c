#include "index/histories.h"

#include <errno.h>

#include "base/parallel.h"
#include "history/schema.h"
#include "kernel/recorder.h"

struct history_job {
    const struct sxt_set *set;
    struct sxt_host_history *target;
    sxt_replay_fn *run;
    void *context;
};

static struct sxt_error *run_linux_model(const struct history_job *job, struct sxt_history_writer *writer)
{
    SXT_AUTO(sxt_machine) struct sxt_machine *machine = NULL;
    SXT_TRY(sxt_machine_create(job->set, job->target->host, &machine));
    return sxt_record_history(machine, writer, job->run, job->context);
}

static struct sxt_error *run_declared_models(const struct history_job *job, struct sxt_history_writer *writer)
{
    struct sxt_span span;
    SXT_TRY(sxt_host_own_span(job->set, job->target->host, &span));
    SXT_TRY(sxt_models_run(job->target->models, job->target->host, writer));
    SXT_TRY(sxt_thread_lookup_failure(job->set));
    return sxt_writer_finish(writer, span);
}

static struct sxt_error *build(void *context, int fd, const char *path)
{
    const struct history_job *job = context;
    SXT_AUTO(sxt_history_writer) struct sxt_history_writer *writer = NULL;
    SXT_TRY(sxt_history_writer_create(fd, path, &writer));
    return job->target->models ? run_declared_models(job, writer) : run_linux_model(job, writer);
}

static struct sxt_error *open_file(void *context, int fd, const char *path)
{
    return sxt_history_open(fd, path, &((struct history_job *)context)->target->history);
}

struct sxt_error *sxt_host_history_open(struct sxt_host_history *history, const struct sxt_set *set,
                                        sxt_replay_fn *run, void *context)
{
    // Declared models depend on the Linux model too, through $tid.
    struct sxt_file_recipe recipe = {.kind = history->models ? "model" : "kernel",
                                     .version = SXT_KERNEL_MODEL_VERSION,
                                     .context = &(struct history_job){set, history, run, context},
                                     .build = build,
                                     .open = open_file};
    if (history->models) {
        sxt_models_key(history->models, &recipe.key);
        sxt_cache_key_add(&recipe.key, history->host->name, strlen(history->host->name));
    }
    return sxt_cached_file_open(set, history->host, &recipe, &history->file);
}

void sxt_host_history_close(struct sxt_host_history *history)
{
    if (history->history && sxt_history_is_damaged(history->history))
        sxt_cached_file_discard(&history->file);
    sxt_history_destroy(SXT_TAKE(history->history));
    sxt_cached_file_deinit(&history->file);
}

struct sxt_span sxt_host_history_span(const struct sxt_host_history *history)
{
    struct sxt_span own = sxt_history_span(history->history);
    return (struct sxt_span){sxt_host_time(history->host, own.begin), sxt_host_time(history->host, own.end)};
}

// Asks the track, if there is one.
static struct sxt_error *look_up(const struct sxt_host_history *history, struct sxt_track *track,
                                 sxt_attr attr, sxt_ns time, struct sxt_interval *ret)
{
    struct sxt_span known = history->models ? SXT_ALL_TIME : sxt_history_span(history->history);
    sxt_ns own = sxt_host_own_time(history->host, time),
           inside = SXT_MAX(known.begin, SXT_MIN(own, known.end));
    SXT_TRY(track ? sxt_track_at(track, inside, ret) : sxt_history_at(history->history, attr, inside, ret));
    bool has_value = ret->state.kind > SXT_STATE_UNKNOWN;
    if (has_value && own < known.begin)
        *ret = (struct sxt_interval){SXT_NS_MIN, known.begin, SXT_UNKNOWN};
    else if (has_value && own > known.end)
        *ret = (struct sxt_interval){known.end + 1, SXT_NS_MAX, SXT_UNKNOWN};
    else if (has_value)
        *ret = (struct sxt_interval){SXT_MAX(ret->start, known.begin),
                                     SXT_MIN(ret->end, sxt_ns_add(known.end, 1)), ret->state};
    else
        *ret = (struct sxt_interval){ret->start <= known.begin ? SXT_NS_MIN : ret->start,
                                     ret->end > known.end ? SXT_NS_MAX : ret->end, ret->state};
    ret->start = sxt_host_time(history->host, ret->start);
    // Whatever the clocks do, a walk moves on.
    ret->end = SXT_MAX(sxt_host_time(history->host, ret->end), sxt_ns_add(time, 1));
    return NULL;
}

struct sxt_error *sxt_host_history_at(const struct sxt_host_history *history, sxt_attr attr, sxt_ns time,
                                      struct sxt_interval *ret)
{
    return look_up(history, NULL, attr, time, ret);
}

struct sxt_error *sxt_host_track_at(const struct sxt_host_history *history, struct sxt_track *track,
                                    sxt_ns time, struct sxt_interval *ret)
{
    return look_up(history, track, SXT_NONE, time, ret);
}

struct sxt_value sxt_attr_number(const struct sxt_history *history, sxt_attr attr)
{
    struct sxt_str name = sxt_attr_name(history, attr);
    char digits[24] = "", *end;
    if (!name.length || name.length >= sizeof(digits))
        return sxt_null();
    memcpy(digits, name.data, name.length);
    errno = 0;
    struct sxt_value number =
        *digits == '-' ? sxt_int(strtoll(digits, &end, 10)) : sxt_uint(strtoull(digits, &end, 10));
    return errno || end != digits + name.length ? sxt_null() : number;
}

static struct sxt_error *choose(struct sxt_states *states, const struct sxt_host *host, bool automatic,
                                enum sxt_states_purpose purpose)
{
    const struct sxt_set *set = states->set;
    bool all = purpose != SXT_STATES_SCHEDULES;
    if (automatic && host->kernel &&
        sxt_kernel_kinds(set, host) & (all ? ~SXT_KIND(OTHER) : SXT_KIND(SWITCH))) {
        SXT_TRY(SXT_PUSH(&states->histories, (struct sxt_host_history){.host = host}));
        if (!all)
            return NULL;
    }
    if (!states->models)
        SXT_TRY(sxt_models_load(set, NULL, 0, &states->models));
    if (all ? !sxt_models_write(states->models, host, NULL)
            : !sxt_models_write(states->models, host, SXT_ATTR_CPUS))
        return NULL;
    return SXT_PUSH(&states->histories, (struct sxt_host_history){.host = host, .models = states->models});
}

struct sxt_error *sxt_states_init(struct sxt_states *states, const struct sxt_set *set,
                                  const char *const *files, size_t file_count,
                                  enum sxt_states_purpose purpose)
{
    *states = (struct sxt_states){.set = set};
    if (file_count)
        SXT_TRY(sxt_models_load(set, files, file_count, &states->models));
    for (size_t i = 0; i < set->host_count; i++)
        SXT_TRY(choose(states, &set->hosts[i], !file_count || purpose == SXT_STATES_WITH_LINUX, purpose));
    return NULL;
}

static struct sxt_error *open_one(void *context, unsigned worker, size_t task)
{
    (void)worker;
    struct sxt_states *states = context;
    struct sxt_host_history *history = &states->histories.items[task];
    return history->history ? NULL : sxt_host_history_open(history, states->set, NULL, NULL);
}

struct sxt_error *sxt_states_open(struct sxt_states *states)
{
    return sxt_parallel_for(states->set->jobs, states->histories.count, open_one, states);
}

bool sxt_states_close_damaged(struct sxt_states *states)
{
    bool any = false;
    SXT_EACH(history, &states->histories) {
        if (history->history && sxt_history_is_damaged(history->history)) {
            sxt_host_history_close(history);
            any = true;
        }
    }
    return any;
}

void sxt_states_deinit(struct sxt_states *states)
{
    for (size_t i = 0; i < states->histories.count; i++)
        sxt_host_history_close(&states->histories.items[i]);
    free(states->histories.items);
    sxt_models_destroy(states->models);
    *states = (struct sxt_states){0};
}

static struct sxt_error *open_in_replay(void *context, const struct sxt_host *host, sxt_replay_fn *run,
                                        void *run_context)
{
    struct sxt_states *states = context;
    for (size_t i = 0; states && i < states->histories.count; i++) {
        struct sxt_host_history *history = &states->histories.items[i];
        if (history->host == host && !history->models && !history->history)
            return sxt_host_history_open(history, states->set, run, run_context);
    }
    return NULL;
}

struct sxt_replay_partner sxt_states_partner(struct sxt_states *states)
{
    return (struct sxt_replay_partner){open_in_replay, states};
}
