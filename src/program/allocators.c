#include "program/allocators.h"

#include "match/verbs.h"

enum { MAX_ALLOCATORS = 1000000, MOST_WRAPPERS = 6 };

void sxt_allocators_deinit(struct sxt_allocators *self)
{
    free(self->list.items);
    sxt_map_deinit(&self->numbers);
    sxt_sites_destroy(self->stacks.sites);
    sxt_call_stacks_deinit(&self->stacks);
    sxt_probes_deinit(&self->calls);
    *self = (struct sxt_allocators){self->query, self->names, .sites = self->sites};
}

static struct sxt_error *skip_call(struct sxt_call_stacks *stacks, const struct sxt_function_call *call)
{
    (void)stacks;
    (void)call;
    return NULL;
}

struct sxt_error *sxt_allocators_begin(struct sxt_allocators *self)
{
    const struct sxt_set *set = self->query->set;
    sxt_allocators_deinit(self);
    SXT_TRY(sxt_probes_init(&self->calls, set, sxt_call_probes));
    SXT_TRY(sxt_probes_follow_threads(&self->calls));
    self->unfiltered = (struct sxt_query){set, .span = SXT_ALL_TIME};
    self->stacks =
        (struct sxt_call_stacks){&self->unfiltered, &self->calls, .keep_paths = true, .finished = skip_call};
    self->follows = self->calls.count;
    SXT_TRY(SXT_RESERVE(&self->stacks.strays, set->trace_count));
    return self->follows ? sxt_sites_create(set, self->names, SXT_ADDRESS_ENTRY, &self->stacks.sites) : NULL;
}

// Call sites alone are still an answer.
static struct sxt_error *do_without_stacks(struct sxt_allocators *self, struct sxt_error *err)
{
    if (!err || err->code != SXT_E_LIMIT)
        return err;
    self->follows = false;
    sxt_say_error(self->query->monitor, SXT_WARNING, sxt_error_wrap(err, "later blocks have no stack"));
    return NULL;
}

struct sxt_error *sxt_allocators_take_call(struct sxt_allocators *self, const struct sxt_event *event)
{
    sxt_arena_reset(&self->calls.env.scratch);
    return self->follows
               ? do_without_stacks(self, sxt_call_stacks_take(
                                             &self->stacks, &self->calls.by_class[event->cls->index], event))
               : NULL;
}

struct sxt_error *sxt_allocators_count(struct sxt_allocators *self, const struct sxt_probe *probe,
                                       const struct sxt_event *event, int64_t tid, uint32_t *ret)
{
    struct sxt_allocator allocator = {SXT_NONE, .path = SXT_NONE};
    if (probe->ip)
        SXT_TRY(sxt_sites_find(self->sites, probe, event, sxt_probe_integer(probe->ip, event, 0),
                               &allocator.site));
    if (self->follows && self->list.count == MAX_ALLOCATORS)
        SXT_TRY(do_without_stacks(
            self, sxt_too_many("different stacks that allocate", MAX_ALLOCATORS, "End earlier with --end.")));
    if (self->follows)
        allocator.path = sxt_call_stacks_path(&self->stacks, probe, event, tid);
    uint64_t key = (uint64_t)allocator.site << 32 | allocator.path;
    *ret = sxt_map_get(&self->numbers, key);
    if (key == UINT64_MAX)
        return NULL;
    if (*ret >= self->list.count) {
        *ret = (uint32_t)self->list.count;
        SXT_TRY(SXT_PUSH(&self->list, allocator));
        SXT_TRY(sxt_map_put(&self->numbers, key, *ret));
    }
    self->list.items[*ret].blocks++;
    return NULL;
}

static const struct sxt_call_path *path_at(const struct sxt_allocators *self, uint32_t number)
{
    return number == SXT_NONE ? NULL : &self->stacks.paths.items[number];
}

static uint64_t extend_way(uint64_t way, const struct sxt_call_path *frame)
{
    return sxt_hash_u64(way * 3 + frame->site);
}

// Of all allocators whose stacks end alike.
struct way_sum {
    uint64_t blocks, unfreed;
};

struct way_sums {
    struct sxt_map places;
    SXT_ARRAY(struct way_sum) list;
};

static void way_sums_cleanup(struct way_sums *sums)
{
    sxt_map_deinit(&sums->places);
    free(sums->list.items);
}

