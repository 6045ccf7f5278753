// A Node.js addon whose jobs run in libuv's pool, as those of fs and crypto do, but tell which thread ran
// them. run(kind, argument, callback): "read" reads a file, "hash" computes and "block" sleeps, for some
// milliseconds.
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <node_api.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../common/render.h"

struct job {
    char kind[8], argument[64];
    int tid;
    napi_ref callback;
    napi_async_work work;
};

static void read_file(const char *path)
{
    static _Thread_local char buffer[262144];
    int fd = open(path, O_RDONLY);
    if (fd < 0)
        err(1, "%s", path);
    while (read(fd, buffer, sizeof(buffer)) > 0)
        continue;
    close(fd);
}

static void execute(napi_env env, void *data)
{
    struct job *job = data;
    job->tid = gettid();
    if (strcmp(job->kind, "read") == 0)
        read_file(job->argument);
    else if (strcmp(job->kind, "hash") == 0)
        render_image(strtol(job->argument, NULL, 10));
    else
        usleep(1000 * strtol(job->argument, NULL, 10));
}

static void complete(napi_env env, napi_status status, void *data)
{
    struct job *job = data;
    napi_value callback, global, tid;
    napi_get_reference_value(env, job->callback, &callback);
    napi_get_global(env, &global);
    napi_create_int32(env, job->tid, &tid);
    napi_call_function(env, global, callback, 1, &tid, NULL);
    napi_delete_reference(env, job->callback);
    napi_delete_async_work(env, job->work);
    free(job);
}

static napi_value run(napi_env env, napi_callback_info info)
{
    struct job *job = calloc(1, sizeof(*job));
    napi_value arguments[3];
    napi_get_cb_info(env, info, &(size_t){3}, arguments, NULL, NULL);
    napi_get_value_string_utf8(env, arguments[0], job->kind, sizeof(job->kind), NULL);
    napi_get_value_string_utf8(env, arguments[1], job->argument, sizeof(job->argument), NULL);
    napi_create_reference(env, arguments[2], 1, &job->callback);
    napi_create_async_work(env, NULL, arguments[0], execute, complete, job, &job->work);
    napi_queue_async_work(env, job->work);
    return NULL;
}

NAPI_MODULE_INIT()
{
    napi_value function;
    napi_create_function(env, "run", NAPI_AUTO_LENGTH, run, NULL, &function);
    return function;
}
