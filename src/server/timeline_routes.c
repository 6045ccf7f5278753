// The routes of the timeline. Each reads its parameters, asks timeline/, and writes the answer as JSON.
#include <errno.h>
#include <math.h>

#include "base/digits.h"
#include "index/clocks.h"
#include "server/route.h"
#include "timeline/arrows.h"
#include "timeline/curves.h"
#include "timeline/density.h"
#include "timeline/flames.h"
#include "timeline/matches.h"
#include "timeline/rows.h"
#include "timeline/slices.h"
#include "timeline/thread_list.h"

enum { USUAL_PIXELS = 1000, MAX_PIXELS = 8192, USUAL_BUCKETS = 1000, MOST_BUCKETS = 16384 };
enum { ROW_ID_ROOM = 40, MAX_LISTED_THREADS = 10000 };

static struct sxt_error *read_viewport(const struct sxt_call *call, struct sxt_viewport *ret)
{
    struct sxt_span span;
    int64_t pixels = USUAL_PIXELS;
    SXT_TRY(sxt_call_span(call, &span));
    SXT_TRY(sxt_call_integer(call, "pixels", 1, MAX_PIXELS, &pixels));
    // The two extremes stand for "no time", and leave no room for a window.
    sxt_ns begin = SXT_MAX(SXT_NS_MIN + 1, SXT_MIN(span.begin, SXT_NS_MAX - 2));
    *ret = (struct sxt_viewport){begin, SXT_MAX(begin + 1, SXT_MIN(span.end, SXT_NS_MAX - 1)), (size_t)pixels,
                                 false};
    return NULL;
}

static bool has_number(enum sxt_row_kind kind)
{
    return kind != SXT_ROW_NETWORK && kind != SXT_ROW_CPU_USE;
}

static bool take_number(const char **text, int64_t *ret)
{
    const char *digits = *text + 1;
    if (**text != '/' || !strspn(digits, "-0123456789"))
        return false;
    char *end;
    errno = 0;
    *ret = strtoll(digits, &end, 10);
    *text = end;
    return !errno && end != digits;
}

static bool take_row(const struct sxt_set *set, const char **text, struct sxt_row *ret)
{
    int64_t host;
    *ret = (struct sxt_row){.kind = (enum sxt_row_kind)(unsigned char)**text};
    if (!strchr("tcidavenu", *(*text)++) || !take_number(text, &host) || (uint64_t)host >= set->host_count)
        return false;
    ret->host = (uint32_t)host;
    return (!has_number(ret->kind) || take_number(text, &ret->number)) && (!**text || *(*text)++ == ',');
}

// Each once. Their hosts exist, but the rest need not.
static struct sxt_error *read_rows(const struct sxt_call *call, struct sxt_rows *ret)
{
    ret->count = 0;
    for (const char *text = sxt_call_text(call, "rows"); text && *text;) {
        const char *id = text;
        struct sxt_row row;
        if (!take_row(call->timeline.set, &text, &row))
            return sxt_error_hint(sxt_fail(SXT_E_USAGE, "rows: '%.*s' is no row's id",
                                           (int)SXT_MIN(strcspn(id, ","), (size_t)ROW_ID_ROOM), id),
                                  "/api/rows lists them");
        if (sxt_rows_hold(ret, row))
            continue;
        if (ret->count == SXT_MAX_ROWS)
            return sxt_fail(SXT_E_USAGE, "rows: ask for at most %d at a time", SXT_MAX_ROWS);
        ret->items[ret->count++] = row;
    }
    return NULL;
}

// "KIND/HOST/NUMBER", or "KIND/HOST".
static const char *row_id(struct sxt_row row, char room[ROW_ID_ROOM])
{
    char id[2 * SXT_DIGITS_ROOM] = {(char)row.kind, '/'}, *end = sxt_put_i64(id + 2, row.host);
    if (has_number(row.kind)) {
        *end++ = '/';
        end = sxt_put_i64(end, row.number);
    }
    *end = '\0';
    return memcpy(room, id, (size_t)(end - id) + 1);
}

