#include "present/segment_text.h"

#include <inttypes.h>

#include "base/escape.h"
#include "index/clocks.h"

static const char FUTEX[] = "futex", ARROW[] = " > ";

struct sxt_str sxt_name_stem(const char *name)
{
    struct sxt_str whole = sxt_str(name ? name : ""), stem = whole;
    while (stem.length && strchr("0123456789-_/:.# ", stem.data[stem.length - 1]))
        stem.length--;
    return stem.length ? stem : whole;
}

bool sxt_segment_holds_lock(const struct sxt_segment *segment)
{
    return segment->waiter && segment->waiter != segment->thread && segment->for_lock;
}

static const char *host_name(const struct sxt_scene *scene, uint32_t host)
{
    return scene->query->set->hosts[host].name;
}

void sxt_thread_cells(const struct sxt_scene *scene, uint32_t host, const struct sxt_object *thread,
                      struct sxt_value *cells)
{
    cells[0] = host == SXT_NONE ? sxt_null() : sxt_string(host_name(scene, host));
    cells[1] = thread ? sxt_int(thread->id) : sxt_null();
    cells[2] = sxt_string(sxt_world_name(scene->world, thread));
}

// A name goes into lines of prose, where a line break of its own would pass for ours.
static void add_name(struct sxt_text *out, const struct sxt_scene *scene, const struct sxt_object *thread)
{
    const char *name = sxt_world_name(scene->world, thread);
    if (name)
        sxt_printable(out, sxt_str(name));
    else if (thread)
        sxt_text_printf(out, "thread %" PRId64, thread->id);
    else
        sxt_text_add(out, "the kernel");
}

void sxt_text_thread(struct sxt_text *out, const struct sxt_scene *scene, const struct sxt_object *thread)
{
    add_name(out, scene, thread);
    if (sxt_world_name(scene->world, thread))
        sxt_text_printf(out, " (%" PRId64 ")", thread->id);
}

static void add_after(struct sxt_text *out, const char *before, const char *text)
{
    if (text) {
        sxt_text_add(out, before);
        sxt_printable(out, sxt_str(text));
    }
}

static void add_cpu(struct sxt_text *out, const struct sxt_segment *segment)
{
    if (segment->cpu)
        sxt_text_printf(out, "CPU %" PRId64, segment->cpu->id);
    else
        sxt_text_add(out, "a CPU");
}

static void add_connection(struct sxt_text *out, const struct sxt_scene *scene,
                           const struct sxt_segment *segment)
{
    const char *arrow = segment->what ? strstr(segment->what, ARROW) : NULL;
    sxt_text_add(out,
                 segment->sending_host == SXT_NONE ? "untraced" : host_name(scene, segment->sending_host));
    if (arrow)
        sxt_text_printf(out, " %.*s", (int)(arrow - segment->what), segment->what);
    sxt_text_printf(out, "%s%s", ARROW, host_name(scene, segment->host));
    if (arrow)
        sxt_text_printf(out, " %s", arrow + strlen(ARROW));
}

// The sending host, or failing that its address.
static void add_sender(struct sxt_text *out, const struct sxt_scene *scene, const struct sxt_segment *segment)
{
    const char *port = segment->what ? strstr(segment->what, ARROW) : NULL;
    while (port && port > segment->what && *port != ':')
        port--;
    if (segment->sending_host != SXT_NONE)
        add_after(out, "", host_name(scene, segment->sending_host));
    else if (port)
        sxt_text_append(out, segment->what, (size_t)(port - segment->what));
    else
        sxt_text_add(out, "an untraced sender");
}

void sxt_text_detail(struct sxt_text *out, const struct sxt_scene *scene, const struct sxt_segment *segment)
{
    size_t start = out->length;
    if (segment->state == SXT_PATH_NETWORK) {
        add_connection(out, scene, segment);
        return;
    }
    if (segment->holder) {
        sxt_text_add(out, "by ");
        sxt_text_thread(out, scene, segment->holder);
        sxt_text_add(out, " on ");
    }
    if (segment->cpu)
        add_cpu(out, segment);
    sxt_text_add(out, segment->cpu_idle ? " was idle" : "");
    sxt_text_add(out, segment->what ? segment->what : "");
    if (!segment->waiter || segment->waiter == segment->thread)
        return;
    sxt_text_add(out, out->length > start ? "; " : "");
    sxt_text_thread(out, scene, segment->waiter);
    if (segment->waiter->host != segment->host)
        add_after(out, " on ", host_name(scene, segment->waiter->host));
    sxt_text_add(out, " waits");
    add_after(out, " in ", segment->wait);
}

static void add_stem(struct sxt_text *out, const char *before, const char *name)
{
    struct sxt_str stem = sxt_name_stem(name);
    sxt_text_printf(out, "%s%.*s%s", before, SXT_STR_ARGS(stem), stem.data[stem.length] ? "*" : "");
}

