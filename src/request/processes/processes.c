// The source whose requests are the lives of processes (docs/requests.md). A process's path leads through the
// children that it waited for, and its calls are the programs that it ran.
#include <inttypes.h>

#include "base/names.h"
#include "query/needs.h"
#include "request/described.h"
#include "request/processes/family.h"

static void close_family(void *state)
{
    sxt_family_deinit(state);
    free(state);
}

static uint32_t name_of(const struct sxt_life_story *life)
{
    return life->program == SXT_NONE ? life->comm : life->program;
}

static struct sxt_error *has_command(const struct sxt_set *set, bool *ret)
{
    *ret = false;
    for (const struct sxt_host *host = set->hosts; host < set->hosts + set->host_count; host++)
        *ret |=
            host->kernel && sxt_host_profile(host)->launcher && sxt_kernel_kinds(set, host) & SXT_KIND(EXEC);
    return NULL;
}

// Of those that --process names, only the outermost are wanted: the time of a nested make is its parent's.
static bool choose(const struct sxt_service *service)
{
    const struct sxt_family *family = service->state;
    const struct sxt_service_options *options = &service->options;
    bool any = false;
    for (uint32_t i = 0; i < family->lives.count; i++) {
        struct sxt_life_story *life = sxt_family_at(family, i);
        const struct sxt_life_story *parent = sxt_family_at(family, life->parent);
        bool is_nested = parent && parent->root != SXT_NONE;
        if (options->process)
            life->wanted = life->is_named && !life->is_thread && !is_nested;
        else if (options->service || options->all_services)
            life->wanted = life->program != SXT_NONE &&
                           sxt_service_is_chosen(service, sxt_family_name(family, life->program), 0);
        else
            life->wanted = i == family->command;
        life->root = is_nested ? parent->root : life->wanted ? i : SXT_NONE;
        any |= life->wanted;
    }
    return any;
}

static struct sxt_error *refuse(const struct sxt_family *family, const char *typed)
{
    struct sxt_suggestions near = {.typed = typed};
    for (uint32_t i = 0; i < family->lives.count; i++) {
        const struct sxt_life_story *life = sxt_family_at(family, i);
        if (life->is_named)
            return sxt_error_hint(sxt_fail(SXT_E_NOT_FOUND, "'%s' is a thread, and no process", typed),
                                  "give --thread");
        if (!life->is_thread && name_of(life) != SXT_NONE)
            sxt_suggestions_offer(&near, sxt_family_name(family, name_of(life)));
    }
    return sxt_error_suggest(sxt_fail(SXT_E_NOT_FOUND, "there is no process '%s'", typed), &near, "");
}

static struct sxt_error *open_processes(struct sxt_service *service)
{
    const struct sxt_set *set = service->query->set;
    const struct sxt_service_options *options = &service->options;
    bool likely = options->process || options->service || (options->all_services && !options->has_others);
    SXT_TRY(likely || options->all_services ? NULL : has_command(set, &likely));
    if (!likely)
        return sxt_fail(SXT_E_NOT_FOUND, "no process was chosen");
    SXT_TRY(sxt_require(set, sxt_path_missing));
    struct sxt_family *family = service->state = SXT_TRY_ALLOC(calloc(1, sizeof(*family)));
    SXT_TRY(sxt_family_read(family, set, options->process));
    return choose(service) ? sxt_service_describe(service, "process", "start", "exit")
                           : refuse(family, options->process ? options->process : "");
}

static struct sxt_error *add_process(struct sxt_service *service, const struct sxt_gaps *gaps,
                                     const struct sxt_life_story *life, bool *admitted)
{
    const struct sxt_family *family = service->state;
    const char *name = sxt_family_name(family, name_of(life));
    SXT_AUTO(sxt_text) struct sxt_text title = {0};
    sxt_text_printf(&title, "%s (%" PRId64 ")", name ? name : "Process", life->tid);
    struct sxt_request_description description = {SXT_KIND_PROCESS,
                                                  life->host,
                                                  name,
                                                  .title = sxt_text_string(&title),
                                                  .tid = life->tid,
                                                  .comm = sxt_family_name(family, life->comm)};
    SXT_TRY(sxt_text_error(&title));
    SXT_TRY(sxt_service_admits(service, &description, life->span.begin, admitted));
    enum sxt_request_status status = life->exited || life->vanished ? SXT_REQUEST_ENDED : SXT_REQUEST_OPEN;
    if (!life->exited && sxt_gaps_touch(gaps, life->host, life->span.begin, life->span.end))
        status = SXT_REQUEST_LOST;
    return sxt_service_add_task(service, &description, life->span, status);
}

