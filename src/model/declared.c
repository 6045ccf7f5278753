#include "model/declared.h"

#include "base/hash.h"

struct sxt_declared {
    enum sxt_verb verb;
    const struct sxt_declaration *declaration;
    const struct sxt_term *parts[SXT_PARTS]; // NULL where there is none.
    struct sxt_term comm;                    // Null if the thread is not the event's own.
};

static bool lacks_level(const struct sxt_term *path)
{
    return path && SXT_ANY(i, path->part_count,
                           path->parts[i].kind == SXT_TERM_CONSTANT && path->parts[i].value.kind == SXT_NULL);
}

struct sxt_error *sxt_declared_compile(struct sxt_arena *arena, const struct sxt_binding *binding,
                                       const struct sxt_statement *statement, const struct sxt_declared **ret)
{
    static const struct sxt_syntax tid = {SXT_SYNTAX_BUILTIN, .builtin = SXT_BUILTIN_TID},
                                   comm = {SXT_SYNTAX_BUILTIN, .builtin = SXT_BUILTIN_COMM};
    const struct sxt_declaration *declaration = statement->declaration;
    struct sxt_declared *made = SXT_TRY_NEW(arena, struct sxt_declared);
    *made = (struct sxt_declared){statement->verb, .declaration = declaration};
    for (size_t i = 0; i < SXT_PARTS; i++) {
        const struct sxt_syntax *part = declaration->parts[i] ?: i == SXT_PART_THREAD ? &tid : NULL;
        struct sxt_term *term = part ? SXT_TRY_NEW(arena, struct sxt_term) : NULL;
        SXT_TRY(part ? sxt_term_compile(arena, part, binding->cls, binding->host->name, NULL, term) : NULL);
        made->parts[i] = term;
    }
    if (!declaration->parts[SXT_PART_THREAD])
        SXT_TRY(sxt_term_compile(arena, &comm, binding->cls, binding->host->name, NULL, &made->comm));
    *ret = lacks_level(made->parts[SXT_PART_TO]) ? NULL : made;
    return NULL;
}

struct telling {
    const struct sxt_declared *declared;
    const struct sxt_evaluator *evaluator;
    char digits[4][SXT_DIGITS_ROOM]; // For each text.
};

static struct sxt_value value_of(const struct telling *telling, const struct sxt_term *term)
{
    return term ? telling->evaluator->value(telling->evaluator->context, term) : sxt_null();
}

static struct sxt_str text_of(const struct telling *telling, const struct sxt_term *term, char *digits)
{
    struct sxt_value value = value_of(telling, term);
    return value.kind == SXT_NULL ? sxt_str("") : sxt_value_text(&value, digits);
}

// Or INT64_MIN, which is neither a time nor a thread.
static int64_t integer_of(const struct telling *telling, enum sxt_declared_part part)
{
    struct sxt_value value = value_of(telling, telling->declared->parts[part]);
    return sxt_value_is_integer(&value) ? value.i : INT64_MIN;
}

// 0 if a level is unknown. As in the state, a number is the same level as its digits.
static uint64_t key_of(const struct telling *telling, const struct sxt_term *path)
{
    uint64_t key = 0;
    for (size_t i = 0; path && i < path->part_count; i++) {
        struct sxt_value level = value_of(telling, &path->parts[i]);
        if (level.kind == SXT_NULL)
            return 0;
        char digits[SXT_DIGITS_ROOM];
        struct sxt_str text = sxt_value_text(&level, digits);
        key = sxt_hash_bytes(text.data, text.length, key + 1) ?: 1;
    }
    return key;
}

static struct sxt_error *tell_span(struct telling *telling, const struct sxt_model_observer *observer)
{
    const struct sxt_declaration *declaration = telling->declared->declaration;
    const struct sxt_term *const *parts = telling->declared->parts;
    enum sxt_verb verb = telling->declared->verb;
    sxt_ns now = telling->evaluator->now;
    struct sxt_value fields[SXT_MAX_SPAN_FIELDS];
    struct sxt_span_mark mark = {
        verb == SXT_VERB_BEGIN ? SXT_MARK_BEGIN
        : verb == SXT_VERB_END ? SXT_MARK_END
                               : SXT_MARK_WHOLE,
        verb == SXT_VERB_SPAN ? integer_of(telling, SXT_PART_SINCE) : now,
        now,
        integer_of(telling, SXT_PART_THREAD),
        .key = key_of(telling, parts[SXT_PART_TO]),
        .any_thread = declaration->any_thread,
    };
    if (!mark.key || mark.time == SXT_NO_TIME)
        return NULL;
    if (verb == SXT_VERB_END)
        return observer->span(observer->context, &mark, 0);
    mark.name = text_of(telling, parts[SXT_PART_NAME], telling->digits[0]);
    if (!mark.name.length)
        mark.name = text_of(telling, parts[SXT_PART_TO]->parts, telling->digits[0]);
    mark.label = text_of(telling, parts[SXT_PART_LABEL], telling->digits[1]);
    mark.comm = text_of(telling, &telling->declared->comm, telling->digits[2]);
    mark.field_names = declaration->field_names;
    mark.fields = fields;
    for (; mark.field_count < declaration->field_count; mark.field_count++)
        fields[mark.field_count] = value_of(telling, parts[SXT_PART_FIELDS + mark.field_count]);
    sxt_ns period = integer_of(telling, SXT_PART_PERIOD);
    return observer->span(observer->context, &mark, SXT_MAX(period, 0));
}

static struct sxt_message_place place_of(const struct telling *telling, enum sxt_declared_part part,
                                         enum sxt_taking taking)
{
    const struct sxt_term *const *parts = telling->declared->parts;
    struct sxt_message_place place = {key_of(telling, parts[part]), integer_of(telling, part + 1), taking};
    place.key = parts[part + 1] && place.at == SXT_NO_TIME ? 0 : place.key;
    return place;
}

static struct sxt_error *tell_step(struct telling *telling, const struct sxt_model_observer *observer)
{
    const struct sxt_declared *declared = telling->declared;
    const struct sxt_declaration *declaration = declared->declaration;
    struct sxt_message_step step = {
        telling->evaluator->now,
        integer_of(telling, SXT_PART_THREAD),
        {place_of(telling, SXT_PART_FROM, declaration->takings[0]),
         place_of(telling, SXT_PART_OR, declaration->takings[1])},
        place_of(telling, SXT_PART_TO, SXT_TAKE_OLDEST),
        declaration->may_be_new,
        declared->verb == SXT_VERB_RECEIVE,
        text_of(telling, declared->parts[SXT_PART_NAME], telling->digits[0]),
        text_of(telling, declared->parts[SXT_PART_LABEL], telling->digits[1]),
        text_of(telling, &declared->comm, telling->digits[2]),
        text_of(telling, declared->parts[SXT_PART_TO] ? declared->parts[SXT_PART_TO]->parts : NULL,
                telling->digits[3]),
    };
    return observer->step(observer->context, &step);
}

struct sxt_error *sxt_declared_tell(const struct sxt_declared *declared,
                                    const struct sxt_evaluator *evaluator,
                                    const struct sxt_model_observer *observer)
{
    struct telling telling;
    telling.declared = declared;
    telling.evaluator = evaluator;
    if (declared->verb == SXT_VERB_NOTE)
        return observer->note(observer->context,
                              text_of(&telling, declared->parts[SXT_PART_NAME], telling.digits[0]));
    return declared->verb < SXT_VERB_SEND ? tell_span(&telling, observer) : tell_step(&telling, observer);
}
