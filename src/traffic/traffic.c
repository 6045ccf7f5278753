#include "traffic/traffic.h"

#include "base/pack.h"
#include "base/parallel.h"
#include "index/clocks.h"
#include "kernel/recorder.h"
#include "traffic/observer.h"

// It changes whenever the same trace would give another log.
enum { VERSION = 8 };
// For all hosts. The logs are gone through several times, which is slow in a mapped file.
enum { MEMORY = 128 << 20 };

struct log_job {
    struct sxt_traffic *traffic;
    const struct sxt_host *host;
    sxt_replay_fn *run; // Or NULL.
    void *run_context;
    // Of a replay that another observer has asked for; or NULL.
    struct sxt_machine *machine;
    const struct sxt_observer *other;
    bool is_built;
};

static bool has_calls(const struct sxt_set *set, const struct sxt_host *host)
{
    uint64_t needed = SXT_KIND(SWITCH) | SXT_KIND(SYSCALL_ENTRY) | SXT_KIND(SYSCALL_EXIT);
    return sxt_host_is_ours(set, host) && (sxt_kernel_kinds(set, host) & needed) == needed;
}

bool sxt_traffic_is_traced(const struct sxt_set *set)
{
    for (size_t i = 0; i < set->host_count; i++) {
        if (!set->team && has_calls(set, &set->hosts[i]))
            return true;
    }
    return false;
}

static struct sxt_error *observe(const struct log_job *job, struct sxt_io_log *log)
{
    SXT_AUTO(sxt_machine) struct sxt_machine *own = NULL;
    SXT_AUTO(sxt_io_observer) struct sxt_io_observer observer = {0};
    struct sxt_observer hooks[2] = {[1] = job->other ? *job->other : (struct sxt_observer){0}};
    SXT_TRY(job->machine ? NULL : sxt_machine_create(job->traffic->set, job->host, &own));
    struct sxt_machine *machine = own ? own : job->machine;
    SXT_TRY(sxt_io_observer_init(&observer, machine, log, hooks));
    observer.guest = job->traffic->guest;
    observer.guest_context = observer.guest ? observer.guest->join(observer.guest, machine) : NULL;
    size_t count = job->other ? 2 : 1;
    SXT_TRY(job->run ? job->run(job->run_context, machine, hooks, count)
                     : sxt_machine_run(machine, hooks, count));
    return sxt_io_observer_finish(&observer);
}

static struct sxt_io_log *empty_log(const struct log_job *job)
{
    struct sxt_io_log *log = &job->traffic->logs[job->host->index];
    sxt_io_log_deinit(log);
    sxt_io_log_init(log, MEMORY / job->traffic->set->host_count);
    return log;
}

static struct sxt_error *build(void *context, int fd, const char *path)
{
    struct log_job *job = context;
    if (!job->is_built) {
        SXT_TRY(observe(job, empty_log(job)));
        SXT_TRY(sxt_make_exchanges(&job->traffic->logs[job->host->index]));
        SXT_TRY(sxt_find_owners(&job->traffic->logs[job->host->index]));
    }
    if (!job->traffic->logs[job->host->index].exchanges.count) // Pipes and the like are not worth keeping.
        empty_log(job);
    job->is_built = true;
    return sxt_io_log_save(&job->traffic->logs[job->host->index], (struct sxt_file_place){fd, path, 0});
}

static struct sxt_error *load(void *context, int fd, const char *path)
{
    const struct log_job *job = context;
    return job->is_built ? NULL : sxt_io_log_load(empty_log(job), (struct sxt_file_place){fd, path, 0});
}

static struct sxt_error *do_job(struct log_job *job)
{
    struct sxt_cached_file *file = &job->traffic->files[job->host->index];
    if (file->entry.path || !has_calls(job->traffic->set, job->host))
        return NULL;
    struct sxt_file_recipe recipe = {.kind = "traffic",
                                     .version = VERSION << 10 | SXT_KERNEL_MODEL_VERSION,
                                     .context = job,
                                     .build = build,
                                     .open = load};
    return sxt_cached_file_open(job->traffic->set, job->host, &recipe, file);
}

static struct sxt_error *open_log(void *context, const struct sxt_host *host, sxt_replay_fn *run,
                                  void *run_context)
{
    return do_job(&(struct log_job){context, host, run, .run_context = run_context});
}

