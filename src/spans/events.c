#include "spans/events.h"

#include "match/infer.h"
#include "program/call_stacks.h"
#include "spans/declared.h"
#include "spans/fields.h"
#include "trace/cursor.h"

// For threads that their tid does not tell apart. A CPU's or a stream's number is added.
enum { OF_CPU = 1 << 28, OF_STREAM = 2 << 28, OF_INTERRUPTS = 3 << 28 };
enum { THREAD_ID, THREAD_NAME, FIRST_CPU, ZEPHYR_FIELDS = FIRST_CPU + 3 };

struct span_plan {
    const struct sxt_span_rule *rule;
    uint64_t family;
    const struct sxt_accessor *tid; // If that is all there is to $tid.
    bool stream_is_thread;          // If $tid is unknown. LTTng's streams are CPUs.

    // Of a pair or an asynchronous marker.
    struct sxt_expr_list key;                                // But for the thread.
    const struct sxt_accessor *key_loads[SXT_SAMPLE_FIELDS]; // For the parts that are a single load.
    bool on_thread, in_process, nests, needs_thread;
    struct sxt_field_reader fields;
    uint32_t kind;
    const struct sxt_accessor *zephyr[ZEPHYR_FIELDS];
};

struct zephyr_cpu {
    uint32_t thread, interrupts; // The first is SXT_NONE while it is not known.
};

struct thread_facts {
    int64_t pid;
    uint64_t marks;
};

struct event_pass {
    struct sxt_nest *nest;
    const struct sxt_set *set;
    struct sxt_probes *probes;
    struct sxt_declared_spans declared;
    struct sxt_candidates candidates;
    struct span_plan **plans; // By class, from when its first event comes.
    struct sxt_sites *sites;
    SXT_ARRAY(uint32_t) site_kinds; // Plus one. A site has two places: as a function, and as a marker.
    SXT_ARRAY(struct thread_facts) facts;
    SXT_ARRAY(struct zephyr_cpu) cpus; // By the thread of their interrupts.
    SXT_ARRAY(bool) several_cpus;      // By host.
    struct sxt_arena arena;
};

static void event_pass_cleanup(struct event_pass *self)
{
    for (size_t i = 0; self->plans && i < self->set->class_count; i++) {
        if (self->plans[i])
            sxt_expr_list_deinit(&self->plans[i]->key);
    }
    sxt_declared_spans_deinit(&self->declared);
    sxt_candidates_deinit(&self->candidates);
    sxt_sites_destroy(self->sites);
    free(self->site_kinds.items);
    free(self->facts.items);
    free(self->cpus.items);
    free(self->several_cpus.items);
    sxt_arena_deinit(&self->arena);
}

// The sample that `latency` would take says what ties a pair's ends, and whether they keep to a thread.
static struct sxt_error *choose_key(struct event_pass *self, struct span_plan *plan, const char **key)
{
    const struct sxt_candidate *chosen = NULL;
    SXT_EACH(candidate, &self->candidates.list) {
        const struct sxt_question *pair = &candidate->question;
        if (!chosen && plan->rule->origin == SXT_SPAN_PAIR && sxt_is(pair->from, plan->rule->beginning))
            chosen = candidate;
    }
    unsigned columns = chosen ? chosen->guess.key : 0;
    plan->on_thread = columns & SXT_KEY_THREAD || !(columns & SXT_KEY_FIELDS);
    plan->nests = plan->on_thread || chosen->guess.spare & SXT_KEY_THREAD || chosen->guess.one_flow;
    plan->in_process = chosen && chosen->guess.owner && !chosen->guess.global_ids;
    plan->needs_thread = plan->on_thread && (!chosen || chosen->guess.contested || columns);
    return chosen ? sxt_key_guess_text(&chosen->guess, columns & SXT_KEY_FIELDS, &self->arena, key) : NULL;
}

