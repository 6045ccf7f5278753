// Evaluates compiled terms on an event.
#include "base/names.h"
#include "expr/term.h"
#include "trace/stretches.h"

bool sxt_text_passes(struct sxt_text_test test, struct sxt_str text)
{
    return test.wild ? sxt_wildcard_match(test.text, text) : sxt_str_equal(test.text, text);
}

bool sxt_label_passes(struct sxt_text_test test, const char *label)
{
    return sxt_text_passes(test, sxt_str(label)) ||
           (*label == '_' && sxt_text_passes(test, sxt_str(label + 1)));
}

// A value that remembers the enumeration it came from.
struct operand {
    struct sxt_value value;
    const struct sxt_field_class *enumeration;
    bool unset; // An attribute without a value, which is false and equals only its like.
};

static SXT_NOINLINE bool look_up_state(const struct sxt_term *term, const struct sxt_event *event,
                                       struct sxt_expr_env *env, struct sxt_value *ret)
{
    struct sxt_str path[SXT_MAX_ATTR_DEPTH];
    char digits[SXT_MAX_ATTR_DEPTH][SXT_DIGITS_ROOM];
    for (size_t i = 0; i < term->part_count; i++) {
        *ret = sxt_term_value(&term->parts[i], event, env);
        if (ret->kind == SXT_NULL)
            return true;
        path[i] = sxt_value_text(ret, digits[i]);
    }
    env->state = event->packet->stream->trace->host->state;
    return env->state->read(env->state, &env->state_cache, event, path, term->part_count, ret);
}

static struct operand read_operand(const struct sxt_term *term, const struct sxt_event *event,
                                   struct sxt_expr_env *env)
{
    struct operand operand;
    operand.unset = false;
    if (term->kind != SXT_TERM_FIELD) {
        operand.enumeration = NULL;
        if (term->kind == SXT_TERM_ATTRIBUTE)
            operand.unset = !(env->attribute ? env->attribute(env->context, term, &operand.value)
                                             : look_up_state(term, event, env, &operand.value));
        else
            operand.value = sxt_term_value(term, event, env);
        return operand;
    }
    const struct sxt_field_class *field =
        sxt_accessor_read(term->accessor, event, &env->scratch, &operand.value);
    operand.enumeration =
        field && field->mapping_count && sxt_value_is_integer(&operand.value) ? field : NULL;
    return operand;
}

// For what compiling cannot foresee: a variant's option, or text from another field.
static bool search_labels(const struct operand *operand, struct sxt_text_test test)
{
    const struct sxt_field_class *field = operand->enumeration;
    return SXT_FIND(mapping, field->mappings, field->mapping_count,
                    sxt_mapping_holds(field, mapping, operand->value.u) &&
                        sxt_label_passes(test, mapping->label));
}

static bool has_label(const struct sxt_term *match, const struct operand *operand)
{
    if (operand->enumeration != match->left->accessor->field)
        return search_labels(operand, match->test);
    for (const struct sxt_mapping *const *label = match->labels; *label; label++) {
        if (sxt_mapping_holds(operand->enumeration, *label, operand->value.u))
            return true;
    }
    return false;
}

static SXT_COLD void make_text(struct sxt_value *value, struct sxt_expr_env *env)
{
    char *digits = value->kind == SXT_NULL ? NULL : sxt_arena_alloc(&env->scratch, SXT_DIGITS_ROOM, 1);
    if (digits)
        *value = (struct sxt_value){.kind = SXT_STRING, .s = sxt_value_text(value, digits)};
}

static enum sxt_truth match_truth(const struct sxt_term *term, const struct sxt_event *event,
                                  struct sxt_expr_env *env)
{
    struct operand subject = read_operand(term->left, event, env);
    if (subject.unset)
        return term->op != SXT_OP_EQUAL;
    if (!subject.enumeration && subject.value.kind != SXT_STRING) {
        if (env->numbers_as_text)
            make_text(&subject.value, env);
        if (subject.value.kind != SXT_STRING)
            return SXT_UNDECIDED;
    }
    bool equal =
        subject.enumeration ? has_label(term, &subject) : sxt_text_passes(term->test, subject.value.s);
    return equal == (term->op == SXT_OP_EQUAL);
}

