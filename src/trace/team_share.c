#include "trace/team_share.h"

#include "base/intern.h"
#include "trace/hosts.h"

struct host_size {
    uint64_t bytes;
    uint32_t number;
    const char *path;
};

static int largest_first(const void *left, const void *right)
{
    const struct host_size *a = left, *b = right;
    return a->bytes != b->bytes ? SXT_COMPARE(b->bytes, a->bytes) : SXT_COMPARE(a->number, b->number);
}

struct assignment {
    SXT_ARRAY(struct host_size) sizes;
    struct sxt_text unseen; // For each peer, a row with a bit for each host.
    size_t row_bytes;
    uint64_t *loads;  // By peer.
    uint32_t *owners; // By host.
};

static void assignment_cleanup(struct assignment *assignment)
{
    free(assignment->sizes.items);
    sxt_text_deinit(&assignment->unseen);
    free(assignment->loads);
    free(assignment->owners);
}

// Leaves the number of each trace's host in its `owner`.
static struct sxt_error *measure_hosts(struct assignment *assignment, struct sxt_trace_owner *traces,
                                       size_t count, bool as_one)
{
    SXT_AUTO(sxt_interner) struct sxt_interner identities = {0};
    assignment->row_bytes = count / 8 + 1;
    sxt_text_repeat(&assignment->unseen, 0, assignment->row_bytes);
    SXT_TRY(sxt_text_error(&assignment->unseen));
    for (uint32_t i = 0; i < count; i++) {
        uint32_t host = 0;
        SXT_TRY(as_one ? NULL : sxt_host_number(&identities, traces[i].cls, i, &host));
        SXT_TRY(SXT_REACH(&assignment->sizes, host));
        struct host_size *size = &assignment->sizes.items[host];
        *size = (struct host_size){size->bytes + traces[i].bytes, host, traces[i].path};
        ((uint8_t *)assignment->unseen.data)[host / 8] |= traces[i].unseen << host % 8;
        traces[i].owner = host;
    }
    return NULL;
}

static struct sxt_error *assign_host(struct assignment *assignment, uint32_t peers,
                                     const struct host_size *size)
{
    uint32_t best = SXT_NONE;
    for (uint32_t peer = 0; peer < peers; peer++) {
        const uint8_t *unseen = (const uint8_t *)assignment->unseen.data + peer * assignment->row_bytes;
        if (!(unseen[size->number / 8] >> size->number % 8 & 1) &&
            (best == SXT_NONE || assignment->loads[peer] < assignment->loads[best]))
            best = peer;
    }
    if (best == SXT_NONE)
        return sxt_error_hint(
            sxt_error_at_offset(
                sxt_fail(SXT_E_UNSUPPORTED,
                         "the traces of this host are on several disks, and no rank sees them all"),
                size->path, SXT_NO_OFFSET),
            "keep all of a host's traces on one disk, and no copy of them on another");
    assignment->loads[best] += size->bytes + 1;
    assignment->owners[size->number] = best;
    return NULL;
}

struct sxt_error *sxt_choose_owners(struct sxt_team *team, struct sxt_trace_owner *traces, size_t count)
{
    SXT_AUTO(assignment) struct assignment assignment = {0};
    assignment.loads = SXT_TRY_ALLOC(calloc(team->size, sizeof(uint64_t)));
    assignment.owners = SXT_TRY_ALLOC(calloc(count, sizeof(uint32_t)));
    // Which recordings are of one host shows only to a peer that reads them all (relations.h).
    bool recordings = false, disks_differ = false;
    for (size_t i = 0; i < count; i++) {
        recordings |= sxt_is_recording(traces[i].cls);
        disks_differ |= traces[i].unseen;
    }
    SXT_TRY(recordings ? sxt_team_any(team, &disks_differ) : NULL);
    SXT_TRY(measure_hosts(&assignment, traces, count, recordings && !disks_differ));
    SXT_TRY(sxt_team_gather_all(team, &assignment.unseen));
    SXT_SORT(&assignment.sizes, largest_first);
    for (size_t i = 0; i < assignment.sizes.count; i++)
        SXT_TRY(assign_host(&assignment, team->size, &assignment.sizes.items[i]));
    for (size_t i = 0; i < count; i++)
        traces[i].owner = assignment.owners[traces[i].owner];
    return NULL;
}

void sxt_put_streams(struct sxt_text *out, const struct sxt_stream_list *streams)
{
    SXT_EACH(stream, streams) {
        SXT_PUT(out, uint64_t, stream->cls->id);
        SXT_PUT(out, struct sxt_stream, *stream);
        sxt_text_append(out, stream->losses.items, stream->losses.count * sizeof(struct sxt_loss));
    }
}

struct sxt_error *sxt_get_streams(struct sxt_str packed, const struct sxt_trace_class *cls,
                                  struct sxt_stream_list *streams)
{
    while (packed.length) {
        const struct sxt_stream_class *stream_class = sxt_stream_class_find(cls, SXT_GET(&packed, uint64_t));
        struct sxt_stream sent = SXT_GET(&packed, struct sxt_stream);
        SXT_TRY(SXT_PUSH(streams, (struct sxt_stream){.cls = stream_class,
                                                      .id = sent.id,
                                                      .cpu = sent.cpu,
                                                      .bytes = sent.bytes,
                                                      .packets = sent.packets,
                                                      .discarded_events = sent.discarded_events,
                                                      .lost_packets = sent.lost_packets,
                                                      .continued = sent.continued,
                                                      .closed = sent.closed,
                                                      .span = sent.span}));
        for (size_t i = 0; i < sent.losses.count; i++)
            SXT_TRY(SXT_PUSH(&streams->items[streams->count - 1].losses, SXT_GET(&packed, struct sxt_loss)));
    }
    return NULL;
}

