#include "sync/causal.h"

struct sxt_error *sxt_causality_add(struct sxt_causality *causality, const struct sxt_route_ends *route,
                                    const struct sxt_message *message)
{
    size_t number = causality->ends.count / 2;
    SXT_TRY(SXT_PUSH(&causality->ends,
                     (struct sxt_message_end){.own = message->sent, .host = route->from, .message = number}));
    return SXT_PUSH(&causality->ends,
                    (struct sxt_message_end){
                        .own = message->received, .host = route->to, .receives = true, .message = number});
}

static int by_host_and_time(const void *left, const void *right)
{
    const struct sxt_message_end *a = left, *b = right;
    if (a->host != b->host)
        return SXT_COMPARE(a->host, b->host);
    return a->own != b->own ? SXT_COMPARE(a->own, b->own) : SXT_COMPARE(a->message, b->message);
}

static struct sxt_error *find_instants(struct sxt_causality *causality, const struct sxt_solution *solution)
{
    struct sxt_message_end *ends = causality->ends.items;
    size_t count = causality->ends.count;
    SXT_AUTO_FREE size_t *instant_of = SXT_TRY_ALLOC(calloc(count + 1, sizeof(*instant_of)));
    SXT_SORT(&causality->ends, by_host_and_time);
    for (size_t i = 0; i < count; i++) {
        struct sxt_causal_host *host = &causality->hosts[ends[i].host];
        if (!host->end)
            host->next = host->first = causality->instant_count;
        if (!host->end || ends[i].own != ends[i - 1].own)
            causality->instants[causality->instant_count++] = (struct sxt_instant){
                .own = ends[i].own,
                .corrected = sxt_transform_apply(solution->hosts[ends[i].host].transform, ends[i].own),
                .host = ends[i].host,
                .first_end = i};
        host->end = causality->instant_count;
        instant_of[2 * ends[i].message + ends[i].receives] = host->end - 1;
    }
    causality->instants[causality->instant_count].first_end = count;
    for (size_t i = 0; i < count; i++)
        ends[i].peer = instant_of[2 * ends[i].message + !ends[i].receives];
    return NULL;
}

// Puts instants in an order in which each follows its host's earlier ones, and the sending of what it
// receives.
struct causal_sweep {
    struct sxt_causality *causality;
    uint32_t *ready, ready_count; // Hosts that may be able to go on.
    size_t done;
};

static void wake(struct causal_sweep *sweep, uint32_t host)
{
    if (!sweep->causality->hosts[host].queued)
        sweep->ready[sweep->ready_count++] = host;
    sweep->causality->hosts[host].queued = true;
}

static uint32_t peer_host(const struct sxt_causality *causality, size_t end)
{
    return causality->instants[causality->ends.items[end].peer].host;
}

static void advance(struct causal_sweep *sweep, struct sxt_causal_host *host)
{
    struct sxt_causality *causality = sweep->causality;
    const struct sxt_message_end *ends = causality->ends.items;
    for (; host->next < host->end; host->next++) {
        size_t first = causality->instants[host->next].first_end,
               end = causality->instants[host->next + 1].first_end;
        for (host->blocker = SXT_MAX(host->blocker, first); host->blocker < end; host->blocker++) {
            const struct sxt_message_end *at = &ends[host->blocker];
            if (at->receives && !at->dropped &&
                at->peer >= causality->hosts[peer_host(causality, host->blocker)].next)
                return;
        }
        causality->order[sweep->done++] = host->next;
        for (size_t i = first; i < end; i++)
            if (!ends[i].receives)
                wake(sweep, peer_host(causality, i));
    }
}

static uint32_t awaited_host(const struct sxt_causality *causality, uint32_t host)
{
    return peer_host(causality, causality->hosts[host].blocker);
}

static sxt_ns awaited_delay(const struct sxt_causality *causality, uint32_t host)
{
    const struct sxt_causal_host *line = &causality->hosts[host];
    return sxt_ns_sub(causality->instants[line->next].corrected,
                      causality->instants[causality->ends.items[line->blocker].peer].corrected);
}

