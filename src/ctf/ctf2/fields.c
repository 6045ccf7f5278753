#include "ctf/ctf2/ctf2.h"
#include "ctf/ctf2/parser.h"

// Far beyond any real use, and small enough that showing such a number stays cheap.
enum { MOST_NUMBER_BITS = 1 << 16 };

// clang-format off
#define TYPES(X) \
    X("fixed-length-unsigned-integer",        UNSIGNED, STATIC) \
    X("fixed-length-signed-integer",          SIGNED,   STATIC) \
    X("structure",                            STRUCT,   STATIC) \
    X("null-terminated-string",               STRING,   TERMINATED) \
    X("static-length-string",                 STRING,   STATIC) \
    X("dynamic-length-string",                STRING,   DYNAMIC) \
    X("static-length-array",                  ARRAY,    STATIC) \
    X("dynamic-length-array",                 ARRAY,    DYNAMIC) \
    X("static-length-blob",                   BLOB,     STATIC) \
    X("dynamic-length-blob",                  BLOB,     DYNAMIC) \
    X("variant",                              VARIANT,  STATIC) \
    X("optional",                             OPTIONAL, STATIC) \
    X("fixed-length-floating-point-number",   FLOAT,    STATIC) \
    X("fixed-length-boolean",                 BOOL,     STATIC) \
    X("fixed-length-bit-array",               BITS,     STATIC) \
    X("fixed-length-bit-map",                 BITS,     STATIC) \
    X("variable-length-unsigned-integer",     UNSIGNED, TERMINATED) \
    X("variable-length-signed-integer",       SIGNED,   TERMINATED) \
    /* Those of the release candidates. */ \
    X("fixed-length-unsigned-enumeration",    UNSIGNED, STATIC) \
    X("fixed-length-signed-enumeration",      SIGNED,   STATIC) \
    X("variable-length-unsigned-enumeration", UNSIGNED, TERMINATED) \
    X("variable-length-signed-enumeration",   SIGNED,   TERMINATED) \
    X("variable-length-bit-array",            UNSIGNED, TERMINATED)

#define ROLES(X) \
    X("packet-magic-number",                      MAGIC,           IN(PACKET_HEADER)) \
    X("metadata-stream-uuid",                     UUID,            IN(PACKET_HEADER)) \
    X("data-stream-class-id",                     STREAM_CLASS_ID, IN(PACKET_HEADER)) \
    X("data-stream-id",                           STREAM_ID,       IN(PACKET_HEADER)) \
    X("packet-total-length",                      PACKET_BITS,     IN(PACKET_CONTEXT)) \
    X("packet-content-length",                    CONTENT_BITS,    IN(PACKET_CONTEXT)) \
    X("default-clock-timestamp",                  CLOCK,           IN(PACKET_CONTEXT) | IN(EVENT_HEADER)) \
    X("packet-end-default-clock-timestamp",       END_CLOCK,       IN(PACKET_CONTEXT)) \
    X("discarded-event-record-counter-snapshot",  DISCARDED,       IN(PACKET_CONTEXT)) \
    X("packet-sequence-number",                   SEQUENCE,        IN(PACKET_CONTEXT)) \
    X("event-record-class-id",                    EVENT_CLASS_ID,  IN(EVENT_HEADER)) \
    /* Those of the release candidates. */ \
    X("trace-class-uuid",                         UUID,            IN(PACKET_HEADER)) \
    X("packet-beginning-default-clock-timestamp", CLOCK,           IN(PACKET_CONTEXT))
// clang-format on

#define NAME(name, ...) name,
#define TYPE(name, kind, extent) {SXT_FIELD_##kind, SXT_EXTENT_##extent},
#define ROLE(name, role, scopes) {SXT_ROLE_##role, scopes},
#define IN(scope) (1 << SXT_##scope)

static const char *const type_names[] = {TYPES(NAME) NULL};
const char *const sxt_ctf2_role_names[] = {ROLES(NAME) NULL};
static const struct {
    uint8_t kind, extent;
} types[] = {TYPES(TYPE)};
static const struct {
    uint16_t role, scopes;
} roles[] = {ROLES(ROLE)};