// A child that executes nothing, such as a thread or a subshell, is part of its parent.
static struct sxt_error *read_processes(struct sxt_service *service)
{
    const struct sxt_family *family = service->state;
    SXT_AUTO(sxt_gaps) struct sxt_gaps gaps = {0};
    SXT_TRY(sxt_gaps_init(&gaps, service->query->set, NULL, SXT_ALL_TIME));
    SXT_TRY(sxt_service_begin(service));
    for (uint32_t i = 0; i < family->lives.count; i++) {
        struct sxt_life_story *life = sxt_family_at(family, i);
        const struct sxt_life_story *parent = sxt_family_at(family, life->parent);
        bool admitted = false;
        SXT_TRY(life->wanted ? add_process(service, &gaps, life, &admitted) : NULL);
        if (parent && parent->root != SXT_NONE) {
            life->root = parent->root;
            life->caller =
                parent->program != SXT_NONE || parent->root == life->parent ? life->parent : parent->caller;
            life->depth = sxt_family_at(family, life->caller)->depth + 1;
        } else {
            life->root = admitted ? i : SXT_NONE;
        }
    }
    return NULL;
}

static void warn(const struct sxt_service *service)
{
    const struct sxt_family *family = service->state;
    for (uint32_t i = 0; i < family->lives.count; i++) {
        const struct sxt_life_story *life = sxt_family_at(family, i);
        if (life->root == i && !life->forked && life->program == SXT_NONE) {
            sxt_say(service->query->monitor, SXT_NOTE,
                    "the start of process %" PRId64 " was not recorded, so its time counts from the trace's",
                    life->tid);
            return;
        }
    }
}

static bool is_step(const struct sxt_life_story *life)
{
    return life->root != SXT_NONE && (!life->depth || life->program != SXT_NONE);
}

static struct sxt_error *list_steps(struct sxt_service *service, sxt_step_fn *take, void *context)
{
    const struct sxt_family *family = service->state;
    for (uint32_t i = 0; i < family->lives.count; i++) {
        const struct sxt_life_story *life = sxt_family_at(family, i);
        if (is_step(life))
            SXT_TRY(take(context, &(struct sxt_request_step){
                                      sxt_family_at(family, life->root)->span.begin, 0, life->depth,
                                      sxt_family_name(family, name_of(life)), NULL, life->span.begin,
                                      life->exited || life->vanished ? life->span.end : SXT_NS_MAX,
                                      life->host, life->tid, sxt_family_name(family, life->comm)}));
    }
    return NULL;
}

static struct sxt_error *list_calls(struct sxt_service *service, sxt_call_fn *take, void *context)
{
    const struct sxt_family *family = service->state;
    SXT_AUTO_FREE uint64_t *runs = SXT_TRY_ALLOC(calloc(family->names.strings.count + 1, sizeof(*runs)));
    SXT_AUTO(sxt_map) struct sxt_map places = {0};
    SXT_AUTO_ARRAY(struct sxt_service_call) calls = {0};
    for (uint32_t i = 0; i < family->lives.count; i++) {
        const struct sxt_life_story *life = sxt_family_at(family, i);
        if (!is_step(life) || name_of(life) == SXT_NONE)
            continue;
        runs[name_of(life)]++;
        uint32_t from = life->depth ? name_of(sxt_family_at(family, life->caller)) : SXT_NONE;
        uint64_t key = (uint64_t)from << 32 | name_of(life);
        if (from == SXT_NONE)
            continue;
        if (sxt_map_get(&places, key) == SXT_NONE) {
            SXT_TRY(sxt_map_put(&places, key, (uint32_t)calls.count));
            SXT_TRY(SXT_PUSH(&calls, ((struct sxt_service_call){.from = sxt_family_name(family, from),
                                                                sxt_family_name(family, name_of(life))})));
        }
        calls.items[sxt_map_get(&places, key)].requests++;
    }
    for (size_t i = 0; i < calls.count; i++) {
        calls.items[i].from_requests = runs[sxt_interner_find(&family->names, sxt_str(calls.items[i].from))];
        SXT_TRY(take(context, &calls.items[i]));
    }
    return NULL;
}

const struct sxt_request_source sxt_process_source = {
    .kind = SXT_KIND_PROCESS,
    .open = open_processes,
    .read = read_processes,
    .warn = warn,
    .count_losses = sxt_count_any_losses,
    .close = close_family,
    .is_likely = has_command,
    .list_calls = list_calls,
    .list_steps = list_steps,
};
