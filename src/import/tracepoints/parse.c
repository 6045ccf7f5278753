// Reads the text of a `format` file, which kernel/trace/trace_events.c writes.
#include "import/tracepoints/take.h"
#include "import/tracepoints/tracepoint.h"

// Offsets within a record have 16 bits.
enum { LARGEST_RECORD = 1 << 16, MOST_FIELDS = 512 };

// The size of an integer type by its name, or 0.
static unsigned size_of_type(struct sxt_str type, unsigned long_size)
{
    static const struct {
        const char *part;
        unsigned size;
    } sizes[] = {{"long long", 8}, {"64", 8},    {"32", 4},   {"16", 2},   {"8", 1},
                 {"char", 1},      {"short", 2}, {"bool", 1}, {"pid_t", 4}};
    if (sxt_str_find(type, "*"))
        return long_size;
    if (sxt_str_find(type, "struct ") || sxt_str_find(type, "union "))
        return 0;
    for (size_t i = 0; i < SXT_COUNT(sizes); i++) {
        if (sxt_str_find(type, sizes[i].part))
            return sizes[i].size;
    }
    return sxt_str_find(type, "long") || sxt_str_find(type, "size_t") ? long_size
           : sxt_str_find(type, "int")                                ? 4
                                                                      : 0;
}

static bool is_integer_size(uint64_t size)
{
    return size == 1 || size == 2 || size == 4 || size == 8;
}

static bool take_attribute(struct sxt_str *line, const char *name, uint64_t *ret)
{
    sxt_take_blanks(line);
    return sxt_take_literal(line, name) && sxt_take_digits(line, 10, ret) && sxt_take_literal(line, ";");
}

// `bounds` is what follows the first bracket after the name.
static void settle_array(struct sxt_tracepoint_field *field, struct sxt_str type, struct sxt_str bounds,
                         unsigned long_size)
{
    sxt_take_literal(&type, "const ");
    type = sxt_str_trim(sxt_take_until(&type, '['));
    field->is_array = true;
    field->is_text = sxt_str_is(type, "char") || !type.length;
    uint64_t size = size_of_type(type, long_size), count;
    if (sxt_take_digits(&bounds, 10, &count) && sxt_str_is(bounds, "]") && count && field->size &&
        field->size % count == 0 && is_integer_size(field->size / count))
        size = field->size / count;
    if (!size || field->is_text || (field->place == SXT_IN_PLACE && field->size % size))
        size = 1;
    field->element_size = (uint8_t)size;
}

bool sxt_tracepoint_field_parse(struct sxt_str line, unsigned long_size, struct sxt_str *name,
                                struct sxt_tracepoint_field *ret)
{
    sxt_take_blanks(&line);
    if (!sxt_take_literal(&line, "field:") && !sxt_take_literal(&line, "field special:"))
        return false;
    struct sxt_str type = sxt_str_trim(sxt_take_until(&line, ';')), bounds = {0};
    uint64_t offset, size, is_signed = 0;
    if (!take_attribute(&line, "offset:", &offset) || !take_attribute(&line, "size:", &size) ||
        offset > LARGEST_RECORD || size > LARGEST_RECORD - offset)
        return false;
    take_attribute(&line, "signed:", &is_signed);
    *ret = (struct sxt_tracepoint_field){.offset = (uint32_t)offset, .size = (uint32_t)size};
    ret->is_signed = is_signed;
    ret->place = sxt_take_literal(&type, "__data_loc")  ? SXT_DATA_LOC
                 : sxt_take_literal(&type, "__rel_loc") ? SXT_REL_LOC
                 : size                                 ? SXT_IN_PLACE
                                                        : SXT_TO_END;
    if (type.length && sxt_str_end(type)[-1] == ']') {
        bounds = type;
        type = sxt_str_trim(sxt_take_until(&bounds, '['));
    }
    const char *end = sxt_str_end(type);
    while (type.length && sxt_is_word_character(sxt_str_end(type)[-1]))
        type.length--;
    *name = sxt_str_between(sxt_str_end(type), end);
    type = sxt_str_trim(type);
    ret->is_address = sxt_str_find(type, "*");
    if (ret->place == SXT_IN_PLACE && !bounds.data && is_integer_size(size))
        ret->element_size = (uint8_t)size;
    else
        settle_array(ret, type, bounds, long_size);
    bool located = ret->place == SXT_DATA_LOC || ret->place == SXT_REL_LOC;
    return name->length && (!located || size == 4);
}

static struct sxt_error *parse_field(struct sxt_arena *arena, struct sxt_str line, unsigned long_size,
                                     struct sxt_tracepoint *tracepoint)
{
    struct sxt_tracepoint_field field;
    struct sxt_str name;
    if (!sxt_tracepoint_field_parse(line, long_size, &name, &field))
        return sxt_fail(SXT_E_CORRUPT, "the format of an event has a field that makes no sense");
    if (sxt_str_starts(name, "common_") && !tracepoint->field_count)
        return NULL;
    field.name = SXT_TRY_ALLOC(sxt_arena_copy(arena, name.data, name.length));
    tracepoint->fields[tracepoint->field_count++] = field;
    return NULL;
}

struct sxt_error *sxt_tracepoint_parse(struct sxt_arena *arena, struct sxt_str format, unsigned long_size,
                                       struct sxt_tracepoint *ret)
{
    struct sxt_str name = sxt_take_until(&format, '\n'), id_line = sxt_take_until(&format, '\n');
    uint64_t id;
    if (!sxt_take_literal(&name, "name: ") || !sxt_take_literal(&id_line, "ID: ") ||
        !sxt_take_digits(&id_line, 10, &id) || id > UINT16_MAX)
        return sxt_fail(SXT_E_CORRUPT, "the format of an event lacks its name or its id");
    struct sxt_tracepoint_field fields[MOST_FIELDS];
    struct sxt_tracepoint found = {.id = (uint32_t)id, .fields = fields};
    found.name = SXT_TRY_ALLOC(sxt_arena_copy(arena, name.data, name.length));
    while (format.length && !sxt_str_starts(format, "print fmt:")) {
        struct sxt_str line = sxt_str_trim(sxt_take_until(&format, '\n'));
        if (!line.length || sxt_str_is(line, "format:"))
            continue;
        if (found.field_count == MOST_FIELDS)
            return sxt_fail(SXT_E_CORRUPT, "the format of an event has more than %d fields", MOST_FIELDS);
        SXT_TRY(parse_field(arena, line, long_size, &found));
    }
    *ret = found;
    ret->fields = SXT_TRY_ALLOC(sxt_arena_copy(arena, fields, found.field_count * sizeof(*fields)));
    return sxt_tracepoint_plan(arena, ret);
}
