#include "server/active_calls.h"

#include <errno.h>
#include <poll.h>
#include <time.h>

#include "base/lock.h"

enum { WATCH_NS = 20000000 };

static const unsigned turns[] = {[SXT_LANE_LIGHT] = 4, [SXT_LANE_HEAVY] = 2};

struct sxt_active_calls {
    pthread_t watcher;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct sxt_ticket *tickets; // Oldest first.
    bool stopping;
};

static void cancel_abandoned(struct sxt_active_calls *calls)
{
    for (struct sxt_ticket *ticket = calls->tickets; ticket; ticket = ticket->next) {
        struct pollfd client = {ticket->socket, POLLRDHUP, 0};
        if (!ticket->monitor->cancelled && (calls->stopping || poll(&client, 1, 0) > 0)) {
            ticket->monitor->cancelled = true;
            pthread_cond_broadcast(&calls->changed);
        }
    }
}

static void *watch(void *context)
{
    struct sxt_active_calls *calls = context;
    pthread_mutex_lock(&calls->lock);
    while (!calls->stopping) {
        if (!calls->tickets) {
            pthread_cond_wait(&calls->changed, &calls->lock);
            continue;
        }
        pthread_mutex_unlock(&calls->lock);
        nanosleep(&(struct timespec){.tv_nsec = WATCH_NS}, NULL);
        pthread_mutex_lock(&calls->lock);
        cancel_abandoned(calls);
    }
    pthread_mutex_unlock(&calls->lock);
    return NULL;
}

struct sxt_error *sxt_active_calls_create(struct sxt_active_calls **ret)
{
    SXT_AUTO_FREE struct sxt_active_calls *calls = SXT_TRY_ALLOC(malloc(sizeof(*calls)));
    *calls =
        (struct sxt_active_calls){.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    errno = pthread_create(&calls->watcher, NULL, watch, calls);
    if (errno)
        return sxt_fail_errno(NULL, "start a thread");
    *ret = SXT_TAKE(calls);
    return NULL;
}

void sxt_active_calls_stop(struct sxt_active_calls *calls)
{
    SXT_LOCK(&calls->lock);
    calls->stopping = true;
    cancel_abandoned(calls);
    pthread_cond_broadcast(&calls->changed);
}

void sxt_active_calls_destroy(struct sxt_active_calls *calls)
{
    if (!calls)
        return;
    sxt_active_calls_stop(calls);
    pthread_join(calls->watcher, NULL);
    pthread_cond_destroy(&calls->changed);
    pthread_mutex_destroy(&calls->lock);
    free(calls);
}

static bool has_turn(const struct sxt_active_calls *calls, const struct sxt_ticket *ticket)
{
    unsigned ahead = 0;
    for (const struct sxt_ticket *other = calls->tickets; other && other != ticket; other = other->next)
        ahead += other->lane == ticket->lane;
    return ahead < turns[ticket->lane];
}

// The link that points at `ticket`; the last link for NULL.
static struct sxt_ticket **link_to(struct sxt_active_calls *calls, const struct sxt_ticket *ticket)
{
    struct sxt_ticket **link = &calls->tickets;
    while (*link && *link != ticket)
        link = &(*link)->next;
    return link;
}

struct sxt_error *sxt_active_calls_enter(struct sxt_active_calls *calls, struct sxt_ticket *ticket)
{
    SXT_LOCK(&calls->lock);
    ticket->next = NULL;
    *link_to(calls, NULL) = ticket;
    if (calls->stopping)
        ticket->monitor->cancelled = true;
    pthread_cond_broadcast(&calls->changed);
    while (!ticket->monitor->cancelled && !has_turn(calls, ticket))
        pthread_cond_wait(&calls->changed, &calls->lock);
    return sxt_progress_add(ticket->monitor, 0);
}

void sxt_active_calls_leave(struct sxt_active_calls *calls, struct sxt_ticket *ticket)
{
    SXT_LOCK(&calls->lock);
    *link_to(calls, ticket) = ticket->next;
    pthread_cond_broadcast(&calls->changed);
}

size_t sxt_active_calls_count(struct sxt_active_calls *calls)
{
    size_t count = 0;
    SXT_LOCK(&calls->lock);
    for (const struct sxt_ticket *ticket = calls->tickets; ticket; ticket = ticket->next)
        count++;
    return count;
}
