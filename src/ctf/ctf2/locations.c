// A location is a path of member names that sees through variants and optionals, so it can lead to one field
// per option. They all get the same slot, and whichever is decoded fills it.
#include "base/hash.h"
#include "ctf/ctf2/ctf2.h"
#include "ctf/ctf2/parser.h"

enum { LARGE_STRUCTURE = 16 };

const char *const sxt_ctf2_origins[] = {"packet-header",
                                        "packet-context",
                                        "event-record-header",
                                        "event-record-common-context",
                                        "event-record-specific-context",
                                        "event-record-payload",
                                        NULL};

static uint64_t member_key(const struct sxt_field_class *parent, const char *name)
{
    return sxt_hash_bytes(name, strlen(name), (uintptr_t)parent);
}

// Only members that have been named so far are found.
static struct sxt_field_class *find_member(const struct ctf2_parser *parser,
                                           const struct sxt_field_class *parent, const char *name)
{
    if (parent->child_count < LARGE_STRUCTURE)
        return (struct sxt_field_class *)sxt_child_find(parent, name);
    uint32_t index = sxt_map_get(&parser->members, member_key(parent, name));
    struct sxt_field_class *member = index < parent->child_count ? &parent->children[index] : NULL;
    return member && member->name && strcmp(member->name, name) == 0 ? member : NULL;
}

struct sxt_error *sxt_ctf2_add_member(struct ctf2_parser *parser, const struct sxt_json *at)
{
    const struct ctf2_frame *frame = &parser->frames[parser->depth - 1];
    const struct sxt_field_class *member = &frame->field->children[frame->child];
    const struct sxt_field_class *first = find_member(parser, frame->field, member->name);
    if (first && first != member)
        return sxt_ctf2_fail(parser, at, "this structure has two members named `%.100s`", member->name);
    if (frame->field->child_count < LARGE_STRUCTURE)
        return NULL;
    return sxt_map_put(&parser->members, member_key(frame->field, member->name), frame->child);
}

struct location_search {
    struct ctf2_parser *parser;
    const struct sxt_json *location;
    enum sxt_scope scope;
    const char *names[SXT_MAX_DEPTH];
    size_t name_count;
    const struct sxt_field_class *found; // The first target.
};

static void renumber(struct sxt_field_class *field, uint16_t from, uint16_t to, uint64_t *visited)
{
    field->slot = field->slot == from ? to : field->slot;
    field->source = field->source == from ? to : field->source;
    ++*visited;
    for (uint32_t i = 0; i < field->child_count; i++)
        renumber(&field->children[i], from, to, visited);
}

static struct sxt_error *arrive(struct location_search *search, struct sxt_field_class *field)
{
    struct ctf2_parser *parser = search->parser;
    if (!sxt_field_is_integer(field) && field->kind != SXT_FIELD_BOOL)
        return sxt_ctf2_fail(parser, search->location,
                             "this location leads to no integer or boolean of up to 64 bits");
    if (!search->found) {
        search->found = field;
        return sxt_ctf2_place(parser, search->location,
                              sxt_builder_slot(parser->builder, parser->owner, search->scope, field));
    }
    if (field->kind != search->found->kind)
        return sxt_ctf2_fail(parser, search->location, "this location leads to fields of different kinds");
    // The field may already serve a location inside its own option, whose slot then merges with this one.
    uint16_t old = field->slot;
    uint64_t visited = 0;
    field->slot = search->found->slot;
    for (enum sxt_scope scope = search->scope; old && old != field->slot && scope <= parser->scope; scope++) {
        if (parser->roots[scope])
            renumber(parser->roots[scope], old, field->slot, &visited);
    }
    return sxt_ctf2_spend(parser, search->location, visited);
}

