// From a syntax tree to the terms of one event class.
#include "ctf/plan.h"
#include "expr/fields.h"
#include "expr/term.h"
#include "kernel/profile.h"

struct compiler {
    struct sxt_arena *arena;
    const struct sxt_event_class *cls;
    const char *host;
    bool *local;
    const struct sxt_named_row *row; // In place of a class.
};

static struct sxt_term constant(struct sxt_value value)
{
    return (struct sxt_term){.kind = SXT_TERM_CONSTANT, .value = value};
}

static bool is_constant(const struct sxt_term *term)
{
    return term->kind == SXT_TERM_CONSTANT;
}

static bool is_null(const struct sxt_term *term)
{
    return is_constant(term) && term->value.kind == SXT_NULL;
}

// Operands stay on the stack until they are known to survive folding. `right` may be NULL.
static struct sxt_error *adopt(const struct compiler *compiler, struct sxt_term *parent,
                               const struct sxt_term *left, const struct sxt_term *right)
{
    struct sxt_term *operands = SXT_TRY_NEW_ARRAY(compiler->arena, struct sxt_term, right ? 2 : 1);
    operands[0] = *left;
    parent->left = operands;
    if (right) {
        operands[1] = *right;
        parent->right = operands + 1;
    }
    return NULL;
}

static struct sxt_error *compile(const struct compiler *compiler, const struct sxt_syntax *node,
                                 struct sxt_term *ret);

static struct sxt_error *compile_attribute(const struct compiler *compiler, struct sxt_attr_syntax path,
                                           struct sxt_term *ret)
{
    *ret = (struct sxt_term){.kind = SXT_TERM_ATTRIBUTE, .part_count = path.count, .reading = path.reading};
    if (path.count)
        ret->parts = SXT_TRY_NEW_ARRAY(compiler->arena, struct sxt_term, path.count);
    for (size_t i = 0; i < path.count; i++)
        SXT_TRY(compile(compiler, path.parts[i], &ret->parts[i]));
    return NULL;
}

static struct sxt_error *compile_field(const struct compiler *compiler, const struct sxt_field_path *path,
                                       struct sxt_term *ret)
{
    if (!compiler->cls) {
        *ret = constant(compiler->row->cells[sxt_field_column(path, compiler->row)]);
        return NULL;
    }
    const struct sxt_accessor *accessor;
    SXT_TRY(sxt_expr_find_field(compiler->arena, compiler->cls, path, &accessor));
    if (!accessor && path->otherwise)
        return compile(compiler, path->otherwise, ret);
    *ret = accessor ? (struct sxt_term){.kind = SXT_TERM_FIELD, .accessor = accessor} : constant(sxt_null());
    return NULL;
}

// Where tracers record each fact, best first: the kernel's numbering comes before a container's.
static const struct {
    const char *contexts[2], *environment;
} thread_sources[] = {
    [SXT_TID] = {{"tid", "vtid"}, NULL},
    [SXT_PID] = {{"pid", "vpid"}, "vpid"},
    [SXT_COMM] = {{"procname", NULL}, "procname"},
};

static struct sxt_error *compile_thread(const struct compiler *compiler, enum sxt_thread_fact fact,
                                        struct sxt_term *ret)
{
    struct sxt_term source = constant(sxt_null());
    const struct sxt_profile *profile = sxt_profile_of(compiler->cls->stream->trace);
    const char *own[SXT_COMM + 1] = {profile->context_tid, profile->context_pid};
    const char *in_payload = profile->context_scope == SXT_PAYLOAD ? own[fact] : NULL;
    const char *names[] = {thread_sources[fact].contexts[0], thread_sources[fact].contexts[1], in_payload};
    if (fact == SXT_COMM && sxt_env_find(compiler->cls->stream->trace, "names_in_context"))
        names[1] = "comm";
    for (size_t i = 0; i < SXT_COUNT(names) && names[i] && is_null(&source); i++) {
        struct sxt_path_step step = {.name = names[i]};
        struct sxt_field_path path = {&step, 1, .context_only = i < SXT_COUNT(thread_sources->contexts)};
        SXT_TRY(compile_field(compiler, &path, &source));
    }
    if (is_null(&source) && thread_sources[fact].environment) {
        const struct sxt_value *value =
            sxt_env_find(compiler->cls->stream->trace, thread_sources[fact].environment);
        source = constant(value ? *value : sxt_null());
        *compiler->local |= value != NULL;
    }
    *ret = (struct sxt_term){.kind = SXT_TERM_THREAD, .fact = fact};
    return adopt(compiler, ret, &source, NULL);
}

