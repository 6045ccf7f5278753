#include "trace/relations.h"

#include <unistd.h>

#include "base/pack.h"
#include "import/import.h"
#include "import/saved_state.h"
#include "trace/cached_file.h"
#include "trace/capture_fit.h"
#include "trace/event_source.h"
#include "trace/hosts.h"
#include "trace/twins.h"

enum { RELATIONS_VERSION = 4 };
// Two tracers' measures of when one machine booted differ by this; and by that, if the wall clock was set.
enum { SAME_BOOT_NS = 1000000, NEAR_BOOT_NS = 100000000 };

struct relater {
    struct sxt_set set; // A copy, so that damage is left for the command to meet.
    struct sxt_relation *relations;
    struct sxt_span *spans;
    double *closeness; // Of each capture that was fitted.
};

static void relater_cleanup(struct relater *relater)
{
    sxt_damage_log_destroy(relater->set.damage);
    free(relater->spans);
    free(relater->closeness);
}

static bool takes_part(const struct relater *relater, const struct sxt_trace *trace)
{
    return sxt_host_is_ours(&relater->set, trace->host) &&
           relater->relations[trace->index].repeats == SXT_NONE &&
           !sxt_span_is_empty(relater->spans[trace->index]);
}

static bool names_differ(const struct sxt_trace *a, const struct sxt_trace *b)
{
    const char *first = sxt_hostname_of(a->cls), *second = sxt_hostname_of(b->cls);
    return first && second && strcmp(first, second) != 0;
}

// How many folders their paths share.
static size_t nearness(const struct sxt_trace *a, const struct sxt_trace *b)
{
    size_t folders = 0;
    for (const char *x = a->real_path, *y = b->real_path; *x && *x == *y; x++, y++)
        folders += *x == '/';
    return folders;
}

static bool are_in_one_folder(const struct sxt_trace *a, const struct sxt_trace *b)
{
    return nearness(a, b) == nearness(a, a);
}

// When both were recording, on a's clock. *shift is from b's clock to that, as far as their metadata tells.
static struct sxt_span overlap(const struct relater *relater, const struct sxt_trace *a,
                               const struct sxt_trace *b, sxt_ns *shift)
{
    struct sxt_span span = relater->spans[b->index];
    *shift = sxt_clock_shift_between(b->cls, a->cls);
    span = (struct sxt_span){sxt_ns_add(span.begin, *shift), sxt_ns_add(span.end, *shift)};
    return sxt_span_intersection(relater->spans[a->index], span);
}

static bool is_binary(const struct sxt_trace *trace)
{
    return trace->source && sxt_is_binary_recording(trace->source);
}

static bool keeps_rather(const struct relater *relater, const struct sxt_trace *a, const struct sxt_trace *b)
{
    if (sxt_is_recording(a->cls) != sxt_is_recording(b->cls))
        return !sxt_is_recording(a->cls);
    if (is_binary(a) != is_binary(b)) // Text lacks some fields.
        return is_binary(a);
    struct sxt_span first = relater->spans[a->index], second = relater->spans[b->index];
    sxt_ns longer = sxt_ns_sub(sxt_ns_sub(first.end, first.begin), sxt_ns_sub(second.end, second.begin));
    if (llabs(longer) > SAME_BOOT_NS)
        return longer > 0;
    if (sxt_trace_bytes(a) != sxt_trace_bytes(b))
        return sxt_trace_bytes(a) > sxt_trace_bytes(b);
    return strcmp(a->path, b->path) > 0; // trace.dat rather than trace-copy.dat.
}

static struct sxt_error *compare_events(struct relater *relater, const struct sxt_trace *a,
                                        const struct sxt_trace *b)
{
    bool captures = sxt_trace_is_capture(a) && sxt_trace_is_capture(b), copy = false, same = false;
    if (names_differ(a, b) || !(captures || (sxt_trace_is_kernel(a) && sxt_trace_is_kernel(b))))
        return NULL;
    sxt_ns shift;
    struct sxt_span both = overlap(relater, a, b, &shift);
    if (sxt_span_is_empty(both))
        return NULL;
    SXT_TRY(sxt_traces_begin_alike(&relater->set, a, b, &copy));
    if (!copy && sxt_trace_has_switches(a) && sxt_trace_has_switches(b)) {
        sxt_ns from = both.begin + sxt_ns_sub(both.end, both.begin) / 4;
        struct sxt_span window = {sxt_ns_sub(sxt_ns_sub(from, shift), 2 * SXT_SECOND), SXT_NS_MAX};
        SXT_TRY(sxt_traces_share_switches(&relater->set, a, from, b, window, &same));
    }
    if (copy || same) {
        const struct sxt_trace *kept = keeps_rather(relater, a, b) ? a : b;
        struct sxt_relation *spare = &relater->relations[(kept == a ? b : a)->index];
        spare->repeats = kept->index;
        spare->is_copy = copy;
    }
    return NULL;
}

