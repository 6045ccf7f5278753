// path: what a thread was waiting for, through other threads and hosts (docs/path.md).
#include <inttypes.h>

#include "analysis/path.h"

#include <errno.h>

#include "analysis/analysis.h"
#include "base/escape.h"
#include "base/names.h"
#include "base/time_text.h"
#include "index/graphs.h"
#include "query/needs.h"
#include "query/notices.h"
#include "trace/stretches.h"

enum { THREADS_SHOWN = 20 };

struct args {
    const char *thread, *host;
};

struct search {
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

static const struct sxt_object *found_thread(const struct search *search, size_t index)
{
    return sxt_graph_object(search->scene->world->execution[search->found[index].host],
                            search->found[index].object);
}

static struct sxt_span life_of(const struct sxt_scene *scene, const struct sxt_object *thread)
{
    const struct sxt_host *host = &scene->query->set->hosts[thread->host];
    return (struct sxt_span){sxt_host_time(host, thread->span.begin), sxt_host_time(host, thread->span.end)};
}

static int64_t parse_tid(const char *text)
{
    errno = 0;
    long long tid = strtoll(text, NULL, 10);
    return !*text || text[strspn(text, "0123456789")] || errno ? -1 : tid;
}

static bool fits(struct search *search, const struct sxt_object *thread)
{
    const char *name = sxt_world_name(search->scene->world, thread);
    if (search->tid >= 0 || !name)
        return thread->id == search->tid;
    sxt_suggestions_offer(&search->near, name);
    return strcmp(name, search->typed) == 0 || sxt_wildcard_match(sxt_str(search->typed), sxt_str(name));
}

static void search_host(struct search *search, uint32_t host)
{
    const struct sxt_graph *graph = search->scene->world->execution[host];
    struct sxt_span asked = search->scene->query->span;
    for (uint32_t i = 0; graph && i < sxt_graph_object_count(graph); i++) {
        const struct sxt_object *thread = sxt_graph_object(graph, i);
        if (thread->type != SXT_OBJECT_THREAD || sxt_span_is_empty(thread->span) || !fits(search, thread))
            continue;
        struct sxt_span life = life_of(search->scene, thread);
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
    const struct sxt_set *set = scene->query->set;
    struct sxt_suggestions near = {.typed = name};
    for (*ret = 0; *ret < set->host_count; ++*ret) {
        if (strcmp(set->hosts[*ret].name, name) == 0)
            return scene->world->execution[*ret]
                       ? NULL
                       : sxt_fail(SXT_E_NOT_FOUND, "host '%s' has no kernel trace of its scheduler", name);
        sxt_suggestions_offer(&near, set->hosts[*ret].name);
    }
    return sxt_error_suggest(sxt_fail(SXT_E_NOT_FOUND, "there is no host '%s'", name), &near, "");
}

static bool tid_is_reused(const struct sxt_scene *scene, const struct sxt_object *thread)
{
    const struct sxt_graph *graph = scene->world->execution[thread->host];
    return sxt_graph_find(graph, thread->host, SXT_OBJECT_THREAD, thread->id, SXT_NS_MIN) !=
           sxt_graph_find(graph, thread->host, SXT_OBJECT_THREAD, thread->id, SXT_NS_MAX);
}

static struct sxt_error *list_threads(const struct search *search)
{
    const struct sxt_scene *scene = search->scene;
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    for (size_t i = 0; i < search->count && i < THREADS_SHOWN; i++) {
        const struct sxt_object *thread = found_thread(search, i);
        struct sxt_span span = scene->query->span;
        if (tid_is_reused(scene, thread))
            span = sxt_span_intersection(span, life_of(scene, thread));
        // The name is no comment, which an interactive zsh would run, and is quoted in case it is pasted too.
        const char *name = sxt_world_name(scene->world, thread);
        sxt_text_printf(&text, "%sThread %" PRId64 "%s", i ? "\n" : "", thread->id, name ? ", " : "");
        if (name)
            sxt_shell_word(&text, name);
        sxt_text_add(&text, ":\n  ");
        sxt_text_command(&text, "path", scene, thread, span);
    }
    if (search->count > THREADS_SHOWN)
        sxt_text_printf(&text, "\nand %zu more, which `sextant threads` lists",
                        search->count - THREADS_SHOWN);
    SXT_TRY(sxt_text_error(&text));
    return sxt_error_hint(
        sxt_fail(SXT_E_NOT_FOUND, "'%s' fits %zu threads; choose one:", search->typed, search->count), "%s",
        sxt_text_string(&text));
}

static struct sxt_error *explain_absence(const struct search *search)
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
        &text, sxt_recorded_span(search->scene->query->set, life_of(search->scene, search->at_another_time)));
    return sxt_fail(SXT_E_NOT_FOUND, "%s", sxt_text_string(&text));
}