// Every unfinished host waits for another, so some wait in a circle. Its most inverted message is dropped.
static void break_circle(struct causal_sweep *sweep, uint32_t host_count)
{
    struct sxt_causality *causality = sweep->causality;
    uint32_t start = 0;
    while (causality->hosts[start].next == causality->hosts[start].end)
        start++;
    for (uint32_t i = 0; i < host_count; i++)
        start = awaited_host(causality, start);
    uint32_t worst = start;
    for (uint32_t host = awaited_host(causality, start); host != start; host = awaited_host(causality, host))
        if (awaited_delay(causality, host) < awaited_delay(causality, worst))
            worst = host;
    struct sxt_message_end *ends = causality->ends.items, *received = &ends[causality->hosts[worst].blocker];
    struct sxt_message_end *sent = &ends[causality->instants[received->peer].first_end];
    while (sent->message != received->message)
        sent++;
    sent->dropped = received->dropped = true;
    causality->dropped++;
    wake(sweep, worst);
}

struct sxt_error *sxt_causality_order(struct sxt_causality *causality, const struct sxt_solution *solution)
{
    struct sxt_arena *arena = &causality->arena;
    causality->instants = SXT_TRY_NEW_ARRAY(arena, struct sxt_instant, causality->ends.count + 1);
    causality->order = SXT_TRY_NEW_ARRAY(arena, size_t, causality->ends.count + 1);
    causality->hosts = SXT_TRY_NEW_ARRAY(arena, struct sxt_causal_host, solution->host_count);
    struct causal_sweep sweep = {.causality = causality,
                                 .ready = SXT_TRY_NEW_ARRAY(arena, uint32_t, solution->host_count)};
    SXT_TRY(find_instants(causality, solution));
    for (uint32_t host = 0; host < solution->host_count; host++)
        wake(&sweep, host);
    while (sweep.done < causality->instant_count) {
        if (!sweep.ready_count)
            break_circle(&sweep, solution->host_count);
        struct sxt_causal_host *host = &causality->hosts[sweep.ready[--sweep.ready_count]];
        host->queued = false;
        advance(&sweep, host);
    }
    return NULL;
}

// From the last instant back: how late each may be, if the pinned ones after it are to stay.
static bool find_latest(struct sxt_causality *causality, sxt_ns margin)
{
    const struct sxt_message_end *ends = causality->ends.items;
    for (size_t step = causality->instant_count; step--;) {
        size_t at = causality->order[step];
        struct sxt_instant *instant = &causality->instants[at];
        const struct sxt_causal_host *host = &causality->hosts[instant->host];
        sxt_ns latest = at + 1 < host->end ? instant[1].latest : SXT_NS_MAX;
        for (size_t i = instant->first_end; i < instant[1].first_end; i++)
            if (!ends[i].receives && !ends[i].dropped)
                latest = SXT_MIN(latest, sxt_ns_sub(causality->instants[ends[i].peer].latest, margin));
        if (host->pinned && latest < instant->corrected)
            return false;
        instant->latest = host->pinned ? instant->corrected : latest;
    }
    return true;
}

bool sxt_causality_enforce(struct sxt_causality *causality, sxt_ns margin)
{
    if (!find_latest(causality, margin))
        return false;
    const struct sxt_message_end *ends = causality->ends.items;
    for (size_t step = 0; step < causality->instant_count; step++) {
        size_t at = causality->order[step];
        struct sxt_instant *instant = &causality->instants[at];
        struct sxt_causal_host *host = &causality->hosts[instant->host];
        sxt_ns time =
            at > host->first ? SXT_MAX(instant->corrected, instant[-1].corrected) : instant->corrected;
        for (size_t i = instant->first_end; i < instant[1].first_end; i++)
            if (ends[i].receives && !ends[i].dropped)
                time = SXT_MAX(time, sxt_ns_add(causality->instants[ends[i].peer].corrected, margin));
        time = SXT_MIN(time, instant->latest);
        host->moved |= time != instant->corrected;
        instant->corrected = time;
    }
    return true;
}

void sxt_causality_deinit(struct sxt_causality *causality)
{
    free(causality->ends.items);
    sxt_arena_deinit(&causality->arena);
}
