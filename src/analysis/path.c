// path: what a thread was waiting for, through other threads and hosts (docs/path.md).
#include "analysis/path.h"

#include <errno.h>
#include <inttypes.h>

#include "analysis/analysis.h"
#include "analysis/path_tables.h"
#include "base/escape.h"
#include "base/names.h"
#include "index/graphs.h"
#include "present/path_chart.h"
#include "query/needs.h"
#include "query/notices.h"
#include "trace/stretches.h"

enum { THREADS_SHOWN = 20 };

struct sxt_error *sxt_scene_init(struct sxt_scene *scene, const struct sxt_set *set,
                                 const struct sxt_world *world)
{
    *scene = (struct sxt_scene){world, SXT_TRY_ALLOC(calloc(set->host_count + 1, sizeof(*scene->hosts))),
                                set->host_count, SXT_EMPTY_SPAN};
    for (size_t i = 0; i < set->host_count; i++)
        scene->hosts[i] = set->hosts[i].name;
    return sxt_set_span(set, &scene->trace);
}

void sxt_scene_deinit(struct sxt_scene *scene)
{
    free(scene->hosts);
}

// The viewer would look for other messages to synchronize on, and so show other times.
static bool stayed_raw_unasked(const struct sxt_query *query)
{
    const struct sxt_clock_options *options = query->clock_options;
    return query->set->host_count > 1 && !query->solution && !options->no_sync && !options->sync &&
           !options->reference && !sxt_clock_options_name_messages(options);
}

void sxt_suggest_path(struct sxt_text *out, const char *command, const struct sxt_query *query,
                      struct sxt_span trace, const struct sxt_object *thread, struct sxt_span span)
{
    sxt_text_printf(out, "\n  sextant %s", command);
    if (thread && query->set->host_count > 1)
        sxt_shell_option(out, "host", query->set->hosts[thread->host].name);
    if (thread)
        sxt_text_printf(out, " --thread %" PRId64, thread->id);
    sxt_shell_span(out, query->set, span, trace);
    if (strcmp(command, "view") == 0 && stayed_raw_unasked(query))
        sxt_shell_option(out, "no-sync", NULL);
    sxt_text_printf(out, "%s %s", query->same_clock, query->traces);
}

struct path_args {
    const char *thread, *host;
};

struct thread_search {
    const struct sxt_query *query;
    const struct sxt_scene *scene;
    const char *typed;
    int64_t tid; // Or -1, when it is a name.
    struct sxt_suggestions near;
    struct {
        uint32_t host, object;
    } found[THREADS_SHOWN];
    size_t count;
    const struct sxt_object *at_another_time;
};

static const struct sxt_object *found_thread(const struct thread_search *search, size_t index)
{
    return sxt_graph_object(search->scene->world->execution[search->found[index].host],
                            search->found[index].object);
}

static struct sxt_span life_of(const struct sxt_set *set, const struct sxt_object *thread)
{
    const struct sxt_host *host = &set->hosts[thread->host];
    return (struct sxt_span){sxt_host_time(host, thread->span.begin), sxt_host_time(host, thread->span.end)};
}

static int64_t parse_tid(const char *text)
{
    errno = 0;
    long long tid = strtoll(text, NULL, 10);
    return !*text || text[strspn(text, "0123456789")] || errno ? -1 : tid;
}

static bool fits(struct thread_search *search, const struct sxt_object *thread)
{
    const char *name = sxt_world_name(search->scene->world, thread);
    if (search->tid >= 0 || !name)
        return thread->id == search->tid;
    sxt_suggestions_offer(&search->near, name);
    return strcmp(name, search->typed) == 0 || sxt_wildcard_match(sxt_str(search->typed), sxt_str(name));
}