static const char *const kind_names[] = {
    [SXT_ROW_THREAD] = "thread",       [SXT_ROW_CPU] = "cpu",     [SXT_ROW_IRQ] = "irq",
    [SXT_ROW_DISK] = "disk",           [SXT_ROW_EVENT] = "event", [SXT_ROW_NETWORK] = "network",
    [SXT_ROW_ATTRIBUTE] = "attribute", [SXT_ROW_CURVE] = "curve", [SXT_ROW_CPU_USE] = "curve",
};

static void put_row_entry(void *out, struct sxt_row_entry entry)
{
    char id[ROW_ID_ROOM];
    sxt_put_open(out, NULL, '{');
    sxt_put_string(out, "id", row_id(entry.row, id));
    sxt_put_int(out, "host", entry.row.host);
    sxt_put_str(out, "group", entry.group);
    sxt_put_str(out, "label", entry.label);
    sxt_put_string(out, "kind", kind_names[entry.row.kind]);
    sxt_put_value(out, "tid", entry.row.kind == SXT_ROW_THREAD ? sxt_int(entry.row.number) : sxt_null());
    sxt_put_value(out, "activity", sxt_float(ceil(entry.activity * 1e6) / 1e6));
    sxt_put_bool(out, "instants", entry.instants);
    sxt_put_close(out, '}');
}

static struct sxt_error *answer_threads(struct sxt_call *call)
{
    struct sxt_thread_choice choice = {.window = SXT_ALL_TIME, .words = sxt_call_text(call, "search")};
    SXT_TRY(sxt_call_time(call, "begin", &choice.window.begin));
    SXT_TRY(sxt_call_time(call, "end", &choice.window.end));
    SXT_TRY(read_rows(call, &choice.wanted));
    uint64_t omitted;
    sxt_put_open(&call->out, "rows", '[');
    SXT_TRY(sxt_list_threads(&call->timeline, &choice, (struct sxt_row_visitor){put_row_entry, &call->out},
                             &omitted));
    sxt_put_close(&call->out, ']');
    sxt_put_value(&call->out, "omitted", sxt_uint(omitted));
    return NULL;
}

static struct sxt_error *put_view(struct sxt_timeline *timeline, sxt_list_rows_fn *list, struct sxt_text *out)
{
    sxt_put_open(out, "rows", '[');
    for (uint32_t host = 0; host < timeline->set->host_count; host++)
        SXT_TRY(list(timeline, host, (struct sxt_row_visitor){put_row_entry, out}));
    sxt_put_close(out, ']');
    return sxt_text_error(out);
}

static struct sxt_error *put_resources(struct sxt_timeline *timeline, void *out)
{
    return put_view(timeline, sxt_list_resources, out);
}

static struct sxt_error *put_state(struct sxt_timeline *timeline, void *out)
{
    return put_view(timeline, sxt_list_state, out);
}

static void free_reply(void *text)
{
    sxt_text_deinit(text);
}

static struct sxt_error *answer_rows(struct sxt_call *call)
{
    static const struct sxt_cached_result resources = {sizeof(struct sxt_text), put_resources, free_reply},
                                          state = {sizeof(struct sxt_text), put_state, free_reply};
    const char *view = sxt_call_text(call, "view");
    if (!view || strcmp(view, "threads") == 0)
        return answer_threads(call);
    bool is_state = strcmp(view, "state") == 0;
    if (!is_state && strcmp(view, "resources") != 0)
        return sxt_fail(SXT_E_USAGE, "view must be threads, resources or state");
    const struct sxt_text *reply = SXT_TRY_KEEP(&call->timeline, is_state ? &state : &resources);
    sxt_text_append(&call->out, reply->data, reply->length);
    return NULL;
}

// Integers are far quicker to write.
static void put_number(struct sxt_text *out, double number)
{
    sxt_put_value(out, NULL,
                  fabs(number) < 1e15 && number == trunc(number) ? sxt_int((int64_t)number)
                                                                 : sxt_float(number));
}

