// Keeps the graphs of the first few questions open, so that panning does not infer the question again.
#include <pthread.h>

#include "index/question_graph.h"
#include "server/arrows.h"

enum { KEPT_GRAPHS = 16 };

struct cache {
    pthread_mutex_t lock; // For all the rest. A graph stays until the shelf goes.
    struct sxt_interner questions;
    struct sxt_graph_file files[KEPT_GRAPHS]; // By the number of their question.
};

static struct sxt_error *create(struct sxt_call *call, void **ret)
{
    (void)call;
    struct cache *cache = *ret = calloc(1, sizeof(*cache));
    if (!cache)
        return sxt_no_memory();
    pthread_mutex_init(&cache->lock, NULL);
    return NULL;
}

static void destroy(void *kept)
{
    struct cache *cache = kept;
    for (size_t i = 0; i < KEPT_GRAPHS; i++)
        sxt_graph_file_deinit(&cache->files[i]);
    sxt_interner_deinit(&cache->questions);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

static struct sxt_error *find(struct cache *cache, const struct sxt_call *call, struct sxt_graph_file *spare,
                              const struct sxt_graph **ret)
{
    SXT_AUTO(sxt_text) struct sxt_text key = {0};
    struct sxt_question question = sxt_call_question(call);
    const char *parts[] = {question.from, question.to, question.key, question.to_key};
    for (size_t i = 0; i < SXT_COUNT(parts); i++) {
        sxt_text_add(&key, parts[i] ? parts[i] : "");
        sxt_text_char(&key, '\0');
    }
    SXT_TRY(sxt_text_error(&key));
    struct sxt_str asked = {key.data, key.length};
    uint32_t number = sxt_interner_find(&cache->questions, asked);
    if (number == SXT_NONE) {
        SXT_AUTO(sxt_candidates) struct sxt_candidates candidates = {0};
        SXT_TRY(sxt_candidates_init(&candidates, call->set, &question));
        SXT_TRY(sxt_candidates_verify_first(&candidates, call->set, NULL));
        SXT_TRY(sxt_message_graph_open(call->set, &candidates.list.items[0].question, spare));
        *ret = spare->graph;
        if (cache->questions.strings.count == KEPT_GRAPHS)
            return NULL;
        SXT_TRY(sxt_intern(&cache->questions, asked, &number));
        cache->files[number] = *spare;
        *spare = (struct sxt_graph_file){0};
    }
    *ret = cache->files[number].graph;
    return NULL;
}

struct sxt_error *sxt_call_messages(struct sxt_call *call, struct sxt_graph_file *spare,
                                    const struct sxt_graph **ret)
{
    static const struct sxt_cached_result cached = {create, destroy};
    void *kept;
    SXT_TRY(sxt_call_keep(call, &cached, &kept));
    struct cache *cache = kept;
    pthread_mutex_lock(&cache->lock);
    struct sxt_error *err = find(cache, call, spare, ret);
    pthread_mutex_unlock(&cache->lock);
    return err;
}