static struct sxt_error *plan_pair(struct event_pass *self, const struct sxt_event_class *cls,
                                   struct span_plan *plan)
{
    static const char *const zephyr_fields[] = {"thread_id", "name", "cpu_id", "core_id", "cpu"};
    const struct sxt_span_rule *rule = plan->rule;
    const char *key = rule->is_async ? "tgid,name,cookie" : "";
    SXT_TRY(rule->name ? choose_key(self, plan, &key) : NULL);
    SXT_AUTO_FREE bool *classes = SXT_TRY_ALLOC(calloc(self->set->class_count, sizeof(*classes)));
    classes[cls->index] = true;
    SXT_AUTO(sxt_error)
    struct sxt_error *err = sxt_expr_list_init(&plan->key, self->set, classes, *key ? key : NULL);
    if (err && err->code != SXT_E_NOT_FOUND)
        return SXT_TAKE(err);
    if (err) { // A second kind of end may lack the key, and then meets only its like.
        sxt_expr_list_deinit(&plan->key);
        plan->key = (struct sxt_expr_list){0};
    }
    for (size_t i = 0; i < plan->key.count; i++) {
        const struct sxt_accessor *field = sxt_expr_accessor_in(plan->key.items[i], cls, &self->probes->env);
        plan->key_loads[i] = field && field->access == SXT_ACCESS_INTEGER ? field : NULL;
    }
    for (size_t i = 0; rule->origin == SXT_SPAN_ZEPHYR && i < ZEPHYR_FIELDS; i++)
        SXT_TRY(sxt_accessor_named(&self->arena, cls, SXT_PAYLOAD, zephyr_fields[i], &plan->zephyr[i]));
    if (rule->role != SXT_SPAN_BEGINS)
        return NULL;
    SXT_TRY(sxt_field_reader_init(&plan->fields, &self->arena, cls));
    for (unsigned i = 0; rule->is_async && i < plan->fields.kind.field_count; i++)
        plan->fields.kind.label = sxt_is(plan->fields.kind.fields[i], "name") ? i : plan->fields.kind.label;
    plan->fields.kind.name = rule->name;
    plan->fields.kind.origin = rule->origin;
    return rule->name ? sxt_catalog_add_kind(&self->nest->catalog, &plan->fields.kind, NULL, &plan->kind)
                      : NULL;
}

static SXT_NOINLINE struct sxt_error *plan_class(struct event_pass *self, const struct sxt_span_rule *rule,
                                                 const struct sxt_event *event)
{
    const struct sxt_event_class *cls = event->cls;
    const struct sxt_expr *tid = self->probes->facts[SXT_TID];
    struct span_plan *plan = self->plans[cls->index] = SXT_TRY_NEW_ARRAY(&self->arena, struct span_plan, 1);
    const char *family = rule->name ? rule->name : "";
    plan->rule = rule;
    plan->family = sxt_hash_bytes(family, strlen(family),
                                  (uint64_t)event->packet->host << 8 | rule->origin << 1 | rule->is_async);
    plan->tid = rule->probe ? rule->probe->fields[SXT_CALL_THREAD] : NULL;
    if (!plan->tid && tid)
        plan->tid = sxt_expr_accessor_in(tid, cls, &self->probes->env);
    plan->stream_is_thread = !sxt_trace_is_lttng(event->packet->stream->trace);
    if (!rule->probe)
        return plan_pair(self, cls, plan);
    plan->nests = plan->on_thread = plan->needs_thread = true;
    return self->sites ? NULL : sxt_sites_create(self->set, NULL, SXT_ADDRESS_ENTRY, &self->sites);
}

// A thread often takes its name after its first events.
static struct sxt_error *note_thread(struct event_pass *self, const struct span_plan *plan,
                                     const struct sxt_event *event, uint32_t thread)
{
    SXT_TRY(SXT_REACH(&self->facts, thread));
    struct thread_facts *facts = &self->facts.items[thread];
    uint64_t marks = ++facts->marks;
    if (SXT_LIKELY(marks & (marks - 1)))
        return NULL;
    facts->pid = marks == 1 ? sxt_probes_id(self->probes, event, SXT_PID) : facts->pid;
    struct sxt_value comm = sxt_probes_fact(self->probes, event, SXT_COMM);
    const struct sxt_accessor *name =
        plan->rule->probe ? plan->rule->probe->fields[SXT_CALL_THREAD_NAME] : NULL;
    if (name)
        sxt_accessor_read(name, event, &self->probes->env.scratch, &comm);
    return sxt_catalog_name_thread(&self->nest->catalog, thread, comm);
}

