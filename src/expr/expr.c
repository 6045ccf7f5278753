// An expression over a whole trace set: one compiled term for each event class.
#include "expr/expr.h"

#include "base/intern.h"
#include "expr/fields.h"
#include "expr/term.h"

struct sxt_expr {
    const struct sxt_term **terms; // By class index. Classes that fold to one constant share its term.
    uint32_t gap_mask;             // All ones if each class uses the term of its original, else 0.
    bool is_address;
    const char *name;
    const struct sxt_syntax *syntax;
    struct sxt_thread_lookup *lookup; // Or NULL.
    struct sxt_arena arena;
};

static const struct sxt_term unknown = {.kind = SXT_TERM_CONSTANT};

// The classes that it was not compiled for have no entry, so that their part of the table stays untouched.
static inline const struct sxt_term *term_of(const struct sxt_expr *expr, const struct sxt_event_class *cls)
{
    const struct sxt_term *term = expr->terms[cls->index - (cls->original_gap & expr->gap_mask)];
    return term ? term : &unknown;
}

struct expr_builder {
    const struct sxt_set *set;
    const struct sxt_syntax *syntax;
    struct sxt_arena *arena, scratch;
    struct sxt_interner constant_numbers;
    SXT_ARRAY(const struct sxt_term *) constants;
    bool local;   // Some term does not serve the same class of another host.
    size_t trace; // Of the latest class.
};

static void expr_builder_cleanup(struct expr_builder *builder)
{
    sxt_arena_deinit(&builder->scratch);
    sxt_interner_deinit(&builder->constant_numbers);
    free(builder->constants.items);
}

// The classes of a trace follow each other, so the search starts where the last one ended.
static const char *host_of(struct expr_builder *builder, const struct sxt_event_class *cls)
{
    const struct sxt_set *set = builder->set;
    for (size_t tried = 0; tried < set->trace_count; tried++) {
        if (set->traces[builder->trace].cls == cls->stream->trace)
            return set->traces[builder->trace].host->name;
        builder->trace = (builder->trace + 1) % set->trace_count;
    }
    return NULL;
}

static struct sxt_error *share_constant(struct expr_builder *builder, const struct sxt_term *term,
                                        const struct sxt_term **ret)
{
    // Text is told apart by its address, which is enough: it comes from the expression or from a name.
    const struct sxt_value *value = &term->value;
    bool is_text = value->kind == SXT_STRING;
    uint64_t key[] = {value->kind, is_text ? (uintptr_t)value->s.data : value->u,
                      is_text ? value->s.length : 0};
    uint32_t number;
    SXT_TRY(
        sxt_intern(&builder->constant_numbers, (struct sxt_str){(const char *)key, sizeof(key)}, &number));
    if (number < builder->constants.count) {
        *ret = builder->constants.items[number];
        return NULL;
    }
    *ret = SXT_TRY_ALLOC(sxt_arena_copy(builder->arena, term, sizeof(*term)));
    return SXT_PUSH(&builder->constants, *ret);
}

static struct sxt_error *compile_class(struct expr_builder *builder, const struct sxt_event_class *cls,
                                       const struct sxt_term **ret)
{
    // A trial comes first, so that a class which folds away leaves none of its accessors behind.
    const char *host = host_of(builder, cls);
    struct sxt_term term;
    sxt_arena_reset(&builder->scratch);
    SXT_TRY(sxt_term_compile(&builder->scratch, builder->syntax, cls, host, &builder->local, &term));
    if (term.kind == SXT_TERM_CONSTANT)
        return share_constant(builder, &term, ret);
    SXT_TRY(sxt_term_compile(builder->arena, builder->syntax, cls, host, NULL, &term));
    *ret = SXT_TRY_ALLOC(sxt_arena_copy(builder->arena, &term, sizeof(term)));
    return NULL;
}

static struct sxt_error *compile_classes(struct sxt_expr *expr, const struct sxt_set *set,
                                         const bool *classes, const struct sxt_syntax *syntax)
{
    expr->syntax = syntax;
    expr->lookup = set->lookup;
    expr->terms = SXT_TRY_NEW_ARRAY(&expr->arena, const struct sxt_term *, set->class_count);
    SXT_AUTO(expr_builder)
    struct expr_builder builder = {.set = set, .syntax = syntax, .arena = &expr->arena};
    bool alike = true;
    for (size_t i = 0; i < set->class_count; i++) {
        size_t original = i - set->classes[i]->original_gap;
        alike &= !classes || classes[i] == classes[original];
        if (i == original && (!classes || classes[i]))
            SXT_TRY(compile_class(&builder, set->classes[i], &expr->terms[i]));
    }
    for (size_t i = 0; syntax->kind == SXT_SYNTAX_FIELD && i < set->class_count; i++) {
        const struct sxt_term *term = expr->terms[i];
        expr->is_address |= term && term->kind == SXT_TERM_FIELD &&
                            sxt_field_is_integer(term->accessor->field) && term->accessor->field->base == 16;
    }
    expr->gap_mask = alike && !builder.local ? UINT32_MAX : 0;
    for (size_t i = 0; !expr->gap_mask && i < set->class_count; i++) {
        if (set->classes[i]->original_gap && (!classes || classes[i]))
            SXT_TRY(compile_class(&builder, set->classes[i], &expr->terms[i]));
    }
    return NULL;
}