void sxt_text_lasting_detail(struct sxt_text *out, const struct sxt_scene *scene,
                             const struct sxt_segment *segment)
{
    const char *what = segment->what ? segment->what : "";
    switch (segment->state) {
    case SXT_PATH_RUNNING:
        sxt_text_add(out, sxt_segment_holds_lock(segment) ? "while another waits for a lock" : "");
        break;
    case SXT_PATH_PREEMPTED:
        if (sxt_world_name(scene->world, segment->holder))
            add_stem(out, "by ", sxt_world_name(scene->world, segment->holder));
        sxt_text_add(out, segment->cpu_idle ? "the CPU was idle" : "");
        break;
    case SXT_PATH_NETWORK:
        sxt_text_add(out, "from ");
        add_sender(out, scene, segment);
        break;
    case SXT_PATH_INTERRUPTED: // A device has an interrupt for each queue.
        add_stem(out, "", what);
        break;
    default:
        sxt_text_add(out, strncmp(what, FUTEX, strlen(FUTEX)) == 0 ? FUTEX : what);
    }
}

static void add_subject(struct sxt_text *out, const struct sxt_scene *scene, uint32_t host,
                        const struct sxt_object *thread)
{
    add_name(out, scene, thread);
    const char *name = sxt_world_name(scene->world, thread);
    if (scene->query->set->host_count > 1 && !(name && strcmp(name, host_name(scene, host)) == 0))
        add_after(out, " on ", host_name(scene, host));
}

static void add_preemption(struct sxt_text *out, const struct sxt_scene *scene,
                           const struct sxt_segment *segment)
{
    if (segment->holder) {
        sxt_text_add(out, " was kept off ");
        add_cpu(out, segment);
        sxt_text_add(out, " by ");
        add_name(out, scene, segment->holder);
    } else {
        sxt_text_add(out, " was ready to run, and waited for ");
        add_cpu(out, segment);
        sxt_text_add(out, segment->cpu_idle ? " to wake from idle" : "");
    }
}

static void add_predicate(struct sxt_text *out, const struct sxt_scene *scene,
                          const struct sxt_segment *segment)
{
    static const struct {
        const char *verb, *before_what;
    } words[] = {
        [SXT_PATH_RUNNING] = {" was running", " in "},
        [SXT_PATH_INTERRUPTED] = {" was held up by an interrupt", ", "},
        [SXT_PATH_TIMER] = {" slept on a timer", ", in "},
        [SXT_PATH_DISK] = {" waited for the disk", " "},
        [SXT_PATH_INPUT] = {" waited for input", " from "},
        [SXT_PATH_UNKNOWN] = {" was out of the trace's sight", ", in "},
    };
    if (segment->state == SXT_PATH_PREEMPTED) {
        add_preemption(out, scene, segment);
    } else if (segment->state == SXT_PATH_NETWORK) {
        sxt_text_add(out, " waited for a packet from ");
        add_sender(out, scene, segment);
        sxt_text_add(out, segment->sending_host == SXT_NONE ? ", whose sending was not traced"
                                                            : " that was on its way");
    } else if (segment->clocks_disagree) {
        sxt_text_add(out, " waited for ");
        add_sender(out, scene, segment);
        sxt_text_add(out, ", where the path cannot follow, as their clocks contradict their packets");
    } else if (segment->still_waiting) {
        sxt_text_add(out, " was waiting");
        add_after(out, " in ", segment->what);
        sxt_text_add(out, ", and nothing had woken it when the trace ended");
    } else {
        sxt_text_add(out, words[segment->state].verb);
        add_after(out, words[segment->state].before_what, segment->what);
    }
}

void sxt_text_clause(struct sxt_text *out, const struct sxt_scene *scene, const struct sxt_segment *segment)
{
    // That a thread on another host waits for its answer goes without saying.
    const struct sxt_object *waiter = segment->waiter;
    if (!waiter || waiter == segment->thread || waiter->host != segment->host ||
        segment->state == SXT_PATH_NETWORK) {
        add_subject(out, scene, segment->host, segment->thread);
    } else {
        add_subject(out, scene, waiter->host, waiter);
        sxt_text_add(out, " waited");
        if (sxt_segment_holds_lock(segment))
            sxt_text_add(out, " for a lock");
        else
            add_after(out, " in ", segment->wait);
        sxt_text_add(out, " while ");
        add_name(out, scene, segment->thread);
    }
    add_predicate(out, scene, segment);
}

// The viewer would look for other messages to synchronize on, and so show other times.
static bool stayed_raw_unasked(const struct sxt_query *query)
{
    const struct sxt_clock_options *options = query->clock_options;
    return query->set->host_count > 1 && !query->solution && !options->no_sync && !options->sync &&
           !options->reference && !sxt_clock_options_name_messages(options);
}

void sxt_text_command(struct sxt_text *out, const char *name, const struct sxt_scene *scene,
                      const struct sxt_object *thread, struct sxt_span span)
{
    sxt_text_printf(out, "sextant %s", name);
    if (thread && scene->query->set->host_count > 1)
        sxt_shell_option(out, "host", host_name(scene, thread->host));
    if (thread)
        sxt_text_printf(out, " --thread %" PRId64, thread->id);
    sxt_shell_span(out, scene->query->set, span, scene->trace);
    if (strcmp(name, "view") == 0 && stayed_raw_unasked(scene->query))
        sxt_shell_option(out, "no-sync", NULL);
    sxt_text_printf(out, "%s %s", scene->query->same_clock, scene->query->traces);
}
