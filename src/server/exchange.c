#include "server/exchange.h"

#include <malloc.h>

enum { MOST_PARAMETERS = 64, MOST_QUERY_BYTES = 32 << 10 };

enum http_status {
    OK = 200,
    SEE_OTHER = 303,
    BAD_REQUEST = 400,
    FORBIDDEN = 403,
    NOT_FOUND = 404,
    BAD_METHOD = 405,
    CONFLICT = 409,
    TOO_LARGE = 413,
    TOO_LONG = 414,
    UNPROCESSABLE = 422,
    FAULT = 500,
    BUSY = 503,
};

static const char JSON[] = "application/json", API[] = "/api/", PAGE[] = "/index.html";

static void refuse(struct sxt_http_exchange *exchange, enum http_status status, const char *error,
                   const char *hint)
{
    struct sxt_text *out = &exchange->body;
    exchange->status = status;
    exchange->content_type = JSON;
    sxt_put_open(out, NULL, '{');
    sxt_put_string(out, "error", error);
    sxt_put_string(out, "hint", hint);
    if (status == BUSY)
        sxt_put_bool(out, "busy", true);
    if (status == CONFLICT)
        sxt_put_bool(out, "changed", true);
    sxt_put_close(out, '}');
}

static enum http_status status_of(const struct sxt_error *err)
{
    switch (err->code) {
    case SXT_E_USAGE:
        return BAD_REQUEST;
    case SXT_E_NOT_FOUND:
        return NOT_FOUND;
    case SXT_E_LIMIT:
    case SXT_E_UNSUPPORTED:
    case SXT_E_CORRUPT:
        return UNPROCESSABLE;
    case SXT_E_CANCELLED:
        return BUSY;
    default:
        return FAULT;
    }
}

static void refuse_with(struct sxt_http_exchange *exchange, const struct sxt_error *err)
{
    struct sxt_error bare = *err;
    bare.hint = NULL;
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_error_describe(&bare, &text);
    refuse(exchange, status_of(err), sxt_text_string(&text), err->hint);
}

// Removes it from the query. Gives its last value, or NULL.
static const char *take_parameter(struct sxt_http_exchange *exchange, const char *name)
{
    const char *value = NULL;
    size_t kept = 0;
    for (size_t i = 0; i < exchange->query.list.count; i++) {
        struct sxt_setting parameter = exchange->query.list.items[i];
        if (sxt_is(parameter.name, name))
            value = parameter.value ? parameter.value : "";
        else
            exchange->query.list.items[kept++] = parameter;
    }
    exchange->query.list.count = kept;
    return value;
}