static const char *column_name(struct sxt_arena *arena, const char *text, const struct sxt_syntax *syntax)
{
    size_t begin = syntax->begin;
    if (text[begin] == '$')
        begin += strncmp(text + begin, "$ctx.", 5) == 0 ? 5 : 1;
    return sxt_arena_copy(arena, text + begin, syntax->end - begin);
}

// Parses the expression at byte *at, which `separator` or the end of the text must follow.
static struct sxt_error *parse_at(struct sxt_arena *arena, const char *text, size_t *at, char separator,
                                  const struct sxt_syntax **ret)
{
    SXT_TRY(sxt_expr_parse(arena, NULL, text, at, ret));
    return text[*at] && text[*at] != separator ? sxt_expr_unexpected(text, *at) : NULL;
}

static struct sxt_error *check_syntax(const char *text, char separator)
{
    SXT_AUTO(sxt_arena) struct sxt_arena arena = {0};
    const struct sxt_syntax *syntax;
    size_t at = 0;
    do
        SXT_TRY(parse_at(&arena, text, &at, separator, &syntax));
    while (text[at++]);
    return NULL;
}

struct sxt_error *sxt_expr_check(const char *text)
{
    return check_syntax(text, '\0');
}

struct sxt_error *sxt_expr_list_check(const char *text)
{
    return text ? check_syntax(text, ',') : NULL;
}

// The first part that is neither a constant nor a column; or NULL.
static const struct sxt_syntax *stranger_to_row(const struct sxt_syntax *node,
                                                const struct sxt_named_row *row, bool fields)
{
    if (node->kind == SXT_SYNTAX_UNARY || node->kind == SXT_SYNTAX_BINARY) {
        const struct sxt_syntax *left = stranger_to_row(node->left, row, fields);
        return left || node->kind == SXT_SYNTAX_UNARY ? left : stranger_to_row(node->right, row, fields);
    }
    if (node->kind == SXT_SYNTAX_BUILTIN)
        return sxt_builtin_column(node->builtin, row) < row->count ? NULL : node;
    if (node->kind == SXT_SYNTAX_FIELD && fields)
        return sxt_field_column(&node->path, row) < row->count ? NULL : node;
    return node->kind == SXT_SYNTAX_CONSTANT ? NULL : node;
}

static struct sxt_error *check_columns(const struct sxt_named_row *row, const char *text,
                                       const struct sxt_syntax *syntax)
{
    const struct sxt_syntax *stranger = stranger_to_row(syntax, row, true);
    if (!stranger)
        return NULL;
    SXT_AUTO(sxt_text) struct sxt_text names = {0};
    for (size_t i = 0; i < row->count; i++)
        sxt_text_printf(&names, "%s%s", i ? ", " : "", row->names[i]);
    return sxt_error_hint(sxt_fail(SXT_E_USAGE, "there is no column '%.*s'",
                                   (int)(stranger->end - stranger->begin), text + stranger->begin),
                          "the columns are %s", sxt_text_string(&names));
}

static struct sxt_error *prepare_state(const struct sxt_set *set, const struct sxt_syntax *node)
{
    if (node && node->kind >= SXT_SYNTAX_UNARY) {
        SXT_TRY(prepare_state(set, node->left));
        return prepare_state(set, node->right);
    }
    if (!node || node->kind != SXT_SYNTAX_ATTRIBUTE)
        return NULL;
    if (!set->state)
        return sxt_fail(SXT_E_USAGE, "the state cannot be read here");
    for (size_t i = 0; i < node->attribute.count; i++)
        SXT_TRY(prepare_state(set, node->attribute.parts[i]));
    const struct sxt_syntax *top = node->attribute.parts[0];
    bool is_named = top->kind == SXT_SYNTAX_CONSTANT && top->value.kind == SXT_STRING;
    return set->state->prepare(set->state, is_named ? top->value.s.data : NULL);
}