static void put_point(void *out, double least, double greatest)
{
    if (!isfinite(least) || !isfinite(greatest)) {
        sxt_put_null(out, NULL);
        return;
    }
    sxt_put_open(out, NULL, '[');
    put_number(out, least);
    put_number(out, greatest);
    sxt_put_close(out, ']');
}

static void put_slice(void *context, const struct sxt_slice *slice, struct sxt_value label)
{
    struct sxt_text *out = context;
    sxt_put_open(out, NULL, '[');
    sxt_put_ns(out, NULL, slice->start);
    sxt_put_ns(out, NULL, slice->end);
    sxt_put_string(out, NULL, slice->look.state);
    if (label.kind == SXT_NULL || label.kind == SXT_STRING) {
        sxt_put_value(out, NULL, label);
    } else {
        SXT_AUTO(sxt_text) struct sxt_text number = {0};
        sxt_json_value(&number, &label);
        sxt_put_string(out, NULL, sxt_text_string(&number));
        out->failed |= number.failed;
    }
    sxt_put_bool(out, NULL, slice->merged);
    sxt_put_bool(out, NULL, slice->sparse);
    sxt_put_close(out, ']');
}

static struct sxt_error *answer_slices(struct sxt_call *call)
{
    struct sxt_text *out = &call->out;
    struct sxt_viewport viewport;
    int64_t fine = 0;
    SXT_AUTO(sxt_slice_reader) struct sxt_slice_reader reader = {.timeline = &call->timeline};
    SXT_TRY(read_viewport(call, &viewport));
    SXT_TRY(sxt_call_integer(call, "fine", 0, 1, &fine));
    viewport.fine = fine;
    SXT_TRY(read_rows(call, &reader.rows));
    sxt_put_open(out, "rows", '{');
    for (size_t i = 0; i < reader.rows.count; i++) {
        struct sxt_row row = reader.rows.items[i];
        bool curve = row.kind == SXT_ROW_CURVE || row.kind == SXT_ROW_CPU_USE;
        char id[ROW_ID_ROOM];
        sxt_put_open(out, row_id(row, id), '{');
        sxt_put_open(out, "slices", '[');
        SXT_TRY(curve ? NULL : sxt_visit_slices(&reader, i, viewport, put_slice, out));
        sxt_put_close(out, ']');
        sxt_put_open(out, "curve", '[');
        SXT_TRY(curve ? sxt_visit_curve(&call->timeline, row, viewport, put_point, out) : NULL);
        sxt_put_close(out, ']');
        sxt_put_close(out, '}');
        SXT_TRY(sxt_timeline_check(&call->timeline));
    }
    sxt_put_close(out, '}');
    return NULL;
}

static void put_arrow(struct sxt_call *call, const struct sxt_arrow *arrow)
{
    sxt_ns error =
        sxt_clocks_error(call->timeline.set, call->raw_clocks ? NULL : call->timeline.set->solution,
                         arrow->from.host, arrow->start, arrow->to.host, arrow->end);
    struct sxt_text *out = &call->out;
    char id[ROW_ID_ROOM];
    sxt_put_open(out, NULL, '{');
    sxt_put_ns(out, "start", arrow->start);
    sxt_put_ns(out, "end", arrow->end);
    sxt_put_string(out, "from_row", row_id(arrow->from, id));
    sxt_put_string(out, "to_row", row_id(arrow->to, id));
    sxt_put_int(out, "from_host", arrow->from.host);
    sxt_put_int(out, "to_host", arrow->to.host);
    sxt_put_string(out, "label", arrow->label);
    sxt_put_ns(out, "error", error == SXT_NO_BOUND ? SXT_NO_TIME : error);
    sxt_put_close(out, '}');
}

