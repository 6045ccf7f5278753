#include "trace/load.h"

#include "base/parallel.h"
#include "ctf/index.h"
#include "ctf/metadata_cache.h"
#include "import/import.h"
#include "trace/team_find.h"
#include "trace/team_share.h"

// A folder on its way to being a trace, or part of another one.
struct candidate {
    const struct sxt_folder *folder;
    struct sxt_trace_class *cls; // NULL if it could not be loaded, or was merged.
    struct sxt_error *error;
    const char *name, *metadata;
    size_t folder_count;
    SXT_ARRAY(const char *) files;
    struct sxt_stream_list streams;
    struct sxt_trace_owner ownership; // Only in a team.
};

struct trace_loader {
    struct sxt_set *set;
    struct candidate *candidates;
    size_t count;
    struct sxt_metadata_cache *cache; // NULL when there are too few traces to gain by it.
};

static void trace_loader_cleanup(struct trace_loader *loader)
{
    for (struct candidate *c = loader->candidates; c && c < loader->candidates + loader->count; c++) {
        for (size_t i = 0; i < c->streams.count; i++)
            sxt_stream_deinit(&c->streams.items[i]);
        free(c->streams.items);
        free(c->files.items);
        sxt_trace_class_destroy(c->cls);
        sxt_error_destroy(c->error);
    }
    free(loader->candidates);
    sxt_metadata_cache_destroy(loader->cache);
}

static struct sxt_error *add_files(struct candidate *candidate, const struct sxt_folder *folder)
{
    candidate->folder_count++;
    candidate->ownership.bytes += folder->bytes;
    candidate->ownership.unseen |= folder->unseen;
    for (size_t i = 0; i < folder->file_count; i++)
        SXT_TRY(SXT_PUSH(&candidate->files, folder->files[i]));
    return NULL;
}

static struct sxt_error *parse_metadata(const struct trace_loader *loader, const struct sxt_folder *folder,
                                        struct sxt_trace_class **ret)
{
    struct sxt_monitor monitor = sxt_monitor_with_shown_paths(loader->set);
    if (loader->set->team)
        return sxt_team_parse_metadata(loader->cache, folder, &monitor, ret);
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    SXT_TRY(sxt_metadata_read(folder->metadata, &monitor, &text));
    return sxt_metadata_cache_parse(loader->cache, folder->metadata,
                                    (struct sxt_str){sxt_text_string(&text), text.length}, &monitor, ret);
}

static struct sxt_error *load_metadata(void *context, unsigned worker, size_t task)
{
    (void)worker;
    struct trace_loader *loader = context;
    struct candidate *candidate = &loader->candidates[task];
    candidate->metadata = candidate->folder->metadata;
    candidate->error = parse_metadata(loader, candidate->folder, &candidate->cls);
    SXT_TRY(add_files(candidate, candidate->folder));
    return sxt_progress_add(loader->set->monitor, 1);
}

// With nothing else to read, the first failure is the answer. Otherwise each is damage.
static struct sxt_error *report_failures(struct trace_loader *loader)
{
    bool any_loaded = false;
    for (size_t i = 0; i < loader->count; i++)
        any_loaded |= !loader->candidates[i].error;
    for (size_t i = 0; i < loader->count; i++) {
        struct sxt_error *err = SXT_TAKE(loader->candidates[i].error);
        if (err && !any_loaded)
            return sxt_damage_rename(loader->set->damage, err);
        if (err)
            SXT_TRY(sxt_damage_note(loader->set->damage,
                                    (struct sxt_damage){.error = err, .span = SXT_EMPTY_SPAN}));
    }
    return NULL;
}

static size_t count_classes(const struct sxt_trace_class *trace)
{
    size_t count = trace->stream_count;
    for (size_t i = 0; i < trace->stream_count; i++)
        count += trace->streams[i].event_count;
    return count;
}

// Those that failed or were merged come last, and those with a UUID first.
static int compare_uuids(const struct sxt_trace_class *a, const struct sxt_trace_class *b)
{
    if (!a || !b)
        return !a - !b;
    if (!a->has_uuid || !b->has_uuid)
        return b->has_uuid - a->has_uuid;
    return memcmp(a->uuid, b->uuid, sizeof(a->uuid));
}

static int fullest_first(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    int order = compare_uuids(a->cls, b->cls);
    if (!order && a->cls)
        order = SXT_COMPARE(count_classes(b->cls), count_classes(a->cls));
    return order ? order : strcmp(a->folder->path, b->folder->path);
}

