// edges: the dependency graphs as a table, for programs.
#include "analysis/edges.h"

#include "analysis/analysis.h"
#include "index/clocks.h"
#include "index/question_graph.h"
#include "match/infer.h"
#include "query/needs.h"
#include "query/notices.h"

enum graph { EXECUTION = 1, PACKETS, MESSAGES, PATH };

struct args {
    int graph;
    struct sxt_question question;
    const char *host;
    int64_t tid;
};

#define ARG(member) offsetof(struct args, member)

static const struct sxt_option options[] = {
    {"graph", SXT_OPTION_CHOICE, ARG(graph), "execution|packets|messages|path", "which graph", "execution",
     0},
    {"host", SXT_OPTION_TEXT, ARG(host), "HOST",
     "only edges that arrive at this host; for a path, the thread's host", NULL, 0},
    {"tid", SXT_OPTION_INTEGER, ARG(tid), "TID",
     "only edges that arrive at this thread; for a path, whose it is", NULL, 0},
    {"from", SXT_OPTION_TEXT, ARG(question.from), "EVENT", "for messages: as in latency", NULL, 0},
    {"to", SXT_OPTION_TEXT, ARG(question.to), "EVENT", "for messages: as in latency", NULL, 0},
    {"key", SXT_OPTION_LIST, ARG(question.key), "EXPR,...", "for messages: as in latency", NULL, 0},
    {"to-key", SXT_OPTION_LIST, ARG(question.to_key), "EXPR,...", "for messages: as in latency", NULL, 0},
    {0},
};

static const struct sxt_column edges_columns[] = {
    {"kind", SXT_COLUMN_TEXT, 0},
    {"start", SXT_COLUMN_TIME, 0},
    {"end", SXT_COLUMN_TIME, 0},
    {"from_host", SXT_COLUMN_TEXT, SXT_COLUMN_HOST},
    {"from_type", SXT_COLUMN_TEXT, 0},
    {"from_id", SXT_COLUMN_ID, 0},
    {"to_host", SXT_COLUMN_TEXT, SXT_COLUMN_HOST},
    {"to_type", SXT_COLUMN_TEXT, 0},
    {"to_id", SXT_COLUMN_ID, 0},
    {"about", SXT_COLUMN_ID, SXT_COLUMN_OPTIONAL},
    {"label", SXT_COLUMN_TEXT, SXT_COLUMN_OPTIONAL},
    {0},
};
const struct sxt_table sxt_edges_table = {.name = "edges", .title = "Edges", .columns = edges_columns};

const char *const sxt_object_type_names[] = {"thread", "cpu", "sender", "receiver", "network"};

struct listing {
    const struct sxt_query *query;
    const struct args *args;
    const struct sxt_host *host; // Or NULL for all.
    const struct sxt_world *world;
};

static struct sxt_value id_cell(const struct sxt_object *object)
{
    return object && object->type != SXT_OBJECT_NETWORK && object->id != SXT_NO_TID ? sxt_int(object->id)
                                                                                    : sxt_null();
}

struct sxt_edge_row sxt_edge_row(const struct sxt_set *set, const struct sxt_graph *graph,
                                 const struct sxt_edge *edge)
{
    const struct sxt_host *hosts = set->hosts;
    const struct sxt_object *from = sxt_graph_object(graph, edge->from),
                            *to = sxt_graph_object(graph, edge->to);
    return (struct sxt_edge_row){{
        sxt_string(sxt_edge_kind_name(edge->kind)),
        sxt_time_cell(sxt_host_time(&hosts[from->host], edge->start)),
        sxt_time_cell(sxt_host_time(&hosts[to->host], edge->end)),
        sxt_string(hosts[from->host].name),
        sxt_string(sxt_object_type_names[from->type]),
        id_cell(from),
        sxt_string(hosts[to->host].name),
        sxt_string(sxt_object_type_names[to->type]),
        id_cell(to),
        id_cell(sxt_graph_object(graph, edge->about == edge->to ? SXT_NONE : edge->about)),
        sxt_string(sxt_graph_label(graph, edge->label)),
    }};
}

sxt_ns sxt_first_own_time(const struct sxt_host *host, sxt_ns time)
{
    return time == SXT_NS_MIN ? SXT_NS_MIN : sxt_ns_add(sxt_host_own_time(host, sxt_ns_sub(time, 1)), 1);
}

static bool is_wanted(const struct listing *listing, const struct sxt_object *object)
{
    const struct args *args = listing->args;
    return args->graph == PATH ||
           ((!listing->host || listing->host->index == object->host) &&
            (!args->tid || (object->type == SXT_OBJECT_THREAD && object->id == args->tid)));
}

static struct sxt_error *list_graph(const struct listing *listing, const struct sxt_graph *graph)
{
    SXT_AUTO(sxt_edge_reader) struct sxt_edge_reader *reader = NULL;
    SXT_TRY(graph ? sxt_edge_reader_create(graph, &reader) : NULL);
    struct sxt_span span = listing->query->span;
    for (uint32_t object = 0; graph && object < sxt_graph_object_count(graph); object++) {
        if (!is_wanted(listing, sxt_graph_object(graph, object)))
            continue;
        const struct sxt_host *host = &listing->query->set->hosts[sxt_graph_object(graph, object)->host];
        const struct sxt_edge *edge;
        SXT_TRY(sxt_edge_seek(reader, object, sxt_first_own_time(host, span.begin), &edge));
        while (edge && sxt_host_time(host, edge->end) <= span.end) {
            struct sxt_edge_row row = sxt_edge_row(listing->query->set, graph, edge);
            SXT_TRY(sxt_report_row(listing->query->report, row.cells));
            SXT_TRY(sxt_edge_next(reader, &edge));
        }
    }
    return NULL;
}

