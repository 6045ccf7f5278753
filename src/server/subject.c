#include "server/subject.h"

#include <errno.h>
#include <time.h>

#include "analysis/request/notices.h"
#include "analysis/shared/clocks.h"
#include "server/run.h"

enum { PAUSE_NS = 20000000 };

static void doze(void)
{
    nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
}

static struct sxt_error *build_index(struct sxt_subject *subject)
{
    const struct sxt_set *set = subject->source.set;
    // The files are the same on either clock, so they are left for the other thread to put in the cache.
    while (subject->corrected && !subject->corrected->settled) {
        SXT_TRY(sxt_progress_add(set->monitor, 0));
        doze();
    }
    struct sxt_texts models = subject->source.models;
    SXT_TRY(sxt_states_init(&subject->states, set, models.items, models.count, SXT_STATES_WITH_LINUX));
    SXT_TRY(sxt_graphs_open_with(set, &subject->states, &subject->graphs));
    return sxt_states_open(&subject->states);
}

static void *index_in_background(void *context)
{
    struct sxt_subject *subject = context;
    subject->failure = build_index(subject);
    // A cancelled call is worth asking again, which those that need this index are not.
    if (subject->failure && subject->failure->code == SXT_E_CANCELLED && subject->given_up) {
        sxt_error_destroy(subject->failure);
        subject->failure = sxt_fail(SXT_E_LIMIT, "it was cancelled; start 'sextant view' again for the rest");
    }
    if (subject->failure && subject->failure->code != SXT_E_CANCELLED) {
        SXT_AUTO(sxt_text) struct sxt_text text = {0};
        sxt_error_describe(subject->failure, &text);
        sxt_say(subject->source.set->monitor, SXT_WARNING, "cannot index the traces: %s",
                sxt_text_string(&text));
    }
    subject->settled = true;
    return NULL;
}

static struct sxt_subject *allocate(const struct sxt_source *source)
{
    struct sxt_subject *subject = calloc(1, sizeof(*subject));
    if (!subject)
        return NULL;
    subject->source = *source;
    pthread_mutex_init(&subject->keep_lock, NULL);
    pthread_mutex_init(&subject->raw_lock, NULL);
    sxt_notes_init(&subject->own_notes);
    return subject;
}

static struct sxt_error *start(struct sxt_subject *subject)
{
    const struct sxt_set *set = subject->source.set;
    SXT_TRY(sxt_set_span(set, &subject->span));
    SXT_TRY(sxt_put_analyses(set, &subject->analyses));
    sxt_tell_gaps(set, SXT_ALL_TIME, set->monitor);
    sxt_progress_start(set->monitor, "indexing", 0);
    errno = pthread_create(&subject->thread, NULL, index_in_background, subject);
    subject->started = !errno;
    return subject->started ? NULL : sxt_fail_errno(NULL, "start a thread");
}

struct sxt_error *sxt_subject_create(const struct sxt_source *source, struct sxt_subject **ret)
{
    SXT_AUTO(sxt_subject) struct sxt_subject *subject = allocate(source);
    if (!subject)
        return sxt_no_memory();
    SXT_TRY(start(subject));
    *ret = SXT_TAKE(subject);
    return NULL;
}

void sxt_subject_destroy(struct sxt_subject *subject)
{
    if (!subject)
        return;
    sxt_subject_destroy(subject->raw);
    if (subject->started) {
        subject->source.notes->monitor.cancelled = true;
        pthread_join(subject->thread, NULL);
    }
    for (struct sxt_kept *kept = subject->kept, *next; kept; kept = next) {
        next = kept->next;
        if (kept->value)
            kept->kind->destroy(kept->value);
        pthread_mutex_destroy(&kept->lock);
        free(kept);
    }
    sxt_text_deinit(&subject->analyses);
    sxt_graphs_destroy(subject->graphs);
    sxt_states_deinit(&subject->states);
    sxt_error_destroy(subject->failure);
    sxt_set_destroy(subject->own_set);
    sxt_notes_deinit(&subject->own_notes);
    pthread_mutex_destroy(&subject->keep_lock);
    pthread_mutex_destroy(&subject->raw_lock);
    free(subject);
}

