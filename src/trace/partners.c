#include "trace/partners.h"

#include "base/time_text.h"
#include "trace/capture_fit.h"
#include "trace/hosts.h"

static void tell_of_repeat(const struct sxt_set *set, const struct sxt_relation *relation)
{
    const char *spare = set->traces[relation->trace].path, *kept = set->traces[relation->repeats].path;
    if (relation->is_copy)
        sxt_say(set->monitor, SXT_NOTE, "%s is left out, as it is the same recording as %s", spare, kept);
    else
        sxt_say(set->monitor, SXT_WARNING,
                "%s is left out, as %s records the same machine at the same time; give it alone to read it",
                spare, kept);
}

struct sxt_error *sxt_leave_out_repeats(struct sxt_set *set, struct sxt_relation *relations)
{
    SXT_AUTO_FREE uint32_t *places = SXT_TRY_ALLOC(calloc(set->trace_count, sizeof(*places)));
    SXT_TRY(SXT_RESERVE(&set->left_out, set->trace_count));
    for (size_t i = 0; i < set->trace_count; i++) {
        if (relations[i].repeats != SXT_NONE)
            tell_of_repeat(set, &relations[i]);
    }
    uint32_t traces = 0, streams = 0;
    for (size_t i = 0; i < set->trace_count; i++) {
        struct sxt_trace old = set->traces[i], *trace = &set->traces[traces];
        if (relations[i].repeats != SXT_NONE) {
            for (size_t s = 0; s < old.stream_count; s++)
                sxt_stream_deinit(&old.streams[s]);
            set->left_out.items[set->left_out.count++] = old.cls;
            continue;
        }
        *trace = old;
        trace->streams = &set->streams[streams];
        for (size_t s = 0; s < old.stream_count; s++) {
            trace->streams[s] = old.streams[s];
            trace->streams[s].index = streams++;
            trace->streams[s].trace = trace;
        }
        relations[traces] = relations[i];
        relations[traces].trace = trace->index = places[i] = traces;
        traces++;
    }
    set->trace_count = traces;
    set->stream_count = streams;
    for (size_t i = 0; i < traces; i++)
        relations[i].partner = relations[i].partner == SXT_NONE ? SXT_NONE : places[relations[i].partner];
    return NULL;
}

static struct sxt_error *tell_of_capture(const struct sxt_set *set, const struct sxt_relation *relation)
{
    const char *path = set->traces[relation->trace].path;
    if (relation->fit.bound) {
        SXT_AUTO(sxt_text) struct sxt_text bound = {0};
        sxt_text_duration(&bound, relation->fit.bound);
        sxt_say(set->monitor, SXT_NOTE,
                "%s was fitted to the clock of %s by the packets that both saw, to within %s", path,
                set->traces[relation->partner].path, sxt_text_string(&bound));
        return sxt_text_error(&bound);
    }
    const struct sxt_trace *kernel = NULL;
    for (size_t i = 0; relation->partner == SXT_NONE && i < set->host_count; i++)
        kernel = set->hosts[i].kernel ? set->hosts[i].kernel : kernel;
    if (kernel)
        sxt_say(set->monitor, SXT_WARNING, "%s is a host of its own, as %s", path,
                sxt_trace_sees_packets(kernel) ? "no kernel trace has its packets"
                                               : "nothing ties it to a kernel trace; record "
                                                 "net:net_dev_queue and net:netif_receive_skb too");
    return NULL;
}

struct sxt_error *sxt_join_partners(struct sxt_set *set, const struct sxt_relation *relations)
{
    SXT_AUTO_FREE uint32_t *partners = SXT_TRY_ALLOC(calloc(set->trace_count + 1, sizeof(*partners)));
    for (size_t i = 0; i < set->trace_count; i++)
        partners[i] = relations[i].partner;
    SXT_TRY(sxt_assign_hosts(set, partners));
    for (const struct sxt_trace *trace = set->traces; trace < set->traces + set->trace_count; trace++) {
        const struct sxt_trace *partner =
            partners[trace->index] == SXT_NONE ? NULL : &set->traces[partners[trace->index]];
        if (sxt_trace_is_capture(trace))
            SXT_TRY(tell_of_capture(set, &relations[trace->index]));
        else if (partner && !sxt_clocks_are_comparable(trace->cls, partner->cls))
            sxt_say(set->monitor, SXT_WARNING,
                    "%s and %s are of one machine but read different clocks, which may be many milliseconds "
                    "apart; "
                    "record with perf's -k CLOCK_MONOTONIC, or trace-cmd's -C mono",
                    trace->path, partner->path);
    }
    return NULL;
}
