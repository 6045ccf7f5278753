// Hosts by name, and what people should know of a solution.
#include <inttypes.h>

#include "base/names.h"
#include "index/clocks.h"
#include "kernel/profile.h"

enum { NAMES_SHOWN = 6 };

struct sxt_error *sxt_host_names_init(struct sxt_host_names *host_names, const struct sxt_set *set)
{
    *host_names = (struct sxt_host_names){.hosts = set->hosts, .count = (uint32_t)set->host_count};
    host_names->names = SXT_TRY_NEW_ARRAY(&host_names->arena, const char *, host_names->count);
    for (uint32_t host = 0; host < host_names->count; host++)
        host_names->names[host] = set->hosts[host].name;
    return NULL;
}

struct list {
    struct sxt_text text;
    uint32_t count;
};
SXT_DEFINE_AUTO_MEMBER(list, text, sxt_text_deinit)

static void list_add(struct list *list, const char *name)
{
    if (list->count++ < NAMES_SHOWN)
        sxt_text_printf(&list->text, "%s%s", list->count > 1 ? ", " : "", name);
}

static const char *list_end(struct list *list)
{
    if (list->count > NAMES_SHOWN)
        sxt_text_printf(&list->text, " and %" PRIu32 " more", list->count - NAMES_SHOWN);
    return sxt_text_string(&list->text);
}

struct sxt_error *sxt_host_names_find(const struct sxt_host_names *host_names, const char *name,
                                      uint32_t *ret)
{
    *ret = SXT_NONE;
    if (!name)
        return NULL;
    struct sxt_suggestions near = {.typed = name};
    SXT_AUTO(list) struct list all = {0};
    for (*ret = 0; *ret < host_names->count; ++*ret) {
        if (strcmp(host_names->names[*ret], name) == 0)
            return NULL;
        sxt_suggestions_offer(&near, host_names->names[*ret]);
        list_add(&all, host_names->names[*ret]);
    }
    return sxt_error_suggest(
        sxt_fail(SXT_E_NOT_FOUND, "there is no host '%s'; the hosts are %s", name, list_end(&all)), &near,
        "");
}

static void add_remedy(struct sxt_text *out, const struct sxt_host *host, const struct sxt_sync_basis *basis)
{
    if (basis->kind == SXT_BASIS_PACKETS)
        sxt_text_printf(out,
                        "\non each host, record packets while they pass both ways:\n  %s"
                        "\nor name your own messages with --sync-from, --sync-to and --sync-key"
                        "\nor, if you know how far a clock is off, move it with --offset HOST=DURATION",
                        sxt_record_with(host, SXT_CAP_PACKETS));
    else
        sxt_text_add(out, "\nrecord several messages each way, over the same stretch of time");
    if (basis->reused)
        sxt_text_printf(out,
                        "\n%" PRIu64 " events were left out, as their key is used more than once: "
                        "add a field that tells messages apart, such as a sequence number",
                        basis->reused);
}

struct sxt_error *sxt_clocks_tell(const struct sxt_solution *solution,
                                  const struct sxt_host_names *host_names, const struct sxt_sync_basis *basis,
                                  struct sxt_monitor *monitor)
{
    SXT_AUTO(list) struct list apart = {0}, unbounded = {0};
    bool islands = false;
    uint32_t reference = solution->reference;
    for (uint32_t host = 0; host < solution->host_count; host++) {
        const struct sxt_clock_fit *fit = &solution->hosts[host];
        if (host_names->hosts && host_names->hosts[host].set_by_hand)
            continue;
        if (host_names->hosts && host_names->hosts[reference].set_by_hand)
            reference = host;
        if (fit->reference != solution->hosts[reference].reference) {
            list_add(&apart, host_names->names[host]);
            islands |= fit->reference != host;
        } else if (fit->reference != host && fit->error == SXT_NO_BOUND) {
            list_add(&unbounded, host_names->names[host]);
        }
    }
    SXT_AUTO(sxt_text) struct sxt_text remedy = {0};
    add_remedy(&remedy, host_names->hosts, basis);
    if (apart.count)
        sxt_say(monitor, SXT_WARNING, "cannot put %s %s on the clock of host %s: %s%s",
                apart.count > 1 ? "hosts" : "host", list_end(&apart), host_names->names[reference],
                islands           ? "each group of hosts keeps a clock of its own"
                : apart.count > 1 ? "they keep their own"
                                  : "it keeps its own",
                sxt_text_string(&remedy));
    if (unbounded.count)
        sxt_say(monitor, SXT_NOTE, "the corrected times of %s %s have no guaranteed error bound",
                unbounded.count > 1 ? "hosts" : "host", list_end(&unbounded));
    return apart.text.failed || unbounded.text.failed ? sxt_no_memory() : sxt_text_error(&remedy);
}

struct sxt_error *sxt_find_host(const struct sxt_set *set, const char *name, uint32_t *ret)
{
    SXT_AUTO(sxt_host_names) struct sxt_host_names host_names = {0};
    SXT_TRY(sxt_host_names_init(&host_names, set));
    return sxt_host_names_find(&host_names, name, ret);
}
