#include "query/needs.h"

#define WAKE_UPS (SXT_KIND(WAKING) | SXT_KIND(WAKEUP))

// The capabilities that are not here are those of programs.
static const uint64_t kernel_kinds[SXT_CAP_COUNT] = {
    [SXT_CAP_SWITCHES] = SXT_KIND(SWITCH),
    [SXT_CAP_WAKE_UPS] = SXT_KIND(WAKING),
    [SXT_CAP_INTERRUPTS] =
        SXT_KIND(IRQ_ENTRY) | SXT_KIND(IRQ_EXIT) | SXT_KIND(SOFTIRQ_ENTRY) | SXT_KIND(SOFTIRQ_EXIT),
    [SXT_CAP_DISKS] = SXT_KIND(BLOCK_ISSUE) | SXT_KIND(BLOCK_COMPLETE),
    [SXT_CAP_PACKETS] = SXT_KIND(NET_SEND) | SXT_KIND(NET_RECEIVE),
    [SXT_CAP_SYSCALLS] = SXT_KIND(SYSCALL_ENTRY) | SXT_KIND(SYSCALL_EXIT),
    [SXT_CAP_PAGES] = SXT_KIND(PAGE_ALLOC) | SXT_KIND(PAGE_FREE),
    [SXT_CAP_PATHS] = SXT_KIND(SWITCH) | SXT_KIND(WAKING),
};

#define FOR_EACH_NEED(need, needs)                                                                           \
    for (unsigned rest = (needs), need; rest && ((need) = (unsigned)__builtin_ctz(rest), true);              \
         rest &= rest - 1)

void sxt_lack_deinit(struct sxt_lack *lack)
{
    sxt_text_deinit(&lack->reason);
}

static uint64_t kinds_of(unsigned needs)
{
    uint64_t kinds = 0;
    FOR_EACH_NEED(need, needs)
    kinds |= kernel_kinds[need];
    return kinds;
}

static bool events_name_their_thread(const struct sxt_set *set)
{
    for (size_t i = 0; i < set->class_count; i++) {
        const struct sxt_event_class *cls = set->classes[i];
        const struct sxt_profile *profile = sxt_profile_of(cls->stream->trace);
        const struct sxt_field_class *scope =
            profile->context_scope == SXT_PAYLOAD ? cls->payload : cls->stream->common_context;
        if (scope && profile->context_tid && sxt_child_find(scope, profile->context_tid))
            return true;
    }
    return false;
}

// Following system calls takes switches too, unless events say which thread they are in.
static unsigned with_implied(const struct sxt_set *set, unsigned needs)
{
    return needs & SXT_NEED(SYSCALLS) && !events_name_their_thread(set) ? needs | SXT_NEED(SWITCHES) : needs;
}

bool sxt_set_has(const struct sxt_set *set, unsigned needs)
{
    return !(kinds_of(with_implied(set, needs)) & ~sxt_kernel_kinds(set, NULL));
}

struct sxt_error *sxt_find_lack(const struct sxt_set *set, unsigned needs, struct sxt_lack *lack)
{
    needs = with_implied(set, needs);
    // What the best equipped host lacks. Either event of a wake-up will do.
    uint64_t kinds = lack->kinds = kinds_of(needs);
    SXT_EACH_OF(host, set->hosts, set->host_count) {
        uint64_t has = host->kernel ? sxt_kernel_kinds(set, host) : 0;
        uint64_t absent = kinds & ~(has & WAKE_UPS ? has | WAKE_UPS : has);
        if (__builtin_popcountll(absent) < __builtin_popcountll(lack->kinds))
            lack->kinds = absent;
    }
    lack->needs = lack->kinds ? needs : 0;
    return NULL;
}

struct sxt_error *sxt_path_missing(const struct sxt_set *set, struct sxt_lack *lack)
{
    return sxt_find_lack(set, SXT_NEED(PATHS), lack);
}

size_t sxt_hosts_without_tracer(const struct sxt_set *set)
{
    size_t count = 0;
    for (size_t i = 0; i < set->host_count; i++)
        count += !sxt_host_profile(&set->hosts[i])->tracer;
    return count;
}

