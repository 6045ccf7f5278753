#include "index/clocks.h"

#include <inttypes.h>

#include "base/escape.h"
#include "match/messages.h"
#include "match/packets.h"
#include "trace/cached_file.h"

enum {
    FIT_VERSION = 3,       // Raise it when matching or fitting would give another solution.
    CHEAP_BYTES = 8 << 20, // Kernel traces up to this size are matched only to see if their clocks agree.
};

struct sxt_error *sxt_clock_options_check(const struct sxt_clock_options *options)
{
    if (options->sync && options->no_sync)
        return sxt_fail(SXT_E_USAGE, "--sync and --no-sync contradict each other");
    if (options->messages.to_key && !options->messages.key)
        return sxt_fail(SXT_E_USAGE, "--sync-to-key needs --sync-key, for the first event");
    SXT_TRY(sxt_offsets_check(options->offsets));
    SXT_TRY(sxt_option_blame("sync-key", sxt_expr_list_check(options->messages.key)));
    return sxt_option_blame("sync-to-key", sxt_expr_list_check(options->messages.to_key));
}

bool sxt_clock_options_name_messages(const struct sxt_clock_options *options)
{
    return options->messages.from || options->messages.to || options->messages.key;
}

bool sxt_clocks_are_wanted(enum sxt_clock_use use, const struct sxt_clock_options *options)
{
    bool asked = options->sync || options->reference || sxt_clock_options_name_messages(options);
    return !options->no_sync && (asked || use != SXT_CLOCKS_AS_RECORDED);
}

static void add_option(struct sxt_text *out, const char *name, const char *value)
{
    if (!value)
        return;
    sxt_text_printf(out, "%s--sync-%s ", out->length ? " " : "", name);
    sxt_shell_word(out, value);
}

static const char *as_options(struct sxt_text *out, const struct sxt_question *question)
{
    add_option(out, "from", question->from);
    add_option(out, "to", question->to);
    add_option(out, "key", question->key);
    add_option(out, "to-key", question->to_key);
    return sxt_text_string(out);
}

// Gives NULL for packets.
static struct sxt_error *choose_messages(const struct sxt_set *set, const struct sxt_clock_options *options,
                                         struct sxt_candidates *candidates, struct sxt_candidates **ret)
{
    *ret = sxt_clock_options_name_messages(options) ? candidates : NULL;
    struct sxt_error *err = *ret ? sxt_candidates_init(candidates, set, &options->messages) : NULL;
    if (err)
        return sxt_error_wrap(err, "cannot work out the rest of --sync-from, --sync-to and --sync-key");
    return NULL;
}

static struct sxt_error *adopt_key(struct sxt_candidates *messages, const struct sxt_sync_basis *basis)
{
    struct sxt_candidate *first = messages ? messages->list.items : NULL;
    return first && first->guessed_key ? sxt_key_guess_text(&first->guess, (unsigned)basis->key,
                                                            &messages->arena, &first->question.key)
                                       : NULL;
}

static struct sxt_error *say_choice(const struct sxt_set *set, const struct sxt_clock_options *options,
                                    const struct sxt_candidates *messages)
{
    if (!messages || sxt_question_is_complete(&options->messages))
        return NULL;
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    sxt_say(set->monitor, SXT_NOTE, "chose %s", as_options(&text, &messages->list.items->question));
    return sxt_text_error(&text);
}

static struct sxt_error *gather(const struct sxt_set *set, const struct sxt_candidates *messages,
                                struct sxt_evidence *evidence, struct sxt_sync_basis *basis)
{
    *basis = (struct sxt_sync_basis){.kind = messages ? SXT_BASIS_EVENTS : SXT_BASIS_PACKETS};
    if (messages) {
        unsigned key;
        SXT_TRY(sxt_message_evidence(set, messages->list.items, evidence, &key, &basis->reused));
        basis->key = key;
    } else {
        SXT_TRY(sxt_evidence_init(evidence, (uint32_t)set->host_count));
        SXT_TRY(sxt_packet_evidence(set, evidence));
    }
    SXT_TRY(sxt_evidence_join(evidence, set->team));
    basis->messages = evidence->messages.count;
    SXT_TRY(sxt_team_sum(set->team, &basis->messages, 1));
    for (size_t i = 0; basis->messages && i < set->host_count; i++)
        SXT_TRY(sxt_host_own_span(set, &set->hosts[i], &evidence->traced[i]));
    return NULL;
}

