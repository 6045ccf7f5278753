#include "timing/timing.h"

#include "expr/syntax.h"
#include "query/gate.h"

enum { MAX_GROUPS = SXT_MAX_KEYS - SXT_TIMING_FIRST_GROUP };
enum { MAX_CONDITIONS = 32 };
enum { FACT_CPU = SXT_COMM + 1, FACT_COUNT, FACT_KIND };

static const char *const fact_names[FACT_COUNT] = {
    [SXT_TID] = "tid", [SXT_PID] = "pid", [SXT_COMM] = "comm", [FACT_CPU] = "cpu"};

const struct sxt_option sxt_timing_options[] = {
    {"by", SXT_OPTION_LIST, offsetof(struct sxt_timing_args, by), "EXPR,...",
     "split the summary further: by tid, pid, comm, cpu or any expression", NULL, 0},
    {"top", SXT_OPTION_COUNT, offsetof(struct sxt_timing_args, top), "N", "list the N longest", "10", 0},
    SXT_CHECK_OPTION(offsetof(struct sxt_timing_args, check), "max < 200us"),
    {0},
};

struct sxt_error *sxt_timing_prepare(const void *args, struct sxt_open_options *open)
{
    (void)open;
    return sxt_option_blame("by", sxt_expr_list_check(((const struct sxt_timing_args *)args)->by));
}

// Who

static int fact_named(struct sxt_str word)
{
    for (int fact = 0; fact < FACT_COUNT; fact++)
        if (sxt_str_equal(word, sxt_str(fact_names[fact])))
            return fact;
    return SXT_NO_FACT;
}

static struct sxt_value fact_value(const struct sxt_who *who, int fact)
{
    switch (fact) {
    case SXT_TID:
        return sxt_id_or_null(who->tid);
    case SXT_PID:
        return sxt_id_or_null(who->pid);
    case SXT_COMM:
        return who->comm;
    default:
        return sxt_int(who->cpu);
    }
}

static void give_fact(void *who, const struct sxt_event *event, enum sxt_thread_fact fact,
                      struct sxt_value *value)
{
    (void)event;
    *value = fact_value(who, (int)fact);
}

struct sxt_who sxt_timing_who(const struct sxt_kernel_event *event, const struct sxt_thread *thread)
{
    if (!thread)
        return (struct sxt_who){SXT_UNKNOWN_ID, SXT_UNKNOWN_ID, sxt_null(), event->cpu->id};
    return (struct sxt_who){thread->tid, thread->pid, thread->name, event->cpu->id};
}

struct sxt_error *sxt_timing_name(struct sxt_timing *timing, struct sxt_str comm, struct sxt_who *who)
{
    if (!comm.length || (who->comm.kind == SXT_STRING && sxt_str_equal(comm, who->comm.s)))
        return NULL;
    uint32_t number;
    SXT_TRY(sxt_string_table_add(&timing->comms, comm, &number));
    who->comm = sxt_bytes(sxt_string_table_get(&timing->comms, number).data, comm.length);
    return NULL;
}

// Starts and ends

static struct sxt_expr_env *env_for(struct sxt_timing *timing, struct sxt_who *who)
{
    sxt_arena_reset(&timing->env.scratch);
    timing->env.context = who;
    return &timing->env;
}

struct sxt_judgement sxt_timing_judge(struct sxt_timing *timing, const struct sxt_kernel_event *event,
                                      struct sxt_who *who)
{
    struct sxt_judgement verdict = {
        .refused = !sxt_span_holds(timing->query->span, sxt_host_time(timing->host, event->time))};
    for (size_t i = 0; i < timing->conditions.count && !verdict.refused; i++) {
        const struct sxt_expr *condition = timing->conditions.items[i];
        if (event->event && sxt_expr_holds(condition, event->event, env_for(timing, who)))
            continue;
        verdict.refused =
            event->event && sxt_expr_eval(condition, event->event, &timing->env).kind != SXT_NULL;
        verdict.undecided |= UINT32_C(1) << i;
    }
    return verdict;
}

bool sxt_timing_admits(struct sxt_timing *timing, struct sxt_judgement verdict,
                       const struct sxt_kernel_event *event, struct sxt_who *who)
{
    for (uint32_t left = verdict.undecided; left && !verdict.refused; left &= left - 1)
        verdict.refused = !sxt_expr_holds(timing->conditions.items[__builtin_ctz(left)], event->event,
                                          env_for(timing, who));
    return !verdict.refused;
}

