#include "ctf/accessor.h"

#include "ctf/plan.h"
#include "ctf/walk.h"

// The way from the start of a field to something inside it.
struct sxt_field_route {
    const struct sxt_field_class *field;
    uint64_t index; // Of the member or element to enter.
    // NULL on arrival. For a variant or optional, one per child, with no field where that child leads
    // nowhere.
    struct sxt_field_route *next;
};

struct router {
    struct sxt_arena *arena;
    const struct sxt_path_step *end;
    const struct sxt_field_class *arrival;
};

static struct sxt_error *find_route(struct router *router, const struct sxt_field_class *field,
                                    const struct sxt_path_step *step, struct sxt_field_route *route);

static struct sxt_error *route_choice(struct router *router, const struct sxt_field_class *field,
                                      const struct sxt_path_step *step, struct sxt_field_route *route)
{
    route->next = SXT_TRY_NEW_ARRAY(router->arena, struct sxt_field_route, field->child_count);
    const struct sxt_field_class *named = step->name ? sxt_child_find(field, step->name) : NULL;
    for (uint32_t i = 0; i < field->child_count; i++) {
        if (!named || named == &field->children[i])
            SXT_TRY(find_route(router, &field->children[i], step + (named != NULL), &route->next[i]));
        if (route->next[i].field)
            route->field = field;
    }
    return NULL;
}

// Leaves the route without a field if there is none.
static struct sxt_error *find_route(struct router *router, const struct sxt_field_class *field,
                                    const struct sxt_path_step *step, struct sxt_field_route *route)
{
    if (step == router->end) {
        route->field = field;
        router->arrival = router->arrival ? router->arrival : field;
        return NULL;
    }
    if (field->kind >= SXT_FIELD_OPTIONAL)
        return route_choice(router, field, step, route);

    const struct sxt_field_class *inner = NULL;
    if (field->kind == SXT_FIELD_STRUCT && step->name) {
        inner = sxt_child_find(field, step->name);
        route->index = inner ? (uint64_t)(inner - field->children) : 0;
    } else if (field->kind == SXT_FIELD_ARRAY && !step->name) {
        inner = field->children;
        route->index = step->index;
    }
    if (!inner)
        return NULL;
    route->next = SXT_TRY_NEW(router->arena, struct sxt_field_route);
    SXT_TRY(find_route(router, inner, step + 1, route->next));
    route->field = route->next->field ? field : NULL;
    return NULL;
}

// With a constant number of bytes before it, a plain integer or string needs no walk at all.
static void choose_access(struct sxt_accessor *accessor)
{
    const struct sxt_step *step = accessor->plan->steps;
    const struct sxt_field_route *route = accessor->route;
    const struct sxt_field_class *field = route->field;
    uint64_t bits = step->bits;
    // So does a byte of an array.
    if (field->kind == SXT_FIELD_ARRAY && field->extent == SXT_EXTENT_STATIC && route->next &&
        route->index < SXT_MIN(field->length, (uint64_t)UINT16_MAX) &&
        sxt_field_is_integer(field->children) && field->children->length == 8 &&
        field->children->alignment <= 8) {
        bits += 8 * route->index;
        route = route->next;
        field = route->field;
    }
    if (accessor->plan->step_count > 1 || step->alignment != 8 || bits % 8 || bits > UINT32_MAX ||
        route->next || field->extent != SXT_EXTENT_STATIC)
        return;
    accessor->offset = (uint32_t)(bits / 8);
    if (field->kind == SXT_FIELD_STRING && field->encoding == SXT_UTF8) {
        accessor->access = SXT_ACCESS_TEXT;
    } else if (sxt_field_is_integer(field) && !field->big_endian && !field->reversed) {
        accessor->access = SXT_ACCESS_INTEGER;
        accessor->mask = sxt_low_mask((unsigned)field->length);
        accessor->sign = field->kind == SXT_FIELD_SIGNED ? UINT64_C(1) << (field->length - 1) : 0;
    }
}

