#include "compare/digest.h"

enum { NAMES = 4, LONGEST_NAME = 1000 };

// A key is the kind, the measure, and then each name with its terminator.
struct sxt_error *sxt_digest_find(struct sxt_digest *digest, struct sxt_subject subject, uint32_t *ret)
{
    const char *names[NAMES] = {subject.service, subject.label, subject.actor, subject.part};
    struct sxt_text *key = &digest->key;
    key->length = 0;
    sxt_text_append(key, (char[]){(char)subject.kind, (char)subject.measure}, 2);
    for (size_t i = 0; i < NAMES; i++) {
        sxt_text_append(key, names[i], strnlen(names[i], LONGEST_NAME));
        sxt_text_char(key, '\0');
    }
    *ret = SXT_NONE;
    SXT_TRY(sxt_text_error(key));
    *ret = sxt_interner_find(&digest->keys, (struct sxt_str){key->data, key->length});
    return NULL;
}

struct sxt_error *sxt_digest_add(struct sxt_digest *digest, struct sxt_subject subject, uint32_t *ret)
{
    SXT_TRY(sxt_digest_find(digest, subject, ret));
    if (*ret != SXT_NONE)
        return NULL;
    if (digest->series.count == SXT_MOST_SERIES) {
        digest->shows |= SXT_SHOWS_ONLY_SOME;
        return NULL;
    }
    SXT_TRY(SXT_RESERVE(&digest->series, digest->series.count + 1));
    SXT_TRY(sxt_intern(&digest->keys, (struct sxt_str){digest->key.data, digest->key.length}, ret));
    const char *text = digest->keys.strings.items[*ret].data + 2;
    const char **names[NAMES] = {&subject.service, &subject.label, &subject.actor, &subject.part};
    for (size_t i = 0; i < NAMES; text += strlen(text) + 1)
        *names[i++] = text;
    digest->series.items[digest->series.count++].subject = subject;
    return NULL;
}

void sxt_digest_deinit(struct sxt_digest *digest)
{
    free(digest->series.items);
    sxt_interner_deinit(&digest->keys);
    sxt_text_deinit(&digest->key);
    sxt_arena_deinit(&digest->arena);
}

bool sxt_names_service(const char *typed, const struct sxt_series *latency)
{
    const char *name = latency->subject.service, *colon = strchr(name, ':');
    char *end;
    long long port = strtoll(typed, &end, 10);
    return strcmp(typed, name) == 0 || (colon && strcmp(typed, colon + 1) == 0) ||
           (port && !*end && port == latency->port);
}