struct sxt_error *sxt_clocks_gather(const struct sxt_set *set, const struct sxt_clock_options *options,
                                    struct sxt_evidence *evidence, struct sxt_sync_basis *ret)
{
    SXT_AUTO(sxt_candidates) struct sxt_candidates candidates = {0};
    struct sxt_candidates *messages;
    SXT_TRY(choose_messages(set, options, &candidates, &messages));
    SXT_TRY(gather(set, messages, evidence, ret));
    SXT_TRY(adopt_key(messages, ret));
    return say_choice(set, options, messages);
}

// In the cache it is the basis, and then the solution.
struct fit {
    const struct sxt_set *set;
    struct sxt_candidates *messages; // It goes by the first, whose key it may correct.
    uint32_t reference;
    bool only_if_cached;

    struct sxt_sync_basis basis;
    struct sxt_solution *solution; // NULL if there was nothing to try.
};
SXT_DEFINE_AUTO_MEMBER(fit, solution, sxt_solution_cleanup)

static struct sxt_error *count_inverted(void *inverted, const void *records, size_t count)
{
    for (const struct sxt_message *message = records; count--; message++)
        *(uint64_t *)inverted += message->received < message->sent;
    return NULL;
}

static struct sxt_error *make_fit(void *context, struct sxt_text *out)
{
    struct fit *fit = context;
    if (fit->only_if_cached)
        return sxt_fail(SXT_E_NOT_FOUND, "the clocks have not been fitted");
    SXT_AUTO(sxt_evidence) struct sxt_evidence evidence = {0};
    struct sxt_sync_basis basis;
    SXT_TRY(gather(fit->set, fit->messages, &evidence, &basis));
    SXT_TRY(sxt_spool_read(&evidence.messages, count_inverted, &basis.inverted));
    SXT_TRY(sxt_team_sum(evidence.team, &basis.inverted, 1));
    SXT_AUTO(sxt_solution) struct sxt_solution *solution = NULL;
    struct sxt_solve_options how = {SXT_FIT_HULL, fit->reference, fit->set->monitor};
    SXT_TRY(sxt_solve(&evidence, &how, &solution));
    SXT_PUT(out, struct sxt_sync_basis, basis);
    sxt_solution_save(solution, out);
    return NULL;
}

static struct sxt_error *find_or_fit(struct fit *fit)
{
    const struct sxt_set *set = fit->set;
    struct sxt_table_recipe recipe = {"clocks", FIT_VERSION, make_fit, .context = fit};
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    if (fit->messages) {
        const struct sxt_candidate *first = fit->messages->list.items;
        as_options(&text, &first->question);
        if (first->guessed_key)
            sxt_text_printf(&text, " or %u", first->guess.spare);
    }
    sxt_text_printf(&text, " %" PRIu32, fit->reference);
    SXT_TRY(sxt_text_error(&text));
    sxt_cache_key_add(&recipe.key, text.data, text.length);
    SXT_TRY(sxt_cached_table_read(set, NULL, recipe, &text));
    struct sxt_str saved = sxt_packed(&text);
    fit->basis = SXT_GET(&saved, struct sxt_sync_basis);
    SXT_TRY(sxt_solution_load(saved.data, saved.length, &fit->solution));
    return adopt_key(fit->messages, &fit->basis);
}

static bool records_packets(const struct sxt_trace *trace)
{
    for (size_t i = 0; i < trace->class_count; i++) {
        const char *name = trace->classes[i]->name;
        if (strstr(name, "net_dev_queue") || strstr(name, "inet_sock_local_out"))
            return true;
    }
    return sxt_trace_is_capture(trace);
}

uint64_t sxt_packet_bytes(const struct sxt_set *set)
{
    const struct sxt_host *sender = NULL;
    bool several = false;
    uint64_t bytes = 0;
    for (const struct sxt_trace *trace = set->traces; trace < set->traces + set->trace_count; trace++) {
        if (!records_packets(trace))
            continue;
        several |= sender && sender != trace->host;
        sender = trace->host;
        bytes += sxt_trace_bytes(trace);
    }
    return several ? bytes : 0;
}

static struct sxt_error *tell_if_they_disagree(const struct sxt_set *set,
                                               const struct sxt_clock_options *options)
{
    uint64_t bytes = sxt_packet_bytes(set);
    if (!bytes || options->offsets.count) // The count of inverted packets is of the clocks as recorded.
        return NULL;
    SXT_AUTO(fit) struct fit fit = {.set = set, .reference = SXT_NONE, .only_if_cached = bytes > CHEAP_BYTES};
    // Nobody asked for this, so its failure is not the command's. But peers cannot go on unless all failed
    // alike.
    SXT_AUTO(sxt_error) struct sxt_error *err = find_or_fit(&fit);
    if (err && set->team && !(fit.only_if_cached && err->code == SXT_E_NOT_FOUND))
        return SXT_TAKE(err);
    const char *remedy = options->no_sync ? "leave out --no-sync" : "add --sync";
    if (err)
        sxt_say(set->monitor, SXT_NOTE, "each host is on its own clock; %s to put them on one", remedy);
    else if (fit.basis.inverted)
        sxt_say(set->monitor, SXT_WARNING,
                "the hosts' clocks disagree: %" PRIu64 " of %" PRIu64
                " packets arrive before they were sent; %s to correct them",
                fit.basis.inverted, fit.basis.messages, remedy);
    return NULL;
}

