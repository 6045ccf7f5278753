#include "match/verbs.h"

#include <ctype.h>
#include <strings.h>

struct family {
    const char *verbs[2]; // Those of the first event, and of the second.
    struct sxt_pairing_rules rules;
};

#define MESSAGE                                                                                              \
    {                                                                                                        \
        .pairing = SXT_FIFO, .early_ends = true                                                              \
    }

static const struct family families[] = {
    {{"begin start started entry enter", "end ended stop stopped exit leave finish finished done complete"},
     {.pairing = SXT_LIFO, .within_host = true}},
    {{"issue submit", "complete completed done"}, {.pairing = SXT_FIFO, .within_host = true}},
    {{"send sent tx transmit", "receive received recv rx deliver delivered"}, MESSAGE},
    {{"request req", "reply response resp"}, MESSAGE},
    {{"enqueue enqueued push produce", "dequeue dequeued pop consume"}, MESSAGE},
};
static const struct family *const spans = &families[0];

// Takes the next run of letters off `*text`. A word also ends where CamelCase starts another.
static bool next_word(const char **text, struct sxt_str *word)
{
    const unsigned char *at = (const unsigned char *)*text;
    while (*at && !isalpha(*at))
        at++;
    if (!*at)
        return false;
    size_t length = 1;
    while (islower(at[length]) ||
           (isupper(at[length]) && isupper(at[length - 1]) && !islower(at[length + 1])))
        length++;
    *word = (struct sxt_str){(const char *)at, length};
    *text = word->data + length;
    return true;
}

static bool is_one_of(struct sxt_str word, const char *words)
{
    for (struct sxt_str other; next_word(&words, &other);)
        if (other.length == word.length && strncasecmp(other.data, word.data, word.length) == 0)
            return true;
    return false;
}

bool sxt_name_has_word(const char *name, const char *words)
{
    for (struct sxt_str word; next_word(&name, &word);)
        if (is_one_of(word, words))
            return true;
    return false;
}

// The name with `verb` in place of its `word`, in that word's case.
static char *replace_word(struct sxt_arena *arena, const char *name, struct sxt_str word, struct sxt_str verb)
{
    int before = (int)(word.data - name);
    char *result =
        sxt_arena_printf(arena, "%.*s%.*s%s", before, name, SXT_STR_ARGS(verb), word.data + word.length);
    for (size_t i = 0; result && i < verb.length; i++)
        if (isupper((unsigned char)word.data[i > 0]))
            result[before + i] = (char)toupper((unsigned char)verb.data[i]);
    return result;
}

static struct sxt_error *add_partners(struct sxt_arena *arena, const struct family *family, const char *name,
                                      bool name_is_to, struct sxt_name_list *list)
{
    struct sxt_str word, verb;
    for (const char *rest = name; next_word(&rest, &word);) {
        if (!is_one_of(word, family->verbs[name_is_to]))
            continue;
        for (const char *verbs = family->verbs[!name_is_to]; next_word(&verbs, &verb);) {
            const char *partner = replace_word(arena, name, word, verb);
            SXT_TRY(partner ? SXT_PUSH(&list->names, partner) : sxt_no_memory());
        }
    }
    return NULL;
}

struct sxt_error *sxt_partner_names(struct sxt_arena *arena, const char *name, bool name_is_to,
                                    struct sxt_name_list *ret)
{
    for (size_t i = 0; i < SXT_COUNT(families); i++)
        SXT_TRY(add_partners(arena, &families[i], name, name_is_to, ret));
    return NULL;
}

static struct sxt_error *find_family(const char *from, const char *to, const struct family **ret)
{
    SXT_AUTO(sxt_arena) struct sxt_arena arena = {0};
    for (size_t f = 0; f < SXT_COUNT(families); f++) {
        SXT_AUTO_FREE struct sxt_name_list partners = {0};
        SXT_TRY(add_partners(&arena, &families[f], from, false, &partners));
        for (size_t i = 0; i < partners.names.count; i++)
            if (strcmp(partners.names.items[i], to) == 0)
                *ret = &families[f];
    }
    return NULL;
}

static struct sxt_pairing_rules rules_of_unrelated(const char *from, const char *to, bool kernel)
{
    // A thread that is woken again no longer waits for the earlier wake-up.
    if (sxt_name_has_word(from, "wake waking wakeup woken ready"))
        return (struct sxt_pairing_rules){.pairing = SXT_LATEST, .within_host = true};
    for (size_t i = 0; i < SXT_COUNT(families); i++)
        if (families[i].rules.early_ends && sxt_name_has_word(to, families[i].verbs[1]))
            return families[i].rules;
    if (sxt_name_has_word(from, spans->verbs[0]) && sxt_name_has_word(to, spans->verbs[1]))
        return (struct sxt_pairing_rules){.pairing = SXT_LIFO, .within_host = kernel};
    return (struct sxt_pairing_rules){.pairing = SXT_FIFO, .early_ends = !kernel, .within_host = kernel};
}

struct sxt_error *sxt_rules_by_name(const char *from, const char *to, bool kernel,
                                    struct sxt_pairing_rules *ret)
{
    const struct family *family = NULL;
    SXT_TRY(find_family(from, to, &family));
    *ret = family ? family->rules : rules_of_unrelated(from, to, kernel);
    ret->partners = family;
    return NULL;
}
