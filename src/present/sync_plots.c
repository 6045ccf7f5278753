#include "present/sync_plots.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "present/clock_plots.h"
#include "present/svg_chart.h"

enum { MOST_LINKS = 50, MOST_ADDRESS_PAIRS = 8, LONGEST_NAME = 48 };

static bool holds_a_trace(const char *folder)
{
    SXT_AUTO(sxt_fd) int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct stat status;
    return fd >= 0 && fstatat(fd, "metadata", &status, 0) == 0 && S_ISREG(status.st_mode);
}

static bool is_read(const struct sxt_set *set, const char *real_folder)
{
    for (size_t i = 0; set && i < set->trace_count; i++) {
        SXT_AUTO_FREE char *real = realpath(set->traces[i].path, NULL);
        if (real && strcmp(real, real_folder) == 0)
            return true;
    }
    return false;
}

struct sxt_error *sxt_sync_check_folder(const struct sxt_query *query, const char *folder)
{
    if (!*folder)
        return sxt_fail(SXT_E_USAGE, "--plot needs the name of a folder");
    char real[PATH_MAX];
    if (!sxt_resolve_existing(folder, real))
        return sxt_fail_errno(folder, "write plots there");
    for (char *above = real; strcmp(above, "/") != 0; above = dirname(above))
        if (holds_a_trace(above) || is_read(query->set, above))
            return sxt_error_hint(sxt_fail(SXT_E_USAGE, "--plot: %s is inside the trace %s", folder, above),
                                  "nothing is ever written in a trace's folder; choose another");
    return NULL;
}

void sxt_plot_list_deinit(struct sxt_plot_list *plots)
{
    for (size_t i = 0; i < plots->pictures.count; i++) {
        sxt_text_deinit(&plots->pictures.items[i].name);
        sxt_text_deinit(&plots->pictures.items[i].svg);
    }
    free(plots->pictures.items);
}

// Gives whether the name came through unchanged.
static bool add_safely(struct sxt_text *path, char separator, const char *name)
{
    bool same = strlen(name) <= LONGEST_NAME;
    sxt_text_char(path, separator);
    for (size_t i = 0; name[i] && i < LONGEST_NAME; i++) {
        bool safe = strchr("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-", name[i]);
        sxt_text_char(path, (char)(safe ? name[i] : '_'));
        same &= safe;
    }
    return same;
}

// *ret is good until the next picture is added.
static struct sxt_error *add_picture(const struct sxt_sync *sync, struct sxt_plot_list *plots,
                                     const char *kind, const struct sxt_route_ends *ends,
                                     struct sxt_text **ret)
{
    SXT_TRY(SXT_PUSH(&plots->pictures, (struct sxt_picture){0}));
    struct sxt_picture *picture = &plots->pictures.items[plots->pictures.count - 1];
    sxt_text_add(&picture->name, kind);
    const uint32_t hosts[] = {ends->from, ends->to};
    for (size_t i = 0; i < 2; i++)
        if (!add_safely(&picture->name, i ? '+' : '-', sync->host_names.names[hosts[i]]))
            sxt_text_printf(&picture->name, "@%" PRIu32, hosts[i]); // So that two never share a name.
    for (size_t i = 0; ends->from_address && i < 2; i++)
        add_safely(&picture->name, '+', i ? ends->to_address : ends->from_address);
    sxt_text_string(&picture->name); // Terminates it.
    *ret = &picture->svg;
    return sxt_text_error(&picture->name);
}

static struct sxt_error *draw_histograms(const struct sxt_sync *sync, struct sxt_plot_list *plots,
                                         const struct sxt_link *link)
{
    size_t drawn = 0;
    for (size_t i = 0; i < sync->evidence.routes.count; i++) {
        const struct sxt_route_ends *ends = sync->routes[i].ends;
        if (SXT_MIN(ends->from, ends->to) != link->from || SXT_MAX(ends->from, ends->to) != link->to)
            continue;
        uint32_t routes[] = {sync->routes[i].number, sxt_sync_route_back(sync, ends)};
        if (ends->from == link->to && routes[1] != SXT_NONE)
            continue; // It was drawn with the route back.
        if (drawn++ == MOST_ADDRESS_PAIRS) {
            plots->left_some_out = true;
            break;
        }
        struct sxt_text *svg;
        SXT_TRY(add_picture(sync, plots, "histogram", ends, &svg));
        SXT_TRY(sxt_plot_histogram(&sync->evaluation, sync->host_names.names, &sync->quality, routes, svg));
    }
    return NULL;
}

