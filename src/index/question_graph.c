#include "index/question_graph.h"

#include "index/threads/lookup.h"

struct question_job {
    const struct sxt_graph_recipe *recipe;
    struct sxt_graph_file *file;
};

static struct sxt_error *build(void *context, int fd, const char *path)
{
    const struct sxt_graph_recipe *recipe = ((struct question_job *)context)->recipe;
    SXT_AUTO(sxt_graph_writer) struct sxt_graph_writer *writer = NULL;
    SXT_TRY(sxt_graph_writer_create(fd, path, &writer));
    SXT_TRY(recipe->write(recipe->context, writer));
    return sxt_graph_finish(writer);
}

static struct sxt_error *open_file(void *context, int fd, const char *path)
{
    return sxt_graph_open(fd, path, 0, &((struct question_job *)context)->file->graph);
}

struct sxt_error *sxt_question_graph_open(const struct sxt_set *set, const struct sxt_graph_recipe *recipe,
                                          struct sxt_graph_file *file)
{
    struct sxt_file_recipe file_recipe = {recipe->kind, sxt_graphs_version(),
                                          .context = &(struct question_job){recipe, file}, .build = build,
                                          .open = open_file};
    sxt_cache_key_add(&file_recipe.key, recipe->question.data, recipe->question.length);
    SXT_EACH_OF(host, set->hosts, set->host_count)
        sxt_cache_key_add(&file_recipe.key, host->transform.pieces,
                          host->transform.count * sizeof(struct sxt_piece));
    SXT_TRY(sxt_cached_file_open(set, NULL, &file_recipe, &file->cached));
    // The recipe does not outlast this call, so damage has to be found now to be mended.
    SXT_AUTO(sxt_error)
    struct sxt_error *err = file->graph && !file->cached.built ? sxt_graph_verify(file->graph) : NULL;
    if (!err || err->code != SXT_E_CORRUPT)
        return SXT_TAKE(err);
    sxt_graph_file_deinit(file);
    return sxt_cached_file_open(set, NULL, &file_recipe, &file->cached);
}

struct message_edges {
    const struct sxt_set *set;
    const struct sxt_question *question;
    struct sxt_graph_writer *writer;
};

static struct sxt_error *find_vertex(const struct message_edges *pairing, const struct sxt_end *end,
                                     uint32_t *object, sxt_ns *time)
{
    const struct sxt_set *set = pairing->set;
    struct sxt_event_ref event_ref = {set->classes[end->class_index], end->time, end->cpu,
                                      end->tid == SXT_NO_TID ? sxt_null() : sxt_int(end->tid)};
    struct sxt_value tid;
    SXT_TRY(sxt_thread_lookup_tid(set, &event_ref, &tid));
    *object = sxt_graph_object_for(pairing->writer, end->host, SXT_OBJECT_THREAD,
                                   tid.kind == SXT_NULL ? SXT_NO_TID : tid.i);
    *time = sxt_host_own_time(&set->hosts[end->host], end->time);
    return NULL;
}

static struct sxt_error *add_message(void *context, const struct sxt_pair *pair)
{
    const struct message_edges *pairing = context;
    struct sxt_edge edge = {.about = SXT_NONE, .label = SXT_NONE, .kind = SXT_EDGE_MESSAGE};
    SXT_TRY(find_vertex(pairing, pair->from, &edge.from, &edge.start));
    SXT_TRY(find_vertex(pairing, pair->to, &edge.to, &edge.end));
    sxt_graph_add_unordered(pairing->writer, edge);
    return NULL;
}

static struct sxt_error *write_messages(const void *context, struct sxt_graph_writer *writer)
{
    struct message_edges pairing = *(const struct message_edges *)context;
    pairing.writer = writer;
    SXT_AUTO(sxt_matcher) struct sxt_matcher matcher = {0};
    SXT_TRY(sxt_matcher_init(&matcher, pairing.set, pairing.question));
    return sxt_match(&matcher,
                     &(struct sxt_match_sink){.pairs = {add_message, sxt_skip_unmatched, &pairing}});
}

struct sxt_error *sxt_message_graph_open(const struct sxt_set *set, const struct sxt_question *question,
                                         struct sxt_graph_file *file)
{
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_question_options(&text, question);
    SXT_TRY(sxt_text_error(&text));
    struct message_edges pairing = {.set = set, .question = question};
    return sxt_question_graph_open(
        set, &(struct sxt_graph_recipe){"messages", {text.data, text.length}, write_messages, &pairing},
        file);
}
