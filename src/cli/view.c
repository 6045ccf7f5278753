#include "cli/view.h"

#include <inttypes.h>
#include <malloc.h>
#include <signal.h>
#include <sqlite3.h>

#include "analysis/request_command.h"
#include "cli/browser.h"
#include "cli/terminal.h"
#include "index/clocks.h"

struct view_args {
    uint64_t port;
    bool no_open;
    const char *thread, *host;
    struct sxt_texts models;
};

struct viewing {
    struct sxt_notes notes;
    struct sxt_dataset_source source; // What is known before the set is open.
    const struct sxt_output *output;
    bool served;
};

static void add_to_fragment(struct sxt_text *address, const char *name, const char *value)
{
    if (!value)
        return;
    sxt_text_printf(address, "%c%s=", strchr(sxt_text_string(address), '#') ? '&' : '#', name);
    for (const char *c = value; *c; c++) {
        bool plain = (*c >= 'a' && *c <= 'z') || (*c >= 'A' && *c <= 'Z') || strchr("0123456789-._", *c);
        sxt_text_printf(address, plain ? "%c" : "%%%02X", (unsigned char)*c);
    }
}

static struct sxt_error *describe_view(const struct sxt_query *query, const struct view_args *args,
                                       struct sxt_text *address)
{
    struct sxt_span trace;
    SXT_TRY(sxt_set_span(query->set, &trace));
    if (!sxt_span_is_all(query->span) && !sxt_span_is_empty(trace)) {
        struct sxt_span span = query->span;
        sxt_text_printf(address, "#begin=%" PRId64 "&end=%" PRId64,
                        span.begin == SXT_NS_MIN ? trace.begin : span.begin,
                        span.end == SXT_NS_MAX ? trace.end : span.end);
    }
    add_to_fragment(address, "thread", args->thread);
    add_to_fragment(address, "host", args->host);
    add_to_fragment(address, "filter", query->filter_text);
    return sxt_text_error(address);
}

// Threads come and go with connections. Left alone, glibc would keep a heap for each, and its freed buffers.
static void keep_the_heap_small(void)
{
    sqlite3_hard_heap_limit64(96 << 20); // For all queries together.
#ifdef M_ARENA_MAX
    mallopt(M_ARENA_MAX, 4);
#endif
}

static struct sxt_error *open_in_browser(struct sxt_server *server, const char *fragment)
{
    SXT_AUTO(sxt_text) struct sxt_text address = {0};
    SXT_TRY(sxt_server_invite(server, &address));
    sxt_text_add(&address, fragment);
    browser_open(SXT_TRY_STRING(&address));
    return NULL;
}

static struct sxt_error *run(struct sxt_query *query, const void *given)
{
    const struct view_args *args = given;
    struct viewing *viewing = (struct viewing *)query->monitor;
    sxt_report_set_answered(query->report);
    SXT_TRY(sxt_find_host(query->set, args->host, &(uint32_t){0}));
    SXT_AUTO(sxt_text) struct sxt_text fragment = {0}, address = {0};
    SXT_TRY(describe_view(query, args, &fragment));
    terminal_stop_progress();

    // A mistake in a model is better told here than in the page.
    SXT_AUTO(sxt_models) struct sxt_models *models = NULL;
    if (args->models.count)
        SXT_TRY(sxt_models_load(query->set, args->models.items, args->models.count, &models));

    // The server's threads inherit the mask. A second signal, while they stop, ends the process at once.
    sigset_t endings, before;
    terminal_endings(&endings);
    pthread_sigmask(SIG_BLOCK, &endings, &before);