static struct sxt_error *draw_link(const struct sxt_sync *sync, struct sxt_plot_list *plots,
                                   const struct sxt_link *link)
{
    struct sxt_route_ends hosts = {.from = link->from, .to = link->to};
    struct sxt_text *svg;
    SXT_TRY(add_picture(sync, plots, "messages", &hosts, &svg));
    SXT_TRY(sxt_plot_messages(&sync->evaluation, sync->host_names.names, link, svg));
    if (link->kind == SXT_LINK_ACCURATE || (link->fit.count && sync->quality.broadcasts)) {
        SXT_TRY(add_picture(sync, plots, "accuracy", &hosts, &svg));
        SXT_TRY(sxt_plot_accuracy(&sync->evaluation, sync->host_names.names, link, svg));
    }
    return draw_histograms(sync, plots, link);
}

static int busiest_first(const void *left, const void *right)
{
    const struct sxt_link *a = left, *b = right;
    int order = SXT_COMPARE(b->forward + b->backward, a->forward + a->backward);
    return order ? order : a->from != b->from ? SXT_COMPARE(a->from, b->from) : SXT_COMPARE(a->to, b->to);
}

static struct sxt_error *check_room(const char *path, bool replace)
{
    struct stat status;
    char head[256];
    if (lstat(path, &status) != 0)
        return NULL;
    if (!S_ISLNK(status.st_mode) &&
        !sxt_is_chart((struct sxt_str){head, sxt_read_head(path, head, sizeof(head))}))
        return sxt_error_hint(sxt_fail(SXT_E_IO, "%s is in the way, and Sextant did not write it", path),
                              "choose another folder; --force only replaces Sextant's own plots");
    return replace ? NULL
                   : sxt_error_hint(sxt_fail(SXT_E_IO, "%s is there already", path),
                                    "choose another folder, or add --force to replace the plots");
}

static struct sxt_error *save(const struct sxt_picture *picture, const char *path, mode_t withheld,
                              bool replace)
{
    // Removed rather than emptied, so that a link is not followed to some other file.
    if (replace && unlink(path) != 0 && errno != ENOENT)
        return sxt_fail_errno(path, "replace");
    SXT_AUTO(sxt_fd) int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666 & ~withheld);
    if (fd < 0)
        return sxt_fail_errno(path, "create");
    struct sxt_error *err = sxt_write_all(fd, path, picture->svg.data, picture->svg.length);
    if (err)
        unlink(path);
    return err;
}

struct sxt_error *sxt_sync_draw(const struct sxt_sync *sync, struct sxt_plot_list *plots)
{
    size_t count = sync->solution->link_count;
    SXT_AUTO_FREE struct sxt_link *links = SXT_TRY_ALLOC(calloc(count + 1, sizeof(*links)));
    for (size_t i = 0; i < count; i++)
        links[i] = sync->solution->links[i];
    sxt_sort(links, count, sizeof(*links), busiest_first);
    plots->left_some_out = count > MOST_LINKS;
    for (size_t i = 0; i < count && i < MOST_LINKS; i++)
        SXT_TRY(draw_link(sync, plots, &links[i]));
    return NULL;
}

struct sxt_error *sxt_sync_plot(const struct sxt_sync *sync, const char *folder, bool replace)
{
    SXT_AUTO(sxt_plot_list) struct sxt_plot_list plots = {0};
    SXT_AUTO(sxt_arena) struct sxt_arena arena = {0};
    SXT_TRY(sxt_sync_draw(sync, &plots));
    const char **paths = SXT_TRY_NEW_ARRAY(&arena, const char *, plots.pictures.count + 1);
    for (size_t i = 0; i < plots.pictures.count; i++)
        paths[i] = SXT_TRY_ALLOC(
            sxt_arena_printf(&arena, "%s/%s.svg", folder, sxt_text_string(&plots.pictures.items[i].name)));
    for (size_t i = 0; i < plots.pictures.count; i++)
        SXT_TRY(check_room(paths[i], replace));
    mode_t withheld = sxt_query_withheld(sync->query, folder);
    SXT_TRY(sxt_make_folders(folder, withheld));
    for (size_t i = 0; i < plots.pictures.count; i++)
        SXT_TRY(save(&plots.pictures.items[i], paths[i], withheld, replace));
    sxt_say(sync->query->monitor, SXT_NOTE, "wrote %zu plots to %s", plots.pictures.count, folder);
    if (plots.left_some_out)
        sxt_say(sync->query->monitor, SXT_NOTE,
                "only the %d busiest links are drawn, with up to %d pairs of addresses each", MOST_LINKS,
                MOST_ADDRESS_PAIRS);
    return NULL;
}
