#include "servers.h"

#include "kernel.h"

enum { HOST = (10 << 24) + 1, CLIENTS = (10 << 24) + (1 << 16), PORTS = 20000, FIRST_PORT = 32768 };
enum { PROXY_PORT = 80, WORKER_PORT = 8000, FIRST_FD = 5000, ASKED = 100, ANSWERED = 400 };
enum { SYN = 2, ACK = 16, DATA = 24, IN_PROGRESS = 115, STEPS = 8, SLOW_ONE_IN = 200 };

struct connection {
    uint64_t client, client_port, port;
    uint64_t served; // How many requests it has carried.
};

static void packet(struct cpu *cpu, enum event event, const struct connection *on, bool asks, uint64_t flags)
{
    static uint64_t id;
    uint64_t bytes = flags != DATA ? 0 : asks ? ASKED : ANSWERED;
    id += event == SEND || on->client != HOST;
    TRACE(cpu, event, 0xffff888000000000 + id, 54 + bytes, TEXT(on->client == HOST ? "lo" : "eth0"), 5,
          40 + bytes, id, 0x4000, asks ? on->client : HOST, asks ? HOST : on->client,
          asks ? on->client_port : on->port, asks ? on->port : on->client_port,
          (on->served << 10) + (flags == DATA), 1, 5, flags, id);
}

// The running thread's packet, which arrives at once. It wakes `reader`, unless that is NULL.
static void send_locally(struct cpu *cpu, const struct connection *on, bool asks, uint64_t flags,
                         const struct thread *reader, struct cpu *target)
{
    packet(cpu, SEND, on, asks, flags);
    TRACE(cpu, SOFTIRQ, NET_RX);
    packet(cpu, RECEIVE, on, asks, flags);
    if (reader)
        wake(cpu, reader, target);
    TRACE(cpu, SOFTIRQ_EXIT, NET_RX);
}

static void receive(struct cpu *cpu, uint64_t fd, uint64_t bytes)
{
    TRACE(cpu, RECVFROM, fd, 4096);
    TRACE(cpu, RECVFROM_EXIT, bytes);
}

static void hang_up(struct cpu *cpu, uint64_t fd)
{
    TRACE(cpu, CLOSE, fd);
    TRACE(cpu, CLOSE_EXIT, 0);
}

static void pass_on(struct cpu *cpu, uint64_t fd, const struct connection *inner, const struct thread *worker,
                    struct cpu *target)
{
    TRACE(cpu, SOCKET, 2, 1);
    TRACE(cpu, SOCKET_EXIT, fd);
    TRACE(cpu, CONNECT, fd);
    send_locally(cpu, inner, true, SYN, NULL, NULL);
    send_locally(cpu, inner, false, SYN | ACK, NULL, NULL);
    TRACE(cpu, CONNECT_EXIT, -IN_PROGRESS);
    TRACE(cpu, SENDTO, fd, 0x7ffc0000, ASKED);
    send_locally(cpu, inner, true, DATA, worker, target);
    TRACE(cpu, SENDTO_EXIT, ASKED);
}

static void work(struct cpu *cpu, const struct thread *worker, const struct connection *inner)
{
    const struct thread *idle = cpu->current;
    switch_to(cpu, worker, PREEMPTED);
    TRACE(cpu, ACCEPT_EXIT, 5, inner->client_port);
    receive(cpu, 5, ASKED);
    for (int i = 0; i < STEPS; i++) {
        TRACE(cpu, GETPPID, 0);
        TRACE(cpu, GETPPID_EXIT, 1);
    }
    if (random_below(SLOW_ONE_IN))
        return;
    TRACE(cpu, SLEEP, 1);
    switch_to(cpu, idle, ASLEEP);
    cpu->now += 20 * SXT_MILLISECOND;
    TRACE(cpu, TIMER, 0xffff888100000000 + cpu->id, cpu->now);
    wake(cpu, worker, cpu);
    TRACE(cpu, TIMER_EXIT, 0xffff888100000000 + cpu->id);
    switch_to(cpu, worker, PREEMPTED);
    TRACE(cpu, SLEEP_EXIT, 0);
}

struct server {
    struct cpu *cpus;
    struct thread proxy, *workers;
    const struct thread **idle; // By CPU, as are the next two and the workers.
    struct connection *inner;
    uint64_t *asker;
    struct connection *connections;
};

