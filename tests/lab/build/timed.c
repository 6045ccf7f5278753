// timed NAME COMMAND...: runs the command, and adds its times to $LOGS/steps.jsonl.
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * 1000000000 + t.tv_nsec;
}

static long nanoseconds(struct timeval t)
{
    return t.tv_sec * 1000000000 + t.tv_usec * 1000;
}

int main(int argc, char **argv)
{
    const char *logs = getenv("LOGS");
    if (argc < 3 || !logs)
        errx(2, "usage: LOGS=DIR timed NAME COMMAND...");
    long start = now();
    pid_t pid = fork();
    if (pid == 0) {
        execvp(argv[2], argv + 2);
        err(127, "%s", argv[2]);
    }
    int status;
    struct rusage usage;
    if (pid < 0 || wait4(pid, &status, 0, &usage) < 0)
        err(1, "%s", argv[2]);
    long end = now();
    FILE *log = chdir(logs) == 0 ? fopen("steps.jsonl", "a") : NULL;
    if (!log)
        err(1, "%s", logs);
    fprintf(log,
            "{\"name\":\"%s\",\"comm\":\"%s\",\"tid\":%d,\"start_ns\":%ld,\"end_ns\":%ld,\"cpu_ns\":%ld}\n",
            argv[1], argv[2], pid, start, end, nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime));
    return fclose(log) != 0 || status != 0;
}
