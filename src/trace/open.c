#include "trace/open.h"

#include "base/parallel.h"
#include "trace/clock_steps.h"
#include "trace/hosts.h"
#include "trace/load.h"
#include "trace/partners.h"
#include "trace/team_find.h"
#include "trace/team_share.h"

static struct sxt_error *number_classes(struct sxt_set *set)
{
    size_t count = set->class_count = 0;
    for (size_t i = 0; i < set->trace_count; i++)
        count += set->traces[i].class_count;
    set->classes = SXT_TRY_NEW_ARRAY(&set->arena, const struct sxt_event_class *, count + 1);
    SXT_AUTO(sxt_map) struct sxt_map first_of_family = {0};
    SXT_EACH_OF(trace, set->traces, set->trace_count) {
        uint64_t family = (uintptr_t)(trace->cls->lender ? trace->cls->lender : trace->cls);
        if (sxt_map_get(&first_of_family, family) == SXT_NONE)
            SXT_TRY(sxt_map_put(&first_of_family, family, (uint32_t)set->class_count));
        uint32_t gap = (uint32_t)set->class_count - sxt_map_get(&first_of_family, family);
        trace->classes = set->classes + set->class_count;
        SXT_EACH_OF(stream, trace->cls->streams, trace->cls->stream_count) {
            for (size_t i = 0; i < stream->event_count; i++) {
                stream->events[i].index = (uint32_t)set->class_count;
                stream->events[i].original_gap = gap;
                set->classes[set->class_count++] = &stream->events[i];
            }
        }
    }
    return NULL;
}

static void shift_traces(struct sxt_set *set, const struct sxt_relation *relations,
                         const struct sxt_open_options *options)
{
    for (struct sxt_trace *trace = set->traces; trace < set->traces + set->trace_count; trace++) {
        // A capture follows the trace that it was fitted to.
        const struct sxt_relation *relation = relations ? &relations[trace->index] : NULL;
        bool follows = relation && relation->partner != SXT_NONE && sxt_trace_is_capture(trace);
        const struct sxt_trace *leader = follows ? &set->traces[relation->partner] : trace;
        trace->shift =
            sxt_ns_add(options->clock_offset, options->keep_offsets ? 0 : sxt_trace_offset_to_kernel(leader));
        if (follows) {
            trace->fit = relation->fit;
            trace->fit.middle = sxt_ns_add(trace->fit.middle, trace->shift);
            trace->shift = sxt_ns_add(trace->shift, relation->shift);
        }
    }
}

struct sxt_error *sxt_set_open(const char *const *paths, size_t count, const struct sxt_open_options *options,
                               struct sxt_set **ret)
{
    if (!count)
        return sxt_fail(SXT_E_USAGE, "no trace was given");
    SXT_AUTO(sxt_set) struct sxt_set *set = SXT_TRY_ALLOC(calloc(1, sizeof(*set)));
    set->monitor = options->monitor;
    set->team = options->team;
    set->jobs = options->jobs ? SXT_MIN(options->jobs, (unsigned)SXT_MAX_JOBS) : sxt_available_cores();
    set->general_path = options->general_path;
    set->window_bytes = options->window_bytes;
    SXT_TRY(sxt_damage_log_create(&set->damage));

    SXT_AUTO_FREE struct sxt_folder_list folders = {0};
    SXT_AUTO(sxt_team_folders) struct sxt_team_folders shared = {0};
    SXT_TRY(set->team ? sxt_team_find_traces(set, paths, count, options->metadata, &shared, &folders)
                      : sxt_find_traces(set, paths, count, options->metadata, NULL, &folders));
    SXT_TRY(sxt_load_traces(set, &folders, options->repair));
    SXT_TRY(number_classes(set));
    SXT_TRY(sxt_assign_hosts(set, NULL));
    SXT_AUTO_FREE struct sxt_relation *relations = NULL;
    SXT_TRY(sxt_relate_traces(set, &relations));
    if (relations) {
        SXT_TRY(sxt_leave_out_repeats(set, relations));
        SXT_TRY(number_classes(set));
        SXT_TRY(sxt_join_partners(set, relations));
    }
    shift_traces(set, relations, options);
    if (!options->keep_steps)
        SXT_TRY(sxt_find_clock_steps(set));
    SXT_TRY(sxt_share_summaries(set));
    *ret = SXT_TAKE(set);
    return NULL;
}
