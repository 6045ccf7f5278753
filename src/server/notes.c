#include "server/notes.h"

#include "base/lock.h"
#include "server/json.h"

static void hear(void *context, enum sxt_severity severity, const char *text)
{
    struct sxt_notes *notes = context;
    SXT_LOCK(&notes->lock);
    size_t known = notes->texts.strings.count;
    if (known == SXT_MOST_NOTES || sxt_interner_find(&notes->texts, sxt_str(text)) != SXT_NONE)
        return;
    notes->severities[known] = severity;
    sxt_error_destroy(sxt_intern(&notes->texts, sxt_str(text), NULL)); // A monitor has no way to fail.
    if (notes->listener)
        notes->listener(severity, text);
}

void sxt_notes_init(struct sxt_notes *notes)
{
    *notes = (struct sxt_notes){.monitor = {.message = hear, .context = notes}};
    pthread_mutex_init(&notes->lock, NULL);
}

void sxt_notes_deinit(struct sxt_notes *notes)
{
    sxt_interner_deinit(&notes->texts);
    pthread_mutex_destroy(&notes->lock);
}

void sxt_notes_release(struct sxt_notes *notes, sxt_listener_fn *listener)
{
    SXT_LOCK(&notes->lock);
    if (!notes->listener) {
        notes->listener = listener;
        for (size_t i = 0; i < notes->texts.strings.count; i++)
            listener(notes->severities[i], notes->texts.strings.items[i].data);
    }
}

void sxt_put_notes(struct sxt_text *out, struct sxt_notes *notes, enum sxt_severity least)
{
    SXT_LOCK(&notes->lock);
    for (size_t i = 0; i < notes->texts.strings.count; i++) {
        if (notes->severities[i] >= least)
            sxt_put_string(out, NULL, notes->texts.strings.items[i].data);
    }
}
