#include "expr/fields.h"

#include "base/names.h"
#include "base/odd_character.h"
#include "base/text.h"

static const enum sxt_scope search_order[] = {SXT_PAYLOAD, SXT_SPECIFIC_CONTEXT, SXT_COMMON_CONTEXT,
                                              SXT_PACKET_CONTEXT};

struct sxt_error *sxt_expr_find_field(struct sxt_arena *arena, const struct sxt_event_class *cls,
                                      const struct sxt_field_path *path, const struct sxt_accessor **ret)
{
    *ret = NULL;
    const struct sxt_path_step alias = {.name = path->alias};
    for (size_t i = path->context_only; i < SXT_COUNT(search_order) && !*ret; i++) {
        SXT_TRY(sxt_accessor_create(arena, cls, search_order[i], path->steps, path->count, ret));
        if (!*ret && alias.name)
            SXT_TRY(sxt_accessor_create(arena, cls, search_order[i], &alias, 1, ret));
    }
    return NULL;
}

struct checker {
    const struct sxt_set *set;
    const bool *classes;
    const char *text;
    struct sxt_arena scratch;
};

static void offer_members(struct sxt_suggestions *nearest, const struct sxt_field_class *field)
{
    for (uint32_t i = 0; field && i < field->child_count; i++) {
        if (field->children[i].name)
            sxt_suggestions_offer(nearest, field->children[i].name);
        if (field->kind >= SXT_FIELD_OPTIONAL)
            offer_members(nearest, &field->children[i]);
    }
}

// Whether any class has the field. With `nearest`, offers the members of each one that is found.
static struct sxt_error *search(struct checker *checker, const bool *classes,
                                const struct sxt_field_path *path, struct sxt_suggestions *nearest,
                                bool *found)
{
    *found = false;
    for (size_t i = 0; i < checker->set->class_count && (nearest || !*found); i++) {
        if (classes && !classes[i])
            continue;
        const struct sxt_accessor *accessor;
        sxt_arena_reset(&checker->scratch);
        SXT_TRY(sxt_expr_find_field(&checker->scratch, checker->set->classes[i], path, &accessor));
        *found |= accessor != NULL;
        if (accessor && nearest)
            offer_members(nearest, accessor->field);
    }
    return NULL;
}

static void offer_roots(const struct checker *checker, bool context_only, struct sxt_suggestions *nearest)
{
    const struct sxt_field_class *offered[SXT_COUNT(search_order)] = {0};
    for (size_t i = 0; i < checker->set->class_count; i++) {
        if (checker->classes && !checker->classes[i])
            continue;
        for (size_t scope = context_only; scope < SXT_COUNT(search_order); scope++) {
            const struct sxt_field_class *root =
                sxt_scope_root(checker->set->classes[i], search_order[scope]);
            if (root != offered[scope])
                offer_members(nearest, offered[scope] = root);
        }
    }
    for (size_t i = 0; i < SXT_BUILTIN_COUNT; i++) {
        if (strcmp(sxt_builtin_names[i] + 1, nearest->typed) == 0)
            sxt_suggestions_offer(nearest, sxt_builtin_names[i]);
    }
}

// Finds the first step of the path that leads nowhere, and the names that could stand there.
static struct sxt_error *find_nearest(struct checker *checker, struct sxt_field_path path,
                                      struct sxt_suggestions *nearest)
{
    while (--path.count) {
        bool found;
        *nearest = (struct sxt_suggestions){.typed = path.steps[path.count].name};
        SXT_TRY(search(checker, checker->classes, &path, nearest->typed ? nearest : NULL, &found));
        if (found)
            return NULL;
    }
    *nearest = (struct sxt_suggestions){.typed = path.steps->name};
    offer_roots(checker, path.context_only, nearest);
    return NULL;
}

static struct sxt_error *unknown_field(struct checker *checker, const struct sxt_syntax *node,
                                       bool may_be_text)
{
    struct sxt_suggestions nearest;
    bool elsewhere;
    SXT_TRY(find_nearest(checker, node->path, &nearest));
    SXT_TRY(search(checker, NULL, &node->path, NULL, &elsewhere));

    struct sxt_str typed = {checker->text + node->begin, node->end - node->begin};
    struct sxt_error *err =
        sxt_fail(SXT_E_NOT_FOUND, "%s the field %.*s",
                 elsewhere ? "none of the chosen events has" : "no event has", SXT_STR_ARGS(typed));
    err = sxt_error_suggest(err, &nearest, "");
    if (may_be_text && !node->path.context_only) {
        SXT_AUTO(sxt_text) struct sxt_text advice = {0};
        sxt_text_printf(&advice, "if you mean text, put it in double quotes: \"%.*s\"", SXT_STR_ARGS(typed));
        err = sxt_expr_advise(err, sxt_text_string(&advice));
    } else if (!nearest.count) {
        err = sxt_expr_advise(err, "`sextant info` lists the events and their fields");
    }
    bool is_all = typed.length == strlen(checker->text);
    return is_all ? sxt_blame_paste(err, typed)
                  : sxt_expr_show_place(err, checker->text, node->begin, node->end);
}

// `may_be_text`: the node stands where people forget the quotes, as in `comm == bash`.
static struct sxt_error *check(struct checker *checker, const struct sxt_syntax *node, bool may_be_text)
{
    if (node->kind == SXT_SYNTAX_FIELD) {
        bool found;
        SXT_TRY(search(checker, checker->classes, &node->path, NULL, &found));
        const struct sxt_syntax *other = node->path.otherwise;
        bool has_substitute = other && (other->kind == SXT_SYNTAX_BUILTIN || other->attribute.count);
        return found || has_substitute ? NULL : unknown_field(checker, node, may_be_text);
    }
    for (size_t i = 0; node->kind == SXT_SYNTAX_ATTRIBUTE && i < node->attribute.count; i++)
        SXT_TRY(check(checker, node->attribute.parts[i], false));
    if (node->kind == SXT_SYNTAX_UNARY || node->kind == SXT_SYNTAX_BINARY || node->kind == SXT_SYNTAX_CALL)
        SXT_TRY(check(checker, node->left, false));
    if (node->kind == SXT_SYNTAX_CALL && node->right)
        return check(checker, node->right, false);
    if (node->kind == SXT_SYNTAX_BINARY)
        return check(checker, node->right,
                     sxt_op_is_equality(node->op) && node->left->kind != SXT_SYNTAX_CONSTANT);
    return NULL;
}

struct sxt_error *sxt_expr_check_fields(const struct sxt_set *set, const bool *classes, const char *text,
                                        const struct sxt_syntax *syntax)
{
    struct checker checker = {.set = set, .classes = classes, .text = text};
    struct sxt_error *err = check(&checker, syntax, false);
    sxt_arena_deinit(&checker.scratch);
    return err;
}
