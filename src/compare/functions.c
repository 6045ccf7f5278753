// Gathers each function's own time: from its calls, or else from samples.
#include "compare/gatherer.h"
#include "program/samples.h"

struct function_slices {
    sxt_ns total, times[SXT_SLICES];
    int64_t calls[SXT_SLICES];
};

struct function_reading {
    union { // First, so that their callbacks find the rest.
        struct sxt_call_stacks stacks;
        struct sxt_sample_profile profile;
    };
    bool has_calls;
    struct sxt_gatherer *gatherer;
    struct sxt_map places; // From the number of a site or a sampled function.
    SXT_ARRAY(struct function_slices) functions;
    SXT_ARRAY(uint32_t) numbers;
    sxt_ns total;
};

static void function_reading_cleanup(struct function_reading *self)
{
    if (self->has_calls)
        sxt_call_stacks_deinit(&self->stacks);
    else
        sxt_sample_profile_deinit(&self->profile);
    sxt_map_deinit(&self->places);
    free(self->functions.items);
    free(self->numbers.items);
}

static struct sxt_error *add(struct function_reading *self, uint32_t number, sxt_ns at, sxt_ns time)
{
    uint32_t place = sxt_map_get(&self->places, number);
    if (place == SXT_NONE) {
        place = (uint32_t)self->functions.count;
        SXT_TRY(SXT_REACH(&self->functions, place));
        SXT_TRY(SXT_PUSH(&self->numbers, number));
        SXT_TRY(sxt_map_put(&self->places, number, place));
    }
    struct function_slices *function = &self->functions.items[place];
    size_t slice = sxt_slice_of(self->gatherer, at);
    self->total = sxt_ns_add(self->total, time);
    function->total = sxt_ns_add(function->total, time);
    function->times[slice] = sxt_ns_add(function->times[slice], time);
    function->calls[slice]++;
    return NULL;
}

static struct sxt_error *take_call(struct sxt_call_stacks *stacks, const struct sxt_function_call *call)
{
    return add((struct function_reading *)stacks, call->site, call->start, SXT_MAX(call->self, (sxt_ns)0));
}

// An idle CPU does no work for anyone.
static struct sxt_error *take_sample(struct sxt_sample_profile *profile, sxt_ns time,
                                     const struct sxt_stack *stack)
{
    return stack->tid
               ? add((struct function_reading *)profile, stack->frames[0], time, sxt_ns_clamp(stack->period))
               : NULL;
}

static bool is_listed(const struct function_reading *self, size_t place)
{
    return self->functions.items[place].total >= self->total / SXT_LEAST_FUNCTION_PART;
}

static struct sxt_error *keep(struct function_reading *self, size_t place, const char *name)
{
    const struct function_slices *function = &self->functions.items[place];
    struct sxt_subject subject = {SXT_CHANGE_FUNCTION, SXT_MEASURE_TIME, "", "", "", name};
    uint32_t times, calls = SXT_NONE;
    SXT_TRY(sxt_gather_series(self->gatherer, subject, SXT_NONE, &times));
    subject.measure = SXT_MEASURE_COUNT;
    SXT_TRY(self->has_calls ? sxt_gather_series(self->gatherer, subject, SXT_NONE, &calls) : NULL);
    for (size_t i = 0; i < SXT_SLICES; i++) {
        sxt_gather_amount(self->gatherer, times, i, function->times[i]);
        sxt_gather_amount(self->gatherer, calls, i, function->calls[i]);
    }
    return NULL;
}

static struct sxt_error *read_calls(struct sxt_gatherer *gatherer)
{
    const struct sxt_query *query = gatherer->query;
    SXT_AUTO(sxt_probes) struct sxt_probes probes = {0};
    SXT_AUTO(sxt_sites) struct sxt_sites *sites = NULL;
    SXT_TRY(sxt_probes_init(&probes, query->set, sxt_call_probes));
    SXT_TRY(sxt_probes_follow_threads(&probes));
    SXT_TRY(sxt_gaps_add_lost_time(&probes.gaps, query->set, probes.classes));
    SXT_TRY(sxt_sites_create(query->set, &gatherer->options->names, SXT_ADDRESS_ENTRY, &sites));
    SXT_AUTO(function_reading)
    struct function_reading self = {
        .stacks = {query, &probes, sites, .finished = take_call}, .has_calls = true, .gatherer = gatherer};
    SXT_TRY(sxt_call_stacks_follow(&self.stacks));
    gatherer->draft.shows |= self.total ? SXT_SHOWS_FUNCTION_CALLS : 0;
    for (size_t i = 0; i < self.numbers.count; i++) {
        struct sxt_site site;
        if (!is_listed(&self, i))
            continue;
        SXT_TRY(sxt_sites_describe(sites, self.numbers.items[i], &site));
        if (sxt_is_address(site.name))
            gatherer->draft.unnamed = sxt_ns_add(gatherer->draft.unnamed, self.functions.items[i].total);
        SXT_TRY(keep(&self, i, site.name));
    }
    return NULL;
}

static struct sxt_error *read_samples(struct sxt_gatherer *gatherer)
{
    SXT_AUTO(sxt_stacks) struct sxt_stacks *stacks = NULL;
    SXT_TRY(sxt_stacks_create(gatherer->query->set, &gatherer->options->names, &stacks));
    SXT_AUTO(function_reading)
    struct function_reading self = {.profile.sampled = take_sample, .gatherer = gatherer};
    SXT_TRY(sxt_profile_on_cpu(&self.profile, stacks, gatherer->query));
    if (!self.profile.timed || !self.total)
        return NULL;
    gatherer->draft.shows |= SXT_SHOWS_SAMPLES;
    for (size_t i = 0; i < self.numbers.count; i++) {
        const struct sxt_named_function *function = sxt_stacks_function(stacks, self.numbers.items[i]);
        if (!function->named)
            gatherer->draft.unnamed = sxt_ns_add(gatherer->draft.unnamed, self.functions.items[i].total);
        else if (is_listed(&self, i))
            SXT_TRY(keep(&self, i, function->name));
    }
    return NULL;
}

struct sxt_error *sxt_gather_functions(struct sxt_gatherer *self)
{
    bool declared;
    SXT_TRY(sxt_probes_declared(self->query->set, sxt_call_probes, &declared));
    return declared ? read_calls(self) : sxt_set_has_stacks(self->query->set) ? read_samples(self) : NULL;
}