static struct sxt_error *read_field(struct ctf2_parser *parser, const struct sxt_json *json,
                                    struct sxt_field_class *field);

// Leaves *ret alone if the property is absent.
static struct sxt_error *read_word(const struct ctf2_parser *parser, const struct sxt_json *json,
                                   const char *key, enum ctf2_need need, const char *const *words, int *ret)
{
    const struct sxt_json *value = NULL;
    SXT_TRY(sxt_ctf2_get(parser, json, key, SXT_JSON_STRING, need, &value));
    return value ? sxt_ctf2_word(parser, value, key, words, ret) : NULL;
}

static struct sxt_error *read_alignment(const struct ctf2_parser *parser, const struct sxt_json *json,
                                        const char *key, struct sxt_field_class *field)
{
    uint64_t bits = 1;
    SXT_TRY(sxt_ctf2_unsigned(parser, json, key, CTF2_OPTIONAL, &bits));
    SXT_TRY(sxt_check_alignment(bits));
    field->alignment = (uint32_t)bits;
    return NULL;
}

static struct sxt_error *read_roles(struct ctf2_parser *parser, const struct sxt_json *json,
                                    struct sxt_field_class *field)
{
    const struct sxt_json *list = NULL;
    SXT_TRY(sxt_ctf2_get(parser, json, "roles", SXT_JSON_ARRAY, CTF2_OPTIONAL, &list));
    for (const struct sxt_json *name = list ? list->first : NULL; name; name = name->next) {
        int index;
        SXT_TRY(sxt_ctf2_spend(parser, name, 8));
        SXT_TRY(sxt_ctf2_word(parser, name, "role", sxt_ctf2_role_names, &index));
        bool is_uuid = field->kind == SXT_FIELD_BLOB && field->length == 16;
        if (roles[index].role == SXT_ROLE_UUID ? !is_uuid : field->kind != SXT_FIELD_UNSIGNED)
            return sxt_ctf2_fail(parser, name, "a field of this kind or length cannot have the role `%s`",
                                 name->string);
        // An alias may carry a role into a scope where it means nothing.
        if (roles[index].scopes & 1 << parser->scope)
            field->roles |= roles[index].role;
    }
    return NULL;
}

static struct sxt_error *read_mappings(struct ctf2_parser *parser, const struct sxt_json *json,
                                       const char *key, struct sxt_field_class *field)
{
    const struct sxt_json *labels = NULL;
    SXT_TRY(sxt_ctf2_get(parser, json, key, SXT_JSON_OBJECT, CTF2_OPTIONAL, &labels));
    if (!labels || !labels->count)
        return NULL;
    struct sxt_arena *arena = &parser->builder->trace->arena;
    struct sxt_mapping *mapping = SXT_TRY_NEW_ARRAY(arena, struct sxt_mapping, labels->count);
    field->mappings = mapping;
    field->mapping_count = labels->count;
    for (const struct sxt_json *label = labels->first; label; label = label->next, mapping++) {
        SXT_TRY(sxt_ctf2_spend(parser, label, sizeof(*mapping) + strlen(label->key)));
        mapping->label = SXT_TRY_ALLOC(sxt_arena_string(arena, label->key));
        SXT_TRY(sxt_ctf2_ranges(parser, label, field->kind == SXT_FIELD_SIGNED, &mapping->ranges));
    }
    return NULL;
}

static struct sxt_error *read_fixed_layout(const struct ctf2_parser *parser, const struct sxt_json *json,
                                           struct sxt_field_class *field)
{
    static const char *const byte_orders[] = {"little-endian", "big-endian", NULL};
    static const char *const bit_orders[] = {"first-to-last", "last-to-first", NULL};
    int byte_order = 0;
    SXT_TRY(read_word(parser, json, "byte-order", CTF2_REQUIRED, byte_orders, &byte_order));
    int bit_order = byte_order;
    SXT_TRY(read_word(parser, json, "bit-order", CTF2_OPTIONAL, bit_orders, &bit_order));
    field->big_endian = byte_order;
    field->reversed = bit_order != byte_order;

