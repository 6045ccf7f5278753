// The pairer against a reference that has no table, no queues and no sweep: it only searches a list of ends.
#include "support/testing.h"

#include "match/pairer.h"

enum { MOST = 30000, OPEN = -1, UNMATCHED = -2 };

struct story {
    struct sxt_pairing_rules rules;
    struct sxt_gap gap; // May be empty.
    int count;
    struct sxt_end ends[MOST]; // An end's tag is its index.
    uint64_t keys[MOST];
    int expected[MOST], found[MOST]; // Each end's partner.
    bool expected_doubt[MOST], found_doubt[MOST];
};

static struct sxt_error *note_pair(void *context, const struct sxt_pair *pair)
{
    struct story *story = context;
    assert_true(story->found[pair->from->tag] == OPEN && story->found[pair->to->tag] == OPEN);
    assert_true(pair->to->is_to && !pair->from->is_to);
    story->found[pair->from->tag] = (int)pair->to->tag;
    story->found[pair->to->tag] = (int)pair->from->tag;
    story->found_doubt[pair->from->tag] = story->found_doubt[pair->to->tag] = pair->doubtful;
    return NULL;
}

static struct sxt_error *note_unmatched(void *context, const struct sxt_key *key, const struct sxt_end *end)
{
    (void)key;
    struct story *story = context;
    assert_int_equal(story->found[end->tag], OPEN);
    story->found[end->tag] = UNMATCHED;
    return NULL;
}

// The open ends of one key, oldest first.
struct queue {
    int items[MOST];
    int count;
};

static int take(struct queue *queue, int at)
{
    int item = queue->items[at];
    memmove(&queue->items[at], &queue->items[at + 1], (size_t)(--queue->count - at) * sizeof(int));
    return item;
}

static void expect_pair(struct story *story, int a, int b, bool doubtful)
{
    const struct sxt_end *x = &story->ends[a], *y = &story->ends[b];
    struct sxt_span span = {SXT_MIN(x->time, y->time), SXT_MAX(x->time, y->time)};
    doubtful |= (x->host == story->gap.host || y->host == story->gap.host) &&
                !sxt_span_is_empty(sxt_span_intersection(span, story->gap.span));
    story->expected[a] = b;
    story->expected[b] = a;
    story->expected_doubt[a] = story->expected_doubt[b] = doubtful;
}

static void resolve_inversion(struct story *story, struct queue *open, const struct sxt_end *next)
{
    if (open->count != 2 || !story->ends[open->items[0]].is_to || story->ends[open->items[1]].is_to)
        return;
    const struct sxt_end *early = &story->ends[open->items[0]], *start = &story->ends[open->items[1]];
    sxt_ns patience = early->host == start->host ? SXT_SECOND : start->time - early->time;
    int first = take(open, 0);
    if (!next || !next->is_to || next->time - start->time > patience)
        expect_pair(story, first, take(open, 0), false);
}

static void replay_end(struct story *story, struct queue *open, int index)
{
    const struct sxt_end *ends = story->ends, *end = &ends[index];
    resolve_inversion(story, open, end);
    bool opposite = open->count && ends[open->items[0]].is_to != end->is_to;
    if (opposite && end->is_to) {
        int before = open->count;
        while (story->rules.pairing == SXT_FIFO && end->host == story->gap.host &&
               ends[open->items[0]].time <= story->gap.span.end &&
               ends[open->items[open->count - 1]].time > story->gap.span.end)
            take(open, 0);
        bool dropped = open->count < before;
        expect_pair(story, take(open, story->rules.pairing == SXT_LIFO ? open->count - 1 : 0), index,
                    dropped);
        return;
    }
    while (opposite && open->count && ends[open->items[0]].host == end->host &&
           (open->count > 1 || end->time - ends[open->items[0]].time > SXT_SECOND))
        take(open, 0);
    if (opposite && open->count > 1) {
        expect_pair(story, take(open, 0), index, false);
        return;
    }
    if (!opposite && !end->is_to && story->rules.pairing == SXT_LATEST)
        open->count = 0;
    if (!end->is_to || story->rules.early_ends)
        open->items[open->count++] = index;
}

static const struct story *sorted_story;

static uint64_t identity(int index)
{
    return sorted_story->keys[index] * 2 +
           (sorted_story->rules.within_host ? sorted_story->ends[index].host : 0);
}

static int by_key_then_time(const void *left, const void *right)
{
    int a = *(const int *)left, b = *(const int *)right;
    return identity(a) != identity(b) ? SXT_COMPARE(identity(a), identity(b)) : SXT_COMPARE(a, b);
}

