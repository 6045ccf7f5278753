#include "spans/spans.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/pack.h"
#include "kernel/profile.h"
#include "spans/events.h"
#include "spans/otf2.h"
#include "trace/cached_file.h"

enum { VERSION = 1 };

struct sxt_spans {
    const struct sxt_set *set;
    struct sxt_models *models;
    struct sxt_span_rules rules;
    struct sxt_cached_file file;
    bool is_new;
    struct sxt_span_store store;
    struct sxt_span_catalog catalog;
    struct sxt_map thread_numbers;
    SXT_ARRAY(struct sxt_span_kind *) kinds; // NULL until it is asked for.
    struct sxt_sites *sites;
    struct sxt_arena arena;
};

void sxt_spans_destroy(struct sxt_spans *spans)
{
    if (!spans)
        return;
    sxt_sites_destroy(spans->sites);
    sxt_span_rules_deinit(&spans->rules);
    sxt_models_destroy(spans->models);
    sxt_cached_file_deinit(&spans->file);
    sxt_span_store_deinit(&spans->store);
    sxt_span_catalog_deinit(&spans->catalog);
    sxt_map_deinit(&spans->thread_numbers);
    free(spans->kinds.items);
    sxt_arena_deinit(&spans->arena);
    free(spans);
}

// A loss that could be anywhere says nothing against any one span.
static struct sxt_error *find_gaps(const struct sxt_spans *self, struct sxt_gaps *gaps)
{
    const struct sxt_set *set = self->set;
    SXT_AUTO_FREE bool *classes = SXT_TRY_ALLOC(calloc(set->class_count + 1, sizeof(*classes)));
    for (size_t i = 0; i < set->class_count; i++)
        classes[i] = self->rules.classes[i] || self->rules.declared[i];
    SXT_TRY(sxt_gaps_init(gaps, set, classes, SXT_ALL_TIME));
    size_t kept = 0;
    SXT_EACH(gap, &gaps->list) {
        if (!sxt_span_is_all(gap->span))
            gaps->list.items[kept++] = *gap;
    }
    gaps->list.count = kept;
    return sxt_gaps_add_lost_time(gaps, set, classes);
}

static struct sxt_error *fill(struct sxt_spans *self, int fd, const char *path)
{
    const struct sxt_set *set = self->set;
    SXT_AUTO(sxt_gaps) struct sxt_gaps gaps = {0};
    struct sxt_span time;
    SXT_TRY(find_gaps(self, &gaps));
    SXT_TRY(sxt_set_span(set, &time));
    SXT_AUTO(sxt_span_store) struct sxt_span_store store = {.file = {fd, path, 0}};
    SXT_AUTO(sxt_nest) struct sxt_nest nest = {&store, &gaps, .trace_end = time.end};
    SXT_TRY(sxt_nest_events(&nest, set, &self->rules, self->models));
    SXT_EACH_OF(trace, set->traces, set->trace_count)
        SXT_TRY(sxt_trace_is_otf2(trace) ? sxt_nest_otf2(&nest, set, trace) : NULL);
    return sxt_nest_finish(&nest);
}

// Damage inside a packet is found only by reading, and then the gaps were not all known.
static struct sxt_error *build(void *context, int fd, const char *path)
{
    struct sxt_spans *self = context;
    size_t known = sxt_damage_count(self->set->damage);
    self->is_new = true;
    SXT_TRY(fill(self, fd, path));
    if (sxt_damage_count(self->set->damage) == known)
        return NULL;
    return ftruncate(fd, 0) != 0 || lseek(fd, 0, SEEK_SET) != 0 ? sxt_fail_errno(path, "write")
                                                                : fill(self, fd, path);
}

static uint64_t thread_key(uint32_t host, int64_t tid)
{
    return sxt_hash_u64(host) + (uint64_t)tid;
}

static struct sxt_error *load(void *context, int fd, const char *path)
{
    struct sxt_spans *self = context;
    struct sxt_str catalog;
    sxt_span_store_deinit(&self->store);
    self->store.file = (struct sxt_file_place){fd, path, 0};
    SXT_TRY(sxt_span_store_load(&self->store, self->is_new, &catalog));
    SXT_TRY(sxt_catalog_unpack(&self->catalog, catalog));
    sxt_text_deinit(&self->store.bytes);
    for (uint32_t i = 0; i < self->catalog.threads.count; i++) {
        const struct sxt_span_thread *thread = &self->catalog.threads.items[i];
        SXT_TRY(sxt_map_put(&self->thread_numbers, thread_key(thread->host, thread->tid), i));
    }
    return SXT_REACH(&self->kinds, self->catalog.kinds.strings.count);
}