static size_t column_named(const char *name, const struct sxt_named_row *row)
{
    size_t column = 0;
    while (column < row->count && strcmp(row->names[column], name) != 0)
        column++;
    return column;
}

size_t sxt_builtin_column(enum sxt_builtin builtin, const struct sxt_named_row *row)
{
    return column_named(sxt_builtin_names[builtin] + 1, row);
}

size_t sxt_field_column(const struct sxt_field_path *path, const struct sxt_named_row *row)
{
    return path->count == 1 && path->steps[0].name ? column_named(path->steps[0].name, row) : row->count;
}

static struct sxt_error *compile_builtin(const struct compiler *compiler, enum sxt_builtin builtin,
                                         struct sxt_term *ret)
{
    if (!compiler->cls) {
        *ret = constant(compiler->row->cells[sxt_builtin_column(builtin, compiler->row)]);
        return NULL;
    }
    switch (builtin) {
    case SXT_BUILTIN_NAME:
    case SXT_BUILTIN_HOST:
        *ret = constant(sxt_string(builtin == SXT_BUILTIN_NAME ? compiler->cls->name : compiler->host));
        *compiler->local |= builtin == SXT_BUILTIN_HOST;
        return NULL;
    case SXT_BUILTIN_TIME:
    case SXT_BUILTIN_CPU:
        *ret = (struct sxt_term){.kind = builtin == SXT_BUILTIN_TIME ? SXT_TERM_TIME : SXT_TERM_CPU};
        return NULL;
    case SXT_BUILTIN_TID:
        return compile_thread(compiler, SXT_TID, ret);
    default:
        return compile_thread(compiler, builtin == SXT_BUILTIN_PID ? SXT_PID : SXT_COMM, ret);
    }
}

static struct sxt_error *find_labels(const struct compiler *compiler, const struct sxt_field_class *field,
                                     struct sxt_term *match)
{
    const struct sxt_mapping **labels =
        SXT_TRY_NEW_ARRAY(compiler->arena, const struct sxt_mapping *, field->mapping_count + 1);
    match->labels = labels;
    for (uint32_t i = 0; i < field->mapping_count; i++) {
        if (sxt_label_passes(match->test, field->mappings[i].label))
            *labels++ = &field->mappings[i];
    }
    return NULL;
}

static struct sxt_error *compile_match(const struct compiler *compiler, enum sxt_operator op,
                                       const struct sxt_term *subject, struct sxt_text_test test,
                                       struct sxt_term *ret)
{
    if (is_constant(subject)) {
        bool is_text = subject->value.kind == SXT_STRING;
        *ret = constant(is_text ? sxt_bool(sxt_text_passes(test, subject->value.s) == (op == SXT_OP_EQUAL))
                                : sxt_null());
        return NULL;
    }
    *ret = (struct sxt_term){.kind = SXT_TERM_MATCH, .op = op, .test = test};
    if (subject->kind == SXT_TERM_FIELD && subject->accessor->field->mapping_count)
        SXT_TRY(find_labels(compiler, subject->accessor->field, ret));
    return adopt(compiler, ret, subject, NULL);
}

