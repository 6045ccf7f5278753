#include "server/active_calls.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <time.h>

enum { WATCH_NS = 20000000 };

static const unsigned turns[] = {[SXT_LANE_LIGHT] = 4, [SXT_LANE_HEAVY] = 2};

struct sxt_active_calls {
    pthread_t watcher;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct sxt_ticket *tickets; // Oldest first.
    bool stopping;
};

static void cancel_abandoned(struct sxt_active_calls *traffic)
{
    for (struct sxt_ticket *ticket = traffic->tickets; ticket; ticket = ticket->next) {
        struct pollfd client = {ticket->socket, POLLRDHUP, 0};
        if (!ticket->monitor->cancelled && (traffic->stopping || poll(&client, 1, 0) > 0)) {
            ticket->monitor->cancelled = true;
            pthread_cond_broadcast(&traffic->changed);
        }
    }
}

static void *watch(void *context)
{
    struct sxt_active_calls *traffic = context;
    pthread_mutex_lock(&traffic->lock);
    while (!traffic->stopping) {
        if (!traffic->tickets) {
            pthread_cond_wait(&traffic->changed, &traffic->lock);
            continue;
        }
        pthread_mutex_unlock(&traffic->lock);
        nanosleep(&(struct timespec){.tv_nsec = WATCH_NS}, NULL);
        pthread_mutex_lock(&traffic->lock);
        cancel_abandoned(traffic);
    }
    pthread_mutex_unlock(&traffic->lock);
    return NULL;
}

struct sxt_error *sxt_active_calls_create(struct sxt_active_calls **ret)
{
    SXT_AUTO_FREE struct sxt_active_calls *traffic = malloc(sizeof(*traffic));
    if (!traffic)
        return sxt_no_memory();
    *traffic =
        (struct sxt_active_calls){.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    errno = pthread_create(&traffic->watcher, NULL, watch, traffic);
    if (errno)
        return sxt_fail_errno(NULL, "start a thread");
    *ret = SXT_TAKE(traffic);
    return NULL;
}

void sxt_active_calls_stop(struct sxt_active_calls *traffic)
{
    pthread_mutex_lock(&traffic->lock);
    traffic->stopping = true;
    cancel_abandoned(traffic);
    pthread_cond_broadcast(&traffic->changed);
    pthread_mutex_unlock(&traffic->lock);
}

void sxt_active_calls_destroy(struct sxt_active_calls *traffic)
{
    if (!traffic)
        return;
    sxt_active_calls_stop(traffic);
    pthread_join(traffic->watcher, NULL);
    pthread_cond_destroy(&traffic->changed);
    pthread_mutex_destroy(&traffic->lock);
    free(traffic);
}

static bool has_turn(const struct sxt_active_calls *traffic, const struct sxt_ticket *ticket)
{
    unsigned ahead = 0;
    for (const struct sxt_ticket *other = traffic->tickets; other && other != ticket; other = other->next)
        ahead += other->lane == ticket->lane;
    return ahead < turns[ticket->lane];
}

// The link that points at `ticket`; the last link for NULL.
static struct sxt_ticket **link_to(struct sxt_active_calls *traffic, const struct sxt_ticket *ticket)
{
    struct sxt_ticket **link = &traffic->tickets;
    while (*link && *link != ticket)
        link = &(*link)->next;
    return link;
}

struct sxt_error *sxt_active_calls_enter(struct sxt_active_calls *traffic, struct sxt_ticket *ticket)
{
    pthread_mutex_lock(&traffic->lock);
    ticket->next = NULL;
    *link_to(traffic, NULL) = ticket;
    if (traffic->stopping)
        ticket->monitor->cancelled = true;
    pthread_cond_broadcast(&traffic->changed);
    while (!ticket->monitor->cancelled && !has_turn(traffic, ticket))
        pthread_cond_wait(&traffic->changed, &traffic->lock);
    pthread_mutex_unlock(&traffic->lock);
    return sxt_progress_add(ticket->monitor, 0);
}

void sxt_active_calls_leave(struct sxt_active_calls *traffic, struct sxt_ticket *ticket)
{
    pthread_mutex_lock(&traffic->lock);
    *link_to(traffic, ticket) = ticket->next;
    pthread_cond_broadcast(&traffic->changed);
    pthread_mutex_unlock(&traffic->lock);
}

size_t sxt_active_calls_count(struct sxt_active_calls *traffic)
{
    size_t count = 0;
    pthread_mutex_lock(&traffic->lock);
    for (const struct sxt_ticket *ticket = traffic->tickets; ticket; ticket = ticket->next)
        count++;
    pthread_mutex_unlock(&traffic->lock);
    return count;
}