static void list_kinds(const struct sxt_tracer *tracer, uint64_t kinds, const char *separator,
                       struct sxt_text *out)
{
    for (; kinds; kinds &= kinds - 1) {
        int kind = __builtin_ctzll(kinds);
        const char *own = tracer->events ? tracer->events[kind].event : NULL;
        const char *spellings = own ? own : sxt_linux_events[kind].event;
        sxt_text_append(out, spellings, strcspn(spellings, " "));
        sxt_text_add(out, kinds & (kinds - 1) ? separator : "");
    }
}

void sxt_list_events(const struct sxt_set *set, unsigned needs, const char *separator, struct sxt_text *out)
{
    const struct sxt_tracer *tracer = sxt_tracer_for(set->hosts);
    if (needs == SXT_NEED(PACKETS) && !tracer->start)
        sxt_text_printf(out, "a capture (%s)", tracer->recipes[SXT_CAP_PACKETS].commands[0]);
    else
        list_kinds(tracer, kinds_of(needs), separator, out);
}

static void add_absent(const struct sxt_tracer *tracer, const struct sxt_lack *lack, struct sxt_text *out)
{
    sxt_text_add(out, lack->kinds ? "the trace lacks the kernel's " : "the trace lacks ");
    size_t start = out->length;
    uint64_t by_name = lack->kinds;
    FOR_EACH_NEED(need, lack->needs)
    by_name &= tracer->recipes[need].absent ? ~kernel_kinds[need] : UINT64_MAX;
    list_kinds(tracer, by_name, ", ", out);
    FOR_EACH_NEED(need, lack->needs)
    {
        if (tracer->recipes[need].absent && (!kernel_kinds[need] || kernel_kinds[need] & lack->kinds))
            sxt_text_printf(out, "%s%s", out->length > start ? " and " : "", tracer->recipes[need].absent);
    }
}

// For a tracer that is one command: that, whole, and then those of other programs.
static void add_whole_commands(const struct sxt_tracer *tracer, unsigned needs, struct sxt_text *out)
{
    bool begun = false;
    FOR_EACH_NEED(need, needs)
    {
        if (!tracer->recipes[need].options)
            continue;
        if (!begun)
            sxt_text_printf(out, "\n  %s", tracer->create);
        sxt_text_printf(out, " %s", tracer->recipes[need].options);
        begun = true;
    }
    if (begun)
        sxt_text_printf(out, " %s", tracer->end);
    FOR_EACH_NEED(need, needs)
    {
        if (tracer->recipes[need].commands[0])
            sxt_text_printf(out, "\n  %s", tracer->recipes[need].commands[0]);
    }
}

// The commands that choose events, each on a new line and followed by `end`.
static void add_commands(const struct sxt_tracer *tracer, unsigned needs, const char *end,
                         struct sxt_text *out)
{
    if (!tracer->start) {
        add_whole_commands(tracer, needs, out);
        return;
    }
    uint64_t by_name = 0;
    FOR_EACH_NEED(need, needs)
    by_name |= tracer->recipes[need].commands[0] ? 0 : kernel_kinds[need];
    if (by_name) {
        sxt_text_printf(out, "\n  %s", tracer->enable);
        list_kinds(tracer, by_name, ",", out);
        sxt_text_add(out, end);
    }
    FOR_EACH_NEED(need, needs)
    {
        for (size_t i = 0; i < SXT_RECIPE_COMMANDS && tracer->recipes[need].commands[i]; i++)
            sxt_text_printf(out, "\n  %s%s", tracer->recipes[need].commands[i], end);
    }
}