static struct sxt_error *find_thread(struct search *search, const char *host_name)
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

static struct sxt_error *report_heading(const struct sxt_scene *scene, const struct sxt_object *thread,
                                        struct sxt_span span)
{
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_text_thread(&text, scene, thread);
    sxt_text_printf(&text, " on %s: ", scene->query->set->hosts[thread->host].name);
    sxt_text_duration(&text, sxt_ns_sub(span.end, span.begin));
    sxt_text_add(&text, " from ");
    sxt_text_time_within(&text, sxt_recorded_time(scene->query->set, span.begin), scene->trace);
    SXT_TRY(sxt_text_error(&text));
    return sxt_report_prose(scene->query->report, "The critical path of %s", sxt_text_string(&text));
}

static struct sxt_error *run(struct sxt_query *query, const void *arguments)
{
    const struct args *args = arguments;
    sxt_ignore_filter(query, "a path follows every event; use --begin and --end");
    SXT_TRY(sxt_require(query->set, sxt_path_missing));
    SXT_AUTO(sxt_graphs) struct sxt_graphs *graphs = NULL;
    SXT_TRY(sxt_graphs_open(query->set, &graphs));
    struct sxt_scene scene = {.query = query, .world = sxt_graphs_world(graphs)};
    SXT_TRY(sxt_set_span(query->set, &scene.trace));

    struct search search = {
        .scene = &scene, .typed = args->thread, .tid = parse_tid(args->thread), .near.typed = args->thread};
    SXT_TRY(find_thread(&search, args->host));
    const struct sxt_object *thread = found_thread(&search, 0);
    struct sxt_span span = life_of(&scene, thread);
    span.begin = query->span.begin == SXT_NS_MIN ? span.begin : query->span.begin;
    span.end = query->span.end == SXT_NS_MAX ? span.end : query->span.end;

    SXT_AUTO(sxt_pathfinder) struct sxt_pathfinder *finder = NULL;
    SXT_AUTO(sxt_path) struct sxt_path path = {0};
    SXT_TRY(sxt_pathfinder_create(scene.world, &finder));
    SXT_TRY(sxt_find_path(finder, thread->host, search.found[0].object, span.begin, span.end, &path));
    SXT_TRY(report_heading(&scene, thread, span));
    if (path.count && sxt_report_is_overview(query->report))
        SXT_TRY(sxt_path_report_chart(&scene, &path));
    return sxt_path_report_tables(&scene, &path);
}

static struct sxt_error *prepare(const void *arguments, struct sxt_open_options *open)
{
    (void)open;
    const struct args *args = arguments;
    return args->thread ? NULL
                        : sxt_error_hint(sxt_fail(SXT_E_USAGE, "path needs --thread, with a tid or a name"),
                                         "`sextant threads` lists them");
}

static const struct sxt_option options[] = {
    {"thread", SXT_OPTION_TEXT, offsetof(struct args, thread), "TID|NAME",
     "the thread to follow; * is a wildcard", NULL, 0},
    {"host", SXT_OPTION_TEXT, offsetof(struct args, host), "HOST", "its host, if several have such a thread",
     NULL, 0},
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
    .args_size = sizeof(struct args),
    .tables = tables,
    .prepare = prepare,
    .run = run,
    .missing = sxt_path_missing,
};
