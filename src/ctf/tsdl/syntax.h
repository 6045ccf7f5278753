// syntax.h: a TSDL text once it is parsed. Names are numbers, and places are byte offsets in the text.
// All of it is thrown away when the classes are built, but for what is put in the trace's arena.
#pragma once

#include "base/intern.h"
#include "ctf/builder.h"

// Words with a meaning somewhere. None is reserved, since producers use them all as names.
// clang-format off
#define TSDL_WORDS(X)                                                                                        \
    X(EMPTY, "") X(ABSOLUTE, "absolute") X(ALIGN, "align") X(BASE, "base") X(BYTE_ORDER, "byte_order")       \
    X(CALLSITE, "callsite") X(CLOCK, "clock") X(CONST, "const") X(CONTEXT, "context")                        \
    X(DESCRIPTION, "description") X(EMF_URI, "model.emf.uri") X(ENCODING, "encoding") X(ENUM, "enum")        \
    X(ENV, "env") X(EVENT, "event") X(EVENT_CONTEXT, "event.context") X(EVENT_HEADER, "event.header")        \
    X(EXP_DIG, "exp_dig") X(FIELDS, "fields") X(FLOATING_POINT, "floating_point") X(FREQ, "freq")            \
    X(HEADER, "header") X(ID, "id") X(INT, "int") X(INTEGER, "integer") X(LOGLEVEL, "loglevel")              \
    X(MAJOR, "major") X(MANT_DIG, "mant_dig") X(MAP, "map") X(MINOR, "minor") X(NAME, "name")                \
    X(OFFSET, "offset") X(OFFSET_S, "offset_s") X(PACKET, "packet") X(PACKET_CONTEXT, "packet.context")      \
    X(PACKET_HEADER, "packet.header") X(PRECISION, "precision") X(SIGNED, "signed") X(SIZE, "size")          \
    X(STAR, "*") X(STREAM, "stream") X(STREAM_ID, "stream_id") X(STRING, "string") X(STRUCT, "struct")       \
    X(TRACE, "trace") X(TRACER_NAME, "tracer_name") X(TYPEALIAS, "typealias") X(TYPEDEF, "typedef")          \
    X(UUID, "uuid") X(VALUE, "value") X(VARIANT, "variant")
// clang-format on

#define TSDL_WORD_NUMBER(name, text) WORD_##name,
// The first names. WORD_EMPTY is 0, and also stands for no name.
enum tsdl_word { TSDL_WORDS(TSDL_WORD_NUMBER) };

// What is known of one name.
struct tsdl_name {
    const struct tsdl_type *type; // What it stands for in the current scope. A tag's name is "struct x".
    const char *kept;             // Its copy in the trace's arena, once one was needed.
    uint32_t scope;               // How deep the declaration of `type` lies.
    uint32_t bare, escaped;       // The name without, and with, one more leading underscore; or 0.
    uint32_t last_list, position; // The last list of members that held it, and where.
};

// Names joined by dots.
struct tsdl_path {
    const uint32_t *parts;
    uint32_t count, at;
};

// A member of a structure, an option of a variant, or (with no type) a label of an enumeration.
struct tsdl_member {
    const struct tsdl_type *type;
    uint32_t name, at;
    uint32_t shown; // The name that users see.
};

struct tsdl_members {
    struct tsdl_member *items;
    uint32_t count;
    uint32_t number; // Of this list, from 1.
};

enum tsdl_order { ORDER_NATIVE, ORDER_LITTLE, ORDER_BIG };

struct tsdl_type {
    uint8_t kind;  // enum sxt_field_kind
    uint8_t order; // enum tsdl_order
    uint8_t base;
    bool encoded; // An integer that is a character.
    uint32_t alignment, at;
    uint32_t clock;             // The name of the clock that an integer is mapped to, or 0.
    uint64_t length;            // Bits of a number, or elements of an array.
    struct tsdl_path reference; // A sequence's length or a variant's tag.
    struct tsdl_members members;
    union {
        const struct tsdl_type *element;
        const struct sxt_mapping *mappings; // One for each label, in the trace's arena.
    };
};