// Zephyr's events are of the thread that was switched in, or of an interrupt.
static struct sxt_error *follow_zephyr(struct event_pass *self, const struct span_plan *plan,
                                       const struct sxt_event *event, uint32_t *ret)
{
    const struct sxt_span_rule *rule = plan->rule;
    uint32_t host = event->packet->host, own;
    int64_t id = sxt_event_cpu(event);
    for (size_t i = FIRST_CPU; id == SXT_NO_CPU && i < ZEPHYR_FIELDS; i++)
        id = (int64_t)sxt_probe_integer(plan->zephyr[i], event, (uint64_t)SXT_NO_CPU);
    SXT_TRY(
        sxt_nest_add_thread(self->nest, host, SXT_NO_TID, OF_INTERRUPTS + (uint16_t)SXT_MAX(id, 0), &own));
    while (self->cpus.count <= own)
        SXT_TRY(SXT_PUSH(&self->cpus, (struct zephyr_cpu){SXT_NONE, 0}));
    SXT_TRY(SXT_REACH(&self->several_cpus, host));
    self->several_cpus.items[host] |= id > 0;
    struct zephyr_cpu *cpu = &self->cpus.items[own];
    *ret = SXT_NONE;
    if (id < 0 && self->several_cpus.items[host]) // It cannot be placed.
        return NULL;
    if (rule->name) {
        cpu->interrupts += rule->is_interrupt && rule->role == SXT_SPAN_BEGINS;
        *ret = cpu->interrupts || cpu->thread == SXT_NONE ? own : cpu->thread;
        cpu->interrupts -= rule->is_interrupt && rule->role == SXT_SPAN_ENDS && cpu->interrupts;
        return NULL;
    }
    // Some architectures record no exit from an interrupt that ends in a switch, and others a late one.
    uint64_t tid = sxt_probe_integer(plan->zephyr[THREAD_ID], event, 0);
    cpu->thread = SXT_NONE;
    if (rule->role == SXT_SPAN_SWITCH_OUT || !tid)
        return NULL;
    cpu->interrupts = 0;
    struct sxt_value name = sxt_null();
    if (plan->zephyr[THREAD_NAME])
        sxt_accessor_read(plan->zephyr[THREAD_NAME], event, &self->probes->env.scratch, &name);
    SXT_TRY(sxt_nest_cut(self->nest, own));
    SXT_TRY(sxt_nest_add_thread(self->nest, host, (int64_t)tid, 0, &cpu->thread));
    return sxt_catalog_name_thread(&self->nest->catalog, cpu->thread, name);
}

// Gives SXT_NONE for an event that is of no use. `is_one` says whether it is one thread and no more.
SXT_ALWAYS_INLINE struct sxt_error *find_thread(struct event_pass *self, const struct span_plan *plan,
                                                const struct sxt_event *event, uint32_t *ret, bool *is_one)
{
    *is_one = true;
    if (SXT_UNLIKELY(plan->rule->origin == SXT_SPAN_ZEPHYR))
        return follow_zephyr(self, plan, event, ret);
    int64_t tid = plan->tid ? (int64_t)sxt_probe_integer(plan->tid, event, (uint64_t)SXT_UNKNOWN_ID)
                            : sxt_probes_id(self->probes, event, SXT_TID);
    const struct sxt_packet *packet = event->packet;
    if (SXT_LIKELY(tid != SXT_UNKNOWN_ID)) {
        // Each CPU has an idle thread of its own, and in a function graph one that is not named yet.
        SXT_TRY(sxt_nest_add_thread(self->nest, packet->host, tid,
                                    tid > 0 ? 0 : OF_CPU + (uint16_t)packet->cpu, ret));
        return note_thread(self, plan, event, *ret);
    }
    *is_one = plan->stream_is_thread;
    *ret = SXT_NONE;
    if (!*is_one && plan->needs_thread) {
        self->nest->catalog.threadless++;
        return NULL;
    }
    return sxt_nest_add_thread(self->nest, packet->host, SXT_NO_TID,
                               *is_one ? OF_STREAM + packet->stream_index : 0, ret);
}

static struct sxt_error *take_call(struct event_pass *self, const struct span_plan *plan,
                                   const struct sxt_event *event, struct sxt_nest_mark mark)
{
    const struct sxt_span_rule *rule = plan->rule;
    SXT_TRY(sxt_sites_address(self->sites, rule->probe->fields[SXT_CALL_ADDRESS], event, &mark.address));
    if (rule->role == SXT_SPAN_ENDS)
        return sxt_nest_return(self->nest, mark);
    uint32_t site;
    SXT_TRY(sxt_sites_find(self->sites, rule->probe, event, mark.address, &site));
    size_t place = (size_t)site * 2 + (rule->origin == SXT_SPAN_MARKER);
    SXT_TRY(SXT_REACH(&self->site_kinds, place));
    uint32_t *kind = &self->site_kinds.items[place];
    if (SXT_UNLIKELY(!*kind)) {
        struct sxt_code_place code = sxt_sites_place(self->sites, site);
        SXT_TRY(sxt_catalog_add_kind(
            &self->nest->catalog, &(struct sxt_span_kind){code.function, rule->origin, .label = SXT_NO_LABEL},
            &code, kind));
        ++*kind;
    }
    return sxt_nest_begin(self->nest, mark, *kind - 1, true, (struct sxt_str){0});
}

