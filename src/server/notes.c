#include "server/notes.h"

#include "server/json.h"

enum { MOST_NOTES = 100 };

static bool is_new(const struct sxt_notes *notes, const char *text)
{
    for (size_t i = 0; i < notes->kept.count; i++) {
        if (strcmp(notes->kept.items[i].text, text) == 0)
            return false;
    }
    return true;
}

static struct sxt_error *keep(struct sxt_notes *notes, enum sxt_severity severity, const char *text)
{
    SXT_TRY(SXT_RESERVE(&notes->kept, notes->kept.count + 1));
    char *copy = SXT_TRY_ALLOC(strdup(text));
    notes->kept.items[notes->kept.count++] = (struct sxt_note){severity, copy};
    return NULL;
}

static void hear(void *context, enum sxt_severity severity, const char *text)
{
    struct sxt_notes *notes = context;
    pthread_mutex_lock(&notes->lock);
    if (notes->kept.count < MOST_NOTES && is_new(notes, text)) {
        sxt_error_destroy(keep(notes, severity, text)); // A monitor has no way to fail.
        if (notes->listener)
            notes->listener(severity, text);
    }
    pthread_mutex_unlock(&notes->lock);
}

void sxt_notes_init(struct sxt_notes *notes)
{
    *notes = (struct sxt_notes){.monitor = {.message = hear, .context = notes}};
    pthread_mutex_init(&notes->lock, NULL);
}

void sxt_notes_deinit(struct sxt_notes *notes)
{
    for (size_t i = 0; i < notes->kept.count; i++)
        free(notes->kept.items[i].text);
    free(notes->kept.items);
    pthread_mutex_destroy(&notes->lock);
}

void sxt_notes_release(struct sxt_notes *notes, sxt_listener_fn *listener)
{
    pthread_mutex_lock(&notes->lock);
    if (!notes->listener) {
        notes->listener = listener;
        for (size_t i = 0; i < notes->kept.count; i++)
            listener(notes->kept.items[i].severity, notes->kept.items[i].text);
    }
    pthread_mutex_unlock(&notes->lock);
}

void sxt_put_notes(struct sxt_text *out, struct sxt_notes *notes, enum sxt_severity least)
{
    pthread_mutex_lock(&notes->lock);
    for (size_t i = 0; i < notes->kept.count; i++) {
        if (notes->kept.items[i].severity >= least)
            sxt_put_string(out, NULL, notes->kept.items[i].text);
    }
    pthread_mutex_unlock(&notes->lock);
}
