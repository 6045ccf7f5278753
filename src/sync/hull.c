#include "sync/hull.h"

// How many corners one insertion may shift.
enum { CHEAP_SHIFT = 128 };

static inline bool is_corner(struct sxt_point left, struct sxt_point point, struct sxt_point right)
{
    return sxt_is_flatter(sxt_step_between(left, point), sxt_step_between(left, right));
}

// How many of the first `count` corners remain when `point` is put to their right.
static inline size_t kept_before(const struct sxt_point *corners, size_t count, struct sxt_point point)
{
    while (count >= 2 && !is_corner(corners[count - 2], corners[count - 1], point))
        count--;
    return count;
}

int sxt_compare_points(const void *left, const void *right)
{
    const struct sxt_point *a = left, *b = right;
    return a->x != b->x ? SXT_COMPARE(a->x, b->x) : SXT_COMPARE(a->y, b->y);
}

static struct sxt_error *take_in_waiting(struct sxt_hull *hull)
{
    if (!hull->waiting.count)
        return NULL;
    size_t total = hull->corners.count + hull->waiting.count, count = 0;
    SXT_TRY(SXT_RESERVE(&hull->corners, total));
    struct sxt_point *corners = hull->corners.items;
    memcpy(corners + hull->corners.count, hull->waiting.items, hull->waiting.count * sizeof(*corners));
    sxt_sort(corners, total, sizeof(*corners), sxt_compare_points);
    for (size_t i = 0; i < total; i++) {
        if (count && corners[count - 1].x == corners[i].x)
            continue;
        count = kept_before(corners, count, corners[i]);
        corners[count++] = corners[i];
    }
    hull->corners.count = count;
    hull->waiting.count = 0;
    return NULL;
}

// `at` is the first corner that is not left of the new one.
static struct sxt_error *insert(struct sxt_hull *hull, size_t at, struct sxt_point point)
{
    size_t count = hull->corners.count;
    if (count - at > CHEAP_SHIFT) {
        SXT_TRY(SXT_PUSH(&hull->waiting, point));
        return hull->waiting.count > count ? take_in_waiting(hull) : NULL;
    }
    struct sxt_point *corners = hull->corners.items;
    size_t left = kept_before(corners, at, point), right = at + (corners[at].x == point.x);
    while (right + 1 < count && !is_corner(point, corners[right], corners[right + 1]))
        right++;
    memmove(corners + left + 1, corners + right, (count - right) * sizeof(*corners));
    corners[left] = point;
    hull->corners.count = left + 1 + count - right;
    return NULL;
}

struct sxt_error *sxt_hull_add(struct sxt_hull *hull, struct sxt_point point)
{
    size_t count = hull->corners.count;
    SXT_TRY(SXT_RESERVE(&hull->corners, count + 1));
    struct sxt_point *corners = hull->corners.items;
    if (!count || point.x > corners[count - 1].x) {
        count = kept_before(corners, count, point);
        corners[count] = point;
        hull->corners.count = count + 1;
        return NULL;
    }
    // A search without branches, since shuffled messages would defeat their prediction.
    size_t at = 0;
    for (size_t left = count; left > 1; left -= left / 2)
        at += corners[at + left / 2 - 1].x < point.x ? left / 2 : 0;
    bool inside = corners[at].x == point.x ? point.y >= corners[at].y
                                           : at && !is_corner(corners[at - 1], point, corners[at]);
    return inside ? NULL : insert(hull, at, point);
}

static void pack_hull(const struct sxt_hull *hull, struct sxt_text *out)
{
    SXT_PUT(out, size_t, hull->corners.count + hull->waiting.count);
    sxt_text_append(out, hull->corners.items, hull->corners.count * sizeof(struct sxt_point));
    sxt_text_append(out, hull->waiting.items, hull->waiting.count * sizeof(struct sxt_point));
}

static struct sxt_error *absorb_hull(struct sxt_hull *hull, struct sxt_str *packed)
{
    for (size_t count = SXT_GET(packed, size_t); count--;)
        SXT_TRY(sxt_hull_add(hull, SXT_GET(packed, struct sxt_point)));
    return NULL;
}

void sxt_corridor_pack(const struct sxt_corridor *corridor, struct sxt_text *out)
{
    pack_hull(&corridor->ceiling, out);
    pack_hull(&corridor->floor, out);
}

struct sxt_error *sxt_corridor_absorb(struct sxt_corridor *corridor, struct sxt_str *packed)
{
    SXT_TRY(absorb_hull(&corridor->ceiling, packed));
    return absorb_hull(&corridor->floor, packed);
}

struct sxt_error *sxt_corridor_close(struct sxt_corridor *corridor, struct sxt_link *link)
{
    struct sxt_hull *ceiling = &corridor->ceiling, *floor = &corridor->floor;
    SXT_TRY(take_in_waiting(ceiling));
    SXT_TRY(take_in_waiting(floor));
    for (size_t i = 0; i < floor->corners.count; i++)
        floor->corners.items[i].y = -floor->corners.items[i].y;
    link->forward_hull = (struct sxt_points){ceiling->corners.items, ceiling->corners.count};
    link->backward_hull = (struct sxt_points){floor->corners.items, floor->corners.count};
    return NULL;
}

void sxt_corridor_deinit(struct sxt_corridor *corridor)
{
    free(corridor->ceiling.corners.items);
    free(corridor->ceiling.waiting.items);
    free(corridor->floor.corners.items);
    free(corridor->floor.waiting.items);
    *corridor = (struct sxt_corridor){0};
}
