// The route `events`: a page of the event table. Rows have no numbers, which would take a read of the whole
// trace: a position is a time, and a count of matches to skip from there.
#include "index/threads/lookup.h"
#include "print/field.h"
#include "server/command.h"
#include "server/search.h"
#include "trace/clock_steps.h"

enum { USUAL_ROWS = 100, MOST_ROWS = 5000, MOST_FIELD_BYTES = 1000 };

static const sxt_ns PATIENCE = SXT_SECOND / 2, FOR_EVER = SXT_NS_MAX;

struct page {
    const struct sxt_set *set;
    struct sxt_text *out;
    struct sxt_search search;
    struct sxt_expr_list thread; // $tid and $comm.
    struct sxt_ordered_buffer fields;
    struct sxt_field_writer writer;

    uint64_t to_skip, to_show;
    bool peek;       // Look for one more match than is shown.
    sxt_ns patience; // The caller could not go on from a search that broke off while skipping.
    sxt_ns previous; // The time of the latest match.
    bool more;
    sxt_ns scanned_to;
};

static void page_cleanup(struct page *page)
{
    sxt_search_deinit(&page->search);
    sxt_expr_list_deinit(&page->thread);
    sxt_text_deinit(&page->fields.text);
    sxt_arena_deinit(&page->writer.scratch);
}

// As `print` shows them, without the braces.
static void put_fields(struct page *page, const struct sxt_event *event)
{
    struct sxt_text *text = &page->fields.text;
    text->length = 0;
    if (event->cls->payload) {
        sxt_arena_reset(&page->writer.scratch);
        sxt_walk_start(&page->writer.walk, event, SXT_PAYLOAD);
        sxt_write_field(&page->writer, event->cls->payload);
    }
    size_t brace = strlen("{ ");
    size_t length = text->length > 2 * brace ? text->length - 2 * brace : 0;
    sxt_put_open(page->out, "fields", '"');
    if (length)
        sxt_json_characters(page->out,
                            (struct sxt_str){text->data + brace, SXT_MIN(length, (size_t)MOST_FIELD_BYTES)});
    sxt_text_add(page->out, length > MOST_FIELD_BYTES ? "…\"" : "\"");
    page->out->failed |= text->failed;
}

static void put_row(struct page *page, const struct sxt_event *event)
{
    struct sxt_text *out = page->out;
    int32_t cpu = sxt_event_cpu(event);
    bool has_gap = page->previous != SXT_NO_TIME && event->time != SXT_NO_TIME &&
                   !sxt_host_loses_time(page->set, &page->set->hosts[event->packet->host],
                                        (struct sxt_span){page->previous, event->time});
    sxt_put_open(out, NULL, '{');
    sxt_put_ns(out, "time", event->time);
    sxt_put_int(out, "host", event->packet->host);
    sxt_put_value(out, "cpu", cpu == SXT_NO_CPU ? sxt_null() : sxt_int(cpu));
    sxt_put_string(out, "name", event->cls->name);
    for (size_t i = 0; i < page->thread.count; i++)
        sxt_put_value(out, page->thread.names[i],
                      sxt_expr_eval(page->thread.items[i], event, &page->search.env));
    put_fields(page, event);
    sxt_put_ns(out, "gap", has_gap ? sxt_ns_sub(event->time, page->previous) : SXT_NO_TIME);
    sxt_put_close(out, '}');
}

static bool take_match(void *context, const struct sxt_event *event)
{
    struct page *page = context;
    if (page->to_skip) {
        page->to_skip--;
    } else if (page->to_show) {
        page->to_show--;
        put_row(page, event);
    } else {
        page->more |= page->peek;
        return false;
    }
    if (page->peek && !page->to_skip)
        page->patience = PATIENCE;
    page->previous = event->time;
    return page->to_skip || page->to_show || page->peek;
}

