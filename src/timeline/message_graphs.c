#include "timeline/message_graphs.h"

#include "base/lock.h"

enum { KEPT_GRAPHS = 16 };

struct message_graphs {
    pthread_mutex_t lock; // For all the rest. No graph is ever dropped.
    struct sxt_interner questions;
    struct sxt_graph_file files[KEPT_GRAPHS]; // By the number of their question.
};

static struct sxt_error *init(struct sxt_timeline *timeline, void *cache)
{
    (void)timeline;
    pthread_mutex_init(&((struct message_graphs *)cache)->lock, NULL);
    return NULL;
}

static void deinit(void *kept)
{
    struct message_graphs *cache = kept;
    for (size_t i = 0; i < KEPT_GRAPHS; i++)
        sxt_graph_file_deinit(&cache->files[i]);
    sxt_interner_deinit(&cache->questions);
    pthread_mutex_destroy(&cache->lock);
}

static struct sxt_error *find(struct message_graphs *cache, const struct sxt_timeline *timeline,
                              const struct sxt_question *question, struct sxt_graph_file *spare,
                              const struct sxt_graph **ret)
{
    SXT_AUTO(sxt_text) struct sxt_text key = {0};
    sxt_question_options(&key, question);
    struct sxt_str asked = sxt_str(SXT_TRY_STRING(&key));
    uint32_t number = sxt_interner_find(&cache->questions, asked);
    if (number == SXT_NONE) {
        SXT_AUTO(sxt_candidates) struct sxt_candidates candidates = {0};
        SXT_TRY(sxt_candidates_init(&candidates, timeline->set, question));
        SXT_TRY(sxt_candidates_verify_first(&candidates, timeline->set, NULL));
        SXT_TRY(sxt_message_graph_open(timeline->set, &candidates.list.items[0].question, spare));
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

struct sxt_error *sxt_timeline_messages(struct sxt_timeline *timeline, const struct sxt_question *question,
                                        struct sxt_graph_file *spare, const struct sxt_graph **ret)
{
    static const struct sxt_cached_result cached = {sizeof(struct message_graphs), init, deinit};
    struct message_graphs *cache = SXT_TRY_KEEP(timeline, &cached);
    SXT_LOCK(&cache->lock);
    return find(cache, timeline, question, spare, ret);
}
