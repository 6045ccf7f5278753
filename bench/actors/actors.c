// A small actor runtime to record: two workers, each with half of the actors, send each other messages.
// One message in RARITY is held back while others overtake it, and a quarter as many are lost.
// Every eighth message also moves a semaphore, so N messages make about 2.125 N events.
#include "message_tp.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    WORKERS = 2,
    ACTORS_EACH = 32,
    SEMAPHORES_EACH = 150,
    FIRST_ACTOR = 1000000,
    FIRST_ACTION = 31590,
    ACTIONS = 5,
    INBOX_SIZE = 256,
    NODE = 3,
    NODE_NOT_ROUTED = -1,
};

// One thread writes and one reads.
struct inbox {
    struct message slots[INBOX_SIZE];
    atomic_long written, read;
};

struct worker {
    int id;
    unsigned seed;
    int rarity;
    long to_send;
    int next_number[ACTORS_EACH];
    int semaphores[SEMAPHORES_EACH];
    struct message held;
    int overtakers; // How many more messages pass the held one; 0 when none is held.
    struct inbox inbox;
    atomic_bool sent_all;
    struct worker *peer;
};

static int random_below(struct worker *w, int limit)
{
    return rand_r(&w->seed) % limit;
}

// Actors and semaphores are dealt out to the workers in turn.
static int global_number(const struct worker *w, int local)
{
    return local * WORKERS + w->id;
}

static void move_semaphore(struct worker *w)
{
    int semaphore = random_below(w, SEMAPHORES_EACH);
    char name[16];
    snprintf(name, sizeof(name), "sem%d", global_number(w, semaphore));
    if (w->semaphores[semaphore] > 0 && random_below(w, 2)) {
        w->semaphores[semaphore]--;
        lttng_ust_tracepoint(message, sem_wait, name);
    } else {
        w->semaphores[semaphore]++;
        lttng_ust_tracepoint(message, sem_post, name);
    }
}

static bool try_send(struct worker *w)
{
    struct inbox *inbox = &w->peer->inbox;
    if (w->to_send == 0 || inbox->written - inbox->read == INBOX_SIZE)
        return false;

    int actor = random_below(w, ACTORS_EACH);
    struct message *m = &inbox->slots[inbox->written % INBOX_SIZE];
    m->number = w->next_number[actor]++;
    m->action = FIRST_ACTION + random_below(w, ACTIONS);
    m->count = 8;
    m->source = FIRST_ACTOR + global_number(w, actor);
    m->destination = FIRST_ACTOR + global_number(w->peer, random_below(w, ACTORS_EACH));
    lttng_ust_tracepoint(message, actor_send, m, NODE_NOT_ROUTED);
    inbox->written++;

    if (--w->to_send % 8 == 0)
        move_semaphore(w);
    return true;
}

static void deliver(const struct message *m)
{
    lttng_ust_tracepoint(message, actor_receive, m, NODE);
    lttng_ust_tracepoint(message, handle_begin, m, NODE);
    lttng_ust_tracepoint(message, handle_end, m, NODE);
}

static void receive(struct worker *w, const struct message *m)
{
    if (w->overtakers && --w->overtakers == 0)
        deliver(&w->held);

    int fate = random_below(w, 4 * w->rarity);
    bool lost = fate == 4, late = fate < 4;
    if (late && !w->overtakers) {
        w->held = *m;
        w->overtakers = 1 + w->rarity / 10 + random_below(w, w->rarity);
    } else if (!lost) {
        deliver(m);
    }
}

// With a CPU for each worker, messages cross from one stream of the trace to another.
static void take_own_cpu(const struct worker *w)
{
    cpu_set_t allowed, own;
    if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0)
        return;
    for (int cpu = 0, seen = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &allowed) && seen++ == w->id) {
            CPU_ZERO(&own);
            CPU_SET(cpu, &own);
            sched_setaffinity(0, sizeof(own), &own);
            return;
        }
    }
}

static pthread_barrier_t start_line;

static void *work(void *argument)
{
    struct worker *w = argument;
    struct inbox *inbox = &w->inbox;
    take_own_cpu(w);
    pthread_barrier_wait(&start_line);
    while (!w->sent_all || !w->peer->sent_all || inbox->read < inbox->written) {
        if (!try_send(w)) {
            w->sent_all = w->to_send == 0;
            sched_yield();
        }
        for (; inbox->read < inbox->written; inbox->read++)
            receive(w, &inbox->slots[inbox->read % INBOX_SIZE]);
    }
    if (w->overtakers)
        deliver(&w->held);
    return NULL;
}

static bool parse_number(const char *text, long max, long *ret)
{
    char *end;
    errno = 0;
    *ret = strtol(text, &end, 10);
    return !errno && !*end && *ret >= 1 && *ret <= max;
}

int main(int argc, char **argv)
{
    long messages, rarity, seed;
    if (argc != 4 || !parse_number(argv[1], 2000000000, &messages) ||
        !parse_number(argv[2], 100000000, &rarity) || !parse_number(argv[3], 100000000, &seed)) {
        fputs("usage: actors MESSAGES RARITY SEED (all positive numbers)\n", stderr);
        return 2;
    }

    static struct worker workers[WORKERS];
    for (int i = 0; i < WORKERS; i++) {
        workers[i].id = i;
        workers[i].seed = (unsigned)(seed * WORKERS + i);
        workers[i].rarity = (int)rarity;
        workers[i].to_send = messages / WORKERS;
        workers[i].peer = &workers[1 - i];
    }

    pthread_t threads[WORKERS];
    int error = pthread_barrier_init(&start_line, NULL, WORKERS);
    for (int i = 0; i < WORKERS && !error; i++)
        error = pthread_create(&threads[i], NULL, work, &workers[i]);
    if (error) {
        fprintf(stderr, "actors: cannot start the workers: %s\n", strerror(error));
        return 1;
    }
    for (int i = 0; i < WORKERS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
