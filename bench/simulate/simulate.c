// Writes the kernel and user-space traces of a simulated cluster, for the benchmark's scale cases.
//
// Each CPU has a client, a helper and a server thread. A timer wakes the client, which makes a request: it
// reads files, asks the next CPU's helper through a pipe, which may read the disk, and then asks a server on
// another host over TCP. Requests are scripts, run one after another; a CPU's time only moves forwards, and
// never lags behind what it waits for.
#include <getopt.h>
#include <stdio.h>

#include "kernel.h"
#include "servers.h"

enum { DISK = 254 << 20, SERVER_PORT = 8000, FIRST_CHILD = 100000, BEFORE_DEAFNESS = 1000 };

static struct {
    uint64_t hosts, cpus, requests, work, forks, jobs, ids, connections;
    bool linger, deaf, unique;
} options = {.hosts = 1, .cpus = 4, .requests = 1000, .work = 8, .ids = 4000000};

struct core {
    struct cpu *cpu;
    struct thread idle, client, helper, server;
    uint32_t sent;
};

static struct core *cores;
static uint64_t request, children;

static struct core *core_at(uint64_t host, uint64_t cpu)
{
    return &cores[host % options.hosts * options.cpus + cpu % options.cpus];
}

// Whether the second event of a pair is recorded.
static bool answers(void)
{
    return !options.deaf || request < BEFORE_DEAFNESS;
}

static void read_file(struct core *core, bool from_disk)
{
    static const char *const files[] = {"/etc/hosts", "/var/lib/app/index", "/var/lib/app/rows",
                                        "/proc/stat"};
    struct cpu *cpu = core->cpu;
    TRACE(cpu, OPENAT, -100, TEXT(files[random_below(SXT_COUNT(files))]));
    TRACE(cpu, OPENAT_EXIT, 9);
    TRACE(cpu, READ, 9, 4096);
    if (from_disk) {
        const struct thread *reader = cpu->current;
        uint64_t sector = 8 * random_below(1 << 28);
        TRACE(cpu, ISSUE, DISK, sector, 8, 4096, reader->tid, 4, TEXT(reader->name));
        switch_to(cpu, &core->idle, ON_DISK);
        cpu->now += random_below(200) ? 80000 + random_below(40000) : 5000000;
        raise_softirq(cpu, 24, "nvme0q1", BLOCK);
        if (answers())
            TRACE(cpu, COMPLETE, DISK, sector, 8, 0, 4);
        wake(cpu, reader, cpu);
        TRACE(cpu, SOFTIRQ_EXIT, BLOCK);
        switch_to(cpu, reader, PREEMPTED);
    }
    TRACE(cpu, READ_EXIT, 4096);
    TRACE(cpu, CLOSE, 9);
    TRACE(cpu, CLOSE_EXIT, 0);
}

static void work(struct core *core)
{
    struct cpu *cpu = core->cpu;
    uint64_t function = 0x401000 + 64 * random_below(50),
             block = 0x7f0000000000 + 64 * random_below(1L << 34);
    TRACE(cpu, CALL, function, 0x400800);
    TRACE(cpu, MALLOC, 48, block);
    for (uint64_t i = 0; i < options.work; i++) {
        if (random_below(4)) {
            TRACE(cpu, GETPPID, 0);
            TRACE(cpu, GETPPID_EXIT, 1);
        } else {
            read_file(core, false);
        }
    }
    if (answers())
        TRACE(cpu, RELEASE, block);
    TRACE(cpu, RETURN, function, 0x400800);
}

// The running thread writes to a pipe and waits for more; `reader` takes over.
static void pass_by_pipe(struct core *from, struct core *to, const struct thread *reader)
{
    TRACE(from->cpu, WRITE, 4, 0x7ffc0000, 1);
    wake(from->cpu, reader, to->cpu);
    TRACE(from->cpu, WRITE_EXIT, 1);
    if (options.unique)
        TRACE(from->cpu, FUTEX, 0x7f0000000000 + 64 * random_below(1L << 34), 0);
    else
        TRACE(from->cpu, READ, 3, 1);
    switch_to(from->cpu, &from->idle, ASLEEP);
    switch_to(to->cpu, reader, PREEMPTED);
    TRACE(to->cpu, options.unique ? FUTEX_EXIT : READ_EXIT, 1);
}

