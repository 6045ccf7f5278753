#include "timeline/event_page.h"

static const sxt_ns PATIENCE = SXT_SECOND / 2, FOR_EVER = SXT_NS_MAX;

static bool take_match(void *context, const struct sxt_event *event)
{
    struct sxt_event_page *page = context;
    if (page->to_skip) {
        page->to_skip--;
    } else if (page->to_show) {
        page->to_show--;
        page->visit(page->context, event);
    } else {
        page->more |= page->peek;
        return false;
    }
    if (page->peek && !page->to_skip)
        page->patience = PATIENCE;
    page->previous = event->time;
    return page->to_skip || page->to_show || page->peek;
}

struct sxt_error *sxt_event_page_on(struct sxt_event_page *page, sxt_ns at, uint64_t skip, uint64_t count)
{
    // The first row's gap is worth only a short search.
    struct sxt_lookback back;
    SXT_TRY(sxt_search_back(&page->search, at, skip ? 0 : 1, PATIENCE / 20, &back));
    page->previous = back.count ? back.first.time : SXT_NO_TIME;
    page->to_skip = skip;
    page->to_show = count;
    page->peek = true;
    page->patience = skip ? FOR_EVER : PATIENCE;
    struct sxt_reach reach;
    SXT_TRY(sxt_search_on(&page->search, at, &page->patience, take_match, page, &reach));
    page->scanned_to = page->more ? page->previous : reach.time;
    page->more |= reach.broken_off;
    return NULL;
}

// Finds where the page starts, and reads on from there. One match more gives the first row's gap.
struct sxt_error *sxt_event_page_back(struct sxt_event_page *page, sxt_ns at, uint64_t skip, uint64_t count)
{
    uint64_t wanted = skip > count ? 0 : count - skip + 1;
    struct sxt_lookback back;
    SXT_TRY(sxt_search_back(&page->search, at, wanted, PATIENCE, &back));
    bool full = back.count == wanted;
    struct sxt_place start = back.count ? back.first : (struct sxt_place){at, 0};
    page->to_show = full ? count : back.count + skip;
    page->to_skip = start.rank + back.count + skip - page->to_show;
    page->more = full || back.reach.broken_off;
    page->scanned_to = full ? start.time : back.reach.time;
    struct sxt_reach reach;
    return page->to_show ? sxt_search_on(&page->search, start.time, &FOR_EVER, take_match, page, &reach)
                         : NULL;
}

static struct sxt_error *estimate_all(struct sxt_timeline *timeline, void *total)
{
    struct sxt_set set = *timeline->set;
    set.monitor = timeline->monitor;
    SXT_AUTO(sxt_search) struct sxt_search search = {0};
    SXT_TRY(sxt_search_init(&search, &(struct sxt_timeline){.set = &set, .span = timeline->span}, NULL));
    return sxt_search_estimate(&search, total);
}

struct sxt_error *sxt_event_page_estimate(struct sxt_event_page *page, struct sxt_timeline *timeline,
                                          struct sxt_estimate *ret)
{
    static const struct sxt_cached_result all = {sizeof(*ret), estimate_all, NULL};
    if (page->search.filter)
        return sxt_search_estimate(&page->search, ret);
    *ret = *(struct sxt_estimate *)SXT_TRY_KEEP(timeline, &all);
    return NULL;
}