static bool share_a_kind(const struct sxt_trace *a, const struct sxt_trace *b)
{
    for (size_t i = 0; i < a->class_count; i++) {
        if (sxt_trace_declares(b, (const char *const[]){sxt_bare_event_name(a->classes[i]), NULL}))
            return true;
    }
    return false;
}

enum kinship { STRANGERS, SAME_TIME, NEAR_BOOT, SAME_BOOT };

static enum kinship kinship(const struct relater *relater, const struct sxt_trace *recording,
                            const struct sxt_trace *other)
{
    sxt_ns shift, boot = sxt_boot_time(recording->cls), other_boot = sxt_boot_time(other->cls);
    bool at_once = !sxt_span_is_empty(overlap(relater, recording, other, &shift));
    bool is_kernel = sxt_trace_is_kernel(other), is_lttng = sxt_trace_is_lttng(other);
    // Had they been of one machine, they would have been found to repeat each other.
    if (is_kernel && at_once && share_a_kind(recording, other))
        return STRANGERS;
    if (!is_lttng && !sxt_is_recording(other->cls))
        return at_once && sxt_hostname_of(other->cls) && sxt_hostname_of(recording->cls) &&
                       !names_differ(recording, other)
                   ? SAME_TIME
                   : STRANGERS;
    if (boot && other_boot) {
        // A container has a name of its own.
        if (llabs(sxt_ns_sub(boot, other_boot)) < SAME_BOOT_NS &&
            (!is_kernel || !names_differ(recording, other)))
            return SAME_BOOT;
        return llabs(sxt_ns_sub(boot, other_boot)) < NEAR_BOOT_NS && at_once &&
                       !names_differ(recording, other)
                   ? NEAR_BOOT
                   : STRANGERS;
    }
    return at_once && !names_differ(recording, other) ? SAME_TIME : STRANGERS;
}

static uint32_t root_of(const struct relater *relater, uint32_t trace)
{
    while (relater->relations[trace].partner != SXT_NONE)
        trace = relater->relations[trace].partner;
    return trace;
}

// The best of some traces. There is none while two of different machines are equally good.
struct best_trace {
    const struct sxt_trace *trace;
    double merit;
    bool tied;
};

static bool consider(const struct relater *relater, struct best_trace *choice, const struct sxt_trace *trace,
                     double merit)
{
    if (merit > choice->merit) {
        *choice = (struct best_trace){trace, merit, false};
        return true;
    }
    if (choice->trace && merit == choice->merit)
        choice->tied |= relater->set.traces[root_of(relater, trace->index)].host !=
                        relater->set.traces[root_of(relater, choice->trace->index)].host;
    return false;
}

static void find_kernel_recording(struct relater *relater, const struct sxt_trace *trace)
{
    enum { DEEPEST = 4096 };
    const struct sxt_set *set = &relater->set;
    struct best_trace choice = {0};
    for (const struct sxt_trace *other = set->traces; other < set->traces + set->trace_count; other++) {
        if (other == trace || !sxt_is_recording(other->cls) || !sxt_trace_is_kernel(other) ||
            !takes_part(relater, other))
            continue;
        enum kinship kin = kinship(relater, other, trace);
        if (kin)
            consider(relater, &choice, other, (double)kin * DEEPEST + (double)nearness(trace, other));
    }
    if (choice.trace && !choice.tied && root_of(relater, choice.trace->index) != trace->index)
        relater->relations[trace->index].partner = choice.trace->index;
}

// From the surest evidence to the least. The last is for traces that record no packets.
enum capture_test { FITS_AS_IT_IS, FITS_NEARBY_TRACE, FITS_ANY_TRACE, RAN_AT_ONCE };