    struct sxt_server_options options = {(uint16_t)args->port, viewer_files, viewing->source};
    options.source.set = query->set;
    options.source.notes = &viewing->notes;
    options.source.traces = query->traces;
    options.source.clocks = query->clock_options;
    options.source.models = args->models;
    SXT_AUTO(sxt_server) struct sxt_server *server = NULL;
    SXT_TRY(sxt_server_create(&options, &server));
    sxt_server_address(server, &address);
    sxt_text_printf(&address, "%s\n", sxt_text_string(&fragment));
    SXT_TRY(sxt_text_error(&address));
    SXT_TRY(viewing->output->write(NULL, address.data, address.length));
    if (!args->no_open)
        SXT_TRY(open_in_browser(server, sxt_text_string(&fragment)));
    if (viewing->output->width)
        terminal_say(NULL, "the viewer is at that address until you press Ctrl-C");
    sxt_notes_release(&viewing->notes, terminal_tell);

    viewing->served = true;
    int received;
    sigwait(&endings, &received);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return NULL;
}

struct sxt_error *view(const struct sxt_setting *settings, size_t count, struct sxt_paths paths,
                       const struct sxt_output *output)
{
    SXT_AUTO(sxt_invocation) struct sxt_invocation *invocation = NULL;
    SXT_AUTO(sxt_sink) struct sxt_sink *sink = NULL;
    SXT_TRY(sxt_invocation_create(&view_command, settings, count, &invocation));
    SXT_TRY(sxt_sink_create(SXT_FORMAT_TEXT, output, &sink));
    keep_the_heap_small();

    // Notes are held back, so that the address comes first even where both outputs go to one place.
    struct viewing viewing = {.source = {.paths = paths, .settings = settings, .setting_count = count},
                              .output = output};
    clock_gettime(CLOCK_REALTIME, &viewing.source.opened);
    sxt_notes_init(&viewing.notes);
    struct sxt_monitor *monitor = &viewing.notes.monitor;
    struct sxt_set *set = NULL;
    terminal_start_progress(monitor);
    struct sxt_error *err = sxt_invocation_open(invocation, paths, monitor, &set);
    if (!err)
        err = sxt_invocation_answer(invocation, set, paths, sink, monitor);
    if (err && viewing.served) // It is only some call that failed.
        sxt_say_error(monitor, SXT_WARNING, SXT_TAKE(err));
    terminal_stop_progress();
    sxt_notes_release(&viewing.notes, terminal_tell);
    sxt_set_destroy(set);
    sxt_notes_deinit(&viewing.notes);
    return err;
}

static struct sxt_error *prepare(const void *given, struct sxt_open_options *open)
{
    (void)open;
    const struct view_args *args = given;
    return args->port > UINT16_MAX ? sxt_fail(SXT_E_USAGE, "--port takes a number up to 65535") : NULL;
}

#define ARG(type_name, member) .type = SXT_OPTION_##type_name, .offset = offsetof(struct view_args, member)

static const struct sxt_option options[] = {
    {"port", ARG(COUNT, port), .value = "N", .help = "listen on this port; 0 for any free one",
     .fallback = "0"},
    {"no-open", ARG(FLAG, no_open), .help = "only print the address, and start no browser"},
    {"model", ARG(PATHS, models), .value = "FILE",
     .help = "show this model's state too, in YAML or Trace Compass XML; may be given again"},
    {"thread", ARG(TEXT, thread), .value = "TID", .help = "start with this thread's critical path drawn"},
    {"host", ARG(TEXT, host), .value = "HOST", .help = "that thread's host"},
    {0},
};

const struct sxt_analysis view_command = {
    .name = "view",
    .summary = "look at the traces in a browser",
    .description =
        "Prints an address, opens it in your browser, and serves the viewer there until Ctrl-C. Only "
        "this machine can connect, and only with the token in the address. --begin, --end and "
        "--filter choose what is shown first.\n\n"
        "From another machine, forward the port: ssh -L 8000:127.0.0.1:PORT HOST",
    .examples = "sextant view TRACE\n"
                "sextant view --begin +1.5s --end +1.6s --thread 4211 TRACE\n"
                "sextant view --port 8000 --no-open TRACE",
    .options = options,
    .args_size = sizeof(struct view_args),
    .messages = sxt_guess_messages,
    .prepare = prepare,
    .run = run,
};