static bool same_layout(const struct sxt_field_class *a, const struct sxt_field_class *b)
{
    if (!a || !b)
        return a == b;
    if (a->kind != b->kind || a->length != b->length || a->child_count != b->child_count)
        return false;
    for (uint32_t i = 0; i < a->child_count; i++) {
        if (!same_layout(&a->children[i], &b->children[i]))
            return false;
    }
    return true;
}

// Some producers give every trace the same UUID, so sharing one does not prove that two folders belong
// together.
static bool can_read(const struct sxt_trace_class *full, const struct sxt_trace_class *part)
{
    for (const struct sxt_stream_class *stream = part->streams; stream < part->streams + part->stream_count;
         stream++) {
        const struct sxt_stream_class *twin = sxt_stream_class_find(full, stream->id);
        if (!twin || !same_layout(twin->common_context, stream->common_context))
            return false;
        for (size_t i = 0; i < stream->event_count; i++) {
            const struct sxt_event_class *cls = &stream->events[i],
                                         *other = sxt_event_class_find(twin, cls->id);
            if (!other || strcmp(cls->name, other->name) != 0 || !same_layout(cls->payload, other->payload))
                return false;
        }
    }
    return true;
}

static struct sxt_error *merge_by_uuid(struct trace_loader *loader)
{
    sxt_sort(loader->candidates, loader->count, sizeof(*loader->candidates), fullest_first);
    struct candidate *full = NULL;
    for (struct candidate *c = loader->candidates; c < loader->candidates + loader->count; c++) {
        if (!c->cls || !c->cls->has_uuid)
            break;
        if (!full || compare_uuids(full->cls, c->cls) != 0 || !can_read(full->cls, c->cls)) {
            full = c;
            continue;
        }
        SXT_TRY(add_files(full, c->folder));
        if (strcmp(c->folder->path, full->folder->path) < 0)
            full->folder = c->folder;
        sxt_trace_class_destroy(SXT_TAKE(c->cls));
    }
    return NULL;
}

static struct sxt_error *give_name(struct sxt_arena *arena, struct candidate *candidate)
{
    const char *hostname = sxt_env_string(candidate->cls, "hostname");
    const char *below =
        candidate->folder_count == 1 && *candidate->folder->below ? candidate->folder->below : NULL;
    if (!hostname || !below) {
        candidate->name = hostname ? hostname : below;
        return NULL;
    }
    candidate->name = sxt_arena_printf(arena, "%s/%s", hostname, below);
    return candidate->name ? NULL : sxt_no_memory();
}

static int by_rank(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    int order = compare_uuids(a->cls, b->cls);
    if (!order)
        order = a->name && b->name ? strcmp(a->name, b->name) : !a->name - !b->name;
    return order ? order : strcmp(a->folder->path, b->folder->path);
}

static struct sxt_error *choose_owners(struct trace_loader *loader, size_t trace_count)
{
    SXT_AUTO_ARRAY(struct sxt_trace_owner) traces = {0};
    for (struct candidate *c = loader->candidates; c < loader->candidates + trace_count; c++) {
        c->ownership.cls = c->cls;
        c->ownership.path = c->folder->path;
        SXT_TRY(SXT_PUSH(&traces, c->ownership));
    }
    SXT_TRY(sxt_choose_owners(loader->set->team, traces.items, traces.count));
    for (size_t i = 0; i < traces.count; i++)
        loader->candidates[i].ownership = traces.items[i];
    return NULL;
}

static bool is_ours(const struct trace_loader *loader, const struct candidate *candidate)
{
    return !loader->set->team || candidate->ownership.owner == loader->set->team->rank;
}

static struct sxt_error *share_streams(struct trace_loader *loader, size_t trace_count)
{
    SXT_AUTO(sxt_text) struct sxt_text summaries = {0};
    for (size_t i = 0; i < trace_count; i++) {
        if (is_ours(loader, &loader->candidates[i])) {
            SXT_AUTO(sxt_text) struct sxt_text summary = {0};
            sxt_put_streams(&summary, &loader->candidates[i].streams);
            SXT_TRY(sxt_text_error(&summary));
            SXT_PUT(&summaries, size_t, i);
            sxt_pack_bytes(&summaries, sxt_packed(&summary));
        }
    }
    SXT_TRY(sxt_team_gather_all(loader->set->team, &summaries));
    for (struct sxt_str packed = sxt_packed(&summaries); packed.length;) {
        struct candidate *candidate = &loader->candidates[SXT_GET(&packed, size_t)];
        struct sxt_str summary = sxt_unpack_bytes(&packed);
        if (!is_ours(loader, candidate))
            SXT_TRY(sxt_get_streams(summary, candidate->cls, &candidate->streams));
    }
    return NULL;
}