struct sxt_error *sxt_accessor_create(struct sxt_arena *arena, const struct sxt_event_class *cls,
                                      enum sxt_scope scope, const struct sxt_path_step *path, size_t steps,
                                      const struct sxt_accessor **ret)
{
    *ret = NULL;
    const struct sxt_field_class *root = sxt_scope_root(cls, scope);
    if (!root || (steps && (!path->name || !sxt_child_find(root, path->name))))
        return NULL;
    struct router router = {.arena = arena, .end = steps ? path + steps : path};
    struct sxt_field_route *route = SXT_TRY_NEW(arena, struct sxt_field_route);
    struct sxt_accessor *accessor = SXT_TRY_NEW(arena, struct sxt_accessor);
    SXT_TRY(find_route(&router, root, path, route));
    if (!route->field)
        return NULL;

    *accessor = (struct sxt_accessor){
        .access = SXT_ACCESS_WALK, .field = router.arrival, .scope = scope, .route = route};
    if (scope >= SXT_COMMON_CONTEXT) {
        while (accessor->route->next && accessor->route->field->kind == SXT_FIELD_STRUCT)
            accessor->route = accessor->route->next;
        SXT_TRY(sxt_plan_to_field(arena, cls, scope, accessor->route->field, &accessor->plan));
        choose_access(accessor);
    }
    *ret = accessor;
    return NULL;
}

struct sxt_error *sxt_accessor_named(struct sxt_arena *arena, const struct sxt_event_class *cls,
                                     enum sxt_scope scope, const char *names, const struct sxt_accessor **ret)
{
    SXT_AUTO_FREE char *copy = SXT_TRY_ALLOC(strdup(names));
    struct sxt_path_step path[SXT_MAX_DEPTH + 1];
    size_t steps = 0;
    for (char *rest = copy; rest && steps < SXT_COUNT(path);)
        path[steps++] = (struct sxt_path_step){.name = strsep(&rest, ".")};
    return sxt_accessor_create(arena, cls, scope, path, steps, ret);
}

// Gives the field at whose start the walk then stands, or NULL if this event lacks it.
static const struct sxt_field_class *follow(const struct sxt_field_route *route, struct sxt_walk *walk)
{
    while (route->field && route->next) {
        const struct sxt_field_class *field = route->field;
        if (field->kind == SXT_FIELD_STRUCT) {
            sxt_walk_to_member(walk, field, &field->children[route->index]);
            route = route->next;
        } else if (field->kind == SXT_FIELD_ARRAY) {
            if (route->index >= sxt_walk_array(walk, field))
                return NULL;
            sxt_walk_skip_elements(walk, field, route->index);
            route = route->next;
        } else {
            const struct sxt_field_class *chosen = sxt_walk_choice(walk, field);
            if (!chosen)
                return NULL;
            route = &route->next[chosen - field->children];
        }
    }
    return route->field;
}

static const struct sxt_field_class *read_by_walking(const struct sxt_accessor *accessor,
                                                     const struct sxt_event *event, struct sxt_arena *scratch,
                                                     struct sxt_value *ret)
{
    struct sxt_walk walk;
    sxt_walk_start(&walk, event, accessor->plan ? SXT_COMMON_CONTEXT : accessor->scope);
    if (accessor->plan)
        sxt_plan_run(accessor->plan, &walk);
    return sxt_walk_value(&walk, follow(accessor->route, &walk), scratch, ret);
}

const struct sxt_field_class *sxt_accessor_read(const struct sxt_accessor *accessor,
                                                const struct sxt_event *event, struct sxt_arena *scratch,
                                                struct sxt_value *ret)
{
    if (accessor->access == SXT_ACCESS_WALK)
        return read_by_walking(accessor, event, scratch, ret);
    if (accessor->access == SXT_ACCESS_TEXT) {
        const char *text = (const char *)sxt_accessor_address(accessor, event);
        *ret = sxt_bytes(text, strnlen(text, accessor->field->length));
    } else {
        ret->kind = accessor->sign ? SXT_INT : SXT_UINT;
        sxt_accessor_integer(accessor, event, &ret->u);
    }
    return accessor->field;
}

bool sxt_accessor_walk_integer(const struct sxt_accessor *accessor, const struct sxt_event *event,
                               uint64_t *ret)
{
    struct sxt_value value;
    read_by_walking(accessor, event, NULL, &value);
    if (value.kind != SXT_INT && value.kind != SXT_UINT && value.kind != SXT_BOOL)
        return false;
    *ret = value.u;
    return true;
}