    SXT_TRY(sxt_ctf2_unsigned(parser, json, "length", CTF2_REQUIRED, &field->length));
    uint64_t bits = field->length;
    if (bits > MOST_NUMBER_BITS)
        return sxt_metadata_limit(MOST_NUMBER_BITS, "bits in one number");
    if (!bits || (field->kind == SXT_FIELD_FLOAT && bits != 16 && (bits % 32 || bits == 96)))
        return sxt_fail(SXT_E_CORRUPT, "a number of this kind cannot have %u bits", (unsigned)bits);
    return read_alignment(parser, json, "alignment", field);
}

static struct sxt_error *read_number(struct ctf2_parser *parser, const struct sxt_json *json,
                                     struct sxt_field_class *field)
{
    if (field->extent == SXT_EXTENT_STATIC)
        SXT_TRY(read_fixed_layout(parser, json, field));
    if (field->kind == SXT_FIELD_BITS)
        return read_mappings(parser, json, "flags", field);
    if (!sxt_field_is_integer(field))
        return NULL;
    // No value holds so wide an integer, but its bits can be shown.
    if (field->length > 64) {
        field->kind = SXT_FIELD_BITS;
        return NULL;
    }
    uint64_t base = 10;
    SXT_TRY(sxt_ctf2_unsigned(parser, json, "preferred-display-base", CTF2_OPTIONAL, &base));
    if (base != 2 && base != 8 && base != 10 && base != 16)
        return sxt_fail(SXT_E_CORRUPT, "`preferred-display-base` must be 2, 8, 10 or 16");
    field->base = (uint8_t)base;
    return read_mappings(parser, json, "mappings", field);
}

static struct sxt_error *read_length(struct ctf2_parser *parser, const struct sxt_json *json,
                                     struct sxt_field_class *field)
{
    if (field->extent == SXT_EXTENT_STATIC)
        return sxt_ctf2_unsigned(parser, json, "length", CTF2_REQUIRED, &field->length);
    enum sxt_field_kind kind = SXT_FIELD_UNSIGNED;
    if (field->extent == SXT_EXTENT_DYNAMIC)
        SXT_TRY(sxt_ctf2_locate(parser, json, "length-field-location", &kind));
    return kind == SXT_FIELD_UNSIGNED ? NULL
                                      : sxt_fail(SXT_E_CORRUPT, "a length must be an unsigned integer");
}

static struct sxt_error *read_bytes(struct ctf2_parser *parser, const struct sxt_json *json,
                                    struct sxt_field_class *field)
{
    static const char *const encodings[] = {"utf-8", "utf-16le", "utf-16be", "utf-32le", "utf-32be", NULL};
    int encoding = SXT_UTF8;
    if (field->kind == SXT_FIELD_STRING)
        SXT_TRY(read_word(parser, json, "encoding", CTF2_OPTIONAL, encodings, &encoding));
    field->encoding = (uint8_t)encoding;
    return read_length(parser, json, field);
}

static struct sxt_error *make_children(struct ctf2_parser *parser, uint32_t count,
                                       struct sxt_field_class *field)
{
    SXT_TRY(sxt_builder_fields(parser->builder, count, parser->depth + 1, &field->children));
    field->child_count = count;
    return NULL;
}

static struct sxt_error *read_child(struct ctf2_parser *parser, const struct sxt_json *holder,
                                    const char *key, struct sxt_field_class *child)
{
    const struct sxt_json *json = sxt_json_get(holder, key);
    return json ? read_field(parser, json, child)
                : sxt_ctf2_fail(parser, holder, "this object needs the property `%s`", key);
}