static void wait_for_events(struct server *self)
{
    TRACE(self->cpus, EPOLL, 3);
    switch_to(self->cpus, self->idle[0], ASLEEP);
}

static void see_events(struct server *self)
{
    switch_to(self->cpus, &self->proxy, PREEMPTED);
    TRACE(self->cpus, EPOLL_EXIT, 1);
}

static void take_request(struct server *self, uint64_t worker, uint64_t connection, uint64_t request)
{
    struct cpu *cpu = self->cpus;
    raise_softirq(cpu, 25, "eth0", NET_RX);
    packet(cpu, RECEIVE, &self->connections[connection], true, DATA);
    wake(cpu, &self->proxy, cpu);
    TRACE(cpu, SOFTIRQ_EXIT, NET_RX);
    see_events(self);
    receive(cpu, FIRST_FD + connection, ASKED);
    self->asker[worker] = connection;
    self->inner[worker] = (struct connection){HOST, FIRST_PORT + request % PORTS, WORKER_PORT, request};
    pass_on(cpu, 4 + worker, &self->inner[worker], &self->workers[worker], &self->cpus[worker]);
    wait_for_events(self);
    work(&self->cpus[worker], &self->workers[worker], &self->inner[worker]);
}

static void answer_request(struct server *self, uint64_t worker)
{
    struct cpu *cpu = &self->cpus[worker];
    struct connection *outer = &self->connections[self->asker[worker]];
    wait_for(cpu, self->cpus, 0);
    TRACE(cpu, SENDTO, 5, 0x7ffc0000, ANSWERED);
    send_locally(cpu, &self->inner[worker], false, DATA, &self->proxy, self->cpus);
    TRACE(cpu, SENDTO_EXIT, ANSWERED);
    hang_up(cpu, 5);
    TRACE(cpu, ACCEPT, 3);
    switch_to(cpu, self->idle[worker], ASLEEP);
    cpu = self->cpus;
    see_events(self);
    receive(cpu, 4 + worker, ANSWERED);
    TRACE(cpu, SENDTO, FIRST_FD + self->asker[worker], 0x7ffc0000, ANSWERED);
    packet(cpu, SEND, outer, false, DATA);
    TRACE(cpu, SENDTO_EXIT, ANSWERED);
    hang_up(cpu, 4 + worker);
    outer->served++;
    wait_for_events(self);
}

// The worker that is ready first, of those from 1 to `last` that have a request; or 0.
static uint64_t next_to_answer(const struct server *self, uint64_t last)
{
    uint64_t first = 0;
    for (uint64_t i = 1; i <= last; i++) {
        if (self->cpus[i].current->tid && (!first || self->cpus[i].now < self->cpus[first].now))
            first = i;
    }
    return first;
}

void serve(struct cpu *cpus, uint64_t cpu_count, uint64_t connections, uint64_t requests)
{
    struct server self = {cpus,
                          {500, 500, "proxy"},
                          allocated(calloc(cpu_count, sizeof(*self.workers))),
                          allocated(calloc(cpu_count, sizeof(void *))),
                          allocated(calloc(cpu_count, sizeof(*self.inner))),
                          allocated(calloc(cpu_count, sizeof(*self.asker))),
                          allocated(calloc(connections, sizeof(*self.connections)))};
    for (uint64_t i = 0; i < connections; i++)
        self.connections[i] = (struct connection){CLIENTS + i / PORTS, FIRST_PORT + i % PORTS, PROXY_PORT, 0};
    for (uint64_t i = 0; i < cpu_count; i++) {
        self.idle[i] = cpus[i].current;
        self.workers[i] = (struct thread){500 + (int32_t)i, 500 + (int32_t)i, "worker"};
        switch_to(&cpus[i], i ? &self.workers[i] : &self.proxy, PREEMPTED);
        TRACE(&cpus[i], i ? ACCEPT : EPOLL, 3);
        switch_to(&cpus[i], self.idle[i], ASLEEP);
    }
    for (uint64_t request = 0; request < requests;) {
        uint64_t count = SXT_MIN(SXT_MIN(cpu_count - 1, connections), requests - request),
                 first = random_below(connections);
        for (uint64_t i = 1; i <= count; i++)
            take_request(&self, i, (first + i) % connections, request++);
        for (uint64_t worker; (worker = next_to_answer(&self, count));)
            answer_request(&self, worker);
    }
    free(self.workers);
    free(self.idle);
    free(self.inner);
    free(self.asker);
    free(self.connections);
}