static bool corrects_any(const struct sxt_solution *solution)
{
    return solution && SXT_ANY(host, solution->host_count, solution->hosts[host].reference != host);
}

// A key is inferred from the first events, and those of a host whose clock is ahead would not be among them.
static struct sxt_error *infer_with_starts_lined_up(const struct sxt_set *set, sxt_messages_fn *own_messages,
                                                    const void *args, struct sxt_candidates *candidates)
{
    SXT_AUTO_FREE struct sxt_piece *shifts = SXT_TRY_ALLOC(calloc(set->host_count, sizeof(*shifts)));
    for (size_t i = 0; i < set->host_count; i++) {
        struct sxt_span span;
        SXT_TRY(sxt_host_own_span(set, &set->hosts[i], &span));
        shifts[i] =
            (struct sxt_piece){.from = sxt_span_is_empty(span) ? 0 : span.begin, .slope = SXT_SLOPE_ONE};
    }
    for (size_t i = 0; i < set->host_count; i++)
        set->hosts[i].transform = (struct sxt_transform){&shifts[i], 1};
    struct sxt_error *err = own_messages(set, args, candidates);
    for (size_t i = 0; i < set->host_count; i++)
        set->hosts[i].transform = (struct sxt_transform){0};
    return err;
}

static struct sxt_error *remember_messages(struct sxt_set *set, const struct sxt_question *question)
{
    struct sxt_question *copy = SXT_TRY_ALLOC(sxt_arena_copy(&set->arena, question, sizeof(*question)));
    const char **parts[] = {&copy->from, &copy->to, &copy->key, &copy->to_key};
    for (size_t i = 0; i < SXT_COUNT(parts); i++) {
        if (*parts[i])
            *parts[i] = SXT_TRY_ALLOC(sxt_arena_string(&set->arena, *parts[i]));
    }
    set->implied_messages = copy;
    return NULL;
}

// Replaces the fit with one on the analysis's own events, if they pass between hosts.
static struct sxt_error *fit_own_events(struct sxt_set *set, struct fit *fit, sxt_messages_fn *own_messages,
                                        const void *args, bool lined_up)
{
    SXT_AUTO(sxt_candidates) struct sxt_candidates candidates = {0};
    SXT_AUTO(sxt_matcher) struct sxt_matcher matcher = {0};
    SXT_AUTO(sxt_error)
    struct sxt_error *err = lined_up ? infer_with_starts_lined_up(fit->set, own_messages, args, &candidates)
                                     : own_messages(fit->set, args, &candidates);
    if (err) // The analysis will say so itself if there are no such events.
        return err->code == SXT_E_NOT_FOUND ? NULL : SXT_TAKE(err);
    const struct sxt_question *question = &candidates.list.items[0].question;
    SXT_TRY(sxt_matcher_init(&matcher, fit->set, question));
    if (matcher.rules.within_host || matcher.periodic)
        return NULL;
    SXT_AUTO(fit) struct fit own = {.set = fit->set, .messages = &candidates, .reference = fit->reference};
    SXT_TRY(find_or_fit(&own));
    if (!corrects_any(own.solution) && (lined_up || (!own.basis.messages && !own.basis.reused)))
        return NULL;
    sxt_solution_destroy(fit->solution);
    fit->solution = SXT_TAKE(own.solution);
    fit->basis = own.basis;
    if (!corrects_any(fit->solution))
        return NULL;
    SXT_TRY(remember_messages(set, question));
    SXT_AUTO(sxt_text) struct sxt_text text = {0};
    set->implied_sync = SXT_TRY_ALLOC(sxt_arena_string(&set->arena, as_options(&text, question)));
    sxt_say(set->monitor, SXT_NOTE,
            "with no packets to go by, the clocks were synchronized on these events themselves\n"
            "for the same times in other commands, add %s",
            set->implied_sync);
    return sxt_text_error(&text);
}

