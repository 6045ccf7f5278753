#include "convert/replace.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "convert/formats.h"
#include "ctf/origin.h"

struct move {
    const char *from, *to;
};

struct plan {
    SXT_ARRAY(const char *) ours;   // The largest parts of the target that hold nothing else.
    SXT_ARRAY(const char *) traces; // The metadata files among them.
    const char *other;              // The first thing that is not ours; or NULL.
    SXT_ARRAY(struct move) moves;   // Those made so far.
    struct sxt_arena arena;
};

static void plan_cleanup(struct plan *plan)
{
    free(plan->ours.items);
    free(plan->traces.items);
    free(plan->moves.items);
    sxt_arena_deinit(&plan->arena);
}

static void tree_cleanup(FTS **tree)
{
    if (*tree)
        fts_close(*tree);
}

static FTS *open_tree(const char *path)
{
    return fts_open((char *[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
}

static struct sxt_error *not_ours(const char *path)
{
    return sxt_error_hint(
        sxt_fail(SXT_E_IO, "--force only replaces what Sextant wrote, and %s is something else", path),
        "give --output another name, or move that away");
}

static bool is_report(const char *path)
{
    char head[sizeof(SXT_REPORT_HEAD) - 1];
    return sxt_read_head(path, head, sizeof(head)) == sizeof(head) &&
           memcmp(head, SXT_REPORT_HEAD, sizeof(head)) == 0;
}

static enum sxt_file_origin origin_of(const FTSENT *item)
{
    if (item->fts_info != FTS_F)
        return strcmp(item->fts_name, "metadata") == 0 ? SXT_ORIGIN_OTHER_TRACE : SXT_ORIGIN_OTHER;
    if (item->fts_level)
        return sxt_ctf_origin(item->fts_path);
    bool ours = !item->fts_statp->st_size || sxt_is_our_perfetto(item->fts_path) || is_report(item->fts_path);
    return ours ? SXT_ORIGIN_OURS : SXT_ORIGIN_OTHER;
}

// A folder's `fts_number` is how many parts were ours before it, and its `fts_pointer` marks other content.
static struct sxt_error *survey_item(struct plan *plan, FTSENT *item)
{
    if (item->fts_info == FTS_D) {
        item->fts_number = (long)plan->ours.count;
        return NULL;
    }
    enum sxt_file_origin origin = SXT_ORIGIN_OTHER;
    if (item->fts_info != FTS_DP) {
        origin = origin_of(item);
    } else if (!item->fts_pointer && (!item->fts_level || plan->ours.count > (size_t)item->fts_number)) {
        origin = SXT_ORIGIN_OURS;
        plan->ours.count = (size_t)item->fts_number;
    }
    const char *path = sxt_arena_string(&plan->arena, item->fts_path);
    if (!path || origin == SXT_ORIGIN_OTHER_TRACE)
        return path ? not_ours(path) : sxt_no_memory();
    if (origin == SXT_ORIGIN_OTHER) {
        item->fts_parent->fts_pointer = plan;
        plan->other = plan->other ? plan->other : path;
        return NULL;
    }
    if (item->fts_level && item->fts_info == FTS_F && strcmp(item->fts_name, "metadata") == 0)
        SXT_TRY(SXT_PUSH(&plan->traces, path));
    return SXT_PUSH(&plan->ours, path);
}

static struct sxt_error *survey(struct plan *plan, const char *target)
{
    SXT_AUTO(tree) FTS *tree = open_tree(target);
    if (!tree)
        return sxt_fail_errno(target, "list");
    for (FTSENT *item; (item = fts_read(tree));)
        SXT_TRY(survey_item(plan, item));
    if (errno)
        return sxt_fail_errno(target, "list");
    return plan->ours.count ? NULL : not_ours(plan->other ? plan->other : target);
}

struct sxt_error *sxt_check_replaceable(const char *target)
{
    SXT_AUTO(plan) struct plan plan = {0};
    return survey(&plan, target);
}

// Some file systems cannot refuse in the same step.
bool sxt_rename_to_new(const char *from, const char *to)
{
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
        return true;
    struct stat status;
    if (errno != EINVAL && errno != ENOSYS)
        return false;
    errno = EEXIST;
    return lstat(to, &status) != 0 && rename(from, to) == 0;
}

static struct sxt_error *move(struct plan *plan, const char *from, const char *to)
{
    SXT_TRY(from && to ? SXT_PUSH(&plan->moves, (struct move){from, to}) : sxt_no_memory());
    if (sxt_rename_to_new(from, to))
        return NULL;
    plan->moves.count--;
    return errno == EEXIST ? not_ours(to) : sxt_fail_errno(from, "move");
}

static struct sxt_error *move_in(struct plan *plan, const char *fresh, const char *target)
{
    SXT_AUTO(tree) FTS *tree = open_tree(fresh);
    if (!tree)
        return sxt_fail_errno(fresh, "list");
    for (FTSENT *item; (item = fts_read(tree));) {
        const char *to = sxt_arena_printf(&plan->arena, "%s%s", target, item->fts_path + strlen(fresh));
        struct stat status;
        bool shared = item->fts_info == FTS_D && to && lstat(to, &status) == 0 && S_ISDIR(status.st_mode);
        if (item->fts_info == FTS_DP || shared)
            continue;
        SXT_TRY(move(plan, sxt_arena_string(&plan->arena, item->fts_path), to));
        fts_set(tree, item, FTS_SKIP);
    }
    return errno ? sxt_fail_errno(fresh, "list") : NULL;
}

// A slip of the finger must not cost someone the traces in a folder of all their work.
static struct sxt_error *check_same_places(struct plan *plan, const char *target, const char *fresh)
{
    for (size_t i = 0; plan->other && i < plan->traces.count; i++) {
        const char *successor =
            sxt_arena_printf(&plan->arena, "%s%s", fresh, plan->traces.items[i] + strlen(target));
        if (!successor || access(successor, F_OK) != 0)
            return successor ? not_ours(plan->other) : sxt_no_memory();
    }
    return NULL;
}

static struct sxt_error *exchange(struct plan *plan, const char *target, const char *fresh, const char *aside)
{
    for (size_t i = 0; i < plan->ours.count; i++)
        SXT_TRY(move(plan, plan->ours.items[i], sxt_arena_printf(&plan->arena, "%s/replaced-%zu", aside, i)));
    return move_in(plan, fresh, target);
}

struct sxt_error *sxt_replace(const char *target, const char *fresh, const char *aside,
                              struct sxt_monitor *monitor)
{
    SXT_AUTO(plan) struct plan plan = {0};
    SXT_TRY(survey(&plan, target));
    SXT_TRY(check_same_places(&plan, target, fresh));
    struct sxt_error *err = exchange(&plan, target, fresh, aside);
    for (size_t i = plan.moves.count; err && i-- > 0;) {
        if (!sxt_rename_to_new(plan.moves.items[i].to, plan.moves.items[i].from))
            return sxt_error_hint(err, "the earlier output could not be put back; convert again");
    }
    if (!err && plan.other)
        sxt_say(monitor, SXT_NOTE, "kept what Sextant did not write, such as %s", plan.other);
    return err;
}