static void search_host(struct thread_search *search, uint32_t host)
{
    const struct sxt_graph *graph = search->scene->world->execution[host];
    struct sxt_span asked = search->query->span;
    for (uint32_t i = 0; graph && i < sxt_graph_object_count(graph); i++) {
        const struct sxt_object *thread = sxt_graph_object(graph, i);
        if (thread->type != SXT_OBJECT_THREAD || sxt_span_is_empty(thread->span) || !fits(search, thread))
            continue;
        struct sxt_span life = life_of(search->query->set, thread);
        if (life.end <= asked.begin || life.begin >= asked.end) {
            search->at_another_time = thread;
        } else if (search->count++ < THREADS_SHOWN) {
            search->found[search->count - 1].host = host;
            search->found[search->count - 1].object = i;
        }
    }
}

static struct sxt_error *find_host(const struct sxt_scene *scene, const char *name, uint32_t *ret)
{
    struct sxt_suggestions near = {.typed = name};
    for (*ret = 0; *ret < scene->host_count; ++*ret) {
        if (strcmp(scene->hosts[*ret], name) == 0)
            return scene->world->execution[*ret]
                       ? NULL
                       : sxt_fail(SXT_E_NOT_FOUND, "host '%s' has no kernel trace of its scheduler", name);
        sxt_suggestions_offer(&near, scene->hosts[*ret]);
    }
    return sxt_error_suggest(sxt_fail(SXT_E_NOT_FOUND, "there is no host '%s'", name), &near, "");
}

static bool tid_is_reused(const struct sxt_scene *scene, const struct sxt_object *thread)
{
    const struct sxt_graph *graph = scene->world->execution[thread->host];
    return sxt_graph_find(graph, thread->host, SXT_OBJECT_THREAD, thread->id, SXT_NS_MIN) !=
           sxt_graph_find(graph, thread->host, SXT_OBJECT_THREAD, thread->id, SXT_NS_MAX);
}

static struct sxt_error *list_threads(const struct thread_search *search)
{
    const struct sxt_scene *scene = search->scene;
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    for (size_t i = 0; i < search->count && i < THREADS_SHOWN; i++) {
        const struct sxt_object *thread = found_thread(search, i);
        struct sxt_span span = search->query->span;
        if (tid_is_reused(scene, thread))
            span = sxt_span_intersection(span, life_of(search->query->set, thread));
        // The name is no comment, which an interactive zsh would run, and is quoted in case it is pasted too.
        const char *name = sxt_world_name(scene->world, thread);
        sxt_text_printf(&text, "%sThread %" PRId64 "%s", i ? "\n" : "", thread->id, name ? ", " : "");
        if (name)
            sxt_shell_word(&text, name);
        sxt_text_char(&text, ':');
        sxt_suggest_path(&text, "path", search->query, scene->trace, thread, span);
    }
    if (search->count > THREADS_SHOWN)
        sxt_text_printf(&text, "\nand %zu more, which `sextant threads` lists",
                        search->count - THREADS_SHOWN);
    SXT_TRY(sxt_text_error(&text));
    return sxt_error_hint(
        sxt_fail(SXT_E_NOT_FOUND, "'%s' fits %zu threads; choose one:", search->typed, search->count), "%s",
        sxt_text_string(&text));
}

static struct sxt_error *explain_absence(const struct thread_search *search)
{
    if (!search->at_another_time) {
        struct sxt_error *err = sxt_fail(SXT_E_NOT_FOUND, "there is no thread '%s'", search->typed);
        return search->near.count ? sxt_error_suggest(err, &search->near, "")
                                  : sxt_error_hint(err, "`sextant threads` lists them");
    }
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_text_thread(&text, search->scene, search->at_another_time);
    sxt_text_add(&text, " is only in the trace ");
    sxt_text_span(
        &text, sxt_recorded_span(search->query->set, life_of(search->query->set, search->at_another_time)));
    return sxt_fail(SXT_E_NOT_FOUND, "%s", sxt_text_string(&text));
}

