// A thread's group had used up its quota of CPU time. Evidence: the thread could run, and its CPU went idle
// all the same. Who used the quota is the one that ran most just before, of those that were then held back
// too.
#include "explain/cause.h"

#define LONGEST_PERIOD SXT_SECOND
enum { MOST_SWITCHES = 1 << 16 };

static bool recognize(const struct sxt_path_place *at, struct sxt_cause_description *ret)
{
    if (!at->segment->passed_over)
        return false;
    ret->detail = SXT_PHRASE({.words = "its group's quota was used up"});
    ret->predicate = SXT_PHRASE({.words = " could run, but its group's CPU quota was used up"});
    return true;
}

static struct sxt_error *add_cpu_time(struct sxt_edge_reader *edges, uint32_t cpu, sxt_ns until,
                                      struct sxt_map *microseconds)
{
    const struct sxt_edge *edge;
    sxt_ns since = sxt_ns_sub(until, LONGEST_PERIOD);
    SXT_TRY(sxt_edge_seek(edges, cpu, since, &edge));
    for (size_t i = 0; edge && edge->start < until && i < MOST_SWITCHES; i++) {
        uint32_t sum = sxt_map_get(microseconds, edge->about);
        sxt_ns time = SXT_MIN(edge->end, until) - SXT_MAX(edge->start, since);
        if (edge->kind == SXT_EDGE_RUNNING && edge->about != SXT_NONE)
            SXT_TRY(sxt_map_put(microseconds, edge->about,
                                (sum == SXT_NONE ? 0 : sum) + (uint32_t)(time / 1000)));
        SXT_TRY(sxt_edge_next(edges, &edge));
    }
    return NULL;
}

static struct sxt_error *find_culprit(struct sxt_explainer *explainer, struct sxt_share *share)
{
    const struct sxt_segment *segment = &share->longest;
    const struct sxt_world *world = explainer->result.world;
    const struct sxt_graph *graph = world->execution[segment->host];
    sxt_ns now = sxt_transform_invert(world->transforms[segment->host],
                                      segment->start + sxt_segment_length(segment) / 2);
    SXT_AUTO(sxt_map) struct sxt_map microseconds = {0};
    struct sxt_edge_reader *edges;
    SXT_TRY(sxt_world_edges(&explainer->reader, segment->host, &edges));
    for (int64_t id = 0; id < SXT_MAX_CPUS; id++) {
        uint32_t cpu = sxt_graph_find(graph, segment->host, SXT_OBJECT_CPU, id, now);
        SXT_TRY(cpu == SXT_NONE ? NULL : add_cpu_time(edges, cpu, now, &microseconds));
    }
    uint64_t all = 0;
    uint32_t most = 0, greediest = SXT_NONE;
    for (size_t i = 0; i < microseconds.capacity; i++) {
        uint32_t thread = (uint32_t)microseconds.slots[i].key, time = microseconds.slots[i].value;
        struct sxt_arrival state = {0};
        SXT_TRY(time == SXT_NONE ? NULL
                                 : sxt_world_look(&explainer->reader, segment->host, thread, now, &state));
        if (state.own.kind != SXT_EDGE_PREEMPTED ||
            state.own.end - state.own.start < sxt_segment_length(segment) / 2)
            continue;
        all += time;
        greediest = time > most ? thread : greediest;
        most = SXT_MAX(most, time);
    }
    if (most <= all / 2)
        return NULL;
    share->blame.culprit = sxt_graph_object(graph, greediest);
    share->predicate.terms[1] =
        (struct sxt_phrase_term){", mostly by ", SXT_TERM_THREAD, .object = share->blame.culprit};
    return NULL;
}

const struct sxt_cause_type sxt_throttled_cause = {
    .word = "throttled",
    .advice = "Look at the group's cpu.max and cpu.stat, and at what else runs in it.",
    .recognize = recognize,
    .add_details = find_culprit,
};