static struct sxt_error *open_task(void *context, unsigned worker, size_t task)
{
    (void)worker;
    return open_log(context, &((struct sxt_traffic *)context)->set->hosts[task], NULL, NULL);
}

struct indexing {
    struct sxt_traffic *traffic;
    const struct sxt_replay_partner *partner;
};

static struct sxt_error *join_replay(void *context, struct sxt_machine *machine,
                                     const struct sxt_observer *others, size_t count)
{
    struct log_job job = *(struct log_job *)context;
    job.machine = machine;
    job.other = others;
    SXT_TRY(do_job(&job));
    return job.is_built ? NULL : job.run(job.run_context, machine, others, count);
}

static struct sxt_error *index_in_replay(void *context, const struct sxt_host *host, sxt_replay_fn *run,
                                         void *run_context)
{
    const struct indexing *self = context;
    return self->partner->open(self->partner->context, host, join_replay,
                               &(struct log_job){self->traffic, host, run, .run_context = run_context});
}

static struct sxt_error *create(const struct sxt_set *set, struct sxt_traffic **ret)
{
    struct sxt_traffic *traffic = *ret = SXT_TRY_ALLOC(calloc(1, sizeof(*traffic)));
    traffic->set = set;
    traffic->files = SXT_TRY_ALLOC(calloc(set->host_count + 1, sizeof(*traffic->files)));
    traffic->logs = SXT_TRY_ALLOC(calloc(set->host_count + 1, sizeof(*traffic->logs)));
    return NULL;
}

struct sxt_error *sxt_traffic_index(const struct sxt_set *set, const struct sxt_replay_partner *partner,
                                    struct sxt_graphs **ret)
{
    SXT_AUTO(sxt_traffic) struct sxt_traffic *traffic = NULL;
    SXT_TRY(create(set, &traffic));
    SXT_TRY(sxt_graphs_open(
        set, &(struct sxt_replay_partner){index_in_replay, &(struct indexing){traffic, partner}}, ret));
    return sxt_parallel_for(set->jobs, set->host_count, open_task, traffic);
}

static uint64_t thread_key(uint32_t host, int64_t tid)
{
    return (uint64_t)host << 40 ^ (uint64_t)tid;
}

// With SXT_NONE for a host, it is that of any host's listener.
static uint64_t listener_key(uint32_t host, const uint8_t address[16], uint16_t port)
{
    return sxt_hash_bytes(address, 16, (uint64_t)host << 16 | port);
}

static struct sxt_error *add_listener(struct sxt_traffic *traffic, uint32_t host,
                                      const struct sxt_exchange *request)
{
    const struct sxt_io_log *log = &traffic->logs[host];
    const struct sxt_flow *flow = &sxt_socket_at(log, request->socket)->flow;
    uint64_t key = listener_key(host, flow->source, flow->source_port);
    if (request->is_call || request->first == SXT_NONE || !flow->source_port ||
        sxt_map_get(&traffic->listener_of, key) != SXT_NONE)
        return NULL;
    uint32_t number = (uint32_t)traffic->listeners.count;
    SXT_TRY(sxt_map_put(&traffic->listener_of, key, number));
    if (!sxt_is_loopback(flow->source))
        SXT_TRY(sxt_map_put(&traffic->listener_of, listener_key(SXT_NONE, flow->source, flow->source_port),
                            number));
    return SXT_PUSH(&traffic->listeners,
                    ((struct sxt_listener){host, sxt_action_at(log, request->first)->thread}));
}

static struct sxt_error *index_host(struct sxt_traffic *traffic, uint32_t host)
{
    const struct sxt_io_log *log = &traffic->logs[host];
    for (uint32_t i = 0; i < log->threads.count; i++) {
        struct sxt_io_thread *thread = sxt_io_thread_at(log, i);
        thread->earlier = sxt_map_get(&traffic->thread_of, thread_key(host, thread->tid));
        SXT_TRY(sxt_map_put(&traffic->thread_of, thread_key(host, thread->tid), i));
    }
    for (uint32_t i = 0; i < log->exchanges.count; i++)
        SXT_TRY(add_listener(traffic, host, sxt_exchange_at(log, i)));
    traffic->is_partial |= (traffic->set->hosts[host].kernel && !log->exchanges.count) ||
                           !sxt_clocks_are_tied(traffic->set, 0, host);
    return NULL;
}

