// The route `status`: what is open, and how far the indexing has come.
#include "server/status.h"

#include "server/active_calls.h"
#include "server/dataset.h"
#include "server/file_watch.h"
#include "table/human.h"

enum { MOST_LOSSES = 4000 };

bool sxt_counts_from_1970(const struct sxt_set *set)
{
    for (size_t i = 0; i < set->stream_count; i++) {
        const struct sxt_clock_class *clock = set->streams[i].cls->clock;
        if (clock && clock->unix_epoch)
            return true;
    }
    return false;
}

static void put_progress(struct sxt_call *call)
{
    const struct sxt_dataset *dataset = call->dataset;
    bool waiting = dataset->corrected && !dataset->corrected->settled;
    const struct sxt_monitor *monitor = (waiting ? dataset->corrected : dataset)->source.set->monitor;
    bool ready = dataset->settled;
    uint64_t total = monitor->total, done = monitor->done;
    sxt_put_bool(&call->out, "ready", ready);
    sxt_put_string(&call->out, "phase", ready ? "" : monitor->phase);
    sxt_put_value(&call->out, "done", sxt_uint(ready ? total : SXT_MIN(done, total)));
    sxt_put_value(&call->out, "total", sxt_uint(total));
    sxt_put_value(&call->out, "calls", sxt_uint(sxt_active_calls_count(call->calls)));
}

static void put_hosts(const struct sxt_set *set, struct sxt_text *out)
{
    sxt_put_open(out, "hosts", '[');
    for (size_t i = 0; i < set->host_count; i++) {
        sxt_ns error = set->solution ? set->solution->hosts[i].error : SXT_NO_BOUND;
        sxt_put_open(out, NULL, '{');
        sxt_put_string(out, "name", set->hosts[i].name);
        sxt_put_bool(out, "kernel", set->hosts[i].kernel);
        sxt_put_ns(out, "error", error == SXT_NO_BOUND ? SXT_NO_TIME : error);
        sxt_put_close(out, '}');
    }
    sxt_put_close(out, ']');
}

static void put_warnings(struct sxt_call *call)
{
    sxt_put_open(&call->out, "warnings", '[');
    sxt_put_notes(&call->out, call->dataset->source.notes, SXT_WARNING);
    size_t damaged = sxt_damage_count(call->timeline.set->damage);
    if (damaged) {
        SXT_AUTO(sxt_text) struct sxt_text text = {0};
        sxt_text_add(&text, "the input is damaged in ");
        sxt_text_counted(&text, damaged, "place");
        sxt_text_add(&text, "; 'sextant info --table damage' says where");
        sxt_put_string(&call->out, NULL, sxt_text_string(&text));
    }
    sxt_put_close(&call->out, ']');
}

// The losses of one stream. Those that are nearer than `gap` become one.
struct loss_writer {
    struct sxt_call *call;
    const struct sxt_stream *stream;
    sxt_ns gap;
    struct sxt_span pending;
};

static void flush_loss(struct loss_writer *writer)
{
    struct sxt_text *out = &writer->call->out;
    if (sxt_span_is_empty(writer->pending))
        return;
    sxt_put_open(out, NULL, '{');
    sxt_put_int(out, "host", writer->stream->host);
    sxt_put_value(out, "cpu", writer->stream->cpu == SXT_NO_CPU ? sxt_null() : sxt_int(writer->stream->cpu));
    sxt_put_ns(out, "begin", writer->pending.begin);
    sxt_put_ns(out, "end", writer->pending.end);
    sxt_put_close(out, '}');
    writer->pending = SXT_EMPTY_SPAN;
}

static void add_loss(struct loss_writer *writer, struct sxt_span own_span)
{
    struct sxt_span span =
        sxt_span_intersection(sxt_stream_span(writer->stream, own_span), writer->call->timeline.span);
    if (sxt_span_is_empty(span))
        return;
    if (span.begin < writer->pending.begin || sxt_ns_sub(span.begin, writer->pending.end) > writer->gap)
        flush_loss(writer);
    writer->pending = sxt_span_union(writer->pending, span);
}

static struct sxt_error *add_damage(void *writer, const struct sxt_damage *damage)
{
    add_loss(writer, damage->span);
    return NULL;
}

static struct sxt_error *put_losses(struct sxt_call *call)
{
    const struct sxt_set *set = call->timeline.set;
    size_t count = 0, streams = 0;
    for (size_t i = 0; i < set->stream_count; i++) {
        count += set->streams[i].losses.count;
        streams += set->streams[i].losses.count > 0;
    }
    sxt_ns length = sxt_ns_sub(call->timeline.span.end, call->timeline.span.begin);
    sxt_ns gap = count > MOST_LOSSES ? sxt_ns_clamp((sxt_i128)(length / MOST_LOSSES) * streams) : 0;
    sxt_put_open(&call->out, "losses", '[');
    SXT_EACH_OF(stream, set->streams, set->stream_count) {
        struct loss_writer writer = {call, stream, gap, SXT_EMPTY_SPAN};
        for (size_t i = 0; i < stream->losses.count; i++)
            add_loss(&writer, stream->losses.items[i].span);
        SXT_TRY(sxt_damage_visit(set->damage, stream, add_damage, &writer));
        flush_loss(&writer);
    }
    sxt_put_close(&call->out, ']');
    return NULL;
}

static struct sxt_error *answer(struct sxt_call *call)
{
    struct sxt_text *out = &call->out;
    struct sxt_span span =
        sxt_span_is_empty(call->timeline.span) ? (struct sxt_span){0, 0} : call->timeline.span;
    put_progress(call);
    sxt_put_bool(out, "timed", !sxt_span_is_empty(call->timeline.span));
    sxt_put_ns(out, "begin", span.begin);
    sxt_put_ns(out, "end", span.end);
    sxt_put_bool(out, "unix_epoch", sxt_counts_from_1970(call->timeline.set));
    sxt_put_string(out, "traces", call->dataset->source.traces);
    sxt_put_bool(out, "synchronized", call->timeline.set->solution);
    put_hosts(call->timeline.set, out);
    sxt_put_key(out, "analyses");
    sxt_text_append(out, call->dataset->analyses.data, call->dataset->analyses.length);
    bool changed = sxt_file_watch_look(call->watch) != SXT_FILES_SAME; // It may add a warning.
    put_warnings(call);
    SXT_TRY(put_losses(call));
    sxt_put_bool(out, "changed", changed);
    sxt_put_bool(out, "no_sync", call->dataset->source.clocks->no_sync);
    return NULL;
}

const struct sxt_http_route sxt_status_route = {
    .name = "status", .needs = SXT_NEEDS_NOTHING, .answer = answer};
