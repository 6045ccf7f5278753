// load ADDRESS PORT CONNECTIONS T0_NS <schedule >log
// Sends each "id at_ms path" of the schedule at T0 + at_ms, on the keep-alive connection that has been free
// longest.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <err.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#ifdef TRACEPOINTS
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "load_tp.h"
#else
#define lttng_ust_tracepoint(...)
#endif

static struct request {
    int id, at_ms, tid, fd, port, status;
    long start, start_real, end, end_real;
    char path[1024];
} requests[4096];
static int count;
static _Atomic int next, threads;
static long t0;
static struct sockaddr_in server = {.sin_family = AF_INET};

static long now(clockid_t clock)
{
    struct timespec t;
    clock_gettime(clock, &t);
    return t.tv_sec * 1000000000 + t.tv_nsec;
}

static long number(const char *text)
{
    return strtol(text, NULL, 10);
}

static int read_request(struct request *r)
{
    char id[16], at[16];
    if (scanf("%15s %15s %1023s", id, at, r->path) != 3)
        return 0;
    r->id = number(id), r->at_ms = number(at);
    return 1;
}

static int read_response(int fd)
{
    char text[16384];
    for (size_t have = 0;;) {
        ssize_t n = recv(fd, text + have, sizeof text - 1 - have, 0);
        if (n <= 0)
            errx(1, "the server closed the connection");
        text[have += n] = 0;
        char *body = strstr(text, "\r\n\r\n"), *length = strcasestr(text, "content-length:");
        if (body && length && text + have >= body + 4 + number(length + 15))
            return number(text + 9);
    }
}

static void *connection(void *unused)
{
    char text[2048];
    sprintf(text, "load-%d", threads++);
    pthread_setname_np(pthread_self(), text);
    int fd = socket(AF_INET, SOCK_STREAM, 0), tid = gettid();
    struct sockaddr_in local;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (connect(fd, (void *)&server, sizeof server) ||
        getsockname(fd, (void *)&local, &(socklen_t){sizeof local}))
        err(1, "connect");
    for (int i; (i = next++) < count;) {
        struct request *r = &requests[i];
        long at = t0 + r->at_ms * 1000000L;
        int n = sprintf(text, "GET %s HTTP/1.1\r\nHost: lab\r\nX-Request-Id: %d\r\n\r\n", r->path, r->id);
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &(struct timespec){at / 1000000000, at % 1000000000},
                        NULL);
        r->tid = tid, r->fd = fd, r->port = ntohs(local.sin_port);
        r->start_real = now(CLOCK_REALTIME), r->start = now(CLOCK_MONOTONIC);
        lttng_ust_tracepoint(app, request_begin, r->id);
        if (send(fd, text, n, 0) != n)
            err(1, "send");
        r->status = read_response(fd);
        lttng_ust_tracepoint(app, request_end, r->id);
        r->end = now(CLOCK_MONOTONIC), r->end_real = now(CLOCK_REALTIME);
    }
    close(fd);
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t ids[64];
    if (argc != 5 || number(argv[3]) > 64 || !inet_aton(argv[1], &server.sin_addr))
        errx(2, "usage: load ADDRESS PORT CONNECTIONS T0_NS <schedule >log");
    server.sin_port = htons(number(argv[2]));
    int connections = number(argv[3]);
    t0 = number(argv[4]);
    while (count < 4096 && read_request(&requests[count]))
        count++;
    for (int i = 0; i < connections; i++)
        pthread_create(&ids[i], NULL, connection, NULL);
    for (int i = 0; i < connections; i++)
        pthread_join(ids[i], NULL);
    for (struct request *r = requests; r < requests + count; r++)
        printf(
            "{\"id\":%d,\"path\":\"%s\",\"status\":%d,\"client_tid\":%d,\"client_fd\":%d,\"client_port\":%d,"
            "\"start_ns\":%ld,\"end_ns\":%ld,\"start_realtime_ns\":%ld,\"end_realtime_ns\":%ld}\n",
            r->id, r->path, r->status, r->tid, r->fd, r->port, r->start, r->end, r->start_real, r->end_real);
}
