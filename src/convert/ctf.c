// Lays the converted traces out, and shares their streams among the threads.
#include "base/file.h"
#include "base/intern.h"
#include "base/parallel.h"
#include "convert/classes.h"
#include "convert/companions.h"
#include "convert/copy.h"
#include "convert/formats.h"
#include "trace/stream_cursor.h"

// It is still in the second-level cache when it is written.
enum { PACKET_BYTES = 256 << 10 };

struct conversion {
    const struct sxt_query *query;
    mode_t withheld;
    struct sxt_selection selection;
    SXT_ARRAY(struct sxt_trace_class *) classes;
    SXT_ARRAY(struct sxt_stream_copy) copies;
    SXT_ARRAY(struct sxt_body_shape) shapes;
    struct sxt_interner paths; // Of the stream files.
    struct sxt_arena arena;
};

static void conversion_cleanup(struct conversion *conversion)
{
    for (size_t i = 0; i < conversion->classes.count; i++)
        sxt_trace_class_destroy(conversion->classes.items[i]);
    free(conversion->classes.items);
    free(conversion->copies.items);
    free(conversion->shapes.items);
    sxt_interner_deinit(&conversion->paths);
    sxt_arena_deinit(&conversion->arena);
}

// Traces from several arguments may lie at the same place below each.
static struct sxt_error *places_clash(const struct sxt_set *set, bool *ret)
{
    SXT_AUTO(sxt_interner) struct sxt_interner places = {0};
    SXT_EACH_OF(trace, set->traces, set->trace_count)
        SXT_TRY(sxt_intern(&places, sxt_str(trace->below), NULL));
    *ret = places.strings.count < set->trace_count;
    return NULL;
}

// NULL without memory. Numbers keep the traces in their order.
static const char *folder_of(struct conversion *conversion, const char *root, const struct sxt_trace *trace,
                             bool numbered)
{
    if (numbered)
        return sxt_arena_printf(&conversion->arena, "%s/%04u/%s", root, trace->index, trace->below);
    bool joined_and_alone = trace->folder_count > 1 && conversion->query->set->trace_count == 1;
    return sxt_arena_printf(&conversion->arena, "%s/%s", root, joined_and_alone ? "" : trace->below);
}

// That of its first file, unless another stream or the trace itself needs that.
static struct sxt_error *name_stream(struct conversion *conversion, const char *folder,
                                     const struct sxt_stream *stream, const char **ret)
{
    const char *file = stream->files.items[0];
    for (*ret = sxt_file_name(file);;) {
        const char *path = SXT_TRY_ALLOC(sxt_arena_printf(&conversion->arena, "%s/%s", folder, *ret));
        uint32_t number;
        size_t known = conversion->paths.strings.count;
        SXT_TRY(sxt_intern(&conversion->paths, sxt_str(path), &number));
        if (number == known && strcmp(*ret, "metadata") != 0 && strcmp(*ret, "index") != 0)
            return NULL;
        *ret = SXT_TRY_ALLOC(sxt_arena_printf(&conversion->arena, "%s-%u", *ret, stream->index));
    }
}

static struct sxt_error *add_shapes(struct conversion *conversion, const struct sxt_trace_class *from,
                                    const struct sxt_trace_class *made)
{
    for (size_t i = 0; i < from->stream_count; i++) {
        for (size_t j = 0; j < from->streams[i].event_count; j++) {
            const struct sxt_event_class *cls = &from->streams[i].events[j];
            SXT_TRY(SXT_REACH(&conversion->shapes, cls->index));
            conversion->shapes.items[cls->index] =
                sxt_body_shape(conversion->query, cls, &made->streams[i].events[j]);
        }
    }
    return NULL;
}

static struct sxt_error *start_trace(struct conversion *conversion, const struct sxt_trace *trace,
                                     unsigned major, const char *folder)
{
    SXT_TRY(SXT_PUSH(&conversion->classes, NULL));
    struct sxt_trace_class **cls = &conversion->classes.items[conversion->classes.count - 1];
    SXT_TRY(sxt_convert_classes(conversion->query->set, trace, major, cls));
    SXT_TRY(add_shapes(conversion, trace->cls, *cls));
    SXT_TRY(sxt_make_folders(folder, conversion->withheld));
    struct sxt_error *err = sxt_ctf_write_metadata(folder, conversion->withheld, *cls);
    if (err)
        return err->code == SXT_E_UNSUPPORTED && major == 1 ? sxt_error_hint(err, "--as ctf2 keeps it") : err;
    SXT_TRY(sxt_copy_companions(conversion->query, trace, *cls, folder, conversion->withheld));
    uint64_t id = 0;
    SXT_EACH_OF(stream, trace->streams, trace->stream_count) {
        // Readers would join two streams that share an id.
        bool follows = stream > trace->streams && stream[-1].cls == stream->cls;
        id = follows && stream->id <= id ? id + 1 : stream->id;
        struct sxt_stream_copy copy = {.from = stream,
                                       .to = {.folder = folder,
                                              .withheld = conversion->withheld,
                                              .cls = &(*cls)->streams[stream->cls - trace->cls->streams],
                                              .id = id,
                                              .packet_bytes = PACKET_BYTES,
                                              .untimed = !stream->cls->clock}};
        SXT_TRY(name_stream(conversion, folder, stream, &copy.to.name));
        SXT_TRY(SXT_PUSH(&conversion->copies, copy));
    }
    return NULL;
}

static int largest_first(const void *left, const void *right)
{
    const struct sxt_stream *a = ((const struct sxt_stream_copy *)left)->from,
                            *b = ((const struct sxt_stream_copy *)right)->from;
    return a->bytes != b->bytes ? SXT_COMPARE(b->bytes, a->bytes) : SXT_COMPARE(a->index, b->index);
}

static struct sxt_error *copy_one(void *context, unsigned worker, size_t task)
{
    (void)worker;
    struct conversion *conversion = context;
    return sxt_copy_stream(conversion->query, &conversion->selection, conversion->shapes.items,
                           &conversion->copies.items[task]);
}

struct sxt_error *sxt_convert_to_ctf(const struct sxt_query *query, unsigned major, const char *path,
                                     mode_t withheld, uint64_t *events)
{
    const struct sxt_set *set = query->set;
    SXT_AUTO_FREE bool *classes = NULL;
    SXT_TRY(sxt_query_classes(query, &classes));
    SXT_AUTO(conversion)
    struct conversion conversion = {
        .query = query, .withheld = withheld, .selection = {.span = query->span, .classes = classes}};
    bool numbered;
    SXT_TRY(places_clash(set, &numbered));
    SXT_EACH_OF(trace, set->traces, set->trace_count) {
        const char *folder = folder_of(&conversion, path, trace, numbered);
        struct sxt_error *err = folder ? start_trace(&conversion, trace, major, folder) : sxt_no_memory();
        if (err)
            return sxt_error_wrap(err, "cannot convert %s", trace->path);
    }
    uint64_t bytes =
        SXT_SUM(i, set->stream_count, sxt_select_chunks(&set->streams[i], &conversion.selection).bytes);
    sxt_progress_start(set->monitor, "converting", bytes);
    SXT_SORT(&conversion.copies, largest_first);
    SXT_TRY(sxt_parallel_for(set->jobs, conversion.copies.count, copy_one, &conversion));
    *events = SXT_SUM(i, conversion.copies.count, conversion.copies.items[i].events);
    return NULL;
}