static struct sxt_error *test_capture(const struct relater *relater, const struct sxt_trace *capture,
                                      const struct sxt_trace *other, enum capture_test test,
                                      struct sxt_capture_match *ret)
{
    *ret = (struct sxt_capture_match){0};
    bool wall = sxt_is_on_wall_time(other->cls), near = are_in_one_folder(capture, other);
    bool at_once = wall && sxt_spans_overlap(relater->spans[capture->index], relater->spans[other->index]);
    if (!sxt_trace_is_kernel(other) || !sxt_trace_sees_packets(other)) {
        bool stands_for_host = !other->host->kernel || other->host->kernel == other;
        if (test == RAN_AT_ONCE && at_once && stands_for_host)
            ret->closeness = 1 + (double)nearness(capture, other);
        return NULL;
    }
    // A wall clock that does not fit was set meanwhile, or is another machine's.
    bool applies = test == FITS_AS_IT_IS       ? at_once
                   : test == FITS_NEARBY_TRACE ? near && (at_once || !wall)
                                               : test == FITS_ANY_TRACE && !near && !wall;
    return applies ? sxt_fit_capture(&relater->set, capture, other, test == FITS_AS_IT_IS, ret) : NULL;
}

static struct sxt_error *find_host_of_capture(struct relater *relater, const struct sxt_trace *capture)
{
    const struct sxt_set *set = &relater->set;
    struct best_trace choice = {0};
    struct sxt_capture_match match, best = {0};
    for (enum capture_test test = FITS_AS_IT_IS; test <= RAN_AT_ONCE && !choice.trace; test++) {
        for (const struct sxt_trace *other = set->traces; other < set->traces + set->trace_count; other++) {
            if (sxt_trace_is_capture(other) || !takes_part(relater, other))
                continue;
            SXT_TRY(test_capture(relater, capture, other, test, &match));
            best = consider(relater, &choice, other, match.closeness) ? match : best;
        }
        relater->closeness[capture->index] = test == RAN_AT_ONCE ? 0 : best.closeness;
    }
    if (choice.trace && !choice.tied)
        relater->relations[capture->index] = (struct sxt_relation){
            capture->index, choice.trace->index, SXT_NONE, .shift = best.shift, .fit = best.fit};
    return NULL;
}

// A capture at the far end of a link fits too. It shows beside one that fits better: by having another wall
// clock, or by fitting much worse from another folder.
static bool is_outdone(const struct relater *relater, const struct sxt_relation *own,
                       const struct sxt_relation *other)
{
    double closeness = relater->closeness[own->trace], better = relater->closeness[other->trace];
    if (own->partner == SXT_NONE || own->partner != other->partner || !closeness || closeness >= better)
        return false;
    double apart = own->fit.bound && other->fit.bound
                       ? (double)llabs(sxt_ns_sub(own->fit.middle, other->fit.middle))
                       : 0;
    const struct sxt_trace *traces = relater->set.traces;
    return llabs(sxt_ns_sub(own->shift, other->shift)) >
               own->fit.bound + other->fit.bound + (sxt_ns)(SXT_MOST_DRIFT * apart) ||
           (closeness < 0.75 * better && !are_in_one_folder(&traces[own->trace], &traces[own->partner]));
}

// What `record` made is of one machine, even if the capture has too few packets to show it.
static struct sxt_error *keep_with_its_recording(struct relater *relater, const struct sxt_trace *capture)
{
    SXT_AUTO_FREE char *state = SXT_TRY_ALLOC(sxt_saved_state_beside(capture->source));
    const struct sxt_trace *traces = relater->set.traces;
    struct sxt_relation *relation = &relater->relations[capture->index];
    if (access(state, F_OK) != 0 ||
        (relation->partner != SXT_NONE && are_in_one_folder(capture, &traces[relation->partner])))
        return NULL;
    SXT_EACH_OF(other, traces, relater->set.trace_count) {
        if (sxt_trace_is_kernel(other) && takes_part(relater, other) && are_in_one_folder(capture, other))
            *relation = (struct sxt_relation){capture->index, other->index, .repeats = relation->repeats};
    }
    return NULL;
}