static struct sxt_value binary_value(const struct sxt_term *term, const struct sxt_event *event,
                                     struct sxt_expr_env *env)
{
    struct operand left = read_operand(term->left, event, env), right = read_operand(term->right, event, env);
    if ((left.unset || right.unset) && sxt_op_is_equality(term->op)) {
        bool equal = left.unset == right.unset;
        bool undecided = !equal && left.value.kind == right.value.kind;
        return undecided ? sxt_null() : sxt_bool(equal == (term->op == SXT_OP_EQUAL));
    }
    const struct operand *labelled = left.enumeration ? &left : &right,
                         *other = left.enumeration ? &right : &left;
    if (labelled->enumeration && other->value.kind == SXT_STRING && sxt_op_is_equality(term->op)) {
        bool equal = search_labels(labelled, (struct sxt_text_test){.text = other->value.s});
        return sxt_bool(equal == (term->op == SXT_OP_EQUAL));
    }
    if (env->numbers_as_text && sxt_op_is_comparison(term->op) &&
        (left.value.kind == SXT_STRING) != (right.value.kind == SXT_STRING))
        make_text(left.value.kind == SXT_STRING ? &right.value : &left.value, env);
    return sxt_apply_binary(term->op, &left.value, &right.value);
}

enum sxt_truth sxt_term_truth(const struct sxt_term *term, const struct sxt_event *event,
                              struct sxt_expr_env *env)
{
    if (term->kind == SXT_TERM_RANGE)
        return sxt_term_in_range(term, event);
    if (term->kind == SXT_TERM_MATCH)
        return match_truth(term, event, env);
    if (term->kind == SXT_TERM_LOGICAL) {
        enum sxt_truth left = sxt_term_truth(term->left, event, env);
        if (left == sxt_op_decisive(term->op))
            return left;
        return sxt_apply_logical(term->op, left, sxt_term_truth(term->right, event, env));
    }
    struct operand operand = read_operand(term, event, env);
    return operand.unset ? SXT_FALSE : sxt_value_truth(&operand.value);
}

static struct sxt_value thread_value(const struct sxt_term *term, const struct sxt_event *event,
                                     struct sxt_expr_env *env)
{
    struct sxt_value value = sxt_term_value(term->left, event, env);
    if (env->thread) {
        env->thread(env->context, event, term->fact, &value);
        return value;
    }
    struct sxt_thread_lookup *lookup = event->packet->stream->trace->host->lookup;
    if (lookup) {
        env->lookup = lookup;
        lookup->look_up(lookup, &env->cache, event, term->fact, env->context_only, &value);
    }
    return value;
}

static SXT_NOINLINE struct sxt_value call_value(const struct sxt_term *term, const struct sxt_event *event,
                                                struct sxt_expr_env *env)
{
    struct sxt_value left = sxt_term_value(term->left, event, env);
    if (term->function == SXT_FUNCTION_FIRST)
        return left.kind == SXT_NULL ? sxt_term_value(term->right, event, env) : left;
    struct sxt_value right = term->right ? sxt_term_value(term->right, event, env) : sxt_null();
    return sxt_call_function(term->function, left, right, &env->scratch);
}

void sxt_expr_env_deinit(struct sxt_expr_env *env)
{
    if (env->cache)
        env->lookup->release(env->lookup, SXT_TAKE(env->cache));
    if (env->state_cache)
        env->state->release(SXT_TAKE(env->state_cache));
    sxt_arena_deinit(&env->scratch);
}

struct sxt_value sxt_term_value(const struct sxt_term *term, const struct sxt_event *event,
                                struct sxt_expr_env *env)
{
    struct sxt_value value;
    switch (term->kind) {
    case SXT_TERM_CONSTANT:
        return term->value;
    case SXT_TERM_FIELD:
        sxt_accessor_read(term->accessor, event, &env->scratch, &value);
        return value;
    case SXT_TERM_TIME:
        if (event->time == SXT_NO_TIME)
            return sxt_null();
        return sxt_int(env->counts_on ? event->time : sxt_event_recorded_time(event));
    case SXT_TERM_CPU:
        value = sxt_int(sxt_event_cpu(event));
        return value.i == SXT_NO_CPU ? sxt_null() : value;
    case SXT_TERM_THREAD:
        return thread_value(term, event, env);
    case SXT_TERM_ATTRIBUTE:
        return read_operand(term, event, env).value;
    case SXT_TERM_CALL:
        return call_value(term, event, env);
    case SXT_TERM_UNARY: {
        struct operand operand = read_operand(term->left, event, env);
        return operand.unset && term->op == SXT_OP_NOT ? sxt_bool(true)
                                                       : sxt_apply_unary(term->op, &operand.value);
    }
    case SXT_TERM_BINARY:
        return binary_value(term, event, env);
    default:
        return sxt_truth_value(sxt_term_truth(term, event, env));
    }
}
