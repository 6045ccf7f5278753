// Each thread is described once, in a table that may outgrow memory.
#include "timeline/thread_list.h"

#include <inttypes.h>

#include "base/pager.h"
#include "history/schema.h"
#include "timeline/instants.h"

enum { KTHREADD = 2, CROWD = 250000, ROWS_OF_A_CROWD = 10000, LEAST_ROWS_OF_A_HOST = 100 };

struct known_thread {
    int64_t tid, process;
    struct sxt_state name;
    struct sxt_span life; // From its first status to its last, on the set's clock.
    uint64_t running;
};

struct catalogue {
    struct sxt_pager pager;
    struct sxt_paged threads;
    SXT_ARRAY(size_t) ends; // Where each host's threads end.
};

static struct sxt_error *find_life(const struct sxt_host_history *owner, sxt_attr status,
                                   struct sxt_span *ret)
{
    SXT_AUTO(sxt_track) struct sxt_track *track = NULL;
    struct sxt_interval first, last;
    SXT_TRY(sxt_track_create(owner->history, status, &track));
    SXT_TRY(sxt_host_track_at(owner, track, SXT_NS_MAX - 1, &last));
    SXT_TRY(sxt_host_track_at(owner, track, SXT_NS_MIN, &first));
    *ret = (struct sxt_span){first.state.kind == SXT_STATE_UNSET ? first.end : SXT_NS_MIN,
                             last.state.kind == SXT_STATE_UNSET ? last.start : SXT_NS_MAX};
    return NULL;
}

static struct sxt_error *describe(const struct sxt_host_history *owner, sxt_attr folder, sxt_attr status,
                                  sxt_state_times *times, struct known_thread *thread)
{
    const struct sxt_history *history = owner->history;
    struct sxt_state pid, ppid;
    SXT_TRY(sxt_last_state(history, sxt_attr_named(history, folder, SXT_ATTR_NAME), &thread->name));
    SXT_TRY(sxt_last_state(history, sxt_attr_named(history, folder, SXT_ATTR_PID), &pid));
    SXT_TRY(sxt_last_state(history, sxt_attr_named(history, folder, SXT_ATTR_PPID), &ppid));
    thread->process = pid.kind == SXT_STATE_INT && pid.i >= 0 ? pid.i : SXT_NO_PROCESS;
    if (!owner->models && (thread->tid == KTHREADD || (ppid.kind == SXT_STATE_INT && ppid.i == KTHREADD)))
        thread->process = SXT_KERNEL_PROCESS;
    struct sxt_span span = sxt_history_span(history);
    SXT_TRY(sxt_history_state_times(history, status, span.begin, span.end, times));
    for (size_t i = 0; i < times->count; i++) {
        struct sxt_value word = sxt_history_value(history, times->items[i].state);
        if (word.kind == SXT_STRING && sxt_str_equal(word.s, sxt_str("running")))
            thread->running = times->items[i].time;
    }
    return find_life(owner, status, &thread->life);
}

static struct sxt_error *add_host(struct sxt_timeline *timeline, uint32_t host, struct catalogue *catalogue)
{
    const struct sxt_host_history *owner = sxt_schedule_of(timeline, host);
    SXT_AUTO_FREE sxt_state_times times = {0};
    SXT_EACH_FOLDER(folder, owner->history, SXT_ATTR_THREADS) {
        struct sxt_value tid = sxt_attr_number(owner->history, folder);
        sxt_attr status = sxt_attr_named(owner->history, folder, SXT_ATTR_STATUS);
        if (tid.kind == SXT_NULL || status == SXT_NONE)
            continue;
        struct known_thread thread = {.tid = tid.i};
        SXT_TRY(describe(owner, folder, status, &times, &thread));
        SXT_TRY(sxt_paged_push(&catalogue->threads, &thread));
        SXT_TRY(sxt_timeline_check(timeline));
    }
    return NULL;
}

static void deinit(void *kept)
{
    struct catalogue *catalogue = kept;
    sxt_paged_deinit(&catalogue->threads);
    sxt_pager_deinit(&catalogue->pager);
    free(catalogue->ends.items);
}

static struct sxt_error *init(struct sxt_timeline *timeline, void *kept)
{
    struct catalogue *catalogue = kept;
    catalogue->threads = SXT_PAGED(&catalogue->pager, struct known_thread);
    for (uint32_t host = 0; host < timeline->set->host_count; host++) {
        if (!sxt_host_shows_instants(timeline, host))
            SXT_TRY(add_host(timeline, host, catalogue));
        SXT_TRY(SXT_PUSH(&catalogue->ends, catalogue->threads.count));
    }
    return NULL;
}

struct chooser {
    struct sxt_timeline *timeline;
    const struct catalogue *catalogue;
    const struct sxt_thread_choice *asked;
    struct sxt_row_visitor visitor;
    SXT_ARRAY(const char *) words;
    size_t room; // For each host.
    uint64_t listed;