// What an expression is for: a row, or else some classes of a set.
struct expr_subject {
    const struct sxt_set *set;
    const bool *classes;
    const struct sxt_named_row *row;
};

static struct sxt_error *create_at(struct expr_subject subject, const char *text, size_t *at, char separator,
                                   struct sxt_expr **ret)
{
    SXT_AUTO(sxt_expr) struct sxt_expr *expr = SXT_TRY_ALLOC(calloc(1, sizeof(*expr)));
    const struct sxt_syntax *syntax;
    SXT_TRY(parse_at(&expr->arena, text, at, separator, &syntax));
    expr->syntax = syntax;
    if (!subject.set) {
        SXT_TRY(check_columns(subject.row, text, syntax));
    } else {
        SXT_TRY(sxt_expr_check_fields(subject.set, subject.classes, text, syntax));
        SXT_TRY(prepare_state(subject.set, syntax));
        SXT_TRY(compile_classes(expr, subject.set, subject.classes, syntax));
    }
    expr->name = SXT_TRY_ALLOC(column_name(&expr->arena, text, syntax));
    *ret = SXT_TAKE(expr);
    return NULL;
}

struct sxt_error *sxt_expr_create(const struct sxt_set *set, const bool *classes, const char *text,
                                  struct sxt_expr **ret)
{
    return create_at((struct expr_subject){set, classes, NULL}, text, &(size_t){0}, '\0', ret);
}

void sxt_expr_destroy(struct sxt_expr *expr)
{
    if (expr)
        sxt_arena_deinit(&expr->arena);
    free(expr);
}

static struct sxt_error *fill_list(struct sxt_expr_list *list, struct expr_subject subject, const char *text)
{
    size_t most = 1, at = 0;
    for (const char *byte = text; *byte; byte++)
        most += *byte == ',';
    list->items = SXT_TRY_ALLOC(calloc(most, sizeof(*list->items)));
    list->names = SXT_TRY_ALLOC(calloc(most, sizeof(*list->names)));
    do {
        SXT_TRY(create_at(subject, text, &at, ',', &list->items[list->count]));
        list->names[list->count] = list->items[list->count]->name;
        list->count++;
    } while (text[at++]);
    return NULL;
}

static struct sxt_error *init_list(struct sxt_expr_list *list, struct expr_subject subject, const char *text)
{
    *list = (struct sxt_expr_list){0};
    struct sxt_error *err = text ? fill_list(list, subject, text) : NULL;
    if (err)
        sxt_expr_list_deinit(list);
    return err;
}

struct sxt_error *sxt_expr_list_init(struct sxt_expr_list *list, const struct sxt_set *set,
                                     const bool *classes, const char *text)
{
    return init_list(list, (struct expr_subject){set, classes, NULL}, text);
}

struct sxt_error *sxt_expr_list_init_for_row(struct sxt_expr_list *list, const struct sxt_named_row *row,
                                             const char *text)
{
    return init_list(list, (struct expr_subject){.row = row}, text);
}

// `most` is how long the list may be with these.
static struct sxt_error *add_conditions(struct sxt_expr_list *list, const struct sxt_set *set,
                                        const struct sxt_syntax *syntax, size_t most)
{
    if (syntax->kind == SXT_SYNTAX_BINARY && syntax->op == SXT_OP_AND && list->count + 1 < most) {
        SXT_TRY(add_conditions(list, set, syntax->left, most - 1));
        return add_conditions(list, set, syntax->right, most);
    }
    struct sxt_expr *expr = list->items[list->count++] = calloc(1, sizeof(*expr));
    return expr ? compile_classes(expr, set, NULL, syntax) : sxt_no_memory();
}

struct sxt_error *sxt_expr_list_init_conditions(struct sxt_expr_list *list, const struct sxt_set *set,
                                                const struct sxt_expr *expr, size_t most)
{
    *list = (struct sxt_expr_list){.items = calloc(most, sizeof(void *))};
    return list->items ? add_conditions(list, set, expr->syntax, most) : sxt_no_memory();
}

void sxt_expr_list_deinit(struct sxt_expr_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        sxt_expr_destroy(list->items[i]);
    free(list->items);
    free(list->names);
    *list = (struct sxt_expr_list){0};
}

struct sxt_value sxt_expr_eval(const struct sxt_expr *expr, const struct sxt_event *event,
                               struct sxt_expr_env *env)
{
    return sxt_term_value(term_of(expr, event->cls), event, env);
}

bool sxt_expr_holds(const struct sxt_expr *expr, const struct sxt_event *event, struct sxt_expr_env *env)
{
    const struct sxt_term *term = term_of(expr, event->cls);
    if (term->kind == SXT_TERM_RANGE)
        return sxt_term_in_range(term, event);
    return sxt_term_truth(term, event, env) == SXT_TRUE;
}