static struct sxt_error *relate(struct relater *relater)
{
    const struct sxt_set *set = &relater->set;
    const struct sxt_trace *end = set->traces + set->trace_count;
    for (const struct sxt_trace *a = set->traces; a < end; a++) {
        for (const struct sxt_trace *b = set->traces; sxt_is_recording(a->cls) && b < end; b++) {
            if ((b > a || !sxt_is_recording(b->cls)) && takes_part(relater, a) && takes_part(relater, b))
                SXT_TRY(compare_events(relater, a, b));
        }
    }
    for (const struct sxt_trace *trace = set->traces; trace < end; trace++) {
        bool follows_own_kernel = trace->host->kernel && trace->host->kernel != trace;
        if (takes_part(relater, trace) && !sxt_trace_is_capture(trace) && !follows_own_kernel)
            find_kernel_recording(relater, trace);
    }
    for (const struct sxt_trace *trace = set->traces; trace < end; trace++)
        SXT_TRY(takes_part(relater, trace) && sxt_trace_is_capture(trace)
                    ? find_host_of_capture(relater, trace)
                    : NULL);
    for (uint32_t i = 0; i < set->trace_count; i++) {
        for (size_t k = 0; relater->closeness[i] && k < set->trace_count; k++) {
            if (is_outdone(relater, &relater->relations[i], &relater->relations[k]))
                relater->relations[i] = (struct sxt_relation){i, SXT_NONE, .repeats = SXT_NONE};
        }
    }
    for (const struct sxt_trace *trace = set->traces; trace < end; trace++)
        SXT_TRY(trace->source && sxt_trace_is_capture(trace) ? keep_with_its_recording(relater, trace)
                                                             : NULL);
    return NULL;
}

// Those of this peer's traces.
static struct sxt_error *put_relations(void *context, struct sxt_text *out)
{
    const struct sxt_set *set = context;
    SXT_AUTO_FREE struct sxt_relation *relations =
        SXT_TRY_ALLOC(calloc(set->trace_count, sizeof(*relations)));
    SXT_AUTO(relater) struct relater relater = {.set = *set, .relations = relations};
    relater.set.damage = NULL;
    SXT_TRY(sxt_damage_log_create(&relater.set.damage));
    relater.spans = SXT_TRY_ALLOC(calloc(set->trace_count, sizeof(*relater.spans)));
    relater.closeness = SXT_TRY_ALLOC(calloc(set->trace_count, sizeof(*relater.closeness)));
    sxt_progress_start(set->monitor, "comparing recordings", 0);
    for (uint32_t i = 0; i < set->trace_count; i++) {
        relations[i] = (struct sxt_relation){i, SXT_NONE, .repeats = SXT_NONE};
        SXT_TRY(sxt_trace_own_span(set, &set->traces[i], &relater.spans[i]));
    }
    SXT_TRY(relate(&relater));
    for (uint32_t i = 0; i < set->trace_count; i++) {
        set->traces[i].known_span->ready = false; // It is yet to be shifted.
        if (sxt_host_is_ours(set, set->traces[i].host))
            SXT_PUT(out, struct sxt_relation, relations[i]);
    }
    return sxt_text_error(out);
}

struct sxt_error *sxt_relate_traces(const struct sxt_set *set, struct sxt_relation **ret)
{
    struct sxt_table_recipe recipe = {"relations", RELATIONS_VERSION, put_relations, .context = (void *)set};
    bool any = false;
    for (size_t i = 0; i < set->trace_count; i++) {
        any |= sxt_is_recording(set->traces[i].cls);
        sxt_cache_key_add(&recipe.key, set->traces[i].real_path, strlen(set->traces[i].real_path) + 1);
    }
    *ret = NULL;
    if (!any || set->trace_count < 2)
        return NULL;
    SXT_AUTO(sxt_text) struct sxt_text table = {0};
    // Peers do not know each other's keys yet.
    SXT_TRY(set->team ? put_relations((void *)set, &table)
                      : sxt_cached_table_read(set, NULL, recipe, &table));
    SXT_TRY(sxt_team_gather_all(set->team, &table));
    *ret = SXT_TRY_ALLOC(calloc(set->trace_count, sizeof(**ret)));
    for (struct sxt_str packed = sxt_packed(&table); packed.length;) {
        struct sxt_relation relation = SXT_GET(&packed, struct sxt_relation);
        (*ret)[relation.trace] = relation;
    }
    return NULL;
}
