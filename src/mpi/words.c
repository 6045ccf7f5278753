#include "mpi/words.h"

#include "cli/terminal.h"

// The kinds are the severities, and this.
enum { FAILURE = SXT_DAMAGE + 1 };

static void say(int kind, const char *text)
{
    if (kind == FAILURE)
        terminal_say(NULL, text);
    else
        terminal_tell((enum sxt_severity)kind, text);
}

static void hear(struct words *words, int kind, const char *text)
{
    SXT_AUTO(sxt_text) struct sxt_text message = {0};
    sxt_text_char(&message, (char)kind);
    sxt_text_add(&message, text);
    uint32_t number;
    pthread_mutex_lock(&words->lock);
    words->saw_damage |= kind == SXT_DAMAGE;
    SXT_AUTO(sxt_error)
    struct sxt_error *not_kept =
        message.failed ? sxt_no_memory() : sxt_intern(&words->heard, sxt_packed(&message), &number);
    pthread_mutex_unlock(&words->lock);
    if (not_kept || sxt_team_leads(words->team))
        say(kind, text);
}

void words_hear(void *words, enum sxt_severity severity, const char *text)
{
    hear(words, (int)severity, text);
}

void words_hear_failure(struct words *words, const char *text)
{
    hear(words, FAILURE, text);
}

struct sxt_error *words_finish(struct words *words)
{
    size_t said = words->heard.strings.count;
    SXT_TRY(sxt_team_unite_strings(words->team, &words->heard));
    for (size_t i = said; sxt_team_leads(words->team) && i < words->heard.strings.count; i++)
        say(words->heard.strings.items[i].data[0], words->heard.strings.items[i].data + 1);
    return sxt_team_any(words->team, &words->saw_damage);
}

void words_deinit(struct words *words)
{
    sxt_interner_deinit(&words->heard);
    pthread_mutex_destroy(&words->lock);
}
