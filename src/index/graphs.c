#include "index/graphs.h"

#include <unistd.h>

#include "base/parallel.h"
#include "kernel/execution.h"
#include "kernel/recorder.h"
#include "match/packets.h"
#include "sync/solution.h"

// What takes the place of a file that turns out to be damaged.
struct spare {
    const struct sxt_set *set;
    struct sxt_graph_file *damaged, file;
};

struct sxt_graphs {
    const struct sxt_set *set;
    const struct sxt_replay_partner *partner; // While it is being opened; or NULL.
    bool packets_come_later;
    struct sxt_world world;
    struct sxt_graph_file *files; // By host, and then that of the packets.
    struct spare *spares;         // Likewise.
    struct sxt_arena arena;
};

struct graph_job {
    const struct sxt_graphs *graphs;
    struct sxt_graph_file *file;
    struct sxt_graph_writer *writer;
    bool replayed, complete;
    struct sxt_packets *packets;
};

// Runs the machine for the graph, and for any other observers too.
static struct sxt_error *replay(void *context, struct sxt_machine *machine, const struct sxt_observer *others,
                                size_t count)
{
    struct graph_job *job = context;
    if (job->replayed) // The other's file has to be written again, elsewhere.
        return sxt_machine_run(machine, others, count);
    job->replayed = true;
    SXT_TRY(sxt_write_execution(machine, job->writer, others, count));
    job->complete = true;
    return NULL;
}

static struct sxt_error *replay_with_partner(struct graph_job *job)
{
    const struct sxt_replay_partner *partner = job->graphs->partner;
    return partner ? partner->open(partner->context, job->file->host, replay, job) : NULL;
}

static struct sxt_error *replay_alone(struct graph_job *job, int fd, const char *path)
{
    SXT_AUTO(sxt_graph_writer) struct sxt_graph_writer *writer = NULL;
    SXT_AUTO(sxt_machine) struct sxt_machine *machine = NULL;
    if (ftruncate(fd, 0) != 0 || lseek(fd, 0, SEEK_SET) != 0)
        return sxt_fail_errno(path, "write");
    SXT_TRY(sxt_graph_writer_create(fd, path, &writer));
    SXT_TRY(sxt_machine_create(job->graphs->set, job->file->host, &machine));
    SXT_TRY(replay(&(struct graph_job){job->graphs, job->file, .writer = writer}, machine, NULL, 0));
    return sxt_graph_finish(writer);
}

static struct sxt_error *build(void *context, int fd, const char *path)
{
    struct graph_job job = *(struct graph_job *)context;
    SXT_AUTO(sxt_graph_writer) struct sxt_graph_writer *writer = NULL;
    SXT_TRY(sxt_graph_writer_create(fd, path, &writer));
    job.writer = writer;
    job.complete = !job.file->host;
    SXT_TRY(job.file->host ? replay_with_partner(&job) : sxt_packet_graph(job.packets, writer));
    return job.complete ? sxt_graph_finish(writer) : replay_alone(&job, fd, path);
}

static struct sxt_error *gather_packets(void *context)
{
    struct graph_job *job = context;
    return sxt_packets_gather(job->graphs->set, SXT_PACKETS_FOR_GRAPH, &job->packets);
}

static struct sxt_error *open_file(void *context, int fd, const char *path)
{
    struct sxt_graph_file *file = ((struct graph_job *)context)->file;
    return sxt_graph_open(fd, path, file->host ? file->host->index : 0, &file->graph);
}

unsigned sxt_graphs_version(void)
{
    return SXT_EXECUTION_VERSION << 20 | SXT_PACKETS_VERSION << 10 | SXT_KERNEL_MODEL_VERSION;
}

static struct sxt_error *open_cached(const struct sxt_graphs *graphs, struct sxt_graph_file *file)
{
    struct graph_job job = {.graphs = graphs, .file = file};
    struct sxt_file_recipe recipe = {
        .kind = file->host ? "execution" : "packets",
        .version = sxt_graphs_version(),
        .context = &job,
        .gather = file->host ? NULL : gather_packets,
        .build = build,
        .open = open_file,
    };
    struct sxt_error *err = sxt_cached_file_open(graphs->set, file->host, &recipe, &file->cached);
    sxt_packets_destroy(job.packets);
    return err;
}

static struct sxt_error *rebuild(void *context, int *fd)
{
    struct spare *spare = context;
    sxt_cached_file_discard(&spare->damaged->cached);
    spare->file.host = spare->damaged->host;
    SXT_TRY(open_cached(&(struct sxt_graphs){.set = spare->set}, &spare->file));
    sxt_graph_destroy(SXT_TAKE(spare->file.graph));
    *fd = spare->file.cached.entry.fd;
    return NULL;
}

