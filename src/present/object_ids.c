#include "present/object_ids.h"

#include "kernel/profile.h"

static size_t spelled_hosts(const struct sxt_set *set)
{
    return SXT_SUM(i, set->host_count, sxt_host_profile(&set->hosts[i])->show_tid != NULL);
}

// A thread's host is in the nearest such column before it. A row that names none may be of any.
static struct sxt_error *spell(const void *context, const struct sxt_heading *heading,
                               struct sxt_arena *scratch, struct sxt_value *cells)
{
    const struct sxt_set *set = context;
    const struct sxt_profile *profile =
        spelled_hosts(set) == set->host_count ? sxt_host_profile(set->hosts) : NULL;
    for (size_t i = 0; i < heading->count; i++) {
        struct sxt_value *cell = &cells[i];
        unsigned flags = heading->columns[i].flags;
        for (size_t h = 0; cell->kind == SXT_STRING && (flags & SXT_COLUMN_HOST) && h < set->host_count;
             h++) {
            if (sxt_str_equal(cell->s, sxt_str(set->hosts[h].name)))
                profile = sxt_host_profile(&set->hosts[h]);
        }
        if (!profile || !profile->show_tid || (cell->kind != SXT_INT && cell->kind != SXT_UINT) || !cell->u ||
            !(flags & SXT_COLUMN_THREAD))
            continue;
        char text[SXT_TID_TEXT_SIZE];
        const char *kept =
            SXT_TRY_ALLOC(sxt_arena_string(scratch, profile->show_tid((uint32_t)cell->u, text)));
        *cell = sxt_string(kept);
    }
    return NULL;
}

void sxt_spell_object_ids(struct sxt_report *report, const struct sxt_set *set)
{
    if (spelled_hosts(set))
        sxt_report_set_speller(report, spell, set);
}
