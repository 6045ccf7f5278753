#include "import/perf/comms.h"

#include <stdio.h>

enum { KEPT_EXITS = 1 << 14, MOST_THREADS = 500000 + KEPT_EXITS };

void sxt_perf_comms_deinit(struct sxt_perf_comms *comms)
{
    free(comms->threads.items);
    free(comms->exits.items);
    sxt_map_deinit(&comms->places);
}

const char *sxt_perf_make_up_comm(struct sxt_perf_comms *comms, int32_t tid)
{
    static const char idle[SXT_PERF_COMM_BYTES] = "swapper";
    if (!tid)
        return idle;
    char own[SXT_PERF_COMM_BYTES] = {0};
    snprintf(own, sizeof(own), ":%d", tid);
    return memcpy(comms->made, own, sizeof(own));
}

static struct sxt_perf_comm *find(const struct sxt_perf_comms *comms, int32_t tid)
{
    uint32_t place = sxt_map_get(&comms->places, (uint32_t)tid);
    return place == SXT_NONE ? NULL : &comms->threads.items[place];
}

static struct sxt_error *forget(struct sxt_perf_comms *comms, int32_t tid)
{
    uint32_t place = sxt_map_remove(&comms->places, (uint32_t)tid);
    if (place == SXT_NONE || place == --comms->threads.count)
        return NULL;
    comms->threads.items[place] = comms->threads.items[comms->threads.count];
    return sxt_map_put(&comms->places, (uint32_t)comms->threads.items[place].tid, place);
}

static struct sxt_error *give_name(struct sxt_perf_comms *comms, int32_t tid, struct sxt_str name)
{
    struct sxt_perf_comm named = {.tid = tid}, *known = find(comms, tid);
    memcpy(named.text, name.data, SXT_MIN(name.length, sizeof(named.text)));
    if (known)
        *known = named;
    if (known || comms->threads.count >= MOST_THREADS)
        return NULL;
    SXT_TRY(SXT_PUSH(&comms->threads, named));
    return sxt_map_put(&comms->places, (uint32_t)tid, (uint32_t)comms->threads.count - 1);
}

static struct sxt_error *note_exit(struct sxt_perf_comms *comms, int32_t tid)
{
    uint32_t place = comms->exit_count++ % KEPT_EXITS;
    SXT_TRY(SXT_REACH(&comms->exits, place));
    const struct sxt_perf_comm *oldest = find(comms, comms->exits.items[place]);
    if (oldest && oldest->exit == place + 1)
        SXT_TRY(forget(comms, oldest->tid));
    struct sxt_perf_comm *thread = find(comms, tid);
    if (thread)
        thread->exit = place + 1;
    comms->exits.items[place] = tid;
    return NULL;
}

struct sxt_error *sxt_perf_comms_update(struct sxt_perf_comms *comms, const struct sxt_sideband *record)
{
    const struct sxt_sideband_head *head = &record->head;
    if (head->kind == SXT_SIDEBAND_NAME)
        return give_name(comms, head->tid, record->text);
    if (head->kind == SXT_SIDEBAND_EXIT)
        return note_exit(comms, head->tid);
    if (head->kind != SXT_SIDEBAND_FORK)
        return NULL;
    if (head->other_tid && !find(comms, head->other_tid))
        return forget(comms, head->tid);
    return give_name(comms, head->tid,
                     (struct sxt_str){sxt_perf_comm_of(comms, head->other_tid), SXT_PERF_COMM_BYTES});
}