// The same by a packet.
static void pass_by_packet(struct core *from, struct core *to, const struct thread *reader)
{
    uint64_t port = 30000 + from->cpu->id, asks = reader == &to->server, sequence = from->sent += 100;
    uint64_t server_port = options.unique ? SERVER_PORT + request / 30000 : SERVER_PORT;
    port = options.unique ? 30000 + request % 30000 : port;
    const uint64_t packet[] = {0xffff888000000000 + sequence,
                               154,
                               TEXT(from->cpu->host == to->cpu->host ? "lo" : "eth0"),
                               5,
                               140,
                               sequence / 100,
                               0x4000,
                               (10 << 24) + 1 + from->cpu->host,
                               (10 << 24) + 1 + to->cpu->host,
                               asks ? port : server_port,
                               asks ? server_port : port,
                               sequence,
                               to->sent,
                               5,
                               0x18,
                               random_below(1 << 16)};
    TRACE(from->cpu, SENDTO, 5, 0x7ffc0000, 100);
    trace(from->cpu, SEND, packet);
    uint64_t arrival = from->cpu->now + 30000 + random_below(40000);
    TRACE(from->cpu, SENDTO_EXIT, 100);
    TRACE(from->cpu, RECVFROM, 5, 4096);
    switch_to(from->cpu, &from->idle, ASLEEP);
    to->cpu->now = SXT_MAX(to->cpu->now, arrival);
    raise_softirq(to->cpu, 25, "eth0", NET_RX);
    if (answers())
        trace(to->cpu, RECEIVE, packet);
    wake(to->cpu, reader, to->cpu);
    TRACE(to->cpu, SOFTIRQ_EXIT, NET_RX);
    switch_to(to->cpu, reader, PREEMPTED);
    TRACE(to->cpu, RECVFROM_EXIT, 100);
}

static int32_t next_tid(void)
{
    return (int32_t)(FIRST_CHILD + children++ % options.ids);
}

// A process with a name and a file of its own, which its parent waits for, as a build has.
static void run_job(struct cpu *cpu)
{
    const struct thread *parent = cpu->current;
    struct thread job = *parent;
    job.tid = job.pid = next_tid();
    char name[sizeof(job.name)], file[32];
    snprintf(name, sizeof(name), "job-%08x", (uint32_t)children * 2654435761U);
    snprintf(file, sizeof(file), "/build/%s.o", name);
    TRACE(cpu, FORK, TEXT(parent->name), parent->tid, parent->pid, TEXT(job.name), job.tid, job.pid);
    TRACE(cpu, WAKEUP_NEW, TEXT(job.name), job.tid, PRIORITY, cpu->id);
    switch_to(cpu, &job, ASLEEP);
    TRACE(cpu, EXEC, TEXT(name), job.tid, job.tid);
    memcpy(job.name, name, sizeof(name));
    TRACE(cpu, CALL, 0x401000, 0x400800);
    TRACE(cpu, MALLOC, 48, 0x7f0000000000);
    TRACE(cpu, OPENAT, -100, TEXT(file));
    TRACE(cpu, OPENAT_EXIT, 9);
    TRACE(cpu, WRITE, 9, 0x7ffc0000, 100);
    TRACE(cpu, WRITE_EXIT, 100);
    TRACE(cpu, RELEASE, 0x7f0000000000);
    TRACE(cpu, RETURN, 0x401000, 0x400800);
    TRACE(cpu, EXIT, TEXT(job.name), job.tid, PRIORITY);
    wake(cpu, parent, cpu);
    switch_to(cpu, parent, DEAD);
}

static void run_child(struct cpu *cpu)
{
    const struct thread *parent = cpu->current;
    struct thread child = {next_tid(), parent->pid, "task"};
    TRACE(cpu, CLONE, 0x3d0f00);
    TRACE(cpu, FORK, TEXT(parent->name), parent->tid, parent->pid, TEXT(child.name), child.tid, child.pid);
    TRACE(cpu, WAKEUP_NEW, TEXT(child.name), child.tid, PRIORITY, cpu->id);
    TRACE(cpu, CLONE_EXIT, child.tid);
    switch_to(cpu, &child, PREEMPTED);
    TRACE(cpu, CLONE_EXIT, 0);
    if (options.linger)
        TRACE(cpu, READ, 3, 1);
    else
        TRACE(cpu, EXIT, TEXT(child.name), child.tid, PRIORITY);
    switch_to(cpu, parent, options.linger ? ASLEEP : DEAD);
    if (!options.linger)
        TRACE(cpu, FREE, TEXT(child.name), child.tid, PRIORITY);
}