static struct sxt_error *open_one(struct sxt_graphs *graphs, size_t index)
{
    const struct sxt_set *set = graphs->set;
    struct sxt_graph_file *file = &graphs->files[index];
    file->host = index < set->host_count ? &set->hosts[index] : NULL;
    if (file->host && !sxt_host_is_ours(set, file->host))
        return NULL;
    if (!(sxt_kernel_kinds(set, file->host) & (file->host ? SXT_KIND(SWITCH) : SXT_NET_KINDS)))
        return NULL;
    SXT_TRY(open_cached(graphs, file));
    graphs->spares[index] = (struct spare){.set = set, .damaged = file};
    if (file->host || !set->team) // One peer cannot call the others to build the packet graph.
        sxt_graph_mend_with(file->graph, rebuild, &graphs->spares[index]);
    return NULL;
}

static struct sxt_error *open_task(void *context, unsigned worker, size_t task)
{
    (void)worker;
    struct sxt_graphs *graphs = context;
    if (graphs->packets_come_later)
        return open_one(graphs, task);
    // The packets of all hosts are the longest task, so they go first.
    return open_one(graphs, task ? task - 1 : graphs->set->host_count);
}

static struct sxt_error *open_packets(void *context)
{
    struct sxt_graphs *graphs = context;
    SXT_TRY(open_one(graphs, graphs->set->host_count));
    graphs->world.packets = graphs->files[graphs->set->host_count].graph;
    graphs->world.open_packets = NULL;
    return NULL;
}

static struct sxt_error *open_graphs(const struct sxt_set *set, const struct sxt_replay_partner *partner,
                                     bool lazily, struct sxt_graphs **ret)
{
    SXT_AUTO(sxt_graphs) struct sxt_graphs *graphs = SXT_TRY_ALLOC(calloc(1, sizeof(*graphs)));
    size_t hosts = set->host_count;
    graphs->set = set;
    graphs->partner = partner;
    graphs->files = SXT_TRY_NEW_ARRAY(&graphs->arena, struct sxt_graph_file, hosts + 1);
    graphs->spares = SXT_TRY_NEW_ARRAY(&graphs->arena, struct spare, hosts + 1);
    const struct sxt_graph **execution = SXT_TRY_NEW_ARRAY(&graphs->arena, const struct sxt_graph *, hosts);
    struct sxt_transform *transforms = SXT_TRY_NEW_ARRAY(&graphs->arena, struct sxt_transform, hosts);
    uint32_t *clocks = SXT_TRY_NEW_ARRAY(&graphs->arena, uint32_t, hosts);
    // A team builds the packet graph together, which it cannot do while its threads are reading.
    graphs->packets_come_later = set->team || lazily;
    SXT_TRY(sxt_parallel_for(set->jobs, hosts + !graphs->packets_come_later, open_task, graphs));
    if (set->team)
        SXT_TRY(open_one(graphs, hosts));
    for (size_t i = 0; i < hosts; i++) {
        execution[i] = graphs->files[i].graph;
        transforms[i] = set->hosts[i].transform;
        uint32_t reference = set->solution ? set->solution->hosts[i].reference : (uint32_t)i;
        clocks[i] = set->hosts[i].offset == set->hosts[reference].offset ? reference : (uint32_t)i;
    }
    graphs->world = (struct sxt_world){(uint32_t)hosts, execution,
                                       transforms,      graphs->files[hosts].graph,
                                       clocks,          lazily && !set->team ? open_packets : NULL,
                                       graphs};
    *ret = SXT_TAKE(graphs);
    return NULL;
}

struct sxt_error *sxt_graphs_open(const struct sxt_set *set, const struct sxt_replay_partner *partner,
                                  struct sxt_graphs **ret)
{
    return open_graphs(set, partner, false, ret);
}

struct sxt_error *sxt_graphs_open_lazily(const struct sxt_set *set, const struct sxt_replay_partner *partner,
                                         struct sxt_graphs **ret)
{
    return open_graphs(set, partner, true, ret);
}

void sxt_graph_file_deinit(struct sxt_graph_file *file)
{
    if (file->graph && sxt_graph_is_damaged(file->graph))
        sxt_cached_file_discard(&file->cached);
    sxt_graph_destroy(SXT_TAKE(file->graph));
    sxt_cached_file_deinit(&file->cached);
}

void sxt_graphs_destroy(struct sxt_graphs *graphs)
{
    if (!graphs)
        return;
    for (size_t i = 0; graphs->files && graphs->spares && i <= graphs->set->host_count; i++) {
        sxt_graph_file_deinit(&graphs->files[i]);
        sxt_graph_file_deinit(&graphs->spares[i].file);
    }
    sxt_arena_deinit(&graphs->arena);
    free(graphs);
}

const struct sxt_world *sxt_graphs_world(const struct sxt_graphs *graphs)
{
    return &graphs->world;
}

const struct sxt_graph_file *sxt_graphs_files(const struct sxt_graphs *graphs)
{
    return graphs->files;
}
