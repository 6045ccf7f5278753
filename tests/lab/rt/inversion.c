// A 10 ms control loop (priority 80) shares a plain mutex with a logger (10). Twice, a compressor (50) gets
// the CPU while the logger holds the mutex. All three are SCHED_FIFO on the last CPU. Prints its own
// measurements as JSON.
#define _GNU_SOURCE
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define MS 1000000L
enum { CYCLES = 400, PERIOD = 10 * MS };
static const struct {
    int cycle;
    long spin;
} hogs[] = {{130, 60 * MS}, {290, 35 * MS}};
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct {
    long due, woke, locked, done;
} cycles[CYCLES];
static long t0, hog_start[2], hog_end[2];
static int control_tid, logger_tid, compressor_tid;

static long now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * 1000 * MS + t.tv_nsec;
}

static void sleep_until(long t)
{
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &(struct timespec){t / (1000 * MS), t % (1000 * MS)},
                    NULL);
}

static void spin_until(long t)
{
    while (now() < t)
        for (volatile int i = 0; i < 200; i++)
            ;
}

static int become(const char *name, int priority)
{
    cpu_set_t cpus = {0};
    CPU_SET(sysconf(_SC_NPROCESSORS_ONLN) - 1, &cpus);
    pthread_setname_np(pthread_self(), name);
    if (sched_setaffinity(0, sizeof cpus, &cpus) ||
        sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){priority}))
        err(1, "%s", name);
    return gettid();
}

static void *logger(void *unused) // holds the mutex across the start of every tenth cycle
{
    logger_tid = become("logger", 10);
    for (int i = 10; i < CYCLES; i += 10) {
        sleep_until(t0 + i * (long)PERIOD - 3 * MS);
        pthread_mutex_lock(&mutex);
        spin_until(t0 + i * (long)PERIOD + MS / 2);
        pthread_mutex_unlock(&mutex);
    }
    return unused;
}

static void *compressor(void *unused)
{
    compressor_tid = become("compressor", 50);
    for (int i = 0; i < 2; i++) {
        sleep_until(t0 + hogs[i].cycle * (long)PERIOD - MS);
        hog_start[i] = now();
        spin_until(hog_start[i] + hogs[i].spin);
        hog_end[i] = now();
    }
    return unused;
}

int main(void)
{
    pthread_t others[2];
    t0 = now() + 300 * MS;
    pthread_create(&others[0], NULL, logger, NULL);
    pthread_create(&others[1], NULL, compressor, NULL);
    control_tid = become("control", 80);
    for (int i = 0; i < CYCLES; i++) {
        if (t0 + i * (long)PERIOD < now())
            continue; // a missed period is skipped
        sleep_until(cycles[i].due = t0 + i * (long)PERIOD);
        cycles[i].woke = now();
        pthread_mutex_lock(&mutex);
        cycles[i].locked = now();
        spin_until(now() + MS);
        pthread_mutex_unlock(&mutex);
        cycles[i].done = now();
    }
    for (int i = 0; i < 2; i++)
        pthread_join(others[i], NULL);
    printf("{\"period_ns\": %d,\n\"threads\": {\"control\": %d, \"logger\": %d, \"compressor\": "
           "%d},\n\"planted\": [",
           PERIOD, control_tid, logger_tid, compressor_tid);
    for (int i = 0; i < 2; i++)
        printf(
            "%s\n  {\"id\": %d, \"cause\": \"inversion\", \"waiter\": {\"comm\": \"control\", \"tid\": %d}, "
            "\"where\": {\"comm\": \"logger\", \"tid\": %d}, \"culprit\": {\"comm\": \"compressor\", "
            "\"tid\": %d}, "
            "\"extra_ns\": %ld, \"hog_start_ns\": %ld, \"hog_end_ns\": %ld, \"sentence\": \"Priority "
            "inversion: control "
            "waited for a mutex whose holder, logger, was preempted by compressor.\"}",
            i ? "," : "", hogs[i].cycle, control_tid, logger_tid, compressor_tid,
            cycles[hogs[i].cycle].locked - cycles[hogs[i].cycle].woke, hog_start[i], hog_end[i]);
    printf("\n],\n\"cycles\": [");
    for (int i = 0; i < CYCLES; i++)
        if (cycles[i].due)
            printf(
                "%s\n  {\"id\": %d, \"due_ns\": %ld, \"woke_ns\": %ld, \"locked_ns\": %ld, \"done_ns\": %ld}",
                i ? "," : "", i, cycles[i].due, cycles[i].woke, cycles[i].locked, cycles[i].done);
    puts("\n]}");
}
