// The scripts of <futureTime>. Plain arithmetic is written alike in JavaScript and in our expressions.
#include "model/xml_terms.h"

static struct sxt_error *too_rich(const struct sxt_provider *provider, const struct sxt_element *script)
{
    struct sxt_error *err =
        sxt_xml_fail(provider, script, SXT_E_UNSUPPORTED, "the script \"%s\" is not supported",
                     sxt_element_attribute(script, "value"));
    return sxt_expr_advise(err,
                           "it may have numbers, the ids of its <stateValue> elements, + - * / % and ( )");
}

static struct sxt_error *read_variable(struct sxt_provider *provider, const struct sxt_element *script,
                                       const char *name, const struct sxt_syntax **ret)
{
    for (const struct sxt_element *child = script->first; child; child = child->next) {
        SXT_TRY(sxt_source_spend(provider->source, child->origin, 1));
        if (strcmp(sxt_element_attribute(child, "id"), name) == 0)
            return sxt_xml_value(provider, child, ret);
    }
    return sxt_xml_fail(provider, script, SXT_E_USAGE, "no <stateValue> of this script has the id \"%s\"",
                        name);
}

static struct sxt_error *translate(struct sxt_provider *provider, const struct sxt_element *script,
                                   const struct sxt_syntax *node, const struct sxt_syntax **ret)
{
    static const struct sxt_syntax real_one = {.value = {.kind = SXT_FLOAT, .f = 1}};
    *ret = node;
    if (node->kind == SXT_SYNTAX_CONSTANT && node->value.kind != SXT_STRING)
        return NULL;
    if (node->kind == SXT_SYNTAX_FIELD && node->path.count == 1)
        return read_variable(provider, script, node->path.steps->name, ret);
    bool binary = node->kind == SXT_SYNTAX_BINARY && node->op >= SXT_OP_ADD;
    if (!binary && (node->kind != SXT_SYNTAX_UNARY || node->op < SXT_OP_NEGATE))
        return too_rich(provider, script);
    const struct sxt_syntax *left, *right = NULL;
    SXT_TRY(translate(provider, script, node->left, &left));
    if (binary)
        SXT_TRY(translate(provider, script, node->right, &right));
    if (node->op == SXT_OP_DIVIDE) // JavaScript keeps the fraction.
        SXT_TRY(sxt_xml_operation(provider, script, SXT_OP_MULTIPLY, left, &real_one, &left));
    return sxt_xml_operation(provider, script, node->op, left, right, ret);
}

struct sxt_error *sxt_xml_script(struct sxt_provider *provider, const struct sxt_element *script,
                                 const struct sxt_syntax **ret)
{
    const char *text = sxt_element_attribute(script, "value");
    size_t at = 0;
    const struct sxt_syntax *tree;
    SXT_AUTO(sxt_error)
    struct sxt_error *err = sxt_expr_parse(&provider->source->arena, NULL, text, &at, &tree);
    if (err && err->code == SXT_E_NO_MEMORY)
        return SXT_TAKE(err);
    if (err || text[at + strspn(text + at, "; ")])
        return too_rich(provider, script);
    return translate(provider, script, tree, ret);
}