// Only the ways to unfreed blocks are kept, so those allocators come first.
static struct sxt_error *add_to_ways(const struct sxt_allocators *self, const struct sxt_allocator *allocator,
                                     struct way_sums *sums)
{
    uint64_t way = sxt_hash_u64(allocator->site);
    const struct sxt_call_path *frame = path_at(self, allocator->path);
    for (unsigned i = 0; frame && i <= MOST_WRAPPERS; i++, frame = path_at(self, frame->caller)) {
        uint32_t place = sxt_map_get(&sums->places, way = extend_way(way, frame));
        if (place >= sums->list.count && !allocator->unfreed)
            break;
        if (place >= sums->list.count) {
            place = (uint32_t)sums->list.count;
            SXT_TRY(SXT_PUSH(&sums->list, (struct way_sum){0}));
            SXT_TRY(sxt_map_put(&sums->places, way, place));
        }
        sums->list.items[place].blocks += allocator->blocks;
        sums->list.items[place].unfreed += allocator->unfreed;
    }
    return NULL;
}

static double unfreed_part(const struct way_sums *sums, uint64_t way)
{
    uint32_t place = sxt_map_get(&sums->places, way);
    return place < sums->list.count
               ? (double)sums->list.items[place].unfreed / (double)sums->list.items[place].blocks
               : 0;
}

// A function only allocates for others if its name says so, or if what becomes of a block depends on its
// caller.
static struct sxt_error *find_lead(struct sxt_allocators *self, const struct way_sums *sums,
                                   struct sxt_allocator *allocator)
{
    const struct sxt_call_path *frame = path_at(self, allocator->path), *caller;
    allocator->way = frame ? extend_way(sxt_hash_u64(allocator->site), frame) : sxt_hash_u64(allocator->site);
    for (; frame && (caller = path_at(self, frame->caller)) && allocator->lead < MOST_WRAPPERS;
         frame = caller) {
        struct sxt_site site;
        SXT_TRY(sxt_sites_describe(self->stacks.sites, frame->site, &site));
        uint64_t way = extend_way(allocator->way, caller);
        double here = unfreed_part(sums, allocator->way), above = unfreed_part(sums, way);
        if (above < 2 * here && (here == 1 || 1 - above > (1 - here) / 2) &&
            !sxt_name_has_word(
                site.name,
                "alloc allocate malloc calloc realloc xmalloc xcalloc xrealloc zmalloc strdup xstrdup"))
            break;
        allocator->way = way;
        allocator->lead++;
    }
    return NULL;
}

struct sxt_error *sxt_allocators_blame(struct sxt_allocators *self)
{
    SXT_AUTO(way_sums) struct way_sums sums = {0};
    SXT_EACH(allocator, &self->list)
        SXT_TRY(allocator->unfreed ? add_to_ways(self, allocator, &sums) : NULL);
    SXT_EACH(allocator, &self->list)
        SXT_TRY(allocator->unfreed ? NULL : add_to_ways(self, allocator, &sums));
    SXT_EACH(allocator, &self->list)
        SXT_TRY(allocator->unfreed ? find_lead(self, &sums, allocator) : NULL);
    return NULL;
}

size_t sxt_allocators_shared_depth(const struct sxt_allocators *self, uint32_t a, uint32_t b)
{
    const struct sxt_call_path *left = path_at(self, self->list.items[a].path),
                               *right = path_at(self, self->list.items[b].path);
    size_t depth = 0;
    for (; left != right && left && right && left->site == right->site; depth++) {
        left = path_at(self, left->caller);
        right = path_at(self, right->caller);
    }
    return left == right ? SIZE_MAX : depth;
}

struct sxt_error *sxt_allocators_describe(struct sxt_allocators *self, uint32_t number, size_t depth,
                                          struct sxt_site *lead, struct sxt_text *stack)
{
    const struct sxt_allocator *allocator = &self->list.items[number];
    struct sxt_site call = {0}, site;
    SXT_TRY(allocator->site == SXT_NONE ? NULL : sxt_sites_describe(self->sites, allocator->site, &call));
    *lead = call;
    depth = stack ? depth : allocator->lead + 1;
    SXT_AUTO_ARRAY(const char *) names = {0};
    for (const struct sxt_call_path *frame = path_at(self, allocator->path); frame && names.count < depth;
         frame = path_at(self, frame->caller)) {
        SXT_TRY(sxt_sites_describe(self->stacks.sites, frame->site, &site));
        // In the function that calls malloc itself, the call says more than its start does.
        if (names.count == allocator->lead && (names.count || !call.name || !sxt_is(call.name, site.name)))
            *lead = site;
        SXT_TRY(SXT_PUSH(&names, site.name));
    }
    if (!stack)
        return NULL;
    sxt_text_add(stack, depth == SIZE_MAX ? "" : "...;");
    for (size_t i = names.count; i--;)
        sxt_text_printf(stack, "%s%s", names.items[i], i ? ";" : "");
    if (names.count && call.name && !sxt_is(call.name, names.items[0]))
        sxt_text_printf(stack, ";%s", call.name);
    return sxt_text_error(stack);
}