static const char *type_of(const char *path)
{
    static const char *const types[][2] = {
        {".html", "text/html; charset=utf-8"},
        {".js", "text/javascript; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},
        {".svg", "image/svg+xml"},
        {".png", "image/png"},
        {".woff2", "font/woff2"},
    };
    const char *ending = strrchr(path, '.');
    for (size_t i = 0; ending && i < SXT_COUNT(types); i++) {
        if (sxt_is(ending, types[i][0]))
            return types[i][1];
    }
    return "application/octet-stream";
}

static const struct sxt_page_file *find_file(const struct sxt_http_site *site, const char *path)
{
    for (const struct sxt_page_file *file = site->files; file->path; file++) {
        if (sxt_is(file->path, sxt_is(path, "/") ? PAGE : path))
            return file;
    }
    return NULL;
}

static const struct sxt_http_route *find_route(const char *path, const char **rest)
{
    if (strncmp(path, API, strlen(API)) != 0)
        return NULL;
    const char *name = path + strlen(API);
    struct sxt_str word = {name, strcspn(name, "/")};
    bool goes_on = name[word.length] == '/';
    *rest = name + word.length + goes_on;
    for (const struct sxt_http_route *const *route = sxt_routes; *route; route++) {
        if (sxt_str_equal(word, sxt_str((*route)->name)) && (!goes_on || (*route)->takes_rest))
            return *route;
    }
    return NULL;
}

static struct sxt_error *lend_index(struct sxt_call *call)
{
    const struct sxt_dataset *dataset = call->dataset;
    SXT_TRY(sxt_call_await_index(call));
    if (dataset->failure) {
        SXT_AUTO(sxt_text) struct sxt_text text = {0};
        sxt_error_describe(dataset->failure, &text);
        return sxt_fail(dataset->failure->code, "cannot index the traces: %s", sxt_text_string(&text));
    }
    call->timeline.states = &dataset->states;
    call->timeline.graphs = dataset->graphs;
    return NULL;
}

static struct sxt_error *answer_in_turn(const struct sxt_http_route *route, int socket, struct sxt_call *call)
{
    if (route->needs == SXT_NEEDS_INDEX)
        SXT_TRY(lend_index(call));
    if (route->needs == SXT_NEEDS_NOTHING && !route->heavy)
        return route->answer(call);
    struct sxt_ticket ticket = {socket, route->heavy ? SXT_LANE_HEAVY : SXT_LANE_LIGHT,
                                call->timeline.monitor, NULL};
    struct sxt_error *err = sxt_active_calls_enter(call->calls, &ticket);
    if (!err)
        err = route->answer(call);
// A sanitizer replaces glibc's allocator, which threads would then race to start here.
#if defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
    if (route->heavy)
        malloc_trim(0);
#endif
    sxt_active_calls_leave(call->calls, &ticket);
    return err;
}

// Sets *reopens if it takes a set that was opened later than the first.
static struct sxt_error *call_route(struct sxt_http_exchange *exchange, const struct sxt_http_site *site,
                                    const struct sxt_http_route *route, const char *rest, bool *reopens)
{
    const char *sync = take_parameter(exchange, "sync");
    if (sync && !sxt_is(sync, "0") && !sxt_is(sync, "1"))
        return sxt_fail(SXT_E_USAGE, "sync takes 0 or 1");
    bool raw_clocks = sync && sxt_is(sync, "0");
    struct sxt_dataset *dataset = site->dataset;
    *reopens |= raw_clocks && dataset->source.set->solution;
    if (raw_clocks)
        SXT_TRY(sxt_dataset_raw(site->dataset, &dataset));

    struct sxt_notes notes;
    sxt_notes_init(&notes);
    struct sxt_set set = *dataset->source.set;
    set.monitor = &notes.monitor;
    struct sxt_call call = {
        .rest = rest,
        .parameters = exchange->query.list.items,
        .parameter_count = exchange->query.list.count,
        .raw_clocks = raw_clocks,
        .timeline = {&set, dataset->span, .monitor = &notes.monitor, .results = &dataset->results},
        .content_type = JSON,
        .dataset = dataset,
        .notes = &notes,
        .calls = site->calls,
        .watch = site->watch,
    };
    sxt_put_open(&call.out, NULL, '{');
    struct sxt_error *err = answer_in_turn(route, exchange->socket, &call);
    if (call.content_type == JSON)
        sxt_put_close(&call.out, '}');
    sxt_notes_deinit(&notes);
    if (err || (err = sxt_text_error(&call.out))) {
        sxt_text_deinit(&call.out);
        return err;
    }
    exchange->content_type = call.content_type;
    exchange->body = call.out;
    return NULL;
}

// The files are looked at last, so that no reply can hold anything that was read after a change.
static void answer_route(struct sxt_http_exchange *exchange, const struct sxt_http_site *site,
                         const struct sxt_http_route *route, const char *rest)
{
    bool reopens = route->reopens;
    bool stale = reopens && sxt_file_watch_look(site->watch);
    SXT_AUTO(sxt_error)
    struct sxt_error *err = stale ? NULL : call_route(exchange, site, route, rest, &reopens);
    if ((route->needs != SXT_NEEDS_NOTHING || reopens || err) &&
        sxt_file_watch_look(site->watch) >= (reopens ? SXT_FILES_GROWN : SXT_FILES_REPLACED)) {
        sxt_text_deinit(&exchange->body);
        refuse(exchange, CONFLICT, SXT_CHANGED, SXT_CHANGED_HINT);
    } else if (err) {
        refuse_with(exchange, err);
    }
}

// A browser sends no token for the page's scripts and styles, which are the same for everyone.
static bool needs_token(const struct sxt_page_file *file)
{
    return !file || sxt_is(file->path, PAGE);
}

static void take_invitation(struct sxt_http_exchange *exchange, struct sxt_http_site *site, const char *code)
{
    exchange->invited = sxt_invitation_redeem(&site->invitation, code, exchange->socket);
    exchange->status = SEE_OTHER;
    exchange->content_type = "text/plain";
    if (!exchange->invited)
        refuse(exchange, FORBIDDEN,
               "this address works once, in the first minutes, for the user who ran 'sextant view'",
               "use the address that it printed");
}

static bool admit(struct sxt_http_exchange *exchange, struct sxt_http_site *site,
                  const struct sxt_page_file *file)
{
    const char *token = take_parameter(exchange, "token");
    const char *code = sxt_is(exchange->path, "/") ? take_parameter(exchange, "invitation") : NULL;
    if (!sxt_host_is_local(exchange->host))
        refuse(exchange, FORBIDDEN, "the Host header does not name this machine",
               "use 127.0.0.1 or localhost");
    else if (!sxt_origin_is_own(exchange->origin, exchange->host))
        refuse(exchange, FORBIDDEN, "pages from elsewhere may not ask", NULL);
    else if (code && sxt_is(exchange->method, "GET"))
        take_invitation(exchange, site, code);
    else if (needs_token(file) && !sxt_token_matches(&site->token, exchange->token ? exchange->token : token))
        refuse(exchange, FORBIDDEN, "the token is missing or wrong",
               "use the whole address that 'sextant view' printed; each run has a new token");
    else if (exchange->acts && !sxt_is(exchange->method, "POST"))
        refuse(exchange, BAD_METHOD, "this route takes POST", NULL);
    else if (!exchange->acts && !sxt_is(exchange->method, "GET") && !sxt_is(exchange->method, "HEAD"))
        refuse(exchange, BAD_METHOD, "only GET and HEAD are served here", NULL);
    else if (exchange->has_body)
        refuse(exchange, TOO_LARGE, "a request may not have a body", NULL);
    else if (exchange->query.list.count > MOST_PARAMETERS || exchange->query_bytes > MOST_QUERY_BYTES)
        refuse(exchange, TOO_LONG, "the query is too long", NULL);
    else if (exchange->has_zero_byte)
        refuse(exchange, BAD_REQUEST, "a parameter holds a zero byte", NULL);
    return exchange->status == OK;
}

void sxt_http_exchange_answer(struct sxt_http_exchange *exchange, struct sxt_http_site *site)
{
    exchange->status = OK;
    const struct sxt_page_file *file = find_file(site, exchange->path);
    const char *rest = "";
    const struct sxt_http_route *route = find_route(exchange->path, &rest);
    exchange->acts = route && route->acts;
    if (!admit(exchange, site, file))
        return;
    if (file) {
        exchange->content_type = type_of(file->path);
        sxt_text_append(&exchange->body, file->bytes.data, file->bytes.length);
        return;
    }
    if (route)
        answer_route(exchange, site, route, rest);
    else
        refuse(exchange, NOT_FOUND, "there is nothing at this address", NULL);
}

void sxt_http_exchange_deinit(struct sxt_http_exchange *exchange)
{
    free(exchange->query.list.items);
    sxt_text_deinit(&exchange->body);
}