// A `stream` or `event` block.
struct tsdl_block {
    uint64_t id, stream_id;
    bool has_stream_id;
    int log_level;
    uint32_t at, name, emf_uri;
    const struct tsdl_type *roots[SXT_SCOPE_COUNT];
};

// All the blocks of one kind.
struct tsdl_blocks {
    struct tsdl_block *items;
    size_t count, capacity;
    struct sxt_map by_ids; // From a hash of a block's ids to its index.
};

struct tsdl_syntax {
    const char *path;
    struct sxt_str text;
    struct sxt_builder *builder;
    bool packets_name_stream; // Set by lowering.
    struct sxt_arena arena;
    size_t declarations, compared;

    struct sxt_interner interner;
    SXT_ARRAY(struct tsdl_name) names; // By number.
    struct sxt_map long_lists;         // From a list's number and a name to the position in that list.
    uint32_t list_count;

    bool has_trace;
    enum tsdl_order order;
    const struct tsdl_type *packet_header;
    struct tsdl_blocks streams, events;
    SXT_ARRAY(struct sxt_clock_class *) clocks;
    struct sxt_map clock_names, env_names; // To indexes of `clocks`, and of the builder's `env`.
};

SXT_MUST_USE struct sxt_error *sxt_tsdl_syntax_init(struct tsdl_syntax *syntax);
void sxt_tsdl_syntax_deinit(struct tsdl_syntax *syntax);

// Gives `err`, which may be NULL, the file, line and column of `at`.
SXT_MUST_USE struct sxt_error *sxt_tsdl_place(const struct tsdl_syntax *syntax, uint32_t at,
                                              struct sxt_error *err);
SXT_ERROR_MAKER SXT_PRINTF(3, 4) struct sxt_error *sxt_tsdl_fail(const struct tsdl_syntax *syntax,
                                                                 uint32_t at, const char *format, ...);
// Counts one more thing that takes memory, and fails past the limit.
SXT_MUST_USE struct sxt_error *sxt_tsdl_count(struct tsdl_syntax *syntax, uint32_t at);

SXT_MUST_USE struct sxt_error *sxt_tsdl_intern(struct tsdl_syntax *syntax, struct sxt_str text,
                                               uint32_t *ret);
SXT_MUST_USE struct sxt_error *sxt_tsdl_join(struct tsdl_syntax *syntax, const uint32_t *parts, size_t count,
                                             char separator, uint32_t *ret);
// The name as text that lives as long as the trace class.
SXT_MUST_USE struct sxt_error *sxt_tsdl_keep(struct tsdl_syntax *syntax, uint32_t name, const char **ret);
// Links a name that starts with an underscore to its bare form.
SXT_MUST_USE struct sxt_error *sxt_tsdl_link_bare(struct tsdl_syntax *syntax, uint32_t name);

static inline const char *sxt_tsdl_text(const struct tsdl_syntax *syntax, uint32_t name)
{
    return syntax->interner.strings.items[name].data;
}

// For a message: the name, cut short and safe for a terminal.
const char *sxt_tsdl_quote(struct tsdl_syntax *syntax, uint32_t name);

// Makes a list of the distinct names among `items`, in order of first appearance. Afterwards each name's
// `position` is its place in the list.
SXT_MUST_USE struct sxt_error *sxt_tsdl_list(struct tsdl_syntax *syntax, const struct tsdl_member *items,
                                             size_t count, struct tsdl_members *ret);
// The position of exactly this name, or SXT_NONE.
uint32_t sxt_tsdl_find(const struct tsdl_syntax *syntax, const struct tsdl_members *list, uint32_t name);
// `_x` for `x` and `x` for `_x`, which name the same thing unless both are declared; or 0.
uint32_t sxt_tsdl_twin(const struct tsdl_syntax *syntax, uint32_t name);

// Whether two declarations mean the same. A type may be NULL.
bool sxt_tsdl_same_type(struct tsdl_syntax *syntax, const struct tsdl_type *a, const struct tsdl_type *b);
bool sxt_tsdl_same_block(struct tsdl_syntax *syntax, const struct tsdl_block *a, const struct tsdl_block *b);
