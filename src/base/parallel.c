#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

unsigned sxt_available_cores(void)
{
    cpu_set_t allowed;
    long cores = sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                      : sysconf(_SC_NPROCESSORS_ONLN);
    return cores < 1 ? 1 : (unsigned)SXT_MIN(cores, (long)SXT_MAX_JOBS);
}

struct crew {
    sxt_task_fn *run;
    void *context;
    size_t count;
    atomic_size_t next;
    atomic_bool failed;
};

struct pool_thread {
    struct crew *crew;
    unsigned number;
    pthread_t thread;
    struct sxt_error *err;
    size_t last_task;
};

static void *work(void *argument)
{
    struct pool_thread *worker = argument;
    struct crew *crew = worker->crew;
    while (!crew->failed && (worker->last_task = crew->next++) < crew->count) {
        worker->err = crew->run(crew->context, worker->number, worker->last_task);
        if (worker->err)
            crew->failed = true;
    }
    return NULL;
}

struct sxt_error *sxt_parallel_for(unsigned jobs, size_t count, sxt_task_fn *run, void *context)
{
    struct crew crew = {.run = run, .context = context, .count = count};
    struct pool_thread workers[SXT_MAX_JOBS];
    workers[0] = (struct pool_thread){.crew = &crew};
    unsigned started = 1;
    for (; started < SXT_MIN(jobs, (unsigned)SXT_MAX_JOBS) && started < count; started++) {
        workers[started] = (struct pool_thread){.crew = &crew, .number = started};
        if (pthread_create(&workers[started].thread, NULL, work, &workers[started]) != 0)
            break;
    }
    work(&workers[0]);

    struct pool_thread *first_failed = &workers[0];
    for (struct pool_thread *worker = &workers[1]; worker < workers + started; worker++) {
        pthread_join(worker->thread, NULL);
        if (worker->err && (!first_failed->err || worker->last_task < first_failed->last_task)) {
            sxt_error_destroy(first_failed->err);
            first_failed = worker;
        } else {
            sxt_error_destroy(worker->err);
        }
    }
    return first_failed->err;
}