    SXT_ARRAY(struct sxt_thread_entry) busiest, kept;
    struct sxt_text text;
    struct sxt_arena arena;
};

static void chooser_cleanup(struct chooser *choice)
{
    free(choice->words.items);
    free(choice->busiest.items);
    free(choice->kept.items);
    sxt_text_deinit(&choice->text);
    sxt_arena_deinit(&choice->arena);
}

static struct sxt_error *read_words(struct chooser *choice, const char *search)
{
    char *copy = SXT_TRY_ALLOC(sxt_arena_string(&choice->arena, search ? search : "")), *rest;
    for (char *word = strtok_r(copy, " \t", &rest); word; word = strtok_r(NULL, " \t", &rest))
        SXT_TRY(SXT_PUSH(&choice->words, word));
    return NULL;
}

static bool has_words(struct chooser *choice, const struct sxt_host_history *owner,
                      const struct known_thread *thread)
{
    if (!choice->words.count)
        return true;
    struct sxt_value name = sxt_history_value(owner->history, thread->name);
    choice->text.length = 0;
    sxt_text_printf(&choice->text, "%s %" PRId64 " %" PRId64 " %s",
                    name.kind == SXT_STRING ? name.s.data : "", thread->tid, thread->process,
                    owner->host->name);
    return !SXT_ANY(i, choice->words.count,
                    !strcasestr(sxt_text_string(&choice->text), choice->words.items[i]));
}

static int busiest_first(const void *left, const void *right)
{
    const struct sxt_thread_entry *a = left, *b = right;
    return a->running != b->running ? SXT_COMPARE(b->running, a->running) : SXT_COMPARE(a->tid, b->tid);
}

// Gives the least time that can still earn a row.
static uint64_t trim(struct chooser *choice)
{
    if (choice->busiest.count <= choice->room)
        return 0;
    SXT_SORT(&choice->busiest, busiest_first);
    choice->busiest.count = choice->room;
    return choice->busiest.items[choice->room - 1].running + 1;
}

static struct sxt_error *list_host(struct chooser *choice, uint32_t host)
{
    const struct catalogue *catalogue = choice->catalogue;
    const struct sxt_host_history *owner = sxt_schedule_of(choice->timeline, host);
    uint64_t least = 0;
    choice->busiest.count = choice->kept.count = 0;
    for (size_t i = host ? catalogue->ends.items[host - 1] : 0; i < catalogue->ends.items[host]; i++) {
        const struct known_thread *thread = SXT_PAGED_AT(&catalogue->threads, struct known_thread, i);
        bool wanted =
            sxt_rows_hold(&choice->asked->wanted, (struct sxt_row){SXT_ROW_THREAD, host, thread->tid});
        if (!wanted && (thread->running < least || thread->life.begin > choice->asked->window.end ||
                        thread->life.end < choice->asked->window.begin || !has_words(choice, owner, thread)))
            continue;
        struct sxt_thread_entry entry = {thread->tid, thread->process,
                                         sxt_history_value(owner->history, thread->name), thread->running,
                                         .activity = sxt_share_of_span(owner->history, thread->running)};
        SXT_TRY(SXT_PUSH(wanted ? &choice->kept : &choice->busiest, entry));
        if (choice->busiest.count == 2 * choice->room)
            least = trim(choice);
        SXT_TRY(sxt_timeline_check(choice->timeline));
    }
    SXT_TRY(sxt_text_error(&choice->text));
    trim(choice);
    for (size_t i = 0; i < choice->kept.count; i++)
        SXT_TRY(SXT_PUSH(&choice->busiest, choice->kept.items[i]));
    choice->listed += choice->busiest.count;
    return sxt_visit_threads(choice->visitor, host, choice->busiest.items, choice->busiest.count, false);
}

struct sxt_error *sxt_list_threads(struct sxt_timeline *timeline, const struct sxt_thread_choice *asked,
                                   struct sxt_row_visitor visitor, uint64_t *omitted)
{
    static const struct sxt_cached_result cached = {sizeof(struct catalogue), init, deinit};
    SXT_AUTO(chooser) struct chooser choice = {.timeline = timeline, .asked = asked, .visitor = visitor};
    SXT_TRY(read_words(&choice, asked->words));
    choice.catalogue = SXT_TRY_KEEP(timeline, &cached);
    size_t count = choice.catalogue->threads.count;
    choice.room = count <= CROWD
                      ? CROWD
                      : SXT_MAX(ROWS_OF_A_CROWD / timeline->set->host_count, (size_t)LEAST_ROWS_OF_A_HOST);
    for (uint32_t host = 0; host < timeline->set->host_count; host++)
        SXT_TRY(sxt_host_shows_instants(timeline, host) ? sxt_list_instants(timeline, host, visitor)
                                                        : list_host(&choice, host));
    *omitted = count - choice.listed;
    return NULL;
}