static struct sxt_error *read_struct(struct ctf2_parser *parser, const struct sxt_json *json,
                                     struct sxt_field_class *field)
{
    const struct sxt_json *members = NULL;
    SXT_TRY(read_alignment(parser, json, "minimum-alignment", field));
    SXT_TRY(sxt_ctf2_get(parser, json, "member-classes", SXT_JSON_ARRAY, CTF2_OPTIONAL, &members));
    if (!members || !members->count)
        return NULL;
    SXT_TRY(make_children(parser, members->count, field));
    struct ctf2_frame *frame = &parser->frames[parser->depth - 1];
    for (const struct sxt_json *member = members->first; member; member = member->next, frame->child++) {
        struct sxt_field_class *child = &field->children[frame->child];
        SXT_TRY(sxt_ctf2_object(parser, member, "a member"));
        SXT_TRY(sxt_ctf2_string(parser, member, "name", CTF2_REQUIRED, &child->name));
        SXT_TRY(sxt_ctf2_add_member(parser, member));
        SXT_TRY(read_child(parser, member, "field-class", child));
    }
    return NULL;
}

static struct sxt_error *read_array(struct ctf2_parser *parser, const struct sxt_json *json,
                                    struct sxt_field_class *field)
{
    SXT_TRY(read_alignment(parser, json, "minimum-alignment", field));
    SXT_TRY(read_length(parser, json, field));
    SXT_TRY(make_children(parser, 1, field));
    return read_child(parser, json, "element-field-class", field->children);
}

// `holder` is an option, or an optional itself.
static struct sxt_error *read_choice(struct ctf2_parser *parser, const struct sxt_json *holder,
                                     enum sxt_field_kind selector, struct sxt_field_class *child)
{
    static const struct sxt_range when_true = {1, 1};
    child->chosen_by = (struct sxt_ranges){&when_true, 1};
    if (selector != SXT_FIELD_BOOL) {
        const struct sxt_json *ranges = NULL;
        SXT_TRY(
            sxt_ctf2_get(parser, holder, "selector-field-ranges", SXT_JSON_ARRAY, CTF2_REQUIRED, &ranges));
        SXT_TRY(sxt_ctf2_ranges(parser, ranges, selector == SXT_FIELD_SIGNED, &child->chosen_by));
    }
    return read_child(parser, holder, "field-class", child);
}

struct option_range {
    uint64_t low, high; // With the sign bit flipped if signed, so that all compare as unsigned.
    uint32_t option;
};

static int lowest_first(const void *left, const void *right)
{
    return SXT_COMPARE(((const struct option_range *)left)->low, ((const struct option_range *)right)->low);
}

// If two options claimed one value, choosing either would be a guess.
static struct sxt_error *check_options_apart(const struct sxt_field_class *variant)
{
    SXT_AUTO_ARRAY(struct option_range) all = {0};
    uint64_t flip = (uint64_t)variant->signed_source << 63;
    for (uint32_t i = 0; i < variant->child_count; i++) {
        struct sxt_ranges ranges = variant->children[i].chosen_by;
        for (size_t j = 0; j < ranges.count; j++)
            SXT_TRY(SXT_PUSH(
                &all, (struct option_range){ranges.items[j].low ^ flip, ranges.items[j].high ^ flip, i}));
    }
    SXT_SORT(&all, lowest_first);
    for (size_t i = 1, farthest = 0; i < all.count; i++) {
        const struct option_range *earlier = &all.items[farthest], *range = &all.items[i];
        if (range->low <= earlier->high && range->option != earlier->option)
            return sxt_fail(SXT_E_CORRUPT, "the selector ranges of two options of this variant overlap");
        farthest = range->high > earlier->high ? i : farthest;
    }
    return NULL;
}

