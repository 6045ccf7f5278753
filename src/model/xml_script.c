// Simple scripts. Arithmetic and comparisons are written alike in JavaScript and in our expressions.
#include "model/xml_terms.h"

enum { MAX_CHOICES = 100 };

static struct sxt_error *too_rich(const struct sxt_provider *provider, const struct sxt_element *script)
{
    struct sxt_error *err =
        sxt_xml_fail(provider, script, SXT_E_UNSUPPORTED, "the script \"%s\" is not supported",
                     sxt_element_attribute(script, "value"));
    return sxt_expr_advise(
        err, "it may have numbers, text, null, the ids of its <stateValue> elements, + - * / % and ( ),\n"
             "and choose among such values with `CONDITION ? A : B`");
}

static struct sxt_error *read_variable(struct sxt_provider *provider, const struct sxt_element *script,
                                       const char *name, const struct sxt_syntax **ret)
{
    for (const struct sxt_element *child = script->first; child; child = child->next) {
        SXT_TRY(sxt_source_spend(provider->source, child->origin, 1));
        if (strcmp(sxt_element_attribute(child, "id"), name) == 0)
            return (sxt_element_is(child, "stateValue") ? sxt_xml_modified : sxt_xml_value)(provider, child,
                                                                                            ret);
    }
    return sxt_xml_fail(provider, script, SXT_E_USAGE, "no <stateValue> of this script has the id \"%s\"",
                        name);
}

static bool is_text(const struct sxt_syntax *node)
{
    return node && node->kind == SXT_SYNTAX_CONSTANT && node->value.kind == SXT_STRING;
}

// Outside a condition, JavaScript's logic gives values that ours does not.
static bool means_the_same(const struct sxt_syntax *node, bool is_condition)
{
    if (node->kind == SXT_SYNTAX_UNARY)
        return node->op >= SXT_OP_NEGATE || (is_condition && node->op == SXT_OP_NOT);
    return node->kind == SXT_SYNTAX_BINARY &&
           (node->op >= SXT_OP_ADD || (is_condition && node->op <= SXT_OP_AT_LEAST));
}

static struct sxt_error *translate(struct sxt_provider *provider, const struct sxt_element *script,
                                   const struct sxt_syntax *node, bool is_condition,
                                   const struct sxt_syntax **ret)
{
    static const struct sxt_syntax real_one = {.value = {.kind = SXT_FLOAT, .f = 1}};
    *ret = &sxt_xml_unset;
    if (node->kind == SXT_SYNTAX_CONSTANT) // Without its wildcards.
        return sxt_xml_constant(provider, script, node->value, ret);
    if (node->kind == SXT_SYNTAX_FIELD && node->path.count == 1)
        return sxt_is(node->path.steps->name, "null")
                   ? NULL
                   : read_variable(provider, script, node->path.steps->name, ret);
    if (!means_the_same(node, is_condition))
        return too_rich(provider, script);
    const struct sxt_syntax *left, *right = NULL;
    is_condition = sxt_op_is_logical(node->op) || node->op == SXT_OP_NOT;
    SXT_TRY(translate(provider, script, node->left, is_condition, &left));
    if (node->kind == SXT_SYNTAX_BINARY)
        SXT_TRY(translate(provider, script, node->right, is_condition, &right));
    if (node->op == SXT_OP_ADD && (is_text(left) || is_text(right)))
        return too_rich(provider, script);
    if (node->op == SXT_OP_DIVIDE) // JavaScript keeps the fraction.
        SXT_TRY(sxt_xml_operation(provider, script, SXT_OP_MULTIPLY, left, &real_one, &left));
    return sxt_xml_operation(provider, script, node->op, left, right, ret);
}

// Respells `'`, `===` and `!==`, and puts a zero for each `?` and `:`. False if text has an escape or a
// quote.
static bool respell(char *text)
{
    for (char quote = 0; *text; text++) {
        if (quote ? *text == quote : *text == '\'' || *text == '"') {
            quote = (char)(quote ? 0 : *text);
            *text = '"';
        } else if (quote) {
            if (*text == '"' || *text == '\\')
                return false;
        } else if (strncmp(text, "===", 3) == 0 || strncmp(text, "!==", 3) == 0) {
            text[2] = ' ';
        } else if (*text == '?' || *text == ':') {
            *text = '\0';
        }
    }
    return true;
}

// `A ? B : C ? D : E` has the parts of a choice, in their order.
struct sxt_error *sxt_xml_script(struct sxt_provider *provider, const struct sxt_element *script,
                                 const struct sxt_syntax **ret)
{
    const char *typed = sxt_element_attribute(script, "value");
    char *text;
    SXT_TRY(sxt_xml_list(provider, script, "value", &text));
    if (!respell(text))
        return too_rich(provider, script);
    const struct sxt_syntax *parts[2 * MAX_CHOICES + 1];
    size_t count = 0;
    for (size_t at = 0; !count || typed[at++];) {
        const struct sxt_syntax *tree;
        SXT_AUTO(sxt_error)
        struct sxt_error *err = sxt_expr_parse(&provider->source->arena, NULL, text, &at, &tree);
        if (err && err->code == SXT_E_NO_MEMORY)
            return SXT_TAKE(err);
        at += err ? 0 : strspn(text + at, "; ");
        bool in_turn = count % 2 ? typed[at] == ':' : typed[at] != ':';
        if (err || text[at] || !in_turn || count == SXT_COUNT(parts))
            return too_rich(provider, script);
        SXT_TRY(translate(provider, script, tree, typed[at] == '?', &parts[count++]));
    }
    *ret = parts[0];
    return count == 1 ? NULL : sxt_xml_reading(provider, script, SXT_READ_CHOICE, parts, count, ret);
}
