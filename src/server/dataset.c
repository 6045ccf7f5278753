#include "server/dataset.h"

#include <errno.h>
#include <time.h>

#include "analysis/options.h"
#include "base/lock.h"
#include "query/needs.h"
#include "query/notices.h"

enum { PAUSE_NS = 20000000 };

static void doze(void)
{
    nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
}

static struct sxt_error *build_index(struct sxt_dataset *dataset)
{
    const struct sxt_set *set = dataset->source.set;
    // The files are the same on either clock, so they are left for the other thread to put in the cache.
    while (dataset->corrected && !dataset->corrected->settled) {
        SXT_TRY(sxt_progress_add(set->monitor, 0));
        doze();
    }
    struct sxt_texts models = dataset->source.models;
    SXT_TRY(sxt_states_init(&dataset->states, set, models.items, models.count, SXT_STATES_WITH_LINUX));
    struct sxt_replay_partner histories = sxt_states_partner(&dataset->states);
    SXT_TRY(sxt_graphs_open(set, &histories, &dataset->graphs));
    return sxt_states_open(&dataset->states);
}

static void *index_in_background(void *context)
{
    struct sxt_dataset *dataset = context;
    dataset->failure = build_index(dataset);
    // A cancelled call is worth asking again, which those that need this index are not.
    if (dataset->failure && dataset->failure->code == SXT_E_CANCELLED && dataset->given_up) {
        sxt_error_destroy(dataset->failure);
        dataset->failure = sxt_fail(SXT_E_LIMIT, "it was cancelled; start 'sextant view' again for the rest");
    }
    if (dataset->failure && dataset->failure->code != SXT_E_CANCELLED) {
        SXT_AUTO(sxt_text) struct sxt_text text = {0};
        sxt_error_describe(dataset->failure, &text);
        sxt_say(dataset->source.set->monitor, SXT_WARNING, "cannot index the traces: %s",
                sxt_text_string(&text));
    }
    dataset->settled = true;
    return NULL;
}

static struct sxt_dataset *allocate(const struct sxt_dataset_source *source)
{
    struct sxt_dataset *dataset = calloc(1, sizeof(*dataset));
    if (!dataset)
        return NULL;
    dataset->source = *source;
    pthread_mutex_init(&dataset->results.lock, NULL);
    pthread_mutex_init(&dataset->raw_lock, NULL);
    sxt_notes_init(&dataset->own_notes);
    return dataset;
}

// As a JSON array, each with what the set lacks for it. That can take reading some events.
static struct sxt_error *put_analyses(const struct sxt_set *set, struct sxt_text *out)
{
    SXT_AUTO(sxt_text) struct sxt_text missing = {0};
    sxt_put_open(out, NULL, '[');
    for (const struct sxt_analysis *const *analysis = sxt_analyses; *analysis; analysis++) {
        if (!sxt_analysis_only_reads(*analysis))
            continue;
        SXT_TRY(sxt_explain_missing(set, (*analysis)->missing, &missing));
        sxt_put_open(out, NULL, '{');
        sxt_put_string(out, "name", (*analysis)->name);
        sxt_put_bool(out, "available", !missing.length);
        sxt_put_string(out, "missing", missing.length ? sxt_text_string(&missing) : NULL);
        sxt_put_close(out, '}');
    }
    sxt_put_close(out, ']');
    out->failed |= missing.failed;
    return sxt_text_error(out);
}

static struct sxt_error *start(struct sxt_dataset *dataset)
{
    const struct sxt_set *set = dataset->source.set;
    dataset->results.set = set;
    SXT_TRY(sxt_set_span(set, &dataset->span));
    SXT_TRY(put_analyses(set, &dataset->analyses));
    sxt_tell_gaps(set, SXT_ALL_TIME, set->monitor);
    sxt_progress_start(set->monitor, "indexing", 0);
    errno = pthread_create(&dataset->thread, NULL, index_in_background, dataset);
    dataset->started = !errno;
    return dataset->started ? NULL : sxt_fail_errno(NULL, "start a thread");
}