static struct sxt_error *find_thread(struct thread_search *search, const char *host_name)
{
    uint32_t only = SXT_NONE;
    if (host_name)
        SXT_TRY(find_host(search->scene, host_name, &only));
    for (uint32_t host = 0; host < search->scene->world->host_count; host++) {
        if (!host_name || host == only)
            search_host(search, host);
    }
    return search->count == 1 ? NULL : search->count ? list_threads(search) : explain_absence(search);
}

static struct sxt_error *run(struct sxt_query *query, const void *arguments)
{
    const struct path_args *args = arguments;
    sxt_ignore_filter(query, "a path follows every event; use --begin and --end");
    SXT_TRY(sxt_require(query->set, sxt_path_missing));
    SXT_AUTO(sxt_graphs) struct sxt_graphs *graphs = NULL;
    SXT_TRY(sxt_graphs_open(query->set, NULL, &graphs));
    SXT_AUTO(sxt_scene) struct sxt_scene scene = {0};
    SXT_TRY(sxt_scene_init(&scene, query->set, sxt_graphs_world(graphs)));

    struct thread_search search = {.query = query,
                                   .scene = &scene,
                                   .typed = args->thread,
                                   .tid = parse_tid(args->thread),
                                   .near.typed = args->thread};
    SXT_TRY(find_thread(&search, args->host));
    const struct sxt_object *thread = found_thread(&search, 0);
    struct sxt_span span = life_of(query->set, thread);
    span.begin = query->span.begin == SXT_NS_MIN ? span.begin : query->span.begin;
    span.end = query->span.end == SXT_NS_MAX ? span.end : query->span.end;

    SXT_AUTO(sxt_pathfinder) struct sxt_pathfinder *finder = NULL;
    SXT_AUTO(sxt_path) struct sxt_path path = {0};
    SXT_TRY(sxt_pathfinder_create(scene.world, &finder));
    SXT_TRY(sxt_find_path(finder, thread->host, search.found[0].object, span.begin, span.end, &path));
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_text_path_title(&text, &scene, thread, sxt_recorded_time(query->set, span.begin),
                        sxt_ns_sub(span.end, span.begin));
    SXT_TRY(sxt_report_prose(query->report, "%s", SXT_TRY_STRING(&text)));
    if (path.count && sxt_report_is_overview(query->report)) {
        SXT_TRY(sxt_text_path_chart(&text, &scene, &path));
        SXT_TRY(sxt_report_prose(query->report, "%s", sxt_text_string(&text)));
    }
    return sxt_path_report_tables(query->report, &scene, &path);
}

static struct sxt_error *prepare(const void *arguments, struct sxt_open_options *open)
{
    (void)open;
    const struct path_args *args = arguments;
    return args->thread ? NULL
                        : sxt_error_hint(sxt_fail(SXT_E_USAGE, "path needs --thread, with a tid or a name"),
                                         "`sextant threads` lists them");
}

static const struct sxt_option options[] = {
    {"thread", SXT_OPTION_TEXT, offsetof(struct path_args, thread), "TID|NAME",
     "the thread to follow; * is a wildcard", NULL, 0},
    {"host", SXT_OPTION_TEXT, offsetof(struct path_args, host), "HOST",
     "its host, if several have such a thread", NULL, 0},
    {0},
};

static const struct sxt_table *const tables[] = {&sxt_path_table, &sxt_path_summary_table, NULL};

const struct sxt_analysis sxt_path_analysis = {
    .name = "path",
    .summary = "what a thread was waiting for, across threads and hosts",
    .description =
        "Shows a thread's critical path: its own time, with each wait replaced by what it was "
        "waiting for, be that another thread, a timer, a disk or a packet from another host.\n\n"
        "The segments cover the time from --begin to --end exactly, or else the thread's whole life.",
    .examples = "sextant path --thread make TRACE\n"
                "sextant path --host web --thread 4211 --begin +1.5s --end +2s TRACE",
    .options = options,
    .args_size = sizeof(struct path_args),
    .tables = tables,
    .prepare = prepare,
    .run = run,
    .missing = sxt_path_missing,
};