// Any comparison of an integer with a constant asks whether it lies in one range, which may wrap around.
static struct sxt_term compile_range(enum sxt_operator op, const struct sxt_accessor *accessor,
                                     sxt_i128 bound)
{
    sxt_i128 min = accessor->sign ? INT64_MIN : 0, max = min + UINT64_MAX, low = min, high = max;
    if (op != SXT_OP_LESS && op != SXT_OP_AT_MOST)
        low = SXT_MAX(min, bound + (op == SXT_OP_GREATER));
    if (op != SXT_OP_GREATER && op != SXT_OP_AT_LEAST)
        high = SXT_MIN(max, bound - (op == SXT_OP_LESS));
    if (low > high)
        return constant(sxt_bool(op == SXT_OP_UNEQUAL));
    if (op == SXT_OP_UNEQUAL) {
        low = bound + 1;
        high = bound - 1;
    }
    return (struct sxt_term){
        .kind = SXT_TERM_RANGE, .accessor = accessor, .low = (uint64_t)low, .width = (uint64_t)(high - low)};
}

static bool suits_range(const struct sxt_term *field, const struct sxt_term *bound)
{
    return field->kind == SXT_TERM_FIELD && field->accessor->access == SXT_ACCESS_INTEGER &&
           is_constant(bound) && sxt_value_is_integer(&bound->value);
}

// The comparison that means the same with its operands exchanged.
static enum sxt_operator mirror(enum sxt_operator op)
{
    if (sxt_op_is_equality(op))
        return op;
    return op < SXT_OP_GREATER ? op + (SXT_OP_GREATER - SXT_OP_LESS) : op - (SXT_OP_GREATER - SXT_OP_LESS);
}

static bool has_wildcard(const struct sxt_syntax *node)
{
    return node->kind == SXT_SYNTAX_CONSTANT && node->pattern.length;
}

// How good an operand is as the text of a match: a wildcard beats a plain string, which beats anything else.
static int text_rank(const struct sxt_syntax *node, const struct sxt_term *term)
{
    return has_wildcard(node) + (is_constant(term) && term->value.kind == SXT_STRING);
}

static struct sxt_text_test text_test(const struct sxt_syntax *node, const struct sxt_term *term)
{
    return (struct sxt_text_test){has_wildcard(node) ? node->pattern : term->value.s, has_wildcard(node)};
}

static bool settles(enum sxt_operator op, const struct sxt_term *operand)
{
    return is_constant(operand) && sxt_value_truth(&operand->value) == sxt_op_decisive(op);
}

// Whether `operand && other` or `operand || other` is simply `other`.
static bool is_neutral(const struct sxt_term *operand, const struct sxt_term *other)
{
    bool gives_boolean = other->kind >= SXT_TERM_LOGICAL ||
                         (other->kind == SXT_TERM_BINARY && sxt_op_is_comparison(other->op));
    return gives_boolean && is_constant(operand) && !is_null(operand);
}

static struct sxt_error *combine_logical(const struct compiler *compiler, enum sxt_operator op,
                                         const struct sxt_term *left, const struct sxt_term *right,
                                         struct sxt_term *ret)
{
    if (settles(op, left) || settles(op, right)) {
        *ret = constant(sxt_truth_value(sxt_op_decisive(op)));
    } else if (is_neutral(left, right) || is_neutral(right, left)) {
        *ret = is_constant(left) ? *right : *left;
    } else {
        *ret = (struct sxt_term){.kind = SXT_TERM_LOGICAL, .op = op};
        return adopt(compiler, ret, left, right);
    }
    return NULL;
}

static struct sxt_error *combine(const struct compiler *compiler, const struct sxt_syntax *node,
                                 const struct sxt_term *left, const struct sxt_term *right,
                                 struct sxt_term *ret)
{
    enum sxt_operator op = node->op;
    if (sxt_op_is_equality(op) && text_rank(node->left, left) > text_rank(node->right, right))
        return compile_match(compiler, op, right, text_test(node->left, left), ret);
    if (sxt_op_is_equality(op) && text_rank(node->right, right))
        return compile_match(compiler, op, left, text_test(node->right, right), ret);

