#include "mpi/messages.h"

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

static void add(struct rank_messages *messages, int kind, const char *text)
{
    SXT_AUTO(sxt_text) struct sxt_text message = {0};
    sxt_text_char(&message, (char)kind);
    sxt_text_add(&message, text);
    pthread_mutex_lock(&messages->lock);
    messages->saw_damage |= kind == SXT_DAMAGE;
    SXT_AUTO(sxt_error)
    struct sxt_error *not_kept =
        message.failed ? sxt_no_memory() : sxt_intern(&messages->seen, sxt_packed(&message), NULL);
    pthread_mutex_unlock(&messages->lock);
    if (not_kept || sxt_team_leads(messages->team))
        say(kind, text);
}

void messages_add(void *messages, enum sxt_severity severity, const char *text)
{
    add(messages, (int)severity, text);
}

void messages_add_failure(struct rank_messages *messages, const char *text)
{
    add(messages, FAILURE, text);
}

struct sxt_error *messages_finish(struct rank_messages *messages)
{
    size_t said = messages->seen.strings.count;
    SXT_TRY(sxt_team_unite_strings(messages->team, &messages->seen));
    for (size_t i = said; sxt_team_leads(messages->team) && i < messages->seen.strings.count; i++)
        say(messages->seen.strings.items[i].data[0], messages->seen.strings.items[i].data + 1);
    return sxt_team_any(messages->team, &messages->saw_damage);
}

void rank_messages_deinit(struct rank_messages *messages)
{
    sxt_interner_deinit(&messages->seen);
    pthread_mutex_destroy(&messages->lock);
}