// `field` lies `depth` levels below its root, and `step` names have been used to get there.
static struct sxt_error *reach(struct location_search *search, struct sxt_field_class *field, unsigned depth,
                               size_t step)
{
    struct ctf2_parser *parser = search->parser;
    SXT_TRY(sxt_ctf2_spend(parser, search->location, 1));
    bool is_open = depth < parser->depth && parser->frames[depth].field == field;
    if (is_open && depth + 1 == parser->depth)
        return NULL; // The field that needs the value cannot give it.
    if (field->kind == SXT_FIELD_STRUCT && step < search->name_count) {
        struct sxt_field_class *member = find_member(parser, field, search->names[step]);
        return member ? reach(search, member, depth + 1, step + 1) : NULL;
    }
    if (is_open && field->kind != SXT_FIELD_STRUCT)
        return reach(search, &field->children[parser->frames[depth].child], depth + 1, step);
    if (field->kind < SXT_FIELD_OPTIONAL)
        return step == search->name_count ? arrive(search, field) : NULL;
    for (uint32_t i = 0; i < field->child_count; i++)
        SXT_TRY(reach(search, &field->children[i], depth + 1, step));
    return NULL;
}

// The depth of the nearest structure that encloses the field at `depth`, or -1.
static int enclosing_structure(const struct ctf2_parser *parser, int depth)
{
    do
        depth--;
    while (depth >= 0 && parser->frames[depth].field->kind != SXT_FIELD_STRUCT);
    return depth;
}

// A null undoes the name before it, or with none moves the start outwards.
static struct sxt_error *read_path(struct location_search *search, const struct sxt_json *element, int *start)
{
    struct ctf2_parser *parser = search->parser;
    for (; element; element = element->next) {
        bool is_name = element->kind == SXT_JSON_STRING;
        SXT_TRY(sxt_ctf2_spend(parser, element, is_name ? strlen(element->string) + 1 : 1));
        if (is_name && search->name_count < SXT_COUNT(search->names))
            search->names[search->name_count++] = element->string;
        else if (element->kind != SXT_JSON_NULL || !element->next)
            return sxt_ctf2_fail(parser, element, "a path holds names and nulls, and ends with a name");
        else if (search->name_count)
            search->name_count--;
        else if ((*start = enclosing_structure(parser, *start)) < 0)
            return sxt_ctf2_fail(parser, element, "this path leads out of its root structure");
    }
    return search->name_count ? NULL
                              : sxt_ctf2_fail(parser, search->location, "this location has an empty path");
}

struct sxt_error *sxt_ctf2_locate(struct ctf2_parser *parser, const struct sxt_json *json, const char *key,
                                  enum sxt_field_kind *ret)
{
    const struct sxt_json *location = sxt_json_get(json, key), *origin, *first;
    if (location && location->kind == SXT_JSON_ARRAY && location->first) { // A release candidate's form.
        origin = location->first;
        first = origin->next;
    } else {
        const struct sxt_json *path = NULL;
        SXT_TRY(sxt_ctf2_get(parser, json, key, SXT_JSON_OBJECT, CTF2_REQUIRED, &location));
        SXT_TRY(sxt_ctf2_object(parser, location, "a location"));
        SXT_TRY(sxt_ctf2_get(parser, location, "path", SXT_JSON_ARRAY, CTF2_REQUIRED, &path));
        origin = sxt_json_get(location, "origin");
        first = path->first;
    }
    int scope = (int)parser->scope, start = origin ? 0 : enclosing_structure(parser, (int)parser->depth - 1);
    if (origin)
        SXT_TRY(sxt_ctf2_word(parser, origin, "origin", sxt_ctf2_origins, &scope));
    struct location_search search = {.parser = parser, .location = location, .scope = (enum sxt_scope)scope};
    SXT_TRY(read_path(&search, first, &start));
    struct sxt_field_class *from = origin ? parser->roots[scope] : parser->frames[start].field;
    if (from && search.scope <= parser->scope)
        SXT_TRY(reach(&search, from, (unsigned)start, 0));
    if (!search.found)
        return sxt_ctf2_fail(parser, location, "no field `%.100s` comes earlier at this location",
                             search.names[search.name_count - 1]);
    parser->frames[parser->depth - 1].field->source = search.found->slot;
    *ret = (enum sxt_field_kind)search.found->kind;
    return NULL;
}