// Initialises `host_names`, and `candidates` if the fit goes by what was chosen from them.
static struct sxt_error *fit_as_asked(struct fit *fit, const struct sxt_clock_options *options,
                                      struct sxt_host_names *host_names, struct sxt_candidates *candidates)
{
    SXT_TRY(sxt_host_names_init(host_names, fit->set));
    SXT_TRY(sxt_host_names_find(host_names, options->reference, &fit->reference));
    if (fit->set->host_count < 2)
        return NULL;
    SXT_TRY(choose_messages(fit->set, options, candidates, &fit->messages));
    SXT_TRY(fit->messages || sxt_packet_bytes(fit->set) ? find_or_fit(fit) : NULL);
    return say_choice(fit->set, options, fit->messages);
}

static struct sxt_error *tell_of_fit(const struct fit *fit, const struct sxt_host_names *host_names)
{
    if (fit->basis.messages || fit->basis.kind != SXT_BASIS_PACKETS)
        return sxt_clocks_tell(fit->solution, host_names, &fit->basis, fit->set->monitor);
    size_t unmoved = SXT_SUM(host, host_names->count, !host_names->hosts[host].set_by_hand);
    if (unmoved > 1)
        sxt_say(fit->set->monitor, SXT_NOTE, "no packets link the hosts, so each%s keeps its own clock",
                unmoved < host_names->count ? " that has no --offset" : "");
    return NULL;
}

struct sxt_error *sxt_clocks_prepare(const struct sxt_set *set, const struct sxt_clock_options *options)
{
    if (options->no_sync)
        return NULL;
    SXT_AUTO(sxt_host_names) struct sxt_host_names host_names = {0};
    SXT_AUTO(sxt_candidates) struct sxt_candidates candidates = {0};
    SXT_AUTO(fit) struct fit fit = {.set = set};
    SXT_TRY(fit_as_asked(&fit, options, &host_names, &candidates));
    return set->host_count < 2 ? NULL : tell_of_fit(&fit, &host_names);
}

struct sxt_error *sxt_clocks_apply(struct sxt_set *set, const struct sxt_clock_options *options,
                                   enum sxt_clock_use use, sxt_messages_fn *own_messages, const void *args)
{
    if (!sxt_clocks_are_wanted(use, options))
        return tell_if_they_disagree(set, options);
    SXT_AUTO(sxt_host_names) struct sxt_host_names host_names = {0};
    SXT_AUTO(sxt_candidates) struct sxt_candidates candidates = {0};
    SXT_AUTO(fit) struct fit fit = {.set = set};
    SXT_TRY(fit_as_asked(&fit, options, &host_names, &candidates));
    if (set->host_count < 2)
        return NULL;
    // A fit to the analysis's own events is a guess, and would undo what the user knows.
    for (int lined_up = 0; lined_up < 2 && !options->offsets.count; lined_up++)
        if (!fit.messages && own_messages && !corrects_any(fit.solution))
            SXT_TRY(fit_own_events(set, &fit, own_messages, args, lined_up));
    if (!sxt_fits_clocks_itself(use))
        SXT_TRY(tell_of_fit(&fit, &host_names));
    if (!corrects_any(fit.solution))
        return NULL;
    for (size_t i = 0; i < set->host_count; i++)
        set->hosts[i].transform = fit.solution->hosts[i].transform;
    set->solution = SXT_TAKE(fit.solution);
    set->destroy_solution = sxt_solution_destroy;
    return NULL;
}

static uint32_t group_of(const struct sxt_set *set, uint32_t host)
{
    return set->solution ? set->solution->hosts[host].reference : host;
}

bool sxt_clocks_are_tied(const struct sxt_set *set, uint32_t a, uint32_t b)
{
    return group_of(set, a) == group_of(set, b) || set->hosts[a].set_by_hand || set->hosts[b].set_by_hand;
}

sxt_ns sxt_clocks_error(const struct sxt_set *set, const struct sxt_solution *solution, uint32_t from_host,
                        sxt_ns from, uint32_t to_host, sxt_ns to)
{
    const struct sxt_host *hosts = set->hosts;
    if (!solution || from_host == to_host || hosts[from_host].offset != hosts[to_host].offset ||
        solution->hosts[from_host].reference != solution->hosts[to_host].reference)
        return SXT_NO_BOUND;
    sxt_ns first = sxt_solution_error(solution, from_host, sxt_host_own_time(&hosts[from_host], from));
    sxt_ns second = sxt_solution_error(solution, to_host, sxt_host_own_time(&hosts[to_host], to));
    return first == SXT_NO_BOUND || second == SXT_NO_BOUND ? SXT_NO_BOUND : sxt_ns_add(first, second);
}