struct sxt_error *sxt_dataset_create(const struct sxt_dataset_source *source, struct sxt_dataset **ret)
{
    SXT_AUTO(sxt_dataset) struct sxt_dataset *dataset = SXT_TRY_ALLOC(allocate(source));
    SXT_TRY(start(dataset));
    *ret = SXT_TAKE(dataset);
    return NULL;
}

void sxt_dataset_destroy(struct sxt_dataset *dataset)
{
    if (!dataset)
        return;
    sxt_dataset_destroy(dataset->raw);
    if (dataset->started) {
        dataset->source.notes->monitor.cancelled = true;
        pthread_join(dataset->thread, NULL);
    }
    sxt_results_deinit(&dataset->results);
    sxt_text_deinit(&dataset->analyses);
    sxt_graphs_destroy(dataset->graphs);
    sxt_states_deinit(&dataset->states);
    sxt_error_destroy(dataset->failure);
    sxt_set_destroy(dataset->own_set);
    sxt_notes_deinit(&dataset->own_notes);
    pthread_mutex_destroy(&dataset->raw_lock);
    free(dataset);
}

void sxt_dataset_give_up(struct sxt_dataset *dataset)
{
    bool first = !dataset->settled && !atomic_exchange(&dataset->given_up, true);
    struct sxt_monitor *monitor = &dataset->source.notes->monitor;
    if (first)
        monitor->cancelled = true;
    while (!dataset->settled)
        doze();
    if (first)
        monitor->cancelled = false; // Others read the set with it too.
}

struct sxt_error *sxt_dataset_open_raw(const struct sxt_dataset *dataset, struct sxt_monitor *monitor,
                                       struct sxt_set **ret)
{
    static const struct sxt_analysis opening = {.name = "view"};
    SXT_AUTO_FREE struct sxt_settings settings = {0};
    SXT_AUTO(sxt_invocation) struct sxt_invocation *invocation = NULL;
    SXT_TRY(sxt_dataset_settings(dataset, false, &settings));
    SXT_TRY(SXT_PUSH(&settings.list, (struct sxt_setting){"no-sync", .value = NULL}));
    SXT_TRY(sxt_invocation_create(&opening, settings.list.items, settings.list.count, &invocation));
    return sxt_invocation_open(invocation, dataset->source.paths, monitor, ret);
}

static struct sxt_error *open_raw(struct sxt_dataset *corrected)
{
    SXT_AUTO(sxt_dataset) struct sxt_dataset *raw = SXT_TRY_ALLOC(allocate(&corrected->source));
    raw->corrected = corrected;
    SXT_TRY(sxt_dataset_open_raw(corrected, &raw->own_notes.monitor, &raw->own_set));
    raw->source.set = raw->own_set;
    raw->source.notes = &raw->own_notes;
    SXT_TRY(start(raw));
    corrected->raw = SXT_TAKE(raw);
    return NULL;
}

struct sxt_error *sxt_dataset_raw(struct sxt_dataset *dataset, struct sxt_dataset **ret)
{
    *ret = dataset;
    if (!dataset->source.set->solution)
        return NULL;
    SXT_LOCK(&dataset->raw_lock);
    if (!dataset->raw)
        SXT_TRY(open_raw(dataset));
    *ret = dataset->raw;
    return NULL;
}

struct sxt_error *sxt_dataset_settings(const struct sxt_dataset *dataset, bool clocks,
                                       struct sxt_settings *settings)
{
    const struct sxt_dataset_source *source = &dataset->source;
    for (size_t i = 0; i < source->setting_count; i++) {
        if (sxt_option_has_role(source->settings[i].name, SXT_READS_FILES | (clocks ? SXT_FITS_CLOCKS : 0)))
            SXT_TRY(SXT_PUSH(&settings->list, source->settings[i]));
    }
    const struct sxt_question *messages = source->set->implied_messages;
    if (!clocks || !messages)
        return NULL;
    const struct sxt_setting implied[] = {{"sync-from", .value = messages->from},
                                          {"sync-to", .value = messages->to},
                                          {"sync-key", .value = messages->key},
                                          {"sync-to-key", .value = messages->to_key}};
    for (size_t i = 0; i < SXT_COUNT(implied); i++) {
        if (implied[i].value)
            SXT_TRY(SXT_PUSH(&settings->list, implied[i]));
    }
    return NULL;
}
