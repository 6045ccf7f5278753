#include "model/attributes.h"

struct sxt_attributes_node {
    bool met;           // The hazards so far have been applied to it.
    bool unsure_depth;  // Its stack may hold more than the writer's does.
    uint32_t depth;     // Of the writer's stack.
    sxt_ns doubt_until; // Whatever it is given before then is unknown.
};

// All hazards with one path and CPU, from the first `since` to the last `until`.
struct sxt_attributes_hazard {
    struct sxt_hazard hazard;
    uint64_t settled; // The attributes' `settled` when it was last applied.
};

void sxt_attributes_deinit(struct sxt_attributes *attributes)
{
    sxt_error_destroy(attributes->error);
    free(attributes->nodes.items);
    free(attributes->hazards.items);
}

bool sxt_attributes_succeeds(struct sxt_attributes *attributes, struct sxt_error *err)
{
    sxt_error_keep_first(&attributes->error, err);
    return !err;
}

// NULL after a failure.
static struct sxt_attributes_node *node_of(struct sxt_attributes *attributes, sxt_attr attr)
{
    if (SXT_LIKELY(attr < attributes->nodes.count))
        return &attributes->nodes.items[attr];
    if (attr == SXT_NONE ||
        !sxt_attributes_succeeds(attributes, SXT_RESERVE(&attributes->nodes, (size_t)attr + 1)))
        return NULL;
    while (attributes->nodes.count <= attr)
        attributes->nodes.items[attributes->nodes.count++] =
            (struct sxt_attributes_node){.doubt_until = SXT_NS_MIN};
    return &attributes->nodes.items[attr];
}

// False if any name fits this level.
static bool hazard_name(const struct sxt_hazard *hazard, size_t level, char *digits, struct sxt_str *ret)
{
    const struct sxt_term *term = &hazard->path->parts[level];
    struct sxt_value value = sxt_int(hazard->cpu);
    if (term->kind == SXT_TERM_CONSTANT)
        value = term->value;
    else if (term->kind != SXT_TERM_CPU || hazard->cpu == SXT_NO_CPU)
        return false;
    *ret = sxt_value_text(&value, digits);
    return true;
}

// Whether the hazard reaches the attribute that the first `depth` names lead to.
static bool reaches(const struct sxt_hazard *hazard, const struct sxt_address *address, size_t depth)
{
    size_t levels = hazard->path->part_count;
    if (depth < levels || (depth > levels && hazard->verb != SXT_VERB_CLEAR))
        return false;
    for (size_t level = 0; level < levels; level++) {
        char digits[SXT_DIGITS_ROOM];
        struct sxt_str name;
        if (hazard_name(hazard, level, digits, &name) && !sxt_str_equal(name, address->names[level]))
            return false;
    }
    return true;
}

static bool gives_value(enum sxt_verb verb)
{
    return verb != SXT_VERB_POP && verb != SXT_VERB_CLEAR;
}

static void spoil(struct sxt_attributes *attributes, sxt_attr attr, const struct sxt_hazard *hazard)
{
    struct sxt_attributes_node *node = node_of(attributes, attr);
    if (!node)
        return;
    node->doubt_until = SXT_MAX(node->doubt_until, hazard->until);
    if (gives_value(hazard->verb) || sxt_writer_get(attributes->writer, attr).kind != SXT_STATE_UNSET) {
        node->unsure_depth = true;
        node->depth = 0;
        sxt_writer_reset(attributes->writer, attr, hazard->since, SXT_UNKNOWN);
    }
}

// Applies the hazard to what it reaches from `attr`, which lies `depth` levels down its path.
static void spread(struct sxt_attributes *attributes, const struct sxt_hazard *hazard, sxt_attr attr,
                   size_t depth)
{
    char digits[SXT_DIGITS_ROOM];
    struct sxt_str name;
    if (attr == SXT_NONE)
        return;
    if (!hazard->path || depth >= hazard->path->part_count) {
        spoil(attributes, attr, hazard);
        if (hazard->verb != SXT_VERB_CLEAR)
            return;
    } else if (hazard_name(hazard, depth, digits, &name)) {
        spread(attributes, hazard, sxt_writer_find(attributes->writer, attr, name), depth + 1);
        return;
    }
    for (sxt_attr child = sxt_writer_first_child(attributes->writer, attr); child != SXT_NONE;
         child = sxt_writer_next_sibling(attributes->writer, child))
        spread(attributes, hazard, child, depth + 1);
}