enum sxt_meaning sxt_expr_meaning(const struct sxt_expr *expr)
{
    const struct sxt_syntax *last = expr->syntax;
    while (last->kind == SXT_SYNTAX_BINARY)
        last = last->right;
    if (last->kind == SXT_SYNTAX_BUILTIN && last->builtin == SXT_BUILTIN_TID)
        return SXT_MEANS_THREAD;
    if (last->kind == SXT_SYNTAX_BUILTIN && last->builtin == SXT_BUILTIN_HOST)
        return SXT_MEANS_HOST;
    const char *field = last->kind == SXT_SYNTAX_FIELD ? last->path.steps[last->path.count - 1].name : NULL;
    if (!field)
        return SXT_MEANS_OTHER;
    const char *word = strrchr(field, '_') ? strrchr(field, '_') + 1 : field;
    return strcmp(word, "tid") == 0    ? SXT_MEANS_THREAD
           : strcmp(word, "host") == 0 ? SXT_MEANS_HOST
           : expr->is_address          ? SXT_MEANS_ADDRESS
                                       : SXT_MEANS_OTHER;
}

static bool asks_thread(const struct sxt_syntax *syntax)
{
    if (syntax && syntax->kind >= SXT_SYNTAX_UNARY)
        return asks_thread(syntax->left) || asks_thread(syntax->right);
    if (syntax && syntax->kind == SXT_SYNTAX_ATTRIBUTE)
        return SXT_ANY(i, syntax->attribute.count, asks_thread(syntax->attribute.parts[i]));
    return syntax && syntax->kind == SXT_SYNTAX_BUILTIN && syntax->builtin >= SXT_BUILTIN_TID;
}

bool sxt_expr_asks_thread(const struct sxt_expr *expr)
{
    return asks_thread(expr->syntax);
}

enum sxt_verdict sxt_expr_verdict(const struct sxt_expr *expr, const struct sxt_event_class *cls)
{
    const struct sxt_term *term = term_of(expr, cls);
    if (!sxt_term_may_be(term, SXT_TRUE))
        return SXT_NEVER;
    return term->kind == SXT_TERM_CONSTANT ? SXT_ALWAYS : SXT_SOMETIMES;
}

static const struct sxt_term *term_in(const struct sxt_expr *expr, const struct sxt_event_class *cls,
                                      const struct sxt_expr_env *env)
{
    const struct sxt_term *term = term_of(expr, cls);
    if (term->kind != SXT_TERM_THREAD || env->thread)
        return term;
    struct sxt_thread_lookup *lookup = expr->lookup;
    return lookup && lookup->corrects(lookup, cls, term->fact, env->context_only) ? term : term->left;
}

const struct sxt_accessor *sxt_expr_accessor_in(const struct sxt_expr *expr,
                                                const struct sxt_event_class *cls,
                                                const struct sxt_expr_env *env)
{
    const struct sxt_term *term = term_in(expr, cls, env);
    return term->kind == SXT_TERM_FIELD ? term->accessor : NULL;
}

const struct sxt_value *sxt_expr_constant_in(const struct sxt_expr *expr, const struct sxt_event_class *cls,
                                             const struct sxt_expr_env *env)
{
    const struct sxt_term *term = term_in(expr, cls, env);
    return term->kind == SXT_TERM_CONSTANT ? &term->value : NULL;
}

bool sxt_expr_is_absent(const struct sxt_expr *expr, const struct sxt_event_class *cls,
                        const struct sxt_expr_env *env)
{
    const struct sxt_value *value = sxt_expr_constant_in(expr, cls, env);
    return value && value->kind == SXT_NULL;
}

bool sxt_expr_suits_row(const struct sxt_expr *expr, const struct sxt_named_row *row)
{
    return !stranger_to_row(expr->syntax, row, false);
}

struct sxt_error *sxt_expr_eval_row(const struct sxt_expr *expr, const struct sxt_named_row *row,
                                    struct sxt_value *ret)
{
    struct sxt_term folded;
    SXT_TRY(sxt_term_fold(expr->syntax, row, &folded));
    *ret = folded.value;
    return NULL;
}

struct sxt_error *sxt_expr_holds_for_row(const struct sxt_expr *expr, const struct sxt_named_row *row,
                                         bool *ret)
{
    struct sxt_value value;
    SXT_TRY(sxt_expr_eval_row(expr, row, &value));
    *ret = sxt_value_truth(&value) == SXT_TRUE;
    return NULL;
}
