// parser.h: what the parts of the CTF 2 front end share. fragments.c reads the classes, fields.c their field
// classes, locations.c links lengths and selectors to their fields, and properties.c checks each JSON value
// on the way.
#pragma once

#include "base/intern.h"
#include "ctf/builder.h"
#include "ctf/ctf2/json.h"

// A field class that is being filled in, and which of its children is.
struct ctf2_frame {
    struct sxt_field_class *field;
    uint32_t child;
};

struct ctf2_parser {
    struct sxt_json_source source;
    struct sxt_builder *builder;
    uint64_t work_left; // Aliases let a small text ask for much work, so all of it is counted.

    struct sxt_interner alias_names, clock_ids;
    SXT_ARRAY(const struct sxt_json *) aliases; // By the name's number. Each use reads the JSON afresh.
    SXT_ARRAY(struct sxt_clock_class *) clocks; // By the id's number.
    struct sxt_map members;                     // Of large structures: from parent and name to the index.
    bool has_preamble, has_trace_class;

    struct sxt_owner owner;
    enum sxt_scope scope;
    struct sxt_field_class *roots[SXT_SCOPE_COUNT];
    struct ctf2_frame frames[SXT_MAX_DEPTH + 1];
    unsigned depth;
};

SXT_ERROR_MAKER SXT_PRINTF(3, 4) struct sxt_error *sxt_ctf2_fail(const struct ctf2_parser *parser,
                                                                 const struct sxt_json *at,
                                                                 const char *format, ...);
// Gives `err`, which may be NULL, the place of `at` unless it has one.
SXT_MUST_USE struct sxt_error *sxt_ctf2_place(const struct ctf2_parser *parser, const struct sxt_json *at,
                                              struct sxt_error *err);
SXT_MUST_USE struct sxt_error *sxt_ctf2_spend(struct ctf2_parser *parser, const struct sxt_json *at,
                                              uint64_t work);

enum ctf2_need { CTF2_OPTIONAL, CTF2_REQUIRED };

// These check the property's kind. An optional one that is absent leaves *ret alone, so that can hold its
// default.
SXT_MUST_USE struct sxt_error *sxt_ctf2_get(const struct ctf2_parser *parser, const struct sxt_json *object,
                                            const char *key, enum sxt_json_kind kind, enum ctf2_need need,
                                            const struct sxt_json **ret);
SXT_MUST_USE struct sxt_error *sxt_ctf2_unsigned(const struct ctf2_parser *parser,
                                                 const struct sxt_json *object, const char *key,
                                                 enum ctf2_need need, uint64_t *ret);
// The string is copied into the trace class.
SXT_MUST_USE struct sxt_error *sxt_ctf2_string(struct ctf2_parser *parser, const struct sxt_json *object,
                                               const char *key, enum ctf2_need need, const char **ret);
// Which of `words` the string `value` is. NULL ends them; `what` names them in the error.
SXT_MUST_USE struct sxt_error *sxt_ctf2_word(const struct ctf2_parser *parser, const struct sxt_json *value,
                                             const char *what, const char *const *words, int *ret);
SXT_MUST_USE struct sxt_error *sxt_ctf2_ranges(struct ctf2_parser *parser, const struct sxt_json *set,
                                               bool is_signed, struct sxt_ranges *ret);
// Checks that `value` is an object that uses no extension, since any may change the format.
SXT_MUST_USE struct sxt_error *sxt_ctf2_object(struct ctf2_parser *parser, const struct sxt_json *value,
                                               const char *what);

// Reads the root structure of `scope`, if the fragment has one, into `roots` and *ret.
SXT_MUST_USE struct sxt_error *sxt_ctf2_root(struct ctf2_parser *parser, const struct sxt_json *fragment,
                                             enum sxt_scope scope, struct sxt_field_class **ret);
// The JSON object of a field class, which `value` is or names.
SXT_MUST_USE struct sxt_error *sxt_ctf2_expand_alias(struct ctf2_parser *parser, const struct sxt_json *value,
                                                     const struct sxt_json **ret);

// Makes the member that is being filled in findable by its name, and refuses a namesake.
SXT_MUST_USE struct sxt_error *sxt_ctf2_add_member(struct ctf2_parser *parser, const struct sxt_json *at);
// Follows the location in property `key` of the field class being filled in, and sets its `source`. Gives the
// kind of the field that it leads to.
SXT_MUST_USE struct sxt_error *sxt_ctf2_locate(struct ctf2_parser *parser, const struct sxt_json *json,
                                               const char *key, enum sxt_field_kind *ret);

#ifdef __clang_analyzer__
#define sxt_ctf2_fail(...) sxt_surely(sxt_ctf2_fail(__VA_ARGS__))
#endif