static void make_request(struct core *core)
{
    struct cpu *cpu = core->cpu;
    // Each host talks to three others, one of them far away in the ring.
    const uint64_t strides[] = {1, 7, options.hosts / 3};
    uint64_t stride = strides[random_below(SXT_COUNT(strides))] % options.hosts;
    struct core *next = core_at(cpu->host, cpu->id + 1),
                *peer = core_at(cpu->host + SXT_MAX(stride, 1U), cpu->id);
    cpu->now += random_below(50000);
    TRACE(cpu, TIMER, 0xffff888100000000 + cpu->id, cpu->now);
    wake(cpu, &core->client, cpu);
    TRACE(cpu, TIMER_EXIT, 0xffff888100000000 + cpu->id);
    switch_to(cpu, &core->client, PREEMPTED);
    TRACE(cpu, SLEEP_EXIT, 0);
    TRACE(cpu, BEGIN, request);
    work(core);
    for (uint64_t i = 0; i < options.forks; i++)
        run_child(cpu);
    for (uint64_t i = 0; i < options.jobs; i++)
        run_job(cpu);
    pass_by_pipe(core, next, &next->helper);
    read_file(next, !random_below(4));
    pass_by_pipe(next, core, &core->client);
    pass_by_packet(core, peer, &peer->server);
    work(peer);
    pass_by_packet(peer, core, &core->client);
    if (answers())
        TRACE(cpu, END, request);
    TRACE(cpu, SLEEP, 1);
    switch_to(cpu, &core->idle, ASLEEP);
}

static void boot(struct core *core, struct cpu *cpu, uint32_t host, uint32_t id)
{
    int32_t tid = 1000 + 3 * (int32_t)id;
    *core = (struct core){cpu, .client = {tid, tid, "client"}, .helper = {tid + 1, tid + 1, "helper"},
                          .server = {tid + 2, tid + 2, "server"}};
    snprintf(core->idle.name, sizeof(core->idle.name), "swapper/%u", id % 10000);
    cpu->host = host;
    cpu->id = id;
    cpu->now = SXT_SECOND;
    cpu->current = &core->idle;
    const struct thread *threads[] = {&core->client, &core->helper, &core->server};
    for (size_t i = 0; i < SXT_COUNT(threads); i++)
        TRACE(cpu, DUMP, threads[i]->tid, threads[i]->pid, 1, TEXT(threads[i]->name), 5);
}

static bool parse_options(int argc, char **argv)
{
    for (int option; (option = getopt(argc, argv, "h:c:r:w:f:j:i:s:ldu")) != -1;) {
        uint64_t *number = option == 'h'   ? &options.hosts
                           : option == 'c' ? &options.cpus
                           : option == 'r' ? &options.requests
                           : option == 'w' ? &options.work
                           : option == 'f' ? &options.forks
                           : option == 'j' ? &options.jobs
                           : option == 'i' ? &options.ids
                           : option == 's' ? &options.connections
                                           : NULL;
        char *end = "";
        if (number)
            *number = strtoull(optarg, &end, 10);
        options.linger |= option == 'l';
        options.unique |= option == 'u';
        options.deaf |= option == 'd';
        if (option == '?' || *end)
            return false;
    }
    return optind == argc - 1 && options.ids && options.hosts - 1 < 10000 && options.cpus - 2 < 4095;
}

int main(int argc, char **argv)
{
    if (!parse_options(argc, argv)) {
        fputs("usage: simulate [OPTION...] NEW-FOLDER\n"
              "  -h N  hosts, 1 to 10000 (1)\n"
              "  -c N  CPUs of each, 2 to 4096 (4)\n"
              "  -r N  requests in all (1000)\n"
              "  -w N  steps of work that each side of a request takes (8)\n"
              "  -f N  threads that each request starts (0)\n"
              "  -l    those threads linger, rather than exit\n"
              "  -j N  processes that each request runs, each with a name and a file of its own (0)\n"
              "  -i N  ids that new threads and processes take in turn (4000000)\n"
              "  -s N  in place of all that, the first host serves untraced clients on N connections\n"
              "  -u    each request has futexes and a connection of its own\n"
              "  -d    after 1000 requests, record no more ends, receives, completions or frees\n",
              stderr);
        return 2;
    }
    size_t count = options.hosts * options.cpus;
    struct cpu *cpus = calloc(count, sizeof(*cpus));
    if (!cpus || !(cores = calloc(count, sizeof(*cores)))) {
        perror("simulate");
        free(cpus);
        return 1;
    }
    for (uint32_t host = 0; host < options.hosts; host++)
        start_tracing(argv[optind], host, &cpus[host * options.cpus], (uint32_t)options.cpus);
    for (size_t i = 0; i < count; i++)
        boot(&cores[i], &cpus[i], (uint32_t)(i / options.cpus), (uint32_t)(i % options.cpus));
    if (options.connections)
        serve(cpus, options.cpus, options.connections, options.requests);
    for (; !options.connections && request < options.requests; request++)
        make_request(&cores[random_below(count)]);
    uint64_t end = 0;
    for (size_t i = 0; i < count; i++)
        end = SXT_MAX(end, cpus[i].now);
    for (size_t i = 0; i < count; i++) {
        cpus[i].now = end;
        stop_tracing(&cpus[i]);
    }
    free(cpus);
    free(cores);
    return 0;
}