static struct sxt_error *read_layer(const struct sxt_call *call, enum sxt_arrow_layer *ret)
{
    static const char *const names[] = {
        [SXT_LAYER_WAKEUPS] = "wakeups", [SXT_LAYER_PACKETS] = "packets", [SXT_LAYER_MESSAGES] = "messages"};
    const char *name = sxt_call_text(call, "layer");
    for (*ret = SXT_LAYER_WAKEUPS; name && *ret <= SXT_LAYER_MESSAGES; ++*ret)
        if (strcmp(name, names[*ret]) == 0)
            return NULL;
    return sxt_fail(SXT_E_USAGE, "layer must be wakeups, packets or messages");
}

static struct sxt_error *answer_arrows(struct sxt_call *call)
{
    struct sxt_arrow_choice choice = {.messages = sxt_call_question(call)};
    SXT_AUTO(sxt_arrows) struct sxt_arrows arrows = {0};
    SXT_TRY(read_layer(call, &choice.layer));
    SXT_TRY(read_viewport(call, &choice.viewport));
    SXT_TRY(read_rows(call, &choice.rows));
    SXT_TRY(sxt_arrows_find(&arrows, &call->timeline, &choice));
    sxt_put_open(&call->out, "arrows", '[');
    for (size_t i = 0; i < arrows.list.count; i++)
        put_arrow(call, &arrows.list.items[i]);
    sxt_put_close(&call->out, ']');
    sxt_put_bool(&call->out, "truncated", arrows.truncated);
    return NULL;
}

static void put_frame(void *out, int64_t depth, const struct sxt_slice *frame, struct sxt_value name)
{
    sxt_put_open(out, NULL, '[');
    sxt_put_int(out, NULL, depth);
    sxt_put_ns(out, NULL, frame->start);
    sxt_put_ns(out, NULL, frame->end);
    sxt_put_value(out, NULL, name);
    sxt_put_bool(out, NULL, frame->merged);
    sxt_put_close(out, ']');
}

// The frames are those of the first thread that has the `host` and `tid` that were given, if they were.
static struct sxt_error *answer_flames(struct sxt_call *call)
{
    struct sxt_text *out = &call->out;
    struct sxt_viewport viewport;
    const struct sxt_history *history;
    int64_t host = -1, tid = SXT_UNKNOWN_ID;
    SXT_TRY(read_viewport(call, &viewport));
    SXT_TRY(sxt_flames_open(&call->timeline, &history));
    SXT_TRY(sxt_call_integer(call, "host", 0, (int64_t)call->timeline.set->host_count - 1, &host));
    SXT_TRY(sxt_call_integer(call, "tid", INT64_MIN, INT64_MAX, &tid));
    sxt_put_open(out, "threads", '[');
    sxt_attr chosen = SXT_NONE;
    struct sxt_flame_thread thread = {0};
    for (size_t i = 0;
         (i < MAX_LISTED_THREADS || chosen == SXT_NONE) && sxt_flames_next_thread(history, &thread); i++) {
        if (chosen == SXT_NONE && (host < 0 || host == thread.host) &&
            (tid == SXT_UNKNOWN_ID || tid == thread.tid))
            chosen = thread.attr;
        if (i >= MAX_LISTED_THREADS)
            continue;
        sxt_put_open(out, NULL, '{');
        sxt_put_int(out, "host", thread.host);
        sxt_put_int(out, "tid", thread.tid);
        sxt_put_close(out, '}');
    }
    sxt_put_close(out, ']');
    sxt_put_open(out, "frames", '[');
    SXT_TRY(sxt_visit_frames(&call->timeline, history, chosen, viewport, put_frame, out));
    sxt_put_close(out, ']');
    return NULL;
}