// The commands end in `;`, so that they still work when a table puts them on one line.
static void add_recipe(const struct sxt_tracer *tracer, const struct sxt_lack *lack, struct sxt_text *out)
{
    sxt_text_printf(out, ". Record %swith:", lack->needs & SXT_NEED(PATHS) ? "on each host " : "");
    if (tracer->start)
        sxt_text_printf(out, "\n  %s;", tracer->create);
    add_commands(tracer, lack->needs, ";", out);
    // Those of programs come last, and only they have the rest.
    const struct sxt_recording_recipe *last = &tracer->recipes[31 - __builtin_clz(lack->needs)];
    if (last->contexts)
        sxt_text_printf(out, "\n  %s;", last->contexts);
    if (tracer->start)
        sxt_text_printf(out, "\n  %s; %s%sPROGRAM; %s", tracer->start,
                        last->environment ? last->environment : "", last->environment ? " " : "",
                        tracer->end);
    if (last->remark)
        sxt_text_printf(out, "\n%s", last->remark);
    FOR_EACH_NEED(need, lack->instead)
    {
        sxt_text_printf(out, "\nOr, for the kernel's %s:", tracer->recipes[need].absent);
        add_commands(tracer, 1U << need, "", out);
    }
}

// What to say if no recipe would help; or NULL.
static const char *without_recipe(const struct sxt_set *set, struct sxt_lack *lack)
{
    if (!lack->needs)
        return sxt_text_string(&lack->reason);
    return sxt_hosts_without_tracer(set) == set->host_count ? sxt_host_profile(set->hosts)->limits : NULL;
}

static bool has_only_captures(const struct sxt_set *set)
{
    for (size_t i = 0; i < set->trace_count; i++) {
        const char *tracer = sxt_env_string(set->traces[i].cls, "tracer_name");
        if (!tracer || strcmp(tracer, "pcap") != 0)
            return false;
    }
    return true;
}

// The tracer to advise. If it cannot record what is needed but can record what would do instead, that becomes
// the need.
static const struct sxt_tracer *choose_tracer(const struct sxt_set *set, struct sxt_lack *lack)
{
    const struct sxt_host *host = set->hosts;
    while (host + 1 < set->hosts + set->host_count && !host->kernel)
        host++;
    const struct sxt_tracer *tracer = has_only_captures(set) ? &sxt_perf_tracer : sxt_tracer_for(host);
    bool able = true;
    FOR_EACH_NEED(need, lack->needs)
    able &= kernel_kinds[need] || tracer->recipes[need].options || tracer->recipes[need].commands[0];
    if (able || !lack->instead)
        return able ? tracer : &sxt_lttng_tracer;
    lack->needs = lack->instead;
    lack->kinds = kinds_of(lack->instead);
    lack->instead = 0;
    return tracer;
}

void sxt_text_lack(struct sxt_text *out, const struct sxt_set *set, struct sxt_lack *lack)
{
    const char *words = without_recipe(set, lack);
    sxt_text_add(out, words ? words : sxt_text_string(&lack->reason));
    out->failed |= lack->reason.failed;
    if (words)
        return;
    const struct sxt_tracer *tracer = choose_tracer(set, lack);
    add_absent(tracer, lack, out);
    add_recipe(tracer, lack, out);
}

void sxt_text_lack_briefly(struct sxt_text *out, const struct sxt_set *set, struct sxt_lack *lack)
{
    const char *words = without_recipe(set, lack);
    out->failed |= lack->reason.failed;
    if (!words) {
        const struct sxt_tracer *tracer = choose_tracer(set, lack);
        add_commands(tracer, lack->needs, "", out);
        add_commands(tracer, lack->instead, "", out);
    } else if (*words) {
        sxt_text_printf(out, "\n  %s", words);
    }
}

struct sxt_error *sxt_explain_missing(const struct sxt_set *set, sxt_missing_fn *missing,
                                      struct sxt_text *out)
{
    SXT_AUTO(sxt_lack) struct sxt_lack lack = {0};
    SXT_TRY(missing ? missing(set, &lack) : NULL);
    out->length = 0;
    sxt_text_lack(out, set, &lack);
    return sxt_text_error(out);
}

struct sxt_error *sxt_require(const struct sxt_set *set, sxt_missing_fn *missing)
{
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    SXT_TRY(sxt_explain_missing(set, missing, &text));
    return text.length ? sxt_fail(SXT_E_NOT_FOUND, "%s", sxt_text_string(&text)) : NULL;
}