struct sxt_error *sxt_traffic_open(const struct sxt_set *set, bool with_graphs,
                                   struct sxt_replay_guest *guest, struct sxt_traffic **ret)
{
    SXT_AUTO(sxt_traffic) struct sxt_traffic *traffic = NULL;
    SXT_TRY(create(set, &traffic));
    traffic->guest = guest;
    if (with_graphs)
        SXT_TRY(
            sxt_graphs_open_lazily(set, &(struct sxt_replay_partner){open_log, traffic}, &traffic->graphs));
    SXT_TRY(sxt_parallel_for(set->jobs, set->host_count, open_task, traffic));
    for (uint32_t i = 0; i < set->host_count; i++)
        SXT_TRY(index_host(traffic, i));
    SXT_TRY(sxt_join_peers(traffic));
    *ret = SXT_TAKE(traffic);
    return NULL;
}

void sxt_traffic_destroy(struct sxt_traffic *traffic)
{
    if (!traffic)
        return;
    for (size_t i = 0; traffic->logs && i < traffic->set->host_count; i++) {
        sxt_io_log_deinit(&traffic->logs[i]);
        sxt_cached_file_deinit(&traffic->files[i]);
    }
    sxt_graphs_destroy(traffic->graphs);
    free(traffic->logs);
    free(traffic->files);
    free(traffic->listeners.items);
    sxt_map_deinit(&traffic->listener_of);
    sxt_map_deinit(&traffic->thread_of);
    sxt_interner_deinit(&traffic->connections);
    free(traffic);
}

const struct sxt_listener *sxt_listener_of(const struct sxt_traffic *traffic, uint32_t host,
                                           const struct sxt_exchange *exchange)
{
    const struct sxt_flow *own = &sxt_socket_at(&traffic->logs[host], exchange->socket)->flow;
    struct sxt_flow flow = exchange->is_call ? sxt_flow_reversed(own) : *own;
    uint32_t number = sxt_map_get(&traffic->listener_of, listener_key(host, flow.source, flow.source_port));
    if (number == SXT_NONE && exchange->is_call)
        number = sxt_map_get(&traffic->listener_of, listener_key(SXT_NONE, flow.source, flow.source_port));
    return number == SXT_NONE ? NULL : &traffic->listeners.items[number];
}

uint32_t sxt_traffic_thread(const struct sxt_traffic *traffic, uint32_t host, int64_t tid, sxt_ns own_time)
{
    uint32_t number = sxt_map_get(&traffic->thread_of, thread_key(host, tid));
    while (number != SXT_NONE && sxt_io_thread_at(&traffic->logs[host], number)->born > own_time)
        number = sxt_io_thread_at(&traffic->logs[host], number)->earlier;
    return number;
}

uint32_t sxt_traffic_request(const struct sxt_traffic *traffic, uint32_t host, int64_t tid, sxt_ns own_time)
{
    const struct sxt_io_log *log = &traffic->logs[host];
    uint32_t number = sxt_traffic_thread(traffic, host, tid, own_time);
    const struct sxt_io_thread *thread = number == SXT_NONE ? NULL : sxt_io_thread_at(log, number);
    size_t count = thread ? sxt_actions_before(log, thread, sxt_ns_add(own_time, 1)) : 0;
    return count ? sxt_request_of(log, sxt_action_at(log, sxt_nth_action(log, thread, count - 1))) : SXT_NONE;
}

struct sxt_error *sxt_traffic_connection(struct sxt_traffic *traffic, const struct sxt_socket *socket,
                                         const struct sxt_resource **ret)
{
    SXT_AUTO(sxt_text) struct sxt_text bytes = {0};
    struct sxt_flow flow = sxt_flow_reversed(&socket->flow);
    uint32_t number;
    *ret = NULL;
    if (!sxt_flow_has_addresses(&flow))
        return NULL;
    sxt_pack_connection(&bytes, &flow);
    SXT_TRY(sxt_text_error(&bytes));
    SXT_TRY(sxt_intern(&traffic->connections, sxt_packed(&bytes), &number));
    *ret = (const struct sxt_resource *)traffic->connections.strings.items[number].data;
    return NULL;
}