static void run_reference(struct story *story)
{
    static int order[MOST];
    static struct queue open;
    for (int i = 0; i < story->count; i++)
        order[i] = i;
    sorted_story = story;
    qsort(order, (size_t)story->count, sizeof(*order), by_key_then_time);
    for (int i = 0; i < story->count; i++) {
        replay_end(story, &open, order[i]);
        if (i + 1 == story->count || identity(order[i + 1]) != identity(order[i])) {
            resolve_inversion(story, &open, NULL);
            open.count = 0;
        }
    }
}

// Each side spells the same key in its own way; some keys are too long to be held in place.
static void spell_key(uint64_t key, bool is_to, struct sxt_text *buffer, struct sxt_key *ret)
{
    struct sxt_value values[] = {is_to ? sxt_int((int64_t)(key / 4)) : sxt_float((double)(key >> 2)),
                                 sxt_null()};
    const struct sxt_value second[] = {sxt_int(-1), sxt_uint(UINT64_MAX), sxt_string("-1"), sxt_string("")};
    values[1] = second[key % 4];
    assert_null(sxt_key_init(ret, values, 2, buffer));
}

static void run_pairer(struct story *story, size_t hosts)
{
    struct sxt_gaps gaps = {.list = {&story->gap, !sxt_span_is_empty(story->gap.span), 1}};
    SXT_AUTO(sxt_text) struct sxt_text buffer = {0};
    SXT_AUTO(sxt_pairer) struct sxt_pairer *pairer = NULL;
    struct sxt_pair_sink sink = {note_pair, note_unmatched, story};
    assert_null(sxt_pairer_create(story->rules, hosts, &gaps, sink, &pairer));
    for (int i = 0; i < story->count; i++) {
        struct sxt_keyed_end next = {.end = story->ends[i]};
        spell_key(story->keys[i], story->ends[i].is_to, &buffer, &next.key);
        assert_null(sxt_pairer_add(pairer, &next, 1));
    }
    assert_null(sxt_pairer_finish(pairer));
}

static void pairs_random_ends_as_the_reference_does(void **state)
{
    (void)state;
    static struct story story;
    static const uint64_t key_counts[] = {1, 7, 300, 15000};
    for (uint64_t seed = 0; seed < 192; seed++) {
        uint64_t random = seed, keys = key_counts[seed / 3 % 4];
        size_t hosts = 1 + seed / 12 % 2;
        story.rules.pairing = (enum sxt_pairing)(SXT_FIFO + seed % 3);
        story.rules.early_ends = seed / 24 % 2 && story.rules.pairing != SXT_LIFO;
        story.rules.within_host = seed / 48 % 2;
        story.count = keys > 1000 ? MOST : 1000;
        story.gap =
            (struct sxt_gap){0, seed / 96 ? (struct sxt_span){SXT_SECOND, 2 * SXT_SECOND} : SXT_EMPTY_SPAN};
        sxt_ns time = 0;
        for (int i = 0; i < story.count; i++) {
            random = sxt_hash_u64(random + (uint64_t)i);
            time += (sxt_ns)((random >> 32) % (uint64_t)(20 * SXT_SECOND / story.count));
            story.ends[i] = (struct sxt_end){
                .time = time, .host = (random >> 1) % hosts, .tag = (uint32_t)i, .is_to = random & 1};
            story.keys[i] = (random >> 8) % keys;
            story.expected[i] = UNMATCHED;
            story.found[i] = OPEN;
            story.expected_doubt[i] = story.found_doubt[i] = false;
        }
        run_reference(&story);
        run_pairer(&story, hosts);
        assert_memory_equal(story.found, story.expected, (size_t)story.count * sizeof(int));
        assert_memory_equal(story.found_doubt, story.expected_doubt, (size_t)story.count);
    }
}

static void stops_at_its_limit_of_open_ends(void **state)
{
    (void)state;
    struct sxt_gaps gaps = {0};
    SXT_AUTO(sxt_pairer) struct sxt_pairer *pairer = NULL;
    struct sxt_pairing_rules rules = {.pairing = SXT_FIFO};
    assert_null(sxt_pairer_create(rules, 1, &gaps, (struct sxt_pair_sink){0}, &pairer));
    SXT_AUTO(sxt_error) struct sxt_error *err = NULL;
    uint64_t added = 0;
    while (!(err = sxt_pairer_add(pairer, &(struct sxt_keyed_end){.key.integers = {added}}, 1)))
        added++;
    assert_int_equal(added, SXT_MAX_OPEN);
    assert_int_equal(err->code, SXT_E_LIMIT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pairs_random_ends_as_the_reference_does),
        cmocka_unit_test(stops_at_its_limit_of_open_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