void sxt_attributes_doubt(struct sxt_attributes *attributes, sxt_attr attr, enum sxt_verb verb, sxt_ns since,
                          sxt_ns until)
{
    spread(attributes, &(struct sxt_hazard){.verb = verb, .since = since, .until = until}, attr, 0);
}

void sxt_attributes_add_hazard(struct sxt_attributes *attributes, struct sxt_hazard hazard)
{
    bool by_cpu = SXT_ANY(level, hazard.path->part_count, hazard.path->parts[level].kind == SXT_TERM_CPU);
    if (!by_cpu)
        hazard.cpu = SXT_NO_CPU;
    SXT_EACH(known, &attributes->hazards) {
        if (known->hazard.path != hazard.path || known->hazard.cpu != hazard.cpu)
            continue;
        if (known->settled != attributes->settled || hazard.until > known->hazard.until)
            spread(attributes, &hazard, SXT_ROOT_ATTR, 0);
        known->settled = attributes->settled;
        known->hazard.until = SXT_MAX(known->hazard.until, hazard.until);
        return;
    }
    spread(attributes, &hazard, SXT_ROOT_ATTR, 0);
    sxt_attributes_succeeds(attributes, SXT_PUSH(&attributes->hazards, (struct sxt_attributes_hazard){
                                                                           hazard, attributes->settled}));
}

// An attribute that comes to light now has been unknown since the first hazard that reaches it.
static void meet(struct sxt_attributes *attributes, sxt_attr attr, const struct sxt_address *address,
                 size_t depth)
{
    struct sxt_attributes_node *node = node_of(attributes, attr);
    if (SXT_LIKELY(!node || node->met))
        return;
    node->met = true;
    for (size_t i = 0; i < attributes->hazards.count; i++) {
        if (reaches(&attributes->hazards.items[i].hazard, address, depth))
            spoil(attributes, attr, &attributes->hazards.items[i].hazard);
    }
}

static sxt_attr look_up(struct sxt_attributes *attributes, sxt_attr parent, const struct sxt_address *address,
                        size_t level, bool create)
{
    sxt_attr attr = create ? sxt_writer_attr(attributes->writer, parent, address->names[level])
                           : sxt_writer_find(attributes->writer, parent, address->names[level]);
    meet(attributes, attr, address, level + 1);
    return attr;
}

// A constant level looks its name up once for each parent, unless another shortcut has taken the slot since.
static sxt_attr walk(struct sxt_attributes *attributes, const struct sxt_address *address, bool create)
{
    sxt_attr attr = SXT_ROOT_ATTR;
    for (size_t level = 0; level < address->path->part_count && attr != SXT_NONE; level++) {
        const struct sxt_term *name = &address->path->parts[level];
        if (name->kind != SXT_TERM_CONSTANT) {
            attr = look_up(attributes, attr, address, level, create);
            continue;
        }
        struct sxt_shortcut *shortcut =
            &attributes->shortcuts[sxt_hash_u64((uintptr_t)name ^ (uint64_t)attr << 32) % SXT_SHORTCUTS];
        if (shortcut->name != name || shortcut->parent != attr || shortcut->child == SXT_NONE)
            *shortcut = (struct sxt_shortcut){name, attr, look_up(attributes, attr, address, level, create)};
        attr = shortcut->child;
    }
    return attr;
}

sxt_attr sxt_attributes_attr(struct sxt_attributes *attributes, const struct sxt_address *address)
{
    return walk(attributes, address, true);
}