static struct sxt_error *index_trace(void *context, unsigned worker, size_t task)
{
    (void)worker;
    struct trace_loader *loader = context;
    struct candidate *candidate = &loader->candidates[task];
    if (!is_ours(loader, candidate))
        return NULL;
    SXT_SORT(&candidate->files, sxt_compare_strings);
    SXT_TRY(sxt_index_streams(candidate->cls, candidate->files.items, candidate->files.count,
                              loader->set->damage, loader->set->monitor, &candidate->streams));
    return sxt_progress_add(loader->set->monitor, 1);
}

static struct sxt_error *hand_over(struct trace_loader *loader, size_t trace_count)
{
    struct sxt_set *set = loader->set;
    size_t stream_count = 0;
    for (size_t i = 0; i < trace_count; i++)
        stream_count += loader->candidates[i].streams.count;
    set->traces = SXT_TRY_NEW_ARRAY(&set->arena, struct sxt_trace, trace_count);
    set->streams = SXT_TRY_NEW_ARRAY(&set->arena, struct sxt_stream, stream_count);
    struct sxt_known_span *spans = SXT_TRY_NEW_ARRAY(&set->arena, struct sxt_known_span, trace_count);
    for (; set->trace_count < trace_count; set->trace_count++) {
        struct candidate *candidate = &loader->candidates[set->trace_count];
        struct sxt_trace *trace = &set->traces[set->trace_count];
        *trace = (struct sxt_trace){
            .path = candidate->folder->path,
            .real_path = candidate->folder->real_path,
            .owner = candidate->ownership.owner,
            .name = candidate->name,
            .below = candidate->folder->below,
            .metadata = candidate->metadata,
            .source = candidate->folder->source,
            .known_span = &spans[set->trace_count],
            .folder_count = candidate->folder_count,
            .index = (uint32_t)set->trace_count,
            .class_count = count_classes(candidate->cls) - candidate->cls->stream_count,
            .cls = candidate->cls,
            .streams = &set->streams[set->stream_count],
            .stream_count = candidate->streams.count,
        };
        for (size_t i = 0; i < trace->stream_count; i++) {
            trace->streams[i] = candidate->streams.items[i];
            trace->streams[i].index = (uint32_t)set->stream_count++;
            trace->streams[i].trace = trace;
        }
        candidate->cls = NULL;
        candidate->streams.count = 0;
    }
    return NULL;
}

struct sxt_error *sxt_load_traces(struct sxt_set *set, const struct sxt_folder_list *folders,
                                  struct sxt_clock_repair repair)
{
    SXT_AUTO(trace_loader)
    struct trace_loader loader = {set, SXT_TRY_ALLOC(calloc(folders->count, sizeof(struct candidate))),
                                  folders->count, NULL};
    for (size_t i = 0; i < folders->count; i++)
        loader.candidates[i].folder = &folders->items[i];
    SXT_TRY(loader.count > 2 ? sxt_metadata_cache_create(&loader.cache) : NULL);
    sxt_progress_start(set->monitor, "loading metadata", loader.count);
    SXT_TRY(sxt_parallel_for(set->jobs, loader.count, load_metadata, &loader));
    SXT_TRY(report_failures(&loader));
    SXT_TRY(merge_by_uuid(&loader));

    size_t trace_count = 0;
    for (size_t i = 0; i < loader.count; i++) {
        if (loader.candidates[i].cls) {
            SXT_TRY(give_name(&set->arena, &loader.candidates[i]));
            loader.candidates[i].cls->repair = repair;
            loader.candidates[i].cls->converted_streams = sxt_converted_streams(loader.candidates[i].cls);
            trace_count++;
        }
    }
    sxt_sort(loader.candidates, loader.count, sizeof(*loader.candidates), by_rank);
    if (set->team)
        SXT_TRY(choose_owners(&loader, trace_count));
    sxt_progress_start(set->monitor, "indexing packets", trace_count);
    SXT_TRY(sxt_parallel_for(set->jobs, trace_count, index_trace, &loader));
    if (set->team)
        SXT_TRY(share_streams(&loader, trace_count));
    return hand_over(&loader, trace_count);
}