    if (is_constant(left) && is_constant(right)) {
        *ret = constant(sxt_apply_binary(op, &left->value, &right->value));
    } else if (sxt_op_is_logical(op)) {
        return combine_logical(compiler, op, left, right, ret);
    } else if (is_null(left) || is_null(right)) {
        *ret = constant(sxt_null());
    } else if (sxt_op_is_comparison(op) && suits_range(left, right)) {
        *ret = compile_range(op, left->accessor, sxt_value_widen(&right->value));
    } else if (sxt_op_is_comparison(op) && suits_range(right, left)) {
        *ret = compile_range(mirror(op), right->accessor, sxt_value_widen(&left->value));
    } else {
        *ret = (struct sxt_term){.kind = SXT_TERM_BINARY, .op = op};
        return adopt(compiler, ret, left, right);
    }
    return NULL;
}

static bool is_lacking(const struct compiler *compiler, const struct sxt_term *term)
{
    const struct sxt_stream_plan *plan = compiler->cls ? compiler->cls->stream->plan : NULL;
    return is_null(term) ||
           (term->kind == SXT_TERM_CPU && plan && !plan->packet_cpu && !plan->event_cpu && !plan->perf_cpu);
}

static struct sxt_error *compile(const struct compiler *compiler, const struct sxt_syntax *node,
                                 struct sxt_term *ret)
{
    struct sxt_term left, right;
    switch (node->kind) {
    case SXT_SYNTAX_CONSTANT:
        *ret = constant(node->value);
        return NULL;
    case SXT_SYNTAX_FIELD:
        return compile_field(compiler, &node->path, ret);
    case SXT_SYNTAX_BUILTIN:
        return compile_builtin(compiler, node->builtin, ret);
    case SXT_SYNTAX_ATTRIBUTE:
        return compile_attribute(compiler, node->attribute, ret);
    case SXT_SYNTAX_DEFINED:
        SXT_TRY(compile(compiler, node->left, ret));
        return node->right && is_lacking(compiler, ret) ? compile(compiler, node->right, ret) : NULL;
    case SXT_SYNTAX_CALL:
        SXT_TRY(compile(compiler, node->left, &left));
        SXT_TRY(node->right ? compile(compiler, node->right, &right) : NULL);
        *ret = (struct sxt_term){.kind = SXT_TERM_CALL, .function = node->function};
        return adopt(compiler, ret, &left, node->right ? &right : NULL);
    case SXT_SYNTAX_UNARY:
        SXT_TRY(compile(compiler, node->left, &left));
        if (is_constant(&left)) {
            *ret = constant(sxt_apply_unary(node->op, &left.value));
            return NULL;
        }
        *ret = (struct sxt_term){.kind = SXT_TERM_UNARY, .op = node->op};
        return adopt(compiler, ret, &left, NULL);
    default:
        SXT_TRY(compile(compiler, node->left, &left));
        SXT_TRY(compile(compiler, node->right, &right));
        return combine(compiler, node, &left, &right, ret);
    }
}

struct sxt_error *sxt_term_compile(struct sxt_arena *arena, const struct sxt_syntax *syntax,
                                   const struct sxt_event_class *cls, const char *host, bool *local,
                                   struct sxt_term *ret)
{
    return compile(&(struct compiler){arena, cls, host, local ? local : &(bool){false}, NULL}, syntax, ret);
}

struct sxt_error *sxt_term_fold(const struct sxt_syntax *syntax, const struct sxt_named_row *row,
                                struct sxt_term *ret)
{
    return compile(&(struct compiler){.row = row}, syntax, ret);
}

bool sxt_term_may_be(const struct sxt_term *term, enum sxt_truth truth)
{
    if (is_constant(term))
        return sxt_value_truth(&term->value) == truth;
    if (truth == SXT_UNDECIDED)
        return true;
    if (term->kind == SXT_TERM_UNARY && term->op == SXT_OP_NOT)
        return sxt_term_may_be(term->left, truth == SXT_TRUE ? SXT_FALSE : SXT_TRUE);
    if (term->kind != SXT_TERM_LOGICAL)
        return true;
    if (truth == sxt_op_decisive(term->op))
        return sxt_term_may_be(term->left, truth) || sxt_term_may_be(term->right, truth);
    return sxt_term_may_be(term->left, truth) && sxt_term_may_be(term->right, truth);
}