// Its name is its label.
static struct sxt_error *begin_async(struct event_pass *self, const struct span_plan *plan,
                                     struct sxt_nest_mark mark, struct sxt_str values)
{
    struct sxt_value name = sxt_span_label(&plan->fields.kind, values);
    struct sxt_span_kind kind = {"", SXT_SPAN_MARKER, .label = SXT_NO_LABEL};
    uint32_t number;
    if (name.kind == SXT_STRING)
        kind.name = SXT_TRY_ALLOC(sxt_arena_copy(&self->probes->env.scratch, name.s.data, name.s.length));
    SXT_TRY(sxt_catalog_add_kind(&self->nest->catalog, &kind, NULL, &number));
    return sxt_nest_begin(self->nest, mark, number, false, (struct sxt_str){0});
}

static struct sxt_error *take_event(struct event_pass *self, const struct span_plan *plan,
                                    const struct sxt_event *event)
{
    const struct sxt_span_rule *rule = plan->rule;
    struct sxt_expr_env *env = &self->probes->env;
    struct sxt_nest_mark mark = {event->time, .key = plan->family};
    if (rule->probe)
        mark.time = (sxt_ns)sxt_probe_integer(rule->probe->fields[SXT_CALL_TIME], event, (uint64_t)mark.time);
    bool is_one;
    SXT_TRY(find_thread(self, plan, event, &mark.thread, &is_one));
    if (mark.thread == SXT_NONE || mark.time == SXT_NO_TIME)
        return NULL;
    if (SXT_UNLIKELY(self->declared.due <= mark.time))
        SXT_TRY(sxt_declared_spans_catch_up(&self->declared, mark.time));
    if (plan->on_thread)
        mark.key = sxt_mix_key(mark.key, mark.thread);
    else if (plan->in_process && mark.thread < self->facts.count)
        mark.key = sxt_mix_key(mark.key, (uint64_t)self->facts.items[mark.thread].pid);
    if (rule->probe)
        return take_call(self, plan, event, mark);
    for (size_t i = 0; i < plan->key.count; i++) {
        struct sxt_value value = plan->key_loads[i]
                                     ? sxt_uint(sxt_probe_integer(plan->key_loads[i], event, 0))
                                     : sxt_expr_eval(plan->key.items[i], event, env);
        mark.key = sxt_mix_key(
            mark.key, value.kind == SXT_STRING ? sxt_hash_bytes(value.s.data, value.s.length, 0) : value.u);
    }
    if (rule->role == SXT_SPAN_ENDS)
        return sxt_nest_end(self->nest, mark);
    uint8_t room[SXT_MAX_PACKED_VALUES];
    struct sxt_str values = sxt_field_reader_pack(&plan->fields, event, &env->scratch, room);
    return rule->is_async ? begin_async(self, plan, mark, values)
                          : sxt_nest_begin(self->nest, mark, plan->kind, plan->nests && is_one, values);
}

struct sxt_error *sxt_nest_events(struct sxt_nest *nest, const struct sxt_set *set,
                                  struct sxt_span_rules *rules, const struct sxt_models *models)
{
    SXT_AUTO(sxt_probes) struct sxt_probes probes = {set, .classes = rules->classes};
    SXT_AUTO(event_pass) struct event_pass self = {nest, set, &probes, .declared.nest = nest};
    self.plans = SXT_TRY_NEW_ARRAY(&self.arena, struct span_plan *, set->class_count + 1);
    probes.count = SXT_SUM(i, set->class_count, rules->classes[i]);
    SXT_TRY(sxt_probes_follow_threads(&probes));
    SXT_TRY(sxt_declared_spans_find(&self.declared, set, models));
    if (SXT_ANY(i, set->class_count, rules->by_class[i].name && rules->by_class[i].origin == SXT_SPAN_PAIR))
        SXT_TRY(sxt_candidates_init_own(&self.candidates, set));
    struct sxt_selection selection = {probes.count ? SXT_ALL_TIME : SXT_EMPTY_SPAN,
                                      .classes = rules->classes};
    SXT_EACH_EVENT(event, set, &selection) {
        uint32_t index = event->cls->index;
        SXT_TRY(SXT_LIKELY(self.plans[index]) ? NULL : plan_class(&self, &rules->by_class[index], event));
        SXT_TRY(take_event(&self, self.plans[index], event));
        sxt_arena_reset(&probes.env.scratch);
    }
    SXT_TRY(sxt_thread_lookup_failure(set));
    return sxt_declared_spans_catch_up(&self.declared, SXT_NS_MAX);
}