static struct sxt_error *write_path(const void *context, struct sxt_graph_writer *writer)
{
    const struct listing *listing = context;
    uint32_t host = listing->host ? listing->host->index : 0;
    const struct sxt_graph *graph = listing->world->execution[host];
    const struct sxt_host *owner = &listing->query->set->hosts[host];
    struct sxt_span span = listing->query->span;
    uint32_t thread = graph ? sxt_graph_find(graph, host, SXT_OBJECT_THREAD, listing->args->tid,
                                             sxt_host_own_time(owner, span.end))
                            : SXT_NONE;
    if (thread == SXT_NONE)
        return sxt_fail(SXT_E_NOT_FOUND,
                        "%s has no such thread; a path needs --tid, and --host if there are several",
                        owner->name);
    struct sxt_span life = sxt_graph_object(graph, thread)->span;
    span = sxt_span_intersection(
        span, (struct sxt_span){sxt_host_time(owner, life.begin), sxt_host_time(owner, life.end)});
    SXT_AUTO(sxt_pathfinder) struct sxt_pathfinder *finder = NULL;
    SXT_AUTO(sxt_path) struct sxt_path path = {0};
    SXT_TRY(sxt_pathfinder_create(listing->world, &finder));
    SXT_TRY(sxt_find_path(finder, host, thread, span.begin, span.end, &path));
    sxt_path_write(listing->world, &path, writer);
    return NULL;
}

static struct sxt_error *messages(const struct sxt_set *set, const void *args, struct sxt_candidates *ret)
{
    *ret = (struct sxt_candidates){0};
    const struct args *asked = args;
    return asked->graph == MESSAGES ? sxt_candidates_init(ret, set, &asked->question)
                                    : sxt_fail(SXT_E_NOT_FOUND, "no messages were asked for");
}

static struct sxt_error *derive_messages(const struct listing *listing, struct sxt_graph_file *file)
{
    SXT_AUTO(sxt_candidates) struct sxt_candidates candidates = {0};
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    SXT_TRY(messages(listing->query->set, listing->args, &candidates));
    SXT_TRY(sxt_candidates_verify_first(&candidates, listing->query->set, NULL));
    const struct sxt_question *question = &candidates.list.items[0].question;
    sxt_question_options(&text, question);
    if (!sxt_question_is_complete(&listing->args->question))
        sxt_say(listing->query->monitor, SXT_NOTE, "chose %s", SXT_TRY_STRING(&text));
    return sxt_message_graph_open(listing->query->set, question, file);
}

static struct sxt_error *missing(const struct sxt_set *set, struct sxt_lack *lack)
{
    return sxt_find_lack(set, SXT_NEED(SWITCHES), lack);
}

static struct sxt_error *missing_packets(const struct sxt_set *set, struct sxt_lack *lack)
{
    return sxt_find_lack(set, SXT_NEED(PACKETS), lack);
}

struct sxt_error *sxt_require_graph(const struct sxt_set *set, bool packets)
{
    return sxt_require(set, packets ? missing_packets : missing);
}

static struct sxt_error *run(struct sxt_query *query, const void *arguments)
{
    const struct args *args = arguments;
    SXT_AUTO(sxt_graphs) struct sxt_graphs *graphs = NULL;
    SXT_AUTO(sxt_graph_file) struct sxt_graph_file asked = {0};
    struct listing listing = {.query = query, .args = args};
    sxt_ignore_filter(query, "edges are no events; use --host, --tid, --begin and --end");
    uint32_t named;
    SXT_TRY(sxt_find_host(query->set, args->host, &named));
    listing.host = named == SXT_NONE ? NULL : &query->set->hosts[named];
    if (args->graph == MESSAGES) {
        SXT_TRY(derive_messages(&listing, &asked));
    } else {
        SXT_TRY(sxt_require(query->set, args->graph == PACKETS ? missing_packets : missing));
        SXT_TRY(sxt_graphs_open(query->set, NULL, &graphs));
        listing.world = sxt_graphs_world(graphs);
    }
    const int64_t whose[] = {listing.host ? listing.host->index : 0, args->tid, query->span.begin,
                             query->span.end};
    if (args->graph == PATH)
        SXT_TRY(sxt_question_graph_open(
            query->set,
            &(struct sxt_graph_recipe){"path", {(const char *)whose, sizeof(whose)}, write_path, &listing},
            &asked));

    SXT_TRY(sxt_report_begin(query->report, &sxt_edges_table, NULL, 0));
    for (size_t host = 0; args->graph == EXECUTION && host < query->set->host_count; host++)
        SXT_TRY(list_graph(&listing, listing.world->execution[host]));
    SXT_TRY(list_graph(&listing, args->graph == PACKETS ? listing.world->packets : asked.graph));
    return sxt_report_end(query->report);
}

const struct sxt_analysis sxt_edges_analysis = {
    .name = "edges",
    .summary = "list a dependency graph's edges, for programs",
    .description =
        "A vertex is an object at a time. An edge on one object says what it did, and one between two says "
        "that the first caused the second. Edges come by the object that they arrive at, then by time; "
        "--begin and --end choose them by their arrival. `about` is the thread that holds a CPU, or the "
        "CPU that a thread waits for.",
    .examples = "sextant edges --tid 4211 --format csv my-trace/\n"
                "sextant edges --graph packets --format json web/ db/",
    .options = options,
    .args_size = sizeof(struct args),
    .tables = (const struct sxt_table *const[]){&sxt_edges_table, NULL},
    .run = run,
    .missing = missing,
    .messages = messages,
};