struct sxt_state sxt_attributes_query(const struct sxt_attributes *attributes, sxt_attr attr)
{
    const struct sxt_attributes_node *node =
        attr < attributes->nodes.count ? &attributes->nodes.items[attr] : NULL;
    if (!node || !node->depth)
        return sxt_writer_get(attributes->writer, attr);
    return node->unsure_depth ? SXT_UNKNOWN : (struct sxt_state){.kind = SXT_STATE_INT, .i = node->depth};
}

struct sxt_state sxt_attributes_read(struct sxt_attributes *attributes, const struct sxt_address *address,
                                     bool by_depth)
{
    size_t depth = address->path->part_count;
    sxt_attr attr = depth ? walk(attributes, address, false) : SXT_NONE;
    if (attr != SXT_NONE)
        return by_depth ? sxt_attributes_query(attributes, attr) : sxt_writer_get(attributes->writer, attr);
    for (size_t i = 0; i < attributes->hazards.count; i++) {
        const struct sxt_hazard *hazard = &attributes->hazards.items[i].hazard;
        if (gives_value(hazard->verb) && reaches(hazard, address, depth))
            return SXT_UNKNOWN;
    }
    return SXT_UNSET;
}

// The attribute's node if a change at `time` can be trusted. If not, the attribute becomes unknown.
static struct sxt_attributes_node *trusted(struct sxt_attributes *attributes, sxt_attr attr, sxt_ns time)
{
    struct sxt_attributes_node *node = node_of(attributes, attr);
    if (node && SXT_UNLIKELY(time < node->doubt_until)) {
        sxt_attributes_doubt(attributes, attr, SXT_VERB_SET, time, SXT_NS_MIN);
        return NULL;
    }
    return node;
}

void sxt_attributes_set(struct sxt_attributes *attributes, sxt_attr attr, sxt_ns time, struct sxt_state state)
{
    if (!trusted(attributes, attr, time))
        return;
    attributes->settled += state.kind != SXT_STATE_UNKNOWN;
    sxt_writer_set(attributes->writer, attr, time, state);
}

void sxt_attributes_update(struct sxt_attributes *attributes, sxt_attr attr, sxt_ns time,
                           struct sxt_state state)
{
    if (!trusted(attributes, attr, time))
        return;
    bool was_known = sxt_writer_get(attributes->writer, attr).kind != SXT_STATE_UNKNOWN;
    attributes->settled += state.kind != SXT_STATE_UNKNOWN;
    sxt_writer_set(attributes->writer, attr, was_known ? SXT_NS_MIN + 1 : time, state);
}

void sxt_attributes_push(struct sxt_attributes *attributes, sxt_attr attr, sxt_ns time,
                         struct sxt_state state)
{
    struct sxt_attributes_node *node = trusted(attributes, attr, time);
    if (!node)
        return;
    node->depth++;
    attributes->settled++;
    sxt_writer_push(attributes->writer, attr, time, state);
}

bool sxt_attributes_pop(struct sxt_attributes *attributes, sxt_attr attr, sxt_ns time)
{
    struct sxt_attributes_node *node = trusted(attributes, attr, time);
    if (node && node->depth)
        node->depth--;
    if (!node || sxt_writer_pop(attributes->writer, attr, time))
        return true;
    if (node->unsure_depth)
        sxt_writer_set(attributes->writer, attr, time, SXT_UNKNOWN);
    return node->unsure_depth;
}

void sxt_attributes_clear(struct sxt_attributes *attributes, sxt_attr attr, sxt_ns time)
{
    if (attr == SXT_NONE)
        return;
    struct sxt_attributes_node *node = trusted(attributes, attr, time);
    if (node) {
        node->unsure_depth = false;
        node->depth = 0;
        attributes->settled++;
        sxt_writer_reset(attributes->writer, attr, time, SXT_UNSET);
    }
    for (sxt_attr child = sxt_writer_first_child(attributes->writer, attr); child != SXT_NONE;
         child = sxt_writer_next_sibling(attributes->writer, child))
        sxt_attributes_clear(attributes, child, time);
}