static struct sxt_error *answer_density(struct sxt_call *call)
{
    struct sxt_density density;
    int64_t buckets = USUAL_BUCKETS;
    SXT_TRY(sxt_call_span(call, &density.span));
    SXT_TRY(sxt_call_integer(call, "buckets", 1, MOST_BUCKETS, &buckets));
    density.count = (size_t)buckets;
    SXT_AUTO_FREE double *values = density.values = calloc(density.count, sizeof(*values));
    SXT_TRY(values ? sxt_density_measure(&density, &call->timeline) : sxt_no_memory());
    sxt_put_string(&call->out, "unit", density.exact ? "events" : "bytes");
    sxt_put_open(&call->out, "values", '[');
    for (size_t i = 0; i < density.count; i++)
        sxt_put_int(&call->out, NULL, values[i] > 0 && values[i] < 1 ? 1 : (int64_t)values[i]);
    sxt_put_close(&call->out, ']');
    return NULL;
}

// Whether it had any.
static bool put_runs(const struct sxt_matches *matches, size_t line, const char *key, struct sxt_text *out)
{
    const struct sxt_span *pixels = sxt_matches_line(matches, line);
    bool any = false;
    sxt_put_open(out, key, '[');
    for (size_t x = 0; x < matches->viewport.pixels; x++) {
        if (sxt_span_is_empty(pixels[x]))
            continue;
        sxt_put_open(out, NULL, '[');
        sxt_put_ns(out, NULL, pixels[x].begin);
        while (x + 1 < matches->viewport.pixels && !sxt_span_is_empty(pixels[x + 1]))
            x++;
        sxt_put_ns(out, NULL, pixels[x].end);
        sxt_put_close(out, ']');
        any = true;
    }
    sxt_put_close(out, ']');
    return any;
}

static void put_matched_rows(const struct sxt_matches *matches, struct sxt_text *out)
{
    char id[ROW_ID_ROOM];
    bool matched[SXT_MAX_ROWS] = {0};
    sxt_put_open(out, "rows", '{');
    for (size_t i = 0; i < matches->asked.count; i++)
        matched[i] = put_runs(matches, i, row_id(matches->asked.items[i], id), out);
    sxt_put_close(out, '}');
    sxt_put_open(out, "matched", '[');
    for (uint32_t i = 0; i < matches->threads.known.strings.count; i++)
        if (i >= matches->asked.count || matched[i])
            sxt_put_string(out, NULL, row_id(sxt_row_of_number(&matches->threads, i), id));
    for (uint32_t i = (uint32_t)matches->asked.count; i < matches->cpus.known.strings.count; i++)
        sxt_put_string(out, NULL, row_id(sxt_row_of_number(&matches->cpus, i), id));
    sxt_put_close(out, ']');
}

static struct sxt_error *answer_matches(struct sxt_call *call)
{
    SXT_AUTO(sxt_matches) struct sxt_matches matches = {0};
    struct sxt_span span = SXT_ALL_TIME;
    SXT_TRY(read_viewport(call, &matches.viewport));
    SXT_TRY(read_rows(call, &matches.asked));
    SXT_TRY(sxt_span_is_empty(call->timeline.span) ? NULL : sxt_call_span(call, &span));
    SXT_TRY(sxt_matches_find(&matches, &call->timeline, sxt_call_text(call, "filter"), span));
    sxt_put_value(&call->out, "count", sxt_uint(matches.count));
    put_runs(&matches, matches.asked.count, "runs", &call->out);
    put_matched_rows(&matches, &call->out);
    return NULL;
}

const struct sxt_http_route sxt_rows_route = {
    .name = "rows", .needs = SXT_NEEDS_INDEX, .answer = answer_rows};
const struct sxt_http_route sxt_slices_route = {
    .name = "slices", .needs = SXT_NEEDS_INDEX, .answer = answer_slices};
const struct sxt_http_route sxt_arrows_route = {
    .name = "arrows", .needs = SXT_NEEDS_INDEX, .answer = answer_arrows};
const struct sxt_http_route sxt_flames_route = {
    .name = "flames", .needs = SXT_NEEDS_INDEX, .answer = answer_flames};
const struct sxt_http_route sxt_density_route = {
    .name = "density", .needs = SXT_NEEDS_SET, .answer = answer_density};
const struct sxt_http_route sxt_matches_route = {
    .name = "matches", .needs = SXT_NEEDS_INDEX, .answer = answer_matches, .heavy = true};
