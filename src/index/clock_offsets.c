// Clocks that are moved by hand, with --offset.
#include "base/time_text.h"
#include "index/clocks.h"

// A host's name may hold a `=`, and a duration cannot.
static struct sxt_error *parse_offset(const char *text, size_t *name_length, sxt_ns *ret)
{
    const char *equals = strrchr(text, '=');
    if (!equals || equals == text)
        return sxt_fail(SXT_E_USAGE, "'%s' is not HOST=DURATION, as in db=-1.5s", text);
    *name_length = (size_t)(equals - text);
    return sxt_parse_duration(equals + 1 + (equals[1] == '+' && equals[2] != '-'), ret);
}

struct sxt_error *sxt_offsets_check(struct sxt_texts offsets)
{
    for (size_t i = 0; i < offsets.count; i++) {
        size_t name_length;
        sxt_ns offset;
        SXT_TRY(sxt_option_blame("offset", parse_offset(offsets.items[i], &name_length, &offset)));
    }
    return NULL;
}

struct sxt_error *sxt_offsets_assign(struct sxt_set *set, struct sxt_texts offsets)
{
    for (size_t i = 0; i < offsets.count; i++) {
        size_t name_length = 0;
        sxt_ns offset = 0;
        SXT_TRY(parse_offset(offsets.items[i], &name_length, &offset));
        SXT_AUTO_FREE char *name = SXT_TRY_ALLOC(strndup(offsets.items[i], name_length));
        uint32_t host;
        SXT_TRY(sxt_option_blame("offset", sxt_find_host(set, name, &host)));
        set->hosts[host].set_by_hand = true;
        set->hosts[host].offset = offset;
    }
    return NULL;
}

static struct sxt_error *move_host(struct sxt_set *set, struct sxt_host *host)
{
    static const struct sxt_piece identity = {.slope = SXT_SLOPE_ONE};
    struct sxt_transform old = host->transform.count ? host->transform : (struct sxt_transform){&identity, 1};
    struct sxt_piece *pieces =
        SXT_TRY_ALLOC(sxt_arena_copy(&set->arena, old.pieces, old.count * sizeof(*pieces)));
    for (size_t i = 0; i < old.count; i++)
        pieces[i].to = sxt_ns_add(pieces[i].to, host->offset);
    host->transform = (struct sxt_transform){pieces, old.count};
    return NULL;
}

struct sxt_error *sxt_offsets_apply(struct sxt_set *set)
{
    const struct sxt_host *parted = NULL;
    SXT_EACH_OF(host, set->hosts, set->host_count) {
        const struct sxt_host *reference =
            set->solution ? &set->hosts[set->solution->hosts[host->index].reference] : host;
        if (host->offset != reference->offset)
            parted = host->offset ? host : reference;
        if (host->offset)
            SXT_TRY(move_host(set, host));
    }
    if (parted)
        sxt_say(set->monitor, SXT_WARNING,
                "host %s was synchronized, and --offset moves it away from that; to move its clock as "
                "recorded, add --no-sync",
                parted->name);
    return NULL;
}