static struct sxt_error *page_on(struct page *page, sxt_ns at, uint64_t skip, uint64_t count)
{
    // The first row's gap is worth only a glance back.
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
static struct sxt_error *page_back(struct page *page, sxt_ns at, uint64_t skip, uint64_t count)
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

static struct sxt_error *estimate_all(struct sxt_call *call, void **ret)
{
    struct sxt_set set = *call->set;
    set.monitor = call->monitor;
    SXT_AUTO(sxt_search) struct sxt_search search = {0};
    SXT_AUTO_FREE struct sxt_estimate *total = malloc(sizeof(*total));
    if (!total)
        return sxt_no_memory();
    SXT_TRY(sxt_search_init(&search, &(struct sxt_call){.set = &set, .span = call->span}, NULL));
    SXT_TRY(sxt_search_estimate(&search, total));
    *ret = SXT_TAKE(total);
    return NULL;
}

static struct sxt_error *put_estimate(struct sxt_call *call, struct sxt_search *search)
{
    static const struct sxt_cached_result all = {estimate_all, free};
    struct sxt_estimate matching;
    void *total = &matching;
    SXT_TRY(search->filter ? sxt_search_estimate(search, &matching) : sxt_call_keep(call, &all, &total));
    sxt_put_value(&call->out, "estimated_total", sxt_uint(((struct sxt_estimate *)total)->count));
    sxt_put_bool(&call->out, "exact", ((struct sxt_estimate *)total)->exact);
    return NULL;
}

// Threads come from the histories. Until those are built, or if they cannot be, rows have what their own
// context says.
static struct sxt_error *choose_threads(struct sxt_call *call, struct page *page)
{
    bool needed = call->set->lookup && page->search.filter && sxt_expr_asks_thread(page->search.filter);
    SXT_TRY(needed ? sxt_call_await_index(call) : NULL);
    page->search.env.context_only = !needed && (!call->dataset->settled || call->dataset->failure);
    return sxt_expr_list_init(&page->thread, call->set, NULL, "$tid,$comm");
}

static struct sxt_error *answer(struct sxt_call *call)
{
    sxt_ns at = SXT_NS_MIN;
    int64_t skip = 0, count = USUAL_ROWS, backward = 0;
    const char *filter = sxt_call_text(call, "filter");
    SXT_TRY(sxt_call_time(call, "at", &at));
    SXT_TRY(sxt_call_integer(call, "skip", 0, INT64_MAX, &skip));
    SXT_TRY(sxt_call_integer(call, "count", 1, MOST_ROWS, &count));
    SXT_TRY(sxt_call_integer(call, "backward", 0, 1, &backward));
    if (sxt_span_is_empty(call->span))
        at = SXT_NS_MIN;

    struct sxt_text *out = &call->out;
    SXT_AUTO(page)
    struct page page = {.set = call->set, .out = out, .fields.enough = SIZE_MAX, .previous = SXT_NO_TIME};
    page.writer.output = &page.fields;
    page.writer.notation = (struct sxt_notation){.format = SXT_FORMAT_TEXT, .names = true};
    SXT_TRY(sxt_search_init(&page.search, call, filter));
    SXT_TRY(choose_threads(call, &page));
    sxt_put_open(out, NULL, '{');
    sxt_put_open(out, "rows", '[');
    SXT_TRY((backward ? page_back : page_on)(&page, at, (uint64_t)skip, (uint64_t)count));
    sxt_put_close(out, ']');
    sxt_put_bool(out, "more", page.more);
    sxt_put_ns(out, "scanned_to", page.scanned_to);
    SXT_TRY(put_estimate(call, &page.search));
    SXT_TRY(sxt_put_simple_command(call, "print", SXT_CLOCKS_AS_RECORDED,
                                   (struct sxt_setting){"filter", filter}));
    sxt_put_close(out, '}');
    return page.search.env.context_only ? NULL : sxt_thread_lookup_failure(call->set);
}

const struct sxt_route sxt_events_route = {.name = "events", .needs = SXT_NEEDS_SET, .answer = answer};
