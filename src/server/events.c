// The route `events`: a page of the event table.
#include "print/field.h"
#include "server/command.h"
#include "timeline/event_page.h"
#include "trace/clock_steps.h"

enum { USUAL_ROWS = 100, MOST_ROWS = 5000, MOST_FIELD_BYTES = 1000 };

struct page_writer {
    const struct sxt_set *set;
    struct sxt_text *out;
    struct sxt_event_page events;
    struct sxt_expr_list thread; // $tid and $comm.
    struct sxt_ordered_buffer fields;
    struct sxt_field_writer writer;
};

static void page_writer_cleanup(struct page_writer *page)
{
    sxt_search_deinit(&page->events.search);
    sxt_expr_list_deinit(&page->thread);
    sxt_text_deinit(&page->fields.text);
    sxt_arena_deinit(&page->writer.scratch);
}

// As `print` shows them, without the braces.
static void put_fields(struct page_writer *page, const struct sxt_event *event)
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

static void put_row(void *context, const struct sxt_event *event)
{
    struct page_writer *page = context;
    struct sxt_text *out = page->out;
    int32_t cpu = sxt_event_cpu(event);
    bool has_gap = page->events.previous != SXT_NO_TIME && event->time != SXT_NO_TIME &&
                   !sxt_host_loses_time(page->set, &page->set->hosts[event->packet->host],
                                        (struct sxt_span){page->events.previous, event->time});
    sxt_put_open(out, NULL, '{');
    sxt_put_ns(out, "time", event->time);
    sxt_put_int(out, "host", event->packet->host);
    sxt_put_value(out, "cpu", cpu == SXT_NO_CPU ? sxt_null() : sxt_int(cpu));
    sxt_put_string(out, "name", event->cls->name);
    for (size_t i = 0; i < page->thread.count; i++)
        sxt_put_value(out, page->thread.names[i],
                      sxt_expr_eval(page->thread.items[i], event, &page->events.search.env));
    put_fields(page, event);
    sxt_put_ns(out, "gap", has_gap ? sxt_ns_sub(event->time, page->events.previous) : SXT_NO_TIME);
    sxt_put_close(out, '}');
}

// Threads come from the histories. Until those are built, or if they cannot be, rows have what their own
// context says.
static struct sxt_error *choose_threads(struct sxt_call *call, struct page_writer *page)
{
    bool needed = call->timeline.set->lookup && page->events.search.filter &&
                  sxt_expr_asks_thread(page->events.search.filter);
    SXT_TRY(needed ? sxt_call_await_index(call) : NULL);
    page->events.search.env.context_only = !needed && (!call->dataset->settled || call->dataset->failure);
    return sxt_expr_list_init(&page->thread, call->timeline.set, NULL, "$tid,$comm");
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
    if (sxt_span_is_empty(call->timeline.span))
        at = SXT_NS_MIN;

    struct sxt_text *out = &call->out;
    SXT_AUTO(page_writer)
    struct page_writer page = {.set = call->timeline.set, .out = out, .fields.enough = SIZE_MAX};
    page.events = (struct sxt_event_page){.visit = put_row, .context = &page, .previous = SXT_NO_TIME};
    page.writer.output = &page.fields;
    page.writer.notation = (struct sxt_notation){.format = SXT_FORMAT_TEXT, .names = true};
    SXT_TRY(sxt_search_init(&page.events.search, &call->timeline, filter));
    SXT_TRY(choose_threads(call, &page));
    sxt_put_open(out, "rows", '[');
    SXT_TRY((backward ? sxt_event_page_back : sxt_event_page_on)(&page.events, at, (uint64_t)skip,
                                                                 (uint64_t)count));
    sxt_put_close(out, ']');
    sxt_put_bool(out, "more", page.events.more);
    sxt_put_ns(out, "scanned_to", page.events.scanned_to);
    struct sxt_estimate total;
    SXT_TRY(sxt_event_page_estimate(&page.events, &call->timeline, &total));
    sxt_put_value(out, "estimated_total", sxt_uint(total.count));
    sxt_put_bool(out, "exact", total.exact);
    SXT_AUTO_FREE struct sxt_settings settings = {0};
    if (filter && *filter)
        SXT_TRY(SXT_PUSH(&settings.list, (struct sxt_setting){"filter", .value = filter}));
    SXT_TRY(sxt_inherit_settings(call, SXT_CLOCKS_AS_RECORDED, false, &settings));
    sxt_put_command(call, "print", &settings, NULL);
    return page.events.search.env.context_only ? NULL : sxt_thread_lookup_failure(call->timeline.set);
}

const struct sxt_http_route sxt_events_route = {.name = "events", .needs = SXT_NEEDS_SET, .answer = answer};
