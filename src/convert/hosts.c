// What Perfetto is told of the hosts themselves: their names and kernels, and where their events are missing.
#include "base/file.h"
#include "convert/tracks.h"

enum { PACKET_SYSTEM = 45 };
enum { SYSTEM_UTSNAME = 1, SYSTEM_MACHINE_NAME = 17 };
enum { UTSNAME_SYSTEM = 1, UTSNAME_RELEASE = 3 };

static struct sxt_error *put_host(struct sxt_tracks *tracks, const struct sxt_host *host)
{
    struct sxt_text *out = &tracks->out;
    size_t packet = sxt_tracks_open(tracks, host->index), system = sxt_pb_open(out, PACKET_SYSTEM);
    const char *release = host->kernel ? sxt_env_string(host->kernel->cls, "kernel_release") : NULL;
    release = release || !host->kernel ? release : sxt_env_string(host->kernel->cls, "release");
    if (release) {
        size_t utsname = sxt_pb_open(out, SYSTEM_UTSNAME);
        sxt_pb_text(out, UTSNAME_SYSTEM, sxt_str("Linux"));
        sxt_pb_text(out, UTSNAME_RELEASE, sxt_str(release));
        sxt_pb_close(out, utsname);
    }
    sxt_pb_text(out, SYSTEM_MACHINE_NAME, sxt_str(host->name));
    sxt_pb_close(out, system);
    SXT_TRY(sxt_tracks_close(tracks, packet));
    // Perfetto shows no name for its first machine.
    return sxt_tracks_descend(tracks, host->name, false, &(struct sxt_track_mark){.host = host->index});
}

struct sxt_error *sxt_tracks_add_hosts(struct sxt_tracks *tracks)
{
    for (size_t i = 0; i < tracks->query->set->host_count; i++)
        SXT_TRY(put_host(tracks, &tracks->query->set->hosts[i]));
    return NULL;
}

struct host_gaps {
    SXT_ARRAY(struct sxt_loss) list;
};

static struct sxt_error *add_damage(void *gaps, const struct sxt_damage *damage)
{
    return SXT_PUSH(&((struct host_gaps *)gaps)->list,
                    (struct sxt_loss){.kind = SXT_LOST_TO_DAMAGE, .span = damage->span});
}

static int earliest_first(const void *left, const void *right)
{
    const struct sxt_loss *a = left, *b = right;
    return SXT_COMPARE(a->span.begin, b->span.begin);
}

// `counts` are by kind of loss.
static struct sxt_error *put_gap(struct sxt_tracks *tracks, const struct sxt_stream *stream,
                                 struct sxt_span span, const uint64_t *counts)
{
    if (stream->cpu != SXT_NO_CPU && sxt_trace_is_kernel(stream->trace)) {
        size_t packet = sxt_tracks_open(tracks, stream->host),
               bundle = sxt_pb_open(&tracks->out, PACKET_FTRACE);
        sxt_pb_number(&tracks->out, BUNDLE_CPU, (uint64_t)stream->cpu);
        sxt_pb_number(&tracks->out, BUNDLE_LOST, true);
        sxt_pb_close(&tracks->out, bundle);
        SXT_TRY(sxt_tracks_close(tracks, packet));
    }
    SXT_AUTO(sxt_text) struct sxt_text name = {0}, fields = {0};
    const char *file = stream->files.items[0];
    sxt_text_printf(&name, "Lost events: %s%s%s", stream->trace->below, *stream->trace->below ? "/" : "",
                    sxt_file_name(file));
    SXT_TRY(sxt_text_error(&name));
    struct sxt_track_mark mark = {.time = span.begin, .host = stream->host};
    SXT_TRY(sxt_tracks_descend(tracks, stream->trace->host->name, false, &mark));
    SXT_TRY(sxt_tracks_descend(tracks, sxt_text_string(&name), false, &mark));
    sxt_pb_text(&fields, EVENT_NAME, sxt_str("Lost events"));
    if (counts[SXT_LOST_EVENTS])
        sxt_pb_annotate(&fields, "events", sxt_uint(counts[SXT_LOST_EVENTS]));
    if (counts[SXT_LOST_PACKETS])
        sxt_pb_annotate(&fields, "packets", sxt_uint(counts[SXT_LOST_PACKETS]));
    SXT_TRY(sxt_tracks_mark(tracks, mark, SXT_SLICE_BEGIN, &fields));
    mark.time = span.end;
    return sxt_tracks_mark(tracks, mark, SXT_SLICE_END, &(struct sxt_text){0});
}

// Losses that overlap are one slice, as slices may not cross.
static struct sxt_error *put_gaps(struct sxt_tracks *tracks, const struct sxt_stream *stream,
                                  struct sxt_span within)
{
    SXT_AUTO_FREE struct host_gaps gaps = {0};
    for (size_t i = 0; i < stream->losses.count; i++) {
        if (stream->losses.items[i].kind <= SXT_LOST_TO_DAMAGE)
            SXT_TRY(SXT_PUSH(&gaps.list, stream->losses.items[i]));
    }
    SXT_TRY(sxt_damage_visit(tracks->query->set->damage, stream, add_damage, &gaps));
    SXT_SORT(&gaps.list, earliest_first);
    for (size_t i = 0; i < gaps.list.count;) {
        struct sxt_span own = SXT_EMPTY_SPAN;
        uint64_t counts[SXT_LOST_TO_DAMAGE + 1] = {0};
        do {
            own = sxt_span_union(own, gaps.list.items[i].span);
            counts[gaps.list.items[i].kind] += gaps.list.items[i].count;
        } while (++i < gaps.list.count && gaps.list.items[i].span.begin < own.end);
        struct sxt_span span = sxt_span_intersection(sxt_stream_span(stream, own), within);
        if (!sxt_span_is_empty(span))
            SXT_TRY(put_gap(tracks, stream, span, counts));
    }
    return NULL;
}

struct sxt_error *sxt_tracks_add_losses(struct sxt_tracks *tracks)
{
    const struct sxt_set *set = tracks->query->set;
    struct sxt_span within;
    SXT_TRY(sxt_set_span(set, &within));
    for (size_t i = 0; i < set->stream_count; i++) {
        if (!sxt_span_is_empty(set->streams[i].span))
            within = sxt_span_union(within, sxt_stream_span(&set->streams[i], set->streams[i].span));
    }
    within = sxt_span_intersection(within, tracks->query->span);
    within.begin = SXT_MAX(within.begin, INT64_C(0));
    for (size_t i = 0; i < set->stream_count; i++)
        SXT_TRY(put_gaps(tracks, &set->streams[i], within));
    return NULL;
}