struct sxt_error *sxt_timing_begin(struct sxt_timing *timing, const struct sxt_kernel_event *event,
                                   struct sxt_who who, struct sxt_start *start)
{
    start->open = true;
    start->time = event->time;
    start->who = who;
    start->verdict = sxt_timing_judge(timing, event, &start->who);
    timing->without_end += sxt_timing_is_chosen(start->verdict);
    if (start->verdict.refused || !timing->by.count)
        return NULL;
    struct sxt_expr_env *env = env_for(timing, &start->who);
    start->groups.length = 0;
    for (size_t i = 0; i < timing->by.count; i++)
        sxt_key_pack(&start->groups, timing->by_fact[i] == SXT_NO_FACT && event->event
                                         ? sxt_expr_eval(timing->by.items[i], event->event, env)
                                         : sxt_null());
    return sxt_text_error(&start->groups);
}

static void read_groups(struct sxt_timing *timing, const struct sxt_kernel_event *event,
                        struct sxt_start *start, const struct sxt_ending *ending, struct sxt_value *groups)
{
    struct sxt_expr_env *env = env_for(timing, &start->who);
    sxt_unpack_values((struct sxt_str){start->groups.data, start->groups.length}, groups);
    for (size_t i = 0; i < timing->by.count; i++) {
        if (timing->by_fact[i] == FACT_KIND)
            groups[i] = sxt_string(ending->kind);
        else if (timing->by_fact[i] != SXT_NO_FACT)
            groups[i] = fact_value(&start->who, timing->by_fact[i]);
        else if (groups[i].kind == SXT_NULL)
            groups[i] = sxt_expr_eval(timing->by.items[i], event->event, env);
    }
}

static struct sxt_error *list_as_worst(struct sxt_timing *timing, sxt_ns duration, struct sxt_span span,
                                       const struct sxt_value *group, const struct sxt_who *who,
                                       const struct sxt_ending *ending)
{
    struct sxt_value cells[SXT_TIMING_CELLS] = {sxt_int(duration), sxt_int(span.begin), sxt_int(span.end),
                                                group[SXT_TIMING_HOST], group[SXT_TIMING_NAME]};
    size_t count = 5;
    for (size_t i = 0; i < timing->by.count; i++)
        if (timing->by_fact[i] == SXT_NO_FACT)
            cells[count++] = group[SXT_TIMING_FIRST_GROUP + i];
    for (int fact = 0; fact < FACT_COUNT; fact++)
        cells[count++] = fact_value(who, fact);
    for (size_t i = 0; i < SXT_MAX_TIMING_DETAILS; i++)
        cells[count++] = ending->details[i];
    return sxt_top_add(&timing->worst, (struct sxt_rank){duration, span.begin}, cells, count);
}

void sxt_timing_cancel(struct sxt_timing *timing, struct sxt_start *start)
{
    start->open = false;
    timing->without_end -= sxt_timing_is_chosen(start->verdict);
}

struct sxt_error *sxt_timing_end(struct sxt_timing *timing, const struct sxt_kernel_event *event,
                                 struct sxt_start *start, const struct sxt_ending *ending)
{
    sxt_timing_cancel(timing, start);
    if (!sxt_timing_admits(timing, start->verdict, event, &start->who))
        return NULL;

    const struct sxt_host *host = timing->host;
    struct sxt_value name[SXT_MAX_KEYS];
    name[SXT_TIMING_HOST] = sxt_string(host->name);
    name[SXT_TIMING_NAME] = ending->name;
    if (timing->by.count)
        read_groups(timing, event, start, ending, name + SXT_TIMING_FIRST_GROUP);

    struct sxt_span span = {sxt_host_time(host, start->time), sxt_host_time(host, event->time)};
    struct sxt_rank rank = {sxt_ns_sub(span.end, span.begin), span.begin};
    if (SXT_UNLIKELY(ending->away))
        rank.score = SXT_MAX(sxt_ns_sub(rank.score, ending->away), (sxt_ns)0);
    SXT_TRY(sxt_timing_summary_add(&timing->summary, name, SXT_TIMING_FIRST_GROUP + timing->by.count,
                                   rank.score, ending->failed));
    return sxt_top_admits(&timing->worst, rank)
               ? list_as_worst(timing, rank.score, span, name, &start->who, ending)
               : NULL;
}

void sxt_timing_stray_in(struct sxt_timing *timing, const struct sxt_kernel_event *event, struct sxt_who who)
{
    timing->without_start += sxt_timing_is_chosen(sxt_timing_judge(timing, event, &who));
}

void sxt_timing_stray(struct sxt_timing *timing, const struct sxt_kernel_event *event)
{
    sxt_timing_stray_in(timing, event, sxt_timing_who(event, event->current));
}

