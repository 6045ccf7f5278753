// Numbers the causes, so that like ones have one number in every request.
#include "explain/cause.h"

#include "base/pack.h"

static void pack_name(struct sxt_text *key, struct sxt_str name)
{
    sxt_text_append(key, name.data, name.length);
    sxt_text_char(key, '\0');
}

static void pack_term(struct sxt_text *key, const struct sxt_phrase_term *term)
{
    struct sxt_flow flow;
    sxt_text_char(key, (char)term->type);
    if (term->type == SXT_TERM_NAME) {
        pack_name(key, sxt_str(term->name ? term->name : ""));
    } else if (term->type == SXT_TERM_POOL) {
        struct sxt_str stem = sxt_name_stem(term->name);
        pack_name(key, stem);
        SXT_PUT(key, bool, stem.data[stem.length]);
    } else if (term->type == SXT_TERM_ALIKE && sxt_resource_flow(term->resource, &flow)) {
        sxt_text_append(key, flow.source, sizeof(flow.source));
    } else if (term->type == SXT_TERM_ALIKE) {
        bool is_futex = term->resource && term->resource->kind == SXT_RESOURCE_FUTEX;
        SXT_PUT(key, bool, is_futex);
        pack_name(key, sxt_str(term->resource && !is_futex ? term->resource->name : ""));
    } else if (term->type != SXT_TERM_WORDS) {
        SXT_PUT(key, uintptr_t, term->type == SXT_TERM_HOST ? term->host : (uintptr_t)term->object);
    }
}

struct sxt_error *sxt_find_cause(struct sxt_explainer *explainer, const struct sxt_cause_type *type,
                                 const struct sxt_delay_cause *cause, uint32_t *ret)
{
    struct sxt_text *key = &explainer->key;
    uintptr_t head[] = {(uintptr_t)type, cause->basis, cause->host, cause->state};
    key->length = 0;
    sxt_text_append(key, head, sizeof(head));
    pack_name(key, sxt_name_stem(cause->comm));
    pack_name(key, sxt_name_stem(cause->culprit));
    for (size_t i = 0; i < SXT_MAX_TERMS && cause->detail.terms[i].words; i++)
        pack_term(key, &cause->detail.terms[i]);
    SXT_TRY(sxt_text_error(key));
    SXT_TRY(sxt_intern(&explainer->cause_keys, sxt_packed(key), ret));
    if (*ret == explainer->result.causes.count) {
        SXT_TRY(SXT_PUSH(&explainer->cause_types, type));
        SXT_TRY(SXT_PUSH(&explainer->result.causes, *cause));
    }
    struct sxt_delay_cause *known = &explainer->result.causes.items[*ret];
    known->word = type->word;
    known->advice = type->advice;
    known->is_pool |= known->comm && cause->comm && strcmp(known->comm, cause->comm) != 0;
    return NULL;
}

const struct sxt_cause_type *sxt_type_of_cause(const struct sxt_explainer *explainer, uint32_t cause)
{
    return explainer->cause_types.items[cause];
}