// The steps of clocks are found after the streams have been shared, and move their other losses too.
static struct sxt_error *share_clock_steps(struct sxt_set *set)
{
    SXT_AUTO(sxt_text) struct sxt_text steps = {0};
    SXT_EACH_OF(stream, set->streams, set->stream_count) {
        if (!stream->steps_back)
            continue;
        SXT_PUT(&steps, uint32_t, stream->index);
        sxt_pack_bytes(&steps, (struct sxt_str){(const char *)stream->losses.items,
                                                stream->losses.count * sizeof(struct sxt_loss)});
    }
    SXT_TRY(sxt_team_gather_all(set->team, &steps));
    for (struct sxt_str packed = sxt_packed(&steps); packed.length;) {
        struct sxt_stream *stream = &set->streams[SXT_GET(&packed, uint32_t)];
        stream->steps_back = true;
        stream->span = SXT_EMPTY_SPAN;
        stream->losses.count = 0;
        for (struct sxt_str losses = sxt_unpack_bytes(&packed); losses.length;)
            SXT_TRY(SXT_PUSH(&stream->losses, SXT_GET(&losses, struct sxt_loss)));
    }
    return NULL;
}

static struct sxt_error *share_stretches(struct sxt_set *set)
{
    SXT_AUTO(sxt_text) struct sxt_text all = {0};
    sxt_text_append(&all, set->stretches.items, set->stretches.count * sizeof(struct sxt_stretch));
    SXT_TRY(sxt_team_gather_all(set->team, &all));
    set->stretches.count = 0;
    for (struct sxt_str packed = sxt_packed(&all); packed.length;)
        SXT_TRY(SXT_PUSH(&set->stretches, SXT_GET(&packed, struct sxt_stretch)));
    return NULL;
}

struct trace_summary {
    size_t trace;
    struct sxt_span span;
    struct sxt_cache_key key;
};

struct sxt_error *sxt_share_summaries(struct sxt_set *set)
{
    if (!set->team)
        return NULL;
    SXT_TRY(share_clock_steps(set));
    SXT_TRY(share_stretches(set));
    SXT_AUTO(sxt_text) struct sxt_text summaries = {0};
    for (size_t i = 0; i < set->trace_count; i++) {
        if (!sxt_host_is_ours(set, set->traces[i].host))
            continue;
        struct trace_summary summary = {.trace = i};
        SXT_TRY(sxt_trace_own_span(set, &set->traces[i], &summary.span));
        SXT_TRY(sxt_trace_key(set, &set->traces[i], &summary.key));
        SXT_PUT(&summaries, struct trace_summary, summary);
    }
    SXT_TRY(sxt_team_gather_all(set->team, &summaries));
    for (struct sxt_str packed = sxt_packed(&summaries); packed.length;) {
        struct trace_summary summary = SXT_GET(&packed, struct trace_summary);
        struct sxt_trace *trace = &set->traces[summary.trace];
        trace->owners_key = summary.key;
        sxt_trace_know_span(trace, summary.span);
    }
    return sxt_share_damage(set);
}

// A damaged place, less its error.
struct packed_damage {
    uint32_t trace, stream; // Either may be SXT_NONE.
    struct sxt_span span;
    uint64_t skipped_bytes;
};

static uint32_t trace_of(const struct sxt_set *set, const struct sxt_damage *damage)
{
    const struct sxt_trace *trace =
        damage->stream ? damage->stream->trace : sxt_set_trace_of(set, damage->trace);
    return trace ? trace->index : SXT_NONE;
}

static struct sxt_error *pack_damage(void *state, struct sxt_text *out)
{
    const struct sxt_set *set = state;
    SXT_AUTO_FREE struct sxt_damage_list places = {0};
    SXT_TRY(sxt_damage_list(set->damage, &places));
    SXT_EACH(damage, &places) {
        SXT_PUT(out, struct packed_damage,
                {trace_of(set, damage), damage->stream ? damage->stream->index : SXT_NONE, damage->span,
                 damage->skipped_bytes});
        sxt_pack_error(out, damage->error);
    }
    return NULL;
}

static struct sxt_error *absorb_damage(void *state, struct sxt_str packed)
{
    const struct sxt_set *set = state;
    while (packed.length) {
        struct packed_damage place = SXT_GET(&packed, struct packed_damage);
        struct sxt_damage damage = {
            sxt_unpack_error(&packed), place.trace == SXT_NONE ? NULL : set->traces[place.trace].cls,
            place.stream == SXT_NONE ? NULL : &set->streams[place.stream], place.span, place.skipped_bytes};
        SXT_TRY(sxt_damage_adopt(set->damage, damage));
    }
    return NULL;
}

struct sxt_error *sxt_share_damage(const struct sxt_set *set)
{
    return sxt_team_unite(set->team, (struct sxt_mergeable){pack_damage, absorb_damage}, (void *)set);
}
