// source.h: a model as it was written, before it has met a trace: handlers, each a pattern of event names
// with statements. All of it lives in the source's arena.
#pragma once

#include "base/array.h"
#include "expr/syntax.h"
#include "model/fsm.h"
#include "model/observer.h"

enum {
    SXT_MAX_MODEL_BYTES = 4 << 20,
    SXT_MAX_MODEL_HANDLERS = 10000,
    SXT_MAX_MODEL_DEFINITIONS = 100,
    SXT_MAX_MODEL_PIECES = 200000, // After aliases and locations have been expanded.
};

#define SXT_COMMENT_ADVICE                                                                                   \
    "` #` starts a YAML comment here; to keep it, put single quotes around the whole text"

// Where something was written.
struct sxt_origin {
    uint64_t line, column; // From 1; 0 where there is no file to point into.
    const char *text;      // What the syntax trees' offsets count in, as it is after unquoting.
    bool pieced;           // `text` was put together from several places, and cannot be found in the file.
    bool cut;              // A YAML comment ends it.
};

enum sxt_verb {
    SXT_VERB_SET,
    SXT_VERB_ADD,
    SXT_VERB_SUBTRACT,
    SXT_VERB_PUSH,
    SXT_VERB_POP,
    SXT_VERB_CLEAR,
    SXT_VERB_IF,
    SXT_VERB_GO,      // Ends a transition. Its value is the number of the next state.
    SXT_VERB_SEGMENT, // Its value is a list (fsm.h).
    // These change no state, and have a declaration.
    SXT_VERB_BEGIN,
    SXT_VERB_END,
    SXT_VERB_SPAN, // A whole one, from SXT_PART_SINCE to the event.
    SXT_VERB_SEND,
    SXT_VERB_PASS,
    SXT_VERB_RECEIVE,
    SXT_VERB_NOTE, // Its text is SXT_PART_NAME.
};

static inline bool sxt_verb_declares(enum sxt_verb verb)
{
    return verb >= SXT_VERB_BEGIN;
}

enum sxt_declared_part {
    // Paths, each followed by its time. That of a span ties its end to its beginning, and is SXT_PART_TO.
    SXT_PART_FROM,
    SXT_PART_FROM_AT,
    SXT_PART_OR,
    SXT_PART_OR_AT,
    SXT_PART_TO,
    SXT_PART_TO_AT,
    SXT_PART_NAME, // For a span it may be NULL, and is then the first level of the path.
    SXT_PART_LABEL,
    SXT_PART_PERIOD,
    SXT_PART_SINCE,
    SXT_PART_THREAD, // NULL for $tid. For a span, null is no thread.
    SXT_PART_FIELDS,
    SXT_PARTS = SXT_PART_FIELDS + SXT_MAX_SPAN_FIELDS,
};

// What an event means for a span or a message.
struct sxt_declaration {
    const struct sxt_syntax *parts[SXT_PARTS]; // NULL where there is none.
    const char *field_names[SXT_MAX_SPAN_FIELDS];
    size_t field_count;
    enum sxt_taking takings[2]; // At SXT_PART_FROM and SXT_PART_OR.
    bool may_be_new;            // A message starts here if none is found.
    bool any_thread;            // The span may end on another thread.
};

enum sxt_cast { SXT_CAST_NONE, SXT_CAST_INT32, SXT_CAST_INT64, SXT_CAST_FLOAT, SXT_CAST_STRING };

struct sxt_statement {
    enum sxt_verb verb;
    enum sxt_cast cast;
    const struct sxt_syntax *target;           // An attribute; NULL for `if`.
    const struct sxt_syntax *value;            // The condition of an `if`; NULL for `pop` and `clear`.
    const struct sxt_syntax *time;             // YAML's `since` or XML's <futureTime>; or NULL.
    const struct sxt_declaration *declaration; // In place of those three.
    bool survives_loss;                        // YAML's `keep`, or a scenario's own.
    bool updates;                              // XML's `update`: the change replaces the latest one.
    const struct sxt_syntax *call;             // A list (fsm.h), if the target may be a call stack; or NULL.
    struct sxt_statement *then, *otherwise, *next;
    struct sxt_origin origin;
};

struct sxt_handler {
    const char *pattern;
    struct sxt_origin origin;
    struct sxt_statement *statements;
    struct sxt_transition transition;
    bool required; // The model makes no sense for a trace without these events.
};

// The last choice of a definition, whose fields some event must have.
struct sxt_fallback {
    const struct sxt_syntax *syntax;
    struct sxt_origin origin;
};

struct sxt_source {
    const char *file;
    struct sxt_str text;
    bool is_xml; // Then Trace Compass's rules hold, and a field that no event has is only worth a warning.
    struct sxt_definitions definitions;
    SXT_ARRAY(struct sxt_fallback) fallbacks;
    SXT_ARRAY(struct sxt_handler) handlers;
    SXT_ARRAY(struct sxt_error *) warnings;
    size_t pieces;
    struct sxt_arena arena;
};

void sxt_source_deinit(struct sxt_source *source);
SXT_DEFINE_AUTO_VALUE(sxt_source)

// Fills a zeroed source from YAML or XML, whichever `text` is. Both arguments are copied.
SXT_MUST_USE struct sxt_error *sxt_source_read(struct sxt_source *source, const char *file,
                                               struct sxt_str text);

// The rest is for the readers of each format.
SXT_MUST_USE struct sxt_error *sxt_source_read_yaml(struct sxt_source *source);
SXT_MUST_USE struct sxt_error *sxt_source_read_xml(struct sxt_source *source);

SXT_MUST_USE struct sxt_error *sxt_source_add_handler(struct sxt_source *source, struct sxt_handler handler);
// Takes `warning`.
SXT_MUST_USE struct sxt_error *sxt_source_warn(struct sxt_source *source, struct sxt_error *warning);
// Counts pieces against the limit.
SXT_MUST_USE struct sxt_error *sxt_source_spend(struct sxt_source *source, struct sxt_origin origin,
                                                size_t pieces);

// Parses `origin.text`, statements with `;` or new lines between them. They go at **tail, which moves on.
SXT_MUST_USE struct sxt_error *sxt_parse_statements(struct sxt_source *source, struct sxt_origin origin,
                                                    struct sxt_statement ***tail);

// Gives `name.text` to the first of the expressions `choices` that an event has.
SXT_MUST_USE struct sxt_error *sxt_parse_definition(struct sxt_source *source, struct sxt_origin name,
                                                    const struct sxt_origin *choices, size_t count);

// Without its end. Empty if there is no such line.
struct sxt_str sxt_source_line(const struct sxt_source *source, uint64_t line);

// Gives `err` its file, line and column. A column that it has already counts bytes of `origin.text`.
SXT_ERROR_MAKER struct sxt_error *sxt_source_locate(const struct sxt_source *source, struct sxt_origin origin,
                                                    struct sxt_error *err);
