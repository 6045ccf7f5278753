#include "index/flows/places.h"

#include "base/array.h"

enum { MOST_WAITING = 1 << 18, MOST_EARLY = 4096, LOOK_BACK = 256 };

// A time that the model gives is at most this long after the step that it means; and far less where no name
// bears that out.
#define MOST_LAG SXT_SECOND
#define MOST_NAMELESS_LAG (SXT_SECOND / 1000)

struct placed_message {
    sxt_ns time, taken_at; // The second is the time that a taker gave, or SXT_NO_TIME.
    uint32_t step, name;
};

// The place at hand.
struct place_linker {
    struct sxt_spool *links;
    uint64_t place;
    SXT_ARRAY(struct placed_message) waiting; // From `first` on.
    size_t first;
    bool overflowed;
    SXT_ARRAY(struct sxt_place_visit) early; // They found nothing, which another host's clock may explain.
};

static void place_linker_cleanup(struct place_linker *linker)
{
    free(linker->waiting.items);
    free(linker->early.items);
}

static struct sxt_error *link_to(struct place_linker *linker, const struct sxt_place_visit *taker,
                                 uint32_t giver)
{
    struct sxt_step_link link;
    memset(&link, 0, sizeof(link));
    link.taker = taker->step;
    link.giver = giver;
    link.rank = taker->rank;
    link.is_copy = taker->taking == SXT_TAKE_COPY;
    return sxt_spool_add(linker->links, &link);
}

static bool may_be_same(uint32_t name, uint32_t other)
{
    return !name || !other || name == other;
}

static struct sxt_error *put(struct place_linker *linker, const struct sxt_place_visit *visit)
{
    size_t kept = 0;
    bool taken = false;
    SXT_EACH(early, &linker->early) {
        if (early->host == visit->host)
            continue;
        if (taken || !may_be_same(early->name, visit->name)) {
            linker->early.items[kept++] = *early;
            continue;
        }
        SXT_TRY(link_to(linker, early, visit->step));
        taken = early->taking != SXT_TAKE_COPY;
    }
    linker->early.count = kept;
    if (taken)
        return NULL;
    if (linker->waiting.count == (size_t)2 * MOST_WAITING) {
        size_t gone = SXT_MAX(linker->first, (size_t)MOST_WAITING);
        linker->overflowed |= gone > linker->first;
        linker->waiting.count -= gone;
        memmove(linker->waiting.items, linker->waiting.items + gone,
                linker->waiting.count * sizeof(*linker->waiting.items));
        linker->first = 0;
    }
    return SXT_PUSH(&linker->waiting,
                    (struct placed_message){visit->time, SXT_NO_TIME, visit->step, visit->name});
}

// Or NULL.
static struct placed_message *choose(struct place_linker *linker, const struct sxt_place_visit *visit)
{
    size_t count = linker->waiting.count - linker->first;
    if (visit->taking == SXT_TAKE_OLDEST)
        return count ? &linker->waiting.items[linker->first] : NULL;
    for (size_t back = 1; back <= SXT_MIN(count, (size_t)LOOK_BACK); back++) {
        struct placed_message *message = &linker->waiting.items[linker->waiting.count - back];
        sxt_ns most_lag = message->name && visit->name ? MOST_LAG : MOST_NAMELESS_LAG;
        if (may_be_same(message->name, visit->name) &&
            (!visit->is_timed || sxt_ns_sub(visit->time, message->time) <= most_lag))
            return message;
    }
    return NULL;
}

static struct sxt_error *take(struct place_linker *linker, const struct sxt_place_visit *visit)
{
    if (linker->overflowed && visit->taking == SXT_TAKE_OLDEST)
        return sxt_error_hint(sxt_fail(SXT_E_LIMIT, "over %d messages wait in one place", MOST_WAITING),
                              "add a level to its path in the model, or take the `latest`");
    struct placed_message *message = choose(linker, visit);
    if (!message)
        return visit->is_timed || linker->early.count == MOST_EARLY ? NULL : SXT_PUSH(&linker->early, *visit);
    if (visit->is_timed) {
        // A second time is that of a message whose sender was not traced.
        if (message->taken_at != SXT_NO_TIME && message->taken_at != visit->time)
            return NULL;
        message->taken_at = visit->time;
    }
    if (visit->taking != SXT_TAKE_COPY)
        linker->first = (size_t)(message - linker->waiting.items) + 1;
    return link_to(linker, visit, message->step);
}

static struct sxt_error *visit_places(void *context, const void *records, size_t count)
{
    struct place_linker *linker = context;
    SXT_EACH_OF(visit, (const struct sxt_place_visit *)records, count) {
        if (visit->place != linker->place) {
            linker->place = visit->place;
            linker->waiting.count = linker->first = linker->early.count = 0;
            linker->overflowed = false;
        }
        SXT_TRY(visit->puts ? put(linker, visit) : take(linker, visit));
    }
    return NULL;
}

// A step that takes at a time of the model's comes after all that were put by then.
static int by_place(const void *left, const void *right)
{
    const struct sxt_place_visit *a = left, *b = right;
    return SXT_COMPARE(a->place, b->place) ?: SXT_COMPARE(a->time, b->time)
        ?: SXT_COMPARE(a->is_timed && !a->puts, b->is_timed && !b->puts) ?: SXT_COMPARE(a->step, b->step) ?: SXT_COMPARE(a->puts, b->puts);
}

static int by_taker(const void *left, const void *right)
{
    const struct sxt_step_link *a = left, *b = right;
    return SXT_COMPARE(a->taker, b->taker) ?: SXT_COMPARE(a->rank, b->rank);
}

struct sxt_error *sxt_link_steps(struct sxt_spool *visits, struct sxt_spool *links)
{
    SXT_AUTO(place_linker) struct place_linker linker = {.links = links};
    SXT_TRY(sxt_spool_sort(visits, by_place));
    SXT_TRY(sxt_spool_read(visits, visit_places, &linker));
    return sxt_spool_sort(links, by_taker);
}