static struct sxt_error *create(const struct sxt_set *set, const struct sxt_span_sources *sources,
                                struct sxt_spans **ret)
{
    struct sxt_spans *self = *ret = SXT_TRY_ALLOC(calloc(1, sizeof(*self)));
    struct sxt_texts files = sources ? sources->models : (struct sxt_texts){0};
    self->set = set;
    SXT_TRY(sxt_models_load(set, files.items, files.count, &self->models));
    return sxt_span_rules_init(&self->rules, set, self->models);
}

struct sxt_error *sxt_spans_are_likely(const struct sxt_set *set, const struct sxt_span_sources *sources,
                                       bool *named, bool *ret)
{
    SXT_AUTO(sxt_spans) struct sxt_spans *self = NULL;
    SXT_TRY(create(set, sources, &self));
    for (uint32_t i = 0; named && i < set->class_count; i++)
        named[i] = sxt_class_names_spans(&self->rules, i);
    *ret = self->rules.any;
    return NULL;
}

struct sxt_error *sxt_spans_open(const struct sxt_set *set, const struct sxt_span_sources *sources,
                                 struct sxt_spans **ret)
{
    SXT_AUTO(sxt_spans) struct sxt_spans *self = NULL;
    SXT_TRY(create(set, sources, &self));
    SXT_TRY(sxt_sites_create(NULL, sources ? &sources->names : NULL, SXT_ADDRESS_ENTRY, &self->sites));
    struct sxt_file_recipe recipe = {"spans", VERSION, .context = self, .build = build, .open = load};
    sxt_models_key(self->models, &recipe.key);
    SXT_EACH_OF(host, set->hosts, set->host_count) {
        sxt_cache_key_add(&recipe.key, &host->transform.count, sizeof(host->transform.count));
        SXT_EACH_OF(piece, host->transform.pieces, host->transform.count)
            sxt_cache_key_add(&recipe.key, piece, sizeof(*piece));
    }
    SXT_TRY(self->rules.any ? sxt_cached_file_open(set, NULL, &recipe, &self->file) : NULL);
    *ret = SXT_TAKE(self);
    return NULL;
}

struct sxt_error *sxt_spans_read(const struct sxt_spans *spans, struct sxt_span_choice choice,
                                 sxt_span_fn *take, void *context)
{
    SXT_TRY(sxt_progress_add(spans->set->monitor, 0));
    return sxt_span_store_read(&spans->store, sxt_spans_kind_count(spans), sxt_spans_thread_count(spans),
                               choice, take, context);
}

size_t sxt_spans_kind_count(const struct sxt_spans *spans)
{
    return spans->catalog.kinds.strings.count;
}

static SXT_NOINLINE struct sxt_error *name_kind(struct sxt_spans *spans, uint32_t number)
{
    struct sxt_span_kind *kind = SXT_TRY_NEW_ARRAY(&spans->arena, struct sxt_span_kind, 1);
    struct sxt_code_place place;
    sxt_catalog_kind(&spans->catalog, number, kind, &place);
    if (!kind->name) {
        uint32_t site;
        struct sxt_site described;
        SXT_TRY(sxt_sites_find_place(spans->sites, &place, &site));
        SXT_TRY(sxt_sites_describe(spans->sites, site, &described));
        kind->name = described.name;
    }
    spans->kinds.items[number] = kind;
    return NULL;
}

struct sxt_error *sxt_spans_kind(struct sxt_spans *spans, uint32_t number, const struct sxt_span_kind **ret)
{
    SXT_TRY(SXT_LIKELY(spans->kinds.items[number]) ? NULL : name_kind(spans, number));
    *ret = spans->kinds.items[number];
    return NULL;
}

size_t sxt_spans_thread_count(const struct sxt_spans *spans)
{
    return spans->catalog.threads.count;
}

const struct sxt_span_thread *sxt_spans_thread(const struct sxt_spans *spans, uint32_t number)
{
    return &spans->catalog.threads.items[number];
}

uint32_t sxt_spans_find_thread(const struct sxt_spans *spans, uint32_t host, int64_t tid)
{
    return tid == SXT_NO_TID ? SXT_NONE : sxt_map_get(&spans->thread_numbers, thread_key(host, tid));
}

void sxt_spans_warn(const struct sxt_spans *spans)
{
    if (spans->catalog.threadless)
        sxt_say(spans->set->monitor, SXT_WARNING,
                "events that begin or end a span, left out as their thread is not known: %" PRIu64
                "\n  Record with: %s",
                spans->catalog.threadless, sxt_record_with(spans->set->hosts, SXT_CAP_THREAD_IDS));
}

const struct sxt_symbols *sxt_spans_symbols(const struct sxt_spans *spans)
{
    return sxt_sites_symbols(spans->sites);
}
