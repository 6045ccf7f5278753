#include "present/segment_text.h"

#include <inttypes.h>

#include "base/escape.h"

void sxt_thread_cells(const struct sxt_scene *scene, uint32_t host, const struct sxt_object *thread,
                      struct sxt_value *cells)
{
    cells[0] = host == SXT_NONE ? sxt_null() : sxt_string(scene->hosts[host]);
    cells[1] = thread ? sxt_int(thread->id) : sxt_null();
    cells[2] = sxt_string(sxt_world_name(scene->world, thread));
}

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

static void add_cpu(struct sxt_text *out, const struct sxt_object *cpu)
{
    if (cpu)
        sxt_text_printf(out, "CPU %" PRId64, cpu->id);
    else
        sxt_text_add(out, "a CPU");
}

static void add_connection(struct sxt_text *out, const struct sxt_scene *scene,
                           const struct sxt_segment *segment)
{
    struct sxt_flow flow;
    bool known = sxt_resource_flow(segment->resource, &flow);
    sxt_text_add(out, segment->sending_host == SXT_NONE ? "untraced" : scene->hosts[segment->sending_host]);
    if (known) {
        sxt_text_char(out, ' ');
        sxt_text_endpoint(out, flow.source, flow.source_port);
    }
    sxt_text_printf(out, " > %s", scene->hosts[segment->host]);
    if (known) {
        sxt_text_char(out, ' ');
        sxt_text_endpoint(out, flow.destination, flow.destination_port);
    }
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
        add_cpu(out, segment->cpu);
    const char *label = sxt_segment_label(segment);
    sxt_text_add(out, segment->cpu_idle ? " was idle" : "");
    sxt_text_add(out, label ? label : "");
    const struct sxt_object *waiter = segment->wait.waiter;
    if (!waiter || waiter == segment->thread)
        return;
    sxt_text_add(out, out->length > start ? "; " : "");
    sxt_text_thread(out, scene, waiter);
    if (waiter->host != segment->host)
        add_after(out, " on ", scene->hosts[waiter->host]);
    sxt_text_add(out, " waits");
    add_after(out, " in ", sxt_resource_name(segment->wait.resource));
}

static void add_value(struct sxt_text *out, const struct sxt_scene *scene, const struct sxt_phrase_term *term,
                      bool in_prose)
{
    struct sxt_str name = sxt_str("");
    struct sxt_flow flow;
    switch (term->type) {
    case SXT_TERM_WORDS:
        break;
    case SXT_TERM_NAME:
        name = sxt_str(term->name);
        break;
    case SXT_TERM_POOL:
        name = sxt_name_stem(term->name);
        break;
    case SXT_TERM_ALIKE:
        if (sxt_resource_flow(term->resource, &flow))
            sxt_text_endpoint(out, flow.source, SXT_NO_PORT);
        else
            name = sxt_str(term->resource->kind == SXT_RESOURCE_FUTEX ? "futex" : term->resource->name);
        break;
    case SXT_TERM_THREAD:
        sxt_text_thread(out, scene, term->object);
        break;
    case SXT_TERM_CPU:
        add_cpu(out, term->object);
        break;
    case SXT_TERM_HOST:
        add_after(out, "", scene->hosts[term->host]);
    }
    if (in_prose)
        sxt_printable(out, name);
    else
        sxt_text_append(out, name.data, name.length);
    sxt_text_add(out, name.data[name.length] ? "*" : "");
}

void sxt_text_phrase(struct sxt_text *out, const struct sxt_scene *scene, const struct sxt_phrase *phrase,
                     bool in_prose)
{
    for (size_t i = 0; i < SXT_MAX_TERMS && phrase->terms[i].words; i++) {
        const struct sxt_phrase_term *term = &phrase->terms[i];
        bool named = term->type == SXT_TERM_NAME || term->type == SXT_TERM_POOL;
        if ((named && !term->name) || (term->type == SXT_TERM_ALIKE && !term->resource))
            continue;
        sxt_text_add(out, term->words);
        add_value(out, scene, term, in_prose);
    }
}

static void add_subject(struct sxt_text *out, const struct sxt_scene *scene, uint32_t host,
                        const struct sxt_object *thread)
{
    sxt_text_thread(out, scene, thread);
    const char *name = sxt_world_name(scene->world, thread);
    if (scene->host_count > 1 && !(name && strcmp(name, scene->hosts[host]) == 0))
        add_after(out, " on ", scene->hosts[host]);
}

// Goes on from the waiter to the thread at the far end. False if that is not worth telling.
static bool add_hold(struct sxt_text *out, const struct sxt_scene *scene, const struct sxt_share *share)
{
    const struct sxt_blame *blame = &share->blame;
    const struct sxt_segment *segment = &share->longest;
    add_subject(out, scene, blame->waiter->host, blame->waiter);
    sxt_text_phrase(out, scene, &blame->hold, true);
    sxt_text_phrase(out, scene, &blame->behind, true);
    if (!blame->holder)
        return false;
    sxt_text_add(out, blame->holder == blame->waiter ? ": it" : " while it");
    if (segment->thread == blame->holder)
        return true;
    sxt_text_add(out, share->is_client ? " waited for its client, " : " waited for ");
    if (segment->host == blame->holder->host)
        sxt_text_thread(out, scene, segment->thread);
    else
        add_subject(out, scene, segment->host, segment->thread);
    sxt_text_add(out, ", which");
    return true;
}

// With no graph, the share itself names the thread.
static void add_hold_of_spans(struct sxt_text *out, const struct sxt_scene *scene,
                              const struct sxt_share *share)
{
    add_after(out, "", share->comm);
    if (share->tid.kind != SXT_NULL)
        sxt_text_printf(out, share->comm ? " (%" PRId64 ")" : "thread %" PRId64, share->tid.i);
    else if (!share->comm)
        sxt_text_add(out, "it");
    add_after(out, " on ", scene->host_count > 1 ? scene->hosts[share->longest.host] : NULL);
    sxt_text_phrase(out, scene, &share->blame.hold, true);
    sxt_text_phrase(out, scene, &share->blame.behind, true);
}

static void add_wait(struct sxt_text *out, const struct sxt_scene *scene, const struct sxt_segment *segment)
{
    const struct sxt_object *waiter = segment->wait.waiter;
    // That a thread on another host waits for its answer goes without saying.
    if (!waiter || waiter == segment->thread || waiter->host != segment->host ||
        segment->state == SXT_PATH_NETWORK) {
        add_subject(out, scene, segment->host, segment->thread);
        return;
    }
    add_subject(out, scene, waiter->host, waiter);
    sxt_text_add(out, " waited");
    add_after(out, " in ", sxt_resource_name(segment->wait.resource));
    sxt_text_add(out, " while ");
    sxt_text_thread(out, scene, segment->thread);
}

void sxt_text_clause(struct sxt_text *out, const struct sxt_scene *scene, const struct sxt_share *share)
{
    if (share->blame.hold.terms[0].words && !share->blame.waiter) {
        add_hold_of_spans(out, scene, share);
        return;
    }
    if (!share->blame.hold.terms[0].words)
        add_wait(out, scene, &share->longest);
    else if (!add_hold(out, scene, share))
        return;
    sxt_text_phrase(out, scene, &share->predicate, true);
    add_after(out, " in ", share->running_in);
    add_after(out, ", called by ", share->caller);
}