static struct sxt_error *read_selected(struct ctf2_parser *parser, const struct sxt_json *json,
                                       struct sxt_field_class *field)
{
    enum sxt_field_kind selector;
    SXT_TRY(sxt_ctf2_locate(parser, json, "selector-field-location", &selector));
    field->signed_source = selector == SXT_FIELD_SIGNED;
    field->alignment = 1;
    if (field->kind == SXT_FIELD_OPTIONAL) {
        SXT_TRY(make_children(parser, 1, field));
        return read_choice(parser, json, selector, field->children);
    }
    const struct sxt_json *options = NULL;
    SXT_TRY(sxt_ctf2_get(parser, json, "options", SXT_JSON_ARRAY, CTF2_REQUIRED, &options));
    if (!options->count || selector == SXT_FIELD_BOOL)
        return sxt_fail(SXT_E_CORRUPT, "a variant needs an integer selector and at least one option");
    SXT_TRY(make_children(parser, options->count, field));
    struct ctf2_frame *frame = &parser->frames[parser->depth - 1];
    for (const struct sxt_json *option = options->first; option; option = option->next, frame->child++) {
        SXT_TRY(sxt_ctf2_object(parser, option, "an option"));
        SXT_TRY(sxt_ctf2_string(parser, option, "name", CTF2_OPTIONAL, &field->children[frame->child].name));
        SXT_TRY(read_choice(parser, option, selector, &field->children[frame->child]));
    }
    return check_options_apart(field);
}

static struct sxt_error *read_by_kind(struct ctf2_parser *parser, const struct sxt_json *json,
                                      struct sxt_field_class *field)
{
    if (sxt_field_is_number(field))
        return read_number(parser, json, field);
    if (!sxt_field_is_compound(field))
        return read_bytes(parser, json, field);
    if (field->kind == SXT_FIELD_STRUCT)
        return read_struct(parser, json, field);
    return field->kind == SXT_FIELD_ARRAY ? read_array(parser, json, field)
                                          : read_selected(parser, json, field);
}

struct sxt_error *sxt_ctf2_expand_alias(struct ctf2_parser *parser, const struct sxt_json *value,
                                        const struct sxt_json **ret)
{
    if (value->kind == SXT_JSON_STRING) {
        struct sxt_str name = sxt_str(value->string);
        SXT_TRY(sxt_ctf2_spend(parser, value, name.length));
        uint32_t number = sxt_interner_find(&parser->alias_names, name);
        if (number == SXT_NONE)
            return sxt_ctf2_fail(parser, value, "no earlier fragment declares the alias `%.100s`",
                                 value->string);
        value = parser->aliases.items[number];
    }
    *ret = value;
    return sxt_ctf2_object(parser, value, "a field class");
}

static struct sxt_error *read_field(struct ctf2_parser *parser, const struct sxt_json *json,
                                    struct sxt_field_class *field)
{
    int type = 0;
    SXT_TRY(sxt_ctf2_expand_alias(parser, json, &json));
    SXT_TRY(read_word(parser, json, "type", CTF2_REQUIRED, type_names, &type));
    field->kind = types[type].kind;
    field->extent = types[type].extent;
    field->alignment = 8;
    field->base = 10;
    parser->frames[parser->depth++] = (struct ctf2_frame){field, 0};
    SXT_TRY(sxt_ctf2_place(parser, json, read_by_kind(parser, json, field)));
    parser->depth--;
    return read_roles(parser, json, field);
}

const char *const sxt_ctf2_root_keys[SXT_SCOPE_COUNT] = {
    "packet-header-field-class",       "packet-context-field-class",
    "event-record-header-field-class", "event-record-common-context-field-class",
    "specific-context-field-class",    "payload-field-class"};

struct sxt_error *sxt_ctf2_root(struct ctf2_parser *parser, const struct sxt_json *fragment,
                                enum sxt_scope scope, struct sxt_field_class **ret)
{
    const char *key = sxt_ctf2_root_keys[scope];
    const struct sxt_json *json = sxt_json_get(fragment, key);
    parser->scope = scope;
    parser->roots[scope] = NULL;
    if (!json)
        return NULL;
    SXT_TRY(sxt_ctf2_expand_alias(parser, json, &json));
    const struct sxt_json *type = sxt_json_get(json, "type");
    if (!type || type->kind != SXT_JSON_STRING || strcmp(type->string, "structure") != 0)
        return sxt_ctf2_fail(parser, json, "`%s` must be a structure", key);
    SXT_TRY(sxt_builder_fields(parser->builder, 1, 1, ret));
    parser->roots[scope] = *ret;
    return read_field(parser, json, *ret);
}