void sxt_timing_abandon(struct sxt_timing *timing, const struct sxt_kernel_event *event, struct sxt_who who)
{
    timing->without_end += sxt_timing_is_chosen(sxt_timing_judge(timing, event, &who));
}

void sxt_timing_leave_open(struct sxt_timing *timing, const struct sxt_start *start)
{
    if (start->open && sxt_timing_is_chosen(start->verdict))
        timing->query->oldest_open =
            SXT_MAX(timing->query->oldest_open, sxt_ns_sub(timing->machine->span.end, start->time));
}

// Running

// Writes `$tid` for a part that is just `tid`, and so on: few kernel events have such fields, and those that
// do rarely mean the thread in question. `kind` is no expression, so `$cpu` holds its place.
static struct sxt_error *spell_out(struct sxt_timing *timing, const char *by, struct sxt_text *out)
{
    SXT_AUTO(sxt_arena) struct sxt_arena arena = {0};
    size_t at = 0, copied = 0, count = 0;
    for (bool more = by[strspn(by, " \t\n")]; more; more = by[at++] == ',') {
        const struct sxt_syntax *part;
        SXT_TRY(sxt_expr_parse(&arena, NULL, by, &at, &part));
        struct sxt_str word = {by + part->begin, part->end - part->begin};
        bool is_kind = timing->kind->has_kinds && sxt_str_equal(word, sxt_str("kind"));
        if (is_kind && count < MAX_GROUPS)
            timing->by_fact[count] = FACT_KIND;
        count++;
        if (!is_kind && fact_named(word) == SXT_NO_FACT)
            continue;
        sxt_text_append(out, by + copied, part->begin - copied);
        sxt_text_add(out, is_kind ? "$cpu" : "$");
        copied = is_kind ? part->end : part->begin;
    }
    sxt_text_add(out, by + copied);
    return sxt_text_error(out);
}

static struct sxt_error *read_by(struct sxt_timing *timing, const char *by)
{
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    SXT_TRY(spell_out(timing, by, &text));
    SXT_TRY(sxt_expr_list_init(&timing->by, timing->query->set, NULL, sxt_text_string(&text)));
    if (timing->by.count > MAX_GROUPS)
        return sxt_fail(SXT_E_USAGE, "there can be at most %d parts", MAX_GROUPS);
    for (size_t i = 0; i < timing->by.count; i++) {
        if (timing->by_fact[i] == FACT_KIND)
            timing->by.names[i] = "kind";
        else
            timing->by_fact[i] = fact_named(sxt_str(timing->by.names[i]));
    }
    return NULL;
}

void sxt_timing_deinit(struct sxt_timing *timing)
{
    sxt_expr_list_deinit(&timing->conditions);
    sxt_expr_list_deinit(&timing->by);
    sxt_arena_deinit(&timing->env.scratch);
    sxt_string_table_deinit(&timing->comms);
    sxt_pager_deinit(&timing->pager);
    sxt_timing_summary_deinit(&timing->summary);
    sxt_top_deinit(&timing->worst);
}

static struct sxt_error *replay_host(struct sxt_timing *timing, const struct sxt_host *host)
{
    SXT_AUTO(sxt_machine) struct sxt_machine *machine = NULL;
    SXT_TRY(sxt_machine_create(timing->query->set, host, &machine));
    timing->host = host;
    timing->machine = machine;
    struct sxt_error *err = timing->kind->replay(timing);
    timing->machine = NULL;
    return err;
}

struct sxt_error *sxt_timing_measure(struct sxt_timing *timing, const struct sxt_timing_kind *kind,
                                     struct sxt_query *query, const struct sxt_timing_args *args,
                                     void *context)
{
    *timing = (struct sxt_timing){
        .kind = kind,
        .query = query,
        .context = context,
        .top = args->top,
        .env.thread = give_fact,
        .comms = SXT_STRING_TABLE(&timing->pager),
        .worst.limit = sxt_report_wants(query->report, kind->worst) ? args->top : 0,
    };
    if (query->filter)
        SXT_TRY(
            sxt_expr_list_init_conditions(&timing->conditions, query->set, query->filter, MAX_CONDITIONS));
    if (args->by)
        SXT_TRY(sxt_option_blame("by", read_by(timing, args->by)));
    for (size_t i = 0; i < query->set->host_count; i++)
        if (query->set->hosts[i].kernel)
            SXT_TRY(replay_host(timing, &query->set->hosts[i]));
    return kind->replay_others ? kind->replay_others(timing) : NULL;
}