void sxt_subject_give_up(struct sxt_subject *subject)
{
    bool first = !subject->settled && !atomic_exchange(&subject->given_up, true);
    struct sxt_monitor *monitor = &subject->source.notes->monitor;
    if (first)
        monitor->cancelled = true;
    while (!subject->settled)
        doze();
    if (first)
        monitor->cancelled = false; // Others read the set with it too.
}

struct sxt_error *sxt_subject_open_raw(const struct sxt_subject *subject, struct sxt_monitor *monitor,
                                       struct sxt_set **ret)
{
    static const struct sxt_analysis opening = {.name = "view"};
    SXT_AUTO(sxt_settings) struct sxt_settings settings = {0};
    SXT_AUTO(sxt_request) struct sxt_request *request = NULL;
    SXT_TRY(sxt_subject_settings(subject, false, &settings));
    SXT_TRY(SXT_PUSH(&settings.list, (struct sxt_setting){"no-sync", NULL}));
    SXT_TRY(sxt_request_create(&opening, settings.list.items, settings.list.count, &request));
    return sxt_request_open(request, subject->source.paths, monitor, ret);
}

static struct sxt_error *open_raw(struct sxt_subject *corrected)
{
    SXT_AUTO(sxt_subject) struct sxt_subject *raw = allocate(&corrected->source);
    if (!raw)
        return sxt_no_memory();
    raw->corrected = corrected;
    SXT_TRY(sxt_subject_open_raw(corrected, &raw->own_notes.monitor, &raw->own_set));
    raw->source.set = raw->own_set;
    raw->source.notes = &raw->own_notes;
    SXT_TRY(start(raw));
    corrected->raw = SXT_TAKE(raw);
    return NULL;
}

struct sxt_error *sxt_subject_raw(struct sxt_subject *subject, struct sxt_subject **ret)
{
    *ret = subject;
    if (!subject->source.set->solution)
        return NULL;
    pthread_mutex_lock(&subject->raw_lock);
    struct sxt_error *err = subject->raw ? NULL : open_raw(subject);
    *ret = subject->raw;
    pthread_mutex_unlock(&subject->raw_lock);
    return err;
}

void sxt_settings_deinit(struct sxt_settings *settings)
{
    free(settings->list.items);
}

bool sxt_is_clock_option(const char *name)
{
    return strncmp(name, "sync-", strlen("sync-")) == 0 || strcmp(name, "reference") == 0 ||
           strcmp(name, "no-sync") == 0;
}

static bool is_reading_option(const char *name)
{
    static const char *const names[] = {"metadata", "unwrap", "reordered", "offset", "jobs"};
    for (size_t i = 0; i < SXT_COUNT(names); i++) {
        if (strcmp(name, names[i]) == 0)
            return true;
    }
    return false;
}

struct sxt_error *sxt_subject_settings(const struct sxt_subject *subject, bool clocks,
                                       struct sxt_settings *settings)
{
    const struct sxt_source *source = &subject->source;
    for (size_t i = 0; i < source->setting_count; i++) {
        const char *name = source->settings[i].name;
        if (is_reading_option(name) || (clocks && sxt_is_clock_option(name)))
            SXT_TRY(SXT_PUSH(&settings->list, source->settings[i]));
    }
    const struct sxt_question *messages = source->set->implied_messages;
    if (!clocks || !messages)
        return NULL;
    const struct sxt_setting implied[] = {{"sync-from", messages->from},
                                          {"sync-to", messages->to},
                                          {"sync-key", messages->key},
                                          {"sync-to-key", messages->to_key}};
    for (size_t i = 0; i < SXT_COUNT(implied); i++) {
        if (implied[i].value)
            SXT_TRY(SXT_PUSH(&settings->list, implied[i]));
    }
    return NULL;
}
